"""How a task's commands are enclosed. Unless they are confined, they run with all the user's rights."""

from contextlib import AbstractContextManager, nullcontext

from supervisor.agents.protocol import Launch


class Room:
    logs = ""  # a folder, in place of the usual one
    refusal = ""  # which domains the last command could not reach, in words

    def explained(self, failure: str) -> str:
        """Why the last command failed. Its output is not always posted, and may not name the domain."""
        return f"{failure} {self.refusal}".strip()

    def checks(self, launch: Launch) -> AbstractContextManager[Launch]:
        """For the setup, fixers, checks, Acceptance and git's hooks."""
        return nullcontext(launch)

    def agent(self, launch: Launch) -> AbstractContextManager[Launch]:
        return nullcontext(launch)

    def reviewer(self, launch: Launch) -> AbstractContextManager[Launch]:
        return nullcontext(launch)

    def move_planted(self) -> None:
        """Git is about to look into the submodules, and must find no repository of the agent's there."""
