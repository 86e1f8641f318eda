"""The PRs that `work --next` has left to wait for their turn in line, while it does other work."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from supervisor.app import merging
from supervisor.app.claims import Lease
from supervisor.app.session import Session
from supervisor.app.situations import look
from supervisor.github.line import read_line
from supervisor.github.transport import GitHub
from supervisor.model.errors import SupervisorError
from supervisor.model.reasons import Action
from supervisor.model.snapshot import CheckState
from supervisor.model.work import WATCH, Ending, Situation
from supervisor.rules.merge.checks.workflows import is_own
from supervisor.rules.merge.line import in_order
from supervisor.work.clone import Clone
from supervisor.work.polling import poll_seconds

GRACE = 60  # seconds for which a turn is left to a free loop, which tries the update on its own machine first


class _Left(Struct):
    lease: Lease
    ending: Ending
    pull: int
    said_at: float


def may_get_a_turn(found: Situation) -> bool:
    """Whether its PR is in line, or joins on a person's word."""
    if found.pull is None or found.action not in (Action.WAIT, Action.HAND_OVER):
        return False
    return found.pull.waits_in_line or (found.pull.awaits_person and found.repo.config.up_to_date)


def _has_ci(found: Situation) -> bool:
    """If not, only the loop's own trial would test an update. Under `required_checks: []`, no check need come."""
    checks = found.pull.pull.checks if found.pull and found.repo.config.required_checks != () else ()
    return any(
        each.outcome is CheckState.SUCCESS and not is_own(each.file, each.workflow, [each.name]) for each in checks
    )


class WaitingPulls:
    """Each one's claim says that the loop comes back. A thread renews that, and takes a turn if no loop is free."""

    def __init__(self, session: Session, clone: Callable[[], Clone], tell: Callable[[int, str], None]) -> None:
        self._session = Session(GitHub(session.github.access))  # a connection serves one thread
        self._clone, self._tell = clone, tell
        self._left: dict[int, _Left] = {}  # by task
        self._first: tuple[str, float] = ("", 0)  # the head that is first in line, and when it was first seen there
        self._acting, self._over = threading.Lock(), threading.Event()

    def __contains__(self, task: int) -> bool:
        return task in self._left

    def add(self, lease: Lease, ending: Ending, pull: int) -> None:
        with self._acting:
            self._left[lease.number] = _Left(lease, ending, pull, lease.session.github.now())

    def drop(self, task: int) -> None:
        with self._acting:
            self._left.pop(task, None)

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """At the end each claim takes its word back, so that the supervisor asks a person for the update."""
        threading.Thread(target=self._keep, daemon=True).start()
        try:
            yield
        finally:
            self._over.set()
            with self._acting:
                for task in list(self._left):
                    with contextlib.suppress(SupervisorError):
                        self._say(task, watches=False)
                self._left.clear()

    def _keep(self) -> None:
        github = self._session.github
        while not self._over.wait(poll_seconds(self._session)):
            # What fails now is tried at the next look, and a word that is not renewed runs out.
            with self._acting, contextlib.suppress(SupervisorError):
                if self._left:
                    self._take_turn()
                for task in [task for task, left in self._left.items() if github.now() - left.said_at > WATCH / 2]:
                    self._say(task, watches=True)

    def _say(self, task: int, watches: bool) -> None:
        """The lock keeps another process of this clone from resuming the same comment meanwhile."""
        with self._clone().locked(task) as is_free:
            found, left = look(self._session, task), self._left[task]
            last = found.claims[-1] if found.claims else None
            if not (is_free and found.pull and last and last.watches and last.comment.id == left.lease.comment):
                del self._left[task]
                return
            wake = not watches and found.pull.place is not None
            left.lease.restate(self._session.github, replace(left.ending, watches=watches), wake)
            left.said_at = found.now

    def _take_turn(self) -> None:
        github = self._session.github
        first = next(iter(in_order(read_line(github), github.now())), None)
        task = next((task for task, left in self._left.items() if first and left.pull == first.number), None)
        if first is None or task is None:
            return
        if self._first[0] != first.head:
            self._first = (first.head, github.now())
        if github.now() - self._first[1] < GRACE:
            return
        found = look(self._session, task)
        if found.action is Action.MERGE and not found.is_claimed and _has_ci(found):
            _, reasons = merging.merge(self._session, first.number, 0, lambda: self._tell(task, "Updated its PR."))
            if not reasons:
                self._tell(task, f"Merged #{first.number}.")
                del self._left[task]
