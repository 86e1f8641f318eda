"""Results as Markdown: the outcome first, then the tables, with the runs folded below."""

from supervisor.model.results import Results
from supervisor.wording.counts import counted
from supervisor.wording.escape import inline, quote
from supervisor.wording.results import findings, outcome, tables
from supervisor.wording.results.chart import chart
from supervisor.wording.results.words import in_markdown

MAX_ROWS, MAX_METRICS, MAX_LINES, MAX_RUNS = 30, 6, 20, 60
MAX_TABLE_BYTES, MAX_LIST_BYTES = 9_000, 5_000


def results_markdown(results: Results, runs: bool = True) -> str:
    """In under 60,000 bytes however many runs there were. A terminal cannot fold the `runs`."""
    if not results.arms and not results.findings:
        return "No runs are recorded."
    metrics = results.metrics[:MAX_METRICS]
    headline = outcome.headline(results, in_markdown)
    parts = [
        f"**Outcome:** {headline}" if headline else "",
        _table(tables.arms(results, metrics, in_markdown), 1, MAX_ROWS, "rows"),
        _left_out(len(results.metrics) - len(metrics), "metrics"),
        findings.notes(results),
        _list("Changed after the runs", findings.amendments(results, in_markdown, inline), "changes", most=100),
        _table(tables.comparisons(results, metrics, in_markdown), 2, MAX_ROWS, "comparisons"),
        _list("Criteria", outcome.criteria_texts(results, in_markdown, inline), "lines"),
        *(f"{said}\n{quote(text, 300)}".strip() for said, text in outcome.caveats(results)),
        _spec_check(results),
        _list("Adaptable", [findings.adapted_text(each, in_markdown) for each in results.adapted], "keys"),
        chart(results),
        _folded_runs(results) if runs else "",
    ]
    return "\n\n".join(part for part in parts if part)


def _fitting(lines: list[str], most: int, room: int) -> list[str]:
    kept = lines[:most]
    while len("\n".join(kept).encode()) > room:
        kept.pop()
    return kept


def _left_out(count: int, what: str) -> str:
    return f"{count} more {what} are left out: `supervisor results --json` has them all." if count > 0 else ""


def _table(table: tables.Table, names: int, most: int, what: str) -> str:
    """The first `names` columns are aligned left."""
    head, *rows = table
    if not rows:
        return ""
    rule = [":--"] * names + ["--:"] * (len(head) - names)
    lines = ["| " + " | ".join(cells) + " |" for cells in (head, rule, *rows[:most])]
    lines = _fitting(lines, most + 2, MAX_TABLE_BYTES)
    return "\n".join([*lines, "", _left_out(len(rows) + 2 - len(lines), what)]).rstrip()


def _list(title: str, items: list[str], what: str, lead: str = "", most: int = MAX_LINES) -> str:
    if not items and not lead:
        return ""
    lines = _fitting([f"- {item}" for item in items[:most]], most, MAX_LIST_BYTES)
    return "\n".join([f"**{title}:** {lead}".rstrip(), *lines, "", _left_out(len(items) - len(lines), what)]).rstrip()


def _spec_check(results: Results) -> str:
    said = [findings.finding_text(each, in_markdown) for each in results.findings]
    return _list("Spec check", said, "findings", findings.verdict(results)) if results.checked else ""


def _folded_runs(results: Results) -> str:
    table = _table(tables.runs(results, results.metrics[:3], in_markdown), 5, MAX_RUNS, "runs")
    return table and f"<details><summary>{counted(len(results.runs), 'run')}</summary>\n\n{table}\n\n</details>"
