"""The config that `init` writes for a repository that has none."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from supervisor.scaffold.init import config_messages as words
from supervisor.scaffold.init import guess
from supervisor.scaffold.init.skips import skips
from supervisor.scaffold.remote import Remote
from supervisor.scaffold.render import template
from supervisor.scaffold.workflows import Workflow
from supervisor.system.json_text import WIDTH


def first_config(root: Path, remote: Remote | None, workflows: list[Workflow], branch: str) -> tuple[str, list[str]]:
    """The config's text, and notes on what was guessed."""
    for_pulls = [workflow for workflow in workflows if workflow.pull_events(branch)]
    found = skips(workflows, branch, remote.repo.name if remote else "", remote.recent.pulls if remote else ())
    switchable = list(dict.fromkeys(skip.entry for skip in found if skip.switchable))
    skippable = list(dict.fromkeys(s.entry for s in found if s.entry not in switchable and _can_be_listed(s.entry)))
    some_are_skipped = bool(found) or any(workflow.filters_paths for workflow in for_pulls)
    required = list(filter(_can_be_listed, guess.required_checks(remote, some_are_skipped))) if remote else []
    agents = remote.recent.hosted_agents if remote else []
    approver, presets = remote.viewer if remote else "", guess.presets(root)
    text = template(
        "config.yml",
        approvers=_listed("approvers", [approver]) if approver else "# approvers: [your-login]",
        agents=_listed("agents", agents),
        skippable_checks=_listed("skippable_checks", skippable),
        required_checks=_listed("required_checks", required) if required else "# required_checks: [ci/build]",
        preset=template("config-work.yml", preset="".join(presets[:1])).rstrip(),
        merge_method=next(iter(remote.repo.merge_methods if remote else ()), "squash"),
    )
    disabled = [each.file for each in for_pulls if remote and each.path in remote.disabled_workflows]
    notes = [
        words.waits_for([each.file for each in for_pulls if each.file not in disabled], required),
        words.skippable(skippable),
        words.switchable(switchable),
        words.disabled(disabled),
        *(words.unreadable(workflow.error) for workflow in workflows if workflow.error),
        words.several_presets(presets),
        words.needs_registry(presets[0]) if presets and presets[0] in guess.DOWNLOADING_PRESETS else "",
        words.agents(agents),
        words.borrowed_logins(remote.recent.agent_branches if remote else ()),
    ]
    return text, list(filter(None, notes))


def _can_be_listed(name: str) -> bool:
    """The config takes a name with an odd bracket for a typing mistake."""
    return bool(name.strip()) and name.count("(") == name.count(")")


def _listed(key: str, names: Sequence[str]) -> str:
    """A key and its list, laid out as prettier leaves them."""
    quoted = [_quoted(name) for name in names]
    line = f"{key}: [{', '.join(quoted)}]"
    return line if len(line) <= WIDTH and line.isascii() else "\n".join([f"{key}:", *(f"  - {q}" for q in quoted)])


def _quoted(name: str) -> str:
    if '"' in name and name.isprintable():
        return "'" + name.replace("'", "''") + "'"
    text = json.dumps(name, ensure_ascii=False)
    return re.sub("[\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text)
