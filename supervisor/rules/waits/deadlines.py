"""Work under way that has passed its deadline becomes one question. It stops nothing, and goes once the work moves."""

from collections.abc import Sequence

from msgspec.structs import replace

from supervisor.model.facts import StatusHistory
from supervisor.model.outlook import Asked, Asking, Withdrawal
from supervisor.model.reasons import Due, Party, Reason, Wake, Why, whose_move
from supervisor.model.records import Ask, Card, Question, Topic
from supervisor.model.snapshot import CheckState, Issue, Pull, Thread
from supervisor.rules.agenda import Agenda
from supervisor.rules.budget.steps import entries
from supervisor.rules.notes import has_live_worker
from supervisor.rules.questions import all_asked, question_key, unanswered
from supervisor.rules.trust import card_of
from supervisor.rules.waits.progress import began, last_progress
from supervisor.rules.world import World


def with_clock(world: World, issue: Issue, card: Card, reasons: tuple[Reason, ...]) -> Card:
    """An agent is not late for the days that its PR waited for a person. Only the card can say when such a wait ended.

    A question needs no note, since its answer is dated. One that can lapse with no answer does.
    """
    old = card_of(world, issue)[1]
    can_lapse = any(isinstance(ask := each.comment.record, Ask) and ask.can_lapse for each in unanswered(world, issue))
    rests = (
        all(reason.why.wake is Wake.OTHER for reason in _timed(reasons))
        and (can_lapse or not any(reason.why is Why.QUESTION_OPEN for reason in reasons))
        and bool(reasons)
        and began(world, issue) is not None
    )
    return replace(card, rests=rests, turned=min(old.turned, world.now) if rests == old.rests else world.now)


def overdue(world: World, thread: Thread, pulls: Sequence[Pull], reasons: tuple[Reason, ...], turned: float) -> Agenda:
    """`pulls` are the open PRs of a task, or the thread itself. `reasons` are all that it waits for, since `turned`."""
    asked = unanswered(world, thread, Topic.OVERDUE)
    timed = _timed(reasons)
    start = began(world, thread) if isinstance(thread, Issue) else thread.at
    if not timed or start is None:
        return Agenda([], [], [Withdrawal(each) for each in asked])
    since, heads = max(start, last_progress(world, thread, pulls)), tuple(pull.head for pull in pulls)
    current = (each for each in asked if since < each.comment.at and turned <= each.comment.at)
    kept = [each for each in current if each.record.evidence == heads][-1:]
    withdrawn = [Withdrawal(each) for each in asked if each not in kept]
    if asked or has_live_worker(world, thread):
        return Agenda(kept, [], withdrawn)
    closed = (_closed_at(each) for each in all_asked(world, thread) if each.record.topic is Topic.OVERDUE)
    since = max(since, turned, *closed)
    late = [reason for reason in timed if _stood_still(world, pulls, since, reason.why.due)]
    if not late:
        return Agenda([], [], [])
    late += [reason for reason in reasons if reason.why is Why.UNSERVED]
    record = Question(question_key(world, thread, Topic.OVERDUE), Topic.OVERDUE, evidence=heads)
    return Agenda([], [Asking(thread.number, record, late=tuple(late), seen=_seen(world, thread, pulls, late))], [])


def _timed(reasons: tuple[Reason, ...]) -> list[Reason]:
    """CI and a reviewer are not late while the agent has still to do its part."""
    if died := [reason for reason in reasons if reason.why is Why.WORKERS_DIED]:
        return died
    if whose_move(reasons) is Party.PERSON:
        return []
    timed = [reason for reason in reasons if reason.why.due not in (Due.NOW, Due.NEVER)]
    return [reason for reason in timed if reason.move is Party.AGENT] or timed


def _closed_at(asked: Asked) -> float:
    return asked.comment.edited_at or asked.comment.at


def _stood_still(world: World, pulls: Sequence[Pull], since: float, due: Due) -> bool:
    cutoff = world.now - due.value
    return since <= cutoff and all(_was_pushed_by(world, pull, cutoff) for pull in pulls)


def _was_pushed_by(world: World, pull: Pull, cutoff: float) -> bool:
    """GitHub does not say when a head was pushed. Its first check or gate status came soon after."""
    if any(check.start <= cutoff for check in pull.checks) or (len(pull.commits) == 1 and not pull.moves):
        return True
    if pull.status is None:
        return False
    return pull.status.at <= cutoff or any(each.at <= cutoff for each in world.fact(StatusHistory(pull.head)) or ())


def _seen(world: World, thread: Thread, pulls: Sequence[Pull], late: list[Reason]) -> tuple[str, ...]:
    """The checks that did report, or the runs that have not ended."""
    if any(reason.move is Party.CI for reason in late):
        checks = [check for pull in pulls for check in pull.checks]
        running = {check.name for check in checks if check.outcome is CheckState.PENDING}
        return tuple(dict.fromkeys(check.name for check in checks if check.name not in running))
    steps = (entry.step for entry in entries(world, thread)) if isinstance(thread, Issue) else ()
    return tuple(step.name or step.id for step in steps if step.is_run_under_way)
