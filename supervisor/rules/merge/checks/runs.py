"""What whole workflow runs add to their jobs' checks, and which have not started."""

from collections.abc import Iterator

from supervisor.model.facts import StatusHistory
from supervisor.model.reasons import Why
from supervisor.model.snapshot import Check, CheckState, Pull
from supervisor.parsing.workflows.check_entries import covers_job
from supervisor.parsing.workflows.file import WorkflowFile
from supervisor.parsing.workflows.jobs import WorkflowJob
from supervisor.rules.merge.checks.findings import (
    CheckFinding,
    counts,
    may_fail,
    should_have_run,
)
from supervisor.rules.merge.checks.reported import (
    RED,
    all_checks,
    current_runs,
    jobs_in,
)
from supervisor.rules.merge.checks.workflows import (
    PULL_EVENT,
    declared,
    expected,
    for_pulls,
    ruled_out,
)
from supervisor.rules.merge.scope import changed_paths
from supervisor.rules.world import World

TIME_TO_START = 30 * 60  # after everything else has ended


def needs_no_check(world: World, pull: Pull) -> bool:
    """Whether path filters and named exceptions leave no workflow to wait for."""
    if world.config.every_workflow:
        return bool(for_pulls(world, pull))
    return bool(ruled_out(world, pull)) and not any(_needed_jobs(world, each) for each, _ in expected(world, pull))


def run_finding(world: World, pull: Pull, run: Check) -> CheckFinding | None:
    """What a run's own state adds to that of its jobs."""
    jobs = jobs_in(world, pull, run)
    if run.outcome is CheckState.UNAPPROVED:
        return CheckFinding(Why.RUN_UNAPPROVED, run.file)
    if run.outcome in RED and not any(job.outcome in RED for job in jobs):
        # Any broken workflow file fails on each push, even one that has nothing to do with PRs.
        is_for_pull = world.config.every_workflow or run.event == PULL_EVENT
        return CheckFinding(Why.CHECK_FAILED, run.file, failed=(run,)) if is_for_pull else None
    if (
        run.outcome is CheckState.SKIPPED
        and not jobs
        and world.config.every_workflow
        and should_have_run(world, pull, run)
    ):
        return None if run.file in world.config.skippable_checks else CheckFinding(Why.CHECK_SKIPPED, run.file, run.end)
    if run.outcome is not CheckState.PENDING:
        return None
    running = [job for job in jobs if job.outcome in (CheckState.PENDING, CheckState.UNAPPROVED)]
    if any(counts(world, pull, job) for job in running):
        return None
    workflow = declared(world).get(run.file) if running else None
    # The file does not show which jobs of a called workflow are still to come.
    is_known = workflow and run.attempt == 1 and not any("uses" in job.data for job in _needed_jobs(world, workflow))
    only_optional = workflow and is_known and not _unreported(world, pull, run, workflow)
    is_undecided = any(job.outcome is CheckState.FAILURE and may_fail(world, pull, job) for job in jobs)
    return None if only_optional and not is_undecided else CheckFinding(Why.CHECK_PENDING, run.file)


def _needed_jobs(world: World, workflow: WorkflowFile) -> list[WorkflowJob]:
    return [job for job in workflow.jobs.values() if not covers_job(world.config.optional_checks, workflow.file, job)]


def _unreported(world: World, pull: Pull, run: Check, workflow: WorkflowFile) -> list[WorkflowJob]:
    seen = {job for check in jobs_in(world, pull, run) for job in workflow.jobs_of(check.name)}
    return [job for job in _needed_jobs(world, workflow) if job not in seen]


def with_end_to_waiting(world: World, pull: Pull, found: list[CheckFinding]) -> list[CheckFinding]:
    """A workflow can be disabled, a commit can say `[skip ci]`, and a service may report only when a job feeds it."""
    if {finding.why for finding in found if not finding.why.is_unproven} != {Why.CHECK_MISSING}:
        return found
    if (due := _quiet_since(world, pull) + TIME_TO_START) > world.now:
        return found
    return [
        CheckFinding(Why.CHECK_NOT_STARTED, each.name, due) if each.why is Why.CHECK_MISSING else each for each in found
    ]


def not_started(world: World, pull: Pull) -> Iterator[str]:
    for workflow, event in expected(world, pull):
        runs = [run for run in current_runs(world, pull) if run.file == workflow.file]
        run = next((run for run in runs if run.event in (event, PULL_EVENT)), None)
        if run is None and _needed_jobs(world, workflow) and not _was_replaced(pull, workflow, event, runs):
            yield workflow.file
        elif run and run.outcome is CheckState.SUCCESS and workflow.path not in changed_paths(world, pull):
            jobs = _unreported(world, pull, run, workflow)
            yield from (f"{workflow.file}/{job.key}" for job in jobs if job.is_unconditional)


def _was_replaced(pull: Pull, workflow: WorkflowFile, event: str, current: list[Check]) -> bool:
    return bool(current) and any(run.file == workflow.file and run.event == event for run in pull.runs)


def _quiet_since(world: World, pull: Pull) -> float:
    """GitHub does not say when a head was pushed. Its first gate status came soon after."""
    if pull.status is None:
        return world.now
    times = [*(check.end for check in all_checks(world, pull)), *(run.start for run in current_runs(world, pull))]
    last = max(times, default=0)
    if last + TIME_TO_START > world.now:
        return last
    history = world.fact(StatusHistory(pull.head)) or ()
    return max(last, pull.at, min(status.at for status in (pull.status, *history)))
