"""TensorBoard: the last value of each scalar, and the hyperparameters, in its event files.

An event file is a TFRecord file of `Event` messages. The field numbers here are those of TensorBoard's `event.proto`,
`summary.proto`, `tensor.proto` and `plugin_data.proto`.
"""

import os
import re
import struct
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from supervisor.runs.trackers.tracker import Traces, Tracker, Values

_FLOAT, _DOUBLE = 1, 2  # a tensor's type
# An event that is larger holds an image or a graph.
MOST_EVENT_BYTES = 1 << 16
# While a run goes on, its hyperparameters are looked for in this much of a file.
HEAD_BYTES = 1 << 18


class TensorBoard(Tracker):
    name, patterns, place = "TensorBoard", ("*tfevents*",), "TensorBoard's event files"

    def config(self, traces: Traces) -> Values:
        settings = (_read(path, traces)[0] for path in traces.matching(*self.patterns))
        return traces.agreed("TensorBoard's runs", [*settings, *map(_table, texts(traces, "hyperparameters"))])

    def metrics(self, traces: Traces) -> Values:
        """A tag that several folders have, as Keras's `train` and `validation` do, gets its folder's name."""
        by_folder: dict[Path, Values] = {}
        for path in traces.matching(*self.patterns):
            by_folder.setdefault(path.parent, {}).update(_read(path, traces)[1])
        root = os.path.commonpath(by_folder) if by_folder else ""
        uses = Counter(tag for scalars in by_folder.values() for tag in scalars)
        return {
            (folder.relative_to(root) / "_").as_posix()[:-1] + tag if uses[tag] > 1 else tag: value
            for folder, scalars in by_folder.items()
            for tag, value in scalars.items()
            if (tag, value) != ("hp_metric", -1)  # Lightning's placeholder
        }


def texts(traces: Traces, tag: str) -> list[str]:
    """What each event file last had from `add_text(tag, …)`."""
    found = (_read(path, traces)[2].get(f"{tag}/text_summary") for path in traces.matching(*TensorBoard.patterns))
    return [text for text in found if text]


def _table(text: str) -> Values:
    """CleanRL, and the many scripts that started from it, log their settings as rows of `|name|value|`."""
    rows = re.findall(r"^\|([^|\n]+)\|(.*)\|$", text, re.MULTILINE) if text.startswith("|param|value|\n") else []
    return {key: value for key, value in rows[2:] if value != "None"}


def _read(path: Path, traces: Traces) -> tuple[Values, Values, Values]:
    size = path.stat().st_size
    try:
        return _settings_scalars_and_texts(path, size if traces.is_over else min(size, HEAD_BYTES))
    except (IndexError, TypeError, AttributeError, struct.error):
        raise ValueError(f"{path} is damaged") from None


@lru_cache(maxsize=64)
def _settings_scalars_and_texts(path: Path, size: int) -> tuple[Values, Values, Values]:
    settings: Values = {}
    scalars: Values = {}
    written: Values = {}
    for event in _events(path, size):
        for number, item in _fields(dict(_fields(event)).get(5, b"")):
            value = dict(_fields(item)) if number == 1 else {}
            tag = value.get(1, b"").decode(errors="replace")
            if tag == "_hparams_/session_start_info":
                settings |= _hyperparameters(value.get(9, b""))
            elif tag.endswith("/text_summary"):
                written[tag] = dict(_fields(value.get(8, b""))).get(8, b"").decode(errors="replace")
            elif 2 in value:
                scalars[tag] = _single(value[2])
            elif 8 in value and (scalar := _scalar(dict(_fields(value[8])))) is not None:
                scalars[tag] = scalar
    return settings, scalars, written


def _events(path: Path, size: int) -> Iterator[bytes]:
    """A record is its length and that length's checksum, then its data and that data's. The last may be cut off."""
    with path.open("rb") as file:
        while len(header := file.read(12)) == 12:
            length = int.from_bytes(header[:8], "little")
            if (end := file.tell() + length + 4) > size:
                return
            if length <= MOST_EVENT_BYTES:
                yield file.read(length)
            file.seek(end)


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """Each field of a protocol buffer, with its number: an integer if it is a varint, and otherwise its bytes."""
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        if key & 7 == 0:
            number, at = _varint(message, at)
            yield key >> 3, number
        else:
            length, at = _varint(message, at) if key & 7 == 2 else (8 if key & 7 == 1 else 4, at)
            yield key >> 3, message[at : at + length]
            at += length


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[at] & 0x80:
        number, shift, at = number | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def _single(data: bytes) -> float:
    return float(struct.unpack("<f", data)[0])


def _scalar(tensor: dict[int, Any]) -> float | None:
    """The value of a tensor that has no dimensions."""
    if tensor.get(2) or tensor.get(1) not in (_FLOAT, _DOUBLE):
        return None
    if tensor[1] == _FLOAT:
        return _single(tensor.get(4) or tensor.get(5) or bytes(4))
    return float(struct.unpack("<d", tensor.get(4) or tensor.get(6) or bytes(8))[0])


def _hyperparameters(metadata: bytes) -> Iterator[tuple[str, Any]]:
    for number in (1, 2, 3):  # plugin_data, content, session_start_info
        metadata = dict(_fields(metadata)).get(number, b"")
    for entry in (dict(_fields(each)) for number, each in _fields(metadata) if number == 1):
        key, value = entry.get(1, b"").decode(errors="replace"), dict(_fields(entry.get(2, b"")))
        if 2 in value:
            yield key, struct.unpack("<d", value[2])[0]
        elif 3 in value or 4 in value:
            yield key, value[3].decode(errors="replace") if 3 in value else bool(value[4])


TRACKER = TensorBoard()
