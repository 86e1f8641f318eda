"""Pull requests through REST, for where a whole snapshot is not needed or cannot be had."""

from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct

from supervisor.github.lookups import get_or_none
from supervisor.github.payloads.values import Node
from supervisor.github.transport import GitHub
from supervisor.model.errors import GitHubError

PULLS = "/repos/{repo}/pulls"


class PullSummary(Struct, frozen=True):
    number: int
    open: bool
    merged: bool
    head: str
    url: str


def _summary(pull: Node) -> PullSummary:
    is_open = pull["state"] == "open"
    return PullSummary(pull["number"], is_open, bool(pull["merged_at"]), pull["head"]["sha"], pull["html_url"])


def find_pull(github: GitHub, number: int) -> PullSummary | None:
    """None if the number is an issue's, or nothing's."""
    pull = get_or_none(github, f"{PULLS}/{number}")
    return _summary(pull) if pull else None


def list_open_pulls(github: GitHub) -> Iterator[PullSummary]:
    return map(_summary, github.pages(f"{PULLS}?state=open"))


def last_pull(github: GitHub, branch: str) -> PullSummary | None:
    """The newest PR from this branch, open or not."""
    head = quote(f"{github.repo.partition('/')[0]}:{branch}", safe="")
    return next(map(_summary, github.rest("GET", f"{PULLS}?state=all&head={head}&per_page=1")), None)


def open_pull(github: GitHub, branch: str, base: str, title: str, body: str) -> int:
    """GitHub allows one open PR for a branch, so asking again after an outage cannot make two."""
    try:
        pull = {"title": title, "head": branch, "base": base, "body": body}
        return int(github.rest("POST", PULLS, pull, repeatable=True)["number"])
    except GitHubError as error:
        if error.status == 422 and (found := last_pull(github, branch)) and found.open:
            return found.number
        raise


def retitle_pull(github: GitHub, number: int, title: str) -> None:
    github.rest("PATCH", f"{PULLS}/{number}", {"title": title}, repeatable=True)


def review_comments(github: GitHub, pull: int, review: int) -> list[tuple[str, int | None, str]]:
    """The path, line and text of each comment that a review made on a line."""
    comments = github.pages(f"{PULLS}/{pull}/reviews/{review}/comments")
    return [(each["path"], each.get("line") or each.get("original_line"), each["body"]) for each in comments]
