import shlex

import pytest

from supervisor.model.errors import SupervisorError
from supervisor.runs import sbatch


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sbatch.shutil, "which", lambda name: name)

    def read(options, directives="", **env):
        (script := tmp_path / "job.sh").write_text(f"#!/bin/sh\n\n{directives}\ntrue\n#SBATCH --gpus=99\n")
        return sbatch.read_job([str(script)], shlex.split(options), env)

    return read


@pytest.mark.parametrize(
    ("options", "gpus"),
    [
        ("-G a100:3", 3),
        ("--gres=gpu", 1),
        ("--gres gpu:a100:2,tmp:10G -N2", 4),
        ("--gpus-per-node=4 --nodes=1-3", 12),
        ("--gpus-per-task=2 -n 3", 6),
        ("--gres=gpu:4 -n 8 --ntasks-per-node=4", 8),
        ("--gres=gpumem:8", None),
        ("--gres=gpu:0 -N4", 0),
        ("--gpus=0", 0),
        ("--gpus=0 --gres=gpu:4", 4),
        ("--gres=gpu:0 --gpus-per-task=2", 2),
        ("--gres=gpu:0 : -G2", 2),
        ("--gres=gpu:0 --exclusive", None),
        ("--gpus-per-node=a100", None),
        ("-G 8 : -n4 : --gres=gpu:2", 10),
        ("-G 1 : --exclusive", None),
        ("--nodelist=n[1-4] --gres=gpu:4", 16),
        ("-w n[01-02,7],big --gres=gpu:1", 4),
        ("-N2 --tasks-per-node=4 --gpus-per-task=1", 8),
        ("-HN2 --ntasks-per-n 4 --tres-per-task=gres/gpu=2", 16),
        ("-N2 --sockets-per-node=2 --gpus-per-socket=2", 8),
        ("-n8 --ntasks-per-gpu=2", 4),
        ("-n3 --gres=gpu:2", 6),
        ("-N2 --gpus-per-node=4 --gpus-per-task=1", 8),
        ("--gres=gpu:4 --gpus-per-task=1", 4),
        ("--gres=gpu:4 -n4 --gpus-per-task=1", 16),
        ("-N2 --gres=gpu:4 --gpus=2", 8),
        ("--gpus-per-node=4 --gpus=8", 8),
        ("--exclusive --gres=gpu:1", None),
        ("--exclusive=user --gres=gpu:1", 1),
    ],
)
def test_gpus(job, options, gpus):
    assert job(options).gpus == gpus


@pytest.mark.parametrize(
    ("options", "gpus"),
    [
        ("--exclusive --gres=gpu:1", 8),
        ("--excl -w small", 2),
        ("--exclusive -N2", 10),
        ("--exclusive -G3", 10),
        ("-p whole --gres=gpu:1", 4),
        ("-n100 --gres=gpu:1", 2),
    ],
)
def test_gpus_that_depend_on_the_nodes(job, options, gpus, tmp_path, monkeypatch):
    rows = "big|main*|NO|gpu:a100:6(S:0,1),gpu:2,shard:8\nsmall|main*|NO|gpu:2\nother|whole|EXCLUSIVE|gpu:4"
    (sinfo := tmp_path / "sinfo").write_text(f"#!/bin/sh\necho '{rows}'")
    sinfo.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert job(options).gpus == gpus


def test_each_component_has_its_own_directives(job):
    assert job(": -G4", "#SBATCH -G1\n#SBATCH hetjob\n#SBATCH -G2").gpus == 5


def test_a_job_that_asks_for_no_gpu_may_be_stated_as_free(job):
    assert job("", "#SBATCH --gres=gpu:0").least_gpus == 0


def test_options_outrank_variables_and_those_directives(job):
    directive = "#SBATCH --gpus=1  # one"
    assert job("", directive).gpus == 1
    assert job("", directive, SBATCH_GPUS="2").gpus == 2
    assert job("-G3", directive, SBATCH_GPUS="2").gpus == 3


def test_arrays(job):
    assert [job(options).array for options in ("", "-a 0-15:4,20", "--array=1-10%2")] == [(1, 1), (5, 5), (10, 2)]
    assert job("--array=[1-4]%2").array == (4, 2)
    with pytest.raises(SupervisorError, match="is not an array"):
        _ = job("-a x").array


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 5400), ("1:30", 90), ("1:00:00", 3600), ("1-2", 93600), ("0", None)]
)
def test_time_limits(job, text, seconds):
    assert job(f"-t {text}").time_limit == seconds
