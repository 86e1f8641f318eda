import io
import json
import time
from datetime import UTC, datetime

import pytest

from supervisor.model.errors import Unreadable
from supervisor.model.records import State
from supervisor.rules.budget.nesting import recorded_gpu_hours
from supervisor.runs.reconcile import new_or_changed
from supervisor.runs.sources.files.dates import moment
from supervisor.runs.sources.files.read import read_export
from supervisor.runs.sources.files.values import Hints

NAMES = ("JobID", "JobName", "Submit", "Start", "End", "Elapsed", "State", "AllocTRES")
T = "2025-03-14T{}:00".format
JOBS = [
    ("11", "a b", T("08:00"), T("09:00"), T("11:00"), "02:00:00", "COMPLETED", "cpu=8,gres/gpu:a100=2,gres/gpu=2"),
    ("11.batch", "batch", T("09:00"), T("09:00"), T("11:00"), "02:00:00", "COMPLETED", "cpu=8,gres/gpu=2"),
    ("12_0", "größe", T("08:00"), T("09:00"), T("09:30"), "00:30:00", "OUT_OF_MEMORY", "gres/gpu:a=1,gres/gpu:b=2"),
    ("12_[1-9%2]", "größe", T("08:00"), "Unknown", "Unknown", "00:00:00", "PENDING", ""),
    ("13", "c", T("08:00"), T("08:00"), T("09:00"), "01:00:00", "REQUEUED", "gres/gpu=1,gres/gpumem=80G"),
    ("13", "c", T("09:00"), T("10:00"), T("12:00"), "01:00:00", "CANCELLED by 1000", "gres/gpu=1"),
    ("14+0", "cpu", T("08:00"), T("09:00"), "2025-03-15T10:00:00", "1-01:00:00", "COMPLETED", "cpu=4,mem=1.5G"),
    ("15", "d", T("08:00"), "None", T("08:05"), "00:00:00", "CANCELLED by 0", ""),
]
HOURS = [4, 1.5, 1, 1, 0]
WIDTHS = (-12, 10, 19, 19, 19, 10, 10, 40)


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    set_zone("UTC")
    yield set_zone
    monkeypatch.undo()
    time.tzset()


def read(text, **hints):
    return read_export(io.BytesIO(text if isinstance(text, bytes) else text.encode()), Hints(**hints)).steps


def hours(text, **hints):
    return [recorded_gpu_hours(step) for step in read(text, **hints)]


def fault(text, **hints):
    with pytest.raises(Unreadable) as error:
        read(text, **hints)
    return str(error.value)


def piped(rows, end="", separator="|"):
    return "".join(separator.join(row) + end + "\n" for row in rows)


def table(rows, widths=WIDTHS):
    def pad(cell, width):
        cell = cell.encode() if len(cell) <= abs(width) else cell[: abs(width) - 1].encode() + b"+"
        return (cell.rjust(width) if width > 0 else cell.ljust(-width)).decode() + " "

    return "".join("".join(map(pad, row, widths)) + "\n" for row in rows)


def ruled(rows, widths=WIDTHS):
    return table([NAMES, ["-" * abs(width) for width in widths], *rows], widths)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (ruled(JOBS), ()),
        (table(JOBS), NAMES),
        (piped([NAMES, *JOBS]), ()),
        (piped([NAMES, *JOBS], "|"), ()),
        (piped([NAMES, *JOBS]), NAMES),
        (piped(JOBS), NAMES),
        (piped(JOBS, "|"), NAMES),
        (piped([NAMES, *JOBS], separator=","), ()),
        (piped([NAMES, *JOBS], separator=";"), ()),
        (piped([NAMES, *JOBS, NAMES, *JOBS]), ()),
        ("$ sacct -P -o JobID,Start,End,AllocTRES\n" + piped([NAMES, *JOBS]).replace("\n", "\r\n"), ()),
        *((piped([NAMES, *JOBS]).encode(encoding), ()) for encoding in ("utf-16", "utf-16-le", "utf-16-be")),
    ],
)
def test_sacct_in_every_form(text, columns):
    steps = read(text, columns=columns)
    assert [recorded_gpu_hours(step) for step in steps] == HOURS
    assert [step.state for step in steps] == ["succeeded", "failed", "cancelled", "cancelled", "succeeded"]
    assert [(step.id, step.name) for step in steps[:2]] == [
        ("slurm:11@1741939200", "a b"),
        ("slurm:12_0@1741939200", "größe"),
    ]


def sacct_json(wrap, state, count=1):
    job = {
        "cluster": "lab",
        "name": "train",
        "array": {"job_id": 5, "task_id": wrap(0)},
        "state": {"current": state("FAILED")},
        "exit_code": {"return_code": wrap(0)},
        "time": {
            "submission": 1741939200,
            "start": 1741942800,
            "end": 1741950000,
            "elapsed": 3600,
            "limit": wrap(None),
        },
        "tres": {
            "allocated": [
                {"type": "energy", "name": None, "count": -2},
                {"type": "gres", "name": "gpu", "count": 2},
                {"type": "gres", "name": "gpu:a100", "count": 2},
            ]
        },
        "steps": [{"time": {"elapsed": 3600}}],
    }
    pending = {"job_id": 5, "state": {"current": state("PENDING")}, "time": {"start": 0, "end": 0, "elapsed": 0}}
    jobs = [job | {"job_id": 7 + n, "array": {"job_id": 5, "task_id": wrap(n)}} for n in range(count)]
    return json.dumps({"meta": {}, "errors": [], "jobs": [*jobs, pending], "warnings": []}, indent=2)


@pytest.mark.parametrize(
    ("wrap", "state"),
    [
        (lambda number: number, str),
        (lambda number: {"set": number is not None, "infinite": False, "number": number or 0}, lambda word: [word]),
    ],
)
def test_sacct_json_old_and_new(wrap, state):
    (step,) = read(sacct_json(wrap, state))
    assert (step.id, step.aliases) == ("slurm:lab/5_0@1741939200", ("slurm:lab/7@1741939200",))
    assert (step.state, recorded_gpu_hours(step)) == (State.FAILED, 2)


def test_json_that_was_cut_short_is_refused():
    text = sacct_json(lambda number: number, str, 30)
    assert hours(text) == [2] * 30
    assert "not valid JSON" in fault(text[:-400])
    assert "sacct reported an error" in fault(text.replace('"errors": []', '"errors": ["timeout"]'))


@pytest.mark.parametrize("name", ["a|b", "|", 'say "hi', '"a|b', "x|2025-03-14T08:00:00", "a\nb", "#1|gres/gpu=9"])
def test_free_text_may_hold_the_separator(name):
    names = ("Comment", *NAMES, "WorkDir")
    rows = [("", job[0], name, *job[2:], "/x") for job in JOBS]
    assert hours(piped([names, *rows])) == HOURS
    assert hours(piped([names, *(("p|q", *row[1:]) for row in rows)], "|")) == HOURS


@pytest.mark.parametrize(
    "text",
    [
        "id,start,end,gpus\na,2025-03-14T09:00:00Z,2025-03-14T11:30:00+01:00,2\n",
        "\ufeffMarch runs;;;\r\n\r\nRun ID;Start;End;GPUs\r\na;14.03.2025 09:00;14.03.2025 10:30;2,0\r\n;;;\r\n",
        "sep=;\nname;hours;gpus\na;1,5;2\nTotal;1,5;2\n",
        'name,Duration (h),# GPUs\n"a,\nb","1,5",2\n',
        "name,elapsed,gpus\nlr=1, seed=2,1h 30m,2\n",
        "name\tgpu_hours\n# a remark\na\t3\n",
        "name;seconds;gpus\ngrö;5.400,0;2\n".encode("cp1252"),
        "id,start,end,gpus\na,3/14/25 11:00 PM,3/15/25 12:30 AM,2\n",
        "id,start,end,gpus\na,45730.375,45730.4375,2\n",
        "| id | minutes | gpus |\n|---|---|---|\n| a | 90 | 2 |\n",
        '{"id": "a", "start": 1741942800000, "end": 1741948200000, "gpus": 2}\n\n',
        '```json\n# March\n{"id": "a", "gpu_hours": 3}\n```\n',
        "```\n\x1b[1mid,hours,gpus\x1b[0m\na,1.5,2\n```\n",
        '[{"id": 1, "elapsed": 5400, "gpus": 2}]',
        '{"gpu_hours": 3, "runs": [{"id": "file:a", "gpu_hours": 3.0, "gpus": null}]}',
    ],
)
def test_files_as_people_save_them(text):
    assert hours(text) == [3]


def test_settings_and_metrics_come_along():
    (step,) = read('{"id": "a", "gpu_hours": 1.125, "config": {"optim": {"lr": 3e-4}}, "metrics": {"acc": 1.125}}')
    assert (step.gpu_hours, step.config, step.metrics) == (1.125, {"optim.lr": "0.0003"}, {"acc": 1.125})
    (step,) = read("id;gpu_hours;params.lr;metrics.acc\na;1,125;0,0003;0,9\n")
    assert (step.gpu_hours, step.config, step.metrics) == (1.125, {"lr": "0.0003"}, {"acc": 0.9})


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-14 21:30",
        "2025/03/14 21:30:00",
        "14-Mar-25 9:30 pm",
        "March 14th, 2025 at 9:30 PM",
        "Fri Mar 14 21:30:00 2025",
        "Fri, 14 Mar 2025 22:30:00 +0100",
        "2025-03-14 21:30:00 UTC",
        "20250314T213000Z",
        "14 marzo 2025 21:30 PM",
        "14Mar2025 9:30 p.m.",
        "2025年3月14日 21:30",
        "Fri Mar 14 2025 22:30:00 GMT+0100",
    ],
)
def test_date_spellings(text):
    assert moment(text) == datetime(2025, 3, 14, 21, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("Mar 14 21:30", ""),
        ("March 2025", ""),
        ("03/14/2025", "dmy"),
        ("14/03/2025", "mdy"),
        ("14 Mar 25 9:30 CET", ""),
    ],
)
def test_no_part_of_a_date_is_guessed(text, order):
    with pytest.raises(ValueError, match="is not a date"):
        moment(text, order)


def test_a_row_with_no_id_keeps_the_id_that_earlier_imports_gave_it():
    steps = read("name,elapsed,gpus\ncafé,02:30:00,1\nb,1-02:30,1\nc,2h,1\n")
    assert [step.id for step in steps] == ["file:row-1c07a9c63f", "file:row-1a7c9635d0", "file:row-372563ab7b"]


def test_the_order_of_day_and_month_is_proved_or_asked_for():
    text = "id,start,end,gpus\na,01/02/2025 10:00,02/02/2025 10:00,1\n"
    assert "line 2: start `01/02/2025 10:00` is ambiguous" in fault(text)
    assert (hours(text, dates="dmy"), hours(text, dates="mdy")) == ([24], [31 * 24])
    assert hours(text + "b,13/02/2025 10:00,13/02/2025 11:00,1\n") == [24, 1]


def test_the_decimal_mark_is_proved_or_asked_for():
    text = "id;gpu_hours\na;1.250\n"
    assert "line 2: gpu_hours `1.250` is ambiguous" in fault(text)
    assert (hours(text, decimal="."), hours(text + "b;0,5\n")) == ([1.25], [1250, 0.5])
    assert "is ambiguous" in fault('id,gpu_hours\na,"1,250"\n')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,hours,gpus\na,1,1\nb,-1,1\n", "line 3: hours `-1` is negative"),
        ("id,hours,gpus\na,1,two\n", "line 2: gpus `two` is not a number"),
        ("id,hours,gpus\na,1e999,1\n", "line 2: hours `1e999` is too large"),
        ("id,hours,gpus\na,1,\n", "line 2: it has no GPU count"),
        ("id,hours,gpus\na,nan,1\n", "line 2: it does not say how long"),
        ("id,hours,gpus\na,1\nb,1,1\n", "line 2: it has 2 cells for 3 columns"),
        ("name,hours,gpus\na,1,5,2\n", "line 2: it has 4 cells for 3 columns, and more than one way"),
        ("id,hours,gpus,gpus\na,1,1,2\n", "two columns are called gpus"),
        ("id,duration,gpus\na,90,1\n", "it has no unit"),
        ("id,duration,gpus\na,1:30,1\n", "hours:minutes or minutes:seconds"),
        ("id,start,end,gpus\na,2025-03-14,2025-03-14,1\n", "does not say how long"),
        ("id,start,end,gpus\na,2025-03-14 10:00,2025-03-14 09:00,1\n", "before it starts"),
        ("id,hours,gpus,state\na,1,1,meh\n", "state `meh` is not a known state"),
        ('{"id": "a", "gpu_hours": 1}\n{"id": "b", "gpu_ho\n{"id": "c", "gpu_hours": 1}\n', "line 2: "),
        ('{"id": "a", "gpu_hours": 1}\n[1]\n', "line 2: it is not a JSON object"),
        (ruled(JOBS, (*WIDTHS[:-1], 10)), "line 3: AllocTRES `cpu=8,gre+` was cut short"),
        (ruled([("1234567890_123", *JOBS[0][1:])]), "`1234567890_+` was cut short"),
        ("JobID|JobName|State\n1|a|COMPLETED\n", "No column says how long"),
        (piped([NAMES, JOBS[1]]), "only job steps"),
        (piped(JOBS), "--columns"),
        ("\n", "empty"),
        (b"PK\x03\x04", "workbook"),
        ("id,gpu_hours\na,1\n".encode("utf-16-le")[:-1], "line 2: gpu_hours `1\ufffd`"),
    ],
)
def test_bad_input_is_named(text, message):
    assert message in fault(text)


def test_a_cluster_that_does_not_account_for_gpus_gives_unknown_not_zero():
    text = piped([NAMES, JOBS[6]])
    assert (hours(text), hours(text, gpus=2)) == ([None], [50])


def test_a_runaway_job_counts_as_its_time_limit():
    text = "JobID|Elapsed|Timelimit|State|AllocTRES\n1|900-00:00:00|04:00:00|RUNNING|gres/gpu=2\n"
    text += "2|01:00:00|04:00:00|RUNNING|gres/gpu=2\n"
    export = read_export(io.BytesIO(text.encode()), Hints())
    assert [(step.state, step.gpu_hours) for step in export.steps] == [(State.STALE, 8), (State.RUNNING, 2)]
    assert export.runaways == ["slurm:1"]


def test_rows_that_are_alike_count_twice_only_where_they_can_be_two_runs():
    assert hours("hours,gpus\n1,1\n1,1\n") == [1, 1]
    assert hours("id,hours,gpus\na,1,1\na,1,1\na,2,1\na,2,1\n") == [1, 2]
    assert hours("JobID|Elapsed|State|AllocTRES\n" + "1|01:00:00|PREEMPTED|gres/gpu=1\n" * 2) == [1, 1]


def some_columns(*names):
    return piped([[row[NAMES.index(name)] for name in names] for row in (NAMES, *JOBS)])


EXPORTS = [
    piped([NAMES, *JOBS]),
    piped([("Cluster", *NAMES), *(("lab", *job) for job in JOBS)]),
    some_columns("JobID", "Start", "Elapsed", "State", "AllocTRES"),
    some_columns("JobID", "Elapsed", "State", "AllocTRES"),
]


@pytest.mark.parametrize("first", EXPORTS)
@pytest.mark.parametrize("second", EXPORTS)
def test_the_same_jobs_in_another_export_are_not_new(first, second):
    assert new_or_changed(read(second), new_or_changed(read(first), [])) == []


def test_nor_are_they_when_read_in_another_time_zone(zone):
    first = read(EXPORTS[0])
    zone("IST-5:30")
    assert read(EXPORTS[0]) != first
    assert new_or_changed(read(EXPORTS[0]), first) == []


def test_a_job_id_that_was_used_again_is_new():
    later = read(EXPORTS[0].replace("2025-", "2026-"))
    assert new_or_changed(later, read(EXPORTS[0])) == later


def test_a_later_attempt_is_new_even_with_no_times():
    head = "JobID|Elapsed|State|AllocTRES\n"
    first = read(head + "1|01:00:00|REQUEUED|gres/gpu=1\n")
    assert [
        (step.id, step.gpu_hours) for step in new_or_changed(read(head + "1|02:00:00|COMPLETED|gres/gpu=1\n"), first)
    ] == [("slurm:1~2", 2)]


def test_a_row_is_not_taken_for_the_header_because_of_its_words():
    names = ("Cluster", "JobID", "Start", "ElapsedRaw", "State", "AllocTRES", "JobName")
    text = "".join(
        f"cluster|{job}|1741942800|3600|COMPLETED|gres/gpu=1|{name}\n" for job, name in ((1, "a"), (2, "run"))
    )
    assert hours(text, columns=names) == [1, 1]


def test_a_step_may_come_before_its_job():
    assert hours(piped([NAMES, JOBS[1], JOBS[0]])) == [4]


def test_json_lines_may_hold_a_list_called_runs():
    assert hours('{"id": "a", "gpu_hours": 3, "config": {"runs": [1, 2]}}\n{"id": "b", "gpu_hours": 1}\n') == [3, 1]
    assert "line 1: it does not say how long" in fault('{"data": {"runs": [{"id": "a", "gpu_hours": 3}]}}')


def test_rows_with_one_id_are_two_runs_if_any_cell_differs():
    text = "id,seed,hours,gpus\nlora,1,2,4\nlora,2,2,4\nlora,2,2,4\n"
    assert hours(text) == [8, 8]
    assert new_or_changed(read(text), new_or_changed(read(text), [])) == []


def test_each_cluster_accounts_for_gpus_or_does_not():
    text = "Cluster|JobID|ElapsedRaw|AllocTRES\na|1|3600|gres/gpu=2\na|2|3600|cpu=1\nb|3|3600|cpu=1\n"
    assert hours(text + "a|4|3600|cpu=1,gres/shard=2\n") == [2, 0, None, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name,hours,gpus\na,2,"0,1"\n', "line 2: gpus `0,1` is ambiguous"),
        ("name,start,end,gpus,status\na,,,2,killed\n", "line 2: it does not say how long"),
        ("start,end,walltime,gpus\n2025-03-14 09:00,2025-03-14 10:00,24:00:00,2\n", "`24:00:00` is longer than"),
        ("name,hours,GPU\na,2,1\nb,2,0\n", "line 3: GPU `0` is ambiguous"),
        ("name,hours,minutes,gpus\na,2,30,1\n", "line 2: its hours and minutes give different lengths"),
        ("name,gpu_hours\na,1\nb,2\n,3\n", "line 4: it has no name, and its GPU hours are the sum"),
        (piped([NAMES, *JOBS[1:]]), "line 2: it is a step of job 11, which is not in the file"),
    ],
)
def test_what_could_be_misread_is_named(text, message):
    assert message in fault(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,gpu_hours\na,1\nb,2\nTotal GPU hours,3\n", [1, 2]),
        ("name,gpu_hours\na,1\nb,2\nSubtotal,3\nc,4\nd,1\nSubtotal,5\n合计,8\n", [1, 2, 4, 1]),
        ("name,gpu_hours\na,1\nb,2\ntotal variation,4\nc,7\n", [1, 2, 4, 7]),
        ("name,hours,gpus\na,1,2\nb,2,2\nGesamtergebnis,3,4\n", [2, 4]),
        ("name,hours,gpus\na,1,2\nb,2,4\nSubtotal,3,1\nc,1,1\nSum of hours,4,7\n", [2, 8, 1]),
        ("name,hours,gpus\nmean-pool,2,1\nsum-pool,2,1\nsummarization,4,1\n", [2, 2, 4]),
        ("name,gpu_hours\na,1\nb,2\nSummary,3\n", [1, 2]),
        ("name,gpu_hours\na,1\nb,2\nSumma,3\n", [1, 2]),
        ("gpu_hours\n1\n2\n3\n", [1, 2, 3]),
        ("name,gpu_hours\na,1\nb,3\nAverage,2\n", [1, 3]),
        ("Job ID,seed,hours,gpus\n1,1,2,2\n1,2,2,2\n1,2,2,2\n", [4, 4]),
        ("name,start,end,duration,gpus\na,2025-03-14 09:00,2025-03-15 11:00,02:00:00,2\n", [52]),
        ("name,start,end,gpus,status\na,,,2,cancelled\n", []),
        ("Date,Start,End,GPUs\n45730,09:00,10:30,2\n", [3]),
        ("name,hours,minutes,gpus\na,0.33,20,3\nb,0,30,2\n", [1, 1]),
        ("name;hours;gpus\na;2;0,5\n", [1]),
        ("Date,Name,Start,End,GPUs\n2025-03-14,a,09:00,10:30,2\n2025-03-14,b,11:00 PM,1:00 AM,1\n", [3, 2]),
        ("Start date;Start time;End date;End time;GPUs\n14.03.2025;09:00;16.03.2025;10:00;1\n", [49]),
        ("Experiment,Training time (h),No. of GPUs\na,1.5,2\n", [3]),
        ("Experiment,Total GPU hours\na,3\n", [3]),
    ],
)
def test_spreadsheets_as_researchers_keep_them(text, expected):
    assert hours(text) == expected


def test_a_nameless_row_that_sums_each_column_is_named():
    assert "line 4: it has no name" in fault("name,hours,gpus\na,1,2\nb,2,2\n,3,4\n")


@pytest.mark.parametrize("order", [1, -1])
def test_the_parts_of_a_job_that_sacct_clipped_to_two_windows_add_up(order):
    def export(start, end):
        return read(
            f"JobID|Submit|Start|End|State|AllocTRES\n1|{T('08:00')}|{T(start)}|{T(end)}|COMPLETED|gres/gpu=2\n"
        )

    first, second = [export("09:00", "12:00"), export("12:00", "13:00")][::order]
    (whole,) = new_or_changed(second, first)
    assert (whole.id, recorded_gpu_hours(whole)) == (first[0].id, 8)
    assert [new_or_changed(again, [whole]) for again in (first, second, export("09:00", "13:00"))] == [[], [], []]


@pytest.mark.parametrize(
    ("column", "cell", "gpus"),
    [
        ("AllocGRES", "gpu:2", 2),
        ("AllocGRES", "7696487:2", 2),
        ("AllocGRES", "gpu:v100:2(IDX:0-1),gpu:1080:1", 3),
        ("AllocGRES", "gpu", 1),
        ("AllocGRES", "gpumem:8", 0),
        ("ReqTRES", "cpu=1,gres/gpu=2", 2),
    ],
)
def test_gpus_that_only_another_column_shows_are_not_zero(column, cell, gpus):
    assert hours(f"JobID|ElapsedRaw|AllocTRES|{column}\n1|3600|gres/gpu=1|\n2|3600|cpu=1|{cell}\n") == [1, gpus]


def test_a_file_that_is_not_unicode_keeps_its_names_and_so_its_ids():
    rows = "name,start,elapsed,gpus\n{},2025-03-14T09:00:00,01:00:00,4\n".format
    assert read(rows("“x” – €5").encode("cp1252")) == read(rows("“x” – €5"))
    # Shift-JIS has bytes that cp1252 lacks.
    assert read(rows("学習、テスト").encode("shift_jis")) == read(rows("Šw\ufffdK\ufffdAƒeƒXƒg"))
