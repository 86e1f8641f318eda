"""What the runs of a study or a run issue came to."""

from enum import StrEnum

from msgspec import Struct

from supervisor.model.records import State


class Breach(Struct, frozen=True):
    """A Controlled line that one run breaks."""

    key: str
    wanted: tuple[str, ...]
    got: str


class Flaw(StrEnum):
    """A way in which the runs depart from the spec, the gravest first."""

    BROKEN = "controlled_broken"
    DIFFERENT_CODE = "different_code"
    DIRTY_TREE = "dirty_tree"
    DIVERGED = "diverged"
    NOT_RECORDED = "controlled_not_recorded"
    EMPTY_ARM = "arm_without_run"
    MISSING_VALUE = "arm_lacks_value"
    MISSING_CELL = "missing_cell"
    NO_METRIC = "metric_in_no_run"
    MISSING_METRIC = "metric_not_recorded"
    NO_ARM = "run_in_no_arm"
    SEVERAL_ARMS = "run_in_several_arms"
    UNDECLARED = "undeclared_difference"
    REPEATED = "repeated_run"


class SpecFinding(Struct, frozen=True, omit_defaults=True):
    """One flaw, with the ids of all the runs that share it."""

    flaw: Flaw
    key: str = ""
    arms: tuple[str, ...] = ()
    wanted: tuple[str, ...] = ()
    got: tuple[str, ...] = ()  # of a key that was not recorded: recorded keys with a similar name
    runs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that differ between the commits in `got`, or the script whose default is `got`


class Adapted(Struct, frozen=True):
    """The values that an Adaptable key took, and the arms in which it took each."""

    key: str
    rule: str
    values: dict[str, tuple[str, ...]]
    changes: tuple[tuple[str, str], ...] = ()  # by the work loop: from the value in Runs, or "", to another


class Statistic(Struct, frozen=True):
    """`sd` is the sample standard deviation, which one seed does not have."""

    n: int
    mean: float
    sd: float | None


class Row(Struct, frozen=True):
    """One arm, or one cell of its grid. The row named "" holds the runs that are not in exactly one arm."""

    name: str
    n: int  # seeds that succeeded within the spec: only these are in `metrics`
    failures: int
    cancelled: int
    unfinished: int
    off_spec: int  # runs that succeeded but broke a Controlled line
    gpu_hours: float
    unknown_gpus: int  # runs that `gpu_hours` leaves out
    metrics: dict[str, Statistic]
    arm: str = ""
    cell: dict[str, str] = {}
    repeats: int = 0  # further runs of a seed, which are averaged into it
    excluded: int = 0
    seeds: dict[str, dict[str, float]] = {}  # each metric's value by seed, or by the id of a run that names none
    diverged: tuple[str, ...] = ()  # metrics


class ResultRun(Struct, frozen=True):
    """`counts` says that it is in its row's means."""

    id: str
    row: str
    seed: str
    state: State
    counts: bool
    commit: str
    dirty: bool
    metrics: dict[str, float]


class Comparison(Struct, frozen=True):
    """A row's mean less the baseline's. With one seed on either side there is no interval, and no p."""

    arm: str
    baseline: str
    metric: str
    difference: float
    interval: tuple[float, float] | None
    p: float | None
    p_adjusted: float | None
    paired: bool


class Outcome(StrEnum):
    MET = "met"
    NOT_MET = "not_met"
    UNDECIDED = "undecided"


class Doubt(StrEnum):
    """Why a criterion is undecided."""

    NOISE = "noise"
    ONE_SEED = "one_seed"
    NO_VALUES = "no_values"
    DIVERGED = "diverged"
    MISSING_SEEDS = "missing_seeds"
    UNREADABLE = "unreadable"


class Criterion(Struct, frozen=True):
    """`estimate` is the difference of the two arms, or the mean of the one. `cell` is where the line does worst."""

    line: str
    outcome: Outcome
    doubt: Doubt | None = None
    seeds_needed: int | None = None
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    cell: dict[str, str] = {}


class PublishedCriteria(Struct, frozen=True):
    """Unless a publish `recorded` the text, it is the issue's own."""

    text: str = ""
    recorded: bool = False
    edited: str | None = None  # what the issue says now, where that differs
    first: str | None = None  # what the first publish had, where that differs


class Excluded(Struct, frozen=True):
    run: str
    by: str
    reason: str


class Amended(Struct, frozen=True):
    run: str
    by: str
    metrics: dict[str, float]
    reason: str


class Reused(Struct, frozen=True):
    source: int
    runs: tuple[str, ...]
    by: str


class Results(Struct, frozen=True):
    """`checked` says that there was an approved study to check the runs against."""

    checked: bool
    by_arm: bool  # otherwise each row is a command
    metrics: tuple[str, ...]
    arms: tuple[Row, ...]
    gpu_hours: float
    findings: tuple[SpecFinding, ...] = ()
    adapted: tuple[Adapted, ...] = ()
    partial: bool = False  # they are one issue's runs, so no arm or seed is missed
    comparisons: tuple[Comparison, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    published_criteria: PublishedCriteria = PublishedCriteria()
    excluded: tuple[Excluded, ...] = ()
    amended: tuple[Amended, ...] = ()
    reused: tuple[Reused, ...] = ()
    runs: tuple[ResultRun, ...] = ()
