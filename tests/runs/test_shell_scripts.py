"""The rules for a command line also hold for the shell scripts that it runs."""

import os
from pathlib import Path

import pytest

from supervisor.model.errors import SupervisorError
from supervisor.runs.devices import Devices
from supervisor.runs.gpus import require_one_job, under_a_budget
from tests.runs.test_job_script import Cluster

LOGIN_NODE = {"CUDA_VISIBLE_DEVICES": "", "PATH": ""}
IN_A_JOB = {"SLURM_JOB_ID": "7", "SLURM_GPUS": "8", "CUDA_VISIBLE_DEVICES": "0", "PATH": ""}
SUBMITS_ITSELF = 'if [ -z "$SLURM_JOB_ID" ]; then exec sbatch "$0"; fi\nsrun python t.py'


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="t.sh"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    return write


def count(stated=None, env=LOGIN_NODE, line="bash t.sh"):
    return under_a_budget(line, stated, env, 1)


@pytest.mark.parametrize(
    "text",
    [
        "#!/bin/bash\n# it's a job\nsrun -p gpu \\\n  python t.py",
        "for host in a b; do\n  ssh $host ./t &\ndone",
        'CMD="srun -p gpu"\n$CMD python t.py',
        'CMD="srun -p gpu python t.py"\neval "$CMD"',
        "${LAUNCHER:-srun} python t.py",
        "train() {\n  salloc ./t\n}\ntrain",
        "case $1 in\n  big) srun ./t ;;\nesac",
        'out="$(ssh a ./t)"',
        "bash <<EOF\nsrun ./t\nEOF",
        "cat <<EOF\nit's over\nEOF\nsrun ./t",
        "sbatch --wait <<EOF\n#!/bin/sh\n./t\nEOF",
        "docker run --gpus all image",
        "unset CUDA_VISIBLE_DEVICES\r\npython t.py",
    ],
)
def test_a_script_that_gets_gpus_elsewhere_needs_a_stated_count(write, text):
    write(text)
    with pytest.raises(SupervisorError, match=r"State it with --gpus.*`t.sh`"):
        count()
    assert count(2) == 2
    with pytest.raises(SupervisorError, match="leave out --devices"):
        Devices(["0", "1"], 2, None, {}).need("bash t.sh", None)


@pytest.mark.parametrize(
    "text",
    [
        "# Start this with `sbatch t.sh` or $(srun t.sh)\npython t.py  # no ssh",
        "echo sbatch t.sh; printf '%s' srun",
        "cat <<-'EOF'\n\tsbatch t.sh\n\tEOF\npython t.py --launcher srun",
        'if [ "$MODE" = srun ] || command -v sbatch || type ssh; then exit; fi',
        "case $1 in\n  srun) exit ;;\nesac",
        "alias go='srun ./t'\nUNUSED='sbatch t.sh'",
        "source t.sh",
    ],
)
def test_a_script_that_only_mentions_a_launcher_is_counted_as_its_line(write, text):
    write(text)
    assert count(env=LOGIN_NODE | {"CUDA_VISIBLE_DEVICES": "0,1"}) == 2


@pytest.mark.parametrize(
    ("line", "outer"),
    [
        ("timeout 1h ./lib/job", ""),
        ("sh -c 'cd lib && bash -x job'", ""),
        ("bash lib/a.sh", 'source "$(dirname "$0")/job"'),
        ("bash lib/a.sh", "HERE=$(cd $(dirname $0); pwd)\n$HERE/job"),
        ("bash lib/a.sh", "NAME=job\ncd lib\n. ./$NAME"),
    ],
)
def test_a_script_is_found_behind_wrappers_folders_and_other_scripts(write, line, outer):
    write("#!/usr/bin/env bash\nsrun ./t", "lib/job")
    write(outer, "lib/a.sh")
    with pytest.raises(SupervisorError, match="`lib/job`"):
        count(line=line)


@pytest.mark.parametrize(
    "line", ["bash t.sh a.yml", "python t.py a.sh", "cp a.sh b", "bash pipe", "sh no.sh", "./a.py"]
)
def test_a_file_that_no_shell_reads_as_a_script_is_left_alone(write, line):
    for name in ("a.yml", "a.sh", "a.py"):
        write("launcher: srun", name)
    write("python t.py")
    os.mkfifo("pipe")
    assert count(line=line) == 0


@pytest.mark.parametrize(
    ("text", "stated", "refusal"),
    [
        ("id=$(sbatch job.sh)", 4, "submits a job"),
        ("GPUS=8\nsrun --gres=gpu:$GPUS ./t", 4, "Give --gpus 8 "),
        ("docker run -d --gpus all image", 4, "detaches"),
        ("docker run --gpus all image", 0, "cannot run with --gpus 0"),
        (SUBMITS_ITSELF, 4, "submits a job"),
    ],
)
def test_a_stated_count_does_not_let_a_script_take_more(write, text, stated, refusal):
    write(text)
    with pytest.raises(SupervisorError, match=refusal):
        count(stated)


@pytest.mark.parametrize("text", ["srun python t.py", "ssh $NODE ./t", SUBMITS_ITSELF])
def test_a_script_inside_its_job_is_charged_for_the_job(write, text):
    write(text)
    assert count(env=IN_A_JOB) == 8
    require_one_job("bash t.sh", LOGIN_NODE)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--gpus 1", "--slurm --gpus 1"])
def test_a_script_that_submits_a_job_launches_nothing_under_a_gpu_budget(bench, options):
    (bench.directory / "t.sh").write_text("touch started; sbatch next.sh")
    issue = bench.issue("9 GPU hours")
    result = bench.run(issue, "sh t.sh", f"{options} --estimate 1m", PATH=Cluster(bench).path)
    assert (result.code, "`t.sh`" in result.err, bench.steps(issue)) == (1, True, [])
