"""Updating one family: decide, write the difference, and decide again until nothing is left."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from supervisor.app.session import Session
from supervisor.github import writer
from supervisor.github.branches import delete_branch
from supervisor.github.line import update_branch
from supervisor.github.merge_queue import dequeue, enqueue
from supervisor.github.reverts import open_revert
from supervisor.github.transport import CommentsFull
from supervisor.model.commits import Revert, RevertFor
from supervisor.model.errors import GitHubError, Outage, SupervisorError
from supervisor.model.facts import TheLine
from supervisor.model.outlook import Announcement, News, Outlook
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Notice
from supervisor.model.snapshot import Comment, Pull, Snapshot
from supervisor.rules.decide import decide
from supervisor.rules.merge.line import update_key
from supervisor.sweep.diff import next_effects, revocations
from supervisor.sweep.effects import (
    Assign,
    Delete,
    DeleteBranch,
    Dequeue,
    Edit,
    Effect,
    Enqueue,
    Merge,
    OpenRevert,
    Post,
    SetGroupStatus,
    SetLabel,
    SetOpen,
    SetStatus,
    Update,
    after,
)
from supervisor.sweep.github_queue import exits
from supervisor.sweep.mentions import repeat_mention
from supervisor.wording.comment_limit import MOST_COMMENTS
from supervisor.wording.reasons import spoken
from supervisor.wording.red_main import revert_pull
from supervisor.wording.replies import announcement

SPARE_ROUNDS = 30
MERGEABILITY_TRIES = 4
STALE_SECONDS = 60

Checkpoint = Callable[[], None]  # called before a request, and raises if the work must stop there


def never_stop() -> None:
    """The checkpoint of urgent work."""


class Family:
    """Threads that are decided together. `read_at` is when the oldest of them was read."""

    def __init__(
        self, session: Session, snapshot: Snapshot, read_at: float, dry_run: bool, tell: Callable[[Effect], None]
    ) -> None:
        self.session, self.snapshot, self.dry_run = session, snapshot, dry_run
        self.outlook = Outlook(repo=snapshot.repo)
        self._read_at, self._tell = read_at, tell
        self._posted: list[Comment] = []
        self._refused: set[int] = set()
        self._updated: set[str] = set()  # heads
        self._may_close: set[int] = set()  # open issues that a merged PR names, which GitHub closes by itself
        self.closed_by_merges: set[int] = set()
        self.touches_line = False  # one of its PRs is in the queue, or was
        self._decided = False
        self.full: set[int] = set()  # threads that have a comment due, and take no more

    @property
    def pulls(self) -> list[Pull]:
        return [each for each in self.snapshot.threads.values() if isinstance(each, Pull) and each.open]

    @property
    def is_in_line(self) -> bool:
        return any(report.place for report in self.outlook.pulls.values())

    def decide(self) -> None:
        """Decide with the facts that are known, making no request."""
        self._decided = False
        self.outlook = decide(self.snapshot, self.session.facts)
        self._decided = True
        statuses = (report.pull.status for report in self.outlook.pulls.values())
        self.touches_line |= self.is_in_line or any(status and status.ticket for status in statuses)

    @property
    def may_show_stale_success(self) -> bool:
        """After a failure, whether a status may still say `success` where it should not."""
        if not self._decided:
            return True
        green = {pull.head for pull in self.pulls if pull.status and pull.status.state == "success"}
        return any(effect.sha in green for effect in revocations(self.snapshot, self.outlook))

    def note_conflicts(self, known: Mapping[int, bool | None]) -> None:
        if found := {p.number: replace(p, conflicts=known[p.number]) for p in self.pulls if p.number in known}:
            self.snapshot = replace(self.snapshot, threads=self.snapshot.threads | found)
            self.decide()

    def revoke(self, checkpoint: Checkpoint = never_stop) -> None:
        """Take back each `success` that no longer holds, or that rests on a fact which cannot be fetched."""
        failure = self._fetch_facts(checkpoint)
        if effects := [*revocations(self.snapshot, self.outlook), *exits(self.outlook)]:
            self._apply_all(effects)
            failure = failure or self._fetch_facts(checkpoint)
        if failure:
            raise failure

    def _fetch_facts(self, checkpoint: Checkpoint) -> GitHubError | None:
        """Fetch and decide until the rules need no more facts, or one cannot be fetched."""
        failure = None
        while self.outlook.needs and not failure:
            if self.outlook.needs - self.session.facts.keys():
                checkpoint()
                failure = self.session.fetch(self.outlook.needs)
            self.decide()
        return failure

    def converge(self, checkpoint: Checkpoint = never_stop, only_answers: bool = False, in_turn: bool = False) -> None:
        """Write until nothing differs. Each command takes a round or two, and each merge a few.

        While a PR is in the queue, only commands are answered until the family comes `in_turn`.
        """
        self.revoke(checkpoint)
        fresh = self.dry_run
        for _ in range(SPARE_ROUNDS + 4 * sum(1 + len(each.comments) for each in self.snapshot.threads.values())):
            self.outlook.merges = [number for number in self.outlook.merges if number not in self._refused]
            self.outlook.updates = [
                n for n in self.outlook.updates if self.outlook.pulls[n].pull.head not in self._updated
            ]
            effects = next_effects(self.snapshot, self.outlook, only_answers, self.full)
            if not effects and not only_answers and self._look_for_closings(checkpoint):
                continue
            if not effects or (self.is_in_line and not in_turn and not self.outlook.replies):
                break
            if not fresh and any(map(self._needs_fresh_look, effects)):
                checkpoint()
                self._read_again()
                await_mergeability([self])
                self.revoke()
                fresh = True
                continue
            self._apply_all(effects, checkpoint)
            fresh = self.dry_run
            self.revoke(checkpoint)
        else:
            raise SupervisorError("the sweep did not settle, and has stopped writing. Please report this.")
        if self.outlook.doubts:
            raise SupervisorError(" ".join(map(spoken, self.outlook.doubts)))

    def _look_for_closings(self, checkpoint: Checkpoint) -> bool:
        """Read again if a merge may have closed an issue that is no task of ours. That closing wakes no sweep."""
        named, self._may_close = self._open_among(self._may_close), set()
        if named:
            checkpoint()
            self.session.github.pause(2)
            self._read_again()
            self.closed_by_merges |= named - self._open_among(named)
        return bool(named)

    def _open_among(self, numbers: set[int]) -> set[int]:
        return {each.number for each in self.snapshot.threads.values() if each.open and each.number in numbers}

    def _needs_fresh_look(self, effect: Effect) -> bool:
        """A long sweep's snapshot is minutes old, and a hold may have come since."""
        if isinstance(effect, SetStatus | SetGroupStatus):
            opens_a_gate = effect.status.state == "success" and self.outlook.pulls[effect.number].gated
        else:
            opens_a_gate = isinstance(effect, SetOpen)
        return isinstance(effect, Merge | Enqueue | Update) or (
            opens_a_gate and self.session.github.now() - self._read_at > STALE_SECONDS
        )

    def _read_again(self, *also: int) -> None:
        self._read_at, self._decided = self.session.github.now(), False
        snapshot = self.session.reader().read_again(self.snapshot.threads, also)
        threads = dict(snapshot.threads)
        for comment in self._posted:
            # A read can lag behind our own write, and a command without its Decision would be answered twice.
            thread = threads.get(comment.thread)
            if thread and all(each.id != comment.id for each in thread.comments):
                comments = sorted((*thread.comments, comment), key=lambda each: each.id)
                threads[comment.thread] = replace(thread, comments=tuple(comments))
        self.snapshot = replace(snapshot, threads=threads)
        self.decide()
        self.revoke()

    def _apply_all(self, effects: Sequence[Effect], checkpoint: Checkpoint = never_stop) -> None:
        """Write, and decide again: an outlook from before the writes would ask for them a second time."""
        for effect in effects:
            checkpoint()
            if isinstance(effect, Post) and len(self.snapshot.threads[effect.number].comments) >= MOST_COMMENTS:
                self.full.add(effect.number)
                continue
            if isinstance(effect, Update):
                self._update(effect)
                continue
            if isinstance(effect, OpenRevert):
                self._open_revert(effect)
                continue
            try:
                self._apply(effect)
            except CommentsFull:
                self.full.add(effect.number)
            except GitHubError as error:
                if (
                    not isinstance(effect, Merge | Enqueue)
                    or isinstance(error, Outage)
                    or error.status not in (403, 405, 409, 422)
                ):
                    raise
                self._merge_refused(effect, error)
        self.decide()

    def _apply(self, effect: Effect) -> None:
        github, at, posted = self.session.github, self.snapshot.now, None
        match effect if not self.dry_run else None:
            case Post(number, body):
                posted = writer.post_comment(github, number, body)
                self._posted.append(posted)
                repeat_mention(github, posted)
            case Edit(_, comment, body):
                at = writer.edit_comment(github, comment, body)
            case Delete(_, comment):
                self._delete(comment)
            case SetLabel(number, name, on):
                writer.set_label(github, number, name, on)
            case Assign(number, login):
                writer.assign(github, number, login)
            case SetStatus(_, sha, status) | SetGroupStatus(_, sha, status):
                at = writer.set_status(github, sha, status)
            case SetOpen(number, is_open):
                writer.set_open(github, number, is_open)
                at = github.now()
            case Merge(number, _, method, title, message):
                report = self.outlook.pulls[number]
                writer.merge(github, report.pull, method, title, message, report.place.tip if report.place else "")
                self.session.facts.pop(TheLine(), None)
                self._may_close |= {*report.pull.closes, *report.pull.mentions}
                at = github.now()
            case Enqueue(number):
                enqueue(github, self.outlook.pulls[number].pull)
            case Dequeue(number):
                dequeue(github, self.outlook.pulls[number].pull)
            case DeleteBranch(_, branch) if not delete_branch(github, branch):
                self.snapshot = after(self.snapshot, effect, at)
                return
        self.snapshot = after(self.snapshot, effect, at, posted)
        self._tell(effect)

    def _delete(self, comment: int) -> None:
        self._posted = [each for each in self._posted if each.id != comment]
        writer.delete_comment(self.session.github, comment)

    def _update(self, update: Update) -> None:
        """The new head's status keeps the PR's place, so it is looked for at once. A refusal is said once."""
        pull, refusal = self.outlook.pulls[update.number].pull, ""
        self._updated.add(update.head)
        if self.dry_run:
            self._tell(update)
            return
        try:
            update_branch(self.session.github, pull)
            self._tell(update)
            self.session.github.pause(2)
        except GitHubError as error:
            if isinstance(error, Outage) or error.status not in (403, 409, 422):
                raise
            refusal = error.said
        self._read_again()
        if refusal and pull.number in self.outlook.updates and self.outlook.pulls[pull.number].pull.head == pull.head:
            reason = Reason(Why.UPDATE_REFUSED, pull.number, (refusal,))
            news = Announcement(pull.number, News.UPDATE, Notice(update_key(pull)), (reason,))
            self._apply_all([Post(pull.number, announcement(news))])

    def _open_revert(self, effect: OpenRevert) -> None:
        """The rules answer the command once they know what came of this."""
        pull, made = self.outlook.pulls[effect.number].pull, Revert()
        if not self.dry_run:
            made = open_revert(self.session.github, pull, self.snapshot.repo.viewer, *revert_pull(pull, effect.by))
        self.session.facts[RevertFor(effect.key)] = made
        if made.head or self.dry_run:
            self._tell(effect)
        if made.pull and not made.merged:
            self._read_again(made.pull)
            await_mergeability([self])

    def _merge_refused(self, merge: Merge | Enqueue, error: GitHubError) -> None:
        """If the PR has changed, the rules say what follows. If not, a rule of GitHub's is in the way: say so once.

        A later refusal edits that notice, since its time is what keeps the next sweep from trying again.
        """
        self._refused.add(merge.number)
        self._read_again()
        pull = self.snapshot.threads[merge.number]
        assert isinstance(pull, Pull)
        own = (each for each in pull.comments if each.author == self.snapshot.repo.viewer)
        said = next((each for each in own if each.record == Notice(merge.refusal_key)), None)
        if merge.number in self.outlook.merges and error.status != 409:
            cause = str(error) if error.status == 403 else error.said
            reason = Reason(Why.GITHUB_REFUSED, merge.number, (cause,))
            news = Announcement(merge.number, News.HANDED_OVER, Notice(merge.refusal_key), (reason,))
            body = announcement(news, tried_again=self.session.github.now() if said else 0)
            self._apply_all([Edit(merge.number, said.id, body) if said else Post(merge.number, body)])


def await_mergeability(families: Sequence[Family]) -> None:
    """GitHub starts looking for conflicts when it is asked, and no event tells when it is done. All wait together."""
    for attempt in range(1, MERGEABILITY_TRIES + 1):
        unknown = [
            pull
            for family in families
            for pull in family.pulls
            if pull.conflicts is None and family.outlook.pulls[pull.number].gated and not family.dry_run
        ]
        if not unknown:
            return
        session = families[0].session
        session.github.pause(attempt)
        known = session.reader().conflicts(unknown)
        for family in families:
            family.note_conflicts(known)
