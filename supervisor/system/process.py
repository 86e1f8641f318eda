"""Child processes with a deadline and bounded output, which leave nothing running."""

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

KEEPER = os.path.join(os.path.dirname(__file__), "keeper.py")
# Python ignores these signals, and a command would inherit that from its keeper.
PYTHON_IGNORES = f"{signal.SIGPIPE:d} {signal.SIGXFSZ:d}"
KEEP = 1 << 20
LOG_CAP = 32 << 20
# How long a tree may take to die after its deadline. The keeper needs about one second for one that ignores SIGTERM.
CLEAN_UP = 5.0

StrPath = str | os.PathLike[str]


class Finished(Struct, frozen=True):
    """How a command ended. `code` is None if it timed out or never started, and -N if signal N ended it."""

    code: int | None
    output: str = ""
    errors: str = ""  # standard error, where it was kept apart
    seconds: float = 0
    timed_out: bool = False
    cannot_start: str = ""  # why
    truncated: bool = False  # the middle of `output` was left out

    @property
    def ok(self) -> bool:
        return self.code == 0


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    log: StrPath | None = None,
    split: bool = False,
    keep: int = KEEP,
    contain: bool = True,
    stop: Callable[[], bool] | None = None,
    watch: Callable[[bytes], bool] | None = None,
) -> Finished:
    """Run a command with no shell, and return within a few seconds of `timeout` whatever it does.

    `env` is the whole environment. Standard error joins `output` unless `split`. Of each, `keep` bytes are kept, from
    the start and the end; `log` gets both, up to LOG_CAP. `stop` is asked twice a second, and ends the command as a
    timeout does. So does `watch`, which gets standard output as it comes, and is asked fifty times a second.
    No descendant survives the call, or the caller's death. `contain=False` lets daemons live, as git's should: then
    only a timeout kills, and only the process group.
    """
    start = time.monotonic()
    if cwd is not None and not os.path.isdir(cwd):
        return Finished(None, cannot_start=f"the directory {os.fspath(cwd)} does not exist")
    with contextlib.ExitStack() as stack:
        logged = stack.enter_context(contextlib.closing(_Log(log))) if log else None
        try:
            child = stack.enter_context(contextlib.closing(_Child(argv, cwd, env, split, contain)))
        except (OSError, ValueError) as error:
            return Finished(None, cannot_start=f"{argv[0]}: {getattr(error, 'strerror', None) or error}")
        output, errors = _Ends(keep), _Ends(keep)
        given = stdin.encode(errors="surrogateescape")
        late = _pump(child, given, output, errors, logged, start + timeout, stop, watch)
    if "errno" in child.told:
        return Finished(None, cannot_start=f"{argv[0]}: {os.strerror(child.told['errno'])}")
    code = None if late else child.code
    return Finished(code, output.text(), errors.text(), time.monotonic() - start, late, truncated=output.dropped > 0)


class _Ends:
    """The first quarter and the last three quarters of `size` bytes of a stream."""

    def __init__(self, size: int) -> None:
        self.head, self.tail = bytearray(), bytearray()
        self.head_size, self.tail_size = size // 4, size - size // 4
        self.dropped = 0

    def add(self, data: bytes) -> None:
        room = self.head_size - len(self.head)
        self.head += data[:room]
        self.tail += data[room:]
        if (extra := len(self.tail) - self.tail_size) > 0:
            del self.tail[:extra]
            self.dropped += extra

    def joined(self) -> bytes:
        gap = b"\n[%d bytes left out]\n" % self.dropped if self.dropped else b""
        return bytes(self.head + gap + self.tail)

    def text(self) -> str:
        return self.joined().decode(errors="replace")


class _Log:
    """A file that holds a stream up to LOG_CAP, and then its end, where the failures usually are."""

    def __init__(self, path: StrPath) -> None:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        self.file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb", buffering=0)
        self.room = LOG_CAP
        self.rest = _Ends(KEEP)

    def add(self, data: bytes) -> None:
        self.rest.add(data[self.room :])
        self._write(data[: self.room])
        self.room = max(0, self.room - len(data))

    def close(self) -> None:
        self._write(self.rest.joined())
        self.file.close()

    def _write(self, data: bytes) -> None:
        # A full disk costs the log, not the result.
        with contextlib.suppress(OSError):
            self.file.write(data)


class _Child:
    """A command in a session of its own, under a keeper if it is to be contained."""

    def __init__(
        self, argv: Sequence[str], cwd: StrPath | None, env: Mapping[str, str] | None, split: bool, contain: bool
    ) -> None:
        self.told: dict[str, int] = {}
        self.lifeline: int | None = None
        self.report: int | None = None
        theirs: tuple[int, ...] = ()
        if contain:
            (held, self.lifeline), (self.report, telling) = os.pipe(), os.pipe()
            theirs = (held, telling)
            # The command's PYTHON* variables and HOME are not meant for the keeper.
            argv = [sys.executable, "-I", KEEPER, *map(str, theirs), PYTHON_IGNORES, *argv]
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe if split else subprocess.STDOUT,
                pass_fds=theirs,
                start_new_session=True,
            )
        except BaseException:
            _close(self.lifeline, self.report)
            raise
        finally:
            _close(*theirs)

    @property
    def code(self) -> int:
        """A keeper that was killed has reported no exit, and that is never a success."""
        return self.process.returncode if self.report is None else self.told.get("exit", -signal.SIGKILL)

    def end(self) -> None:
        if self.report is None:
            _kill_group(self.process.pid)
        _close(self.lifeline)
        self.lifeline = None

    def close(self) -> None:
        if self.process.poll() is None:
            self.end()
        for stream in (self.process.stdin, self.process.stdout, self.process.stderr):
            if stream:
                stream.close()
        try:
            self.process.wait(CLEAN_UP)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        if self.report is not None:
            words = os.read(self.report, 4096).decode().split()
            self.told = {name: int(value) for name, value in zip(words[::2], words[1::2], strict=True)}
            if self.process.returncode and "pid" in self.told:
                _kill_group(self.told["pid"])
        _close(self.lifeline, self.report)


def _pump(
    child: _Child,
    stdin: bytes,
    output: _Ends,
    errors: _Ends,
    log: _Log | None,
    deadline: float,
    stop: Callable[[], bool] | None,
    watch: Callable[[bytes], bool] | None,
) -> bool:
    """Feed and read the child until it has ended. Return whether it had to be stopped."""
    process = child.process
    assert process.stdin and process.stdout
    unsent = memoryview(stdin)
    late = ended = False
    asked = time.monotonic()
    with selectors.DefaultSelector() as selector:
        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, output)
        if process.stderr:
            selector.register(process.stderr, selectors.EVENT_READ, errors)
        pause = 0.0002
        while True:
            now = time.monotonic()
            if not ended and process.poll() is not None:
                # A daemon may hold the pipes open for ever, so read only what is already there.
                ended, deadline = True, now + 1
            if stop and not (late or ended) and now > asked + 0.5:
                asked, deadline = now, now if stop() else deadline
            if watch and not (late or ended) and watch(b""):
                deadline = now
            if now >= deadline:
                if late or ended:
                    return late
                late, deadline = True, now + CLEAN_UP
                child.end()
            if not selector.get_map():
                if ended:
                    return late
                time.sleep(pause := min(pause * 1.5, 0.05))
                continue
            events = selector.select(0 if ended else min(0.02 if watch else 0.05, deadline - now))
            if ended and not events:
                return late
            for key, _ in events:
                if key.data is None:
                    unsent = unsent[_send(key.fd, unsent) :]
                    if not unsent:
                        selector.unregister(key.fd)
                        process.stdin.close()
                elif data := os.read(key.fd, 1 << 16):
                    key.data.add(data)
                    if watch and key.data is output:
                        watch(data)
                    if log:
                        log.add(data)
                else:
                    selector.unregister(key.fd)


def _send(descriptor: int, data: memoryview) -> int:
    try:
        return os.write(descriptor, data)
    except BlockingIOError:
        return 0
    except BrokenPipeError:
        return len(data)


def _kill_group(group: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)


def _close(*descriptors: int | None) -> None:
    for descriptor in descriptors:
        if descriptor is not None:
            os.close(descriptor)
