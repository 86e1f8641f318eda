"""Routes for commit statuses and check runs."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from supervisor.sandbox.clock import read_stamp, stamp
from supervisor.sandbox.hub import checks
from supervisor.sandbox.hub.state import App, CheckRun, Status
from supervisor.sandbox.hub.world import node_id
from supervisor.sandbox.messages import ApiError, invalid, or_404
from supervisor.sandbox.rest import shapes
from supervisor.sandbox.rest.routing import Call, route

MAX_STATUSES = 1000
_Long = Annotated[str, Meta(max_length=65535)]


class _NewStatus(Struct):
    state: Literal["error", "failure", "pending", "success"]
    context: str = "default"
    description: str | None = None
    target_url: str | None = None


class _Output(Struct):
    summary: _Long
    title: str | None = None
    text: _Long | None = None


class _RunChange(Struct, kw_only=True):
    name: str | None = None
    status: checks.Progress | None = None
    conclusion: checks.Conclusion | None = None
    details_url: str | None = None
    external_id: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    output: _Output | None = None


class _Target(Struct):
    name: str
    head_sha: str


def _status(call: Call, status: Status) -> shapes.Json:
    return {
        "id": status.id,
        "node_id": node_id(status),
        "url": f"{call.url}/statuses/{status.sha}",
        "avatar_url": None,
        "state": status.state,
        "context": status.context,
        "description": status.description,
        "target_url": status.target_url,
        "created_at": stamp(status.created_at),
        "updated_at": stamp(status.created_at),
    }


def _status_with_creator(call: Call, status: Status) -> shapes.Json:
    return {**_status(call, status), "creator": shapes.user(call, status.creator)}


def run_progress(run: CheckRun) -> shapes.Json:
    """What a check run and its job have in common."""
    return {
        "id": run.id,
        "node_id": node_id(run),
        "name": run.name,
        "head_sha": run.suite.sha,
        "html_url": checks.run_url(run),
        "status": run.status,
        "conclusion": "failure" if run.conclusion == "startup_failure" else run.conclusion,
        "started_at": stamp(run.started_at),
        "completed_at": stamp(run.completed_at),
    }


def _run(call: Call, run: CheckRun) -> shapes.Json:
    url = f"{call.url}/check-runs/{run.id}"
    output = {"title": run.title, "summary": run.summary, "text": run.text}
    return {
        **run_progress(run),
        "url": url,
        "details_url": run.details_url,
        "external_id": run.external_id,
        "output": {**output, "annotations_count": 0, "annotations_url": f"{url}/annotations"},
        "check_suite": {"id": run.suite.id},
        "app": shapes.app(call.world, call.root, run.suite.app),
        "pull_requests": [],
    }


def _full_sha(call: Call, sha: str) -> str:
    if call.world.store.kind(sha) != "commit":
        raise ApiError(422, f"No commit found for SHA: {sha}")
    return sha


@route("POST statuses/?", "statuses", "write", status=201)
def create_status(call: Call, sha: str) -> Any:
    world, given = call.world, call.body(_NewStatus)
    earlier = world.statuses.get(_full_sha(call, sha), [])
    if len(given.description or "") > 140:
        raise invalid("Status", "description", "description is too long (maximum is 140 characters)")
    if any(ord(letter) > 0xFFFF for letter in given.description or ""):
        raise invalid("Status", "description", "description doesn't accept 4-byte Unicode")
    if given.target_url and not given.target_url.startswith(("http://", "https://")):
        raise invalid("Status", "target_url", "target_url must use http(s) scheme")
    if sum(status.context.lower() == given.context.lower() for status in earlier) >= MAX_STATUSES:
        raise invalid("Status", "context", "This SHA and context has reached the maximum number of statuses.")
    status = Status(
        world.new_id(), sha, given.context, given.state, given.description, given.target_url,
        call.actor, world.clock.now(),
    )  # fmt: skip
    world.statuses.setdefault(sha, []).append(world.keep(status))
    return _status_with_creator(call, status)


@route("GET commits/*/statuses", "statuses")
def list_statuses(call: Call, name: str) -> Any:
    return call.page(call.world.statuses.get(call.commit(name, 404), [])[::-1], _status_with_creator)


@route("GET commits/*/status", "statuses")
def combined_status(call: Call, name: str) -> Any:
    sha = call.commit(name, 404)
    latest = checks.latest_statuses(call.world, sha)
    return {
        "state": checks.combined(latest),
        "sha": sha,
        "total_count": len(latest),
        "statuses": call.page(latest, _status),
        "repository": shapes.repository(call),
        "commit_url": f"{call.url}/commits/{sha}",
        "url": f"{call.url}/commits/{sha}/status",
    }


def _app(call: Call) -> App:
    if call.token.via is None:
        raise ApiError(403, "You must authenticate via a GitHub App.")
    return call.token.via


def _read_change(call: Call) -> _RunChange:
    given = call.body(_RunChange)
    checks.check_progress("completed" if given.completed_at else given.status, given.conclusion)
    for moment in filter(None, (given.started_at, given.completed_at)):
        read_stamp(moment)
    return given


def _apply(call: Call, run: CheckRun, given: _RunChange) -> Any:
    checks.set_progress(call.world, run, given.status, given.conclusion)
    run.name, run.details_url = given.name or run.name, given.details_url or run.details_url
    run.external_id = given.external_id or run.external_id
    run.started_at = read_stamp(given.started_at) if given.started_at else run.started_at
    run.completed_at = read_stamp(given.completed_at) if given.completed_at else run.completed_at
    if given.output:
        run.title, run.summary, run.text = given.output.title or run.title, given.output.summary, given.output.text
    return _run(call, run)


@route("POST check-runs", "checks", status=201)
def create_run(call: Call) -> Any:
    app, target, given = _app(call), call.body(_Target), _read_change(call)
    suite = checks.suite_for(call.world, _full_sha(call, target.head_sha), app)
    return _apply(call, checks.add_run(call.world, suite, target.name), given)


def find_run(call: Call, id: int) -> CheckRun:
    return or_404(call.world.check_runs.get(id))


@route("GET check-runs/#", "checks")
def get_run(call: Call, id: int) -> Any:
    return _run(call, find_run(call, id))


@route("PATCH check-runs/#", "checks")
def update_run(call: Call, id: int) -> Any:
    run = find_run(call, id)
    if _app(call) is not run.suite.app:
        raise ApiError(403, "Invalid app_id - check run can only be modified by the GitHub App that created it.")
    return _apply(call, run, _read_change(call))


@route("GET commits/*/check-runs", "checks")
def list_runs(call: Call, name: str) -> Any:
    query, everything = call.request.query, call.choice("filter", "latest", "all") == "all"
    runs = [
        run
        for run in reversed(checks.all_runs(call.world, call.commit(name)))
        if (everything or run in checks.latest_runs(run.suite))
        and query.get("check_name") in (None, run.name)
        and query.get("status") in (None, run.status)
        and query.get("app_id") in (None, str(run.suite.app.id))
    ]
    return {"total_count": len(runs), "check_runs": call.page(runs, _run)}
