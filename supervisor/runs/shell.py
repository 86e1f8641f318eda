"""How a line of Runs is handed to a shell. A shell's exit code is its last command's, which can hide a crash."""

import re
import shlex
import shutil

_LOGS_OUTPUT = re.compile(r"\|&?\s*+(tee|tail|cat|ts|grep|sed|awk)\b")
_CLOSES_A_PIPE = re.compile(r"\byes\s*+\||\|\s*+(head\b|grep\s+-\w*[qm])")
# These fail harmlessly, as when a folder is already there. `eval` is the wrapper's own.
_CHORES = "mkdir rm rmdir ln kill pkill killall nvidia-smi rocm-smi grep test [ [[ (( let eval"
_IS_CHORE = "|".join(f"{shlex.quote(name + ' ')}*" for name in _CHORES.split())
_TESTS_A_CODE = re.compile(r"\|\||\b(if|while|until)\b|(^|\s)!\s")
# After a pipe the shell names only its last command, so a pipe is never a chore.
_LOOK = "_now=$? _piped=${PIPESTATUS[1]:+pipe}"
_NOTE = f'case "$_piped$_ran " in {_IS_CHORE}) ;; *) _crash=${{_crash:-$_now}};; esac'
_ON_FAILURE = f"trap {shlex.quote(f'{_LOOK} _ran=$BASH_COMMAND; {_NOTE}')} ERR; "
# That trap misses a failure before `&&`, which the next command can still see. In a pipe, `$?` is that of before it.
_LOOK_BACK = f'{_LOOK}; case $_now in 0|"$_seen") ;; *) {_NOTE};; esac; _seen=$_now _ran=$BASH_COMMAND'
_BEFORE_EACH = f"trap {shlex.quote(_LOOK_BACK)} DEBUG; "


def _keeping_failures(line: str) -> str:
    """A script that runs its argument. Unlike `set -e` it runs all of it, since the rest may save a log or clean up."""
    traps = _ON_FAILURE + _BEFORE_EACH * ("&&" in line and not _TESTS_A_CODE.search(line))
    return f'_line=$1; shift; {traps}eval "$_line"; exit "${{_crash:-$?}}"'


def argv_of(line: str, for_slurm: bool) -> tuple[str, ...]:
    """sbatch must see a script by itself to read its directives."""
    if for_slurm and re.fullmatch(r"[\w./-]+( [\w./=:,+@% -]*)?", line):
        return tuple(shlex.split(line))
    if not shutil.which("bash"):
        return ("sh", "-c", line)
    is_strict = _LOGS_OUTPUT.search(line) and not _CLOSES_A_PIPE.search(line)
    script = (_keeping_failures(line), "bash", line) if ";" in line else (line,)
    return ("bash", *(("-o", "pipefail") if is_strict else ()), "-c", *script)
