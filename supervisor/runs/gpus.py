"""How many GPUs a command will have."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile

from supervisor.model.errors import SupervisorError
from supervisor.runs import elsewhere
from supervisor.runs import messages as wording
from supervisor.runs.allocation import allocation
from supervisor.runs.programs import (
    ALL_VISIBLE,
    HIP,
    ROCR,
    VARIABLE,
    VISIBLE,
    Chosen,
    before_python,
    calls,
    programs,
    runs_side_by_side,
)
from supervisor.runs.shell_scripts import Script, scripts_of
from supervisor.system import process

_SPANS_THE_JOB = re.compile(r"\b(srun|mpirun|mpiexec)\b")
# Any other value is one that the shell, xargs or parallel fills in.
_WRITTEN_OUT = re.compile(r"(\s*(-?\d+|(GPU|MIG)-[\w/-]+)\s*(,|$))*|(?i:none|NoDevFiles)")
_WIDENS = re.compile(
    rf"\b(?:unset|env|for|read)\s(?:[\w\s-]|--unset=){{0,200}}?{VARIABLE}(?![=\w])"
    r"|\benv\s+(?:-i?|--ignore-environment)\s"
    # This option overrides the variables, as do those below.
    r"|\baccelerate[\s-]launch\s(?:(?!\.py\s)[^;&|]){0,500}?--gpu[-_]ids[=\s]"
)
_DEEPSPEED_PICKS = re.compile(r"(--(include|exclude|num_gpus|num_nodes)|-[ie])(=|$)")


def _choices(line: str) -> list[Chosen]:
    return [chosen for program in programs(line) for chosen in program.choices]


def may_see_any(line: str) -> bool:
    """Whether the line takes away the variables that hide GPUs, or sets them to something that is not known yet."""
    values = (value for chosen in _choices(line) for value in chosen.values())
    return _overrides_the_variables(line) or not all(map(_WRITTEN_OUT.fullmatch, values))


def _overrides_the_variables(line: str) -> bool:
    options = (word for words in calls(line, "deepspeed") for word in before_python(words))
    return bool(_WIDENS.search(line)) or any(map(_DEEPSPEED_PICKS.match, options))


def _leaves(line: str) -> bool:
    return elsewhere.uses_slurm(line) or elsewhere.uses_other_hosts(line) or elsewhere.uses_a_container(line)


def keeps_to_its_devices(line: str) -> bool:
    """Whether every program on the line sees just the devices that the launcher gives it."""
    if _leaves(line) or may_see_any(line) or any(_choices(line)):
        return False
    return not any(_leaves(each.line) or _overrides_the_variables(each.line) for each in scripts_of(line, os.environ))


def find_gpus(command: str, env: Mapping[str, str]) -> float | None:
    """The most that the programs on this line can use at once. None where nothing here can tell."""
    job = allocation(env)
    if elsewhere.own_jobs(command, is_in_a_job=job is not None):
        return None
    if elsewhere.uses_other_hosts(command):
        return job.gpus if job else None
    if job and _SPANS_THE_JOB.search(command):
        return job.gpus
    if job and job.spans_nodes and not _gives_python_its_devices(command):
        return job.gpus
    if may_see_any(command) or elsewhere.uses_a_container(command):
        return most_there_are(env)
    names, choices = _variables(env), _choices(command) or [{}]
    seen = [_seen({**env, **chosen}, names) for chosen in choices]
    is_at_once = runs_side_by_side(command)
    most = _most([each for each in seen if each is not None], is_at_once)
    if job:
        # Not every cluster keeps a job from devices that it names.
        named = _most([_seen(chosen, names) or [] for chosen in choices], is_at_once)
        return max(min(named, most), job.gpus if None in seen else min(most, job.gpus))
    if None not in seen:
        return most
    installed = _installed(env)
    return (most or None) if installed is None else max(most, installed)


def under_a_budget(line: str, stated: float | None, env: Mapping[str, str], number: int) -> float:
    """The GPUs to charge, with the rules for a line applied to its scripts too. `SeenGpus` watches what those set."""
    if (gpus := find_gpus(line, env) if stated is None else stated) is None:
        raise SupervisorError(wording.gpus_unknown(number))
    for script in scripts_of(line, env, is_in_a_job="SLURM_JOB_ID" in env or elsewhere.uses_slurm(line)):
        with _naming(script):
            elsewhere.require_countable(script.line, stated)
            if stated == 0 and (_overrides_the_variables(script.line) or _is_given_gpus_anew(script.line, env)):
                raise SupervisorError(wording.CHOOSES_GPUS)
            if stated is None:
                if (more := _beyond_the_variables(script.line, env)) is None:
                    raise SupervisorError(wording.gpus_unknown(number))
                gpus = max(gpus, more)
    return gpus


def require_one_job(line: str, env: Mapping[str, str]) -> None:
    """Refuse a batch job whose scripts submit another."""
    for script in scripts_of(line, env, is_in_a_job=True):
        with _naming(script):
            if elsewhere.own_jobs(script.line, is_in_a_job=True):
                raise SupervisorError(wording.JOB_CALLS_SBATCH)


@contextmanager
def _naming(script: Script) -> Iterator[None]:
    try:
        yield
    except SupervisorError as error:
        raise SupervisorError(wording.in_a_script(script.path, str(error))) from None


def _beyond_the_variables(line: str, env: Mapping[str, str]) -> float | None:
    """The GPUs that it can reach, whatever the launcher's variables say. 0 if it keeps to those."""
    job = allocation(env)
    if elsewhere.own_jobs(line, is_in_a_job=job is not None):
        return None
    if elsewhere.uses_other_hosts(line) or (job and _SPANS_THE_JOB.search(line)):
        return job.gpus if job else None
    return most_there_are(env) if _overrides_the_variables(line) or elsewhere.uses_a_container(line) else 0


def most_there_are(env: Mapping[str, str]) -> float | None:
    return job.gpus if (job := allocation(env)) else _installed(env)


def seen_together(choices: Sequence[Chosen], env: Mapping[str, str]) -> int:
    """How many devices there are among processes that each change these variables."""
    names = _variables(env)
    return _most([_seen({**env, **chosen}, names) or [] for chosen in choices], is_at_once=True)


def _gives_python_its_devices(line: str) -> bool:
    """Any other script may call srun, which gives out devices anew."""
    return all(program.is_python and chosen for program in programs(line) for chosen in program.choices)


def hiding_gpus(command: str) -> dict[str, str]:
    """The variables for a run that is charged for no GPU."""
    chooses = any(_listed(value) for chosen in _choices(command) for value in chosen.values())
    if chooses or may_see_any(command) or _is_given_gpus_anew(command, os.environ):
        raise SupervisorError(wording.CHOOSES_GPUS)
    return dict.fromkeys(ALL_VISIBLE, "")


def _is_given_gpus_anew(line: str, env: Mapping[str, str]) -> bool:
    return bool(calls(line, "srun") and (job := allocation(env)) and job.gpus) or elsewhere.gives_a_container_gpus(line)


def _most(seen: Sequence[list[str]], is_at_once: bool) -> int:
    return len({name for each in seen for name in each}) if is_at_once else max(map(len, seen), default=0)


def _variables(env: Mapping[str, str]) -> tuple[str, ...]:
    """NVIDIA's driver ignores ROCm's."""
    return (VISIBLE,) if shutil.which("nvidia-smi", path=env.get("PATH")) else ALL_VISIBLE


def _seen(env: Mapping[str, str], names: Sequence[str]) -> list[str] | None:
    """The devices that a process with these variables sees. None for all that there are."""
    inner = next((_listed(env[name]) for name in HIP if name in names and name in env), None)
    if ROCR not in names or ROCR not in env:
        return inner
    outer = _listed(env[ROCR])
    if inner is None or len(inner) >= len(outer):
        return outer
    return [outer[int(name)] if name.isdecimal() and int(name) < len(outer) else name for name in inner]


def _listed(devices: str) -> list[str]:
    """CUDA's list ends at the first entry that names no device, so `0,2,-1,1` is two."""
    entries = (entry.strip() for entry in devices.split(","))
    return list(dict.fromkeys(takewhile(re.compile(r"\d{1,9}|(GPU|MIG)-\S+").fullmatch, entries)))


def visible(devices: str) -> int:
    return len(_listed(devices))


def _installed(env: Mapping[str, str]) -> int | None:
    if not (program := shutil.which("nvidia-smi", path=env.get("PATH"))):
        return None
    listing = process.run([program, "-L"], timeout=60, contain=False)
    if not listing.ok and "no devices" not in listing.output.lower():
        raise SupervisorError("nvidia-smi failed, so the number of GPUs is unknown. State it with --gpus.")
    return len(re.findall(r"^GPU[ -]", listing.output, re.MULTILINE))
