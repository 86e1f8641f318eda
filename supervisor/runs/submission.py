"""One run through Slurm: reserve, submit, return."""

import math
import os
import shlex

from msgspec.structs import replace

from supervisor.app.session import Session, issue_in
from supervisor.model.amounts import Amounts
from supervisor.model.errors import SupervisorError
from supervisor.model.outlook import Outlook
from supervisor.model.records import State, Step
from supervisor.model.relations import Relation
from supervisor.runs import elsewhere, estimates, job_watch, journal, sbatch, unsent
from supervisor.runs import messages as wording
from supervisor.runs.family import has_gpu_budget
from supervisor.runs.gpus import require_one_job
from supervisor.runs.journal import Entry
from supervisor.runs.launch import Ended, admitted
from supervisor.runs.request import Request, Tell, new_step, prepare_folder, variables
from supervisor.runs.sync import require_known_use


def submit(session: Session, outlook: Outlook, request: Request, tell: Tell) -> Ended:
    issue_in(outlook, request.issue)
    job = sbatch.read_job(request.argv, request.sbatch or (), os.environ)
    if elsewhere.own_jobs(shlex.join(request.argv), is_in_a_job=True):
        raise SupervisorError(wording.CALLS_SBATCH)
    if has_gpu_budget(outlook, request.issue):
        require_one_job(shlex.join(request.argv), os.environ)
    job = job.given(stated := _gpus(job, request))
    gpus = max(stated, job.gpus or 0)
    seconds = request.seconds(gpus) or estimates.from_history(outlook, request.issue, request.name) or job.time_limit
    if not seconds:
        raise SupervisorError("A job cannot reserve more as it goes, so give --estimate, or a --time to sbatch.")
    # Slurm's limits are whole minutes.
    seconds = 60 * math.ceil(seconds / 60) if request.hard_limit else seconds
    tasks, at_once = job.array
    estimate = Amounts(tasks * gpus * seconds / 3600 or None, math.ceil(tasks / at_once) * seconds)
    step = new_step(request, gpus, estimate)
    require_known_use(session, outlook, request.issue, step, tell)
    with admitted(session, request, step) as (entry, held):
        step, env = held.step, variables(outlook, request, held.step)
        prepare_folder(outlook, request, step, tell)
        limit = min(seconds, job.time_limit or seconds) if request.hard_limit else None
        share = estimates.share_of_budget(outlook, request.issue, tasks * gpus, seconds) if request.merged else math.inf
        try:
            watcher = job_watch.prepare(folder := journal.run_dir(step.id), step, held.study)
            name = sbatch.submit(job, folder, env, limit, share, watcher)
        except TimeoutError:
            _record(session, entry, replace(step, state=State.STALE), outlook, tell)
            raise SupervisorError(wording.sbatch_silent(request.issue, step)) from None
        except (SupervisorError, OSError) as error:
            _record(session, entry, replace(step, state=State.CANCELLED, error="it never started"), outlook, tell)
            raise SupervisorError(str(error)) from None
        _record(session, entry, replace(step, aliases=(Relation.SUBMITTED.alias(step.id, name),)), outlook, tell)
    tell(wording.submitted(request.issue, step, name, journal.run_dir(step.id)))
    return Ended(0)


def _gpus(job: sbatch.BatchJob, request: Request) -> int:
    if request.gpus is None:
        if job.gpus is None:
            raise SupervisorError("The job's options do not say how many GPUs it takes. State it with --gpus.")
        return job.gpus
    if request.gpus % 1:
        raise SupervisorError("Slurm gives whole GPUs, so --gpus must be a whole number.")
    if request.gpus < (job.gpus or job.least_gpus):
        raise SupervisorError(f"The job's own options ask for more GPUs than --gpus {request.gpus:g}. Leave one out.")
    return int(request.gpus)


def _record(session: Session, entry: Entry, step: Step, outlook: Outlook, tell: Tell) -> None:
    entry = replace(entry, step=step)
    is_kept = unsent.keep(entry)
    try:
        unsent.deliver(session, entry, outlook)
    except SupervisorError as error:
        tell(wording.not_sent(step, journal.path_of(step.id) if is_kept else None, str(error)))
