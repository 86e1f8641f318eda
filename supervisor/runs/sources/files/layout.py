"""A line of an export, and its cells sorted by what they mean."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

from supervisor.runs.sources.files import cells, columns, dates
from supervisor.runs.sources.files.columns import ColumnRole


class RawRow(NamedTuple):
    """A row's cells, or why it has none. `place` is its line in the file."""

    place: int
    names: tuple[str, ...]
    cells: Sequence[str]
    fault: str = ""


class RunRow(Struct, gc=False):
    """Cells in the order of `ColumnRole`. One that is missing or blank is empty."""

    job: str
    raw_job: str
    id: str
    cluster: str
    name: str
    submit: str
    start: str
    end: str
    elapsed: str
    seconds: str
    minutes: str
    hours: str
    gpu_hours: str
    gpus: str
    tres: str
    gres: str
    asked: str
    state: str
    exit: str
    limit: str
    limit_minutes: str
    may_end_next_day: bool = False


class Layout:
    """Where each role is among these column names."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self.roles = columns.roles(names)
        self.config, self.metrics = columns.extras(names, metrics=False), columns.extras(names, metrics=True)
        self.tags = columns.tags(names)
        self.duplicates, self.days = columns.duplicates(names), columns.days(names)
        self._pick = itemgetter(*(self.roles.get(role, -1) for role in ColumnRole))

    def name_of(self, role: ColumnRole) -> str:
        return self.names[self.roles[role]]

    def row(self, line: RawRow) -> RunRow:
        stripped = list(map(str.strip, line.cells))
        texts = [*map(cells.BLANK.get, stripped, stripped), ""]
        for first, *others in self.duplicates:
            if any(texts[other] != texts[first] for other in others):
                raise ValueError(f"two columns are called {self.names[first]}, and they differ. Remove one")
        row = RunRow(*self._pick(texts))
        if ColumnRole.START in self.days:
            first_day = texts[self.days[ColumnRole.START]]
            last_day = texts[self.days.get(ColumnRole.END, -1)]
            if dates.is_time_of_day(row.start):
                row.start = f"{first_day} {row.start}"
            if dates.is_time_of_day(row.end):
                row.end, row.may_end_next_day = f"{last_day or first_day} {row.end}", not last_day
        return row
