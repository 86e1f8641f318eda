"""Reads how tasks stand for the work loop."""

from collections.abc import Callable
from typing import TypeVar

from supervisor.app.session import Session, issue_in, require_config
from supervisor.model.errors import Outage, SupervisorError
from supervisor.model.forms import Kind
from supervisor.model.outlook import IssueReport, Outlook, Standing
from supervisor.model.snapshot import Issue, Pull, Snapshot
from supervisor.model.work import Situation
from supervisor.rules.failing_checks import awaited_by, is_worth_waiting_for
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


def _report_on(session: Session, outlook: Outlook, number: int) -> IssueReport | None:
    """The outlook may be one study's, or the issue long closed. None if it is gone."""
    try:
        return outlook.issues.get(number) or session.look(number).issues.get(number)
    except Outage:
        raise
    except SupervisorError:
        return None


def open_tasks(session: Session, outlook: Outlook, reviewer: str | None = None, runs: bool = False) -> list[Situation]:
    """The published tasks that are open: newly answered ones first, then those that have a PR, then the oldest.

    With `runs`, the run issues follow them. Those that wait for the default branch's checks to be mended are left out.
    """
    kinds = (Kind.CODE, Kind.RUN) if runs else (Kind.CODE,)
    reports = [
        report
        for report in outlook.issues.values()
        if report.form.kind in kinds and report.issue.open and report.standing is Standing.PUBLISHED
    ]
    awaited = {number for report in reports for number in awaited_by(report)}
    unsettled = {number for number in awaited if is_worth_waiting_for(_report_on(session, outlook, number))}
    reports = [report for report in reports if unsettled.isdisjoint(awaited_by(report))]
    reports.sort(key=lambda report: (report.answer is None, not report.pulls, report.issue.number))
    reports.sort(key=lambda report: report.form.kind is Kind.RUN)
    return in_world(
        session, outlook, lambda world: [situation(world, outlook, report.issue.number, reviewer) for report in reports]
    )
