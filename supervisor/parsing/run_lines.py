"""A line of Runs: the launcher's options before its command, and the grid that its braces stand for."""

import itertools
import math
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.errors import Unreadable
from supervisor.model.forms import Arm, Form
from supervisor.parsing.amounts import parse_amounts
from supervisor.parsing.escape import excerpt
from supervisor.parsing.run_settings import canonical_key

ARM = "arm"
_LAUNCHER = re.compile(r"(?:supervisor\s++run\s++)?(?=--)")
_WORD = r"""(?>(?:[^\s"']|"[^"]*+"|'[^']*+')+)"""
_OPTION = re.compile(
    r"--(?:(?P<flag>hard-limit|slurm)|(?P<name>gpus|estimate|sbatch|metrics|config|issue)"
    rf"(?:=|\s++)(?P<value>{_WORD}))(?:\s++|$)"
)
_PLACEHOLDER = re.compile(r"(?<![$\\{])\{(\w[\w./-]*+)\}")

_VARIABLE_BEFORE = re.compile(rf"(?<![\\$])\$([A-Za-z_]\w*+)(?={_PLACEHOLDER.pattern})")


class RunLine(Struct, frozen=True):
    """`--gpus 4 -- python train.py`. What the line does not state is left to the launcher's own options."""

    command: str
    gpus: float | None = None
    estimate: Amounts = Amounts()
    hard_limit: bool = False
    sbatch: tuple[str, ...] | None = None
    metrics: tuple[str, ...] = ()
    config: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What its run is recorded as. Lines that differ only in their GPUs are different runs."""
        return self.command if self.gpus is None else f"--gpus {self.gpus:g} -- {self.command}"


def parse_estimate(text: str) -> Amounts:
    with suppress(Unreadable):
        amounts = parse_amounts(text, None)
        if len(amounts.stated()) == 1 and 0 < (amounts.seconds or amounts.gpu_hours or 0) < 1e9:
            return amounts
    raise Unreadable("give how long the run will take, with its unit, such as 90s, 2h or 1h30m")


def parse_run_line(text: str) -> RunLine:
    if not (start := _LAUNCHER.match(text)):
        return RunLine(text)
    line, at = RunLine(""), start.end()
    while option := _OPTION.match(text, at):
        try:
            line = _with_option(line, option["flag"] or option["name"], "".join(shlex.split(option["value"] or "")))
        except (ValueError, Unreadable) as error:
            raise Unreadable(f"{excerpt(option[0].strip())} cannot be read: {error}") from None
        at = option.end()
    command = re.sub(r"^--(\s++|$)", "", text[at:])
    if not command or command.startswith("-"):
        raise Unreadable(
            f"{excerpt(command or text)} is no command; write it like --gpus 4 --estimate 2h -- python train.py"
        )
    return replace(line, command=command)


def _with_option(line: RunLine, name: str, value: str) -> RunLine:
    match name:
        case "gpus":
            if not re.fullmatch(r"\d{1,6}(\.\d{1,3})?", value, re.ASCII):
                raise Unreadable("give a number of GPUs, such as 0, 1 or 8")
            return replace(line, gpus=float(value))
        case "estimate":
            return replace(line, estimate=parse_estimate(value))
        case "hard-limit":
            return replace(line, hard_limit=True)
        case "slurm" | "sbatch":
            return replace(line, sbatch=(*(line.sbatch or ()), *shlex.split(value)))
        case "metrics":
            return replace(line, metrics=(*line.metrics, value))
        case "config":
            return replace(line, config=(*line.config, value))
    return line  # `--issue`, from a pasted command. The issue that lists a line pays for it


def placeholders(line: str) -> list[str]:
    return list(dict.fromkeys(canonical_key(name) for name in _PLACEHOLDER.findall(line)))


class Grid:
    """A study's arms and Controlled values."""

    def __init__(self, study: Form) -> None:
        self._arms = study.arms
        self._values = {canonical_key(line.key): line.values for line in study.controlled}
        self._of_arms = {canonical_key(key) for arm in study.arms for key, _ in arm.settings}
        # An arm that is written `--rank=8` is for a program that takes it so.
        self._options = frozenset(re.findall(r"(?<![^\s:,;`])--(\w[\w./-]*+) ?=", study.fields.get("Arms", "")))
        self._whole = (study.arms, study.controlled, self._options)

    def __hash__(self) -> int:
        return hash(self._whole)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and self._whole == other._whole

    def near_misses(self, command: str) -> Iterator[tuple[str, str]]:
        """Each name in braces that stands for nothing, with the one that it is much like."""
        known = [*[ARM] * bool(self._arms), *self._values, *sorted(self._of_arms)]
        folded = {name.casefold(): name for name in known}
        for name in dict.fromkeys(_PLACEHOLDER.findall(command)):
            if canonical_key(name) not in known:
                yield from ((name, folded[each]) for each in get_close_matches(name.casefold(), folded, 1, 0.75))

    def size(self, line: str) -> int:
        arms, axes = self._axes(line)
        return len(arms) * math.prod(map(len, axes.values()))

    def expand(self, line: str) -> Iterator[str]:
        """All the arms come before the next seed, so that a sweep which is cut short still compares them."""
        arms, axes = self._axes(line)
        for values in itertools.product(*axes.values()):
            yield from (self._filled(line, arm, dict(zip(axes, values, strict=True))) for arm in arms)

    def _axes(self, line: str) -> tuple[tuple[Arm | None, ...], dict[str, tuple[str, ...]]]:
        names = placeholders(line)
        by_arm = self._arms and any(name == ARM or name in self._of_arms for name in names)
        axes = {name: self._values[name] for name in names if name in self._values and name not in self._of_arms}
        return self._arms if by_arm else (None,), axes

    def _filled(self, line: str, arm: Arm | None, values: dict[str, str]) -> str:
        values |= {canonical_key(key): value for key, value in arm.settings} if arm else {}

        def close(found: re.Match[str]) -> str:
            """Or `$P{seed}` would become another variable, `$P1`."""
            name = canonical_key(found[2])
            return f"${{{found[1]}}}" if name in values or (arm and name == ARM) else found[0]

        line = _VARIABLE_BEFORE.sub(close, line) if "$" in line else line

        def fill(found: re.Match[str]) -> str:
            name, quote = canonical_key(found[1]), _open_quote(line[: found.start()])
            if arm and name == ARM:
                return _escaped(_as_arguments(arm, self._options), quote)
            if name in values and not quote and values[name].isdigit() and _is_redirected(line, found):
                return f"'{values[name]}'"
            if name in values:
                return _escaped(values[name], quote) if quote else shlex.quote(values[name])
            if arm and name in self._of_arms:
                raise Unreadable(f"the arm {excerpt(arm.name)} has no value for {excerpt(found[0])}; write {{arm}}")
            return found[0]

        return _PLACEHOLDER.sub(fill, line)


@lru_cache(maxsize=256)
def _as_arguments(arm: Arm, options: frozenset[str]) -> str:
    signs = dict.fromkeys(options, "--") | dict(arm.pluses)
    return " ".join(f"{signs.get(key, '')}{key}={shlex.quote(value)}" for key, value in arm.settings)


def _is_redirected(line: str, found: re.Match[str]) -> bool:
    """In `--seed 1>log`, the shell takes the 1 for a file descriptor."""
    return line.startswith(("<", ">"), found.end()) and line[: found.start()].rstrip("0123456789")[-1:].isspace()


@lru_cache(maxsize=256)
def _open_quote(text: str) -> str:
    """The quote that the shell is inside at the end of this text, if any."""
    return re.sub(r"""^(?>(?:[^\\"']|\\.|'[^']*+'|"(?>(?:[^\\"]|\\.)*)")*)""", "", text)[:1].strip("\\")


def _escaped(text: str, quote: str) -> str:
    if quote == "'":
        return text.replace("'", "'\\''")
    return re.sub(r'([\\"$`])', r"\\\1", text) if quote else text
