"""Which of this machine's files a confined command sees. What is not named here does not exist for it."""

import glob
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

import supervisor
from supervisor.model.errors import SupervisorError
from supervisor.model.work_config import WorkConfig
from supervisor.work.confinement import messages as say

SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix/store")))
TMP = Path("/tmp")
# What an installation keeps beside its `bin` or `shims`. The rest, such as Cargo's `credentials.toml`, stays out.
_BESIDE_BIN = (
    *("lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "conda-meta", "ssl"),
    *("Cellar", "opt", "pkg", "go.env", "VERSION", "versions", "version", "installs", "plugins"),
)
_IN_HOME = (".rustup", ".tool-versions", ".config/git/ignore", ".config/git/attributes", ".local/share/uv/python")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_MOST_LINKS = 10


class Mount(Struct, frozen=True):
    """`how` is bubblewrap's option. With no `source`, it is the file or folder of the same path."""

    how: str
    target: Path
    source: Path | None = None


def read_only(target: Path, source: Path | None = None) -> Mount:
    return Mount("--ro-bind-try", target, source)


def writable(target: Path, source: Path | None = None) -> Mount:
    return Mount("--bind", target, source)


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


class View:
    """What all of a task's commands see. `private` are folders to hide even where they lie in a system folder."""

    def __init__(self, config: WorkConfig, env: Mapping[str, str], worktree: Path, private: Iterable[Path]) -> None:
        self.home = Path.home()
        self._private = {path.resolve() for path in (self.home, *private)}
        self._hidden = [path for path in self._private if is_within(path.parent, SYSTEM)]
        caches = [_made(name) for name in config.caches]
        readable = [Path(path) for name in config.readable for path in glob.glob(os.path.expanduser(name))]
        # An agent can plant links in these, so nothing in them decides what is mounted.
        self._planted = [worktree, *caches, *(path.resolve() for path in caches)]
        self.named = [*caches, *readable]
        self.tools = self.safe([*_tools(env, self._planted), *(self.home / name for name in _IN_HOME)])
        self._mounts = [
            *(Mount("--dev-bind", path) if path.is_relative_to("/dev") else read_only(path) for path in readable),
            *(writable(path) for cache in caches for path in {cache, cache.resolve()} if not _is_below_link(path)),
            *_closed_to_others(Path("/etc")),
        ]

    def safe(self, paths: Iterable[Path]) -> list[Path]:
        """Of paths that were found and not named, those that need a mount and expose no private folder."""
        both = {each for path in paths if path.exists() for each in (Path(os.path.abspath(path)), path.resolve())}
        return sorted(
            path
            for path in both
            if is_within(path, self._hidden) or not is_within(path, SYSTEM)
            if not is_within(path, self._planted)
            if not any(folder.is_relative_to(path.resolve()) for folder in (TMP, *self._private))
        )

    def arguments(self, found: Iterable[Path], own: Iterable[Mount]) -> list[str]:
        """Bubblewrap's options for this view, with one command's `found` paths and `own` mounts."""
        paths = {*self.tools, *self.safe(found)}
        mounts = [*(read_only(path) for path in paths if paths.isdisjoint(path.parents)), *self._mounts, *own]
        # A folder that only leads to a mount takes no files. Under /tmp it would seem to, and then lose them.
        leading = {Path(*each.target.parts[:3]) for each in mounts if each.target.parent.parent.is_relative_to(TMP)}
        empty = sorted({*self._hidden, *leading} - {each.target for each in mounts})
        mounts = [*map(read_only, SYSTEM), *(Mount("--tmpfs", path) for path in (TMP, *empty)), *mounts]
        words: list[object] = []
        for mount in sorted(mounts, key=lambda each: len(each.target.parts)):
            words += [mount.how, *[mount.source or mount.target] * (mount.how != "--tmpfs"), mount.target]
        for path in (*empty, "/"):
            words += ["--remount-ro", path]
        return list(map(str, words))


def _made(name: str) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(name)))
    try:
        if not path.exists():
            path.mkdir(parents=True)
    except OSError as error:
        raise SupervisorError(say.bad_cache(name, error.strerror)) from error
    return path


def _is_below_link(path: Path) -> bool:
    """A system folder is mounted with its links, and bubblewrap mounts nothing through one."""
    return is_within(path, SYSTEM) and path != path.resolve()


def _tools(env: Mapping[str, str], planted: list[Path]) -> Iterator[Path]:
    """The programs on PATH with what they were installed with, and the supervisor itself."""
    yield from (Path(supervisor.__file__).parent, *installed_with(Path(sys.executable)))
    yield from _beside(Path(sys.base_prefix, "bin"))
    yield from (Path(env[name]) for name in _CERTIFICATES if env.get(name))
    for folder in map(Path, env.get("PATH", "").split(os.pathsep)):
        if folder.is_absolute() and folder.is_dir() and not is_within(folder.resolve(), planted):
            yield from (folder, *_beside(folder))
            yield from _leading_out(folder) if is_within(folder, SYSTEM) else linked_from(folder)


def _leading_out(folder: Path) -> Iterator[Path]:
    """A link in a folder such as /usr/local/bin can lead to a program that is installed anywhere."""
    inside = tuple(f"{each}/" for each in SYSTEM)
    for link in _links_in(folder):
        if not os.path.realpath(link).startswith(inside) and os.path.isfile(link) and os.access(link, os.X_OK):
            yield from installed_with(link)


def _links_in(folder: Path) -> list[Path]:
    return [Path(path) for path in glob.glob(f"{glob.escape(str(folder))}/*") if os.path.islink(path)]


def linked_from(folder: Path) -> set[Path]:
    return {path for link in _links_in(folder) for path in installed_with(link)}


def installed_with(program: Path) -> Iterator[Path]:
    """A program, each link on the way to its file, and what it was installed with."""
    for _ in range(_MOST_LINKS):
        packages = [folder for folder in program.parents if folder.name == "node_modules"]
        yield from (program, *packages[-1:], *_beside(program.parent))
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))


def _beside(folder: Path) -> list[Path]:
    prefix = folder.parent
    if prefix.name == "node_modules":
        return [prefix]
    if folder.name not in ("bin", "sbin", "shims") or prefix == Path.home():
        return []
    if prefix.name == ".local":  # its `share` is where programs keep their data, keyrings among it
        return [folder, prefix / "lib"]
    is_go = (prefix / "go.env").exists()
    return [folder, *(prefix / name for name in (*_BESIDE_BIN, *["src"] * is_go))]


def _closed_to_others(folder: Path) -> Iterator[Mount]:
    """Covers for what only its owner or group may read, such as host keys. Root could read them all."""
    with os.scandir(folder) as entries:
        found = [(Path(each.path), each.stat().st_mode) for each in entries if not each.is_symlink()]
    for path, mode in found:
        if not mode & stat.S_IROTH:
            yield Mount("--tmpfs", path) if stat.S_ISDIR(mode) else read_only(path, Path(os.devnull))
        elif stat.S_ISDIR(mode) and os.access(path, os.R_OK | os.X_OK):
            yield from _closed_to_others(path)
