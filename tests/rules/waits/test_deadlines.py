"""When work under way is late, and how long the question about it stands."""

import pytest
from msgspec.structs import replace

from supervisor.model.facts import StatusHistory
from supervisor.model.reasons import Due, Reason, Why
from supervisor.model.records import Card, Question, State, Step, Topic
from supervisor.model.snapshot import Status
from supervisor.rules.waits import deadlines
from tests.rules.records import claim, recorded
from tests.rules.worlds import BOT, GREEN, HEAD, comment, event, issue, pull, world

DAY = Due.DAY.value
LATE = 10 * DAY


def reasons(*whys):
    return tuple(Reason(why, 2) for why in whys)


def overdue(*comments, pulls=(), whys=(Why.DRAFT,), now=LATE, turned=0, **more):
    task = issue(comments=(claim(at=10), *comments))
    return deadlines.overdue(world(task, *pulls, now=now, **more), task, pulls, reasons(*whys), turned)


def question(at, topic=Topic.OVERDUE, **more):
    return comment(BOT, at=at, record=Question(f"q{at}", topic, **more))


def status(at):
    return Status("pending", "", "url", BOT, at)


def test_work_is_late_from_the_second_of_its_deadline():
    assert not overdue(now=10 + DAY - 1).new
    assert overdue(now=10 + DAY).new


@pytest.mark.parametrize(("at", "is_kept"), [(499, True), (500, False)])
def test_the_question_goes_once_the_work_has_moved(at, is_kept):
    found = overdue(question(500), recorded(Step("a", State.FAILED, start=at, end=at)))
    assert bool(found.kept) is is_kept
    assert bool(found.withdrawn) is not is_kept


def test_the_question_goes_when_a_later_wait_for_a_person_has_ended():
    assert overdue(question(500), turned=500).kept
    assert overdue(question(500), turned=501).withdrawn


def test_of_two_questions_only_the_newer_stays():
    older, newer = question(500), question(600)
    found = overdue(older, newer)
    assert [each.comment for each in found.kept] == [newer]
    assert len(found.withdrawn) == 1


@pytest.mark.parametrize(("topic", "is_late"), [(Topic.OVERDUE, False), (Topic.PUBLISH, True)])
def test_only_a_withdrawn_question_about_lateness_starts_the_deadline_again(topic, is_late):
    withdrawn = replace(question(500, topic, withdrawn=True), edited_at=LATE - 60, editor=BOT)
    assert bool(overdue(withdrawn).new) is is_late


@pytest.mark.parametrize(
    ("head", "is_late"),
    [
        ({"commits": (HEAD,)}, True),
        ({"commits": (HEAD,), "events": (event("FORCE_PUSHED"),)}, False),
        ({}, False),
        ({"checks": (replace(GREEN, start=LATE - DAY),)}, True),
        ({"status": status(LATE - DAY)}, True),
        ({"status": status(LATE - DAY + 1)}, False),
    ],
)
def test_a_pr_is_late_only_once_its_head_is_known_to_be_old(head, is_late):
    offered = pull(**{"commits": ("b" * 40, HEAD)} | head)
    assert bool(overdue(pulls=[offered]).new) is is_late


def test_a_gate_status_that_was_set_again_does_not_make_the_head_new():
    offered = pull(commits=("b" * 40, HEAD), status=status(LATE))
    assert overdue(pulls=[offered], facts={StatusHistory(HEAD): (status(LATE), status(LATE - DAY))}).new


def test_the_question_names_the_checks_that_reported_though_the_reviewer_is_late_too():
    offered = pull(commits=(HEAD,), checks=(GREEN,))
    (asking,) = overdue(pulls=[offered], whys=(Why.CHECK_MISSING, Why.NO_VERDICT)).new
    assert asking.seen == ("test",)


def test_the_question_names_only_the_runs_that_have_not_ended():
    runs = (recorded(Step("done", State.SUCCEEDED)), recorded(Step("lost", State.RUNNING)))
    (asking,) = overdue(*runs, whys=(Why.RUNNING,)).new
    assert asking.seen == ("lost",)


def test_the_card_notes_a_wait_for_a_person_unless_an_answer_will_date_its_end():
    def rests(*whys):
        task = issue(comments=(claim(),))
        return deadlines.with_clock(world(task), task, Card(), reasons(*whys)).rests

    assert rests(Why.HUMAN_MERGE)
    assert not rests(Why.HUMAN_MERGE, Why.QUESTION_OPEN)
