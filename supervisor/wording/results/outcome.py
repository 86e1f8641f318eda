"""What a study came to: one sentence, and each line of its Criteria."""

from collections import Counter

from supervisor.model.results import Comparison, Criterion, Doubt, Outcome, Results
from supervisor.parsing.criteria import criteria_lines
from supervisor.wording.counts import counted
from supervisor.wording.results.words import Quote, number, signed, some, span

_OUTCOMES = {Outcome.MET: "met", Outcome.NOT_MET: "not met", Outcome.UNDECIDED: "undecided"}
_DOUBTS = {
    Doubt.NOISE: "the difference is too near the line for 1,000 seeds to decide it",
    Doubt.ONE_SEED: "one seed says nothing of the noise, so run at least two for each arm",
    Doubt.NO_VALUES: "an arm has no value for this metric",
    Doubt.DIVERGED: "some seeds diverged, and those that are left are no fair sample",
    Doubt.MISSING_SEEDS: "it holds so far, but an arm has no value for a seed that the study lists",
    Doubt.UNREADABLE: "it cannot be evaluated. Name two arms, and give any margin as a plain number",
}


def headline(results: Results, quote: Quote) -> str:
    """Empty where nothing is compared."""
    if results.criteria:
        said = _of_criteria(results.criteria, quote)
    elif results.comparisons:
        metric = results.comparisons[0].metric
        said = _of_comparisons([each for each in results.comparisons if each.metric == metric], quote)
    elif results.checked and results.by_arm and not results.partial and len(results.arms) > 1:
        said = "The arms have no metric in common, so nothing is compared"
    else:
        return ""
    doubts = [f"the spec check has {counted(len(results.findings), 'finding')}"] if results.findings else []
    if results.excluded:
        doubts.append(
            f"{counted(len(results.excluded), 'run')} {'is' if len(results.excluded) == 1 else 'are'} excluded"
        )
    if results.criteria and caveats(results):
        doubts.append("the Criteria may not be the ones first published")
    return said + (f"; {', and '.join(doubts)}." if doubts else ".")


def _of_criteria(criteria: tuple[Criterion, ...], quote: Quote) -> str:
    if len(criteria) == 1:
        return f"The criterion {quote(criteria[0].line)} is {_OUTCOMES[criteria[0].outcome]}"
    counts = Counter(each.outcome for each in criteria)
    if counts[Outcome.MET] == len(criteria):
        return f"All {len(criteria)} criteria are met"
    parts = [
        f"{counts[kind]} {'is' if counts[kind] == 1 else 'are'} {_OUTCOMES[kind]}" for kind in Outcome if counts[kind]
    ]
    return f"Of {len(criteria)} criteria, {' and '.join(parts) if len(parts) < 3 else ', '.join(parts)}"


def _of_comparisons(comparisons: list[Comparison], quote: Quote) -> str:
    metric = quote(comparisons[0].metric)
    if all(each.p_adjusted is None for each in comparisons):
        return f"There are too few seeds to tell a difference in {metric} from noise"
    clear = [each for each in comparisons if each.p_adjusted is not None and each.p_adjusted < 0.05]
    if not clear:
        return f"No arm's {metric} can be told apart from the baseline's"
    sides = (
        ("higher", [each.arm for each in clear if each.difference > 0]),
        ("lower", [each.arm for each in clear if each.difference < 0]),
    )
    return f"Against the baseline, {metric} is " + ", and ".join(
        f"{side} in {some(arms, quote)}" for side, arms in sides if arms
    )


def criteria_texts(results: Results, quote: Quote, say: Quote) -> list[str]:
    """Every line as it was published, each comparison with its outcome. `say` makes prose inert."""
    judged = {each.line: each for each in results.criteria}
    lines = criteria_lines(results.published_criteria.text)
    return [_criterion_text(judged[line], results, quote) if line in judged else say(line) for line in lines]


def _criterion_text(criterion: Criterion, results: Results, quote: Quote) -> str:
    text = f"{quote(criterion.line)} is {_OUTCOMES[criterion.outcome]}"
    if criterion.seeds_needed:
        text += f": about {criterion.seeds_needed} seeds for each arm would decide it"
    elif criterion.doubt:
        text += f": {_DOUBTS[criterion.doubt]}"
    if criterion.doubt is Doubt.UNREADABLE and (arms := [*dict.fromkeys(row.arm for row in results.arms if row.arm)]):
        text += f". The arms are {some(arms, quote)}"
    where = f" at {quote(', '.join(map('='.join, criterion.cell.items())))}" if criterion.cell else ""
    if criterion.interval is None or criterion.estimate is None:
        return f"{text}{f' ({where.strip()})' if where else ''}."
    if criterion.interval[0] == criterion.interval[1]:
        return f"{text}. Every seed gave {number(criterion.estimate)}{where}, so check that the seed is used."
    return (
        f"{text}. The estimate{where} is {signed(criterion.estimate)}, and its 95% interval {span(criterion.interval)}."
    )


def caveats(results: Results) -> list[tuple[str, str]]:
    """What must be said of the Criteria, each with the other text that it speaks of."""
    stated, said = results.published_criteria, []
    if stated.text and not stated.recorded:
        said.append(("The publish did not record the Criteria, so these are as the issue has them now.", ""))
    if stated.first is not None:
        said.append(
            (f"A later publish changed the Criteria. The first had{':' if stated.first else ' none.'}", stated.first)
        )
    if stated.edited is not None:
        said.append(
            (
                f"The Criteria were edited after the publish. The issue now has{':' if stated.edited else ' none.'}",
                stated.edited,
            )
        )
    return said
