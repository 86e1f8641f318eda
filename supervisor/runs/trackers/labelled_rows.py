"""A file that a user names, whose rows may be about different things, such as `train` and `test`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from supervisor.runs.outputs import as_metrics
from supervisor.runs.trackers.data_files import Row, read_rows
from supervisor.runs.trackers.tracker import Values

_STEP = re.compile(r"(.*[_./ -])?(epoch|step|timestep|iter|iteration|it|round|episode|update)s?", re.IGNORECASE)
_SPLIT = re.compile(r"(?<![a-z])(train|test|val(?:id|idation)?|eval(?:uation)?|dev|h[eo]ld.?out)(?:ing)?(?![a-z])")
_NUMBERED = re.compile(r"(fold|seed|class|label|task|split|trial|run)([_ ](id|idx|index))?", re.IGNORECASE)
_REMARK = re.compile(r"(.*[_. ])?(msg|message|status|best|improved)", re.IGNORECASE)
_NO_LABEL = re.compile(
    r"([\[{]|tensor\().*|.*(\d:\d\d|\d{4}[-/]\d\d).*|DEBUG|INFO|WARN(ING)?|ERROR|(?i:none|null|n/?a|-+)"
    r"|[-+]?\d[\d.,e+ -]*(%|[a-z]+/s|s/[a-z]+|([dhms]|ms|[KMG]i?B)[\d hms.]*)?"
)


def read_labelled(path: Path, earlier: int = 0) -> Values:
    """A key that stands under several labels is named after each, as in `test/acc`. Of each, the last value counts.

    The first `earlier` bytes hold the rows of other runs.
    """
    rows = read_rows(path, earlier)
    columns = _label_columns(rows)
    labels = ["/".join(_label(row, name) for name in columns if name in row.cells) for row in rows]
    under: dict[str, set[str]] = defaultdict(set)
    for row, label in zip(rows, labels, strict=True):
        for key in _measures(row):
            under[key].add(label)
    return {
        f"{label}/{key}" if label and len(under[key]) > 1 else key: value
        for row, label in zip(rows, labels, strict=True)
        for key, value in row.values.items()
    }


def _measures(row: Row) -> Iterator[str]:
    return (key for key in as_metrics(row.values) if not isinstance(row.values[key], bool) and not _counts_rows(key))


@lru_cache(maxsize=4096)
def _counts_rows(key: str) -> bool:
    return bool(_STEP.fullmatch(key) or _NUMBERED.fullmatch(key))


def _label_columns(rows: list[Row]) -> list[str]:
    """Text beside a count of steps, such as a checkpoint's name, is a label only if a step has several rows."""
    rows = [row for row in rows if any(_measures(row))]
    names = dict.fromkeys(name for row in rows for name, cell in row.cells.items() if _could_label(name, cell))
    stretches = {name: [text for text, _ in groupby(str(row.cells.get(name)) for row in rows)] for name in names}
    splits = [name for name in names if _are_splits(stretches[name])]
    varying = [name for name in names if name in splits or (len(stretches[name]) > 1 and not _REMARK.fullmatch(name))]
    steps = list(filter(_STEP.fullmatch, {name for row in rows for name in row.cells}))
    if steps and _tell_apart(steps + splits, rows):
        return splits
    # A word among numbers may be a value that failed, as in `0.9, error`, or a label, as in `1, 5, all`.
    numbers = {name: _numbers_in(name, rows) for name in varying}
    worded = [name for name in varying if not numbers[name]]
    if _tell_apart(steps + worded, rows):
        return worded
    return [name for name in varying if all(number.is_integer() for number in numbers[name])]


def _tell_apart(columns: list[str], rows: list[Row]) -> bool:
    places = [(key, *(str(row.cells.get(name)) for name in columns)) for row in rows for key in _measures(row)]
    return len(set(places)) == len(places)


def _numbers_in(name: str, rows: list[Row]) -> list[float]:
    cells = (row.values.get(name) for row in rows if not _counts_rows(name))
    return [number for cell in cells if not isinstance(cell, bool) for number in as_metrics({name: cell}).values()]


def _could_label(name: str, cell: object) -> bool:
    """Not a list, a time, an amount, a log's level or a word for no value."""
    is_a_word = isinstance(cell, str) and bool(cell) and not _NO_LABEL.fullmatch(cell)
    return is_a_word or isinstance(cell, bool) or bool(_NUMBERED.fullmatch(name))


def _are_splits(stretches: list[str]) -> bool:
    """Training that takes turns with something else is a split. After `warmup`, or before `done`, it is a stage."""
    named = (_SPLIT.search(text.lower()) for text in stretches)
    turns = [split for split, _ in groupby(found[1] if found else "" for found in named)]
    return len(turns) > 1 and (turns.count("train") > 1 or not set(turns) <= {"train", ""})


def _label(row: Row, name: str) -> str:
    text = str(row.cells[name])
    return text if isinstance(row.cells[name], str) and text.lower() not in ("true", "false") else f"{name}_{text}"
