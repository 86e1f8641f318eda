"""What a tracker is given, and what it answers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from supervisor.model.forms import Controlled
from supervisor.parsing.run_settings import canonical_key, listed_as
from supervisor.runs.notes import RunNote
from supervisor.runs.ownership import Ownership

Values = dict[str, Any]  # by dotted key


class Traces(Struct, frozen=True):
    """What one run left. `files` are its own, oldest first. While it runs, it is only asked for its config."""

    run_id: str
    part: str  # its job of a multirun or its task of an array, if it is one
    owner: Ownership
    files: list[Path]
    notes: list[RunNote]
    is_over: bool
    warnings: list[str]
    controlled: tuple[Controlled, ...] = ()  # while it is asked for its config

    def matching(self, *patterns: str) -> list[Path]:
        return [path for path in self.files if any(map(path.match, patterns))]

    def noted(self, kind: str) -> list[RunNote]:
        return [note for note in self.notes if note.kind == kind]

    def breaks(self, key: str, value: Any) -> bool:
        lines = (line for line in self.controlled if canonical_key(line.key) == canonical_key(key))
        return any(listed_as(line, value) is None for line in lines)

    def agreed(self, source: str, parts: Iterable[Mapping[str, Any]]) -> Values:
        """The values of several runs of one tool. A key on which they differ has no one value, and is left out.

        But a value that breaks a Controlled line is kept, since it may be the one that the results came from.
        """
        breaking: Values = {}
        found: Values = {}
        differing: dict[str, None] = {}
        for values in parts:
            for key, value in values.items():
                if repr(found.setdefault(key, value)) != repr(value):
                    differing[key] = None
                if self.breaks(key, value):
                    breaking[key] = value
        if lost := [key for key in differing if key not in breaking]:
            self.warnings.append(f"Not recorded, because {source} differ on them: {', '.join(lost[:10])}.")
        return {key: value for key, value in found.items() if key not in differing} | breaking


class Tracker(Protocol):
    """Both methods raise OSError or ValueError for files that cannot be read."""

    name: str
    patterns: tuple[str, ...] = ()  # of the files that it reads, matched from the right
    place: str = ""  # where its metrics are looked for, as a message says it

    def config(self, traces: Traces) -> Values:
        return {}

    def metrics(self, traces: Traces) -> Values:
        return {}
