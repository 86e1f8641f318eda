"""Check a repository's set-up, and name the level that it reaches."""

from collections.abc import Callable, Iterator
from pathlib import Path

from supervisor.model.errors import GitHubError, Outage
from supervisor.scaffold.doctor import accounts, checks, merging, repository, sealed, sweep
from supervisor.scaffold.doctor import messages as words
from supervisor.scaffold.doctor.confinement import confinement
from supervisor.scaffold.doctor.examined import Examined, read_config
from supervisor.scaffold.doctor.findings import NEEDS, Diagnosis, Finding, Health, Level
from supervisor.scaffold.remote import Remote

# Each gives one finding, or None where it does not apply. The first reads the config for the others.
_FINDERS: dict[str, Callable[[Examined], Finding | None]] = {
    "config": read_config,
    "token": accounts.token,
    "queries": accounts.queries,
    "approvers": accounts.approvers,
    "agents": accounts.agents,
    "review": accounts.review,
    "mentions": accounts.mentions,
    "workflow": sweep.workflows,
    "permissions": sweep.permissions,
    "triggers": sweep.triggers,
    "schedule": sweep.schedule,
    "labels": repository.labels,
    "ruleset": repository.ruleset,
    "bypass": repository.who_bypasses,
    "ungated": repository.ungated,
    "merge_queue": merging.merge_queue,
    "merge_method": merging.merge_method,
    "paused": merging.paused,
    "queue": repository.queue,
    "checks": checks.required,
    "coverage": checks.coverage,
    "exceptions": checks.exceptions,
    "deploys": repository.deploys,
    "instructions": repository.instructions,
    "hooks": repository.hooks,
    "confinement": confinement,
    "app": sealed.app,
    "environment": sealed.environment,
    "key": sealed.key,
}


def diagnose(remote: Remote, root: Path | None) -> Diagnosis:
    setup = Examined(remote, root)
    findings = list(_examine(setup))
    level, step = _level({finding.name: finding for finding in findings})
    urgent = next((finding.fix for finding in findings if finding.status is Health.PROBLEM), "")
    incomplete = any(finding.name == "workflow" and finding.status is Health.PROBLEM for finding in findings)
    return Diagnosis(remote.repo.name, level, urgent or step, findings, incomplete and setup.workflow is None)


def _level(findings: dict[str, Finding]) -> tuple[Level, str]:
    """The highest level whose conditions were all seen to hold, and the first thing in the way of the next."""

    def obstacle(level: Level) -> str | None:
        seen = (findings[name] for name in NEEDS[level] if name in findings)
        return next((finding.fix for finding in seen if finding.status is not Health.OK), None)

    if (fix := obstacle(Level.ENFORCED)) is not None:
        return Level.ADVISORY, fix
    if "app" not in findings:
        return Level.ENFORCED, words.SEAL
    if (fix := obstacle(Level.SEALED)) is not None:
        return Level.ENFORCED, fix
    return Level.SEALED, words.TOP


def _examine(setup: Examined) -> Iterator[Finding]:
    for name, find in _FINDERS.items():
        try:
            finding = find(setup)
        except Outage:
            raise
        except GitHubError as error:
            finding = words.unverified(name, error) if name != "app" or setup.app else None
        if finding:
            yield finding
