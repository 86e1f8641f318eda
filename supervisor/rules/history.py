"""What happened to an issue or PR. Only the records that the gates believe are listed."""

from collections.abc import Iterator

from msgspec.structs import replace

from supervisor.model.commands import Verb
from supervisor.model.history import Deed, LogEntry
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision, Notice, Refusal
from supervisor.model.snapshot import Comment, Happened, Pull, Thread
from supervisor.rules.family import above, approvals, closed_by, subtree
from supervisor.rules.merge.updates import is_carried
from supervisor.rules.merge.verdicts import verdicts
from supervisor.rules.posted import all_written
from supervisor.rules.questions import all_asked
from supervisor.rules.roles import is_supervisor
from supervisor.rules.trust import records, tampering
from supervisor.rules.world import World

_NOTICES = ("void:", "handover:", "update:")


def history(world: World, thread: Thread) -> list[LogEntry]:
    """Oldest first."""
    covered = _covered(world, thread)
    governing = {each.number: each for member in covered for each in above(world, member)}
    entries = [
        *(LogEntry(Deed.OPENED, each.at, each.author, each.number, each.url) for each in covered),
        *(entry for each in covered for entry in _written_entries(world, each)),
        *_decisions(world, {each.number for each in covered}, set(governing)),
    ]
    events = [
        *(entry for each in governing.values() for entry in _interference(world, each)),
        *(entry for each in sorted(covered, key=lambda each: not isinstance(each, Pull)) for entry in _endings(each)),
    ]
    # Within one second, an event follows the comments that could have caused it.
    places = {entry.at: entry.order for entry in sorted(entries, key=_place) if entry.deed is not Deed.QUESTION}
    return sorted([*entries, *(replace(event, order=places.get(event.at, 0)) for event in events)], key=_place)


def _place(entry: LogEntry) -> tuple[float, int]:
    return entry.at, entry.order


def _covered(world: World, thread: Thread) -> list[Thread]:
    """A PR with its task, whose approval it merges under, or an issue with its sub-issues and all their PRs."""
    if isinstance(thread, Pull):
        return [*closed_by(world, thread), thread]
    issues = subtree(world, world.issues[thread.number])
    numbers = {issue.number for issue in issues}
    return [*issues, *(pull for pull in world.pulls.values() if numbers.intersection(pull.closes))]


def _decisions(world: World, covered: set[int], governing: set[int]) -> list[LogEntry]:
    """Those about the covered threads, wherever they were given. A hold or a limit further up is about them too."""
    found: dict[tuple[int, str], LogEntry] = {}
    for thread in world.threads.values():
        for comment, decision in records(world, thread, Decision):
            given = (
                (each for about in approvals(world).values() for each in about)
                if decision.choice == Verb.PUBLISH
                else ()
            )
            published = tuple(approval for _, holder, approval in given if holder is decision)
            about = {decision.target, *(each.number for each in published), *(x.number for x in decision.limits)}
            about.update(grant.pull for grant in decision.merges)
            binds_below = decision.choice in (Verb.HOLD, Verb.RELEASE, Verb.CONTINUE)
            if about & (governing if binds_below else covered):
                entry = LogEntry(Deed.DECISION, decision.at, decision.by, thread.number, comment.url, decision.order)
                found[decision.order, decision.key] = replace(entry, decision=decision, published=published)
    # A `merge` that was given elsewhere has a copy on its PR, under the key `<command>#<PR>`.
    kept = (place for place in sorted(found) if "#" not in place[1] or (place[0], place[1].split("#")[0]) not in found)
    return [found[place] for place in kept]


def _written_entries(world: World, thread: Thread) -> Iterator[LogEntry]:
    number = thread.number
    for asked in all_asked(world, thread):
        comment = asked.comment
        yield _written(Deed.QUESTION, comment, asked.lines.blocked or comment.body)
    commands = {comment.key: comment for comment in all_written(world, thread)}
    for comment, refusal in records(world, thread, Refusal):
        command = commands.get(refusal.key) or replace(comment, author="")
        yield replace(_written(Deed.REFUSAL, command, comment.body), url=comment.url)
    for comment, notice in records(world, thread, Notice):
        if notice.key.startswith(_NOTICES):
            yield _written(Deed.NOTICE, comment, comment.body)
    for verdict in verdicts(world, thread) if isinstance(thread, Pull) else ():
        objection = Reason(verdict.objection, number) if verdict.objection else None
        entry = LogEntry(
            Deed.VERDICT, verdict.at, verdict.author, number, verdict.url, sha=verdict.sha, reason=objection
        )
        if isinstance(thread, Pull) and is_carried(world, thread, verdict.sha):
            entry = replace(entry, carried_to=thread.head)
        yield replace(entry, order=commands[verdict.id].id) if verdict.id in commands else entry


def _written(deed: Deed, comment: Comment, said: str) -> LogEntry:
    return LogEntry(deed, comment.at, comment.author, comment.thread, comment.url, comment.id, said)


def _interference(world: World, thread: Thread) -> Iterator[LogEntry]:
    """A trail with a record missing must say so, even where an approver removed it."""
    found = tampering(world, thread)
    if found:
        by = found.reason.items[0] if found.reason.why is Why.TAMPERED else ""
        yield LogEntry(Deed.TAMPERING, found.at, by, thread.number, thread.url, reason=found.reason)
    for event in thread.happened(Happened.COMMENT_DELETED):
        if is_supervisor(world, event.subject, thread.at) or is_supervisor(world, event.subject, event.at):
            yield LogEntry(Deed.DELETION, event.at, event.actor, thread.number, thread.url)


def _endings(thread: Thread) -> Iterator[LogEntry]:
    events = thread.happened(Happened.CLOSED, Happened.REOPENED)
    for event in events:
        if isinstance(thread, Pull) and thread.merged and event is events[-1]:
            yield LogEntry(Deed.MERGED, event.at, event.actor, thread.number, thread.url, sha=thread.head)
        else:
            deed = Deed.CLOSED if event.what is Happened.CLOSED else Deed.REOPENED
            yield LogEntry(deed, event.at, event.actor, thread.number, thread.url)
