"""The commit stage: hold the tree that passed, and commit exactly that."""

import os

from supervisor.model.errors import Refused
from supervisor.model.policy import CommitStage, HeldCommit, Result, StageVerdict
from supervisor.system.git import Worktree
from supervisor.turn_end import messages as say
from supervisor.turn_end.shell import is_allowed
from supervisor.turn_end.workplace import Workplace

GIT_COMMIT = ("git", "commit")


def hold(stage: CommitStage, place: Workplace, checked: str) -> Result:
    """Hold the stage's paths as they are, if that is how they were in the `checked` snapshot."""
    worktree = place.worktree
    if not is_allowed(GIT_COMMIT, place.allowed):
        return Result(StageVerdict.ERROR, say.not_allowed(GIT_COMMIT, place.not_allowed))
    if _is_merging(worktree):
        return Result(StageVerdict.ERROR, say.MERGING)
    if big := [path for path in worktree.left_out(*stage.paths) if not path.endswith("/")]:
        return Result(StageVerdict.FAIL, say.too_big(big))
    if overlooked := worktree.overlooked(*stage.paths):
        return Result(StageVerdict.ERROR, say.overlooked(overlooked))
    now, head = worktree.snapshot(), worktree.head_or_empty()
    if moved := worktree.changed(checked, now, *stage.paths):
        return Result(StageVerdict.FAIL, say.unsettled(moved), stale=True)
    if not (files := worktree.changed(head, now, *stage.paths)):
        if not worktree.names("ls-files", "-z", "--", *stage.paths):
            return Result(StageVerdict.ERROR, say.no_such_paths(stage.paths))
        return Result(StageVerdict.PASS, say.NOTHING_TO_COMMIT)
    with worktree.scratch_index() as env:
        worktree.git("read-tree", head, env=env)
        _stage(worktree, now, files, env)
        tree = worktree.git("write-tree", env=env)
    held = HeldCommit(tree, worktree.resolve("HEAD"), worktree.branch(), tuple(files))
    rest = worktree.changed(tree, now) + worktree.overlooked()
    return Result(StageVerdict.PASS, say.holding(files), say.left_out(rest) if rest else "", held=held)


def commit_held(stage: CommitStage, held: HeldCommit, worktree: Worktree) -> str:
    """Commit the held tree and return the SHA. Git's commit hooks do not run, since they could change the tree."""
    head = worktree.resolve("HEAD")
    # An earlier ack may have been killed just after it committed.
    done = head != held.parent and (worktree.resolve("HEAD^{tree}"), worktree.resolve("HEAD^")) == (
        held.tree,
        held.parent,
    )
    if worktree.branch() != held.branch or (head != held.parent and not done):
        raise Refused(say.head_moved(held.branch, held.parent))
    if _is_merging(worktree):
        raise Refused(say.MERGING)
    if changed := worktree.changed(held.tree, worktree.snapshot(), *stage.paths) + worktree.overlooked(*stage.paths):
        raise Refused(say.changed_since(changed))
    if not done:
        # Unlike `git commit`, commit-tree does not read this setting.
        signs = worktree.attempt("config", "--bool", "commit.gpgSign").output.strip() == "true"
        options = [*(["-p", held.parent] if held.parent else []), *(["-S"] if signs else [])]
        head = worktree.git("commit-tree", *options, held.tree, stdin=stage.message.strip() + "\n")
        subject = stage.message.strip().partition("\n")[0]
        worktree.git("update-ref", "-m", f"commit: {subject}", "HEAD", head, held.parent)
    _stage(worktree, held.tree, list(held.files), {})
    return head


def _stage(worktree: Worktree, tree: str, files: list[str], env: dict[str, str]) -> None:
    from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
    worktree.git("--literal-pathspecs", "reset", "--quiet", tree, *from_input, stdin="\0".join(files), env=env)


def _is_merging(worktree: Worktree) -> bool:
    names = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
    return any(os.path.exists(os.path.join(worktree.git_dir, name)) for name in names)
