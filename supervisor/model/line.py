"""The line in which authorised PRs wait to merge. Each PR's ticket is kept in the link of its gate status."""

from enum import StrEnum, auto

from msgspec import Struct

IDLE_SECONDS = 600
FRONT = 1  # a revert's ticket has this in place of the time when it joined


class Awaited(StrEnum):
    """What a PR in line waits for."""

    OTHERS = auto()  # it is not first yet
    UPDATE = auto()
    START = auto()  # of its checks
    CHECKS = auto()
    MERGE = auto()
    MISSED = auto()  # it was first for too long, and holds up nobody until it has a new head

    @property
    def is_first(self) -> bool:
        return self not in (Awaited.OTHERS, Awaited.MISSED)

    @property
    def seconds(self) -> int:
        """For how long the others wait with it."""
        return {Awaited.START: 1800, Awaited.CHECKS: 7200}.get(self, IDLE_SECONDS)


class Ticket(Struct, frozen=True):
    """A ticket decides only the order. It authorises nothing."""

    since: int  # when the PR joined the line
    place: int = 0  # from 1, as it was last shown
    turn: Awaited = Awaited.OTHERS
    until: int = 0  # the end of its turn
    approved: bool = False  # by a person's `merge`

    def is_missed(self, now: float) -> bool:
        return self.turn is Awaited.MISSED or (self.turn.is_first and self.until < now)


class InLine(Struct, frozen=True):
    number: int
    head: str
    ticket: Ticket


class Line(Struct, frozen=True):
    """`tip` is the default branch's commit. `moved_at` is when that, or any PR's gate status, last changed."""

    tip: str
    moved_at: float
    members: tuple[InLine, ...]


class Place(Struct, frozen=True):
    """Where one PR stands: the ticket that it `held` when it was read, and the `ticket` that it should have."""

    held: Ticket
    ticket: Ticket
    tip: str
    is_behind: bool = False  # it is first, and lacks the tip
    is_updated: bool = False  # its head only brought in the default branch
    may_update: bool = False  # the reader's own push would start CI, and void no verdict
    keeps_approved_waiting: bool = False
