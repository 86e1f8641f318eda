"""`supervisor task --parent`."""

import pytest

from tests.lab import Thread


@pytest.fixture
def plan(lab):
    return lab.agent.issue("plan", Goal="Tidy up")


def run(person, *more):
    return person.cli("task", "Set x", "--scope", "src/**", "--json", *more)


def opened(person, *more):
    result = run(person, *more)
    assert result.code == 0, result.err
    return Thread(person.lab, result.json["number"])


def under(lab, plan):
    return [each["number"] for each in lab.owner.call("GET", f"issues/{plan}/sub_issues")]


@pytest.mark.parametrize("account", ["agent", "owner"])
def test_a_task_added_to_a_published_plan_waits_for_the_plans_request(lab, plan, account):
    lab.publish(plan)
    task = opened(getattr(lab, account), "--parent", plan)
    lab.sweep()
    assert (task.published, task.questions, task.labels) == (False, [], {"code"})
    lab.publish(plan)
    assert task.published


def test_a_publish_from_before_the_task_was_shown_does_not_cover_it(lab, plan):
    lab.sweep()
    task = opened(lab.agent, "--parent", plan)
    lab.publish(plan)
    assert not task.published


@pytest.mark.parametrize("path", ["/sub_issues$", "/labels/draft$"])
def test_an_interrupted_command_asks_nothing_and_the_next_one_finishes(lab, plan, path):
    lab.box.control("faults", kind="502_before", token="agent", path=path, writes=True, times=None)
    assert "Run the same command again" in run(lab.agent, "--parent", plan).err
    lab.box.control("faults", clear=True)
    lab.sweep()
    task = opened(lab.agent, "--parent", plan)
    assert (under(lab, plan), task.number, task.labels, task.questions) == ([2], 2, {"code"}, [])


def test_a_task_that_could_not_be_attached_is_asked_about_once_it_is_opened_alone(lab, plan):
    lab.box.control("faults", kind="502_before", token="agent", path="/sub_issues$", writes=True, times=None)
    assert run(lab.agent, "--parent", plan).code == 1
    task = opened(lab.agent)
    lab.sweep()
    assert (task.number, task.labels, len(task.questions)) == (2, {"code", "needs-decision"}, 1)


@pytest.mark.parametrize("account", ["agent", "owner"])
@pytest.mark.parametrize("at_first", [(), ("--parent", 1)], ids=["alone", "attached"])
def test_a_repeat_opens_nothing_and_leaves_a_persons_draft_label(lab, plan, account, at_first):
    author = getattr(lab, account)
    task = opened(author, *at_first)
    lab.owner.label(task, "draft")
    assert [opened(author, *more).number for more in (("--parent", plan), ("--parent", plan), ())] == [task.number] * 3
    assert (under(lab, plan), task.labels) == ([task.number], {"code", "draft"})


def test_a_publish_from_while_it_was_a_draft_does_not_cover_it_with_one_account(lab, plan):
    lab.sweep()
    lab.box.control("faults", kind="502_before", token="owner", path="/labels/draft$", writes=True, times=None)
    assert run(lab.owner, "--parent", plan).code == 1
    lab.box.control("faults", clear=True)
    lab.owner.comment(plan, "publish")
    task = opened(lab.owner, "--parent", plan)
    lab.sweep()
    assert (task.published, plan.needs_decision) == (False, True)


def test_the_same_task_of_another_plan_stays_there(lab, plan):
    other = lab.agent.issue("plan", Goal="More")
    first, second = (opened(lab.agent, "--parent", each) for each in (plan, other))
    assert (under(lab, plan), under(lab, other)) == ([first.number], [second.number])


@pytest.mark.parametrize("parent", ["closed", "task", "pull", "missing", "no sub-issues"])
def test_a_parent_that_cannot_take_it_opens_nothing(lab, plan, parent):
    number = {"task": lab.agent.task(), "pull": lab.agent.pull(), "missing": 99}.get(parent, plan)
    if parent == "closed":
        lab.owner.close(plan)
    lab.box.control("settings", without_sub_issues=parent == "no sub-issues")
    result = run(lab.agent, "--parent", number)
    assert (result.code, "sub-issues" in result.err or f"#{number}" in result.err) == (1, True)
    assert len(lab.owner.call("GET", "issues?state=all")) == 3
