"""How long a row's run took."""

from functools import partial

from supervisor.model.records import State
from supervisor.runs.sources.files import cells, dates
from supervisor.runs.sources.files.columns import ColumnRole
from supervisor.runs.sources.files.layout import RunRow
from supervisor.runs.sources.files.values import Values

MOST_SECONDS = 20 * 365 * 86400
# Slurm lets a job run a little past its limit. A job that shows as far past it has in fact ended.
OVER_TIME = 3600


def seconds_taken(
    values: Values, row: RunRow, start: float | None, end: float | None, state: State, slurm: bool
) -> float | None:
    """Elapsed time outranks end minus start, which includes the time that a job was suspended."""
    if (row.minutes and row.seconds) or (row.hours and (row.minutes or row.seconds)):
        _require_one_length(values, row)
    if row.seconds:
        return values.amount(ColumnRole.SECONDS, row.seconds, MOST_SECONDS)
    if row.elapsed:
        try:
            elapsed = values.read(ColumnRole.ELAPSED, row.elapsed, partial(cells.duration, slurm=slurm))
            if slurm or row.tres or start is None or end is None or not _has_times(row):
                return elapsed
            return _checked_against_times(values, row, elapsed, end - start)
        except cells.Ambiguous:
            if not _has_times(row) and not row.gpu_hours:
                raise
    elif row.minutes:
        return values.amount(ColumnRole.MINUTES, row.minutes, MOST_SECONDS / 60) * 60
    elif row.hours:
        return values.amount(ColumnRole.HOURS, row.hours, MOST_SECONDS / 3600) * 3600
    if start is None:
        return None
    if not state.final and end is None:
        return max(0, values.hints.saved - start)
    if end is not None and end < start:
        raise ValueError(f"it ends ({row.end}) before it starts ({row.start})")
    return end - start if end is not None and _has_times(row) else None


def _checked_against_times(values: Values, row: RunRow, elapsed: float, span: float) -> float:
    """A spreadsheet shows 26 hours as 02:00:00, and a `walltime` may be what was asked for."""
    if elapsed > span + OVER_TIME and span >= 0:
        name = values.layout.name_of(ColumnRole.ELAPSED)
        raise ValueError(f"{name} `{row.elapsed}` is longer than from its start to its end. Remove the wrong column")
    return span if elapsed < 86400 <= span and abs(span % 86400 - elapsed) < 60 else elapsed


def _require_one_length(values: Values, row: RunRow) -> None:
    """Columns in two units must agree, but for rounding. 2 hours beside 30 minutes may be parts of one length."""
    texts = (
        (ColumnRole.HOURS, row.hours, 3600),
        (ColumnRole.MINUTES, row.minutes, 60),
        (ColumnRole.SECONDS, row.seconds, 1),
    )
    given = [(role, values.number(role, text) * unit, unit) for role, text, unit in texts if text]
    finest, length, _ = given[-1]
    for role, seconds, unit in given[:-1]:
        if seconds and abs(seconds - length) > unit / 10 + 60 * (unit == 60 and length >= 60):
            raise ValueError(f"its {role} and {finest} give different lengths. Keep the whole length in one column")


def _has_times(row: RunRow) -> bool:
    """Whether its start and end say how long it took, which two bare dates do not."""
    return bool(row.start and row.end) and (dates.has_clock(row.start) or dates.has_clock(row.end))


def start_and_end(
    start: float | None, end: float | None, seconds: float | None, is_final: bool
) -> tuple[float | None, float | None]:
    """Fill in a missing start or end from the other one and the length."""
    if seconds is None:
        return start, end
    if start is None:
        return None if end is None else end - seconds, end
    return start, end if end is not None and end >= start and is_final else start + seconds
