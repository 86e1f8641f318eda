"""MLflow's runs as steps of the issues that their tags name."""

from __future__ import annotations

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervisor.model.config import Config
from supervisor.model.errors import SupervisorError
from supervisor.model.records import State, Step
from supervisor.model.relations import Relation
from supervisor.model.run_config import MlflowConfig
from supervisor.runs import identity, outputs
from supervisor.runs.probe import PART_TAG
from supervisor.runs.sources.source import Found, Query, Source

if TYPE_CHECKING:
    from supervisor.runs.sources.mlflow_api import MlflowRun

PARENT_TAG = "mlflow.parentRunId"
_ISSUE = re.compile(r"(?:https?://[^/]+/)?(?:([\w.-]+/[\w.-]+)(?:#|/issues/)|#)?(\d{1,9})/?")
_STATES = {"FINISHED": State.SUCCEEDED, "FAILED": State.FAILED, "KILLED": State.CANCELLED}


class MlflowSource(Source):
    name, prefix = "MLflow", identity.MLFLOW

    def is_configured(self, config: Config) -> bool:
        """MLFLOW_TRACKING_URI alone does not count, because it may be set for other work."""
        return config.mlflow is not None

    def read(self, query: Query) -> Found:
        config = query.config.mlflow or MlflowConfig()
        uri = config.uri or os.environ.get("MLFLOW_TRACKING_URI", "")
        if not self.is_configured(query.config) and not uri:
            return Found()
        if not uri:
            raise SupervisorError("MLflow has no address: set `mlflow.uri` in the config, or MLFLOW_TRACKING_URI.")
        tree = RunTree(fetch(uri, config, os.environ, query.warn), config, query.now())
        remedy = f"Set the tag `{config.gpus_tag}`, or `mlflow.default_gpus` in the config."
        return Found(tree.steps(query.repo), gpus_remedy=remedy)


SOURCE = MlflowSource()


def fetch(
    uri: str, config: MlflowConfig, env: Mapping[str, str], warn: Callable[[str], None] | None = None
) -> list[MlflowRun]:
    """Runs with the issue tag, and nested runs, which take it from their parent."""
    # httpx is slow to load, and most sweeps have no use for it.
    from supervisor.runs.sources import mlflow_store
    from supervisor.runs.sources.mlflow_api import Mlflow

    if mlflow_store.is_local(uri):
        return mlflow_store.fetch(uri, config.experiments, (config.issue_tag, PARENT_TAG), warn)
    with closing(Mlflow(uri, env)) as server:
        experiments = server.experiment_ids(config.experiments, warn)
        runs = {run.info.run_id: run for run in server.tagged(experiments, config.issue_tag)}
        if runs:
            runs |= {run.info.run_id: run for run in server.tagged(experiments, PARENT_TAG)}
    return list(runs.values())


class RunTree:
    """MLflow's runs, each under its parent run."""

    def __init__(self, runs: list[MlflowRun], config: MlflowConfig, now: float) -> None:
        self.config, self.now = config, now
        self.runs = {run.info.run_id: run for run in runs if run.info.status != "SCHEDULED" and run.info.start_time > 0}
        self.tags = {key: {tag.key: tag.value.strip() for tag in run.data.tags} for key, run in self.runs.items()}
        self.children: dict[str, list[str]] = defaultdict(list)
        for key in self.runs:
            if parent := self._parent(key):
                self.children[parent].append(key)

    def steps(self, repo: str) -> dict[int, list[Step]]:
        found = defaultdict(list)
        for key in self.runs:
            match = _ISSUE.fullmatch(self._inherited(key, self.config.issue_tag))
            if match and (match[1] or repo).lower() == repo.lower():
                found[int(match[2])].append(self.step(key))
        return dict(found)

    def _lineage(self, key: str) -> Iterator[str]:
        seen = set()
        while key in self.runs and key not in seen:
            yield key
            seen.add(key)
            key = self.tags[key].get(PARENT_TAG, "")

    def _parent(self, key: str) -> str:
        """The parent run's id. It is empty if there is none, or if tags make the run its own ancestor."""
        parent = self.tags[key].get(PARENT_TAG, "")
        return parent if parent in self.runs and key not in self._lineage(parent) else ""

    def _inherited(self, key: str, tag: str) -> str:
        return next((value for each in self._lineage(key) if (value := self.tags[each].get(tag))), "")

    def _family(self, key: str) -> Iterator[str]:
        yield key
        for child in self.children.get(key, ()):
            yield from self._family(child)

    def _span(self, key: str) -> tuple[State, float, float | None]:
        """A killed process leaves its run RUNNING for ever, and a resumed run keeps its old end while it runs."""
        info = self.runs[key].info
        start = info.start_time / 1000
        signs = [self.runs[each].info.end_time for each in self._family(key)]
        signs += [metric.timestamp for each in self._family(key) for metric in self.runs[each].data.metrics]
        seen, silence = max(start, max(signs) / 1000), self.config.stale_after_hours * 3600
        if state := _STATES.get(info.status):
            return state, start, max(start, info.end_time / 1000) if info.end_time else seen
        if self.now - seen < silence:
            return State.RUNNING, start, None
        return State.STALE, start, seen if seen > start else start + silence

    def _own_gpus(self, key: str) -> float | None:
        params = {param.key: param.value for param in self.runs[key].data.params}
        text = self.tags[key].get(self.config.gpus_tag) or params.get(self.config.gpus_tag, "")
        return float(text) if re.fullmatch(r"\d{1,6}(\.\d+)?", text) else None

    def _stated_hours(self, key: str) -> float:
        """The GPU hours of a run and all under it, from the counts that they state."""
        _, start, end = self._span(key)
        own = (self._own_gpus(key) or 0) * ((end or self.now) - start) / 3600
        return max(own, sum(map(self._stated_hours, self.children.get(key, ()))))

    def _cost(self, key: str, start: float, end: float | None) -> tuple[float | None, float | None]:
        """The GPU count, and the GPU hours where they are not time × GPUs.

        A child run overlaps its parent. A child with a GPU count has its own hours, which are taken off its parent's.
        A child with no GPU count adds no hours: they are already in its parent's.
        """
        gpus, parent = self._own_gpus(key), self._parent(key)
        if gpus is None and any(map(self._own_gpus, self._lineage(parent))):
            return 0, None
        if gpus is None:
            if any(self._own_gpus(each) is not None for each in self._family(key)):
                return 0, None
            # With no count in the whole family, the outermost run stands for it.
            is_covered = parent and all(self._own_gpus(each) is None for each in self._family(parent))
            return 0 if is_covered else self.config.default_gpus, None
        if not (below := sum(map(self._stated_hours, self.children.get(key, ())))):
            return gpus, None
        left = max(0, gpus * ((end or self.now) - start) / 3600 - below)
        # While it runs, whole hours: otherwise every look would make a new record.
        return gpus, math.floor(left) if end is None else left

    def _outer(self, key: str) -> str:
        if parent := self._parent(key):
            return identity.MLFLOW + parent
        launch, job = (self._inherited(key, tag)[:100] for tag in (identity.LAUNCH_TAG, PART_TAG))
        return identity.job_id(launch, job) if launch and job else ""

    def _hosts(self, key: str) -> list[str]:
        """The id of the launch that this run was part of, or those of its Slurm jobs."""
        if launch := self._inherited(key, identity.LAUNCH_TAG)[:100]:
            return [launch]
        job = self._inherited(key, self.config.job_tag)
        return identity.listed_jobs(job) or [job and identity.slurm_id("", job)]

    def step(self, key: str) -> Step:
        run, run_id = self.runs[key], identity.MLFLOW + key
        state, start, end = self._span(key)
        gpus, hours = self._cost(key, start, end)
        outers = dict.fromkeys(filter(None, (*self._hosts(key), self._outer(key))))
        step = Step(
            run_id,
            state,
            aliases=tuple(Relation.INSIDE.alias(run_id, outer) for outer in outers),
            name=(run.info.run_name or self.tags[key].get("mlflow.runName", ""))[: identity.MOST_NAME],
            start=start,
            end=end,
            gpus=gpus,
            gpu_hours=hours,
            commit=self.tags[key].get("mlflow.source.git.commit", "")[:64],
            config={param.key: param.value for param in sorted(run.data.params, key=lambda param: param.key)},
        )
        if state is State.SUCCEEDED and run.info.lifecycle_stage == "deleted":
            return replace(step, state=State.CANCELLED, error="deleted in MLflow")
        # A running run's metrics would make a new record at every look.
        values = {} if state is State.RUNNING else {metric.key: metric.value for metric in run.data.metrics}
        return replace(step, metrics=outputs.as_metrics(dict(sorted(values.items()))))
