"""Which files are a run's own, when other runs work in the same directory at the same time."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import psutil

from supervisor.runs import notes
from supervisor.runs.notes import Plan, RunNote
from supervisor.runs.probe import is_output

# A launcher touches its notes at least this often, and a file server's clock may be this far from ours.
QUIET_SECONDS, CLOCK_SLACK = 10, 60
LONGEST_JOB = 14 * 86400  # after which one that was never synced is taken to have ended
MOST_FOLDERS = 5000
_NO_OUTPUTS = {"node_modules", "site-packages", "__pycache__", notes.FOLDER, ".git", ".venv", ".cache"}


class Trail:
    """What is known of one launch, or of one task of an array."""

    def __init__(self, folder: Path, task: str = "") -> None:
        self.path = notes.notes_path(folder, task)
        self.folder, self.task, self.home = folder, task, (folder / task).resolve()
        self.plan: Plan = notes.read_plan(folder)
        self.notes = notes.read_notes(self.path)
        self.is_probed = any(note.kind == "python" for note in self.notes)

    @property
    def needs_a_search(self) -> bool:
        """With no probe, when a file changed is all there is to go by. On a cluster that is too little."""
        is_local = any(note.kind == "start" for note in self.notes)
        return self.plan.discover and is_local and (not self.is_probed or "PYTHONPATH=" in self.plan.command)

    @cached_property
    def writes(self) -> dict[Path, list[RunNote]]:
        found: dict[Path, list[RunNote]] = {}
        for note in self.notes:
            if note.kind in ("wrote", "wandb", "open"):
                found.setdefault(Path(os.path.realpath(note.path)), []).append(note)
        return found

    @cached_property
    def folders(self) -> list[Path]:
        """Where its commands may have run: the working directory, and wherever a `cd` took them."""
        started = (note.path for note in self.notes if note.kind == "python" and note.path)
        return [Path(name) for name in dict.fromkeys((self.plan.cwd, *self.plan.moves, *started))]

    def names(self, path: Path) -> int:
        """How closely the command names this file: the depth of the file or folder that it names, or 0."""
        return max((len(Path(name).parts) for name in self.plan.named if path.is_relative_to(name)), default=0)

    def last_seen(self) -> float:
        ends = [note.at for note in self.notes if note.kind == "end"]
        if changed_at(notes.job_marker(self.folder, self.task)) + LONGEST_JOB > time.time():
            return time.time()
        return ends[-1] if ends else changed_at(self.path) + QUIET_SECONDS


def changed_at(path: Path) -> float:
    """0 for a file that is gone. A file that was moved into place has an old mtime."""
    try:
        status = path.stat()
    except OSError:
        return 0
    return max(status.st_mtime, status.st_ctime)


class Ownership:
    """`start` and `end` are by this machine's clock. Without `has_rivals`, other launches are not looked at."""

    def __init__(
        self, trail: Trail, start: float, end: float, succeeded: bool = False, has_rivals: bool = True
    ) -> None:
        self.trail, self.start, self.end = trail, start, end
        self.succeeded, self.has_rivals = succeeded, has_rivals

    @cached_property
    def rivals(self) -> list[Trail]:
        """The launches that were under way at any time since this one started."""
        names = set()
        for path in self.trail.folder.parent.glob(f"*/{notes.FOLDER}/[nr]*") if self.has_rivals else ():
            if path.name.startswith("running") or changed_at(path) + QUIET_SECONDS > self.start:
                names.add((path.parents[1], path.name.removeprefix("notes").removeprefix("running")))
        trails = (Trail(*name) for name in names - {(self.trail.folder, self.trail.task)})
        return [trail for trail in trails if trail.last_seen() > self.start]

    def is_fresh(self, path: Path) -> bool:
        is_known = path in self.trail.writes or path.is_relative_to(self.trail.home)
        # The clock that stamps files lags by a tick.
        return self.start - (CLOCK_SLACK if is_known else 0.02) <= changed_at(path) <= self.end + CLOCK_SLACK

    def is_shared(self, path: Path) -> bool:
        """Whether another launch may have written what the file now holds."""
        if path.is_relative_to(self.trail.home):
            return False
        if own := self.trail.writes.get(path):
            return any(
                rival.last_seen() > own[0].at and (path in rival.writes or _may_write_unseen(rival, path))
                for rival in self.rivals
            )
        closeness = self.trail.names(path)
        return any(
            path in rival.writes
            or (rival.names(path) >= closeness and (rival.names(path) or path.is_relative_to(rival.plan.cwd)))
            or path.is_relative_to(rival.folder.resolve())
            for rival in self.rivals
        )

    def files(self, search: bool) -> list[Path]:
        """The files that the run may have written, oldest first. `search` looks in its directory as well."""
        found = {*self.trail.writes, *_outputs_under(self.trail.home)}
        if search and self.trail.plan.cwd:
            changed = set(filter(self.is_fresh, _outputs_under(Path(self.trail.plan.cwd)))) - found
            found |= changed and changed - _open_elsewhere()
        return sorted(filter(self.is_fresh, found), key=lambda path: (changed_at(path), path))


def _may_write_unseen(rival: Trail, path: Path) -> bool:
    return not rival.is_probed and str(path) in rival.plan.named


def _outputs_under(root: Path) -> Iterator[Path]:
    for folder, folders, names in islice(os.walk(root), MOST_FOLDERS):
        folders[:] = [] if "pyvenv.cfg" in names else [name for name in folders if name not in _NO_OUTPUTS]
        yield from (Path(folder, name) for name in names if is_output(name))


def _open_elsewhere() -> set[Path]:
    """The run's own processes have ended, so a file that is still open is another program's."""
    return {Path(path) for process in psutil.process_iter() for path in open_outputs(process)}


def open_outputs(process: psutil.Process) -> list[str]:
    with suppress(psutil.Error, OSError):
        return [
            file.path for file in process.open_files() if getattr(file, "mode", "r") != "r" and is_output(file.path)
        ]
    return []
