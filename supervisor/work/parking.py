"""Which of a task's unfinished work is kept on GitHub for another machine."""

from supervisor.model.work import Situation
from supervisor.work import submodules
from supervisor.work.branch import Branch
from supervisor.work.git_hooks import Rejected
from supervisor.work.inspection import in_scope


def park(branch: Branch, found: Situation) -> list[str]:
    """Returns the paths that stay on this machine. The hooks must pass the rest first, as they must any commit."""
    files, is_declined = branch.tree.snapshot(), branch.is_held_back and branch.screen.withheld.was_declined
    if is_declined or files == branch.offered:
        return []
    local = _local(branch, found, files)
    try:
        tree = _without(branch, files, local)
        if branch.merging or tree != branch.tree_of(branch.start):
            if branch.hooks.has("pre-commit"):
                files = _as_hook_leaves(branch, files, tree)
                tree = _without(branch, files, local)
            branch.park(tree)
    except Rejected:
        branch.offered = files
        raise
    branch.offered = files
    return sorted({*local, *branch.tree.left_out()})


def _local(branch: Branch, found: Situation, files: str) -> set[str]:
    """Files outside the Scope may be anything at all, and no other machine can fetch a submodule's own commit."""
    fork = branch.fork_point()
    changed = branch.tree.changed(fork, files)
    unpushed = submodules.unpushed(branch.tree, fork, files, branch.clone.signed_in)
    return ({*changed} - in_scope(found, changed)) | {*unpushed}


def _without(branch: Branch, files: str, paths: set[str]) -> str:
    """The tree, less its changes to these paths."""
    if not paths:
        return files
    with branch.tree.scratch_index() as env:
        branch.tree.git("read-tree", files, env=env)
        reset = ("--literal-pathspecs", "reset", "--quiet", "--no-refresh", branch.merging or branch.start)
        branch.tree.git(*reset, "--pathspec-from-file=-", "--pathspec-file-nul", stdin="\0".join(paths), env=env)
        return branch.tree.git("write-tree", env=env)


def _as_hook_leaves(branch: Branch, files: str, staged: str) -> str:
    """`pre-commit` may pass the work only because it took something out. Its other changes are undone.

    One that fails because it has mended a file is run again, as after a turn.
    """
    kept: set[str] = set()
    try:
        try:
            branch.hooks.before_commit(staged)
        except Rejected:
            now, work = branch.tree.snapshot(), branch.tree.changed(branch.start, staged)
            if not {*work} & {*branch.tree.changed(files, now)}:
                raise
            branch.hooks.before_commit(_without(branch, now, {*branch.tree.changed(staged, now)} - {*work}))
        kept = {*branch.tree.changed(branch.start, staged)}
    finally:
        now = branch.tree.snapshot()
        branch.restore(now, files, [path for path in branch.tree.changed(now, files) if path not in kept])
    return branch.tree.snapshot()
