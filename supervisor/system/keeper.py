"""The parent of one command, which outlives everything that the command starts.

Run as a script: `keeper.py LIFELINE REPORT SIGNALS COMMAND...`. The first two are file descriptors, and SIGNALS lists
by number those that the command must not ignore. When the command ends or the lifeline closes, it ends every
descendant. The lifeline also closes when the caller is killed, so not even that leaves a process behind. It reports
`pid N` and then `exit N`, or `errno N` if the command could not start.

Most commands leave nothing running, so what it takes to end a process is imported only where one is ended.
"""

import ctypes
import os
import select
import sys
import time

GRACE = 1.0
LASTING = 0.3  # seconds, after which a command may well have to be ended
PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> bool:
    """Whether a descendant that detaches itself becomes our child, not init's. Only Linux can do that."""
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_group(group: int) -> None:
    import contextlib
    from signal import SIGKILL

    with contextlib.suppress(OSError):
        os.killpg(group, SIGKILL)


def end_descendants(group: int) -> None:
    """Ask once, then kill until none is left, since a process may fork while it is being killed."""
    import contextlib
    from signal import SIGKILL, SIGTERM

    import psutil

    def alive(process: psutil.Process) -> bool:
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def is_tool(process: psutil.Process, waiting: set[int]) -> bool:
        """Whether a living parent started it in a group of its own. Bubblewrap does so with the command itself."""
        parent = psutil.Process(process.ppid())
        is_apart = os.getpgid(process.pid) != os.getpgid(parent.pid)
        return parent.pid in waiting or (is_apart and parent.pid != os.getpid() and parent.name() != "bwrap")

    start = time.monotonic()
    seen: set[psutil.Process] = set()
    asked: set[psutil.Process] = set()
    while (waited := time.monotonic() - start) < 3 * GRACE:
        found = psutil.Process().children(recursive=True)  # parents first
        new = set(found) - seen
        seen |= new
        if not (left := {process for process in seen if alive(process)}) and not new:
            break
        if waited > GRACE:
            kill_group(group)
        waiting: set[int] = set()
        for process in left if waited > GRACE else [each for each in found if each not in asked]:
            with contextlib.suppress(psutil.Error, OSError):
                # An agent that outlives its tool, however briefly, sends the result to its model in one more call.
                if waited < GRACE / 2 and is_tool(process, waiting):
                    waiting.add(process.pid)
                    continue
                process.send_signal(SIGKILL if waited > GRACE else SIGTERM)
                asked.add(process)
        time.sleep(0.02)


def has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def wait_for(command: int, lifeline: int) -> int | None:
    """The command's exit code, or None if the lifeline closes first."""
    start, pause = time.monotonic(), 0.0005
    while not select.select([lifeline], [], [], pause := min(pause * 1.5, 0.02))[0]:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                return os.waitstatus_to_exitcode(ended[1])
        if time.monotonic() - start > LASTING:
            # An agent that is over its limit must end before its next model call, which leaves no time for an import.
            import psutil  # noqa: F401
    return None


def keep(inherited: int, report: int, signals: list[int], argv: list[str]) -> None:
    lifeline = os.dup(inherited)  # `select` takes only low numbers
    os.close(inherited)
    os.set_inheritable(report, False)
    adopts = adopt_orphans()
    try:
        pid = os.posix_spawnp(argv[0], argv, os.environ, setsid=True, setsigdef=signals)
    except OSError as error:
        os.write(report, b"errno %d\n" % (error.errno or 0))
        return
    try:
        os.write(report, b"pid %d\n" % pid)
        if (code := wait_for(pid, lifeline)) is not None:
            os.write(report, b"exit %d\n" % code)
    finally:
        if has_children():
            end_descendants(pid)
        if has_children() or not adopts:
            kill_group(pid)


if __name__ == "__main__":
    keep(int(sys.argv[1]), int(sys.argv[2]), [*map(int, sys.argv[3].split())], sys.argv[4:])
