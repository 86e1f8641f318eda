"""Studies, plans, tasks and their PRs as a tree, for a terminal and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from supervisor.model.outlook import IssueReport, Outlook, PullReport
from supervisor.model.reasons import Party, Why
from supervisor.parsing.escape import one_line
from supervisor.wording import reports
from supervisor.wording.card import budget_lines
from supervisor.wording.reasons import MOVES, listing
from supervisor.wording.states import pull_move, pull_state, state
from supervisor.wording.status import in_short
from supervisor.wording.terminal import as_text

Report = IssueReport | PullReport


class IssueTree(Struct, frozen=True):
    report: Report
    children: list["IssueTree"]


def _number(report: Report) -> int:
    return report.issue.number if isinstance(report, IssueReport) else report.pull.number


def open_work(outlook: Outlook) -> list[IssueTree]:
    """Every open issue under its parent, then the gated PRs that have no open task."""
    issues = sorted((report for report in outlook.issues.values() if report.issue.open), key=_number)
    under = {number for report in issues for number in report.children}
    pulls = sorted((report for report in outlook.pulls.values() if report.gated and report.pull.open), key=_number)
    return grown([*sorted(issues, key=lambda report: _number(report) in under), *pulls], outlook)


def grown(roots: Sequence[Report], outlook: Outlook) -> list[IssueTree]:
    """The trees from these roots. Nothing shows twice, though former parents can make a loop."""
    seen: set[int] = set()

    def grow(candidates: Sequence[Report | None]) -> list[IssueTree]:
        nodes = []
        for report in candidates:
            if report and _number(report) not in seen:
                seen.add(_number(report))
                nodes.append(IssueTree(report, grow(_below(report, outlook))))
        return nodes

    return grow(roots)


def _below(report: Report, outlook: Outlook) -> list[Report | None]:
    if isinstance(report, PullReport):
        return []
    return [*map(outlook.pulls.get, report.pulls), *map(outlook.issues.get, report.children)]


def as_json(node: IssueTree, outlook: Outlook) -> dict[str, Any]:
    report = node.report
    data = (
        reports.issue_json(report, outlook) if isinstance(report, IssueReport) else reports.pull_json(report, outlook)
    )
    return data | {"children": [as_json(child, outlook) for child in node.children]}


def for_terminal(nodes: Sequence[IssueTree], outlook: Outlook) -> str:
    if not nodes:
        return (
            f"No supervised work is open in {outlook.repo.name}. Open an issue from a form, or try `supervisor plan`."
        )
    return "\n\n".join("\n".join(_lines(node, outlook, "", "")) for node in nodes)


def _lines(node: IssueTree, outlook: Outlook, first: str, rest: str) -> Iterator[str]:
    report = node.report
    heading, *details = _issue(report, outlook) if isinstance(report, IssueReport) else _pull(report, outlook)
    yield first + heading
    yield from (f"{rest}{'│' if node.children else ' '}  {detail}" for detail in details)
    for child in node.children:
        branch, trunk = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
        yield from _lines(child, outlook, rest + branch, rest + trunk)


def _stands(words: str, move: Party) -> str:
    return words if move is Party.NOBODY else f"{words} · {MOVES[move]}"


def _issue(report: IssueReport, outlook: Outlook) -> list[str]:
    words = state(report, outlook)
    if waits := [item for reason in report.reasons if reason.why is Why.BLOCKED_BY for item in reason.items]:
        words += f" (after {listing((f'#{each}' if each.isdigit() else each for each in waits), 5)})"
    heading = f"#{report.issue.number} {report.form.kind}: {one_line(report.issue.title, 70)}"
    return [f"{heading} · {_stands(words, report.move)}", *(as_text(line, "") for line in budget_lines(report))]


def _pull(report: PullReport, outlook: Outlook) -> list[str]:
    heading = f"#{report.pull.number} PR: {one_line(report.pull.title, 70)}"
    if not (report.pull.open and report.gated):
        return [f"{heading} · {pull_state(report)}"]
    waits = in_short([reason for reason in report.reasons if reason.why is not Why.HELD])
    return [
        f"{heading} · {_stands(pull_state(report), pull_move(report, outlook))}",
        *([one_line(waits)] if waits else []),
    ]
