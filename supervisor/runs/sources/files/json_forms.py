"""`sacct --json` and JSON Lines, as rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from supervisor.model.errors import Unreadable
from supervisor.runs import outputs
from supervisor.runs.sources.files import columns
from supervisor.runs.sources.files.columns import ColumnRole
from supervisor.runs.sources.files.layout import RawRow

_NO_VALUE = 0xFFFFFFFE
_SACCT_NAMES = (*columns.SACCT_FORMAT.replace("Timelimit", "TimelimitRaw").split(","), "ReqTRES")
_LIST = re.compile(r'\A\s*\[|"(?:jobs|runs)"\s*:\s*\[')
# Between records: white space, commas, remarks, and the fence of a pasted block.
GAP = re.compile(r"(?>(?:[\s,]++|(?:#|//|```).*+)*)")


def json_rows(text: str) -> list[RawRow]:
    """The rows of JSON Lines, of a list of runs, or of one or more documents from sacct."""
    listed = _LIST.search(text, 0, 1 << 20)
    shapes: dict[tuple[str, ...], tuple[str, ...]] = {}
    rows = []
    for place, record in _Records(text).each(bool(listed)):
        try:
            names, cells = _sacct_job(record) if _is_sacct(record) else _run(record)
            rows.append(RawRow(place, shapes.setdefault(names, names), cells))
        except ValueError as error:
            rows.append(RawRow(place, (), [], str(error)))
        except (TypeError, AttributeError, KeyError):
            rows.append(RawRow(place, (), [], "it is not a job as sacct --json writes one"))
    return rows


class _Records:
    """Parses one record at a time, so that each has its line number and only one of sacct's large jobs is held."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self.line = text, 0, 1
        self.decoder = json.JSONDecoder(strict=False)

    def each(self, listed: bool) -> Iterator[tuple[int, Any]]:
        if listed and self._peek() == "[":
            yield from self._items()
        while self._peek():
            if listed:
                yield from self._document()
            else:
                yield self.line, self._value()

    def _document(self) -> Iterator[tuple[int, Any]]:
        """The records in its list. An object with no such list is a record itself."""
        line, is_listing = self.line, False
        rest: dict[str, Any] = {}
        self._take("{")
        while self._peek() != "}":
            key = self._value()
            self._take(":")
            if key in ("jobs", "runs") and self._peek() == "[":
                is_listing = True
                yield from self._items()
            else:
                rest[str(key)] = self._value()
        self._take("}")
        if (errors := rest.get("errors")) and (is_listing or "meta" in rest):
            raise Unreadable(f"sacct reported an error, so its list may be short: {json.dumps(errors)[:200]}")
        if not is_listing:
            yield line, rest

    def _items(self) -> Iterator[tuple[int, Any]]:
        self._take("[")
        while self._peek() != "]":
            yield self.line, self._value()
        self._take("]")

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def _peek(self) -> str:
        """The next character that means something, or "" at the end."""
        gap = GAP.match(self.text, self.at)
        self._move(gap.end() if gap else self.at)
        return self.text[self.at : self.at + 1]

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise Unreadable(f"line {self.line}: it is not valid JSON (expected `{mark}`).")
        self.at += 1

    def _value(self) -> Any:
        self._peek()
        try:
            value, end = self.decoder.raw_decode(self.text, self.at)
        except (ValueError, RecursionError) as error:
            why = getattr(error, "msg", "too deep or too large").removesuffix(" at").removesuffix(" starting")
            raise Unreadable(f"line {self.line}: the record there is not valid JSON ({why}).") from None
        self._move(end)
        return value


def _text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    return "" if value is None else str(value)


def _run(record: Any) -> tuple[tuple[str, ...], list[str]]:
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    flat = {
        key: "null" if value is None and "." in key else _text(value) for key, value in outputs.flatten(record).items()
    }
    names = list(flat)
    roles = columns.roles(tuple(names))
    if (
        ColumnRole.ELAPSED in roles
        and names[roles[ColumnRole.ELAPSED]] == "elapsed"
        and type(record["elapsed"]) in (int, float)
    ):
        names[roles[ColumnRole.ELAPSED]] = "elapsed_seconds"
    return tuple(names), list(flat.values())


def _is_sacct(record: Any) -> bool:
    return isinstance(record, dict) and "job_id" in record and isinstance(record.get("time"), dict)


def _number(value: Any) -> int | None:
    """From 23.02 on, a number may be wrapped as {set, infinite, number}."""
    if type(value) is int and value < _NO_VALUE:
        return value
    if isinstance(value, dict):
        value = value.get("number") if value.get("set", True) and not value.get("infinite") else None
    if value is None:
        return None
    return None if (number := int(value)) in (_NO_VALUE, _NO_VALUE + 1) else number


def _resources(entries: Any) -> str:
    counted = ((entry, _number(entry.get("count"))) for entry in entries or ())
    gpus = (
        f"gres/{entry['name']}={count}" if entry["type"] == "gres" else "cpu=1"
        for entry, count in counted
        if count is not None and count >= 0
    )
    return ",".join(dict.fromkeys(gpus))


def _shown_id(job: dict[str, Any]) -> str:
    """The id as sacct's tables show it."""
    array, het = job.get("array") or {}, job.get("het") or {}
    if (leader := _number(array.get("job_id"))) and (task := _number(array.get("task_id"))) is not None:
        return f"{leader}_{task}"
    if (leader := _number(het.get("job_id"))) and (offset := _number(het.get("job_offset"))) is not None:
        return f"{leader}+{offset}"
    return _text(_number(job["job_id"]))


def _sacct_job(job: dict[str, Any]) -> tuple[tuple[str, ...], list[str]]:
    time, tres = job["time"], job.get("tres") or {}
    state = job["state"]["current"]
    values = (
        job.get("cluster"),
        _number(job["job_id"]),
        _shown_id(job),
        *(_number(time.get(key)) or None for key in ("submission", "start", "end")),
        *(_number(time.get(key)) for key in ("elapsed", "limit")),
        state[0] if isinstance(state, list) and state else state,
        None,  # some releases give a failed job the return code 0
        _resources(tres.get("allocated")),
        job.get("name"),
        _resources(tres.get("requested")),
    )
    return _SACCT_NAMES, ["" if value is None else str(value) for value in values]
