"""One task, from `publish` to a stop."""

import pytest

from supervisor.work import ci_wait
from tests.work.shop import AGAIN, FAIL, PASS, WRITE, git, states, verdicts

WRONG = 'mkdir -p src; echo "wrong $n" > src/a.py'


@pytest.mark.slow
def test_a_task_is_merged_and_leaves_nothing_behind(shop):
    task = shop.task()
    result = shop.work(task, f"{WRITE}; git add .; git -c user.name=a -c user.email=a@b commit -qm 'Fixes #9'")
    pull = shop.pull(task)
    assert result.out.splitlines() == [
        f"Done: merged #{pull}, which closes #{task}. https://github.example/lab/demo/pull/{pull}",
        "Waiting for you: nothing.",
        "Next: `supervisor work --next` takes the next task.",
    ]
    assert (result.code, pull.merged, task.open, shop.file("src/a.py")) == (0, True, False, "x = 1")
    assert verdicts(pull) == [("reviewer", "pass")]
    assert states(task) == ["implement succeeded", "review succeeded"]
    commits = shop.lab.owner.call("GET", f"pulls/{pull}/commits")
    assert [each["commit"]["message"].strip() for each in commits] == ["A code issue"]
    assert not shop.worktree(task).exists()
    assert "supervisor" not in git(shop.clone, "ls-remote", "origin") + git(shop.clone, "branch")


@pytest.mark.slow
def test_a_human_merge_stops_at_gate_02_and_a_second_run_writes_nothing(shop, lab):
    task = shop.task(Merge="human")
    first = shop.work(task)
    pull, before = shop.pull(task), lab.box.control("usage?token=agent")["writes"]
    assert f"Waiting for you: #{pull} needs an approver's `merge`. https://" in first.out
    second = shop.work(task, "exit 1", "exit 1")
    assert (first.code, second.code, second.out, pull.merged) == (0, 0, first.out, False)
    assert lab.box.control("usage?token=agent")["writes"] == before


def test_nothing_starts_without_publish_or_without_a_check(shop, lab):
    agent, unpublished, unchecked = shop.script(WRITE), lab.agent.task(Acceptance="true"), shop.task(Acceptance=None)
    result = shop.work(unpublished, agent)
    assert (result.code, "waits for `publish`" in result.out) == (2, True)
    result = shop.work(unchecked, agent)
    assert (result.code, "Nothing would check" in result.out) == (1, True)
    assert agent.prompts == unchecked.records("note", "steps") == []


@pytest.mark.slow
def test_each_failure_reaches_the_next_prompt_and_none_reaches_the_reviewer(shop):
    task = shop.task(Acceptance="cat src/a.py && grep -q 'x = 1' src/a.py")
    crash = f"{WRITE}; echo 'fell over' >&2; exit 3"
    agent = shop.script("true", crash, WRONG, f"{WRITE}; echo 1 > setup.py", "rm setup.py")
    reviewer = shop.script(PASS)
    assert shop.work(task, agent, reviewer).code == 0
    feedback = [prompt.partition("## Feedback to act on")[2] for prompt in agent.prompts]
    assert feedback[0] == ""
    for text, wanted in zip(feedback[1:], ("changed no file", "fell over", "wrong 2", "Scope: setup.py"), strict=True):
        assert wanted in text
    assert len(reviewer.prompts) == 1
    assert "+x = 1" in reviewer.prompts[0]


@pytest.mark.slow
def test_a_turn_that_changes_nothing_does_not_hide_why_the_head_fails(shop, lab):
    task = shop.task(Acceptance="cat src/a.py && grep -q 'x = 1' src/a.py")
    lab.agent.pull(task, {"src/a.py": "still wrong\n"}, branch=f"supervisor/task-{task}")
    shop.run_ci()
    agent = shop.script("true", "true", "true")
    assert shop.work(task, agent).code == 2
    assert ["still wrong" in prompt for prompt in agent.prompts] == [True] * 3
    assert "changed no file" in agent.prompts[1]
    lab.sweep()
    assert "grep -q" in task.questions[-1]


@pytest.mark.slow
def test_a_formatter_bounces_nothing_and_stays_in_scope(shop, lab):
    lab.owner.commit("main", {"old.py": "y=2\n", "format": "grep -q '[a-z]=' *.py src/* || exit 0\n"
                              "sed -i 's/=/ = /' *.py src/*; touch .cache; exit 1\n"})  # fmt: skip
    shop.configure(
        "{checks: [own]}", own="checks:\n- mkdir -p src\n- touch src/report.xml\n- {run: sh format, fix: true}"
    )
    task = shop.task()
    assert shop.work(task, "mkdir src; echo x=1 > src/a.py").code == 0
    assert states(task) == ["implement succeeded", "review succeeded"]
    assert [file["filename"] for file in lab.owner.call("GET", f"pulls/{shop.pull(task)}/files")] == ["src/a.py"]
    assert shop.file("src/a.py") == "x = 1"


@pytest.mark.slow
def test_red_ci_and_a_changes_verdict_are_mended(shop):
    task, agent, reviewer = shop.task(), shop.script(AGAIN), shop.script(FAIL, PASS)
    shop.ci = [("failure", "FAILED tests/test_a.py::test_two")]
    assert shop.work(task, agent, reviewer).code == 0
    assert "FAILED tests/test_a.py::test_two" in agent.prompts[1]
    assert "x is off by one" in agent.prompts[2]
    assert ["+x = 3" in reviewer.prompts[0], "+x = 4" in reviewer.prompts[1]] == [True, True]
    assert (verdicts(shop.pull(task)), task.open) == ([("reviewer", "changes"), ("reviewer", "pass")], False)


@pytest.mark.slow
@pytest.mark.parametrize("attribute", ["", "conflict-marker-size=3", "conflict-marker-size=32 -diff"])
def test_a_conflict_is_resolved_and_markers_are_not_pushed(shop, lab, attribute):
    lab.owner.commit("main", {".gitattributes": f"*.py {attribute}\n"})
    task = shop.task(Merge="human")
    shop.work(task)
    lab.owner.commit("main", {"src/a.py": "x = 7\n", "README": "new\n"})
    agent = shop.script("true", "echo 'x = 8' > src/a.py; git -c user.name=a -c user.email=a@b commit -qam merged")
    assert "merge-ready" in shop.work(task, agent).out
    assert "Resolve the conflicts in src/a.py" in agent.prompts[0]
    assert "markers are still in src/a.py" in agent.prompts[1]
    assert [file["filename"] for file in lab.owner.call("GET", f"pulls/{shop.pull(task)}/files")] == ["src/a.py"]
    assert shop.file("README", f"supervisor/task-{task}") == "new"


@pytest.mark.slow
def test_the_review_waits_for_ci_that_has_started(shop, lab, monkeypatch):
    task, reviewer, shop.has_ci = shop.task(), shop.script(PASS), False
    assert "have not reported" in shop.work(task, WRITE, reviewer, "--wait", "0").out
    monkeypatch.setattr(ci_wait, "CI_START_SECONDS", 0)
    lab.check(shop.pull(task), None)
    result = shop.work(task, WRITE, reviewer, "--wait", "0.2")
    assert (result.code, "still running" in result.out, reviewer.prompts) == (0, True, [])


@pytest.mark.slow
def test_where_no_ci_starts_the_review_goes_ahead_and_nothing_merges(shop, monkeypatch):
    task, shop.has_ci = shop.task(), False
    monkeypatch.setattr(ci_wait, "CI_START_SECONDS", 0)
    assert "have not reported" in shop.work(task).out
    assert (verdicts(shop.pull(task)), task.open) == ([("reviewer", "pass")], True)


@pytest.mark.slow
def test_a_verdict_that_does_not_count_is_acted_on_and_left_for_a_person(shop):
    task, agent = shop.task(), shop.script(AGAIN)
    result = shop.work(task, agent, shop.script(FAIL, PASS), SUPERVISOR_REVIEWER_TOKEN="")
    assert "a verdict by agent does not count" in result.out
    assert (verdicts(shop.pull(task)), task.open) == ([("agent", "changes"), ("agent", "pass")], True)
    assert "off by one" in agent.prompts[1]
    assert (shop.work(task, "exit 1").code, task.open) == (0, False)


@pytest.mark.slow
def test_a_planner_writes_a_note_that_every_later_prompt_carries(shop):
    task, reviewer = shop.task(), shop.script(PASS)
    agent = shop.script("echo 'I would set x.'; touch stray", "printf '## Plan\\nSet x for @owner.'", WRITE)
    assert shop.work(task, agent, reviewer, "--loop", "planner").code == 0
    assert "lacks these headings: Plan" in agent.prompts[1]
    assert all("Set x for @owner." in prompt for prompt in (agent.prompts[2], reviewer.prompts[0]))
    assert states(task) == ["plan failed", "plan succeeded", "implement succeeded", "review succeeded"]


@pytest.mark.slow
def test_fine_grained_tokens_take_a_task_to_its_merge(shop, lab):
    for name in ("agent", "reviewer"):
        lab.account(name, fine_grained=True)
    task = shop.task()
    assert (shop.work(task).code, shop.pull(task).merged) == (0, True)
