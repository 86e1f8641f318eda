"""The copy of the action that a repository keeps when there is no published one to pin."""

import hashlib
import importlib.util
import math
import zipfile
from pathlib import Path

from supervisor.scaffold import checkout, wheel
from supervisor.scaffold.changes import Changes
from supervisor.scaffold.init.messages import ChangeKind
from supervisor.scaffold.render import template
from supervisor.scaffold.source import VENDOR_DIR, VENDORED, project_file
from supervisor.scaffold.workflows import local_workflows

ACTION_PATH = f"{VENDOR_DIR}/action.yml"
_HEADER = "# yamllint disable-file\n# prettier-ignore\n---\n# Written by `supervisor init`, which upgrades it.\n"
_ATTRIBUTES = """\
# The action checks these bytes, so no line-ending rule or LFS filter may change them.
gh_supervisor-* binary !filter !ident !working-tree-encoding
"""


def vendor(changes: Changes) -> bool:
    """Write the action and its wheel. False if a person's edits keep the older action, which needs its own files."""
    name, members = wheel.contents()
    compression, in_parts = zipfile.ZIP_DEFLATED, is_in_parts(changes)
    paths = [f"{VENDOR_DIR}/{name}"]
    if in_parts:
        # A wheel compresses each file apart. Compressed as a whole, it is two fifths smaller.
        members, compression = {name: wheel.zipped(members, zipfile.ZIP_STORED)}, zipfile.ZIP_LZMA
        name += ".zip"
        paths = [f"{VENDOR_DIR}/{name}.{half}" for half in (1, 2)]
    kept = [changes.unedited_bytes(path) or b"" for path in paths]
    data = b"".join(kept)
    # Another machine's zlib may compress the same files to other bytes.
    if not all(kept) or wheel.unzipped(data) != members:
        data = wheel.zipped(members, compression)
    if changes.manage(ACTION_PATH, _action(name, data)) is ChangeKind.KEPT:
        return False
    size = math.ceil(len(data) / len(paths))
    for at, path in enumerate(paths):
        changes.manage_bytes(path, data[at * size :][:size])
    changes.manage(f"{VENDOR_DIR}/.gitattributes", _ATTRIBUTES)
    return True


def used_by(root: Path, besides: list[str]) -> list[str]:
    """The workflows that name the copy, such as the worker."""
    paths = (workflow.path for workflow in local_workflows(root) if workflow.path not in besides)
    return [path for path in paths if VENDORED.uses in (checkout.read(root / path) or "")]


def is_in_parts(changes: Changes) -> bool:
    """Whether the wheel is packed into two files. pre-commit's hook refuses a new one of more than 500 kB."""
    hooks = checkout.read(changes.root / ".pre-commit-config.yaml") or ""
    return "check-added-large-files" in hooks and importlib.util.find_spec("_lzma") is not None


def _action(name: str, data: bytes) -> str:
    """The project's own action, run from the unpacked wheel."""
    action = project_file("action.yml").replace("$GITHUB_ACTION_PATH/", "$RUNNER_TEMP/gh-supervisor-wheel/")
    head, steps, rest = action.partition("  steps:\n")
    unpack = template("unpack.yml", file=name, sha256=hashlib.sha256(data).hexdigest())
    return f"{_HEADER}{head}{steps}{unpack}{rest}"
