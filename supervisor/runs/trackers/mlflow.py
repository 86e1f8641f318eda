"""MLflow with no server: the runs in a local store that carry this launch's tag, or that it logged to."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from supervisor.runs import identity
from supervisor.runs.probe import PART_TAG
from supervisor.runs.trackers.mlflow_logging import Logging, logged_meanwhile, loggings
from supervisor.runs.trackers.tracker import Traces, Tracker, Values

if TYPE_CHECKING:
    from supervisor.runs.sources.mlflow_api import MlflowRun


class LocalMlflow(Tracker):
    name, place = "MLflow", "MLflow's mlflow.db and mlruns"

    def config(self, traces: Traces) -> Values:
        return traces.agreed("MLflow's runs", (run.own_params() for run in _runs(traces)))

    def metrics(self, traces: Traces) -> Values:
        """A run's own value sums up those of the runs nested in it, such as the trials of a search."""
        runs = _runs(traces)
        found = {run.id: run.own_metrics() for run in runs}
        own = (
            {key: value for key, value in found[run.id].items() if key not in found.get(run.parent, ())} for run in runs
        )
        return traces.agreed("MLflow's runs", own)


class Inherited(Tracker):
    """What a resumed run had before. A param cannot be changed, so it may no longer be true."""

    name = "MLflow"

    def config(self, traces: Traces) -> Values:
        return traces.agreed("MLflow's runs", (run.earlier_params() for run in _runs(traces) if run.is_resumed))

    def metrics(self, traces: Traces) -> Values:
        return traces.agreed("MLflow's runs", (run.earlier_metrics() for run in _runs(traces) if run.is_resumed))


class _Run:
    """A run as this launch left it. `place` is its database or its folder."""

    def __init__(self, traces: Traces, place: Path, run: MlflowRun) -> None:
        self.traces, self.place, self.id, self.data = traces, place, run.info.run_id, run.data
        tags = {tag.key: tag.value for tag in run.data.tags}
        self.parent = tags.get("mlflow.parentRunId", "")
        self.is_tagged = (tags.get(identity.LAUNCH_TAG), tags.get(PART_TAG, "")) == (traces.run_id, traces.part)
        # Slurm gives a job's end in whole seconds.
        end, parts = traces.owner.end + 1, {note.part for note in traces.noted("mlflow-start")}
        noted = next((each for each in loggings(traces.owner.trail, self.id, end) if each.part in parts), None)
        self.is_resumed = not self.is_tagged and bool(noted and noted.metrics)
        self.is_own = self.is_tagged or noted is not None
        if noted and (noted.metrics or not self.is_tagged):
            self.logging = noted
        else:  # a process with no probe may have logged to it
            metrics, params = {metric.key for metric in run.data.metrics}, {param.key for param in run.data.params}
            self.logging = Logging(noted.part if noted else "", 0, end, metrics, params, set())

    def own_params(self) -> Values:
        return self._params(self.logging.params | (self.logging.found_params if self.is_tagged else set()))

    def earlier_params(self) -> Values:
        return self._params(self.logging.found_params - self.logging.params)

    def _params(self, keys: set[str]) -> Values:
        return {param.key: param.value for param in self.data.params if param.key in keys}

    def own_metrics(self) -> Values:
        own = self.logging
        shared = own.metrics & logged_meanwhile(self.traces.owner, self.id, own)
        if shared:
            self.traces.warnings.append(
                f"Not recorded, because another run logged them to MLflow's run {self.id} at the same time: "
                f"{', '.join(sorted(shared)[:10])}. Give each run its own run in MLflow."
            )
        return self._metrics(own.metrics - shared, 0 if self.is_tagged else own.start, own.end)

    def earlier_metrics(self) -> Values:
        others = self.logging.metrics | logged_meanwhile(self.traces.owner, self.id, self.logging)
        return self._metrics({metric.key for metric in self.data.metrics} - others, 0, self.logging.start)

    def _metrics(self, keys: set[str], start: float, end: float) -> Values:
        from supervisor.runs.sources.mlflow_store import latest_between

        first, last = int(start * 1000), end * 1000
        found = (
            each if first <= each.timestamp <= last else latest_between(self.place, self.id, each.key, first, last)
            for each in self.data.metrics
            if each.key in keys
        )
        return {metric.key: float(metric.value) for metric in found if metric}


def _runs(traces: Traces) -> list[_Run]:
    runs = (_Run(traces, place, run) for place, run in _stored(traces) if run.info.lifecycle_stage == "active")
    return [run for run in runs if run.is_own]


def _stored(traces: Traces) -> Iterator[tuple[Path, MlflowRun]]:
    plan, noted = traces.owner.trail.plan, traces.noted("mlflow-start")
    paths = (Path(plan.cwd, plan.mlflow_database), *(Path(note.path) for note in traces.noted("sqlite")))
    databases = {path.resolve() for path in paths if path.is_file()}
    metas = [path for note in noted if note.path for path in Path(note.path).glob(f"*/{note.data['run']}/meta.yaml")]
    metas += [path for path in traces.matching("meta.yaml") if path.with_name("tags").is_dir()]
    if not databases and not metas:
        return
    # It loads httpx, which is slow.
    from supervisor.runs.sources import mlflow_store

    ids = [note.data["run"] for note in noted]
    for path in databases:
        yield from ((path, run) for run in mlflow_store.in_database(path, identity.LAUNCH_TAG, traces.run_id, ids))
    for folder in dict.fromkeys(path.parent.resolve() for path in metas):
        if run := mlflow_store.in_folder(folder):
            yield folder, run


TRACKER, INHERITED = LocalMlflow(), Inherited()
