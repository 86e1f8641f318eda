"""Which commands are answered, and what they can name."""

import pytest

from supervisor.model.commands import GRAMMAR
from supervisor.model.commits import ALARM_LABEL
from supervisor.model.config import QUESTION_LABEL
from supervisor.model.records import HELD_COMMIT, Card, Decision, Note, Relay
from supervisor.model.snapshot import Status
from tests.rules.posted import ONE_TAP, blocker, carried_out, heard, ours, published, reviewed, said, seen, shown
from tests.rules.records import choices
from tests.rules.worlds import (
    BOT,
    comment,
    event,
    issue,
    outlook,
    pull,
    task,
)


@pytest.mark.parametrize(("deleted", "reply"), [(9, "release"), (10, ("say_again",))])
def test_a_word_in_the_second_of_a_deletion_may_have_been_answered(deleted, reply):
    held = comment(BOT, record=Decision("h", "hold", "owner", 6, 2, 1))
    thread = task(held, comment("owner", "release"), events=(event("COMMENT_DELETED", "owner", deleted, BOT),))
    assert choices(outlook(thread)) == [reply]


def test_only_some_words_reach_upward_or_sideways():
    plan, other = issue(5, "plan", "Goal: x"), issue(6)
    for words in ("publish #5", "publish #6"):
        assert choices(outlook(plan, other, task(comment("owner", words), parent=5))) == [("wrong_place",)]


CARD = ours(Card(grammar=GRAMMAR), 3)


def plain(*comments, number=1):
    return issue(number, "bug", "Prose", comments=comments)


@pytest.mark.parametrize(
    ("words", "reply"), [("merge", "refused: edited"), ("hold", "hold"), ("changes: x", "changes")]
)
def test_an_edited_command_counts_only_if_it_grants_nothing(words, reply):
    assert heard(published(), shown(said(words, 20, thread=2, edited_at=30, editor="owner"))) == reply


@pytest.mark.parametrize(
    ("words", "reply"),
    [("hold", "hold"), ("暂停", "refused: before_upgrade"), ("changes: x", "refused: before_upgrade")],
)
def test_a_new_way_to_stop_work_does_not_act_from_before_an_upgrade(words, reply):
    assert heard(published(grammar=0), shown(said(words, 20, thread=2))) == reply


def test_a_hold_with_pleasantries_holds_though_it_was_edited():
    assert heard(published(said("hold please", 20, edited_at=30, editor="owner"))) == "hold"


def test_an_approval_of_a_head_that_was_shown_only_before_the_key_was_set_does_not_merge():
    approved = shown(reviews=(reviewed("", 20, "APPROVED"),))
    assert heard(published(), approved, config=ONE_TAP) == "refused: before_upgrade"


def test_under_a_broken_config_taking_the_label_off_answers_nothing():
    thread = published(blocker(10), events=(event("UNLABELED", "owner", 20, QUESTION_LABEL),))
    assert (heard(thread), heard(thread, error="broken")) == ("answer", "")


@pytest.mark.parametrize(("at", "reply"), [(10, "ack"), (30, "")])
def test_ack_is_a_command_only_below_a_held_commit(at, reply):
    assert heard(published(said("", at, "agent", record=Note(HELD_COMMIT)), said("ack", 20))) == reply


@pytest.mark.parametrize(("record", "reply"), [(None, "refused: near_miss"), (Relay(), "release")])
def test_release_it_lifts_a_hold_on_closed_work_only_if_it_was_relayed(record, reply):
    assert heard(published(carried_out("hold", 10), said("release it", 20, record=record), open=False)) == reply


@pytest.mark.parametrize("words", ["release", "hold", "hold #1 #2"])
def test_words_about_a_hold_are_talk_on_an_issue_that_has_no_supervised_work(words):
    assert heard(plain(CARD, said(words, 20))) == ""


@pytest.mark.parametrize(
    ("words", "place", "at", "reply"),
    [
        ("release #9", 1, 20, "refused: wrong_place"),
        ("release #9", 1, 21, ""),
        ("release #9", 5, 10, ""),
        ("hold #9", 1, 10, ""),
    ],
)
def test_a_release_is_answered_wherever_something_was_held_from(words, place, at, reply):
    held = {place: (carried_out("hold", at, 9, place),)}
    other = plain(carried_out("release", 7, 8, 5), *held.get(5, ()), number=5)
    assert heard(plain(CARD, *held.get(1, ()), said(words, 20, place=30)), other) == reply


def test_a_hold_on_an_unsupervised_issue_wakes_no_other_command():
    assert heard(plain(carried_out("hold", 10), said("publish", 20))) == ""


@pytest.mark.parametrize(("words", "reply"), [("hold #1 #2", "refused: near_miss"), ("> ok\n\nhold", "")])
def test_a_near_miss_of_hold_on_a_closed_task_is_told_so_unless_it_may_be_talk(words, reply):
    other = plain(ours(Card(grammar=GRAMMAR), 3, 5), number=5)
    assert heard(issue(open=False, comments=(said(words, 20),)), other) == reply


@pytest.mark.parametrize(("at", "reply"), [(19, "refused: closed"), (20, "")])
def test_the_answer_to_a_later_hold_wakes_no_command_on_a_closed_task(at, reply):
    assert heard(issue(open=False, comments=(carried_out("hold", at), said("publish", 20, place=30)))) == reply


@pytest.mark.parametrize(
    ("status", "card", "reply"), [(20, 30, "refused: closed"), (21, 20, "refused: closed"), (21, 21, ""), (0, 20, "")]
)
def test_a_command_on_a_closed_pr_is_answered_if_the_supervisor_was_there_by_then(status, card, reply):
    status = Status("pending", "", "url#gate-0", BOT, status) if status else None
    closed = pull(open=False, closes=(1,), status=status, comments=(said("merge", 20, thread=2),))
    assert heard(issue(comments=(ours(Card(), card),)), closed) == reply


@pytest.mark.parametrize(("card", "reply"), [(19, "refused: closed"), (21, "")])
def test_a_command_is_answered_though_its_pr_closed_before_the_last_head_had_a_status(card, reply):
    closed = pull(open=False, closes=(1,), status=None, comments=(said("merge", 20, thread=2),))
    assert heard(issue(comments=(ours(Card(grammar=GRAMMAR), card),)), closed) == reply


def test_publish_on_a_pr_is_sent_to_its_task_and_not_to_another_issue_that_it_closes():
    (reply,) = seen(published(), plain(number=5), shown(said("publish", 20, thread=2), closes=(5, 1))).replies
    assert [(reason.why, reason.number) for reason in reply.reasons] == [("wrong_place", 1)]


@pytest.mark.parametrize(
    ("words", "reverted_on", "reply"),
    [("hold", 5, "hold"), ("hold", 1, "refused: not_supervised"), ("answer: mend it", 1, "refused: no_question")],
)
def test_the_issue_about_a_red_branch_takes_answers_and_a_hold_of_its_own_revert(words, reverted_on, reply):
    revert = {reverted_on: (carried_out("revert", 10, 2, reverted_on, reverts=2),)}
    comments = *revert.get(5, ()), said(words, 20, thread=5)
    alarm = issue(5, ALARM_LABEL, "Red", author=BOT, comments=comments)
    assert heard(published(*revert.get(1, ())), alarm) == reply
