"""The tables of results as cells of text, with the head first."""

from collections.abc import Sequence

from supervisor.model.records import State
from supervisor.model.results import ResultRun, Results, Statistic
from supervisor.wording.results.words import NO_ARM, Quote, chance, hours, number, signed, span

Table = list[list[str]]


def _name(results: Results, row: str, quote: Quote) -> str:
    return quote(row) if row else NO_ARM if results.by_arm else "(unnamed)"


def arms(results: Results, metrics: Sequence[str], quote: Quote) -> Table:
    head = ["Arm" if results.by_arm else "Run", "n", "Failures", *map(quote, metrics), "GPU hours"]
    return [head] + [
        [
            _name(results, row.name, quote),
            str(row.n),
            str(row.failures),
            *(_statistic(row.metrics.get(metric), row.n, metric in row.diverged) for metric in metrics),
            hours(row.gpu_hours, row.unknown_gpus),
        ]
        for row in results.arms
    ]


def _statistic(statistic: Statistic | None, seeds: int, diverged: bool) -> str:
    if statistic is None:
        return "diverged" if diverged else "not recorded" if seeds else "–"
    spread = "" if statistic.sd is None else f" ± {number(statistic.sd)}"
    return number(statistic.mean) + spread + (f" (n={statistic.n})" if statistic.n != seeds else "")


def comparisons(results: Results, metrics: Sequence[str], quote: Quote) -> Table:
    head = ["Comparison", "Metric", "Difference", "95% interval", "p", "Holm's p", "Test"]
    return [head] + [
        [
            f"{quote(each.arm)} − {quote(each.baseline)}",
            quote(each.metric),
            signed(each.difference),
            span(each.interval),
            chance(each.p),
            chance(each.p_adjusted),
            "too few seeds" if each.interval is None else "paired" if each.paired else "Welch",
        ]
        for each in results.comparisons
        if each.metric in metrics
    ]


def runs(results: Results, metrics: Sequence[str], quote: Quote) -> Table:
    excluded = {each.run for each in results.excluded}
    reused = {run: each.source for each in results.reused for run in each.runs}

    def state(run: ResultRun) -> str:
        if run.id in excluded:
            return "excluded"
        left_out = ", left out" if run.state is State.SUCCEEDED and not run.counts else ""
        return run.state.value + left_out + (f", from #{reused[run.id]}" if run.id in reused else "")

    head = ["Run", "Arm" if results.by_arm else "Command", "Seed", "State", "Commit", *map(quote, metrics)]
    return [head] + [
        [
            quote(run.id),
            _name(results, run.row, quote),
            quote(run.seed) if run.seed else "–",
            state(run),
            (quote(run.commit[:7]) if run.commit else "–") + (" dirty" if run.dirty else ""),
            *(number(run.metrics[metric]) if metric in run.metrics else "–" for metric in metrics),
        ]
        for run in results.runs
    ]
