"""Two workers never take one task, and a dead one's work goes on."""

import pytest

from supervisor.app import claims
from supervisor.app.session import Session
from supervisor.app.situations import look
from supervisor.github.access import Access
from supervisor.github.transport import GitHub
from supervisor.model.work import LEASE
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
        lease.release("Over.")


@pytest.mark.parametrize("order", [("one", "two"), ("two", "one")])
def test_of_a_resumed_claim_and_a_new_one_at_once_the_first_wins(shop, lab, order):
    task, github = shop.task(), session(lab)
    claims.Lease.take(github, look(github, task.number), "one").release("Paused.", resumes=True)
    free = look(github, task.number)
    first, second = (claims.Lease.take(github, free, clone) for clone in order)
    assert (first.holds(look(github, task.number)), second) == (True, None)
    assert len(task.records("steps")) == (1 if order[0] == "one" else 2)
    first.release("Over.")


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
