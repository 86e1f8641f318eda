"""A re-run can turn the default branch green with no new commit. A task that was left to wait for it goes on."""

from supervisor.model.snapshot import Check, CheckState, Issue, Pull
from supervisor.rules.merge.checks.commits import newest_checks
from supervisor.rules.merge.checks.summary import failed_checks
from supervisor.rules.notes import claims
from supervisor.rules.red_main.health import pushed
from supervisor.rules.world import World


def passed_on_default(world: World, task: Issue, pull: Pull) -> list[Check]:
    """The default branch's passes of checks that had failed on the PR before. Read only where a worker has left it."""
    if not any(last.needs and last.head == pull.head for last in claims(world, task)[-1:]):
        return []
    failed = {each.name: each.end for each in failed_checks(world, pull) if each.outcome is CheckState.FAILURE}
    for recent in world.repo.recent if failed else ():
        if recent.checks is None:
            continue
        if (commit := pushed(world, recent)) is None:
            break
        if same := [each for each in newest_checks(world, commit) if each.name in failed]:
            return [each for each in same if each.outcome is CheckState.SUCCESS and each.end >= failed[each.name]]
    return []
