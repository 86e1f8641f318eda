"""The table of reasons leaves no wait without an owner, something that wakes them, and a deadline."""

import pytest

from supervisor.model.outlook import Reply
from supervisor.model.reasons import Due, OnMerge, Party, Reason, Wake, Why
from supervisor.model.records import Refusal
from supervisor.wording.replies import reply


@pytest.mark.parametrize("why", Why)
def test_a_person_is_told_at_once_and_anyone_else_has_a_deadline(why):
    if why.move is Party.PERSON:
        assert why.wake in (Wake.QUESTION, Wake.INBOX, Wake.REMINDER, Wake.REPLY)
        assert why.due is Due.NOW
    elif why in (Why.BLOCKED_BY, Why.CHECKS_FAIL_ALREADY):
        assert why.due is Due.WEEK
    elif why.wake in (Wake.OTHER, Wake.NOTHING):
        assert (why.move, why.due) == (Party.NOBODY, Due.NEVER)
    else:
        assert why.wake in (Wake.WORK, Wake.EVENT, Wake.SWEEP)
        assert why.due not in (Due.NOW, Due.NEVER)


def test_a_card_offers_merge_only_where_nothing_is_left_for_the_agent_to_mend():
    offered = {why for why in Why if why.invites_merge}
    assert offered == {Why.NO_VERDICT, Why.AWAITS_OBJECTOR, Why.QUEUE_TIMED_OUT, Why.DEQUEUED}


HINTED = {
    "verdicts": {Why.STALE_VERDICT, Why.CHANGES_VERDICT, Why.DISMISSED_VERDICT, Why.AWAITS_OBJECTOR},
    "Scope": {Why.OUTSIDE_SCOPE, Why.PROTECTED_UNNAMED, Why.FILES_TRUNCATED},
    "a missing task": {Why.NO_TASK, Why.MANY_TASKS, Why.COMMITS_CLOSE, Why.TASK_UNPUBLISHED, Why.TASK_CLOSED},
}


def test_the_hint_about_naming_the_head_covers_just_what_that_overrides():
    """A broken config has a hint of its own."""
    overridden = {why for why in Why if why.on_merge is OnMerge.OVERRIDES_BY_SHA} - {Why.CONFIG_BROKEN}
    assert set().union(*HINTED.values()) == overridden
    refusal = Reply(2, Refusal(key="1", choice="merge"), (Reason(Why.NO_TASK, 2),), heads=((2, "a" * 40),))
    assert "overrides {}, {} and {}.".format(*HINTED) in reply(refusal)
