"""Files that overlap or reuse ids, and the exports of W&B and MLflow."""

import io
import itertools
import shlex
import time

import pytest

from supervisor.model.amounts import Amounts
from supervisor.model.errors import Unreadable
from supervisor.model.records import State, Step
from supervisor.rules.budget.nesting import flattened, recorded_gpu_hours
from supervisor.rules.budget.steps import cost
from supervisor.runs.reconcile import new_or_changed, not_under_way
from supervisor.runs.sources.files.read import read_export
from supervisor.runs.sources.files.values import Hints
from tests.runs.bench import until


@pytest.fixture
def zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


def read(text, **hints):
    return read_export(io.BytesIO(text.encode()), Hints(**hints)).steps


def hours_after(*imports):
    """Everything is imported twice, and the second time must add nothing."""
    recorded = {}
    for steps in imports:
        recorded |= {step.id: step for step in new_or_changed(steps, list(recorded.values()))}
    assert [new_or_changed(steps, list(recorded.values())) for steps in imports] == [[]] * len(imports)
    return sum(map(recorded_gpu_hours, recorded.values()))


@pytest.mark.parametrize(
    ("header", "first", "second", "hours"),
    [
        ("id,name,hours,gpus", "1,lora,10,4", "1,full,5,4", 60),
        ("id,name,hours,gpus", "1,lora,10,4", "1,full,10,4", 80),
        ("id,name,hours,gpus", "1,train,10,4", "1,train,5,4", 60),
        ("id,hours,gpus,config.seed", "1,10,4,1", "1,10,4,2", 80),
        ("id,name,start,hours,gpus", "1,lora,2025-03-14,10,4", "1,full,2025-03-14,5,4", 60),
        ("name,start,hours,gpus", "t,2025-03-14 09:00,1,1", "t,2025-03-14 11:00,1,1", 2),
        ("id,name,hours,gpus,state", "1,lora,5,4,running", "1,lora,10,4,done", 40),
        ("id,hours,gpus,state", "1,10,4,running", "1,5,4,done", 60),
        ("id,hours,gpus,state", "1,5,4,done", "1,10,4,running", 60),
        ("id,start,hours,gpus", "1,2025-03-14,10,4", "1,2025-03-14,5,4", 60),
        ("Job ID,name,hours,gpus", "1,lora,10,4", "1,full,10,4", 80),
        ("JobID,JobName,hours,gpus", "1,finetune-+,10,4", "1,finetune-lora,10,4", 40),
    ],
)
def test_two_files_with_one_id(header, first, second, hours):
    assert hours_after(read(f"{header}\n{first}"), read(f"{header}\n{second}")) == hours


@pytest.mark.parametrize("start", ["2025-03-14 09:30", "14 March 2025 9:30 am", "45730.4", "2025-03-14T09:30+01:00"])
@pytest.mark.parametrize("header", ["id", "name"])
def test_one_file_under_two_time_zones(zone, header, start):
    imports = []
    for name in ("UTC", "Asia/Kolkata", "America/Los_Angeles"):
        zone(name)
        imports.append(read(f"{header},start,hours,gpus,config.seed\na,{start},1,2,1\na,{start},1,2,2"))
    assert hours_after(*imports) == 4


@pytest.mark.parametrize("gpus", [1, 4, 0, None])
def test_a_row_with_no_start_still_takes_time(gpus):
    assert cost(read("name,elapsed\ntrain,10:00:00", gpus=gpus)).seconds == 36000


def test_a_remote_licence_is_no_gpu():
    (step,) = read("JobID|Elapsed|AllocTRES\n1|01:00:00|gres/gpu=2,license/x_net@slurmdb=1")
    assert step.gpus == 2


def test_a_wandb_export():
    first, second = read(
        '"Name","State","Notes","Created","Runtime","Sweep","GPU Count","loss_scale","lr","name","_step","acc","top5"\n'
        '"calm-sun-1","finished","-","2025-03-14T09:30:00.000Z","7200","","8","2","0.1","x","9","0.91","0.99"\n'
        '"warm-sea-2","crashed","-","2025-03-14T09:30:00.000Z","60","","8","2","-","x","1","",""\n',
        gpus=2,
    )
    assert (first.name, first.start, recorded_gpu_hours(first)) == ("calm-sun-1", 1741944600, 4)
    assert first.config == {"loss_scale": "2", "lr": "0.1", "name": "x"}
    assert first.metrics == {"acc": 0.91, "top5": 0.99}
    assert (second.state, second.metrics, "lr" in second.config) == ("failed", {}, False)


@pytest.mark.parametrize(("settings", "metrics"), [("bits,lr,seed,width", {"bytes", "test_acc"}), ("lr", {"test_acc"})])
def test_a_wandb_summary_need_not_start_with_a_known_metric(settings, metrics):
    cells = ",".join("1" for _ in settings.split(","))
    (step,) = read(f"Name,Created,Runtime,Sweep,{settings},bytes,test_acc\na,2025-03-14T09:30:00Z,60,,{cells},8,0.5")
    assert step.metrics.keys() == metrics


def test_a_wandb_export_with_moved_columns_takes_the_names_of_its_metrics():
    text = "Name,Created,Runtime,val_loss,lr,hits,loss\na,2025-03-14T09:30:00Z,60,0.5,0.1,7,hinge"
    (step,) = read(text, metrics=("hits",))
    assert (step.config, step.metrics) == ({"lr": "0.1", "loss": "hinge"}, {"val_loss": 0.5, "hits": 7})


@pytest.mark.parametrize("width", [32, 1])
@pytest.mark.parametrize("childs_gpus", ["4.0", ""])
def test_an_mlflow_export_counts_nested_runs_once(width, childs_gpus):
    parent, day = "a" * width, "2025-03-14 {}:00:00.000000+00:00".format
    steps = read(
        "run_id,status,start_time,end_time,params.lr,tags.gpus,tags.mlflow.parentRunId\n"
        f"{'b' * width},FINISHED,{day(10)},{day(11)},0.1,{childs_gpus},{parent}\n"
        f"{'c' * width},FINISHED,{day(11)},{day(12)},0.2,{childs_gpus},{parent}\n"
        f"{parent},FINISHED,{day(10)},{day(12)},,4,\n"
    )
    assert hours_after(steps) == 8
    assert [run.config["lr"] for run in flattened(steps)] == ["0.1", "0.2"]


def test_exports_that_a_spreadsheet_saved_again():
    day = "2025-03-14 {}:00".format
    steps = read(
        "Run Id;Start Time;End Time;METRICS.acc;TAGS.GPUS;Tags.Mlflow.Parent Run Id\n"
        f"b;{day(10)};{day(11)};0,5;4,0;a\na;{day(10)};{day(12)};;4,0;\n"
    )
    assert hours_after(steps) == 8
    assert hours_after(read(f"Name;Created;Runtime;gpus\na;{day(10)};1\xa0800;2")) == 1


def test_report_names_a_wandb_exports_metrics(lab, bench):
    issue = bench.issue(Report="hits")
    bench.imported(issue, "Name,Created,Runtime,gpus,lr,hits\na,2025-03-14T09:30:00Z,3600,2,0.1,7")
    (run,) = bench.listed(issue)["runs"]
    assert (run["gpu_hours"], run["config"], run["metrics"]) == (2, {"lr": "0.1"}, {"hits": 7})


@pytest.mark.parametrize(
    ("uri", "why"), [("sqlite:///mlflow.db", "does not exist"), ("databricks", "no http(s) address")]
)
def test_a_store_that_cannot_be_read_is_an_error(lab, bench, uri, why):
    result = lab.agent.cli("runs", "sync", MLFLOW_TRACKING_URI=uri)
    assert result.code == 1
    assert why in result.err


@pytest.mark.parametrize(
    "text",
    [
        *(f"id,gpu_hours,metrics.loss,metrics.acc,metrics.f1\na,1,{cell},0.5," for cell in ("NaN", "-inf")),
        '{"id": "a", "gpu_hours": 1, "metrics": {"loss": Infinity, "acc": 0.5, "f1": null}}',
        "Name,Created,Runtime,gpus,loss,acc,f1\na,2025-03-14T09:30:00Z,3600,1,NaN,0.5,-",
    ],
)
def test_an_imported_metric_that_is_not_finite_has_diverged(bench, text):
    issue = bench.issue()
    (shown,) = bench.imported(issue, text, "--json").json["runs"]
    (run,) = bench.listed(issue)["runs"]
    assert run["metrics"] == shown["metrics"] == {"acc": 0.5}
    assert run["diverged"] == shown["diverged"] == ["loss"]
    assert "Nothing new" in bench.imported(issue, text).out


def test_a_later_report_adds_that_a_metric_diverged(bench):
    issue = bench.issue()
    for loss in ("", "nan"):
        bench.imported(issue, f"id,gpu_hours,metrics.loss\na,1,{loss}")
    assert [run["diverged"] for run in bench.listed(issue)["runs"]] == [["loss"]]


@pytest.mark.slow
def test_a_wandb_export_adds_only_the_runs_that_no_launch_recorded(bench):
    issue = bench.issue()
    bench.run(issue, """cd $RUN_DIR; echo '{"lr": 0.1}' >config.json; echo '{"acc": 0.5}' >metrics.json""")
    (launch,) = bench.listed(issue)["runs"]
    rows = [("other", 0, 0.2, 0.5), ("own", 0, 0.1, 0.5), ("twin", 1, 0.1, 0.5), ("before", -3600, 0.1, 0.5)]
    lines = (f"{name},{launch['start'] + shift:.0f},1,1,{lr},{acc}" for name, shift, lr, acc in rows)
    text = "\n".join(["Name,Created,Runtime,gpus,lr,acc", *lines])
    assert ["Left out 1 run" in bench.imported(issue, text).err for _ in range(2)] == [True, True]
    assert {run["name"] for run in bench.listed(issue)["runs"]} == {launch["name"], "other", "twin", "before"}


@pytest.mark.slow
@pytest.mark.parametrize(("state", "acc"), [("running", 0.3), ("finished", 0.5)])
def test_a_wandb_row_waits_for_the_end_of_the_launch_that_it_may_be_of(bench, state, acc):
    issue = bench.issue()
    script = """touch begun; until [ -e go ]; do sleep 0.05; done
    cd $RUN_DIR; echo '{"lr": 0.1}' >config.json; echo '{"acc": 0.5}' >metrics.json"""
    launcher = bench.spawn(issue, script)
    until((bench.directory / "begun").exists)
    (launch,) = bench.listed(issue)["runs"]
    rows = (f"{name},{state},{launch['start']:.0f},1,1,{lr},{acc}" for name, lr in [("own", 0.1), ("other", 0.2)])
    text = "\n".join(["Name,State,Created,Runtime,gpus,lr,acc", *rows])
    assert "Left out 2 runs that may belong to a launch" in bench.imported(issue, text).err
    (bench.directory / "go").touch()
    assert launcher.wait() == 0
    bench.imported(issue, text)
    assert {run["name"] for run in bench.listed(issue)["runs"]} == {launch["name"], "other"}


@pytest.mark.parametrize("start", [1741944600, None])
def test_only_rows_that_fit_an_unfinished_launch_wait_for_it(start):
    launch = Step("run:a", State.RUNNING, name="python t.py -m --batch-size 8 seed=1,2", start=start)
    rows = read(
        "Name,Created,Runtime,batch_size,seed\n"
        "one,1741944700,60,8,1\ntwo,1741944700,60,8,2\nknown,1741944700,60,8,2\n"
        "other,1741944700,60,16,1\nbefore,1741940000,60,8,1"
    )
    left = not_under_way(rows, [launch, rows[2]], {"run:a": 1741944600})
    assert [row.name for row in left] == ["known", "other", "before"]


@pytest.mark.parametrize(
    "text",
    [
        "run_id,status,start_time,end_time,tags.supervisor.run\n{id},FINISHED,1741944700,1741948300,run:a",
        "run_id,status,start_time,end_time,tags.supervisor.run\n{id},RUNNING,1741944700,,run:a",
        "Start Time,Duration,Run ID,Source Type,Status,lr,supervisor.run\n1741944700,1.0h,{id},LOCAL,FINISHED,1,run:a",
        "JobID|Start|End|State|AllocTRES\n7|1741944600|1741948200|COMPLETED|gres/gpu=2",
    ],
)
def test_mlflow_and_sacct_add_no_hours_to_an_unfinished_launch_that_they_report(text):
    launch = Step("run:a", State.RUNNING, aliases=("run:a in slurm:7",), start=1741944600, gpus=2, estimate=Amounts(2))
    (step,) = new_or_changed(read(text.format(id="b" * 32), gpus=2, saved=1741948300), [launch])
    assert recorded_gpu_hours(step) == 0


@pytest.mark.parametrize(
    ("key", "value"),
    [("metric.goal", "minimize"), ("gpu", "0"), ("gpu", "3"), ("gpus", "[0,1]"), ("gpus", "-1"), ("start_time", "5")],
)
def test_a_wandb_setting_is_not_taken_for_a_column_of_ours(key, value):
    (step,) = read(
        f'Name,Agent,Notes,Tags,Created,Runtime,{key},metrics/mAP\na,x1,-,,2025-03-14T09:30:00Z,3600,"{value}",0.5',
        gpus=2,
    )
    assert (recorded_gpu_hours(step), step.config, step.metrics) == (2, {key: value}, {"metrics/mAP": 0.5})


@pytest.mark.parametrize("text", ['"Name","model","acc"\n"a","gcn","0.7"', '"Step","a - loss"\n"0","2.5"'])
def test_a_wandb_export_with_no_runtime_says_what_to_export(text):
    with pytest.raises(Unreadable, match="export the table of runs with Created and Runtime"):
        read(text)


def test_a_wandb_export_may_have_its_end_time_in_place_of_created():
    (step,) = read("Name,Runtime,End Time,Notes,Tags,lr\na,3600,2025-03-14T10:30:00.000Z,-,,0.1", gpus=2)
    assert (step.start, recorded_gpu_hours(step), step.config) == (1741944600, 2, {"lr": "0.1"})


JOB = "JobIDRaw|JobID|Start|End|State|AllocTRES\n4712|4711_1|1741942800|1741953600|COMPLETED|gres/gpu=2"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("column", "job", "hours"),
    [
        ("slurm_job_id", "4712", 6),
        ("SLURM_JOBID", "4712.0", 6),
        ("slurm/job_id", "4711_1", 6),
        ("env.SLURM_JOB_ID", "4713", 10),
        ("slurm_job_id", "local", 10),
        ("slurm_array_job_id", "4712", 10),
        ("job_id", "4712", 10),
    ],
)
def test_a_wandb_row_that_names_its_job_counts_inside_it(order, column, job, hours):
    rows = read(f"Name,Created,Runtime,gpus,lr,{column},acc\na,2025-03-14T09:30:00Z,7200,2,0.1,{job},0.5")
    assert hours_after(*[rows, read(JOB)][::order]) == hours
    if hours == 6:
        assert (rows[0].config, rows[0].metrics) == ({"lr": "0.1"}, {"acc": 0.5})


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("day", "hours"), [(14, 6), (15, 10)])
def test_a_wandb_rows_end_time_shows_that_it_was_resumed_after_its_job(order, day, hours):
    row = f"Name,Created,Runtime,End Time,gpus,slurm_job_id\na,2025-03-14T09:30Z,7200,2025-03-{day}T11:30Z,2,4712"
    assert hours_after(*[read(row), read(JOB)][::order]) == hours


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize(("runtime", "hours"), [(36000, 26), (7200, 6)])
def test_a_wandb_row_that_outlasts_its_job_counts_beside_it_in_any_order(order, runtime, hours):
    row = f"Name,Created,Runtime,gpus,slurm_job_id,acc\na,2025-03-14T09:30:00Z,{runtime},2,4712,0.5"
    texts = (row, JOB, JOB.replace("1741953600|COMPLETED", "Unknown|RUNNING"))
    assert hours_after(*(read(texts[each]) for each in order)) == hours


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("start", "job", "hours", "warnings"), [(10, "", 10, 1), (12, "", 10, 0), (10, "4712", 6, 0)])
def test_an_import_warns_once_of_a_row_that_ran_during_a_job(lab, bench, order, start, job, hours, warnings):
    issue = bench.issue()
    rows = f"Name,Created,Runtime,gpus,slurm_job_id,acc\na,2025-03-14T{start}:00:00Z,7200,2,{job},0.5"
    said = "".join(bench.imported(issue, text).err for text in [rows, JOB][::order] * 2)
    assert (bench.listed(issue)["gpu_hours"], said.count("ran at the same time")) == (hours, warnings)
    if warnings:
        assert "slurm_job_id" in said
        assert lab.agent.cli(*shlex.split(said.split("`")[1])[1:]).code == 0


@pytest.mark.slow
@pytest.mark.parametrize(("order", "warnings"), [(1, 1), (-1, 0)])
def test_a_row_inside_a_job_needs_no_gpu_count_whichever_is_imported_first(bench, order, warnings):
    issue, rows = bench.issue(), "Name,Created,Runtime,slurm_job_id,acc\na,2025-03-14T10:00:00Z,7200,4712,0.5"
    said = "".join(bench.imported(issue, text).err for text in [rows, JOB][::order])
    listed = bench.listed(issue)
    assert (listed["gpu_hours"], said.count("No GPU count")) == (6, warnings)
    assert {"acc": 0.5} in [run["metrics"] for run in listed["runs"]]
    again = bench.imported(issue, rows)
    assert ("Nothing new" in again.out, again.err) == (True, "")
