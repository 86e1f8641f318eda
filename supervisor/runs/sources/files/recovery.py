"""Rows with more cells than columns, because free text held the separator.

Every way to group the cells into the columns is tried. A way counts if each value fits its column, and if no other
way leaves fewer columns blank. The row is recovered only if all the ways that count agree on what the run cost.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from supervisor.runs.sources.files import cells, dates
from supervisor.runs.sources.files.columns import FRACTIONS, TIMES, ColumnRole

MOST_SPARE = 200
_RESOURCES = (ColumnRole.TRES, ColumnRole.ASKED)
_FREE = (None, ColumnRole.NAME)

# What matters in one reading of a row, and the cells that give it.
Readings = dict[tuple[object, ...], tuple[str, ...]]


def _job_id(text: str) -> None:
    if not cells.JOB_ID.fullmatch(text):
        raise ValueError(text)


def _is_unlimited(text: str) -> bool:
    return text.lower().startswith(("unlimited", "partition"))


_READERS: dict[ColumnRole, Callable[[str], object]] = {
    **dict.fromkeys(TIMES, dates.moment),
    **dict.fromkeys((*FRACTIONS, ColumnRole.GPUS), cells.number),
    **dict.fromkeys(_RESOURCES, cells.tres_gpus),
    ColumnRole.RAW_JOB: _job_id,
    ColumnRole.ELAPSED: lambda text: cells.duration(text, slurm=True),
    ColumnRole.STATE: cells.state,
    ColumnRole.EXIT: cells.exit_code,
    ColumnRole.LIMIT: lambda text: _is_unlimited(text) or cells.duration(text, slurm=True),
    ColumnRole.LIMIT_MINUTES: lambda text: _is_unlimited(text) or int(text),
}


@lru_cache(maxsize=8192)
def fits_column(role: ColumnRole | None, text: str) -> bool:
    if role not in _READERS or role is None:
        return True
    if cells.is_blank(text):
        return role is not ColumnRole.STATE
    try:
        _READERS[role](text)
    except cells.Ambiguous:
        return True
    except ValueError:
        return False
    return True


class Regrouper:
    """Regroups one file's rows. A space as `separator` means sacct's table, where an empty cell leaves no trace."""

    def __init__(self, names: tuple[str, ...], found: dict[ColumnRole, int], separator: str, slurm: bool) -> None:
        by_column = {index: role for role, index in found.items()}
        self.roles = [by_column.get(index) for index in range(len(names))]
        if slurm:
            self.roles = [ColumnRole.RAW_JOB if role is ColumnRole.JOB else role for role in self.roles]
        self.separator, self.is_sacct = separator, slurm
        self.spans = [self._span(role, name, slurm) for role, name in zip(self.roles, names, strict=True)]
        self.wide = [index for index, span in enumerate(self.spans) if span != (1, 1)]

    def _span(self, role: ColumnRole | None, name: str, slurm: bool) -> tuple[int, int]:
        """The fewest and the most cells that a column can take."""
        spaced, commas = self.separator == " ", self.separator == ","
        fewest = (
            0
            if spaced and role in (*_FREE, *_RESOURCES, ColumnRole.GRES, ColumnRole.LIMIT, ColumnRole.LIMIT_MINUTES)
            else 1
        )
        worded = re.search("comment|line|dir|constraint|extra|std|wckey|reason|container", name, re.IGNORECASE)
        if role is ColumnRole.NAME or (role is None and name and (worded or commas or not slurm)):
            return fewest, MOST_SPARE
        if commas and role in _RESOURCES:
            return fewest, MOST_SPARE
        if spaced and role is ColumnRole.STATE:
            return fewest, 3
        return fewest, 2 if commas and role in FRACTIONS else 1

    def regroup(self, parts: list[str]) -> list[str]:
        count, width = len(parts), len(self.roles)
        if (
            len(self.wide) == 1
            and self.roles[at := self.wide[0]] is ColumnRole.NAME
            and count > width
            and self.is_sacct
        ):
            end = at + count - width + 1
            return [*parts[:at], self.separator.join(parts[at:end]), *parts[end:]]
        readings = self._readings(parts) if count - width < MOST_SPARE else {}
        if len(readings) == 1:
            return list(next(iter(readings.values())))
        why = "more than one way to read it is possible, so it is ambiguous" if readings else "they do not fit them"
        fix = "Export it with sacct -P" if self.separator == " " else f"Quote the text that holds `{self.separator}`"
        raise ValueError(f"it has {count} cells for {width} columns, and {why}. {fix}")

    def _readings(self, parts: list[str]) -> Readings:
        reached: dict[int, Readings] = {0: {(): ()}}
        needed = sum(fewest for fewest, _ in self.spans)
        room = sum(most for _, most in self.spans)
        for role, (fewest, most) in zip(self.roles, self.spans, strict=True):
            needed, room = needed - fewest, room - most
            following: dict[int, Readings] = {}
            for at, readings in reached.items():
                for end in range(max(at + fewest, len(parts) - room), min(at + most, len(parts) - needed) + 1):
                    text = self.separator.join(parts[at:end]).strip()
                    if fits_column(role, text):
                        _extend(following.setdefault(end, {}), readings, _meaning(role, text), text)
            reached = following
        return reached.get(len(parts), {})


def _meaning(role: ColumnRole | None, text: str) -> object:
    if role in _FREE or cells.is_blank(text):
        return None
    if role in _RESOURCES:
        return tuple(re.findall(r"gres/gpu[:=][^,]*", text))
    return cells.state(text) if role is ColumnRole.STATE else text


def _extend(into: Readings, readings: Readings, meaning: object, text: str) -> None:
    """Two readings are enough to know that a row is ambiguous."""
    for meanings, texts in readings.items():
        longer = meanings if meaning is None else (*meanings, (len(texts), meaning))
        filled = len(next(iter(into), ()))
        if len(longer) > filled:
            into.clear()
        if len(longer) >= filled and len(into) < 2:
            into.setdefault(longer, (*texts, text))
