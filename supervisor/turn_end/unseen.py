"""What a snapshot misses: files that git is told to overlook, big new files, and the insides of other repositories."""

import hashlib
import os
from collections.abc import Iterator

from supervisor.system import git
from supervisor.system.git import BIG, Worktree

STATUS = ("--no-optional-locks", "status", "-z", "--porcelain=v2", "--branch", "--no-renames", "--untracked-files=all")
FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}  # by the first letter of a line of that status


def unseen_state(worktree: Worktree) -> str:
    """A name that changes when any of those does. It is empty if there are none."""
    facts: list[object] = []
    for entry in worktree.names("ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"):
        if entry[0] == "?":
            path = os.path.join(worktree.root, entry[2:])
            if path.endswith("/") or _size_and_time(path)[0] > BIG:
                facts += _state_of(path)
        elif entry[0] != "H" or entry.startswith("H 160000"):  # marked in some way, or a submodule
            facts += _state_of(os.path.join(worktree.root, entry.partition("\t")[2]))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16] if facts else ""


def _state_of(path: str) -> Iterator[object]:
    if os.path.islink(path) or not os.path.exists(os.path.join(path, ".git")):
        yield path, _size_and_time(path)
        return
    done = git.run(path, *STATUS, "--ignore-submodules=none", env=git.plain_environment())
    yield path, done.output if done.ok else os.urandom(8)  # What cannot be read may have changed.
    for line in done.output.split("\0"):
        if fields := FIELDS_BEFORE_PATH.get(line[:1]):
            yield from _state_of(os.path.join(path, line.split(" ", fields)[-1]))


def _size_and_time(path: str) -> tuple[int, int]:
    try:
        found = os.lstat(path)
    except OSError:
        return 0, 0
    return found.st_size, found.st_ctime_ns
