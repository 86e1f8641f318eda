"""The record at the end of a comment: `<!-- supervisor:v1 {json} -->`."""

import math
import re
from functools import lru_cache
from typing import Any

import msgspec

from supervisor.model.amounts import Amounts
from supervisor.model.records import Garbled, Record, Steps
from supervisor.parsing.escape import excerpt, one_line, redact
from supervisor.parsing.markdown import open_fence
from supervisor.parsing.packed_steps import Packing, packed, unpacked

MAX_COMMENT = 65_000

_MARKER = "<!-- supervisor:"
_VERSION = "v1"
_LONG = 4000
_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
_UNSAFE = re.compile("[<>@\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ODD_NUMBER = re.compile(r":\s*+(?:-|\d{19}|[\d.]++[eE])")


def read_record(body: str) -> Record | Garbled | None:
    """The record that ends the comment, if one does."""
    return _read_long(body) if len(body) > _LONG else _read(body)


def _read(body: str) -> Record | Garbled | None:
    start = _record_start(body)
    if start is None:
        return None
    inside = body[start + len(_MARKER) : body.rindex("-->")]
    version, brace, rest = inside.partition("{")
    if version.strip() != _VERSION:
        if re.fullmatch(r"v\d+", version.strip()):
            return Garbled(f"its version is {excerpt(version)}, and this release reads {_VERSION}")
        return Garbled(f"it does not start with {_VERSION} and a JSON object")
    try:
        record = _DECODER.decode(brace + rest)
        if isinstance(record, Steps) and '"bases"' in rest:
            record = unpacked(record, msgspec.json.decode(brace + rest, type=Packing))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        return Garbled(one_line(str(error)))
    # A step's config and metrics are most of its record, and hold no amount.
    amounts = {each for s in record.steps for each in (s.estimate, s.wanted)} if isinstance(record, Steps) else ()
    if not _amounts_are_sound(tuple(amounts) or (record if _ODD_NUMBER.search(rest) else ())):
        return Garbled("it holds an amount that is negative or too large")
    return record


# A launcher reads a study's full comments several times.
_read_long = lru_cache(maxsize=1024)(_read)


def visible(body: str) -> str:
    """The comment without its record."""
    start = _record_start(body)
    return body if start is None else body[:start].rstrip()


def with_record(text: str, record: Record) -> str:
    """A comment that shows `text` and holds `record`. The caller keeps it within MAX_COMMENT."""
    text = _SURROGATE.sub("\ufffd", text).rstrip()
    if fence := open_fence(text):
        text += f"\n{fence}"
    marker = f"{_MARKER}{_VERSION} {as_json(packed(record) if isinstance(record, Steps) else record)} -->"
    return f"{text}\n\n{marker}" if text else marker


def size_in_record(value: object) -> int:
    """The bytes that a value takes as part of a record, escapes included."""
    return len(as_json(value).encode())


def as_json(value: object) -> str:
    """As a record holds it, with secrets redacted."""
    data = msgspec.json.encode(_storable(msgspec.to_builtins(value))).decode()
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", data)


def _record_start(body: str) -> int | None:
    if _MARKER not in body:
        return None
    start = max(body.rfind("\n" + _MARKER), body.rfind("\r" + _MARKER)) + 1
    if not body.startswith(_MARKER, start):
        return None
    end = body.find("-->", start)
    if end < 0 or body[end + 3 :].strip() or open_fence(body[:start]):
        return None
    return start


def _amounts_are_sound(value: object) -> bool:
    if isinstance(value, Amounts):
        return not [each for each in msgspec.structs.astuple(value) if each and not 0 <= each <= 1e18]
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    elif isinstance(value, dict):
        value = tuple(value.values())
    return not isinstance(value, tuple) or all(map(_amounts_are_sound, value))


def _storable(value: Any, key: str = "") -> Any:
    """The value as JSON can hold it. A loss of NaN or a file name that is not UTF-8 must not cost a run its record."""
    if isinstance(value, str):
        text = value if value.isascii() else _SURROGATE.sub("\ufffd", value)
        return redact(text) if key in ("name", "error", "config") else text
    if isinstance(value, dict):
        return {
            _storable(name): _storable(item, key if key == "config" else name)
            for name, item in value.items()
            if not (key == "metrics" and isinstance(item, float) and not math.isfinite(item))
        }
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    # JSON's only spelling is null, which would read as no limit.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
