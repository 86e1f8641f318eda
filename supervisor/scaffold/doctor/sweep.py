"""Findings about the workflow that sweeps: whether it is there, may write, and is woken."""

from datetime import datetime

from supervisor.github.settings.actions import last_scheduled_run, read_workflow
from supervisor.model.work_config import WORKER_FILE
from supervisor.model.workers import WAKE_JOB
from supervisor.parsing.workflows.expressions import UNKNOWN
from supervisor.parsing.workflows.file import GROUP_EVENT, matches
from supervisor.scaffold import render
from supervisor.scaffold.doctor.examined import Examined
from supervisor.scaffold.doctor.findings import Finding
from supervisor.scaffold.doctor.messages import found
from supervisor.scaffold.init import guess
from supervisor.scaffold.render import own_workflows
from supervisor.scaffold.workflows import RELAY_PATH, WORKFLOW_FILE, WORKFLOW_PATH, Workflow

_HOUR = 3600
_EVENTS = ("issue_comment", "issues")


def workflows(setup: Examined) -> Finding:
    present = {path for path, workflow in setup.remote.workflows.items() if workflow.jobs}
    missing = [path for path in (WORKFLOW_PATH, RELAY_PATH) if path not in present]
    return found("workflow.missing", missing) if missing else found("workflow.ok")


def permissions(setup: Examined) -> Finding | None:
    if setup.workflow is None:
        return None
    needed = {name: level for name, (level, _) in render.permissions(setup.workers).items()}
    if setup.app:
        return found("permissions.app", (f"{name}: {level}" for name, level in needed.items()))
    granted = setup.workflow.granted(min(setup.workflow.jobs, key=lambda job: (job != "sweep", job == "timer")))
    if granted == "":
        return found("permissions.default")
    table = dict.fromkeys(needed, granted.removesuffix("-all")) if isinstance(granted, str) else granted
    lacking = [f"{name}: {level}" for name, level in needed.items() if table.get(name) not in (level, "write")]
    return found("permissions.lacking", lacking) if lacking else found("permissions.ok")


def triggers(setup: Examined) -> Finding | None:
    if setup.workflow is None:
        return None
    if missing := [event for event in _EVENTS if event not in setup.workflow.triggers]:
        return found("triggers.missing", missing)
    remote, watched = setup.remote, setup.workflow.filter("workflow_run", "workflows")
    unwatched = [f'the workflow "{name}"' for name in own_workflows(setup.workers) if not matches(watched, name)]
    for other in (each for each in remote.workflows.values() if each.checks_pulls(remote.branch)):
        events = {event for event, _ in other.pull_events(remote.branch)}
        if not matches(watched, other.name) or not all(wakes(setup.workflow, other.name, event) for event in events):
            unwatched.append(f'the workflow "{other.name}"')
    for name in remote.dynamic_workflows:
        if not matches(watched, name) or not wakes(setup.workflow, name, "dynamic"):
            unwatched.append(f'the workflow "{name}", which GitHub runs without a file')
    required = setup.config.required_checks if setup.config else ()
    if "status" not in setup.workflow.triggers and guess.outside_checks(remote, required):
        unwatched.append("a check from outside Actions")
    if unwatched:
        return found("triggers.unwatched", dict.fromkeys(unwatched))
    workers = (each for each in remote.workflows.values() if each.file == WORKER_FILE and setup.workers)
    return found("triggers.worker" if any(WAKE_JOB not in each.jobs for each in workers) else "triggers.ok")


def wakes(ours: Workflow, name: str, event: str) -> bool:
    """Whether the sweep's own `if` may let the end of such a run through."""
    facts = {"event_name": "workflow_run", "event.action": "completed", "event.workflow_run.event": event}
    facts |= {"event.workflow.name": name, "event.workflow_run.name": name}
    if event == GROUP_EVENT:
        facts["event.workflow_run.head_branch"] = "gh-readonly-queue/"

    def context(path: str) -> object:
        is_absent = path.startswith(("github.event.issue", "github.event.comment", "github.event.label"))
        return None if is_absent else facts.get(path.removeprefix("github."), UNKNOWN)

    return not all(job.is_skipped(context, by_outputs=True) for job in ours.jobs.values())


def schedule(setup: Examined) -> Finding | None:
    if setup.workflow is None:
        return None
    if not setup.workflow.crons:
        return found("schedule.absent")
    known = read_workflow(setup.remote.github, WORKFLOW_FILE)
    if known.state != "active":
        return found("schedule.disabled", [known.state.replace("_", " ")])
    run = last_scheduled_run(setup.remote.github, WORKFLOW_FILE)
    last = (run or known).created_at
    age = setup.remote.github.now() - datetime.fromisoformat(last).timestamp()
    if age > min(map(_stale_after, setup.workflow.crons)):
        return found("schedule.stale", [last])
    if run and run.conclusion in ("failure", "startup_failure", "timed_out"):
        return found("schedule.failed", [run.url])
    return found("schedule.ok", [last]) if run else found("schedule.new")


def _stale_after(cron: str) -> int:
    """GitHub delays and drops scheduled runs under load, so a schedule gets a day more than its longest gap."""
    _, hour, day, month, weekday = [*cron.split(), *"*****"][:5]
    days = 366 if month != "*" else 31 if day != "*" else 7 if weekday != "*" else 0 if hour.startswith("*") else 1
    return (24 * days + 25) * _HOUR
