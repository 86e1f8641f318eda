"""What is remembered of a task's work and of its rejections, and the whole texts of which GitHub got a part."""

import contextlib
import os
import re
import secrets
import zlib
from pathlib import Path

from supervisor.system.git import BIG, Worktree

START = "refs/worktree/start"
# The work that this worktree last parked, or took up.
PARKED = "refs/worktree/parked"
_KEPT = re.compile(r"supervisor/withheld/[0-9a-f]{12}\.txt")
_PATCH = ("--patch", "--unified=0", "--text", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_WHOLE = 1 << 30


class Withheld:
    """`work` is lines and names of files. `said` is what hooks and GitHub printed, and the messages that they got."""

    def __init__(self, tree: Worktree) -> None:
        self._tree, self._declined = tree, Path(tree.git_dir, "supervisor-declined")
        self._work, self._said = Path(tree.git_dir, "supervisor-withheld"), Path(tree.git_dir, "supervisor-said")

    @property
    def has_any(self) -> bool:
        return self._work.exists() or self._said.exists()

    @property
    def was_declined(self) -> bool:
        """By GitHub, whose rules cannot be tried on this machine."""
        return self._declined.exists()

    @property
    def work(self) -> str:
        return _read(self._work)

    @property
    def said(self) -> str:
        return _read(self._said)

    def add_work(self, lines: str) -> None:
        _append(self._work, lines)

    def add_rejection(self, tree: str, said: str, is_declined: bool = False) -> None:
        self.add_work(self.added(tree))
        _append(self._said, said)
        if is_declined:
            self._declined.touch()

    def added(self, *tree: str) -> str:
        """The names and the new lines of the files that differ from the last push. With no tree, the tracked files."""
        names = self._tree.names("diff-tree" if tree else "diff-index", "-r", "-z", "--name-only", START, *tree, "--")
        patch = self._tree.git("diff-tree" if tree else "diff-index", *_PATCH, START, *tree, "--", keep=_WHOLE)
        return "\n".join([*names, *(line[1:] for line in patch.split("\n") if line[:1] == "+" and "\0" not in line)])

    def unpushed(self) -> str:
        """The same of all the files as they are now. It writes nothing, since an agent's sandbox may forbid that."""
        names = self._tree.names("ls-files", "-z", "--others", "--exclude-standard")
        return "\n".join([self.added(), *names, *(_text(_start_of(Path(self._tree.root, name))) for name in names)])

    def keep(self, text: str) -> str:
        """Returns the name of the file in the clone that now holds the text."""
        path = Path(self._tree.common, name := f"supervisor/withheld/{secrets.token_hex(6)}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, errors="replace")
        return f".git/{name}"

    def named_in(self, text: str) -> dict[str, str]:
        """The kept texts that it names, by their file."""
        paths = {f".git/{name}": Path(self._tree.common, name) for name in _KEPT.findall(text)}
        return {name: path.read_text(errors="replace") for name, path in paths.items() if path.is_file()}


def staged(objects: Path, since: int = 0) -> str:
    """The files that git has stored since then. They are the only trace of a `git commit` that a hook rejected."""
    texts = []
    for path in objects.glob("??/*"):
        with contextlib.suppress(OSError, zlib.error):  # Another git may be writing or packing it.
            if path.lstat().st_mtime_ns >= since:
                header, _, content = zlib.decompressobj().decompress(_start_of(path), BIG).partition(b"\0")
                texts += [_text(content)] * header.startswith(b"blob ")
    return "\n".join(texts)


def _start_of(path: Path) -> bytes:
    """A link could lead to what the agent may not read, and a pipe would block."""
    with contextlib.suppress(OSError):
        if path.is_symlink():
            return os.fsencode(path.readlink())
        if path.is_file():
            with path.open("rb") as file:
                return file.read(BIG)
    return b""


def _text(content: bytes) -> str:
    return "" if b"\0" in content[:8000] else content.decode(errors="replace")


def _read(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def _append(path: Path, lines: str) -> None:
    if new := {*lines.split("\n")} - {"", *_read(path).split("\n")}:
        with path.open("a", errors="replace") as file:
            file.writelines(f"{line}\n" for line in new)
