"""One command's view of a repository: it reads, fetches what the rules need, and decides."""

import math
import os
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from supervisor.app.families import Reading, group_into_families
from supervisor.github.access import find_access
from supervisor.github.facts import fetch, fetch_together
from supervisor.github.index import read_index
from supervisor.github.reader import Follow, Reader
from supervisor.github.transport import GitHub
from supervisor.model.errors import GitHubError, RateLimited, SupervisorError
from supervisor.model.facts import Facts, Need, Permission, Strict, TheLine
from supervisor.model.links import links
from supervisor.model.outlook import IssueReport, Outlook
from supervisor.model.reasons import Reason, Why
from supervisor.model.snapshot import Issue, Pull, Snapshot
from supervisor.rules.decide import decide
from supervisor.rules.world import World
from supervisor.wording.reasons import spoken

T = TypeVar("T")
PERMISSION_SECONDS = 300  # a worker's session can outlive someone's access
RECENT_SECONDS = 60


class Session:
    def __init__(self, github: GitHub) -> None:
        self.github = github
        self.facts: Facts = {}
        self._kinds: dict[int, str] = {}
        self._unlisted: set[Need[Any]] = set()
        self._facts_since: float | None = None
        self._viewer = ""
        self._family: dict[int, Issue | Pull] | None = None
        self._last: tuple[int, Snapshot] | None = None
        self._applied: tuple[Snapshot, Facts, World] | None = None

    @classmethod
    def open(cls, repo: str | None = None) -> "Session":
        return cls(GitHub(find_access(repo, os.environ)))

    @property
    def viewer(self) -> str:
        """Whose token this is."""
        self._viewer = self._viewer or self.reader().repo.viewer
        return self._viewer

    def keep_family(self) -> None:
        """For a command that reads one family again and again: ask for all of it at once, and not link by link."""
        self._family = {}

    def reader(self) -> Reader:
        self.facts.pop(TheLine(), None)
        reader = Reader(self.github)
        reader.kinds = self._kinds
        return reader

    def read(self, number: int, follow: Follow = links, merging: bool = False) -> Snapshot:
        """One issue or PR with its family. `merging` says that it is expected to be a PR with a task."""
        reader = self.reader()
        if merging:
            reader.kinds[number] = "Merging"
        if self._family and number in self._family and follow is links:
            snapshot = reader.read_again(self._family)
        else:
            snapshot = reader.read([number], follow)
        if self._family is not None:
            self._family, self._last = snapshot.threads, (number, snapshot)
        if number not in snapshot.threads:
            raise SupervisorError(
                f"There is no issue or pull request #{number} in {self.github.repo}. Check the number."
            )
        self._viewer = snapshot.repo.viewer
        self._expire_permissions(snapshot.now)
        return snapshot

    def just_read(self, number: int) -> Snapshot | None:
        """The kept family, if it was read for this issue a moment ago. It may be out of date, so it admits nothing."""
        if self._last and self._last[0] == number and self.github.now() - self._last[1].now < RECENT_SECONDS:
            return self._last[1]
        return None

    def _expire_permissions(self, now: float) -> None:
        if self._facts_since is None or now - self._facts_since > PERMISSION_SECONDS:
            self.facts = {need: fact for need, fact in self.facts.items() if not isinstance(need, Permission | Strict)}
            self._facts_since = now

    def fetch_together(self, needs: set[Need[Any]]) -> None:
        """Fetch those that come cheaper together. A list is not asked twice for a fact that it lacked."""
        fresh = needs - self.facts.keys() - self._unlisted
        self.facts |= fetch_together(self.github, fresh)
        # A need that was the only one of its kind has not been looked for in any list.
        kinds = Counter(map(type, fresh))
        self._unlisted |= {need for need in fresh - self.facts.keys() if kinds[type(need)] > 1}

    def fetch(self, needs: set[Need[Any]]) -> GitHubError | None:
        """Fetch what can be fetched, and return the first failure."""
        failure = None
        self.fetch_together(needs)
        for need in sorted(needs - self.facts.keys(), key=repr):
            try:
                self.facts[need] = fetch(self.github, need)
            except RateLimited:
                raise
            except GitHubError as error:
                failure = failure or error
        return failure

    def require(self, needs: set[Need[Any]]) -> None:
        """Fetch these facts, or raise."""
        if failure := self.fetch(needs):
            raise failure

    def apply(self, snapshot: Snapshot, rule: Callable[[World], T]) -> T:
        """What a rule gives, worked out again until it needs no more facts."""
        while True:
            world = self._world(snapshot)
            result = rule(world)
            if not world.needs:
                return result
            self.require(world.needs)

    def _world(self, snapshot: Snapshot) -> World:
        """What the last rule worked out holds for the next, if the reading and the facts are the same."""
        if self._applied:
            read, facts, world = self._applied
            if read is snapshot and facts == self.facts and not world.needs:
                return world
        world = World(snapshot, self.facts)
        self._applied = snapshot, dict(self.facts), world
        return world

    def decide(self, snapshot: Snapshot) -> Outlook:
        while (outlook := decide(snapshot, self.facts)).needs:
            self.require(outlook.needs)
        return outlook

    def look(self, number: int) -> Outlook:
        return self.decide(self.read(number))

    def look_all(self, warn: Callable[[str], None] | None = None, closed_within: float = 0) -> Outlook:
        """Reports on every issue and PR. Each family is decided apart, as a sweep does it.

        A thread that cannot be read is an error. With `warn`, that is told of it, and its family is left out.
        """
        reader = self.reader()
        reader.read_some(read_index(reader, closed_within=closed_within).numbers, (), lambda: math.inf)
        reading = group_into_families(reader, Reading())
        if reader.failed and not (warn and reading.families):
            raise next(iter(reader.failed.values()))
        if warn:
            for error in reading.errors:
                warn(f"{error} It is left out, with all that is linked to it.")
        self._expire_permissions(reader.now())
        parts = reading.families
        first_looks = [decide(part, self.facts) for part in parts]
        self.fetch_together({need for outlook in first_looks for need in outlook.needs})
        whole = Outlook(repo=reader.repo)
        for part, first_look in zip(parts, first_looks, strict=True):
            outlook = self.decide(part) if first_look.needs else first_look
            whole.issues |= outlook.issues
            whole.pulls |= outlook.pulls
            whole.alarms |= outlook.alarms
            whole.askings += outlook.askings
        return whole


def issue_in(outlook: Outlook, number: int) -> IssueReport:
    """The report on a supervised issue, or an error that says why there is none."""
    if number in outlook.pulls:
        raise SupervisorError(f"#{number} is a pull request. Give the number of its task.")
    if number not in outlook.issues:
        raise SupervisorError(spoken(Reason(Why.NOT_SUPERVISED, number)))
    return outlook.issues[number]


def require_config(outlook: Outlook) -> None:
    if outlook.repo.config_error:
        raise SupervisorError(outlook.repo.config_error)
