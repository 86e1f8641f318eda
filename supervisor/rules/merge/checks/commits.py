"""Which checks count on a commit that is no PR's head: those that a PR must pass."""

from supervisor.model.commits import Commit
from supervisor.model.snapshot import Check, CheckState
from supervisor.parsing.workflows.check_entries import covers_check
from supervisor.parsing.workflows.file import WorkflowFile
from supervisor.rules.merge.checks.findings import required_as
from supervisor.rules.merge.checks.reported import needed_by
from supervisor.rules.merge.checks.workflows import OWN_JOBS, declared, is_own
from supervisor.rules.roles import is_agent
from supervisor.rules.world import World


def newest_checks(world: World, commit: Commit) -> list[Check]:
    """A workflow's newer run replaces its older one, job by job. Two jobs of one run may share a name."""
    checks = sorted((each for each in commit.checks if not is_agent(world, each.setter)), key=lambda each: each.order)
    newest = {(each.source, each.name): each for each in checks}
    return [
        each
        for each in checks
        if (last := newest[each.source, each.name]) is each or (each.workflow and each.suite == last.suite)
    ]


def tests_pulls(world: World, workflow: WorkflowFile) -> bool:
    """A workflow that only deploys from the default branch says nothing that a PR could mend."""
    return bool(workflow.tests_pulls_to(world.repo.default_branch)) or workflow.runs_on_push_to("any-other-branch")


def counts_on(world: World, commit: Commit, check: Check) -> bool:
    return _counts_itself(world, commit, check) or _stops_one_that_counts(world, commit, check)


def _stops_one_that_counts(world: World, commit: Commit, check: Check) -> bool:
    """When a job fails, GitHub skips those that need it, and takes a skip for a pass."""
    if not check.workflow or check.outcome in (CheckState.SUCCESS, CheckState.SKIPPED):
        return False
    if any(run.suite == check.suite and run.outcome is CheckState.SUCCESS for run in commit.runs):
        return False
    skipped = (each for each in commit.checks if each.suite == check.suite and each.outcome is CheckState.SKIPPED)
    return any(_is_wanted(world, commit, each) and needed_by(world, each, [check]) for each in skipped)


def _is_wanted(world: World, commit: Commit, skipped: Check) -> bool:
    """A job that never started has one check, in place of one for each leg of its matrix."""
    config, workflow = world.config, declared(world).get(skipped.file)
    jobs = workflow.jobs_of(skipped.name) if workflow else []
    if required_as(world, skipped) or any(j.surely_reports(n) for j in jobs for n in config.required_checks or ()):
        return True
    return config.every_workflow and _counts_itself(world, commit, skipped)


def _counts_itself(world: World, commit: Commit, check: Check) -> bool:
    config = world.config
    if required_as(world, check) or _stops_a_required_job(world, check):
        return True
    if not (config.every_workflow or config.required_checks is None):
        return False
    if check.name in OWN_JOBS and is_own(check.file, check.workflow, [check.name]):
        return False
    workflow = declared(world).get(check.file) if check.file else None
    if covers_check(config.optional_checks, check.file, check.name, workflow):
        return False
    if workflow is None:
        # The file of a workflow that GitHub runs by itself is nowhere. Any other has been deleted since.
        return not check.file or check.event == "dynamic" or not declared(world)
    return (bool(workflow.error) or tests_pulls(world, workflow)) and not _is_allowed_to_fail(commit, check, workflow)


def is_unstarted(check: Check) -> bool:
    """Whether it stands for a workflow that failed before its first job."""
    return bool(check.file) and check.name == check.file


def _stops_a_required_job(world: World, check: Check) -> bool:
    """A file that cannot be read may hold any job."""
    required = world.config.required_checks
    if not (required and is_unstarted(check) and (workflow := declared(world).get(check.file))):
        return False
    if workflow.error:
        return not all(any(each.jobs_of(name) for each in declared(world).values()) for name in required)
    return any(job.surely_reports(name) for job in workflow.jobs.values() for name in required)


def _is_allowed_to_fail(commit: Commit, check: Check, workflow: WorkflowFile) -> bool:
    """A job with `continue-on-error` is red in a run that passes."""
    outcomes = {run.outcome for run in commit.runs if run.suite == check.suite}
    may = any(job.data.get("continue-on-error", "false") != "false" for job in workflow.jobs_of(check.name))
    is_red = check.outcome is CheckState.FAILURE
    return is_red and (CheckState.SUCCESS in outcomes or (may and CheckState.FAILURE not in outcomes))
