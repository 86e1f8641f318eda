"""Routes for issues, comments, assignees, sub-issues and dependencies."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType

from supervisor.sandbox.clock import read_stamp
from supervisor.sandbox.hub import issues, pulls
from supervisor.sandbox.hub.access import acts_as, require, scope_of
from supervisor.sandbox.hub.state import Account, Comment, Issue, Pull, Writing
from supervisor.sandbox.messages import ApiError, invalid, not_found, or_404
from supervisor.sandbox.rest import shapes
from supervisor.sandbox.rest.labels import Named, labels_named
from supervisor.sandbox.rest.routing import Call, route

W = TypeVar("W", bound=Writing)


class _NewIssue(Struct):
    title: str | int
    body: str | None = None
    labels: list[str | Named] = []
    assignees: list[str] = []


class IssueChange(Struct):
    title: str | int | None = None
    body: str | UnsetType | None = UNSET
    state: Literal["open", "closed"] | None = None
    state_reason: Literal["completed", "not_planned", "duplicate", "reopened"] | None = None
    labels: list[str | Named] | None = None
    assignees: list[str] | None = None


class _Body(Struct):
    body: str


class _Assignees(Struct):
    assignees: list[str] = []


class _SubIssue(Struct):
    sub_issue_id: int
    replace_parent: bool = False


class _Dependency(Struct):
    issue_id: int


def updated_since(call: Call, items: Iterable[W]) -> list[W]:
    since = read_stamp(call.request.query["since"]) if "since" in call.request.query else 0
    return [item for item in items if item.updated_at >= since]


def in_order(items: Iterable[W], sort: str, direction: str) -> list[W]:
    def key(item: Any) -> tuple[int, int]:
        return {"updated": item.updated_at, "created": item.created_at}.get(sort) or len(item.comments), item.id

    return sorted(items, key=key, reverse=direction == "desc")


@route("GET issues", "issues")
def list_issues(call: Call) -> Any:
    query, state = call.request.query, call.choice("state", "open", "closed", "all")
    found = [issue for issue in updated_since(call, call.world.issues.values()) if state in ("all", issue.state)]
    if names := {name.strip().lower() for name in query.get("labels", "").split(",") if name.strip()}:
        found = [issue for issue in found if names <= {label.name.lower() for label in issue.labels}]
    if creator := query.get("creator"):
        found = [issue for issue in found if issue.author.login.lower() == creator.lower()]
    if assignee := query.get("assignee"):
        found = [issue for issue in found if _assigned(issue, assignee.lower())]
    sort, direction = call.choice("sort", "created", "updated", "comments"), call.choice("direction", "desc", "asc")
    return call.page(in_order(found, sort, direction), shapes.issue)


def _assigned(issue: Issue, login: str) -> bool:
    if login in ("*", "none"):
        return bool(issue.assignees) == (login == "*")
    return any(account.login.lower() == login for account in issue.assignees)


def _assignees(call: Call, issue: Issue | None, logins: list[str]) -> list[Account]:
    accounts = {login: issues.assignable(call.world, issue, login) for login in logins}
    for login, account in accounts.items():
        if account is None:
            raise invalid("Issue", "assignees", f"{login} cannot be assigned", "invalid")
    return [account for account in accounts.values() if account]


@route("POST issues", "issues", status=201)
def create_issue(call: Call) -> Any:
    given = call.body(_NewIssue)
    # GitHub drops the labels and assignees of somebody who may not set them, and says nothing.
    triages = acts_as(call.token, "triage")
    assignees = _assignees(call, None, given.assignees if triages else [])
    labels = labels_named(call, given.labels if triages else [])
    issue = issues.open_issue(call.world, call.token, str(given.title), given.body or "")
    issues.set_labels(call.world, issue, call.actor, labels)
    issues.set_assignees(call.world, issue, call.actor, assignees)
    return shapes.issue(call, issue)


@route("GET issues/#")
def get_issue(call: Call, number: int) -> Any:
    return shapes.issue(call, call.issue(number))


@route("PATCH issues/#")
def update_issue(call: Call, number: int) -> Any:
    issue = call.world.issue(number)
    change(call, issue, call.body(IssueChange))
    return shapes.issue(call, issue)


def check_change(call: Call, issue: Issue, given: IssueChange) -> None:
    rewrites = given.title is not None or given.body is not UNSET
    role: Any = "none" if issue.author is call.actor else "write" if rewrites else "triage"
    require(call.token, scope_of(issue), "write", role)
    if given.state == "open" and issue.closed_by not in (None, call.actor):
        require(call.token, scope_of(issue), "write", "triage")
    issues.check_title(issue.title if given.title is None else str(given.title))
    issues.check_body(given.body or "", "Issue")


def change(call: Call, issue: Issue, given: IssueChange) -> None:
    world, actor, triages = call.world, call.actor, acts_as(call.token, "triage")
    check_change(call, issue, given)
    assignees = _assignees(call, issue, given.assignees) if triages and given.assignees is not None else None
    labels = labels_named(call, given.labels) if triages and given.labels is not None else None
    if given.state == "closed":
        issues.close(world, issue, actor, None if given.state_reason == "reopened" else given.state_reason)
    elif given.state == "open" and isinstance(issue, Pull):
        pulls.reopen(world, issue, actor)
    elif given.state == "open":
        issues.reopen(world, issue, actor)
    if given.title is not None:
        issues.retitle(world, issue, actor, str(given.title))
    if given.body is not UNSET:
        issues.rewrite(world, issue, actor, given.body or "")
    if labels is not None:
        issues.set_labels(world, issue, actor, labels)
    if assignees is not None:
        issues.set_assignees(world, issue, actor, assignees)


@route("GET issues/#/comments")
def list_comments(call: Call, number: int) -> Any:
    return call.page(updated_since(call, call.issue(number).comments), shapes.comment)


@route("POST issues/#/comments", status=201)
def create_comment(call: Call, number: int) -> Any:
    issue = call.issue(number, "write")
    return shapes.comment(call, issues.add_comment(call.world, issue, call.token, call.body(_Body).body))


@route("GET issues/comments", "issues")
def list_all_comments(call: Call) -> Any:
    found = updated_since(call, call.world.comments.values())
    if "sort" in call.request.query:
        found = in_order(found, call.choice("sort", "created", "updated"), call.choice("direction", "desc", "asc"))
    return call.page(found, shapes.comment)


def _comment(call: Call, id: int, level: str) -> Comment:
    comment = or_404(call.world.comments.get(id))
    call.issue(comment.issue.number, level, "none" if level == "read" or comment.author is call.actor else "write")
    return comment


@route("GET issues/comments/#")
def get_comment(call: Call, id: int) -> Any:
    return shapes.comment(call, _comment(call, id, "read"))


@route("PATCH issues/comments/#")
def update_comment(call: Call, id: int) -> Any:
    comment, body = _comment(call, id, "write"), call.body(_Body).body
    issues.check_comment(body)
    issues.rewrite(call.world, comment, call.actor, body)
    return shapes.comment(call, comment)


@route("DELETE issues/comments/#", status=204)
def delete_comment(call: Call, id: int) -> None:
    issues.delete_comment(call.world, _comment(call, id, "write"), call.actor)


@route("POST issues/#/assignees", status=201)
def add_assignees(call: Call, number: int) -> Any:
    issue = call.issue(number, "write", "triage")
    named = (issues.assignable(call.world, issue, login) for login in call.body(_Assignees).assignees)
    issues.set_assignees(call.world, issue, call.actor, [*issue.assignees, *filter(None, named)])
    return shapes.issue(call, issue)


@route("DELETE issues/#/assignees")
def remove_assignees(call: Call, number: int) -> Any:
    issue = call.issue(number, "write", "triage")
    logins = {login.lower() for login in call.body(_Assignees).assignees}
    issues.set_assignees(call.world, issue, call.actor, [a for a in issue.assignees if a.login.lower() not in logins])
    return shapes.issue(call, issue)


def _only_issue(found: object) -> Issue:
    if type(found) is not Issue:
        raise not_found()
    return found


@route("GET issues/#/sub_issues", "issues")
def list_sub_issues(call: Call, number: int) -> Any:
    return call.page(call.issue(number).sub_issues, shapes.issue)


@route("POST issues/#/sub_issues", "issues", "triage", status=201)
def add_sub_issue(call: Call, number: int) -> Any:
    parent, given = _only_issue(call.issue(number)), call.body(_SubIssue)
    child = _only_issue(call.world.nodes.get(given.sub_issue_id))
    issues.add_sub_issue(call.world, parent, child, call.actor, given.replace_parent)
    return shapes.issue(call, parent)


@route("DELETE issues/#/sub_issue", "issues", "triage")
def remove_sub_issue(call: Call, number: int) -> Any:
    parent, child = call.issue(number), _only_issue(call.world.nodes.get(call.body(_SubIssue).sub_issue_id))
    issues.remove_sub_issue(call.world, parent, child, call.actor)
    return shapes.issue(call, parent)


@route("GET issues/#/parent", "issues")
def get_parent(call: Call, number: int) -> Any:
    if (parent := call.issue(number).parent) is None:
        raise ApiError(404, "No parent issue found")
    return shapes.issue(call, parent)


@route("GET issues/#/dependencies/blocked_by", "issues")
def list_blockers(call: Call, number: int) -> Any:
    return call.page(call.issue(number).blocked_by, shapes.issue)


@route("GET issues/#/dependencies/blocking", "issues")
def list_blocked(call: Call, number: int) -> Any:
    return call.page(call.issue(number).blocking, shapes.issue)


@route("POST issues/#/dependencies/blocked_by", "issues", "triage", status=201)
def add_dependency(call: Call, number: int) -> Any:
    issue, blocker = _only_issue(call.issue(number)), _only_issue(call.world.nodes.get(call.body(_Dependency).issue_id))
    issues.add_dependency(call.world, issue, blocker, call.actor)
    return shapes.issue(call, issue)


@route("DELETE issues/#/dependencies/blocked_by/#", "issues", "triage")
def remove_dependency(call: Call, number: int, blocker_id: int) -> Any:
    issue = call.issue(number)
    issues.remove_dependency(call.world, issue, _only_issue(call.world.nodes.get(blocker_id)), call.actor)
    return shapes.issue(call, issue)
