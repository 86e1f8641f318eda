"""A job and the runs that name it: the total is the same in any order, and never less than what was used."""

import io
from itertools import permutations
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.records import State, Step
from supervisor.rules.budget.steps import _joined, cost
from supervisor.runs.reconcile import longest_reports, new_misfits, new_or_changed
from supervisor.runs.sources.files.read import read_export
from supervisor.runs.sources.files.values import Hints

DAY = 1_741_910_400


class Work(NamedTuple):
    """Times are in hours. `job` is a job's own id, or the one that a run names."""

    job: int
    start: float
    hours: float
    gpus: int | str

    @property
    def cost(self):
        return self.hours * self.gpus

    def holds(self, run):
        return self.job == run.job and self.start <= run.start and run.start + run.hours <= self.start + self.hours


def sacct(*jobs, state="COMPLETED"):
    lines = (f"{j.job}|{DAY + j.start * 3600:.0f}|{j.hours * 3600:.0f}|{state}|gres/gpu={j.gpus}" for j in jobs)
    return "\n".join(["JobID|Start|ElapsedRaw|State|AllocTRES", *lines])


def wandb(state="finished", **runs):
    lines = (f"{n},{state},{DAY + r.start * 3600:.0f},{r.hours * 3600:.0f},{r.gpus},{r.job}" for n, r in runs.items())
    text = "\n".join(["Name,State,Created,Runtime,gpus,slurm_job_id", *lines])
    return text if all(run.gpus for run in runs.values()) else text.replace("gpus", "note")


def resumed(run, runtime, name="a"):
    """A W&B row that was paused for the rest of its hours."""
    start, end = DAY + run.start * 3600, DAY + (run.start + run.hours) * 3600
    header = "Name,Created,End Time,Runtime,gpus,slurm_job_id"
    return f'{header}\n{name},{start},{end},{runtime * 3600},{run.gpus},"{run.job}"'


def in_mlflow(name, run):
    start, aliases = DAY + run.start * 3600, tuple(f"mlflow:{name} in slurm:{job}" for job in str(run.job).split(","))
    return Step(
        f"mlflow:{name}", State.SUCCEEDED, False, aliases, start=start, end=start + run.hours * 3600, gpus=run.gpus
    )


class Issue:
    """Its records, joined as a sweep joins them."""

    def __init__(self, *records):
        self.steps = {step.id: step for step in records}

    def take(self, source):
        """Returns what was recorded. `source` is a file's text, or steps."""
        recorded = list(self.steps.values())
        if isinstance(source, str):
            export = read_export(io.BytesIO(source.encode()), Hints())
            source = longest_reports(export.steps, recorded) if export.is_from_wandb else export.steps
        changes = new_or_changed(source, recorded)
        self.steps |= {s.id: _joined(self.steps[s.id], s) if s.id in self.steps else s for s in changes}
        return changes

    def hours(self, now=None):
        return cost(self.steps.values(), now).gpu_hours or 0


def total(*sources):
    issue = Issue()
    for source in sources:
        issue.take(source)
    assert [issue.take(source) for source in sources] == [[]] * len(sources)
    return issue.hours()


def work(most_hours):
    return st.builds(Work, st.integers(1, 2), st.integers(0, 4), st.integers(1, most_hours), st.integers(1, 3))


@st.composite
def exports(draw):
    """Some jobs and runs, and files that each show some of them, finished or halfway."""
    jobs = draw(st.lists(work(10), min_size=1, max_size=2, unique_by=lambda job: job.job))
    runs = {f"r{at}": run for at, run in enumerate(draw(st.lists(work(4), min_size=1, max_size=4)))}
    files = [sacct(job) for job in jobs] + [wandb(**{name: run}) for name, run in runs.items()]
    halves = {name: run._replace(hours=run.hours / 2) for name, run in runs.items()}
    more = [sacct(*jobs), wandb(**runs), wandb("running", **halves), wandb("crashed", **halves)]
    more += [sacct(job._replace(hours=job.hours / 2), state="RUNNING") for job in jobs]
    return jobs, list(runs.values()), files + draw(st.lists(st.sampled_from(files + more), max_size=4))


def least_used(jobs, runs):
    """Of all the ways to place the runs in the jobs that they name, or outside, the cheapest."""

    def outside(left, placed):
        if not left:
            return 0
        run, *rest = left
        busy = [*(other for other in placed if other.job == run.job), run]
        most = max(sum(r.gpus for r in busy if r.start <= at.start < r.start + r.hours) for at in busy)
        fits = any(job.holds(run) and most <= job.gpus for job in jobs)
        return min([run.cost + outside(rest, placed), *([outside(rest, [*placed, run])] if fits else [])])

    return sum(job.cost for job in jobs) + outside(runs, [])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(exports(), st.data())
def test_any_order_gives_one_total_that_is_never_below_what_was_used(made, data):
    jobs, runs, files = made
    hours = total(*data.draw(st.permutations(files)))
    assert hours == pytest.approx(total(sacct(*jobs), wandb(**{f"r{at}": run for at, run in enumerate(runs)})))
    assert least_used(jobs, runs) - 1e-6 <= hours <= sum(each.cost for each in (*jobs, *runs)) + 1e-6


JOB = Work(7, 10, 3, 2)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("runs", "hours"),
    [
        pytest.param([(10, 1, 2), (11, 2, 2)], 6, id="one after the other"),
        pytest.param([(10, 3, 1), (10, 3, 1)], 6, id="side by side"),
        pytest.param([(9.95, 3.1, 2)], 6.2, id="clocks differ"),
        pytest.param([(15, 2, 2)], 10, id="later that day"),
        pytest.param([(7, 2, 2)], 10, id="earlier that day"),
        pytest.param([(12, 2, 2)], 10, id="resumed"),
        pytest.param([(10, 1, 4)], 10, id="more GPUs"),
        pytest.param([(10, 2, 2)] * 3, 18, id="too many at once"),
        pytest.param([(10, 1, 2), (15, 2, 2)], 10, id="one of two"),
    ],
)
def test_a_row_is_merged_only_where_it_fits(order, runs, hours):
    files = [sacct(JOB), *(wandb(**{f"r{at}": Work(7, *run)}) for at, run in enumerate(runs))]
    assert total(*files[::order]) == pytest.approx(hours)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("runs", "hours"), [([(15, 2, 2)], 10), ([(12, 2, 2)], 8), ([(10, 2, 2)] * 3, 12)])
def test_the_job_tag_of_an_mlflow_run_is_checked_too(order, runs, hours):
    sources = [sacct(JOB), *([in_mlflow(at, Work(7, *run))] for at, run in enumerate(runs))]
    assert total(*sources[::order]) == hours


REQUEUED, CHAIN = (JOB, Work(7, 15, 3, 2)), (JOB, Work(8, 15, 3, 2))


@pytest.mark.parametrize(
    ("jobs", "runs", "hours"),
    [
        pytest.param(REQUEUED, [resumed(Work(7, 10, 8, 2), 6)], 12, id="requeued"),
        pytest.param(REQUEUED, [resumed(Work(7, 10, 8, 2), 7)], 14, id="an attempt is missing"),
        pytest.param(REQUEUED, [resumed(Work(7, 10, 8, 4), 6)], 36, id="more GPUs"),
        pytest.param(REQUEUED, [resumed(Work(7, 10, 8, 1), 6, name) for name in "ab"], 12, id="side by side"),
        pytest.param(REQUEUED, [resumed(Work(7, 10, 8, 2), 6, name) for name in "ab"], 36, id="too many at once"),
        pytest.param(REQUEUED, [[in_mlflow("a", Work(7, 10, 8, 2))]], 16, id="MLflow hides the pause"),
        pytest.param(REQUEUED, [[in_mlflow("a", Work(7, 10, 8, 4))]], 32, id="MLflow has more GPUs"),
        pytest.param(CHAIN, [resumed(Work("7,8", 10, 8, 2), 6)], 12, id="both are named"),
        pytest.param(CHAIN, [resumed(Work(8, 10, 8, 2), 6)], 22, id="the pause may be in the named job"),
        pytest.param(CHAIN, [resumed(Work(8, 10, 8, 2), 4)], 20, id="all may have been elsewhere"),
        pytest.param(CHAIN, [[in_mlflow("a", Work("7,8", 10, 8, 2))]], 16, id="MLflow names both"),
        pytest.param(CHAIN, [[in_mlflow("a", Work(8, 10, 8, 2))]], 22, id="MLflow names the last"),
        pytest.param((JOB, JOB._replace(job=8)), [[in_mlflow("a", Work("7,8", 10, 8, 2))]], 22, id="at one time"),
    ],
)
def test_a_resumed_run_counts_once_for_the_hours_that_its_jobs_are_shown_to_hold(jobs, runs, hours):
    assert {total(*sources) for sources in permutations([sacct(*jobs), *runs])} == {hours}
    assert min(total(*sources) for sources in permutations([sacct(jobs[0]), sacct(*jobs), *runs])) == hours


@pytest.mark.parametrize("at", range(3))
def test_a_run_whose_tag_changed_between_two_syncs_names_both_jobs(at):
    sources = [[in_mlflow("a", JOB)], [in_mlflow("a", Work(8, 10, 8, 2))]]
    issue = Issue()
    for source in (*sources[:at], sacct(*CHAIN), *sources[at:]):
        issue.take(source)
    assert issue.hours() == 16


@pytest.mark.parametrize(("jobs", "warnings"), [(REQUEUED, 0), (CHAIN, 1)])
def test_a_resumed_run_is_warned_of_only_if_it_left_the_jobs_that_it_names(jobs, warnings):
    issue = Issue()
    steps = issue.take(sacct(*jobs))
    assert len(new_misfits(issue.take(resumed(Work(7, 10, 8, 2), 6)), steps)) == warnings


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.integers(8, 20), st.integers(1, 14), st.integers(1, 3)), max_size=3), st.data())
def test_resumed_runs_never_cost_less_than_their_jobs_and_the_time_outside_them(times, data):
    jobs, runs = [JOB, Work(7, 14, 4, 2), Work(7, 19, 2, 2)], [Work(7, *each) for each in times]
    sources = [*map(sacct, jobs), *([in_mlflow(at, run)] for at, run in enumerate(runs))]
    in_jobs = sum(max(job.cost, sum(shared(job, run) * min(run.gpus, 2) for run in runs)) for job in jobs)
    outside = sum(run.gpus * (run.hours - sum(shared(job, run) for job in jobs)) for run in runs)
    hours = total(*data.draw(st.permutations(sources)))
    assert in_jobs + outside - 1e-6 <= hours <= sum(each.cost for each in (*jobs, *runs))


def test_runs_that_overfill_their_jobs_are_not_divided_anew_by_a_second_import():
    row, runs = resumed(Work(7, 11, 3, 1), 1), [in_mlflow(1, Work(7, 8, 11, 2)), in_mlflow(0, Work(7, 12, 5, 2))]
    assert total(resumed(Work(7, 11, 2, 1), 0.5), sacct(JOB), runs[:1], row, sacct(Work(7, 14, 4, 2)), runs[1:]) >= 33


def shared(job, run):
    return max(0, min(job.start + job.hours, run.start + run.hours) - max(job.start, run.start))


@pytest.mark.parametrize("order", [1, -1])
def test_a_job_with_no_times_takes_in_no_row(order):
    assert total(*["JobID|Elapsed|AllocTRES\n7|03:00:00|gres/gpu=2", wandb(a=Work(7, 10, 2, 2))][::order]) == 10


@pytest.mark.parametrize("order", [1, -1])
def test_a_crashed_run_that_is_running_again_counts_its_whole_runtime(order):
    assert total(*[wandb("crashed", a=Work(7, 10, 1, 2)), wandb("running", a=Work(7, 10, 5, 2))][::order]) == 10


def test_a_run_that_was_resumed_in_another_job_gives_the_first_job_its_hours_back():
    assert total(wandb(a=Work(7, 10, 2, 2)), sacct(JOB), wandb(a=Work(8, 10, 5, 2))) == 16


@pytest.mark.parametrize("gpus", [2, ""])
def test_a_row_with_no_count_that_outgrows_its_job_is_not_free(gpus):
    assert total(sacct(JOB), wandb(a=Work(7, 10, 2, gpus)), wandb(a=Work(7, 10, 5, ""))) == 16


def test_an_old_export_of_a_running_job_does_not_stop_its_runs_clock():
    issue = Issue()
    issue.take(sacct(JOB._replace(hours=1), state="RUNNING"))
    issue.take([replace(in_mlflow("a", JOB), state=State.RUNNING, end=None)])
    assert issue.hours(now=DAY + 20 * 3600) == 22


def test_a_job_gets_back_what_a_launch_in_it_had_only_reserved():
    launch = Step("run:a", State.RUNNING, False, ("run:a in slurm:7",), "", Amounts(5), DAY + 36000, gpus=2)
    issue = Issue(launch)
    issue.take(sacct(JOB))
    issue.steps[launch.id] = replace(launch, state=State.SUCCEEDED, end=launch.start + 3600)
    issue.take(sacct(JOB))
    assert issue.hours() == 6


@pytest.mark.parametrize("job_first", [True, False])
def test_a_match_that_the_release_recorded_stands(job_first):
    run, job_id = in_mlflow("a", Work(7, 15, 2, 2)), f"slurm:7@{DAY + 36000}"
    job = Step(job_id, State.SUCCEEDED, start=DAY + 36000, end=DAY + 46800, gpus=2)
    if job_first:
        issue = Issue(job, replace(run, aliases=(f"mlflow:a in {job_id}", *run.aliases), gpus=0, gpu_hours=0))
    else:
        issue = Issue(run, replace(job, aliases=(f"{job_id} holds mlflow:a",), gpu_hours=2))
    for source in (sacct(JOB), [run]) * 2:
        assert issue.take(source) == []
    assert issue.hours() == 6


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_an_import_names_a_row_that_does_not_fit_its_job_once(bench, order):
    issue = bench.issue()
    said = "".join(bench.imported(issue, text).err for text in [sacct(JOB), wandb(late=Work(7, 15, 2, 2))][::order] * 2)
    assert bench.listed(issue)["gpu_hours"] == 10
    assert said.count(f"1 run (late in slurm:7@{DAY + 36000})") == 1


@pytest.mark.slow
def test_rows_on_two_issues_do_not_both_get_the_same_gpus(bench):
    study, first, second = bench.study("x", "y")
    for issue, text in ((first, sacct(JOB)), (first, wandb(a=JOB)), (second, wandb(b=JOB))):
        bench.imported(issue, text)
    assert bench.listed(study)["gpu_hours"] == 18
