"""Which earlier heads a PR's head stands for, because it has only brought in the default branch since.

Parents and trees prove that. A commit's message and author prove nothing, so they are not read.
"""

import posixpath
from typing import TypeVar

from supervisor.model.facts import (
    DIRECTORY,
    GITLINK,
    SYMLINK,
    Blob,
    Folder,
    ForkPoint,
    Parents,
    Strict,
    TheLine,
    TreeEntry,
)
from supervisor.model.snapshot import Happened, Pull
from supervisor.rules.merge.merged_text import blob_id, merged_text
from supervisor.rules.world import World, per_world

T = TypeVar("T")
_Entry = TreeEntry | None


def must_be_up_to_date(world: World) -> bool:
    repo = world.repo
    if repo.config_error or not repo.tip:
        return False
    return world.config.up_to_date or (repo.may_be_strict and bool(world.fact(Strict(repo.default_branch))))


def may_carry_after_repair(world: World, pull: Pull) -> bool:
    """A broken config does not say whether the queue is on, so a head that may be an update is not judged yet."""
    return bool(world.repo.config_error) and len(pull.commits) > 1 and len(world.fact(Parents(pull.head)) or ()) == 2


def is_about_head(world: World, pull: Pull, sha: str) -> bool:
    """Whether this SHA may mean the head, or a head that it stands for. That is enough for an objection."""
    return bool(sha) and (pull.head.startswith(sha) or _was_updated_from(world, pull, sha))


def is_carried(world: World, pull: Pull, sha: str) -> bool:
    """Whether this SHA means an earlier head that the head stands for, and nothing else that the PR has held."""
    held = {pull.head, *pull.commits, *(event.subject for event in pull.happened(Happened.FORCE_PUSHED))}
    return sum(commit.startswith(sha) for commit in held) == 1 and _was_updated_from(world, pull, sha)


def _was_updated_from(world: World, pull: Pull, sha: str) -> bool:
    if not sha or not any(commit.startswith(sha) for commit in pull.commits if commit != pull.head):
        return False
    head = pull.head
    while head := before_update(world, pull, head):
        if head.startswith(sha):
            return True
    return False


def before_update(world: World, pull: Pull, head: str) -> str:
    """The commit of the PR's into which `head` merges the default branch, changing nothing else. Or an empty string."""
    if len(pull.commits) < 2 or not must_be_up_to_date(world):
        return ""
    proven = _proven(world)
    if head not in proven:
        parents = world.fact(Parents(head)) or ()
        sides = (parents, parents[::-1]) if len(parents) == 2 else ()
        own = (ours for ours, theirs in sides if ours in pull.commits and _only_brings_in(world, head, ours, theirs))
        proven[head] = next(own, "")
    return proven[head]


@per_world
def _proven(world: World) -> dict[str, str]:
    return {}


def _only_brings_in(world: World, head: str, ours: str, theirs: str) -> bool:
    if not _is_on_default_branch(world, theirs) or not (fork := world.fact(ForkPoint(theirs, ours))):
        return False
    return _is_merged_folder(world, (fork, ours, theirs, head), "", (True,) * 4)


def _is_on_default_branch(world: World, commit: str) -> bool:
    def is_under(tip: str) -> bool | None:
        fork = tip if tip == commit else world.fact(ForkPoint(tip, commit))
        return None if fork is None else fork == commit

    if (found := is_under(world.repo.tip)) is not False:
        return bool(found)
    # The tip may have been read before the PR was. The line is read after both.
    line = world.fact(TheLine())
    return bool(line and is_under(line.tip))


def _is_merged_folder(world: World, commits: tuple[str, ...], path: str, exists: tuple[bool, ...]) -> bool:
    """`commits` are the fork point, our side, their side and the merge. Only what both sides changed is opened."""
    read = [world.fact(Folder(commit, path)) if has else {} for commit, has in zip(commits, exists, strict=True)]
    folders = [folder for folder in read if folder is not None]
    if len(folders) < len(read):
        return False
    names = sorted({name for folder in folders for name in folder})
    # Every name is looked at, so that all the facts of one level are fetched together.
    found = [
        _is_merged(world, commits, posixpath.join(path, name), [folder.get(name) for folder in folders])
        for name in names
    ]
    return all(found)


def _is_merged(world: World, commits: tuple[str, ...], path: str, entries: list[_Entry]) -> bool:
    base, ours, theirs, result = entries
    if kept := _one_change(base, ours, theirs):
        return result == kept[0]
    if all(entry is None or entry.mode == DIRECTORY for entry in entries):
        return _is_merged_folder(world, commits, path, tuple(entry is not None for entry in entries))
    files = [entry for entry in entries if entry and entry.mode not in (DIRECTORY, SYMLINK, GITLINK)]
    return len(files) == len(entries) and _is_merged_file(world, files[:3], files[3])


def _is_merged_file(world: World, sides: list[TreeEntry], result: TreeEntry) -> bool:
    if _one_change(*(side.mode for side in sides)) != [result.mode]:
        return False
    if kept := _one_change(*(side.oid for side in sides)):
        return result.oid == kept[0]
    texts = [world.fact(Blob(side.oid)) or "" for side in sides]
    # GitHub gives no text for a binary file, cuts a long one, and mends one that is not UTF-8.
    if any(blob_id(text) != side.oid for text, side in zip(texts, sides, strict=True)):
        return False
    text = merged_text(*texts)
    return text is not None and blob_id(text) == result.oid


def _one_change(base: T, ours: T, theirs: T) -> list[T]:
    """What a merge keeps, or nothing where the sides made different changes."""
    if ours in (base, theirs):
        return [theirs]
    return [ours] if theirs == base else []
