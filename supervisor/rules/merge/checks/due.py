"""What an update has still to show. Where the config names no check, the heads before it show which are due."""

from supervisor.model.commits import CommitChecks
from supervisor.model.reasons import Why
from supervisor.model.snapshot import Check, CheckState, Pull
from supervisor.parsing.workflows.check_entries import covers_check
from supervisor.rules.merge.checks.commits import newest_checks
from supervisor.rules.merge.checks.findings import CheckFinding, check_finding, is_named
from supervisor.rules.merge.checks.reported import RED, current_runs, standing
from supervisor.rules.merge.checks.runs import not_started, run_finding
from supervisor.rules.merge.checks.workflows import PULL_EVENT, declared
from supervisor.rules.merge.updates import before_update
from supervisor.rules.world import World


def due_after_update(world: World, pull: Pull) -> list[CheckFinding]:
    config = world.config
    requires_none = config.required_checks is not None and not config.every_workflow
    if requires_none and (config.required_checks or not config.up_to_date):
        return []
    earlier = _earlier_checks(world, pull)
    if requires_none:
        earlier = [check for check in earlier if check.outcome not in RED]
    if not earlier:
        return []
    files, here = {check.file for check in earlier}, standing(world, pull)
    missing = [each.name for each in earlier if not (each.file or any(is_named(check, each.name) for check in here))]
    missing += [file for file in not_started(world, pull) if file in files]
    found: list[CheckFinding | None] = [CheckFinding(Why.CHECK_MISSING, name) for name in missing]
    if requires_none:
        again = (check for check in here if any(is_named(check, each.name) for each in earlier))
        found += [check_finding(world, pull, check) for check in again]
        found += [run_finding(world, pull, run) for run in current_runs(world, pull) if run.file in files]
    return [finding for finding in found if finding]


def _earlier_checks(world: World, pull: Pull) -> list[Check]:
    """Those that reported on the heads that this one updates, unless they were skipped or are optional."""
    found, head = [], pull.head
    while head := before_update(world, pull, head):
        commit = world.fact(CommitChecks(head, PULL_EVENT, world.repo.look))
        found += newest_checks(world, commit) if commit else []
    optional = world.config.optional_checks
    return [
        check
        for check in found
        if check.outcome is not CheckState.SKIPPED
        if not covers_check(optional, check.file, check.name, declared(world).get(check.file) if check.file else None)
    ]
