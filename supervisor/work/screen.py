"""The one way for an agent's, a reviewer's or a command's words to GitHub: less what they repeat of unpushed work."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from supervisor.model.errors import SupervisorError
from supervisor.system.git import Worktree
from supervisor.work import prompts
from supervisor.work.git_hooks import has_hook
from supervisor.work.masking import MASK, Masking, spaced
from supervisor.work.withheld import PARKED, START, Withheld, staged

# For the agent's own `supervisor`. It is set only where something screens the work.
HANDOVER_FILE = "SUPERVISOR_HANDOVER_FILE"
_KEPT = "(Unmasked in the worker's clone: {})"
_LONGEST_HANDOVER = 64 << 20
# Files beyond this many bytes are not read, so more is masked.
_MOST_PUBLIC = 16 << 20


class Handover(Struct):
    """What the loop tells the agent's own `supervisor`, and then what that leaves for the loop.

    `since` is when the turn began. `work` is what was unpushed when a text was masked, and `question` an unposted one.
    `notes` has the whole text of each note that was posted masked, and nothing for one that was not.
    """

    root: str = ""
    base: str = ""
    known: str = ""
    since: int = 0
    work: str = ""
    question: bytes = b""
    notes: dict[str, str] = {}

    @classmethod
    def read(cls, path: str) -> "Handover":
        try:
            with open(path, "rb") as file:
                return msgspec.json.decode(file.read(_LONGEST_HANDOVER), type=cls)
        except (OSError, ValueError) as error:
            raise SupervisorError(f"{path}, which the work loop shares with its agent, cannot be read.") from error

    def write(self, path: str) -> None:
        Path(path).write_bytes(msgspec.json.encode(self))


class Screen:
    """`base` is the default branch's commit, and `known` is what the task and its PR already say on GitHub."""

    def __init__(self, tree: Worktree, base: str, known: str = "") -> None:
        self._tree, self.withheld, self.base, self.known = tree, Withheld(tree), base, known
        self._safe: set[str] = set()
        self._files = functools.lru_cache(maxsize=1)(self._read_files)

    @property
    def is_on(self) -> bool:
        """Whether unfinished work may hold what a hook, or GitHub, would reject."""
        return self.withheld.has_any or has_hook(self._tree, "pre-commit", "pre-push")

    def masking(self, unpushed: str = "") -> Masking:
        private = [self.withheld.work, self.withheld.said, unpushed or self.withheld.unpushed()]
        return Masking("\n".join(private), functools.cache(self._public))

    def masked_title(self, title: str) -> str:
        """A title leaves with the files, and only if the hooks pass both. What they said may be how to word it."""
        if not (title and self.withheld.has_any):
            return title
        with_it = "" if self.withheld.was_declined else spaced(self.withheld.unpushed())
        return Masking(self.withheld.work, functools.cache(lambda: self._public() + with_it)).masked(title)

    def _public(self) -> str:
        commits = (self._tree.resolve(START), self._tree.resolve(PARKED), self.base)
        return spaced(self.known) + self._files(*filter(None, commits))

    def _read_files(self, *commits: str) -> str:
        """Their names and contents: first the files in which the commits differ, and small ones before large."""
        listings = [{*self._tree.names("ls-tree", "-r", "-z", "--long", commit)} for commit in commits]
        shared, files = set.intersection(*listings), []
        for entry in set.union(*listings):
            about, _, name = entry.partition("\t")
            _, kind, blob, size = about.split()
            files += [(entry in shared, int(size), blob, name)] if kind == "blob" and size.isdecimal() else []
        texts, room = [name for *_, name in files], _MOST_PUBLIC
        with self._tree.blob_reader(_MOST_PUBLIC) as content_of:
            for _, length, blob, _ in sorted(files):
                if length <= room and b"\0" not in (content := content_of(blob) or b""):
                    room -= length
                    texts.append(content.decode(errors="replace"))
        return "\n".join(map(spaced, texts))

    def trusted(self, text: str) -> str:
        """For a text that quotes nothing."""
        self._safe.add(text)
        return text

    def to_post(self, text: str) -> str:
        """A text that is masked also names the file that has all of it."""
        if not text.strip() or text in self._safe or not self.is_on:
            return text
        try:
            masked = self.masking().masked(text)
        except SupervisorError:  # The text may be the very error, and a claim must still be released.
            masked = MASK
        # The name comes first, since a long text loses its end.
        return text if masked == text else self.trusted(f"{self.keep(text)}\n{masked}")

    def keep(self, whole: str) -> str:
        """Returns the words that say where the text is."""
        return _KEPT.format(self.withheld.keep(whole))

    def recalled(self, prompt: str) -> str:
        """A prompt is made from GitHub, which has only the names of the texts that were kept here."""
        return prompt + "".join(prompts.kept_text(*each) for each in self.withheld.named_in(prompt).items())

    @contextlib.contextmanager
    def for_agent(self, left: Handover) -> Iterator[dict[str, str]]:
        """The variables for one turn. When it ends, its work is remembered, and `left` has its question and notes."""
        if not self.is_on:
            yield {HANDOVER_FILE: ""}
            return
        (began := Path(self._tree.git_dir, "supervisor-turn")).touch()  # The objects' disk may have its own clock.
        since = began.stat().st_mtime_ns
        # An agent CLI's own sandbox lets it write here, and not in the git directory.
        with tempfile.NamedTemporaryFile(prefix="supervisor-", dir="/tmp") as file:
            known = self.known.encode(errors="replace").decode()
            Handover(self._tree.root, self.base, known, since).write(file.name)
            try:
                yield {HANDOVER_FILE: file.name}
            finally:
                self.withheld.add_work(self.written_since(since))
                told = Handover.read(file.name)
                self.withheld.add_work(told.work)
                left.question = told.question
                left.notes |= told.notes

    def written_since(self, since: int) -> str:
        return f"{self.withheld.unpushed()}\n{staged(Path(self._tree.common, 'objects'), since)}"
