"""The clone that a worker was started in, which holds the worktrees of its tasks."""

import contextlib
import functools
import os
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from supervisor.github.access import Access
from supervisor.model.errors import SupervisorError
from supervisor.model.snapshot import Repo
from supervisor.model.work import branch_of
from supervisor.system.git import Worktree, remote_failure
from supervisor.system.locks import Lock, lock, try_lock
from supervisor.work import messages as say
from supervisor.work import submodules, tokens
from supervisor.work.git_hooks import NO_HOOKS
from supervisor.work.ignored import IgnoredFiles
from supervisor.work.permissions import unlock
from supervisor.work.withheld import START

# A checkout downloads LFS objects and submodules.
CHECKOUT_TIMEOUT = 900.0
# The loop moves submodules itself, once it has saved their edits.
_OPTIONS = (*NO_HOOKS, "-c", "submodule.recurse=false")


class Clone:
    """Its own files and branch are never touched."""

    def __init__(self, directory: str, access: Access, repo: Repo) -> None:
        self.tree = Worktree.find(directory) or _fail(say.NO_ORIGIN)
        origin = self.tree.attempt("remote", "get-url", "origin").output.strip() or _fail(say.NO_ORIGIN)
        is_remote = "://" in origin or "@" in origin
        if is_remote and not re.search(rf"[:/]{re.escape(repo.name)}(?:\.git)?/?$", origin, re.IGNORECASE):
            _fail(say.other_origin(repo.name))
        self.signed_in = tokens.for_git(access, origin, repo.url)
        self.default_branch = repo.default_branch
        self._state = Path(self.tree.common, "supervisor", "work")
        self._state.mkdir(parents=True, exist_ok=True)
        # Inside the clone, the clone's own tools would find the worktrees, and an agent would find the clone's files.
        self._worktrees = Path(f"{self.tree.common.removesuffix('/.git')}.worktrees")
        with self.exclusive():
            if not (file := self._state / "id").exists():
                file.write_text(secrets.token_hex(8))
            # A machine's image can hold a clone, and each copy of that is another clone.
            self.id = f"{file.read_text()}-{file.stat().st_ctime_ns % 10**9:x}"

    def exclusive(self) -> Lock:
        """Git's list of worktrees, and its fetches, are not safe for two workers at once."""
        return lock(self._state / "clone.lock")

    @contextlib.contextmanager
    def locked(self, number: int) -> Iterator[bool]:
        """Whether this process has the task to itself, of those that use this clone."""
        held = try_lock(self._state / f"{number}.lock")
        try:
            yield held is not None
        finally:
            if held:
                held.release()

    def remote(self, *args: str, within: Worktree | None = None) -> str:
        """A git command that talks to GitHub."""
        done = (within or self.tree).attempt(*args, env=self.signed_in)
        if not done.ok:
            raise remote_failure(args[0], replace(done, errors=f"{done.errors} {done.output}"))
        return done.output

    def fetch(self, *refs: str) -> list[str]:
        """The commit that the default branch and each of these refs has on GitHub, or nothing where it is absent."""
        refs = (f"refs/heads/{self.default_branch}", *refs)
        for _ in range(3):
            lines = self.remote("ls-remote", "--symref", "origin", "HEAD", *refs).splitlines()
            listed = {ref: sha for sha, _, ref in (line.partition("\t") for line in lines)}
            # The default branch can be renamed while a worker runs.
            renamed = [line.split()[1] for line in lines if line.startswith("ref: ") and line.endswith("\tHEAD")]
            if refs[0] not in listed and renamed:
                self.default_branch = renamed[0].removeprefix("refs/heads/")
                refs = (renamed[0], *refs[1:])
                continue
            # In the middle of another worker's fetch, a commit can be there without its files.
            with self.exclusive():
                if not self._fetch_missing({ref: listed[ref] for ref in refs if ref in listed}):
                    break
        if refs[0] not in listed:
            raise SupervisorError(say.other_origin(f"a repository with the branch {self.default_branch}"))
        return [listed.get(ref, "") for ref in refs]

    def _fetch_missing(self, commits: dict[str, str]) -> bool:
        """Whether anything was fetched. A shallow clone is made whole, since merges need the history."""
        whole = ["--unshallow"] if os.path.exists(f"{self.tree.common}/shallow") else []
        missing = [ref for ref, commit in commits.items() if whole or not self.tree.resolve(f"{commit}^{{commit}}")]
        if missing:
            targets = [f"+{ref}:refs/supervisor/fetched/{ref.removeprefix('refs/')}" for ref in missing]
            self.remote("fetch", "--quiet", "--no-tags", "--refmap=", *whole, "origin", *targets)
        return bool(missing)

    def path(self, number: int) -> Path:
        return self._worktrees / f"task-{number}"

    def tasks(self) -> list[int]:
        """Those that have a worktree."""
        return [int(path.name[5:]) for path in self._worktrees.glob("task-*") if path.name[5:].isdecimal()]

    def worktree(self, number: int, branch: str, commit: str) -> Worktree:
        """The task's worktree. The caller has the task's lock, so any lock file in it was left by a killed worker."""
        path, ready = self.path(number), self._state / f"{number}.ready"
        found = self._found(number) if ready.exists() else None
        if found is None:
            with self.exclusive():
                if ready.exists() and path.exists():  # Git no longer knows it, and it may still hold work.
                    path.rename(f"{path}.broken-{secrets.token_hex(3)}")
                self._clear(number)
                add = ("worktree", "add", "--quiet", "--force", "--force", "--detach", "--no-checkout")
                self.tree.git(*add, str(path), commit)
                ready.touch()
            found = self._found(number) or _fail(f"{path} was not made.")
        stale = [*Path(found.git_dir).glob("*.lock"), Path(found.common, f"refs/heads/{branch}.lock")]
        for file in (*stale, *Path(found.git_dir, "refs/worktree").glob("*.lock")):
            file.unlink(missing_ok=True)
        return found

    def _found(self, number: int) -> Worktree | None:
        found = Worktree.find(str(self.path(number))) if (self.path(number) / ".git").exists() else None
        return found and replace(found, options=(*_OPTIONS, *self._file_modes), timeout=CHECKOUT_TIMEOUT)

    @functools.cached_property
    def _file_modes(self) -> tuple[str, ...]:
        """The checks see whether a file is executable, so the commit must too, wherever the disk keeps that."""
        with contextlib.suppress(OSError), tempfile.NamedTemporaryFile(dir=self._worktrees) as file:
            before = os.stat(file.name).st_mode
            os.chmod(file.name, before ^ stat.S_IXUSR)
            if os.stat(file.name).st_mode != before:
                return ("-c", "core.fileMode=true")
        return ()

    def is_clean(self, number: int) -> bool:
        """Whether all the work in the task's worktree is somewhere else too."""
        if (tree := self._found(number)) is None:
            return not (self._state / f"{number}.ready").exists()
        if not (start := tree.resolve(START)):
            return True
        changes = ("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")
        tips = {tree.resolve("HEAD"), tree.resolve(f"refs/heads/{branch_of(number)}") or start}
        if tips != {start} or tree.git(*changes) or tree.overlooked():
            return False
        return not (submodules.planted(tree) or submodules.edited(tree) or submodules.hold_work(tree))

    def remove(self, number: int, branch: str) -> None:
        if (tree := self._found(number)) and tree.resolve(START):
            IgnoredFiles(tree).keep()
        with self.exclusive():
            self._clear(number)
            self.tree.attempt("branch", "--quiet", "-D", branch)
            with contextlib.suppress(OSError):
                self._worktrees.rmdir()

    def _clear(self, number: int) -> None:
        (self._state / f"{number}.ready").unlink(missing_ok=True)
        unlock(self.path(number))
        self.tree.attempt("worktree", "remove", "--force", "--force", str(self.path(number)))
        shutil.rmtree(self.path(number), ignore_errors=True)


def _fail(message: str) -> NoReturn:
    raise SupervisorError(message)
