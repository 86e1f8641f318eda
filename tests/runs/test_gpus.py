import pytest

from supervisor.model.errors import SupervisorError
from supervisor.runs.devices import Devices
from supervisor.runs.elsewhere import leaves_a_job_behind, require_countable
from supervisor.runs.gpus import find_gpus, hiding_gpus
from tests.runs.test_job_script import Cluster


@pytest.mark.parametrize(
    ("line", "gpus"),
    [
        ("cd x && CVD=0,1 python train.py 2>&1 | tee log", 2),
        ("sh -c 'export CVD=3; python train.py'", 1),
        ("env CVD=2 bash -c 'python a.py; python b.py'", 1),
        ("env CVD= python prepare.py", 0),
        ("CVD=0 python a.py; CVD=1 python b.py", 1),
        ("CVD=0 python a.py & CVD=1 python b.py & wait", 2),
        ("CVD= python prepare.py && python train.py", 4),
        ("CVD=4 python a.py & python b.py", 5),
        ("(CVD=0,1,2,3,4,5 python a.py)", 6),
        ("deepspeed t.py --include all -e 3", 4),
        ("CVD=$CVD python train.py", 4),
        ('CVD="${CVD}" python train.py', 4),
        ("env A=1 python train.py -i x --note=$CVD", 4),
        ("CVD= bash -c 'python prepare.py' && python train.py", 4),
        ("bash -c 'export CVD=0; python a.py'; python b.py", 4),
        ("(cd x; export CVD=0; python a.py); python b.py", 4),
        ("if grep -q x y; then export CVD=0; fi; python t.py", 4),
        ("grep -q x y && export CVD=0; python t.py", 4),
        ("cd x && export CVD=0 && python t.py", 1),
        ("CVD=0 python a.py | CVD=1 python b.py", 2),
        ("CVD=0 python a.py | tee a; CVD=1 python b.py |& tee b", 1),
        ("CVD=0 python a.py && source train.sh", 4),
        (". .venv/bin/activate && CVD=0 python t.py --out runs/$(date +%s)", 1),
        ("CVD= python prepare.py\npython train.py", 4),
        ("cd x\nexport CVD=0,1,2,3,4\npython t.py", 5),
        ("timeout 1h env A=1 CVD=0 python t.py", 1),
        ("python t.py CVD=0", 4),
        ("make CVD=0,1,2,3,4", 5),
        ("CVD=-1 python t.py", 0),
        ("mpirun -np 4 python t.py --host a", 4),
        ("apptainer exec --nv image python t.py -e 3", 4),
        ("horovodrun -np 4 -H localhost:4 python t.py", 4),
        ("mpirun --host=localhost,127.0.0.1 python t.py", 4),
        ("CVD=0 python t.py && rsync -a -e ssh out a:out", 1),
        ("Rscript t.R --out results/ssh", 4),
        ("CVD=0 python t.py --deepspeed zero.json --num_gpus 1", 1),
        ("CVD=0 python t.py --strategy deepspeed --num_nodes 1", 1),
        ("CVD=0 python t.py --deepspeed zero.json -e 3", 1),
        ("taskset -c 0-7 bash -c 'CVD=0 python t.py'", 1),
    ],
)
def test_a_line_that_chooses_its_own_devices(line, gpus):
    assert find_gpus(line.replace("CVD", "CUDA_VISIBLE_DEVICES"), {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}) == gpus


@pytest.mark.parametrize(
    "line",
    [
        "CVD=$FREE python t.py",
        "CVD=0,$MORE python t.py",
        "CVD=$CVD,7 python t.py",
        "export CVD=`pick`; python t.py",
        "for i in 0 1 2; do CVD=$i python t.py & done; wait",
        "export CVD=0; unset A CVD; python t.py",
        "env -u CVD python t.py",
        "env --unset=CVD python t.py",
        "env -i python t.py",
        "deepspeed --include localhost:1,2 t.py",
        "deepspeed --master_port 1 --num_gpus=2 t.py",
        "deepspeed --num_nodes 1 --num_gpus 2 t.py",
        "accelerate launch --gpu_ids 1,2 t.py",
        "docker run --rm --gpus all image",
        "docker run --runtime=nvidia -e NVIDIA_VISIBLE_DEVICES=all image",
        "podman run --device nvidia.com/gpu=all image",
        "parallel -j4 CVD={} python t.py ::: 0 1 2 3",
        "parallel 'CVD={%} python t.py' ::: a b",
        "seq 0 3 | xargs -P4 -I% sh -c 'CVD=% python t.py'",
        "seq 0 3 | xargs -P4 -I N env CVD=N python t.py",
    ],
)
def test_a_line_that_may_see_more_than_the_launcher_is_charged_for_all_there_are(line, tmp_path):
    line, env = line.replace("CVD", "CUDA_VISIBLE_DEVICES"), {"CUDA_VISIBLE_DEVICES": "0", "PATH": str(tmp_path)}
    assert find_gpus(line, env) is None
    assert find_gpus(line, env | {"SLURM_GPUS": "2"}) == 2
    (smi := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: A100\nGPU 1: A100\nGPU 2: A100'")
    smi.chmod(0o755)
    assert find_gpus(line, env) == 3
    with pytest.raises(SupervisorError, match="--gpus 0"):
        hiding_gpus(line)
    with pytest.raises(SupervisorError, match="its own GPUs"):
        Devices(["0", "1"], 2, None, env).need(line, None)


IN_A_JOB = {"SLURM_GPUS": "8", "SLURM_GPUS_ON_NODE": "8", "CUDA_VISIBLE_DEVICES": "0,1,2,3,4,5,6,7"}
IN_A_STEP = {"SLURM_STEP_GPUS": "0,1,2,3", "SLURM_GPUS_ON_NODE": "4", "CUDA_VISIBLE_DEVICES": "0,1,2,3"}


@pytest.mark.parametrize(
    ("line", "env", "gpus"),
    [
        ("CUDA_VISIBLE_DEVICES=0 python t.py", IN_A_JOB, 1),
        ("python t.py", IN_A_JOB | {"CUDA_VISIBLE_DEVICES": "3", "GPU_DEVICE_ORDINAL": "0,1,2,3,4,5,6,7"}, 1),
        ("CUDA_VISIBLE_DEVICES=0 python a.py; python b.py", IN_A_JOB, 8),
        ("CUDA_VISIBLE_DEVICES=0 srun python t.py", IN_A_JOB, 8),
        ("./t.sh", IN_A_JOB | {"SLURM_GPUS": "16", "SLURM_JOB_NUM_NODES": "2"}, 16),
        ("python t.py", IN_A_STEP | {"SLURM_STEP_TASKS_PER_NODE": "4"}, 1),
        ("python t.py", IN_A_STEP | {"SLURM_NTASKS": "8"}, 0.5),
        ("python t.py", IN_A_STEP | {"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "2"}, 2),
        ("python t.py", {"ROCR_VISIBLE_DEVICES": "0,GPU-ab,2"}, 3),
        ("python t.py", {"ROCR_VISIBLE_DEVICES": "0,1,2", "HIP_VISIBLE_DEVICES": "1"}, 1),
        ("python t.py", {"CUDA_VISIBLE_DEVICES": "0", "HIP_VISIBLE_DEVICES": "0,1"}, 2),
        ("HIP_VISIBLE_DEVICES=0,1 python t.py", {}, 2),
        ("CUDA_VISIBLE_DEVICES=0 python t.py", {"HIP_VISIBLE_DEVICES": "0,1,2,3"}, 4),
        ("HIP_VISIBLE_DEVICES=0,1,2,3 CUDA_VISIBLE_DEVICES=0 python t.py", {}, 4),
        ("GPU_DEVICE_ORDINAL=0 python t.py", {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}, 4),
        ("ROCR_VISIBLE_DEVICES=0,1 a & ROCR_VISIBLE_DEVICES=2,3 b", {"HIP_VISIBLE_DEVICES": "0"}, 2),
        ("torchrun t.py", IN_A_STEP | {"SLURM_STEP_TASKS_PER_NODE": "4", "SLURM_PTY_PORT": "9"}, 4),
        ("python t.py", IN_A_JOB | {"SLURM_GPUS": "1"}, 8),
        ("CUDA_VISIBLE_DEVICES=0,1 python t.py", {"SLURM_GPUS_ON_NODE": "1"}, 2),
        ("CUDA_VISIBLE_DEVICES=0 ./t.sh", IN_A_JOB | {"SLURM_JOB_NUM_NODES": "2"}, 16),
        ("CUDA_VISIBLE_DEVICES=0 python t.py", IN_A_JOB | {"SLURM_JOB_NUM_NODES": "2"}, 1),
        ("CUDA_VISIBLE_DEVICES=0 deepspeed --hostfile hosts t.py", IN_A_JOB, 8),
    ],
)
def test_a_count_inside_a_job_and_under_rocm(line, env, gpus):
    assert find_gpus(line, env | {"PATH": ""}) == gpus


def test_rocms_variables_hide_nothing_from_an_nvidia_driver(tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)
    env = {"PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0,1", "HIP_VISIBLE_DEVICES": "0"}
    assert find_gpus("ROCR_VISIBLE_DEVICES=0 python t.py", env) == 2


def test_a_run_that_is_charged_for_no_gpu_sees_none(lab, bench):
    issue, free = bench.issue(), "--gpus 0 --estimate 1m"
    assert bench.run(issue, 'echo "[$CUDA_VISIBLE_DEVICES]"', free, CUDA_VISIBLE_DEVICES="0,1,2,3").out == "[]\n"
    assert "cannot run with --gpus 0" in bench.run(issue, "CUDA_VISIBLE_DEVICES=1 true", free).err


@pytest.mark.parametrize(
    ("line", "leaves"),
    [
        ("sbatch job.sh", True),
        ("cd x && A=1 /usr/bin/sbatch job.sh", True),
        ("sh -c 'for s in 1 2; do sbatch job.sh $s; done'", True),
        ("id=$(sbatch --parsable job.sh)", True),
        ('id="$(sbatch --parsable job.sh)"', True),
        ("ls *.sh | xargs -n1 sbatch", True),
        ("timeout 60 sbatch job.sh", True),
        ("/usr/bin/env sbatch job.sh", True),
        ("cd x\nsbatch job.sh", True),
        ("taskset -c 0 bash -c 'sbatch job.sh'", True),
        ("parallel 'sbatch {}' ::: a.sh", True),
        ("mkdir sbatch && uv run t.py --launcher sbatch", False),
        ("sbatch --wait job.sh", False),
        ("python t.py --launcher sbatch", False),
        ("timeout 1h ./t.sh --launcher sbatch", False),
        ("./in_env.sh sbatch job.sh", True),
        ("xargs -a jobs.sh -r sbatch", True),
        ("command -v sbatch; ls logs/sbatch; python t.py", False),
        ("cat job.sh | command sbatch", True),
    ],
)
def test_a_line_that_submits_a_job(line, leaves):
    assert leaves_a_job_behind(line) == leaves


def test_a_line_that_submits_a_job_is_the_agents_to_correct(lab, bench):
    issue = bench.issue(runs="sbatch job.sh")
    result = bench.run(issue, None, "--all --gpus 1")
    lab.sweep()
    assert (result.code, "--slurm" in result.err, bench.steps(issue), issue.needs_decision) == (1, True, [], False)


@pytest.mark.parametrize(
    "line",
    [
        "srun --gres=gpu:8 t",
        "salloc -G8 srun t",
        "sbatch -W --gpus 8 job.sh",
        "sbatch --wait eight.sh",
        "sbatch --wait --parsable eight.sh",
        "sbatch --wait -p gpu --no-requeue eight.sh a",
        "id=$(sbatch -W -Q eight.sh)",
        "timeout 2h srun -N2 --gres gpu:4 ./t --gpus 99",
        "srun -G4 : -G4 t",
        "python t.py -m hydra/launcher=submitit_slurm hydra.launcher.gpus_per_node=8",
    ],
)
def test_this_machines_gpus_say_nothing_of_a_job_that_the_line_starts(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "eight.sh").write_text("#!/bin/sh\n#SBATCH --gres=gpu:8\n")
    assert find_gpus(line, {"CUDA_VISIBLE_DEVICES": "0", "PATH": ""}) is None
    for stated in (0, 7):
        with pytest.raises(SupervisorError, match=f"--gpus {stated}. Give --gpus 8 "):
            require_countable(line, stated)
    require_countable(line, 8)
    with pytest.raises(SupervisorError, match="leave out --devices"):
        Devices(["0", "1"], 2, None, {}).need(line, None)


@pytest.mark.parametrize("options", ["--gres=gpu:0 --nodes=40", "--gpus 0", "--gpus-per-node=a100:0"])
def test_a_line_that_asks_slurm_for_no_gpu_is_free(options):
    require_countable(f"srun {options} python prepare.py", 0)


def test_submitit_is_free_only_where_the_line_says_so():
    with pytest.raises(SupervisorError, match="--gpus 0"):
        require_countable(line := "python t.py -m hydra/launcher=submitit_slurm", 0)
    require_countable(f"{line} hydra.launcher.gpus_per_node=0", 0)


@pytest.mark.parametrize(
    "line",
    [
        "mpirun -np 16 -H a:8,b:8 python t.py",
        "horovodrun -H localhost:4,b:4 python t.py",
        "deepspeed --hostfile=h t.py",
        "deepspeed --num_nodes=12 t.py",
        "ssh a ./t",
    ],
)
def test_this_machines_gpus_say_nothing_of_other_hosts(line):
    assert find_gpus(line, {"CUDA_VISIBLE_DEVICES": "0", "PATH": ""}) is None


@pytest.mark.parametrize(
    ("detached", "waited"),
    [
        ("docker run -d --gpus all image; python t.py", "docker wait $(docker run -d --gpus all image)"),
        ("cd x && sudo podman run --name a -itd image", "podman run --rm image train -d data"),
        ("docker compose up --detach", "docker run -d redis && python t.py"),
    ],
)
def test_a_line_that_leaves_its_work_in_a_container_is_refused(detached, waited):
    with pytest.raises(SupervisorError, match="detaches a container"):
        require_countable(detached, None)
    require_countable(waited, None)


def test_a_process_that_sets_its_title_is_told_to_keep_its_environment(bench):
    assert bench.run(bench.issue(), "echo $SPT_NOENV").out == "1\n"


SETS_IN_PYTHON = """python3 -c 'import os; os.environ["CVD"] = "%s"'"""
WORKERS = """python3 -c '
import os, time
os.environ["CVD"] = "3"
for rank in %s:
    if rank == "parent" or not os.fork():
        os.environ["CVD"] = "2" if rank == "parent" else rank
        time.sleep(5)
        break'"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "script", "gpus"),
    [
        ("--gpus 0", "export CVD=0,1,2; timeout 9 sleep 3", 3),
        ("--devices 0", "export CVD=0,1,2; python3 -c 'import time; time.sleep(3)'", 3),
        ("--devices 0", SETS_IN_PYTHON % "0,1,2,3,4,5", 4),
        ("--gpus 1", SETS_IN_PYTHON % "1,2,3", 1),
        ("--devices 0", WORKERS % '["0", "1", "parent"]', 3),
        ("--devices 0", WORKERS % '["2", "parent"]', 1),
    ],
    ids=["exported", "exported to Python", "no more than there are", "fewer than it was given", "workers", "changed"],
)
def test_a_script_that_takes_more_gpus_than_it_was_given_is_charged_for_them(bench, options, script, gpus):
    (bench.directory / "t.sh").write_text(script.replace("CVD", "CUDA_VISIBLE_DEVICES"))
    issue, cluster = bench.issue(runs="sh t.sh"), Cluster(bench)
    cluster.stub("nvidia-smi", "printf 'GPU %s: A100\\n' 0 1 2 3")
    bench.run(issue, None, f"--all --estimate 1h {options}", PATH=cluster.path, CUDA_VISIBLE_DEVICES="0,1,2,3")
    (step,) = bench.steps(issue)
    assert (step["state"], step["gpus"]) == ("succeeded", gpus)


@pytest.mark.slow
def test_gpus_that_a_script_takes_are_reserved_while_it_runs(bench):
    (bench.directory / "t.sh").write_text("export CUDA_VISIBLE_DEVICES=0,1,2; timeout 60 sleep 60")
    bench.imported(issue := bench.issue("1 GPU hours"), "name,hours,gpus\na,0.999,1\n")
    (cluster := Cluster(bench)).stub("nvidia-smi", "printf 'GPU %s: A100\\n' 0 1 2 3")
    result = bench.run(issue, "sh t.sh", "--gpus 0 --estimate 1h --hard-limit", PATH=cluster.path)
    assert (result.code, bench.steps(issue)[-1]["error"]) == (2, "stopped at its limit")
