"""Turns that no model served, and work that GitHub's outage stopped: both spend no round, and are tried again."""

import itertools
from collections.abc import Sequence

from supervisor.model.reasons import Reason, Why
from supervisor.model.records import State, Step
from supervisor.model.work import Claim, Situation

FIRST_PAUSE, LONGEST_PAUSE = 15, 2 * 3600
FIRST_PAUSE_FOR_GITHUB = 60
LONGEST_RESET = 8 * 24 * 3600  # a weekly quota


def _in_a_row(turns: Sequence[Step]) -> list[Step]:
    """The turns since the last one that a model served."""
    return list(itertools.takewhile(lambda step: step.unserved, reversed(turns)))


def next_try(turns: Sequence[Step], now: float, reset: float | None) -> float:
    """At the reset, where the CLI gave one. Otherwise each pause is four times the last."""
    if reset is not None and reset > now:
        return min(reset + 1, now + LONGEST_RESET)
    return now + min(FIRST_PAUSE << 2 * len(_in_a_row(turns)), LONGEST_PAUSE)


def next_try_of_github(claims: Sequence[Claim], now: float) -> int:
    """Each pause is four times the one that the last claim ended with."""
    last = claims[-1].retry_at - claims[-1].seen if claims else 0
    return int(now + min(max(FIRST_PAUSE_FOR_GITHUB, 4 * last), LONGEST_PAUSE))


def outage_of(number: int, steps: Sequence[Step]) -> list[Reason]:
    turns = [step for step in steps if step.turn and step.state is not State.REFUSED]
    return [Reason(Why.UNSERVED, number)] if retry_at(turns) else []


def retry_at(turns: Sequence[Step]) -> float:
    """When the task may be started again, or 0."""
    return turns[-1].retry_at if turns else 0


def is_pausing(found: Situation) -> bool:
    """An answer ends the pause, since whoever gave it may have bought more quota."""
    answered = max((decision.at for _, decision in found.answers), default=0)
    if found.claims and found.now < found.claims[-1].retry_at:
        return True
    return found.now < retry_at(found.turns) and answered <= (found.turns[-1].end or 0)
