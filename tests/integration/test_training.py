"""Unmodified scripts train a small model. Each recorded value must equal what the tool's own reader gives."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs.bench import bench
from tests.runs.test_job_script import Cluster
from tests.runs.test_outputs import Launch

__all__ = ["bench"]
TOOLS = Path(__file__).parents[2] / ".tools" / "mlflow" / "bin"
PYTHON = str(TOOLS / "python")
QUIET = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
QUIET |= {"DO_NOT_TRACK": "true", "OPENBLAS_NUM_THREADS": "1"}
SCALARS = """
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray
def last(folder):
    events = EventAccumulator(folder).Reload()
    tags = events.PluginTagToContent("scalars")
    return {tag: make_ndarray(events.Tensors(tag)[-1].tensor_proto).item() for tag in tags}
answer = [last(folder) for folder in sys.argv[1:]]
"""
MLFLOW_RUNS = """
import mlflow
mlflow.search_runs().to_csv("export.csv", index=False)
answer = {run.info.run_name: run.data.metrics for run in mlflow.search_runs(output_format="list")}
"""


@pytest.fixture
def env(bench, tmp_path):
    shutil.copytree(Path(__file__).with_name("training"), bench.directory, dirs_exist_ok=True)
    return QUIET | {"HOME": str(tmp_path)}


def ask(env, code, *arguments):
    argv = [PYTHON, "-c", f"import json, sys\n{code}\nprint(json.dumps(answer))", *map(str, arguments)]
    return json.loads(subprocess.check_output(argv, env=env | {"PATH": os.defpath}).splitlines()[-1])


def train(bench, env, issue, *argv, code=0):
    result = bench.lab.agent.cli("run", "--issue", issue, "--gpus", 2, "--estimate", "5m", "--", *argv, **env)
    assert result.code == code, result.err
    return bench.listed(issue)["runs"]


def hydra_study(bench):
    spec = {"Arms": "plain: optim=sgd\nheavy: optim=heavy", "Controlled": "lr=0.1\nseed in 1,2"}
    return bench.study("true", **spec)


@pytest.mark.parametrize("python", [[PYTHON], ["env", "PYTHONPATH=.", PYTHON]], ids=["probed", "unprobed"])
def test_each_job_of_a_hydra_multirun_is_a_run(lab, bench, env, python):
    study, issue = hydra_study(bench)
    runs = train(bench, env, issue, *python, "with_hydra.py", "-m", "optim=sgd,heavy", "seed=range(1,3)")
    by_job = {(run["config"]["optim"], run["config"]["seed"]): run["metrics"] for run in runs}
    own = ask(env, SCALARS, *sorted(bench.directory.glob("multirun/*/*/*/seed-*")))
    assert len(runs) == len({each["val/loss"] for each in own}) == 4
    for job, scalars in zip([("sgd", 1), ("sgd", 2), ("heavy", 1), ("heavy", 2)], own, strict=True):
        assert {name: by_job[job][name] for name in ("val/loss", "acc")} == scalars
    (launch,) = (run for run in runs if run["exit_code"] == 0)
    assert bench.listed(issue)["gpu_hours"] == pytest.approx(2 * (launch["end"] - launch["start"]) / 3600)
    results = lab.agent.cli("results", study, "--json").json
    assert [(arm["name"], arm["n"]) for arm in results["arms"]] == [("plain", 2), ("heavy", 2)]
    assert results["findings"] == []


def test_one_failed_job_fails_the_launch_and_not_the_other_jobs(bench, env):
    runs = train(bench, env, bench.issue(), PYTHON, "with_hydra.py", "-m", "seed=-1,1", "pause=1.5", code=1)
    assert {run["config"]["seed"]: run["state"] for run in runs} == {-1: "failed", 1: "succeeded"}
    assert {run["config"]["seed"]: "acc" in run["metrics"] for run in runs} == {-1: False, 1: True}


def test_hydra_runs_that_share_a_folder_keep_their_own_config_and_metrics(lab, bench, env):
    issue = bench.issue()
    launch = [sys.executable, "-m", "supervisor", "run", "--issue", str(issue), "--gpus=1", "--estimate=5m", "--"]
    argv = [*launch, PYTHON, "with_hydra.py", "hydra.run.dir=shared", "pause=2"]
    launchers = [subprocess.Popen([*argv, f"seed={seed}"], env=lab.agent.env | env) for seed in (1, 2, 3)]
    assert [launcher.wait() for launcher in launchers] == [0, 0, 0]
    runs = sorted(bench.listed(issue)["runs"], key=lambda run: run["name"])
    assert [run["config"]["seed"] for run in runs] == [1, 2, 3]
    own = ask(env, SCALARS, *(f"shared/seed-{seed}" for seed in (1, 2, 3)))
    assert [run["metrics"]["val/loss"] for run in runs] == [scalars["val/loss"] for scalars in own]


@pytest.mark.parametrize("argv", [["with_hydra.py", "optim.lr=0.5", "pause=600"], ["with_wandb.py", "0.5", "600"]])
def test_a_run_is_stopped_once_its_tool_has_a_config_that_breaks_the_spec(lab, bench, env, argv):
    _, issue = hydra_study(bench)
    (run,) = train(bench, env, issue, PYTHON, *argv, code=2)
    assert (run["state"], run["config"]["lr"]) == ("cancelled", 0.5)
    lab.sweep()
    assert issue.needs_decision


def test_wandb_offline(bench, env, tmp_path):
    (run,) = train(bench, env, bench.issue(), PYTHON, "with_wandb.py", "0.1", "0")
    (log,) = (tmp_path / "state").rglob("run-*.wandb")
    own = ask(env, "from model import train\nanswer = list(train(1, 0.1))")
    shown = subprocess.check_output([TOOLS / "wandb", "leet", "summary", "--keys", "val/loss,acc", log], env=env)
    summary = json.loads(shown)["summary"]
    assert run["config"] == {"lr": 0.1, "epochs": 3, "data.seed": 1}
    assert run["metrics"]["val/loss"] == summary["val/loss"] == own[-1]["val/loss"]
    assert run["metrics"]["acc.max"] == summary["acc"]["max"] == max(epoch["acc"] for epoch in own)
    assert len(run["metrics"]) == 152


def test_tensorboard(bench, env):
    (run,) = train(bench, env, bench.issue(), PYTHON, "with_tensorboard.py")
    first, second, last = ask(env, SCALARS, "logs/first", "logs/second", *bench.directory.glob("logs/summary/*/"))
    assert run["metrics"] == {"first/loss": first["loss"], "second/loss": second["loss"], "acc": last["acc"]}
    assert run["config"] == {"lr": 0.1, "optim": "sgd", "bias": False, "env_id": "CartPole-v1"}


@pytest.mark.parametrize("uri", ["sqlite:///mlflow.db", "mlruns"])
def test_mlflow_with_no_server(lab, bench, env, uri):
    issue, env = bench.issue(), env | {"MLFLOW_ALLOW_FILE_STORE": "true"}
    store = {"MLFLOW_TRACKING_URI": uri}
    for seed in (1, 2):
        # The database is MLflow's default.
        runs = train(bench, env | (store if uri == "mlruns" else {}), issue, PYTHON, "with_mlflow.py", "--seed", seed)
    launches = [run for run in runs if run["id"].startswith("run:")]
    own = ask(env | store, MLFLOW_RUNS)
    assert [run["metrics"] for run in launches] == [own["seed-1"], own["seed-2"]]
    assert launches[1]["config"] == {"seed": 2, "lr": "0.1"}
    hours = sum(run["gpu_hours"] for run in launches)
    assert "Recorded" in lab.agent.cli("runs", "sync", **store).out
    assert "Nothing new" in bench.imported(issue, Path("export.csv").read_text()).out
    listed = bench.listed(issue)
    assert listed["gpu_hours"] == pytest.approx(hours)
    assert [run["metrics"] for run in listed["runs"] if run["id"].startswith("mlflow:")] == [
        own["seed-1"],
        own["seed-2"],
    ]
    assert lab.agent.cli("results", issue, "--json").json["arms"][0]["n"] == 2


@pytest.mark.parametrize("uri", ["sqlite:///mlflow.db", "mlruns"])
def test_a_run_of_mlflows_that_two_launches_logged_to_is_read_as_each_left_it(env, uri):
    """Both are read at the end, as a sync reads Slurm's jobs."""
    env |= {"MLFLOW_ALLOW_FILE_STORE": "true", "MLFLOW_TRACKING_URI": uri}
    first = Launch("1", f"{PYTHON} resuming_mlflow.py --epochs 2").run(**env)
    run_id, own = json.loads(Path("after-2").read_text())
    second = Launch("2", f"{PYTHON} resuming_mlflow.py --epochs 5").run(**env, MLFLOW_RUN_ID=run_id).end()
    assert second.metrics == json.loads(Path("after-5").read_text())[1] != own
    assert second.config == {"lr": "0.1", "epochs": 5, "reached_2": "True", "reached_5": "True"}
    assert first.end().metrics == own
    assert first.end().config == {"lr": "0.1", "epochs": "2", "reached_2": "True"}


def test_wandb_resumes_the_run_that_crashed_as_it_would_alone(env):
    script = "import wandb; run = wandb.init(resume='auto'); run.log({{'acc': {}}}); run.finish(exit_code=1)"
    launches = (Launch(str(acc), shlex.join([PYTHON, "-c", script.format(acc)])) for acc in (1, 2))
    assert [launch.run(**env).end().metrics for launch in launches] == [{"acc": 1}, {"acc": 2}]
    first, second = Path("wandb").glob("offline-*/run-*.wandb")
    assert first.name == second.name


def test_two_runs_create_one_mlflow_store(lab, bench, env):
    issue = bench.issue()
    launch = [sys.executable, "-m", "supervisor", "run", "--issue", str(issue), "--gpus=1", "--estimate=5m", "--"]
    argv = [*launch, PYTHON, "with_mlflow.py", "--seed"]
    launchers = [subprocess.Popen([*argv, seed], env=lab.agent.env | env) for seed in "12"]
    assert [launcher.wait() for launcher in launchers] == [0, 0]
    recorded = {f"seed-{run['name'][-1]}": run["metrics"] for run in bench.listed(issue)["runs"]}
    assert recorded == ask(env | {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}, MLFLOW_RUNS)


@pytest.mark.parametrize(("task", "options"), [("", ""), ("3", "--sbatch=--array=3")])
def test_the_tools_of_a_slurm_job_are_read(bench, env, tmp_path, task, options):
    cluster, issue = Cluster(bench), bench.issue()
    scripts = ("with_mlflow.py --seed 1", "with_tensorboard.py", "with_wandb.py 0.1 0")
    exports = shlex.join(["export", *map("=".join, env.items())])
    cluster.submit(issue, " && ".join([exports, *(f"{PYTHON} {script}" for script in scripts)]), options)
    run = cluster.run_job(issue, task)
    (home,) = (path.parent / task for path in (tmp_path / "state").rglob("submit.sh"))
    own = ask(env | {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}, MLFLOW_RUNS)["seed-1"]
    own["first/loss"] = ask(env, SCALARS, "logs/first")[0]["loss"]
    assert {name: run["metrics"][name] for name in own} == own
    assert (run["metrics"]["layer/149"], len([*home.glob("wandb/offline-*/run-*.wandb")])) == (149, 1)
