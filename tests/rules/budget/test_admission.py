"""Whether a step may start."""

from supervisor.model.amounts import Amounts
from supervisor.model.forms import Kind
from supervisor.model.records import Approval, State, Step
from supervisor.rules.budget import admission
from tests.rules.records import RUN, decided, published_with, run_issue, steps_comment
from tests.rules.worlds import codes, issue, world


def test_a_list_that_was_cut_short_stops_whatever_depends_on_it():
    plan = issue(5, "plan", "Goal: x", truncated="comments")
    run = run_issue(parent=5)
    child = issue(6, "run", "Runs: b", parent=1, truncated="comments")
    found = admission.stops(world(plan, run, child), run)
    assert [(each.why, each.number) for each in found] == [("truncated", 5), ("truncated", 6)]


def test_an_unknown_gpu_count_matters_only_to_a_gpu_step_under_a_gpu_limit():
    unknown = steps_comment(Step("u", State.SUCCEEDED, gpus=None))
    limited = run_issue(unknown)
    free = issue(kind="run", body="Runs: a", comments=(published_with(gpu_hours=None), unknown))
    assert codes(admission.refusals(world(limited), limited, RUN)) == ["use_unknown"]
    assert admission.refusals(world(limited), limited, Step("cpu", State.RESERVED)) == []
    assert admission.refusals(world(free), free, RUN) == []


def test_a_model_with_no_price_stops_turns_under_a_limit_in_dollars_and_no_run():
    published = decided("publish", 5, published=(Approval(1, Kind.RUN, budget=Amounts(dollars=10)),))
    unpriced = steps_comment(Step("t", State.SUCCEEDED, turn=True, unpriced=("new-model",)))
    run = issue(kind="run", body="Runs: a\nBudget: $10", comments=(published, unpriced))
    assert codes(admission.refusals(world(run), run, Step("next", State.RESERVED, turn=True))) == ["price_unknown"]
    assert admission.refusals(world(run), run, RUN) == []


def test_a_broken_config_stops_every_step():
    run = run_issue()
    assert codes(admission.stops(world(run, error="no such key"), run)) == ["config_broken"]
