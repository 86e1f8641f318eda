"""The GPUs that a run's scripts pick for themselves, of which its command line says nothing."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from supervisor.model.errors import SupervisorError
from supervisor.runs import notes
from supervisor.runs.gpus import find_gpus, most_there_are, seen_together
from supervisor.runs.programs import ALL_VISIBLE, is_housekeeping


class SeenGpus:
    """`charged` rises once the run sees more than it was given. A script that picks fewer changes nothing."""

    def __init__(self, line: str, env: Mapping[str, str], folder: Path, charged: float) -> None:
        self.line, self.env, self.folder, self.charged = line, env, folder, charged
        self._most = math.ceil(charged)

    def has_risen(self, processes: Sequence[psutil.Process]) -> bool:
        noted = notes.read_notes(notes.notes_path(self.folder), "gpus")
        groups = [self._choices_of(processes), _set_now(noted, processes), *([note.data] for note in noted)]
        if (seen := max(seen_together(group, self.env) for group in groups)) <= self._most:
            return False
        self._most, before = seen, self.charged
        # Where nvidia-smi fails, the run is charged as it was stated.
        with suppress(SupervisorError):
            there_are = most_there_are(self.env)
            most = seen if there_are is None else min(seen, there_are)
            given = find_gpus(self.line, self.env)
            if given is not None and most > max(given, math.ceil(before)):
                self.charged = most
        return self.charged > before

    def _choices_of(self, processes: Sequence[psutil.Process]) -> list[dict[str, str]]:
        """A shell that waits for a program, or a `tee` after it, uses none of the GPUs that it sees."""
        found = []
        for process in processes:
            with suppress(psutil.Error, OSError):
                if not is_housekeeping(process.name()):
                    found.append({name: value for name, value in process.environ().items() if name in ALL_VISIBLE})
        return [chosen for chosen in found if not chosen.items() <= self.env.items()]


def _set_now(noted: Sequence[notes.RunNote], processes: Sequence[psutil.Process]) -> list[dict[str, str]]:
    """What each living process last set in `os.environ`, as workers do that take one GPU each."""
    chosen: dict[int, dict[str, str]] = {process.pid: {} for process in processes}
    for note in noted:
        chosen.get(note.pid, {}).update(note.data)
    return [each for each in chosen.values() if not each.keys().isdisjoint(ALL_VISIBLE)]
