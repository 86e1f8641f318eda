"""What an issue has used. Its card remembers what was counted, so that a lost record lowers nothing."""

import math
import zlib
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.amounts import Amounts, Unit
from supervisor.model.facts import DeletedComment
from supervisor.model.outlook import Use
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Counted, Garbled, Step, Steps
from supervisor.model.snapshot import Issue
from supervisor.rules.budget.steps import cost, covered, entries, is_measured, is_spent, may_record, step_comments
from supervisor.rules.family import let_go, subtree
from supervisor.rules.roles import has_role
from supervisor.rules.trust import card_of
from supervisor.rules.world import World, per_thread

MOST_ENTRIES = 200
MOST_UNDER_WAY = 100  # unfinished steps that a card remembers one by one
MOST_MARKS = 1000  # finished steps that a card remembers one by one
MARK_LENGTH = 4
FOLDED = "0"

Span = tuple[float, float]


class Ledger(Struct, frozen=True):
    """`lost` and `reserved` were counted once, and no longer stand in any record."""

    counted: dict[str, Counted]
    folded: int = 0
    lost: tuple[Counted, ...] = ()
    reserved: Amounts = Amounts()


def _excess(more: Amounts, less: Amounts) -> Amounts:
    return Amounts.of({unit: round(more[unit] - less[unit], 9) for unit in Unit if more[unit] - less[unit] > 1e-6})


def _larger(first: Amounts, second: Amounts) -> Amounts:
    return Amounts.of({unit: max(first[unit], second[unit]) for unit in Unit if first[unit] or second[unit]})


def spent(world: World, issue: Issue, until: float = math.inf) -> list[Step]:
    """Those that were recorded or had started by then. A record that was deleted comes back with a later date."""
    if until == math.inf:
        return list(_all_spent(world, issue))
    admitted = (entry for entry in entries(world, issue) if is_spent(entry.step))
    return [each.step for each in admitted if min(each.at, each.step.start or each.at) <= until]


@per_thread
def _all_spent(world: World, issue: Issue) -> list[Step]:
    return [entry.step for entry in entries(world, issue) if is_spent(entry.step)]


def _spenders(world: World, issue: Issue) -> list[tuple[Issue, float]]:
    """Those whose steps it pays for, and until when. It still pays for what a sub-issue began before it left."""
    return [*((member, math.inf) for member in subtree(world, issue)), *let_go(world, issue)]


@per_thread
def _paid_for(world: World, issue: Issue) -> list[Step]:
    return [step for member, until in _spenders(world, issue) for step in spent(world, member, until)]


def _finished(steps: Sequence[Step], lost: Sequence[Counted] = ()) -> Counted:
    """What the finished steps and the lost ones have used, and when."""
    final = [step for step in steps if is_spent(step) and step.state.final]
    used = cost(final) + _missing(lost, final)
    spans = [*_spans(final), *(each.span for each in lost if each.span)]
    is_placed = spans and used[Unit.SECONDS] <= covered(spans) + 0.01
    return Counted(used, span=_around(*spans) if is_placed else None)


def _spans(steps: Sequence[Step]) -> list[Span]:
    return [(s.start, s.end) for s in steps if s.state.final and s.start is not None and s.end and s.end > s.start]


def _around(*spans: Span) -> Span:
    return min(start for start, _ in spans), max(end for _, end in spans)


def _missing(lost: Sequence[Counted], present: Sequence[Step]) -> Amounts:
    """What lost records add. Time is a union, so they add no more of it than the present ones leave uncovered."""
    total = sum((each.used for each in lost), Amounts())
    if not (placed := [each for each in lost if each.span]):
        return total
    spans = _spans(present)
    uncovered = covered([*spans, *(each.span for each in placed if each.span)]) - covered(spans)
    twice = max(0, sum(each.used[Unit.SECONDS] for each in placed) - uncovered)
    return replace(total, seconds=round(total[Unit.SECONDS] - twice, 3) or None)


def _most(before: Counted, now: Counted) -> Counted:
    """The larger use. Where some of the time before is gone, its span is known only if it was known then."""
    used = _larger(before.used, now.used)
    if not _excess(before.used, now.used).seconds:
        return Counted(used, span=now.span)
    is_placed = before.span and (now.span or not now.used.seconds)
    return Counted(used, span=_around(*filter(None, (before.span, now.span))) if is_placed else None)


def _lost(before: Counted, now: Counted) -> list[Counted]:
    gone = _excess(before.used, now.used)
    return [Counted(gone, span=before.span)] if gone else []


def _mark(step: Step) -> str:
    """Short, because a card holds many. A step that shares an older one's mark is added up with the older steps."""
    return f"{zlib.crc32(step.id.encode(errors='replace')):08x}"[:MARK_LENGTH]


def _with_later(before: Counted, steps: Sequence[Step], is_marked: bool) -> Counted:
    """Steps that have finished since come on top, so that they cannot make up for what was taken off older ones."""
    if not (before.marks or is_marked):
        return before
    known = {before.marks[at : at + MARK_LENGTH] for at in range(0, len(before.marks), MARK_LENGTH)}
    final = [(_mark(step), step) for step in steps if step.state.final]
    marks = known | {mark for mark, _ in final}
    if known and marks != known and (lost := _lost(before, _finished([step for mark, step in final if mark in known]))):
        most = _most(before, _finished(steps, lost))
        before = replace(before, used=most.used, span=most.span)
    return replace(before, marks="".join(sorted(marks)) if is_marked else "")


def _marked(world: World, issue: Issue, seen: dict[str, Counted]) -> set[str]:
    """The shared comments whose finished steps the card has room for. Those written last can still gain steps."""
    shared = {
        str(comment.id): (comment.edited_at or comment.at, sum(step.state.final for step in steps))
        for comment, steps in step_comments(world, issue)
        if isinstance(comment.record, Steps) and comment.record.series
    }
    absent = {key: (0.0, 0) for key, entry in seen.items() if entry.marks and key not in shared}
    marked, room = set(), MOST_MARKS
    for key, (_, finished) in sorted((shared | absent).items(), key=lambda each: (each[1][0], each[0]), reverse=True):
        room -= max(finished, len(seen.get(key, Counted()).marks) // MARK_LENGTH)
        if room >= 0:
            marked.add(key)
    return marked


def _reservations(before: Counted, steps: list[Step], settled: set[str]) -> tuple[dict[str, Amounts], Amounts]:
    """A comment's reservations by step, and how much of them it no longer shows. Only a final record releases one."""
    now = {step.id: cost([step]) for step in steps if not step.state.final and step.id not in settled}
    # With no ids to go by, the reservations last until the comment has steps again.
    known = before.under_way or ({before.step: before.reserved} if before.step or not steps else {})
    kept = {name: _larger(known.get(name, Amounts()), now.get(name, Amounts())) for name in known | now}
    kept = {name: amounts for name, amounts in kept.items() if amounts and name not in settled}
    return kept, sum((_excess(amounts, now.get(name, Amounts())) for name, amounts in kept.items()), Amounts())


def _remembered(world: World, issue: Issue, settled: set[str]) -> dict[str, Counted]:
    """What the card has seen in each comment, and what was in a comment whose deletion started this sweep."""
    card = card_of(world, issue)[1]
    seen = {key: entry for key, entry in card.counted.items() if key.isdecimal()}
    gone = world.fact_if_known(DeletedComment(issue.number))
    if gone and isinstance(gone.record, Steps) and gone.id > card.folded and may_record(world, gone):
        steps = [step for step in gone.record.steps if is_spent(step) and step.id not in settled]
        before = _with_later(seen.get(str(gone.id), Counted()), steps, bool(gone.record.series))
        reserved = _reservations(before, steps, {step.id for step in steps if step.state.final})[0]
        seen[str(gone.id)] = replace(_most(before, _finished(steps)), under_way=reserved, marks=before.marks)
    return seen


@per_thread
def _own_ledger(world: World, issue: Issue) -> Ledger:
    """Each comment's steps against the most that the card has seen in that comment."""
    folded = card_of(world, issue)[1].folded
    settled = {name for step in spent(world, issue) if step.state.final for name in (step.id, *step.aliases)}
    present: dict[str, list[Step]] = {}
    for comment, steps in step_comments(world, issue):
        present.setdefault(FOLDED if comment.id <= folded else str(comment.id), []).extend(filter(is_spent, steps))
    seen = _remembered(world, issue, settled)
    marked = _marked(world, issue, seen)
    counted, lost, held, room = {}, [], Amounts(), MOST_UNDER_WAY
    for key in sorted({*present, *seen}, key=int):
        before = _with_later(seen.get(key, Counted()), present.get(key, []), key in marked)
        now = _finished(present.get(key, []))
        lost += _lost(before, now)
        kept, hidden = _reservations(before, present.get(key, []), settled)
        held += hidden
        entry = replace(_most(before, now), reserved=sum(kept.values(), Amounts()), marks=before.marks)
        if len(kept) == 1:
            entry = replace(entry, step=next(iter(kept)))
        elif len(kept) <= room:
            entry, room = replace(entry, under_way=kept), room - len(kept)
        if entry.used or entry.reserved:
            counted[key] = entry
    return Ledger(counted, folded, tuple(lost), held)


def _member_total(world: World, member: Issue, until: float) -> Counted:
    if until == math.inf:
        return _own_total(world, member)
    return _finished(spent(world, member, until), _own_ledger(world, member).lost)


@per_thread
def _own_total(world: World, issue: Issue) -> Counted:
    return _finished(spent(world, issue), _own_ledger(world, issue).lost)


@per_thread
def ledger(world: World, issue: Issue) -> Ledger:
    """The issue's own entries, and each member's total, which stays when it goes or its runs are joined."""
    own = _own_ledger(world, issue)
    members = _spenders(world, issue)
    seen = {key: entry for key, entry in card_of(world, issue)[1].counted.items() if key.startswith("#")}
    present = {f"#{m.number}": _member_total(world, m, until) for m, until in members}
    totals, lost, held = {}, [], Amounts()
    for key in sorted({*seen, *present}):
        before, now = seen.get(key, Counted()), present.get(key, Counted())
        lost += _lost(before, now)
        if (total := _most(before, now)).used:
            totals[key] = total
    for member, _ in members:
        lost += _own_ledger(world, member).lost
        held += _own_ledger(world, member).reserved
    # A card's size is limited. The smallest totals of a huge family are still on their own issues' cards.
    largest = set(sorted(totals, key=lambda key: [-totals[key].used[unit] for unit in Unit])[:MOST_ENTRIES])
    totals = {key: total for key, total in totals.items() if key in largest}
    counted, folded = _fold(world, issue, own)
    return Ledger(counted | totals, folded, tuple(lost), held)


def _fold(world: World, issue: Issue, own: Ledger) -> tuple[dict[str, Counted], int]:
    """Join the older half of a long ledger into one entry."""
    if len(own.counted) <= MOST_ENTRIES:
        return own.counted, own.folded
    keys = list(own.counted)
    old, young = keys[: -MOST_ENTRIES // 2], keys[-MOST_ENTRIES // 2 :]
    folded = int(old[-1])
    steps = [step for comment, steps in step_comments(world, issue) if comment.id <= folded for step in steps]
    used = sum((own.counted[key].used for key in old), Amounts())
    # Time is a union, so the entries' times cannot be added up.
    whole = _finished(steps, own.lost)
    entry = Counted(replace(used, seconds=whole.used.seconds), span=whole.span)
    return {FOLDED: entry} | {key: own.counted[key] for key in young}, folded


@per_thread
def _lost_use(world: World, issue: Issue) -> Amounts:
    return _missing(ledger(world, issue).lost, _paid_for(world, issue))


def total_use(world: World, issue: Issue, now: float | None = None, extra: tuple[Step, ...] = ()) -> Amounts:
    """Over the issue and all under it, as if the `extra` steps had started too."""
    return cost([*_paid_for(world, issue), *extra], now) + _lost_use(world, issue) + ledger(world, issue).reserved


def use(world: World, issue: Issue) -> Use:
    """As a card shows it, with no regard to the clock."""
    total, steps = total_use(world, issue), _paid_for(world, issue)
    final = [step for step in steps if step.state.final]
    if len(final) == len(steps):
        return Use(total, _excess(ledger(world, issue).reserved, Amounts()))
    return Use(total, _excess(total, cost(final) + _lost_use(world, issue)))


@per_thread
def garbled_records(world: World, issue: Issue) -> list[Reason]:
    """Records of runs, for all that is known, which this release cannot read."""
    return [
        Reason(Why.GARBLED, issue.number, (comment.record.problem,))
        for comment in issue.comments
        if isinstance(comment.record, Garbled) and has_role(world, comment.author)
    ]


def unmeasured_runs(world: World, issue: Issue) -> list[Reason]:
    """Runs whose GPU count nobody knows."""
    unknown = {m.number: [step.id for step in spent(world, m) if not is_measured(step)] for m in subtree(world, issue)}
    return [Reason(Why.USE_UNKNOWN, number, tuple(ids)) for number, ids in unknown.items() if ids]
