"""What a tracker is given, and what it answers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from supervisor.runs.notes import Plan, RunNote

Values = dict[str, Any]  # by dotted key


class Traces(Struct, frozen=True):
    """What one run left. `files` are its own, oldest first. While it runs, it is only asked for its config."""

    run_id: str
    part: str  # its job of a multirun or its task of an array, if it is one
    plan: Plan
    files: list[Path]
    notes: list[RunNote]
    is_over: bool
    warnings: list[str]

    def matching(self, *patterns: str) -> list[Path]:
        return [path for path in self.files if any(map(path.match, patterns))]

    def noted(self, kind: str) -> list[RunNote]:
        return [note for note in self.notes if note.kind == kind]

    def agreed(self, source: str, parts: Iterable[Mapping[str, Any]]) -> Values:
        """The values of several runs of one tool. A key on which they differ has no one value, and is left out."""
        found: Values = {}
        differing: dict[str, None] = {}
        for values in parts:
            for key, value in values.items():
                if repr(found.setdefault(key, value)) != repr(value):
                    differing[key] = None
        if differing:
            self.warnings.append(f"Not recorded, because {source} differ on them: {', '.join([*differing][:10])}.")
        return {key: value for key, value in found.items() if key not in differing}


class Tracker(Protocol):
    """Both methods raise OSError or ValueError for files that cannot be read."""

    name: str
    patterns: tuple[str, ...] = ()  # of the files that it reads, matched from the right
    place: str = ""  # where its metrics are looked for, as a message says it

    def config(self, traces: Traces) -> Values:
        return {}

    def metrics(self, traces: Traces) -> Values:
        return {}
