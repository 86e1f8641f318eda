"""How many comments that no person wrote a trouble-free task and plan take, with workers on Actions."""

import pytest
import yaml

from supervisor.app.claims import SOLE_JOB
from supervisor.model.work_config import WorkConfig
from supervisor.work.workflow import WORKER_PATH, worker_workflow
from tests.lab import Thread, record_of
from tests.work.shop import ACCEPTANCE, FAIL, PASS, SUPERVISOR, WRITE, states


def written(lab):
    """Those that were deleted later have notified people too."""
    posts = (each for each in lab.box.control("requests") if each["method"] == "POST" and each["token"] != "owner")
    return sum(each["path"].endswith("/comments") for each in posts)


@pytest.fixture
def workers(shop, lab):
    lab.owner.commit("main", {WORKER_PATH: worker_workflow("./", WorkConfig())})
    shop.configure("{workers: 4}")


def finish(shop, task, number=1):
    shop.work(task, f"mkdir -p src; echo 'x = {number}' > src/a.py")
    shop.lab.sweep()
    shop.lab.say(pull := shop.pull(task), "merge")
    assert pull.merged
    return pull


@pytest.mark.slow
def test_a_task_takes_at_most_6(shop, lab, workers):
    task = lab.agent.task(Acceptance=ACCEPTANCE)
    lab.sweep()
    lab.publish(task)
    assert len(lab.box.control("dispatches")) == 1
    finish(shop, task)
    assert written(lab) == 6


def build(lab, author, order):
    """`p` opens the plan, `t` a task and `d` a draft. `a` attaches the oldest loose task, and `.` is a sweep."""
    tasks, attached = [], 0
    for step in order:
        if step == "p":
            plan = author.issue("plan", Goal="Tidy up")
        elif step in "td":
            tasks.append(author.task(labels=["draft"] * (step == "d"), Acceptance=ACCEPTANCE))
        elif step == "a":
            author.attach(tasks[attached], plan)
            if "d" in order:
                author.unlabel(tasks[attached], "draft")
            attached += 1
        else:
            lab.sweep()
    return plan, tasks


def finish_plan(shop, plan, tasks):
    shop.lab.publish(plan)
    pulls = [finish(shop, task, number) for number, task in enumerate(tasks)]
    shop.lab.say(plan, "conclude: done")
    assert not plan.open
    assert sum(each["user"]["login"] != "owner" for thread in (plan, *tasks, *pulls) for each in thread.comments) == 20


@pytest.mark.slow
@pytest.mark.parametrize(
    ("author", "order", "asked_alone"),
    [
        ("agent", "ptatatata.", 0),
        ("agent", "p.ta.ta.ta.ta.", 0),
        ("owner", "p.ta.ta.ta.ta.", 0),
        ("agent", "d.d.d.d.p.a.a.a.a.", 0),
        ("owner", "p.t.a.t.a.t.a.t.a.", 4),
        ("agent", "t.t.t.t.p.a.a.a.a.", 4),
    ],
)
def test_a_plan_of_four_tasks_takes_20_and_the_requests_of_loose_tasks(shop, lab, workers, author, order, asked_alone):
    finish_plan(shop, *build(lab, getattr(lab, author), order))
    assert written(lab) == 20 + asked_alone


def between_sweeps(lab, *command):
    """The agent's command, with a sweep after each of its requests."""
    lab.box.after.append(sweep := lambda request, _: request.token == "agent" and lab.sweep())
    result = lab.agent.cli(*command, "--json")
    lab.box.after.remove(sweep)
    assert result.code == 0, result.err
    return result.json


def plan_file(lab, size):
    tasks = [{"title": f"Part {n}", "goal": "Fix it", "scope": "src/**", "acceptance": ACCEPTANCE} for n in range(size)]
    (file := lab.directory / "plan.yml").write_text(yaml.safe_dump({"title": "Tidy", "goal": "Tidy", "tasks": tasks}))
    return [Thread(lab, each["number"]) for each in between_sweeps(lab, "plan", file)["issues"]]


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[4], [1, 2, 4]], ids=["at once", "growing"])
def test_a_plan_file_of_four_tasks_takes_20(shop, lab, workers, sizes):
    for size in sizes:
        plan, *tasks = plan_file(lab, size)
    finish_plan(shop, plan, tasks)
    assert written(lab) == 20


@pytest.mark.slow
def test_a_plan_whose_tasks_are_opened_under_it_takes_20(shop, lab, workers):
    plan, *tasks = plan_file(lab, 1)
    for n in range(3):
        fields = "--scope", "src/**", "--acceptance", ACCEPTANCE
        tasks.append(Thread(lab, between_sweeps(lab, "task", f"More {n}", *fields, "--parent", plan)["number"]))
    finish_plan(shop, plan, tasks)
    assert written(lab) == 20


@pytest.mark.slow
def test_a_worker_keeps_one_comment_for_its_claim_and_all_its_turns(shop):
    task = shop.task()
    agent = shop.script(*(f"mkdir -p src; echo 'x = {n}' > src/a.py" for n in (1, 2)))
    assert shop.work(task, agent, shop.script(FAIL, PASS)).code == 0
    assert len(states(task)) == 4
    assert [each["body"][:22] for each in task.comments if each["user"]["login"] == "agent"] == [
        "A worker had this task"
    ]


@pytest.mark.slow
def test_the_jobs_of_a_task_share_one_comment_and_each_turn_counts_once(shop, lab, workers):
    task = shop.task()
    agent = shop.script("exit 75", f"{SUPERVISOR} ask {task} 'Which way?' --option this --option that", WRITE)

    def job(number):
        assert len(lab.box.control("dispatches")) == number
        machine = {SOLE_JOB: str(task), "XDG_STATE_HOME": str(lab.directory / f"state{number}")}
        code = shop.work(task, agent, clone=shop.new_clone(f"job{number}"), **machine).code
        lab.tick(3600)
        lab.sweep()
        return code

    assert (job(1), job(2)) == (1, 2)
    lab.say(task, "option 1")
    assert job(3) == 0
    (comment,) = task.records("steps")
    assert [state.split()[0] for state in states(task)] == ["implement"] * 3 + ["review"]
    assert set(record_of(*task.records("card"))["counted"]) == {str(comment["id"]), f"#{task}"}


def test_a_job_is_the_sole_one_only_for_the_task_of_its_concurrency_group():
    job = yaml.safe_load(worker_workflow("./", WorkConfig()))["jobs"]["work"]
    assert job["concurrency"]["group"] == f"supervisor-worker-{job['steps'][-1]['env'][SOLE_JOB]}"
