"""A finished run with its config and metrics, as one record or as one for each job of a Hydra multirun."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.records import State, Step
from supervisor.model.relations import Relation
from supervisor.parsing.escape import one_line
from supervisor.rules.budget.nesting import recorded_gpu_hours
from supervisor.runs import identity, outputs
from supervisor.runs.notes import Plan
from supervisor.runs.reading import HydraJob, Outputs
from supervisor.runs.trackers import stated
from supervisor.runs.trackers.registry import TRACKERS


def with_outputs(step: Step, found: Sequence[Outputs], end: float) -> list[Step]:
    """The step's own record comes last. `end` is when it ended, by the clock that timed its jobs.

    The step stands for the job that ended as it did, so that its Runs line succeeds only if the command did. The jobs
    share its GPU hours by how long each took.
    """
    jobs = [each.job for each in found if each.job]
    if not jobs:
        return [replace(step, config=found[0].config, metrics=found[0].metrics)]
    ends = [job.end or (later.start if job.folder else end) for job, later in pairwise(jobs)]
    ends.append(jobs[-1].end or end)
    lengths = [max(at - job.start, 1e-3) for job, at in zip(jobs, ends, strict=True)]
    hours = recorded_gpu_hours(step)
    steps = [
        replace(
            _job_step(step, job, job.start - end, at - end),
            gpu_hours=None if hours is None else hours * length / sum(lengths),
            config=each.config,
            metrics=each.metrics,
        )
        for each, job, at, length in zip(found, jobs, ends, lengths, strict=True)
    ]
    if not (alike := [each for each in steps if each.state is step.state]):
        return [*steps, replace(step, gpu_hours=None if hours is None else 0)]
    last = alike[-1]
    own = replace(step, gpu_hours=last.gpu_hours, config=last.config, metrics=last.metrics)
    return [*(each for each in steps if each is not last), own]


def _job_step(launch: Step, job: HydraJob, start: float, end: float) -> Step:
    """`start` and `end` count from the launch's end. A job has no fingerprint, since the launch fails only once."""
    run_id = identity.job_id(launch.id, job.name)
    state = {"COMPLETED": State.SUCCEEDED, "FAILED": State.FAILED}.get(job.status, launch.state)
    first, last = launch.start or 0, launch.end or 0
    return replace(
        launch,
        id=run_id,
        state=state,
        aliases=tuple(Relation.INSIDE.alias(run_id, outer) for outer in Relation.INSIDE.of(launch)),
        name=outputs.without_secrets(_job_command(launch.name, job)),
        stands_for="",
        estimate=Amounts(),
        wanted=Amounts(),
        over=False,
        start=round(min(max(first, last + start), last), 3),
        end=round(min(max(first, last + end), last), 3),
        exit_code=None,
        fingerprint="",
        error=launch.error if state is launch.state else "",
    )


def _job_command(command: str, job: HydraJob) -> str:
    """`python t.py -m seed=1,2` becomes `python t.py seed=1 [job 3f9c2a]`."""
    own = {override.partition("=")[0]: override for override in job.overrides}
    with suppress(ValueError):
        words = [word for word in shlex.split(command) if word != "--multirun"]
        words = [word for word, after in zip(words, [*words[1:], "="], strict=True) if word != "-m" or "=" not in after]
        command = shlex.join([*(own.pop(word.partition("=")[0], word) for word in words), *own.values()])
    return f"{command} [job {job.name}]"


def missing_metrics(found: Outputs, plan: Plan, wanted: Sequence[str]) -> list[str]:
    """Say where the metrics were looked for, if a run that succeeded has none or lacks one that is to be reported."""
    if found.metrics:
        lacking = [name for name in wanted if name not in found.metrics]
        has = one_line(", ".join(found.metrics), 300)
        return [f"The run recorded no {one_line(', '.join(lacking))}, which Report names. It has: {has}."] * bool(
            lacking
        )
    files = ", ".join(os.path.relpath(path, plan.cwd or None) for path in found.others[-3:])
    wrote = f" It wrote {files}. `supervisor runs amend RUN --metrics FILE` adds such a file to a run." if files else ""
    if plan.metrics:
        unknown = stated.unknown_keys(plan.metrics, [*found.config, *stated.typed_settings(plan.command)])
        why = f" The run has no setting {' or '.join(unknown)}." if unknown else ""
        return [f"No metrics were found: this run wrote no file with numbers at {', '.join(plan.metrics)}.{why}{wrote}"]
    places = ["$RUN_DIR/metrics.json", *(tracker.place for tracker in TRACKERS if plan.discover and tracker.place)]
    return [
        f"No metrics were found. Looked for {'; '.join(places)}, among the files that this run wrote. "
        f"Name another file with --metrics PATH, or `runs.metrics` in the config.{wrote}"
    ]
