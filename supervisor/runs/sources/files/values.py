"""Reading a cell with the help of the rest of its file, which may settle what `01/02/2025` or `1.250` means."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from supervisor.model.records import Setting
from supervisor.runs.sources.files import cells, columns, dates
from supervisor.runs.sources.files.columns import ColumnRole
from supervisor.runs.sources.files.layout import Layout, RawRow, RunRow

T = TypeVar("T")


class Hints(Struct, frozen=True):
    """What the user says about a file. `saved` is when it was written, and so when its running jobs were seen."""

    columns: tuple[str, ...] = ()
    gpus: float | None = None
    dates: str = ""
    decimal: str = ""
    saved: float = 0
    metrics: tuple[str, ...] = ()  # the columns of a W&B export that are metrics


class Values:
    """Reads one file's cells. `layout` belongs to the line that `row` was last given."""

    def __init__(self, lines: Iterable[RawRow], hints: Hints, usual_mark: str) -> None:
        self.lines, self.hints, self.usual_mark = lines, hints, usual_mark
        self.layouts: dict[tuple[str, ...], Layout] = {}
        self.layout = Layout(())
        self._tracking: set[str] = set()
        self._unsearched = iter(lines)

    def row(self, line: RawRow) -> RunRow:
        if line.names is not self.layout.names:
            self.layout = self._layout(line.names)
        return self.layout.row(line)

    def _layout(self, names: tuple[str, ...]) -> Layout:
        if names not in self.layouts:
            self.layouts[names] = Layout(names)
        return self.layouts[names]

    def read(self, role: ColumnRole, text: str, reader: Callable[[str], T]) -> T:
        """Read a cell. An error names its column and its text."""
        try:
            return reader(text)
        except ValueError as error:
            raise type(error)(f"{self.layout.name_of(role)} `{text[:60]}` {error}") from None

    def time(self, role: ColumnRole, text: str) -> float | None:
        if not text or text == "0":
            return None
        try:
            return dates.moment(text)
        except ValueError:
            return self.read(role, text, lambda text: dates.moment(text, self.hints.dates or self._day_order))

    def number(self, role: ColumnRole, text: str) -> float:
        try:
            return cells.number(text)
        except ValueError:
            return self.read(role, text, lambda text: cells.number(text, self._mark_for(text)))

    def amount(self, role: ColumnRole, text: str, most: float) -> float:
        if not 0 <= (value := self.number(role, text)) <= most:
            name = self.layout.name_of(role)
            raise ValueError(f"{name} `{text[:60]}` is {'negative' if value < 0 else 'too large'}")
        return value

    def config(self, line: RawRow) -> dict[str, Setting]:
        texts = ((key, line.cells[index].strip()) for key, index in self.layout.config.items())
        return {key: self.setting(text) for key, text in texts if text not in ("", "-")}

    def setting(self, text: str) -> str:
        is_fraction = text.lower().strip("0123456789e+-") == ","
        return text.replace(",", ".") if is_fraction and self._mark_for(text) == "," else text

    def metrics(self, line: RawRow) -> dict[str, float]:
        found = {}
        for key, index in self.layout.metrics.items():
            text = line.cells[index].strip()
            if cells.is_not_finite(text):
                found[key] = math.nan
            elif not cells.is_blank(text):
                try:
                    found[key] = cells.number(text, self._mark_for(text))
                except ValueError as error:
                    raise ValueError(f"{line.names[index]} `{text[:60]}` {error}") from None
        return found

    def column_cells(self, roles: Sequence[ColumnRole], extras: bool = False) -> Iterable[str]:
        for line in self.lines:
            layout = self._layout(line.names)
            indexes = [layout.roles[role] for role in roles if role in layout.roles]
            indexes += layout.days.values() if ColumnRole.START in roles else []
            indexes += [*layout.metrics.values(), *layout.config.values()] if extras else []
            yield from (line.cells[index].strip() for index in indexes if not line.fault)

    @cached_property
    def _day_order(self) -> str:
        orders = set(map(dates.day_order, self.column_cells(columns.TIMES))) - {""}
        return orders.pop() if len(orders) == 1 else ""

    def _mark_for(self, text: str) -> str:
        """The decimal mark. In a format that usually has points, `1.250` needs no proof, but `1,250` does."""
        return self.hints.decimal or self._mark or ("" if "," in text else self.usual_mark)

    @cached_property
    def _mark(self) -> str:
        texts = self.column_cells((*columns.FRACTIONS, ColumnRole.GPUS), extras=self.usual_mark != ".")
        marks = {cells.decimal_mark(text) for text in texts if not text.strip("0123456789.,-")} - {""}
        return marks.pop() if len(marks) == 1 else ""

    def tracks_gpus(self, cluster: str) -> bool:
        """A cluster that does not account for GPUs shows none on any job, which is not the same as using none."""
        while cluster not in self._tracking and (line := next(self._unsearched, None)):
            if not line.fault:
                row = self._layout(line.names).row(line)
                if re.search("gres/gpu=|gpu:", f"{row.tres} {row.asked} {row.gres}"):
                    self._tracking.add(row.cluster)
        return cluster in self._tracking
