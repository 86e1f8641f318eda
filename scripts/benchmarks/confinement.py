"""What confinement adds to a turn: an agent's command and three checks. Exits 1 at a second of CPU time.

Run: scripts/bench confinement
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from supervisor.agents.protocol import Launch
from supervisor.github.access import Access
from supervisor.model.work_config import WorkConfig
from supervisor.system import process
from supervisor.system.git import Worktree
from supervisor.work.confinement.confinement import Confinement
from supervisor.work.confinement.tools import working_tools
from supervisor.work.room import Room

LIMIT = 1000
TURNS = 15
CHECKS = 3
FILES = 500
NO_GITHUB = Access("http://127.0.0.1", "lab/demo")  # No command here sends an errand.


def worktree(folder):
    (clone := folder / "clone").mkdir()
    for number in range(FILES):
        (clone / f"module_{number}.py").write_text(f"x = {number}\n")
    author = "-c user.name=Benchmark -c user.email=benchmark@example.com -c commit.gpgSign=false"
    for line in ("init", "add .", f"{author} commit -m Start", "worktree add ../clone.worktrees/task-1"):
        subprocess.run(["git", *line.split()], cwd=clone, check=True, capture_output=True)
    return Worktree.at(str(folder / "clone.worktrees/task-1"))


def clocks():
    """Elapsed time, and the CPU time of this process and its children, in milliseconds."""
    return 1000 * time.perf_counter(), 1000 * sum(os.times()[:4])


def turn(room, tree):
    started = clocks()
    for enclose in (room.agent, *[room.checks] * CHECKS):
        with enclose(Launch(("true",), dict(os.environ), tree.root)) as launch:
            done = process.run(launch.argv, cwd=launch.cwd, env=launch.env, timeout=60)
            assert done.ok, done.output
    return [now - before for now, before in zip(clocks(), started, strict=True)]


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        tree, started = worktree(Path(folder)), time.perf_counter()
        confined = Confinement(stack, working_tools(), WorkConfig(), (), (NO_GITHUB, 1), print, tree)
        once = 1000 * (time.perf_counter() - started)
        times = [(turn(Room(tree), tree), turn(confined, tree)) for _ in range(TURNS)]
    added, cpu = (statistics.median(inside[i] - plain[i] for plain, inside in times) for i in (0, 1))
    print(f"Once for a task: {once:.0f} ms")
    print(f"Added to a turn, median of {TURNS}: {cpu:.0f} ms of CPU time")
    print(f"Elapsed, at a load average of {os.getloadavg()[0]:.1f}: {added:.0f} ms")
    return int(cpu >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
