"""What really happened. Every act has a `turn`, which orders it exactly, where GitHub keeps only whole seconds."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

OWNER, AGENT, REVIEWER, OUTSIDER, BOT = "owner", "agent", "reviewer", "outsider", "actions"
NEVER = float("inf")
MARKER = "<!-- supervisor:v1 "


class Violation(AssertionError):
    def __init__(self, number, text):
        super().__init__(f"property {number}: {text}")
        self.property = number


def require(holds, number, text):
    if not holds:
        raise Violation(number, text)


def record_in(body):
    _, marker, rest = body.rpartition(MARKER)
    return json.loads(rest.removesuffix(" -->")) if marker else {}


class Timeline:
    """A value, and the turns at which it changed."""

    def __init__(self, value=None):
        self.changes = [(0, value)]

    def set(self, turn, value):
        self.changes.append((turn, value))

    @property
    def now(self):
        return self.changes[-1][1]

    def at(self, turn):
        return next(value for when, value in reversed(self.changes) if when <= turn)

    def during(self, first, last=NEVER):
        return [self.at(first), *(value for when, value in self.changes if first < when <= last)]

    def changed(self, first, last):
        return len(self.during(first, last)) > 1


class Terms(NamedTuple):
    """An issue's text. `gated` is the Goal, or a study's Arms."""

    gated: str = ""
    scope: tuple = ()
    agent_merges: bool = False
    budget: float = NEVER
    by: str = ""
    tokens: float = NEVER
    seconds: float = NEVER

    @property
    def text(self):
        return self[:3]


@dataclass(eq=False)
class Issue:
    number: int
    id: int
    kind: str
    terms: Timeline
    open: Timeline = field(default_factory=lambda: Timeline(True))
    labelled: Timeline = field(default_factory=lambda: Timeline(True))
    parent: Timeline = field(default_factory=Timeline)
    moves: list = field(default_factory=list)  # (turn, who, old parent, new parent)
    closed_by: str = ""
    first_budget: float | None = None  # of a run issue, once a sweep has surely seen it under a published study


@dataclass(eq=False)
class Pull:
    number: int
    branch: str
    opened: int
    draft: bool
    head: Timeline
    closes: Timeline
    base: Timeline = field(default_factory=lambda: Timeline("main"))
    open: Timeline = field(default_factory=lambda: Timeline(True))
    merged: int = 0
    shown: dict = field(default_factory=dict)  # head: the turn of the first gate status on it


class Word(NamedTuple):
    """What the writer of a command meant."""

    verb: str
    pull: int | None = None
    sha: str = ""
    total: float | None = None
    more: float | None = None


@dataclass(eq=False)
class Comment:
    """A comment or a review. Its `body` becomes None when it is deleted."""

    id: int
    thread: int
    author: str
    turn: int
    second: int
    body: Timeline
    record: dict  # as its author last wrote it
    word: Word | None = None
    verdict: Timeline | None = None  # (word, head), as its author last wrote it
    review: bool = False
    is_claim: bool = False
    read_from: int = 0  # the turn at which the process that wrote it began
    added: dict = field(default_factory=dict)  # issue: (read_from, turn, second) of the edit that put it in a request
    touched: list = field(default_factory=list)  # (turn, who) of each edit or deletion

    @property
    def type(self):
        return self.record.get("type")

    def stands(self, turn=NEVER):
        return self.turn <= turn and self.body.at(turn) is not None

    def untouched(self, turn=NEVER):
        return all(when > turn for when, _ in self.touched)

    def counts(self, turn):
        """A command must be unedited. The one exception is a `hold`, which grants nothing, edited by its author."""
        if self.word.verb == "hold":
            return self.body.at(turn) is not None and not self.tampered(turn)
        return self.untouched(turn)

    def tampered(self, turn=NEVER):
        """The turns at which someone but its author or an approver edited or deleted it."""
        return [when for when, who in self.touched if when <= turn and who not in (self.author, OWNER)]


@dataclass(eq=False)
class Run:
    """A run whose launcher was told to start. Its records are (reserved, start, GPUs, final GPU hours or None)."""

    id: str
    issue: Issue
    records: Timeline = field(default_factory=Timeline)
    started: int = 0
    kept: tuple | None = None  # (turn, GPU hours, whether final): what a sweep has surely counted
    kept_by: dict = field(default_factory=dict)  # the same, for each parent that it was under at the time
    failure: tuple | None = None  # (turn, fingerprint)


class History:
    def __init__(self, second):
        self.turn, self.second = 1, second
        self.issues, self.pulls, self.comments, self.runs = {}, {}, {}, {}
        self.threads = {}  # number: its comments, in order
        self.paths = {}  # commit: the paths that it changes, both sides of a rename included
        self.checks = {}  # commit: Timeline of the conclusion of the newest Actions job
        self.up_to_date = False
        self.one_account = False  # the agent acts under the owner's login
        self.every_workflow = False
        self.labelled_by_hand = set()  # threads on which someone put `needs-decision`
        self.turns = {}  # an agent's turn, by its id: when it ended
        self.updates = {}  # commit: the earlier head that it only merged main into
        self.red_jobs = []  # (turn, commit, log)
        self.gate = {}  # commit: the state of its gate status
        self.unlabelled = []  # (turn, thread) where the owner took `needs-decision` off

    def next_turn(self):
        self.turn += 1
        return self.turn

    def add_update(self, pull, head, smuggled=()):
        """The PR has merged main in, and has changed these paths on the way."""
        self.paths[head] = self.paths[pull.head.now] | set(smuggled)
        if not smuggled:
            self.updates[head] = pull.head.now
        pull.head.set(self.next_turn(), head)

    def change_in(self, head):
        """The first head that held the same change. Under `up_to_date`, a verdict and a `merge` are about that."""
        return self.change_in(self.updates[head]) if self.up_to_date and head in self.updates else head

    def login(self, who):
        """Out of reach: with one account, what the agent does by hand is the owner's act."""
        return OWNER if self.one_account and who == AGENT else who

    def is_ungated(self, pull, turn):
        """With one account, only a task tells an agent's PR from the person's own. Only a PR into main closes one."""
        tasks = pull.closes.at(turn) if pull.base.at(turn) == "main" else ()
        return self.one_account and not any(task.labelled.at(turn) for task in tasks)

    def add_comment(self, id, thread, author, body, **more):
        comment = Comment(id, thread, author, self.next_turn(), self.second, Timeline(body), record_in(body), **more)
        self.comments[id] = comment
        self.threads.setdefault(thread, []).append(comment)
        return comment

    def change_comment(self, comment, who, body):
        comment.body.set(self.next_turn(), body)
        comment.touched.append((self.turn, who))
        if who == comment.author and body is not None:
            comment.record = record_in(body)

    def on(self, number):
        return self.threads.get(number, ())

    def records(self, kind, turn=NEVER):
        """The supervisor's records of one type, whatever became of them since."""
        return [c for c in self.comments.values() if c.author == BOT and c.turn <= turn and c.type == kind]

    def replies(self, command, turn=NEVER):
        key = str(command.id)
        return [
            c
            for c in self.on(command.thread)
            if c.author == BOT and c.turn <= turn and c.type in ("decision", "refusal") and c.record["key"] == key
        ]

    def command_of(self, reply):
        """A Decision that is copied to a PR has the key `command#PR`."""
        key = reply.record["key"].partition("#")[0]
        return self.comments.get(int(key)) if key.isdecimal() else None

    def set_open(self, thread, is_open, who):
        if thread.open.now != is_open:
            thread.open.set(self.next_turn(), is_open)
            thread.closed_by = who


@dataclass(eq=False)
class Process:
    """One sweep, merge or launch. Others may act between its requests."""

    who: str
    began: int
    second: int
    reading: int  # the turn at which its newest unbroken series of reads began
    interruptions: list = field(default_factory=list)  # the turn just before each
    wrote: bool = False

    def moments(self, since, now):
        """The states that it can have seen. Out of reach: what happens between a last read and the write after it."""
        return [since, *(turn for turn in self.interruptions if turn > since), now]
