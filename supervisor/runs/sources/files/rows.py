"""One row of an export, as a run."""

import hashlib
import re
from collections.abc import Iterable

from supervisor.model.records import State, Step
from supervisor.runs import identity
from supervisor.runs.sources.files import cells, dates
from supervisor.runs.sources.files.columns import ColumnRole
from supervisor.runs.sources.files.layout import RawRow, RunRow
from supervisor.runs.sources.files.lengths import OVER_TIME, seconds_taken, start_and_end
from supervisor.runs.sources.files.values import Hints, Values

MOST_GPUS = 1e6


class RowReader:
    """Turns one file's rows into steps. `mark` is the decimal mark that is usual in its format."""

    def __init__(self, lines: Iterable[RawRow], hints: Hints, *, slurm: bool = False, mark: str = "") -> None:
        self.values, self.hints, self.slurm = Values(lines, hints, mark), hints, slurm
        self.runaways: list[str] = []
        self.job_steps = 0
        self._last_job = ""
        self._strays: dict[str, int] = {}  # by job, the line of a step that does not follow it

    def step(self, line: RawRow) -> Step | None:
        """None for a row that cost nothing of its own: a job step, or a job that never started."""
        if line.fault:
            raise ValueError(line.fault)
        row = self.values.row(line)
        job = self._job(row)
        if job is None:
            self.job_steps += 1
            owner, is_named, _ = (row.job or row.raw_job).partition(".")
            if is_named and owner != self._last_job:
                self._strays.setdefault(owner, line.place)
            return None
        self._last_job = job
        code = self.values.read(ColumnRole.EXIT, row.exit, cells.exit_code) if row.exit else None
        state, word = self._state(row, code)
        start, end = self.values.time(ColumnRole.START, row.start), self.values.time(ColumnRole.END, row.end)
        if row.may_end_next_day and start and end and end < start:
            end += 86400
        seconds = seconds_taken(self.values, row, start, end, state, self.slurm)
        stated = self.values.amount(ColumnRole.GPU_HOURS, row.gpu_hours, 1e12) if row.gpu_hours else None
        if not seconds and not stated and (state is State.RESERVED or self._never_started(row, state, job)):
            return None
        if seconds is None and stated is None:
            raise ValueError("it does not say how long the run took. Give its elapsed time, or its start and end")
        run_id, aliases = self._ids(row, job, start, (seconds, stated))
        if not (is_final := state.final):
            state, seconds = self._unfinished(row, run_id, state, seconds)
        gpus = self._gpus(row, optional=stated is not None)
        start, end = start_and_end(start, end, seconds, is_final)
        if stated is None and seconds is not None and (gpus is not None or not seconds):
            # A record stays smaller where its times and count give the hours.
            is_implied = is_final and gpus is not None and start is not None and end == start + seconds
            stated = None if is_implied else (gpus or 0) * seconds / 3600
        return Step(
            run_id,
            state,
            aliases=aliases,
            name=row.name[: identity.MOST_NAME],
            start=start,
            end=end,
            gpus=gpus,
            gpu_hours=stated,
            seconds=seconds if seconds and start is None and not (gpus and stated) else 0,
            exit_code=code if code and state is State.FAILED else None,
            error=word if is_final and state is not State.SUCCEEDED else "",
            config=self.values.config(line) if self.values.layout.config else {},
            metrics=self.values.metrics(line) if self.values.layout.metrics else {},
        )

    def lone_step(self) -> tuple[str, int] | None:
        """After the last row: a job of which the file has only steps, and the line of the first."""
        jobs = set(self.values.column_cells((ColumnRole.JOB, ColumnRole.RAW_JOB))) if self._strays else ()
        return next((stray for stray in self._strays.items() if stray[0] not in jobs), None)

    def _job(self, row: RunRow) -> str | None:
        """The Slurm job, "" if this is no job, or None if it is a step, which repeats its job's allocation."""
        if (job := row.job or row.raw_job).isdecimal():
            return job
        if not (match := cells.JOB_ID.fullmatch(job)):
            if self.slurm and row.tres and not job[:1].isalpha():
                raise ValueError(f"`{job[:60]}` is not a Slurm job id")
            return ""
        if match[1] is not None:
            return None
        if job.endswith("+") and "[" not in job:
            if not row.raw_job or row.raw_job.endswith("+"):
                raise ValueError(f"the job id `{job}` was cut short by sacct. Export again with -P or JobID%30")
            return None if "." in row.raw_job else row.raw_job
        return job

    def _state(self, row: RunRow, code: int | None) -> tuple[State, str]:
        if row.state:
            return self.values.read(ColumnRole.STATE, row.state, cells.state)
        if row.start and not row.end and ColumnRole.END in self.values.layout.roles and (self.slurm or row.tres):
            return State.RUNNING, ""
        if code is None and ColumnRole.STATE in self.values.layout.roles:
            raise ValueError("it has no state")
        return State.FAILED if code else State.SUCCEEDED, ""

    def _never_started(self, row: RunRow, state: State, job: str) -> bool:
        roles = self.values.layout.roles
        if ColumnRole.START in roles:
            if not job:  # A run that was killed, or that has an end, did start.
                return not row.start and not row.end and row.state.lower().startswith("cancel")
            return not row.start and (state is State.CANCELLED or not (row.end or row.state))
        return bool(job) and ColumnRole.TRES in roles and not row.tres

    def _unfinished(self, row: RunRow, run_id: str, state: State, seconds: float | None) -> tuple[State, float | None]:
        limit = None
        if row.limit_minutes.isdigit():
            limit = self.values.number(ColumnRole.LIMIT_MINUTES, row.limit_minutes) * 60
        elif row.limit[:1].isdigit():
            limit = self.values.read(ColumnRole.LIMIT, row.limit, lambda text: cells.duration(text, slurm=True))
        if limit and seconds and seconds > limit + OVER_TIME:
            self.runaways.append(run_id)
            return State.STALE, limit
        return State.STALE if state is State.STALE else State.RUNNING, seconds

    def _gpus(self, row: RunRow, optional: bool) -> float | None:
        if row.gpus:
            if not row.gpus.isdecimal() or row.gpus == "0":
                self.values.read(ColumnRole.GPUS, row.gpus, self._require_a_count)
            return self.values.amount(ColumnRole.GPUS, row.gpus, MOST_GPUS)
        role, text = (ColumnRole.TRES, row.tres) if row.tres else (ColumnRole.ASKED, row.asked)
        try:
            found = self.values.read(role, text, cells.tres_gpus) if text else None
        except cells.Ambiguous:
            if self.hints.gpus is None:
                raise
            return self.hints.gpus
        if found is None and row.gres:
            found = cells.gres_gpus(row.gres)
        if found is None and role is ColumnRole.TRES and "gres/gpu" in row.asked:
            found = self.values.read(ColumnRole.ASKED, row.asked, cells.tres_gpus)
        if found is not None:
            return found
        is_shared = "gres/shard" in text or "gres/mps" in text  # some part of a GPU
        if (
            (text or ColumnRole.GRES in self.values.layout.roles)
            and not is_shared
            and self.values.tracks_gpus(row.cluster)
        ):
            return 0
        if self.hints.gpus is None and ColumnRole.GPUS in self.values.layout.roles and not optional and not text:
            raise ValueError("it has no GPU count. Fill it in, or pass --gpus for all such rows")
        return self.hints.gpus

    def _require_a_count(self, text: str) -> None:
        """Refuse a cell that may name the devices that a run had, and not count them."""
        if re.fullmatch(r"\d,[1-9]", text) and text != "0,5" and self.hints.decimal != ",":
            raise ValueError("is ambiguous: it could be a list of devices. Give their number, or pass --decimal comma")
        if text == "0" and self.values.layout.name_of(ColumnRole.GPUS).strip().lower() == "gpu":
            raise ValueError("is ambiguous: it could be a device's index. Give the count in a column called `gpus`")

    def _ids(self, row: RunRow, job: str, start: float | None, cost: object) -> tuple[str, tuple[str, ...]]:
        at = self.values.time(ColumnRole.SUBMIT, row.submit) or start
        if job:
            raw = (identity.slurm_id(row.cluster, row.raw_job, at),) if row.raw_job not in ("", job) else ()
            return identity.slurm_id(row.cluster, job, at), raw
        if not (given := row.id or row.job):
            facts = row.name if start else f"{row.name} {row.end} {cost}"
            given = identity.UNNAMED + hashlib.sha256(facts.encode()).hexdigest()[:10]
        run_id = identity.file_id(given, start)
        if start and run_id.startswith("file:") and run_id != given and dates.is_local(row.start):
            return run_id, (identity.wall_clock_alias(run_id, start),)
        return run_id, ()
