"""What an agent's own commits say that must outlive their folding: co-authors, sign-offs and breaking changes."""

from pathlib import Path

import msgspec

from supervisor.model.trailers import Trailer
from supervisor.parsing.trailers import trailers_of
from supervisor.system.files import write_whole
from supervisor.system.git import Worktree
from supervisor.wording.merge_message import trailer_text


class FoldedTrailers:
    """They wait in the worktree's git directory for the loop's next commit, which may be several turns away."""

    def __init__(self, tree: Worktree) -> None:
        self._tree, self._path = tree, Path(tree.git_dir, "supervisor-trailers")

    def collect(self, tip: str, *earlier: str, env: dict[str, str] | None = None) -> None:
        """From the commits up to `tip`, less those that `earlier` holds."""
        log = ("log", "--no-merges", "--no-show-signature", "--reverse", "--format=%B%x00", tip, "--not", *earlier)
        messages = self._tree.attempt(*log, "--", env=env or {}).output.split("\0")
        if found := [trailer for message in messages for trailer in trailers_of(message.strip())]:
            write_whole(self._path, msgspec.json.encode([*self._read(), *found]))

    def take(self) -> str:
        """As the last paragraphs of a message. They are then forgotten."""
        text = trailer_text(self._read())
        self.forget()
        return text

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    def _read(self) -> list[Trailer]:
        return msgspec.json.decode(self._path.read_bytes(), type=list[Trailer]) if self._path.exists() else []
