"""The one way to run git, and a working tree whose files can be snapshotted without touching its index."""

import contextlib
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from supervisor.model.errors import Outage, SupervisorError
from supervisor.system import process
from supervisor.system.process import Finished, StrPath

# Git sets these for its own hooks. They would turn every git command in a gate to the wrong place.
LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# A snapshot copies files into git's store, so it leaves out untracked checkpoints and data sets.
BIG = 20 << 20
# With these, git prints the same whatever the user's config says.
_PLAIN_OUTPUT = (
    *("log.showSignature=false", "log.follow=false", "i18n.logOutputEncoding=UTF-8", "trailer.separators=:"),
    *("color.ui=false", "color.diff=false", "color.grep=false", "grep.lineNumber=false", "grep.column=false"),
    *("diff.noprefix=false", "diff.relative=false", "diff.srcPrefix=a/", "diff.dstPrefix=b/", "diff.context=3"),
)
# `git replace` would show one object in place of another, on this machine alone.
GIT = ("git", "--no-replace-objects", *(word for setting in _PLAIN_OUTPUT for word in ("-c", setting)))
MOST_OUTPUT = 64 << 20
TIMEOUT = 120.0
# `.gitmodules` can tell git to leave a submodule out of every diff.
WHOLE_DIFF = ("diff-tree", "-r", "--ignore-submodules=none")
# Git exits with one code for every failure. These are the words of curl, ssh, Git LFS and GitHub's server.
_SERVER_DOWN = re.compile(
    r"(returned error:|HTTP) (5\d\d|429)|Internal Server Error|Could not resolve host|Failed to connect"
    r"|Connection (refused|reset|timed out)|Operation timed out|Empty reply from server|Network is unreachable"
    r"|RPC failed; curl (7|18|28|52|55|56|92)\b|Server error\b|i/o timeout",
    re.IGNORECASE,
)


def plain_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in LOCATING}


def run(
    folder: StrPath,
    *args: str,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    keep: int = MOST_OUTPUT,
    timeout: float = TIMEOUT,
) -> Finished:
    """`env` is the whole environment, and defaults to ours."""
    argv = [*GIT, *args]
    return process.run(argv, cwd=folder, env=env, stdin=stdin, timeout=timeout, split=True, keep=keep, contain=False)


def output(folder: StrPath, *args: str, stdin: str = "") -> str | None:
    """What a git command prints, or None if it fails."""
    done = run(folder, *args, stdin=stdin)
    return done.output if done.ok else None


def line(folder: StrPath, *args: str) -> str:
    """What a git command prints, stripped. It is empty if the command fails."""
    return (output(folder, *args) or "").strip()


def failure(command: str, done: Finished) -> SupervisorError:
    why = done.cannot_start or " ".join(done.errors.split())[-500:] or "it timed out"
    return SupervisorError(f"`git {command[:80]}` failed: {why}")


def remote_failure(command: str, done: Finished) -> SupervisorError:
    """Of a command that talks to a server. It is an Outage if waiting may mend it."""
    error = failure(command, done)
    return Outage(str(error)) if _SERVER_DOWN.search(done.errors) else error


class Worktree(Struct, frozen=True):
    """`common` is the git directory that all of a repository's working trees share. `options` precede each command."""

    root: str
    git_dir: str
    common: str
    options: tuple[str, ...] = ()
    timeout: float = TIMEOUT

    @classmethod
    def find(cls, directory: str) -> "Worktree | None":
        places = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        done = run(directory, "rev-parse", *places, env=plain_environment())
        if done.ok:
            root, git_dir, common = done.output.splitlines()
            return cls(root, git_dir, os.path.realpath(os.path.join(directory, common)))
        if os.path.isdir(directory) and "dubious" in done.errors:
            raise SupervisorError(done.errors.strip())
        return None

    @classmethod
    def at(cls, directory: str) -> "Worktree":
        if worktree := cls.find(directory):
            return worktree
        raise SupervisorError(f"{os.path.abspath(directory)} is not in a git working tree. Run `git init` first.")

    def attempt(self, *args: str, stdin: str = "", env: Mapping[str, str] = {}, keep: int = MOST_OUTPUT) -> Finished:
        whole = {**plain_environment(), **env}
        return run(self.root, *self.options, *args, stdin=stdin, env=whole, keep=keep, timeout=self.timeout)

    def git(self, *args: str, stdin: str = "", env: Mapping[str, str] = {}, keep: int = MOST_OUTPUT) -> str:
        done = self.attempt(*args, stdin=stdin, env=env, keep=keep)
        if not done.ok:
            raise failure(" ".join(args), done)
        return done.output.removesuffix("\n")

    def names(self, *args: str, env: Mapping[str, str] = {}) -> list[str]:
        """The output of a command that was given `-z`."""
        return [name for name in self.git(*args, env=env).split("\0") if name]

    def resolve(self, name: str) -> str:
        """An object's id, or nothing."""
        return self.attempt("rev-parse", "--quiet", "--verify", name).output.strip()

    def head_or_empty(self) -> str:
        return self.resolve("HEAD") or self.git("mktree")

    def fork_point(self, *others: str) -> str:
        """Where HEAD left the first of these that shares its history, or else HEAD."""
        bases = (self.attempt("merge-base", other, "HEAD").output.strip() for other in others if other)
        return next(filter(None, bases), "") or self.head_or_empty()

    def branch(self) -> str:
        return self.attempt("symbolic-ref", "--quiet", "HEAD").output.strip() or "HEAD"

    def snapshot(self) -> str:
        """The id of a tree that holds the files as they are now, untracked ones too, less what git ignores."""
        with self.scratch_index(copy=True) as env:
            big = [f":(exclude,literal){path}" for path in self.left_out()]
            pathspecs = "\0".join([".", *big])
            # A sparse checkout would refuse a new file outside its folders.
            add = ("add", "--all", *["--sparse"] * os.path.exists(f"{self.git_dir}/info/sparse-checkout"))
            self.git(*add, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=pathspecs, env=env)
            return self.git("write-tree", env=env)

    def left_out(self, *paths: str) -> list[str]:
        """Untracked things that a snapshot does not hold: big files, and other repositories, which end in `/`."""
        untracked = self.names("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
        return [path for path in untracked if path.endswith("/") or _size(os.path.join(self.root, path)) > BIG]

    def overlooked(self, *paths: str) -> list[str]:
        """Edits that a snapshot misses, because their files are marked assume-unchanged or skip-worktree."""
        marked = [
            entry[2:]
            for entry in self.names("ls-files", "-z", "-v", "--", *paths)
            # A sparse checkout marks the files that it leaves out.
            if entry[0] == "h" or (entry[0] in "Ss" and os.path.lexists(os.path.join(self.root, entry[2:])))
        ]
        if not marked:
            return []
        with self.scratch_index(copy=True) as env:
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                self.git("update-index", flag, "-z", "--stdin", stdin="\0".join(marked) + "\0", env=env)
            return sorted({*marked} & {*self.names("diff", "-z", "--name-only", env=env)})

    def changed(self, old: str, new: str, *paths: str) -> list[str]:
        return self.names(*WHOLE_DIFF, "-z", "--name-only", old, new, "--", *paths)

    @contextlib.contextmanager
    def blob_reader(self, keep: int) -> Iterator[Callable[[str], bytes | None]]:
        """A function from a blob's id to its first `keep` bytes, or None. No blob is decoded or held whole."""
        argv, pipe = [*GIT, *self.options, "cat-file", "--batch"], subprocess.PIPE
        with subprocess.Popen(argv, cwd=self.root, env=plain_environment(), stdin=pipe, stdout=pipe) as batch:

            def start_of(blob: str) -> bytes | None:
                assert batch.stdin and batch.stdout
                batch.stdin.write(f"{blob}\n".encode())
                batch.stdin.flush()
                header = batch.stdout.readline().split()
                if header[1:2] != [b"blob"]:
                    return None
                size = int(header[2])
                start = batch.stdout.read(min(size, keep))
                for offset in range(len(start), size, keep):
                    batch.stdout.read(min(size - offset, keep))
                batch.stdout.readline()
                return start

            yield start_of

    @contextlib.contextmanager
    def scratch_index(self, copy: bool = False) -> Iterator[dict[str, str]]:
        """The environment for an index that is thrown away afterwards."""
        real, scratch = os.path.join(self.git_dir, "index"), f"{self.git_dir}/supervisor-index-{os.urandom(6).hex()}"
        try:
            if copy and os.path.exists(real):
                with open(real, "rb") as source, open(scratch, "wb") as target:
                    target.write(source.read())
                    written = os.fstat(source.fileno()).st_mtime_ns
                # Git rereads a file that is as new as the index. A newer copy would hide an edit made in that instant.
                os.utime(scratch, ns=(written, written))
            yield {"GIT_INDEX_FILE": scratch}
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(scratch)


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0
