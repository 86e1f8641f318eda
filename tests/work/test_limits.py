"""A running turn is ended at a limit in tokens or dollars."""

import json
import shlex

import pytest

from tests.lab import CONFIG
from tests.work.shop import PASS, WRITE, states, turns, until

PRICES = "prices: {m: {input: 1000, output: 1000}}\n"  # a dollar for each call


def prints(*events):
    return "; ".join(f"echo {shlex.quote(json.dumps(event))}" for event in events)


def calls(count, first=0):
    usage = {"input_tokens": 900, "output_tokens": 100}
    numbers = range(first, first + count)
    return prints(*({"type": "assistant", "message": {"id": f"m{n}", "model": "m", "usage": usage}} for n in numbers))


def configure(lab, text):
    lab.owner.commit("main", {".github/supervisor.yml": CONFIG + text})


@pytest.mark.slow
@pytest.mark.parametrize(("budget", "more"), [("2500 tokens", "20k tokens"), ("$2.50", "+$2")])
def test_a_turn_is_ended_at_the_limit_and_its_work_is_kept_for_after_continue(shop, lab, budget, more):
    configure(lab, PRICES)
    task, agent = shop.task(Budget=budget), shop.script(f"{WRITE}; {calls(3)}; sleep 600", calls(1))
    assert shop.work(task, agent).code == 2
    assert states(task) == ["implement cancelled", "implement refused"]
    assert (turns(task)[0]["tokens"], turns(task)[0]["dollars"]) == (3000, 3)
    lab.sweep()
    lab.say(task, f"continue {more}")
    assert shop.work(task, agent).code == 0
    assert shop.file("src/a.py") == "x = 1"


@pytest.mark.slow
@pytest.mark.parametrize(("said", "hint"), [("continue", "`continue $40`"), ("continue +2h", "`continue +$10`")])
def test_a_refused_continue_suggests_the_unit_of_the_limit(lab, said, hint):
    task = lab.publish(lab.owner.task(Budget="$5"))
    lab.say(task, said)
    assert hint in task.replies[-1]


def test_a_reviewer_that_is_ended_at_the_limit_gives_no_verdict(shop):
    task = shop.task(Budget="2500 tokens")
    assert shop.work(task, f"{WRITE}; {calls(1)}", f"{calls(2)}; {PASS}; sleep 600").code == 2
    assert states(task) == ["implement succeeded", "review cancelled", "review refused"]
    assert shop.pull(task).comments == []


@pytest.mark.slow
def test_what_one_agent_spent_counts_beside_the_reservation_when_the_next_reports_nothing(shop, lab):
    configure(lab, PRICES)
    task = shop.task(Budget="$20")
    shop.work(task, f"{calls(8)}; exit 75", PASS, "--agent-command", WRITE)
    assert (turns(task)[0]["tokens"], turns(task)[0]["dollars"]) == (8000, 8 + 1)


@pytest.mark.slow
def test_the_cost_that_a_cli_reports_needs_no_price(shop):
    task = shop.task(Budget="$5")
    result = {"type": "result", "result": "Done.", "total_cost_usd": 0.25, "usage": {"input_tokens": 1000}}
    assert shop.work(task, f"{WRITE}; {calls(1)}; {prints(result)}").code == 0
    assert turns(task)[0]["dollars"] == 0.25


@pytest.mark.slow
def test_a_model_with_no_price_stops_the_work_until_it_has_one(shop, lab):
    task = shop.task(Budget="$5")
    record = {"type": "token_usage_record", "payload": {"model": "m", "usage": {"input_tokens": 1000}}}
    agent = shop.script(f"{prints(record)}; sleep 600", WRITE)
    for _ in range(2):
        result = shop.work(task, agent)
        assert result.code == 2
        assert "`prices`" in result.out
        assert len(agent.prompts) == 1
    assert task.explain()["move"] == "person"
    assert task.explain()["used"]["dollars"] == 0.5
    configure(lab, PRICES)
    assert shop.work(task, agent).code == 0


@pytest.mark.slow
def test_turns_side_by_side_share_what_their_parent_has_left(shop, lab):
    plan = lab.owner.issue("plan", Goal="Two things", Budget="10k tokens")
    first, second = (lab.owner.task(plan, Acceptance="true") for _ in range(2))
    lab.publish(plan)
    go = lab.directory / "go"
    wait = f"until [ -e {go} ]; do sleep 0.05; done"
    late = shop.script(f"{calls(1)}; {wait}; {calls(1, 1)}; sleep 2; {calls(1, 2)}; sleep 2; {calls(1, 3)}; sleep 600")
    with shop.start(second, late, clone=shop.new_clone("other")) as worker:
        until(lambda: turns(second) and turns(second)[0]["estimate"]["tokens"] == 4000)
        assert shop.work(first, f"{calls(6)}; sleep 600").code == 2
        go.touch()
        assert worker.wait() == 2
    assert plan.explain()["used"]["tokens"] == 10_000


def test_the_default_budget_covers_a_task_that_states_none_and_is_shown_first(lab):
    configure(lab, "default_budget: $20\n")
    plan = lab.agent.issue("plan", Goal="Three things")
    tasks = [lab.agent.task(plan, Budget=budget) for budget in (None, "1M tokens", "no limit")]
    lab.sweep()
    (request,) = plan.records("question")
    for terms in ("Budget $20 by default)", "Budget 1M tokens)", "Budget unlimited)"):
        assert terms in request["body"]
    lab.say(plan, "publish")
    assert [each.explain()["limits"] for each in (plan, *tasks)] == [{}, {"dollars": 20}, {"tokens": 1e6}, {}]
    for default, limit in (("$50", 20), ("$5", 5)):
        configure(lab, f"default_budget: {default}\n")
        assert tasks[0].explain()["limits"] == {"dollars": limit}
