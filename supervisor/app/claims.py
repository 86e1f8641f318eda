"""Taking a task, keeping it and letting it go. One comment holds a claim and its turns, and is edited in place."""

import contextlib
import os
import secrets
import threading

from supervisor.app.session import Session
from supervisor.app.shared_comments import SharedComments
from supervisor.app.situations import look
from supervisor.github.transport import GitHub
from supervisor.model.errors import Outage, SupervisorError
from supervisor.model.reasons import Why
from supervisor.model.work import LEASE, Claim, Claimant, Ending, Situation
from supervisor.wording.notes import claim_note

RENEW_SECONDS = LEASE / 5
# The worker workflow sets it to the task whose concurrency group the job is in. That group is a lock among its jobs.
SOLE_JOB = "SUPERVISOR_SOLE_JOB"


def is_taken(found: Situation, clone: str) -> bool:
    """Whether another clone has a live claim. Within one clone, its lock on the task tells the living from the dead."""
    return found.is_claimed and found.holder is not None and found.holder.clone != clone


class Lease:
    """A claim that a thread renews. `interrupted` is set when the work under way has to stop."""

    def __init__(self, session: Session, found: Situation, clone: str) -> None:
        self.session, self.number = session, found.number
        self.interrupted = threading.Event()
        self._beat = 0
        self._writing = threading.Lock()
        self._over = threading.Event()
        self._comments = SharedComments(session, self.number)
        by_job = os.environ.get(SOLE_JOB) == str(self.number)
        self._resumed = last = self._last_jobs_claim(found) if by_job else self._paused_claim(found, clone)
        after = last.after if last else max((claim.comment.id for claim in found.claims), default=0)
        stops = last.stops + bool(last.gated or last.awaits) if last and by_job else 0
        self._claimant = Claimant(clone, after, secrets.token_hex(4), by_job, stops)
        if last:
            self.comment = last.comment.id
            self.renew(session.github)
        else:
            self.comment = self._comments.begin(*claim_note(self._claimant, 0), found.task.issue)

    def _paused_claim(self, found: Situation, clone: str) -> Claim | None:
        """The last claim, if this clone let it go only to try again later. A new comment would notify people."""
        last = found.claims[-1] if found.claims else None
        is_own = last is not None and last.released and last.clone == clone and not last.by_job
        return last if last and is_own and self._comments.can_rewrite(last.comment.id, found.task.issue) else None

    def _last_jobs_claim(self, found: Situation) -> Claim | None:
        """The last claim, if an earlier job let it go. One that merely expired may still have a writer."""
        last = found.claims[-1] if found.claims else None
        is_own = last is not None and last.released and last.by_job and last.comment.author == found.repo.viewer
        return last if last and is_own and self._comments.take_over(last.comment, found.task.issue) else None

    @classmethod
    def take(cls, session: Session, found: Situation, clone: str) -> "Lease | None":
        """Write a claim, read again, and keep it only if it came first. The caller has `clone`'s lock on the task.

        An edit has no place in the order of comments. So a resumed claim gives way to any new one that it sees, and a
        new one that sees a resumed claim waits for that, and otherwise gives way itself.
        """
        if is_taken(found, clone):
            return None
        released = {claim.comment.id for claim in found.claims if claim.released}
        lease = cls(session, found, clone)
        for attempt in range(1, 5):
            found = look(session, found.number)
            live = {claim.comment.id for claim in found.claims if not claim.released}
            is_contested = bool(live & released - {lease.comment})
            if lease.comment in live and not is_contested:
                break
            session.github.pause(attempt)
        if lease.comment not in live:
            lease._withdraw()
            raise Outage(f"The claim did not appear on #{found.number}, so nothing was started. Try again.")
        if is_contested or not lease.holds(found):
            lease._withdraw()
            return None
        threading.Thread(target=lease._keep, daemon=True).start()
        return lease

    def holds(self, found: Situation) -> bool:
        return found.holder is not None and found.holder.comment.id == self.comment

    def renew(self, github: GitHub) -> None:
        with self._writing:
            if not self._over.is_set():
                self._beat += 1
                self._comments.through(github).rewrite(self.comment, *claim_note(self._claimant, self._beat))

    def release(self, ending: Ending, resumes: bool = False) -> None:
        """A claim that cannot be released expires. What it `needs` of a person wakes a sweep, which tells them.

        One that `resumes` keeps its comment for this clone's next try. A job's is left for the next job.
        """
        self._over.set()
        wake = bool(ending.needs or ending.awaits)
        is_last = ending.gated or not resumes or self._claimant.by_job
        with self._writing, contextlib.suppress(SupervisorError):
            self._comments.rewrite(self.comment, *claim_note(self._claimant, self._beat, ending), wake, is_last)

    def restate(self, github: GitHub, ending: Ending, wake: bool) -> None:
        """Write a released claim again, which was left to resume."""
        self._beat += 1
        self._comments.through(github).rewrite(self.comment, *claim_note(self._claimant, self._beat, ending), wake)

    def _withdraw(self) -> None:
        if self._resumed:
            self.release(Ending("nothing more."), resumes=True)
            return
        # The claim that won is the only one that people need to see.
        with contextlib.suppress(SupervisorError):
            self._comments.take_back(self.comment)

    def _keep(self) -> None:
        session = Session(GitHub(self.session.github.access))  # a connection serves one thread
        while not self._over.wait(RENEW_SECONDS):
            # An outage may pass before the lease does. If it doesn't, the next look shows who has the task.
            with contextlib.suppress(SupervisorError):
                found = look(session, self.number)
                if not self.holds(found) or {stop.why for stop in found.task.stops} & {Why.HELD, Why.CLOSED}:
                    self.interrupted.set()
                if self.holds(found):
                    self.renew(session.github)
