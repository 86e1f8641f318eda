"""Text for GitHub passes no git hook. So it must not repeat what a hook has rejected, or has yet to see."""

import re
from pathlib import Path

from supervisor.system.git import Worktree

START = "refs/worktree/start"
# Where the agent's own `supervisor` finds the worktree. It is set only if hooks screen the work.
SCREENED_WORKTREE = "SUPERVISOR_SCREENED_WORKTREE"
MARK = "[withheld]"
_WORDS = (re.compile(r"[\w+-]{8,}", re.ASCII), re.compile(r"[A-Za-z0-9]{8,}"))
_PROSE = re.compile(r"[A-Za-z][a-z]{,14}|[_+-]+")
_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{16,}")
# A part of a name such as `test_reads_utf8_header`, `seq2seq-large` or `Sha256ChecksumError`.
_NAME_PART = re.compile(
    r"(?:[a-z]{,4}\d\d?[a-z]{1,4}|[a-z]{,12}\d{,4}|[A-Z]{,12}\d{,4})(?>(?:[A-Z][a-z]{2,14}+\d{,4}+)*)"
)
_MOST_LOOKED_UP = 200


def _words(text: str) -> set[str]:
    return {word for pattern in _WORDS for word in pattern.findall(text) if not _PROSE.fullmatch(word)}


def _keys(text: str) -> set[str]:
    return {word for word in _words(text) if _KEY.fullmatch(word) and not _is_name(word)}


def _is_name(word: str) -> bool:
    parts = re.split("[_-]", word)
    has_words = 2 * len("".join(re.findall("[a-z]{3,}|[A-Z]{3,}", word))) > len("".join(parts))
    return has_words and all(map(_NAME_PART.fullmatch, parts))


class Withheld:
    """A hook does not say what it objects to, so all the long words that the rejected work added are withheld."""

    def __init__(self, tree: Worktree) -> None:
        self._tree, self._file = tree, Path(tree.git_dir, "supervisor-withheld")

    @property
    def has_any(self) -> bool:
        return self._file.exists()

    def add_work(self, rejected: str) -> None:
        self._add(_words(self._added_by(rejected)))

    def add_message(self, rejected: str) -> None:
        """Most are rejected for their form, and the next has the same words."""
        self._add(_keys(rejected))

    def found_in(self, text: str, beside: str = START) -> list[str]:
        """The words that the text may not hold, longest first. What the branch has on GitHub is no secret.

        Nor is a word of the tree `beside`, which is pushed with the text, unless it looks like a key.
        """
        unseen = _keys(self._added_by(self._tree.snapshot())) if _keys(text) else set()
        found = sorted((word for word in self._rejected() | unseen if word in text), key=len, reverse=True)
        public = [word for word in found[:_MOST_LOOKED_UP] if self._is_in(START if _keys(word) else beside, word)]
        return [word for word in found if word not in public]

    def masked(self, text: str, beside: str = START) -> str:
        for word in self.found_in(text, beside):
            text = text.replace(word, MARK)
        return text

    def _is_in(self, tree: str, word: str) -> bool:
        return self._tree.attempt("grep", "--quiet", "--fixed-strings", "-e", word, tree, "--").ok

    def _rejected(self) -> set[str]:
        return set(self._file.read_text().split()) if self.has_any else set()

    def _add(self, words: set[str]) -> None:
        if new := words - self._rejected():
            with self._file.open("a") as file:
                file.writelines(f"{word}\n" for word in sorted(new))

    def _added_by(self, work: str) -> str:
        lines = self._tree.git("diff-tree", "-r", "--patch", "--unified=0", START, work).split("\n")
        return "\n".join(line[1:] for line in lines if line.startswith("+") and not line.startswith("+++ "))
