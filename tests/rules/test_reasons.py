"""The table of reasons leaves no wait without an owner, something that wakes them, and a deadline."""

import pytest

from supervisor.model.reasons import Due, Party, Wake, Why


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
