"""Each launch's record on disk, from before it reserves until GitHub has its final record."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from supervisor.model.errors import SupervisorError
from supervisor.model.records import LAUNCHED, Step
from supervisor.runs.child import Process
from supervisor.system.files import state_home, write_whole
from supervisor.system.locks import lock, try_lock

WAIT_SECONDS = 120  # for another process that is sending the same record


class Entry(Struct, frozen=True):
    """`step.end` of a running step is its last heartbeat."""

    api: str
    repo: str
    issue: int
    step: Step
    host: str = msgspec.field(default_factory=socket.gethostname)
    comment: int = 0  # where the step has a comment to itself
    launcher: Process = msgspec.field(default_factory=lambda: Process.of(os.getpid()))
    command: Process | None = None


def run_dir(run_id: str) -> Path:
    """The command's `$RUN_DIR`."""
    base = os.environ.get("SUPERVISOR_RUNS_DIR") or state_home() / "runs"
    return Path(base, Path(run_id.removeprefix(LAUNCHED)).name).absolute()


def path_of(run_id: str) -> Path:
    return state_home() / "unsent-runs-v1" / f"{run_id.removeprefix(LAUNCHED)}.json"


def save(entry: Entry) -> None:
    # An argument that is not UTF-8 has no spelling in JSON.
    data = json.dumps(msgspec.to_builtins(entry), ensure_ascii=False).encode(errors="replace")
    write_whole(path_of(entry.step.id), data, durable=True)


def forget(entry: Entry) -> None:
    for suffix in (".json", ".lock"):
        path_of(entry.step.id).with_suffix(suffix).unlink(missing_ok=True)


@contextmanager
def keeping(entry: Entry) -> Iterator[None]:
    """Make the entry and its run directory. The lock, which dies with this process, says that the launcher lives."""
    path = path_of(entry.step.id)
    held = lock(path.with_suffix(".lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        run_dir(entry.step.id).mkdir(parents=True)
        held.acquire()
        save(entry)
    except OSError as error:
        raise SupervisorError(
            f"Cannot keep the run's record on disk ({error}), so nothing was launched. "
            "Point XDG_STATE_HOME, and SUPERVISOR_RUNS_DIR if it is set, at a writable directory."
        ) from None
    try:
        yield
    finally:
        held.release()


def abandoned(api: str, repo: str) -> Iterator[Entry | Path]:
    """This repository's entries that no launcher holds, each locked in its turn. A path is one that cannot be read."""
    for path in sorted(path_of("any").parent.glob("*.json")):
        seen = _load(path)
        if isinstance(seen, Path):
            yield seen
        elif seen and (seen.api, seen.repo) == (api, repo):
            is_local = seen.host == socket.gethostname()
            # A lock in a shared home directory may not reach another machine, where the launcher may be alive.
            if is_local or seen.step.state.final:
                with taken(seen.step.id, wait=is_local and not seen.launcher.is_alive()) as entry:
                    if entry:
                        yield entry


@contextmanager
def taken(run_id: str, wait: bool) -> Iterator[Entry | None]:
    """An entry under its lock, or None if it is gone or someone else has it."""
    path = path_of(run_id)
    if (held := try_lock(path.with_suffix(".lock"), WAIT_SECONDS if wait else 0)) is None:
        yield None
        return
    try:
        entry = _load(path)
        yield entry if isinstance(entry, Entry) else None
    finally:
        if not path.exists():
            path.with_suffix(".lock").unlink(missing_ok=True)
        held.release()


def _load(path: Path) -> Entry | Path | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Entry)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError):
        return path
