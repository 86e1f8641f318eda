"""A run's config and metrics, from the files that are stated for it or else from the tools that it used."""

import math
import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.records import LAUNCHED, Setting
from supervisor.parsing.run_settings import canonical_key
from supervisor.runs import outputs
from supervisor.runs.ownership import Ownership, changed_at
from supervisor.runs.trackers import stated
from supervisor.runs.trackers.arguments import given_settings
from supervisor.runs.trackers.hydra import saved_job
from supervisor.runs.trackers.labelled_rows import read_labelled
from supervisor.runs.trackers.registry import TRACKERS
from supervisor.runs.trackers.tracker import Traces, Tracker, Values

# What a file of the wrong shape raises.
_UNREADABLE = (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError)
_NAMES_A_PLACE = re.compile(r"dir|path|file|folder|out|log|save|result|metric", re.IGNORECASE)
_NAMES_AN_OUTPUT = re.compile(r"(^|[_-])(out|log|save|result|metric)", re.IGNORECASE)
_SEPARATE = "Give each run its own path, such as one with its seed or under $RUN_DIR."


class HydraJob(Struct, frozen=True):
    """One job of a Hydra multirun. Where the probe did not see it, it is known by its `folder`."""

    name: str
    overrides: list[str]
    start: float
    end: float | None = None
    status: str = ""
    folder: Path | None = None


class Outputs(Struct, frozen=True):
    """`others` are files of the run's that hold data, and that nothing read."""

    config: dict[str, Setting]
    metrics: dict[str, float]
    warnings: list[str]
    others: list[Path]
    job: HydraJob | None = None


def read_outputs(owner: Ownership, is_over: bool = True) -> list[Outputs]:
    """One for each job of a multirun, or else one for the run. Until it is over, only its config is read."""
    files = owner.files(search=is_over and owner.trail.needs_a_search)
    jobs: Sequence[HydraJob | None] = _jobs(owner, files) or [None]
    return [_Reading(owner, files, job, is_over, is_only=len(jobs) == 1).outputs() for job in jobs]


def _jobs(owner: Ownership, files: list[Path]) -> list[HydraJob]:
    notes = owner.trail.notes
    ends = {note.part: note for note in notes if note.kind == "hydra-end"}
    jobs: dict[str, HydraJob] = {}
    for note in notes:
        if note.kind == "hydra" and note.part and note.part not in jobs:
            end = ends.get(note.part)
            jobs[note.part] = HydraJob(
                note.part, note.data["overrides"], note.at, *((end.at, end.data["status"]) if end else ())
            )
    if jobs or not any(path.name == "multirun.yaml" for path in files):
        return list(jobs.values())
    try:
        configs = [path for path in files if path.match(".hydra/config.yaml") and not owner.is_shared(path)]
        return [
            HydraJob(str(number), saved_job(path.parent)["overrides"], changed_at(path), folder=path.parents[1])
            for number, path in enumerate(configs)
        ]
    except _UNREADABLE:
        return []


class _Reading:
    def __init__(self, owner: Ownership, files: list[Path], job: HydraJob | None, is_over: bool, is_only: bool) -> None:
        self.owner, self.trail, self.plan = owner, owner.trail, owner.trail.plan
        self.job, self.is_over, self.is_only = job, is_over, is_only
        self.warnings: list[str] = []
        self.files = [path for path in files if self._is_this_jobs(path)]

    def outputs(self) -> Outputs:
        config = outputs.as_config(self._config())
        values = self._metrics(config) if self.is_over else {}
        metrics = outputs.as_metrics(values)
        if lost := [key for key, value in metrics.items() if not math.isfinite(value)]:
            self.warnings.append(f"Diverged, and so not finite: the metrics {', '.join(lost[:10])}.")
        others = [path for path in self.files if path.suffix in (".json", ".jsonl", ".csv") and not _is_tracked(path)]
        return Outputs(config, metrics, list(dict.fromkeys(self.warnings)), others, self.job)

    def _is_this_jobs(self, path: Path) -> bool:
        """A file that several jobs wrote holds what the last one wrote, unless they ran side by side."""
        if self.job is None:
            return True
        if self.job.folder:
            return path.is_relative_to(self.job.folder)
        if writes := self.trail.writes.get(path):
            if parts := [note.part for note in writes if note.part]:
                return parts[-1] == self.job.name and self._jobs_alongside.isdisjoint(parts)
            if all(note.kind == "wrote" for note in writes):
                return self.is_only
        is_during = self.job.start <= changed_at(path) + 0.02 and changed_at(path) <= (self.job.end or self.owner.end)
        return self.is_only or (is_during and not self._jobs_alongside)

    @cached_property
    def _jobs_alongside(self) -> set[str]:
        assert self.job
        job, notes = self.job, self.trail.notes
        before = {note.part for note in notes if note.kind == "hydra-end" and note.at <= job.start}
        started = {note.part for note in notes if note.kind == "hydra" and note.at < (job.end or self.owner.end)}
        return started - before - {job.name}

    def _unshared(self, paths: Sequence[Path], is_wanted: Callable[[Path], bool]) -> list[Path]:
        shared = [path for path in paths if self.owner.is_shared(path)]
        for path in [*filter(is_wanted, shared)][:3]:
            self.warnings.append(f"{path} is not recorded, because another run may have written it. {_SEPARATE}")
        return [path for path in paths if path not in shared]

    @cached_property
    def _traces(self) -> Traces:
        part = self.job.name if self.job and not self.job.folder else ""
        notes = [note for note in self.trail.notes if note.part == part or note.kind in ("arguments", "sqlite")]
        has_hydra = any(note.kind == "hydra" for note in notes)
        files = self._unshared(
            self.files, lambda path: _is_tracked(path) and not (has_hydra and ".hydra" in path.parts)
        )
        run_id = LAUNCHED + self.trail.folder.name
        return Traces(run_id, part or self.trail.task, self.owner, files, notes, self.is_over, self.warnings)

    def _discovered(self, ask: Callable[[Tracker], Values]) -> Values:
        found: Values = {}
        for tracker in TRACKERS if self.plan.discover else ():
            try:
                found |= ask(tracker)
            except _UNREADABLE as error:
                self.warnings.append(f"What {tracker.name} left is not recorded: {str(error).rstrip('.')}.")
        return found

    def _values(self, paths: Sequence[Path]) -> Values:
        found: Values = {}
        for path in paths:
            try:
                found |= read_labelled(path, self._earlier(path))
            except _UNREADABLE as error:
                self.warnings.append(f"{path} is not recorded: {str(error).removeprefix(f'{path}: ').rstrip('.')}.")
        return found

    def _earlier(self, path: Path) -> int:
        """How many of its first bytes are as they were at the launch, and not only written again."""
        if any(note.kind == "emptied" and note.path == str(path) for note in self.trail.notes):
            return 0
        size, checksum = self.plan.earlier.get(str(path), (0, 0))
        return size if size and stated.checksum(path, size) == checksum else 0

    def _in_run_dir(self, name: str) -> list[Path]:
        path = self.trail.home / name
        return [path] if path.is_file() and self._is_this_jobs(path) else []

    def _stated(self, texts: Sequence[str], settings: Values) -> list[Path]:
        """The stated files that this run wrote, oldest first. A path may also start in Hydra's folder for the job."""
        bases = [*self.trail.folders, *(path.parents[1] for path in self.files if path.match(".hydra/config.yaml"))]
        typed = stated.typed_settings(self.plan.command) | self._overrides
        # A script that is given `--lr 1e-3` may name its folder `0.001`.
        spellings = (settings | typed, typed | given_settings(self.trail) | settings)
        home = self.trail.home
        places = {path for text in texts for each in spellings for path in stated.places(text, bases, home, each)}
        found = {path for path in stated.existing(places) if self.owner.is_fresh(path) and self._is_this_jobs(path)}
        # A pattern also matches other runs' files, which is no fault if some are this run's.
        own = [path for path in found if not self.owner.is_shared(path)]
        if not own or any(path in self.trail.writes for path in found.difference(own)):
            self._unshared(sorted(found), lambda path: not own or path in self.trail.writes)
        return sorted(own, key=changed_at)

    @property
    def _overrides(self) -> Values:
        return stated.typed_settings(" ".join(self.job.overrides)) if self.job else {}

    def _config(self) -> Values:
        if self.plan.config:
            found = self._stated_config()
        elif own := self._in_run_dir("config.json"):
            return self._values(own)
        else:
            traces = replace(self._traces, controlled=self.plan.controlled)
            found = self._discovered(lambda tracker: tracker.config(traces))
        return self.plan.without_labels(found, lambda key: self._is_where_it_wrote(key, found[key]))

    def _stated_config(self) -> Values:
        """A file that was there before is an input, or what an earlier run left. Only a run's success tells which."""
        inputs = {Path(name): Path(copy) for name, copy in self.plan.inputs.items()}
        written = [
            path
            for path in self._stated(self.plan.config, {})
            if path not in inputs or path in self.trail.writes or not self.trail.is_probed
        ]
        is_done = self.is_over and self.owner.succeeded
        given = self._values([copy for path, copy in inputs.items() if is_done and path not in written])
        typed = given_settings(self.trail) | stated.typed_settings(self.plan.command, given) | self._overrides
        found = {key: typed.get(canonical_key(key), value) for key, value in given.items()} | self._values(written)
        if is_done and not written:
            self.warnings += self.plan.doubts
        if is_done and not (found or self.plan.doubts):
            self.warnings.append(f"No config was found at {', '.join(self.plan.config)}.")
        return found

    def _is_where_it_wrote(self, key: str, value: object) -> bool:
        """`--out runs/3` differs between runs, but is not a setting of the experiment."""
        if not isinstance(value, str) or "\0" in value or not _NAMES_A_PLACE.search(key.rpartition(".")[2]):
            return False
        names_an_output = _NAMES_AN_OUTPUT.search(key.rpartition(".")[2])
        for base in self.trail.folders:
            place = Path(os.path.realpath(base / value))
            if names_an_output and os.path.isfile(place) and self.owner.start < changed_at(place) <= self.owner.end:
                return True
            if not base.is_relative_to(place) and any(path.is_relative_to(place) for path in self.files):
                return True
        return False

    def _metrics(self, config: Values) -> Values:
        if self.plan.metrics:
            return self._values(self._stated(self.plan.metrics, config))
        if own := self._in_run_dir("metrics.json"):
            return self._values(own)
        return self._discovered(lambda tracker: tracker.metrics(self._traces))


def _is_tracked(path: Path) -> bool:
    return any(path.match(pattern) for tracker in TRACKERS for pattern in tracker.patterns)
