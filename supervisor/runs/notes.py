"""What is noted in a run's folder while it runs: how it was launched, and what its processes wrote and were told."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from supervisor.model.forms import Controlled
from supervisor.parsing.run_settings import canonical_key

FOLDER = ".supervisor"


class RunNote(Struct, frozen=True):
    """One line of a notes file. `probe.py` writes most. `part` names a job of a multirun."""

    kind: str
    at: float
    part: str = ""
    path: str = ""
    python: str = ""
    data: dict[str, Any] = {}
    pid: int = 0


class Plan(Struct, frozen=True):
    """How a run was launched. A job's files are read later, in another directory and environment."""

    cwd: str = ""
    command: str = ""
    metrics: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    discover: bool = False
    mlflow_database: str = "mlflow.db"
    named: tuple[str, ...] = ()  # the paths that the command line and the two options spell out
    inputs: dict[str, str] = {}  # for each `config` file that was there at the start, its copy
    controlled: tuple[Controlled, ...] = ()
    declared: tuple[str, ...] = ()  # the keys that the study names
    moves: tuple[str, ...] = ()  # the folders that the command line changes to
    earlier: dict[str, tuple[int, int]] = {}  # for each `metrics` file that was there at the start, its size and CRC
    doubts: tuple[str, ...] = ()  # why a `config` file is not among the inputs

    def without_labels(self, config: Mapping[str, Any], is_label: Callable[[str], bool]) -> dict[str, Any]:
        """Leaves out the keys that only name the run or say where it wrote, unless the study names them."""
        declared = {canonical_key(key) for key in self.declared}
        return {key: value for key, value in config.items() if canonical_key(key) in declared or not is_label(key)}


def notes_path(folder: Path, task: str = "") -> Path:
    """Each task of a Slurm array has its own."""
    return folder / FOLDER / f"notes{task}"


def followed_marker(folder: Path) -> Path:
    """A worker touches it whenever it has held the job to the Budget."""
    return folder / FOLDER / "followed"


def job_marker(folder: Path, task: str = "") -> Path:
    """It is there from a Slurm job's start until a sync finds that it has ended."""
    return folder / FOLDER / f"running{task}"


def spec_path(folder: Path) -> Path:
    """What a Slurm job's watcher holds it to."""
    return folder / FOLDER / "spec"


def commit_path(folder: Path, task: str = "") -> Path:
    """The commit that was checked out when a Slurm job started."""
    return folder / FOLDER / f"commit{task}"


def add_note(
    folder: Path, kind: str, path: str = "", task: str = "", at: float | None = None, data: dict[str, Any] | None = None
) -> None:
    note = {"kind": kind, "at": at or time.time(), "path": path, "data": data or {}}
    with suppress(OSError), notes_path(folder, task).open("ab", buffering=0) as notes:
        notes.write(json.dumps(note).encode() + b"\n")


def end_job(folder: Path, task: str, at: float) -> None:
    add_note(folder, "end", task=task, at=at)
    with suppress(OSError):
        job_marker(folder, task).unlink()


def read_notes(path: Path, kind: str = "") -> list[RunNote]:
    """Those of one kind are found without decoding the others."""
    start = f'{{"kind": "{kind}"'.encode() if kind else b""
    notes = []
    with suppress(OSError):
        for line in (each for each in path.read_bytes().splitlines() if each.startswith(start)):
            # The last line may be half written. Python's decoder takes NaN.
            with suppress(ValueError):
                notes.append(msgspec.convert(json.loads(line), RunNote))
    return notes


def save_plan(folder: Path, plan: Plan) -> None:
    (folder / FOLDER / "plan").write_text(json.dumps(msgspec.to_builtins(plan)))


def read_plan(folder: Path) -> Plan:
    """A job that an earlier release submitted has none."""
    try:
        return msgspec.convert(json.loads((folder / FOLDER / "plan").read_bytes()), Plan)
    except (OSError, ValueError):
        return Plan()
