"""`.github/supervisor.yml` to a Config."""

import re
from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from supervisor.model.config import CONFIG_PATH, GATE_CONTEXT, AppConfig, Config
from supervisor.model.errors import Unreadable
from supervisor.model.logins import COPILOT_AGENT, COPILOT_REVIEWER, canonical
from supervisor.parsing.amounts import parse_amounts, parse_duration
from supervisor.parsing.escape import excerpt
from supervisor.parsing.globs import check_glob
from supervisor.parsing.turn_end import parse_stage
from supervisor.parsing.yaml_file import convert_nodes
from supervisor.parsing.yaml_nodes import YamlNode, errors_at, read_nodes

_LOGIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}(?:\[bot\])?")
_AS_A_LIST = "write several as a list, like [a, b]"


@lru_cache(maxsize=8)
def parse_config(text: str) -> Config:
    """The config. Raises Unreadable, with the line, for one that is broken or would weaken a gate by mistake."""
    root = read_nodes(text, CONFIG_PATH)
    config = convert_nodes(root, Config)
    nodes = root.mapping
    _check_not_empty(nodes)
    agents = _each(root.items("agents"), _login)
    approvers = _each(root.items("approvers"), lambda entry: _approver(entry, agents))
    checks = _each(root.items("required_checks"), _check_name)
    if config.default_budget:
        with errors_at(nodes["default_budget"]):
            parse_amounts(config.default_budget, None)
    if "timer" in nodes:
        with errors_at(nodes["timer"]):
            timer_seconds(config.timer)
    if config.turn_end:
        for stage, item in zip(config.turn_end.steps, nodes["turn_end"].items("steps"), strict=True):
            with errors_at(item):
                parse_stage(stage)
    return replace(
        config,
        approvers=approvers or None,
        agents=agents,
        reviewers=_each(root.items("reviewers"), lambda entry: _login(entry, COPILOT_REVIEWER)),
        mentions=_mentions(nodes["mentions"], agents) if config.mentions else {},
        protected=_each(root.items("protected"), _protected),
        required_checks=checks if "required_checks" in nodes else None,
        optional_checks=_each(root.items("optional_checks"), _check_name),
        skippable_checks=_each(root.items("skippable_checks"), _check_name),
        app=config.app and _app(config.app, nodes["app"].mapping),
    )


def timer_seconds(text: str) -> float:
    """A bare number could be minutes or seconds, so only 0 needs no unit."""
    return 0 if text.strip().lower() in ("0", "0s", "0m", "off", "false", "no", "none") else parse_duration(text)


def _check_not_empty(nodes: dict[str, YamlNode]) -> None:
    if (approvers := nodes.get("approvers")) and (approvers.is_null or approvers.value == []):
        message = "approvers names nobody; list logins, or remove the key so that people with write access approve"
        raise approvers.error(message, at_key=True)
    if (every := nodes.get("every_workflow")) and every.is_null:
        raise every.error("every_workflow has no value; write true or false", at_key=True)
    if (paused := nodes.get("paused")) and paused.is_null:
        raise paused.error("paused has no value; write true or false", at_key=True)
    if (queue := nodes.get("up_to_date")) and queue.is_null:
        raise queue.error("up_to_date has no value; write true or false", at_key=True)
    checks = nodes.get("required_checks")
    if checks and (checks.is_null or (checks.plain and str(checks.value).lower() in ("none", "all", "true", "false"))):
        message = "required_checks names no check; list them, write [] for none, or remove the key for all"
        raise checks.error(message, at_key=True)
    for checks in map(nodes.get, ("required_checks", "optional_checks", "skippable_checks")):
        if checks and checks.plain and "," in re.sub(r"\([^()]*\)", "", str(checks.value)):
            message = f"{excerpt(str(checks.value))} reads as one check; {_AS_A_LIST}, or put one in quotes"
            raise checks.error(message)


def _each(items: list[YamlNode], read: Callable[[str], str]) -> tuple[str, ...]:
    """What `read` makes of each item, without repeats."""
    entries = []
    for item in items:
        with errors_at(item):
            entries.append(read(str(item.value).strip()))
    return tuple(dict.fromkeys(entries))


def _login(entry: str, copilot: str = COPILOT_AGENT) -> str:
    login = entry.removeprefix("@").lower()
    if re.fullmatch(r"[\w-]+/[\w.-]+", login):
        raise Unreadable(f"{excerpt(entry)} is a team, whose members the workflow's token cannot read; list logins")
    if not entry.isascii() or not _LOGIN.fullmatch(login):
        fix = _AS_A_LIST if re.search(r"[\s,;]", login) else "write it as in the address of the profile"
        raise Unreadable(f"{excerpt(entry)} is not a GitHub login; {fix}")
    return canonical(login, copilot)


def _approver(entry: str, agents: tuple[str, ...]) -> str:
    login = _login(entry)
    if login.endswith("[bot]") or login == "github-actions":
        raise Unreadable(f"{login} is a bot, and only people approve; remove it from approvers")
    if login in agents:
        raise Unreadable(
            f"{login} is in both approvers and agents; if the agent works under this login, remove it from agents"
        )
    return login


def _mentions(node: YamlNode, agents: tuple[str, ...]) -> dict[str, str]:
    found = {}
    for name, value in node.mapping.items():
        with errors_at(value):
            login, words = _login(name.strip()), str(value.value).strip()
            if login not in agents:
                raise Unreadable(f"{login} is in mentions and not in agents; write it the same way in both")
            if value.is_null or not re.fullmatch(r"[@/][\w/-][\w /,.:-]{0,100}", words):
                raise Unreadable(f'the mention of {login} must be one short line that starts with @ or /, like "@name"')
        found[login] = words
    return found


def _protected(entry: str) -> str:
    check_glob(entry)
    if re.search(r"[,;\n]|[*/]\s|\s-\s|\.\w+\s", re.sub(r"\{.*\}", "", entry)):
        raise Unreadable(f"{excerpt(entry)} reads as one path; {_AS_A_LIST}")
    return entry


def _check_name(entry: str) -> str:
    if not entry:
        raise Unreadable("a check has no name; give one")
    if entry.lower() == GATE_CONTEXT:
        raise Unreadable(f"{GATE_CONTEXT} would wait for itself; require it in the branch's ruleset, not here")
    if entry.count("(") != entry.count(")"):
        raise Unreadable(f"{excerpt(entry)} looks like a part of a name; put quotes around a name that has a comma")
    return entry


def _app(app: AppConfig, nodes: dict[str, YamlNode]) -> AppConfig:
    slug = app.slug.strip().lower().removeprefix("@").removesuffix("[bot]")
    if not _LOGIN.fullmatch(slug):
        message = f"{excerpt(app.slug)} is not an App's slug; write the last part of the App's address"
        raise nodes["slug"].error(message)
    if app.since and app.since.tzinfo is None:
        message = f"since has no time zone; write it like {app.since.isoformat(timespec='seconds')}Z"
        raise nodes["since"].error(message)
    return replace(app, slug=slug)
