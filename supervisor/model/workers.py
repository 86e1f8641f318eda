"""Runs of the worker workflow."""

import re

from msgspec import Struct

from supervisor.model.facts import Need

WAKE_JOB = "wake"  # the worker workflow's last job, which starts a sweep


class WorkerRun(Struct, frozen=True):
    title: str
    finished: bool

    @property
    def task(self) -> int | None:
        found = re.search(r"#(\d+)", self.title)
        return int(found[1]) if found else None


class WorkerRuns(Need[tuple[WorkerRun, ...]], frozen=True):
    """The newest, and all that are under way. Empty where the token may not list them."""
