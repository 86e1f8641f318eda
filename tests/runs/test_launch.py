import os
import signal
import subprocess
import threading
from contextlib import contextmanager

import psutil
import pytest

from supervisor.model.records import State, Step
from supervisor.runs import outputs
from supervisor.runs.gpus import find_gpus
from supervisor.runs.messages import too_many_values
from tests.lab import record_of
from tests.runs.bench import until

pytestmark = pytest.mark.slow

WAIT = "touch started; until [ -e go ]; do sleep 0.05; done"


@contextmanager
def meanwhile(bench, action):
    """Acts while a command that runs WAIT is under way."""

    def act():
        try:
            until((bench.directory / "started").exists)
            action()
        finally:
            (bench.directory / "go").touch()

    (thread := threading.Thread(target=act)).start()
    yield
    thread.join()


def test_a_run_passes_output_and_exit_code_through_and_counts_wall_time_by_gpus(lab, bench):
    issue = bench.issue()
    with meanwhile(bench, lambda: lab.tick(1800)):
        result = bench.run(issue, f"{WAIT}; echo out; echo 'ValueError: no' >&2; exit 7", "--gpus 4 --estimate 1h")
    assert (result.code, result.out) == (7, "out\n")
    assert "ValueError: no\n" in result.err
    listed = bench.listed(issue)
    (run,) = listed["runs"]
    assert (run["state"], run["exit_code"], run["error"]) == ("failed", 7, "ValueError: no")
    assert listed["gpu_hours"] == pytest.approx(2, abs=0.1)
    assert len(issue.records("steps")) == 1


def test_the_record_has_the_config_metrics_and_commit_but_no_secret(lab, bench):
    issue = bench.issue()
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], check=True)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    script = """touch new; : --api-key hunter2hunter2
    printf '{"optim": {"lr": 3e-4, "betas": [0.9, 1]}, "auth": "%s",' $GH_TOKEN >$RUN_DIR/config.json
    echo '"pad_token": "<|endoftext|>"}' >>$RUN_DIR/config.json
    echo '{"val": {"acc": 0.5}, "loss": NaN, "curve": [3, 2], "note": "x"}' >$RUN_DIR/metrics.json"""
    said = bench.run(issue, script).err
    assert "not finite: the metrics loss" in said
    assert too_many_values(1) not in said
    assert "metrics.json is not recorded" in bench.run(issue, "echo '{' >$RUN_DIR/metrics.json").err
    first, second = bench.listed(issue)["runs"]
    config = {"optim.lr": 0.0003, "optim.betas": "[0.9,1]", "auth": "[redacted]", "pad_token": "<|endoftext|>"}
    assert (first["config"], first["metrics"]) == (config, {"val.acc": 0.5, "curve": 2})
    assert (first["commit"], first["dirty"], second["dirty"], second["state"]) == (head, False, True, "succeeded")
    assert "hunter2" not in str(issue.comments)


def test_a_setting_called_pass_is_a_secret():
    step = Step("run:a", State.SUCCEEDED, config={"db.pass": "open-sesame", "first_pass": "beam-search"})
    assert outputs.publishable(step, []).config == {"db.pass": "[redacted]", "first_pass": "beam-search"}
    assert outputs.without_secrets("python t.py db.pass=open-sesame") == "python t.py db.pass=[redacted]"


def test_a_huge_config_keeps_what_the_study_names(lab, bench):
    _, issue = bench.study("x")
    keys = ",".join(f'"k{n}": "{"<" * 50}"' for n in range(3000))
    (bench.directory / "c").write_text(f'{{{keys}, "lr": 0.0003}}')
    assert "no room for" in bench.run(issue, "cp c $RUN_DIR/config.json").err
    assert bench.listed(issue)["runs"][0]["config"]["lr"] == 0.0003
    assert "wake" not in record_of(issue.records("steps")[0])


def test_a_run_that_would_pass_the_limit_does_not_start(lab, bench):
    issue = bench.issue("1 GPU hour")
    assert bench.run(issue, "touch ran", "--gpus 2 --estimate 1h").code == 2
    assert not (bench.directory / "ran").exists()
    assert bench.listed(issue) == {"gpu_hours": 0, "known_gpu_hours": 0, "runs": []}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--gpus nan -- true", "number of GPUs"),
        ("--gpus 1 --estimate 2 -- true", "with its unit"),
        ("--gpus 1 --all -- true", "either a command"),
        ("--gpus 1 -- no-such-program", "was not found"),
        ("-- /bin/sh", "State it with --gpus"),
        ("--slurm -- /bin/sh", "sbatch is not on PATH"),
    ],
)
def test_bad_usage_reserves_nothing(lab, bench, words, message):
    issue = bench.issue()
    result = lab.agent.cli("run", "--issue", issue, *words.split(), PATH=str(bench.directory))
    assert (result.code, bench.steps(issue)) == (1, [])
    assert message in result.err


UNEVEN = {"SLURM_JOB_NUM_NODES": "2", "SLURM_NTASKS": "6", "SLURM_GPUS_PER_TASK": "1"}


@pytest.mark.parametrize(
    ("env", "gpus"),
    [
        ({"SLURM_GPUS": "a100:8", "SLURM_GPUS_ON_NODE": "4", "CUDA_VISIBLE_DEVICES": "0"}, 8),
        ({"SLURM_GPUS_ON_NODE": "4", "SLURM_JOB_NUM_NODES": "2"}, 8),
        ({"SLURM_GPUS": "8", "SLURM_STEP_GPUS": "0,1", "SLURM_JOB_NUM_NODES": "4"}, 2),
        (UNEVEN | {"SLURM_TASKS_PER_NODE": "4,2", "SLURM_GPUS_ON_NODE": "4"}, 6),
        (UNEVEN | {"SLURM_TASKS_PER_NODE": "2,4", "SLURM_GPUS_ON_NODE": "2"}, 6),
        (UNEVEN | {"SLURM_TASKS_PER_NODE": "3(x2)", "SLURM_GPUS_ON_NODE": "4"}, 8),
        ({"CUDA_VISIBLE_DEVICES": "0,2,-1,1"}, 2),
        ({"CUDA_VISIBLE_DEVICES": "GPU-ab, MIG-cd/1/0"}, 2),
        ({"CUDA_VISIBLE_DEVICES": ""}, 0),
        ({"CUDA_VISIBLE_DEVICES": "NoDevFiles"}, 0),
        ({}, 2),
    ],
)
def test_the_gpu_count(env, gpus, tmp_path):
    (smi := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: A100\n  MIG 1g Device 0\nGPU 1: A100'")
    smi.chmod(0o755)
    assert find_gpus("python t.py", env | {"PATH": str(tmp_path)}) == gpus


def test_a_line_may_choose_its_own_gpus():
    assert find_gpus("CUDA_VISIBLE_DEVICES=0,1,2 python t.py", {"CUDA_VISIBLE_DEVICES": "0"}) == 3


def test_the_estimate_comes_from_earlier_runs(lab, bench):
    issue = bench.issue("5 GPU hours")
    bench.imported(issue, "name,hours,gpus,state\na,2,1,COMPLETED\nb,0.1,1,FAILED\n")
    assert bench.run(issue, options="", CUDA_VISIBLE_DEVICES="0,1").code == 2
    assert bench.steps(issue)[-1]["estimate"] == {"gpu_hours": 4, "seconds": 7200}


def test_with_nothing_to_go_by_it_reserves_no_more_than_is_left(lab, bench):
    issue = bench.issue("0.1 GPU hours")
    assert bench.run(issue, options="--gpus 2").code == 0
    assert bench.steps(issue)[0]["estimate"]["seconds"] == 180


def test_all_launches_what_has_not_succeeded_and_the_issue_then_closes(lab, bench):
    issue = bench.issue(runs="echo one >>log\ntest -e fixed\necho 'two' >>log")
    first = bench.run(issue, None, "--all --gpus 1 --estimate 1m")
    assert (first.code, "[2/3] test -e fixed" in first.err) == (1, True)
    (bench.directory / "fixed").touch()
    assert bench.run(issue, None, "--all --gpus 1").code == 0
    assert (bench.directory / "log").read_text() == "one\ntwo\n"
    assert record_of(issue.records("steps")[-1])["wake"]
    lab.sweep()
    assert not issue.open
    assert "| Run | n | Failures | GPU hours |" in issue.notices[-1]


def test_all_stops_at_the_gate(lab, bench):
    issue = bench.issue("1.5 GPU hours", f"{WAIT}\ntouch second")
    with meanwhile(bench, lambda: lab.tick(3500)):
        assert bench.run(issue, None, "--all --gpus 1 --estimate 1h").code == 2
    assert not (bench.directory / "second").exists()
    lab.sweep()
    assert "touch second" in issue.questions[-1]


def test_all_does_not_run_what_an_outsider_wrote_after_publishing(lab, bench):
    issue = lab.outsider.issue(None, Runs="touch first", Budget="1")
    lab.owner.label(issue, "run")
    lab.publish(issue)
    assert bench.run(issue, None, "--all --gpus 0").code == 0
    lab.outsider.edit(issue, "first", "second")
    assert bench.run(issue, None, "--all --gpus 0").code == 2
    assert not (bench.directory / "second").exists()


def test_a_command_that_breaks_a_controlled_line_is_refused_and_asks_nobody(lab, bench):
    _, issue = bench.study("x")
    refused = bench.run(issue, "touch ran; true --lr 1e-3")
    assert refused.code == 2
    assert refused.err.endswith("Correct the command, or use `--pilot` for a smoke test. (the agent's move)\n")
    assert not (bench.directory / "ran").exists()
    lab.sweep()
    assert (issue.needs_decision, bench.steps(issue)) == (False, [])
    assert bench.run(issue, "true --lr 3e-4").code == 0


def test_a_config_that_breaks_one_raises_it_too_and_an_adaptable_change_asks_nothing(lab, bench):
    study, issue = bench.study("x")
    write = """echo '{"arm": "%s", "lr": %s, "batch": %s}' >$RUN_DIR/config.json
    echo '{"acc": 0.5}' >$RUN_DIR/metrics.json"""
    bench.run(issue, write % ("a", 0.0003, 32))
    bench.run(issue, write % ("b", "3e-4", 16))
    lab.sweep()
    assert not issue.needs_decision
    shown = lab.agent.cli("results", study).out
    assert "**Spec check:** passed." in shown
    assert "`batch` was `32` (`a`), `16` (`b`)" in shown
    assert "broke the Controlled line `lr=3e-4`" in bench.run(issue, write % ("a", 0.1, 32)).err
    assert record_of(issue.records("steps")[-1])["wake"]
    lab.agent.edit(study, "lr=3e-4", "lr=0.1")
    lab.sweep()
    assert "can't be done to spec" in issue.questions[-1]
    (finding,) = lab.agent.cli("results", study, "--json").json["findings"]
    assert (finding["flaw"], finding["wanted"], finding["got"]) == ("controlled_broken", ["3e-4"], ["0.1"])
    assert lab.agent.cli("results", study, "--csv").out.splitlines()[1].startswith("a,1,0,0,0,1,")


def test_an_outage_neither_ends_a_run_nor_loses_its_record(lab, bench):
    issue = bench.issue()

    def outage():
        lab.box.control("faults", token="agent", kind="502_before", times=None)
        before = len(lab.box.control("faults"))
        until(lambda: lab.box.control("faults")[before - 1]["fired"] >= 4)

    with meanwhile(bench, outage):
        result = bench.run(issue, WAIT, "--gpus 1 --estimate 1s --hard-limit")
    assert (result.code, "waits in" in result.err) == (0, True)
    assert bench.run(issue, "touch ran").code == 1
    assert not (bench.directory / "ran").exists()
    lab.box.control("faults", clear=True)
    lab.tick(7200)
    assert "had waited on disk" in lab.agent.cli("runs", "sync").err
    (step,) = bench.steps(issue)
    assert (step["state"], step["end"] - step["start"] < 600) == ("succeeded", True)
    assert lab.agent.cli("runs", "sync").err == ""


def test_a_reservation_whose_answer_was_lost_is_given_up(lab, bench):
    issue = bench.issue()
    lab.box.control("faults", token="agent", method="PATCH", kind="502_before", times=None)
    assert bench.run(issue, "touch ran").code == 1
    lab.box.control("faults", clear=True)
    assert bench.listed(issue)["gpu_hours"] == 0
    assert [step["state"] for step in bench.steps(issue)] == ["cancelled"]


def test_a_run_that_outlasts_its_estimate_reserves_more(lab, bench):
    issue = bench.issue()
    with meanwhile(bench, lambda: until(lambda: bench.steps(issue)[0]["estimate"]["seconds"] > 60)):
        assert bench.run(issue, WAIT, "--gpus 1 --estimate 1s --hard-limit").code == 0
    assert bench.steps(issue)[0]["estimate"]["seconds"] > 60


def test_at_the_limit_it_raises_gate_03_and_keeps_going(lab, bench):
    issue = bench.issue("1 GPU hour")
    launcher = bench.spawn(issue, WAIT, "--gpus 3600 --estimate 1s")
    until(lambda: any(step.get("over") for step in bench.steps(issue)))
    lab.settled = False
    lab.sweep()
    assert issue.needs_decision
    (bench.directory / "go").touch()
    assert launcher.wait() == 0
    assert bench.listed(issue)["gpu_hours"] > 1


def test_a_hard_limit_stops_it_instead(lab, bench):
    issue = bench.issue("1 GPU hour")
    assert bench.run(issue, WAIT, "--gpus 3600 --estimate 1s --hard-limit").code == 2
    assert bench.listed(issue)["runs"][0]["state"] == "cancelled"


def test_signals_and_the_terminal_reach_the_command(lab, bench):
    issue = bench.issue()
    reader, terminal = os.openpty()
    script = f"trap 'touch usr1' USR1; trap 'exit 0' TERM; test -t 1 && echo terminal; {WAIT}"
    launcher = bench.spawn(issue, script, stdout=terminal)
    until((bench.directory / "started").exists)
    launcher.send_signal(signal.SIGUSR1)
    until((bench.directory / "usr1").exists)
    launcher.terminate()
    assert launcher.wait() == 0
    os.close(terminal)
    assert os.read(reader, 100) == b"terminal\r\n"
    os.close(reader)
    (run,) = bench.listed(issue)["runs"]
    assert (run["state"], run["error"]) == ("cancelled", "ended by SIGTERM")


@pytest.mark.parametrize("whole_machine", [False, True])
def test_a_killed_launcher_leaves_a_stale_run_that_still_counts(lab, bench, whole_machine):
    issue = bench.issue("3 GPU hours")
    launcher = bench.spawn(issue, WAIT, "--gpus 2 --estimate 1h")
    until((bench.directory / "started").exists)
    until(lambda: any('"command": {' in path.read_text() for path in bench.directory.parent.glob("state/*/*/*.json")))
    started = psutil.Process(launcher.pid).children()
    launcher.send_signal(signal.SIGSTOP)
    for process in started if whole_machine else ():
        process.kill()
    launcher.kill()
    launcher.wait()
    if whole_machine:
        assert "marked stale" in lab.agent.cli("runs", "sync").err
    until(lambda: bench.steps(issue)[0]["state"] == "stale")
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in started))
    lab.tick(86400)
    listed = bench.listed(issue)
    assert listed["gpu_hours"] == 2
    assert bench.run(issue, options="--gpus 2 --estimate 1h").code == 2
    settle = ("runs", "settle", "--issue", issue, listed["runs"][0]["id"], "--elapsed")
    assert lab.agent.cli(*settle, "15m").code == 0
    assert "has ended already" in lab.agent.cli(*settle, "1m").err
    assert bench.listed(issue)["gpu_hours"] == 0.5
    assert bench.run(issue, options="--gpus 2 --estimate 1h").code == 0


def test_a_reader_that_goes_away_changes_nothing(lab, bench):
    issue = bench.issue()
    reader, writer = os.pipe()
    os.close(reader)
    launcher = bench.spawn(issue, "seq 100000; exit 5", stdout=writer)
    os.close(writer)
    assert launcher.wait() == 5
    assert bench.listed(issue)["runs"][0]["exit_code"] == 5


def test_a_run_that_the_loops_agent_launches_still_sees_its_tasks_number(lab, bench):
    result = bench.run(bench.issue(), "echo $SUPERVISOR_TASK", "--gpus 0", SUPERVISOR_TASK="12")
    assert result.out == "12\n"
