import msgspec
import pytest

from supervisor.model.run_config import MlflowConfig
from supervisor.runs.listing import total
from supervisor.runs.sources.mlflow import RunTree, fetch
from supervisor.runs.sources.mlflow_api import MlflowRun, MlflowUnknown
from tests.runs.tracking_server import START
from tests.runs.tracking_server import mlflow_run as run

PASSWORD = {"MLFLOW_TRACKING_USERNAME": "a", "MLFLOW_TRACKING_PASSWORD": "b"}
TOKEN = {"MLFLOW_TRACKING_TOKEN": "t"}


@pytest.mark.parametrize(
    ("env", "header"),
    [
        (TOKEN, "Bearer t"),
        (TOKEN | PASSWORD, "Basic YTpi"),
        (TOKEN | PASSWORD | {"MLFLOW_TRACKING_URI": "http://127.0.0.1:1"}, None),
    ],
)
def test_credentials_go_only_to_the_server_that_they_are_for(mlflow, env, header):
    fetch(mlflow.uri, MlflowConfig(), env)
    assert {headers["authorization"] for headers in mlflow.headers} == {header}


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([(401, "")], "Set MLFLOW_TRACKING_TOKEN"),
        ([(200, "<html>")], "login page"),
        ([None, (200, '{"next_page_token": "x"}'), (400, "")], "answered 400"),
        ([None, *[(200, '{"next_page_token": "x"}')] * 2], "same page twice"),
    ],
)
def test_a_partial_answer_is_no_answer(mlflow, answers, message):
    mlflow.answers = answers
    with pytest.raises(MlflowUnknown, match=message) as error:
        fetch(mlflow.uri.replace("//", "//me:hunter2@"), MlflowConfig(), {})
    assert "hunter2" not in str(error.value)


def test_a_passing_failure_is_tried_again_and_a_missing_experiment_is_named(mlflow):
    mlflow.add("a", 1)
    mlflow.answers = [(503, "")]
    assert len(fetch(mlflow.uri, MlflowConfig(), {})) == 1
    with pytest.raises(MlflowUnknown, match="no experiment typo"):
        fetch(mlflow.uri, MlflowConfig(experiments=("typo",)), {})


LOGGED = [{"key": "loss", "value": 1, "timestamp": (START + 3600) * 1000}]


@pytest.mark.parametrize(
    ("runs", "hours_later", "expected"),
    [
        ([run("a", None, "RUNNING", gpus=2)], 3, (6, 0)),
        ([run("a", 1, "RUNNING", gpus=2)], 3, (6, 0)),
        ([run("a", None, "RUNNING", metrics=LOGGED, gpus=2)], 900, (2, 0)),
        ([run("a", None, "RUNNING", gpus=2)], 900, (48, 0)),
        ([run("a", 1, params={"gpus": 2})], 9, (2, 0)),
        ([run("a", 1, gpus="many")], 9, (0, 1)),
        ([run("a", 2), run("b", 1, parent="a")], 9, (0, 1)),
        ([run("a", 2, gpus=0), run("b", 1, parent="a")], 9, (0, 1)),
        ([run("a", 2, gpus=1), run("b", 2, parent="a", gpus=4), run("c", 1, parent="b", gpus=4)], 9, (8, 0)),
        ([run("a", None, "RUNNING", gpus=4), run("b", 1, parent="a", gpus=4)], 2, (8, 0)),
        ([run("a", None, "RUNNING", gpus=1), run("b", 1, parent="a", gpus=8)], 2, (8, 0)),
        ([run("a", 2), run("b", 1, parent="a", gpus=1), run("c", 1, parent="a")], 9, (1, 1)),
        ([run("a", 1, parent="b", gpus=1), run("b", 1, parent="a", gpus=1)], 9, (2, 0)),
    ],
)
def test_gpu_hours_and_the_number_of_runs_whose_hours_are_unknown(runs, hours_later, expected):
    runs = msgspec.convert(runs, list[MlflowRun], strict=False)
    runs[0].data.tags += msgspec.convert(run("", 0, issue=5), MlflowRun, strict=False).data.tags
    now = START + hours_later * 3600
    assert total(RunTree(runs, MlflowConfig(), now).steps("lab/demo")[5], now) == expected


@pytest.mark.parametrize(("tag", "jobs"), [("7", ["7"]), ("7_1, 8_1", ["7_1", "8_1"]), ("[7, 8]", ["7", "8"])])
def test_the_job_tag_may_list_several_jobs(tag, jobs):
    tree = RunTree([msgspec.convert(run("a", 1, slurm_job_id=tag), MlflowRun, strict=False)], MlflowConfig(), START)
    assert tree.step("a").aliases == tuple(f"mlflow:a in slurm:{job}" for job in jobs)
