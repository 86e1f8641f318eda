"""`ask`, `spin-off` and `note`. A confined agent has no token, so the loop does these for it, on its own task."""

import contextlib
import os
import socket
import socketserver
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from supervisor.app.ask import ask, spin_off
from supervisor.app.notes import read_notes, write_note
from supervisor.app.session import Session
from supervisor.github.access import LOOP_SOCKET, Access
from supervisor.github.transport import GitHub
from supervisor.model.errors import Refused, SupervisorError
from supervisor.wording.notes import memo_name
from supervisor.work.screen import screen_errand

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


class _Answer(Struct, frozen=True):
    result: Any = None
    error: str = ""
    refused: bool = False


def _text_of(errand: Errand) -> str:
    fields = [value for name, value in msgspec.structs.asdict(errand).items() if name != "repo"]
    parts = [each for value in fields for each in (value if isinstance(value, tuple) else [value])]
    return "\n".join(each for each in parts if isinstance(each, str))


def run(errand: Errand) -> Any:
    """What the errand's `do` returns, here or in the loop."""
    screen_errand(_text_of(errand), isinstance(errand, AskQuestion))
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
