"""The git directory that a confined command sees: a copy that is thrown away, over the real objects.

Git works as usual in it. But nothing that the command does reaches the clone's config, hooks, refs or objects, and it
sees no token that the config holds.
"""

import contextlib
import hashlib
import os
import re
import secrets
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from supervisor.system.git import Worktree
from supervisor.work import submodules
from supervisor.work.branch import set_aside_ref
from supervisor.work.confinement import messages as say
from supervisor.work.confinement.module_view import ModuleView
from supervisor.work.confinement.mounts import Mount, linked_from, read_only, writable
from supervisor.work.folded import FoldedTrailers
from supervisor.work.git_hooks import has_hook, hooks_folder
from supervisor.work.withheld import Withheld, staged

_REAL = Path("/run/supervisor/git")
_SHARED = ("HEAD", "refs", "packed-refs", "reftable", "info")
_NOT_SHOWN = re.compile(
    r"(credential|http|url|include|includeif|sendemail|imap|gpg|alias)\..*|.*(token|pass|secret|key|sign)[^.]*"
    r"|core\.(sshcommand|askpass|fsmonitor)|extensions\.worktreeconfig"
    # With either of these, git writes a submodule's config whenever it updates the submodule.
    r"|core\.worktree|submodule\.recurse"
)
_OBJECT_ID = re.compile(r"\b(?!0{40})[0-9a-f]{40,64}\b")
_MOST_KEPT = 20
_ENTRIES = ("ls-files", "-z", "--stage")
_ADD = ("--literal-pathspecs", "add", "--pathspec-from-file=-", "--pathspec-file-nul")
_USER_IN_URL = re.compile(r"(?<=://)[^/\s]*@")


class GitView:
    def __init__(self, tree: Worktree, number: int, tell: Callable[[str], None]) -> None:
        self.tree, self._root, self._number, self._tell = tree, Path(tree.root), number, tell
        self._common, self._own = Path(tree.common), Path(tree.git_dir).resolve()
        alternates = self._common / "objects/info/alternates"
        borrowed = alternates.read_text().splitlines() if alternates.exists() else []
        ignored = tree.attempt("config", "--path", "core.excludesFile").output.strip()
        self._found = [*(self._common / "objects" / line for line in borrowed), *[Path(ignored)] * bool(ignored)]

    def _needed(self, hooks: Path) -> list[Path]:
        if hooks.is_relative_to(self._root):
            return self._found
        # Husky's hooks are in `.husky/_`, and run the scripts beside that folder.
        return [*self._found, hooks.parent if hooks.name == "_" else hooks, *linked_from(hooks)]

    @contextlib.contextmanager
    def copied_to(self, folder: Path) -> Iterator[tuple[list[Mount], list[Path]]]:
        """Gives its mounts, and the files outside the worktree that git and its hooks need."""
        copy = folder / "git"
        own = copy / self._own.relative_to(self._common)
        shutil.copytree(self._own, own, ignore=shutil.ignore_patterns("modules", "config.worktree", "*.lock"))
        for name in _SHARED:
            if (real := self._common / name).is_dir():
                # Another worker's git can rename a ref's lock file at any moment.
                with contextlib.suppress(shutil.Error):
                    shutil.copytree(real, copy / name, ignore=shutil.ignore_patterns("*.lock"))
            elif real.exists():
                shutil.copy(real, copy / name)
        (copy / "objects/info").mkdir(parents=True)
        (copy / "objects/info/alternates").write_text(f"{_REAL}/objects\n")
        config = replace(self.tree, options=()).names("config", "--list", "-z")  # A checkout adds submodules to it.
        (folder / "config").write_text(_shown(config), errors="surrogateescape")
        hooks, modules = hooks_folder(self.tree), ModuleView(self.tree, own, _REAL)
        mounts = [
            writable(self._common, copy),
            read_only(self._common / "config", folder / "config"),
            read_only(self._common / "hooks"),
            read_only(self._root / ".git"),
            *(read_only(_REAL / name, self._common / name) for name in ("objects", "lfs/objects")),
            *[read_only(hooks)] * (self._root in hooks.parents and hooks == hooks.resolve()),
            *self._modules(folder, modules),
        ]
        known = _left_behind(copy, own)
        try:
            yield mounts, self._needed(hooks)
        finally:
            # Another commit can have a submodule where the command has put a repository.
            if modules.keep_moves(_text) and (moved := self.move_planted()):
                self._tell(say.moved_repositories(moved))
            if has_hook(self.tree, "pre-commit", "pre-push") and _is_all_plain(copy / "objects"):
                Withheld(self.tree).add_work(staged(copy / "objects"))
            self._keep_tracking(own / "index")
            self._keep_trailers(copy / "objects", _head(copy, own))
            self._keep_commits(copy / "objects", sorted(_left_behind(copy, own) - known))

    def _modules(self, folder: Path, modules: ModuleView) -> Iterator[Mount]:
        yield read_only(_REAL / "modules", self._own / "modules")
        for number, name in enumerate(modules):
            shown = folder / f"config-{number}"
            shown.write_text(_shown(self.tree.names("config", "--list", "-z", "--file", f"{self._own / name}/config")))
            yield read_only(_REAL / name / "config", shown)

    def _keep_tracking(self, index: Path) -> None:
        """A file that is ignored or large is committed only if it is tracked, so that much of the copy is kept."""
        real = self._own / "index"
        if index.resolve() != index or not index.is_file() or index.read_bytes() == real.read_bytes():
            return
        if not (listed := self.tree.attempt(*_ENTRIES, env={"GIT_INDEX_FILE": str(index)})).ok:
            return
        entries, known = {*listed.output.split("\0")} - {""}, {*self.tree.names(*_ENTRIES)}
        now, before = _paths(entries), _paths(known)
        self._keep_staged({entry for entry in entries - known if entry.partition("\t")[2] in before})
        if added := [name for name in now - before if (self._root / name).is_file()]:
            self.tree.attempt(*_ADD, "--force", stdin="\0".join(added))
        if dropped := {*self.tree.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")} - now:
            self.tree.attempt("update-index", "--force-remove", "-z", "--stdin", stdin="\0".join(dropped) + "\0")

    def _keep_staged(self, entries: set[str]) -> None:
        """A submodule's staged move, and what `git add --renormalize` did. Each is made again from the files."""
        if entries and (moved := _paths(entries) & {*submodules.pinned(self.tree)}):
            submodules.stage(self.tree, moved)
        if files := [name for name in _paths(entries) if (self._root / name).is_file()]:
            with self.tree.scratch_index(copy=True) as env:
                self.tree.attempt(*_ADD, "--renormalize", stdin="\0".join(files), env=env)
                same = entries & {*self.tree.names(*_ENTRIES, env=env)}
            self.tree.attempt("update-index", "-z", "--index-info", stdin="".join(f"{entry}\0" for entry in same))

    def _keep_trailers(self, objects: Path, head: str) -> None:
        if _OBJECT_ID.fullmatch(head) and not self.tree.resolve(f"{head}^{{object}}") and _is_all_plain(objects):
            shutil.rmtree(objects / "info", ignore_errors=True)
            FoldedTrailers(self.tree).collect(head, "--all", env={"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(objects)})

    def _keep_commits(self, objects: Path, commits: list[str]) -> None:
        """Git never runs in the copy. It only borrows its objects, and a fetch checks each of those."""
        if not (commits and _is_all_plain(objects)):
            return
        shutil.rmtree(objects / "info", ignore_errors=True)
        source = f"--upload-pack=GIT_ALTERNATE_OBJECT_DIRECTORIES={shlex.quote(str(objects))} git upload-pack"
        fetch = ("-c", "protocol.version=2", "fetch", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", source)
        if new := [each for each in commits if not self.tree.resolve(f"{each}^{{object}}")]:
            self._keep_lfs_objects(objects.parent)
        for commit in new[:_MOST_KEPT]:
            ref = set_aside_ref(self._number, commit)
            if self.tree.attempt(*fetch, ".", f"{commit}:{ref}", env={"GIT_ALLOW_PROTOCOL": "file"}).ok:
                self._tell(say.kept_commit(ref))

    def _keep_lfs_objects(self, copy: Path) -> None:
        """A commit has only pointers to these. Each must have the content that its name says."""
        for source in copy.glob("lfs/objects/*/*/*"):
            name = source.name
            target = self._common / "lfs/objects" / name[:2] / name[2:4] / name
            with contextlib.suppress(OSError):
                if _is_plain(source) and not target.exists() and _sha256(source) == name:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, part := self._common / f"lfs/{secrets.token_hex(8)}.part")
                    part.replace(target)

    def move_planted(self) -> list[str]:
        links = submodules.planted(self.tree)
        return [str(link.rename(f"{self._root}.planted-{secrets.token_hex(4)}")) for link in links]


def _paths(entries: set[str]) -> set[str]:
    return {entry.partition("\t")[2] for entry in entries}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_plain(path: Path) -> bool:
    """A link could lead to what the command may not read, and a pipe would block."""
    return os.path.realpath(path) == str(path) and (path.is_file() or path.is_dir())


def _is_all_plain(folder: Path) -> bool:
    return _is_plain(folder) and all(map(_is_plain, folder.rglob("*")))


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        if _is_plain(path):
            with path.open(errors="replace") as file:
                return file.read(1 << 20)
    return ""


def _branches(copy: Path) -> dict[str, str]:
    return {str(path.relative_to(copy)): _text(path).strip() for path in copy.glob("refs/heads/**/*")}


def _head(copy: Path, own: Path) -> str:
    head = _text(own / "HEAD").removeprefix("ref: ").strip()
    return _branches(copy).get(head, head)


def _left_behind(copy: Path, own: Path) -> set[str]:
    """The stashes and the tips of branches in a copy, less the commit that the files come from."""
    tips = " ".join([*_branches(copy).values(), _text(copy / "refs/stash"), _text(copy / "logs/refs/stash")])
    return set(_OBJECT_ID.findall(tips)) - {_head(copy, own)}


def _shown(entries: list[str]) -> str:
    """A config file, from what `git config --list -z` printed, less all that could sign in or sign."""

    def quoted(text: str) -> str:
        return '"' + _USER_IN_URL.sub("", text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    lines = []
    for key, has_value, value in (entry.partition("\n") for entry in entries):
        if key == "format.signoff" or not _NOT_SHOWN.fullmatch(key):
            (section, _, subsection), name = key.rpartition(".")[0].partition("."), key.rpartition(".")[2]
            heading = f"{section} {quoted(subsection)}" if subsection else section
            lines.append(f"[{heading}]\n{name} = {quoted(value) if has_value else 'true'}\n")
    return "".join(lines)
