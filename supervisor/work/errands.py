"""`ask`, `spin-off` and `note`. A confined agent has no token, so the loop does these for it, on its own task."""

import contextlib
import json
import os
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from supervisor.app.ask import ask, spin_off
from supervisor.app.notes import read_notes, write_note
from supervisor.app.session import Session
from supervisor.github.access import LOOP_SOCKET, Access
from supervisor.github.transport import GitHub
from supervisor.model.errors import Refused, SupervisorError, Unreadable
from supervisor.model.work import PLAN
from supervisor.parsing.escape import shorten
from supervisor.system.git import Worktree
from supervisor.wording.notes import MEMO_LIMIT, memo_name
from supervisor.work import prompts
from supervisor.work.masking import Masking
from supervisor.work.screen import HANDOVER_FILE, Handover, Screen

_LONGEST = 4 << 20


class _Errand(Struct, frozen=True, tag=True):
    repo: str | None
    number: int


class AskQuestion(_Errand, frozen=True, tag="Question"):
    text: str
    options: tuple[str, ...]
    recommend: int
    evidence: tuple[str, ...]
    controlled: bool

    def do(self, session: Session) -> tuple[str, bool]:
        return ask(session, self.number, self.text, self.options, self.recommend, self.evidence, self.controlled)


class SpinOff(_Errand, frozen=True):
    title: str
    goal: str
    scope: tuple[str, ...]

    def do(self, session: Session) -> tuple[int, bool]:
        return spin_off(session, self.title, self.goal, self.scope, self.number)


class WriteNote(_Errand, frozen=True):
    name: str
    text: str

    def do(self, session: Session) -> str:
        return write_note(session, self.number, memo_name(self.name), self.text)


class ReadNotes(_Errand, frozen=True):
    def do(self, session: Session) -> list[dict[str, str]]:
        memos = read_notes(session, self.number)
        return [{"name": m.name, "text": m.text, "author": m.comment.author, "url": m.comment.url} for m in memos]


Errand = AskQuestion | SpinOff | WriteNote | ReadNotes
_E = TypeVar("_E", bound=_Errand)


class _Answer(Struct, frozen=True):
    result: Any = None
    error: str = ""
    refused: bool = False


def _texts(errand: _Errand) -> dict[str, Any]:
    return {name: value for name, value in asdict(errand).items() if name != "repo" and isinstance(value, str | tuple)}


def _text_of(errand: _Errand) -> str:
    return "\n".join(
        each for value in _texts(errand).values() for each in ([value] if isinstance(value, str) else value)
    )


def _masked(errand: _E, masking: Masking) -> _E:
    fields = {
        name: masking.masked(value) if isinstance(value, str) else tuple(map(masking.masked, value))
        for name, value in _texts(errand).items()
    }
    if isinstance(errand, WriteNote) and errand.name == PLAN:
        fields["name"] = PLAN
    return replace(errand, **fields)


def _name_of(errand: _Errand) -> str:
    """A note replaces the last of its name, and a spin-off is dropped if a draft has its title."""
    return errand.name if isinstance(errand, WriteNote) else errand.title if isinstance(errand, SpinOff) else ""


def _screened(errand: Errand, path: str) -> Errand:
    """In the agent's own process, since the loop must not run git among files that an agent is still writing."""
    handover = Handover.read(path)
    screen = Screen(Worktree.at(handover.root), handover.base, handover.known)
    work = "\n".join(dict.fromkeys(f"{handover.work}\n{screen.written_since(handover.since)}".split("\n")))
    masked = _masked(errand, screen.masking(work))
    if _name_of(masked) != _name_of(errand):
        raise Refused(prompts.name_refused(_name_of(masked)))
    if masked != errand:
        handover.work = work.encode(errors="replace").decode()
    if isinstance(errand, AskQuestion):
        # Once the turn is over the hooks may pass the work, and then nothing need be masked.
        handover.question = b"" if masked == errand else json.dumps(msgspec.to_builtins(errand)).encode()
    if isinstance(errand, WriteNote) and isinstance(masked, WriteNote):
        whole = errand.text.encode(errors="replace").decode()
        handover.notes[memo_name(masked.name)] = "" if masked == errand else whole
    handover.write(path)
    if masked != errand:
        if isinstance(errand, AskQuestion):
            raise Refused(prompts.question_waits(_text_of(masked)))
        print(prompts.masked(_text_of(masked)), file=sys.stderr)
    return masked


def ask_for_agent(session: Session, number: int, question: bytes, screen: Screen) -> None:
    """Post the question that the agent's `supervisor` left for the loop."""
    try:
        whole = replace(msgspec.json.decode(question, type=AskQuestion), number=number)
    except ValueError as error:
        raise Unreadable(f"The question cannot be read: {error}") from error
    if (masked := _masked(whole, screen.masking())) != whole:
        masked = replace(masked, text=f"{shorten(masked.text, 400)} {screen.keep(_text_of(whole))}")
    masked.do(session)


def rewrite_notes(session: Session, number: int, notes: dict[str, str], screen: Screen) -> dict[str, str]:
    """Unmask what the work on GitHub now allows. Returns the notes that are still masked."""
    if not any(notes.values()):
        return {}
    # A note that an approver has edited is theirs.
    own = {memo.name for memo in read_notes(session, number) if memo.comment.editor in ("", memo.comment.author)}
    texts = {name: screen.to_post(whole) for name, whole in notes.items() if whole and name in own}
    for name, text in texts.items():
        write_note(session, number, name, shorten(text, MEMO_LIMIT))
    return {name: notes[name] for name, text in texts.items() if text != notes[name]}


def run(errand: Errand) -> Any:
    """What the errand's `do` returns, here or in the loop."""
    if _texts(errand) and (handover := os.environ.get(HANDOVER_FILE)):
        errand = _screened(errand, handover)
    if not (path := os.environ.get(LOOP_SOCKET)):
        return errand.do(Session.open(errand.repo))
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reply:
            connection.connect(path)
            connection.sendall(msgspec.json.encode(errand) + b"\n")
            answer = msgspec.json.decode(reply.read(), type=_Answer)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise SupervisorError(f"The work loop did not take the request: {error}") from error
    if answer.error:
        raise (Refused if answer.refused else SupervisorError)(answer.error)
    return answer.result


def _answer(request: bytes, access: Access, number: int) -> _Answer:
    try:
        errand: Errand = msgspec.json.decode(request, type=Errand)
        if errand.number != number or (errand.repo or access.repo).lower() != access.repo.lower():
            raise Refused(f"A confined agent can do this only for its own task, which is #{number} of {access.repo}.")
        return _Answer(errand.do(Session(GitHub(access))))
    except (SupervisorError, msgspec.DecodeError) as error:
        return _Answer(error=str(error), refused=isinstance(error, Refused))


@contextlib.contextmanager
def served(path: Path, access: Access, number: int) -> Iterator[None]:
    """Take errands for one task on a Unix socket. One that is under way at the end is finished."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = 10

        def handle(self) -> None:
            with contextlib.suppress(OSError):
                self.wfile.write(msgspec.json.encode(_answer(self.rfile.readline(_LONGEST), access, number)))

    with socketserver.UnixStreamServer(str(path), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
            path.unlink()
