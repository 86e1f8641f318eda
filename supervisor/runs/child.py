"""The launched command: its output and signals pass through, and it lasts until its last process ends."""

import os
import secrets
import select
import signal
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import TextIO

import psutil
from msgspec import Struct

TAIL_BYTES = 1 << 16
GRACE_SECONDS = 30
# In the environment of all that the command starts, so that a process which has detached itself is still found.
MARK = "SUPERVISOR_LAUNCH"
QUIET_WAIT = 3  # seconds before it says what it is waiting for
ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_PASSED = (*ENDING, signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH, signal.SIGCONT, signal.SIGTSTP)


@contextmanager
def handling(numbers: Sequence[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """A signal that we ignore, as under nohup, stays ignored, and a command inherits that."""
    is_main = threading.current_thread() is threading.main_thread()
    heeded = [number for number in numbers if is_main and signal.getsignal(number) is not signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


class _Stream:
    """Copies one of the command's streams to ours and to the log. Where ours is a terminal, so is the command's."""

    def __init__(self, target: TextIO, log: Path) -> None:
        self.target, self.log, self.tail = target, log, b""
        self.over = threading.Event()
        self.reader, self.writer = os.openpty() if target.isatty() else os.pipe()
        if target.isatty():
            modes = termios.tcgetattr(self.writer)
            modes[1] &= ~termios.OPOST
            termios.tcsetattr(self.writer, termios.TCSANOW, modes)
            self.resize()
        self.thread = threading.Thread(target=self._copy, daemon=True)

    def resize(self) -> None:
        with suppress(termios.error, OSError, ValueError):
            termios.tcsetwinsize(self.reader, termios.tcgetwinsize(self.target.fileno()))

    def _copy(self) -> None:
        # Something that the command left behind may hold the stream open, so its end is not waited for.
        left = 1 << 20
        with suppress(OSError):
            while left > 0:
                is_over = self.over.is_set()
                if not select.select([self.reader], [], [], 0.2)[0]:
                    if is_over:
                        break
                elif chunk := os.read(self.reader, 1 << 16):
                    self.tail = (self.tail + chunk)[-TAIL_BYTES:]
                    with suppress(OSError), self.log.open("ab") as log:
                        log.write(chunk)
                    self._write(chunk)
                    left -= len(chunk) if is_over else 0
                else:
                    break
        os.close(self.reader)

    def _write(self, chunk: bytes) -> None:
        """A reader that has gone away is no reason to end a run."""
        try:
            fd = self.target.fileno()
        except (OSError, ValueError):
            self.target.write(chunk.decode(errors="replace"))
            return
        # Past Python's buffer, which would fail again at exit and change the exit code.
        with suppress(OSError):
            while chunk:
                select.select([], [fd], [])
                chunk = chunk[os.write(fd, chunk) :]


class Child:
    """It has a session of its own, so that each signal reaches all of its processes exactly once."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.ended_by: int | None = None
        self._streams: list[_Stream] = []
        self._mark = secrets.token_hex(8)
        self._left: list[psutil.Process] = []  # once the first process has ended

    def start(self, argv: Sequence[str], env: Mapping[str, str], log: Path) -> "Process":
        out, err = self._streams = [_Stream(sys.stdout, log), _Stream(sys.stderr, log)]
        # Without SPT_NOENV, `setproctitle` writes a process's title over the mark.
        env = {**env, MARK: self._mark, "SPT_NOENV": "1"}
        try:
            self.process = subprocess.Popen(argv, env=env, stdout=out.writer, stderr=err.writer, start_new_session=True)
        finally:
            for stream in self._streams:
                os.close(stream.writer)
                stream.thread.start()
        if self.ended_by:
            self._send(self.ended_by)
        return Process.of(self.process.pid, self._mark)

    def wait(self, on_waiting: Callable[[list[str]], None]) -> int:
        """The first process's exit code as a shell gives it, once every process has ended."""
        assert self.process
        code = self.process.wait()
        since: float | None = time.monotonic()
        # A process that forks and exits during one look is missed by it, but its child is found by the next.
        while left := _marked(self._mark, self.process.pid) or _marked(self._mark, self.process.pid):
            self._left = left
            # A shell starts its background jobs deaf to SIGINT.
            if self.ended_by:
                _end(left)
                break
            if since and time.monotonic() - since >= QUIET_WAIT:
                on_waiting([f"{process.info['name']} ({process.pid})" for process in left])
                since = None
            _await_end(left, 1)
        self._left = []
        return code if code >= 0 else 128 - code

    def processes(self) -> list[psutil.Process]:
        """A cheap look, which finds a detached process only once the first has ended."""
        assert self.process
        return Process.of(self.process.pid).descendants() if self.process.returncode is None else self._left

    def stop(self) -> None:
        """The second round is for what a process starts as it ends."""
        assert self.process
        for _ in range(2):
            _end(list(dict.fromkeys([*self.processes(), *_marked(self._mark, self.process.pid)])))

    def output(self) -> str:
        """The end of what it printed, with its errors last. Call it once the command has ended."""
        for stream in self._streams:
            stream.over.set()
        for stream in self._streams:
            stream.thread.join()
        return "\n".join(stream.tail.decode(errors="replace") for stream in self._streams)

    def passing_signals(self) -> AbstractContextManager[None]:
        return handling(_PASSED, self._pass)

    def _pass(self, number: int, _frame: FrameType | None) -> None:
        if number in ENDING and (self.process is None or self.process.returncode is None or self._left):
            self.ended_by = number
        if number == signal.SIGWINCH:
            for stream in self._streams:
                stream.resize()
        # A process group with no terminal ignores SIGTSTP.
        self._send(signal.SIGSTOP if number == signal.SIGTSTP else number)
        if number == signal.SIGTSTP:
            os.kill(os.getpid(), signal.SIGSTOP)

    def _send(self, number: int) -> None:
        if self.process and self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, number)
        for process in self._left:
            with suppress(psutil.Error):
                process.send_signal(number)


class Process(Struct, frozen=True):
    """Ids are reused, so a process is known by its id and when it was born."""

    pid: int
    born: float
    mark: str = ""

    @classmethod
    def of(cls, pid: int, mark: str = "") -> "Process":
        try:
            return cls(pid, psutil.Process(pid).create_time(), mark)
        except psutil.Error:
            return cls(pid, 0, mark)

    def descendants(self) -> list[psutil.Process]:
        """It and all under it, or none if it has ended."""
        try:
            leader = psutil.Process(self.pid)
            is_it = abs(leader.create_time() - self.born) < 2 and _is_alive(leader)
            return [leader, *leader.children(recursive=True)] if is_it else []
        except psutil.Error:
            return []

    def is_alive(self) -> bool:
        return bool(self.descendants())

    def stop(self) -> bool:
        """End it and all that it started. False if they were gone."""
        family = list(dict.fromkeys([*self.descendants(), *(_marked(self.mark) if self.mark else ())]))
        _end(family)
        return bool(family)


def _marked(mark: str, session: int | None = None) -> list[psutil.Process]:
    """The processes with this mark, or in this session, which a program with a cleaned environment still is."""
    found = []
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error, OSError):
            if (os.getsid(process.pid) == session or process.environ().get(MARK) == mark) and _is_alive(process):
                found.append(process)
    return found


def _end(family: list[psutil.Process]) -> None:
    """SIGTERM, time to save a checkpoint, SIGKILL."""
    for number, seconds in ((signal.SIGCONT, 0), (signal.SIGTERM, GRACE_SECONDS), (signal.SIGKILL, 5)):
        for process in family:
            with suppress(psutil.Error):
                process.send_signal(number)
        _await_end(family, seconds)


def _await_end(family: list[psutil.Process], seconds: float) -> None:
    """psutil's own wait would take the exit code away from the launcher."""
    for _ in range(int(seconds * 20)):
        if not any(map(_is_alive, family)):
            return
        time.sleep(0.05)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
