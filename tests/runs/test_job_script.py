"""What a Slurm job does beside its command. Stubs stand in for Slurm, and the test starts the job."""

import os
import subprocess
import sys
import time

import pytest

from supervisor.model.errors import SupervisorError
from supervisor.runs.directives import directives_for
from supervisor.runs.run_lines import argv_of

pytestmark = pytest.mark.slow

TRAIN = """
import argparse, sys, time
parser = argparse.ArgumentParser()
parser.add_argument("--lr", default=float(sys.argv[1]))
parser.parse_args([])
time.sleep(float(sys.argv[2]))
"""


class Cluster:
    def __init__(self, bench):
        self.bench, self.folder = bench, bench.directory.parent / "bin"
        self.folder.mkdir()
        self.path = f"{self.folder}:{os.environ['PATH']}"
        self.stub("sbatch", f'for last; do :; done; cp "$last" {self.folder}/job; echo 7')
        self.stub("scancel", f'echo "$1" >{self.folder}/cancelled; kill $(cat {self.folder}/pid)')
        self.stub("squeue", "")

    def stub(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def submit(self, issue, script, options=""):
        assert self.bench.run(issue, script, f"--slurm --gpus 1 --estimate 1h {options}", PATH=self.path).code == 0

    def run_job(self, issue, task=""):
        """The run as it is recorded once the job has ended."""
        env = {"PATH": self.path, "SLURM_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": task}
        start = int(time.time())
        code = subprocess.call(["sh", "-c", f"echo $$ >{self.folder}/pid; exec sh {self.folder}/job"], env=env)
        end, state = int(time.time()) + 1, "CANCELLED by 1" if code else "COMPLETED"
        name = f"7_{task}" if task else "7"
        self.stub("sacct", f"echo 'lab|7|{name}|{start}|{start}|{end}|{end - start}|UNLIMITED|{state}|0:0|gres/gpu=1'")
        assert self.bench.lab.agent.cli("runs", "sync", PATH=self.path).code == 0
        (run,) = self.bench.listed(issue)["runs"]
        return run


@pytest.mark.parametrize(("task", "options", "job"), [("", "", "7"), ("3", "--sbatch=--array=3", "7_3")])
def test_a_job_whose_config_breaks_a_controlled_line_cancels_itself(lab, bench, task, options, job):
    cluster, (_, issue) = Cluster(bench), bench.study("t")
    (bench.directory / "t.py").write_text(TRAIN)
    cluster.submit(issue, f"exec {sys.executable} t.py 0.5 100", options)
    run = cluster.run_job(issue, task)
    assert (cluster.folder / "cancelled").read_text() == f"{job}\n"
    assert (run["state"], run["config"]) == ("cancelled", {"lr": 0.5})
    assert run["error"] == "stopped for breaking a Controlled line"
    lab.sweep()
    assert issue.needs_decision


@pytest.mark.parametrize(
    ("line", "options", "error"),
    [
        ("true", "-G 8 : -G 8", "ask for more GPUs"),
        ("true", "-p unknown --exclusive --gres=gpu:4", "ask for more GPUs"),
        ("cd . && sbatch job.sh", "-p main", "a job of its own"),
    ],
)
def test_a_job_that_takes_more_gpus_than_are_stated_is_refused(bench, line, options, error):
    argv = ["--issue", bench.issue(runs=line), "--all", "--gpus", 1, "--estimate", "1m", f"--sbatch={options}"]
    assert error in bench.lab.agent.cli("run", *argv, PATH=Cluster(bench).path).err


def test_stated_gpus_are_rounded_up_to_whole_nodes(bench):
    cluster, issue = Cluster(bench), bench.issue()
    cluster.stub("sinfo", "echo 'a|main*|NO|gpu:8'; echo 'b|main*|NO|gpu:8'")
    bench.run(issue, "true", "--gpus 12 --estimate 1m --sbatch=--exclusive", PATH=cluster.path)
    assert [step["gpus"] for step in bench.steps(issue)] == [16]


@pytest.mark.parametrize(("lr", "options"), [("3e-4", ""), ("0.5", "--pilot")])
def test_a_job_within_the_spec_and_a_pilot_go_on(bench, lr, options):
    cluster, (_, issue) = Cluster(bench), bench.study("t")
    (bench.directory / "t.py").write_text(TRAIN)
    cluster.submit(issue, f"exec {sys.executable} t.py {lr} 4", options)
    assert cluster.run_job(issue)["state"] == "succeeded"


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_job_is_recorded_with_the_code_that_it_started_on(bench, is_committed):
    def git(*words):
        return subprocess.check_output(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *words], text=True
        )

    cluster, issue, code = Cluster(bench), bench.issue(), bench.directory / "t.py"
    code.write_text("first")
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "first")):
        git(*words)
    cluster.submit(issue, "true")
    code.write_text("second")
    if is_committed:
        git("commit", "-qam", "second")
    run = cluster.run_job(issue)
    assert (run["commit"], run["dirty"]) == (git("rev-parse", "HEAD").strip(), not is_committed)


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sub").mkdir()
    for name, partition in {"job.sh": "big", "sub/job.sh": "small"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n#SBATCH -p {partition}\n")


@pytest.mark.parametrize(
    ("line", "partition"),
    [
        ("./job.sh 'x=[1,2]'", "big"),
        ("./job.sh x=1  # first", "big"),
        ("SEED=1 ./job.sh", "big"),
        ("true && ./job.sh $HOME > log", "big"),
        ("cd sub && ./job.sh", "small"),
    ],
)
def test_the_directives_of_a_script_that_a_line_starts_apply(scripts, line, partition):
    assert directives_for(argv_of(line, for_slurm=True)) == (f"#SBATCH -p {partition}",)


def test_one_job_cannot_have_the_directives_of_two_scripts(scripts):
    with pytest.raises(SupervisorError, match="have different #SBATCH lines"):
        directives_for(argv_of("./job.sh && sub/job.sh", for_slurm=True))
