"""Against a real Slurm of four nodes with four GPUs each, which scripts/integration/slurm starts."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from supervisor.runs import sbatch
from tests.integration.test_slurm import cli, ended, forms, gpu_seconds, job_in, slurm
from tests.runs.bench import bench, until

__all__ = ["bench", "cli"]


def counting(line):
    code = f"import os; from supervisor.runs.gpus import find_gpus; print('GPUs:', find_gpus({line!r}, os.environ))"
    return shlex.join([sys.executable, "-B", "-c", code])


def given(job):
    """The GPUs that Slurm gave a job."""
    found = until(lambda: re.search(r"gres/gpu=(\d+)", slurm("sacct", "-X", "-n", "-P", "-j", job, "-o", "AllocTRES")))
    return int(found[1])


@pytest.mark.parametrize(
    ("options", "gpus", "reserved"),
    [
        ("--exclusive --gres=gpu:1", 4, 4),
        ("--nodelist=n[1-4] --gres=gpu:4", 16, 16),
        ("-N2 --tasks-per-node=4 --gpus-per-task=1", 8, 8),
        ("-N2 --exclusive --gpus-per-node=a100:1", 8, 8),
        ("--gpus=6", 6, 6),
        ("--gpus=6 --exclusive", 8, 8),
        ("-N1-3 --gres=gpu:2", 6, 6),
        ("-n6 --ntasks-per-node=2 --gres=gpu:a100:2", 6, 6),
        ("-n4 --gres=gpu:2", 2, 8),
        ("-N2 -n6 --gpus-per-task=1", 6, 6),
        ("-N2 --ntasks-per-node=2 --gpus=4", 4, 4),
    ],
)
def test_a_job_gets_no_more_gpus_than_were_reserved(options, gpus, reserved):
    words = shlex.split(options)
    job = slurm("sbatch", "--parsable", "--output=/dev/null", *words, "--wrap=true")
    ended(job)
    assert (given(job), sbatch.read_job(["true"], words, {}).gpus) == (gpus, reserved)


def test_a_job_on_two_nodes_counts_once_in_every_export(bench, cli):
    issue = bench.issue()
    directives = ["--nodes=2   # node count", "--ntasks-per-node 2", "--gres=gpu:a100:3", "-t 0-00:30"]
    script = ["#!/bin/bash -l", *(f"#SBATCH {each}" for each in directives), "srun sleep 2"]
    (bench.directory / "job.sh").write_text("\n".join(script))
    job = job_in(cli("run", "--issue", issue, "--slurm", "--", "job.sh"))
    assert bench.listed(issue)["gpu_hours"] == 3
    ended(job)
    cli("runs", "sync")
    (run,) = bench.listed(issue)["runs"]
    assert (run["state"], run["gpus"]) == ("succeeded", 6)
    assert run["gpu_hours"] * 3600 == pytest.approx(gpu_seconds(job, 6), abs=1e-3)
    for form, options in forms():
        assert "Nothing new" in bench.imported(issue, slurm("sacct", "-D", "-j", job, *form), *options).out, form


@pytest.mark.parametrize(
    ("options", "before", "line", "counts"),
    [
        ("-N2 --gres=gpu:4", "", "srun python t.py", [8]),
        ("-N2 --gpus=6", "", "srun python t.py", [6]),
        ("--exclusive --gpus=1", "", "python t.py", [4]),
        ("--exclusive --gpus=6", "", "CUDA_VISIBLE_DEVICES=0,1,2,3 ./calls_srun.sh", [8]),
        ("-N2 --gres=gpu:4", "", "CUDA_VISIBLE_DEVICES=0 python t.py", [1]),
        ("-N2 --gres=gpu:4 --ntasks-per-node=4", "srun", "python t.py", [1] * 8),
        ("-N2 --gres=gpu:4 --ntasks-per-node=1", "srun", "python t.py", [4] * 2),
        ("-N2 -n6 --gpus-per-task=1", "srun", "python t.py", [1] * 6),
        ("-N2 -n6 --gpus-per-task=1", "", "srun python t.py", [6]),
        ("-N2 --ntasks-per-node=2 --gres=gpu:4 --gpu-bind=single:1", "srun", "python t.py", [1] * 4),
    ],
)
def test_launches_inside_a_job_are_charged_their_share(options, before, line, counts, tmp_path):
    wrap, log = f"--wrap={before} {counting(line)}", tmp_path / "log"
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    job = subprocess.check_output(["sbatch", "--parsable", f"--output={log}", *options.split(), wrap], env=env)
    ended(job.decode().strip())
    assert list(map(float, re.findall(r"GPUs: ([\d.]+)", log.read_text()))) == counts


@pytest.mark.parametrize(
    ("shell", "gpus"), [("srun -N1 --ntasks-per-node=4 --gres=gpu:4 --pty", 4), ("salloc -N2 --gres=gpu:3", 6)]
)
def test_a_launch_from_an_interactive_shell_is_charged_for_the_job(shell, gpus):
    argv = ["script", "-qec", f"{shell} {counting('python t.py')}", os.devnull]
    assert f"GPUs: {gpus}\n" in subprocess.check_output(argv, stdin=subprocess.DEVNULL, text=True)
