"""Which of MLflow's values are a launch's own. `tests/integration/test_training.py` has the real MLflow."""

import shlex
import time
from pathlib import Path

import pytest

from supervisor.runs.ownership import Ownership, Trail
from supervisor.runs.reading import read_outputs
from tests.runs.test_outputs import Launch

pytestmark = pytest.mark.slow

FILE_STORE = """
import json, os, time
from pathlib import Path
from types import SimpleNamespace as Item

class FileStore:
    root_directory = "mlruns"
    def _append(self, run_id, name, text):
        (path := Path("mlruns", "0", run_id, name)).parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text)
    def create_run(self, run_id):
        self._append(run_id, "meta.yaml", f"run_id: {run_id}\\nstatus: 3")
        for tag, value in json.loads(os.environ["MLFLOW_RUN_CONTEXT"]).items():
            self._append(run_id, f"tags/{tag}", value)
    def get_run(self, run_id):
        return Item(data=Item(params={path.name: "" for path in Path("mlruns", "0", run_id).glob("params/*")}))
    def log_metric(self, run_id, metric):
        self._append(run_id, f"metrics/{metric.key}", f"{int(time.time() * 1000)} {metric.value} {metric.step}\\n")
    def log_param(self, run_id, param):
        self._append(run_id, f"params/{param.key}", param.value)
    log_batch = None

store = FileStore()
def log(key, value, step=0):
    store.log_metric("a", Item(key=key, value=value, step=step))
def param(key, value):
    store.log_param("a", Item(key=key, value=value))
"""


def python(code):
    return shlex.join(["python", "-c", f"from mlflow.store.tracking.file_store import *; {code}"])


@pytest.fixture
def first(tmp_path, monkeypatch):
    (folder := tmp_path / "project" / "mlflow" / "store" / "tracking").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    Path("mlflow/__init__.py").touch()
    (folder / "file_store.py").write_text(FILE_STORE)
    return Launch("1", python("store.create_run('a'); param('lr', '0.1'); log('acc', 0.5, 9); log('base', 0.1)")).run()


def test_a_resumed_run_has_what_it_logged_even_at_a_lower_step_and_then_what_the_run_had(first):
    found = Launch("2", python("log('acc', 0.4, 3)")).run().end()
    assert found.metrics == {"acc": 0.4, "base": 0.1}
    assert found.config == {"lr": "0.1"}


@pytest.mark.parametrize("code", ["store.get_run('a')", "param('note', 'seen')"])
def test_a_script_that_logs_no_metric_to_an_old_run_gets_none_of_its_values(first, code):
    found = Launch("2", python(code)).run().end()
    assert found.metrics == {}
    assert "lr" not in found.config


def test_a_launch_does_not_take_the_run_that_another_resumes_meanwhile(first):
    idle = Launch("2", python("store.get_run('a')")).run()
    assert Launch("3", python("log('acc', 0.9, 10)")).run().end().metrics["acc"] == 0.9
    assert idle.end().metrics == {}


def test_a_param_from_an_earlier_launch_does_not_hide_what_this_one_was_told(first):
    parse = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--lr'); p.parse_args(); log('acc', 1)"
    assert Launch("2", f"{python(parse)} --lr 0.5").run().end().config == {"lr": "0.5"}


def test_a_metric_that_another_launch_logged_to_the_run_at_the_same_time_is_left_out(first):
    inner = Launch("3", python("log('acc', 0.7, 11); log('test', 0.6)"))
    probe = f"PYTHONPATH={inner.folder}/.supervisor {inner.command}"
    Path("inner.sh").write_text(probe)
    found = Launch("2", python("log('acc', 0.8, 10); os.system('sh inner.sh'); log('loss', 2)")).run().end()
    assert found.metrics == {"loss": 2, "base": 0.1}
    assert "at the same time: acc." in found.warnings[0]
    assert inner.end().metrics == {"test": 0.6, "base": 0.1}


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"], ids=["exits", "is killed"])
def test_a_job_that_is_read_later_has_nothing_that_was_logged_after_it(first, ending):
    job = Launch("2", python(f"log('acc', 0.6, 10); {ending}")).run()
    end = time.time() - 1  # Slurm cuts off the fraction of a second
    Launch("3", python("log('acc', 0.9, 20); log('test', 1); param('more', '1')")).run()
    (found,) = read_outputs(Ownership(Trail(job.folder), job.start - 1, end))
    assert found.metrics == {"acc": 0.6, "base": 0.1}
    assert found.config == {"lr": "0.1"}


def test_a_runs_own_metric_counts_and_not_that_of_a_run_nested_in_it(first):
    code = "store.create_run('b'); store.create_run('c'); store._append('c', 'tags/mlflow.parentRunId', 'b')"
    logs = "[store.log_metric(run, Item(key='acc', value=acc, step=0)) for run, acc in (('b', 0.9), ('c', 0.2))]"
    found = Launch("2", python(f"{code}; {logs}")).run().end()
    assert (found.metrics, found.warnings) == ({"acc": 0.9}, [])
