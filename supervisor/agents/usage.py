"""A CLI's model calls: what they used, what they may use, and why they were not served."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from supervisor.agents.loose_json import dig, number, text
from supervisor.model.amounts import Amounts

COUNTS = ("input", "output", "cache_read", "cache_write")


class ModelUsage(Struct, frozen=True):
    """`input` includes the cached tokens, and `output` the reasoning. All reports of one call share its `id`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    model: str = ""
    id: str = ""
    dollars: float | None = None  # as the CLI reports it
    is_total: bool = False  # it sums up a session's calls
    in_flight: bool = False  # a later report of this call will have its full count

    @property
    def tokens(self) -> int:
        return self.input + self.output

    def since(self, earlier: "ModelUsage") -> "ModelUsage":
        counts = {name: max(0, getattr(self, name) - getattr(earlier, name)) for name in COUNTS}
        return replace(self, **counts, dollars=self.dollars and max(0, self.dollars - (earlier.dollars or 0)))


def usage_of(counts: Any, names: tuple[str, ...], model: object = "", id: object = "") -> list[ModelUsage]:
    """One ModelUsage, or none if `counts` has none of the `names`, which are in the order of the fields."""
    values = [number(dig(counts, name)) for name in names]
    if all(value is None for value in values):
        return []
    input, output, cache_read, cache_write = (int(value or 0) for value in (*values, 0, 0, 0)[:4])
    return [ModelUsage(input, output, cache_read, cache_write, text(model), text(id))]


def tokens_of(usages: Iterable[ModelUsage]) -> int:
    return sum(usage.tokens for usage in usages)


class Tally:
    """Each call once, however often and wherever it was reported."""

    def __init__(self) -> None:
        self.calls: dict[object, ModelUsage] = {}
        self.totals: dict[object, ModelUsage] = {}

    def add(self, usage: ModelUsage, place: object) -> None:
        """`place` tells apart the reports that have no id."""
        known, key = self.totals if usage.is_total else self.calls, usage.id or place
        if before := known.get(key):
            usage = replace(
                usage,
                **{name: max(getattr(usage, name), getattr(before, name)) for name in COUNTS},
                model=usage.model or before.model,
                dollars=max((each.dollars for each in (usage, before) if each.dollars is not None), default=None),
                in_flight=usage.in_flight and before.in_flight,
            )
        known[key] = usage


class TurnAllowance:
    """The tokens and dollars that one turn may use. `cap` may change while it runs."""

    def __init__(self, cap: Amounts, on_use: Callable[[Amounts], None] = lambda used: None) -> None:
        self.cap, self.on_use = cap, on_use
        self.spent = Amounts()  # by the turn's commands that have ended
        self.seen = Amounts()  # by the one that is running too

    @property
    def left(self) -> Amounts:
        return Amounts.of({unit: cap - self.spent[unit] for unit, cap in self.cap.stated().items()})


class ServiceFault(Struct, frozen=True):
    """The model did not serve the CLI. A quota or an outage `passes`, and a missing login does not."""

    passes: bool
    reset: float | None = None  # when the quota comes back


def fault_of_status(status: object) -> ServiceFault | None:
    """By the HTTP status of the model's API. Any other refusal is about the request."""
    if status in (401, 403):
        return ServiceFault(passes=False)
    return ServiceFault(passes=True) if status in (402, 408, 429, *range(500, 600)) else None
