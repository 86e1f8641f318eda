"""Comparing a source's runs with those already recorded, so that each GPU hour counts once."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from supervisor.model.records import LAUNCHED, State, Step
from supervisor.model.relations import Relation
from supervisor.parsing.run_settings import canonical_key, command_settings, same_value
from supervisor.rules.budget.nesting import recorded_gpu_hours
from supervisor.runs import identity
from supervisor.runs.hosts import MOST_ZONE_SHIFT, Division, is_during, launch_of, named_jobs, reported_hours, span

_ZONE_STEP = 900  # seconds


class Known:
    """Steps, found by any of their names."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self.steps = list(steps)
        self.by_id = {name: step for step in self.steps for name in (step.id, *step.aliases)}
        self.by_name: dict[str, list[tuple[identity.Key, Step]]] = defaultdict(list)
        for step in self.steps:
            for key in identity.keys(step):
                self.by_name[key.name].append((key, step))

    def _with_same_name(self, key: identity.Key) -> list[tuple[identity.Key, Step]]:
        return [(other, step) for other, step in self.by_name.get(key.name, ()) if key.may_be(other)]

    def has_exactly(self, step: Step) -> bool:
        old = self.by_id.get(step.id)
        return old is not None and not (step.id.startswith("file:") and _are_two_rows(step, old))

    def same_run(self, step: Step, taken: set[str]) -> Step | None:
        """The record of this run, even if that came from an export with other columns or in another time zone."""
        pairs = [(key, other, old) for key in identity.keys(step) for other, old in self._with_same_name(key)]
        fits = [
            (rank, old)
            for key, other, old in pairs
            if old.id not in taken and (rank := _match_strength(key, step, other, old))
        ]
        if fits:
            return max(fits, key=lambda fit: (fit[0], fit[1].id == step.id))[1]
        return None if pairs else self.by_id.get(step.id)


def _match_strength(key: identity.Key, step: Step, other: identity.Key, old: Step) -> int:
    """How likely two reports with one job id are to be the same attempt. 0 means that they are not."""
    alike = step.state is old.state and _is_close(reported_hours(step), reported_hours(old))
    if key.source == "file" and _are_two_rows(step, old):
        return 0
    if key.at is None or other.at is None:
        if key.source == "slurm" and _have_other_names(step, old):
            return 0
        return 2 if alike else int(not old.state.final or not step.state.final or step.error == old.error)
    if key.at == other.at or (step.start is not None and step.start == old.start):
        return 4 + (step.start == old.start)
    shifts = [key.at - other.at, *([step.start - old.start] if step.start and old.start else [])]
    in_another_zone = any(abs(shift) <= MOST_ZONE_SHIFT and shift % _ZONE_STEP == 0 for shift in shifts)
    # Two files may well each have a run 1 that starts on the hour. Two attempts of a job hardly match to the second.
    same_length = span(step) == span(old) and step.state is old.state
    return 3 if key.source == "slurm" and in_another_zone and (same_length or not old.state.final) else 0


def _have_other_names(job: Step, old: Step) -> bool:
    """A `Job ID` with no times may be another cluster's, or only a label. sacct's table cuts a name short with `+`."""
    short, long = sorted((job.name, old.name), key=lambda name: (len(name), not name.endswith("+")))
    is_same = not short or short == long or (short.endswith("+") and long.startswith(short[:-1]))
    return not is_same and job.state.final and old.state.final and old.id.startswith("slurm:")


def _are_two_rows(step: Step, old: Step) -> bool:
    """Every file may have a run 1, so rows with one id are one run only if nothing in them says otherwise."""
    differ = any(not same_value(str(old.config.get(name, value)), value) for name, value in step.config.items())
    differ |= bool(step.name and old.name and step.name != old.name)
    if differ or identity.has_time_of_day(step):
        return differ
    if not (step.state.final and old.state.final):
        # A run cannot end with less than it had used while it ran.
        earlier, later = (old, step) if step.state.final else (step, old)
        hours = reported_hours(earlier), reported_hours(later)
        return later.state.final and earlier.start is None and None not in hours and _is_more(*hours)
    # Importing again with --gpus fills in a count that was unknown.
    hours = reported_hours(step), reported_hours(old)
    other_metrics = any(old.metrics.get(name, value) != value for name, value in step.metrics.items())
    other_metrics |= any(name in b.metrics for a, b in ((step, old), (old, step)) for name in a.diverged)
    return other_metrics or step.state is not old.state or (None not in hours and not _is_close(*hours))


def _is_close(first: float | None, second: float | None) -> bool:
    return first == second or (first is not None and second is not None and math.isclose(first, second, abs_tol=1e-6))


def not_launched(rows: Sequence[Step], recorded: Iterable[Step]) -> list[Step]:
    """The rows of a W&B export that no launch has recorded. Each launch takes one row that is like it."""
    launches = [step for step in recorded if step.is_launch and step.config]
    left = []
    for row in rows:
        if alike := [step for step in launches if _is_report_of(row, step)]:
            launches.remove(min(alike, key=lambda step: abs((step.start or 0) - (row.start or 0))))
        else:
            left.append(row)
    return left


def longest_reports(rows: Sequence[Step], recorded: Iterable[Step]) -> list[Step]:
    """W&B's Runtime only grows, even when a run that had ended is resumed. So the longer report is the later one."""
    known, left = Known(recorded), []
    for row in rows:
        old = known.by_id[row.id] if "@" in row.id and known.has_exactly(row) else row
        if _is_longer(row, old) and old.state.final and not row.state.final:
            left.append(replace(row, state=old.state))
        elif not _is_longer(old, row) or _is_more(reported_hours(row), reported_hours(old)):
            left.append(row)
    return left


def not_under_way(rows: Sequence[Step], recorded: Sequence[Step], asked: Mapping[str, float]) -> list[Step]:
    """The rows that cannot be of an unfinished launch. Only its end tells its config, and until then it is reserved.

    `asked` is when each launch was first recorded, which for a job in a queue is the earliest that it can have begun.
    """
    known = {name for step in recorded for name in (step.id, *step.aliases)}
    launches = [
        (replace(step, start=step.start or asked.get(step.id, 0)), _typed(step))
        for step in recorded
        if step.is_launch and not step.state.final
    ]
    return [
        row
        for row in rows
        if not known.isdisjoint((row.id, *row.aliases)) or not any(_may_become(row, *each) for each in launches)
    ]


def _typed(launch: Step) -> dict[str, list[str]]:
    """Each value that its command gives to each key. A multirun gives several."""
    values: dict[str, list[str]] = defaultdict(list)
    for settings in command_settings(launch.name):
        for key, text in settings.items():
            values[canonical_key(key)] += [text, *text.split(",")]
    return dict(values)


def _may_become(row: Step, launch: Step, typed: Mapping[str, list[str]]) -> bool:
    stated = ((typed.get(canonical_key(key)), value) for key, value in row.config.items())
    agrees = all(any(same_value(text, value) for text in texts) for texts, value in stated if texts)
    return agrees and row.start is not None and is_during(row.start, launch)


def _is_report_of(row: Step, launch: Step) -> bool:
    if row.start is None or not (is_during(row.start, launch) and is_during(row.end or row.start, launch)):
        return False
    # A row that was exported in mid-run has earlier metrics than the launch ended with.
    ours, theirs = (step.config | (step.metrics if row.state.final else {}) for step in (launch, row))
    shared = ours.keys() & theirs.keys()
    return bool(shared) and all(same_value(str(ours[key]), theirs[key]) for key in shared)


def maybe_twice(new: Sequence[Step], recorded: Sequence[Step]) -> tuple[Step, Step] | None:
    """A Slurm job and another source's row, one of them new, that cost hours at one time and are not joined."""
    old = {step.id for step in recorded}
    steps = {step.id: step for step in (*recorded, *new)}
    rows = (step for step in steps.values() if span(step) and recorded_gpu_hours(step) != 0)
    latest: dict[tuple[bool, bool], Step] = {}  # the one that ends last, by whether it is a job and whether it is old
    for step in sorted(rows, key=lambda step: step.start or 0):
        is_job, is_old = step.id.startswith("slurm:"), step.id in old
        if step.is_launch or Relation.INSIDE.of(step):
            continue
        for other in (latest.get((not is_job, False)), None if is_old else latest.get((not is_job, True))):
            if other and (other.end or 0) > (step.start or 0):
                return (step, other) if is_job else (other, step)
        latest[is_job, is_old] = max(latest.get((is_job, is_old), step), step, key=lambda each: each.end or 0)
    return None


def new_misfits(new: Sequence[Step], recorded: Sequence[Step]) -> list[tuple[Step, Step]]:
    """Each job with each run that names it and does not fit in it, unless that was so before."""
    before = {run.id for _, run in Division(recorded).misfits()}
    return [(job, run) for job, run in Division([*recorded, *new]).misfits() if run.id not in before]


def new_or_changed(found: Sequence[Step], recorded: Sequence[Step]) -> list[Step]:
    """The steps to record: those that are new or have changed, under the ids that they already have."""
    known = Known(recorded)
    # Exact matches go first, so that a loose one cannot take their record.
    exact = {step.id for step in found if "@" in step.id and known.has_exactly(step)}
    taken = set(exact)
    repeated = {name.partition("~")[0] for name in (*known.by_id, *(step.id for step in found)) if "~" in name}
    steps = []
    for reported in found:
        step = reported if reported.id in repeated else _joined_parts(reported, known.by_id.get(reported.id))
        old = known.by_id.get(step.id) if step.id in exact else known.same_run(step, taken)
        if old:
            taken.add(old.id)
        if not (old and old.is_launch):
            steps += _as_update(step, old, known) if old else [_with_unused_id(step, known)]
    reports = [step for step in steps if _adds_to_report(step, known.by_id.get(step.id))]
    shares = Division(recorded, reports).charged()
    return [step for step in shares if _adds_to_record(step, known.by_id.get(step.id))]


def _joined_parts(step: Step, old: Step | None) -> Step:
    """`sacct -T` clips a job to each export's window, so two exports can each hold a part of one attempt."""
    if not (old and step.id.startswith("slurm:") and "@" in step.id and step.gpus and step.gpus == old.gpus):
        return step
    if step.start is None or step.end is None or old.start is None or old.end is None:
        return step
    if step.start < old.start and step.end < old.end:
        hours = step.gpus * (old.end - step.start) / 3600
        return replace(old, start=step.start, gpu_hours=hours, reported_gpu_hours=None)
    if step.start > old.start and step.end > old.end:
        return replace(step, start=old.start, gpu_hours=step.gpus * (step.end - old.start) / 3600)
    return step


def _with_unused_id(step: Step, known: Known) -> Step:
    """An id with no time in it can belong to several attempts, so a later attempt gets `~2`."""
    unused, count = step, 1
    while any(name in known.by_id for name in (unused.id, *unused.aliases) if name == unused.id or "=" in name):
        count += 1
        unused = identity.repeat_of(step, count)
    return unused


def _as_update(step: Step, old: Step, known: Known) -> list[Step]:
    """The step under its record's id. A resumed MLflow run, whose record is final, gets a second one."""
    step = replace(step, id=old.id, aliases=step.aliases if step.id == old.id else old.aliases)
    if not step.id.startswith(identity.MLFLOW):
        return [] if _is_earlier_report(step, old) else [_with_what_was_known(step, old)]
    rest_id = f"{step.id}+{old.end or 0:.0f}"
    rest = Step(rest_id, State.CANCELLED, aliases=(Relation.INSIDE.alias(rest_id, step.id),), name=step.name)
    if old.state.final and not step.state.final:
        gpus = 0 if launch_of(step, known.by_id) else step.gpus
        return [replace(rest, state=step.state, start=old.end, end=step.end, gpus=gpus)]
    is_open = rest_id in known.by_id and not known.by_id[rest_id].state.final
    return [step, replace(rest, state=step.state)] if is_open and step.state.final else [step]


def _is_earlier_report(step: Step, old: Step) -> bool:
    if step.state.final != old.state.final:
        return old.state.final
    is_shorter = bool(span(step)) and _is_longer(old, step) and (step.state.final or step.state is old.state)
    return is_shorter and (reported_hours(step) or 0) < (reported_hours(old) or 0)


def _with_what_was_known(step: Step, old: Step) -> Step:
    """A later export may lack the column with the job's id, or be imported without --gpus."""
    jobs = (Relation.INSIDE.alias(old.id, name) for name in (Relation.INSIDE.of(old) if named_jobs(old) else ()))
    step = replace(step, aliases=tuple(dict.fromkeys((*jobs, *step.aliases))))
    if recorded_gpu_hours(step) is None and old.gpus and (seconds := span(step)):
        return replace(step, gpus=old.gpus, gpu_hours=old.gpus * seconds / 3600)
    return step


def _is_more(hours: float | None, before: float | None) -> bool:
    return hours is not None and (before is None or (hours > before and not _is_close(hours, before)))


def _says_more(step: Step, old: Step) -> bool:
    has_values = not (step.config.items() <= old.config.items() and step.metrics.items() <= old.metrics.items())
    has_values |= any(name not in (*old.diverged, *old.metrics) for name in step.diverged)
    is_in_a_job = bool(named_jobs(step)) and (not named_jobs(old) or _is_longer(step, old))
    return step.state is not old.state or has_values or is_in_a_job


def _is_longer(step: Step, old: Step) -> bool:
    return (span(step) or 0) > (span(old) or 0) + 1


def _adds_to_report(step: Step, old: Step | None) -> bool:
    """A report with fewer values or fewer GPU hours than the last one adds nothing. A launch may still take it in."""
    if old is None or any(name.startswith(LAUNCHED) for name in Relation.INSIDE.of(step)):
        return True
    return _says_more(step, old) or _is_more(reported_hours(step), reported_hours(old)) or _is_freed(step, old)


def _is_freed(step: Step, old: Step) -> bool:
    return not old.state.final and step.gpus == 0 != old.gpus


def _adds_to_record(step: Step, old: Step | None) -> bool:
    """The same, once hours are divided. A run inside a job may report more and still cost no more."""
    if old is None or _says_more(step, old) or _is_freed(step, old):
        return True
    is_shared = bool(named_jobs(step) or old.reported_gpu_hours or _is_longer(step, old))
    reports_more = is_shared and _is_more(reported_hours(step), reported_hours(old))
    return reports_more or _is_more(recorded_gpu_hours(step), recorded_gpu_hours(old))
