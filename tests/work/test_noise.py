"""How many comments that no person wrote a trouble-free task and plan take, with workers on Actions."""

import pytest

from supervisor.model.work_config import WorkConfig
from supervisor.work.workflow import WORKER_PATH, worker_workflow
from tests.work.shop import ACCEPTANCE, FAIL, PASS, states


def written(*threads):
    return sum(each["user"]["login"] != "owner" for thread in threads for each in thread.comments)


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
    assert written(task, finish(shop, task)) <= 6


def build(lab, author, order):
    """`p` opens the plan, `t` opens a task, `a` attaches the oldest loose task, and `.` is a sweep."""
    tasks, attached = [], 0
    for step in order:
        if step == "p":
            plan = author.issue("plan", Goal="Tidy up")
        elif step == "t":
            tasks.append(author.task(Acceptance=ACCEPTANCE))
        elif step == "a":
            author.attach(tasks[attached], plan)
            attached += 1
        else:
            lab.sweep()
    return plan, tasks


@pytest.mark.slow
@pytest.mark.parametrize(
    ("author", "order"),
    [
        ("agent", "ptatatata."),
        ("agent", "p.ta.ta.ta.ta."),
        ("owner", "p.t.a.t.a.t.a.t.a."),
        ("agent", "t.t.t.t.p.a.a.a.a."),
    ],
)
def test_a_plan_of_four_tasks_takes_at_most_20(shop, lab, workers, author, order):
    plan, tasks = build(lab, getattr(lab, author), order)
    lab.publish(plan)
    pulls = [finish(shop, task, number) for number, task in enumerate(tasks)]
    lab.say(plan, "conclude: done")
    assert not plan.open
    assert written(plan, *tasks, *pulls) <= 20


@pytest.mark.slow
def test_a_worker_keeps_one_comment_for_its_claim_and_all_its_turns(shop):
    task = shop.task()
    agent = shop.script(*(f"mkdir -p src; echo 'x = {n}' > src/a.py" for n in (1, 2)))
    assert shop.work(task, agent, shop.script(FAIL, PASS)).code == 0
    assert len(states(task)) == 4
    assert [each["body"][:22] for each in task.comments if each["user"]["login"] == "agent"] == [
        "A worker had this task"
    ]
