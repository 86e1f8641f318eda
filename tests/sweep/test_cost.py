"""Reads and points are the same on every machine. scripts/bench has the larger sizes, CPU time and memory."""

from functools import partial

import pytest

from supervisor.sandbox import Sandbox
from tests.lab import CONFIG, Lab
from tests.sweep import seeding


def cost(lab, work, token="actions"):
    before = lab.box.control(f"usage?token={token}")
    work()
    return {name: total - before[name] for name, total in lab.box.control(f"usage?token={token}").items()}


@pytest.fixture
def lab(tmp_path):
    """Without the check of every answer against the schema, which would take most of the time."""
    with Sandbox() as box:
        made = Lab(box, tmp_path)
        made.settled = False
        yield made


def test_the_targets_hold_when_everything_was_touched_a_moment_ago(lab):
    project = seeding.seed(lab, 50, seeding.DEFAULT)
    idle = cost(lab, lab.sweep)
    assert idle == {"reads": 8, "points": 7, "writes": 0}

    lab.stop_time()
    for issue in (*project.lone, *project.children, *project.plans):
        lab.outsider.comment(issue, "Any news?")
    task, (by_word, *_, by_agent) = project.children[2], project.ready
    lab.owner.edit(task, "src/**", "lib/**")
    lab.tick(5)
    lab.owner.comment(task, "publish")
    event = cost(lab, lambda: lab.sweep(event={"issue": {"number": task.number}}))
    assert task.last_reply.startswith("Decision: publish")
    assert (event["reads"], event["points"]) == (8, 6)

    merge = cost(lab, lambda: lab.agent.cli("merge", by_agent), "agent")
    assert (by_agent.merged, merge["reads"], merge["writes"]) == (True, 6, 1)

    lab.owner.comment(by_word, "merge")
    event = cost(lab, lambda: lab.sweep(event={"issue": {"number": by_word.number, "pull_request": {}}}))
    assert (by_word.merged, event["reads"], event["points"]) == (True, 8, 7)


def test_instructions_and_their_links_cost_a_merge_no_further_read(lab):
    lab.configure(CONFIG)
    files = {"AGENTS.md": "[a](docs/a.md)", "CLAUDE.md": "@AGENTS.md", ".claude/skills/a/SKILL.md": "[b](/docs/b.md)"}
    reads = []
    for links in ({}, {"GEMINI.md": "AGENTS.md"}):
        if links:
            lab.owner.commit("main", files | {"docs/a.md": "A", "docs/b.md": "B"}, links=links)
        pull = lab.ready_pull("agent")
        reads.append(cost(lab, partial(lab.agent.cli, "merge", pull), "agent")["reads"])
        assert pull.merged
    assert reads[0] == reads[1]


def test_who_pushed_to_many_prs_is_read_from_one_list(lab):
    lab.configure(seeding.LISTED)
    pulls = [lab.reviewer.pull() for _ in range(12)]
    lab.box.control("commit", login="agent", branch=pulls[3].branch, files={"src/x.py": "x"})
    lab.reviewer.push(pulls[3], force=True, **{"from": "main"})
    lab.sweep()
    assert [pull.gate for pull in pulls] == ["success"] * 3 + ["pending"] + ["success"] * 8
    assert sum("activity" in each["path"] for each in lab.box.control("requests")) == 1


def test_a_writer_whom_the_list_leaves_out_still_counts(lab):
    lab.configure(seeding.DEFAULT)
    task = lab.reviewer.task()
    lab.owner.task()
    lab.reviewer.comment(task, "publish")

    def hide(request, response):
        if request.path.endswith("/collaborators"):
            response.json = [each for each in response.json if each["login"] != "reviewer"]

    lab.box.after.append(hide)
    lab.sweep()
    assert any(each["path"].endswith("/collaborators") for each in lab.box.control("requests"))
    assert task.last_reply.startswith("Decision: publish")


def test_an_event_finds_an_old_pr_from_a_fork_by_its_head(lab):
    lab.outsider.commit("outsider:fix", {"a.py": "x"})
    fork = lab.outsider.call("POST", "pulls", {"title": "Fix", "head": "outsider:fix", "base": "main"})
    for _ in range(46):
        lab.reviewer.pull()
    lab.tick(86400)
    head = fork["head"]["sha"]
    event = cost(lab, lambda: lab.sweep(event={"workflow_run": {"head_sha": head, "head_branch": "fix"}}))
    assert (event["writes"], event["reads"]) == (1, 3)
    assert lab.owner.call("GET", f"commits/{head}/status")["state"] == "success"


def test_a_merge_tells_rivals_and_dependents_within_its_reads(lab):
    plan = lab.owner.issue("plan", Goal="All")
    first, second, third = (lab.owner.task(plan) for _ in range(3))
    lab.owner.block(third, first)
    lab.owner.comment(plan, "publish")
    pull, rival = (lab.green(lab.agent.pull(task, {"src/a.py": f"{task}\n"})) for task in (first, second))
    lab.sweep()
    waiting = third.card
    lab.owner.comment(pull, "merge")
    event = cost(lab, lambda: lab.sweep(event={"issue": {"number": pull.number, "pull_request": {}}}))
    assert (pull.merged, event["reads"]) == (True, 8)
    assert rival.status["description"].endswith("conflicts")
    assert third.card != waiting
    assert lab.sweep().out == "Nothing to change.\n"


def test_an_agents_verdicts_cost_one_request_however_many_prs_and_pushes(lab):
    lab.configure(seeding.LISTED.replace(", lint", ""))
    critic, plan = lab.account("critic"), lab.owner.issue("plan", Goal="All")
    pulls = [lab.agent.pull(lab.owner.task(plan, Merge="agent")) for _ in range(4)]
    lab.owner.comment(plan, "publish")
    lab.agent.push(pulls[0])
    critic.push(pulls[0])
    lab.agent.push(pulls[0], force=True, **{"from": "main"})
    for pull in pulls:
        lab.check(pull)
        critic.verdict(pull)
    for number in range(110):
        lab.agent.commit("elsewhere", {"a": str(number)})
    lab.sweep()
    assert [pull.gate for pull in pulls] == ["pending", "success", "success", "success"]
    assert sum("activity" in each["path"] for each in lab.box.control("requests")) == 2
