"""Recording runs that were imported or synced."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from supervisor.app import spending
from supervisor.app.session import Session, issue_in
from supervisor.model.outlook import Outlook
from supervisor.model.records import Step, Steps
from supervisor.rules.budget.steps import RecordedStep, gpu_hours
from supervisor.runs import estimates, hosts, identity, jobs, outputs, reconcile, unsent
from supervisor.runs.family import runs_of, whole_tree
from supervisor.runs.settling import settle_by_hand as settle_by_hand


class RunChange(Struct, frozen=True):
    issue: int
    step: Step


def record_found(session: Session, outlook: Outlook, number: int, found: Sequence[Step]) -> list[RunChange]:
    """Record what is new. A run that is already on a related issue stays there, so that it counts once."""
    report = issue_in(outlook, number)
    # A file's ids mean nothing outside it. A row that names a job shares that job's hours, wherever it is recorded.
    recorded = [(at, step) for at, step in runs_of(whole_tree(outlook, number)) if at == number or not _is_local(step)]
    changes, found = _settle_submitted(session, outlook, recorded, found)
    keys = outputs.declared_keys(report.study, report.form)
    homes = {step.id: at for at, step in recorded}
    by_issue = defaultdict(list)
    for step in reconcile.new_or_changed([_publishable(step, keys) for step in found], [step for _, step in recorded]):
        by_issue[homes.get(step.id, number)].append(step)
    return changes + [
        RunChange(at, step) for at, steps in by_issue.items() for step in spending.record(session, at, steps)
    ]


def without_launches(outlook: Outlook, number: int, rows: Sequence[Step]) -> tuple[list[Step], int]:
    """The rows of a W&B export that are no launch's, and how many more must wait for a launch to end."""
    family = whole_tree(outlook, number)
    recorded = [step for _, step in runs_of(family)]
    comments = (comment for report in family for comment in reversed(report.issue.comments))
    asked = {s.id: RecordedStep(c, s).at for c in comments if isinstance(c.record, Steps) for s in c.record.steps}
    new = reconcile.not_launched(rows, recorded)
    steps = reconcile.not_under_way(new, recorded, asked)
    return steps, len(new) - len(steps)


def _publishable(step: Step, keys: list[str]) -> Step:
    return replace(outputs.publishable(step, keys), name=outputs.without_secrets(step.name))


def _is_local(step: Step) -> bool:
    return step.id.startswith("file:") and not hosts.named_jobs(step)


def _settle_submitted(
    session: Session, outlook: Outlook, recorded: list[tuple[int, Step]], found: Sequence[Step]
) -> tuple[list[RunChange], list[Step]]:
    """Record a job that `--slurm` submitted under its launch. An array stays open: only sync sees all its tasks."""
    changes: list[RunChange] = []
    left = list(found)
    for number, launch in recorded:
        if not launch.state.final and (job := jobs.job_of(launch)) and (attempts := jobs.attempts_of(job, left)):
            claimed = {step.id for step in attempts}
            left = [step for step in left if step.id not in claimed]
            is_single = all(identity.keys(step)[0].name == job.name for step in attempts)
            is_over = all(step.state.final for step in attempts) and any(s.error != "REQUEUED" for s in attempts)
            changes += record_job(session, outlook, number, launch, jobs.Account(attempts, is_single and is_over))
    return changes, left


def record_job(session: Session, outlook: Outlook, number: int, launch: Step, account: jobs.Account) -> list[RunChange]:
    """The reservation is released last, so that a crash in between counts too much and not too little."""
    report = outlook.issues[number]
    held = spending.holding(report, unsent.own_comment(outlook, report, launch), launch)
    if not account.over:
        step = jobs.in_progress(launch, account.attempts)
        # Within its reservation, a job's progress changes no total.
        if (more := gpu_hours(step, None) - gpu_hours(launch, None)) <= 0:
            return []
        gpus = step.gpus or 1
        step = replace(step, over=estimates.seconds_left(outlook, number, gpus) * gpus / 3600 <= more)
        spending.settle(session, replace(held, step=step), step)
        return [RunChange(number, step)]
    keys = outputs.declared_keys(report.study, report.form)
    *others, own = (outputs.publishable(step, keys) for step in jobs.settled(launch, account))
    *others, own = (replace(step, pilot=launch.pilot) for step in (*others, own))
    if others:
        spending.record(session, number, others)
    spending.settle(session, held, own)
    return [RunChange(number, step) for step in (*others, own)]
