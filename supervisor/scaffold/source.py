"""Where this install came from, and where a repository's workflow gets the action from."""

import json
import re
import tomllib
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from msgspec import Struct

from supervisor.model.errors import SupervisorError
from supervisor.system import git

PACKAGE = Path(__file__).resolve().parents[1]
VENDOR_DIR = ".github/actions/supervisor"
PROJECT_FILES = ("action.yml", "requirements.lock", "pyproject.toml", "LICENSE")
_SOURCE = re.compile(
    r"(?:(?:git\+)?(?:https|ssh)://(?:[^/@]+@)?(?P<host>[\w.-]+)/|git@(?P<ssh_host>[\w.-]+):)?"
    r"(?P<repo>\w[\w-]*/[\w.-]+?)(?:\.git)?/?(?:@(?P<ref>[\w./-]+))?",
    re.ASCII,
)


class ActionSource(Struct, frozen=True):
    """`uses` is what the workflow names, and `install` what pip is given: a URL, or a folder of the repository."""

    uses: str
    install: str

    @property
    def local(self) -> bool:
        return self.uses.startswith("./")

    @property
    def movable(self) -> bool:
        return not self.local and not re.search(r"@[0-9a-f]{40}$", self.uses)


VENDORED = ActionSource(f"./{VENDOR_DIR}", VENDOR_DIR)
ITSELF = ActionSource("./", ".")


def parse_source(text: str) -> ActionSource:
    """`OWNER/REPO@COMMIT`, or the same as a URL."""
    found = _SOURCE.fullmatch(text.strip())
    if not found or not found["ref"]:
        raise SupervisorError(
            f"--source {text} is not OWNER/REPO@COMMIT. Name the GitHub repository that holds gh-supervisor and a "
            "commit of it, or use --vendor."
        )
    host = found["host"] or found["ssh_host"] or "github.com"
    return ActionSource(f"{found['repo']}@{found['ref']}", f"git+https://{host}/{found['repo']}@{found['ref']}")


def installed_from() -> ActionSource | None:
    """The commit on github.com that this package was installed from, if there is one."""
    return published(json.loads(_installers_file("direct_url.json") or "{}"))


def project_file(name: str) -> str:
    """One of PROJECT_FILES: beside the package in a clone, and among its metadata in an install."""
    if (PACKAGE.parent / "action.yml").is_file():
        return (PACKAGE.parent / name).read_text("utf-8")
    if (text := _installers_file(f"extra_metadata/{name}")) is None:
        raise SupervisorError(f"This install of gh-supervisor lacks {name}. Install it again.")
    return text


def project_table() -> dict[str, Any]:
    table: dict[str, Any] = tomllib.loads(project_file("pyproject.toml"))["project"]
    return table


def _installers_file(name: str) -> str | None:
    try:
        return metadata.distribution("gh-supervisor").read_text(name)
    except metadata.PackageNotFoundError:
        return None


def published(direct_url: dict[str, object]) -> ActionSource | None:
    """Follow an installer's `direct_url.json`, through a local clone if need be, to a commit that was pushed."""
    url, vcs = str(direct_url.get("url", "")), direct_url.get("vcs_info")
    commit = vcs.get("commit_id", "") if isinstance(vcs, dict) else ""
    if url.startswith("file:"):
        clone = Path(url2pathname(urlsplit(url).path))
        if not (clone / ".git").exists() or (not commit and not _same_as_head(clone)):
            return None
        commit = commit or git.line(clone, "rev-parse", "HEAD")
        if not git.line(clone, "for-each-ref", "--contains", commit, "refs/remotes/origin"):
            return None
        url = git.line(clone, "remote", "get-url", "origin")
    found = _SOURCE.fullmatch(url)
    if not commit or not found or (found["host"] or found["ssh_host"]) != "github.com":
        return None
    return parse_source(f"{found['repo']}@{commit}")


def _same_as_head(clone: Path) -> bool:
    """An install from a folder records no commit, and the folder may have moved on since."""
    if git.line(clone, "status", "--porcelain", "--", "supervisor", *PROJECT_FILES):
        return False
    return package_files(clone / "supervisor") == package_files(PACKAGE)


def package_files(package: Path) -> dict[str, str]:
    names = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return {
        name.as_posix(): (package / name).read_text("utf-8", "surrogateescape")
        for name in names
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }
