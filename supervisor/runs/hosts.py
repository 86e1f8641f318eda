"""Dividing GPU hours between a launch or a Slurm job and the runs inside it.

A job and the runs that fit in it cost the larger of the job's hours and the runs' sum. A run that does not fit costs
its own hours, less the parts of it that lie in the jobs that it names. Finished records are never lowered, so whichever
came first keeps its hours and the rest make up the sum.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from msgspec.structs import replace

from supervisor.model.records import LAUNCHED, State, Step
from supervisor.model.relations import Relation
from supervisor.rules.budget.nesting import recorded_gpu_hours
from supervisor.runs import identity

MOST_ZONE_SHIFT, _CLOCKS_DIFFER = 26 * 3600, 300  # seconds
_MOST_HELD = 200


def reported_hours(step: Step) -> float | None:
    """What its source says that it cost, before any division."""
    return recorded_gpu_hours(step) if step.reported_gpu_hours is None else step.reported_gpu_hours


def span(step: Step) -> float | None:
    return None if step.start is None or step.end is None else step.end - step.start


def is_during(at: float, step: Step) -> bool:
    has_ended = step.state is not State.RUNNING and step.end is not None and at > step.end + _CLOCKS_DIFFER
    return step.start is not None and step.start - _CLOCKS_DIFFER <= at and not has_ended


def named_jobs(step: Step) -> list[identity.Key]:
    return [key for name in Relation.INSIDE.of(step) if (key := identity.key(name)) and key.source == "slurm"]


def launch_of(inner: Step, steps: Mapping[str, Step]) -> Step | None:
    """The launch that a run was part of, unless the run went on after it and no later launch resumed it."""
    names = (name for name in Relation.INSIDE.of(inner) if name.startswith(LAUNCHED) and name != inner.id)
    if not (launch := next((steps[name] for name in names if name in steps), None)):
        return None
    last = inner.end if inner.state.final else inner.start
    if last is None or Relation.SUBMITTED.of(launch) or is_during(last, launch) or last < (launch.start or 0):
        return launch
    return launch if any(step.is_launch and is_during(last, step) for step in steps.values()) else None


def _gap(job: Step, inner: Step) -> float:
    if job.start is None or inner.start is None:
        return 0
    return max(0, job.start - inner.start, inner.start - job.end if job.end and job.state.final else 0)


def _lies_in(at: float | None, job: Step) -> bool:
    """An unfinished job is known only up to its export."""
    if at is None or job.start is None or job.end is None:
        return False
    return job.start - _CLOCKS_DIFFER <= at <= job.end + _CLOCKS_DIFFER


def _most_gpus_at_once(runs: Iterable[Step]) -> float:
    changes = [
        change
        for run in runs
        if run.gpus and run.start and run.end and run.end - run.start > _CLOCKS_DIFFER
        for change in ((run.start, run.gpus), (run.end - _CLOCKS_DIFFER, -run.gpus))
    ]
    return max(accumulate(gpus for _, gpus in sorted(changes)), default=0)


def _crowd(job: Step, runs: Iterable[Step]) -> set[str]:
    """A setting can be copied to a run that goes on beside the job. MLflow's tag is set by the run itself."""
    rows = {run.id: run for run in runs if run.gpus and not run.id.startswith(identity.MLFLOW)}
    return set(rows) if _most_gpus_at_once(rows.values()) > (job.gpus or 0) + 1e-6 else set()


def _lies_wholly_in(run: Step, jobs: Sequence[Step]) -> bool:
    """Whether it began in one of these jobs, and ended in one."""
    return all(any(_lies_in(at, job) for job in jobs) for at in (run.start, run.end))


def _parts(run: Step, jobs: Sequence[Step]) -> dict[str, float]:
    """By job, the GPU hours that a resumed run can be shown to have had in it."""
    if not (run.start and run.end and run.gpus and (left := reported_hours(run))):
        return {}
    idle = 0.0
    if not _lies_wholly_in(run, jobs):
        # It was elsewhere too, so all its pauses may have fallen in these jobs.
        idle = max(0, run.gpus * (run.end - run.start) / 3600 - left)
        # A row with no pause cannot have moved, or has no true end. MLflow does not record pauses.
        if idle < 1e-6 and not run.id.startswith(identity.MLFLOW):
            return {}
    parts, reached = {}, run.start
    for job in sorted(jobs, key=lambda job: (job.start or 0, job.id)):
        if job.start and job.end and job.gpus and (seconds := min(run.end, job.end) - max(reached, job.start)) > 0:
            hours, reached = min(run.gpus, job.gpus) * seconds / 3600, job.end
            if (part := min(left, hours - idle)) > 0:
                parts[job.id], left = part, left - part
            idle = max(0, idle - hours)
    return parts


class Division:
    """`fresh` are reports that are about to be recorded, under the ids of their records."""

    def __init__(self, recorded: Iterable[Step], fresh: Iterable[Step] = ()) -> None:
        self.old = {step.id: step for step in recorded}
        self.fresh = {step.id: step for step in fresh}
        self.steps = self.old | self.fresh
        jobs: dict[str, list[tuple[identity.Key, Step]]] = defaultdict(list)
        for step in self.steps.values():
            for key in identity.keys(step):
                jobs[key.name].append((key, step))
        self.claims: dict[str, list[Step]] = defaultdict(list)  # by job: the runs that name it
        self.parts: dict[str, dict[str, float]] = defaultdict(dict)  # by job and run: the hours of a resumed run
        self.joined: set[str] = set()  # the resumed runs that began and ended in jobs that they name
        for step in self.steps.values():
            keys = dict.fromkeys((*named_jobs(step), *named_jobs(self.old.get(step.id, step))))
            named = {job.id: job for key in keys for other, job in jobs[key.name] if key.may_be(other)}
            if attempts := [job for job in named.values() if job.id != step.id]:
                self._place(step, attempts)
        for name, parts in self.parts.items():
            crowd = _crowd(self.steps[name], [*self._begun(self.steps[name]), *(self.steps[run] for run in parts)])
            self.parts[name] = {run: parts[run] for run in sorted(parts) if run not in crowd}
            self.joined -= crowd

    def _place(self, run: Step, attempts: Sequence[Step]) -> None:
        first = min(attempts, key=lambda job: (_gap(job, run), job.id))
        self.claims[first.id].append(run)
        if run.is_launch or self._is_proven(run, first) or _lies_wholly_in(run, [first]):
            return
        for name, hours in _parts(run, attempts).items():
            self.parts[name][run.id] = hours
            if _lies_wholly_in(run, attempts):
                self.joined.add(run.id)

    def _is_proven(self, run: Step, job: Step) -> bool:
        """A launcher reads its job's id from Slurm, whatever zone the export is in. Other ids may be out of date."""
        if run.is_launch:
            return _gap(job, run) < MOST_ZONE_SHIFT
        # A match stands that was recorded with no `reported_gpu_hours`, since it cannot be worked out again.
        old, old_job = self.old.get(run.id), self.old.get(job.id)
        if not (old and old_job and run.id.startswith(identity.MLFLOW) and old.state.final and old.end == run.end):
            return False
        is_held = run.id in Relation.HOLDS.of(old_job) and old_job.reported_gpu_hours is None
        return is_held or (job.id in Relation.INSIDE.of(old) and reported_hours(old) == 0)

    def _inside(self, job: Step) -> tuple[list[Step], list[Step]]:
        """The runs that are known to have been in the job, and those whose times and GPUs fit in it."""
        proven, begun = [run for run in self.claims[job.id] if self._is_proven(run, job)], self._begun(job)
        crowd = _crowd(job, begun)
        return proven, [run for run in begun if _lies_in(run.end, job) and run.id not in crowd]

    def _begun(self, job: Step) -> list[Step]:
        return [run for run in self.claims[job.id] if not self._is_proven(run, job) and _lies_in(run.start, job)]

    def misfits(self) -> list[tuple[Step, Step]]:
        """Each job, with each run that names it and still costs hours of its own."""
        pairs = []
        for job in (self.steps[name] for name in self.claims):
            inside = {run.id for runs in self._inside(job) for run in runs}
            apart = (run for run in self.claims[job.id] if run.id not in inside and run.id not in self.joined)
            costly = (run for run in apart if run.end and reported_hours(run) != 0 and not run.is_launch)
            pairs += [(job, run) for run in costly if reported_hours(job)]
        return pairs

    def _paid(self, step: Step) -> float:
        """The hours that its record keeps, whatever is recorded now."""
        old = self.old.get(step.id)
        return (recorded_gpu_hours(old) or 0) if old and (old.state.final or step.id not in self.fresh) else 0

    def charged(self) -> list[Step]:
        """The fresh steps, and the records whose share may have changed, each with the hours to record."""
        # What was divided before costs its whole hours, unless it is divided again below.
        shares = self.fresh | {
            step.id: _costing(step, max(step.reported_gpu_hours, self._paid(step)))
            for step in self.steps.values()
            if step.reported_gpu_hours is not None
        }
        by_name = {name: step for step in self.steps.values() for name in (step.id, *step.aliases)}
        for step in self.steps.values():
            if (step.id in self.fresh or _has_no_count(step)) and (launch := launch_of(step, by_name)):
                hours = self._paid(step)
                shares[step.id] = replace(_marked(step, launch), gpus=step.gpus if hours else 0, gpu_hours=hours)
        owed = {run: reported_hours(self.steps[run]) or 0 for parts in self.parts.values() for run in parts}
        for parts in self.parts.values():
            for run, hours in parts.items():
                owed[run] -= hours
        for name in sorted({*self.claims, *self.parts}, key=lambda name: (self.steps[name].start or 0, name)):
            shares |= {step.id: step for step in self._divided(self.steps[name], owed)}
        for run, hours in owed.items():
            # Runs can share a full job in several ways, so the way that is recorded stands until there is news.
            due = round(hours, 9) if self.fresh else 0
            shares[run] = _costing(self.steps[run], max(due, self._paid(self.steps[run])))
        return list(shares.values())

    def _divided(self, job: Step, owed: dict[str, float]) -> list[Step]:
        """`owed` is what each resumed run has to cost so far, to which this adds."""
        if (whole := reported_hours(job)) is None:
            return []
        proven, fitting = self._inside(job)
        inside = [*proven, *fitting]
        left = max(self._paid(job), whole - sum(map(self._paid, inside)))
        parts = dict(self.parts.get(job.id, {}))
        for name, hours in parts.items():
            # What a run's record holds beyond its debt pays for its part of this job.
            ahead = max(0, min(hours, self._paid(self.steps[name]) - owed[name], left - self._paid(job)))
            parts[name], owed[name], left = hours - ahead, owed[name] + ahead, left - ahead
        room = left = round(left, 9) if parts else left
        shares = [_marked(replace(run, gpu_hours=self._paid(run)), job) for run in proven if run.id in self.fresh]
        for run in fitting:
            unpaid = max(0, (reported_hours(run) or 0) - self._paid(run))
            shares.append(_marked(_costing(run, self._paid(run) + max(0, unpaid - room)), job))
            room = max(0, room - unpaid)
        for name, unpaid in parts.items():
            owed[name], room = owed[name] + max(0, unpaid - room), max(0, room - unpaid)
        for run in self.claims[job.id]:
            # A record of 0 hours cannot become unknown again, so a run that has outgrown its job takes that count.
            old = self.old.get(run.id)
            if old and old.state.final and old.gpu_hours == 0 and _has_no_count(run) and run not in inside:
                shares.append(replace(run, gpus=job.gpus, gpu_hours=(job.gpus or 0) * (span(run) or 0) / 3600))
        held = (run for run in inside if run.id not in self.fresh and job.id not in Relation.INSIDE.of(run))
        holds = [Relation.HOLDS.alias(job.id, run.id) for run in held][:_MOST_HELD]
        job = replace(_costing(job, left), aliases=tuple(dict.fromkeys((*job.aliases, *holds))))
        return [step for step in (*shares, job) if not step.is_launch]


def _has_no_count(step: Step) -> bool:
    return step.state.final and recorded_gpu_hours(step) is None and not step.is_launch


def _costing(step: Step, hours: float) -> Step:
    reported = reported_hours(step)
    if hours == reported and step.reported_gpu_hours is None:
        return step
    return replace(step, gpu_hours=hours, reported_gpu_hours=reported)


def _marked(step: Step, host: Step) -> Step:
    """The host's alias goes first, because the last must name the nearest outer step."""
    return replace(step, aliases=tuple(dict.fromkeys((Relation.INSIDE.alias(step.id, host.id), *step.aliases))))
