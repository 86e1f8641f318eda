"""Holds: what they cover, and how they are set and lifted."""

from msgspec.structs import replace

from supervisor.model.commands import Command, Verb
from supervisor.model.outlook import Reply
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision
from supervisor.model.snapshot import Issue, Pull, Thread
from supervisor.rules.family import above, attempts, open_pulls
from supervisor.rules.posted import PostedCommand, may_predate_grammar, reply_keys, unanswered_commands
from supervisor.rules.roles import is_approver
from supervisor.rules.trust import decisions, records
from supervisor.rules.world import World, per_world


@per_world
def holders(world: World) -> dict[int, tuple[str, float]]:
    """Who holds each held thread, and since when. A `hold` works once it is written, before any sweep has seen it."""
    found, released = {}, {}
    for _, decision in decisions(world):
        if decision.choice == Verb.HOLD or decision.holds:
            found[decision.target] = decision.by, decision.at
        elif decision.choice == Verb.RELEASE:
            found.pop(decision.target, "")
            released[decision.target] = decision.order
    for thread in world.threads.values():
        for comment in unanswered_commands(world, thread):
            parsed = comment.parsed
            if not (isinstance(parsed, Command) and parsed.verb is Verb.HOLD):
                continue
            target = parsed.numbers[0] if parsed.numbers else thread.number
            # A hold from before an upgrade may never get a reply, and a later `release` lifts that too.
            if comment.id < released.get(target, 0) or (parsed.friendly and may_predate_grammar(world, comment)):
                continue
            if is_approver(world, comment.author):
                found[target] = comment.author, comment.at
    return found


def holds(world: World, thread: Thread) -> list[Reason]:
    """A hold covers the thread that it names and everything below it."""
    held = holders(world)
    over = governing(world, thread) if held else []
    over += _held_since_revert(world, thread)
    return [Reason(Why.HELD, number, (held[number][0],)) for number in dict.fromkeys(over) if number in held]


def governing(world: World, thread: Thread) -> list[int]:
    """The issues and PRs whose hold would stop this thread."""
    return [number for each in above(world, thread) for number in (each.number, *_dropped(world, each))]


def is_held_since(world: World, number: int, at: float) -> bool:
    return number in holders(world) and holders(world)[number][1] <= at


def _held_since_revert(world: World, thread: Thread) -> list[int]:
    """People stop a revert where they asked for it. A hold from before the word was about the work that it undoes."""
    held = holders(world)
    return [
        each.number
        for _, word in (records(world, thread, Decision) if held else ())
        if word.reverts and any(grant.pull == thread.number for grant in word.merges)
        for number in (word.reverts, word.target, word.alarm)
        if number in world.threads
        for each in above(world, world.threads[number])
        if each.number in held and held[each.number][1] >= word.at
    ]


def pause(world: World, thread: Thread) -> list[Reason]:
    """`paused: true` is a hold on the whole repository."""
    return [Reason(Why.PAUSED, thread.number)] if world.config.paused else []


def _dropped(world: World, thread: Thread) -> list[int]:
    """A task inherits the hold of a PR that was closed or unlinked, or the same commit could come in a new PR."""
    if not isinstance(thread, Issue):
        return []
    current = {pull.number for pull in open_pulls(world, thread)}
    return [pull.number for pull in attempts(world, thread) if pull.number not in current]


def answer_hold(world: World, posted: PostedCommand, target: Thread) -> list[Reply]:
    """`hold` or `release`. Said from elsewhere, it is copied to its target, whose links can change."""
    decision = posted.decision(target.number)
    copy = replace(decision, key=f"{decision.key}#{target.number}")
    notes = _if_closed(world, target) if posted.command.verb is Verb.HOLD else ()
    if copy.key in reply_keys(world, target):
        return posted.grant(decision, *notes)
    if posted.command.verb is Verb.RELEASE and target.number not in holders(world):
        return posted.refuse(Reason(Why.NOT_HELD, target.number), *holds(world, target))
    copies = [] if target is posted.thread else [Reply(target.number, copy, notes, command_url=posted.comment.url)]
    return copies + posted.grant(decision, *notes)


def _if_closed(world: World, target: Thread) -> tuple[Reason, ...]:
    """A hold on a merged PR came too late. One on a closed PR stops its task."""
    if not isinstance(target, Pull) or target.open:
        return ()
    if target.merged:
        return (Reason(Why.CLOSED, target.number),)
    tasks = (issue for issue in world.issues.values() if target.number in _dropped(world, issue))
    return tuple(Reason(Why.HELD, target.number, see=task.number) for task in tasks)
