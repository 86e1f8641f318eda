"""The stages of a turn-end policy as people write them, in the config or in flags."""

import re
import shlex
from collections.abc import Sequence

from supervisor.agents.registry import API_ADAPTERS
from supervisor.model.errors import Unreadable
from supervisor.model.policy import JUDGE_TIMEOUT, SHELL_TIMEOUT, Judge, Shell, Stage
from supervisor.model.turn_config import StageConfig
from supervisor.parsing.amounts import parse_duration
from supervisor.parsing.escape import excerpt


def parse_stages(configs: Sequence[str | StageConfig]) -> tuple[Stage, ...]:
    return tuple(map(parse_stage, configs))


def parse_stage(config: str | StageConfig) -> Stage:
    """A bare string is a command."""
    if isinstance(config, str):
        return Shell(_argv(config))
    if config.judge is None:
        if config.cwd.startswith(("/", "~")) or ".." in config.cwd.split("/"):
            raise Unreadable(f"cwd {excerpt(config.cwd)} is outside the repository; give a path from its root")
        return Shell(_argv(config.run or ""), config.cwd, parse_timeout(config.timeout, SHELL_TIMEOUT), config.fix)
    if config.judge in API_ADAPTERS and not config.model:
        raise Unreadable(f"the {config.judge} judge has no default model; name one")
    if config.base_url and config.judge not in API_ADAPTERS:
        raise Unreadable(f"the {config.judge} judge takes its address from its own settings; remove the base URL")
    if config.base_url and not config.base_url.startswith(("http://", "https://")):
        raise Unreadable(f"the base URL {excerpt(config.base_url)} must start with http:// or https://")
    timeout = parse_timeout(config.timeout, JUDGE_TIMEOUT)
    return Judge(config.judge, config.model, config.prompt, timeout, config.base_url)


def parse_timeout(text: str, default: float) -> float:
    """Seconds in `90`, `90s` or `10m`."""
    if not text:
        return default
    seconds = float(text) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text) else parse_duration(text)
    if seconds <= 0:
        raise Unreadable(f"a timeout of {excerpt(text)} leaves no time; write one such as 90s or 10m")
    return seconds


def parse_wait(text: str, default: float = 0) -> float:
    """Like a timeout, but it may be 0."""
    return 0 if text.strip() in ("0", "0s", "0m") else parse_timeout(text, default)


def _argv(run: str | tuple[str, ...]) -> tuple[str, ...]:
    if not isinstance(run, str):
        argv = run
    else:
        # Passed on as arguments, the second command of `a && b` would never run, and could not fail.
        unquoted = re.sub(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", "", run.strip(), flags=re.DOTALL)
        if re.search(r"[|&;<>`\n]|\$[({\w]|^\w+=", unquoted):
            raise Unreadable(f"{excerpt(run)} needs a shell, and steps have none; give one command a step, or a script")
        try:
            argv = tuple(shlex.split(run.replace("\\\n", "")))
        except ValueError:
            raise Unreadable(f"{excerpt(run)} has a quotation mark that is not closed") from None
    if not argv or not argv[0].strip():
        raise Unreadable("a step has no command; give one")
    return argv
