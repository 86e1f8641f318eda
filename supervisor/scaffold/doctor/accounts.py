"""Findings about the caller's token, the approvers and the agents."""

from supervisor.github.probe import probe
from supervisor.github.settings.accounts import find_app
from supervisor.model.config import ACTIONS_LOGIN
from supervisor.scaffold.doctor.examined import Examined
from supervisor.scaffold.doctor.findings import Finding
from supervisor.scaffold.doctor.messages import found, gaps_found
from supervisor.scaffold.recent import HOSTED_AGENTS

_WRITERS = ("admin", "write")


def token(setup: Examined) -> Finding:
    if not setup.remote.viewer or setup.remote.repo.may_push is None:
        return found("token.unknown")
    if setup.remote.github.is_fine_grained():
        return found("token.fine_grained")
    return found("token.ok" if setup.remote.repo.may_push else "token.read")


def queries(setup: Examined) -> Finding:
    """What the sweep's own queries bring back to this token."""
    probed = probe(setup.remote.github)
    if probed.gaps:
        gaps = [(gap.field, str(gap.lack), gap.numbers, gap.cost) for gap in probed.gaps]
        return gaps_found(gaps, stops=any(gap.stops for gap in probed.gaps))
    return found("queries.ok" if probed.pulls else "queries.untried")


def approvers(setup: Examined) -> Finding | None:
    if setup.config is None:
        return None
    if setup.config.approvers is None:
        return found("approvers.default")
    strangers = [login for login in setup.config.approvers if setup.remote.permission(login) not in _WRITERS]
    return found("approvers.strangers", strangers) if strangers else found("approvers.ok", setup.config.approvers)


def agents(setup: Examined) -> Finding | None:
    if setup.config is None:
        return None
    agents = setup.config.agents
    if unlisted := [login for login in setup.remote.recent.hosted_agents if login not in agents]:
        return found("agents.unlisted", unlisted)
    if not agents:
        return found("agents.none")
    if both := [login for login in agents if login in (setup.config.approvers or ())]:
        return found("agents.approver", both)
    if ACTIONS_LOGIN in agents and not setup.app:
        return found("agents.supervisor", [ACTIONS_LOGIN])
    roles = {login: _permission(setup, login) for login in agents}
    for role, case in (("admin", "agents.admin"), ("none", "agents.strangers"), ("", "agents.hidden")):
        if logins := [login for login in agents if roles[login] == role]:
            return found(case, logins)
    return found("agents.hosted" if set(agents) <= set(HOSTED_AGENTS) else "agents.ok", agents)


def review(setup: Examined) -> Finding | None:
    """Whose pass lets an agent's PR merge, where the loop's agent has an account of its own."""
    config = setup.config
    if config is None:
        return None
    own_accounts = set(config.agents) - set(HOSTED_AGENTS)
    if config.work.self_review and config.reviewers and own_accounts and own_accounts.isdisjoint(config.reviewers):
        return found("review.overruled")
    if config.work.self_review:
        return found("review.self")
    return found("review.second") if own_accounts and not config.reviewers else None


def mentions(setup: Examined) -> Finding | None:
    config = setup.config
    unwoken = (
        [each for each in config.agents if each in HOSTED_AGENTS and each not in config.mentions] if config else []
    )
    return found("mentions.none", unwoken) if unwoken else None


def _permission(setup: Examined, login: str) -> str:
    """An account's permission, or empty if it cannot be seen. GitHub's lookup gives every App `none`."""
    if login == ACTIONS_LOGIN:
        return "write"
    if not login.endswith("[bot]"):
        return setup.remote.permission(login)
    app = find_app(setup.remote.github, login.removesuffix("[bot]"))
    return "" if app is None else "admin" if app.may_administer else "write"
