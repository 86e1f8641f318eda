"""A PR whose update has failed in CI, and when it is best mended."""

from supervisor.model.facts import TheLine
from supervisor.model.outlook import PullReport
from supervisor.model.reasons import Due
from supervisor.model.snapshot import CheckState, Pull
from supervisor.rules.merge.checks.summary import failed_checks
from supervisor.rules.merge.line import in_order
from supervisor.rules.merge.updates import before_update
from supervisor.rules.world import World


def update_failed_at(world: World, pull: Pull) -> float:
    """When a check first failed on the head, if that is an update. Otherwise 0."""
    ends = [check.end for check in failed_checks(world, pull) if check.outcome is CheckState.FAILURE]
    return min(ends) if ends and before_update(world, pull, pull.head) else 0


def is_mended_last(world: World, report: PullReport, failed_at: float) -> bool:
    """A fix would join behind the others, and need an update. One that is made once they have landed needs none.

    That gains nothing while more PRs join behind the first. A fix that a person must merge is not kept from them.
    """
    is_a_persons = report.grant or any(reason.why.needs_person for reason in report.reasons)
    may_wait = failed_at and world.now - failed_at < Due.HOURS.value and not is_a_persons
    if not may_wait or (line := world.fact(TheLine())) is None:
        return False
    others = [each for each in in_order(line, world.now) if each.number != report.pull.number]
    return bool(others) and all(each.ticket.since <= failed_at for each in others[1:])
