"""Reads and points do not grow with a study. `scripts/bench launches` has larger studies, and CPU time."""

import pytest

from supervisor.model.facts import Permission
from tests.lab import record_of
from tests.runs.large_study import large_study
from tests.scenarios.steps import Launcher
from tests.sweep.test_cost import cost, lab

__all__ = ["lab"]


@pytest.mark.slow
@pytest.mark.parametrize(("size", "settings"), [(0, 20), (500, 130)])
def test_one_more_launch_and_its_sweep_cost_the_same_in_a_study_of_any_size(lab, bench, size, settings):
    issue, line = large_study(lab, size, 2, settings)
    comments = len(issue.comments)
    one = cost(lab, lambda: lab.agent.cli("run", "--issue", issue, "--gpus", 1, "--", *line.split()), "agent")
    assert (one["reads"], one["writes"]) == (5, 3)
    assert cost(lab, lambda: lab.sweep(event={"issue": {"number": issue.number}}))["points"] == 3
    rest = cost(lab, lambda: bench.run(issue, None, "--all --gpus 1 --jobs 2"), "agent")
    assert rest["reads"] == 5 + 4  # the run's own, and what the launcher reads before and after it
    (added,) = issue.comments[comments:]
    assert [step["state"] for step in record_of(added)["steps"]] == ["succeeded"] * 2


def test_rules_share_their_work_only_while_the_reading_and_the_facts_are_the_same(lab, bench):
    number, session = bench.issue().number, Launcher(lab).session
    snapshot = session.read(number)
    first = session.apply(snapshot, lambda world: world)
    assert session.apply(snapshot, lambda world: world) is first
    session.facts[Permission("someone")] = "write"
    second = session.apply(snapshot, lambda world: world)
    assert second is not first
    assert session.apply(session.read(number), lambda world: world) is not second
