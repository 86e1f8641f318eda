"""Each arm's runs, metrics and cost."""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from supervisor.model.forms import Form, Kind
from supervisor.model.records import State, Step
from supervisor.model.results import Flaw, ResultRun, Results, Row, Statistic
from supervisor.rules.budget.nesting import flattened, recorded_gpu_hours
from supervisor.rules.conclude import comparisons, grid, provenance, spec

_GAPS = (Flaw.EMPTY_ARM, Flaw.MISSING_VALUE, Flaw.MISSING_CELL)
_SEED_OR_JOB = re.compile(r"\s+(--)?([\w.]*[._-])?seed[= ]\S+| \[job \S+\]$")
# Beyond this size a deviation can overflow.
_LARGEST = 1e150

Cell = tuple[tuple[str, str], ...]


def runs_among(steps: Sequence[Step]) -> list[Step]:
    """Each run once, from steps that have been deduplicated."""
    return flattened([step for step in steps if is_run(step)])


def summarise(
    study: Form | None,
    metrics: tuple[str, ...],
    steps: Sequence[Step],
    partial: bool = False,
    *,
    criteria: str = "",
    excluded: Collection[str] = (),
    files_of: provenance.FilesOf = lambda commit: None,
) -> Results:
    """The results of the steps that `runs_among` gave. With no `metrics` named, all that were recorded are shown.

    Where there are no arms, a row is a command, less its seed. `partial` is for one issue of a study: the arms and
    seeds that it lacks may be its siblings' to run, so nothing is compared.
    """
    form = study or Form(Kind.STUDY)
    arms = [arm.name for arm in form.arms]
    runs = [spec.place(form, _with_blow_ups(step), step.id in excluded) for step in steps]
    claimed = [] if partial else comparisons.claimed_metrics(criteria, arms)
    recorded = _recorded_metrics(runs)
    names = tuple(dict.fromkeys([*(name for name in claimed if name in recorded), *(metrics or recorded)]))
    groups = [(arm, cell, own) for arm, cell, own in _groups(form, runs) if own or not partial]
    rows = tuple(_row(form, arm, cell, own, names) for arm, cell, own in groups)
    short = {
        (row.name, metric)
        for row, (*_, own) in zip(rows, groups, strict=True)
        for metric in claimed
        if not _has_every_seed(form, own, metric)
    }
    findings = [*spec.check(study, runs, names), *provenance.check(runs, files_of)] if study else []
    findings.sort(key=lambda finding: list(Flaw).index(finding.flaw))
    return Results(
        checked=study is not None,
        by_arm=bool(arms),
        metrics=names,
        arms=rows,
        gpu_hours=math.fsum(row.gpu_hours for row in rows),
        findings=tuple(each for each in findings if not (partial and each.flaw in _GAPS)),
        partial=partial and study is not None,
        adapted=spec.adapted(form, runs),
        comparisons=() if partial else tuple(comparisons.against_baseline(arms, rows, names)),
        criteria=() if partial else tuple(comparisons.evaluate(criteria, form, rows, short)),
        runs=tuple(_line(form, row, run, names) for row, (*_, own) in zip(rows, groups, strict=True) for run in own),
    )


def without_seed(command: str) -> str:
    return _SEED_OR_JOB.sub("", command)


def is_run(step: Step) -> bool:
    never_started = step.state is State.CANCELLED and step.start is None and not step.gpu_hours
    return not (step.turn or never_started) and step.state not in (State.REFUSED, State.RESERVED)


def _with_blow_ups(step: Step) -> Step:
    """A value too large to work with has diverged as surely as an infinite one."""
    blown = [name for name, value in step.metrics.items() if name in step.diverged or not abs(value) < _LARGEST]
    if not blown:
        return step
    kept = {name: value for name, value in step.metrics.items() if name not in blown}
    return replace(step, metrics=kept, diverged=(*step.diverged, *blown))


def _recorded_metrics(runs: Sequence[spec.Run]) -> tuple[str, ...]:
    """The most widely recorded first."""
    seen = Counter(name for run in runs if run.counts for name in (*run.step.metrics, *run.step.diverged))
    return tuple(name for name, _ in seen.most_common())


def _groups(study: Form, runs: Sequence[spec.Run]) -> Iterator[tuple[str, Cell, list[spec.Run]]]:
    """The runs of each arm, and within it of each cell."""
    by_arm: dict[str, list[spec.Run]] = {arm.name: [] for arm in study.arms}
    for run in runs:
        by_arm.setdefault(run.arm if study.arms else without_seed(run.step.name), []).append(run)
    for arm, own in by_arm.items():
        keys = spec.axes(study, own) if arm and study.arms else []
        cells: dict[Cell, list[spec.Run]] = defaultdict(list)
        for run in own:
            cells[() if run.breaches else grid.cell_of(study, keys, run.settings)].append(run)
        for cell in sorted(cells or [()], key=lambda cell: _in_order(study, cell)):
            yield arm, cell, cells[cell]


def _in_order(study: Form, cell: Cell) -> tuple[bool, list[int]]:
    """As the study lists the values."""
    values = [value for line in grid.listed(study) for value in line.values]
    return not cell, [values.index(value) if value in values else len(values) for _, value in cell]


def _row(study: Form, arm: str, cell: Cell, runs: Sequence[spec.Run], metrics: tuple[str, ...]) -> Row:
    kept = [run for run in runs if not run.excluded]
    states = Counter(run.step.state for run in kept)
    by_seed: dict[str, list[Step]] = defaultdict(list)
    for run in (run for run in runs if run.counts):
        by_seed[grid.seed_of(study, run.settings) or run.step.id].append(run.step)
    counted = [step for steps in by_seed.values() for step in steps]
    hours = [recorded_gpu_hours(run.step) for run in runs]
    seeds = {metric: values for metric in metrics if (values := _by_seed(by_seed, metric))}
    has_crashed = bool(spec.crashed_diverging(study, runs))
    return Row(
        name=f"{arm} ({', '.join(map('='.join, cell))})" if cell else arm,
        n=len(by_seed),
        failures=states[State.FAILED],
        cancelled=states[State.CANCELLED],
        unfinished=states[State.RUNNING] + states[State.STALE],
        off_spec=states[State.SUCCEEDED] - len(counted),
        gpu_hours=math.fsum(each for each in hours if each is not None),
        unknown_gpus=hours.count(None),
        metrics={metric: _statistic(list(values.values())) for metric, values in seeds.items()},
        arm=arm,
        cell=dict(cell),
        repeats=len(counted) - len(by_seed),
        excluded=len(runs) - len(kept),
        seeds=seeds,
        diverged=tuple(name for name in metrics if has_crashed or any(name in step.diverged for step in counted)),
    )


def _has_every_seed(study: Form, runs: Sequence[spec.Run], metric: str) -> bool:
    """An excluded run accounts for its seed, since the results say who left it out and why."""
    accounted = [run for run in runs if run.excluded or (run.counts and metric in run.step.metrics)]
    return grid.has_every_seed(study, [run.settings for run in accounted])


def _by_seed(steps: dict[str, list[Step]], metric: str) -> dict[str, float]:
    """The repeats of one seed are averaged."""
    values = {seed: [step.metrics[metric] for step in own if metric in step.metrics] for seed, own in steps.items()}
    return {seed: statistics.fmean(own) for seed, own in values.items() if own}


def _statistic(values: list[float]) -> Statistic:
    return Statistic(len(values), statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None)


def _line(study: Form, row: Row, run: spec.Run, metrics: tuple[str, ...]) -> ResultRun:
    step, seed = run.step, grid.seed_of(study, run.settings)
    shown = {name: step.metrics[name] for name in metrics if name in step.metrics}
    return ResultRun(step.id, row.name, seed, step.state, run.counts and bool(row.name), step.commit, step.dirty, shown)
