"""The spec check, what was adapted, and what was done to runs after they ended."""

from collections.abc import Sequence

from supervisor.model.results import Adapted, Flaw, Results, SpecFinding
from supervisor.wording.counts import counted
from supervisor.wording.results.words import Quote, hours, number, some


def controlled_text(key: str, wanted: Sequence[str]) -> str:
    """A Controlled line as it was written, less its reason."""
    return f"{key}={wanted[0]}" if len(wanted) == 1 else f"{key} in {','.join(wanted)}"


def verdict(results: Results) -> str:
    if results.findings:
        return f"{counted(len(results.findings), 'finding')}."
    passed = f"passed{' for these runs. Arms and seeds are checked on the study' * results.partial}."
    commits = [run.commit for run in results.runs if run.counts]
    if any(commits) and not all(commits):
        return f"{passed} The code of {counted(commits.count(''), 'run')} was not compared, for lack of a commit."
    return passed


def finding_text(finding: SpecFinding, quote: Quote) -> str:
    key, arms, got = quote(finding.key), some(finding.arms, quote), some(finding.got, quote)
    runs = f"{counted(len(finding.runs), 'run')} ({some(finding.runs, quote)})"
    line = quote(controlled_text(finding.key, finding.wanted))
    subject = f"Arm {arms}" if arms else "The study"
    match finding.flaw:
        case Flaw.BROKEN:
            return f"Controlled {line} is broken: it was {got} in {runs}."
        case Flaw.DIFFERENT_CODE:
            commits = some([commit[:7] for commit in finding.got], quote)
            if finding.files:
                return f"The runs used different code: the commits {commits} differ in {some(finding.files, quote)}."
            return f"The runs used the commits {commits}, which could not all be read. Push them to see what differs."
        case Flaw.DIRTY_TREE:
            return f"Uncommitted changes were part of {runs}."
        case Flaw.DIVERGED:
            return f"{key} was not a finite number in {runs}."
        case Flaw.NOT_RECORDED if finding.files:
            default = f"{some(finding.files, quote)} defaulted to {got} in {runs}"
            return f"Controlled {line} may be broken: {default}. That matters if it trained or gave the metrics."
        case Flaw.NOT_RECORDED:
            hint = f" A similar key is: {got}." if got else ""
            return f"Controlled {line} is not recorded by {runs}.{hint}"
        case Flaw.EMPTY_ARM:
            return f"Arm {arms} has no run that succeeded within the spec."
        case Flaw.MISSING_VALUE:
            hint = f" Another spelling of {got} counts only if the script keeps it as text." if got else ""
            return f"{subject} lacks {key} {some(finding.wanted, quote)}.{hint}"
        case Flaw.MISSING_CELL:
            return f"{subject} has no run with {some(finding.wanted, quote)}."
        case Flaw.NO_METRIC:
            hint = f" A similar name is: {got}." if got else ""
            return f"Report names {key}, which no run that counts has recorded.{hint}"
        case Flaw.MISSING_METRIC:
            return f"{key} is not recorded by {runs}, though others of the same arm have it."
        case Flaw.NO_ARM:
            hint = f" No setting there is called {key}." if finding.key else ""
            return f"In no arm: {runs}.{hint}"
        case Flaw.SEVERAL_ARMS:
            return f"In several arms, {arms}: {runs}."
        case Flaw.UNDECLARED:
            return f"{key} differs between runs but is declared nowhere: {got}."
        case Flaw.REPEATED:
            return f"{subject} ran {got} more than once, and has the average of {runs}."


def adapted_text(adapted: Adapted, quote: Quote) -> str:
    def with_arms(value: str) -> str:
        arms = adapted.values[value]
        return quote(value) + (f" ({some(arms, quote)})" if arms and len(adapted.values) > 1 else "")

    if not adapted.values:
        return f"{quote(adapted.key)} is not recorded."
    rule = (
        f" Its rule is {quote(adapted.rule)}." if adapted.rule and (len(adapted.values) > 1 or adapted.changes) else ""
    )
    changes = [f"{f'from {quote(old)} ' if old else ''}to {quote(new)}" for old, new in adapted.changes]
    changed = f" After a failed run, the agent changed it {some(changes, str)}." if changes else ""
    return f"{quote(adapted.key)} was {some(list(adapted.values), with_arms)}.{changed}{rule}"


def amendments(results: Results, quote: Quote, say: Quote) -> list[str]:
    """A sentence for each. `say` makes a person's own words inert."""
    excluded = [f"{say(each.by)} excluded {quote(each.run)}: {say(each.reason)}" for each in results.excluded]
    amended = [
        f"{say(each.by)} added {some([f'{name}={number(value)}' for name, value in each.metrics.items()], quote)}"
        f" to {quote(each.run)}{f': {say(each.reason)}' if each.reason else '.'}"
        for each in results.amended
    ]
    reused = [
        f"{say(each.by)} reused {counted(len(each.runs), 'run')} of #{each.source}, at no new cost."
        for each in results.reused
    ]
    return excluded + amended + reused


def notes(results: Results) -> str:
    """How to read the table of arms."""
    unknown = sum(row.unknown_gpus for row in results.arms)
    said = [f"GPU hours in all, failed runs included: {hours(results.gpu_hours, unknown)}."]
    if results.metrics:
        said.append("Metrics are mean ± standard deviation over the n seeds that succeeded.")
    if repeats := sum(row.repeats for row in results.arms):
        said.append(f"Averaged into their seeds: {counted(repeats, 'repeated run')}.")
    for count, why in (
        (sum(row.excluded for row in results.arms), "excluded"),
        (sum(row.off_spec for row in results.arms), "that broke a Controlled line"),
        (sum(row.cancelled for row in results.arms), "cancelled or preempted"),
        (sum(row.unfinished for row in results.arms), "not finished"),
    ):
        if count:
            said.append(f"Left out of n: {counted(count, 'run')} {why}.")
    if unknown:
        said.append(f"No GPU count is recorded for {counted(unknown, 'run')}.")
    return " ".join(said)
