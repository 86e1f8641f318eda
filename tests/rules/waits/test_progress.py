"""When work began, and what starts its deadline again."""

import pytest
from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.records import State, Step
from supervisor.model.snapshot import Link
from supervisor.rules.waits import progress
from tests.rules.records import claim, decided, recorded, turn
from tests.rules.worlds import GREEN, event, issue, pull, world

REOPENINGS = (event("REOPENED", at=100), event("REOPENED", at=200))


def began(*comments, pulls=(), **more):
    task = issue(comments=comments, pulls=tuple(Link(each.number, each.open) for each in pulls), **more)
    return progress.began(world(task, *pulls), task)


def last_progress(*comments, pulls=(), others=(), **more):
    task = issue(comments=comments, **more)
    return progress.last_progress(world(task, *pulls, *others), task, pulls)


def test_work_begins_with_the_first_claim_and_later_ones_do_not_put_its_deadline_off():
    assert began(claim(at=50), claim(at=900)) == 50


@pytest.mark.parametrize("state", [State.RESERVED, State.REFUSED])
def test_a_run_that_was_not_admitted_neither_begins_work_nor_moves_it(state):
    run = recorded(Step("a", state), at=900)
    assert began(run) is None
    assert last_progress(run, turn("implement", start=100)) == 100


@pytest.mark.parametrize(("at", "start"), [(199, None), (200, 200)])
def test_a_reopened_task_is_a_backlog_until_it_is_taken_up_again(at, start):
    assert began(claim(at=at), events=REOPENINGS) == start
    assert began(pulls=[pull(at=at, open=False)], events=REOPENINGS) == start


def test_a_reopened_task_whose_pr_is_still_open_is_under_way():
    assert began(pulls=[pull(at=50)], events=REOPENINGS) == 50


def test_opening_or_reopening_is_progress():
    assert last_progress(at=50) == 50
    assert last_progress(events=REOPENINGS) == 200
    assert last_progress(pulls=[pull(at=300)]) == 300


def test_a_check_is_progress_when_it_starts_and_when_it_ends():
    assert last_progress(pulls=[pull(checks=(replace(GREEN, start=100),))]) == 100
    assert last_progress(pulls=[pull(checks=(replace(GREEN, start=100, end=200),))]) == 200


def test_a_decision_is_progress_only_where_it_stands_and_for_what_it_names():
    def elsewhere(target):
        return [issue(9, comments=(decided("release", 500, target, thread=9),))]

    assert last_progress(decided("release", 500, target=9)) == 500
    assert last_progress(others=elsewhere(1)) == 500
    assert last_progress(others=elsewhere(9), at=50) == 50


@pytest.mark.parametrize("is_turn", [True, False])
def test_a_finished_step_is_progress_at_its_end_whatever_its_estimate(is_turn):
    step = Step("a", State.FAILED, is_turn, start=100, end=200, estimate=Amounts(seconds=9000))
    assert last_progress(recorded(step)) == 200


def test_a_cancelled_run_is_progress_and_a_cancelled_turn_is_not():
    run = recorded(Step("a", State.CANCELLED, start=100, end=200))
    assert last_progress(turn("implement", State.CANCELLED, start=300, end=400), run) == 200
