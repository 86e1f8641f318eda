"""An issue's parents and sub-issues, and their runs."""

from collections.abc import Iterator

from supervisor.app.session import Session
from supervisor.model.outlook import IssueReport, Outlook
from supervisor.model.records import Step
from supervisor.rules.conclude.results import is_run
from supervisor.rules.next_steps import issue_report
from supervisor.rules.supervision import supervised
from supervisor.rules.world import World


def look_at_family(session: Session, number: int) -> Outlook:
    """Reports on the issues alone. A launcher is spared the rest of a sweep's work, such as a study's results."""
    snapshot = session.read(number)

    def judge(world: World) -> Outlook:
        forms = ((issue, supervised(world, issue)) for issue in world.issues.values())
        reports = {issue.number: issue_report(world, issue, form) for issue, form in forms if form}
        return Outlook(repo=snapshot.repo, issues=reports)

    outlook = session.apply(snapshot, judge)
    is_plain = number in outlook.issues and not any(thread.truncated for thread in snapshot.threads.values())
    return outlook if is_plain else session.decide(snapshot)


def lineage(outlook: Outlook, number: int) -> list[IssueReport]:
    """The issue, and then its parents."""
    found: dict[int | None, IssueReport] = {}
    at: int | None = number
    while at is not None and at in outlook.issues and at not in found:
        found[at] = outlook.issues[at]
        at = found[at].parent
    return list(found.values())


def subtree(outlook: Outlook, number: int) -> list[IssueReport]:
    """The issue, and all under it."""
    members = (report for key, report in sorted(outlook.issues.items()) if key != number)
    below = (
        report for report in members if any(up.issue.number == number for up in lineage(outlook, report.issue.number))
    )
    return [outlook.issues[number], *below]


def whole_tree(outlook: Outlook, number: int) -> list[IssueReport]:
    """The topmost parent and all under it: every issue that may share a Budget with this one."""
    return subtree(outlook, lineage(outlook, number)[-1].issue.number)


def runs_of(reports: list[IssueReport]) -> Iterator[tuple[int, Step]]:
    """The runs that were admitted, each with its issue's number."""
    return ((report.issue.number, step) for report in reports for step in report.steps if is_run(step))


def has_gpu_budget(outlook: Outlook, number: int) -> bool:
    return any(report.limits.gpu_hours is not None for report in lineage(outlook, number))
