"""What was read from GitHub.

Logins are in lower case, a bot's ends in `[bot]`, and a deleted account's is empty. Times are seconds since the epoch.
"""

from enum import StrEnum

from msgspec import Struct

from supervisor.model.commands import Parsed
from supervisor.model.config import ACTIONS_LOGIN, Config, MergeMethod
from supervisor.model.line import Ticket
from supervisor.model.records import Garbled, Record
from supervisor.model.trailers import Trailer

RECENT_COMMITS = 20  # of the default branch, in which a red check is looked for


class Comment(Struct, frozen=True):
    id: int
    thread: int
    author: str
    at: float
    body: str
    url: str
    edited_at: float | None = None
    editor: str = ""
    record: Record | Garbled | None = None
    parsed: Parsed | None = None
    review: int = 0  # the id of the review whose body this is. `id` is then only its place among the comments
    by_mail: bool = False

    @property
    def key(self) -> str:
        """What a reply to it is filed under."""
        return review_key(self.review) if self.review else str(self.id)


def review_key(review: int) -> str:
    """Reviews and comments are numbered apart."""
    return f"review:{review}"


class Happened(StrEnum):
    COMMENT_DELETED = "CommentDeletedEvent"  # subject: the comment's author
    LABELED = "LabeledEvent"  # subject: the label
    UNLABELED = "UnlabeledEvent"  # subject: the label
    ASSIGNED = "AssignedEvent"  # subject: the login
    UNASSIGNED = "UnassignedEvent"  # subject: the login
    CLOSED = "ClosedEvent"
    REOPENED = "ReopenedEvent"
    CHILD_REMOVED = "SubIssueRemovedEvent"  # number: the sub-issue
    PARENT_ADDED = "ParentIssueAddedEvent"  # number: the parent
    PARENT_REMOVED = "ParentIssueRemovedEvent"
    FORCE_PUSHED = "HeadRefForcePushedEvent"  # subject: the head before
    RETARGETED = "BaseRefChangedEvent"
    BASE_DELETED = "AutomaticBaseChangeSucceededEvent"  # GitHub aimed it at the deleted branch's own base
    BASE_REWRITTEN = "BaseRefForcePushedEvent"
    BRANCH_RESTORED = "HeadRefRestoredEvent"
    ENQUEUED = "AddedToMergeQueueEvent"
    DEQUEUED = "RemovedFromMergeQueueEvent"  # subject: its merge group's commit
    READY = "ReadyForReviewEvent"
    LINKED = "ConnectedEvent"  # to an issue, by hand
    UNLINKED = "DisconnectedEvent"
    REVIEW_DISMISSED = "ReviewDismissedEvent"  # subject: the review's state before; number: its id


class Event(Struct, frozen=True):
    id: str
    what: Happened
    actor: str
    at: float
    subject: str = ""
    number: int | None = None
    cause: str = ""  # of a removal from the merge queue, in lower case


class Link(Struct, frozen=True):
    """Another issue or PR. `repo` is empty for this repository."""

    number: int
    open: bool
    repo: str = ""
    abandoned: bool = False  # closed as not planned, or as a duplicate
    merged_at: float | None = None


class Thread(Struct, frozen=True, kw_only=True):
    """What issues and PRs share."""

    number: int
    url: str
    title: str
    author: str
    at: float
    open: bool
    labels: frozenset[str] = frozenset()
    assignees: frozenset[str] = frozenset()
    comments: tuple[Comment, ...] = ()
    events: tuple[Event, ...] = ()
    truncated: str = ""  # the list that GitHub did not give in full

    def happened(self, *kinds: Happened) -> list[Event]:
        return [event for event in self.events if event.what in kinds]


class Issue(Thread, frozen=True, kw_only=True):
    body: str
    edited_at: float | None = None
    editor: str = ""
    parent: int | None = None
    children: tuple[Link, ...] = ()
    blocked_by: tuple[Link, ...] = ()
    blocks: bool = False  # whether other issues depend on it
    pulls: tuple[Link, ...] = ()


class CheckState(StrEnum):
    SUCCESS = "success"
    PENDING = "pending"
    FAILURE = "failure"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"
    UNAPPROVED = "unapproved"  # a workflow run, or a job with an environment, that a person must let start


class Check(Struct, frozen=True):
    """A check run, a commit status or a whole workflow run on a PR's head. `setter` is empty where it is unknown."""

    id: str
    name: str
    outcome: CheckState
    setter: str
    order: tuple[int, int] = (0, 0)  # suite, then run
    source: str = "status"  # app, workflow file and event: a newer run replaces only those of its own source
    workflow: str = ""
    start: float = 0
    end: float = 0
    url: str = ""
    output: str = ""
    job: int | None = None  # where Actions has a log
    file: str = ""  # the workflow's file name. Two workflows can share a name, and never a file
    event: str = ""
    attempt: int = 1  # of its workflow run. A re-run replaces the check that it repeats

    @property
    def suite(self) -> int:
        return self.order[0]


class Status(Struct, frozen=True):
    """A `supervisor/gate` commit status."""

    state: str
    description: str
    url: str
    setter: str = ""
    at: float = 0
    ticket: Ticket | None = None  # of a PR in the queue

    def is_from(self, login: str) -> bool:
        """GitHub may name no setter for what a workflow's token set, so a status with none is never an App's."""
        return (self.setter or ACTIONS_LOGIN) == login


class Review(Struct, frozen=True):
    id: int
    author: str
    at: float
    state: str
    sha: str
    url: str
    body: str = ""
    parsed: Parsed | None = None
    edited_at: float | None = None
    editor: str = ""

    @property
    def key(self) -> str:
        return review_key(self.id)


class File(Struct, frozen=True):
    path: str
    renamed: bool = False
    deleted: bool = False


class QueueEntry(Struct, frozen=True):
    """A PR's entry in GitHub's merge queue. `group` is its merge group's commit, once that is made."""

    group: str = ""
    status: Status | None = None  # the gate's, on that commit
    is_first: bool = False
    ahead: Status | None = None  # the gate's, on the commit that the group is built on


class Pull(Thread, frozen=True, kw_only=True):
    head: str
    base: str
    branch: str = ""
    branch_tip: str = ""  # where its branch is now. Empty once that is deleted
    body: str = ""
    edited_at: float | None = None
    fork: str | None = None  # the head's repository where it is another; empty once that is deleted
    merged: bool = False
    draft: bool = False
    conflicts: bool | None = False  # None while GitHub is working it out
    queued: bool = False  # the base uses a merge queue
    entry: QueueEntry | None = None
    node: str = ""  # its id in GraphQL
    stacked: bool = False
    reverts: int = 0  # the PR that its description says it undoes
    files: tuple[File, ...] = ()
    changed_files: int = 0
    closes: tuple[int, ...] = ()
    mentions: tuple[int, ...] = ()  # issues that its commit messages would close
    commits: tuple[str, ...] = ()
    trailers: tuple[Trailer, ...] = ()  # of its commits, then of its description
    committers: frozenset[str] = frozenset()
    reviews: tuple[Review, ...] = ()
    may_have_line_threads: bool = True
    checks: tuple[Check, ...] = ()
    runs: tuple[Check, ...] = ()  # of workflows. A job that starts late has no check until then
    hidden_checks: int = 0  # how many the token may not read
    status: Status | None = None
    twins: tuple[int, ...] = ()  # other open PRs with this head, which share its statuses

    @property
    def moves(self) -> int:
        """How often it was force-pushed or retargeted. A head that returns is not the head that was approved."""
        return len(self.happened(Happened.FORCE_PUSHED, Happened.RETARGETED))


class RecentCommit(Struct, frozen=True):
    """`checks` sums up all that reported on it, whether they count or not."""

    sha: str
    checks: CheckState | None
    setters: frozenset[str] = frozenset()  # of its commit statuses as they are now


class Repo(Struct, frozen=True):
    name: str
    url: str
    default_branch: str
    viewer: str
    config: Config = Config()
    config_error: str = ""
    merge_methods: tuple[MergeMethod, ...] = ("squash", "merge", "rebase")  # those that it allows
    tip: str = ""  # the default branch's commit
    workflows: str = ""  # the id of the tree of its workflow files, if it has any
    recent: tuple[RecentCommit, ...] = ()  # of the default branch, newest first
    may_be_strict: bool = True  # False where it is known that no ruleset demands up-to-date branches
    look: int = 0  # tells this reading from the others of one command


class Snapshot(Struct, frozen=True):
    """Issues and PRs with everything that they are linked to."""

    repo: Repo
    now: float
    threads: dict[int, Issue | Pull] = {}
