"""The rules for a command line also hold for the shell scripts that it runs."""

import os
from contextlib import nullcontext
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
        "case $1 in big) srun ./t ;; small) ./t ;; esac",
        'cmd=(srun -p gpu)\n"${cmd[@]}" python t.py',
        'cmd=(\n  srun  # it\'s big\n  -p gpu\n)\ntime "${cmd[@]}" python t.py',
        'CMD="srun -p gpu python t.py"\nnohup $CMD &',
        'CMD="srun -p gpu python t.py"\nexec bash -c "$CMD"',
        "if big; then L=srun; else L=env; fi\n$L python t.py",
        "run_big() {\n  srun ./t\n}\nrun_$1",
        "sbatch job.sh  # supervisor: skip\nsrun ./t",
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
        "case $1 in\n  sbatch|srun|ssh) exit ;;\nesac",
        "submit() {\n  sbatch job.sh\n}\npython t.py",
        "trap 'echo use sbatch' ERR",
        "if big; then\n  sbatch \\\n    job.sh  # supervisor: skip\nfi",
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
    "line",
    ["bash t.sh a.yml", "python t.py a.sh", "cp a.sh b", "tar cf b a.sh", "bash pipe", "sh no.sh", "./a.py"],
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
        ("trap 'sbatch $0' USR1\npython t.py", 4, "submits a job.*supervisor: skip"),
    ],
)
def test_a_stated_count_does_not_let_a_script_take_more(write, text, stated, refusal):
    write(text)
    with pytest.raises(SupervisorError, match=refusal):
        count(stated)


@pytest.mark.parametrize(
    "text",
    [
        "srun python t.py",
        "ssh $NODE ./t",
        SUBMITS_ITSELF,
        'if [[ "${SLURM_JOB_ID:-}" == "" ]]\nthen\n  if x; then y; fi\n\n  sbatch t.sh\n  exit\nfi\nsrun ./t',
        '[ ! "$SLURM_JOB_ID" ] && exec sbatch "$0"\nsrun ./t',
        '[ -n "$SLURM_JOB_ID" ] || exec sbatch "$0"\nsrun ./t',
        'if [[ -v SLURM_JOB_ID ]]; then\n  srun ./t\nelse\n  sbatch "$0"\nfi',
        'if [ -n "$SLURM_JOB_ID" ]; then srun ./t; else sbatch "$0"; fi',
    ],
)
def test_a_script_inside_its_job_is_charged_for_the_job(write, text):
    write(text)
    assert count(env=IN_A_JOB) == 8
    require_one_job("bash t.sh", LOGIN_NODE)


@pytest.mark.parametrize(
    "text",
    [
        f'{SUBMITS_ITSELF}\n[ -e done ] || sbatch "$0"',
        'if [ -z "$SLURM_JOB_ID" ]; then\n  echo "Use sbatch $0"; exit\nfi\n./t\nsbatch "$0"',
        'cd $(dirname $0)\n[ -n "$SLURM_JOB_ID" ] && module load cuda\nsbatch next.sh',
        '[ -z "$SLURM_JOB_ID" ] || sbatch "$0"',
        'if [ -n "$SLURM_JOB_ID" ]; then\n  sbatch "$0"\nelse\n  ./t\nfi',
        'if [ -n "$SLURM_JOB_ID" ] && [ -e done ]; then\n  exit\nelse\n  sbatch "$0"\nfi',
    ],
)
def test_a_test_for_the_job_does_not_hide_a_chain(write, text):
    write(text)
    with pytest.raises(SupervisorError, match="scontrol requeue"):
        require_one_job("bash t.sh", LOGIN_NODE)
    with pytest.raises(SupervisorError, match="submits a job"):
        count(8, IN_A_JOB)


def test_a_function_counts_once_any_script_or_the_line_calls_it(write):
    write("submit() {\n  sbatch job.sh\n}", "lib.sh")
    write("source lib.sh\nsource more.sh")
    assert count() == 0
    with pytest.raises(SupervisorError, match="submits a job"):
        count(line="bash t.sh submit")
    write("submit", "more.sh")
    with pytest.raises(SupervisorError, match="submits a job"):
        count()


@pytest.mark.parametrize(
    ("tools", "branch", "runs"),
    [
        (["nvidia-smi"], "id=$(sbatch job.sh); srun --gres=gpu:8 ./t", True),
        (["nvidia-smi"], "ssh login sbatch job.sh", False),
        (["nvidia-smi"], "module load slurm; sbatch job.sh", False),
        (["nvidia-smi"], ". /etc/profile; sbatch job.sh", False),
        (["nvidia-smi", "sbatch"], "sbatch job.sh", False),
    ],
)
def test_a_branch_for_slurm_does_not_stop_a_run_on_a_workstation(write, tools, branch, runs):
    for name in tools:
        write("", f"bin/{name}")
        os.chmod(f"bin/{name}", 0o755)
    write(f'if [ "$1" = cluster ]; then {branch}; else python t.py; fi')
    with nullcontext() if runs else pytest.raises(SupervisorError, match="submits a job"):
        assert count(env={"PATH": "bin", "CUDA_VISIBLE_DEVICES": "0"}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--gpus 1", "--slurm --gpus 1"])
def test_a_script_that_submits_a_job_launches_nothing_under_a_gpu_budget(bench, options):
    (bench.directory / "t.sh").write_text("touch started; sbatch next.sh")
    issue = bench.issue("9 GPU hours")
    result = bench.run(issue, "sh t.sh", f"{options} --estimate 1m", PATH=Cluster(bench).path)
    assert (result.code, "`t.sh`" in result.err, bench.steps(issue)) == (1, True, [])
