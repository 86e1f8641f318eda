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
from supervisor.work.room import Room
from supervisor.work.withheld import START, Withheld

# For every git command of the loop's own in a worktree.
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
HOOK_TIMEOUT = 1800.0
# A shell starts each, since git also runs a hook that has no `#!` line.
_PLAIN = '"$0" "$@" >&2'
_ON_MESSAGE = 'f=$(git rev-parse --git-path COMMIT_EDITMSG) && cat >"$f" && "$0" "$f" "$@" >&2 </dev/null && cat "$f"'
# Shows the hooks a text as the one new file of a checkout that is thrown away, and prints it as they leave it. Only
# ignored files, such as installed tools, are shared with the worktree. A hook that fails and mends it gets a second go.
_ON_TEXT = r"""
set -e
common=$1 start=$2 branch=$3 url=$4 before_commit=$5 before_push=$6 file=text-for-github.txt
own() { git -c core.hooksPath=/dev/null -c user.name=supervisor -c user.email=supervisor@localhost "$@" >&2; }
d=$(mktemp -d); trap 'cd /; rm -rf "$d"' EXIT; trap 'exit 1' INT TERM
mkdir -p "$d/git/objects/info" "$d/git/info"; echo "$common/objects" >"$d/git/objects/info/alternates"
for each in "$common"/*; do case ${each##*/} in
    HEAD|info|refs|packed-refs|reftable) cp -RL "$each" "$d/git" 2>/dev/null || : ;;
    objects|worktrees|logs|index|lfs|*.lock) ;;
    *) ln -s "$each" "$d/git" ;;
esac; done
find "$d/git/refs" -name '*.lock' -delete
GIT_LFS_SKIP_SMUDGE=1 own --git-dir="$d/git" worktree add --quiet --force -B "$branch" "$d/tree" "$start"
git ls-files -z --others --ignored --exclude-standard --directory | xargs -0 sh -c 'for f; do
    f=${f%/}; [ -e "$0/tree/$f" ] || ln -s "$PWD/$f" "$0/tree/$f" 2>/dev/null || :
    printf "\n/%s" "$f" >>"$0/git/info/exclude" # A rule such as `node_modules/` does not match a link.
done' "$d"
cd "$d/tree"; cat >"$d/text"; exec </dev/null; cp "$d/text" $file; own add --force --sparse $file
if [ -n "$before_commit" ] && ! "$before_commit" >&2; then
    ! cmp -s "$d/text" $file || exit 1
    own add --force --sparse $file; "$before_commit" >&2
fi
if [ -n "$before_push" ]; then
    own commit --quiet --no-gpg-sign --allow-empty --allow-empty-message --reuse-message="$start"
    echo "refs/heads/$branch $(git rev-parse HEAD) refs/heads/$branch $start" | "$before_push" origin "$url" >&2
fi
git cat-file blob :$file
"""


class Rejection(Result, frozen=True):
    """Its output may quote a secret, so that is for the agent alone."""


class Rejected(SupervisorError):
    def __init__(self, summary: str, output: str, log: str = "") -> None:
        super().__init__(summary)
        self.result = Rejection(StageVerdict.FAIL, summary, excerpt(output), log=log)


def hooks_folder(tree: Worktree) -> Path:
    """A `core.hooksPath` that git ignores, as Husky's is, is taken from the clone, where no agent writes."""
    named = replace(tree, options=()).attempt("config", "--path", "core.hooksPath").output.strip()
    if not named:
        return Path(tree.common, "hooks")
    own, clones = (Path(os.path.normpath(Path(root, named))) for root in (tree.root, tree.common.removesuffix("/.git")))
    is_committed = own.is_dir() and tree.resolve(f"HEAD:{os.path.normpath(named)}")
    return clones if clones.is_dir() and not is_committed else own


class Hooks:
    """Each raises Rejected if the hook fails, and does nothing if there is none."""

    def __init__(self, place: Workplace, room: Room) -> None:
        self._place, self._tree, self._room = place, place.worktree, room

    def has(self, *names: str) -> bool:
        folder = hooks_folder(self._tree)
        return any((folder / name).is_file() and os.access(folder / name, os.X_OK) for name in names)

    def after_checkout(self, head: str) -> None:
        self._run("post-checkout", _PLAIN, ("0" * len(head), head, "1"), head)

    def before_commit(self, tree: str) -> None:
        self._run("pre-commit", _PLAIN, (), tree)

    def message(self, text: str, tree: str) -> str:
        """The commit's message, as the hooks leave it."""
        for name, args in (("prepare-commit-msg", ("message",)), ("commit-msg", ())):
            text = self._run(name, _ON_MESSAGE, args, tree, text) or text
        return text

    def before_push(self, local: str, commit: str, remote: str, pushed: str) -> None:
        line = f"{local} {commit} {remote} {pushed or '0' * len(commit)}\n"
        self._run("pre-push", _PLAIN, ("origin", self._url()), commit, line)

    def on_text(self, text: str) -> None:
        """`pre-commit` and `pre-push` must pass the text, and change no more than its white space."""
        hooks = [str(hooks_folder(self._tree) / name) * self.has(name) for name in ("pre-commit", "pre-push")]
        if not any(hooks):
            return
        branch = self._tree.branch().removeprefix("refs/heads/").replace("HEAD", "text")
        argv = ("sh", "-c", _ON_TEXT, "sh", self._tree.common, self._tree.resolve(START), branch, self._url(), *hooks)
        lines = (line.rstrip() for line in text.encode(errors="replace").decode().strip().split("\n"))
        done, log = self._start(argv, {}, tidy := "".join(f"{line}\n" for line in lines))
        if not done.ok or "".join(done.output.split()) != "".join(tidy.split()):
            raise Rejected("The repository's hooks did not pass the text.", done.cannot_start or done.errors, log)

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
            if script is _ON_MESSAGE:
                Withheld(self._tree).add(stdin)
            elif name != "post-checkout":
                Withheld(self._tree).add_work(staged)
            how = "timed out" if done.timed_out else "failed"
            raise Rejected(
                self._room.explained(f"The repository's `{name}` hook {how}."), done.cannot_start or done.errors, log
            )
        return done.output
