"""Policies as the hooks drive them."""

import json
import os
import subprocess
import sys
import time

import pytest

from supervisor.turn_end import sessions
from tests.scripted_model import ScriptedModel
from tests.turn_end.project import ALLOWED, CONFIG

CHECK = ("sh", "-c", "test -e fixed || { echo FAILED' 'test_total; exit 3; }")
STANDING = "turn_end:\n  max_retries: 1\n  steps:\n    - sh -c 'test -e fixed'\n"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_hook(project, session="s1"):
    """A hook in a process of its own, whose gate has begun."""
    argv = [sys.executable, "-m", "supervisor", "hook", "claude"]
    hook = subprocess.Popen(argv, cwd=project.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    hook.stdin.write(json.dumps({"hook_event_name": "Stop", "session_id": session, "cwd": str(project.root)}))
    hook.stdin.close()
    wait_until((project.root / "begun").exists)
    return hook


def test_red_tests_send_the_agent_back_until_it_has_fixed_them(project):
    policy = project.attach("--session", "s1", "--", *CHECK)
    assert project.end_turn("another") == {}
    reply = project.end_turn()
    assert reply["decision"] == "block" and "FAILED test_total" in reply["reason"] and "code 3" in reply["reason"]
    status = project.status(policy)
    assert (status["status"], status["retries"], status["verdict"]) == ("nudging", 1, "fail")
    assert status["log"] in reply["reason"]
    assert project.end_turn(stop_hook_active=True)["decision"] == "block"
    project.write({"fixed": ""})
    assert project.end_turn(stop_hook_active=True) == {}
    assert project.cli("policy", "wait", policy).code == 0


def test_retries_run_out_on_our_own_counter(project):
    policy = project.attach("--", *CHECK)
    replies = [project.end_turn(stop_hook_active=False) for _ in range(4)]
    assert [reply.get("decision") for reply in replies] == ["block", "block", None, None]
    assert "is blocked" in replies[2]["systemMessage"]
    waited = project.cli("policy", "wait", policy)
    assert waited.code == 2 and "after 2 retries" in waited.out


def test_a_custom_nudge_still_carries_the_output(project):
    project.attach("--on-fail-nudge", "Exit {code}, {unknown} {", "--", *CHECK)
    reason = project.end_turn()["reason"]
    assert reason.startswith("Exit 3, {unknown} {") and "FAILED test_total" in reason


def test_the_gate_runs_in_its_directory_after_its_fixers(project):
    policy = project.attach("--gate-cwd", "src", "--fix", "sh -c 'echo tidy >a.py'", "--", "sh", "-c", "grep tidy a.py")
    assert project.end_turn() == {}
    assert project.status(policy)["status"] == "done"


@pytest.mark.parametrize("where", ["working tree", "branch", "unpushed"])
def test_only_the_default_branch_allows_a_command(project, where):
    if where == "branch":
        project.git("switch", "-c", "work")
    if where == "unpushed":
        project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    (project.write if where == "working tree" else project.commit)({CONFIG: "allowed_commands: [touch]\n"})
    ran = project.cli("policy", "attach", "--", "touch", "ran")
    assert ran.code == 2 and "`touch ran` is not allowed" in ran.err
    project.end_turn()
    assert project.status(ran.out.strip())["status"] == "blocked" and not (project.root / "ran").exists()


def test_a_command_in_quotes_is_told_of_them(project):
    assert "Its quotes make it one word" in project.cli("policy", "attach", "--", "touch ran").err
    assert "quotes" not in project.cli("policy", "attach", "--", "touch", "ran").err


def test_a_command_that_is_no_longer_allowed_blocks(project):
    policy = project.attach("--", "true")
    project.commit({CONFIG: "allowed_commands: []\n"})
    assert "`true` is not allowed" in project.end_turn()["systemMessage"]
    assert project.status(policy)["status"] == "blocked"


def test_a_sole_branch_is_the_default_whatever_its_name(project):
    project.git("branch", "-m", "develop")
    assert project.status(project.attach("--", "true"))["status"] == "watching"


def test_the_standing_policy_gates_every_turn_of_every_session(project):
    project.configure(STANDING)
    project.write({CONFIG: ALLOWED})
    assert [project.end_turn(session).get("decision") for session in "aba"] == ["block", "block", None]
    project.write({"fixed": ""})
    assert project.end_turn("a") == {}
    project.write({"fixed": None})
    assert project.end_turn("a")["decision"] == "block"
    statuses = [policy["status"] for policy in project.cli("policy", "ls", "--session", "a", "--json").json]
    assert statuses == ["blocked", "done", "nudging"]


def test_a_standing_policy_keeps_its_steps_through_a_commit_to_the_config(project):
    project.configure(STANDING)
    project.event("UserPromptSubmit")
    project.configure("")
    assert project.end_turn()["decision"] == "block"


def test_a_broken_config_is_reported(project):
    project.configure("turn_end:\n  stepz: []\n")
    assert "stepz" in project.end_turn()["systemMessage"]


def test_a_standing_judge_reviews_all_that_has_not_passed_and_skips_mere_talk(project):
    with ScriptedModel(["no\nVERDICT: FAIL", "no\nVERDICT: FAIL", "VERDICT: PASS"]) as model:
        project.configure(
            f"turn_end:\n  max_retries: 1\n  steps: [{{judge: openai, model: m, base_url: '{model.url}'}}]"
        )
        project.event("UserPromptSubmit")
        project.write({"src/a.py": "x = 2\n"})
        assert [project.end_turn().get("decision") for _ in range(2)] == ["block", None]
        for change in ({}, {"b.py": ""}, {}):
            project.event("UserPromptSubmit")
            project.write(change)
            assert project.end_turn(last_assistant_message="Nothing more to do") == {}
    assert len(model.requests) == 3
    assert "+x = 2" in model.requests[2].text and "Nothing more to do" in model.requests[2].text


def test_a_pass_is_earned_again_when_another_policy_sends_the_agent_back(project):
    first = project.attach("--", "sh", "-c", "! test -e fixed")
    project.attach("--", *CHECK)
    project.end_turn()
    assert project.status(first)["status"] == "watching"
    project.write({"fixed": ""})
    assert project.end_turn()["decision"] == "block"


def test_several_sessions_run_one_gate(project, tmp_path):
    policy = project.attach("--sessions", "a, b", "--", "sh", "-c", f"echo run >>{tmp_path}/runs")
    project.end_turn("a")
    project.event("SessionEnd", "a")
    assert project.status(policy)["status"] == "watching"
    project.end_turn("b")
    assert (project.status(policy)["status"], (tmp_path / "runs").read_text()) == ("done", "run\n")


def test_a_session_that_ends_cancels_or_blocks_its_policy(project):
    watching, nudging = (project.attach("--session", session, "--", "false") for session in "ab")
    project.end_turn("b")
    for session in "ab":
        project.event("SessionEnd", session)
    assert [project.status(policy)["status"] for policy in (watching, nudging)] == ["cancelled", "blocked"]
    assert {(one["id"], one["state"]) for one in project.cli("sessions", "--json").json} == {
        ("a", "ended"),
        ("b", "ended"),
    }


def test_a_policy_follows_its_session_into_another_working_tree(project, tmp_path):
    project.write({"fixed": ""})
    whole_tree = project.attach("--", "false")
    project.attach("--session", "s1", "--", *CHECK)
    project.git("worktree", "add", str(tmp_path / "other"))
    assert "test_total" in project.end_turn(cwd=str(tmp_path / "other"))["reason"]
    assert project.status(whole_tree)["status"] == "watching"


def test_an_agent_that_leaves_the_project_is_still_gated(project, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.root))
    project.attach("--", "false")
    project.git("init", str(tmp_path / "elsewhere"))
    assert project.end_turn(cwd=str(tmp_path))["decision"] == "block"
    assert project.end_turn(cwd=str(tmp_path / "elsewhere"))["decision"] == "block"


def test_deleted_and_skipped_tests_are_pointed_out(project):
    project.write({"test_a.py": "def test_a(): ...\ndef test_b(): ...\n"})
    policy = project.attach("--", *CHECK)
    project.write({"test_a.py": "@pytest.mark.skip\ndef test_a(): ...\n"})
    assert "Tests deleted: test_a.py::test_b" in project.end_turn()["reason"]
    project.write({"fixed": ""})
    assert "Tests newly skipped in: test_a.py" in project.end_turn()["systemMessage"]
    assert len(project.status(policy)["warnings"]) == 2


@pytest.mark.parametrize(
    "edit", [{".claude/settings.json": "{}"}, {".claude/settings.local.json": '{"disableAllHooks": true}'}]
)
def test_hook_settings_cannot_be_switched_off_under_a_running_policy(project, edit):
    project.cli("hook", "install", "claude")
    project.event("SessionStart")
    policy = project.attach("--", "false")
    project.write({".claude/settings.local.json": '{"model": "other"}'})
    assert project.event("ConfigChange") == {}
    project.write(edit)
    assert project.event("ConfigChange")["decision"] == "block"
    assert "changed or switched off" in project.end_turn()["reason"]
    project.cli("policy", "cancel", policy)
    assert project.event("ConfigChange") == {}


@pytest.mark.slow
def test_a_gate_ends_before_the_host_gives_up(project):
    entry = {"command": "supervisor hook claude", "timeout": 2}
    project.write({".claude/settings.json": json.dumps({"hooks": {"Stop": [{"hooks": [entry]}]}})})
    ran = project.cli("policy", "attach", "--gate-timeout", "10m", "--", "sh", "-c", "sleep 600")
    assert "gives the hook 2 s" in ran.err
    assert "host's hook timeout" in json.dumps(project.end_turn())


@pytest.mark.parametrize("next_look", ["status", "turn"])
def test_a_gate_that_died_is_not_a_pass(project, next_look):
    policy = project.attach("--", "sh", "-c", "test -e begun && exit 1; touch begun; sleep 600")
    with start_hook(project) as hook:
        assert project.status(policy)["status"] == "gating"
        assert project.end_turn() == {}, "a second firing leaves the gate to the first"
        hook.kill()
    if next_look == "turn":
        assert project.end_turn()["decision"] == "block"
    else:
        status = project.status(policy)
        assert status["status"] == "blocked" and "died" in status["error"]


@pytest.mark.slow
def test_cancel_stops_a_running_gate(project):
    policy = project.attach("--gate-timeout", "1h", "--", "sh", "-c", "touch begun; sleep 3600")
    with start_hook(project) as hook:
        project.cli("policy", "cancel", policy)
        assert json.load(hook.stdout) == {}
    assert project.status(policy)["status"] == "cancelled"


def test_wait_has_an_exit_code_for_each_ending(project):
    policy = project.attach("--", "true")
    assert project.cli("policy", "wait", policy, "--timeout", "0.01").code == 2
    assert project.cli("policy", "wait", "../nothing").code == 3
    project.cli("policy", "cancel", policy)
    assert project.cli("policy", "wait", policy).code == 2


def test_attach_can_wait(project):
    argv = [sys.executable, "-m", "supervisor", "policy", "attach", "--wait", "--", "true"]
    with subprocess.Popen(argv, cwd=project.root, stdout=subprocess.PIPE, text=True) as waiting:
        policy = waiting.stdout.readline().strip()
        project.end_turn()
        assert f"{policy} is done" in waiting.stdout.read()
    assert waiting.returncode == 0


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("", "Give a command"),
        ("--on-fail-max-retries 0 -- true", "x>=1"),
        ("--gate-timeout soon -- true", "soon"),
        ("--gate-timeout 0 -- true", "leaves no time"),
        ("--session a --sessions b -- true", "not both"),
        ("--session= -- true", "empty"),
        ("--judge-model m -- true", "needs --judge-adapter"),
        ("--judge-adapter openai", "no default model"),
        ("--no-ack -- true", "needs --then commit"),
        ("--then commit --commit-message m -- true", "needs a --commit-path"),
        ("--then commit --commit-message m --commit-path .. -- true", "outside the repository"),
        ("--fix a&&b -- true", "needs a shell"),
    ],
)
def test_attach_names_what_is_wrong(project, args, words):
    ran = project.cli("policy", "attach", *args.split())
    assert ran.code == 1 and words in ran.err
    assert project.policies() == []


def test_an_edit_to_the_gates_own_script_or_hook_is_pointed_out(project):
    project.write({"check.sh": "exit 1\n"})
    project.cli("hook", "install", "claude")
    project.attach("--", "sh", "./check.sh")
    project.write({"check.sh": "exit 0\n", ".claude/settings.json": None})
    told = project.end_turn()["systemMessage"]
    assert "How tests are run changed in: check.sh" in told and "changed or switched off" in told


def test_old_standing_policies_and_their_logs_are_forgotten(project, monkeypatch):
    monkeypatch.setattr(sessions, "STANDING_KEPT", 1)
    project.configure("turn_end: {steps: ['true']}\n")
    attached = project.attach("--", "true")
    project.end_turn()
    project.end_turn()
    _, old, new = project.policies()
    project.event("SessionStart")
    assert [policy["id"] for policy in project.policies()] == [attached, new["id"]]
    assert (os.path.exists(old["log"]), os.path.exists(new["log"])) == (False, True)


def test_the_standing_policy_lets_a_turn_that_changed_nothing_end(project):
    project.configure(STANDING)
    project.write({"dirty before": ""})
    project.event("UserPromptSubmit")
    assert project.end_turn() == {}
    project.event("UserPromptSubmit")
    project.commit({"a.py": ""})
    assert [project.end_turn().get("decision") for _ in range(2)] == ["block", None]
    project.event("UserPromptSubmit")
    assert project.end_turn() == {}
    assert [policy["status"] for policy in project.policies()] == ["done", "blocked", "cancelled"]


def test_an_interrupted_turns_changes_are_gated_when_the_next_one_ends(project):
    project.configure(STANDING)
    project.event("UserPromptSubmit")
    project.write({"a.py": ""})
    project.event("UserPromptSubmit")
    assert project.end_turn()["decision"] == "block"


@pytest.mark.parametrize(
    ("setup", "path"),
    [
        ("-c protocol.file.allow=always submodule add {root} inner", "inner/new.py"),
        pytest.param("clone . inner", "inner/src/a.py", marks=pytest.mark.slow),
        pytest.param("update-index --assume-unchanged src/a.py", "src/a.py", marks=pytest.mark.slow),
    ],
    ids=["submodule", "nested clone", "assume-unchanged"],
)
def test_a_change_that_a_snapshot_misses_counts_in_the_turn_that_made_it(project, setup, path):
    project.configure(STANDING)
    project.git(*(word.format(root=project.root) for word in setup.split()))
    project.write({path: "dirty before"})
    project.event("UserPromptSubmit")
    assert project.end_turn() == {}
    project.event("UserPromptSubmit")
    project.write({path: "broken("})
    assert [project.end_turn().get("decision") for _ in range(2)] == ["block", None]
    project.event("UserPromptSubmit")
    assert project.end_turn() == {}
    assert [policy["status"] for policy in project.policies()] == ["done", "blocked", "cancelled"]


def test_a_command_is_told_when_a_commit_is_held_and_when_the_policy_finishes(project, tmp_path):
    told = tmp_path / "told"
    told.mkdir()
    notify = f"sh -c 'cat > {told}.part$$; mv {told}.part$$ {told}/$SUPERVISOR_POLICY_STATUS'"
    hold = ("--then", "commit", "--commit-path", "a.py", "--commit-message", "Add a")
    policy = project.attach("--notify", notify, *hold, "--", "true")
    project.write({"a.py": ""})
    project.end_turn()
    wait_until((told / "awaiting-ack").exists)
    assert json.loads((told / "awaiting-ack").read_text())["held"]["files"] == ["a.py"]
    project.cli("policy", "ack", policy, "--approve")
    wait_until((told / "done").exists)
    assert project.cli("policy", "attach", "--notify", "make", "--", "true").code == 2


def test_the_end_of_a_turn_imports_nothing_that_only_other_commands_need(project):
    project.configure("turn_end: {steps: ['true']}\n")
    project.end_turn()  # only the first parses the config
    project.write({"src/a.py": "x = 2\n"})
    script = "import sys; from supervisor.cli.main import run; run(['hook', 'claude']); print(*sys.modules)"
    event = json.dumps({"hook_event_name": "Stop", "session_id": "s1", "cwd": str(project.root)})
    done = subprocess.run([sys.executable, "-c", script], input=event, capture_output=True, text=True, check=True)
    answer, modules = done.stdout.splitlines()
    assert answer == "{}"
    assert [policy["status"] for policy in project.policies()] == ["done", "done"]
    libraries = {"github", "httpx", "markdown_it", "psutil", "requests", "rich", "shutil", "tempfile", "yaml"}
    ours = {"supervisor.github", "supervisor.rules", "supervisor.parsing.escape", "supervisor.turn_end.install"}
    assert (libraries | ours) & set(modules.split()) == set()
