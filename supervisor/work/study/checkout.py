"""Where an issue's runs start: a worktree of one merged commit, which no agent works in."""

import contextlib
import os
import secrets
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from supervisor.model.errors import SupervisorError
from supervisor.model.policy import Shell, StageVerdict
from supervisor.system.git import Worktree
from supervisor.turn_end import messages as gates
from supervisor.turn_end.gate import run_stages
from supervisor.turn_end.workplace import Workplace
from supervisor.work import tokens
from supervisor.work.clone import CHECKOUT_TIMEOUT, Clone
from supervisor.work.git_hooks import NO_HOOKS

_READY = "refs/worktree/ready"


def _tip(clone: Clone, pause: Callable[[int], None]) -> str:
    """A failure becomes a blocker, which a minute without the network must not cause."""
    for attempt in range(1, 7):
        with contextlib.suppress(SupervisorError):
            return clone.fetch()[0]
        pause(attempt)
    return clone.fetch()[0]


def merged_commit(clone: Clone, wanted: str, pause: Callable[[int], None]) -> tuple[str, str]:
    """`wanted` if the default branch on GitHub contains it, or else that branch's tip. Then the tip."""
    tip = _tip(clone, pause)
    # It comes from a record, and could be any text.
    is_commit = bool(wanted) and wanted.isalnum() and clone.tree.resolve(f"{wanted}^{{commit}}") == wanted
    is_merged = is_commit and clone.tree.attempt("merge-base", "--is-ancestor", wanted, tip).ok
    return wanted if is_merged else tip, tip


class Checkout:
    """It is never removed: jobs may still be queued for it, and runs leave their checkpoints there."""

    def __init__(self, clone: Clone, number: int, commit: str) -> None:
        self.clone, self.commit = clone, commit
        self.path = clone.path(number).with_name(f"runs-{number}-{commit[:10]}")
        if (tree := self._found()) is None:
            with clone.exclusive():
                if self.path.exists():  # Git no longer knows it, as after a runner has made a new clone.
                    self.path.rename(f"{self.path}.old-{secrets.token_hex(3)}")
                add = ("worktree", "add", "--quiet", "--force", "--force", "--detach", "--no-checkout")
                clone.tree.git(*add, str(self.path), commit)
            tree = Worktree.at(str(self.path))
        self.tree = replace(tree, options=NO_HOOKS, timeout=CHECKOUT_TIMEOUT)

    def _found(self) -> Worktree | None:
        return Worktree.find(str(self.path)) if (self.path / ".git").exists() else None

    def prepare(self, setup: tuple[Shell, ...]) -> str:
        """Make the tracked files those of the commit. Returns the path of a patch with what that undid, if anything."""
        if self.tree.resolve(_READY):
            return self.restore()
        self._reset()
        place = Workplace(worktree=self.tree, allowed=None, env=tokens.for_checks())
        if setup and (result := run_stages(setup, place).results[-1]).verdict is not StageVerdict.PASS:
            raise SupervisorError(gates.feedback(result))
        self._reset()
        self.tree.git("update-ref", _READY, self.commit)
        return ""

    def _reset(self) -> None:
        Path(self.tree.git_dir, "index.lock").unlink(missing_ok=True)  # of a worker that was killed
        self.tree.git("reset", "--quiet", "--hard", self.commit, env=self.clone.signed_in)
        if (self.path / ".gitmodules").exists():
            update = ("submodule", "update", "--quiet", "--init", "--recursive", "--force")
            self.tree.git(*update, env=self.clone.signed_in)

    def changes(self) -> str:
        """How the tracked files differ from the commit."""
        as_patch = ("--binary", "--no-ext-diff", "--no-textconv", "--submodule=short", "--ignore-submodules=untracked")
        return self.tree.git("diff", *as_patch, self.commit, "--")

    def restore(self) -> str:
        if not (patch := self.changes()) and self.tree.resolve("HEAD") == self.commit:
            return ""
        kept = Path(f"{self.path}.{secrets.token_hex(3)}.patch")
        kept.write_text(patch + "\n")
        self._reset()
        return str(kept)

    def others(self) -> tuple[str, ...]:
        """The clone's other worktrees."""
        lines = self.tree.git("worktree", "list", "--porcelain").splitlines()
        paths = {os.path.realpath(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")}
        return tuple(sorted(paths - {os.path.realpath(self.path)}))

    def untracked(self) -> set[str]:
        return set(self.tree.names("ls-files", "-z", "--others", "--exclude-standard"))

    def set_aside(self, names: set[str]) -> str:
        """Move untracked files out. Returns the folder that now has them."""
        folder = Path(f"{self.path}.aside-{secrets.token_hex(3)}")
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.rename(self.path / name, folder / name)
        return str(folder)
