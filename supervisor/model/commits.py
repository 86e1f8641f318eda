"""Commits that are no PR's head: those of the default branch, and the merge groups of GitHub's queue."""

from msgspec import Struct

from supervisor.model.facts import Need
from supervisor.model.snapshot import Check, Issue

ALARM_LABEL = "main-is-red"


class Origin(Struct, frozen=True):
    """The merged PR that brought a commit to the default branch. `head` is empty for all but its last commit."""

    pull: int
    tasks: tuple[int, ...]
    head: str


class Commit(Struct, frozen=True):
    """A workflow that failed before its first job is among the `checks`, under the name of its file."""

    sha: str
    tree: str = ""
    parent: str = ""  # the first
    checks: tuple[Check, ...] = ()
    runs: tuple[Check, ...] = ()  # the workflow runs that its checks belong to
    origin: Origin | None = None


class CommitChecks(Need[Commit], frozen=True):
    """A commit and its checks. They change, so `look` says for which reading of the repository they are asked.

    `event` is that of the runs to list, for a token that can read jobs only from Actions.
    """

    sha: str
    event: str
    look: int


class PastStatuses(Need[tuple[Check, ...]], frozen=True):
    """Every state that a commit's statuses have had, oldest first. The gate's is left out."""

    sha: str
    look: int


class Alarms(Need[tuple[Issue, ...]], frozen=True):
    """The newest issues that carry the label of a red default branch."""

    look: int


class Revert(Struct, frozen=True):
    """What came of asking GitHub for a revert. `head` is known only where the PR was opened just now."""

    pull: int = 0
    head: str = ""
    merged: bool = False
    problem: str = ""  # GitHub's refusal


class RevertFor(Need[Revert], frozen=True):
    """What a sweep did for the `revert` with this key. It cannot be fetched: the sweep's write gives it."""

    key: str
