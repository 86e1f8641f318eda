"""A worktree's submodules. The loop pushes none of them, so work in one is on this machine alone."""

import contextlib
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from supervisor.system.git import WHOLE_DIFF, Worktree, remote_failure

_GITLINK = "160000"
# The branches and tags at a submodule's address. Its own remotes and tags can come from anywhere.
_PUBLISHED = "refs/remotes/supervisor-published"
# The entries of a reflog that make no commit.
_ONLY_MOVES = re.compile(r"(clone|checkout|reset):|$")


def pinned(tree: Worktree) -> list[str]:
    """The paths of those in the index."""
    return [entry.partition("\t")[2] for entry in tree.names("ls-files", "-z", "--stage") if entry.startswith(_GITLINK)]


def _checkout(tree: Worktree, path: str) -> Worktree | None:
    root = Path(tree.root, path)
    found = Worktree.find(str(root)) if root == root.resolve() and (root / ".git").exists() else None
    return replace(found, options=tree.options, timeout=tree.timeout) if found and found.root == str(root) else None


def checked_out(tree: Worktree) -> Iterator[Worktree]:
    """At any depth, inner ones first."""
    for module in filter(None, (_checkout(tree, path) for path in pinned(tree))):
        yield from checked_out(module)
        yield module


def git_directories(tree: Worktree) -> Iterator[Path]:
    """Git keeps these even for submodules that the branch no longer has."""
    for folder, inner, files in os.walk(Path(tree.git_dir).resolve() / "modules"):
        if "HEAD" in files and "config" in files:
            inner[:] = {"modules"} & {*inner}
            yield Path(folder)


def planted(tree: Worktree) -> list[Path]:
    """Each `.git` that git did not make, where it tracks a submodule or a file. Git would obey its config."""
    found, parents, modules = [], [tree], Path(tree.git_dir).resolve() / "modules"
    while parents:
        parent = parents.pop()
        places = {f"{parent.root}/{path}/.git" for path in parent.names("ls-files", "-z")}
        for link in map(Path, sorted(filter(os.path.lexists, places))):
            if link.parent != link.parent.resolve():
                continue
            named = link.read_text(errors="replace") if link.is_file() and not link.is_symlink() else ""
            target = (link.parent / named.removeprefix("gitdir: ").rstrip("\n").replace("\0", "")).resolve()
            if target.is_relative_to(modules) and (target / "config").is_file():
                parents.append(replace(tree, root=str(link.parent), git_dir=str(target), common=str(target)))
            else:
                found.append(link)
    return found


def is_edited(module: Worktree) -> bool:
    return bool(module.git("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"))


def edited(tree: Worktree) -> list[str]:
    """Those whose files are not the ones of their commit. The checks would see what no commit of ours can hold."""

    def has_strays(path: str) -> bool:
        return Path(tree.root, path).is_dir() and any(Path(tree.root, path).iterdir())

    modules = {path: _checkout(tree, path) for path in pinned(tree)}
    return [path for path, module in modules.items() if (is_edited(module) if module else has_strays(path))]


def _address(tree: Worktree, path: str) -> str:
    """From the clone's config, which a confined agent cannot write."""
    named = ("config", "-z", "--file=.gitmodules", "--fixed-value", "--get-regexp", r"^submodule\..*\.path$", path)
    key = tree.attempt(*named).output.partition("\n")[0]
    return key and tree.attempt("config", f"{key.removesuffix('.path')}.url").output.strip()


def unpushed(tree: Worktree, old: str, new: str, signed_in: Mapping[str, str]) -> list[str]:
    """Those that the tree `new` moves to a commit which is on no branch or tag at their address."""
    raw = tree.names(*WHOLE_DIFF, "-z", "--raw", old, new)
    moved = {path: entry.split()[3] for entry, path in zip(raw[::2], raw[1::2], strict=True) if entry[8:14] == _GITLINK}

    def is_pushed(path: str, commit: str) -> bool:
        if not ((module := _checkout(tree, path)) and (address := _address(tree, path))):
            return False
        fetch = ("fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules")
        refs = [f"+refs/{kind}/*:{_PUBLISHED}/{kind}/*" for kind in ("heads", "tags")]
        # A shallow clone may lack the history that leads from a branch to the commit.
        for depth in ([], *[["--unshallow"]] * Path(module.git_dir, "shallow").exists()):
            if not (done := module.attempt(*fetch, *depth, "--", address, *refs, env=signed_in)).ok:
                raise remote_failure(f"-C {path} fetch", done)
            if module.attempt("for-each-ref", "--count=1", f"--contains={commit}", _PUBLISHED).output:
                return True
        return False

    return [path for path, commit in moved.items() if not is_pushed(path, commit)]


def save_work(tree: Worktree, identity: Mapping[str, str]) -> None:
    """Before submodules are moved to other commits. Their edits are stashed, and their reflogs keep their commits."""
    for module in filter(is_edited, checked_out(tree)):
        module.git("stash", "push", "--quiet", "--include-untracked", env=identity)


def stage(tree: Worktree, paths: Collection[str]) -> None:
    """Put the commits that they are at in the index, or `git submodule update` would move them back. Conflicts stay."""
    settled = {*paths} - {entry.partition("\t")[2] for entry in tree.names("ls-files", "-z", "--unmerged")}
    tree.git("update-index", "-z", "--stdin", stdin="".join(f"{path}\0" for path in settled if _checkout(tree, path)))


@contextlib.contextmanager
def left_as_found(tree: Worktree, move_planted: Callable[[], None]) -> Iterator[None]:
    """What a check writes in a submodule, or where it moves one, would pass for the agent's change."""
    heads = {module: module.resolve("HEAD") for module in checked_out(tree)}
    unedited = [module for module in heads if not is_edited(module)]
    if heads:
        stage(tree, pinned(tree))
    yield
    for module in (each for each in checked_out(tree) if heads.get(each) and each.resolve("HEAD") != heads[each]):
        module.git("checkout", "--quiet", "--detach", *["--force"] * (module in unedited), heads[module])
        move_planted()  # This commit can have a submodule where the check has put a repository.
    for module in (each for each in checked_out(tree) if each in unedited and is_edited(each)):
        module.git("reset", "--quiet", "--hard")
        module.git("clean", "--quiet", "--force", "-d")


def _ever_pinned(tree: Worktree) -> Iterator[str]:
    """The commits that the history of HEAD gives the submodules, at any depth."""
    log = ("--literal-pathspecs", "log", "--root", "--format=", "--raw", "--no-abbrev", "--ignore-submodules=none")
    for parent in (tree, *checked_out(tree)):
        if paths := pinned(parent):
            entries = parent.attempt(*log, "--diff-merges=first-parent", "HEAD", "--", *paths).output.splitlines()
            yield from (entry.split()[3] for entry in entries if entry[8:14] == _GITLINK)


def hold_work(tree: Worktree) -> bool:
    """Whether one has a stash, or a commit that it has ever been at or has a branch for, which no remote has."""
    for directory in git_directories(tree):
        place = (f"--git-dir={directory}", f"--work-tree={directory}")
        own = (*place, "rev-list", "-1", "--ignore-missing", "--stdin", "--all", "--reflog", "--not", "--remotes")
        if (found := tree.attempt(*own)).ok and not found.output:
            continue
        # A tag or a pin that was downloaded need not be on any branch. One that was made here is on a commit made here.
        reflog = tree.attempt(*place, "log", "--walk-reflogs", "--format=%gs").output.splitlines()
        if not (found.ok and all(map(_ONLY_MOVES.match, reflog))):
            return True
        found = tree.attempt(*own, "--tags", stdin="".join(f"^{commit}\n" for commit in _ever_pinned(tree)))
        if found.output or not found.ok:
            return True
    return False
