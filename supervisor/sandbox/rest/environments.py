"""Routes for environments and secrets. Only a secret's name is kept: GitHub never gives its value back."""

import base64
from typing import Any, Literal
from urllib.parse import quote

import msgspec
from msgspec import Struct

from supervisor.sandbox.clock import stamp
from supervisor.sandbox.hub import rulesets
from supervisor.sandbox.hub.state import Environment
from supervisor.sandbox.hub.world import WEB, node_id
from supervisor.sandbox.messages import ApiError, Response, not_found, or_404
from supervisor.sandbox.rest import shapes
from supervisor.sandbox.rest.routing import Call, route

# The base point of Curve25519: a key that clients can seal a secret to.
_PUBLIC_KEY = {"key_id": "1", "key": base64.b64encode(b"\x09" + bytes(31)).decode()}


class _Branches(Struct):
    protected_branches: bool
    custom_branch_policies: bool


class _Change(Struct):
    deployment_branch_policy: _Branches | None = None


class _Policy(Struct):
    name: str
    type: Literal["branch", "tag"] = "branch"


class _Secret(Struct):
    encrypted_value: str
    key_id: str


def _times(created_at: int) -> shapes.Json:
    return dict.fromkeys(("created_at", "updated_at"), stamp(created_at))


def _environment(call: Call, environment: Environment) -> shapes.Json:
    return {
        "id": environment.id,
        "node_id": node_id(environment),
        "name": environment.name,
        "url": f"{call.url}/environments/{quote(environment.name, safe='')}",
        "html_url": f"{WEB}/deployments",
        "deployment_branch_policy": environment.branches,
        "protection_rules": [],
        **_times(environment.created_at),
    }


def _find(call: Call, name: str) -> Environment:
    return or_404(call.world.environments.get(name.lower()))


@route("GET environments", "actions")
def list_environments(call: Call) -> Any:
    found = list(call.world.environments.values())
    return {"total_count": len(found), "environments": call.page(found, _environment)}


@route("GET environments/?", "actions")
def get_environment(call: Call, name: str) -> Any:
    return _environment(call, _find(call, name))


@route("PUT environments/?", "administration", "admin")
def set_environment(call: Call, name: str) -> Any:
    world, branches = call.world, call.body(_Change).deployment_branch_policy
    if not rulesets.available(world):
        raise ApiError(422, "Failed to create the environment. Please ensure the billing plan supports environments.")
    if branches and branches.protected_branches == branches.custom_branch_policies:
        raise ApiError(422, "protected_branches and custom_branch_policies cannot have the same value")
    environment = world.environments.setdefault(name.lower(), Environment(world.new_id(), name, world.clock.now()))
    environment.branches = msgspec.to_builtins(branches)
    return _environment(call, environment)


@route("DELETE environments/?", "administration", "admin", status=204)
def delete_environment(call: Call, name: str) -> None:
    del call.world.environments[_find(call, name).name.lower()]


def _policies(call: Call, name: str) -> list[dict[str, Any]]:
    environment = _find(call, name)
    if not (environment.branches and environment.branches["custom_branch_policies"]):
        raise not_found()
    return environment.policies


@route("GET environments/?/deployment-branch-policies", "actions")
def list_policies(call: Call, name: str) -> Any:
    policies = _policies(call, name)
    return {"total_count": len(policies), "branch_policies": call.page(policies, lambda _, policy: policy)}


@route("POST environments/?/deployment-branch-policies", "administration", "admin")
def add_policy(call: Call, name: str) -> Any:
    policies, given = _policies(call, name), call.body(_Policy)
    if any((policy["name"], policy["type"]) == (given.name, given.type) for policy in policies):
        return Response(303, headers={"Location": call.root + call.request.path})
    id = call.world.new_small_id()
    policies.append({"id": id, "node_id": f"Policy_{id}", "name": given.name, "type": given.type})
    return policies[-1]


def _secrets(call: Call, environment: tuple[str, ...]) -> dict[str, int]:
    """The secrets of the environment that the path names, or else of the repository."""
    return _find(call, environment[0]).secrets if environment else call.world.repository_secrets


def _secret(call: Call, secret: tuple[str, int]) -> shapes.Json:
    return {"name": secret[0], **_times(secret[1])}


@route("GET actions/secrets", "secrets", "admin")
@route("GET environments/?/secrets", "environments", "admin")
def list_secrets(call: Call, *environment: str) -> Any:
    secrets = sorted(_secrets(call, environment).items())
    return {"total_count": len(secrets), "secrets": call.page(secrets, _secret)}


@route("GET actions/secrets/?", "secrets", "admin")
@route("GET environments/?/secrets/?", "environments", "admin")
def get_secret(call: Call, *names: str) -> Any:
    secrets, name = _secrets(call, names[:-1]), names[-1].upper()
    if name == "PUBLIC-KEY":
        return _PUBLIC_KEY
    return _secret(call, (name, or_404(secrets.get(name))))


@route("PUT actions/secrets/?", "secrets", "admin")
@route("PUT environments/?/secrets/?", "environments", "admin")
def set_secret(call: Call, *names: str) -> Response:
    secrets, name = _secrets(call, names[:-1]), names[-1].upper()
    call.body(_Secret)
    if name in secrets:
        return Response(204)
    secrets[name] = call.world.clock.now()
    return Response(201, {})


@route("DELETE actions/secrets/?", "secrets", "admin", status=204)
@route("DELETE environments/?/secrets/?", "environments", "admin", status=204)
def delete_secret(call: Call, *names: str) -> None:
    or_404(_secrets(call, names[:-1]).pop(names[-1].upper(), None))
