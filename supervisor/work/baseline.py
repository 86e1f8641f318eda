"""Checks that fail before any work is done would cost three turns, and a blocker that blames the agent."""

import contextlib
import os
from collections.abc import Iterator

from msgspec.structs import replace

from supervisor.model.options import LoopQuestion, Option
from supervisor.model.policy import Result, StageVerdict
from supervisor.model.records import Ask
from supervisor.model.work import Situation
from supervisor.parsing.old_questions import chosen_option, loop_question
from supervisor.rules.work import approved_of
from supervisor.work import authorship, prompts, submodules
from supervisor.work.branch import Branch, set_aside_ref
from supervisor.work.jobs import Jobs

_GITS_OWN = (".gitignore", ".gitattributes", ".gitmodules")
_TRIED = "refs/worktree/tried"  # the commit of the default branch that needs no question
RETRIES = 2  # each that fails asks again, so a busy default branch must not go on causing them


def failure_before_work(jobs: Jobs, found: Situation) -> Result | None:
    """How the check set fails on the default branch, if the task is not meant to mend it.

    Until its first push, unfinished work follows the default branch, and each commit that it is put on is tried.
    """
    branch = jobs.branch
    if branch.pushed or not (jobs.checks.fixers or jobs.checks.checks) or branch.tree.resolve(_TRIED) == branch.start:
        return None
    answers = [decision for asked, decision in found.answers if loop_question(asked)[0] == LoopQuestion.FAILS_ALREADY]
    if (answers and chosen_option(answers[-1]) != Option.TRY_AGAIN) or not _can_put_work_away(branch):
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
