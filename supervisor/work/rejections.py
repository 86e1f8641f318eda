"""Which of a hook's rejections may not be about the work at all."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from supervisor.parsing.fingerprint import fingerprint
from supervisor.system.files import write_whole
from supervisor.work import messages as say
from supervisor.work.branch import Branch
from supervisor.work.git_hooks import Rejection

# A hook that wants something of every change, such as a line in the changelog, fails without the work too. So it takes
# the words of a shell, a hook manager or a runtime that lacks a program, or those of a test runner, linter or compiler.
_MISSING = re.compile(
    r": (command )?not found$|` not found|\bENOENT\]|spawn \S+ ENOENT|env: \S+: No such file|No module named"
    r"|Cannot find (module|package)|due to missing packages|could not determine executable|\.sh: No such file",
    re.MULTILINE,
)
_RED = re.compile(
    r"\b[1-9]\d* (failed|failing|failures?|errors?)\b|^(#|ℹ) fail [1-9]|^FAILED (\(|\S+::)|^--- FAIL: "
    r"|\w\.\w+(:\d+:\d+|\(\d+,\d+\))",
    re.MULTILINE,
)


class Suspect(Struct, frozen=True):
    """`sign` says why, and quotes nothing. `is_repeat` is whether the agent has seen it and changed nothing."""

    hook: str
    output: str
    sign: str
    is_repeat: bool

    def is_like(self, output: str, given: Sequence[str] = ()) -> bool:
        """`given` are files that only the other run got. A linter may find in those what it found in the work."""
        is_about_given = any(name in output and name not in self.output for name in map(os.path.basename, given))
        is_same = fingerprint(output) == fingerprint(self.output)
        return is_same and (self.sign == say.HOOK_LACKS_TOOL or not is_about_given)


class Rejections:
    """A suspect is kept until the next turn begins, so a worker that comes after a question tries the hook first."""

    def __init__(self, branch: Branch) -> None:
        self._branch, self._file = branch, Path(branch.tree.git_dir, "supervisor-suspect.json")
        self._last: tuple[str, ...] = ()

    def add(self, rejection: Rejection, title: str) -> None:
        before, self._last = self._last, (rejection.hook, fingerprint(rejection.output), self._branch.offered, title)
        is_repeat = before == self._last
        sign = _sign(rejection.output) or say.HOOK_UNMENDED * is_repeat
        if sign and rejection.hook in ("pre-commit", "pre-push"):
            output = rejection.output.encode(errors="replace").decode()
            write_whole(self._file, msgspec.json.encode(Suspect(rejection.hook, output, sign, is_repeat)))

    def suspect(self) -> Suspect | None:
        return msgspec.json.decode(self._file.read_bytes(), type=Suspect) if self._file.exists() else None

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)


def _sign(output: str) -> str:
    return say.HOOK_LACKS_TOOL if _MISSING.search(output) else say.HOOK_IS_RED if _RED.search(output) else ""
