"""Changes that reach further than their paths show: through symlinks, submodules, imports, links and git's settings."""

import posixpath
import re

from supervisor.agents.registry import SETTINGS_FILES
from supervisor.model.facts import GITLINK, SYMLINK, AllFiles, Blob, Folder, TreeEntry
from supervisor.model.protected import CONFIGURING, GIT_SETTINGS, INSTRUCTING
from supervisor.model.reasons import Reason, Why
from supervisor.model.snapshot import Pull
from supervisor.parsing.globs import is_protected
from supervisor.parsing.imports import imported_paths, linked_paths, named_paths
from supervisor.rules.merge.scope import changed_paths, protected_globs
from supervisor.rules.world import World, per_world

MOST_LINKS = 1000  # in a repository. Each hundred cost a request
MOST_NAMES = 200  # of one file
IMPORT_DEPTH = 5  # no agent host follows imports further
_CONFIGURING = CONFIGURING + tuple(f"**/{path}" for path in SETTINGS_FILES if not is_protected(path, CONFIGURING))
_MAY_BE_A_HOSTS = re.compile(r"(?:^|/)\.|\.md$|(?:opencode|crush)\.jsonc?$", re.IGNORECASE)
# A manual's page about agents has the name of instructions only where case is ignored. Its links lead to other pages.
_PAGE = re.compile(r"(?:^|/)docs?/(?:[^.]*/)?(?:agents?|claude|gemini|qwen)\.md$")


def far_reaching(world: World, pull: Pull) -> list[Reason]:
    """Why a person must merge a PR that changes no protected path by name. It costs requests, so it is asked last."""
    if not world.repo.tip:
        return []
    if world.fact(AllFiles(world.repo.tip)) is None:
        # The PR's folders wait for the list of files, so that one request brings them and the instructions.
        return [Reason(Why.FILES_UNKNOWN, pull.number)]
    paths = changed_paths(world, pull)
    links = [file.path for file in pull.files if not file.deleted and _is_link(world, pull, file.path)]
    links += [path for path in paths if is_protected(path, GIT_SETTINGS)]
    found = [Reason(Why.LINKS, pull.number, tuple(links))] if links else []
    if _links_to(world) is None:
        return [*found, Reason(Why.FILES_UNKNOWN, pull.number)]
    reached = [path for path in paths if _is_reached(world, path)]
    return [*found, Reason(Why.LINKED, pull.number, tuple(reached))] if reached else found


def _is_link(world: World, pull: Pull, path: str) -> bool:
    folder, name = posixpath.split(path)
    entry = (world.fact(Folder(pull.head, folder)) or {}).get(name)
    return entry is None or entry.mode in (SYMLINK, GITLINK)


def _is_reached(world: World, path: str) -> bool:
    names = _names(world, path)
    if len(names) > MOST_NAMES:
        return True
    return any(name.lower() in _referred_to(world) or is_protected(name, protected_globs(world)) for name in names)


def _files(world: World) -> dict[str, TreeEntry] | None:
    listing = world.fact(AllFiles(world.repo.tip))
    return listing.files if listing and listing.whole else None


@per_world
def _links_to(world: World) -> dict[str, list[str]] | None:
    """The default branch's symlinks, by the path that they point at. It need not exist."""
    files = _files(world)
    links = {path: entry for path, entry in (files or {}).items() if entry.mode == SYMLINK}
    if files is None or len(links) > MOST_LINKS:
        return None
    found: dict[str, list[str]] = {}
    for path, entry in links.items():
        if target := world.fact(Blob(entry.oid)):
            found.setdefault(_beside(path, target), []).append(path)
    return found


def _beside(path: str, relative: str) -> str:
    """In lower case, since the file systems of macOS and Windows ignore case."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative)).lower()


def _names(world: World, path: str) -> list[str]:
    """Every path that leads to a file. A link is followed once on each way, so that a loop ends."""
    links_to = _links_to(world) or {}
    found: list[tuple[str, tuple[str, ...]]] = [(path, ())]
    for name, followed in found if links_to else ():
        parts = name.split("/")
        for count in range(len(parts) + 1 if len(found) <= MOST_NAMES else 0):
            links = links_to.get("/".join(parts[:count]).lower() or ".", ())
            found += [("/".join([link, *parts[count:]]), (*followed, link)) for link in links if link not in followed]
    return [name for name, _ in found]


@per_world
def _referred_to(world: World) -> set[str]:
    """What instructions load with `@path` or link to, and what settings name. Only what is loaded is read in turn."""
    files = {path: entry for path, entry in (_files(world) or {}).items() if entry.mode not in (SYMLINK, GITLINK)}
    names = {path: _names(world, path) for path in files}
    hosts = {path: [name for name in names[path] if _MAY_BE_A_HOSTS.search(name)] for path in files}
    settings = {path for path in files if any(is_protected(name, _CONFIGURING) for name in hosts[path])}
    loading = [path for path in files if path in settings or any(is_protected(n, INSTRUCTING) for n in hosts[path])]
    present = {name.lower() for each in names.values() for name in each}
    loaded: set[str] = set()
    linked: set[str] = set()
    for _ in range(IMPORT_DEPTH):
        new = set()
        for path in loading:
            text = world.fact(Blob(files[path].oid)) or ""
            written = (named_paths if path in settings else imported_paths)(text)
            # Hosts look beside the file, beside its folder, or from the top of the repository.
            starts = {"", *names[path], *(posixpath.dirname(name) for name in names[path] if path in settings)}
            new |= {_beside(start, each) for start in starts for each in written} - loaded
            if path.lower() in loaded or not all(map(_PAGE.search, names[path])):
                linked |= _link_targets(world, text, names[path], present)
        loaded |= new
        loading = [path for path in files if any(name.lower() in new for name in names[path])] if new else []
    return loaded | linked


def _link_targets(world: World, text: str, names: list[str], present: set[str]) -> set[str]:
    """An agent that finds nothing beside the linking file looks from the top of the repository."""
    found = set()
    for link in linked_paths(text, f"{world.repo.url}/blob/{world.repo.default_branch}"):
        beside = set() if link.startswith("/") else {_beside(name, link) for name in names}
        found |= beside if beside and beside <= present else {*beside, _beside("", link.lstrip("/"))}
    return found
