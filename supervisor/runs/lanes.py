"""Runs side by side. Each has a launcher process of its own, which sees it through even if this one is killed."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from queue import SimpleQueue
from typing import IO, TextIO

from msgspec import Struct

from supervisor.app.session import Session
from supervisor.app.spending import Crowded, Taken
from supervisor.github.access import Access
from supervisor.github.transport import GitHub
from supervisor.model.errors import Outage, SupervisorError
from supervisor.model.outlook import Outlook
from supervisor.parsing.escape import plain
from supervisor.runs.child import ENDING, handling
from supervisor.runs.family import look_at_family
from supervisor.runs.launch import Ended, launch
from supervisor.runs.request import Request, Tell
from supervisor.runs.submission import submit

LONGEST_LINE = 1 << 16


class NotStarted(Struct, frozen=True):
    """`is_taken`: another launcher has the line. `is_crowded`: it may fit later. Otherwise the sweep must stop."""

    message: str
    code: int
    is_taken: bool = False
    is_crowded: bool = False
    is_outage: bool = False


def start(session: Session, outlook: Outlook, request: Request, tell: Tell) -> Ended:
    return (launch if request.sbatch is None else submit)(session, outlook, request, tell)


def attempt(session: Session, outlook: Outlook | None, request: Request, tell: Tell) -> Ended | NotStarted:
    try:
        return start(session, outlook or look_at_family(session, request.issue), request, tell)
    except SupervisorError as error:
        return NotStarted(str(error), error.exit_code, *(isinstance(error, kind) for kind in (Taken, Crowded, Outage)))


class Lanes:
    """The launchers under way, by the number that marks their output."""

    def __init__(self, access: Access) -> None:
        self.access, self.signalled = access, 0
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._ended: SimpleQueue[tuple[int, Ended | NotStarted]] = SimpleQueue()
        self._printing = threading.Lock()

    def start(self, number: int, request: Request, env: Mapping[str, str]) -> None:
        reader, writer = os.pipe()
        argv, pipe = [sys.executable, "-P", "-c", f"import {__name__} as lane; lane.main({writer})"], subprocess.PIPE
        try:
            process = self._processes[number] = subprocess.Popen(
                argv, env=env, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=[writer], start_new_session=True
            )
        finally:
            os.close(writer)
        threading.Thread(target=self._follow, args=(number, process, request, reader), daemon=True).start()
        if self.signalled:
            process.send_signal(self.signalled)

    def next_ended(self) -> tuple[int, Ended | NotStarted]:
        number, outcome = self._ended.get()
        del self._processes[number]
        return number, outcome

    def _follow(self, number: int, process: subprocess.Popen[bytes], request: Request, reader: int) -> None:
        streams = ((process.stdout, sys.stdout), (process.stderr, sys.stderr))
        copiers = [threading.Thread(target=self._copy, args=(number, *pair), daemon=True) for pair in streams]
        for copier in copiers:
            copier.start()
        assert process.stdin
        with suppress(OSError), process.stdin:
            pickle.dump((self.access, request), process.stdin)
        with os.fdopen(reader, "rb") as report:
            said = report.read()
        code = process.wait()
        for copier in copiers:
            copier.join()
        self._ended.put((number, pickle.loads(said) if said else Ended(128 - code if code < 0 else code or 1, True)))

    def _copy(self, number: int, source: IO[bytes], target: TextIO) -> None:
        """Whole lines, so that runs do not write across each other. Of a progress bar, the last state."""
        with source:
            while line := source.readline(LONGEST_LINE):
                text = line.decode(errors="replace").rstrip("\r\n").rpartition("\r")[2]
                with self._printing, suppress(OSError, ValueError):
                    print(f"[{number}] {text}", file=target, flush=True)

    def passing_signals(self) -> AbstractContextManager[None]:
        return handling(ENDING, self._pass)

    def _pass(self, number: int, _frame: object) -> None:
        self.signalled = number
        for process in list(self._processes.values()):
            process.send_signal(number)


def _tell(message: str) -> None:
    with suppress(OSError):
        os.write(sys.stderr.fileno(), f"supervisor: {plain(message)}\n".encode(errors="replace"))


def main(report: int) -> None:
    access, request = pickle.load(sys.stdin.buffer)
    try:
        session = Session(GitHub(access))
        session.keep_family()
        outcome = attempt(session, None, request, _tell)
    except KeyboardInterrupt:
        outcome = Ended(128 + signal.SIGINT, interrupted=True)
    with suppress(OSError):
        os.write(report, pickle.dumps(outcome))
