"""Results as one HTML page, which loads nothing and runs nothing."""

from collections import Counter
from collections.abc import Sequence
from html import escape

from supervisor.model.results import Results
from supervisor.parsing.escape import one_line
from supervisor.wording.counts import counted
from supervisor.wording.results import findings, outcome, plots, tables

MOST_PLOTTED = 12
_STYLE = """
:root { color-scheme: light dark; --ink: #1f2328; --soft: #59636e; --line: #d1d9e0; --mark: #0969da; --wash: #f6f8fa }
@media (prefers-color-scheme: dark) {
  :root { --ink: #f0f6fc; --soft: #9198a1; --line: #3d444d; --mark: #4493f8; --wash: #1c2128 }
}
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); max-width: 860px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; line-height: 1.25 } h2 { font-size: 1.15rem; margin-top: 2rem }
h1, p, li { overflow-wrap: anywhere }
code { font: .9em ui-monospace, monospace }
.outcome { font-size: 1.15rem; background: var(--wash); border-left: 4px solid var(--mark); padding: .7rem 1rem }
.note, figcaption { color: var(--soft); font-size: .9rem }
.table { overflow-x: auto } figure { margin: 1rem 0 } blockquote { white-space: pre-wrap; color: var(--soft) }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; font-size: .92rem }
th, td { padding: .35rem .6rem; text-align: right; border-bottom: 1px solid var(--line); white-space: nowrap }
.left { text-align: left }
svg { width: 100% } svg text { fill: var(--ink); font: 12.5px ui-monospace, monospace }
.name { text-anchor: end } svg .tick { text-anchor: middle; fill: var(--soft) }
.grid { stroke: var(--line) } .zero { stroke: var(--soft); stroke-dasharray: 4 3 }
.centre { stroke: var(--ink); stroke-width: 2.5 } .interval { stroke: var(--mark); stroke-width: 6; opacity: .7 }
circle { fill: var(--mark); opacity: .65 }
"""


def _say(text: str) -> str:
    return escape(one_line(text, 2000))


def _quote(text: str) -> str:
    return f"<code>{_say(text)}</code>" if text.strip() else "not set"


def results_page(results: Results, title: str) -> str:
    headline, metrics = outcome.headline(results, _quote), results.metrics
    caveats = [f"<p>{said}</p><blockquote>{escape(text)}</blockquote>" for said, text in outcome.caveats(results)]
    commits = Counter(run.commit for run in results.runs if run.commit)
    found = _list([findings.finding_text(each, _quote) for each in results.findings])
    parts = [
        f"<h1>{_say(title)}</h1>",
        f'<p class="outcome">{headline}</p>' if headline else "",
        _table(tables.arms(results, metrics, _quote), 1) or "<p>No runs are recorded.</p>",
        f'<p class="note">{findings.notes(results)}</p>',
        _section("Changed after the runs", _list(findings.amendments(results, _quote, _say))),
        _section("Criteria", _list(outcome.criteria_texts(results, _quote, _say)), *caveats),
        *(_metric(results, metric) for metric in metrics[:MOST_PLOTTED]),
        _section("Against the baseline", _table(tables.comparisons(results, metrics, _quote), 2)),
        _section(f"Spec check: {findings.verdict(results).rstrip('.')}", found or " ") if results.checked else "",
        _section("Adaptable", _list([findings.adapted_text(each, _quote) for each in results.adapted])),
        _section("Commits", _list([f"{_quote(sha)}: {counted(runs, 'run')}" for sha, runs in commits.items()])),
        _section("Runs", _table(tables.runs(results, metrics, _quote), 5)),
    ]
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">\n"""
        f"<title>{_say(title)}</title>\n<style>{_STYLE}</style>\n" + "\n".join(filter(None, parts)) + "\n</html>\n"
    )


def _section(title: str, *parts: str) -> str:
    return f"<h2>{title}</h2>\n{''.join(parts)}" if any(parts) else ""


def _metric(results: Results, metric: str) -> str:
    figures = (
        (plots.seeds(results, metric), "Each point is a seed, and the bar is their mean."),
        (plots.differences(results, metric), "Each difference from the baseline, with its 95% interval."),
    )
    drawn = (f"<figure>{plot}<figcaption>{caption}</figcaption></figure>" for plot, caption in figures if plot)
    return _section(_quote(metric), *drawn)


def _list(items: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>" if items else ""


def _table(table: tables.Table, names: int) -> str:
    """The first `names` columns are aligned left."""

    def line(cells: list[str], tag: str) -> str:
        left = (f'<{tag} class="left">{cell}</{tag}>' for cell in cells[:names])
        return f"<tr>{''.join(left)}{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells[names:])}</tr>\n"

    head, *rows = table
    body = "".join(line(cells, "td") for cells in rows)
    return body and f'<div class="table"><table>\n{line(head, "th")}{body}</table></div>'
