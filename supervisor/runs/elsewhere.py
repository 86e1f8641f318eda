"""Work that a command line hands to Slurm, a container or another host, where the launcher's variables do not reach."""

import os
import re
from pathlib import Path

from supervisor.model.errors import SupervisorError
from supervisor.runs import messages as wording
from supervisor.runs.directives import components_of, directives_of
from supervisor.runs.programs import before_python, calls, leading_options, programs
from supervisor.runs.sbatch_options import components, least_gpus

_SUBMITIT = re.compile(r"\bhydra/launcher=submitit_slurm\b")
_SUBMITIT_GPUS = re.compile(r"\bhydra\.launcher\.(?:gpus_per_(?:node|task)=|gres=gpu:(?:\w+:)?)(\d{1,9})\b")
_NAMES_OTHER_HOSTS = re.compile(
    r"(?<!\S)(-H|-S|--?(hosts?|hostfile|machinefile|num_nodes|sshlogin|sshloginfile|slf))[= ]"
    r"(?!(1|((localhost|127\.0\.0\.1)(:\d+)?,?)+)(\s|$))"
)
_DOCKER = "docker|podman|nerdctl|nvidia-docker|(docker|podman)-compose"
_STARTS = ("run", "exec", "start", "up")
_GIVES_GPUS = re.compile(
    r"--gpus(=|$)|(--runtime=)?nvidia$|(--device=)?(\w+\.com/gpu|/dev/(nvidia|kfd))|.*NVIDIA_VISIBLE"
)
_DETACHES = re.compile(r"--detach(=true)?|-[it]*d[it]*")


def own_jobs(line: str, is_in_a_job: bool) -> bool:
    """Whether the line gets GPUs from Slurm, of which this machine says nothing."""
    return bool(calls(line, "sbatch|salloc" if is_in_a_job else "sbatch|salloc|srun") or _SUBMITIT.search(line))


def uses_slurm(line: str) -> bool:
    return own_jobs(line, is_in_a_job=False)


def uses_other_hosts(line: str) -> bool:
    launchers = calls(line, "mpirun|mpiexec|horovodrun|deepspeed|parallel")
    options = (" ".join(before_python(words)) for words in launchers)
    return bool(calls(line, "ssh|pdsh|kubectl")) or any(map(_NAMES_OTHER_HOSTS.search, options))


def _containers(line: str) -> list[list[str]]:
    """The options of each container that the line starts."""
    found = ((words, at) for words in calls(line, _DOCKER) for at, word in enumerate(words) if word in _STARTS)
    return [leading_options(words[at + 1 :]) for words, at in found]


def uses_a_container(line: str) -> bool:
    """Apptainer passes the variables on, unless it is told not to."""
    words = (word for words in calls(line, "apptainer|singularity") for word in leading_options(words[1:]))
    return bool(_containers(line)) or not {"-e", "--cleanenv", "-C", "--containall"}.isdisjoint(words)


def gives_a_container_gpus(line: str) -> bool:
    return any(_GIVES_GPUS.match(word) for options in _containers(line) for word in options)


def leaves_a_job_behind(line: str) -> bool:
    """Whether it submits a job to Slurm, and does not wait for it."""
    return any({"-W", "--wait"}.isdisjoint(words) for words in calls(line, "sbatch"))


def _leaves_a_container_behind(line: str) -> bool:
    """One with no GPU, and with another program after it, is taken for that program's database or server."""
    detached = [options for options in _containers(line) if any(map(_DETACHES.fullmatch, options))]
    if not detached or any("wait" in words for words in calls(line, _DOCKER)):
        return False
    is_last = all(program.arguments_of(_DOCKER) is not None for program in programs(line) if program.choices)
    return is_last or any(_GIVES_GPUS.match(word) for options in detached for word in options)


def _asked_of_slurm(line: str) -> int:
    """The GPUs that the largest of the line's jobs takes at the least."""
    jobs = [components(leading_options(words)) for words in calls(line, "srun|salloc")]
    for words in calls(line, "sbatch"):
        # After a switch such as `--parsable`, the script looks like an option's value.
        end = len(leading_options(words))
        end = next((at for at, word in enumerate(words[:end]) if directives_of(Path(word))), end)
        script = "".join(words[end:][:1])
        jobs.append(components_of(script, directives_of(Path(script)), words[:end], os.environ))
    by_submitit = _SUBMITIT_GPUS.findall(line) if _SUBMITIT.search(line) else []
    return max((*(sum(map(least_gpus, job)) for job in jobs), *map(int, by_submitit)), default=0)


def require_countable(line: str, gpus: float | None) -> None:
    """Refuse a line whose work outlasts it, or that asks Slurm for more GPUs than `--gpus` states."""
    if leaves_a_job_behind(line):
        raise SupervisorError(wording.CALLS_SBATCH)
    if _leaves_a_container_behind(line):
        raise SupervisorError(wording.DETACHES)
    if gpus is not None and gpus < (asked := _asked_of_slurm(line)):
        raise SupervisorError(wording.asks_slurm_for_more(gpus, asked))
    if gpus == 0 and _SUBMITIT.search(line) and not _SUBMITIT_GPUS.search(line):
        raise SupervisorError(wording.SUBMITIT_UNKNOWN)
