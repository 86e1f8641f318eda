"""Fetches the facts that are in git: a commit's files, and their text."""

import re
from collections.abc import Sequence

from supervisor.github import queries
from supervisor.github.lookups import tolerating
from supervisor.github.reader import Reader, present
from supervisor.github.transport import GitHub
from supervisor.model.facts import Blob, Facts, Folder, Listing, TreeEntry


def all_files(github: GitHub, commit: str) -> Listing:
    tree = github.rest("GET", f"/repos/{{repo}}/git/trees/{commit}?recursive=1")
    files = {
        each["path"]: TreeEntry(each["sha"], int(each["mode"], 8)) for each in tree["tree"] if each["type"] != "tree"
    }
    return Listing(files, whole=not tree["truncated"])


def files_if_pushed(github: GitHub, commit: str) -> Listing:
    """`commit` comes from a run's record, and so may be any text."""
    if re.fullmatch("[0-9a-f]{7,64}", commit):
        with tolerating(404, 409, 422):
            return all_files(github, commit)
    return Listing({}, whole=False)


def git_objects(github: GitHub, needs: Sequence[Blob | Folder]) -> Facts:
    found: Facts = {}
    names = [need.oid if isinstance(need, Blob) else f"{need.commit}:{need.path}" for need in needs]
    for need, node in zip(needs, Reader(github).objects(queries.git_objects, names), strict=True):
        entries = {each["name"]: TreeEntry(each["oid"], each["mode"]) for each in node.get("entries") or ()}
        found[need] = node["text"] or "" if isinstance(need, Blob) else entries
    return found


def workflow_texts(github: GitHub, tree: str) -> dict[str, str]:
    entries = present(Reader(github).query(queries.WORKFLOWS, oid=tree)["object"], tree).get("entries") or ()
    files = (each for each in entries if each["name"].endswith((".yml", ".yaml")))
    return {each["name"]: (each["object"] or {}).get("text") or "" for each in files}
