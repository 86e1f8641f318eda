"""Workflow runs and their jobs: reading them, starting them, and starting them again."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from supervisor.github.payloads.values import Node, time_of
from supervisor.github.transport import GitHub
from supervisor.model.work_config import WORKER_FILE
from supervisor.model.workers import WAKE_JOB, WorkerRun

ACTIONS = "/repos/{repo}/actions"


class ListedRun(Struct, frozen=True):
    id: int
    path: str  # of the workflow's file
    title: str
    completed: bool
    updated_at: float


def _listed(run: Node) -> ListedRun:
    completed = run["status"] == "completed"
    return ListedRun(run["id"], run["path"], run["display_title"], completed, time_of(run["updated_at"]))


def cancelled_dispatches(github: GitHub) -> list[ListedRun]:
    """The newest twenty runs, of any workflow, that were dispatched and then cancelled."""
    listed = github.rest("GET", f"{ACTIONS}/runs?event=workflow_dispatch&status=cancelled&per_page=20")
    return list(map(_listed, listed["workflow_runs"]))


def runs_of(github: GitHub, file: str) -> list[ListedRun]:
    """A workflow's newest hundred runs, and any older one that is still under way."""
    path = f"{ACTIONS}/workflows/{file}/runs"
    listed = github.rest("GET", f"{path}?per_page=100")
    runs = {run["id"]: run for run in listed["workflow_runs"]}
    if listed["total_count"] > len(runs):
        for status in ("queued", "in_progress"):
            runs |= {run["id"]: run for run in github.pages(f"{path}?status={status}", "workflow_runs")}
    return list(map(_listed, runs.values()))


def jobs_of(github: GitHub, run: int) -> list[tuple[str, str | None]]:
    """Each job's name and conclusion. One that has not completed has none."""
    return [(job["name"], job["conclusion"]) for job in github.pages(f"{ACTIONS}/runs/{run}/jobs", "jobs")]


def worker_runs(github: GitHub) -> list[WorkerRun]:
    runs = runs_of(github, WORKER_FILE)
    return [WorkerRun(run.title, run.completed or _is_only_waking(jobs_of(github, run.id))) for run in runs]


def _is_only_waking(jobs: list[tuple[str, str | None]]) -> bool:
    """A sweep can start before the job that woke it has ended."""
    others = [conclusion for name, conclusion in jobs if name != WAKE_JOB]
    return 0 < len(others) < len(jobs) and all(others)


def dispatch(github: GitHub, file: str, ref: str, inputs: Mapping[str, str]) -> None:
    github.rest("POST", f"{ACTIONS}/workflows/{file}/dispatches", {"ref": ref, "inputs": inputs})


def rerun_failed(github: GitHub, jobs: Iterable[int]) -> None:
    """Start again every failed job of the runs that these jobs belong to."""
    for run in {github.rest("GET", f"{ACTIONS}/jobs/{job}")["run_id"] for job in jobs}:
        github.rest("POST", f"{ACTIONS}/runs/{run}/rerun-failed-jobs", {})
