"""What runs and turns cost, each counted once."""

import pytest
from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.records import State, Step
from supervisor.rules.budget import steps
from tests.rules.records import finished_run, run_issue, steps_comment
from tests.rules.worlds import world


def joined(*each):
    run = run_issue(*(steps_comment(step) for step in each))
    return [entry.step for entry in steps.entries(world(run), run)]


@pytest.mark.parametrize(
    ("step", "now", "cost"),
    [
        (Step("a", State.SUCCEEDED, start=0, end=1800, gpus=4, tokens=5), None, Amounts(2, 1800, 5)),
        (Step("a", State.SUCCEEDED, start=0, end=1800, gpus=4, estimate=Amounts(9, 9000, 9)), 9e9, Amounts(2, 1800)),
        (Step("a", State.SUCCEEDED, start=0, end=60, gpus=None), None, Amounts(None, 60)),
        (Step("a", State.CANCELLED, gpus=4), None, Amounts()),
        (Step("a", State.RUNNING, start=3600, gpus=2), 7200, Amounts(2, 3600)),
        (Step("a", State.RUNNING, start=3600, gpus=2), None, Amounts()),
        (Step("a", State.RUNNING, start=0, gpus=1, estimate=Amounts(3, 7200, 8)), 3600, Amounts(3, 7200, 8)),
        (Step("a", State.RUNNING, gpus=1, estimate=Amounts(3, 60)), 3600, Amounts(3, 60)),
        (Step("a", State.RUNNING, start=0, end=60, gpus=1, gpu_hours=0.5), 7200, Amounts(0.5, 60)),
        (Step("a", State.STALE, start=0, end=3600, gpus=1), 7200, Amounts(1, 3600)),
        (Step("a", State.SUCCEEDED, gpus=4, gpu_hours=2), None, Amounts(2, 1800)),
        (Step("a", State.SUCCEEDED, start=100, gpus=4, gpu_hours=2), None, Amounts(2, 1800)),
        (Step("a", State.FAILED, start=7200, end=3600, gpus=1), None, Amounts()),
    ],
)
def test_what_one_step_costs(step, now, cost):
    assert steps.cost([step], now) == cost


def test_time_is_the_union_of_spans():
    spans = [(0, 100), (10, 20), (50, 120), (200, 210)]
    assert steps.cost(Step("a", State.FAILED, start=start, end=end) for start, end in spans).seconds == 130


def test_reports_of_one_run_are_joined():
    running = Step("a", State.RUNNING, name="train", gpus=2, estimate=Amounts(4), config={"lr": 1, "seed": 1})
    final = Step("b", State.FAILED, aliases=("a",), gpus=None, gpu_hours=3, config={"lr": 2}, metrics={"loss": 1})
    (step,) = joined(running, final)
    assert (step.id, step.aliases, step.state, step.name, step.gpus) == ("a", ("b",), State.FAILED, "train", 2)
    assert (step.gpu_hours, step.estimate, step.config, step.metrics) == (
        3,
        Amounts(4),
        {"lr": 2, "seed": 1},
        {"loss": 1},
    )
    assert joined(final, running)[0].state is State.FAILED
    assert joined(running, replace(running, state=State.STALE))[0].state is State.STALE
    assert joined(running, replace(running, state=State.REFUSED))[0].state is State.RUNNING
    assert joined(replace(running, state=State.REFUSED), running)[0].state is State.RUNNING
    assert joined(final, finished_run("b", 1))[0].state is State.FAILED
    assert joined(Step("a", State.FAILED, gpus=None), Step("a", State.FAILED, gpus=None))[0].gpu_hours is None
    assert joined(running, running)[0].gpu_hours is None


def test_a_report_can_join_two_that_were_apart():
    found = joined(
        finished_run("x", 9),
        finished_run("a", 1),
        finished_run("b", 2),
        finished_run("c", 0, aliases=("a", "b")),
        finished_run("b", 3),
    )
    assert [(step.id, step.gpu_hours) for step in found] == [("x", 9), ("a", 3)]


def test_a_later_report_joins_its_own_run_though_another_came_between():
    found = joined(Step("a", State.RUNNING), finished_run("b", 2), finished_run("a", 1))
    assert [(step.id, step.gpu_hours) for step in found] == [("a", 1), ("b", 2)]


def test_a_source_can_take_back_only_its_own_final_word():
    failed = Step("mlflow:1", State.FAILED)
    assert joined(failed, finished_run("mlflow:1", 1))[0].state is State.SUCCEEDED
    assert joined(failed, finished_run("slurm:2", 1, aliases=("mlflow:1",)))[0].state is State.FAILED


@pytest.mark.parametrize("dollars", [(1, 3), (3, 1), (None, 3)])
def test_of_two_final_reports_the_dearer_is_paid(dollars):
    assert joined(*(Step("a", State.SUCCEEDED, dollars=each) for each in dollars))[0].dollars == 3


def test_a_joined_run_keeps_what_only_its_launcher_knew_and_takes_the_final_gpu_count():
    launched = Step("a", State.RUNNING, gpus=1, pilot=True, stands_for="train")
    (step,) = joined(launched, Step("a", State.SUCCEEDED, gpus=4))
    assert (step.pilot, step.stands_for, step.gpus) == (True, "train", 4)


def test_a_second_final_report_adds_metrics_and_changes_none():
    first = Step("a", State.SUCCEEDED, metrics={"acc": 1}, diverged=("loss",))
    (step,) = joined(first, Step("a", State.SUCCEEDED, metrics={"loss": 2, "f1": 3}, diverged=("acc", "norm")))
    assert step.metrics == {"acc": 1, "f1": 3}
    assert set(step.diverged) == {"loss", "norm"}


@pytest.mark.parametrize(("kind", "fills"), [({}, True), ({"pilot": True}, False), ({"turn": True}, False)])
def test_neither_a_pilot_nor_a_turn_fills_a_line_of_runs(kind, fills):
    assert steps.fills_a_line(finished_run("a", 1, **kind)) is fills
