"""How a line of Runs is handed to a shell. A shell's exit code is its last command's, which can hide a crash."""

import re
import shlex
import shutil

_LOGS_OUTPUT = re.compile(r"\|&?\s*+(tee|tail|cat|ts|grep|sed|awk)\b")
_CLOSES_A_PIPE = re.compile(r"\byes\s*+\||\|\s*+(head\b|grep\s+-\w*[qm])")
# These fail harmlessly, as when a folder is already there. `eval` is the wrapper's own.
_CHORES = "mkdir rm rmdir ln kill pkill killall nvidia-smi rocm-smi grep test [ [[ (( let eval"
_IS_CHORE = "|".join(f"{shlex.quote(name + ' ')}*" for name in _CHORES.split())
# After a pipe the shell names only its last command, so a pipe is never a chore.
_NOTE_FAILURE = (
    '_now=$? _piped=${PIPESTATUS[1]:+pipe}; case "$_piped$BASH_COMMAND " in '
    f"{_IS_CHORE}) ;; *) _crash=${{_crash:-$_now}};; esac"
)
# Unlike `set -e`, this lets the rest of the line run, which may save a log or clean up.
_KEEP_FAILURE = f'_line=$1; shift; trap {shlex.quote(_NOTE_FAILURE)} ERR; eval "$_line"; exit "${{_crash:-$?}}"'


def argv_of(line: str, for_slurm: bool) -> tuple[str, ...]:
    """sbatch must see a script by itself to read its directives."""
    if for_slurm and re.fullmatch(r"[\w./-]+( [\w./=:,+@% -]*)?", line):
        return tuple(shlex.split(line))
    if not shutil.which("bash"):
        return ("sh", "-c", line)
    is_strict = _LOGS_OUTPUT.search(line) and not _CLOSES_A_PIPE.search(line)
    script = (_KEEP_FAILURE, "bash", line) if ";" in line else (line,)
    return ("bash", *(("-o", "pipefail") if is_strict else ()), "-c", *script)
