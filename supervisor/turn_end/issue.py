"""Turns on an issue: their time and tokens count for gate 03, and their failures for the blocker."""

import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from supervisor.agents import transcripts
from supervisor.agents.hooks import HookCall
from supervisor.agents.prices import Bill, bill_for
from supervisor.agents.usage import ModelUsage
from supervisor.app import spending
from supervisor.app.session import Session, issue_in
from supervisor.model.errors import Outage, SupervisorError
from supervisor.model.policy import FORMAT, AgentSession, Policy, StageVerdict
from supervisor.model.policy import PolicyStatus as Status
from supervisor.model.prices import Price
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import State, Step
from supervisor.parsing.escape import one_line
from supervisor.parsing.fingerprint import error_line
from supervisor.rules.budget import admission
from supervisor.rules.world import World
from supervisor.system.files import write_whole
from supervisor.turn_end import account, engine
from supervisor.turn_end import issue_messages as say
from supervisor.turn_end.store import Store

T = TypeVar("T")
HOOK_TURN_PREFIX = "turn-"
TURN_NAME = "agent turn"
TRANSCRIPT_LAG = 2.0


class Unsent(Struct, frozen=True):
    """A turn in the outbox, where it stays until GitHub has it. Its times are this machine's."""

    version: int
    repo: str
    issue: int
    step: Step


def check_issue(repo: str | None, number: int) -> str:
    """The repository's name, once it is known that turns can be recorded on this issue."""
    github = Session.open(repo)
    issue_in(github.look(number), number)
    return github.github.repo


def record_turn(
    store: Store,
    call: HookCall,
    session: AgentSession,
    billed: list[Policy],
    gated: list[Policy],
    deadline: float,
    prices: Mapping[str, Price],
) -> tuple[AgentSession, list[Policy], list[str]]:
    """Record the turn that has ended, and stop the nudges where the issue allows no other. Also returns notices."""
    transcripts.catch_up(
        session.host, session.transcript, call.last_message, min(TRANSCRIPT_LAG, deadline - time.monotonic())
    )
    session, bill = _take_usage(session, prices, call.usage)
    with_judges = sum((Bill(result.used, result.unpriced) for policy in gated for result in policy.results), bill)
    start = session.turn_start or min(policy.created for policy in billed)
    _enqueue(store, billed, _as_gated(_turn(session, start, time.time(), with_judges), gated))
    notices = [say.tokens_unknown(call.host.title)] if bill.used.tokens is None else []
    try:
        notices.append(in_time(lambda: send_outbox(store), deadline))
    except Outage as error:
        notices.append(say.not_recorded(str(error)))
    for repo, number in dict.fromkeys((policy.repo, policy.issue or 0) for policy in billed):
        gated = _unless_stopped(store, repo, number, gated, deadline)
    return session, gated, notices


def record_last_turn(
    store: Store,
    session: AgentSession,
    billed: list[Policy],
    prices: Mapping[str, Price],
    told: Sequence[ModelUsage] = (),
) -> None:
    """Record what a session used after its last recorded turn: one that was interrupted, or a late transcript."""
    billed = billed or [store.policy(session.billed)]
    last_reply = transcripts.last_reply_time(session.host, session.transcript) or time.time()
    session, bill = _take_usage(session, prices, told)
    if any(bill.used.stated().values()):
        step = _turn(session, min(session.turn_start or last_reply, last_reply), last_reply, bill)
        _enqueue(store, billed, replace(step, state=State.CANCELLED))
    with store.locked():
        store.save_session(replace(store.session(session.id) or session, marks=session.marks, billed=""))
    send_outbox(store)


def _take_usage(
    session: AgentSession, prices: Mapping[str, Price], told: Sequence[ModelUsage]
) -> tuple[AgentSession, Bill]:
    """What the host `told` its hook, or else what the session has used since its marks, which are moved past that."""
    marks = transcripts.sizes(session.host, session.transcript)
    calls = told or transcripts.usage_between(session.host, session.marks, marks)
    return replace(session, marks=marks), bill_for(calls, prices)


def _turn(session: AgentSession, start: float, end: float, bill: Bill) -> Step:
    turn = account.new_turn(HOOK_TURN_PREFIX, TURN_NAME, State.SUCCEEDED)
    return account.ended(replace(turn, start=start, host=session.host), end, bill)


def _as_gated(step: Step, gated: list[Policy]) -> Step:
    for policy in gated:
        if (last := policy.last) and last.verdict is StageVerdict.FAIL:
            return account.failed(replace(step, exit_code=last.code), last, error_line(last.output or last.summary))
    # A gate that broke is not the work's failure, and not a success either.
    error = next((policy.error for policy in gated if policy.status is Status.BLOCKED), "")
    return replace(step, state=State.CANCELLED, error=one_line(error)) if error else step


def _enqueue(store: Store, billed: list[Policy], step: Step) -> None:
    with store.locked():
        for repo, number in {(policy.repo, policy.issue or 0) for policy in billed}:
            path = store.path("outbox", f"{time.time_ns()}-{step.id}-{number}.json")
            write_whole(path, msgspec.json.encode(Unsent(FORMAT, repo, number, step)))
        for policy in map(store.policy, (policy.id for policy in billed)):
            store.save(policy.having_used(policy.used + account.used_by(step)))


def send_outbox(store: Store) -> str:
    """Post the turns that GitHub does not have yet, oldest first. Returns what went wrong, if anything."""
    problem, stuck = "", set()
    with store.locked("outbox"):
        for name in store.ids("outbox"):
            path = Path(store.path("outbox", f"{name}.json"))
            try:
                unsent = msgspec.json.decode(path.read_bytes(), type=Unsent)
            except ValueError:
                unsent = None
            if unsent is None or unsent.version != FORMAT:
                problem = say.unreadable_turn(str(path))
            elif (unsent.repo, unsent.issue) not in stuck:
                try:
                    _send(unsent)
                    path.unlink()
                except SupervisorError as error:
                    problem = say.not_recorded(str(error))
                    stuck.add((unsent.repo, unsent.issue))
    return problem


def _send(unsent: Unsent) -> None:
    github, step = Session.open(unsent.repo), unsent.step
    offset = github.github.now() - time.time()
    start, end = (round((moment or 0) + offset, 1) for moment in (step.start, step.end))
    spending.record(github, unsent.issue, [replace(step, start=start, end=end)], wake=step.state is State.FAILED)


def _unless_stopped(store: Store, repo: str, number: int, gated: list[Policy], deadline: float) -> list[Policy]:
    """Any policy's nudge starts another turn on the issue, so it needs what any step needs. Unknown grants nothing."""
    if not any(policy.status is Status.NUDGING for policy in gated):
        return gated
    why: Callable[[Policy], str]
    try:
        if any(name.endswith(f"-{number}") for name in store.ids("outbox")):
            raise Outage(say.TURN_NOT_THERE)
        reasons = in_time(lambda: _against_another_turn(Session.open(repo), number), deadline)
        if not reasons:
            return gated
        why = partial(say.stopped, reasons=reasons)
    except SupervisorError as error:
        why = partial(say.budget_unknown, why=str(error))
    return [
        engine.advance(replace(policy, retries=policy.retries - 1), engine.Halted(why(replace(policy, issue=number))))
        if policy.status is Status.NUDGING
        else policy
        for policy in gated
    ]


def _against_another_turn(github: Session, number: int) -> list[Reason]:
    snapshot, step = github.read(number), account.new_turn(HOOK_TURN_PREFIX, TURN_NAME, State.REFUSED)
    issue_in(github.decide(snapshot), number)

    def judge(world: World) -> tuple[list[Reason], bool]:
        issue = world.issues[number]
        return admission.refusals(world, issue, step), admission.is_asked_for(world, issue, step)

    reasons, is_asked = github.apply(snapshot, judge)
    # The refused step is what raises gate 03.
    if not is_asked and any(reason.why is Why.OVER_BUDGET for reason in reasons):
        spending.record(github, number, [step])
    return reasons


def in_time(work: Callable[[], T], deadline: float) -> T:
    """What `work` returns or raises. Retries and rate limits must not keep a hook past its host's timeout."""
    outcome: queue.SimpleQueue[tuple[T] | Exception] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            outcome.put((work(),))
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        result = outcome.get(timeout=max(0, deadline - time.monotonic()))
    except queue.Empty:
        raise Outage(say.TOO_SLOW) from None
    if isinstance(result, Exception):
        raise result
    return result[0]
