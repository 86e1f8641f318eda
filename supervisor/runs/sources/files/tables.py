"""Finding the header of a table in text, and cutting its lines into cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from supervisor.model.errors import Unreadable
from supervisor.parsing.escape import one_line
from supervisor.runs.sources.files import columns, wandb_export
from supervisor.runs.sources.files.columns import ColumnRole
from supervisor.runs.sources.files.layout import RawRow
from supervisor.runs.sources.files.recovery import Regrouper, fits_column

SEPARATORS = ("|", "\t", ";", ",", " ")
MOST_TITLE_LINES = 50
MOST_LINES_IN_A_CELL = 50
_RULE = re.compile(r"[\s|;,:+=\"-]*")
_DASHES = re.compile(r" *-+( +-+)+ *")
_TOTAL = re.compile(r"[\s|;,\"]*(grand total|totals?|sum|summe|gesamt):?\"?\s*[|;,\t]", re.IGNORECASE)
_EXPORT = f"sacct -X -D -P -o {columns.SACCT_FORMAT}"


class Table:
    """The rows under a header, which can be read more than once. A row that cannot be cut has a `fault`."""

    def __init__(self, lines: list[str], given: tuple[str, ...]) -> None:
        self.lines = lines
        self.first, self.separator, self.names = _find_header(lines, bool(given)) or _without_header(lines, given)
        self.header = lines[self.first - 1].strip() if self.first else None
        if given and self.first and self.separator and len(given) == len(self.names):
            self.names = given
        rule = lines[self.first] if self.separator == " " and self.first < len(lines) else ""
        self.grid = _Grid(rule) if _DASHES.fullmatch(rule) and len(rule.split()) == len(self.names) else None
        self._use(self.names)
        names = wandb_export.renamed(self.names, (line.cells for line in self if not line.fault))
        self.is_from_wandb = names != self.names
        self._use(names)

    def _use(self, names: tuple[str, ...]) -> None:
        self.names, self.roles = names, columns.roles(names)
        if not columns.give_length(self.roles):
            raise _no_length(names)
        self.slurm = (ColumnRole.JOB in self.roles or ColumnRole.RAW_JOB in self.roles) and self.separator in "| "
        self.regrouper = Regrouper(self.names, self.roles, self.separator, self.slurm)
        # Rows may leave out trailing cells that say nothing about the run.
        self.fewest = len(self.names) - (not self.names[-1]) if self.slurm else max(self.roles.values()) + 1

    def __iter__(self) -> Iterator[RawRow]:
        at = self.first
        while at < len(self.lines):
            line, taken = self.lines[at], 1
            if not self._holds_no_run(line):
                try:
                    cells, taken = self._cut(at)
                    yield RawRow(at + 1, self.names, cells)
                except ValueError as error:
                    yield RawRow(at + 1, self.names, [], str(error))
            at += taken

    def _holds_no_run(self, line: str) -> bool:
        """Blank rows, rules, remarks, a header that is repeated and a row of totals."""
        if line.lstrip()[:1].isdigit():
            return False
        if _RULE.fullmatch(line) or line.strip().lstrip("\ufeff") == self.header or line.startswith(("sacct: ", "```")):
            return True
        if line.startswith("#") or _TOTAL.match(line):
            cells = [cell.strip(' "') for cell in line.split(self.separator)] + [""] * len(self.names)
            told = [role for role in (ColumnRole.START, ColumnRole.STATE, ColumnRole.TRES) if role in self.roles]
            if not told:
                return not line.startswith("#") or line.count(self.separator) + 1 < len(self.names)
            return not any((cell := cells[self.roles[role]]) and fits_column(role, cell) for role in told)
        return False

    def _cut(self, at: int) -> tuple[list[str], int]:
        """One row's cells, and how many lines they took."""
        line, width = self.lines[at], len(self.names)
        if self.separator == " ":
            return self.grid.cut(line) if self.grid else self.regrouper.regroup(line.split()), 1
        cells, taken = self._quoted(at) if '"' in line else (line.split(self.separator), 1)
        if len(cells) < self.fewest:
            return self._rejoined(at)
        if len(cells) > width:
            padded = not "".join(cells[width:]).strip() and self._is_padded(cells)
            return cells[:width] if padded else self.regrouper.regroup(cells), taken
        return cells + [""] * (width - len(cells)), taken

    def _is_padded(self, cells: list[str]) -> bool:
        """Whether empty cells at the end are mere padding, and not a last column that was pushed along."""
        last = len(self.names) - 1
        can_be_pushed = self.separator == "," and self.roles.keys() & columns.FRACTIONS
        return (
            not can_be_pushed
            and bool(self.names[last])
            and all(fits_column(r, cells[i]) for r, i in self.roles.items())
        )

    def _quoted(self, at: int) -> tuple[list[str], int]:
        """A spreadsheet quotes cells. sacct does not, so there a quotation mark is only part of a name."""
        plain = self.lines[at].split(self.separator)
        rest = (line + "\n" for line in self.lines[at : at + MOST_LINES_IN_A_CELL])
        reader = csv.reader(rest, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            return [cell.strip().strip('"') for cell in plain], 1
        swallows_a_row = reader.line_num > 1 and len(plain) >= len(self.names) and not self._is_short(at + 1)
        return (plain, 1) if swallows_a_row or len(cells) < self.fewest <= len(plain) else (cells, reader.line_num)

    def _is_short(self, at: int) -> bool:
        return at < len(self.lines) and self.lines[at].count(self.separator) + 1 < self.fewest

    def _rejoined(self, at: int) -> tuple[list[str], int]:
        """A row that a line break in free text has split."""
        text, taken = self.lines[at], 1
        while taken < MOST_LINES_IN_A_CELL and self._is_short(at + taken):
            text, taken = f"{text} {self.lines[at + taken]}", taken + 1
            if len(cells := text.split(self.separator)) >= len(self.names):
                return self.regrouper.regroup(cells), taken
        count = self.lines[at].count(self.separator) + 1
        raise ValueError(f"it has {count} cell{'s' * (count > 1)} for {len(self.names)} columns")


def _no_length(names: tuple[str, ...]) -> Unreadable:
    return Unreadable(
        f"No column says how long each run took (the columns are {one_line(', '.join(filter(None, names)), 300)}). "
        "It needs Elapsed, or start and end, or gpu_hours. From W&B, export the table of runs with Created and "
        f"Runtime. From Slurm, export with: {_EXPORT}"
    )


def _names(line: str, separator: str) -> tuple[str, ...]:
    if separator == " ":
        return tuple(line.split())
    try:
        return tuple(name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
    except csv.Error:
        return ()


def _find_header(lines: list[str], may_lack_one: bool) -> tuple[int, str, tuple[str, ...]] | None:
    """The line after the header, the separator and the names. Any title above the header names fewer columns."""
    best, most = None, (False, 1)
    for index, line in enumerate(islice(lines, MOST_TITLE_LINES)):
        if best and most[0] and re.search(r"\d", line):
            break
        for separator in SEPARATORS:
            names = _names(line, separator)
            found = columns.roles(names)
            is_prose = (
                separator == " " and not (ColumnRole.JOB in found or ColumnRole.RAW_JOB in found) and "  " not in line
            )
            # A job called `run` on a partition called `gpu` is still a row.
            is_data = any(name[:1].isdigit() and (":" in name or may_lack_one) for name in names)
            score = (columns.give_length(found), len(found))
            if score > most and not is_prose and not is_data and (len(found) > 1 or separator != " "):
                best, most = (index + 1, separator, names), score
    return best


def _without_header(lines: list[str], names: tuple[str, ...]) -> tuple[int, str, tuple[str, ...]]:
    if not names:
        first = _names(lines[0], ",")
        if len(first) > 1 and not any(name[:1].isdigit() or "|" in name or "=" in name for name in first):
            raise _no_length(first)
        raise Unreadable(
            "No header names its columns. If it was saved with sacct -n, pass the same list as to sacct -o, "
            "such as --columns JobID,Start,End,State,AllocTRES. A CSV file needs, for example: id,start,end,gpus"
        )
    sample = [line for line in islice(lines, MOST_TITLE_LINES) if line.strip()]
    fitting = (s for s in SEPARATORS if sum(line.count(s) + 1 >= len(names) for line in sample) * 2 > len(sample))
    separator = next(fitting, max("|;\t", key=sample[0].count) if re.search("[|;\t]", sample[0]) else " ")
    if separator == "," and all("  " in line for line in sample):
        separator = " "
    closed = separator != " " and all(
        line.endswith(separator) and line.count(separator) >= len(names) for line in sample
    )
    return 0, separator, (*names, "") if closed else names


class _Grid:
    """The columns of sacct's table, as its rule of dashes marks them."""

    def __init__(self, rule: str) -> None:
        spans = [match.span() for match in re.finditer("-+", rule)]
        self.cells = itemgetter(*(slice(start, end) for start, end in spans))
        self.gaps = itemgetter(*(slice(end, end + 1) for _, end in spans), slice(spans[-1][1], None))

    def cut(self, line: str) -> list[str]:
        """sacct pads by bytes, but a table that was saved again from an editor may be padded by characters."""
        if not line.isascii() and self._fits(data := line.encode()):
            return [cell.decode(errors="replace") for cell in self.cells(data)]
        if not self._fits(line):
            raise ValueError("it does not line up with the header. Export it with sacct -P")
        return list(self.cells(line))

    def _fits(self, line: str | bytes) -> bool:
        return not any(gap.strip() for gap in self.gaps(line))
