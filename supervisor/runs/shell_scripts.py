"""The shell scripts that a command line runs, each as the commands that it may start."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from itertools import accumulate, dropwhile, groupby
from pathlib import Path

from msgspec import Struct

from supervisor.parsing.shell_words import MOST_NESTED, SHELL, shell_words
from supervisor.runs.programs import before_python, programs

_MOST_SCRIPTS, _MOST_BYTES, _MOST_WORD = 20, 1 << 16, 1 << 13
_SHEBANG = re.compile(r"#![^\n]*\b(ba|da|z|k)?sh\b")
_HERE_DOCUMENT = re.compile(
    r"""^([^\n#]*?)(?<!<)<<-? ?["'\\]?([A-Za-z_]\w*)["']?([^\n]*\n)(.*?)^\t*\2$""", re.MULTILINE | re.DOTALL
)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?[-=]([^{}]*))?\})")
_KEYWORD = re.compile(r"do|then|else|elif|if|while|until|[!{(]|export|local|declare|readonly")
_STARTS_NOTHING = re.compile(r"echo|printf|test|\[\[?|type|hash|which|alias|case|cat|chmod|apt(-get)?|yum|pkill|:")
_MOVE = re.compile(r"""\b(?:cd|pushd) ["']?([^\s;&|'")]+)""")
_PLAIN = re.compile(r"[^\s;&|'\"\\#]+")
_KNOWS_ITS_JOB = re.compile(r"""-[znv] +"?(\$\{?)?SLURM_JOB_?ID\b""")


class Script(Struct, frozen=True):
    """`submits_itself` says that it tests for SLURM_JOB_ID, as a script does that calls `sbatch "$0"` outside a job."""

    path: Path
    line: str
    submits_itself: bool


def scripts_of(line: str, env: Mapping[str, str]) -> list[Script]:
    """Those that can be read, and those that they run or source in turn."""
    found: dict[Path, Script] = {}
    variables = {**env, "PWD": os.getcwd()}
    waiting = [(_commands(line, variables), [Path()], 0)]
    for commands, outer, depth in waiting:
        moves = [Path(os.path.expanduser(name)) for name in _MOVE.findall(commands)[:_MOST_SCRIPTS]]
        folders = list(dict.fromkeys((*outer, *moves, *accumulate(moves, Path.joinpath, initial=outer[-1]))))
        for path in _named(commands, folders, env):
            if (real := Path(os.path.realpath(path))) in found or len(found) == _MOST_SCRIPTS:
                continue
            if text := _text(path):
                submits_itself = bool(_KNOWS_ITS_JOB.search(text) and re.search(r"\$\{?(0|BASH_SOURCE)", text))
                found[real] = Script(path, _commands(text, variables), submits_itself)
                if depth < MOST_NESTED:
                    waiting.append((found[real].line, [*folders, path.parent], depth + 1))
    return list(found.values())


def _split(line: str) -> Iterator[list[str]]:
    groups = groupby(shell_words(line), lambda word: word is None)
    return ([word or "" for word in words] for is_end, words in groups if not is_end)


def _named(line: str, folders: list[Path], env: Mapping[str, str]) -> Iterator[Path]:
    """In `$(dirname "$0")/a.sh` the folder is not known yet, so the rest is looked for in each likely one."""
    for program in programs(line):
        words = before_python(program.words)
        for at, word in enumerate(words):
            name = os.path.expanduser(re.sub(r".*[$)`][^/]*/", "", word))
            reader = next((each for each in reversed(words[:at]) if not each.startswith("-")), "")
            is_read = bool(SHELL.fullmatch(reader)) or reader in ("source", ".")
            paths = [folder / name for folder in folders]
            if at == 0 and name.endswith(".sh") and (on_path := shutil.which(name, path=env.get("PATH"))):
                paths.append(Path(on_path))
            if is_read or "/" in word or name.endswith((".sh", ".slurm", ".sbatch")):
                yield from (path for path in paths if _is_a_script(path, is_read or name.endswith(".sh")))


def _is_a_script(path: Path, needs_no_shebang: bool) -> bool:
    head = _text(path, 200)
    return bool(_SHEBANG.match(head)) if head.startswith("#!") else bool(head) and needs_no_shebang


def _text(path: Path, most: int = _MOST_BYTES) -> str:
    """Empty for a binary file, and for a pipe or device, which reading would use up."""
    if not os.path.isfile(path):
        return ""
    try:
        with path.open("rb") as file:
            text = file.read(most).decode(errors="replace")
    except OSError:
        return ""
    return "" if "\0" in text else text.replace("\r\n", "\n")


def _commands(text: str, variables: dict[str, str]) -> str:
    """Without comments, messages and tests. The variables that it sets are filled in, and added to `variables`."""

    def value(match: re.Match[str]) -> str:
        return variables.get(match[1] or match[2]) or match[3] or match[0]

    def without_data(match: re.Match[str]) -> str:
        is_run = any(map(SHELL.fullmatch, (match[1] + match[3]).split()))
        return match[1] + match[3] + match[4] * is_run

    commands = []
    for written in _split(_HERE_DOCUMENT.sub(without_data, text)):
        # A pattern of `case`, such as `srun)`, is no command.
        first = 2 * (written[1:2] == [")"])
        words = [_VARIABLE.sub(value, word)[:_MOST_WORD] for word in written[first:]]
        own = list(dropwhile(_KEYWORD.fullmatch, words))
        pairs = [match for word in own if (match := _ASSIGNMENT.fullmatch(word))]
        if len(pairs) == len(own) or _STARTS_NOTHING.fullmatch(own[0]):
            variables |= {match[1]: match[2] for match in pairs if len(pairs) == len(own)}
            commands += [inner for word in own for inner in re.findall(r"(?:\$\(|=`)([^()`]+)", word)]
            continue
        if own[0] == "eval" or (" " in own[0] and not _ASSIGNMENT.fullmatch(own[0])):
            own = " ".join(own).removeprefix("eval ").split() or own
        commands.append(" ".join(word if _PLAIN.fullmatch(word) else shlex.quote(word) for word in own))
    return "\n".join(commands)
