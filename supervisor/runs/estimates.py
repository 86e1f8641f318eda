"""How long a run is likely to take, and how long its budgets allow."""

import math
from itertools import islice

from supervisor.model.amounts import Amounts
from supervisor.model.outlook import Outlook
from supervisor.model.records import State, Step
from supervisor.parsing.fields import command_key
from supervisor.rules.conclude.results import without_seed
from supervisor.runs.family import lineage, runs_of, whole_tree

FIRST_GUESS = 600  # seconds
RECENT = 5


def reservation(gpus: float, seconds: float) -> Amounts:
    return Amounts(gpus * seconds / 3600 or None, seconds)


def from_history(outlook: Outlook, number: int, command: str) -> float | None:
    """The longest of the last few runs most like this one. Failed runs are used only if none succeeded."""
    own = [step for _, step in runs_of([outlook.issues[number]]) if step.state.final and _seconds(step)]
    succeeded = [step for step in own if step.state is State.SUCCEEDED]
    relatives = [
        step for _, step in runs_of(whole_tree(outlook, number)) if step.state is State.SUCCEEDED and _seconds(step)
    ]
    key = command_key(without_seed(command))

    def alike(steps: list[Step]) -> list[Step]:
        return list(islice((step for step in reversed(steps) if command_key(without_seed(step.name)) == key), RECENT))

    if basis := alike(succeeded) or succeeded or alike(relatives):
        return math.ceil(max(map(_seconds, basis[-RECENT:])))
    return max((max(_seconds(step), step.estimate.seconds or 0) for step in own[-RECENT:]), default=None)


def _seconds(step: Step) -> float:
    """The launch of a multirun has the whole span, but only one job's GPU hours."""
    if step.pilot:
        return 0  # A smoke test says nothing of how long a run takes.
    span = 0 if step.start is None or step.end is None else max(0, step.end - step.start)
    return max(span, step.gpu_hours * 3600 / step.gpus) if step.gpu_hours and step.gpus else span


def seconds_left(outlook: Outlook, number: int, gpus: float) -> float:
    """How much longer a run on these GPUs could go, under the tightest limit."""
    left = math.inf
    for report in lineage(outlook, number):
        limits, used = report.limits, report.use.total
        if limits.gpu_hours is not None and gpus:
            left = min(left, (limits.gpu_hours - (used.gpu_hours or 0)) * 3600 / gpus)
        if limits.seconds is not None:
            left = min(left, limits.seconds - (used.seconds or 0))
    return left


def share_of_budget(outlook: Outlook, number: int, gpus: float, seconds: float) -> float:
    """The seconds for a run that is about to start, if all of the issue's unfinished runs share what is spare."""
    report = outlook.issues[number]
    lines = max(1, len(report.runs_left))
    to_come = max(1, lines - sum(step.is_run_under_way for step in report.steps))
    return seconds + max(0, seconds_left(outlook, number, gpus) - to_come * seconds) / lines


def first_guess(outlook: Outlook, number: int, gpus: float) -> float:
    """The seconds to reserve with no estimate and no history. The run reserves more as it goes."""
    left = seconds_left(outlook, number, gpus)
    return math.floor(left) if 1 <= left < FIRST_GUESS else FIRST_GUESS
