"""MLflow with no server: the runs in a local store that carry this launch's tag."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from supervisor.runs import identity
from supervisor.runs.probe import PART_TAG
from supervisor.runs.trackers.tracker import Traces, Tracker, Values

if TYPE_CHECKING:
    from supervisor.runs.sources.mlflow_api import MlflowRun


class LocalMlflow(Tracker):
    name, place = "MLflow", "MLflow's mlflow.db and mlruns"

    def config(self, traces: Traces) -> Values:
        return traces.agreed("MLflow's runs", ({p.key: p.value for p in run.data.params} for run in _runs(traces)))

    def metrics(self, traces: Traces) -> Values:
        found = ({metric.key: float(metric.value) for metric in run.data.metrics} for run in _runs(traces))
        return traces.agreed("MLflow's runs", found)


def _runs(traces: Traces) -> list[MlflowRun]:
    usual = Path(traces.plan.cwd, traces.plan.mlflow_database)
    databases = {path.resolve() for path in (usual, *(Path(n.path) for n in traces.noted("sqlite"))) if path.is_file()}
    folders = [path.parent for path in traces.matching("meta.yaml") if path.with_name("tags").is_dir()]
    if not databases and not folders:
        return []
    # It loads httpx, which is slow.
    from supervisor.runs.sources import mlflow_store

    runs = [run for path in databases for run in mlflow_store.in_database(path, identity.LAUNCH_TAG, traces.run_id)]
    runs += filter(None, map(mlflow_store.in_folder, folders))
    tags = ({tag.key: tag.value for tag in run.data.tags} for run in runs)
    return [
        run
        for run, own in zip(runs, tags, strict=True)
        if (own.get(identity.LAUNCH_TAG), own.get(PART_TAG, "")) == (traces.run_id, traces.part)
        and run.info.lifecycle_stage == "active"
    ]


TRACKER = LocalMlflow()
