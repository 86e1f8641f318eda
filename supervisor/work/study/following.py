"""Keeping up with runs that this process is not the launcher of: Slurm's jobs, and those of a worker that died."""

import contextlib
from collections.abc import Sequence

from supervisor.app.session import Session
from supervisor.model.amounts import Unit
from supervisor.model.errors import Refused
from supervisor.model.outlook import Outlook
from supervisor.model.records import State, Step
from supervisor.runs import journal, notes, unsent
from supervisor.runs.jobs import job_of
from supervisor.runs.request import Tell
from supervisor.runs.settling import settle_by_hand
from supervisor.runs.sync import sync_jobs
from supervisor.system import process
from supervisor.work.study import messages as say


def is_our_job(step: Step) -> bool:
    """Slurm is asked only about the jobs whose folder is on this machine."""
    return step.state is State.RUNNING and job_of(step) is not None and journal.run_dir(step.id).is_dir()


def is_launched(step: Step) -> bool:
    """By `supervisor run` on some machine, and not through Slurm."""
    return step.is_launch and job_of(step) is None


def catch_up(session: Session, outlook: Outlook, number: int, tell: Tell) -> bool:
    """Record what has become of the issue's runs. Returns whether a record may have changed."""
    sent = unsent.send_waiting(session)
    for note in sent:
        tell(note)
    # By now a watchdog may have said when such a run ended.
    if has_lost := bool(_maybe_lost(outlook, number)):
        outlook = session.look(number)
    for step in _maybe_lost(outlook, number):
        _settle(session, number, step)
    return sync_jobs(session, outlook, number, tell) or bool(sent) or has_lost


def _maybe_lost(outlook: Outlook, number: int) -> list[Step]:
    steps = (step for step in outlook.issues[number].steps if not step.turn and is_launched(step))
    return [step for step in steps if step.state in (State.RUNNING, State.STALE) and step.start is not None]


def _settle(session: Session, number: int, step: Step) -> None:
    """A lost run holds its reservation. One whose end nobody saw is charged all of that."""
    was_seen = step.state is State.STALE and step.end is not None
    seconds = None if was_seen else max(step.estimate[Unit.SECONDS], (step.end or 0) - (step.start or 0))
    with contextlib.suppress(Refused):  # It may still be running.
        settle_by_hand(session, number, step.id, None, None, seconds)


def mark_followed(steps: Sequence[Step]) -> None:
    for step in steps:
        with contextlib.suppress(OSError):
            notes.followed_marker(journal.run_dir(step.id)).touch()


def cancel(steps: Sequence[Step], tell: Tell, only_queued: bool = False) -> None:
    for job in filter(None, map(job_of, steps)):
        options = ["--state=PENDING"] * only_queued + [f"--clusters={job.cluster}"] * bool(job.cluster)
        done = process.run(["scancel", *options, job.name], timeout=120, contain=False)
        if not (done.ok or only_queued):
            tell(say.not_cancelled(job.name, done.cannot_start or done.output))
