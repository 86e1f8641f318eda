"""Findings about the labels, the ruleset, deploys, the agents' instructions and hooks."""

from supervisor.agents.registry import HOSTS
from supervisor.model.config import ACTIONS_APP, WORKFLOW_NAMES
from supervisor.scaffold.changes import BEGIN
from supervisor.scaffold.doctor.bypass import bypass
from supervisor.scaffold.doctor.examined import Examined
from supervisor.scaffold.doctor.findings import Finding
from supervisor.scaffold.doctor.messages import found
from supervisor.scaffold.init.instructions import AGENTS_PATH, INSTRUCTIONS
from supervisor.scaffold.init.settings import missing_labels
from supervisor.turn_end.install import is_installed


def labels(setup: Examined) -> Finding:
    missing = missing_labels(setup.remote)
    return found("labels.missing", missing) if missing else found("labels.ok")


def ruleset(setup: Examined) -> Finding:
    if not setup.remote.gate_rules:
        return found("ruleset.missing")
    # Classic protection writes "any App" as -1.
    setters = {rule.app for rule in setup.remote.gate_rules if rule.app and rule.app > 0}
    ours = setup.remote.app_id(setup.app or ACTIONS_APP) if setters and setup.config else None
    if ours and (others := sorted(setters - {ours})):
        return found("ruleset.foreign", map(str, others))
    return found("ruleset.ok" if setters else "ruleset.unpinned")


def who_bypasses(setup: Examined) -> Finding | None:
    return bypass(setup.remote, setup.remote.gate_rules, setup.config.agents if setup.config else ())


def ungated(setup: Examined) -> Finding | None:
    """The gate's status is `success` on a PR that is not gated, so only GitHub's other rules hold that PR back."""
    if not setup.remote.gate_rules:
        return None
    checks = sorted(setup.required_by_github)
    return found("ungated.checked", checks) if checks else found("ungated.open")


def queue(setup: Examined) -> Finding | None:
    if setup.config is None or setup.remote.has_merge_queue:
        return None
    if any(check.strict for check in setup.remote.required):
        return found("queue.strict")
    return found("queue.ok" if setup.config.up_to_date else "queue.off")


def deploys(setup: Examined) -> Finding:
    if setup.app:
        return found("deploys.app")
    others = (w for w in setup.remote.workflows.values() if w.name not in WORKFLOW_NAMES)
    silent = [workflow.name for workflow in others if workflow.runs_on_push_to(setup.remote.branch)]
    return found("deploys.silent", silent) if silent else found("deploys.ok")


def instructions(setup: Examined) -> Finding:
    missing = [] if BEGIN.strip() in (setup.remote.file(AGENTS_PATH) or "") else [AGENTS_PATH]
    # A repository need not have a host's own file, so one is missed only where the clone has it.
    here = [file.path for file in INSTRUCTIONS if setup.root and (setup.root / file.path).is_file()]
    missing += [path for path in here if setup.remote.file(path) is None]
    return found("instructions.missing", missing) if missing else found("instructions.ok")


def hooks(setup: Examined) -> Finding:
    if setup.root is None:
        return found("hooks.elsewhere")
    hosts = [host for host in (*HOSTS, "git") if is_installed(host, str(setup.root))]
    return found("hooks.ok", hosts) if hosts else found("hooks.none")
