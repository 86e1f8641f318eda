"""What the rules make of a snapshot: how each issue and PR stands, and what should be true of it."""

from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from supervisor.model.amounts import Amounts
from supervisor.model.commands import FourLines
from supervisor.model.facts import Need
from supervisor.model.forms import Form
from supervisor.model.line import Place
from supervisor.model.reasons import Party, Reason, Shortfall, Why, whose_move
from supervisor.model.records import OPTIONS, Approvals, Ask, Card, Decision, Notice, Question, Refusal, Step, Topic
from supervisor.model.results import Results
from supervisor.model.snapshot import Comment, Issue, Pull, Repo


class Standing(StrEnum):
    """Where an issue is at gate 01."""

    DRAFT = auto()
    UNREADABLE = auto()
    NEW = auto()
    CHANGED = auto()
    VOID = auto()  # someone tampered with its records
    PUBLISHED = auto()


class Asked(Struct, frozen=True):
    """A question that stands in a comment, the supervisor's or an agent's."""

    comment: Comment
    record: Question

    @property
    def lines(self) -> FourLines:
        parsed = self.comment.parsed
        return parsed if isinstance(parsed, FourLines) else FourLines("", "", (), "")

    def option(self, number: int) -> str:
        """The id of the option with this number, or an empty string."""
        stored = self.comment.record.options if isinstance(self.comment.record, Ask) else ()
        return dict(enumerate(OPTIONS.get(self.record.topic, stored), 1)).get(number, "")


class Waiting(Struct, frozen=True):
    """An issue in a publish request."""

    issue: Issue
    standing: Standing
    form: Form
    approved: Form | None
    card_url: str = ""
    tampering: Reason | None = None


class Asking(Struct, frozen=True):
    """A question that should be open, with what its wording needs."""

    thread: int
    record: Question
    waiting: tuple[Waiting, ...] = ()
    shortfalls: tuple[Shortfall, ...] = ()  # `wanted` is the estimate for all the rest
    unlaunched: tuple[str, ...] = ()
    subject: str = ""  # what failed
    detail: str = ""  # how
    links: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    late: tuple[Reason, ...] = ()  # the waits that have passed their deadline
    seen: tuple[str, ...] = ()  # the checks that did report, or the runs that have not ended
    extends: int = 0  # the id of the open request that is edited into this one


class Reply(Struct, frozen=True):
    """The answer to a command. On a Decision, `reasons` are what it left out or still waits for."""

    thread: int
    record: Decision | Refusal | Approvals
    reasons: tuple[Reason, ...] = ()
    overrode: tuple[Reason, ...] = ()
    command_url: str = ""
    heads: tuple[tuple[int, str], ...] = ()  # the PRs of a refused `merge` that naming the head would help
    opens_revert: bool = False  # the PR that reverts its target has to be opened first


class News(StrEnum):
    VOIDED = auto()
    HANDED_OVER = auto()
    EJECTED = auto()
    UPDATE = auto()
    TAMPERED = auto()
    REOPENED = auto()
    RUNS_DONE = auto()
    RESULTS = auto()
    MENTION = auto()
    ANSWERED = auto()
    NO_PRICE = auto()
    LABEL_HINT = auto()
    FIELDS_HINT = auto()


class Announcement(Struct, frozen=True):
    thread: int
    news: News
    record: Notice
    reasons: tuple[Reason, ...] = ()
    results: Results | None = None
    mention: str = ""
    links: tuple[str, ...] = ()


class Withdrawal(Struct, frozen=True):
    asked: Asked
    replaced: bool = False
    moved: bool = False  # to a parent, before anyone replied, so it is deleted


class Use(Struct, frozen=True):
    """What an issue and its sub-issues have used. `reserved` is the part of `total` that unfinished steps hold."""

    total: Amounts = Amounts()
    reserved: Amounts = Amounts()


class IssueReport(Struct, frozen=True, kw_only=True):
    """A supervised issue."""

    issue: Issue
    form: Form  # as it reads now
    approved: Form | None  # as it was last published
    standing: Standing
    publisher: str
    study: Form | None  # the approved study that it is, or belongs to
    parent: int | None
    children: tuple[int, ...]
    pulls: tuple[int, ...]
    limits: Amounts
    use: Use
    steps: tuple[Step, ...]  # its own, each once
    runs_left: tuple[str, ...]  # Runs lines that have not succeeded
    off_spec: frozenset[str] = frozenset()  # the steps that succeeded, but stand for no line: they broke the spec
    reused: tuple[Step, ...] = ()  # an earlier study's runs that stand for lines of Runs
    questions: tuple[Asked, ...]
    reasons: tuple[Reason, ...]
    stops: tuple[Reason, ...]  # those that keep a step from starting
    warnings: tuple[Reason, ...]
    decisions: tuple[Decision, ...]  # about it, oldest first
    answer: Decision | None  # the newest answer from a person, until an agent acts on it
    conclusion: Decision | None
    card: Card
    card_comment: Comment | None

    @property
    def move(self) -> Party:
        return whose_move(self.reasons)

    @property
    def ready(self) -> bool:
        """Whether an agent can take it up now. One that is late may still come."""
        move = whose_move(tuple(reason for reason in self.reasons if reason.why is not Why.OVERDUE))
        return self.standing is Standing.PUBLISHED and not self.stops and move is Party.AGENT


class Objection(Struct, frozen=True):
    by: str
    url: str
    text: str = ""  # what followed `changes:`


class PullReport(Struct, frozen=True, kw_only=True):
    pull: Pull
    gated: bool
    task: int | None = None
    obstacles: tuple[Reason, ...] = ()  # what keeps it from being merge-ready
    reasons: tuple[Reason, ...] = ()  # what keeps a merge from being authorised
    grant: Decision | None = None
    handover: tuple[Reason, ...] = ()  # why the supervisor cannot merge it itself
    stuck: tuple[Reason, ...] = ()  # why its wait has passed to a person
    questions: tuple[Asked, ...] = ()
    objections: tuple[Objection, ...] = ()  # those that stand, while it waits for changes
    status_url: str = ""
    place: Place | None = None  # in the queue

    @property
    def authorised(self) -> bool:
        return self.gated and not self.reasons

    @property
    def waits_in_line(self) -> bool:
        return any(reason.why is Why.IN_LINE for reason in self.reasons)

    @property
    def awaits_person(self) -> bool:
        """Merge-ready, and only a person's `merge` is missing."""
        is_ready = all(reason.why.needs_person for reason in self.obstacles)
        is_ready &= all(reason.why is not Why.LINES_UNREAD for reason in self.reasons)
        return self.gated and is_ready and self.grant is None and any(r.why.needs_person for r in self.reasons)

    @property
    def move(self) -> Party:
        if self.stuck:
            return Party.PERSON
        if not self.authorised:
            return whose_move(self.reasons)
        if self.handover:
            return whose_move(self.handover)
        return Party.SUPERVISOR if self.grant else Party.AGENT


class AlarmReport(Struct, frozen=True):
    """An issue that the supervisor opened about a red default branch. `reasons` are empty once it is green."""

    issue: Issue
    reasons: tuple[Reason, ...]
    questions: tuple[Asked, ...]


class Outlook(Struct, kw_only=True):
    """While there are `doubts`, such as unmet `needs`, nothing else here may be acted on, except to revoke."""

    repo: Repo
    needs: set[Need[Any]] = set()
    doubts: tuple[Reason, ...] = ()
    issues: dict[int, IssueReport] = {}
    pulls: dict[int, PullReport] = {}
    alarms: dict[int, AlarmReport] = {}
    groups: dict[int, tuple[Reason, ...]] = {}  # what the merge group of a PR in GitHub's queue still lacks
    replies: list[Reply] = []
    announcements: list[Announcement] = []
    merges: list[int] = []
    updates: list[int] = []  # PRs to bring up to date
    carried: list[tuple[Comment, Decision]] = []  # Decisions that an update has given another head to show
    spent_branches: list[int] = []  # merged PRs whose branch is to be deleted
    closes: list[int] = []
    reopens: list[int] = []
    retired_cards: list[tuple[Comment, Card]] = []  # of issues that are no longer supervised
    askings: list[Asking] = []
    withdrawals: list[Withdrawal] = []
    labels: dict[tuple[int, str], bool] = {}
    assignees: dict[int, str] = {}

    def topics(self, number: int) -> list[Topic]:
        """What is being asked on a thread, or is about to be."""
        report = self.issues.get(number) or self.pulls.get(number) or self.alarms.get(number)
        asked = [question.record.topic for question in report.questions] if report else []
        return asked + [asking.record.topic for asking in self.askings if asking.thread == number]

    def ready_work(self) -> list[IssueReport]:
        """Newly answered work first, then the oldest."""
        ready = (report for report in self.issues.values() if report.ready)
        return sorted(ready, key=lambda report: (report.answer is None, report.issue.number))
