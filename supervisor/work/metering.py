"""A turn's share of the Budget: reserved before it starts, and settled however it ends."""

import math
import statistics
import time
from collections.abc import Callable
from types import TracebackType

from msgspec.structs import replace

from supervisor.agents.prices import NOTHING_USED, Bill
from supervisor.agents.usage import ServiceFault
from supervisor.app import spending
from supervisor.app.claims import RENEW_SECONDS
from supervisor.app.session import Session
from supervisor.model.amounts import Amounts, Unit
from supervisor.model.commands import Verb
from supervisor.model.policy import Result
from supervisor.model.records import State, Steps
from supervisor.model.work import LOOP_TURN_PREFIX, Situation, TurnKind
from supervisor.parsing.escape import one_line
from supervisor.parsing.fingerprint import error_line
from supervisor.rules.outages import next_try
from supervisor.turn_end import account
from supervisor.work.reservation import Reservation

FIRST_GUESS = {Unit.SECONDS: 600, Unit.TOKENS: 200_000, Unit.DOLLARS: 1}
# A first guess must not raise gate 03 on a small Budget that nothing has used yet.
MOST_OF_A_LIMIT = 0.1
SMALLEST = {Unit.SECONDS: 1, Unit.TOKENS: 1, Unit.DOLLARS: 0.0001}


def estimate(found: Situation, job: TurnKind) -> Amounts:
    """The mean of the earlier turns of its kind. Only what is limited is reserved."""
    earlier = [step for step in found.turns if step.name == job and step.state.final and step.start and step.end]
    each = [account.used_by(step).stated() for step in earlier if not step.unserved]
    used = {unit: [amounts[unit] for amounts in each if unit in amounts] for unit in FIRST_GUESS}
    amounts = {
        unit: statistics.fmean(used[unit]) if used[unit] else min(guess, limit * MOST_OF_A_LIMIT)
        for unit, guess in FIRST_GUESS.items()
        if (limit := found.limits.get(unit)) is not None
    }
    counts = {unit: max(math.ceil(round(amount / SMALLEST[unit], 6)), 1) for unit, amount in amounts.items()}
    if _was_just_continued(found):
        room = {unit: math.floor(round(found.left[unit] / SMALLEST[unit], 6)) for unit in counts}
        counts |= {unit: most for unit, most in room.items() if 0 < most < counts[unit]}
    return Amounts.of({unit: round(count * SMALLEST[unit], 6) for unit, count in counts.items()})


def _was_just_continued(found: Situation) -> bool:
    """What a person has just granted is for the next turn, however much the earlier ones used."""
    ended = int(max((step.end or 0 for step in found.turns), default=0))
    decisions = (each for report in (found.task, *found.parents) for each in report.decisions)
    return any(each.choice == Verb.CONTINUE and each.at >= ended for each in decisions)


class Turn:
    """Unless it is told how it ended, it is recorded as cancelled: it costs, but is no failure of the work."""

    def __init__(self, session: Session, found: Situation, job: TurnKind, to_post: Callable[[str], str]) -> None:
        self._to_post = to_post
        step = replace(account.new_turn(LOOP_TURN_PREFIX, job, State.RESERVED), estimate=estimate(found, job))
        self._session, self._held = session, spending.reserve(session, found.number, step)
        self._step = replace(self._held.step, state=State.CANCELLED)
        self.deadline = None if found.left.seconds is None else time.monotonic() + found.left.seconds
        self._earlier, self._reservation = found.turns, Reservation(session, found, self._held)
        self.allowance = self._reservation.allowance
        self.bill = Bill(NOTHING_USED)

    def __enter__(self) -> "Turn":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._reservation.close()
        step = account.ended(self._step, round(self._session.github.now(), 3), self.bill)
        said = step.error or one_line(self._to_post(str(error or "")))
        spending.settle(self._session, self._held, replace(step, error=said))

    @property
    def is_out_of_time(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    def unserved(self, fault: ServiceFault) -> float:
        """Returns when to try again, or 0 if no wait would help."""
        again = round(next_try(self._earlier, self._session.github.now(), fault.reset)) if fault.passes else 0
        self._step = replace(self._step, unserved=True, retry_at=again)
        return again

    def succeeded(self, commit: str = "") -> None:
        self._step = replace(self._step, state=State.SUCCEEDED, commit=commit)

    def failed(self, result: Result, is_private: bool) -> None:
        detail = "" if is_private else error_line(result.output)
        error = one_line(result.summary if detail in result.summary else f"{one_line(result.summary, 100)} {detail}")
        self._step = account.failed(self._step, result, error)


def settle_abandoned(session: Session, found: Situation) -> None:
    """End a dead worker's turns, which would count time for ever. Each ends when its claim was due to be renewed."""
    last_seen = max((claim.seen for claim in found.claims), default=0)
    for step in (step for step in found.turns if not step.state.final):
        end = min(max(last_seen, step.start or 0) + RENEW_SECONDS, found.now)
        ended = account.ended(replace(step, state=State.CANCELLED), round(end, 3), Bill())
        # Editing another account's comment would be tampering.
        own = [
            comment.id
            for comment in found.task.issue.comments
            if comment.author == found.repo.viewer and comment.record == Steps((step,))
        ]
        spending.settle(session, spending.Held(found.number, own[0] if own else 0, step), ended)
