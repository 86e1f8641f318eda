"""How a line of Runs is handed to a shell. A shell's exit code is its last command's, which can hide a crash."""

import re
import shlex
import shutil

_LOGS_OUTPUT = re.compile(r"\|&?\s*+(tee|tail|cat|ts|grep|sed|awk)\b")
_CLOSES_A_PIPE = re.compile(r"\byes\s*+\||\|\s*+(head\b|grep\s+-\w*[qm])")
_TESTS_A_CODE = re.compile(r"\|\||\b(if|while|until)\b|(^|\s)!\s")
_WAITS_FOR_ALL = re.compile(r"\bwait\s*+($|[;&|])")
_MANAGES_JOBS = re.compile(r"\b(p?kill|killall|disown|trap)\b|\bwait\s++[^;&|]|[<>]\(")
_KILLED_AND_AWAITED = re.compile(r"\bkill (?:-\w+ )?([^\s;]+)[^;]*+; *+wait \1")
# The failure of these is an answer. `eval` is the wrapper's own.
_TESTS = ("grep", "pgrep", "test", "[", "[[", "((", "let", "ls", "which", "type", "command -v", "read", "eval")
# These fail harmlessly, as when a folder is already there, unless `&&` makes the next command depend on them.
_CHORES = (
    *("mkdir", "rm", "rmdir", "ln", "kill", "pkill", "killall", "nvidia-smi", "rocm-smi", "ulimit", "unalias"),
    *("source", ".", "deactivate", "module", "ml", "spack load"),
    *(f"{tool} {verb}" for tool in ("conda", "mamba", "micromamba") for verb in ("activate", "deactivate")),
)

# Its arguments are the line, whether to look back, and the commands that may fail. It runs all of the line, unlike
# `set -e`, since the rest may save a log or clean up.
# - The ERR trap misses a failure before `&&`, which DEBUG sees before the next command. A `break` ends retries.
# - DEBUG also runs before ERR's own command. It stays out of functions and sourced files, so it can name the caller.
# - After a pipe the shell names only its last command. Within one, `$?` is still that of before the pipe.
# - Each trap passes `$_` last, which keeps it, and sends the trace of `set -x` nowhere.
_KEEPING_FAILURES = """\
_line=$1 _looks_back=$2; shift 2; _harmless=("$@"); set --
_crash= _cut= _seen= _ran= _called= _jobs= _job=
_counts() {
  case $1 in *[1-9]*" "*) return 0;; esac
  for _name in "${_harmless[@]}"; do case "${2/#((/(( } " in "$_name "*) return 1;; esac; done
}
_before_each() {
  [ "$3" = 0 ] || return 0
  case $BASH_COMMAND in "( "*) _ran=$BASH_COMMAND;; break) _cut=;; esac
  case $_line in *"$_ran &&"*) _seen=;; esac
  if [ "${!:-}" != "$_job" ]; then _job=$!; if _counts "" "$_ran"; then _jobs="$_jobs $_job"; fi; fi
  case $1 in 0|"$_seen") ;; *) if [ "$_looks_back" ] && _counts "$2" "$_ran"; then _cut=${_cut:-$1}; fi;; esac
  _seen=$1 _called=$_ran _ran=$BASH_COMMAND
}
_on_failure() { if [ "$3" = 0 ] && _counts "$2" "$_called"; then _crash=${_crash:-$1}; fi; }
trap '{ _on_failure $? "${PIPESTATUS[*]}" ${#BASH_SOURCE[@]} "$_"; } 2>/dev/null' ERR
trap '{ _before_each $? "${PIPESTATUS[*]}" ${#BASH_SOURCE[@]} "$_"; } 2>/dev/null' DEBUG
eval "$_line"
exit "${_cut:-${_crash:-$?}}"
"""
# By itself, `wait` succeeds whatever became of the jobs. `wait -n` sees those that end from now on, and the ids in
# `_jobs` those that have ended. 127 stands for a job that the shell has forgotten, which it does with some pipes.
_WAIT_THAT_FAILS = """\
wait() {
  [ $# = 0 ] && [ $BASH_SUBSHELL = 0 ] || { builtin wait "$@"; return; }
  local job code=0
  for job in $([ $BASH_VERSINFO -lt 5 ] || jobs -p | sed s/.*/-n/) $_jobs; do
    builtin wait "$job" 2>/dev/null || case $? in 127) ;; *) code=$?;; esac
  done
  _jobs=; builtin wait; return $code
}
"""


def _keeping_failures(line: str, waits: bool) -> tuple[str, ...]:
    looks_back = "&&" in line and not _TESTS_A_CODE.search(line)
    chores = [name for name in _CHORES if not re.search(rf"(?<![\w./-]){re.escape(name)}\s[^;]*&&", line)]
    harmless = (*_TESTS, *chores, *(f"wait {job}" for job in _KILLED_AND_AWAITED.findall(line)))
    return (_WAIT_THAT_FAILS * waits + _KEEPING_FAILURES, "bash", line, "yes" * looks_back, *harmless)


def argv_of(line: str, for_slurm: bool) -> tuple[str, ...]:
    """sbatch must see a script by itself to read its directives."""
    if for_slurm and re.fullmatch(r"[\w./-]+( [\w./=:,+@% -]*)?", line):
        return tuple(shlex.split(line))
    if not shutil.which("bash"):
        return ("sh", "-c", line)
    is_strict = _LOGS_OUTPUT.search(line) and not _CLOSES_A_PIPE.search(line)
    waits = bool(_WAITS_FOR_ALL.search(line)) and not _MANAGES_JOBS.search(line)
    script = _keeping_failures(line, waits) if ";" in line or waits else (line,)
    return ("bash", *(("-o", "pipefail") if is_strict else ()), "-c", *script)
