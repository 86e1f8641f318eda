"""Reads how tasks stand for the work loop."""

from collections.abc import Callable
from typing import TypeVar

from supervisor.app.session import Session, issue_in, require_config
from supervisor.model.errors import SupervisorError
from supervisor.model.forms import Kind
from supervisor.model.outlook import Outlook, Standing
from supervisor.model.snapshot import Issue, Pull, Snapshot
from supervisor.model.work import Situation
from supervisor.rules.failing_checks import is_waiting
from supervisor.rules.work import situation
from supervisor.rules.world import World

T = TypeVar("T")


def in_world(session: Session, outlook: Outlook, rule: Callable[[World], T]) -> T:
    """Apply a rule to the threads that an outlook reports on."""
    threads: dict[int, Issue | Pull] = {number: report.issue for number, report in outlook.issues.items()}
    threads |= {number: report.pull for number, report in outlook.pulls.items()}
    threads |= {number: report.issue for number, report in outlook.alarms.items()}
    return session.apply(Snapshot(outlook.repo, session.github.now(), threads), rule)


def look(session: Session, number: int, reviewer: str | None = None) -> Situation:
    outlook = session.look(number)
    require_config(outlook)
    if (kind := issue_in(outlook, number).form.kind) not in (Kind.CODE, Kind.RUN):
        raise SupervisorError(
            f"#{number} is a {kind} issue, and the loop takes tasks, run issues and studies. Name one, or use --next."
        )
    return in_world(session, outlook, lambda world: situation(world, outlook, number, reviewer))


def open_tasks(session: Session, outlook: Outlook, reviewer: str | None = None, runs: bool = False) -> list[Situation]:
    """The published tasks that are open: newly answered ones first, then those that have a PR, then the oldest.

    With `runs`, the run issues follow them. Those that wait for the default branch's checks to be mended are left out.
    """
    kinds = (Kind.CODE, Kind.RUN) if runs else (Kind.CODE,)
    reports = [
        report
        for report in outlook.issues.values()
        if report.form.kind in kinds and report.issue.open and report.standing is Standing.PUBLISHED
        if not is_waiting(outlook, report)
    ]
    reports.sort(key=lambda report: (report.answer is None, not report.pulls, report.issue.number))
    reports.sort(key=lambda report: report.form.kind is Kind.RUN)
    return in_world(
        session, outlook, lambda world: [situation(world, outlook, report.issue.number, reviewer) for report in reports]
    )
