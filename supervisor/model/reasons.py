"""Why something waits or was refused, and whose move it is."""

import math
from enum import Enum, StrEnum, auto
from typing import Self

from msgspec import Struct

from supervisor.model.amounts import Unit


class Party(StrEnum):
    """In order of urgency: where several must move, the first is named."""

    PERSON = auto()
    AGENT = auto()
    REVIEWER = auto()
    CI = auto()
    SUPERVISOR = auto()
    NOBODY = auto()


class Wake(Enum):
    """What makes the owner of a wait move."""

    QUESTION = auto()  # a question, which assigns an approver
    INBOX = auto()  # a line in the inbox, and an assignment
    REMINDER = auto()  # only a line in the inbox: it was their own choice, or nothing is under way
    REPLY = auto()  # the refusal of their command. It is said once, and nothing is left waiting
    WORK = auto()  # `supervisor next`, the work loop, or a worker that a sweep starts
    EVENT = auto()  # CI or a run ends, which starts a sweep
    SWEEP = auto()  # the next sweep
    OTHER = auto()  # the end of another issue, whose own reasons have an owner
    NOTHING = auto()  # nothing waits


class Due(Enum):
    """How many seconds work under way may stand still for a reason, before a person is asked about it."""

    NOW = 0  # it is a person's move already
    HOURS = 6 * 3600
    DAY = 24 * 3600
    WEEK = 7 * 24 * 3600
    NEVER = math.inf  # nothing is under way, or what is has a deadline of its own


class OnMerge(Enum):
    """What an approver's `merge` does about a reason."""

    REFUSED = auto()
    WAITS = auto()  # the reason can clear with no new head, so the command is taken
    MEETS = auto()  # the command is what the reason asks for
    ACCEPTS = auto()  # if the checks were already so when the command was written
    OVERRIDES = auto()
    OVERRIDES_BY_SHA = auto()  # only `merge @<sha>` does


class Action(StrEnum):
    """What the work loop does next. Of several remedies it takes the first.

    So conflicts come before CI, which GitHub does not run on them, and CI comes before review.
    """

    STOP = auto()  # at a gate or a blocker
    RESOLVE = auto()  # conflicts
    REPAIR = auto()  # red CI
    IMPLEMENT = auto()
    WAIT = auto()  # for CI
    REVIEW = auto()
    MERGE = auto()
    LAUNCH = auto()  # a run issue's runs, and follow them
    HAND_OVER = auto()  # the PR is as far as the loop can take it
    ABANDON = auto()  # a person chose to stop
    LEAVE = auto()  # someone else has a PR open for it
    CLOSED = auto()

    @property
    def is_work(self) -> bool:
        return self in (Action.IMPLEMENT, Action.RESOLVE, Action.REPAIR, Action.REVIEW, Action.LAUNCH, Action.MERGE)

    @property
    def needs_worker(self) -> bool:
        """Once CI has ended there will be a review or a repair to do."""
        return self.is_work or self is Action.WAIT


class Why(StrEnum):
    """Every reason: its code, whose move it is, what wakes them, and their deadline.

    Then come what `merge` does about it, and what the work loop does. The codes appear in JSON output and in records.
    """

    move: Party
    wake: Wake
    due: Due
    on_merge: OnMerge
    remedy: Action

    def __new__(
        cls,
        code: str,
        move: Party,
        wake: Wake,
        due: Due,
        on_merge: OnMerge = OnMerge.REFUSED,
        remedy: Action = Action.STOP,
    ) -> Self:
        why = str.__new__(cls, code)
        why._value_, why.move, why.wake, why.due = code, move, wake, due
        why.on_merge, why.remedy = on_merge, remedy
        return why

    @property
    def needs_person(self) -> bool:
        """Whether it keeps only the agent from merging a PR that lacks nothing else."""
        return self.remedy is Action.HAND_OVER

    @property
    def is_unreviewed(self) -> bool:
        """Whether a green PR waits for a person to review it and say `merge`."""
        return self in (Why.NO_REVIEWER, Why.UNTASKED)

    @property
    def invites_merge(self) -> bool:
        """Whether a card offers `merge` despite it: the command stands in for a review, or is the person's own move."""
        if self.remedy is Action.REVIEW:
            return self.on_merge is OnMerge.OVERRIDES
        return self.needs_person and self.on_merge in (OnMerge.OVERRIDES, OnMerge.OVERRIDES_BY_SHA)

    @property
    def is_unproven(self) -> bool:
        """Whether it is about checks that neither passed nor failed."""
        return self.on_merge is OnMerge.ACCEPTS

    # Anywhere.
    CONFIG_BROKEN = "config_broken", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.OVERRIDES_BY_SHA
    TRUNCATED = "truncated", Party.SUPERVISOR, Wake.SWEEP, Due.DAY
    UNKNOWN = "unknown", Party.SUPERVISOR, Wake.SWEEP, Due.DAY
    TAMPERED = "tampered", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.OVERRIDES
    GARBLED = "garbled", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.OVERRIDES
    CLOSED = "closed", Party.NOBODY, Wake.NOTHING, Due.NEVER
    HELD = "held", Party.PERSON, Wake.REMINDER, Due.NOW
    PAUSED = "paused", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.WAITS
    QUESTION_OPEN = "question_open", Party.PERSON, Wake.QUESTION, Due.NOW
    NOT_SUPERVISED = "not_supervised", Party.NOBODY, Wake.NOTHING, Due.NEVER
    # Gate 01.
    UNREADABLE = "unreadable", Party.AGENT, Wake.WORK, Due.DAY
    TWO_KINDS = "two_kinds", Party.AGENT, Wake.WORK, Due.DAY
    DRAFT_ISSUE = "draft_issue", Party.PERSON, Wake.REMINDER, Due.NOW
    STUDY_CLOSED = "study_closed", Party.PERSON, Wake.REMINDER, Due.NOW
    UNPUBLISHED = "unpublished", Party.PERSON, Wake.QUESTION, Due.NOW
    CHANGED = "changed", Party.PERSON, Wake.QUESTION, Due.NOW
    REOPENED = "reopened", Party.PERSON, Wake.QUESTION, Due.NOW
    EMPTY_SCOPE = "empty_scope", Party.PERSON, Wake.INBOX, Due.NOW
    REVERTED = "reverted", Party.PERSON, Wake.QUESTION, Due.NOW
    NOT_SHOWN = "not_shown", Party.PERSON, Wake.REPLY, Due.NOW
    NOTHING_TO_PUBLISH = "nothing_to_publish", Party.PERSON, Wake.REPLY, Due.NOW
    # Gate 02.
    DRAFT = "draft", Party.AGENT, Wake.WORK, Due.DAY
    CONFLICTS = "conflicts", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.REFUSED, Action.RESOLVE
    MERGEABILITY_UNKNOWN = "mergeability_unknown", Party.CI, Wake.SWEEP, Due.HOURS, OnMerge.WAITS, Action.WAIT
    WRONG_BASE = "wrong_base", Party.AGENT, Wake.WORK, Due.DAY
    NO_TASK = "no_task", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA
    MANY_TASKS = "many_tasks", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA
    COMMITS_CLOSE = "commits_close", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA
    TASK_UNPUBLISHED = "task_unpublished", Party.PERSON, Wake.QUESTION, Due.NOW, OnMerge.OVERRIDES_BY_SHA
    TASK_CLOSED = "task_closed", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA
    FILES_TRUNCATED = "files_truncated", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA
    OUTSIDE_SCOPE = "outside_scope", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA, Action.IMPLEMENT
    PROTECTED_UNNAMED = "protected_unnamed", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA, Action.IMPLEMENT
    CHECK_MISSING = "check_missing", Party.CI, Wake.EVENT, Due.HOURS, OnMerge.WAITS, Action.WAIT
    CHECK_PENDING = "check_pending", Party.CI, Wake.EVENT, Due.DAY, OnMerge.WAITS, Action.WAIT
    CHECK_FAILED = "check_failed", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.WAITS, Action.REPAIR
    CHECK_SKIPPED = "check_skipped", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.ACCEPTS, Action.HAND_OVER
    CHECK_NOT_STARTED = "check_not_started", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.ACCEPTS, Action.HAND_OVER
    CHECK_UNSIGNED = "check_unsigned", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.ACCEPTS, Action.HAND_OVER
    CHECK_BY_AGENT = "check_by_agent", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.WAITS
    CHECKS_HIDDEN = "checks_hidden", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.WAITS
    RUN_UNAPPROVED = "run_unapproved", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.WAITS
    NO_CHECKS = "no_checks", Party.CI, Wake.EVENT, Due.HOURS, OnMerge.WAITS, Action.WAIT
    NO_VERDICT = "no_verdict", Party.REVIEWER, Wake.WORK, Due.DAY, OnMerge.OVERRIDES, Action.REVIEW
    STALE_VERDICT = "stale_verdict", Party.REVIEWER, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA, Action.REVIEW
    CHANGES_VERDICT = "changes_verdict", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA, Action.IMPLEMENT
    DISMISSED_VERDICT = "dismissed_verdict", Party.REVIEWER, Wake.WORK, Due.DAY, OnMerge.OVERRIDES_BY_SHA, Action.REVIEW
    AWAITS_OBJECTOR = "awaits_objector", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.OVERRIDES_BY_SHA, Action.HAND_OVER
    LINE_COMMENTS = "line_comments", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.MEETS, Action.HAND_OVER
    LINES_UNREAD = "lines_unread", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES, Action.IMPLEMENT
    HUMAN_MERGE = "human_merge", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.MEETS, Action.HAND_OVER
    PROTECTED = "protected", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.MEETS, Action.HAND_OVER
    LINKED = "linked", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.MEETS, Action.HAND_OVER
    LINKS = "links", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.MEETS, Action.HAND_OVER
    FILES_UNKNOWN = "files_unknown", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.MEETS, Action.HAND_OVER
    CHECKS_UNSET = "checks_unset", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.MEETS, Action.HAND_OVER
    SHARED_HEAD = "shared_head", Party.AGENT, Wake.WORK, Due.DAY
    HEAD_NOT_SHOWN = "head_not_shown", Party.PERSON, Wake.REPLY, Due.NOW
    OTHER_HEAD = "other_head", Party.PERSON, Wake.REPLY, Due.NOW
    AMBIGUOUS_SHA = "ambiguous_sha", Party.PERSON, Wake.REPLY, Due.NOW
    NEW_HEAD = "new_head", Party.PERSON, Wake.REPLY, Due.NOW
    RETARGETED = "retargeted", Party.PERSON, Wake.REPLY, Due.NOW
    OTHER_TASK = "other_task", Party.PERSON, Wake.REPLY, Due.NOW
    NOT_GATED = "not_gated", Party.NOBODY, Wake.NOTHING, Due.NEVER
    NOT_A_PULL = "not_a_pull", Party.PERSON, Wake.REPLY, Due.NOW
    NO_PULL = "no_pull", Party.PERSON, Wake.REPLY, Due.NOW
    WORKFLOW_FILES = "workflow_files", Party.PERSON, Wake.INBOX, Due.NOW
    MERGE_QUEUE = "merge_queue", Party.PERSON, Wake.INBOX, Due.NOW
    STACKED = "stacked", Party.PERSON, Wake.INBOX, Due.NOW
    NO_SQUASH = "no_squash", Party.PERSON, Wake.INBOX, Due.NOW
    METHOD_FORBIDDEN = "method_forbidden", Party.PERSON, Wake.INBOX, Due.NOW
    GITHUB_REFUSED = "github_refused", Party.PERSON, Wake.INBOX, Due.NOW
    IN_LINE = "in_line", Party.NOBODY, Wake.OTHER, Due.NEVER, OnMerge.WAITS, Action.WAIT
    BEHIND = "behind", Party.AGENT, Wake.WORK, Due.HOURS, OnMerge.WAITS, Action.MERGE
    UPDATE_BY_HAND = "update_by_hand", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.WAITS, Action.MERGE
    UPDATE_REFUSED = "update_refused", Party.PERSON, Wake.INBOX, Due.NOW
    UPDATING = "updating", Party.CI, Wake.EVENT, Due.HOURS, OnMerge.WAITS, Action.WAIT
    RACED = "raced", Party.AGENT, Wake.WORK, Due.HOURS, OnMerge.WAITS, Action.MERGE
    STATUS_PENDING = "status_pending", Party.SUPERVISOR, Wake.SWEEP, Due.DAY, OnMerge.REFUSED, Action.WAIT
    AGENT_MAY_MERGE = "agent_may_merge", Party.AGENT, Wake.WORK, Due.DAY
    # GitHub's merge queue.
    IN_QUEUE = "in_queue", Party.CI, Wake.EVENT, Due.DAY
    QUEUE_FAILED = "queue_failed", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES, Action.RESOLVE
    QUEUE_CONFLICT = "queue_conflict", Party.AGENT, Wake.WORK, Due.DAY, OnMerge.OVERRIDES, Action.RESOLVE
    QUEUE_TIMED_OUT = "queue_timed_out", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.OVERRIDES, Action.HAND_OVER
    DEQUEUED = "dequeued", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.OVERRIDES, Action.HAND_OVER
    # A red default branch, and `revert`.
    MAIN_RED = "main_red", Party.PERSON, Wake.QUESTION, Due.NOW, OnMerge.MEETS
    MAIN_RERUN = "main_rerun", Party.CI, Wake.EVENT, Due.DAY, OnMerge.MEETS
    NOTHING_TO_REVERT = "nothing_to_revert", Party.PERSON, Wake.REPLY, Due.NOW
    REVERT_TAKES_PULL = "revert_takes_pull", Party.PERSON, Wake.REPLY, Due.NOW
    ALREADY_REVERTED = "already_reverted", Party.NOBODY, Wake.NOTHING, Due.NEVER
    REVERT_UNDER_WAY = "revert_under_way", Party.NOBODY, Wake.NOTHING, Due.NEVER
    REVERT_REFUSED = "revert_refused", Party.PERSON, Wake.REPLY, Due.NOW
    REVERT_CHANGED = "revert_changed", Party.PERSON, Wake.REPLY, Due.NOW
    REVERT_STUCK = "revert_stuck", Party.PERSON, Wake.INBOX, Due.NOW
    REVERT_NEEDS_CI = "revert_needs_ci", Party.PERSON, Wake.REPLY, Due.NOW
    # Gate 03.
    OVER_BUDGET = "over_budget", Party.PERSON, Wake.QUESTION, Due.NOW
    CRITERION_TYPO = "criterion_typo", Party.NOBODY, Wake.NOTHING, Due.NEVER
    PLACEHOLDER_TYPO = "placeholder_typo", Party.NOBODY, Wake.NOTHING, Due.NEVER
    USE_UNKNOWN = "use_unknown", Party.AGENT, Wake.WORK, Due.DAY
    PRICE_UNKNOWN = "price_unknown", Party.PERSON, Wake.INBOX, Due.NOW
    USE_LOST = "use_lost", Party.PERSON, Wake.INBOX, Due.NOW
    NO_BUDGET_QUESTION = "no_budget_question", Party.PERSON, Wake.REPLY, Due.NOW
    NO_SUCH_LIMIT = "no_such_limit", Party.PERSON, Wake.REPLY, Due.NOW
    BREAKS_CONTROLLED = "breaks_controlled", Party.AGENT, Wake.WORK, Due.DAY
    # Gate 04.
    NO_STUDY = "no_study", Party.PERSON, Wake.REPLY, Due.NOW
    UNCONCLUDED = "unconcluded", Party.PERSON, Wake.REPLY, Due.NOW
    # Commands.
    NOT_APPROVER = "not_approver", Party.PERSON, Wake.REPLY, Due.NOW
    EDITED = "edited", Party.PERSON, Wake.REPLY, Due.NOW
    VIA_APP = "via_app", Party.PERSON, Wake.REPLY, Due.NOW
    SAY_AGAIN = "say_again", Party.PERSON, Wake.REPLY, Due.NOW
    BEFORE_UPGRADE = "before_upgrade", Party.PERSON, Wake.REPLY, Due.NOW
    NEAR_MISS = "near_miss", Party.PERSON, Wake.REPLY, Due.NOW
    NO_ANSWER = "no_answer", Party.PERSON, Wake.REPLY, Due.NOW
    AMBIGUOUS = "ambiguous", Party.PERSON, Wake.REPLY, Due.NOW
    WRONG_PLACE = "wrong_place", Party.PERSON, Wake.REPLY, Due.NOW
    NO_QUESTION = "no_question", Party.PERSON, Wake.REPLY, Due.NOW
    SEVERAL_QUESTIONS = "several_questions", Party.PERSON, Wake.REPLY, Due.NOW
    NO_SUCH_OPTION = "no_such_option", Party.PERSON, Wake.REPLY, Due.NOW
    GATE_NEEDS_WORD = "gate_needs_word", Party.PERSON, Wake.REPLY, Due.NOW
    NOT_HELD = "not_held", Party.PERSON, Wake.REPLY, Due.NOW
    COMMIT_IN_DOUBT = "commit_in_doubt", Party.PERSON, Wake.REPLY, Due.NOW
    # Work.
    BLOCKED_BY = "blocked_by", Party.NOBODY, Wake.OTHER, Due.WEEK, OnMerge.OVERRIDES  # nobody may start the other
    BLOCKER_ABANDONED = "blocker_abandoned", Party.PERSON, Wake.INBOX, Due.NOW, OnMerge.OVERRIDES
    CHECKS_FAIL_ALREADY = "checks_fail_already", Party.NOBODY, Wake.OTHER, Due.WEEK  # another task has the question
    RUNNING = "running", Party.NOBODY, Wake.EVENT, Due.DAY
    SUB_ISSUES_OPEN = "sub_issues_open", Party.NOBODY, Wake.OTHER, Due.NEVER
    ALL_DONE = "all_done", Party.PERSON, Wake.INBOX, Due.NOW
    READY = "ready", Party.AGENT, Wake.WORK, Due.DAY
    UNSERVED = "unserved", Party.NOBODY, Wake.SWEEP, Due.DAY  # beside an agent's or a reviewer's move, as its cause
    # Waits that have passed to a person. They stop nothing.
    OVERDUE = "overdue", Party.PERSON, Wake.QUESTION, Due.NOW
    WORKERS_DIED = "workers_died", Party.PERSON, Wake.QUESTION, Due.NOW
    LEFT = "left", Party.PERSON, Wake.INBOX, Due.NOW
    STOPPED = "stopped", Party.PERSON, Wake.REMINDER, Due.NOW
    NO_REVIEWER = "no_reviewer", Party.PERSON, Wake.INBOX, Due.NOW
    UNTASKED = "untasked", Party.PERSON, Wake.INBOX, Due.NOW
    MERGE_BY_HAND = "merge_by_hand", Party.PERSON, Wake.INBOX, Due.NOW


class Outdated(StrEnum):
    """What has changed since a head was passed."""

    BASE = auto()
    TASK = auto()
    TEXT = auto()


class Shortfall(Struct, frozen=True):
    """A limit that a step would pass."""

    number: int
    unit: Unit
    limit: float
    used: float
    wanted: float


class Reason(Struct, frozen=True):
    """`number` is the issue or PR that it is about. `items` are the paths, checks, logins or SHAs involved."""

    why: Why
    number: int = 0
    items: tuple[str, ...] = ()
    shortfall: Shortfall | None = None
    see: int = 0  # another issue, where it is dealt with

    @property
    def move(self) -> Party:
        return self.why.move

    @property
    def is_outdated_pass(self) -> bool:
        """The head was passed, but for another base, task or text."""
        return self.why is Why.STALE_VERDICT and any(item in list(Outdated) for item in self.items[:1])


def whose_move(reasons: tuple[Reason, ...]) -> Party:
    """A person is named only once the rest is out of the way, unless nothing can go on without them."""
    moves = {reason.move for reason in reasons if not reason.why.needs_person} or {each.move for each in reasons}
    return next((party for party in Party if party in moves), Party.NOBODY)
