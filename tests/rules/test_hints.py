"""What gets a hint, and what is left in peace."""

import pytest
from msgspec.structs import replace

from supervisor.model.commands import GRAMMAR
from supervisor.model.config import QUESTION_LABEL
from supervisor.model.outlook import News
from supervisor.model.records import Card, MergeGrant, Question, Topic
from supervisor.model.snapshot import CheckState, File
from tests.rules.posted import blocker, carried_out, heard, ours, published, refused, said, seen, shown
from tests.rules.records import failures, published_with
from tests.rules.worlds import BOT, GREEN, HEAD, event, issue

LONG_YES = "Thanks for handling the edge cases around the empty separator, it reads well now. Go ahead and ship it."
LGTM = said("LGTM", 20, thread=2)
CARD = ours(Card(grammar=GRAMMAR), 3)


def requested(thread, *others, at):
    """The issue with the request that the supervisor would post on it."""
    (asking,) = (each for each in seen(thread, *others).askings if each.thread == thread.number)
    request = ours(replace(asking.record, grammar=GRAMMAR), at, thread.number)
    return replace(thread, comments=tuple(sorted((*thread.comments, request), key=lambda each: each.id)))


@pytest.mark.parametrize(
    ("more", "reply"),
    [
        ({}, "hint: merge"),
        ({"files": (File("elsewhere"),)}, ""),
        ({"checks": (replace(GREEN, outcome=CheckState.FAILURE),)}, ""),
    ],
    ids=["ready", "out-of-scope", "red"],
)
def test_an_assent_on_a_task_is_told_of_merge_only_where_that_would_merge(more, reply):
    assert heard(published(said("LGTM", 20)), shown(**more)) == reply


def test_an_assent_on_a_pr_that_lacks_only_a_verdict_is_told_of_merge():
    assert heard(published(), replace(shown(), comments=(LGTM,))) == "hint: merge"


def test_an_assent_after_a_merge_is_not_told_to_merge_again():
    given = carried_out("merge", 14, 2, 2, merges=(MergeGrant(2, HEAD, task=1, overrode=("no_verdict",)),))
    assert heard(published(), shown(given, LGTM, checks=(replace(GREEN, outcome=CheckState.PENDING),))) == ""


@pytest.mark.parametrize("more", [{"open": False}, {"labels": frozenset(), "body": "Prose"}], ids=["closed", "plain"])
def test_an_assent_on_a_closed_or_unsupervised_issue_gets_no_hint(more):
    overdue = ours(Question("q", Topic.OVERDUE, grammar=GRAMMAR), 10)
    assert heard(issue(comments=(overdue, said("ok", 20)), **more)) == ""


@pytest.mark.parametrize(("words", "reply"), [("ack", "hint: merge"), ("ack\n\nWill look at it tomorrow", "")])
def test_ack_with_no_held_commit_is_only_an_assent(words, reply):
    assert heard(published(), shown(said(words, 20, thread=2))) == reply


@pytest.mark.parametrize(("words", "reply"), [("@agent merge #2", "hint: merge"), ("@agent continue", "")])
def test_only_a_yes_to_somebody_is_told_of_merge(words, reply):
    assert heard(published(), shown(said(words, 20, thread=2))) == reply


@pytest.mark.parametrize(("asked", "reply"), [(15, "hint: elsewhere"), (30, "")])
def test_an_assent_on_a_pr_is_sent_only_to_a_question_that_came_before_it(asked, reply):
    assert heard(published(blocker(asked)), shown(LGTM)) == reply


def test_an_assent_on_a_pr_from_before_an_upgrade_is_not_sent_to_its_task():
    assert heard(published(blocker(15), grammar=0), shown(LGTM)) == ""


def test_an_assent_on_a_waiting_task_is_not_sent_to_its_plans_blocker():
    task = issue(parent=5, comments=(CARD, said("ok", 20)))
    assert heard(issue(5, "plan", "Goal: x", comments=(blocker(10, 5),)), task) == ""


def test_an_assent_on_a_published_task_is_not_sent_to_its_plans_request():
    task = published(said("ok", 20), parent=5)
    assert heard(requested(issue(5, "plan", "Goal: x"), task, at=10), task) == ""


def deletion(at, by="owner", of=BOT):
    return event("COMMENT_DELETED", by, at, of)


@pytest.mark.parametrize(
    ("earlier", "events", "reply"),
    [
        ((), (deletion(15),), "hint: publish"),
        ((), (deletion(30), deletion(40)), "hint: publish"),
        ((refused("merge", 14),), (deletion(15),), "hint: publish"),
        ((ours(Card(grammar=GRAMMAR), 25),), (deletion(15),), "hint: publish"),
        ((), (), ""),
        ((), (deletion(31),), ""),
        ((), (deletion(15, of="agent"),), ""),
        ((), (deletion(15, by=BOT),), ""),
        ((refused("merge", 6), refused("merge", 16)), (deletion(15),), ""),
        ((refused("merge", 22),), (deletion(25),), ""),
    ],
)
def test_an_assent_above_a_request_gets_a_hint_only_if_an_earlier_request_may_have_been_deleted(earlier, events, reply):
    task = issue(comments=(CARD, *earlier, said("ok", 20)), events=events)
    assert heard(requested(task, at=30)) == reply


def test_an_agents_question_replaces_no_deleted_one():
    assert heard(published(said("ok", 20), blocker(30), events=(deletion(15),))) == ""


@pytest.mark.parametrize(
    "earlier", [(refused("hint", 7), blocker(10)), (blocker(10), refused("merge", 12))], ids=["old-hint", "refusal"]
)
def test_only_a_hint_below_a_question_is_its_one_hint(earlier):
    assert heard(published(*earlier, said("Take the smaller one", 20))) == "hint: ambiguity"


PLEA = said("don't merge yet", 20)


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        (issue(comments=(CARD, PLEA)), ""),
        (issue(kind="run", body="Runs: a", comments=(CARD, published_with(), PLEA)), ""),
        (published(CARD, PLEA, at=20), "hint: hold"),
        (published(CARD, PLEA, at=21), ""),
    ],
    ids=["unpublished", "run", "published", "published-later"],
)
def test_do_not_merge_is_told_of_hold_only_on_a_code_task_that_was_published(task, reply):
    assert heard(task) == reply


def hold_and_release(at, number):
    return (
        said("hold\n\nDo not merge this yet.", at, thread=number),
        carried_out("hold", at, number, number),
        said("release", at + 2, thread=number),
        carried_out("release", at + 2, number, number),
    )


def test_do_not_merge_after_a_release_is_told_of_hold():
    assert heard(published(*hold_and_release(14, 1), PLEA)) == "hint: hold"


@pytest.mark.parametrize(("closes", "reply"), [((1,), ""), ((), "hint: hold")])
def test_only_a_later_hold_on_the_same_work_shows_that_the_word_is_known(closes, reply):
    assert heard(published(PLEA), shown(*hold_and_release(30, 2), closes=closes)) == reply


def labelled(at, label=QUESTION_LABEL, by="agent"):
    return event("LABELED", by, at, label)


def has_label_hint(*comments, events):
    task = published(*comments, labels=frozenset(["code", QUESTION_LABEL]), events=events)
    return News.LABEL_HINT in [each.news for each in seen(task).announcements]


@pytest.mark.parametrize(("at", "hinted"), [(20, False), (21, True)])
def test_the_label_gets_a_hint_if_it_came_after_the_last_answer(at, hinted):
    assert has_label_hint(blocker(10), carried_out("option", 20, answers=(10,)), events=(labelled(at),)) is hinted


@pytest.mark.parametrize(("at", "hinted"), [(20, False), (21, True)])
def test_the_label_gets_a_hint_if_it_came_after_the_last_question_was_withdrawn(at, hinted):
    question = ours(Question("q", Topic.BUDGET, withdrawn=True), 10, edited_at=20, editor=BOT)
    assert has_label_hint(question, events=(labelled(at),)) is hinted


def test_the_supervisors_own_label_gets_no_hint_whatever_label_follows():
    assert not has_label_hint(events=(labelled(20, by=BOT), labelled(30, "bug")))


def test_the_label_gets_no_hint_where_a_question_is_about_to_be_asked():
    assert not has_label_hint(*failures(11, 12, 13), events=(labelled(20),))
