"""Adds to an outlook what has become a person's move, so that every view of it names the same owner."""

from msgspec.structs import replace

from supervisor.model.config import QUESTION_LABEL
from supervisor.model.forms import Kind
from supervisor.model.options import Option
from supervisor.model.outlook import IssueReport, Outlook, PullReport
from supervisor.model.reasons import Party, Reason, Wake, Why, whose_move
from supervisor.model.snapshot import Pull, Thread
from supervisor.parsing.old_questions import chosen_option
from supervisor.rules.agenda import Agenda
from supervisor.rules.failing_checks import wait_for_checks
from supervisor.rules.outages import outage_of
from supervisor.rules.red_main.reverted import is_revert
from supervisor.rules.roles import has_role, is_sweep
from supervisor.rules.waits import stuck
from supervisor.rules.waits.assigning import approver_to_assign
from supervisor.rules.waits.deadlines import overdue, with_clock
from supervisor.rules.world import World

_ABOUT_TO_MERGE = (Why.STATUS_PENDING, Why.AGENT_MAY_MERGE)


def add_waits(world: World, outlook: Outlook) -> None:
    for report in outlook.pulls.values():
        if report.gated and report.pull.open:
            outlook.pulls[report.pull.number] = _pull(world, outlook, report)
    for task in outlook.issues.values():
        if task.issue.open:
            outlook.issues[task.issue.number] = _issue(world, outlook, task)
    # Finding the approver can cost a request, and only a sweep assigns.
    if is_sweep(world):
        _assign(world, outlook)


def _pull(world: World, outlook: Outlook, report: PullReport) -> PullReport:
    """A PR with an open task is asked about there."""
    pull, left = report.pull, stuck.of_pull(world, report)
    own = report.reasons or report.handover or (Reason(Why.STATUS_PENDING, pull.number),)
    has_task = report.task is not None and world.issues[report.task].open
    is_asked_here = not has_task and left is None and (has_role(world, pull.author) or is_revert(world, pull))
    found = _ask(world, outlook, pull, [pull], own if is_asked_here else ())
    left = Reason(Why.OVERDUE, pull.number) if found.kept or found.new else left
    return replace(report, stuck=(left,) if left else (), questions=(*report.questions, *found.kept))


def _issue(world: World, outlook: Outlook, report: IssueReport) -> IssueReport:
    issue, offered = report.issue, [outlook.pulls[number] for number in report.pulls]
    waited_for = [each for each in offered if any(reason.number == each.pull.number for reason in report.reasons)]
    own = [each.pull for each in waited_for if each.task == issue.number]
    passed_on = [reason for each in waited_for for reason in each.stuck]
    refused = {reason.number for reason in passed_on if reason.why in (Why.GITHUB_REFUSED, Why.MERGE_BY_HAND)}
    # Of a PR that GitHub has refused, nothing should say that a merge is about to follow.
    still = (each for each in report.reasons if each.number not in refused or each.why not in _ABOUT_TO_MERGE)
    reasons = (*still, *passed_on)
    added: list[Reason] = []
    if whose_move(reasons) is not Party.PERSON and (left := _left(world, report, own)):
        added, reasons = [left], tuple(reason for reason in reasons if reason.why is not Why.READY)
    if whose_move((*reasons, *added)) in (Party.AGENT, Party.REVIEWER):
        reasons = (*reasons, *outage_of(issue.number, report.steps))
    # A run can be lost under an issue that also waits for other work.
    runs = [Reason(Why.RUNNING, issue.number) for step in report.steps if step.is_run_under_way]
    waits = tuple(dict.fromkeys((*reasons, *added, *runs)))
    waits = waits if own or not waited_for else ()
    card = with_clock(world, issue, report.card, waits)
    found = _ask(world, outlook, issue, own, waits, card.turned)
    if found.kept or found.new:
        added.append(Reason(Why.OVERDUE, issue.number))
    for pull in own:
        if added and outlook.pulls[pull.number].move is not Party.PERSON:
            outlook.pulls[pull.number] = replace(outlook.pulls[pull.number], stuck=tuple(added))
    return replace(report, reasons=(*reasons, *added), questions=(*report.questions, *found.kept), card=card)


def _left(world: World, report: IssueReport, pulls: list[Pull]) -> Reason | None:
    if report.form.kind not in (Kind.CODE, Kind.RUN):
        return None
    if report.decisions and chosen_option(report.decisions[-1]) == Option.STOP_WORK:
        return Reason(Why.STOPPED, report.issue.number)
    causes = (stuck.left_by_worker, stuck.dead_workers, wait_for_checks)
    return next(filter(None, (cause(world, report.issue, pulls) for cause in causes)), None)


def _ask(
    world: World, outlook: Outlook, thread: Thread, pulls: list[Pull], waits: tuple[Reason, ...], turned: float = 0
) -> Agenda:
    found = overdue(world, thread, pulls, waits, turned)
    outlook.askings += found.new
    outlook.withdrawals += found.withdrawn
    if found.kept or found.new:
        outlook.labels[thread.number, QUESTION_LABEL] = True
    return found


def _is_to_be_told(thread: Thread, reason: Reason) -> bool:
    """A pause is a person's own choice, and is on every thread.

    A worker leaves by editing its comment, of which GitHub tells nobody. The approver may have the task already, so
    they get its PR too.
    """
    is_here = reason.number == thread.number or reason.why is Why.LEFT
    return is_here and reason.why.wake is Wake.INBOX and reason.why is not Why.PAUSED


def _assign(world: World, outlook: Outlook) -> None:
    reports: list[IssueReport | PullReport] = [*outlook.issues.values(), *outlook.pulls.values()]
    for report in reports:
        thread = report.issue if isinstance(report, IssueReport) else report.pull
        reasons = (
            report.reasons if isinstance(report, IssueReport) else report.stuck or report.reasons + report.handover
        )
        since = [asked.comment.at for asked in report.questions]
        own = tuple(each for each in reasons if _is_to_be_told(thread, each))
        # A PR that waits for something else on its task is not yet ready for a person's `merge`.
        if own and (all(each.why.needs_person for each in reasons) or not all(each.why.needs_person for each in own)):
            since.append(thread.at)
        is_due = since and thread.open and thread.number not in outlook.assignees
        if is_due and (login := approver_to_assign(world, thread, max(since))):
            outlook.assignees[thread.number] = login
