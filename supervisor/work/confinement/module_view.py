"""The repositories of submodules, as a confined command sees them. It can check out their commits, and make none."""

import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from supervisor.system.git import Worktree
from supervisor.work import submodules

# All that a checkout writes. The rest are links to the real files, which are mounted read-only.
_COPIED = ("HEAD", "index")
_NOT_LINKED = (*_COPIED, "logs", "modules", "config.worktree", "lfs")
_HEAD = re.compile(r"(?:ref: )?(refs/heads/[\w./-]+|[0-9a-f]{40,64})\n")


class ModuleView:
    """`copy` stands in for the worktree's git directory, and the command finds the real one's `modules` in `real`."""

    def __init__(self, tree: Worktree, copy: Path, real: Path) -> None:
        self._tree, self._copy, self._own = tree, copy, Path(tree.git_dir).resolve()
        self._heads = {each: (each / "HEAD").read_text(errors="replace") for each in submodules.git_directories(tree)}
        for directory in self._heads:
            name = directory.relative_to(self._own)
            (copy / name).mkdir(parents=True)
            for entry in directory.iterdir():
                if entry.name in _COPIED:
                    shutil.copy2(entry, copy / name)
                elif entry.name not in _NOT_LINKED and entry.suffix != ".lock":
                    (copy / name / entry.name).symlink_to(real / name / entry.name)
            # Git LFS writes in its own folder even for `git status`.
            for stored in (each.relative_to(self._own) for each in directory.glob("lfs/objects/*/*/*")):
                (copy / stored).parent.mkdir(parents=True, exist_ok=True)
                (copy / stored).symlink_to(real / stored)

    def __iter__(self) -> Iterator[Path]:
        """Each repository's path in the git directory."""
        return (directory.relative_to(self._own) for directory in self._heads)

    def keep_moves(self, read: Callable[[Path], str]) -> bool:
        """Whether any moved. Only a commit's name is taken from the copy, and the real repository must have it."""
        has_moved = False
        for directory, before in self._heads.items():
            head = read(self._copy / directory.relative_to(self._own) / "HEAD")
            if head == before or not (named := _HEAD.fullmatch(head)):
                continue
            place = (f"--git-dir={directory}", f"--work-tree={directory}")
            found = self._tree.attempt(*place, "rev-parse", "--quiet", "--verify", f"{named[1]}^{{commit}}")
            if found.ok:
                self._tree.git(*place, "update-ref", "--no-deref", "HEAD", found.output.strip())
                self._tree.git(*place, "read-tree", "HEAD")
                has_moved = True
        return has_moved
