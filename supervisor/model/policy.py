"""Turn-end policies and the agent sessions that they watch.

These are stored in files that every later release must read: add fields with defaults, and never rename or remove one.
Times are seconds since the epoch, and timeouts are seconds.
"""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.amounts import Amounts, Unit
from supervisor.model.prices import Price

FORMAT = 1
SHELL_TIMEOUT = 60.0
JUDGE_TIMEOUT = 120.0


class Shell(Struct, frozen=True, tag="shell"):
    """A command that passes by exiting 0. `cwd` is relative to the working tree's root."""

    argv: tuple[str, ...]
    cwd: str = ""
    timeout: float = SHELL_TIMEOUT
    fix: bool = False


class Judge(Struct, frozen=True, tag="judge"):
    """A fresh reviewer. The adapter `command` runs `command`, with the prompt on its standard input."""

    adapter: str
    model: str = ""
    prompt: str = ""
    timeout: float = JUDGE_TIMEOUT
    base_url: str = ""
    command: tuple[str, ...] = ()


class CommitStage(Struct, frozen=True, tag="commit"):
    """Commit these paths as they passed, after an ack unless `ack` is off."""

    paths: tuple[str, ...]
    message: str
    ack: bool = True


Stage = Shell | Judge | CommitStage


class StageVerdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"  # the work is wrong
    ERROR = "error"  # the step could not tell


class HeldCommit(Struct, frozen=True):
    """A tree that passed, and where it is to be committed. `parent` is empty before the first commit."""

    tree: str
    parent: str
    branch: str
    files: tuple[str, ...] = ()


class JudgeFinding(Struct, frozen=True):
    """One point of a judge's. Only a judge that answers in JSON gives more than its `text`."""

    text: str
    file: str | None = None
    line: int | None = None
    severity: str | None = None


class Result(Struct, frozen=True):
    """How one step ended. `summary` is one line, and `output` is the useful part of the log, or a judge's findings."""

    verdict: StageVerdict
    summary: str
    output: str = ""
    code: int | None = None
    log: str = ""
    tokens: int = 0
    stale: bool = False  # files changed after earlier steps had passed them
    held: HeldCommit | None = None
    dollars: float | None = None
    unpriced: tuple[str, ...] = ()  # the judge's models that have no price
    findings: tuple[JudgeFinding, ...] = ()

    @property
    def used(self) -> Amounts:
        """A judge that reported nothing is stored as 0."""
        return Amounts(tokens=self.tokens or None, dollars=self.dollars)

    def having_used(self, used: Amounts) -> "Result":
        return replace(self, tokens=int(used[Unit.TOKENS]), dollars=used.dollars)


class PolicyStatus(StrEnum):
    WATCHING = "watching"
    GATING = "gating"
    NUDGING = "nudging"
    AWAITING_ACK = "awaiting-ack"
    DONE = "done"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"

    @property
    def finished(self) -> bool:
        return self in (PolicyStatus.DONE, PolicyStatus.BLOCKED, PolicyStatus.CANCELLED)


class Policy(Struct, frozen=True, kw_only=True):
    """Steps to run when a turn ends, and how far they have got. With no `sessions` it covers the working tree."""

    version: int = FORMAT
    id: str = ""
    steps: tuple[Stage, ...]
    worktree: str = ""
    sessions: tuple[str, ...] = ()
    standing: bool = False
    follows: bool = False  # it runs in whichever working tree its session is in
    max_retries: int = 2
    nudge: str = ""
    repo: str = ""
    issue: int | None = None
    ack_on_issue: bool = False
    created: float = 0
    base: str = ""  # what a judge's diff starts from
    baseline: str = ""  # the files at attach
    hooks: dict[str, str] = {}  # our entries in each host's settings at attach

    status: PolicyStatus = PolicyStatus.WATCHING
    updated: float = 0
    idle: tuple[str, ...] = ()  # sessions that have ended their turn
    speaker: str = ""  # the session whose turn ended last, which gets the nudge
    position: int = 0
    repeated: bool = False  # this gate has already started over once
    retries: int = 0
    results: tuple[Result, ...] = ()  # of the last gate
    warnings: tuple[str, ...] = ()
    held: HeldCommit | None = None
    shown: int | None = None  # the comment that shows the held commit on the issue
    commit: str = ""
    error: str = ""
    tokens: int = 0  # recorded for the issue
    dollars: float | None = None
    notify: tuple[str, ...] = ()  # the command to run when it holds a commit or finishes

    @property
    def is_settled(self) -> bool:
        return self.status.finished or self.status is PolicyStatus.AWAITING_ACK

    @property
    def last(self) -> Result | None:
        return self.results[-1] if self.results else None

    @property
    def used(self) -> Amounts:
        return Amounts(tokens=self.tokens, dollars=self.dollars)

    def having_used(self, used: Amounts) -> "Policy":
        return replace(self, tokens=int(used[Unit.TOKENS]), dollars=used.dollars)


class AgentSession(Struct, frozen=True, kw_only=True):
    """One conversation in an agent host."""

    version: int = FORMAT
    id: str
    host: str
    worktree: str
    first_seen: float = 0
    last_seen: float = 0
    ended: bool = False
    working: bool = False
    turns: int = 0
    turn_start: float | None = None
    process: tuple[str, int, float] | None = None  # the host's machine, process id and start time
    hooks: str = ""  # our entries in the host's settings when it began
    transcript: str = ""
    marks: dict[str, int] = {}  # how many bytes of each transcript belong to earlier turns
    billed: str = ""  # the policy on whose issue its tokens are being counted
    baseline: str = ""  # where its standing policy starts from, until one passes
    known: str = ""  # its first commit, then the files that last passed: for a turn whose start no hook announces
    turn_files: str = ""  # the files as the turn found them, if a hook saw it start
    turn_unseen: str = ""  # the state of what `turn_files` misses
    baseline_unseen: str = ""  # and of what `baseline` misses


class CommittedRules(Struct, frozen=True):
    """What the config on the default branch says about turn ends. `problem` says why it says nothing."""

    allowed: tuple[str, ...] = ()
    steps: tuple[Stage, ...] = ()
    max_retries: int = 2
    nudge: str = ""
    ack_on_issue: bool = False
    problem: str = ""
    branch: str = ""
    prices: dict[str, Price] = {}
