"""Writes to GitHub. Where a write may have landed unseen, it looks before it tries again."""

import re
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar
from urllib.parse import quote

from supervisor.github.line import one_merge_at_a_time
from supervisor.github.lookups import tolerating
from supervisor.github.payloads.threads import posted_comment
from supervisor.github.payloads.values import time_of
from supervisor.github.transport import ATTEMPTS, GitHub
from supervisor.model.config import GATE_CONTEXT, MergeMethod
from supervisor.model.errors import GitHubError, Outage, RateLimited, SupervisorError
from supervisor.model.snapshot import CheckState, Comment, Pull, Status
from supervisor.parsing.records import MAX_COMMENT
from supervisor.parsing.tickets import with_ticket
from supervisor.wording.terminal import iso_time

T = TypeVar("T")

_STILL_WAITING = re.compile(rf'required status checks?.* (pending|in progress|queued)|"{GATE_CONTEXT}" is expected')


class ChecksLag(Outage):
    """GitHub refused a merge over a required check that has passed, and which its rules have not yet seen."""


def once(github: GitHub, write: Callable[[], T], landed: Callable[[], T | None]) -> T:
    for attempt in range(1, ATTEMPTS):
        try:
            return write()
        except RateLimited:
            raise
        except Outage:
            github.pause(attempt)
            if (found := landed()) is not None:
                return found
    return write()


def _sized(body: str) -> dict[str, str]:
    # GitHub may drop an oversized write and still report success.
    if len(body) > MAX_COMMENT:
        raise SupervisorError(f"A comment of {len(body):,} characters is over GitHub's limit of {MAX_COMMENT:,}.")
    return {"body": body}


def post_comment(github: GitHub, number: int, body: str) -> Comment:
    """A record's key makes the body unique, so a comment that landed is known by it."""
    path, since = f"/repos/{{repo}}/issues/{number}/comments", iso_time(github.now() - 2)

    def landed() -> Comment | None:
        found = [each for each in github.pages(f"{path}?since={since}") if each["body"] == body]
        return posted_comment(found[-1], number) if found else None

    return once(github, lambda: posted_comment(github.rest("POST", path, _sized(body)), number), landed)


def edit_comment(github: GitHub, comment: int, body: str) -> float:
    """Returns when the edit was made."""
    return time_of(github.rest("PATCH", f"/repos/{{repo}}/issues/comments/{comment}", _sized(body))["updated_at"])


def delete_comment(github: GitHub, comment: int) -> None:
    with tolerating(404):  # An earlier try may have landed.
        github.rest("DELETE", f"/repos/{{repo}}/issues/comments/{comment}")


def create_issue(github: GitHub, title: str, body: str, labels: list[str]) -> int:
    since = iso_time(github.now() - 2)

    def landed() -> int | None:
        recent = github.pages(f"/repos/{{repo}}/issues?since={since}")
        return next((each["number"] for each in recent if (each["title"], each["body"]) == (title, body)), None)

    issue = {"title": title, **_sized(body), "labels": labels}
    return once(github, lambda: int(github.rest("POST", "/repos/{repo}/issues", issue)["number"]), landed)


def set_label(github: GitHub, number: int, label: str, on: bool) -> None:
    path = f"/repos/{{repo}}/issues/{number}/labels"
    if on:
        github.rest("POST", path, {"labels": [label]}, repeatable=True)
    else:
        with tolerating(404):
            github.rest("DELETE", f"{path}/{quote(label)}")


def set_open(github: GitHub, number: int, is_open: bool) -> None:
    state = {"state": "open"} if is_open else {"state": "closed", "state_reason": "completed"}
    github.rest("PATCH", f"/repos/{{repo}}/issues/{number}", state)


def assign(github: GitHub, number: int, login: str) -> None:
    github.rest("POST", f"/repos/{{repo}}/issues/{number}/assignees", {"assignees": [login]}, repeatable=True)


def set_status(github: GitHub, sha: str, status: Status) -> float:
    """Returns when it was set."""
    link = with_ticket(status.url, status.ticket)
    body = {"context": GATE_CONTEXT, "state": status.state, "description": status.description, "target_url": link}
    return time_of(github.rest("POST", f"/repos/{{repo}}/statuses/{sha}", body, repeatable=True)["created_at"])


def is_late(said: str, pull: Pull) -> bool:
    """Whether GitHub says that it waits for a check which has in fact reported."""
    if not _STILL_WAITING.search(said.lower()) or pull.status is None or pull.status.state != "success":
        return False
    named = re.findall(r'check "(.+)" is', said)
    running = [each for each in pull.checks if each.outcome is CheckState.PENDING and named in ([], [each.name])]
    return named == [GATE_CONTEXT] or not (running or pull.hidden_checks)


def merge(github: GitHub, pull: Pull, method: MergeMethod, title: str, message: str, onto: str = "") -> None:
    """Merge exactly this head, and with `onto` only onto that commit. If either has moved, the status is 409."""
    path = f"/repos/{{repo}}/pulls/{pull.number}"
    body = {"sha": pull.head, "merge_method": method}
    if method != "rebase":
        body |= {"commit_title": title, "commit_message": message}

    def write(check: Callable[[], None]) -> bool:
        try:
            return bool(github.put_if(check, f"{path}/merge", body))
        except GitHubError as error:
            if error.status == 405 and "base branch was modified" in error.said.lower():
                raise Outage(str(error), error.status) from error
            if error.status == 405 and is_late(error.said, pull):
                advice = "That check has reported, so GitHub is catching up. Try again."
                raise ChecksLag(f"{error} {advice}", error.status, error.said) from error
            raise

    with one_merge_at_a_time(github, pull, onto) if onto else nullcontext(lambda: None) as check:
        once(github, lambda: write(check), lambda: github.rest("GET", path)["merged"] or None)
