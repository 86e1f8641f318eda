import shutil
import time

import pytest

from supervisor.model.policy import CommitStage, Judge, Shell
from supervisor.parsing.command_output import LIMIT, excerpt
from supervisor.system import git
from supervisor.turn_end.gate import run_stages
from supervisor.turn_end.shell import is_allowed


def sh(script, **options):
    return Shell(("sh", "-c", script), **options)


def test_stops_at_the_first_failure_with_its_code_output_and_log(project):
    gate = run_stages([sh("echo fine"), sh("echo FAILED test_a; exit 3"), sh("touch ran")], project.place())
    assert (gate.verdict, len(gate.results)) == ("fail", 2)
    assert "exited with code 3" in gate.feedback and gate.results[-1].output == "FAILED test_a"
    with open(gate.results[-1].log) as log:
        assert log.read() == "FAILED test_a\n"
    assert not (project.root / "ran").exists()


def test_a_judge_is_not_asked_about_failing_work(project):
    judge = Judge("command", command=("sh", "-c", "touch asked; echo VERDICT: PASS"))
    assert run_stages([judge, sh("exit 1")], project.place()).verdict == "fail"
    assert not (project.root / "asked").exists()


def test_arguments_reach_no_shell(project):
    assert run_stages([Shell(("echo", "$(touch a); touch b"))], project.place()).verdict == "pass"
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize(
    ("step", "place", "verdict", "words"),
    [
        (Shell(("no-such-tool",)), {}, "error", "could not start: no-such-tool"),
        (Shell(("true",), cwd="gone"), {}, "error", "does not exist"),
        (Shell(("rm", "-r", "src")), {"allowed": ("sh",)}, "error", "`rm -r src` is not allowed"),
        (sh("kill -9 $$"), {}, "fail", "killed by signal 9"),
        (sh("sleep 600", timeout=0.1), {}, "fail", "timed out after 0.1 s."),
        (Shell(("true",)), {"deadline": 0}, "error", "left no time"),
    ],
)
def test_what_is_a_failure_and_what_is_an_error(project, step, place, verdict, words):
    gate = run_stages([step], project.place(**place))
    assert gate.verdict == verdict and words in gate.feedback


@pytest.mark.slow
def test_the_deadline_outranks_a_longer_timeout(project):
    gate = run_stages([sh("sleep 600", timeout=600)], project.place(deadline=time.monotonic() + 1))
    assert gate.verdict != "pass" and "host's hook timeout" in gate.feedback


@pytest.mark.parametrize(
    ("argv", "allowed"),
    [
        (["sh", "-c", "x"], True),
        ([shutil.which("sh")], True),
        (["./sh"], False),
        (["/tmp/sh"], False),
        (["shred"], False),
        (["npm", "test", "--", "-x"], True),
        (["npm", "publish"], False),
        (["npm"], False),
        (["./scripts/test"], True),
        (["test"], False),
    ],
)
def test_an_entry_allows_one_program_and_its_first_arguments(argv, allowed):
    assert is_allowed(argv, ["sh", "npm test", "scripts/test", ""]) is allowed


def test_a_fixer_that_exits_1_for_rewriting_does_not_bounce_the_work(project):
    fixer = sh("grep -q tidy src/a.py || { echo tidy >src/a.py; exit 1; }", fix=True)
    assert run_stages([fixer], project.place()).verdict == "pass"
    assert run_stages([sh("echo syntax error; exit 2", fix=True)], project.place()).verdict == "fail"


def test_a_rewrite_after_a_check_is_checked_again(project):
    steps = [sh("! grep -q broken src/a.py"), sh("echo broken >src/a.py", fix=True)]
    assert run_stages(steps, project.place()).verdict == "fail"


def test_commits_what_the_fixer_wrote_and_the_check_saw(project):
    steps = [sh("echo tidy >src/a.py", fix=True), sh("grep -q tidy src/a.py"), CommitStage((".",), "Tidy", ack=False)]
    gate = run_stages(steps, project.place())
    assert project.git("show", f"{gate.commit}:src/a.py") == "tidy"
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize("fix", [False, True])
def test_files_that_change_after_every_check_are_not_committed(project, fix):
    steps = [sh("true"), sh("echo more >>src/a.py", fix=fix), CommitStage(("src",), "m", ack=False)]
    gate = run_stages(steps, project.place())
    assert (gate.verdict, gate.commit) == ("fail", "") and "keep changing" in gate.feedback


def test_a_snapshot_leaves_out_big_untracked_files_and_a_commit_says_so(project, monkeypatch):
    monkeypatch.setattr(git, "BIG", 10)
    project.write({"src/weights [1].bin": "0" * 11, "src/b.py": "y"})
    worktree = project.place().worktree
    assert worktree.changed("HEAD", worktree.snapshot()) == ["src/b.py"]
    assert "weights [1].bin" in run_stages([CommitStage(("src",), "m", ack=False)], project.place()).feedback


def test_a_failure_deep_in_a_long_output_reaches_the_agent(project):
    noise = "yes 'a line of noise, as tests print them' | head -n 40000"
    gate = run_stages([sh(f"{noise}; echo FAIL''ED test_deep; {noise}; echo 1 failed; exit 1")], project.place())
    output = gate.results[-1].output
    assert "FAILED test_deep" in output and output.endswith("1 failed") and len(output) <= LIMIT


def test_an_excerpt_has_no_colours_progress_bars_or_endless_lines():
    assert excerpt("\x1b[31mred\x1b[0m\r\n10%\r50%\r100%\n\0") == "red\n100%"
    assert len(excerpt("x" * 100_000)) == 400
    assert len(excerpt("".join(f"FAILED test_{n}\nE  no\nok\n" for n in range(5000)))) <= LIMIT
