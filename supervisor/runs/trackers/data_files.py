"""A JSON, JSON Lines, YAML or CSV file as one value for each dotted key. Of a history, the last value counts."""

import base64
import csv
import io
import json
import re
import struct
from contextlib import suppress
from itertools import pairwise, takewhile, zip_longest
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from supervisor.parsing.encoding import decode
from supervisor.runs.outputs import flatten
from supervisor.runs.sources.files import cells
from supervisor.runs.trackers.tracker import Values

MOST_FILE_BYTES = 100 << 20
_KEY_COLUMNS = ("metric", "name", "key", "param", "parameter", "setting")
_NUMPY_TYPES = {"f8": "d", "f4": "f", "f2": "e", "i8": "q", "i4": "i", "b1": "?"}
_NO_VALUE = ("", "NA", "N/A")
_NUMBER = re.compile(r"[-+−]?(nan|inf|[.,]?\d[\d.,' ]*+(e[-+]?\d++)?%?)", re.IGNORECASE)


class Row(Struct, frozen=True):
    """`cells` also has what stands beside the values: pandas' index, or the `split` of `split,metric,value`."""

    values: Values
    cells: Values


class _Loader(yaml.SafeLoader):
    """Takes the tags of Python objects, which `yaml.dump` writes, as the plain data under them."""


def _plain(loader: Any, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if not isinstance(node, yaml.SequenceNode):
        return node.value or None
    items = loader.construct_sequence(node, deep=True)
    with suppress(LookupError, TypeError, ValueError, struct.error):
        if tag.endswith(":collections.OrderedDict"):
            return dict(*items)
        if tag.endswith("core.multiarray.scalar"):
            dtype, data = items
            layout = dtype["state"][1].replace("|", "=") + _NUMPY_TYPES[dtype["args"][0]]
            return struct.unpack(layout, base64.b64decode(data))[0]
    return items


_Loader.add_multi_constructor("", _plain)
for _tag in ("timestamp", "binary", "set"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: _plain(loader, "", node))


def load(path: Path, size: int | None = None) -> Any:
    """The file, or its first `size` bytes. Raises OSError, or ValueError with the file's name."""
    try:
        if path.stat().st_size > MOST_FILE_BYTES:
            raise ValueError(f"it is larger than {MOST_FILE_BYTES >> 20} MB")
        text = decode(path.read_bytes()[:size]).replace("\xa0", " ")
        match path.suffix.lower():
            case ".yaml" | ".yml":
                return yaml.load(text, _Loader) or {}
            case ".csv" | ".tsv":
                return _rows(text)
            case suffix if "json" not in suffix and re.match(r"[^{\[\n]*[,;\t]", text.lstrip()):
                return _rows(text)
        return _json(text)
    except (ValueError, yaml.YAMLError, csv.Error, RecursionError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from None


def read_values(path: Path) -> Values:
    return {key: value for row in read_rows(path) for key, value in row.values.items()}


def read_rows(path: Path, earlier: int = 0) -> list[Row]:
    """If rows were added after the first `earlier` bytes, only those."""
    rows = _as_list(load(path))
    if not all(isinstance(row, dict | Row) for row in rows):
        raise ValueError(f"{path}: it does not hold names with their values")
    with suppress(ValueError):
        rows = (earlier and rows[len(_as_list(load(path, earlier))) :]) or rows
    return [row if isinstance(row, Row) else Row(values := flatten(row), values) for row in rows]


def _as_list(data: Any) -> list[Any]:
    return data if isinstance(data, list) else [data]


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        return [json.loads(line) for line in text.split("\n") if line.strip()]


def _rows(text: str) -> list[Row]:
    """A column for each key, or the two columns `metric,value`."""
    first = next((line for line in text.splitlines() if line.strip(" ,;\t")), "")
    separator = max(",;\t", key=first.count)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    table = [[cell.strip() for cell in row] for row in reader if "".join(row).strip()]
    # A row of titles may stand above `metric,value`, and a script that appends may write its header again.
    above = takewhile(lambda row: not any(map(_is_number, row)), table)
    names, *rows = table[next((at for at, row in enumerate(above) if _pair_columns(row)), 0) :] or [[]]
    rows = [row for row in rows if row != names]
    # pandas gives its index, in the first column, no name.
    if any(cell and not name for row in rows for name, cell in zip_longest(names[1:], row[1:])):
        raise ValueError("a row has more cells than the first line has names. Start the file with its header")
    if any(isinstance(_cell(name, ""), float) for name in names if name):
        raise ValueError("its first line holds a number. Start the file with a header, such as `metric,value`")
    if len(set(filter(None, names))) < len([*filter(None, names)]):
        raise ValueError("two of its columns have the same name")
    mark = "." if separator == "," else ""
    marks = {cells.decimal_mark(cell) for row in rows for cell in row if not cell.strip("0123456789.,-")} - {""}
    mark = marks.pop() if len(marks) == 1 else mark or ("" if any("," in "".join(row) for row in rows) else ".")
    if columns := _pair_columns(names):
        at, value = columns
        rows = [row for row in rows if len(row) > max(at, value) and row[value]]
        return [Row({row[at]: _cell(row[value], mark)}, _beside(names, row, columns)) for row in rows]
    if rows and _could_be_a_header(rows[0], rows[1:]):
        raise ValueError("its first two lines could each be the header. Keep only the one that names the columns")
    if any(_is_another_header(row, names, below) for row, below in pairwise(rows)):
        raise ValueError("it has a second, different header. Keep one table in the file")
    empty = _NO_VALUE if len(rows) > 1 else ("",)
    pairs = ([(name, cell) for name, cell in zip(names, row, strict=False) if cell not in empty] for row in rows)
    found = ({name: _cell(cell, mark) if name else cell for name, cell in each} for each in pairs)
    return [Row({name: cell for name, cell in each.items() if name}, each) for each in found]


def _beside(names: list[str], row: list[str], pair: tuple[int, int]) -> Values:
    others = (each for at, each in enumerate(zip(names, row, strict=False)) if at not in pair)
    return {name: int(cell) if cell.isdecimal() else cell for name, cell in others if cell}


def _pair_columns(names: list[str]) -> tuple[int, int] | None:
    """Where the keys and the values are, under a header such as `metric,value`."""
    if names == ["", "0"]:  # a Series of pandas
        return 0, 1
    lower = [name.lower() for name in names]
    key = next((name for name in lower if name in _KEY_COLUMNS), None)
    return (lower.index(key), lower.index("value")) if key and "value" in lower else None


def _could_be_a_header(row: list[str], below: list[list[str]]) -> bool:
    """It holds no number, and has a word above one."""
    pairs = (pair for each in below for pair in zip(row, each, strict=False))
    return not any(map(_is_number, row)) and any(word not in _NO_VALUE and _is_number(cell) for word, cell in pairs)


def _is_another_header(row: list[str], names: list[str], below: list[str]) -> bool:
    """A script that appends to its file may have changed its columns."""
    if not _could_be_a_header(row, [below]):
        return False
    words = set(row).difference(_NO_VALUE)
    return not words.isdisjoint(names) or (len(words) == len(row) > 1 and all(map(_is_number, below)))


def _is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _cell(text: str, mark: str) -> Any:
    if text.lower().lstrip("+-") in ("nan", "inf"):
        return float(text)
    with suppress(ValueError):
        return int(text)
    try:
        return cells.number(text, mark)
    except cells.Ambiguous:
        raise ValueError(f"`{text}` is ambiguous: its mark could be decimal or thousands") from None
    except ValueError:
        return text
