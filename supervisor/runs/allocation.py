"""The GPUs of the Slurm job that a launcher is inside."""

import re
import shutil
from collections.abc import Mapping

from msgspec import Struct

from supervisor.system import process


class Allocation(Struct, frozen=True):
    """`spans_nodes` says that the launcher stands for other nodes too, of which this node's variables say nothing."""

    gpus: float
    spans_nodes: bool = False


def allocation(env: Mapping[str, str]) -> Allocation | None:
    on_node, nodes = _on_node(env), count_of(env.get("SLURM_JOB_NUM_NODES", "")) or 1
    # Under srun each task has a launcher of its own. In a batch script or `srun --pty`, one stands for them all.
    if on_node and "SLURM_STEP_GPUS" in env and "SLURM_PTY_PORT" not in env:
        return Allocation(count_of(env.get("SLURM_GPUS_PER_TASK", "")) or on_node / _tasks_here(env))
    total = (_from_squeue(env) if nodes > 1 or not on_node else None) or _from_variables(env, on_node, nodes)
    return None if total is None else Allocation(total, nodes > 1 or total > (on_node or total))


def _from_squeue(env: Mapping[str, str]) -> int | None:
    """The variables give what was asked for, which `--exclusive` exceeds. Under salloc, `--gres` leaves none."""
    if "SLURM_JOB_ID" not in env or not (program := shutil.which("squeue", path=env.get("PATH"))):
        return None
    argv = [program, "--noheader", f"--jobs={env['SLURM_JOB_ID']}", "--Format=tres-alloc:1000"]
    listing = process.run(argv, timeout=60, contain=False)
    return max(map(int, re.findall(r"gres/gpu=(\d+)", listing.output)), default=None)


def _from_variables(env: Mapping[str, str], on_node: int | None, nodes: int) -> int | None:
    total, per_task, tasks, per_node = (
        count_of(env.get(f"SLURM_{name}", "")) for name in ("GPUS", "GPUS_PER_TASK", "NTASKS", "GPUS_PER_NODE")
    )
    # Nodes may have unequal numbers of tasks, and so of GPUs.
    if per_task and tasks and on_node == per_task * _tasks_here(env):
        return max(per_task * tasks, total or 0)
    return max((on_node or per_node or 0) * nodes, total or 0) or total


def count_of(request: str) -> int | None:
    """The GPUs in Slurm's `2`, `a100:2` or `a100:2,v100:1`."""
    counts = [part.rpartition(":")[2] for part in request.split(",")]
    return sum(map(int, counts)) if all(count.isdecimal() for count in counts) else None


def _on_node(env: Mapping[str, str]) -> int | None:
    listed = env.get("SLURM_STEP_GPUS") or env.get("SLURM_JOB_GPUS")
    return count_of(env.get("SLURM_GPUS_ON_NODE", "")) or (len(listed.split(",")) if listed else None)


def _tasks_here(env: Mapping[str, str]) -> int:
    """The step's tasks on this node. Slurm lists them for each node, as in `2(x3),1`."""
    listed = env.get("SLURM_STEP_TASKS_PER_NODE") or env.get("SLURM_TASKS_PER_NODE", "")
    counts = [int(each) for each, times in re.findall(r"(\d+)(?:\(x(\d+)\))?", listed) for _ in range(int(times or 1))]
    if counts:
        return counts[min(count_of(env.get("SLURM_NODEID", "")) or 0, len(counts) - 1)] or 1
    tasks, nodes = (count_of(env.get(f"SLURM_{name}", "")) or 1 for name in ("NTASKS", "JOB_NUM_NODES"))
    return count_of(env.get("SLURM_NTASKS_PER_NODE", "")) or max(1, tasks // nodes)
