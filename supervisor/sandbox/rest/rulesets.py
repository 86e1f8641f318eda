"""Routes for rulesets."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from supervisor.sandbox.clock import stamp
from supervisor.sandbox.hub import rulesets
from supervisor.sandbox.hub.access import acts_as, permits
from supervisor.sandbox.hub.world import ACTIONS_APP_ID, REPO, WEB
from supervisor.sandbox.messages import ApiError, not_found, parse
from supervisor.sandbox.rest import shapes
from supervisor.sandbox.rest.routing import Call, route

_SOURCE = {"source_type": "Repository", "source": REPO}


class _Bypass(Struct):
    actor_type: Literal["Integration", "OrganizationAdmin", "RepositoryRole", "Team", "DeployKey", "User"]
    actor_id: int | None = None
    bypass_mode: Literal["always", "pull_request", "exempt"] = "always"


class _Rule(Struct, omit_defaults=True):
    type: Literal[
        "creation", "update", "deletion", "non_fast_forward", "required_linear_history",
        "pull_request", "required_status_checks", "merge_queue",
    ]  # fmt: skip
    parameters: dict[str, Any] = {}


class _Check(Struct):
    context: str
    integration_id: int | msgspec.UnsetType = msgspec.UNSET


class _Checks(Struct):
    required_status_checks: list[_Check]
    strict_required_status_checks_policy: bool


class _Reviews(Struct):
    dismiss_stale_reviews_on_push: bool
    require_code_owner_review: bool
    require_last_push_approval: bool
    required_approving_review_count: int
    required_review_thread_resolution: bool
    allowed_merge_methods: list[str] = []


class _Queue(Struct):
    check_response_timeout_minutes: int = 60
    grouping_strategy: Literal["ALLGREEN", "HEADGREEN"] = "ALLGREEN"
    merge_method: Literal["MERGE", "SQUASH", "REBASE"] = "MERGE"


_PARAMETERS: dict[str, type[Struct]] = {
    "required_status_checks": _Checks,
    "pull_request": _Reviews,
    "merge_queue": _Queue,
}


class _Ruleset(Struct):
    name: str
    enforcement: Literal["disabled", "active", "evaluate"]
    target: Literal["branch", "tag"] = "branch"
    bypass_actors: list[_Bypass] = []
    conditions: dict[Literal["ref_name"], dict[Literal["include", "exclude"], list[str]]] = {}
    rules: list[_Rule] = []


def _check_plan(call: Call) -> None:
    if not rulesets.available(call.world):
        raise ApiError(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")


def _find(call: Call, id: int) -> dict[str, Any]:
    _check_plan(call)
    if id not in call.world.rulesets:
        raise not_found()
    return call.world.rulesets[id]


def _summary(call: Call, ruleset: dict[str, Any]) -> shapes.Json:
    id = ruleset["id"]
    return {
        **{name: ruleset[name] for name in ("id", "name", "target", "enforcement", "created_at", "updated_at")},
        **_SOURCE,
        "node_id": f"Ruleset_{id}",
        "_links": {"self": {"href": f"{call.url}/rulesets/{id}"}, "html": {"href": f"{WEB}/rules/{id}"}},
    }


def _full(call: Call, ruleset: dict[str, Any]) -> shapes.Json:
    mode = min(rulesets.bypass_modes(ruleset, call.actor), default="never")
    shape = {**ruleset, **_summary(call, ruleset)}
    shape["current_user_can_bypass"] = "pull_requests_only" if mode == "pull_request" else mode
    if not (permits(call.token, "administration", "write") and acts_as(call.token, "admin")):
        del shape["bypass_actors"]
    return shape


def _save(call: Call, old: dict[str, Any]) -> shapes.Json:
    given = parse(old | call.body(dict[str, Any]), _Ruleset)
    for rule in given.rules:
        if rule.type in _PARAMETERS:
            parse(rule.parameters, _PARAMETERS[rule.type])
    if any(other["name"] == given.name and other is not old for other in call.world.rulesets.values()):
        raise ApiError(422, "Validation Failed", ["Name must be unique"])
    installed = {app.id for app in call.world.apps.values()} - {ACTIONS_APP_ID}
    if any(actor.actor_type == "Integration" and actor.actor_id not in installed for actor in given.bypass_actors):
        raise ApiError(422, "Validation Failed", ["Actor integration must be part of the ruleset source or owner"])
    now = stamp(call.world.clock.now())
    ruleset = {
        "id": call.world.new_small_id(),
        "created_at": now,
        **old,
        **msgspec.to_builtins(given),
        "updated_at": now,
    }
    call.world.rulesets[ruleset["id"]] = ruleset
    return _full(call, ruleset)


@route("GET rulesets")
def list_rulesets(call: Call) -> Any:
    _check_plan(call)
    return call.page(list(call.world.rulesets.values()), _summary)


@route("POST rulesets", "administration", "admin", status=201)
def create_ruleset(call: Call) -> Any:
    _check_plan(call)
    return _save(call, {})


@route("GET rulesets/#")
def get_ruleset(call: Call, id: int) -> Any:
    return _full(call, _find(call, id))


@route("PUT rulesets/#", "administration", "admin")
def update_ruleset(call: Call, id: int) -> Any:
    return _save(call, _find(call, id))


@route("DELETE rulesets/#", "administration", "admin", status=204)
def delete_ruleset(call: Call, id: int) -> None:
    del call.world.rulesets[_find(call, id)["id"]]


@route("GET rules/branches/*")
def list_branch_rules(call: Call, branch: str) -> Any:
    _check_plan(call)
    rules = [
        {**rule, "ruleset_source_type": "Repository", "ruleset_source": REPO, "ruleset_id": ruleset["id"]}
        for ruleset in rulesets.active(call.world, f"refs/heads/{branch}")
        for rule in ruleset["rules"]
    ]
    return call.page(rules, lambda _, rule: rule)
