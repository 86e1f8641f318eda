"""Reserving, extending and settling runs and turns. Those of one machine share a comment, which is edited in place."""

import math
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from supervisor.app.session import Session, issue_in
from supervisor.app.shared_comments import SharedComments
from supervisor.github import writer
from supervisor.model.amounts import Amounts
from supervisor.model.errors import GitHubError, Outage, Refused, SupervisorError
from supervisor.model.forms import Form
from supervisor.model.outlook import IssueReport
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import State, Step, Steps
from supervisor.model.snapshot import Snapshot
from supervisor.parsing.records import MAX_COMMENT, size_in_record
from supervisor.rules.budget import admission
from supervisor.rules.budget.gate import RESERVATION_SECONDS, shortfalls
from supervisor.rules.budget.lines import LineWanted, is_taken
from supervisor.rules.budget.steps import cost, step_comments
from supervisor.rules.conclude.spec import broken_controlled
from supervisor.rules.next_steps import issue_report
from supervisor.rules.run_lines import unfilled
from supervisor.rules.supervision import supervised
from supervisor.rules.world import World
from supervisor.wording.reasons import refusal
from supervisor.wording.steps import steps_comment

MOST_LOOKS = 30  # at a later reservation that has yet to start or give way: a few minutes in all
# While one of these stands, the limit in force is unknown, and so nothing more fits.
_LIMIT_UNKNOWN = {Why.TAMPERED, Why.GARBLED, Why.UNPUBLISHED, Why.UNREADABLE, Why.TRUNCATED, Why.CONFIG_BROKEN}


class Held(Struct, frozen=True):
    """An admitted step. `last_run` says that the issue closes if it succeeds.

    `comment` is 0, unless the step has a comment to itself.
    """

    number: int
    comment: int
    step: Step
    last_run: bool = False
    study: Form | None = None


class NotAdmitted(Refused):
    def __init__(self, number: int, reasons: Sequence[Reason]) -> None:
        super().__init__(refusal(f"Nothing was started on #{number}:", reasons))
        self.reasons = tuple(reasons)


class Taken(Refused):
    """Another launcher has this Runs line."""


class Crowded(NotAdmitted):
    """The step may fit once others have been admitted or have ended. Nothing was recorded, so nobody is asked."""


class _Judgement(Struct, frozen=True):
    reasons: list[Reason]
    is_taken: bool
    is_asked: bool  # the same refusal stands on the issue already
    report: IssueReport | None  # of a step that may start

    @property
    def is_clear(self) -> bool:
        return not (self.reasons or self.is_taken)

    @property
    def is_about_budget(self) -> bool:
        """The one refusal that a person has to hear of. The rest are on the card, or are the agent's to correct."""
        return {reason.why for reason in self.reasons} == {Why.OVER_BUDGET}


def _comment(step: Step, wake: bool = False) -> str:
    return steps_comment([step], cost([step]), wake)


def _judge(
    session: Session, snapshot: Snapshot, number: int, step: Step, line: LineWanted | None, place: float
) -> _Judgement:
    """`place` is 0 before the step is reserved, its time to count earlier reservations, or infinite to count all."""

    def judge(world: World) -> _Judgement | None:
        if (issue := world.issues.get(number)) is None or (form := supervised(world, issue)) is None:
            return None
        reasons = admission.refusals(world, issue, step, place)
        taken = line is not None and is_taken(world, issue, step, line, place or math.inf)
        is_asked = bool(reasons) and admission.is_asked_for(world, issue, step)
        report = issue_report(world, issue, form) if place == math.inf and not (reasons or taken) else None
        return _Judgement(reasons, taken, is_asked, report)

    if (found := session.apply(snapshot, judge)) is None:
        issue_in(session.decide(snapshot), number)
        raise NotAdmitted(number, [Reason(Why.NOT_SUPERVISED, number)])
    return found


def reserve(
    session: Session,
    number: int,
    step: Step,
    queued: bool = False,
    line: LineWanted | None = None,
    can_wait: bool = False,
) -> Held:
    """Write the reservation, read again, and start only if it fits beside all the others.

    The step comes back as running, from now, or with no start if it is `queued`. `can_wait` says that the caller has
    runs under way, whose end may make room.
    """
    github = session.github
    step = replace(step, state=State.RESERVED, start=None, end=None)
    refused, comments = replace(step, state=State.REFUSED), SharedComments(session, number)
    snapshot, found = _before_reserving(session, number, step, line)
    if not found.is_clear:
        error = _refusal(number, found, can_wait)
        if type(error) is NotAdmitted and found.is_about_budget and not found.is_asked:
            comments.add(refused, snapshot.threads[number], wake=True)
        raise error
    place = comments.add(step, snapshot.threads[number])
    snapshot, found = _contend(session, number, step, line, place)
    if (report := found.report) is None:
        can_wait = can_wait or (line is not None and not _judge(session, snapshot, number, step, None, 0).reasons)
        error = _refusal(number, found, can_wait)
        if type(error) is NotAdmitted and found.is_about_budget:
            _write(session, Held(number, 0, step), refused, wake=True)
        else:
            comments.withdraw(step.id)
        raise error
    others = [each for each in report.steps if each.state in (State.RUNNING, State.RESERVED) and each.id != step.id]
    beside = tuple(each.id for each in others if each.turn == step.turn)[-20:]
    step = replace(step, state=State.RUNNING, start=None if queued else round(github.now(), 3), beside=beside)
    held = holding(report, 0, step)
    if _write(session, held, step) - int(place) >= RESERVATION_SECONDS:
        # By now others have stopped making room for it.
        _write(session, held, refused)
        raise Outage(f"GitHub took too long to admit the step on #{number}, so nothing was started. Try again.")
    return held


def _before_reserving(
    session: Session, number: int, step: Step, line: LineWanted | None
) -> tuple[Snapshot, _Judgement]:
    """An earlier read will do to try a reservation. A refusal needs a fresh one."""
    snapshot = session.just_read(number)
    if snapshot and (found := _judge(session, snapshot, number, step, line, 0)).is_clear:
        return snapshot, found
    snapshot = session.read(number)
    return snapshot, _judge(session, snapshot, number, step, line, 0)


def _refusal(number: int, found: _Judgement, can_wait: bool) -> Refused:
    if found.is_taken:
        return Taken(f"Another launcher has taken this run of #{number}.")
    return (Crowded if can_wait and found.is_about_budget else NotAdmitted)(number, found.reasons)


def _contend(
    session: Session, number: int, step: Step, line: LineWanted | None, place: float
) -> tuple[Snapshot, _Judgement]:
    """Give way to earlier reservations, and wait for later ones.

    Of two launchers, at least one sees the other's reservation, since each writes before it reads. So it is safe to
    start only if the step fits beside all that it sees. Clocks only choose who gives way, and may be wrong.
    """
    for attempt in range(1, MOST_LOOKS + 1):
        snapshot = _read_including(session, number, step)
        if (beside_all := _judge(session, snapshot, number, step, line, math.inf)).is_clear:
            break
        if not (behind := _judge(session, snapshot, number, step, line, place)).is_clear:
            return snapshot, behind
        session.github.pause(min(attempt, 4))
    return snapshot, beside_all


def holding(report: IssueReport, comment: int, step: Step) -> Held:
    """A step that has this comment to itself, or none if `comment` is 0."""
    under_way = (step, *(each for each in report.steps if each.state is State.RUNNING and each.id != step.id))
    is_last = bool(report.form.runs) and not unfilled(report.runs_left, under_way)
    return Held(report.issue.number, comment, step, is_last, None if step.pilot else report.study)


def _read_including(session: Session, number: int, step: Step) -> Snapshot:
    """A read that lacks our own reservation may lack earlier ones too."""
    for attempt in range(1, 5):
        snapshot = session.read(number)
        records = (comment.record for comment in snapshot.threads[number].comments)
        if any(isinstance(record, Steps) and step.id in record.times for record in records):
            return snapshot
        session.github.pause(attempt)
    raise Outage(f"The reservation did not appear on #{number}, so nothing was started. Try again.")


def _write(session: Session, held: Held, step: Step, wake: bool = False) -> float:
    """Rewrite the step where it stands, and return when. Failing that it gets a comment, which is joined to the old."""
    if held.comment:
        try:
            return writer.edit_comment(session.github, held.comment, _comment(step, wake))
        except GitHubError as error:
            if error.status != 404:
                raise
    elif (written := SharedComments(session, held.number).update(step, wake)) is not None:
        return written
    return writer.post_comment(session.github, held.number, _comment(step, wake)).at


def extend(session: Session, held: Held, estimate: Amounts) -> tuple[Held, bool]:
    """Raise a running step's reservation to this total, and say whether that fits.

    If not, the reservation goes back to what it was, and the step is marked as over, which raises gate 03.
    """
    larger = replace(held.step, estimate=estimate, over=False, wanted=Amounts())
    _write(session, held, larger)
    snapshot = session.read(held.number)

    def judge(world: World) -> bool:
        issue = world.issues[held.number]
        unknown = any(reason.why in _LIMIT_UNKNOWN for reason in admission.stops(world, issue))
        return not unknown and not shortfalls(world, issue, larger, place=float("inf"))

    if session.apply(snapshot, judge):
        return replace(held, step=larger), True
    wanted = Amounts.of({unit: max(total - held.step.estimate[unit], 0) for unit, total in estimate.stated().items()})
    over = replace(held.step, over=True, wanted=wanted)
    _write(session, held, over, wake=not held.step.over)
    return replace(held, step=over), False


def settle(session: Session, held: Held, step: Step) -> None:
    """Replace the reservation with the step as it now stands. If its comment is gone, post it afresh."""
    _write(session, held, step, held.step.over or _may_raise(held.study, step) or (held.last_run and step.state.final))


def report_alive(session: Session, held: Held) -> None:
    """Renew the time of a running step's record, by which other machines know that it has a launcher."""
    SharedComments(session, held.number).update(held.step)


def _may_raise(study: Form | None, step: Step) -> bool:
    """Whether a blocker may follow. A routine record starts no job."""
    return (step.state is State.FAILED and not step.pilot) or bool(study and broken_controlled(study, step))


def record(session: Session, number: int, steps: Sequence[Step], wake: bool = True) -> list[Step]:
    """Record steps from elsewhere in as few comments as hold them, and return those that were new or different.

    The jobs of a launch go in the machine's shared comment.
    """
    snapshot = session.read(number)
    issue_in(session.decide(snapshot), number)
    comments = session.apply(snapshot, lambda world: list(step_comments(world, world.issues[number])))
    known = {step.id: step for _, recorded in comments for step in recorded}
    fresh = [step for step in steps if known.get(step.id) != step]
    are_jobs = fresh and all(step.is_launch and step.id not in known for step in fresh)
    if are_jobs and SharedComments(session, number).add_finished(fresh, snapshot.threads[number], wake):
        return fresh
    batches = _batches(fresh)
    for batch in batches:
        writer.post_comment(session.github, number, steps_comment(batch, cost(batch), wake and batch is batches[-1]))
    return fresh


def _batches(steps: list[Step]) -> list[list[Step]]:
    batches: list[list[Step]] = []
    room = 0
    for step in steps:
        size = size_in_record(step) + len(",")
        if size > MAX_COMMENT - 1000:
            raise SupervisorError(f"The record of run {step.id} is too large for a comment. Record fewer settings.")
        if size > room:
            batches.append([])
            room = MAX_COMMENT - 1000
        batches[-1].append(step)
        room -= size
    return batches
