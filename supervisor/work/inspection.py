"""What stands between an agent's turn and a commit: a real change, the Scope, the fixers, the checks and Acceptance."""

import contextlib
import os
import shutil
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from supervisor.model.errors import SupervisorError
from supervisor.model.policy import Result, Shell, StageVerdict
from supervisor.model.work import Checks, Situation
from supervisor.rules.work import approved_of, scope_breaches
from supervisor.system.git import Worktree
from supervisor.turn_end import messages as gates
from supervisor.turn_end.gate import run_stages
from supervisor.turn_end.workplace import Workplace
from supervisor.work import messages as say
from supervisor.work import prompts, submodules
from supervisor.work.agents import shell_line
from supervisor.work.branch import Branch
from supervisor.work.git_hooks import Rejected
from supervisor.work.ignored import IgnoredFiles

ACCEPTANCE_TIMEOUT = 1800.0


def check_steps(checks: Checks, found: Situation) -> list[Shell]:
    return [*checks.checks, *(shell_line(line, ACCEPTANCE_TIMEOUT) for line in approved_of(found).acceptance)]


def require_tools(checks: Checks) -> None:
    """Find a missing program before a turn is spent. One that the setup may install has to wait until then."""
    for step in checks.setup or (*checks.fixers, *checks.checks):
        words = [word for word in step.argv[1:] if "=" not in word] if step.argv[0] == "env" else []
        program = words[0] if words and not words[0].startswith("-") else step.argv[0]
        if "/" not in program and not shutil.which(program):
            raise SupervisorError(say.tool_missing(program))


def in_scope(found: Situation, paths: list[str]) -> set[str]:
    return set(paths) - {path for reason in scope_breaches(found, paths) for path in reason.items}


def track_big_lfs_files(branch: Branch, found: Situation) -> None:
    """A snapshot leaves big untracked files out, but LFS is there for them."""
    files = [path for path in branch.tree.left_out() if not path.endswith("/")]
    _track(branch.tree, in_scope(found, branch.in_lfs(files)))


def _track(tree: Worktree, paths: Collection[str]) -> None:
    if paths:
        tree.git("--literal-pathspecs", "add", "--force", "--intent-to-add", "--", *paths)


class Inspection:
    def __init__(self, branch: Branch, found: Situation, checks: Checks, place: Workplace) -> None:
        self.branch, self.found, self.checks, self.place = branch, found, checks, place
        self.files, self.ignored = branch.tree, IgnoredFiles(branch.tree)

    def set_up(self) -> None:
        """Only what git ignores is left of it, since the rest would pass for the agent's change."""
        self.ignored.put_back()
        if not (self.checks.setup or self.branch.hooks.has("post-checkout")):
            return
        before = self.files.snapshot()
        with self.ignored.hidden():
            # As in git, the hook cannot undo the checkout.
            with submodules.left_as_found(self.files, self.branch.room.move_planted), contextlib.suppress(Rejected):
                self.branch.hooks.after_checkout(self.branch.start)
            result = self._run(self.checks.setup)
            self.branch.restore(self.files.snapshot(), before)
        if result.verdict is StageVerdict.FAIL:
            raise SupervisorError(self.branch.screen.to_post(gates.feedback(result)))

    def of_work(self) -> Result:
        """Judge the commit that the files would make. On a pass they are exactly what was checked."""
        track_big_lfs_files(self.branch, self.found)
        left_out = self.ignored.of_agent()
        if left_out and self.ignored.were_altered():
            self.set_up()
        with self.ignored.hidden():
            result = self._of_files()
        if left_out and result.verdict is StageVerdict.FAIL:
            return replace(result, output=f"{result.output}\n\n{prompts.ignored_files(left_out)}".strip())
        return result

    def finds_no_change(self) -> bool:
        return self._is_start(self.files.snapshot())

    def ignored_in_scope(self) -> list[str]:
        return sorted(in_scope(self.found, self.ignored.of_agent()))

    def _of_files(self) -> Result:
        written = self.files.snapshot()
        if fault := self._fault(written):
            return Result(StageVerdict.FAIL, fault)
        if self.checks.fixers:
            fixed = self._run(self.checks.fixers)
            self._keep_rewrites(written)
            if fixed.verdict is StageVerdict.FAIL:
                return fixed
        # A formatter that is not marked as a fixer rewrites files too. Then the checks must see what it wrote.
        for _ in range(2 + self.branch.hooks.has("pre-commit")):
            checked = self.files.snapshot()
            if checked != written and (fault := self._fault(checked)):
                return Result(StageVerdict.FAIL, fault)
            self._check_out_again(checked)
            # The hook comes first, since a check's output is posted, and could quote what the hook would reject.
            result, rewritten = self._of_hook(checked)
            if result.verdict is StageVerdict.PASS and not rewritten:
                result = self._run(check_steps(self.checks, self.found))
                rewritten = self._keep_rewrites(checked)
            if not rewritten:
                return result
        return result if result.verdict is StageVerdict.FAIL else Result(StageVerdict.FAIL, gates.unsettled(rewritten))

    def _of_hook(self, tree: str) -> tuple[Result, list[str]]:
        """What `pre-commit` says, and the files that it changed in the commit."""
        if not self.branch.hooks.has("pre-commit"):
            return Result(StageVerdict.PASS, ""), []
        try:
            staged = in_scope(self.found, self.branch.hooks.before_commit(tree))
        except Rejected as rejected:
            return rejected.result, self._keep_rewrites(tree)
        _track(self.files, [path for path in staged if os.path.isfile(f"{self.files.root}/{path}")])
        return Result(StageVerdict.PASS, ""), self._keep_rewrites(tree, staged)

    def _check_out_again(self, tree: str) -> None:
        """Git converts line endings and runs filters as it stores a file. The checks must see what a clone will."""
        changed, paths = {*self.files.changed(self.branch.start, tree)}, []
        with self.files.scratch_index() as env:
            self.files.git("read-tree", tree, env=env)
            for entry in self.files.names("ls-files", "-z", "--eol", "--", ":(exclude,attr:-text)", env=env):
                endings, _, path = entry.partition("\t")
                stored, written = (each[2:] for each in endings.split()[:2])
                expected = "crlf" if stored == "lf" and "eol=crlf" in endings else stored
                if written and (written != expected or path in changed):
                    paths.append(f"{path}\0")
            self.files.git("checkout-index", "--force", "-z", "--stdin", stdin="".join(paths), env=env)

    def of_head(self) -> Result:
        """Judge a commit that was pushed earlier, or by someone else."""
        tree = self.branch.tree_of(self.branch.start)
        if fault := self._unfit(tree):
            return Result(StageVerdict.FAIL, fault)
        return self._of_commit(check_steps(self.checks, self.found))

    def of_default_branch(self) -> Result:
        """Judge the commit that the work starts from, by all that does not depend on the task.

        The files must be that commit's. As after a turn, the checks do not see what a fixer mends outside the Scope.
        """
        start = self.branch.tree_of(self.branch.start)
        with self.ignored.hidden():
            result = self._run(self.checks.fixers)
            self._keep_rewrites(start)
            result = result if result.verdict is StageVerdict.FAIL else self._run(self.checks.checks)
            self.branch.restore(self.files.snapshot(), start)
        return result

    def _of_commit(self, steps: Sequence[Shell]) -> Result:
        if submodules.edited(self.files):
            self.branch.reset(self.branch.start)
        with self.ignored.hidden():
            result = self._run(steps)
            self.branch.restore(self.files.snapshot(), self.branch.tree_of(self.branch.start))
        return result

    def _fault(self, tree: str) -> str:
        left_out = self.files.left_out()
        if big := [path for path in left_out if not path.endswith("/")]:
            return gates.too_big(big)
        if nested := [path for path in left_out if self._holds_work(path)]:
            return prompts.nested_repositories(nested)
        fork, signed_in = self.branch.fork_point(), self.branch.clone.signed_in
        if local := submodules.edited(self.files) or submodules.unpushed(self.files, fork, tree, signed_in):
            return prompts.submodule_work(local)
        if self._is_start(tree):
            return prompts.NO_CHANGE
        if marked := self.branch.with_markers(tree):
            return prompts.markers_left(marked)
        return self._unfit(tree)

    def _is_start(self, tree: str) -> bool:
        return tree == self.branch.tree_of(self.branch.start) and not self.branch.merging

    def _holds_work(self, repository: str) -> bool:
        """Whether a repository inside the worktree has files in the Scope, which the checks see and no commit holds."""
        paths: list[str] = []
        # Git must not run in it, since it would obey a config that the agent wrote.
        for folder, inner, files in os.walk(os.path.join(self.files.root, repository)):
            inner[:] = {*inner} - {".git"}
            paths += [os.path.relpath(f"{folder}/{name}", self.files.root) for name in files if name != ".git"]
        return bool(in_scope(self.found, paths))

    def _unfit(self, tree: str) -> str:
        changed = self.files.changed(self.branch.fork_point(), tree)
        if breaches := scope_breaches(self.found, changed):
            return prompts.beyond_scope(breaches)
        return "" if changed else prompts.EMPTY_CHANGE

    def _keep_rewrites(self, before: str, staged: Collection[str] = ()) -> list[str]:
        """Keep what tools rewrote or staged within the Scope, and return it. Their other changes are undone."""
        now = self.files.snapshot()
        if now == before:
            return []
        changed = self.files.changed(before, now)
        rewritten = self.files.names("diff-tree", "-r", "-z", "--name-only", "--diff-filter=M", before, now)
        kept = in_scope(self.found, rewritten) | ({*changed} & {*staged})
        self.branch.restore(now, before, [path for path in changed if path not in kept])
        return sorted(kept)

    def _run(self, steps: Sequence[Shell]) -> Result:
        """A tool that is missing is not for the agent to mend."""
        if not steps:
            return Result(StageVerdict.PASS, "")
        with submodules.left_as_found(self.files, self.branch.room.move_planted):
            result = run_stages(steps, self.place).results[-1]
        if result.verdict is StageVerdict.ERROR:
            raise SupervisorError(result.summary)
        has_failed = result.verdict is StageVerdict.FAIL
        return replace(result, summary=self.branch.room.explained(result.summary)) if has_failed else result
