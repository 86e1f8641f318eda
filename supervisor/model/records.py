"""What is stored in comments, as `<!-- supervisor:v1 {json} -->`.

Every later release must read these as they are: add fields with defaults, and never rename or remove one.
Times are seconds since the epoch.
"""

from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from supervisor.model.amounts import Amounts
from supervisor.model.forms import Kind
from supervisor.model.options import Option

LAUNCHED = "run:"  # how the id of a step starts if `supervisor run` made it

Size = Annotated[float, Meta(ge=0, le=1e18)]
Setting = str | int | float | bool | None


class Stored(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class Part(Struct, frozen=True, omit_defaults=True):
    pass


# Written by agents and launchers.


class State(StrEnum):
    RESERVED = "reserved"  # waiting to be admitted; nothing has started
    REFUSED = "refused"
    RUNNING = "running"  # admitted, and possibly still in a queue
    STALE = "stale"  # its launcher is gone, so it counts as it was last seen
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"  # also preempted, or lost with its node: it costs, but is not the work's failure

    @cached_property
    def final(self) -> bool:
        return self in (State.REFUSED, State.SUCCEEDED, State.FAILED, State.CANCELLED)


class Step(Part, frozen=True, dict=True):
    """One run or one turn of an agent. Steps that share an id or an alias count once."""

    id: str
    state: State
    turn: bool = False
    aliases: tuple[str, ...] = ()  # the same run's ids in other sources
    name: str = ""  # the command line, or the job's name
    estimate: Amounts = Amounts()  # what is reserved
    start: Size | None = None  # None while it waits in a queue
    end: Size | None = None  # of a stale step: when it was last seen
    gpus: Size | None = 0  # None is unknown, which is not zero
    gpu_hours: Size | None = None  # where it is not wall time × GPUs
    tokens: Size = 0
    over: bool = False  # it outlasted its estimate and no more could be reserved
    wanted: Amounts = Amounts()  # how much more it then asked for
    beside: tuple[str, ...] = ()  # steps of this issue that were under way when it started
    exit_code: int | None = None
    fingerprint: str = ""  # of a failure
    error: str = ""  # the failure, in one line
    commit: str = ""
    dirty: bool = False
    host: str = ""
    config: dict[str, Setting] = {}
    metrics: dict[str, float] = {}
    dollars: Size | None = None  # what its tokens cost; None is unknown, which is not zero
    pilot: bool = False  # a smoke test or a side step: it costs, but is no result
    diverged: tuple[str, ...] = ()  # metrics that ended as NaN or infinity, which JSON cannot hold
    stands_for: str = ""  # its line of Runs, where the work loop has changed an Adaptable setting in `name`
    unpriced: tuple[str, ...] = ()  # models that the turn used, and that had no price
    unserved: bool = False  # no model served the turn, so it spends no round
    retry_at: Size = 0  # of an unserved turn: when to try again, or 0 if no wait would help
    reported_gpu_hours: Size | None = None  # its whole cost, where a job and the runs in it share their hours
    seconds: Size = 0  # the length of an imported run, where neither its times nor its GPU hours give it

    @property
    def is_launch(self) -> bool:
        return self.id.startswith(LAUNCHED)

    @property
    def is_run_under_way(self) -> bool:
        return self.state is State.RUNNING and not self.turn

    @cached_property
    def memory(self) -> dict[object, Any]:
        """What rules have worked out about it. A comment that is read again unchanged gives the same steps."""
        return {}


class Note(Stored, frozen=True, tag="note"):
    """Data that no gate reads, such as a plan or a worker's claim."""

    topic: str
    data: dict[str, Setting] = {}


class Written(NamedTuple):
    """When a step was put in a shared comment, and when it last changed there."""

    asked: Size
    changed: Size


class Steps(Stored, frozen=True, tag="steps"):
    """Runs or turns. `wake` starts a sweep: the workflow looks for `"wake":true`."""

    steps: tuple[Step, ...]
    wake: bool = False
    # Of a comment that one machine's steps share:
    series: str = ""
    revision: int = 0  # how often that machine has written it
    times: dict[str, Written] = {}  # by step
    note: Note | None = None


class Amendment(Stored, frozen=True, tag="amendment"):
    """Changes the results, and no budget: it excludes `run`, adds `metrics` to it, or reuses runs of `source`."""

    run: str = ""
    reason: str = ""
    excludes: bool = False
    metrics: dict[str, float] = {}
    source: int = 0
    reused: tuple[Step, ...] = ()
    wake: bool = False  # reused runs may be all that a run issue lacked


class Ask(Stored, frozen=True, tag="ask"):
    """Under the four lines of `supervisor ask`. The work loop's own questions have the ids of `model/options.py`."""

    controlled: bool = False
    question: str = ""
    pull: int = 0  # the PR that the loop's question is about
    options: tuple[str, ...] = ()
    tip: str = ""  # the question lapses once the default branch is at another commit
    head: str = ""  # the question lapses once `pull` has another head, or its checks have passed

    @property
    def can_lapse(self) -> bool:
        return bool(self.tip or self.head)


class Relay(Stored, frozen=True, tag="relay"):
    """Under a command that `supervisor say` passed on."""


HELD_COMMIT = "held-commit"  # the topic of a Note that asks for `ack`


# Written by the supervisor. Each has a key, so that it is written once.


class Approval(Part, frozen=True):
    """The text and Budget that one issue was published with."""

    number: int
    kind: Kind
    fields: dict[str, str] = {}
    budget: Amounts = Amounts()
    criteria: str | None = None  # of a study


class Approvals(Stored, frozen=True, tag="approvals"):
    """Approvals that did not fit in their Decision. They count only once a Decision names this key."""

    key: str
    published: tuple[Approval, ...]


class MergeGrant(Part, frozen=True):
    pull: int
    head: str
    moves: int = 0  # force-pushes and retargets so far
    task: int | None = None
    named: bool = False  # the person named the SHA
    overrode: tuple[str, ...] = ()  # codes of reasons
    verdict: str = ""  # the newest verdict at that time
    accepted: tuple[str, ...] = ()  # the unproven checks, which an update may leave unproven again
    carried_to: str = ""  # the newest head that only brought in the default branch


class Limit(Part, frozen=True):
    """New totals for one issue. `field` is what its Budget field said at the time."""

    number: int
    total: Amounts
    field: Amounts = Amounts()


class Decision(Stored, frozen=True, tag="decision"):
    """A command that took effect. `key` is the command's id, and `at` is when it was written."""

    key: str
    choice: str  # a verb
    by: str
    at: float
    order: int  # the command's id: Decisions apply in this order
    target: int
    relayed: bool = False
    text: str = ""  # an answer or a conclusion
    answers: tuple[int, ...] = ()  # ids of the questions that it closes
    published: tuple[Approval, ...] = ()
    parts: tuple[str, ...] = ()
    merges: tuple[MergeGrant, ...] = ()
    limits: tuple[Limit, ...] = ()
    reopens: int = 0  # how often the target had been reopened
    holds: bool = False  # an option that stops the work, until `release`
    grammar: int = 0
    option: str = ""  # the id of the option that was chosen, where it has one
    reverts: int = 0  # the merged PR that a `revert` undoes
    alarm: int = 0  # the issue about a red default branch on which that was said

    @property
    def command_key(self) -> str:
        """The key of its command, which its copies share."""
        return self.key.partition("#")[0]


class Refusal(Stored, frozen=True, tag="refusal"):
    """A command that had no effect, or a hint. `key` is the command's id."""

    key: str
    choice: str
    why: tuple[str, ...] = ()
    grammar: int = 0


class Topic(StrEnum):
    PUBLISH = "publish"
    BUDGET = "budget"
    CONCLUDE = "conclude"
    FAILURE = "failure"
    VERDICTS = "verdicts"
    CONTROLLED = "controlled"
    AMBIGUITY = "ambiguity"
    OVERDUE = "overdue"
    RED_MAIN = "red_main"

    @property
    def is_gate(self) -> bool:
        return self in (Topic.PUBLISH, Topic.BUDGET, Topic.CONCLUDE)


# A question's record does not list its options, so their order must not change.
OPTIONS = {
    Topic.PUBLISH: (Option.PUBLISH, Option.EDIT_FIRST, Option.CLOSE),
    Topic.BUDGET: (Option.CONTINUE, Option.NEW_TOTAL, Option.HOLD),
    Topic.CONCLUDE: (Option.CONCLUDE, Option.MORE_RUNS),
    Topic.FAILURE: (Option.OTHER_APPROACH, Option.TRY_AGAIN, Option.STOP_WORK),
    Topic.VERDICTS: (Option.FOLLOW_REVIEWER, Option.START_AGAIN_DIFFERENTLY, Option.STOP_WORK),
    Topic.OVERDUE: (Option.GO_ON, Option.STOP_WORK),
    Topic.RED_MAIN: (Option.REVERT, Option.MEND, Option.MERGE_ON_RED),
    Topic.CONTROLLED: (Option.CHANGE_IMPLEMENTATION, Option.RELAX_SPEC, Option.DROP_COMPARISON),
}


class Shown(Part, frozen=True):
    """One issue as a publish request showed it."""

    number: int
    digest: str
    budget: Amounts = Amounts()
    edited: float | None = None
    kind: Kind | None = None
    added: bool = False  # by an edit of the request, which no mail showed


class Question(Stored, frozen=True, tag="question"):
    key: str
    topic: Topic
    shown: tuple[Shown, ...] = ()
    limits: tuple[Limit, ...] = ()  # what a bare `continue` grants
    evidence: tuple[str, ...] = ()  # ids of the failures, verdicts or steps that caused it
    withdrawn: bool = False
    grammar: int = 0
    pull: int = 0  # the PR whose merge turned the default branch red


class Notice(Stored, frozen=True, tag="notice"):
    """Something that is said once. `at` and `by` keep the evidence of tampering that a rewrite would hide."""

    key: str
    at: float = 0
    by: str = ""
    reopens: int = 0
    reverts: int = 0  # in the description of a revert: the PR that it undoes


class Counted(Part, frozen=True):
    """The most that some steps have been seen to use, and to reserve. `step` is the id of a lone unfinished one."""

    used: Amounts = Amounts()
    reserved: Amounts = Amounts()
    step: str = ""
    under_way: dict[str, Amounts] = {}  # what `reserved` is made of, where several steps are unfinished
    span: tuple[Size, Size] | None = None  # all the time in `used` lies within it
    marks: str = ""  # a short hash of each finished step that `used` covers, in a comment that can gain steps


class Failure(Part, frozen=True):
    """One failure in a streak."""

    id: str
    fingerprint: str
    start: float
    end: float
    url: str = ""
    error: str = ""
    beside: tuple[str, ...] = ()


class Dispatch(Part, frozen=True):
    """The states for which a task was handed to a worker, oldest first. The last, of `at`, may not have been `sent`."""

    states: tuple[str, ...]
    at: float
    sent: bool = True


class Card(Stored, frozen=True, tag="card"):
    """What the supervisor must remember of an issue, because GitHub would let it be forgotten."""

    counted: dict[str, Counted] = {}  # by comment id, or `#N` for an issue's total
    folded: int = 0  # comments up to this id share the entry `0`, so that the card stays small
    failures: dict[str, tuple[Failure, ...]] = {}  # by check name
    first_budget: Amounts | None = None
    pulls: tuple[int, ...] = ()  # PRs whose hold or objections outlast their closing or unlinking
    told: tuple[str, ...] = ()  # the questions and merge-ready heads that were sent as notifications
    dispatch: Dispatch | None = None
    grammar: int = 0  # as it was when the card was first posted
    rests: bool = False  # whether work under way waits for a person or for another issue
    turned: float = 0  # when `rests` last changed, which starts a deadline again


Record = Steps | Amendment | Ask | Relay | Note | Approvals | Decision | Refusal | Question | Notice | Card


class Garbled(Struct, frozen=True):
    """A record of an unknown version, or one that cannot be decoded."""

    problem: str
