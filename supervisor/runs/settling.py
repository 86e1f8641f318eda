"""Finishing a run's record by hand. That frees its reservation, so the run must not be going on."""

import socket

from msgspec.structs import replace

from supervisor.app import spending
from supervisor.app.session import Session, issue_in
from supervisor.model.amounts import Unit
from supervisor.model.errors import Refused, SupervisorError
from supervisor.model.outlook import IssueReport, Outlook
from supervisor.model.records import State, Step, Steps
from supervisor.parsing.amounts import show_amount
from supervisor.parsing.escape import one_line
from supervisor.rules.budget.steps import RecordedStep, is_measured
from supervisor.runs import identity, jobs, journal, unsent
from supervisor.runs.family import runs_of
from supervisor.runs.sources.registry import sources
from supervisor.runs.sources.source import Query

SIGN_OF_LIFE_SECONDS = 1800  # how often a launcher renews its run's record
GRACE_SECONDS = 300


def settle_by_hand(
    session: Session, number: int, run_id: str, state: State | None, gpus: float | None, seconds: float | None
) -> Step:
    """Finish a run that nothing will report on any more, or state a GPU count that was unknown."""
    unsent.send_waiting(session)
    outlook = session.look(number)
    report = issue_in(outlook, number)
    runs = [step for _, step in runs_of([report])]
    named = [step for step in runs if run_id in (step.id, step.id.partition(":")[2], *step.aliases)]
    if len(named) != 1:
        raise SupervisorError(
            f"#{number} has no run `{one_line(run_id)}`. See `supervisor runs list --issue {number}`."
        )
    step = _with_gpus(named[0], gpus)
    if not step.state.final:
        _require_over(session, outlook, report, step)
        step = _finished(step, state or State.CANCELLED, seconds)
    elif state or seconds is not None or gpus is None:
        raise SupervisorError(f"{step.id} has ended already, and a finished record cannot be changed.")
    spending.record(session, number, [step])
    return step


def _with_gpus(step: Step, gpus: float | None) -> Step:
    if gpus is None:
        return step
    if is_measured(step):
        raise SupervisorError(f"The GPUs of {step.id} are known already, and cannot be changed.")
    if step.state.final and (step.start is None or step.end is None):
        raise SupervisorError(f"{step.id} has no times on record. Import its file again with --gpus.")
    return replace(step, gpus=gpus)


def _finished(step: Step, state: State, seconds: float | None) -> Step:
    seen = None if step.start is None or step.end is None else step.end - step.start
    if seconds is None and (seen is None or step.state is State.RUNNING):
        raise SupervisorError(f"Nothing says when {step.id} ended. Give how long it ran with --elapsed.")
    if seconds is None:
        return replace(step, state=state)
    if seen and seconds < int(seen) and not step.id.startswith(identity.MLFLOW):
        raise SupervisorError(f"{step.id} was seen to run for {seen:.0f}s, so --elapsed cannot be less.")
    hours = None if step.gpus is None else max(step.gpus * seconds / 3600, step.gpu_hours or 0)
    return replace(step, state=state, end=None if step.start is None else step.start + seconds, gpu_hours=hours)


def _require_over(session: Session, outlook: Outlook, report: IssueReport, step: Step) -> None:
    if jobs.job_of(step):
        query = Query(outlook.repo.name, outlook.repo.config, session.github.now, [(report.issue.number, step)])
        if any(not account.over for source in sources(local=True) for _, _, account in source.read(query).jobs):
            raise Refused(f"The job of {step.id} is still in Slurm's queue. Cancel it, and run `supervisor runs sync`.")
    elif step.state is State.RUNNING and step.is_launch:
        # Whatever is still in the journal after it was sent is in a launcher's hands.
        if step.host == socket.gethostname() and journal.path_of(step.id).exists():
            raise Refused(f"{step.id} is still running on this machine. Stop its launcher, which then records it.")
        if (wait := _presumed_alive_until(report, step) - session.github.now()) > 0:
            when = show_amount(Unit.SECONDS, wait // 60 * 60 + 60)
            raise Refused(
                f"{step.id} may still be running on {one_line(step.host)}. Stop it there, or use "
                f"`supervisor runs sync` there. If that machine is gone, the run can be settled in {when}."
            )


def _presumed_alive_until(report: IssueReport, step: Step) -> float:
    """A live launcher renews its record, and reserves more before its reservation runs out."""
    found = [
        RecordedStep(comment, step)
        for comment in report.issue.comments
        if isinstance(comment.record, Steps) and any(each.id == step.id for each in comment.record.steps)
    ]
    silent = max((each.changed_at + 2 * SIGN_OF_LIFE_SECONDS for each in found), default=0)
    reserved = (step.start or 0) + step.estimate[Unit.SECONDS]
    return (silent if step.over or step.start is None else min(silent, reserved)) + GRACE_SECONDS
