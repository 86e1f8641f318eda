"""A task and its PRs name the same owner, and a sweep assigns them."""

import pytest
from msgspec.structs import replace

from supervisor.model.forms import Kind
from supervisor.model.options import Option
from supervisor.model.reasons import Due, Party
from supervisor.model.records import Approval, Question, State, Step, Topic
from supervisor.model.snapshot import CheckState, Link
from tests.rules.records import claim, decided, recorded, run_issue, turn, unreviewed
from tests.rules.worlds import BOT, GREEN, HEAD, QUESTION, codes, comment, event, issue, outlook, ready, task

LATE = 2 * Due.DAY.value
RED = (replace(GREEN, outcome=CheckState.FAILURE),)
LEAVING = claim(at=100, released=True, needs="No reviewer is set.")


def late(found):
    return [asking.thread for asking in found.askings if asking.record.topic is Topic.OVERDUE]


@pytest.mark.parametrize("is_asked", [False, True])
def test_a_late_pr_with_no_task_is_a_persons_move(is_asked):
    question = comment(BOT, at=LATE, thread=2, record=Question("q", Topic.OVERDUE, evidence=(HEAD,)))
    found = outlook(ready(*[question] * is_asked, closes=(), checks=RED), now=LATE)
    assert found.pulls[2].move is Party.PERSON


def test_a_closed_task_is_nobodys_move_whatever_a_worker_left():
    assert "left" in codes(outlook(task(LEAVING)).issues[1].reasons)
    assert "left" not in codes(outlook(task(LEAVING, open=False)).issues[1].reasons)


def test_a_plan_is_not_left_by_a_worker():
    published = decided("publish", 5, published=(Approval(1, Kind.PLAN, {"Goal": "x"}),))
    plan = issue(kind="plan", body="Goal: x", comments=(published, LEAVING))
    assert "left" not in codes(outlook(plan).issues[1].reasons)


def test_a_task_on_which_a_person_chose_to_stop_is_not_ready():
    found = outlook(task(decided("option", 50, option=Option.STOP_WORK)))
    assert codes(found.issues[1].reasons) == ["stopped"]


@pytest.mark.parametrize(("pulls", "is_named"), [((), True), ((unreviewed(),), True), ((ready(),), False)])
def test_an_outage_is_named_only_while_a_model_has_to_move(pulls, is_named):
    unserved = turn("implement", State.CANCELLED, unserved=True, retry_at=2000)
    assert ("unserved" in codes(outlook(task(unserved), *pulls).issues[1].reasons)) is is_named


@pytest.mark.parametrize(("state", "asked"), [(State.SUCCEEDED, []), (State.RUNNING, [1])])
def test_only_a_lost_run_is_late_after_a_day_while_its_issue_waits_for_another(state, asked):
    blocked = run_issue(recorded(Step("a", state)), blocked_by=(Link(9, True),))
    assert late(outlook(blocked, now=LATE)) == asked


def test_a_second_pr_hides_no_late_one():
    other = replace(unreviewed(checks=RED), number=3, head="b" * 40)
    found = outlook(task(), unreviewed(checks=RED), other, now=LATE)
    assert late(found) == [1]
    assert [found.pulls[number].move for number in (2, 3)] == [Party.PERSON] * 2


@pytest.mark.parametrize(("opened", "asked"), [(1, [2]), (LATE - 60, [])])
def test_a_pr_for_two_tasks_has_its_own_deadline_and_is_asked_about_on_itself(opened, asked):
    published = decided("publish", 6, 3, 3, published=(Approval(3, Kind.CODE, {"Goal": "x", "Scope": "src/**"}),))
    found = outlook(task(claim()), issue(3, comments=(published,)), ready(closes=(1, 3), at=opened), now=LATE)
    assert late(found) == asked


def test_only_a_sweep_assigns():
    assert outlook(task(LEAVING)).assignees == {1: "owner"}
    assert outlook(task(LEAVING), viewer="agent").assignees == {}


def test_a_newer_question_assigns_an_approver_who_left_an_older_one():
    gone = (event("UNASSIGNED", "owner", 60, "owner"),)
    older, newer = (comment("agent", QUESTION, at) for at in (50, 70))
    assert outlook(task(older, events=gone)).assignees == {}
    assert outlook(task(older, newer, events=gone)).assignees == {1: "owner"}
