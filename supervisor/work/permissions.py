"""A command can leave files that their owner cannot read, move or remove, as Go and Bazel do."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path


def unlock(path: Path, is_skipped: Callable[[Path], bool] = lambda _: False) -> None:
    """Let the owner read each file, and change each folder. Git stores neither right, and no link is followed."""
    waiting = [str(path)]
    while waiting:
        with contextlib.suppress(OSError):
            mode = os.lstat(name := waiting.pop()).st_mode
            needed = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR if stat.S_ISREG(mode) else 0
            if mode & needed != needed:
                os.chmod(name, stat.S_IMODE(mode) | needed)
            if stat.S_ISDIR(mode) and (name == str(path) or not is_skipped(Path(name))):
                waiting += [f"{name}/{each}" for each in os.listdir(name)]
