"""What the work loop runs, and how a task stands for it."""

from enum import StrEnum, auto

from msgspec import Struct

from supervisor.model.amounts import Amounts
from supervisor.model.line_threads import LineThread
from supervisor.model.outlook import Asked, IssueReport, PullReport
from supervisor.model.policy import Shell
from supervisor.model.reasons import Action, Reason
from supervisor.model.records import Decision, Step
from supervisor.model.snapshot import Check, Comment, Repo, Review

PLAN = "plan"  # the note that a planner writes
LOOP_TURN_PREFIX = "work:"  # of the ids of the loop's turns
LEASE = 600  # seconds for which a claim holds after it was last written
WATCH = 1800  # the same, for a loop's word that it comes back for the PR's turn in line


class TurnKind(StrEnum):
    """What a turn is for. It is the turn's name in its record."""

    PLAN = auto()
    IMPLEMENT = auto()
    REVIEW = auto()
    MEND = auto()  # a failed run


class Prompt(Struct, frozen=True):
    text: str
    timeout: float


class Checks(Struct, frozen=True):
    setup: tuple[Shell, ...] = ()
    fixers: tuple[Shell, ...] = ()
    checks: tuple[Shell, ...] = ()

    def __add__(self, other: "Checks") -> "Checks":
        return Checks(self.setup + other.setup, self.fixers + other.fixers, self.checks + other.checks)


class Loop(Struct, frozen=True, kw_only=True):
    """`before` and `after` are the loop's own commands, on either side of its `checks` step."""

    plan: Prompt | None = None
    headings: tuple[str, ...] = ()
    implement: Prompt
    before: Checks = Checks()
    after: Checks = Checks()
    review: Prompt


class Memo(Struct, frozen=True):
    """A note in words, such as a plan."""

    name: str
    text: str
    comment: Comment


class Claimant(Struct, frozen=True):
    """What a claim says for as long as it lasts. `worker` tells one holder from the next, and the rest is a Claim's."""

    clone: str
    after: int
    worker: str
    by_job: bool = False
    stops: int = 0


class Ending(Struct, frozen=True):
    """How a worker left a task. `done` is for people, and the rest is a Claim's."""

    done: str
    gated: bool = False
    needs: str = ""
    head: str = ""
    awaits: int = 0
    tip: str = ""
    watches: bool = False
    retry_at: int = 0


class Claim(Struct, frozen=True):
    """A worker's hold on a task. It ends every claim up to the comment id `after`. `gated`: it ended at a gate."""

    comment: Comment
    clone: str
    after: int
    released: bool
    gated: bool
    needs: str = ""  # what the worker left for a person to do
    head: str = ""  # of the PR, when it did
    awaits: int = 0  # the task that has the question about checks that fail on the default branch
    tip: str = ""  # of the default branch, when they did
    by_job: bool = False  # its comment passes from one job of the worker workflow to the next
    stops: int = 0  # earlier claims in this comment that ended at a gate, or to wait for another task
    watches: bool = False  # its loop is still running, and takes the PR's turn in line
    retry_at: int = 0  # if an outage of GitHub ended it

    @property
    def seen(self) -> float:
        return self.comment.edited_at or self.comment.at


class Situation(Struct, frozen=True, kw_only=True):
    """One task as the loop sees it. It holds no text from an outsider, except in the threads of the reports."""

    repo: Repo
    now: float
    task: IssueReport
    title: str
    parents: tuple[IssueReport, ...]
    pull: PullReport | None
    action: Action
    reasons: tuple[Reason, ...]
    others: tuple[int, ...]  # open PRs for it by other people with a role
    failed: tuple[Check, ...]  # the newest runs of required checks that did not pass
    passed_on_default: tuple[Check, ...] = ()  # later passes of those checks there, if a worker has left the task
    update_failed: bool = False  # in CI
    is_put_off: bool = False  # that is best mended once the line is empty
    objection: Comment | Review | None  # the newest verdict, if it asks for changes
    uncounted: Comment | None  # the loop's own verdict on the head, where it does not count
    line_threads: tuple[LineThread, ...] = ()  # approvers' comments on lines that no approver has resolved
    remarks: tuple[Comment | Review, ...]
    memos: tuple[Memo, ...]
    answers: tuple[tuple[Asked, Decision], ...]
    turns: tuple[Step, ...]  # the loop's own, less those that were refused
    rounds: int  # since a person last answered
    limits: Amounts  # the tightest, of the task and its parents
    left: Amounts
    claims: tuple[Claim, ...]
    holder: Claim | None  # the last worker to take it, unless it let go; it may have died since

    @property
    def number(self) -> int:
        return self.task.issue.number

    @property
    def is_claimed(self) -> bool:
        return self.holder is not None and self.now - self.holder.seen < LEASE

    @property
    def plan(self) -> Memo | None:
        own = (memo for memo in self.memos if memo.comment.thread == self.number)
        return next((memo for memo in own if memo.name == PLAN), None)


class Stop(Struct, frozen=True):
    """The three lines that end work on a task."""

    done: str
    waiting: str
    next: str
    code: int = 0
    closed: bool = False
    has_asked: bool = False
    awaits: int = 0  # as in a Claim


def branch_of(number: int) -> str:
    return f"supervisor/task-{number}"
