"""How many GPUs a command will have."""

import math
import os
import re
import shutil
from collections.abc import Mapping
from itertools import dropwhile

from supervisor.model.errors import SupervisorError
from supervisor.parsing.run_settings import commands
from supervisor.system import process

VISIBLE = "CUDA_VISIBLE_DEVICES"
# ROCm's runtime picks devices by `ROCR`. HIP then picks among those, by the first of `HIP` that is set.
ROCR, HIP = "ROCR_VISIBLE_DEVICES", ("HIP_VISIBLE_DEVICES", VISIBLE, "GPU_DEVICE_ORDINAL")
ALL_VISIBLE = (ROCR, *HIP)
_SPANS_THE_JOB = re.compile(r"\b(srun|mpirun|mpiexec)\b")
_ASKS_SLURM = re.compile(r"-G|--gpus|(--gres=)?gpu:|--gres=gpu")
_IN_BACKGROUND = re.compile(r"(?<![&>|])&(?![&>])")
# A number is what is left of `2>&1`.
_NO_PROGRAM = re.compile(r"cd|source|\.|set|wait|echo|tee|mkdir|cp|mv|rm|git|module|sleep|grep|tail|\d+")
_VARIABLE = f"(?:{'|'.join(ALL_VISIBLE)})"
_WIDENS = re.compile(
    rf"""({_VARIABLE})=["']?[\w,-]*+(?!\$\{{?\1\}}?["']?(?:[\s;]|$))[$`]"""  # a value that the shell works out
    rf"|\b(?:unset|env)\s(?:[\w\s-]|--unset=){{0,200}}?{_VARIABLE}(?![=\w])"
    r"|\benv\s+(?:-i?|--ignore-environment)\s"
    # These options override the variables.
    r"|\bdeepspeed\s(?:(?!\.py\s)[^;&|]){0,500}?(?<=\s)(?:--(?:include|exclude|num_gpus|num_nodes)|-[ie])[=\s]"
    r"|\baccelerate[\s-]launch\s(?:(?!\.py\s)[^;&|]){0,500}?--gpu[-_]ids[=\s]"
    r"|\b(?:docker|podman)\s[^;&|]{0,500}?--gpus[=\s]"
)
_BEFORE_A_PROGRAM = re.compile(r"\w+=(?!\$\(|`).*|do|then|else|if|env|exec|nohup|time|[({!]")


def may_see_any(line: str) -> bool:
    """Whether the line takes away the variables that hide GPUs, or sets them to something that is not known yet."""
    return bool(_WIDENS.search(line))


def _calls(line: str, program: str) -> list[list[str]]:
    """The arguments of each call of a program."""
    called = (list(dropwhile(_BEFORE_A_PROGRAM.fullmatch, words)) for words in commands(line))
    return [words[1:] for words in called if words and re.fullmatch(rf"(.*[/(`])?({program})", words[0])]


def leaves_a_job_behind(line: str) -> bool:
    """Whether it submits a job to Slurm, and does not wait for it."""
    return any({"-W", "--wait"}.isdisjoint(words) for words in _calls(line, "sbatch"))


def _own_jobs(line: str, env: Mapping[str, str]) -> list[list[str]]:
    """The calls that get GPUs from Slurm, of which this machine says nothing."""
    is_in_a_job = "SLURM_JOB_ID" in env or _allocated(env) is not None
    return _calls(line, "sbatch|salloc" if is_in_a_job else "sbatch|salloc|srun")


def find_gpus(command: str, env: Mapping[str, str]) -> float | None:
    """The most that a program on this line can use. None where nothing here knows of GPUs."""
    if _own_jobs(command, env):
        return None
    allocated = _allocated(env)
    if allocated is not None and _SPANS_THE_JOB.search(command):
        return allocated
    if may_see_any(command):
        return _installed(env) if allocated is None else allocated
    most, is_all = _chosen_by(command, _variables(env), env.get(VISIBLE, ""))
    if is_all:
        return most
    seen = _seen(env)
    if allocated is None:
        around: float | None = _installed(env) if seen is None else seen
    else:
        around = allocated if seen is None or _spans_nodes(env) else min(allocated, seen)
    return (most or None) if around is None else max(most, around)


def hiding_gpus(command: str) -> dict[str, str]:
    """The variables for a run that is charged for no GPU."""
    asked = (word for words in _own_jobs(command, os.environ) for word in words)
    if _chosen_by(command, ALL_VISIBLE)[0] or may_see_any(command) or any(map(_ASKS_SLURM.match, asked)):
        raise SupervisorError("The command chooses GPUs for itself, so it cannot run with --gpus 0.")
    return dict.fromkeys(ALL_VISIBLE, "")


def _variables(env: Mapping[str, str]) -> tuple[str, ...]:
    """NVIDIA's driver ignores ROCm's."""
    return (VISIBLE,) if shutil.which("nvidia-smi", path=env.get("PATH")) else ALL_VISIBLE


def _seen(env: Mapping[str, str]) -> int | None:
    names = [name for name in _variables(env) if name in env]
    inner = next(([name] for name in HIP if name in names), [])
    return min((visible(env[name]) for name in names if name in (ROCR, *inner)), default=None)


def _chosen_by(line: str, names: tuple[str, ...], inherited: str = "") -> tuple[int, bool]:
    """How many devices the line gives its programs, and whether it gives each program its own."""
    chosen = _chosen(line, "|".join(names))
    own = [devices for devices in chosen if devices is not None]
    most = max(map(visible, own), default=0)
    if _IN_BACKGROUND.search(line):
        together = [*own, inherited] if own and None in chosen else own
        most = max(most, visible(",".join(filter(visible, together))))
    return most, bool(own) and len(own) == len(chosen)


def _chosen(line: str, names: str) -> list[str | None]:
    """For each program on the line, the devices that the line gives it. None if it sees the same ones as we do."""
    chosen: list[str | None] = []
    wrapper = re.match(rf"(?:env )?(?:{names})=([\w,-]*) \S*sh -\w*c ", line)
    exported = wrapper[1] if wrapper else None
    for words in filter(None, commands(line)):
        given = [word.partition("=")[2] for word in words if re.match(rf"\(*({names})=", word)]
        devices = exported if not given else None if "$" in given[-1] else given[-1]
        if words[0] == "export":
            exported = devices
        elif not _NO_PROGRAM.fullmatch(words[0]) and not re.fullmatch(r"-\w*c", words[-1]):
            chosen.append(devices)
    return chosen


def count_of(request: str) -> int | None:
    """The GPUs in Slurm's `2`, `a100:2` or `a100:2,v100:1`."""
    counts = [part.rpartition(":")[2] for part in request.split(",")]
    return sum(map(int, counts)) if all(count.isdecimal() for count in counts) else None


def _on_node(env: Mapping[str, str]) -> int | None:
    listed = env.get("SLURM_STEP_GPUS") or env.get("SLURM_JOB_GPUS")
    return count_of(env.get("SLURM_GPUS_ON_NODE", "")) or (len(listed.split(",")) if listed else None)


def _spans_nodes(env: Mapping[str, str]) -> bool:
    """Whether one launcher stands for other nodes too, of which this node's variables say nothing."""
    if "SLURM_STEP_GPUS" in env:
        return False
    has_more = (_allocated(env) or 0) > (_on_node(env) or math.inf)
    return has_more or (count_of(env.get("SLURM_JOB_NUM_NODES", "")) or 1) > 1


def _tasks_here(env: Mapping[str, str]) -> int:
    """The step's tasks on this node. Slurm lists them for each node, as in `2(x3),1`."""
    listed = env.get("SLURM_STEP_TASKS_PER_NODE") or env.get("SLURM_TASKS_PER_NODE", "")
    counts = [int(each) for each, times in re.findall(r"(\d+)(?:\(x(\d+)\))?", listed) for _ in range(int(times or 1))]
    if counts:
        return counts[min(count_of(env.get("SLURM_NODEID", "")) or 0, len(counts) - 1)] or 1
    tasks, nodes = (count_of(env.get(f"SLURM_{name}", "")) or 1 for name in ("NTASKS", "JOB_NUM_NODES"))
    return count_of(env.get("SLURM_NTASKS_PER_NODE", "")) or max(1, tasks // nodes)


def _allocated(env: Mapping[str, str]) -> float | None:
    on_node = _on_node(env)
    # Under srun each task has a launcher of its own. In a batch script, one launcher stands for all the nodes.
    if on_node and "SLURM_STEP_GPUS" in env:
        return count_of(env.get("SLURM_GPUS_PER_TASK", "")) or on_node / _tasks_here(env)
    if (total := count_of(env.get("SLURM_GPUS", ""))) is not None:
        return total
    # Nodes may have unequal numbers of tasks, and so of GPUs.
    per_task, tasks = (count_of(env.get(f"SLURM_{name}", "")) for name in ("GPUS_PER_TASK", "NTASKS"))
    if per_task and tasks and on_node == per_task * _tasks_here(env):
        return per_task * tasks
    each = on_node or count_of(env.get("SLURM_GPUS_PER_NODE", ""))
    return each and each * (count_of(env.get("SLURM_JOB_NUM_NODES", "")) or 1)


def visible(devices: str) -> int:
    """CUDA's list ends at the first entry that names no device, so `0,2,-1,1` is two."""
    found = set()
    for entry in devices.split(","):
        if not re.fullmatch(r"\d+|(GPU|MIG)-\S+", entry.strip()):
            break
        found.add(entry.strip())
    return len(found)


def _installed(env: Mapping[str, str]) -> int | None:
    if not (program := shutil.which("nvidia-smi", path=env.get("PATH"))):
        return None
    listing = process.run([program, "-L"], timeout=60, contain=False)
    if not listing.ok and "no devices" not in listing.output.lower():
        raise SupervisorError("nvidia-smi failed, so the number of GPUs is unknown. State it with --gpus.")
    return len(re.findall(r"^GPU[ -]", listing.output, re.MULTILINE))
