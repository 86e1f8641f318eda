"""Findings about the App, its environment and its key."""

from msgspec.structs import replace

from supervisor.github.settings.actions import ANY_BRANCH, has_environment_secret, has_repository_secret
from supervisor.scaffold.doctor.bypass import bypass
from supervisor.scaffold.doctor.examined import Examined
from supervisor.scaffold.doctor.findings import Finding, Health
from supervisor.scaffold.doctor.messages import found
from supervisor.scaffold.render import ENVIRONMENT, KEY_SECRET
from supervisor.scaffold.workflows import Workflow


def app(setup: Examined) -> Finding | None:
    given = setup.workflow.input("app-id") if setup.workflow else ""
    if setup.config is None or setup.config.app is None:
        return found("app.unnamed") if given and setup.config else None
    number = setup.remote.app_id(setup.app) or (int(given) if given.isdecimal() else None)
    if not given or (given.isdecimal() and int(given) != number):
        return found("app.unused", [setup.app])
    pinned = [rule for rule in setup.remote.gate_rules if number is not None and rule.app == number]
    # The rule that no agent can bypass may be another than the one that is pinned.
    bypassing = bypass(setup.remote, pinned, setup.config.agents)
    if bypassing is None:
        return found("app.unpinned", [setup.app])
    if bypassing.status is not Health.OK:
        return replace(bypassing, name="app")
    if not given.isdecimal():
        return found("app.indirect", [given])
    since = setup.config.app.since
    if since and since.timestamp() > setup.remote.github.now() + 1:
        return found("app.early", [since.isoformat()])
    return found("app.ok", [setup.app])


def environment(setup: Examined) -> Finding | None:
    if not setup.app:
        return None
    branches = setup.remote.environment_branches()
    if branches is None:
        return found("environment.missing")
    if branches != [setup.remote.branch]:
        return found("environment.open", ["any branch"] if branches == [ANY_BRANCH] else branches or ["no branch"])
    return found("environment.ok")


def key(setup: Examined) -> Finding | None:
    if not setup.app:
        return None
    if setup.workflow and not _uses_the_key(setup.workflow):
        return found("key.unused")
    # GitHub may say "not found" of what a token is not allowed to see.
    if not setup.remote.repo.is_admin:
        return found("key.hidden")
    if has_repository_secret(setup.remote.github, KEY_SECRET):
        return found("key.exposed", ["a repository"])
    if KEY_SECRET in setup.remote.organization_secrets():
        return found("key.exposed", ["an organisation"])
    return found("key.ok" if has_environment_secret(setup.remote.github, ENVIRONMENT, KEY_SECRET) else "key.missing")


def _uses_the_key(workflow: Workflow) -> bool:
    given = "".join(workflow.input("app-key").split()).upper()
    return given == f"${{{{SECRETS.{KEY_SECRET}}}}}" and ENVIRONMENT in workflow.environments
