"""The loop under a pause, a red default branch and GitHub's merge queue."""

import pytest

from tests.lab import CONFIG
from tests.scenarios.queueing import QUEUE
from tests.scenarios.test_github_queue import group_of, run_ci
from tests.scenarios.test_red_main import on_main
from tests.work.shop import AGAIN, WRITE
from tests.work.test_dispatch import started, switch_on

pytestmark = pytest.mark.slow

WORKERS = f"{CONFIG}work: {{workers: 1}}\n"


def test_a_pause_starts_no_worker_and_one_that_met_it_is_started_again(shop, lab):
    switch_on(lab, 1)
    task, agent = shop.task(), shop.script(WRITE)
    assert started(lab) == [task.number]
    lab.configure(f"{WORKERS}paused: true\n")
    result = shop.work(task, agent)
    assert (result.code, "is paused" in result.out, agent.prompts) == (2, True, [])
    assert "is paused" in shop.work("--next", agent).out
    lab.tick(600)
    lab.sweep()
    assert started(lab) == [task.number]
    lab.configure(WORKERS)
    lab.sweep()
    assert started(lab) == [task.number] * 2


def test_a_worker_is_started_for_the_next_in_line_when_its_turn_comes(lab):
    switch_on(lab, 0)
    lab.configure(QUEUE)
    first, second = lab.ready_pull(), lab.ready_pull()
    lab.configure(f"{QUEUE}work: {{workers: 2}}\n")
    for pull in (first, second):
        lab.say(pull, "merge")
    assert started(lab) == [first.task.number]
    assert lab.agent.cli("merge", first, "--wait", "0").code == 2
    lab.check(first)
    lab.sweep(event={"pull_request": {"number": first.number}})
    assert (first.merged, second.notices) == (True, [])
    assert started(lab) == [first.task.number, second.task.number]


def test_the_loop_works_on_a_red_main_and_merges_once_it_is_green(shop, lab):
    task = shop.task()
    on_main(lab, "failure")
    assert "main is red" in shop.work(task).out.replace("`", "")
    assert not shop.pull(task).merged
    on_main(lab, "success")
    assert shop.work(task).code == 0
    assert shop.pull(task).merged


def test_the_loop_enqueues_and_mends_what_failed_in_the_queue(shop, lab):
    lab.require_gate("lint")
    ruleset = lab.owner.call("GET", "rulesets")[0]["id"]
    only_test = {"required_status_checks": [{"context": "test"}], "strict_required_status_checks_policy": False}
    lab.owner.call(
        "PUT", f"rulesets/{ruleset}", {"rules": [{"type": "required_status_checks", "parameters": only_test}]}
    )
    lab.box.control("settings", merge_queue=True)
    task, agent = shop.task(), shop.script(WRITE, AGAIN)
    result = shop.work(task, agent)
    assert (result.code, "Waiting for you: nothing" in result.out, "merge queue" in result.out) == (0, True, True)
    pull = shop.pull(task)
    run_ci(lab, pull, "failure", log="NameError: load")
    assert shop.work(task, agent).code == 0
    assert "out of its merge queue" in agent.prompts[1]
    assert "NameError: load" in agent.prompts[1]
    assert group_of(lab, pull)
    run_ci(lab, pull)
    lab.sweep()
    assert [branch["name"] for branch in lab.owner.call("GET", "branches")] == ["main"]


def test_a_pause_that_the_sweep_itself_merges_works_at_once(lab):
    pausing = lab.ready_pull(files={".github/supervisor.yml": f"{CONFIG}paused: true\n"}, Scope="**")
    other = lab.ready_pull("agent")
    lab.say(pausing, f"merge @{pausing.head}")
    assert (pausing.merged, other.gate) == (True, "pending")
