"""Sharing out GPUs among runs that go side by side."""

import math
from collections.abc import Mapping, Sequence

from supervisor.model.errors import SupervisorError
from supervisor.parsing.escape import one_line
from supervisor.runs.gpus import keeps_to_its_devices, visible
from supervisor.runs.programs import VISIBLE

_HIP = "HIP_VISIBLE_DEVICES"  # ROCm reads CUDA's variable, unless this one is set


def are_devices(names: Sequence[str]) -> bool:
    return visible(",".join(names)) == len(names)


class Devices:
    """With no GPUs to share out, each run sees what the launcher sees."""

    def __init__(self, given: Sequence[str], jobs: int | None, gpus: float | None, env: Mapping[str, str]) -> None:
        self._env, self._is_given = env, bool(given)
        seen = [name.strip() for name in env.get(_HIP, env.get(VISIBLE, "")).split(",")]
        is_enough = jobs is not None and 1 < jobs <= len(seen) and are_devices(seen)
        self.all = tuple(given or (seen if is_enough else ()))
        self.jobs = jobs or len(self.all) or 1
        self._free = list(self.all)
        self._usual = len(self.all) // self.jobs if gpus is None else gpus
        if self.all and gpus is None and not self._usual:
            raise SupervisorError(f"--jobs {jobs} needs a device for each job, and --devices names {len(self.all)}.")

    def need(self, line: str, gpus: float | None) -> float | None:
        """How many GPUs the line's run gets from here. None if it is left to see what it will."""
        if not self.all:
            return None
        need = self._usual if gpus is None else gpus
        if not keeps_to_its_devices(line):
            problem = "chooses its own GPUs, or runs where --devices does not reach. Change it, or leave out --devices"
        elif need > len(self.all):
            problem = f"needs {need:g} GPUs, and --devices names {len(self.all)}"
        else:
            return need
        if self._is_given:
            raise SupervisorError(f"`{one_line(line)}` {problem}.")
        return None

    def has_room(self, need: float | None) -> bool:
        return math.ceil(need or 0) <= len(self._free)

    def take(self, need: float | None) -> tuple[list[str], dict[str, str]]:
        """Devices for one run, and its environment."""
        count = math.ceil(need or 0)
        taken, self._free = self._free[:count], self._free[count:]
        names = [name for name in (VISIBLE, _HIP) if need is not None and (name == VISIBLE or name in self._env)]
        return taken, {**self._env, **dict.fromkeys(names, ",".join(taken))}

    def give_back(self, taken: Sequence[str]) -> None:
        self._free = [name for name in self.all if name in self._free or name in taken]
