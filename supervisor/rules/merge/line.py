"""The queue: authorised PRs merge one at a time, in order, each with the default branch's tip in its head."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from supervisor.model.config import ACTIONS_LOGIN, Config
from supervisor.model.facts import ForkPoint, StatusHistory, TheLine
from supervisor.model.line import FRONT, IDLE_SECONDS, Awaited, InLine, Line, Place, Ticket
from supervisor.model.outlook import Announcement, News, PullReport
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Notice
from supervisor.model.snapshot import CheckState, Pull, Status
from supervisor.model.workers import WorkerRuns
from supervisor.rules.merge.updates import before_update, must_be_up_to_date
from supervisor.rules.merge.verdicts import verdicts
from supervisor.rules.notes import claims, has_live_worker, is_watched
from supervisor.rules.red_main.reverted import is_revert
from supervisor.rules.roles import has_app, is_agent, is_sweep, is_the_loops, supervisor_login
from supervisor.rules.trust import card_of, notice
from supervisor.rules.world import World

_CHECKS = {Why.CHECK_MISSING, Why.CHECK_PENDING, Why.NO_CHECKS}
# A PR that is in line stays there while it waits for these. Any other reason takes it out.
_PASSING = {*_CHECKS, Why.MERGEABILITY_UNKNOWN, Why.STATUS_PENDING}


def placed(world: World, report: PullReport, family: Iterable[PullReport]) -> PullReport:
    """The report with its place in line. Only the PR that is first, and has the tip, stays authorised."""
    held = _held(world, report)
    if held is None:
        return report
    if (line := world.fact(TheLine())) is None:
        return replace(report, reasons=(*report.reasons, Reason(Why.UNKNOWN)))
    pull = report.pull
    line = with_tickets(line, {each.pull.number: (each.pull.head, _held(world, each)) for each in family})
    waiting = in_order(line, world.now) if is_sweep(world) else _without_the_idle(line, world.now, pull)
    ticket = held
    if passing := _gives_way_to(world, report, held, waiting, line.tip):
        ticket = Ticket(max(held.since, *(each.ticket.since + 1 for each in passing)), approved=held.approved)
        waiting = in_order(with_tickets(line, {pull.number: (pull.head, ticket)}), world.now)
    ahead = ahead_of(waiting, pull.number, pull.head)
    place = Place(held, replace(ticket, place=len(ahead) + 1), line.tip, is_updated=_is_updated(world, pull))
    if ahead:
        if ticket.turn.is_first:
            place = replace(place, ticket=replace(place.ticket, turn=Awaited.OTHERS, until=0))
        reason = Reason(Why.IN_LINE, pull.number, (str(place.ticket.place), str(ahead[0].number)))
        return replace(report, reasons=(*report.reasons, reason), handover=(), place=place)
    is_awaited = any(each.ticket.approved for each in waiting if each.head != pull.head)
    return _as_first(world, report, replace(place, keeps_approved_waiting=is_awaited), line)


def _as_first(world: World, report: PullReport, place: Place, line: Line) -> PullReport:
    turn = _turn(world, report, place.tip)
    if place.ticket.turn is Awaited.OTHERS:
        began = _turn_began(world, report, line, place.ticket) if turn is Awaited.UPDATE else world.now
        place = replace(place, ticket=_with_turn(place.ticket, turn, began))
    if turn is not Awaited.UPDATE:
        return replace(report, place=place)
    why = Why.UPDATE_BY_HAND if _has_no_updater(world, report, place) else Why.BEHIND
    # Checks on a head that is about to be replaced are not worth waiting for.
    reasons = [reason for reason in report.reasons if reason.why is Why.MERGEABILITY_UNKNOWN]
    place = replace(place, is_behind=True, may_update=not reasons and _may_update(world, report.pull))
    behind = Reason(why, report.pull.number, (world.repo.default_branch,))
    return replace(report, reasons=(*reasons, behind), handover=(), place=place)


def has_tip(world: World, pull: Pull, tip: str) -> bool:
    return world.fact(ForkPoint(tip, pull.head)) == tip


def _turn(world: World, report: PullReport, tip: str) -> Awaited:
    pull = report.pull
    if not has_tip(world, pull, tip):
        return Awaited.UPDATE
    if not any(reason.why in _CHECKS for reason in report.reasons):
        return Awaited.MERGE
    is_running = any(check.outcome is CheckState.PENDING for check in (*pull.checks, *pull.runs))
    return Awaited.CHECKS if is_running else Awaited.START


def _with_turn(ticket: Ticket, turn: Awaited, began: float) -> Ticket:
    return replace(ticket, turn=turn, until=int(began) + turn.seconds)


def _turn_began(world: World, report: PullReport, line: Line, ticket: Ticket) -> float:
    """An agent needs no sweep to see its turn come. So one sweep counts off all the turns that agents have let pass."""
    ended = max(_ends_of_missed_turns(line, world.now), default=0)
    if not is_sweep(world) or report.grant or has_app(world) or _has_worker(world, report) or ended < line.moved_at:
        return world.now
    return min(max(ended, ticket.since), world.now)


# Tickets.


def _held(world: World, report: PullReport) -> Ticket | None:
    """The ticket of a PR that is in line, as it stands before the others are looked at."""
    pull = report.pull
    if not (report.gated and pull.open) or pull.queued or any(each.why not in _PASSING for each in report.reasons):
        return None
    shown = _newest(world, [pull.status] if pull.status else [])
    ticket = shown.ticket if shown else None
    # No agent updates a revert, so it takes its place while its first checks run.
    if report.reasons and ticket is None and not (_is_updated(world, pull) or is_revert(world, pull)):
        return None
    if not must_be_up_to_date(world):
        return None
    if ticket is None:
        ticket = (None if shown else _inherited(world, report)) or Ticket(_joined_at(world, report, shown))
    ticket = replace(ticket, approved=report.grant is not None)
    if not ticket.turn.is_first or (line := world.fact(TheLine())) is None:
        return ticket
    if (turn := _turn(world, report, line.tip)) is not ticket.turn or not ticket.until:
        return _with_turn(ticket, turn, world.now)
    return replace(ticket, turn=Awaited.MISSED) if ticket.is_missed(world.now) else ticket


def _newest(world: World, statuses: Iterable[Status]) -> Status | None:
    return next((status for status in statuses if status.is_from(supervisor_login(world))), None)


def _is_updated(world: World, pull: Pull) -> bool:
    return bool(before_update(world, pull, pull.head))


def _inherited(world: World, report: PullReport) -> Ticket | None:
    """An update keeps the PR's place, and begins its turn afresh. It may come before a sweep has seen the PR join."""
    pull = report.pull
    if not (before := before_update(world, pull, pull.head)):
        return None
    status = _newest(world, world.fact(StatusHistory(before)) or ())
    if status and status.ticket:
        return Ticket(status.ticket.since, turn=Awaited.UPDATE if status.ticket.turn.is_first else Awaited.OTHERS)
    return (
        Ticket(_joined_at(world, report, None), turn=Awaited.UPDATE) if has_tip(world, pull, world.repo.tip) else None
    )


def _joined_at(world: World, report: PullReport, shown: Status | None) -> int:
    """When the last thing that it needed came. One that has left the line after an update goes to the back."""
    pull = report.pull
    if is_revert(world, pull):
        return FRONT
    times = [*(check.end for check in pull.checks), *(verdict.at for verdict in verdicts(world, pull))]
    times += [report.grant.at] if report.grant else []
    times += [shown.at] if shown and _is_updated(world, pull) else []
    return int(max(times, default=pull.at))


# The order.


def with_tickets(line: Line, known: Mapping[int, tuple[str, Ticket | None]]) -> Line:
    """The line with the heads and tickets of the PRs that have just been decided, in place of their statuses'."""
    others = [each for each in line.members if each.number not in known]
    fresh = [InLine(number, head, ticket) for number, (head, ticket) in known.items() if ticket]
    return replace(line, members=(*others, *fresh))


def in_order(line: Line, now: float) -> list[InLine]:
    """Those who hold up others. A turn that has begun is not taken away, because its CI run would be wasted."""
    waiting = (each for each in line.members if not each.ticket.is_missed(now))
    return sorted(waiting, key=lambda each: (not each.ticket.turn.is_first, each.ticket.since, each.number))


def ahead_of(waiting: list[InLine], number: int, head: str) -> list[InLine]:
    """A PR that has missed its turn is behind all the others. PRs with one head share a status, and so a place."""
    end = next((i for i, each in enumerate(waiting) if each.number == number), len(waiting))
    return [each for each in waiting[:end] if each.head != head]


def _gives_way_to(world: World, report: PullReport, held: Ticket, waiting: list[InLine], tip: str) -> list[InLine]:
    """No event would wake the sweep for a person's `merge` behind an update that may never come.

    So that PR goes first, which wastes no CI run. It passes another person's `merge` only if it needs no update itself.
    A revert passes any PR of an agent's that has not been updated.
    """
    pull = report.pull
    approved = [each for each in waiting if each.ticket.approved and each.head != pull.head]
    if not (approved and is_sweep(world)) or ahead_of(waiting, pull.number, pull.head):
        return []
    reverts = [each for each in approved if each.ticket.since == FRONT]
    if reverts and not (report.grant or _is_updated(world, pull)):
        return reverts
    if world.fact(ForkPoint(tip, pull.head)) in (tip, None):
        return []
    has_job = _has_worker(world, report) and not _worker_has_left(world, report, held)
    has_updater = has_app(world) or has_job or _has_loop(world, report)
    if has_updater and not notice(world, pull, update_key(pull)):
        return []
    return [each for each in approved if not report.grant or world.fact(ForkPoint(tip, each.head)) == tip]


def _ends_of_missed_turns(line: Line, now: float) -> list[int]:
    return [each.ticket.until for each in line.members if each.ticket.is_missed(now)]


def _without_the_idle(line: Line, now: float, pull: Pull) -> list[InLine]:
    """No event marks the end of a turn. Until a sweep comes, whoever waits counts off the turns that nobody took."""
    waiting = in_order(line, now)
    ended = max([line.moved_at, *_ends_of_missed_turns(line, now)])
    while waiting and waiting[0].head != pull.head and waiting[0].ticket.turn is Awaited.OTHERS:
        ended += IDLE_SECONDS
        if ended >= now:
            break
        del waiting[0]
    return waiting


# Who acts.


def _may_update(world: World, pull: Pull) -> bool:
    """A push with the workflow's token starts no CI, and an agent that pushes loses its own verdict."""
    me = world.repo.viewer
    own = (each for each in verdicts(world, pull) if each.author == me and is_agent(world, me))
    return me != ACTIONS_LOGIN and all(each.by_loop and world.config.work.self_review for each in own)


def _has_no_updater(world: World, report: PullReport, place: Place) -> bool:
    """An agent comes back for a PR that it may merge. After a person's `merge`, only the App, a worker or a loop."""
    if notice(world, report.pull, update_key(report.pull)):
        return True
    if place.ticket.turn is not Awaited.MISSED:
        return bool(report.grant) and not (has_app(world) or _has_worker(world, report) or _has_loop(world, report))
    # Checks that never end would cost the others another turn after each update.
    if any(reason.why in _CHECKS for reason in report.reasons):
        return True
    return not (has_app(world) or _is_in_hand(world, report) or _awaits_free_worker(world, report, place.ticket))


def _is_in_hand(world: World, report: PullReport) -> bool:
    """A loop may take longer than a turn to try the update and mend it. A person's update would overtake that."""
    return report.task is not None and has_live_worker(world, world.issues[report.task])


def _has_loop(world: World, report: PullReport) -> bool:
    if not (report.task and is_the_loops(world, report.pull, report.task)):
        return False
    return _is_in_hand(world, report) or is_watched(claims(world, world.issues[report.task]), world.now)


def _has_worker(world: World, report: PullReport) -> bool:
    return bool(world.config.work.workers and report.task and is_the_loops(world, report.pull, report.task))


def _worker_has_left(world: World, report: PullReport, held: Ticket) -> bool:
    """Whether the one that was started for this turn has ended. One that fails at once leaves no claim."""
    assert report.task
    last = card_of(world, world.issues[report.task])[1].dispatch
    if not (last and last.states and held.turn is Awaited.UPDATE and last.at >= held.until - IDLE_SECONDS):
        return False
    return any(run.finished and last.states[-1] in run.title for run in world.fact(WorkerRuns()) or ())


def _awaits_free_worker(world: World, report: PullReport, missed: Ticket) -> bool:
    """One that has come since the turn began, and has made no update, cannot make it."""
    if not (report.task and _has_worker(world, report)):
        return False
    return all(claim.seen < missed.until - IDLE_SECONDS for claim in claims(world, world.issues[report.task]))


def awaits_button(report: PullReport | None) -> bool:
    return report is not None and any(reason.why is Why.UPDATE_BY_HAND for reason in report.reasons)


def awaits_sweep(config: Config, waiting: list[InLine], is_by_hand: bool = False) -> bool:
    """Whether a PR would stand still with no sweep at the end of the first's turn. Loops and `merge.py` need none."""
    first, *behind = waiting
    if behind and (config.app or config.work.workers):
        return True
    if is_by_hand:
        return False  # The next turn would only ask the same person to press another button.
    return any(each.ticket.approved for each in (waiting if first.ticket.turn is Awaited.UPDATE else behind))


def update_key(pull: Pull) -> str:
    return f"update:{pull.head}"


def should_update(report: PullReport) -> bool:
    """Whether the sweep makes the update."""
    return bool(report.place and report.place.may_update) and report.reasons[0].why is Why.BEHIND


def merges_for_agent(world: World, report: PullReport) -> bool:
    """The App finishes a turn that has cost a CI run. No sweep lets a person's `merge` wait for an agent to return."""
    place = report.place
    return bool(place and (place.keeps_approved_waiting or (place.is_updated and world.config.app)))


def update_news(world: World, report: PullReport) -> list[Announcement]:
    pull = report.pull
    if [reason.why for reason in report.reasons] != [Why.UPDATE_BY_HAND] or notice(world, pull, update_key(pull)):
        return []
    return [Announcement(pull.number, News.UPDATE, Notice(update_key(pull)), report.reasons)]
