"""Routes for workflows, their runs and their jobs. The sandbox runs none of them."""

from typing import Any

from msgspec import Struct

from supervisor.sandbox.clock import stamp
from supervisor.sandbox.hub import checks, workflows
from supervisor.sandbox.hub.state import CheckRun, Suite
from supervisor.sandbox.hub.world import WEB, node_id
from supervisor.sandbox.messages import ApiError, Response, not_found
from supervisor.sandbox.rest import shapes
from supervisor.sandbox.rest.checks import find_run, run_progress
from supervisor.sandbox.rest.routing import Call, route


class _Dispatch(Struct):
    ref: str
    inputs: dict[str, Any] = {}


def _workflow(call: Call, workflow: workflows.Workflow) -> shapes.Json:
    return {
        "id": workflow.id,
        "node_id": node_id(workflow),
        "name": workflow.name,
        "path": workflow.path,
        "state": workflow.state,
        "url": f"{call.url}/actions/workflows/{workflow.id}",
        "html_url": f"{WEB}/blob/{call.world.default_branch}/{workflow.path}",
        "badge_url": f"{WEB}/workflows/{workflow.id}/badge.svg",
        "created_at": stamp(call.world.created_at),
        "updated_at": stamp(call.world.created_at),
    }


def _branch(call: Call, suite: Suite) -> str:
    pulls = call.world.pulls_by_sha.get(suite.sha)
    return pulls[-1].head if pulls and (suite.event or "").startswith("pull_request") else call.world.default_branch


def _run(call: Call, suite: Suite) -> shapes.Json:
    workflow, url = workflows.of_run(call.world, suite), f"{call.url}/actions/runs/{suite.id}"
    return {
        "id": suite.id,
        "node_id": f"WorkflowRun_{suite.id}",
        "name": workflow.name,
        "display_title": suite.title or workflow.name,
        "path": workflow.path,
        "workflow_id": workflow.id,
        "check_suite_id": suite.id,
        "run_number": suite.id,
        "run_attempt": suite.attempt,
        "event": suite.event,
        "status": checks.status_of(suite),
        "conclusion": checks.conclusion_of(suite),
        "head_sha": suite.sha,
        "head_branch": _branch(call, suite),
        "head_commit": None,
        "pull_requests": [],
        "created_at": stamp(suite.created_at),
        "run_started_at": stamp(suite.created_at),
        "updated_at": stamp(max([suite.created_at, *(run.completed_at or run.started_at for run in suite.runs)])),
        "repository": shapes.repository(call),
        "head_repository": shapes.repository(call),
        "url": url,
        "html_url": f"{WEB}/actions/runs/{suite.id}",
        "check_suite_url": f"{call.url}/check-suites/{suite.id}",
        "workflow_url": f"{call.url}/actions/workflows/{workflow.id}",
        **{f"{name}_url": f"{url}/{name}" for name in ("jobs", "logs", "cancel", "rerun", "artifacts")},
    }


def _job(call: Call, run: CheckRun) -> shapes.Json:
    return {
        **run_progress(run),
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
        "url": f"{call.url}/actions/jobs/{run.id}",
        "run_id": run.suite.id,
        "run_attempt": run.attempt,
        "run_url": f"{call.url}/actions/runs/{run.suite.id}",
        "check_run_url": f"{call.url}/check-runs/{run.id}",
        "workflow_name": run.suite.workflow,
        "head_branch": _branch(call, run.suite),
        "created_at": stamp(run.started_at),
        "labels": [],
    }


def _find_workflow(call: Call, name: str) -> workflows.Workflow:
    for workflow in workflows.listed(call.world):
        if name in (str(workflow.id), workflow.file):
            return workflow
    raise not_found()


def _find_run(call: Call, id: int) -> Suite:
    suite = call.world.nodes.get(id)
    if not isinstance(suite, Suite) or not suite.workflow:
        raise not_found()
    return suite


@route("GET actions/workflows", "actions")
def list_workflows(call: Call) -> Any:
    found = workflows.listed(call.world)
    return {"total_count": len(found), "workflows": call.page(found, _workflow)}


@route("GET actions/workflows/?", "actions")
def get_workflow(call: Call, name: str) -> Any:
    return _workflow(call, _find_workflow(call, name))


@route("PUT actions/workflows/?/enable", "actions", "write", status=204)
@route("PUT actions/workflows/?/disable", "actions", "write", status=204)
def switch_workflow(call: Call, name: str) -> None:
    file = _find_workflow(call, name).file
    enable = call.request.path.endswith("/enable")
    call.world.settings.workflow_states[file] = "active" if enable else "disabled_manually"


@route("POST actions/workflows/?/dispatches", "actions", "write", status=204)
def dispatch(call: Call, name: str) -> None:
    workflow, given = _find_workflow(call, name), call.body(_Dispatch)
    if "workflow_dispatch" not in workflow.events:
        raise ApiError(422, "Workflow does not have 'workflow_dispatch' trigger")
    if workflow.state != "active":
        raise ApiError(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow")
    if call.world.resolve(given.ref) is None:
        raise ApiError(422, f"No ref found for: {given.ref}")
    entry = {"workflow": workflow.file, "ref": given.ref, "inputs": given.inputs, "login": call.actor.login}
    # A run that GITHUB_TOKEN dispatched wakes no `workflow_run` workflow when it ends.
    call.world.dispatches.append({**entry, "workflow_run": call.token.via is not call.world.actions})


@route("GET actions/runs", "actions")
@route("GET actions/workflows/?/runs", "actions")
def list_runs(call: Call, name: str | None = None) -> Any:
    query, wanted = call.request.query, name and _find_workflow(call, name).path
    found = [
        suite
        for suites in call.world.suites.values()
        for suite in suites
        if suite.workflow
        and (wanted is None or wanted == workflows.of_run(call.world, suite).path)
        and query.get("event") in (None, suite.event)
        and query.get("head_sha") in (None, suite.sha)
        and query.get("check_suite_id") in (None, str(suite.id))
        and query.get("branch") in (None, _branch(call, suite))
        and query.get("status") in (None, checks.status_of(suite), checks.conclusion_of(suite))
    ]
    return {"total_count": len(found), "workflow_runs": call.page(sorted(found, key=lambda suite: -suite.id), _run)}


@route("GET actions/runs/#", "actions")
def get_run(call: Call, id: int) -> Any:
    return _run(call, _find_run(call, id))


@route("POST actions/runs/#/rerun-failed-jobs", "actions", "write", status=201)
def rerun_failed_jobs(call: Call, id: int) -> Any:
    """The new jobs stay queued until the `job` control ends them."""
    suite = _find_run(call, id)
    if checks.conclusion_of(suite) is None:
        raise ApiError(403, "This workflow is already running")
    for failed in [run for run in checks.latest_runs(suite) if run.conclusion not in checks.PASSING]:
        checks.rerun(call.world, failed)
    return {}


@route("GET actions/runs/#/jobs", "actions")
def list_jobs(call: Call, id: int) -> Any:
    suite = _find_run(call, id)
    jobs = suite.runs if call.choice("filter", "latest", "all") == "all" else checks.latest_runs(suite)
    return {"total_count": len(jobs), "jobs": call.page(jobs, _job)}


@route("GET actions/jobs/#", "actions")
def get_job(call: Call, id: int) -> Any:
    run = find_run(call, id)
    _find_run(call, run.suite.id)
    return _job(call, run)


@route("GET actions/jobs/#/logs", "actions")
def get_log(call: Call, id: int) -> Response:
    if find_run(call, id).log is None:
        raise not_found()
    return Response(302, headers={"Location": f"{call.root.removesuffix('/api/v3')}/_sandbox/logs/{id}"})
