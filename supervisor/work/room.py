"""How a task's commands are enclosed. Unless they are confined, they run with all the user's rights."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from supervisor.agents.protocol import Launch
from supervisor.system.git import Worktree
from supervisor.work.ignored import is_of_tools
from supervisor.work.permissions import unlock


class Room:
    logs = ""  # a folder, in place of the usual one
    refusal = ""  # which domains the last command could not reach, in words

    def __init__(self, tree: Worktree) -> None:
        self._root = Path(tree.root)

    def explained(self, failure: str) -> str:
        """Why the last command failed. Its output is not always posted, and may not name the domain."""
        return f"{failure} {self.refusal}".strip()

    def checks(self, launch: Launch) -> AbstractContextManager[Launch]:
        """For the setup, fixers, checks, Acceptance and git's hooks."""
        return self._unlocked_after(launch)

    def agent(self, launch: Launch) -> AbstractContextManager[Launch]:
        return self._unlocked_after(launch)

    def reviewer(self, launch: Launch) -> AbstractContextManager[Launch]:
        return self._unlocked_after(launch)

    def move_planted(self) -> None:
        """Git is about to look into the submodules, and must find no repository of the agent's there."""

    def _unlock(self) -> None:
        unlock(self._root, is_of_tools)

    @contextmanager
    def _unlocked_after(self, launch: Launch) -> Iterator[Launch]:
        try:
            yield launch
        finally:
            self._unlock()
