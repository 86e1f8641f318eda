"""Which of the checks and workflow runs on a PR's head still speak for it. A job can run there many times."""

from msgspec.structs import replace

from supervisor.model.snapshot import Check, CheckState, Pull
from supervisor.rules.merge.checks.workflows import OWN_JOBS, PULL_EVENT, PUSH_EVENT, declared, is_own
from supervisor.rules.world import World, per_thread

RED = (CheckState.FAILURE, CheckState.CANCELLED)
_UNFINISHED = (CheckState.SKIPPED, CheckState.CANCELLED)
_BOTH = {PULL_EVENT, PUSH_EVENT}


@per_thread
def _by_suite(_: World, pull: Pull) -> dict[int, list[Check]]:
    found: dict[int, list[Check]] = {}
    for check in pull.checks:
        found.setdefault(check.suite, []).append(check)
    return found


def jobs_in(world: World, pull: Pull, run: Check) -> list[Check]:
    """The checks of one workflow run. Any of them stands for the run."""
    return _by_suite(world, pull).get(run.suite, []) if run.workflow else []


def _is_in_own_run(world: World, pull: Pull, check: Check) -> bool:
    return is_own(check.file, check.workflow, (job.name for job in jobs_in(world, pull, check)))


@per_thread
def all_checks(world: World, pull: Pull) -> list[Check]:
    """Oldest first, less the supervisor's own jobs."""
    found = []
    for check in sorted(pull.checks, key=lambda check: check.order):
        if not _is_in_own_run(world, pull, check):
            found.append(check)
        elif check.name not in OWN_JOBS and check.outcome is not CheckState.PENDING:
            # GitHub files a check that a workflow creates, such as a test report, under any run of the commit.
            found.append(replace(check, source=check.setter, workflow="", file="", job=None))
    return found


@per_thread
def _all_runs(world: World, pull: Pull) -> list[Check]:
    return sorted((run for run in pull.runs if not _is_in_own_run(world, pull, run)), key=lambda run: run.order)


def _same_workflow(one: Check, other: Check) -> bool:
    """A run that was started by hand may do something else, so it stands in for no other."""
    return one.source == other.source or (one.file == other.file and {one.event, other.event} == _BOTH)


@per_thread
def current_runs(world: World, pull: Pull) -> list[Check]:
    """The newest run of each workflow for each event. One that runs on both a push and its PR often cancels one."""
    newest = list({run.source: run for run in _all_runs(world, pull)}.values())
    return [
        run
        for run in newest
        if run.outcome not in _UNFINISHED or not any(r.suite > run.suite and _same_workflow(r, run) for r in newest)
    ]


@per_thread
def standing(world: World, pull: Pull) -> list[Check]:
    """The checks that nothing has replaced, oldest first. Two of one name in one workflow run are two jobs."""
    checks = all_checks(world, pull)
    newest = {(check.source, check.name): check for check in checks}
    return [
        check
        for check in checks
        if (not _gave_way(world, pull, check) if check.workflow else check is newest[check.source, check.name])
    ]


def _gave_way(world: World, pull: Pull, check: Check) -> bool:
    others = [run for run in _all_runs(world, pull) if run.suite != check.suite and _same_workflow(run, check)]
    later = [run for run in others if run.suite > check.suite]
    again = [run for run in later if run.source == check.source]
    if again and again[-1].outcome is CheckState.PENDING:
        return True

    def outcomes(runs: list[Check]) -> set[CheckState]:
        return {job.outcome for run in runs for job in jobs_in(world, pull, run) if is_same_job(world, check, job)}

    if check.outcome is CheckState.SKIPPED:
        return bool(later) or bool(outcomes([run for run in others if run.source != check.source]) - {*_UNFINISHED})
    if check.outcome is CheckState.CANCELLED:
        return bool(later) and outcomes(later) != {CheckState.SKIPPED}
    # A skip proves nothing, so it mends no failure.
    return bool(outcomes(again) - {CheckState.SKIPPED})


def is_same_job(world: World, one: Check, other: Check) -> bool:
    """A job that never started has one check, in place of one for each leg of its matrix."""
    return one.name == other.name or _stands_for(world, one, other) or _stands_for(world, other, one)


def _stands_for(world: World, bare: Check, leg: Check) -> bool:
    if bare.outcome not in _UNFINISHED:
        return False
    if leg.name.startswith((f"{bare.name} (", f"{bare.name} / ")):
        return True
    workflow = declared(world).get(bare.file) if "matrix." in bare.name else None
    return workflow is not None and bool({*workflow.jobs_of(bare.name)} & {*workflow.jobs_of(leg.name)})


def run_of(world: World, pull: Pull, check: Check) -> Check | None:
    return next((run for run in _all_runs(world, pull) if check.workflow and run.suite == check.suite), None)


def failed_before(world: World, pull: Pull, skipped: Check) -> list[Check]:
    """The failures in its run that may be why a job was skipped."""
    run = run_of(world, pull, skipped)
    failed = [job for job in jobs_in(world, pull, skipped) if job.outcome in RED]
    if not failed or (run and run.outcome is CheckState.SUCCESS):
        return []
    return needed_by(world, skipped, failed)


def needed_by(world: World, skipped: Check, others: list[Check]) -> list[Check]:
    """Those of its run's other jobs that it may have waited for."""
    workflow = declared(world).get(skipped.file)
    jobs = workflow.jobs_of(skipped.name) if workflow else []
    # The file does not show the order within a workflow that a job calls.
    if not workflow or not jobs or any("uses" in job.data for job in jobs):
        return others
    needs = {need for job in jobs for need in job.needs}
    return [each for each in others if not (own := workflow.jobs_of(each.name)) or needs.intersection(own)]
