"""The workflows as Actions knows them, and the secrets and environments that they can use."""

from msgspec import Struct

from supervisor.github.lookups import get_if_visible, get_or_none, tolerating
from supervisor.github.transport import GitHub, Json

ANY_BRANCH = "**"


class ListedWorkflow(Struct, frozen=True):
    name: str
    path: str
    state: str
    created_at: str


class ScheduledRun(Struct, frozen=True):
    created_at: str
    conclusion: str | None
    url: str


class Environment(Struct, frozen=True):
    """`has_other_rules` says that more than a branch policy protects it, such as a required reviewer."""

    has_other_rules: bool


def _workflow(node: Json) -> ListedWorkflow:
    return ListedWorkflow(node["name"], node["path"], node["state"], node["created_at"])


def list_workflows(github: GitHub) -> list[ListedWorkflow]:
    return [_workflow(node) for node in github.pages("/repos/{repo}/actions/workflows", "workflows")]


def read_workflow(github: GitHub, file: str) -> ListedWorkflow:
    return _workflow(github.rest("GET", f"/repos/{{repo}}/actions/workflows/{file}"))


def last_scheduled_run(github: GitHub, file: str) -> ScheduledRun | None:
    runs = github.rest("GET", f"/repos/{{repo}}/actions/workflows/{file}/runs?event=schedule&per_page=1")
    return next((ScheduledRun(r["created_at"], r["conclusion"], r["html_url"]) for r in runs["workflow_runs"]), None)


def has_repository_secret(github: GitHub, name: str) -> bool:
    return bool(get_or_none(github, f"/repos/{{repo}}/actions/secrets/{name}"))


def organization_secrets(github: GitHub) -> list[str]:
    """The names of the organisation's secrets that this repository's workflows can read."""
    with tolerating(404):
        return [secret["name"] for secret in github.pages("/repos/{repo}/actions/organization-secrets", "secrets")]
    return []


def _path(environment: str) -> str:
    return f"/repos/{{repo}}/environments/{environment}"


def visible_environment(github: GitHub, environment: str) -> Environment | None:
    found = get_if_visible(github, _path(environment))
    if found is None:
        return None
    return Environment(any(rule["type"] != "branch_policy" for rule in found.get("protection_rules", [])))


def environment_branches(github: GitHub, environment: str) -> list[str] | None:
    """The branch and tag patterns that may use the environment. None if it does not exist."""
    found = get_or_none(github, _path(environment))
    if found is None:
        return None
    # "Protected branches only" admits every branch while none is protected.
    if not (found.get("deployment_branch_policy") or {}).get("custom_branch_policies"):
        return [ANY_BRANCH]
    policies = github.pages(f"{_path(environment)}/deployment-branch-policies", "branch_policies")
    return [("tag " if policy.get("type") == "tag" else "") + policy["name"] for policy in policies]


def environment_secrets(github: GitHub, environment: str) -> set[str]:
    return {secret["name"] for secret in github.pages(f"{_path(environment)}/secrets", "secrets")}


def has_environment_secret(github: GitHub, environment: str, name: str) -> bool:
    return bool(get_or_none(github, f"{_path(environment)}/secrets/{name}"))


def limit_environment(github: GitHub, environment: str) -> None:
    """Create or change the environment, so that only the branches admitted by name can use it."""
    policy = {"protected_branches": False, "custom_branch_policies": True}
    github.rest("PUT", _path(environment), {"deployment_branch_policy": policy})


def admit_branch(github: GitHub, environment: str, branch: str) -> None:
    github.rest("POST", f"{_path(environment)}/deployment-branch-policies", {"name": branch, "type": "branch"})


def delete_environment(github: GitHub, environment: str) -> None:
    github.rest("DELETE", _path(environment))
