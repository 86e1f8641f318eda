"""What an issue's body says."""

from enum import StrEnum

from msgspec import Struct

from supervisor.model.amounts import Amounts


class Kind(StrEnum):
    CODE = "code"
    RUN = "run"
    STUDY = "study"
    PLAN = "plan"


FIELDS = {
    Kind.CODE: ("Goal", "Scope", "Acceptance", "Merge", "Budget"),
    Kind.RUN: ("Runs", "Budget", "Report"),
    Kind.STUDY: ("Question", "Arms", "Controlled", "Adaptable", "Criteria", "Budget", "Context"),
    Kind.PLAN: ("Goal", "Budget", "Context"),
}
GATED = {
    Kind.CODE: ("Goal", "Scope", "Acceptance", "Merge"),
    Kind.RUN: (),
    Kind.STUDY: ("Arms", "Controlled", "Adaptable"),
    Kind.PLAN: ("Goal",),
}
CRITERIA_LENGTH = 4000


class Problem(Struct, frozen=True):
    """Why a field cannot be read. `line` counts from 1 in the issue's body."""

    field: str
    line: int
    message: str


class Arm(Struct, frozen=True):
    name: str
    settings: tuple[tuple[str, str], ...]
    pluses: tuple[tuple[str, str], ...] = ()  # the keys that are written with Hydra's `+` or `++`, and with which


class Controlled(Struct, frozen=True, cache_hash=True):
    """`lr=3e-4` has one value. `seed in 1,2,3` has several, and `each` says that every arm needs them all."""

    key: str
    values: tuple[str, ...]
    each: bool = False
    why: str = ""


class Adaptable(Struct, frozen=True):
    key: str
    rule: str = ""


class Form(Struct, frozen=True):
    """An issue's fields, read as one kind.

    `fields` holds every field that the body names, even an empty one. Its text is normalised, so that line
    endings, blank lines and ticked boxes make no difference.
    """

    kind: Kind
    fields: dict[str, str] = {}
    problems: tuple[Problem, ...] = ()
    budget: Amounts = Amounts()
    scope: tuple[str, ...] = ()
    acceptance: tuple[str, ...] = ()  # its commands
    for_reviewer: tuple[str, ...] = ()  # its lines of prose
    agent_merges: bool = False
    runs: tuple[str, ...] = ()
    report: tuple[str, ...] = ()
    arms: tuple[Arm, ...] = ()
    controlled: tuple[Controlled, ...] = ()
    adaptable: tuple[Adaptable, ...] = ()
    from_outsider: bool = False  # its author can still edit it, so the commands under Runs are gated too

    @property
    def gated(self) -> dict[str, str]:
        """The text that `publish` approves."""
        names = GATED[self.kind] + ("Runs",) * self.from_outsider
        return {name: self.fields[name] for name in names if self.fields.get(name)}

    @property
    def criteria(self) -> str:
        """As much of a study's Criteria as a `publish` records."""
        return self.fields.get("Criteria", "")[:CRITERIA_LENGTH]

    @property
    def lacks_scope(self) -> bool:
        return self.kind is Kind.CODE and not self.scope

    def changed_from(self, approved: "Form") -> tuple[str, ...]:
        """The names of the gated fields that differ."""
        return tuple(name for name in FIELDS[self.kind] if self.gated.get(name) != approved.gated.get(name))
