"""Runs as `runs list`, `runs import` and `runs sync` print them."""

import math
from collections.abc import Iterable, Iterator

import msgspec

from supervisor.model.records import Step
from supervisor.rules.budget.steps import gpu_hours, is_measured
from supervisor.runs.outputs import with_diverged


def hours_of(step: Step, now: float | None) -> float | None:
    return gpu_hours(step, now) if is_measured(step) else None


def total(steps: Iterable[Step], now: float | None = None) -> tuple[float, int]:
    """The GPU hours that are known, and the number of runs whose hours are not."""
    hours = [hours_of(step, now) for step in steps]
    return math.fsum(filter(None, hours)), hours.count(None)


def json_lines(runs: Iterable[tuple[int | None, Step]], hours: float, unknown: int, now: float | None) -> Iterator[str]:
    """One JSON object, with a run on each line. A total that leaves runs out is null, because it would mislead."""
    known = round(hours, 9)
    yield f'{{"gpu_hours": {"null" if unknown else known}, "known_gpu_hours": {known}, "runs": ['
    encode, comma = msgspec.json.Encoder().encode, ""
    for number, found in runs:
        step = with_diverged(found) if found.metrics else found
        used = hours_of(step, now)
        # Times are seconds since the epoch, and null is unknown.
        row = {
            "id": step.id,
            "issue": number,
            "name": step.name,
            "state": step.state,
            "start": step.start,
            "end": step.end,
            "gpus": step.gpus,
            "gpu_hours": used and round(used, 9),
            "exit_code": step.exit_code,
            "error": step.error,
            "commit": step.commit,
            "dirty": step.dirty,
            "config": step.config,
            "metrics": step.metrics,
            "diverged": step.diverged,
        }
        yield f"{comma}\n  {encode(row).decode()}"
        comma = ","
    yield "\n]}\n"
