"""The comment that one machine's runs and turns on an issue share, until it is full.

GitHub cannot edit a comment on a condition, so each comment has one writer: this machine, under a lock. It writes from
a copy on disk, which is saved before GitHub is told. So no write takes back an earlier one, whoever is killed when.
"""

import copy as copying
import hashlib
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from supervisor.app.session import Session
from supervisor.github import writer
from supervisor.github.transport import GitHub
from supervisor.model.errors import GitHubError, Outage, SupervisorError
from supervisor.model.records import Note, Step, Steps, Written
from supervisor.model.snapshot import Comment, Thread
from supervisor.parsing.records import MAX_COMMENT, as_json, with_record
from supervisor.rules.budget.steps import cost
from supervisor.system.files import state_home, write_whole
from supervisor.system.locks import try_lock
from supervisor.wording.steps import shared_text

ROOM_TO_GROW = 4000  # for the results of the steps under way. One that outgrows this moves to the next comment
WAIT_SECONDS = 180  # for another process of this machine, which may be sitting out an outage


class _Copy(Struct):
    """One comment as this machine last wrote it, or was about to."""

    series: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))
    comment: int = 0
    revision: int = 0
    steps: dict[str, Step] = {}
    times: dict[str, Written] = {}
    note: Note | None = None
    heading: str = ""
    is_closed: bool = False  # it takes no new step

    def body(self, wake: bool = False) -> str:
        steps = tuple(self.steps.values())
        record = Steps(steps, wake, self.series, self.revision, self.times, self.note)
        return with_record(shared_text(self.heading, steps, cost), record)

    def put(self, step: Step, times: Written) -> None:
        self.steps[step.id], self.times[step.id] = step, times

    def drop(self, step_id: str) -> None:
        del self.steps[step_id], self.times[step_id]

    def fits(self, spare: int = 0) -> bool:
        return len(self.body(wake=True).encode()) + spare <= MAX_COMMENT


class _Kept(Struct):
    """The newest comment, and the older ones that may still change."""

    opened: float = 0  # when the issue was made: a sandbox that starts afresh uses the same numbers again
    copies: list[_Copy] = []


class SharedComments:
    """This machine's comments on one issue, as one account. Each method is one step, among any number of processes."""

    def __init__(self, session: Session, number: int) -> None:
        self.github, self.number = session.github, number
        # A lock in a shared home directory may not reach another machine, so each has comments of its own.
        whose = (self.github.access.api, self.github.repo.lower(), number, session.viewer, socket.gethostname())
        self._path = state_home() / "comments-v1" / f"{hashlib.sha256(repr(whose).encode()).hexdigest()[:24]}.json"
        self._kept = _Kept()

    def through(self, github: GitHub) -> "SharedComments":
        """The same comments, for a thread that has a connection of its own."""
        other = copying.copy(self)
        other.github = github
        return other

    def add(self, step: Step, seen: Thread, wake: bool = False) -> float:
        """Record a new step, and return when it was asked for. `seen` is the issue, as just read."""
        with self._writing():
            self._compare(seen)
            now = round(self.github.now(), 3)
            self._send(self._place(step, Written(now, int(now))), wake, step.id)
        return now

    def add_finished(self, steps: Sequence[Step], seen: Thread, wake: bool) -> bool:
        """Record steps that were never reserved, such as a multirun's jobs. False if it cannot write to its disk."""
        with suppress(OSError), self._locked():
            self._compare(seen)
            now = round(self.github.now(), 3)
            copies = (self._place_anew(step, Written(now, int(now))) for step in steps)
            for copy in {each.series: each for each in copies}.values():
                self._send(copy, wake, *(step.id for step in steps))
            return True
        return False

    def update(self, step: Step, wake: bool = False) -> float | None:
        """Rewrite a step, and return when. None if this machine does not have it, or cannot write to its disk."""
        with suppress(OSError), self._locked():
            if copy := self._copy_with(step.id):
                times = Written(copy.times[step.id].asked, int(self.github.now()))
                before = copy.steps[step.id], copy.times[step.id]
                copy.put(step, times)
                if copy.fits():
                    return self._send(copy, wake, step.id)
                copy.put(*before)
                copy.is_closed = True
                # It is in both comments before it leaves the first, so that it always counts.
                written = self._send(self._place(step, times), wake, step.id)
                copy.drop(step.id)
                self._send(copy, False)
                return written
        return None

    def withdraw(self, step_id: str) -> None:
        """Take out a reservation that never started, and that nobody needs to hear of."""
        with self._writing():
            if copy := self._copy_with(step_id):
                copy.drop(step_id)
                self._send(copy, False)

    def begin(self, heading: str, note: Note, seen: Thread) -> int:
        """Post a new comment for a note, such as a claim, and return its id. The steps that follow go in it too."""
        with self._writing():
            self._compare(seen)
            self._kept.copies.append(copy := _Copy(note=note, heading=heading))
            try:
                self._send(copy, False)
            except GitHubError:
                self._kept.copies.remove(copy)
                self._save()
                raise
        return copy.comment

    def can_rewrite(self, comment: int, seen: Thread) -> bool:
        """Whether this machine still has the comment, and nobody else has written to it."""
        with self._writing():
            self._compare(seen)
            return any(each.comment == comment and each.note and not each.is_closed for each in self._kept.copies)

    def take_over(self, comment: Comment, seen: Thread) -> bool:
        """Go on with a comment of finished turns, if it has room. The caller knows that it has no other writer left."""
        record = comment.record
        if not isinstance(record, Steps) or comment.editor not in ("", comment.author):
            return False
        if not all(step.turn and step.state.final and step.id in record.times for step in record.steps):
            return False
        steps = {step.id: step for step in record.steps}
        copy = _Copy(record.series, comment.id, record.revision, steps, dict(record.times), record.note)
        if not copy.fits(ROOM_TO_GROW):
            return False
        with self._writing():
            self._compare(seen)
            self._kept.copies = [*(each for each in self._kept.copies if each.comment != comment.id), copy]
            self._save()
        return True

    def rewrite(self, comment: int, heading: str, note: Note, wake: bool = False, is_last: bool = False) -> None:
        """Change the note that a comment began with. If the comment is gone, that is GitHub's 404."""
        with self._writing():
            copy = next((each for each in self._kept.copies if each.comment == comment and each.note), None)
            if copy is None:
                raise GitHubError(f"This machine's comment on #{self.number} is gone.", 404)
            copy.heading, copy.note, copy.revision = heading, note, copy.revision + 1
            self._save()
            writer.edit_comment(self.github, comment, copy.body(wake))
            if is_last and all(step.state.final for step in copy.steps.values()):
                self._kept.copies.remove(copy)
                self._save()

    def take_back(self, comment: int) -> None:
        """Delete a note. Its comment stays if another process of this machine has put a step there."""
        with self._writing():
            copy = next((each for each in self._kept.copies if each.comment == comment), None)
            if copy and copy.steps:
                copy.heading, copy.note = "", None
                self._send(copy, False)
            elif copy:
                self._kept.copies.remove(copy)
                self._save()
                writer.delete_comment(self.github, comment)

    def _copy_with(self, step_id: str) -> _Copy | None:
        return next((copy for copy in reversed(self._kept.copies) if step_id in copy.steps), None)

    def _place_anew(self, step: Step, times: Written) -> _Copy:
        """A copy may have the step already, if GitHub never got it or its comment was deleted."""
        if copy := self._copy_with(step.id):
            copy.drop(step.id)
        return self._place(step, times)

    def _place(self, step: Step, times: Written) -> _Copy:
        copies = self._kept.copies
        if copies and not copies[-1].is_closed:
            copies[-1].put(step, times)
            if copies[-1].fits(ROOM_TO_GROW):
                return copies[-1]
            copies[-1].drop(step.id)
        copies.append(_Copy())
        copies[-1].put(step, times)
        return copies[-1]

    def _compare(self, seen: Thread) -> None:
        """Let go of the comments that are finished, and of those that have had another writer."""
        if self._kept.opened != seen.at:
            self._kept = _Kept(seen.at)
        shown = {each.record.series: each for each in seen.comments if isinstance(each.record, Steps)}
        for copy in list(self._kept.copies):
            found = shown.get(copy.series)
            if found is None or not isinstance(found.record, Steps):
                # An edit may have cut the record off.
                copy.is_closed |= any(each.id == copy.comment for each in seen.comments)
                continue
            is_ours = found.id == copy.comment
            copy.is_closed |= is_ours and found.editor not in ("", found.author)
            is_done = not copy.note and all(step.state.final for step in copy.steps.values())
            is_shown = found.record.revision == copy.revision
            is_old = copy.is_closed or copy is not self._kept.copies[-1]
            # It is ahead of the copy if the disk was restored from a backup, or cloned.
            if is_ours and (found.record.revision > copy.revision or (is_done and is_shown and is_old)):
                self._kept.copies.remove(copy)

    def _send(self, copy: _Copy, wake: bool, *step_ids: str) -> float:
        copy.revision += 1
        self._save()
        if copy.comment:
            try:
                return writer.edit_comment(self.github, copy.comment, copy.body(wake))
            except GitHubError as error:
                if error.status != 404:
                    raise
            # The card remembers what a deleted comment had used, so only what it had yet to settle is posted again.
            for step in [step for step in copy.steps.values() if step.state.final and step.id not in step_ids]:
                copy.drop(step.id)
            copy.comment, copy.note, copy.heading = 0, None, ""
        if not (copy.steps or copy.note):
            self._save()
            return self.github.now()
        posted = writer.post_comment(self.github, self.number, copy.body(wake))
        copy.comment = posted.id
        self._save()
        return posted.at

    def _save(self) -> None:
        write_whole(self._path, as_json(self._kept).encode(), durable=True)

    def _load(self) -> _Kept:
        """Without its copy a comment stays as it is, and a new one is begun."""
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=_Kept)
        except (FileNotFoundError, msgspec.DecodeError):
            return _Kept()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if (held := try_lock(self._path.with_suffix(".lock"), WAIT_SECONDS)) is None:
            raise Outage(f"Another process on this machine has been writing to #{self.number} for minutes. Try again.")
        try:
            self._kept = self._load()
            yield
        finally:
            held.release()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._locked():
                yield
        except OSError as error:
            raise SupervisorError(
                f"Cannot keep the records of #{self.number} on disk ({error}). "
                "Point XDG_STATE_HOME at a writable directory."
            ) from None
