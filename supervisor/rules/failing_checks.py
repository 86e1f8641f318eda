"""A check set that fails on the default branch is asked about on one task. The others wait for that one."""

from collections.abc import Sequence

from supervisor.model.options import LoopQuestion, Option
from supervisor.model.outlook import Asked, IssueReport, Outlook
from supervisor.model.reasons import Reason, Why
from supervisor.model.snapshot import Issue, Pull
from supervisor.parsing.old_questions import chosen_option, loop_question
from supervisor.rules.notes import claims
from supervisor.rules.waits.progress import last_progress
from supervisor.rules.world import World


def about_checks(report: IssueReport) -> list[Asked]:
    return [each for each in report.questions if loop_question(each)[0] == LoopQuestion.FAILS_ALREADY]


def _raised_at(report: IssueReport) -> int:
    """The id of the open question, or of the answer that this task is to mend the checks. Otherwise 0."""
    ids = [each.comment.id for each in about_checks(report)]
    ids += [each.order for each in report.decisions[-1:] if chosen_option(each) == Option.MEND_IN_TASK]
    return min(ids, default=0) if report.issue.open else 0


def first_raised_on(outlook: Outlook) -> int:
    """The task that the others wait for, or 0."""
    raised = [(at, number) for number, report in outlook.issues.items() if (at := _raised_at(report))]
    return min(raised)[1] if raised else 0


def wait_for_checks(world: World, task: Issue, pulls: Sequence[Pull]) -> Reason | None:
    """Its last worker left it to wait, and neither the default branch nor the task has moved since."""
    last = next(reversed(claims(world, task)), None)
    if last is None or not last.awaits or last.tip != world.repo.tip or last_progress(world, task, pulls) > last.seen:
        return None
    return Reason(Why.CHECKS_FAIL_ALREADY, task.number, (str(last.awaits),))


def awaited_by(report: IssueReport) -> list[int]:
    return [int(reason.items[0]) for reason in report.reasons if reason.why is Why.CHECKS_FAIL_ALREADY]


def is_worth_waiting_for(report: IssueReport | None) -> bool:
    """An answer on that task ends the wait too, as does closing it."""
    return bool(report and _raised_at(report))
