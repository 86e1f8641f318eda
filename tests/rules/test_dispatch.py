"""Which tasks go to the worker workflow."""

from msgspec.structs import replace

from supervisor.model.records import Card, Dispatch, Note
from supervisor.model.snapshot import CheckState, Link
from supervisor.model.work import Claim
from supervisor.model.workers import WorkerRun
from supervisor.rules import dispatch
from supervisor.rules.dispatch import NEVER_DISPATCHED
from supervisor.wording.notes import DISPATCH
from tests.rules.records import CHANGES, claim, situation, unreviewed, word
from tests.rules.worlds import (
    BOT,
    GREEN,
    QUESTION,
    comment,
    issue,
    task,
    world,
)


def test_a_state_changes_with_all_that_gives_a_worker_something_new_to_do():
    asked, objection = comment("agent", QUESTION, thread=2), comment("reviewer", CHANGES)
    red, plan = replace(GREEN, outcome=CheckState.FAILURE), issue(5, "plan", "Goal: x")
    cases = [
        [task()],
        [task(word("release", 7))],
        [task(parent=5), replace(plan, comments=(word("continue", 7, 5),))],
        [task(claim(released=True, gated=True))],
        [task(claim())],
        [task(pulls=(Link(9, False, merged_at=0.5),))],
        [task(), unreviewed()],
        [task(), unreviewed(head="b" * 40)],
        [task(), unreviewed(asked, word("answer", 9, 2, answers=(asked.id,)))],
        [task(), unreviewed(objection)],
        [task(), unreviewed(comment("reviewer", CHANGES))],
        [task(), unreviewed(checks=(red,))],
        [task(), unreviewed(checks=(replace(red, id="2"),))],
    ]
    states = [dispatch.state_of(situation(*threads)) for threads in cases]
    assert len(set(states)) == len(cases)
    for same in (
        [task(claim(released=True), pulls=(Link(9, False),))],
        [task(parent=5), replace(plan, comments=(word("answer", 7, 5),))],
    ):
        assert dispatch.state_of(situation(*same)) == states[0]


def test_workers_that_keep_dying_are_replaced_only_so_often():
    found = situation(task())
    dead = [Claim(claim(), "c", 0, False, False) for _ in range(11)]
    states = [dispatch.state_of(replace(found, claims=tuple(dead[:n]), holder=dead[n - 1])) for n in (10, 11)]
    assert states[0] != states[1] == dispatch.state_of(found)


def test_the_newest_dispatch_note_of_an_earlier_release_counts_until_the_card_has_one():
    old, new = (comment(BOT, record=Note(DISPATCH, {"states": states, "sent": True})) for states in ("a", "a b"))
    thread = task(old, new, comment(BOT, record=Note("other")))
    assert dispatch.dispatched(world(thread), situation(thread)) == Dispatch(("a", "b"), new.at)
    thread = task(new, comment(BOT, record=Card(dispatch=Dispatch(("c",), 5))))
    assert dispatch.dispatched(world(thread), situation(thread)) == Dispatch(("c",), 5)


def test_a_dispatch_that_was_cut_short_is_due_again_once_its_run_would_be_listed():
    found = situation(task())
    state = dispatch.state_of(found)
    due = [dispatch.is_due(found, Dispatch((state,), at, False)) for at in (880, 881)]
    assert due == [True, False]


def test_free_workers_are_counted_from_runs_and_fresh_dispatches():
    first = situation(task())
    second = replace(first, task=replace(first.task, issue=replace(first.task.issue, number=2)))
    state = dispatch.state_of(first)

    def chosen(last, runs, workers):
        return [
            each.number for each in dispatch.to_dispatch([(first, last), (second, NEVER_DISPATCHED)], runs, workers)
        ]

    fresh = Dispatch((state,), 999)
    assert chosen(NEVER_DISPATCHED, [WorkerRun("Task #1 old", False)], 3) == [2]
    assert chosen(NEVER_DISPATCHED, [WorkerRun("by hand", False)], 2) == [1]
    assert chosen(fresh, [], 1) == []
    assert chosen(fresh, [WorkerRun("Task #1 old", False)], 2) == [2]
    assert chosen(fresh, [WorkerRun(f"Task #1 {state}", True)], 1) == [2]
    assert chosen(replace(fresh, states=("old",)), [], 1) == [1]
