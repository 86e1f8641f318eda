"""The repository's git hooks. They can run the agent's code, so the loop starts them, as it does a check."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from supervisor.agents.protocol import Launch
from supervisor.model.errors import SupervisorError
from supervisor.model.policy import Result, StageVerdict
from supervisor.parsing.command_output import excerpt
from supervisor.system import process
from supervisor.system.git import Worktree
from supervisor.turn_end.workplace import Workplace
from supervisor.work import prompts
from supervisor.work.room import Room
from supervisor.work.withheld import Withheld

# For every git command of the loop's own in a worktree.
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
HOOK_TIMEOUT = 1800.0
# A shell starts each, since git also runs a hook that has no `#!` line.
_PLAIN = '"$0" "$@" >&2'
# The list is made beside the hook, since a confined one has an index that is thrown away.
_ON_INDEX = '"$0" >&2 && git diff-index --cached -z --raw "$1" --'
_ON_MESSAGE = 'f=$(git rev-parse --git-path COMMIT_EDITMSG) && cat >"$f" && "$0" "$f" "$@" >&2 </dev/null && cat "$f"'


class Rejection(Result, frozen=True):
    """Its output may quote a secret, so that is for the agent alone."""

    hook: str = ""  # the one that failed


class Rejected(SupervisorError):
    def __init__(self, summary: str, output: str, log: str = "", hook: str = "") -> None:
        super().__init__(summary)
        self.result = Rejection(StageVerdict.FAIL, summary, excerpt(output), log=log, hook=hook)


def hooks_folder(tree: Worktree) -> Path:
    """A `core.hooksPath` that git ignores, as Husky's is, is taken from the clone, where no agent writes."""
    named = replace(tree, options=()).attempt("config", "--path", "core.hooksPath").output.strip()
    if not named:
        return Path(tree.common, "hooks")
    own, clones = (Path(os.path.normpath(Path(root, named))) for root in (tree.root, tree.common.removesuffix("/.git")))
    is_committed = own.is_dir() and tree.resolve(f"HEAD:{os.path.normpath(named)}")
    return clones if clones.is_dir() and not is_committed else own


def has_hook(tree: Worktree, *names: str) -> bool:
    folder = hooks_folder(tree)
    return any((folder / name).is_file() and os.access(folder / name, os.X_OK) for name in names)


class Hooks:
    """Each raises Rejected if the hook fails, and does nothing if there is none."""

    def __init__(self, place: Workplace, room: Room) -> None:
        self._place, self._tree, self._room = place, place.worktree, room

    def has(self, *names: str) -> bool:
        return has_hook(self._tree, *names)

    def after_checkout(self, head: str) -> None:
        self._run("post-checkout", _PLAIN, ("0" * len(head), head, "1"), head)

    def before_commit(self, tree: str) -> list[str]:
        """Returns the files that the hook added to the commit, or removed from it.

        A commit is made from the files, so what the hook takes out of the index alone counts as rejected.
        """
        raw = self._run("pre-commit", _ON_INDEX, (tree,), tree).split("\0")[:-1]
        entries = zip(map(str.split, raw[::2]), raw[1::2], strict=True)
        kinds = {path: kind for (_, _, old, new, kind), path in entries if old != new}
        rewritten = self._tree.changed(tree, self._tree.snapshot()) if kinds else []
        if unstaged := [
            path
            for path, kind in kinds.items()
            if (kind == "D" and os.path.isfile(f"{self._tree.root}/{path}")) or (kind != "A" and path not in rewritten)
        ]:
            Withheld(self._tree).add_rejection(tree, "")
            raise Rejected(prompts.UNSTAGED, prompts.take_out(unstaged))
        return [path for path, kind in kinds.items() if kind in "AD"]

    def message(self, text: str, tree: str) -> str:
        """The commit's message, as the hooks leave it."""
        for name, args in (("prepare-commit-msg", ("message",)), ("commit-msg", ())):
            text = self._run(name, _ON_MESSAGE, args, tree, text) or text
        return text

    def before_push(self, local: str, commit: str, remote: str, pushed: str) -> None:
        line = f"{local} {commit} {remote} {pushed or '0' * len(commit)}\n"
        self._run("pre-push", _PLAIN, ("origin", self._url()), commit, line)

    def _url(self) -> str:
        return re.sub(r"(?<=://)[^/]*@", "", self._tree.git("remote", "get-url", "--push", "origin"))

    def _start(self, argv: tuple[str, ...], env: dict[str, str], stdin: str) -> tuple[process.Finished, str]:
        """How it ended, and its log."""
        # The loop uploads LFS objects itself, since a hook has no token.
        env, log = (
            self._place.environment() | env | {"GIT_EDITOR": ":", "GIT_LFS_SKIP_PUSH": "1"},
            self._place.new_log(),
        )
        with self._place.enclose(Launch(argv, env, self._tree.root)) as launch:
            return process.run(
                launch.argv, cwd=launch.cwd, env=launch.env, stdin=stdin, timeout=HOOK_TIMEOUT, log=log, split=True
            ), log

    def _run(self, name: str, script: str, args: tuple[str, ...], staged: str, stdin: str = "") -> str:
        if not self.has(name):
            return ""
        with self._tree.scratch_index(copy=True) as index:
            self._tree.git("reset", "--quiet", staged, "--", ".", env=index)
            done, log = self._start(("sh", "-c", script, str(hooks_folder(self._tree) / name), *args), index, stdin)
        if not done.ok:
            if name != "post-checkout":
                Withheld(self._tree).add_rejection(staged, f"{done.errors}\n{stdin * (script is _ON_MESSAGE)}")
            how = "timed out" if done.timed_out else "failed"
            summary = self._room.explained(f"The repository's `{name}` hook {how}.")
            raise Rejected(summary, done.cannot_start or done.errors, log, name)
        return done.output
