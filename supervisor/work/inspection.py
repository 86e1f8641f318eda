"""What stands between an agent's turn and a commit: a real change, the Scope, the fixers, the checks and Acceptance."""

import contextlib
import os
import shutil
from collections.abc import Sequence

from msgspec.structs import replace

from supervisor.model.errors import SupervisorError
from supervisor.model.policy import Result, Shell, StageVerdict
from supervisor.model.work import Checks, Situation
from supervisor.rules.work import approved_of, scope_breaches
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
            with contextlib.suppress(Rejected):  # As in git, it cannot undo the checkout.
                self.branch.hooks.after_checkout(self.branch.start)
            result = self._run(self.checks.setup)
            self.branch.restore(self.files.snapshot(), before)
        if result.verdict is StageVerdict.FAIL:
            raise SupervisorError(self.branch.screen.to_post(gates.feedback(result)))

    def of_work(self) -> Result:
        """Judge the commit that the files would make. On a pass they are exactly what was checked."""
        self._track_big_lfs_files()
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
        return sorted(self._in_scope(self.ignored.of_agent()))

    def _track_big_lfs_files(self) -> None:
        """A snapshot leaves big untracked files out, but LFS is there for them."""
        files = [path for path in self.files.left_out() if not path.endswith("/")]
        if big := self._in_scope(self.branch.in_lfs(files)):
            self.files.git("--literal-pathspecs", "add", "--intent-to-add", "--", *big)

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
            try:
                # It comes first, since a check's output is posted, and could quote what the hook would reject.
                self.branch.hooks.before_commit(checked)
                result = self._run(check_steps(self.checks, self.found))
            except Rejected as rejected:
                result = rejected.result
            rewritten = self._keep_rewrites(checked)
            if not rewritten:
                return result
        return result if result.verdict is StageVerdict.FAIL else Result(StageVerdict.FAIL, gates.unsettled(rewritten))

    def of_head(self) -> Result:
        """Judge a commit that was pushed earlier, or by someone else."""
        tree = self.branch.tree_of(self.branch.start)
        if fault := self._unfit(tree):
            return Result(StageVerdict.FAIL, fault)
        return self._of_commit(check_steps(self.checks, self.found))

    def of_default_branch(self) -> Result:
        """Judge the commit that the work starts from, by all that does not depend on the task."""
        return self._of_commit([*self.checks.fixers, *self.checks.checks])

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
        if local := submodules.edited(self.files) or submodules.unpushed(self.files, self.branch.fork_point(), tree):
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
        return bool(self._in_scope(paths))

    def _in_scope(self, paths: list[str]) -> set[str]:
        return set(paths) - {path for reason in scope_breaches(self.found, paths) for path in reason.items}

    def _unfit(self, tree: str) -> str:
        changed = self.files.changed(self.branch.fork_point(), tree)
        if breaches := scope_breaches(self.found, changed):
            return prompts.beyond_scope(breaches)
        return "" if changed else prompts.EMPTY_CHANGE

    def _keep_rewrites(self, before: str) -> list[str]:
        """Keep what tools rewrote within the Scope, and return it. Their other changes and new files are undone."""
        now = self.files.snapshot()
        if now == before:
            return []
        rewritten = self.files.names("diff-tree", "-r", "-z", "--name-only", "--diff-filter=M", before, now)
        kept = self._in_scope(rewritten)
        self.branch.restore(now, before, [path for path in self.files.changed(before, now) if path not in kept])
        return sorted(kept)

    def _run(self, steps: Sequence[Shell]) -> Result:
        """A tool that is missing is not for the agent to mend."""
        if not steps:
            return Result(StageVerdict.PASS, "")
        with submodules.left_as_found(self.files):
            result = run_stages(steps, self.place).results[-1]
        if result.verdict is StageVerdict.ERROR:
            raise SupervisorError(result.summary)
        has_failed = result.verdict is StageVerdict.FAIL
        return replace(result, summary=self.branch.room.explained(result.summary)) if has_failed else result
