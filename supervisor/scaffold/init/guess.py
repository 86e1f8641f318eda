"""What `init` can tell from what the repository already does."""

import json
from pathlib import Path

from supervisor.github.issues import issues_labelled
from supervisor.model.config import GATE_CONTEXT
from supervisor.model.forms import Kind
from supervisor.parsing.fields import parse_form
from supervisor.scaffold import checkout
from supervisor.scaffold.remote import Remote

_PRESET_MARKERS = {
    "rust": ("Cargo.toml",),
    "go": ("go.mod",),
    "python": ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"),
    "node": ("package.json",),
}
DOWNLOADING_PRESETS = ("rust", "go", "node")
# These report only on a PR for which a workflow has sent them its results.
_FED_BY_WORKFLOWS = ("codecov/", "coverage/", "codeql", "sonar")


def presets(root: Path) -> list[str]:
    """The check presets that fit the repository, the likeliest first."""
    return [name for name, files in _PRESET_MARKERS.items() if any((root / file).is_file() for file in files)]


def npm_publishes_everything(root: Path) -> bool:
    """Whether the root is an npm package that can be published, and does not list its files."""
    try:
        package = json.loads(checkout.read(root / "package.json") or "{}")
    except ValueError:
        return False
    return isinstance(package, dict) and "name" in package and not package.get("private") and "files" not in package


def required_checks(remote: Remote, some_are_skipped: bool) -> list[str]:
    """What GitHub already requires, and the checks from outside Actions that passed on every PR merged lately."""
    recent = remote.recent
    merged = [pull for pull in recent.pulls if pull.merged and pull.checks]
    passed = [{check.name for check in pull.checks if check.outside and check.result == "success"} for pull in merged]
    always = set.intersection(*passed) if passed else set()
    if some_are_skipped:
        always = {name for name in always if not name.lower().startswith(_FED_BY_WORKFLOWS)}
    already = {check.name for check in remote.required if check.name.lower() != GATE_CONTEXT}
    by_agents = {check.name for check in recent.checks if f"{check.app}[bot]" in recent.hosted_agents}
    return sorted((already | always) - by_agents)


def outside_checks(remote: Remote | None, required: tuple[str, ...] | None) -> bool:
    """Whether a merge waits for a check that does not come from Actions."""
    checks = remote.recent.checks if remote else ()
    return any(check.outside and (required is None or any(map(check.answers_to, required))) for check in checks)


def issues_with_fields(remote: Remote) -> list[int]:
    """The open issues that the first sweep may take for supervised work."""
    found = {
        issue.number
        for kind in Kind
        for issue in issues_labelled(remote.github, kind, state="open")
        if parse_form(issue.body, kind).fields
    }
    return sorted(found)
