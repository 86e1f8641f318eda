"""Findings about how PRs land: GitHub's merge queue, the merge method, and a pause."""

from supervisor.parsing.workflows.file import GROUP_EVENT
from supervisor.scaffold.doctor.examined import Examined
from supervisor.scaffold.doctor.findings import Finding
from supervisor.scaffold.doctor.messages import found, together
from supervisor.scaffold.doctor.sweep import wakes
from supervisor.scaffold.render import own_workflows


def merge_queue(setup: Examined) -> Finding | None:
    remote = setup.remote
    if not remote.has_merge_queue:
        return None
    (relay,) = own_workflows(workers=False)
    is_heard = remote.relays_merge_groups and setup.workflow is not None and wakes(setup.workflow, relay, GROUP_EVENT)
    testing = [each for each in setup.pull_workflows if each.runs_on_groups_to(remote.branch)]
    silent = [
        name
        for name in sorted(setup.required_by_github)
        if any(job.surely_reports(name) for each in setup.pull_workflows for job in each.jobs.values())
        if not any(each.jobs_of(name) for each in remote.workflows.values() if each.runs_on_groups_to(remote.branch))
    ]
    return together(
        None if is_heard else found("merge_queue.unheard"),
        found("merge_queue.silent", silent) if silent else None,
        None if testing or setup.required_by_github else found("merge_queue.untested"),
    ) or found("merge_queue.ok" if setup.app else "merge_queue.by_hand")


def merge_method(setup: Examined) -> Finding | None:
    """Said only where it is in the way. A merge queue has a method of its own."""
    allowed = setup.remote.repo.merge_methods
    if setup.config is None or not allowed or setup.config.merge_method in allowed or setup.remote.has_merge_queue:
        return None
    return found("merge_method.forbidden", allowed)


def paused(setup: Examined) -> Finding | None:
    return found("paused.on") if setup.config and setup.config.paused else None
