"""Whether the checks that count have succeeded on a PR's head."""

from supervisor.model.reasons import Reason, Why
from supervisor.model.snapshot import Check, CheckState, Pull
from supervisor.rules.merge.checks.due import due_after_update
from supervisor.rules.merge.checks.findings import (
    CheckFinding,
    check_finding,
    counts,
    required_as,
)
from supervisor.rules.merge.checks.named import name_findings
from supervisor.rules.merge.checks.reported import (
    RED,
    all_checks,
    current_runs,
    standing,
)
from supervisor.rules.merge.checks.runs import (
    needs_no_check,
    not_started,
    run_finding,
    with_end_to_waiting,
)
from supervisor.rules.merge.checks.workflows import (
    expected,
    for_pulls,
    has_outside_ci,
)
from supervisor.rules.world import World, per_thread


def unmet_checks(world: World, pull: Pull) -> list[Reason]:
    """What nobody may merge over."""
    return [reason for reason in _reasons(world, pull) if not reason.why.is_unproven]


def unproven_checks(world: World, pull: Pull) -> list[Reason]:
    """What neither passed nor failed, and will not by itself. A person may merge over it."""
    return [reason for reason in _reasons(world, pull) if reason.why.is_unproven]


def unproven_since(world: World, pull: Pull, why: Why) -> float:
    return max(finding.since for finding in _findings(world, pull) if finding.why is why)


def failed_checks(world: World, pull: Pull) -> list[Check]:
    return list({check.id: check for finding in _findings(world, pull) for check in finding.failed}.values())


def knows_all_checks(world: World, pull: Pull) -> bool:
    """Whether the config says what to wait for. Otherwise a check that is slow to start would be missed."""
    config = world.config
    if config.required_checks is not None or not (config.every_workflow and for_pulls(world, pull)):
        return config.required_checks is not None
    # Where no workflow runs for this PR, its tests may be another service's.
    return bool(expected(world, pull) or unmet_checks(world, pull)) or not has_outside_ci(world)


@per_thread
def required_runs(world: World, pull: Pull) -> dict[str, list[Check]]:
    """Every run of each check that counts, oldest first. A pass says nothing of another job of the same name."""
    failed = failed_checks(world, pull)
    red = {check.name for check in failed}
    namesakes = {check.id for check in standing(world, pull) if check.name in red and check.outcome not in RED}
    found: dict[str, list[Check]] = {}
    for check in all_checks(world, pull):
        name = required_as(world, check) or check.name
        if (check.name in red or counts(world, pull, check)) and check.id not in namesakes:
            found.setdefault(name, []).append(check)
    return found


def _reasons(world: World, pull: Pull) -> list[Reason]:
    names: dict[Why, list[str]] = {}
    for finding in _findings(world, pull):
        names.setdefault(finding.why, []).append(finding.name)
    return [Reason(why, pull.number, tuple(dict.fromkeys(filter(None, found)))) for why, found in names.items()]


@per_thread
def _findings(world: World, pull: Pull) -> list[CheckFinding]:
    config = world.config
    counted = [check for check in standing(world, pull) if counts(world, pull, check)]
    found = [finding for check in counted if (finding := check_finding(world, pull, check))]
    for name in config.required_checks or ():
        found += name_findings(world, pull, name)
    runs = [run for run in current_runs(world, pull) if run.file not in config.optional_checks]
    if config.every_workflow or config.required_checks is None:
        found += [finding for run in runs if (finding := run_finding(world, pull, run))]
    elif any(finding.why is Why.CHECK_MISSING for finding in found):
        found += [CheckFinding(Why.RUN_UNAPPROVED, run.file) for run in runs if run.outcome is CheckState.UNAPPROVED]
    if config.every_workflow:
        found += [CheckFinding(Why.CHECK_MISSING, name) for name in not_started(world, pull)]
    # The earlier heads cost a request, so they are read only once nothing else is awaited.
    is_awaited = any(not finding.why.is_unproven for finding in found)
    due = [] if is_awaited else due_after_update(world, pull)
    if config.every_workflow or due:
        found = with_end_to_waiting(world, pull, found + due)
    if config.required_checks is None and not found and not any(check.setter for check in counted):
        found += [] if needs_no_check(world, pull) else [CheckFinding(Why.NO_CHECKS, "")]
    failed = {finding.name for finding in found if finding.why is Why.CHECK_FAILED}
    return [finding for finding in found if not finding.why.is_unproven or finding.name not in failed]
