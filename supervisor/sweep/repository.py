"""One sweep of a repository: read it, then update each family, the most urgent work first."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from supervisor.app.families import Reading
from supervisor.app.session import Session
from supervisor.github import writer
from supervisor.github.events import UNANSWERED_LATELY, Trigger, facts_in, read_recent
from supervisor.github.index import move_bookmark
from supervisor.github.pulls import list_open_pulls
from supervisor.github.reader import Reader
from supervisor.github.transport import GitHub, OutOfPoints
from supervisor.model.errors import GitHubError, RateLimited, SupervisorError
from supervisor.model.facts import DeletedComment, Strict
from supervisor.model.line import InLine
from supervisor.model.links import unanswered
from supervisor.model.outlook import Outlook
from supervisor.model.snapshot import Repo
from supervisor.parsing.escape import redact
from supervisor.sweep import affected, github_queue, red_main, undecided
from supervisor.sweep.allowance import Allowance
from supervisor.sweep.effects import Effect, Merge, SetStatus
from supervisor.sweep.family import Family, await_mergeability, never_stop
from supervisor.sweep.line import LineKeeper
from supervisor.sweep.reading import read_all, read_for_event, read_threads
from supervisor.wording.comment_limit import no_more_comments

SHARED_BY = 3  # families
QUEUE_ROUNDS = 3  # a PR enters GitHub's queue, its group gets a status, and it is merged
FACT_ROUNDS = 4  # one fact leads to the next: who wrote a command is asked first, and then through which App


class SweepResult(Struct):
    """`outlook` holds the reports as they stand after the writes. `whole` says that it covers the repository."""

    outlook: Outlook
    effects: list[Effect] = []
    errors: list[str] = []
    warnings: list[str] = []  # what no further sweep would mend
    whole: bool = False
    out_of_allowance: bool = False
    line: list[InLine] = []  # the PRs that wait in the queue, in order
    emptied_line: bool = False
    puts_off_work: bool = False  # no worker is started for it until the line is empty


def sweep(
    session: Session, trigger: Trigger | None, dry_run: bool = False, tell: Callable[[Effect], None] = lambda _: None
) -> SweepResult:
    reader = session.reader()
    with _closing_gates_on_failure(session.github, dry_run, tell):
        recent = read_recent(reader, trigger)
    session.facts |= facts_in(recent, reader.now())
    if trigger and trigger.deleted:
        session.facts[DeletedComment(trigger.deleted.thread)] = trigger.deleted
    repo = reader.repo
    _check_identity(repo, dry_run)
    if dry_run and not repo.viewer.endswith("[bot]"):
        repo = replace(repo, viewer=repo.config.supervisor)
    writing = _Writing(session, repo, {each.number for each in recent if each.own}, dry_run, tell)
    with _closing_gates_on_failure(session.github, dry_run, tell):
        reading = (read_for_event if trigger else read_all)(reader, recent, writing.allowance)
    writing.allowance.start_writing()
    families = writing.update(reading)
    writing.advance_line()
    if not dry_run and not writing.halted:
        writing.update_affected(families, reader, trigger.kinds.keys() if trigger and trigger.turned else set())
        writing.advance_line()
        writing.follow_config()
        writing.follow_github_queue({each.number for each in recent if each.queued})
    writing.watch_main(trigger)
    if reading.index and reading.index.whole:
        writing.result.whole = not writing.stopped and set(reading.index.numbers) <= set(reading.planned)
        if not dry_run and not writing.throttled:
            writing.leave_bookmark(reading, reading.index.bookmark)
    if writing.stopped:
        writing.result.errors.append(f"{writing.stopped} The next sweep goes on from here.")
        writing.result.out_of_allowance = True
    return writing.result


@contextmanager
def _closing_gates_on_failure(github: GitHub, dry_run: bool, tell: Callable[[Effect], None]) -> Iterator[None]:
    """A sweep that cannot find what to read may have missed a `hold`, so it takes back every `success`."""
    try:
        yield
    except RateLimited:
        raise
    except GitHubError:
        with suppress(GitHubError):
            _set_statuses(github, undecided.of_all_but(github, ()), dry_run, tell)
        raise


def _set_statuses(github: GitHub, effects: Iterable[SetStatus], dry_run: bool, tell: Callable[[Effect], None]) -> None:
    for effect in effects:
        if not dry_run:
            writer.set_status(github, effect.sha, effect.status)
        tell(effect)


class _Writing:
    """The writing half of a sweep. One family's failure stops no other."""

    def __init__(
        self, session: Session, repo: Repo, own: set[int], dry_run: bool, tell: Callable[[Effect], None]
    ) -> None:
        self.allowance = Allowance(session.github)
        self.result = SweepResult(Outlook(repo=repo), errors=[repo.config_error] if repo.config_error else [])
        self.stopped = ""  # why some work is left for the next sweep
        self.halted = False  # no family is updated any more
        self.throttled = False  # GitHub has asked for no more requests
        self._session, self._repo, self._own, self._dry_run, self._tell = session, repo, own, dry_run, tell
        self._failed: set[Family] = set()
        self._done: set[int] = set()
        self._families: list[Family] = []
        self._line = LineKeeper(session, self._read_and_update, self._take_turn)

    def update(self, reading: Reading) -> list[Family]:
        self.result.errors += reading.errors
        self.stopped = self.stopped or reading.stopped
        families = [
            Family(self._session, replace(each, repo=self._repo), self.allowance.started, self._dry_run, self._report)
            for each in reading.families
        ]
        self._families += families
        self._line.add(families)
        self._close_gates(reading.undecidable)
        if reading.github_failed:
            decided = {number for each in reading.families for number in each.threads} | reading.undecidable
            self._try_statuses(undecided.of_all_but(self._session.github, decided))
        self._each(families, Family.decide)
        self._update(families, {number: place for place, number in enumerate(reading.planned)})
        return families

    def advance_line(self) -> None:
        """Give the PRs in the queue their places, and merge or update the first."""
        if self.halted or self._repo.config_error:
            return
        is_strict = self._session.facts.get(Strict(self._repo.default_branch))
        with self._step("The queue did not move"):
            self.result.line = self._line.advance(bool(self._repo.tip and (self._repo.config.up_to_date or is_strict)))
            self.result.emptied_line = self._line.was_occupied and not self.result.line

    def follow_config(self) -> None:
        """A merge by the workflow's token starts no sweep, though a new config, such as a pause, bears on every PR."""
        if not self.halted and affected.merged_config(self._families, self.result.effects):
            with self._step("The new config was not applied"):
                if (repo := self._session.reader().repo).config.supervisor == repo.viewer:
                    self._update_open_pulls(repo)

    def _update_open_pulls(self, repo: Repo) -> None:
        self._repo = self.result.outlook.repo = repo
        self._read_and_update([each.number for each in list_open_pulls(self._session.github)])
        self.advance_line()

    def follow_github_queue(self, queued: set[int]) -> None:
        """GitHub answers a write by making, rebuilding or merging groups, and our own token's writes wake no sweep."""
        seen = 0
        with self._step("GitHub's merge queue was not read again"):
            for _ in range(len(queued) + QUEUE_ROUNDS):
                if not (moved := github_queue.moved_by(self.result.effects[seen:])):
                    return
                seen, queued = len(self.result.effects), queued | moved
                self._read_and_update(sorted(queued))

    def watch_main(self, trigger: Trigger | None) -> None:
        """Ask about a red default branch. When agents' merges stop or go on again, every open PR may change."""
        alarms = self.result.outlook.alarms
        if self.halted or not (red_main.may_have_news(self._repo, trigger) or alarms):
            return
        with self._step("The default branch's checks were not read"):
            if not self._dry_run and any(isinstance(each, Merge) for each in self.result.effects):
                self._repo = self._session.reader().repo
            due = red_main.raise_alarm(
                self._session, Outlook(repo=self._repo, alarms=alarms), self._dry_run, self._report
            )
            if self._dry_run:
                return
            self._read_and_update(due)
            if red_main.has_turned(self.result.effects, {*alarms, *due}):
                self._update_open_pulls(self._session.reader().repo)

    @contextmanager
    def _step(self, failure: str) -> Iterator[None]:
        try:
            yield
        except OutOfPoints as error:
            self.stopped = str(error)
        except RateLimited as error:
            self.stopped, self.halted, self.throttled = str(error), True, bool(error.status)
        except SupervisorError as error:
            self.result.errors.append(f"{failure}: {error}")

    def _read_and_update(self, numbers: list[int]) -> None:
        if numbers and not self.halted:
            self.update(read_threads(self._session.reader(), numbers, self.allowance))

    def _take_turn(self, family: Family) -> None:
        """Only the first in line is urgent. The rest show a new place."""
        self._each([family], Family.decide)
        places = [report.place.ticket.place for report in family.outlook.pulls.values() if report.place]
        checkpoint = self.allowance.require_spare if min(places, default=1) > 1 else never_stop
        self._each([family], partial(Family.converge, checkpoint=checkpoint, in_turn=True))
        self._collect(family)

    def update_affected(self, families: list[Family], reader: Reader, closed_or_reopened: Set[int]) -> None:
        """Update the threads that a merge or a closing has affected. Our own writes start no event that would."""
        may_conflict = affected.pulls_that_may_conflict(families, self.result.effects)
        touched = [each for each in families if not may_conflict.isdisjoint(each.snapshot.threads)]
        self._each(touched, partial(Family.note_conflicts, known=dict.fromkeys(may_conflict)))
        self._update(touched, {})
        try:
            if not self.halted and (
                freed := affected.dependents(reader, families, self.result.effects, closed_or_reopened)
            ):
                self.update(read_threads(self._session.reader(), freed, self.allowance))
        except GitHubError as error:
            self.result.errors.append(str(error))

    def _update(self, families: list[Family], places: dict[int, int]) -> None:
        try:
            self._by_urgency(families, places)
        except RateLimited as error:
            self.stopped, self.halted, self.throttled = str(error), True, bool(error.status)
        for family in families:
            self._collect(family)

    def _collect(self, family: Family) -> None:
        self.result.outlook.issues |= family.outlook.issues
        self.result.outlook.pulls |= family.outlook.pulls
        self.result.outlook.alarms |= family.outlook.alarms
        self.result.warnings += sorted(set(map(no_more_comments, family.full)) - set(self.result.warnings))

    def _by_urgency(self, families: list[Family], places: dict[int, int]) -> None:
        """Revocations, then commands, then the families of the event and of those commands, then routine work."""
        self._fetch_together(families)
        self._each([each for each in families if _shows_success(each)], Family.revoke)
        with suppress(GitHubError):  # What stays unknown grants nothing, and its status says so.
            await_mergeability([each for each in families if each not in self._failed])
        asked = sorted((each for each in families if _newest_command_at(each)), key=_newest_command_at, reverse=True)
        answered = len(self.result.effects)
        self._each(asked, partial(Family.converge, only_answers=True))
        urgent = self._own | {effect.number for effect in self.result.effects[answered:]}
        first = [each for each in families if not urgent.isdisjoint(each.snapshot.threads)]
        self._each(first, self._finish)

        def place(family: Family) -> tuple[bool, int]:
            # Where the gate's status is required, a PR without one cannot be merged at all.
            blocked = any(pull.status is None for pull in family.pulls)
            return not blocked, min(places.get(number, len(places)) for number in family.snapshot.threads)

        rest = sorted(set(families) - set(first), key=lambda each: (place(each), min(each.snapshot.threads)))
        self._each(rest, partial(self._finish, routine=True))

    def _fetch_together(self, families: list[Family]) -> None:
        for _ in range(FACT_ROUNDS):
            waiting = [each for each in families if each.outlook.needs]
            needs = Counter(need for each in waiting for need in each.outlook.needs)
            self._session.fetch_together(set(needs))
            # What several families wait for hides the facts that they need next. Each will meet a failure by itself.
            self._session.fetch({need for need, count in needs.items() if count >= SHARED_BY})
            helped = [each for each in waiting if any(need in self._session.facts for need in each.outlook.needs)]
            self._each(helped, Family.decide)

    def _finish(self, family: Family, routine: bool = False) -> None:
        family.converge(self.allowance.require_spare if routine else never_stop)
        self._done.update(family.snapshot.threads)

    def _each(self, families: Iterable[Family], work: Callable[[Family], None]) -> None:
        for family in families:
            try:
                if family not in self._failed:
                    work(family)
            except OutOfPoints as error:
                # Writes have an allowance of their own, so only what needs another look has to wait.
                self.stopped = str(error)
                self._failed.add(family)
            except RateLimited:
                raise
            except Exception as error:
                # A fault of our own must not keep the other families from their answers either.
                said = str(error) if isinstance(error, SupervisorError) else redact(f"internal error: {error!r}")
                self.result.errors.append(f"#{min(family.snapshot.threads)}: {said}")
                self._failed.add(family)
                self._done.update(family.snapshot.threads)
                if family.may_show_stale_success:
                    self._close_gates(pull.number for pull in family.pulls)

    def _close_gates(self, numbers: Iterable[int]) -> None:
        for number in sorted(numbers):
            self._try_statuses(undecided.of_pull(self._session.github, number))

    def _try_statuses(self, effects: Iterable[SetStatus]) -> None:
        try:
            _set_statuses(self._session.github, effects, self._dry_run, self._report)
        except GitHubError as error:
            self.result.errors.append(f"A status may still say `success`: {error}")

    def _report(self, effect: Effect) -> None:
        self.result.effects.append(effect)
        self._tell(effect)

    def leave_bookmark(self, reading: Reading, old: int | None) -> None:
        """Mark the first thread that is left to do, so that the next full sweep starts there."""
        passed = self._done | reading.skipped
        new = next((number for number in reading.planned if number not in passed), None)
        if old is None and reading.planned[:1] == [new]:
            return
        try:
            move_bookmark(self._session.github, old, new if self.stopped else None)
        except GitHubError as error:
            self.result.errors.append(str(error))


def _shows_success(family: Family) -> bool:
    return any(pull.status and pull.status.state == "success" for pull in family.pulls)


def _newest_command_at(family: Family) -> float:
    """When the newest command that may still need action was written, or 0 if there is none."""
    outlook, now = family.outlook, family.snapshot.now
    if outlook.needs:
        # Until the facts are in, a stranger's command, which will never be answered, looks like any other.
        said = (comment for thread in family.snapshot.threads.values() for comment in unanswered(thread))
        newest = max((comment.at for comment in said if now - comment.at <= UNANSWERED_LATELY), default=0)
    else:
        newest = now if outlook.replies else 0
    return newest or (now if any(report.grant and report.pull.open for report in outlook.pulls.values()) else 0)


def _check_identity(repo: Repo, dry_run: bool) -> None:
    """Records from anyone else would not count, so each sweep would write them all again."""
    is_ours = repo.viewer == repo.config.supervisor or (repo.config_error and repo.viewer.endswith("[bot]"))
    if not is_ours and not dry_run:
        raise SupervisorError(
            f"The token is {repo.viewer}'s, and only {repo.config.supervisor} may sweep {repo.name}. Run the workflow, "
            "or use --dry-run. To sweep as a GitHub App, name it under `app:` in .github/supervisor.yml."
        )
