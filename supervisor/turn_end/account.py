"""The record of an agent's turn, whether a hook saw it end or the work loop ran it."""

import secrets

from msgspec.structs import replace

from supervisor.agents.prices import Bill
from supervisor.model.amounts import Amounts, Unit
from supervisor.model.policy import Result
from supervisor.model.records import State, Step
from supervisor.parsing.fingerprint import fingerprint


def new_turn(prefix: str, name: str, state: State) -> Step:
    return Step(prefix + secrets.token_hex(6), state, turn=True, name=name)


def ended(turn: Step, end: float, bill: Bill) -> Step:
    """What the agent did not report counts as what the turn reserved."""
    counted = Amounts.of(turn.estimate.stated() | bill.used.stated())
    counted += Amounts.of({unit: turn.estimate[unit] for unit in bill.unreported})
    dollars = round(counted[Unit.DOLLARS], 6) or None
    if bill.unpriced and counted.tokens:
        dollars = max(dollars or 0, turn.estimate[Unit.DOLLARS]) or None
    return replace(turn, end=end, tokens=int(counted[Unit.TOKENS]), dollars=dollars, unpriced=bill.unpriced[:10])


def used_by(turn: Step) -> Amounts:
    """Of a turn that has ended."""
    return Amounts(
        seconds=(turn.end or 0) - (turn.start or 0), tokens=turn.tokens or None, dollars=turn.dollars or None
    )


def failed(turn: Step, result: Result, error: str) -> Step:
    """Turns that fail in the same way get the same fingerprint. `error` is the line that a person sees."""
    return replace(turn, state=State.FAILED, fingerprint=fingerprint(result.output or result.summary), error=error)
