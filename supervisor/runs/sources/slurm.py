"""Asking `squeue` and `sacct` about the jobs that `--slurm` submitted from this machine."""

import getpass
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from supervisor.model.errors import SupervisorError
from supervisor.model.records import State, Step
from supervisor.parsing.escape import one_line
from supervisor.runs import identity, journal
from supervisor.runs import messages as wording
from supervisor.runs.jobs import Account, job_of
from supervisor.runs.sources.files import cells
from supervisor.runs.sources.files.columns import SACCT_FORMAT
from supervisor.runs.sources.files.values import Hints
from supervisor.runs.sources.source import Found, Query, Source
from supervisor.system import process

# All but JobName. The launch has a name already, and without that column no cell is free text.
_COLUMNS = tuple(SACCT_FORMAT.split(",")[:-1])
_ENDED = ("COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED")
_MAY_HAVE_NO_ROW = ("CANCELLED", "DEADLINE", "BOOT_FAIL")  # of their own in sacct, if they never started


class Slurm(Source):
    name, prefix, is_local = "Slurm", "slurm:", True

    def read(self, query: Query) -> Found:
        found, clusters = Found(), defaultdict(list)
        for number, step in query.recorded:
            if not step.state.final and (job := job_of(step)):
                # Its config and metrics are in that directory, and its id means this job only on that cluster.
                if journal.run_dir(step.id).is_dir():
                    clusters[job.cluster].append((number, step))
                else:
                    found.notes.append(wording.submitted_elsewhere(number, step))
        for launches in clusters.values():
            try:
                accounts = _accounts([step for _, step in launches])
            except SupervisorError as error:
                found.unknown.append(wording.use_unknown(str(error)))
                continue
            for number, step in launches:
                if step.id in accounts:
                    found.jobs.append((number, step, accounts[step.id]))
                else:
                    found.unknown.append(wording.job_unknown(number, step))
        return found


SOURCE = Slurm()


def _output_of(argv: list[str]) -> list[str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SACCT_", "SQUEUE_"))}
    done = process.run(
        argv, timeout=120, env=env | {"SLURM_TIME_FORMAT": "%s"}, split=True, contain=False, keep=1 << 28
    )
    if not done.ok:
        raise SupervisorError(f"{argv[0]} failed: {one_line(done.errors or done.output) or 'it gave no answer'}")
    return done.output.splitlines()


def _accounts(launches: Sequence[Step]) -> dict[str, Account]:
    """The accounts of one cluster's jobs, by launch id. A job that Slurm does not know is left out."""
    jobs = {step.id: (job, step) for step in launches if (job := job_of(step))}
    cluster = [f"--clusters={name}" for name in {job.cluster for job, _ in jobs.values()} if name]
    # The queue first: a job that leaves it in between then still counts as unfinished.
    mine = f"--user={getpass.getuser()}"
    queue = _output_of(["squeue", "--noheader", "--all", "--states=all", "--format=%i %T", mine, *cluster])
    wanted = ",".join(job.name for job, _ in jobs.values())
    rows = _output_of(["sacct", "-X", "-D", "-P", "-n", f"--jobs={wanted}", f"--format={','.join(_COLUMNS)}", *cluster])
    queued = _unaccounted(queue, rows)
    found = {}
    for run_id, (job, launch) in jobs.items():
        own = _since_submission([row for row in rows if _leader(row) == job.name], journal.run_dir(run_id))
        if own or job.name in queued:
            found[run_id] = _account(own, launch, job.name in queued)
    return found


def _unaccounted(queue: list[str], rows: list[str]) -> set[str]:
    """The jobs with a task that has not ended, or that sacct lacks: its database is some seconds behind the queue."""
    accounted = {_cell(row, "JobID") for row in rows}
    tasks = (line.strip().partition(" ") for line in queue)
    started = ((task, state) for task, _, state in tasks if state not in _MAY_HAVE_NO_ROW)
    left = (task for task, state in started if state not in _ENDED or task not in accounted)
    return {key.leader.name for task in left if (key := identity.key(identity.slurm_id("", task)))}


def _cell(row: str, column: str) -> str:
    return [*row.split("|"), *[""] * len(_COLUMNS)][_COLUMNS.index(column)]


def _leader(row: str) -> str:
    return _cell(row, "JobID").replace("+", "_").partition("_")[0]


def _since_submission(rows: list[str], directory: Path) -> list[str]:
    """With -D, sacct also lists older jobs that had the same id."""
    script = directory / "submit.sh"
    since = script.stat().st_mtime - 3600 if script.exists() else 0
    return [row for row in rows if not (at := _cell(row, "Submit")).isdecimal() or int(at) >= since]


def _account(rows: list[str], launch: Step, queued: bool) -> Account:
    from supervisor.runs.sources.files.read import read_table  # every launch asks this source, and few have jobs

    attempts = read_table(rows, Hints(_COLUMNS, launch.gpus)).steps
    by_age = sorted(rows, key=lambda row: _cell(row, "Submit"))
    last = {_cell(row, "JobID"): cells.state(_cell(row, "State")) for row in by_age}
    over = not queued and all(state.final and word != "REQUEUED" for state, word in last.values())
    return Account(attempts, over, any(state is State.CANCELLED for state, _ in last.values()))
