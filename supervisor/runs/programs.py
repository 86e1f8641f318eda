"""The programs on a command line, and the variables by which the line picks GPUs for each."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile

from msgspec import Struct

from supervisor.parsing.shell_words import MOST_NESTED, SHELL, is_before_a_line, shell_commands

VISIBLE = "CUDA_VISIBLE_DEVICES"
# ROCm's runtime picks devices by `ROCR`. HIP then picks among those, by the first of `HIP` that is set.
ROCR, HIP = "ROCR_VISIBLE_DEVICES", ("HIP_VISIBLE_DEVICES", VISIBLE, "GPU_DEVICE_ORDINAL")
ALL_VISIBLE = (ROCR, *HIP)
VARIABLE = f"(?:{'|'.join(ALL_VISIBLE)})"
_MENTION = re.compile(rf"""\b{VARIABLE}=["']?[^\s"';]*""")
_OPENS_A_BLOCK = re.compile(r"[({]|(do|then|else|elif|if|while|until|case)$")
_BEFORE_A_PROGRAM = re.compile(r"\w+=(?!\$\(|`).*|do|done|then|else|if|fi|env|exec|nohup|time|[){}!]?", re.DOTALL)
_HOUSEKEEPING = r"cd|set|wait|exit|echo|tee|mkdir|cp|mv|rm|git|module|sleep|grep|tail|which|ls|rsync"
_USES_NO_GPU = re.compile(
    rf"(?:{_HOUSEKEEPING}|command -v|conda activate"
    r"|(?:source|\.) \S*(?:activate|conda|env|setup|profile|rc\b)[^\s/]*)(?: |$)"
)
_SIDE_BY_SIDE = re.compile(rf"(?<![&<>|])&(?![&>])|(?<!\|)\|(?!\||&?\s*(?:{_HOUSEKEEPING})\s)")
_MAY_SKIP_AN_EXPORT = re.compile(r"\|\|\s*export\s|&&\s*export\s[^;&\n]{0,500}[;\n]")
_PYTHON = re.compile(r"(.*/)?python[\d.]*|.*\.py")
_SCRIPTS_OPTION = re.compile(r".*\.(sh|R|jl) (.* )?--[\w-]+")
_TAKES_A_LINE = re.compile(r"(.*/)?(eval|parallel|ssh|tmux|screen|su|flock|watch)")
_SWITCH = re.compile(r"--(rm|init|privileged|detach|wait|pty|exclusive)|-[ditW]+|-.*=.*|-[^-].+")

Chosen = dict[str, str]


class Program(Struct, frozen=True):
    """`choices` has each way in which the line may set its variables. A shell that only runs others has none."""

    words: list[str]
    choices: Sequence[Chosen]

    @property
    def is_python(self) -> bool:
        return bool(_PYTHON.fullmatch(self.words[0]))

    def arguments_of(self, name: str) -> list[str] | None:
        """None unless it calls that program, perhaps through another such as `timeout` or `xargs`."""
        called = (at for at, word in enumerate(before_python(self.words)) if re.fullmatch(rf"(\S*/)?({name})", word))
        # In `./train.sh --launcher sbatch`, the name is only a value.
        started = (at for at in called if not _SCRIPTS_OPTION.fullmatch(" ".join(self.words[:at])))
        return next((self.words[at + 1 :] for at in started), None)


def calls(line: str, name: str) -> list[list[str]]:
    """The arguments of each call of a program, those in `$(…)` included."""
    parts = (line, *re.findall(r"(?:\$\(|`)([^()`]+)", line))
    found = (program.arguments_of(name) for part in parts for program in programs(part))
    return [words for words in found if words is not None]


def leading_options(words: Sequence[str]) -> list[str]:
    """A launcher's own arguments, which end at the script or image that it starts."""
    for at, word in enumerate(words):
        is_value = at > 0 and words[at - 1].startswith("-") and not _SWITCH.fullmatch(words[at - 1])
        if not (word.startswith("-") or word == ":" or is_value):
            return list(words[:at])
    return list(words)


def is_housekeeping(name: str) -> bool:
    return bool(SHELL.fullmatch(name) or re.fullmatch(_HOUSEKEEPING, name))


def runs_side_by_side(line: str) -> bool:
    return bool(_SIDE_BY_SIDE.search(line))


def programs(line: str, outer: Sequence[Chosen] = ({},), depth: int = 0) -> Iterator[Program]:
    """A variable replaces an earlier value only where it surely reaches the program. Otherwise it adds a choice."""
    exported, is_sure = list(outer), not _MAY_SKIP_AN_EXPORT.search(line)
    for words in shell_commands(line):
        is_sure &= not _OPENS_A_BLOCK.match(words[0])
        words[0] = words[0].lstrip("(")
        own = list(dropwhile(_BEFORE_A_PROGRAM.fullmatch, words))
        if not own or own[0] == "export":
            given = _assigned(words)
            exported = [each | given for each in exported] if own and is_sure else [*exported, exported[-1] | given]
        elif not _USES_NO_GPU.match(" ".join(own)):
            after_env = list(dropwhile(lambda word: not re.fullmatch(r"(.*/)?env", word), before_python(own)))
            given = _assigned([*words[: -len(own)], *takewhile(lambda word: "=" in word, after_env[1:])])
            yield from _started_by(own, [each | given for each in exported], depth)


def _started_by(words: list[str], choices: list[Chosen], depth: int) -> Iterator[Program]:
    launchers = before_python(words) if depth < MOST_NESTED else []
    option = next((at for at in range(len(launchers) + 1) if is_before_a_line(launchers[:at])), 0)
    if 0 < option < len(words):
        yield Program(words[:option], ())
        yield from programs(words[option], choices, depth + 1)
        return
    mentioned = (_assigned([re.sub("[\"']", "", text)]) for word in words for text in _MENTION.findall(word))
    yield Program(words, [*choices, *(choices[-1] | each for each in mentioned)])
    if any(map(_TAKES_A_LINE.fullmatch, launchers)):
        yield from (program for word in words if " " in word for program in programs(word, choices, depth + 1))


def before_python(words: Sequence[str]) -> list[str]:
    """What follows is a script's arguments, in which a program's name is only a word."""
    return list(takewhile(lambda word: not _PYTHON.fullmatch(word), words))


def _assigned(words: Sequence[str]) -> Chosen:
    pairs = (word.partition("=") for word in words if "=" in word)
    return {
        name: value for name, _, value in pairs if name in ALL_VISIBLE and value not in (f"${name}", f"${{{name}}}")
    }
