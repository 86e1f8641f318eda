"""The pure function that advances a policy. Pass goes forward, fail goes back to the agent, and an error blocks."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.policy import CommitStage, Judge, Policy, Result, Shell, Stage, StageVerdict
from supervisor.model.policy import PolicyStatus as Status
from supervisor.turn_end import messages as say


class TurnStarted(Struct, frozen=True):
    session: str


class TurnEnded(Struct, frozen=True):
    session: str


class SessionEnded(Struct, frozen=True):
    """`others` says whether any other session that the policy covers is still there."""

    session: str
    others: bool = False


class WorkResumed(Struct, frozen=True):
    """Another policy sent the agent back, so what this one passed is not the finished work."""


class NothingChanged(Struct, frozen=True):
    """The files are as the policy found them, so its stages have nothing to judge."""


class Committed(Struct, frozen=True):
    sha: str


class Cancelled(Struct, frozen=True):
    reason: str = ""


class Halted(Struct, frozen=True):
    """Something outside the stages stops the policy: a dead gate, a spent budget, a forbidden command."""

    reason: str


Event = TurnStarted | TurnEnded | Result | SessionEnded | WorkResumed | NothingChanged | Committed | Cancelled | Halted
WAITING = (Status.WATCHING, Status.NUDGING)


def in_order(stages: Iterable[Stage]) -> tuple[Stage, ...]:
    """Shell stages, then judges, then the commit: a model reviews only what has passed the checks."""
    return tuple(sorted(stages, key=lambda stage: (Shell, Judge, CommitStage).index(type(stage))))


def next_stage(policy: Policy) -> Stage | None:
    return policy.steps[policy.position] if policy.status is Status.GATING else None


def advance(policy: Policy, event: Event) -> Policy:
    """The policy after the event. An event that means nothing in its state leaves it as it is."""
    status = policy.status
    match event:
        case TurnStarted(session) if status in (*WAITING, Status.GATING):
            return replace(policy, idle=_without(policy.idle, session))
        case TurnEnded(session) if status in WAITING:
            return _after_turn(policy, session)
        case Result() if status is Status.GATING:
            return _after_stage(replace(policy, results=(*policy.results, event)), event)
        case SessionEnded() if status in WAITING:
            return _after_session(policy, event)
        case WorkResumed() if status in (Status.GATING, Status.AWAITING_ACK, Status.DONE) and not policy.commit:
            idle = _without(policy.idle, policy.speaker)
            return replace(policy, status=Status.WATCHING, idle=idle, results=(), held=None)
        case NothingChanged() if status is Status.GATING:
            return replace(policy, status=Status.DONE, results=(Result(StageVerdict.PASS, say.NOTHING_CHANGED),))
        case Committed(sha) if status is Status.AWAITING_ACK:
            return replace(policy, status=Status.DONE, commit=sha)
        case Cancelled(reason) if not status.finished:
            return replace(policy, status=Status.CANCELLED, error=reason)
        case Halted(reason) if not status.finished:
            return _blocked(policy, reason)
    return policy


def _after_turn(policy: Policy, session: str) -> Policy:
    idle = (*_without(policy.idle, session), session)
    if not set(policy.sessions) <= set(idle):
        return replace(policy, idle=idle)
    if not policy.steps:
        return _blocked(policy, say.NO_STAGES)
    return replace(policy, status=Status.GATING, idle=idle, speaker=session, position=0, repeated=False, results=())


def _after_stage(policy: Policy, result: Result) -> Policy:
    if result.verdict is StageVerdict.ERROR:
        return _blocked(policy, result.summary)
    if result.stale and not policy.repeated:
        return replace(policy, position=0, repeated=True)
    if result.verdict is StageVerdict.FAIL:
        if policy.retries >= policy.max_retries:
            return _blocked(policy, say.out_of_retries(policy.retries, result))
        idle = _without(policy.idle, policy.speaker)
        return replace(policy, status=Status.NUDGING, retries=policy.retries + 1, idle=idle)
    if result.held:
        return replace(policy, status=Status.AWAITING_ACK, held=result.held)
    if policy.position + 1 == len(policy.steps):
        return replace(policy, status=Status.DONE)
    return replace(policy, position=policy.position + 1)


def _after_session(policy: Policy, event: SessionEnded) -> Policy:
    if policy.status is Status.NUDGING:
        if not event.others:
            return _blocked(policy, say.NOBODY_LEFT)
        # Whichever session ends a turn next answers the nudge.
        return replace(policy, idle=(*_without(policy.idle, event.session), event.session))
    # One of several may leave once it has done its part.
    if event.session in policy.sessions and event.session not in policy.idle:
        return replace(policy, status=Status.CANCELLED, error=say.session_ended(event.session))
    return policy


def _blocked(policy: Policy, reason: str) -> Policy:
    return replace(policy, status=Status.BLOCKED, error=reason)


def _without(sessions: tuple[str, ...], session: str) -> tuple[str, ...]:
    return tuple(other for other in sessions if other != session)
