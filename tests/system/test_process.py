import fcntl
import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from supervisor.system import process as proc


def sh(script, **options):
    return proc.run(["sh", "-c", script], **{"timeout": 60, **options})


def running(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def written(path):
    return path.exists() and path.read_text().endswith("\n")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("contain", [True, False])
def test_gives_the_command_its_input_directory_and_environment(tmp_path, contain):
    env = {"PATH": "/usr/bin:/bin", "WORD": "é"}
    done = sh('cat; pwd; echo "$WORD" >&2; exit 3', stdin="in\n", cwd=tmp_path, env=env, contain=contain)
    assert (done.code, done.ok, done.output) == (3, False, f"in\n{tmp_path}\né\n")


def test_keeps_standard_error_apart_on_request(tmp_path):
    done = sh("echo out; echo err >&2", split=True, log=tmp_path / "new" / "log")
    assert (done.output, done.errors) == ("out\n", "err\n")
    assert sorted((tmp_path / "new" / "log").read_text().split()) == ["err", "out"]


@pytest.mark.parametrize("contain", [True, False])
def test_says_why_a_command_cannot_start(tmp_path, contain):
    done = proc.run(["no-such-program"], timeout=60, contain=contain)
    assert (done.code, done.cannot_start) == (None, "no-such-program: No such file or directory")
    assert "does not exist" in proc.run(["true"], timeout=60, cwd=tmp_path / "gone", contain=contain).cannot_start


def test_large_input_reaches_a_reader_and_does_not_hang_on_a_command_that_ignores_it():
    assert sh("wc -c", stdin="x" * 3_000_000).output.strip() == "3000000"
    assert sh("true", stdin="x" * 3_000_000).ok


def test_keeps_both_ends_of_long_output_and_caps_the_log(tmp_path, monkeypatch):
    monkeypatch.setattr(proc, "LOG_CAP", 1000)
    done = sh("echo first; yes | head -c 5000000; echo last", keep=400, log=tmp_path / "log")
    assert done.ok and done.truncated and len(done.output) < 450
    for text in (done.output, (tmp_path / "log").read_text()):
        assert text.startswith("first\n") and text.endswith("last\n") and "bytes left out]" in text
    assert (tmp_path / "log").stat().st_size < proc.KEEP + 1100


def test_the_clock_outranks_a_clean_exit():
    done = sh("trap 'exit 0' TERM; sleep 600 & wait", timeout=0.3)
    assert (done.timed_out, done.code, done.ok) == (True, None, False)


@pytest.mark.slow
def test_a_tree_that_ignores_sigterm_is_killed(tmp_path):
    pid = tmp_path / "pid"
    done = sh("trap '' TERM; setsid sleep 600 & echo $! >pid; wait", cwd=tmp_path, stop=lambda: written(pid))
    assert done.timed_out and not running(pid)


def test_an_agent_that_is_being_ended_does_not_see_its_tool_end_first(tmp_path):
    pid = tmp_path / "pid"
    agent = "trap 'sleep 0.05; exit' TERM; setsid sh -c \"$0\" & sleep 600 & wait"
    tool = "trap 'echo $PPID $(cut -d\" \" -f4 /proc/$$/stat) >parents; exit' TERM; echo $$ >pid; sleep 600 & wait"
    proc.run(["sh", "-c", agent, tool], timeout=60, cwd=tmp_path, stop=lambda: written(pid))
    at_first, when_told = (tmp_path / "parents").read_text().split()
    assert when_told != at_first


def test_a_detached_grandchild_does_not_outlive_a_success(tmp_path):
    done = sh("(env -i setsid sleep 600 & echo $! >pid)", cwd=tmp_path)
    assert done.ok and not running(tmp_path / "pid")


def test_an_uncontained_daemon_lives_and_does_not_hold_up_the_caller(tmp_path):
    assert sh("sleep 600 & echo $! >pid", cwd=tmp_path, contain=False).ok
    assert running(tmp_path / "pid")
    psutil.Process(int((tmp_path / "pid").read_text())).kill()


def test_killing_the_caller_ends_the_tree(tmp_path):
    command = ["sh", "-c", "setsid sleep 600 & echo $! >pid; wait"]
    code = f"from supervisor.system.process import run; run({command}, timeout=600)"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as caller:
        wait_until(lambda: written(tmp_path / "pid"))
        caller.kill()
    wait_until(lambda: not running(tmp_path / "pid"))


def test_a_command_that_is_killed_or_loses_its_keeper_is_no_success():
    assert sh("kill -9 $$").code == -9
    assert not sh("kill -9 $PPID; exit 0").ok


def test_a_command_does_not_inherit_the_signals_that_python_ignores():
    assert sh("kill -PIPE $$").code == -signal.SIGPIPE


def test_the_caller_may_hold_more_descriptors_than_select_takes(monkeypatch):
    limits, pipe = resource.getrlimit(resource.RLIMIT_NOFILE), os.pipe

    def high_pipe():
        ends = pipe()
        moved = tuple(fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 1024) for end in ends)
        for end in ends:
            os.close(end)
        return moved

    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    monkeypatch.setattr(os, "pipe", high_pipe)
    try:
        assert sh("exit 3").code == 3
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
