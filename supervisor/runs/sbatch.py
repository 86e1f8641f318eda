"""What a job asks Slurm for, and handing it over."""

import math
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.errors import SupervisorError
from supervisor.parsing.durations import seconds_in
from supervisor.parsing.escape import one_line
from supervisor.runs import identity, sbatch_options
from supervisor.runs.allocation import count_of
from supervisor.runs.cluster import Node, nodes_of
from supervisor.runs.directives import components_of, directives_for, head_of
from supervisor.runs.notes import commit_path, followed_marker, job_marker
from supervisor.runs.probe import ARRAY_TASK
from supervisor.runs.run_folder import JOB_PATCH
from supervisor.system import process

UNFOLLOWED_MINUTES = 15
# One task of an array has the whole array's id.
_OWN_ID = '"${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"'
_TIME = re.compile(r"(\d+-)?\d+(:\d+){0,2}")


class BatchJob(Struct, frozen=True):
    """`directives` are the `#SBATCH` lines of the user's script, and `options` the words given to `--sbatch`."""

    argv: tuple[str, ...]
    directives: tuple[str, ...]
    options: tuple[str, ...]
    components: list[tuple[dict[str, str], list[Node]]]  # the options of each, and the nodes that it could get

    @property
    def asked(self) -> dict[str, str]:
        return self.components[0][0]

    @property
    def gpus(self) -> int | None:
        """The most that each array task can be given, if that is known."""
        counts = [
            sbatch_options.most_gpus(asked, nodes)
            for asked, nodes in self.components
            if sbatch_options.least_gpus(asked) or sbatch_options.takes_whole_nodes(asked, nodes)
        ]
        return None if not (counts or self._states_gpus) or None in counts else sum(filter(None, counts))

    @property
    def _states_gpus(self) -> bool:
        return any(sbatch_options.requests(asked) for asked, _ in self.components)

    @property
    def least_gpus(self) -> int:
        return sum(sbatch_options.least_gpus(asked) for asked, _ in self.components)

    def given(self, gpus: int) -> "BatchJob":
        """It asks for these GPUs, unless its own options give a count."""
        if not gpus or self._states_gpus:
            return self
        (asked, nodes), *others = self.components
        first = (asked | {"gpus": str(gpus)}, nodes)
        return replace(self, options=(f"--gpus={gpus}", *self.options), components=[first, *others])

    @property
    def array(self) -> tuple[int, int]:
        """How many tasks there are, and how many of them can run at once."""
        indexes, _, throttle = re.sub(r"[][]", "", self.asked.get("array", "0")).partition("%")
        parts = [re.fullmatch(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?", part) for part in indexes.split(",")]
        tasks = sum(len(range(int(p[1]), int(p[2] or p[1]) + 1, int(p[3] or 1))) for p in parts if p)
        if not all(parts) or not tasks:
            raise SupervisorError(f"`--array={self.asked['array']}` is not an array such as 0-9, 1,3,5 or 0-9%2.")
        return tasks, count_of(throttle) or tasks

    @property
    def time_limit(self) -> float | None:
        """In seconds. None for `0` and `UNLIMITED`, which both mean no limit."""
        text = self.asked.get("time", "")
        return (seconds_in(text) or None) if _TIME.fullmatch(text) else None


def read_job(argv: Sequence[str], options: Sequence[str], env: Mapping[str, str]) -> BatchJob:
    if Path(argv[0]).name == "sbatch":
        raise SupervisorError("--slurm calls sbatch itself. Give the script after `--`, and its options to --sbatch.")
    if not shutil.which("sbatch"):
        raise SupervisorError("sbatch is not on PATH. Use --slurm on a machine that can submit to the cluster.")
    directives = directives_for(argv)
    each = components_of(argv[0], directives, options, env)
    nodes = [nodes_of(asked.get("partition", ""), asked.get("clusters", "")) for asked in each]
    return BatchJob(tuple(argv), directives, tuple(options), list(zip(each, nodes, strict=True)))


def log_name(raw_job: str) -> str:
    return f"slurm-{raw_job}.out"


def submit(
    job: BatchJob,
    directory: Path,
    env: Mapping[str, str],
    limit: float | None,
    share: float = math.inf,
    watcher: Sequence[str] = (),
) -> str:
    """The id of the new job. Raises TimeoutError if sbatch gave no answer, when the job may or may not be queued."""
    options = [] if "output" in job.asked else [f"--output={directory / log_name('%j')}"]
    options += [] if "job-name" in job.asked else [f"--job-name={Path(job.argv[0]).name}"]
    time = [f"--time={math.ceil(limit / 60)}"] if limit else []
    # A `:` ends the options of one component.
    options += [*(each for word in job.options for each in ([*time, word] if word == ":" else [word])), *time]
    text = _script(job, directory, env, [*_self_limit(directory, share), *_watch(watcher)])
    (script := directory / "submit.sh").write_text(text, errors="surrogateescape")
    if not math.isinf(share):
        followed_marker(directory).touch()
    done = process.run(["sbatch", "--parsable", *options, str(script)], timeout=300, split=True, contain=False)
    if done.timed_out or "socket timed out" in done.errors.lower():
        raise TimeoutError
    answer = re.search(r"^(?:Submitted batch job )?(\d+)(?:;(\S+))?\s*$", done.output, re.MULTILINE)
    if not answer:
        raise SupervisorError(f"sbatch did not take the job: {one_line(done.errors or done.output, 500)}")
    return identity.slurm_id(answer[2] or "", answer[1])


def _script(job: BatchJob, directory: Path, env: Mapping[str, str], guards: Sequence[str]) -> str:
    """sbatch would run a script as it was when submitted, so the job runs a copy."""
    argv = list(job.argv)
    if head := head_of(Path(argv[0])):
        own = shutil.copyfile(argv[0], directory / "script") if job.directives else os.path.abspath(argv[0])
        argv[:1] = [*head[0][2:].split(maxsplit=1), str(own)]
    exports = [f"export {name}={shlex.quote(value)}" for name, value in env.items()]
    own_dirs = [f"{name}=${name}/$SLURM_ARRAY_TASK_ID" for name, value in env.items() if value == env["RUN_DIR"]]
    in_an_array = (
        f'if [ -n "$SLURM_ARRAY_TASK_ID" ]; then export {ARRAY_TASK}=$SLURM_ARRAY_TASK_ID; {" ".join(own_dirs)}; fi'
    )
    marker = f"touch {shlex.quote(str(job_marker(directory)))}${ARRAY_TASK}"
    start = ['mkdir -p "$RUN_DIR"', marker, *_note_code(directory), *guards, f"exec {shlex.join(argv)}\n"]
    return "\n".join(["#!/bin/sh", *job.directives, *exports, in_an_array, *start])


def _self_limit(directory: Path, share: float) -> list[str]:
    """Past its share, a job that no worker follows cancels itself. `--time` could not grow with the Budget."""
    if math.isinf(share):
        return []
    is_followed = f'[ -n "$(find {shlex.quote(str(followed_marker(directory)))} -mmin -{UNFOLLOWED_MINUTES})" ]'
    wait = f"sleep {math.ceil(share)}; while kill -0 $$ && {is_followed}; do sleep 60; done"
    return [f"({wait}; kill -0 $$ && scancel {_OWN_ID}) >/dev/null 2>&1 &"]


def _note_code(directory: Path) -> list[str]:
    """The tree can change while the job waits in the queue."""
    git, patch = f"git --no-optional-locks -C {shlex.quote(os.getcwd())}", f'"$RUN_DIR/{JOB_PATCH}"'
    commit = f"{git} rev-parse --verify --quiet HEAD >{shlex.quote(str(commit_path(directory)))}${ARRAY_TASK}"
    changes = f"(umask 077; {git} diff-index --patch --binary HEAD -- >{patch})"
    return [f"{{ {commit} && {changes}; }} 2>/dev/null", f"[ -s {patch} ] || rm -f {patch}"]


def _watch(watcher: Sequence[str]) -> list[str]:
    """The watcher is no child of the command, and does not load the probe."""
    if not watcher:
        return []
    own = shlex.join([f"PYTHONPATH={os.environ.get('PYTHONPATH', '')}", *watcher])
    return [f'( (env {own} $$ "${ARRAY_TASK}" && scancel {_OWN_ID}) </dev/null >/dev/null 2>&1 & )']
