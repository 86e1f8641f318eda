"""The notes on an issue that count: those of accounts with a role, which nobody has tampered with."""

from collections.abc import Sequence

from supervisor.model.records import Note, Steps
from supervisor.model.snapshot import Comment, Review, Thread
from supervisor.model.work import LEASE, WATCH, Claim, Memo
from supervisor.rules.roles import has_role
from supervisor.rules.trust import is_intact
from supervisor.rules.world import World
from supervisor.wording.notes import CLAIM, MEMO, memo_text


def is_trusted(world: World, written: Comment | Review) -> bool:
    return has_role(world, written.author) and is_intact(world, written)


def notes(world: World, thread: Thread, topic: str) -> list[tuple[Comment, Note]]:
    """A note has a comment to itself, or heads a comment of turns."""
    found = ((each, each.record.note if isinstance(each.record, Steps) else each.record) for each in thread.comments)
    return [
        (comment, note)
        for comment, note in found
        if isinstance(note, Note) and note.topic == topic and is_trusted(world, comment)
    ]


def memos(world: World, thread: Thread) -> list[Memo]:
    """Of each name, the one that was written last."""
    found = sorted(notes(world, thread, MEMO), key=lambda pair: pair[0].edited_at or pair[0].at)
    named = {str(note.data.get("name")): comment for comment, note in found}
    return [Memo(name, memo_text(comment.body), comment) for name, comment in named.items()]


def claims(world: World, thread: Thread) -> list[Claim]:
    return [
        Claim(
            comment,
            clone=str(note.data.get("clone")),
            after=min(after, comment.id - 1),
            released=bool(note.data.get("released")),
            gated=bool(note.data.get("gated")),
            needs=str(note.data.get("needs") or ""),
            head=str(note.data.get("head") or ""),
            awaits=awaits if isinstance(awaits := note.data.get("awaits"), int) else 0,
            tip=str(note.data.get("tip") or ""),
            watches=bool(note.data.get("watches")),
            retry_at=retry_at if isinstance(retry_at := note.data.get("retry_at"), int) else 0,
            by_job=bool(note.data.get("by_job")),
            stops=stops if isinstance(stops := note.data.get("stops"), int) else 0,
        )
        for comment, note in notes(world, thread, CLAIM)
        if isinstance(after := note.data.get("after"), int)
    ]


def holder(found: list[Claim]) -> Claim | None:
    """Of workers that claim at once, the first in comment order wins. One that was taken for dead stays out."""
    ended = max((claim.after for claim in found), default=0)
    first = next((claim for claim in found if claim.comment.id > ended), None)
    return first if first and not first.released else None


def is_watched(found: Sequence[Claim], now: float) -> bool:
    """Whether the loop that had the task last has lately said that it comes back for the PR's turn in line."""
    return any(claim.watches and now - claim.seen < WATCH for claim in found[-1:])


def has_live_worker(world: World, thread: Thread) -> bool:
    claim = holder(claims(world, thread))
    return claim is not None and world.now - claim.seen < LEASE
