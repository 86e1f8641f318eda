"""How an issue or PR stands, in a few words."""

from supervisor.model.outlook import IssueReport, Outlook, PullReport, Standing
from supervisor.model.reasons import Party, Why
from supervisor.model.records import Topic

_STANDINGS = {
    Standing.DRAFT: "Draft",
    Standing.UNREADABLE: "Cannot be published",
    Standing.NEW: "Waiting for publish",
    Standing.CHANGED: "Changed, waiting for publish",
    Standing.VOID: "Waiting for a fresh publish",
}


def state(report: IssueReport, outlook: Outlook) -> str:
    """In a few words."""
    whys = {reason.why for reason in report.reasons}
    topics = {reason.items[0] for reason in report.reasons if reason.why is Why.QUESTION_OPEN}
    pulls = [outlook.pulls[number] for number in report.pulls]
    cases = {
        "Concluded": not report.issue.open and report.conclusion,
        "Closed": not report.issue.open,
        "On hold": Why.HELD in whys,
        "Paused": Why.PAUSED in whys and report.standing not in _STANDINGS,
        "Its study or plan is closed": Why.STUDY_CLOSED in whys,
        "Its study cannot be published": report.standing is Standing.NEW and whys <= {Why.UNREADABLE, Why.TWO_KINDS},
        _STANDINGS.get(report.standing, ""): report.standing in _STANDINGS,
        "Waiting for budget": Topic.BUDGET in topics,
        "Waiting for a conclusion": Topic.CONCLUDE in topics,
        "Blocked": topics - {Topic.PUBLISH} or report.stops or Why.PRICE_UNKNOWN in whys,
        "Waiting for other work": whys & {Why.BLOCKED_BY, Why.BLOCKER_ABANDONED, Why.CHECKS_FAIL_ALREADY},
        "Sub-issues wait for publish": Topic.PUBLISH in topics,
        "In line to merge": any(pull.place and not pull.authorised for pull in pulls),
        "Stalled": whys & {Why.OVERDUE, Why.LEFT},
        "Stopped": Why.STOPPED in whys,
        "Merge-ready": any(pull.awaits_person or pull.authorised for pull in pulls),
        "In review": pulls,
        "Running": Why.RUNNING in whys,
        "All done": Why.ALL_DONE in whys,
    }
    return next((name for name, applies in cases.items() if applies), "Published")


def pull_state(report: PullReport) -> str:
    cases = {
        "Merged": report.pull.merged,
        "Closed": not report.pull.open,
        "Not gated": not report.gated,
        "On hold": any(reason.why is Why.HELD for reason in report.reasons),
        "Approved": report.grant,
        "Merge-ready": not report.obstacles,
    }
    return next((name for name, applies in cases.items() if applies), "Not ready")


def stopped_task(report: PullReport, outlook: Outlook) -> IssueReport | None:
    """The PR's task, if no worker may take it up. The move that the PR seems to ask for is then the task's."""
    task = outlook.issues.get(report.task or 0)
    if task is None or not task.issue.open or report.move not in (Party.AGENT, Party.REVIEWER):
        return None
    is_waited_for = any(reason.number in task.pulls for reason in task.reasons)
    return None if is_waited_for or task.move in (Party.AGENT, Party.REVIEWER) else task


def pull_move(report: PullReport, outlook: Outlook) -> Party:
    return (stopped_task(report, outlook) or report).move
