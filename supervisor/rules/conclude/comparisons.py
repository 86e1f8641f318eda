"""Each arm against the baseline, and the study's Criteria."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from supervisor.model.forms import Form
from supervisor.model.results import Comparison, Criterion, Doubt, Outcome, Row
from supervisor.parsing.criteria import Inequality, criteria_lines, looks_like_a_claim, parse_claim
from supervisor.rules.conclude import grid
from supervisor.rules.conclude.inference import Estimate, are_paired, difference, holm, mean_of

# Of the size of the values: what is lost to rounding, as when 0.8 - 0.81 is not quite -0.01.
_ROUNDING = 1e-12

Short = Collection[tuple[str, str]]  # each row's name with a metric that it lacks for a listed seed


def _of_arm(rows: Sequence[Row], arm: str, metric: str) -> list[Row]:
    return [row for row in rows if row.arm == arm and metric in row.metrics]


def _share_a_cell(first: Row, second: Row) -> bool:
    return all(second.cell.get(key, value) == value for key, value in first.cell.items())


def against_baseline(arms: Sequence[str], rows: Sequence[Row], metrics: Sequence[str]) -> Iterator[Comparison]:
    """The baseline is the first arm. In a grid, a cell is compared with the baseline's same cell."""
    for metric in metrics:
        found = [
            _compare(row, baseline, metric)
            for arm in arms[1:]
            for row in _of_arm(rows, arm, metric)
            for baseline in _of_arm(rows, arms[0], metric)
            if _share_a_cell(row, baseline)
        ]
        for comparison, p in zip(found, holm([each.p for each in found]), strict=True):
            yield replace(comparison, p_adjusted=p)


def _compare(row: Row, baseline: Row, metric: str) -> Comparison:
    ours, theirs = row.seeds[metric], baseline.seeds[metric]
    estimate = difference(ours, theirs)
    paired = are_paired(ours, theirs)
    return Comparison(row.name, baseline.name, metric, estimate.value, estimate.interval, estimate.p, None, paired)


def claimed_metrics(text: str, arms: Sequence[str]) -> list[str]:
    return [claim.metric for line in criteria_lines(text) if (claim := parse_claim(line, arms))]


def evaluate(text: str, study: Form, rows: Sequence[Row], short: Short) -> Iterator[Criterion]:
    """The Criteria's comparisons. Prose gives nothing."""
    arms = [arm.name for arm in study.arms]
    for line in criteria_lines(text):
        if claim := parse_claim(line, arms):
            yield _in_every_cell(line, claim, study, rows, short)
        elif looks_like_a_claim(line, arms):
            yield Criterion(line, Outcome.UNDECIDED, Doubt.UNREADABLE)


def _in_every_cell(line: str, claim: Inequality, study: Form, rows: Sequence[Row], short: Short) -> Criterion:
    """In a grid, a line is met only if it is met in every cell. The cell that does worst speaks for it."""
    ours, theirs = (
        [row for row in rows if row.arm == arm and (row.n or row.cell)] for arm in (claim.arm, claim.other or claim.arm)
    )
    pairs = [(row, other) for row in ours for other in (theirs if claim.other else [row]) if _share_a_cell(row, other)]
    judged = [_judge(line, claim, *pair, short) for pair in pairs]
    compared = {row.name for pair in pairs for row in pair}
    if not judged or any(row.name not in compared for row in (*ours, *theirs)):
        judged.append(Criterion(line, Outcome.UNDECIDED, Doubt.NO_VALUES))
    elif unrun := next((cell for cell in grid.cells(study) if not _covers(judged, cell)), None):
        judged.append(Criterion(line, Outcome.UNDECIDED, Doubt.NO_VALUES, cell=unrun))
    order = (Outcome.NOT_MET, Outcome.UNDECIDED, Outcome.MET)
    return min(judged, key=lambda each: (order.index(each.outcome), -(each.seeds_needed or 10**9)))


def _covers(judged: Sequence[Criterion], cell: dict[str, str]) -> bool:
    return any(cell.items() <= each.cell.items() for each in judged)


def _judge(line: str, claim: Inequality, row: Row, other: Row, short: Short) -> Criterion:
    ours, theirs = row.seeds.get(claim.metric), other.seeds.get(claim.metric)
    if not ours or not theirs:
        return Criterion(line, Outcome.UNDECIDED, Doubt.NO_VALUES, cell=row.cell | other.cell)
    estimate = difference(ours, theirs) if claim.other else mean_of(list(ours.values()))
    found = Criterion(line, Outcome.UNDECIDED, None, None, estimate.value, estimate.interval, row.cell | other.cell)
    if not estimate.has_spread:
        return replace(found, doubt=Doubt.ONE_SEED)
    outcome = _outcome(claim, estimate, _ROUNDING * max(map(abs, (*ours.values(), *theirs.values()))))
    if outcome is Outcome.UNDECIDED:
        return replace(found, doubt=Doubt.NOISE, seeds_needed=estimate.seeds_to_clear(estimate.value - claim.margin))
    # The seeds that survive are no fair sample.
    if claim.metric in (*row.diverged, *other.diverged):
        return replace(found, doubt=Doubt.DIVERGED)
    if outcome is Outcome.MET and any((each.name, claim.metric) in short for each in (row, other)):
        return replace(found, doubt=Doubt.MISSING_SEEDS)
    return replace(found, outcome=outcome)


def _outcome(claim: Inequality, estimate: Estimate, rounding: float) -> Outcome:
    """Met if it holds all over the interval, and not met if it holds nowhere in it."""
    lead = (estimate.value - claim.margin) * (1 if claim.sign[0] == ">" else -1)
    least = -rounding if claim.sign.endswith("=") else rounding
    if lead - estimate.reach > least or (claim.sign.endswith("=") and lead - estimate.reach == least):
        return Outcome.MET
    return Outcome.NOT_MET if lead + estimate.reach <= least else Outcome.UNDECIDED
