"""Routes for accounts, the repository, its collaborators and its activity."""

from typing import Any, Literal

from msgspec import Struct

from supervisor.sandbox.clock import stamp
from supervisor.sandbox.hub import pushes
from supervisor.sandbox.hub.access import acts_as, has_role
from supervisor.sandbox.hub.state import Account, Activity, Role
from supervisor.sandbox.hub.world import node_id
from supervisor.sandbox.messages import ApiError, invalid, or_404
from supervisor.sandbox.rest import shapes
from supervisor.sandbox.rest.routing import Call, route

_ABILITIES: dict[str, Role] = {
    "pull": "read", "triage": "triage", "push": "write", "maintain": "maintain", "admin": "admin",
}  # fmt: skip


class _Options(Struct):
    private: bool | None = None
    allow_squash_merge: bool | None = None
    allow_merge_commit: bool | None = None
    allow_rebase_merge: bool | None = None
    delete_branch_on_merge: bool | None = None


class _Update(_Options):
    default_branch: str | None = None
    name: str | None = None
    archived: bool | None = None
    has_issues: bool | None = None
    visibility: Literal["public", "private"] | None = None


def _profile(call: Call, account: Account) -> shapes.Json:
    return {
        **shapes.user_at(call.root, account),
        **dict.fromkeys(("name", "bio", "blog", "company", "email", "hireable", "location")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), stamp(call.world.created_at)),
        "user_view_type": "public",
    }


def _abilities(account: Account) -> dict[str, bool]:
    return {name: has_role(account, role) for name, role in _ABILITIES.items()}


def _collaborator(call: Call, account: Account) -> shapes.Json:
    return {**shapes.user_at(call.root, account), "role_name": account.role, "permissions": _abilities(account)}


def _account(call: Call, login: str) -> Account | None:
    account = call.world.accounts.get(login.lower())
    return None if account is None or account.deleted else account


@route("GET /user")
def get_viewer(call: Call) -> Any:
    if call.actor.app:
        raise ApiError(403, "Resource not accessible by integration")
    return _profile(call, call.actor)


@route("GET /users/?")
def get_user(call: Call, login: str) -> Any:
    return _profile(call, or_404(_account(call, login)))


@route("GET /apps/?")
def get_app(call: Call, slug: str) -> Any:
    return shapes.app(call.world, call.root, or_404(call.world.apps.get(slug)))


@route("GET /rate_limit")
def get_rate_limit(call: Call) -> Any:
    core, graphql = (call.limits.allowance(call.token, name).figures() for name in ("core", "graphql"))
    search = {"limit": 30, "remaining": 30, "used": 0, "reset": call.world.clock.now() + 60}
    return {"rate": core, "resources": {"core": core, "graphql": graphql, "search": search}}


@route("GET ")
def get_repository(call: Call) -> Any:
    open_issues = sum(issue.open for issue in call.world.issues.values())
    return {
        **shapes.repository(call),
        **{name: getattr(call.world.settings, name) for name in _Options.__struct_fields__},
        "open_issues": open_issues,
        "open_issues_count": open_issues,
        "permissions": _abilities(call.actor),
    }


@route("PATCH ", "administration", "admin")
def update_repository(call: Call) -> Any:
    given, shown = call.body(_Update), shapes.repository(call)
    for name in ("name", "archived", "has_issues"):
        if getattr(given, name) not in (None, shown[name]):
            raise invalid("Repository", name, f"The sandbox cannot change the repository's `{name}`.")
    if given.default_branch is not None:
        pushes.set_default_branch(call.world, given.default_branch)
    if given.visibility:
        given.private = given.visibility == "private"
    for name in _Options.__struct_fields__:
        if (value := getattr(given, name)) is not None:
            setattr(call.world.settings, name, value)
    return get_repository(call)


@route("GET collaborators", role="write")
def list_collaborators(call: Call) -> Any:
    least = _ABILITIES[call.choice("permission", *_ABILITIES)]
    members = [a for a in call.world.accounts.values() if has_role(a, "triage") and a.type == "User" and not a.deleted]
    return call.page([account for account in members if has_role(account, least)], _collaborator)


@route("GET collaborators/?/permission")
def get_permission(call: Call, login: str) -> Any:
    if not acts_as(call.token, "write"):
        raise ApiError(403, "Must have push access to view collaborator permission.")
    if (account := _account(call, login)) is None:
        raise ApiError(404, f"{login} is not a user")
    role = "read" if account.role == "none" and not call.world.settings.private else account.role
    if account.type == "Bot":
        role = "none"
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": permission, "role_name": role, "user": {**_collaborator(call, account), "role_name": role}}


def _activity(call: Call, activity: Activity) -> shapes.Json:
    return {
        "id": activity.id,
        "node_id": node_id(activity),
        "ref": activity.ref,
        "before": activity.before,
        "after": activity.after,
        "activity_type": activity.kind,
        "timestamp": stamp(activity.created_at),
        "actor": shapes.user(call, activity.actor),
    }


@route("GET activity", "contents")
def list_activity(call: Call) -> Any:
    query = call.request.query
    found = [
        activity
        for activity in call.world.activity
        if query.get("ref") in (None, activity.ref, activity.ref.removeprefix("refs/heads/"))
        and query.get("actor") in (None, activity.actor.login)
        and query.get("activity_type") in (None, activity.kind)
    ]
    return call.page(found[::-1] if call.choice("direction", "desc", "asc") == "desc" else found, _activity, "after")
