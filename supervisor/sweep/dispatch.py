"""After a sweep: start the worker workflow for the tasks that have work."""

import json
from collections.abc import Iterator
from pathlib import Path

from supervisor.app.session import Session
from supervisor.app.situations import in_world, open_tasks
from supervisor.github import actions
from supervisor.model.config import WORKFLOW_FILES, WORKFLOW_NAMES, WORKFLOWS_DIR
from supervisor.model.errors import GitHubError, Outage, SupervisorError
from supervisor.model.forms import Kind
from supervisor.model.outlook import Outlook
from supervisor.model.records import Decision, Dispatch
from supervisor.model.work import Situation
from supervisor.model.work_config import WORKER_FILE
from supervisor.parsing.records import read_record
from supervisor.rules.dispatch import dispatched, is_due, state_of, to_dispatch
from supervisor.sweep.card_memory import remember, remembered
from supervisor.sweep.effects import Merge, Post, SetOpen
from supervisor.sweep.repository import SweepResult

OWN_PATHS = [f"{WORKFLOWS_DIR}/{name}" for name in WORKFLOW_FILES]
STATES_KEPT = 50
MISSED_WAKE_SECONDS = 1800  # the sweep that takes its place may wait for another, and each has 15 minutes


def dispatch(session: Session, result: SweepResult, event_path: Path | None) -> Iterator[int]:
    """Yields each task that it starts, and adds to `result.errors`. With `event_path`, the sweep read only a part."""
    repo = result.outlook.repo
    if not repo.config.work.workers or repo.config_error or result.out_of_allowance:
        return
    event = json.loads(event_path.read_text(encoding="utf-8-sig")) if event_path else {}
    is_only_a_bots_comment = (
        "comment" in event and (event.get("sender") or {}).get("type") == "Bot" and not _decided(result)
    )
    # A worker that ends, a task that closes or a line that empties can free work anywhere in the repository.
    # GitHub may give a run's `run-name` as its name.
    names = [(event.get(key) or {}).get("name") for key in ("workflow", "workflow_run")]
    frees = WORKFLOW_NAMES[2] in names or event.get("action") == "closed" or result.emptied_line
    closed = any(isinstance(effect, Merge | SetOpen) for effect in result.effects)
    try:
        missed = event_path is not None and _missed_a_wake(session)
        if is_only_a_bots_comment and not missed:
            return
        outlook = session.look_all() if frees or closed or missed else result.outlook
        found = open_tasks(session, outlook, runs=bool(repo.config.runs.runner))
        found = [each for each in found if remembered(outlook, each.number)]
        result.puts_off_work = any(each.is_put_off for each in found)
        tasks = in_world(session, outlook, lambda world: [(each, dispatched(world, each)) for each in found])
        if not any(is_due(*task) for task in tasks):
            return
        last = {each.number: record for each, record in tasks}
        for task in to_dispatch(tasks, actions.worker_runs(session.github), repo.config.work.workers):
            _start(session, outlook, task, last[task.number])
            yield task.number
    except SupervisorError as error:
        result.errors.append(_not_dispatched(error))


def _decided(result: SweepResult) -> bool:
    """A bot's event can displace that of a person's command, and then this sweep has answered the command."""
    return any(isinstance(each, Post) and isinstance(read_record(each.body), Decision) for each in result.effects)


def _missed_a_wake(session: Session) -> bool:
    """GitHub cancels a waiting sweep when another event arrives, and a worker that is cancelled by force wakes none."""
    ours = [run for run in actions.cancelled_dispatches(session.github) if run.path in OWN_PATHS]
    recent = [run for run in ours if session.github.now() - run.updated_at < MISSED_WAKE_SECONDS]
    if any(run.path != OWN_PATHS[0] for run in recent):
        return True
    # A run also counts as cancelled if a later sweep's timer replaced its own. Then its sweep made up for older runs.
    return bool(recent) and ("sweep", "success") not in actions.jobs_of(session.github, recent[0].id)


def _start(session: Session, outlook: Outlook, task: Situation, last: Dispatch) -> None:
    """The card is written first, so that a sweep that dies in between cannot cause a second dispatch."""
    github, state = session.github, state_of(task)
    earlier = tuple(each for each in last.states if each != state)[-STATES_KEPT:]

    def note(states: tuple[str, ...], sent: bool) -> None:
        remember(session, outlook, task.number, dispatch=Dispatch(states, github.now() // 1.0, sent))

    inputs = {"task": str(task.number), "state": state}
    if task.task.form.kind is Kind.RUN:
        inputs["runner"] = task.repo.config.runs.runner or ""
    note((*earlier, state), sent=False)
    try:
        actions.dispatch(github, WORKER_FILE, task.repo.default_branch, inputs)
    except GitHubError as error:
        if not isinstance(error, Outage):
            note(earlier, sent=True)
        raise
    note((*earlier, state), sent=True)


def _not_dispatched(error: SupervisorError) -> str:
    status = error.status if isinstance(error, GitHubError) and not isinstance(error, Outage) else 0
    fixes = {
        404: f"`work.workers` is set, but there is no {WORKER_FILE}. Run `supervisor preset install worker`.",
        422: f"{error} For run issues, {WORKER_FILE} needs the input `runner`: see `supervisor preset install worker`.",
        403: "The sweep needs the permission `actions: write`. Run `supervisor init` again, or grant it to the App.",
    }
    return f"No worker was started. {fixes.get(status, error)}"
