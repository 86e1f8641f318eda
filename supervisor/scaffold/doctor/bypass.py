"""Whether an agent can get past a rule that requires the gate's status."""

from collections.abc import Sequence

from supervisor.github.settings.accounts import user_id
from supervisor.github.settings.rulesets import ADMIN_ROLE, RequiredCheck, read_ruleset
from supervisor.scaffold.doctor.findings import Finding, Health
from supervisor.scaffold.doctor.messages import found
from supervisor.scaffold.remote import Remote

_WRITE_ROLE, _MAINTAIN_ROLE = 4, 2
# Any other role is an organisation's own, and may hold the right to bypass.
_PLAIN_ROLES = ("none", "read", "triage", "write", "maintain", "admin")
_ORDER = (Health.OK, Health.UNVERIFIED, Health.WARNING)


def bypass(remote: Remote, rules: Sequence[RequiredCheck], agents: Sequence[str]) -> Finding | None:
    """A merge must get past every rule, so the tightest one decides."""
    findings = [_classic(remote, agents) if r.ruleset is None else _ruleset(remote, r.ruleset, agents) for r in rules]
    return min(findings, key=lambda finding: _ORDER.index(finding.status), default=None)


def _classic(remote: Remote, agents: Sequence[str]) -> Finding:
    custom = [login for login in agents if remote.role(login) not in _PLAIN_ROLES]
    return found("bypass.custom", custom) if custom else found("bypass.ok")


def _ruleset(remote: Remote, number: int, agents: Sequence[str]) -> Finding:
    ruleset = read_ruleset(remote.github, number)
    # GitHub tells any account about itself, teams and roles included.
    if remote.viewer in agents and ruleset.token_may_bypass is not None:
        if ruleset.token_may_bypass:
            return found("bypass.agent", [remote.viewer])
        if set(agents) == {remote.viewer}:
            return found("bypass.self", [remote.viewer])
    if ruleset.bypassers is None:
        return found("bypass.hidden")
    actors = {a for a in ruleset.bypassers if a != ("RepositoryRole", ADMIN_ROLE) and a[0] != "OrganizationAdmin"}
    if ("RepositoryRole", _WRITE_ROLE) in actors:
        return found("bypass.agent", ["a writer"])
    if not actors:
        return found("bypass.ok")
    accounts = {login: _as_actor(remote, login) for login in agents}
    maintainers = ("RepositoryRole", _MAINTAIN_ROLE) in actors
    listed = [name for name in agents if accounts[name] in actors or (maintainers and remote.role(name) == "maintain")]
    if listed:
        return found("bypass.agent", listed)
    # A team's members and a deploy key's holder cannot be seen from here.
    told_apart = {"User", "Integration"} - {kind for kind, key in accounts.values() if key is None}
    if maintainers and all(remote.role(login) in _PLAIN_ROLES for login in agents):
        actors.remove(("RepositoryRole", _MAINTAIN_ROLE))
    others = sorted(f"{kind} {key or ''}".strip() for kind, key in actors if kind not in told_apart)
    return found("bypass.others", others) if others else found("bypass.no_agent")


def _as_actor(remote: Remote, login: str) -> tuple[str, int | None]:
    if login.endswith("[bot]"):
        return "Integration", remote.app_id(login.removesuffix("[bot]"))
    return "User", user_id(remote.github, login)
