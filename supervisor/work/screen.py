"""The one way for an agent's, a reviewer's or a command's words to GitHub: past the repository's own hooks."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from supervisor.app.ask import ask
from supervisor.app.session import Session
from supervisor.model.errors import Refused, SupervisorError
from supervisor.system.git import Worktree
from supervisor.turn_end.workplace import Workplace
from supervisor.work import prompts, tokens
from supervisor.work.git_hooks import Hooks, Rejected
from supervisor.work.room import Room
from supervisor.work.withheld import START, Withheld

# For the agent's own `supervisor`. They are set only where something screens the work.
SCREENED_WORKTREE = "SUPERVISOR_SCREENED_WORKTREE"
REFUSALS_FILE = "SUPERVISOR_REFUSALS_FILE"
_KEPT = "The text is kept off GitHub, as the repository's hooks did not pass it. The worker's clone has it in {}"
_UNANSWERED = "let the agent decide, or ask in other words"
_LONGEST_REFUSALS = 4 << 20


class Refusals(Struct):
    """What the agent's own `supervisor` tells the loop of a turn: all that it refused, and its unposted question."""

    texts: str = ""
    question: str = ""

    @classmethod
    def read(cls, path: str) -> "Refusals":
        with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
            return msgspec.json.decode(file.read(_LONGEST_REFUSALS), type=cls)
        return cls("unreadable")

    def write(self, path: str) -> None:
        Path(path).write_bytes(msgspec.json.encode(self))


class Screen:
    def __init__(self, tree: Worktree, hooks: Hooks) -> None:
        self._tree, self._hooks, self.withheld = tree, hooks, Withheld(tree)
        self._posted: dict[str, str] = {}
        self._passed: set[str] = set()

    @property
    def is_on(self) -> bool:
        """Whether unfinished work may hold what a hook, or GitHub, would reject."""
        return self.withheld.has_any or self._hooks.has("pre-commit", "pre-push")

    @property
    def is_due(self) -> bool:
        """Whether something was rejected, or there is work that the hooks have yet to pass."""
        return self.withheld.has_any or (self.is_on and self._has_new_work())

    def _has_new_work(self) -> bool:
        changes = self._tree.attempt("--no-optional-locks", "status", "--porcelain", "--untracked-files=normal")
        return bool(changes.output) or not changes.ok or self._tree.resolve("HEAD") != self._tree.resolve(START)

    def objection(self, text: str) -> str:
        """Why the text may not be posted, if so. That can quote it, and is for the agent alone."""
        if self.withheld.was_declined:
            return prompts.NO_TEXT_AFTER_DECLINE
        if keys := self.withheld.keys_in(text):
            return prompts.repeats_keys(keys)
        try:
            if text not in self._passed:
                self._hooks.on_text(text)
                self._passed.add(text)
        except Rejected as rejected:
            return f"{rejected}\n{rejected.result.output}".strip()
        except SupervisorError as error:
            return str(error)
        return ""

    def to_post(self, text: str) -> str:
        """The text, or a sentence that says where it is kept."""
        if text.strip() and text not in self._posted and self.is_due:
            posted = self._kept(text) if self.objection(text) else text
            self._posted[text] = self._posted[posted] = posted
        return self._posted.get(text, text)

    def ask_for_agent(self, session: Session, number: int, refused: str) -> None:
        """The hooks may yet pass it, if the agent did not wait for them."""
        question = self.to_post(refused).replace("\n", " / ")
        ask(session, number, f"the agent has a question. {question}", [_UNANSWERED])

    def _kept(self, text: str) -> str:
        return _KEPT.format(self.withheld.keep(text))

    def recalled(self, prompt: str) -> str:
        """A prompt is made from GitHub, which has only the names of the texts that were kept here."""
        return prompt + "".join(prompts.kept_text(*each) for each in self.withheld.named_in(prompt).items())

    @contextlib.contextmanager
    def for_agent(self, refusals: Refusals) -> Iterator[dict[str, str]]:
        """The variables for one turn. When it ends, `refusals` are those of the agent's errands."""
        if not self.is_on:
            yield {SCREENED_WORKTREE: "", REFUSALS_FILE: ""}
            return
        # An agent CLI's own sandbox lets it write here, and not in the git directory.
        with tempfile.NamedTemporaryFile(prefix="supervisor-", dir="/tmp") as file:
            refusals.write(file.name)
            try:
                yield {SCREENED_WORKTREE: self._tree.root, REFUSALS_FILE: file.name}
            finally:
                told = Refusals.read(file.name)
                refusals.question = told.question
                if told.texts:
                    self.withheld.add(told.texts)


def screen_errand(text: str, is_question: bool) -> None:
    """In the agent's own process, since the loop must not run git among files that an agent is still writing."""
    if not (text and (root := os.environ.get(SCREENED_WORKTREE))):
        return
    tree, path = Worktree.at(root), os.environ[REFUSALS_FILE]
    refusals = Refusals.read(path)
    with tempfile.TemporaryDirectory() as logs:
        place = Workplace(worktree=tree, allowed=None, env=tokens.for_checks(), logs=logs)
        screen = Screen(tree, Hooks(place, Room(tree)))
        if not (refusals.texts or screen.is_due):
            return
        # The agent may not wait for a slow hook, and the question must outlast that.
        Refusals(f"{refusals.texts}\n{text}", text if is_question else refusals.question).write(path)
        if objection := screen.objection(text):
            raise Refused(prompts.not_posted(objection, is_question))
    Refusals(refusals.texts, "" if is_question else refusals.question).write(path)
