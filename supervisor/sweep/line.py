"""Moving the queue on. A PR's place depends on other families, so this comes after each family has been decided."""

from collections.abc import Callable, Iterable

from supervisor.app.session import Session
from supervisor.model.errors import SupervisorError
from supervisor.model.facts import TheLine
from supervisor.model.line import IDLE_SECONDS, Awaited, InLine, Line
from supervisor.model.outlook import Outlook
from supervisor.model.snapshot import Happened, Pull
from supervisor.rules.merge.line import ahead_of, in_order, with_tickets
from supervisor.sweep.family import Family

ROUNDS_FOR_EACH = 50  # a family's statuses are settled again after each change at the front


class LineKeeper:
    """`read` decides the families of more PRs, and adds them. `settle` writes one family's difference."""

    def __init__(self, session: Session, read: Callable[[list[int]], None], settle: Callable[[Family], None]) -> None:
        self._session, self._read, self._settle = session, read, settle
        self._families: dict[int, Family] = {}
        self._asked: set[int] = set()
        self.was_occupied = False  # before this sweep wrote, by one of the PRs that it has read
        self._settled: dict[Family, tuple[object, Outlook]] = {}  # how the line and the family stood afterwards

    def add(self, families: Iterable[Family]) -> None:
        for family in families:
            threads, now = family.snapshot.threads, family.snapshot.now
            self._families |= dict.fromkeys(threads, family)
            pulls = (each for each in threads.values() if isinstance(each, Pull))
            self.was_occupied |= any(_has_just_waited(pull, now) for pull in pulls)

    def advance(self, is_on: bool) -> list[InLine]:
        """Settle the families in the order of the line, until it stands still. Returns those who wait then."""
        if not is_on and not any(family.touches_line for family in self._families.values()):
            return []
        self.add(list(self._families.values()))  # A family gains a PR when its revert is opened.
        rounds = 0
        while rounds <= ROUNDS_FOR_EACH * len(self._families):
            line, now = self._line(), self._session.github.now()
            waiting = in_order(line, now)
            stale = [each.number for each in line.members if _may_be_stale(each, waiting)]
            if unread := sorted(set(stale) - self._families.keys() - self._asked):
                self._asked.update(unread)
                self._read(unread)
                continue
            due = (each for each in self._in_turn([*waiting, *line.members]) if self._is_due(each, line, now))
            if (family := next(due, None)) is None:
                return waiting
            rounds += 1
            self._settle(family)
            self._settled[family] = self._state(self._line(), now), family.outlook
        raise SupervisorError("it did not settle, and the sweep has stopped writing. Please report this.")

    def _line(self) -> Line:
        """The tickets that this sweep has decided are newer than any that GitHub lists."""
        session = self._session
        if TheLine() not in session.facts and (failure := session.fetch({TheLine()})):
            raise failure
        known = {
            number: (report.pull.head, report.place.held if report.place else None)
            for number, family in self._families.items()
            if (report := family.outlook.pulls.get(number)) and not family.outlook.doubts
        }
        line = session.facts[TheLine()] = with_tickets(session.facts[TheLine()], known)
        return line

    def _in_turn(self, members: Iterable[InLine]) -> list[Family]:
        first = [self._families[each.number] for each in members if each.number in self._families]
        return list(dict.fromkeys([*first, *(each for each in self._families.values() if each.is_in_line)]))

    def _is_due(self, family: Family, line: Line, now: float) -> bool:
        state, outlook = self._settled.get(family, (None, None))
        return state != self._state(line, now) or outlook is not family.outlook

    def _state(self, line: Line, now: float) -> object:
        """All that one PR's standing takes from the others. A fresh look sees only the tickets that are written."""
        waiting = in_order(line, now)
        is_awaited = any(each.ticket.approved and self._shows_approval(each) for each in waiting)
        return line.tip, [each.number for each in waiting], is_awaited

    def _shows_approval(self, member: InLine) -> bool:
        family = self._families.get(member.number)
        if not (report := family.outlook.pulls.get(member.number) if family else None):
            return True  # Its ticket was read from its status.
        return bool(report.pull.status and report.pull.status.ticket and report.pull.status.ticket.approved)


def _has_just_waited(pull: Pull, now: float) -> bool:
    """A closed PR keeps its last status, and so its ticket, for good."""
    ticket = pull.status.ticket if pull.status else None
    is_recent = pull.open or any(now - event.at < IDLE_SECONDS for event in pull.happened(Happened.CLOSED))
    return is_recent and ticket is not None and ticket.turn is not Awaited.MISSED


def _may_be_stale(member: InLine, waiting: list[InLine]) -> bool:
    """Whoever is first depends on the tip and the clock. The others change only with their place."""
    place = len(ahead_of(waiting, member.number, member.head)) + 1
    return place == 1 or place != member.ticket.place or member.ticket.turn not in (Awaited.OTHERS, Awaited.MISSED)
