"""Two workers never take one task, and a dead one's work goes on."""

import itertools

import pytest

from supervisor.app import claims
from supervisor.app.session import Session
from supervisor.app.situations import look
from supervisor.github.access import Access
from supervisor.github.transport import GitHub
from supervisor.model.work import LEASE, Ending
from supervisor.rules.dispatch import state_of
from tests.lab import record_of
from tests.work.shop import states


def session(lab):
    return Session(GitHub(Access(lab.box.api, lab.box.repo, lab.box.tokens["agent"])))


def test_of_two_that_claim_at_once_the_first_wins_and_a_late_sleeper_stays_out(shop, lab):
    task, github = shop.task(), session(lab)
    free = look(github, task.number)
    first, second = claims.Lease.take(github, free, "one"), claims.Lease.take(github, free, "two")
    assert (first is not None, second, len(task.records("steps"))) == (True, None, 1)
    lab.tick(LEASE)
    second = claims.Lease.take(github, look(github, task.number), "two")
    first.renew(github.github)
    found = look(github, task.number)
    assert (first.holds(found), second.holds(found), found.task.stops) == (False, True, ())
    for lease in (first, second):
        lease.release(Ending("Over."))


@pytest.mark.parametrize("order", [("one", "two"), ("two", "one")])
def test_of_a_resumed_claim_and_a_new_one_at_once_the_first_wins(shop, lab, order):
    task, github = shop.task(), session(lab)
    claims.Lease.take(github, look(github, task.number), "one").release(Ending("Paused."), resumes=True)
    free = look(github, task.number)
    first, second = (claims.Lease.take(github, free, clone) for clone in order)
    assert (first.holds(look(github, task.number)), second) == (True, None)
    assert len(task.records("steps")) == (1 if order[0] == "one" else 2)
    first.release(Ending("Over."))


@pytest.fixture
def take(lab, monkeypatch):
    """Claims as a worker on a machine of its own. A `job` is one of the worker workflow's."""
    names = (f"machine{number}" for number in itertools.count())

    def take(task, found=None, job=True, group=None):
        github, name = session(lab), next(names)
        monkeypatch.setenv("XDG_STATE_HOME", str(lab.directory / name))
        monkeypatch.setenv(claims.SOLE_JOB, (group or str(task)) if job else "")
        return claims.Lease.take(github, found or look(github, task.number), name)

    return take


@pytest.mark.parametrize("job_is_first", [True, False])
def test_of_a_job_that_takes_over_a_comment_and_another_worker_at_once_the_first_wins(shop, lab, take, job_is_first):
    task, github = shop.task(), session(lab)
    take(task).release(Ending("Paused."), resumes=True)
    free = look(github, task.number)
    first, second = take(task, free, job=job_is_first), take(task, free, job=not job_is_first)
    assert (first.holds(look(github, task.number)), second) == (True, None)
    assert len(task.records("steps")) == (1 if job_is_first else 2)
    first.release(Ending("Over."))


@pytest.mark.parametrize("why", ["expired", "no job's", "another task's job's", "edited"])
def test_a_job_leaves_alone_a_comment_that_may_have_another_writer(shop, lab, take, why):
    task = shop.task()
    first = take(task, job=why != "no job's", group="99" if why == "another task's job's" else None)
    if why == "expired":
        lab.tick(LEASE)
    else:
        first.release(Ending("Over."))
    (before,) = task.records("steps")
    if why == "edited":
        lab.owner.edit_comment(before, f"Noted. {before['body']}")
    second = take(task)
    assert second.comment != first.comment
    for lease in (first, second):
        lease.release(Ending("Over."))


@pytest.mark.parametrize("ending", [Ending("At a gate.", gated=True), Ending("Waits.", awaits=9, tip="a" * 40)])
def test_each_stop_earns_a_new_job_though_the_jobs_share_a_comment(shop, lab, take, ending):
    task, github, seen = shop.task(), session(lab), []
    for _ in range(3):
        take(task).release(ending)
        seen.append(state_of(look(github, task.number)))
    assert (len(set(seen)), len(task.records("steps"))) == (3, 1)


def test_a_job_that_changes_nothing_earns_no_new_one(shop, lab, take):
    task, github = shop.task(), session(lab)
    take(task).release(Ending("At a gate.", gated=True))
    before = state_of(look(github, task.number))
    take(task).release(Ending("It failed."))
    assert state_of(look(github, task.number)) == before


@pytest.mark.slow
def test_the_claim_is_renewed_during_a_turn_and_a_hold_ends_the_turn(shop, lab, monkeypatch):
    monkeypatch.setattr(claims, "RENEW_SECONDS", 0.2)
    task, held = shop.task(), []

    def hold_after_a_renewal(request, response):
        beats = [record_of(each)["note"]["data"]["beat"] for each in task.records("steps")]
        if request.token == "agent" and any(beats) and states(task) == ["implement running"] and not held:
            held.append(lab.owner.comment(task, "hold"))

    lab.box.after.append(hold_after_a_renewal)
    result = shop.work(task, "sleep 600")
    assert (result.code, "on hold" in result.out, states(task)) == (2, True, ["implement cancelled"])
