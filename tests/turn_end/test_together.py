"""Several policies over one turn, and work that could slip between two gates."""

import time
from types import SimpleNamespace

import pytest

from supervisor.turn_end import turn
from tests.scripted_model import ScriptedModel
from tests.turn_end.project import ALLOWED, CONFIG
from tests.turn_end.test_held_commit import HOLD, approve, pre_push
from tests.turn_end.test_hooks import start_hook

pytestmark = pytest.mark.slow

TIDY = "sh -c 'echo tidy >src/a.py'"


@pytest.mark.parametrize("own_fixer", [(), ("--fix", "true")])
def test_another_policys_formatter_does_not_spoil_a_held_commit(project, own_fixer):
    project.configure(f'turn_end: {{steps: [{{run: "{TIDY}", fix: true}}]}}\n')
    policy = project.attach(*own_fixer, *HOLD, "--", "true")
    project.write({"src/a.py": "untidy\n"})
    project.end_turn()
    assert approve(project, policy).code == 0
    assert project.git("show", "HEAD:src/a.py") == "tidy"


@pytest.mark.parametrize("own_fixer", [(), ("--fix", "true")])
def test_what_another_policys_formatter_wrote_must_pass_too(project, own_fixer):
    policy = project.attach(*own_fixer, "--", "sh", "-c", "! grep tidy src/a.py")
    project.attach("--fix", TIDY, "--", "true")
    project.end_turn()
    assert project.status(policy)["status"] == "nudging"


@pytest.fixture
def judge(project):
    with ScriptedModel(lambda request: f"VERDICT: {'FAIL' if '+bug' in request.text else 'PASS'}") as model:
        project.configure(f"turn_end: {{steps: [{{judge: openai, model: m, base_url: '{model.url}'}}]}}")
        yield


@pytest.mark.parametrize("before", [["SessionStart"], ["UserPromptSubmit", "Stop"], ["Stop"]])
def test_a_commit_is_judged_in_a_turn_whose_start_was_not_announced(project, judge, before):
    for event in before:
        assert project.event(event) == {}
    project.commit({"src/a.py": "bug\n"})
    assert project.end_turn()["decision"] == "block"


def test_a_session_first_seen_at_its_end_is_judged_from_the_default_branch(project, judge):
    project.git("switch", "-c", "work")
    project.commit({"src/a.py": "bug\n"})
    assert project.end_turn()["decision"] == "block"


def test_a_commit_is_judged_in_a_working_tree_that_the_turn_moved_to(project, judge, tmp_path):
    project.event("UserPromptSubmit")
    project.git("worktree", "add", str(tmp_path / "other"))
    other = type(project)(tmp_path / "other")
    other.commit({"src/a.py": "bug\n"})
    assert other.end_turn()["decision"] == "block"


def test_a_new_branch_does_not_switch_off_the_config_of_a_sole_branch(project):
    project.git("branch", "-m", "develop")
    project.configure("turn_end: {steps: ['false']}\n")
    project.event("UserPromptSubmit", "earlier")
    project.git("switch", "-c", "work")
    assert project.end_turn()["decision"] == "block"


def test_a_standing_policy_that_is_not_on_the_default_branch_is_mentioned_once(project):
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    project.commit({CONFIG: ALLOWED + "turn_end: {steps: ['false']}\n"})
    assert "push it to origin/main" in project.end_turn()["systemMessage"]
    assert project.end_turn() == {}
    project.write({CONFIG: ALLOWED + "turn_end: {ack: issue}\n"})
    assert project.end_turn("another") == {}


def test_a_command_that_is_not_allowed_says_where_to_push(project):
    project.git("update-ref", "refs/remotes/origin/develop", "HEAD")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    assert "push it to the default branch of origin" in project.cli("policy", "attach", "--", "make").err


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_does_not_pass_for_the_commit(project, flag):
    project.git("update-index", flag, "src/a.py")
    policy = project.attach(*HOLD, "--", "sh", "-c", "grep fixed src/a.py")
    project.write({"src/a.py": "fixed\n", "src/b.py": ""})
    assert pre_push(project).code == 2
    assert "src/a.py" in project.end_turn()["systemMessage"]
    assert project.status(policy)["status"] == "blocked"


def test_pre_push_does_not_count_an_overlooked_fix(project):
    project.git("update-index", "--assume-unchanged", "src/a.py")
    project.attach("--", "sh", "-c", "grep fixed src/a.py")
    project.write({"src/a.py": "fixed\n"})
    assert pre_push(project).code == 2


def test_pre_push_runs_a_gate_that_gave_no_verdict_but_not_one_that_was_never_allowed(project):
    project.cli("policy", "attach", "--", "make")
    assert pre_push(project).code == 0
    policy = project.attach("--judge-adapter", "anthropic", "--judge-model", "m")
    project.end_turn()
    refused = pre_push(project)
    assert refused.code == 2 and "ANTHROPIC_API_KEY" in refused.err and f"{policy} is blocked" in refused.err


def test_pre_push_input_that_is_not_gits_is_an_error(project):
    ran = project.cli("hook", "git", stdin="main\n")
    assert ran.code == 1 and "pre-push" in ran.err


def test_a_shared_gate_waits_for_a_session_that_was_sent_back(project):
    shared = project.attach("--sessions", "a,b", "--", "true")
    project.attach("--session", "a", "--", "sh", "-c", "test -e fixed")
    assert project.end_turn("a")["decision"] == "block"
    project.end_turn("b")
    assert project.status(shared)["status"] == "watching"
    project.write({"fixed": ""})
    project.end_turn("a")
    assert project.status(shared)["status"] == "done"


SLOW_FAILURE = ("sh", "-c", "touch begun; until test -e go; do sleep 0.05; done; test -e fixed")


def test_a_shared_gate_waits_for_a_session_whose_own_gate_is_running(project, monkeypatch):
    shared = project.attach("--sessions", "a,b", "--", "true")
    project.attach("--session", "a", "--", *SLOW_FAILURE)
    with start_hook(project, "a"):
        waiting = SimpleNamespace(time=time.time, monotonic=time.monotonic, sleep=lambda _: project.write({"go": ""}))
        monkeypatch.setattr(turn, "time", waiting)
        project.end_turn("b")
        project.write({"go": ""})
    assert project.status(shared)["status"] == "watching"


def test_a_shared_gate_waits_for_a_turn_that_began_while_it_last_ran(project):
    shared = project.attach("--sessions", "a,b", "--", *SLOW_FAILURE)
    project.end_turn("a")
    with start_hook(project, "b"):
        project.event("UserPromptSubmit", "a")
        project.write({"go": ""})
    project.write({"fixed": ""})
    project.end_turn("b")
    assert project.status(shared)["status"] == "nudging"
    project.end_turn("a")
    assert project.status(shared)["status"] == "done"
