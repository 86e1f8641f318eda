"""The card: one comment on each supervised issue that says how it stands. Nothing on it depends on the clock."""

import difflib
from collections.abc import Iterator

from supervisor.model.amounts import Unit
from supervisor.model.forms import Kind
from supervisor.model.outlook import IssueReport, Outlook, Standing
from supervisor.model.reasons import Party, Why
from supervisor.model.records import Card, State, Topic
from supervisor.model.work_config import WORKER_FILE
from supervisor.parsing.amounts import show_amount, show_amounts
from supervisor.parsing.records import with_record
from supervisor.wording.bars import bar, share
from supervisor.wording.comment_limit import MOST_COMMENTS, no_more_comments
from supervisor.wording.escape import block, code, quote
from supervisor.wording.fitting import fitted
from supervisor.wording.graph import graph
from supervisor.wording.line import stands
from supervisor.wording.reasons import MOVES, bullets
from supervisor.wording.states import state

LONGEST_DIFF = 20_000


def budget_lines(report: IssueReport) -> list[str]:
    lines = []
    for unit in Unit:
        used, limit, reserved = report.use.total[unit], report.limits.get(unit), report.use.reserved[unit]
        held = f" ({show_amount(unit, reserved)} reserved)" if reserved else ""
        if limit is not None:
            lines.append(f"`{bar(used, limit)}` {share(unit, used, limit)}{held}")
        elif used and unit is not Unit.SECONDS:
            lines.append(f"{show_amount(unit, used)} used{held}")
    return lines


def replies(report: IssueReport, outlook: Outlook) -> list[str]:
    """The exact replies that work on this issue now."""
    number, topics = report.issue.number, outlook.topics(report.issue.number)
    if not report.issue.open:
        return []
    over = any(r.why is Why.QUESTION_OPEN and r.items[0] == Topic.BUDGET for r in report.reasons)
    found = []
    if report.standing not in (Standing.PUBLISHED, Standing.UNREADABLE) or Topic.PUBLISH in topics:
        found.append("publish")
    if over:
        found += ["continue", "continue <new total>"]
    if Topic.CONCLUDE in topics or any(reason.why is Why.ALL_DONE for reason in report.reasons):
        found.append(f"conclude #{number}: <text>")
    if any(not topic.is_gate for topic in topics):
        found += ["option <number>"] * (len(topics) == 1) + ["answer: <text>"]
    for pull in (outlook.pulls[each] for each in report.pulls):
        is_enough = all(reason.why.invites_merge or reason.is_outdated_pass for reason in pull.obstacles)
        if pull.grant is None and not (pull.authorised or pull.place) and is_enough:
            which = f" #{pull.pull.number}" if report.pulls[1:] else ""
            found += [f"merge #{pull.pull.number}", f"changes{which}: <text>"]
    held = any(reason.why is Why.HELD and reason.number == number for reason in report.reasons)
    return [*found, "release" if held else "hold"]


def _changes(report: IssueReport, longest: int) -> str:
    if report.approved is None or report.standing is Standing.PUBLISHED or not report.issue.open:
        return ""
    lines = []
    for name in report.form.changed_from(report.approved):
        before, after = (form.gated.get(name, "").splitlines() for form in (report.approved, report.form))
        diff = list(difflib.unified_diff(before, after, lineterm="", n=2))[2:]
        lines += [f"@@ {name} @@", *(line for line in diff if not line.startswith("@@"))]
    text = "\n".join(lines)
    cut = " (its middle is left out, so read the issue itself)" if len(text) > longest else ""
    return f"Changes since it was published{cut}:\n{block(text, 'diff', longest)}" if lines else ""


def _facts(report: IssueReport, outlook: Outlook) -> list[str]:
    form, facts = report.form, []
    if form.runs:
        failed = sum(step.state is State.FAILED and not (step.turn or step.pilot) for step in report.steps)
        done = len(form.runs) - len(report.runs_left)
        facts.append(
            f"Runs: {done} of {len(form.runs)} succeeded" + (f", {failed} failed on the way" if failed else "")
        )
    if children := [outlook.issues[number] for number in report.children if number in outlook.issues]:
        facts.append(f"Sub-issues: {sum(not child.issue.open for child in children)} of {len(children)} closed")
    if foreign := sum(bool(link.repo) for link in report.issue.children):
        facts.append(f"Sub-issues in other repositories, which are neither published nor counted here: {foreign}")
    for pull in (outlook.pulls[number] for number in report.pulls):
        if pull.place and not pull.waits_in_line:
            facts.append(f"#{pull.pull.number} {stands(pull.place)} to merge")
    if (handed := report.card.dispatch) and handed.states and report.issue.open:
        url = f"{outlook.repo.url}/actions/workflows/{WORKER_FILE}"
        facts.append(f"{'Handed' if handed.sent else 'Being handed'} to a [worker]({url})")
    if form.kind is Kind.CODE and not form.scope and not form.problems:
        facts.append("Scope is empty, so no change fits it")
    if len(report.issue.comments) >= MOST_COMMENTS and report.issue.open:
        facts.append(no_more_comments(report.issue.number))
    higher = [unit for unit, limit in report.limits.stated().items() if (form.budget.get(unit) or 1e30) > limit]
    if higher and report.standing is Standing.PUBLISHED and report.issue.open:
        asked = show_amounts(form.budget) if form.budget else "no limit"
        facts.append(f"The Budget field says {asked}, but editing it cannot raise the limit in force")
    return facts


def _heading(report: IssueReport, outlook: Outlook) -> str:
    words = state(report, outlook)
    move = f" · {MOVES[report.move]}" if report.move is not Party.NOBODY else ""
    if report.standing is not Standing.PUBLISHED or not report.publisher:
        return f"**{words}**{move}"
    by = f"by {code(report.publisher)}"
    return f"**{words}** {by}{move}" if words == "Published" else f"**{words}**{move} · published {by}"


def card(report: IssueReport, outlook: Outlook) -> str:
    reasons = [reason for reason in (*report.reasons, *report.warnings) if reason.why is not Why.CLOSED]
    words = " · ".join(f"`{word}`" for word in replies(report, outlook))
    heading = _heading(report, outlook)
    figures = "\n".join([*budget_lines(report), *_facts(report, outlook)])
    footer = f"Replies that work now: {words}" if words else ""
    conclusion = quote(report.conclusion.text) if report.conclusion else ""

    def versions() -> Iterator[list[str]]:
        for drawn, longest_diff, most in ((True, LONGEST_DIFF, 12), (False, LONGEST_DIFF, 12), (False, 2000, 3)):
            chart = graph(report, outlook) if drawn else ""
            yield [heading, conclusion, bullets(reasons, most), _changes(report, longest_diff), figures, footer, chart]
        yield [heading, f"There is no room here for more. `supervisor explain {report.issue.number}` has it all."]

    return fitted(versions(), report.card)


def retired_card(remembered: Card) -> str:
    text = "**Not supervised** · it no longer has a kind's label and one of that kind's fields"
    return with_record(text, remembered)
