from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supervisor.model.policy import CommitStage, HeldCommit, Judge, Policy, Result, Shell, StageVerdict
from supervisor.turn_end.engine import (
    Cancelled,
    Committed,
    Halted,
    SessionEnded,
    TurnEnded,
    TurnStarted,
    WorkResumed,
    advance,
    in_order,
)

PASS, FAIL, ERROR = (Result(verdict, verdict.value) for verdict in StageVerdict)
HOLD = Result(StageVerdict.PASS, "held", held=HeldCommit("tree", "parent", "main"))
STALE = Result(StageVerdict.FAIL, "stale", stale=True)
A, B = TurnEnded("a"), TurnEnded("b")
STEPS = (Shell(("test",)), Judge("codex"))


def after(*events, sessions=("a",), steps=STEPS):
    return reduce(advance, events, Policy(steps=steps, sessions=sessions))


@pytest.mark.parametrize(
    ("events", "status"),
    [
        ([PASS, PASS], "watching"),
        ([A, PASS], "gating"),
        ([A, PASS, PASS], "done"),
        ([A, FAIL], "nudging"),
        ([A, ERROR], "blocked"),
        ([A, PASS, FAIL, A, PASS], "gating"),
        ([A, FAIL, A, FAIL], "nudging"),
        ([A, FAIL, A, FAIL, A, FAIL], "blocked"),
        ([A, FAIL, A, FAIL, A, PASS, PASS], "done"),
        ([A, PASS, HOLD], "awaiting-ack"),
        ([A, PASS, HOLD, SessionEnded("a"), A], "awaiting-ack"),
        ([A, PASS, HOLD, Committed("sha")], "done"),
        ([A, PASS, Committed("sha")], "gating"),
        ([A, PASS, STALE, PASS, PASS], "done"),
        ([A, PASS, STALE, PASS, STALE], "nudging"),
        ([A, PASS, PASS, WorkResumed()], "watching"),
        ([SessionEnded("a")], "cancelled"),
        ([A, FAIL, SessionEnded("a")], "blocked"),
        ([A, Cancelled(), PASS, PASS], "cancelled"),
        ([A, Halted("died"), PASS, PASS], "blocked"),
    ],
)
def test_events_lead_to_a_status(events, status):
    assert after(*events).status == status


@pytest.mark.parametrize(
    ("events", "status"),
    [
        ([A, A], "watching"),
        ([A, B], "gating"),
        ([A, TurnStarted("a"), B], "watching"),
        ([A, SessionEnded("a", others=True), B], "gating"),
        ([A, SessionEnded("b", others=True)], "cancelled"),
        ([A, B, FAIL, A], "nudging"),
        ([A, B, FAIL, B], "gating"),
        ([A, B, FAIL, SessionEnded("b", others=True), A], "gating"),
        ([A, B, FAIL, SessionEnded("b", others=True), SessionEnded("a")], "blocked"),
    ],
)
def test_several_sessions_share_one_gate(events, status):
    assert after(*events, sessions=("a", "b")).status == status


def test_no_steps_is_not_a_pass():
    assert after(A, steps=()).status == "blocked"


def test_judges_follow_shell_steps_and_the_commit_comes_last():
    one, two, commit = Shell(("b",)), Shell(("a",)), CommitStage((".",), "m")
    assert in_order([commit, Judge("codex"), one, two]) == (one, two, Judge("codex"), commit)


@settings(deadline=None)
@given(st.lists(st.sampled_from([A, A, PASS, PASS, FAIL, ERROR, STALE, TurnStarted("a"), WorkResumed()]), max_size=25))
def test_done_means_that_every_step_passed_in_the_last_gate(events):
    policy = after(*events)
    assert policy.retries <= policy.max_retries
    assert policy.status != "done" or policy.results[-2:] == (PASS, PASS)
