"""The sweep starts the worker workflow once for each state of a task, up to the configured number."""

import pytest
import yaml

from supervisor.model.records import Ask
from supervisor.model.work import LEASE
from supervisor.model.work_config import WorkConfig
from supervisor.model.workers import WAKE_JOB
from supervisor.parsing.records import with_record
from supervisor.rules.dispatch import STARTING_SECONDS
from supervisor.work.workflow import WORKER_PATH, worker_workflow
from tests.lab import CONFIG
from tests.scenarios.queueing import QUEUE, move_main, try_merge

CLAIM = '<!-- supervisor:v1 {"type":"note","topic":"claim","data":{"clone":"c","after":0}} -->'
WORKER_ENDED = {
    "action": "completed",
    "workflow": {"name": "supervisor worker"},
    "workflow_run": {"name": "Task #1 0123456789", "head_sha": "0" * 40},
}


def switch_on(lab, workers):
    lab.owner.commit("main", {WORKER_PATH: worker_workflow("./", WorkConfig())})
    lab.configure(f"{CONFIG}work: {{workers: {workers}}}")


def started(lab):
    return [int(each["inputs"]["task"]) for each in lab.box.control("dispatches")]


def test_with_no_workers_it_costs_no_request(lab):
    lab.publish(lab.owner.task())
    assert [each for each in lab.box.control("requests?token=actions") if "/actions/" in each["path"]] == []


def test_only_ready_tasks_are_dispatched_and_each_state_once(lab):
    switch_on(lab, 5)
    task, blocked, _ = lab.owner.task(), lab.owner.task(), lab.agent.task()
    lab.owner.block(blocked, task)
    for each in (task, blocked):
        lab.owner.comment(each, "publish")
    lab.sweep("--dry-run")
    assert started(lab) == []
    assert f"#{task}: start a worker" in lab.sweep().out
    for person in (lab.owner, lab.agent, lab.account("helper[bot]")):
        person.comment(task, "How is it going?")
    lab.tick(24 * 3600)
    lab.sweep()
    assert started(lab) == [task.number]
    lab.agent.cli("ask", task, "Which?", "--option", "this")
    lab.sweep()
    assert started(lab) == [task.number]
    lab.say(task, "option 1")
    assert started(lab) == [task.number] * 2
    assert "Handed to a [worker]" in task.card


def test_workers_are_counted_on_github_and_one_that_ends_frees_work_out_of_sight(lab):
    tasks = [lab.publish(lab.owner.task()) for _ in range(3)]
    switch_on(lab, 2)
    job = lab.box.control("job", sha="main", workflow="supervisor worker", status="in_progress")
    lab.sweep()
    assert started(lab) == [tasks[0].number]
    lab.box.control("job", id=job["id"], conclusion="success")
    lab.tick(24 * 3600)
    lab.sweep(event=WORKER_ENDED)
    assert started(lab) == [task.number for task in tasks]


def worker_job(lab, name, **state):
    return lab.box.control("job", sha="main", workflow="supervisor worker", name=name, **state)


@pytest.mark.parametrize("ending", ["success", "failure", "cancelled", "timed_out"])
def test_the_sweep_that_a_worker_wakes_sees_its_place_as_free(lab, ending):
    task = lab.publish(lab.owner.task())
    switch_on(lab, 1)
    work = worker_job(lab, "work", status="in_progress")
    worker_job(lab, "wake", status="queued")
    lab.sweep()
    assert started(lab) == []
    lab.box.control("job", id=work["id"], conclusion=ending)
    lab.sweep(event={"ref": "refs/heads/main", "workflow": ".github/workflows/supervisor.yml", "inputs": None})
    assert started(lab) == [task.number]


def test_a_worker_between_two_of_its_jobs_keeps_its_place(lab):
    lab.publish(lab.owner.task())
    switch_on(lab, 1)
    worker_job(lab, "prepare", conclusion="success")
    worker_job(lab, "work", status="queued")
    lab.sweep()
    assert started(lab) == []


@pytest.mark.parametrize(
    ("workflow", "ago", "made_up_for"),
    [("supervisor", 60, True), ("supervisor worker", 60, True), ("supervisor", 3600, False), ("deploy", 60, False)],
)
def test_an_event_that_displaced_the_wake_hands_out_work_that_is_out_of_its_sight(lab, workflow, ago, made_up_for):
    task = lab.publish(lab.owner.task())
    switch_on(lab, 1)
    lab.tick(24 * 3600)
    lab.box.control("job", sha="main", workflow=workflow, event="workflow_dispatch", conclusion="cancelled")
    lab.tick(ago)
    other = lab.owner.issue(None, body="Something else")
    comment = lab.account("helper[bot]").comment(other, "Will this merge?")
    lab.sweep(event={"action": "created", "issue": other.data, "comment": comment, "sender": comment["user"]})
    assert started(lab) == [task.number] * made_up_for


def test_a_timer_that_was_replaced_is_no_missed_wake(lab):
    lab.publish(lab.owner.task())
    switch_on(lab, 1)
    lab.tick(24 * 3600)
    for _ in range(3):
        run = {"sha": move_main(lab), "workflow": "supervisor", "event": "workflow_dispatch"}
        for name, conclusion in (("sweep", "success"), ("timer", "cancelled")):
            lab.box.control("job", **run, name=name, conclusion=conclusion)
    assert lab.owner.call("GET", "actions/runs?status=cancelled")["total_count"] == 3
    lab.sweep(event={"action": "labeled", "issue": lab.owner.issue(None, body="Something else").data})
    assert started(lab) == []
    assert len({each["path"] for each in lab.box.control("requests?token=actions") if "/jobs" in each["path"]}) == 1


@pytest.mark.parametrize("how", ["merged", "closed", "missed"])
@pytest.mark.parametrize("is_news", [True, False])
def test_only_a_line_that_has_just_emptied_has_the_whole_repository_read(lab, how, is_news):
    lab.settled = False
    task = lab.publish(lab.owner.task())
    lab.configure(QUEUE)
    lab.tick(24 * 3600)
    pull = lab.ready_pull("agent")
    if how == "merged":
        assert try_merge(lab, pull) == []
    elif how == "closed":
        lab.owner.close(pull)
    else:
        move_main(lab)
        lab.sweep()
        lab.tick(601)
    if not is_news:
        lab.sweep()
        lab.tick(601)
    switch_on(lab, 2)
    lab.configure(f"{QUEUE}work: {{workers: 2}}")
    lab.sweep(event={"pull_request": {"number": pull.number}})
    assert (task.number in started(lab)) == is_news


def test_a_bots_comment_dispatches_nothing_unless_it_displaced_a_persons_word(lab):
    task, bot = lab.publish(lab.owner.task()), lab.account("helper[bot]")
    switch_on(lab, 5)
    comment = bot.comment(task, "publish")
    event = {"action": "created", "issue": task.data, "comment": comment, "sender": comment["user"]}
    lab.sweep(event=event)
    assert started(lab) == []
    other = lab.owner.task()
    lab.owner.comment(other, "publish")
    lab.sweep(event=event)
    assert other.number in started(lab)


def test_a_claimed_task_waits_for_the_claim_to_expire(lab):
    switch_on(lab, 1)
    task = lab.publish(lab.owner.task())
    lab.agent.comment(task, CLAIM)
    lab.tick(STARTING_SECONDS)
    lab.sweep()
    assert len(started(lab)) == 1
    lab.tick(LEASE)
    lab.sweep()
    assert len(started(lab)) == 2


def test_a_pull_request_is_dispatched_when_it_turns_red_and_not_while_it_waits(lab):
    task = lab.publish(lab.owner.task())
    pull = lab.agent.pull(task)
    switch_on(lab, 1)
    lab.sweep()
    assert started(lab) == []
    lab.check(pull, "failure")
    lab.sweep()
    lab.tick(STARTING_SECONDS)
    lab.green(pull)
    lab.sweep()
    assert started(lab) == [task.number]


@pytest.mark.parametrize(("fault", "again_at_once"), [("refused", True), ("502_before", False)])
def test_a_dispatch_that_failed_is_made_up_for(lab, fault, again_at_once):
    task = lab.publish(lab.owner.task())
    switch_on(lab, 1)
    if fault == "refused":
        lab.box.control("settings", workflow_states={"supervisor-worker.yml": "disabled_manually"})
    else:
        lab.box.control("faults", kind=fault, path="dispatches")
    assert "No worker was started" in lab.sweep(code=1).err
    lab.box.control("settings", workflow_states={"supervisor-worker.yml": "active"})
    lab.sweep()
    assert started(lab) == [task.number] * again_at_once
    lab.tick(STARTING_SECONDS)
    lab.sweep()
    assert started(lab) == [task.number]


def test_a_missing_workflow_is_named(lab):
    task = lab.publish(lab.owner.task())
    lab.configure(f"{CONFIG}work: {{workers: 1}}")
    assert "supervisor preset install worker" in lab.sweep(code=1).err
    assert "worker" not in task.card


def test_a_worker_that_was_started_and_never_came_is_asked_about(lab):
    switch_on(lab, 1)
    task = lab.publish(lab.owner.task())
    lab.tick(25 * 3600)
    lab.sweep()
    (question,) = task.questions
    assert "an agent was expected to go on within 24 hours" in question


def test_a_task_that_kills_every_worker_is_not_dispatched_for_ever(lab):
    switch_on(lab, 1)
    lab.configure(f"{CONFIG}work: {{workers: 1, max_rounds: 1}}")
    task, last = lab.publish(lab.owner.task()), 0
    for _ in range(3):
        last = lab.agent.comment(task, CLAIM.replace('"after":0', f'"after":{last}'))["id"]
        lab.tick(LEASE + 1)
        lab.sweep()
    assert len(started(lab)) == 2


def test_the_worker_runs_only_from_the_default_branch():
    job = yaml.safe_load(worker_workflow("./", WorkConfig()))["jobs"]["work"]
    assert job["if"] == "github.ref == format('refs/heads/{0}', github.event.repository.default_branch)"


def test_only_the_job_that_runs_no_agent_may_start_workflows():
    jobs = yaml.safe_load(worker_workflow("./", WorkConfig()))["jobs"]
    assert jobs["work"]["permissions"] == {"contents": "read"}
    assert (jobs["wake"]["name"], jobs["wake"]["permissions"]) == (WAKE_JOB, {"actions": "write"})


def test_a_question_that_lapses_earns_one_new_worker(lab):
    switch_on(lab, 5)
    task = lab.publish(lab.owner.task())
    lines = "Blocked: the checks fail\nEvidence: #1\nOptions: 1) Try again 2) Stop\nRecommend: option 1"
    lab.agent.comment(task, with_record(lines, Ask(tip=lab.owner.call("GET", "commits/main")["sha"])))
    for text, workers in (("", 1), ("mended", 2), ("later", 2)):
        if text:
            lab.owner.commit("main", {"notes.txt": text})
        lab.tick(STARTING_SECONDS)
        lab.sweep()
        assert (started(lab), task.needs_decision) == ([task.number] * workers, not text)
