"""What is remembered of a task's rejections, and the texts that were kept off GitHub."""

import re
import secrets
from pathlib import Path

from supervisor.system.git import Worktree

START = "refs/worktree/start"
_KEY = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z0-9]{12,}", re.ASCII)
_NAME = re.compile(r"[A-Za-z][a-z]+\d{,4}(?:[A-Z][a-z]{2,}\d{,4})+")  # such as Sha256ChecksumError
_KEPT = re.compile(r"supervisor/withheld/[0-9a-f]{12}\.txt")


class Withheld:
    """A scanner that knows `token = "…"` passes the same key in a sentence, so keys are remembered too."""

    def __init__(self, tree: Worktree) -> None:
        self._tree, self._file = tree, Path(tree.git_dir, "supervisor-withheld")
        self._declined = Path(tree.git_dir, "supervisor-declined")

    @property
    def has_any(self) -> bool:
        return self._file.exists()

    @property
    def was_declined(self) -> bool:
        """By GitHub, whose rules cannot be tried on a text."""
        return self._declined.exists()

    def add(self, rejected: str) -> None:
        with self._file.open("a") as file:
            file.writelines(f"{key}\n" for key in _KEY.findall(rejected))

    def add_work(self, rejected: str, is_declined: bool = False) -> None:
        lines = self._tree.git("diff-tree", "-r", "--patch", "--unified=0", START, rejected).split("\n")
        self.add("\n".join(line for line in lines if line.startswith("+")))
        if is_declined:
            self._declined.touch()

    def keys_in(self, text: str) -> list[str]:
        """Those that were rejected, or are in the files. What the branch has on GitHub is no secret."""
        rejected = set(self._file.read_text().split()) if self.has_any else set()
        keys = {key for key in _KEY.findall(text) if not _NAME.fullmatch(key)}
        keys = (keys & rejected) | self._found(keys, "--untracked")
        return sorted(keys - self._found(keys, START))

    def _found(self, keys: set[str], where: str) -> set[str]:
        grep = ("grep", "-I", "-h", "--no-color", "--only-matching", "--fixed-strings", "-f", "-", where, "--")
        return keys & {*_KEY.findall(self._tree.attempt(*grep, stdin="\n".join(keys)).output)} if keys else keys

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
