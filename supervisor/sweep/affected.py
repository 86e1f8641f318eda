"""Which other threads a sweep's merges and closings have changed."""

from collections.abc import Sequence, Set

from supervisor.github.reader import Reader
from supervisor.model.config import CONFIG_PATH
from supervisor.model.snapshot import Issue, Pull
from supervisor.sweep.effects import Effect, Merge, SetOpen
from supervisor.sweep.family import Family


def _pulls(families: Sequence[Family]) -> list[Pull]:
    return [each for family in families for each in family.snapshot.threads.values() if isinstance(each, Pull)]


def _merged_paths(families: Sequence[Family], effects: Sequence[Effect]) -> set[str]:
    merged = {effect.number for effect in effects if isinstance(effect, Merge)}
    return {file.path for pull in _pulls(families) if pull.number in merged for file in pull.files}


def pulls_that_may_conflict(families: Sequence[Family], effects: Sequence[Effect]) -> set[int]:
    """Open PRs that change a file which was merged, and so may now be in conflict."""
    paths = _merged_paths(families, effects)
    return {pull.number for pull in _pulls(families) if pull.open and any(file.path in paths for file in pull.files)}


def merged_config(families: Sequence[Family], effects: Sequence[Effect]) -> bool:
    return CONFIG_PATH in _merged_paths(families, effects)


def dependents(
    reader: Reader, families: Sequence[Family], effects: Sequence[Effect], closed_or_reopened: Set[int]
) -> list[int]:
    """Issues that wait for one that was closed or reopened. Those in its own family are already up to date."""
    closed_or_reopened = closed_or_reopened | {effect.number for effect in effects if isinstance(effect, SetOpen)}
    found: set[int] = set()
    for family in families:
        threads = family.snapshot.threads
        for number in sorted((closed_or_reopened | family.closed_by_merges) & threads.keys()):
            if isinstance(issue := threads[number], Issue) and issue.blocks:
                found |= set(reader.dependents(number)) - threads.keys()
    return sorted(found)
