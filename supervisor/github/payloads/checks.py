"""GitHub's JSON for jobs, workflow runs and statuses."""

from urllib.parse import unquote

from msgspec.structs import replace

from supervisor.github.payloads.values import Node, login_of, time_of
from supervisor.model.config import ACTIONS_APP, WORKFLOWS_DIR
from supervisor.model.snapshot import Check, CheckState, Status
from supervisor.parsing.tickets import split_ticket

CONCLUSIONS = {
    "SUCCESS": CheckState.SUCCESS,
    "SKIPPED": CheckState.SKIPPED,
    "NEUTRAL": CheckState.SKIPPED,
    "CANCELLED": CheckState.CANCELLED,
    "STALE": CheckState.CANCELLED,
    "STARTUP_FAILURE": CheckState.CANCELLED,
    "ACTION_REQUIRED": CheckState.UNAPPROVED,
    "PENDING": CheckState.PENDING,
    "EXPECTED": CheckState.PENDING,
}


def _workflow_of(suite: Node, app: str) -> Node:
    """What a check and its workflow run share."""
    run = suite["workflowRun"] or {}
    workflow, event = run.get("workflow", {}), run.get("event", "")
    file = unquote(workflow.get("resourcePath", "").partition("/actions/workflows/")[2])
    return {
        "setter": f"{app.lower()}[bot]" if app else "",
        # The checks of Apps that cannot be told apart must not replace each other.
        "source": f"{app or suite['databaseId']}/{file}/{event}",
        "workflow": workflow.get("name", ""),
        "file": file,
        "event": event,
        "attempt": run.get("runAttempt", 1),
    }


def workflow_file_of(run: Node) -> str:
    """Of a run as REST gives it."""
    return str(run["path"]).partition("@")[0].removeprefix(f"{WORKFLOWS_DIR}/").removeprefix("dynamic/")


def state_of(node: Node) -> CheckState:
    """Of a job or a workflow run. REST has GraphQL's words in lower case."""
    if (node["status"] or "").upper() != "COMPLETED":
        return CheckState.PENDING
    return CONCLUSIONS.get((node["conclusion"] or "").upper(), CheckState.FAILURE)


def has_failed(suite: Node) -> bool:
    return (suite["conclusion"] or "").upper() in ("FAILURE", "STARTUP_FAILURE")


def as_unstarted(run: Check) -> Check:
    """The check that stands for a run that failed before its first job."""
    return replace(run, name=run.file, outcome=CheckState.FAILURE)


def _check_run(node: Node) -> Check:
    suite = node["checkSuite"]
    app = ACTIONS_APP if suite["workflowRun"] else (suite["app"] or {}).get("slug", "")
    return Check(
        id=f"run:{node['databaseId']}",
        name=node["name"],
        outcome=CheckState.UNAPPROVED if node["status"] == "WAITING" else state_of(node),
        order=(suite["databaseId"] or 0, node["databaseId"] or 0),
        start=time_of(node["startedAt"] or node["completedAt"]),
        end=time_of(node["completedAt"]),
        url=node["permalink"],
        output="\n".join(filter(None, (node["title"], node["summary"], node["text"]))),
        job=node["databaseId"] if app == ACTIONS_APP else None,
        **_workflow_of(suite, app),
    )


def workflow_run(suite: Node) -> Check:
    shared, at = _workflow_of(suite, ACTIONS_APP), time_of(suite["createdAt"])
    return Check(
        id=f"suite:{suite['databaseId']}:{shared['attempt']}",
        name=shared["workflow"],
        outcome=state_of(suite),
        order=(suite["databaseId"] or 0, 0),
        start=at,
        end=at,
        url=suite["workflowRun"]["url"],
        **shared,
    )


def _commit_status(node: Node) -> Check:
    at = time_of(node["createdAt"])
    outcome = CONCLUSIONS.get(node["state"], CheckState.FAILURE)
    url, output = node["targetUrl"] or "", node["description"] or ""
    # A status has no run of its own, so one that is set again is told apart by its time.
    name = f"status:{node['id']}:{at:.0f}"
    return Check(
        name, node["context"], outcome, login_of(node["creator"]), (0, int(at)), "status", "", at, at, url, output
    )


def gate_status_of(node: Node) -> Status:
    state, at = node["state"].lower(), time_of(node["createdAt"])
    url, ticket = split_ticket(node["targetUrl"] or "")
    return Status(state, node["description"] or "", url, login_of(node["creator"]), at, ticket)


def check_of(row: Node) -> Check:
    return _check_run(row) if row["__typename"] == "CheckRun" else _commit_status(row)
