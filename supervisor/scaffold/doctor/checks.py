"""Findings about the checks that a merge waits for, and the ones that it does not."""

import re
from collections.abc import Iterator

from supervisor.model.config import Config
from supervisor.parsing.workflows.check_entries import covers_job, names_check
from supervisor.parsing.workflows.jobs import WorkflowJob
from supervisor.scaffold.doctor.examined import Examined
from supervisor.scaffold.doctor.findings import Finding
from supervisor.scaffold.doctor.messages import found, together
from supervisor.scaffold.init.skips import Skip
from supervisor.scaffold.workflows import Workflow

_FILE_ENTRY = re.compile(r"([^/]+\.ya?ml)(?:/([\w-]+))?")


def required(setup: Examined) -> Finding | None:
    if setup.config is None:
        return None
    remote, names = setup.remote, setup.required
    if unseen := [name for name in names if not any(check.answers_to(name) for check in remote.recent.checks)]:
        jobs = [job for workflow in setup.pull_workflows for job in workflow.jobs.values() if "uses" not in job.data]
        promised = {name for job in jobs for name in job.check_names or ()}
        silent = [name for name in unseen if name not in promised] if remote.recent.pulls else []
        # A token that cannot read check runs has seen only those of Actions.
        is_sure = silent and not remote.recent.hides_checks
        return found("checks.silent", silent) if is_sure else found("checks.untried", unseen)
    if names and (setup.config.required_checks is not None or setup.config.every_workflow):
        return found("checks.ok", names)
    if setup.config.required_checks is not None:
        return found("checks.none")
    if not setup.config.every_workflow:
        return found("checks.unset")
    return found("checks.workflows" if setup.pull_workflows else "checks.no_workflow")


def coverage(setup: Examined) -> Finding | None:
    """Whether a PR can merge while one of its workflows is red."""
    config, remote = setup.config, setup.remote
    if config is None:
        return None
    unreadable = found("coverage.unreadable", errors) if (errors := _errors(setup)) else None
    if config.every_workflow:
        waited_for = (each for each in setup.pull_workflows if _needed(config, each))
        disabled = [each.file for each in waited_for if each.path in remote.disabled_workflows]
        return together(found("coverage.disabled", disabled) if disabled else None, unreadable) or found("coverage.ok")
    if config.required_checks is None:
        return unreadable or found("coverage.reported")
    left_out = [name for workflow in setup.pull_workflows for name in _left_out(setup, config, workflow)]
    for run in remote.recent.dynamic_runs:
        if not any(check.file == run.file and check.name in setup.required for check in remote.recent.checks):
            left_out.append(f"{run.name}'s default setup")
    return together(found("coverage.left_out", left_out) if left_out else None, unreadable) or found("coverage.named")


def _errors(setup: Examined) -> list[str]:
    return [workflow.error for workflow in setup.remote.workflows.values() if workflow.error]


def _needed(config: Config, workflow: Workflow) -> list[WorkflowJob]:
    return [job for job in workflow.jobs.values() if not covers_job(config.optional_checks, workflow.file, job)]


def _left_out(setup: Examined, config: Config, workflow: Workflow) -> Iterator[str]:
    """What may be red in a merge: the whole workflow, or some jobs and matrix legs that no required job needs."""
    needed = _needed(config, workflow)
    required = [job for job in workflow.jobs.values() if any(map(job.surely_reports, setup.required))]
    if needed and not required:
        yield workflow.file
        return
    before = {earlier for job in required for earlier in job.needs}
    meant = {skip.job for skip in setup.skips if skip.entry == f"{workflow.file}/{skip.job}"}
    for job in (job for job in needed if job not in before):
        if job not in required and job.key not in meant:
            yield f"{workflow.file}/{job.key}"
        elif job in required:
            seen = (c.name for c in setup.remote.recent.checks if c.file == workflow.file and c.result != "skipped")
            reported = [name for name in seen if workflow.jobs_of(name) == [job]]
            legs = dict.fromkeys([*(() if "uses" in job.data else job.check_names or ()), *reported])
            optional = config.optional_checks
            yield from (n for n in legs if n not in setup.required and not any(names_check(e, n) for e in optional))


def exceptions(setup: Examined) -> Finding | None:
    """Entries that excuse nothing, and skips that nothing excuses."""
    config = setup.config
    entries = [*config.optional_checks, *config.skippable_checks] if config else []
    if config is None or not (entries or config.every_workflow):
        return None
    stale = [entry for entry in dict.fromkeys(entries) if not _matches_something(setup, entry)]
    unnamed = [skip for skip in setup.skips if config.every_workflow and not _is_excused(setup, entries, skip)]
    plain, switchable = ([skip.entry for skip in unnamed if skip.switchable is on] for on in (False, True))
    cases = {"exceptions.stale": stale, "exceptions.unnamed": plain, "exceptions.switchable": switchable}
    fine = found("exceptions.ok" if entries else "exceptions.none")
    return together(*(found(case, names) for case, names in cases.items() if names)) or fine


def _is_excused(setup: Examined, entries: list[str], skip: Skip) -> bool:
    workflow = next(each for each in setup.pull_workflows if each.file == skip.file)
    job = workflow.jobs[skip.job]
    # A skipped job reports under the name that the file gives it, with no matrix filled in.
    name = job.name if skip.entry == f"{skip.file}/{skip.job}" else skip.entry
    return any(entry in (skip.file, f"{skip.file}/{skip.job}") or names_check(entry, name) for entry in entries)


def _matches_something(setup: Examined, entry: str) -> bool:
    if any(entry == check.file or names_check(entry, check.name) for check in setup.remote.recent.checks):
        return True
    workflows = {workflow.file: workflow for workflow in setup.remote.workflows.values()}
    if named := _FILE_ENTRY.fullmatch(entry):
        workflow = workflows.get(named[1])
        return workflow is not None and (named[2] is None or named[2] in workflow.jobs)
    jobs = [job for workflow in workflows.values() for job in workflow.jobs.values()]
    # The names inside a called workflow are not looked up.
    caller = entry.partition(" / ")[0].removesuffix(" (*)")
    return any(_may_name(entry, job) or ("uses" in job.data and _may_name(caller, job)) for job in jobs)


def _may_name(entry: str, job: WorkflowJob) -> bool:
    return job.surely_reports(entry) or any(names_check(entry, name) for name in (job.name, *(job.check_names or ())))
