"""The shell scripts that a command line runs."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path

from msgspec import Struct

from supervisor.parsing.shell_words import MOST_NESTED, SHELL
from supervisor.runs.programs import before_python, programs
from supervisor.runs.script_text import commands_in, inside_a_job

_MOST_SCRIPTS, _MOST_BYTES = 20, 1 << 16
_SHEBANG = re.compile(r"#![^\n]*\b(ba|da|z|k)?sh\b")
_MOVE = re.compile(r"""\b(?:cd|pushd) ["']?([^\s;&|'")]+)""")
_FUNCTION = re.compile(r"^(?:function )?(\w+) ?(?:\(\))?\s?\{\n(?:(?:[ \t#].*)?\n)*\}$", re.MULTILINE)
_CALLS_SLURM = re.compile(r"^(?:exec |\w+=\$\()?(?:sbatch|salloc|srun)\b.*", re.MULTILINE)
# Under cron, a login node has Slurm on its PATH only once the script has put it there.
_LOADS_SLURM = re.compile(
    r"(?:\bmodule |\bml |PATH=|\bsource |\. ).*slurm|/etc/profile|\.(?:bashrc|(?:bash_)?profile)\b|sh -(?:l|-login)",
    re.IGNORECASE,
)


class Script(Struct, frozen=True):
    """`line` has the commands that it may start."""

    path: Path
    text: str
    line: str


def scripts_of(line: str, env: Mapping[str, str], is_in_a_job: bool = False) -> list[Script]:
    """Those that can be read, and those that they run or source in turn. What cannot run here is left out."""
    scripts = _read(line, env, str)
    whole = "\n".join((line, *(script.text for script in scripts)))
    words = Counter(re.findall(r"\w+", whole))
    # `run_$MODE` may call any function.
    calls_any = any(re.search(r"^[^\s=/]*\$[^\s/]*(\s|$)", script.line, re.MULTILINE) for script in scripts)

    def reachable(text: str) -> str:
        text = text if calls_any else _FUNCTION.sub(lambda match: match[0] * (words[match[1]] > 1), text)
        return inside_a_job(text) if is_in_a_job else text

    if any(reachable(script.text) != script.text for script in scripts):
        scripts = _read(line, env, reachable)
    if is_in_a_job or not _is_a_workstation(env) or _LOADS_SLURM.search(whole):
        return scripts
    return [Script(each.path, each.text, _CALLS_SLURM.sub("", each.line)) for each in scripts]


def _is_a_workstation(env: Mapping[str, str]) -> bool:
    has = {name for name in ("nvidia-smi", "sbatch", "srun") if shutil.which(name, path=env.get("PATH"))}
    return has == {"nvidia-smi"}


def _read(line: str, env: Mapping[str, str], reachable: Callable[[str], str]) -> list[Script]:
    found: dict[Path, Script] = {}
    variables = {**env, "PWD": os.getcwd()}
    waiting = [("\n".join(commands_in(line, variables)), [Path()], 0)]
    for commands, outer, depth in waiting:
        moves = [Path(os.path.expanduser(name)) for name in _MOVE.findall(commands)[:_MOST_SCRIPTS]]
        folders = list(dict.fromkeys((*outer, *moves, *accumulate(moves, Path.joinpath, initial=outer[-1]))))
        for path in _named(commands, folders, env):
            if (real := Path(os.path.realpath(path))) in found or len(found) == _MOST_SCRIPTS:
                continue
            if text := _text(path):
                found[real] = Script(path, text, "\n".join(commands_in(reachable(text), variables)))
                if depth < MOST_NESTED:
                    waiting.append((found[real].line, [*folders, path.parent], depth + 1))
    return list(found.values())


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
