"""Reports on issues and PRs, as JSON and for a terminal."""

from collections.abc import Iterable
from typing import Any

import msgspec

from supervisor.model.amounts import Unit
from supervisor.model.commands import Verb
from supervisor.model.outlook import AlarmReport, Asked, IssueReport, Objection, Outlook, PullReport
from supervisor.model.reasons import Reason, whose_move
from supervisor.model.records import Decision
from supervisor.parsing.escape import one_line
from supervisor.wording import reasons
from supervisor.wording.card import budget_lines, replies
from supervisor.wording.line import stands
from supervisor.wording.questions import four_lines
from supervisor.wording.replies import headline
from supervisor.wording.states import pull_move, pull_state, state, stopped_task
from supervisor.wording.status import gate_status
from supervisor.wording.terminal import as_text


def answer_text(decision: Decision) -> str:
    """A person's answer, as an agent should read it."""
    said = as_text(headline(decision), "")
    return f"{said}\n{decision.text}" if decision.choice == Verb.ANSWER and decision.text else said


def _question_json(asked: Asked) -> dict[str, Any]:
    lines = asked.lines
    options = [as_text(option) for option in lines.options]
    return {
        "topic": asked.record.topic,
        "url": asked.comment.url,
        "blocked": as_text(lines.blocked),
        "options": options,
    }


def objections_to(report: IssueReport, outlook: Outlook) -> list[Objection]:
    return list(dict.fromkeys(each for number in report.pulls for each in outlook.pulls[number].objections))


def objection_lines(objections: Iterable[Objection]) -> list[str]:
    return [
        f"{each.by} wrote: {one_line(each.text, 400)}  {each.url}" if each.text else f"{each.by} objected: {each.url}"
        for each in objections
    ]


def issue_json(report: IssueReport, outlook: Outlook) -> dict[str, Any]:
    issue = report.issue
    return {
        "number": issue.number,
        "title": issue.title,
        "url": issue.url,
        "kind": report.form.kind,
        "open": issue.open,
        "standing": report.standing,
        "state": state(report, outlook),
        "ready": report.ready,
        "move": report.move,
        "reasons": [reasons.as_json(reason) for reason in (*report.reasons, *report.warnings)],
        "questions": [_question_json(asked) for asked in report.questions],
        "objections": msgspec.to_builtins(objections_to(report, outlook)),
        "answer": answer_text(report.answer) if report.answer else None,
        "replies": replies(report, outlook),
        "limits": msgspec.to_builtins(report.limits),
        "used": {unit.value: report.use.total[unit] for unit in Unit},
        "parent": report.parent,
        "pulls": list(report.pulls),
    }


def _pull_waits(report: PullReport, outlook: Outlook) -> list[Reason]:
    first = task.reasons if (task := stopped_task(report, outlook)) else ()
    return list(dict.fromkeys((*first, *report.reasons, *report.handover, *report.stuck)))


def pull_json(report: PullReport, outlook: Outlook) -> dict[str, Any]:
    pull = report.pull
    return {
        "number": pull.number,
        "title": pull.title,
        "url": pull.url,
        "kind": "pull",
        "open": pull.open,
        "state": pull_state(report),
        "head": pull.head,
        "task": report.task,
        "gated": report.gated,
        "ready": report.gated and not report.obstacles,
        "authorised": report.authorised,
        "place": report.place.ticket.place if report.place else None,
        "move": pull_move(report, outlook),
        "reasons": [reasons.as_json(reason) for reason in _pull_waits(report, outlook)],
        "objections": msgspec.to_builtins(list(report.objections)),
        "questions": [_question_json(asked) for asked in report.questions],
    }


def alarm_json(report: AlarmReport) -> dict[str, Any]:
    return {
        "number": report.issue.number,
        "kind": None,
        "move": whose_move(report.reasons),
        "reasons": [reasons.as_json(reason) for reason in report.reasons],
        "questions": [_question_json(asked) for asked in report.questions],
    }


def explain_alarm(report: AlarmReport) -> str:
    heading = f"#{report.issue.number} {one_line(report.issue.title)}"
    said = reasons.refusal(heading, report.reasons) if report.reasons else f"{heading}\nIt holds up nothing."
    return "\n".join([said, *_questions(report.questions)])


def _questions(questions: tuple[Asked, ...]) -> list[str]:
    lines = []
    for asked in questions:
        lines += [
            "",
            *(as_text(line, addresses=True) for line in four_lines(asked.lines).split("\n")),
            asked.comment.url,
        ]
    return lines


def explain_issue(report: IssueReport, outlook: Outlook) -> str:
    issue = report.issue
    heading = f"#{issue.number} {one_line(issue.title)} ({report.form.kind})\n"
    lines = [
        reasons.refusal(
            f"{heading}{state(report, outlook)}: {reasons.MOVES[report.move]}.", (*report.reasons, *report.warnings)
        )
    ]
    lines += objection_lines(objections_to(report, outlook))
    lines += [line.replace("`", "") for line in budget_lines(report)]
    for pull in (outlook.pulls[number] for number in report.pulls):
        if pull.place and not pull.waits_in_line:
            lines.append(f"#{pull.pull.number} {stands(pull.place)} to merge.")
    if report.answer:
        lines.append(f"Answered: {answer_text(report.answer)}")
    if words := replies(report, outlook):
        lines.append(f"An approver can reply: {' | '.join(words)}")
    return "\n".join([*lines, *_questions(report.questions)])


def explain_pull(report: PullReport, outlook: Outlook) -> str:
    pull = report.pull
    heading = f"#{pull.number} {one_line(pull.title)} (pull request)\n"
    if not pull.open:
        return f"{heading}{'Merged' if pull.merged else 'Closed'}."
    heading += f"{gate_status(report).description}.\nIt is {reasons.MOVES[pull_move(report, outlook)]}."
    waits = _pull_waits(report, outlook)
    return "\n".join(
        [reasons.refusal(heading, waits), *objection_lines(report.objections), *_questions(report.questions)]
    )
