"""A task's branch in its worktree.

Between turns, HEAD is the commit that the work started from, and unfinished work lies in the files. Whatever an agent
commits is folded back into the files, so that only commits that passed the checks are ever on the branch.
"""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from supervisor.model.errors import SupervisorError
from supervisor.model.work import branch_of
from supervisor.system import git
from supervisor.system.git import WHOLE_DIFF, Worktree
from supervisor.turn_end.workplace import Workplace
from supervisor.work import authorship, prompts, submodules, tokens
from supervisor.work.clone import Clone
from supervisor.work.folded import FoldedTrailers
from supervisor.work.git_hooks import Hooks, Rejected
from supervisor.work.ignored import IgnoredFiles
from supervisor.work.room import Room
from supervisor.work.screen import Screen
from supervisor.work.withheld import PARKED, START

# It is set from when a hook rejects the work until a push succeeds.
_REJECTED = "refs/worktree/rejected"
_DECLINED = re.compile(r"pre-receive hook declined|GITHUB PUSH PROTECTION")
_PATHS = ("--pathspec-from-file=-", "--pathspec-file-nul")


def set_aside_ref(number: int, commit: str) -> str:
    return f"refs/supervisor/set-aside/{number}-{commit[:7]}"


class Branch:
    """`base` and `pushed` are the heads of the default branch and of this one on GitHub, as of the last `fetch`."""

    def __init__(
        self, clone: Clone, number: int, name: str, login: str, room: Callable[[Worktree], Room] = Room
    ) -> None:
        self.clone, self.number, self.name, self.login = clone, number, name, login
        # An adopted branch keeps its name on GitHub alone, since the clone may have it checked out.
        self._local = f"refs/heads/{branch_of(number)}"
        self._parking = f"refs/supervisor/unfinished/{number}"
        self.fetch()
        self.tree = clone.worktree(number, branch_of(number), self.pushed or self.base)
        self.room = room(self.tree)
        env, enclose = tokens.for_checks(), self.room.checks
        place = Workplace(worktree=self.tree, allowed=None, env=env, enclose=enclose, logs=self.room.logs)
        self.hooks = Hooks(place, self.room)
        self.start, self.screen = self.tree.resolve(START), Screen(self.tree, self.base)
        self.trailers = FoldedTrailers(self.tree)
        self._trees: dict[str, str] = {}
        self.offered = ""  # the files, as they were last parked or rejected
        self._vetted = ""  # the last commit that the `pre-push` hook passed
        if not self.start:
            self._begin()
        elif self._parked not in ("", shared := self.tree.resolve(PARKED)):
            self._meet_parked(shared)

    def fetch(self) -> None:
        self.base, self.pushed, self._parked = self.clone.fetch(f"refs/heads/{self.name}", self._parking)

    def _begin(self) -> None:
        """In a new worktree, take up the work that another machine left unfinished."""
        if not self._take_up_parked():
            self._keep(self._parked)
            self.reset(self.pushed or self.base)

    def _meet_parked(self, shared: str) -> None:
        """Another machine has had the task since. Its work is taken up, or set aside if there is other work here."""
        own = self.tree.snapshot()
        if own == self.tree_of(self._parked):
            return
        has_nothing_new = own in (self.tree_of(self.start), shared and self.tree_of(shared))
        if has_nothing_new and self._take_up_parked():
            self._keep(shared)
        else:
            self._keep(self._parked)

    def _take_up_parked(self) -> bool:
        """False if there is none, or if a push has overtaken it."""
        parent = self.tree.resolve(f"{self._parked}^") if self._parked else ""
        if not (parent and (parent == self.pushed or (not self.pushed and self._contains(self.base, parent)))):
            return False
        self._check_out(self._parked)
        self._start_from(parent)
        self.tree.git("update-ref", PARKED, self._parked)
        return True

    def _keep(self, commit: str) -> str:
        """Returns the ref of the clone's that now holds the commit."""
        if commit:
            self.tree.git("update-ref", ref := set_aside_ref(self.number, commit), commit)
        return commit and ref

    def _start_from(self, commit: str) -> None:
        self.tree.git("update-ref", START, commit)
        self.start = commit

    @property
    def head(self) -> str:
        return self.tree.resolve("HEAD")

    @property
    def merging(self) -> str:
        return self.tree.resolve("MERGE_HEAD") if Path(self.tree.git_dir, "MERGE_HEAD").exists() else ""

    def tree_of(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.tree.resolve(f"{commit}^{{tree}}")
        return self._trees[commit]

    def fork_point(self) -> str:
        """The commit of the default branch that the PR's diff will start from."""
        return self.tree.git("merge-base", self.merging or "HEAD", self.base)

    def is_unfinished(self) -> bool:
        return bool(self.merging) or self.tree.snapshot() != self.tree_of(self.start)

    def _contains(self, commit: str, ancestor: str) -> bool:
        return self.tree.attempt("merge-base", "--is-ancestor", ancestor, commit).ok

    def _check_out(self, commit: str) -> None:
        """Files too big for a snapshot stay, since nothing else holds them."""
        self.tree.git("symbolic-ref", "HEAD", self._local)
        with IgnoredFiles(self.tree).spared():
            self.clone.remote("reset", "--quiet", "--hard", commit, within=self.tree)  # It downloads LFS objects.
            big = ["--exclude=/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in self.tree.left_out()]
            self.tree.git("clean", "--quiet", "--force", "-d", *big)
        self._follow_submodules()

    def _follow_submodules(self) -> None:
        """One that cannot be fetched stays empty. Only addresses that the default branch gives are fetched from."""
        self.room.move_planted()
        if not Path(self.tree.root, ".gitmodules").exists():
            return
        submodules.save_work(self.tree, self._identity())
        is_approved = not self.tree.attempt("diff", "--name-only", self.base, "--", ".gitmodules").output
        update = ("submodule", "update", "--quiet", "--recursive", "--init" if is_approved else "--no-fetch")
        for path in submodules.pinned(self.tree):
            done = self.tree.attempt("--literal-pathspecs", *update, "--", path, env=self.clone.signed_in)
            # Left at another commit, it would pass for the agent's change.
            if not done.ok and self.tree.attempt("submodule", "status", "--", path).output.startswith("+"):
                raise git.remote_failure("submodule update", done)

    def reset(self, commit: str) -> None:
        self._check_out(commit)
        self._start_from(commit)

    def catch_up(self) -> str:
        """Follow GitHub. Unfinished work that someone's push has overtaken is set aside, under the ref returned."""
        self.fold()
        if self.start == (target := self.pushed or self.base):
            return ""
        unfinished = self.is_unfinished()
        if unfinished and not self.pushed and self._contains(self.base, self.start):
            self._carry_over()
            return ""
        return self.set_aside(target)

    def set_aside(self, target: str) -> str:
        """Go to a commit. Unfinished work that differs from it is kept in the clone, under the ref returned."""
        is_unique = self.is_unfinished() and (tree := self.tree.snapshot()) != self.tree_of(target)
        aside = self._keep(self._commit(tree, "Unfinished work")) if is_unique else ""
        self.reset(target)
        self.trailers.forget()
        return aside

    def _carry_over(self) -> None:
        """Put unfinished work on the newest default branch, which may mend what stopped it. Not if that conflicts."""
        work = self._commit(self.tree.snapshot(), "Unfinished work")
        if tree := self._merged_tree(work):
            self._check_out(self.tree.git("commit-tree", "-p", self.base, tree, stdin="Carried", env=self._identity()))
            self._start_from(self.base)
            self.fold()

    def _merged_tree(self, commit: str) -> str:
        """The commit with the default branch merged in. Empty if that conflicts."""
        merged = self.tree.attempt("merge-tree", "--write-tree", commit, self.base)
        return merged.output.strip() if merged.ok else ""

    def fold(self, keeps_trailers: bool = True) -> None:
        """Undo an agent's commits and switches of branch, and keep its files. A merge or rebase stays a merge."""
        self._reveal()
        start, head = self.start, self.head
        if head == start and self.tree.branch() == self._local:
            return
        if keeps_trailers:
            self.trailers.collect(head, start, self.base)
        merged = self.merging or self.tree.attempt("merge-base", head, self.base).output.strip()
        self.tree.attempt("rebase", "--quit")
        if merged and not self._contains(start, merged):
            Path(self.tree.git_dir, "MERGE_HEAD").write_text(f"{merged}\n")
        self.tree.git("update-ref", self._local, start)
        self.tree.git("symbolic-ref", "HEAD", self._local)

    def _reveal(self) -> None:
        """The checks would see an edit that git was told to overlook, and the Scope and the commit would not."""
        if hidden := self.tree.overlooked():
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                self.tree.git("update-index", flag, "-z", "--stdin", stdin="\0".join(hidden) + "\0")

    def merge_base_branch(self) -> list[str]:
        """Start merging the default branch in, unless that is under way. Returns the paths that conflict."""
        if not self.merging:
            self.reset(self.start)
            env = self._identity() | self.clone.signed_in
            done = self.tree.attempt("merge", "--no-commit", "--no-ff", self.base, env=env)
            if not done.ok and not self.merging:
                raise git.failure("merge", done)
            self._follow_submodules()
        return self.tree.names("diff", "-z", "--name-only", "--diff-filter=U")

    @contextlib.contextmanager
    def as_updated(self) -> Iterator[None]:
        """Meanwhile the branch has the default branch merged in, on this machine alone. Not if that conflicts."""
        head = self.start
        if tree := self._merged_tree(head):
            update = ("commit-tree", "-p", head, "-p", self.base, tree)
            self.reset(self.tree.git(*update, stdin="Update", env=self._identity()))
        try:
            yield
        finally:
            self.reset(head)

    def with_markers(self, tree: str) -> list[str]:
        """The files to which the change adds conflict markers."""
        # `conflict-marker-size` sets their length. Short ones are known by the name that git puts after them.
        markers = f"^((<{{7,}}|>{{7,}}) |<+ HEAD|>+ {self.merging})"
        marked = (*WHOLE_DIFF, "-z", "--name-only", "--no-textconv", "--pickaxe-regex", f"-S{markers}")
        return self.tree.names(*marked, self.fork_point(), tree) if self.merging else []

    def restore(self, now: str, tree: str, paths: list[str] | None = None) -> None:
        """Put files, which now match the tree `now`, back as they are in `tree`."""
        paths = self.tree.changed(now, tree) if paths is None else paths
        if paths:
            with self.tree.scratch_index() as env:
                self.tree.git("read-tree", now, env=env)
                restore = ("--literal-pathspecs", "restore", f"--source={tree}", "--worktree", *_PATHS)
                self.tree.git(*restore, stdin="\0".join(paths), env=env)

    def _identity(self) -> dict[str, str]:
        return authorship.identity(self.tree, self.login)

    def _commit(self, tree: str, message: str, at: float | None = None) -> str:
        parents = [part for parent in (self.start, self.merging) if parent for part in ("-p", parent)]
        signs = authorship.is_set(self.tree, "commit.gpgSign")
        env = self._identity() | ({"GIT_COMMITTER_DATE": f"{at:.0f} +0000"} if at else {})
        return self.tree.git("commit-tree", *parents, *["-S"] * signs, tree, stdin=message, env=env)

    def empty_commits(self, since: float) -> int:
        """How many commits at the end of the branch, made since then, change nothing."""
        rows = [line.split() for line in self.tree.git("log", "--first-parent", "-9", "--format=%T %ct").splitlines()]
        empty = [tree == before and int(at) >= since for (tree, at), (before, _) in itertools.pairwise(rows)]
        return [*empty, False].index(False)

    def commit(self, tree: str, message: str, at: float | None = None, has_new_title: bool = False) -> str:
        """Commit exactly this tree, or raise Rejected. The `pre-commit` hook could change it, so that is a check."""
        try:
            message = self._worded(message, tree)
        except Rejected:
            if has_new_title or (tree != self.tree_of(self.start) and not self.merging):
                raise
            # No agent words an empty commit or a merge, and the hook has passed the last message.
            message = self._worded(self.tree.git("log", "-1", "--format=%B", self.start), tree)
        commit = self._commit(tree, message, at)
        self._vet(commit)
        self.tree.git("reset", "--quiet", "--mixed", commit)
        return commit

    def _worded(self, message: str, tree: str) -> str:
        return self.hooks.message(authorship.signed_off(self.tree, message, self.base, self._identity()), tree)

    def try_push(self, tree: str) -> None:
        """Raises Rejected if `pre-push` would not pass a commit of this tree that is worded as the last one is."""
        self._vet(self._commit(tree, self.tree.git("log", "-1", "--format=%B", self.start)))

    def _vet(self, commit: str) -> None:
        """Run the `pre-push` hook. Some look at HEAD and not at their input, so the commit is HEAD meanwhile."""
        if commit == self._vetted or not self.hooks.has("pre-push"):
            return
        head, files = self.head, self.tree.snapshot()
        self.tree.git("update-ref", self._local, commit)
        try:
            self.hooks.before_push(self._local, commit, f"refs/heads/{self.name}", self.pushed)
            self._vetted = commit
        finally:
            self.tree.git("update-ref", self._local, head)
            self.restore(self.tree.snapshot(), files)

    def in_lfs(self, paths: list[str]) -> list[str]:
        """Those that Git LFS stores. An `:(attr:…)` pathspec would miss the files of an untracked folder."""
        if not (paths and self.tree.attempt("config", "filter.lfs.clean").ok):
            return []
        said = self.tree.git("check-attr", "-z", "--stdin", "filter", stdin="\0".join(paths)).split("\0")
        return [path for path, value in zip(said[::3], said[2::3], strict=False) if value == "lfs"]

    def _send(self, commit: str, refspec: str) -> None:
        """The one way by which content leaves this machine."""
        self._vet(commit)
        if self.in_lfs(self.tree.names("ls-tree", "-r", "-z", "--name-only", commit)):
            self.clone.remote("lfs", "push", "origin", commit, within=self.tree)
        push = ("push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "origin", refspec)
        done = self.tree.attempt(*push, env=self.clone.signed_in)
        if _DECLINED.search(done.errors):
            message = self.tree.git("log", "-1", "--format=%B", commit)
            self.screen.withheld.add_rejection(commit, f"{done.errors}\n{message}", is_declined=True)
            raise Rejected(prompts.PUSH_DECLINED, done.errors)
        if not done.ok:
            raise git.remote_failure("push", done)

    @property
    def is_held_back(self) -> bool:
        return bool(self.tree.resolve(_REJECTED))

    def hold_back(self) -> None:
        """After a hook's rejection, the work is unfinished again, and stays on this machine."""
        self.tree.git("update-ref", _REJECTED, self.start)
        self.fold(keeps_trailers=False)
        self.offered = self.tree.snapshot()

    def push(self) -> bool:
        """Push HEAD, never by force. False if someone else has pushed first."""
        head = self.head
        try:
            self._send(head, f"{head}:refs/heads/{self.name}")
        except SupervisorError:
            before = self.pushed
            self.fetch()
            if self.pushed != head:
                if self.pushed == before:
                    raise
                return False
        self._start_from(head)
        self.pushed, self.offered = head, ""
        self.tree.git("update-ref", "-d", _REJECTED)
        if self._parked:
            self._delete(self._parking, self._parked)
            self._parked = ""
        return True

    def park(self, tree: str) -> None:
        """Keep unfinished work on GitHub for another machine, under a ref that is no branch and starts no CI."""
        commit = self._commit(tree, "Unfinished work")
        self._send(commit, f"+{commit}:{self._parking}")
        self.tree.git("update-ref", PARKED, commit)

    def delete_pushed(self) -> None:
        """For a branch whose PR is closed, from which GitHub can restore it."""
        self._delete(f"refs/heads/{self.name}", self.pushed)
        self._keep(self._parked)
        self._delete(self._parking, self._parked)

    def _delete(self, ref: str, commit: str) -> None:
        if commit:
            # GitHub may have deleted it already, or a rule may forbid it.
            with contextlib.suppress(SupervisorError):
                self.clone.remote(
                    "push", "--quiet", "--no-verify", f"--force-with-lease={ref}:{commit}", "origin", f":{ref}"
                )
