"""Files that git ignores are in no commit, so the checks must not see those that the agent wrote."""

import contextlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from supervisor.system.files import write_whole
from supervisor.system.git import Worktree
from supervisor.work import submodules

# Installed dependencies and caches stay in view, whoever made them. They are known by their name, or by a file in them.
_TOOL_FOLDERS = ("node_modules", "__pycache__", ".yarn", ".tox", ".nox", ".pixi")
_TOOL_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "PKG-INFO")


class IgnoredFiles:
    """A file is the agent's unless it is as the setup, a hook or a check left it."""

    def __init__(self, tree: Worktree) -> None:
        self._tree, self._root = tree, Path(tree.root)
        self._record = Path(tree.git_dir, "supervisor-ignored.json")
        self._hidden = Path(f"{tree.root}.hidden")
        self._kept = Path(tree.common, "supervisor", "kept", self._root.name)

    def _listed(self, trees: Sequence[Worktree] = ()) -> dict[str, list[int]]:
        trees = trees or [self._tree, *submodules.checked_out(self._tree)]
        files = {path: path.lstat() for tree in trees for path in _ignored_in(tree)}
        return {str(path.relative_to(self._root)): [stat.st_mtime_ns, stat.st_size] for path, stat in files.items()}

    def _recorded(self) -> dict[str, list[int]]:
        return dict(json.loads(self._record.read_bytes())) if self._record.exists() else {}

    def of_agent(self, *trees: Worktree) -> list[str]:
        """In these, or else in the worktree and its submodules."""
        recorded = self._recorded()
        return sorted(path for path, state in self._listed(trees).items() if recorded.get(path) != state)

    def were_altered(self) -> bool:
        """Whether the agent has changed one that was not its own."""
        recorded = self._recorded()
        return bool(recorded) and any(path in recorded for path in self.of_agent())

    @contextlib.contextmanager
    def _moved_out(self, *trees: Worktree) -> Iterator[list[str]]:
        self.put_back()
        try:
            for path in (paths := self.of_agent(*trees)):
                os.renames(self._root / path, self._hidden / path)
            yield paths
        finally:
            self.put_back()

    @contextlib.contextmanager
    def hidden(self) -> Iterator[None]:
        with self._moved_out():
            self._remove_empty_folders()
            yield
            folders: dict[str, list[int]] = {f"{path}/": [] for path in self._new_folders()}
            write_whole(self._record, json.dumps(self._listed() | folders).encode())

    @contextlib.contextmanager
    def spared(self) -> Iterator[None]:
        """For a checkout, which can take away the rule that covers them. Those are then kept in the git directory."""
        with self._moved_out(self._tree) as paths:
            yield
        if paths:
            self._keep({*paths} & {*self._tree.names("ls-files", "-z", "--others", "--exclude-standard")})

    def _new_folders(self) -> list[str]:
        """Those that git has no file in, inner ones first."""
        untracked = self._tree.names("ls-files", "-z", "--others", "--directory", "--exclude-standard")
        emptied = {each for path in self._tree.names("ls-files", "-z", "--deleted") for each in Path(path).parents[:-1]}
        found = {*map(str, emptied)}
        for entry in untracked:
            for folder, inner, files in os.walk(self._root / entry) if entry.endswith("/") else ():
                found.add(os.path.relpath(folder, self._root))
                inner[:] = [] if {".git", *_TOOL_MARKS} & {*inner, *files} else {*inner} - {*_TOOL_FOLDERS}
        return sorted(found, reverse=True)

    def _remove_empty_folders(self) -> None:
        """No commit holds an empty folder either."""
        recorded = self._recorded()
        for folder in (self._root / path for path in self._new_folders() if f"{path}/" not in recorded):
            with contextlib.suppress(OSError):
                if folder == folder.resolve():
                    folder.rmdir()

    def put_back(self) -> None:
        """Also after a kill. A file whose place has been taken is kept in the git directory."""
        kept = self._kept / secrets.token_hex(3)
        for path in list(_files_of(self._hidden, skip_tools=False)):
            name = path.relative_to(self._hidden)
            target = self._root / name
            # A check could have left a link that leads out of the worktree.
            nearest = next(filter(os.path.lexists, target.parents))
            is_free = not os.path.lexists(target) and nearest.is_dir() and nearest == nearest.resolve()
            _move(path, target if is_free else kept / name)
        shutil.rmtree(self._hidden, ignore_errors=True)

    def keep(self) -> None:
        """Move the agent's out of a worktree that is about to be removed."""
        self.put_back()
        self._keep(self.of_agent())

    def _keep(self, paths: Iterable[str]) -> None:
        kept = self._kept / secrets.token_hex(3)
        for path in paths:
            _move(self._root / path, kept / path)


def _ignored_in(tree: Worktree) -> Iterator[Path]:
    status = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=all")
    for entry in tree.names(*status, "--ignored=matching"):
        if entry[0] == "!":
            yield from _files_of(Path(tree.root, entry[3:]))


def is_of_tools(folder: Path) -> bool:
    return folder.name in _TOOL_FOLDERS or any(os.path.lexists(f"{folder}/{mark}") for mark in _TOOL_MARKS)


def _files_of(path: Path, skip_tools: bool = True) -> Iterator[Path]:
    if skip_tools and path.name in _TOOL_FOLDERS:
        return
    if path.is_symlink() or path.is_file():
        yield path
    elif path.is_dir() and not (skip_tools and is_of_tools(path)):
        for each in path.iterdir() if os.access(path, os.R_OK | os.X_OK) else ():
            yield from _files_of(each, skip_tools)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
