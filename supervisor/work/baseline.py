"""Checks and hooks that fail without the work would cost three turns, and a blocker that blames the agent."""

import contextlib
import os
from collections.abc import Iterator

from msgspec.structs import replace

from supervisor.model.options import LoopQuestion, Option
from supervisor.model.policy import Result, StageVerdict
from supervisor.model.records import Ask
from supervisor.model.work import Checks, Situation
from supervisor.parsing.old_questions import chosen_option, loop_question
from supervisor.rules.work import approved_of
from supervisor.turn_end.gate import run_stages
from supervisor.work import authorship, prompts, submodules
from supervisor.work.branch import Branch, set_aside_ref
from supervisor.work.git_hooks import Rejected
from supervisor.work.inspection import check_steps
from supervisor.work.jobs import Jobs

_GITS_OWN = (".gitignore", ".gitattributes", ".gitmodules")
_TRIED = "refs/worktree/tried"  # the commit of the default branch that needs no question
RETRIES = 2  # each that fails asks again, so a busy default branch must not go on causing them


def failure_before_work(jobs: Jobs, found: Situation) -> Result | None:
    """How the check set or a hook fails on the default branch, if the task is not meant to mend it."""
    answers = [decision for asked, decision in found.answers if loop_question(asked)[0] == LoopQuestion.FAILS_ALREADY]
    if jobs.branch.pushed or (answers and chosen_option(answers[-1]) != Option.TRY_AGAIN):
        return None
    return _of_checks(jobs, found) or _of_hook(jobs, found)


def _of_checks(jobs: Jobs, found: Situation) -> Result | None:
    """Until its first push, unfinished work follows the default branch, and each commit that it is put on is tried."""
    branch, has_checks = jobs.branch, jobs.checks.fixers or jobs.checks.checks
    if not has_checks or branch.tree.resolve(_TRIED) == branch.start or not _can_put_work_away(branch):
        return None
    inspection = jobs.inspection(found)
    with _without_work(branch):
        result = inspection.of_default_branch()
    if jobs.lease.interrupted.is_set():
        return None
    if result.verdict is not StageVerdict.PASS:
        if not any(_is_about(line, result) for line in approved_of(found).acceptance):
            return result
        if not branch.is_unfinished():
            jobs.send_back(replace(result, summary=prompts.fails_before_work(result.summary)))
    branch.tree.git("update-ref", _TRIED, branch.start)
    return None


def _of_hook(jobs: Jobs, found: Situation) -> Result | None:
    """A hook that has rejected the work is tried without it. The result has no output, which is for the agent alone."""
    branch, suspect = jobs.branch, jobs.rejections.suspect()
    if suspect is None or not _can_put_work_away(branch):
        return None
    inspection, stand_in = jobs.inspection(found), _stand_in(branch)
    modules = submodules.left_as_found(branch.tree, branch.room.move_planted)
    with _without_work(branch), inspection.ignored.hidden(), modules:
        rejection = _rejection_of(branch, suspect.hook, stand_in)
        if rejection is None or not suspect.is_like(rejection.output, branch.tree.changed(branch.start, stand_in)):
            return None
        # The agent may yet mend what its Acceptance needs, unless it has seen that and changed nothing.
        for step in () if suspect.is_repeat else check_steps(Checks(), found):
            result = run_stages([step], inspection.place).results[-1]
            if result.verdict is StageVerdict.FAIL and suspect.is_like(result.output):
                return None
    if jobs.lease.interrupted.is_set():
        return None
    return Result(StageVerdict.FAIL, f"{rejection.summary} {suspect.sign}", log=rejection.log)


def _rejection_of(branch: Branch, hook: str, tree: str) -> Result | None:
    try:
        (branch.try_push if hook == "pre-push" else branch.hooks.before_commit)(tree)
    except Rejected as rejected:
        return rejected.result
    return None


def _stand_in(branch: Branch) -> str:
    """A change to no line, since hook managers skip a tool that has no file to read.

    For each type of file in the work, it marks as executable the nearest such file that the work leaves alone.
    """
    tree = branch.tree
    changed = {*tree.changed(branch.start, tree.snapshot())}
    entries = (entry.split("\t", 1) for entry in tree.names("ls-tree", "-r", "-z", branch.start))
    others = {path: about for about, path in entries if about.startswith("100644") and path not in changed}
    marked = []
    for suffix, path in {os.path.splitext(each)[1]: each for each in sorted(changed)}.items():
        alike = [other for other in others if os.path.splitext(other)[1] == suffix]
        if nearest := max(alike, key=lambda other: len(os.path.commonpath([other, path])), default=""):
            marked.append(f"{others[nearest].replace('100644', '100755', 1)}\t{nearest}\0")
    with tree.scratch_index() as env:
        tree.git("read-tree", branch.start, env=env)
        tree.git("update-index", "-z", "--index-info", stdin="".join(marked), env=env)
        return tree.git("write-tree", env=env)


def _can_put_work_away(branch: Branch) -> bool:
    """Not if it is a merge, or is in a submodule, or changes how git treats other files."""
    changed, modules = branch.tree.changed(branch.start, branch.tree.snapshot()), submodules.pinned(branch.tree)
    is_special = any(path in modules or os.path.basename(path) in _GITS_OWN for path in changed)
    return not (branch.merging or is_special or submodules.edited(branch.tree))


@contextlib.contextmanager
def _without_work(branch: Branch) -> Iterator[None]:
    """Meanwhile the files are those that the work started from. A kill leaves the work set aside."""
    tree = branch.tree
    if (work := tree.snapshot()) == (start := branch.tree_of(branch.start)):
        yield
        return
    identity = authorship.identity(tree, branch.login)
    commit = tree.git("commit-tree", "-p", branch.start, work, stdin="Unfinished work", env=identity)
    tree.git("update-ref", aside := set_aside_ref(branch.number, commit), commit)
    try:
        branch.restore(work, start)
        yield
    finally:
        branch.restore(tree.snapshot(), work)
        tree.git("update-ref", "-d", aside)


def tip_to_outlast(found: Situation) -> str:
    """The commit whose successor is tried with no answer. Empty, once that has failed often enough."""
    asked = [each.record for each in found.task.issue.comments if isinstance(each.record, Ask) and each.record.tip]
    return found.repo.tip if len(asked) < RETRIES else ""


def _is_about(acceptance: str, failure: Result) -> bool:
    """Whether an Acceptance command is the one that failed, or names a file that the failure names."""
    words = acceptance.split()
    files = [word for word in words[1:] if "/" in word.strip("/") and not word.startswith(("-", "/dev/"))]
    is_the_command = {*words} <= {*failure.summary.replace("`", " ").split()}
    return is_the_command or any(file in f"{failure.summary}\n{failure.output}" for file in files)
