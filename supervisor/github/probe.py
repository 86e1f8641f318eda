"""Runs the sweep's own queries with the caller's token, and lists what GitHub would not give. It writes nothing."""

import math
from collections.abc import Callable, Iterator
from enum import StrEnum, auto
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from supervisor.github import editions, forbidden, queries
from supervisor.github.facts import fetch
from supervisor.github.payloads.threads import described_closes
from supervisor.github.payloads.values import Node, items
from supervisor.github.reader import Reader
from supervisor.github.transport import GitHub, UnknownField
from supervisor.model import facts
from supervisor.model.errors import GitHubError, RateLimited
from supervisor.model.snapshot import Issue, Pull

SAMPLE = 5  # issues, and as many PRs

_NEEDED = "Nothing that is linked to such an issue or PR can be decided. Give the token read access to it."
_NO_CREATOR = "GitHub does not say who set a commit status, so that is looked up with one more request."
_NOT_LINKED = "GitHub has not linked a PR to the issue that it closes. The supervisor reads its description instead."


class Lack(StrEnum):
    FORBIDDEN = auto()  # this token may not read it
    NULL = auto()  # GitHub gave no value, and no error
    UNKNOWN = auto()  # this server has no such field
    FAILED = auto()  # the request timed out, or was refused for another reason


class Gap(Struct, frozen=True):
    lack: Lack
    field: str  # a path such as `statusCheckRollup.contexts.checkSuite.app`, or a REST request
    cost: str  # what it means for the user, in whole sentences of Markdown
    stops: bool  # whether the issues and PRs that it is on cannot be decided at all
    numbers: tuple[int, ...] = ()  # where it was seen


class Probed(Struct, frozen=True):
    """With no PR in the sample, nothing is known about checks."""

    gaps: tuple[Gap, ...]
    issues: int
    pulls: int


def probe(github: GitHub) -> Probed:
    """Reads the issues and PRs that changed last. Raises GitHubError only for a rate limit."""
    reader = Reader(github)
    reader.nodes = {}
    gaps = list(_tried("repository", partial(_read_sample, reader)))
    threads = [] if gaps else list(reader.snapshot().threads.values())
    issues = [each for each in threads if isinstance(each, Issue)]
    pulls = [each for each in threads if isinstance(each, Pull)]
    if not gaps:
        gaps += (gap for node in reader.nodes.values() for gap in _of_thread(node, reader))
        named = {number for gap in gaps if gap.stops for number in gap.numbers}
        gaps += (_refused("pull request or issue", e, n) for n, e in reader.failed.items() if n not in named)
        gaps += (gap for field, request in _requests(reader, issues, pulls) for gap in _tried(field, request))
    gaps += (Gap(Lack.UNKNOWN, name, editions.OPTIONAL[name], stops=False) for name in sorted(github.lacks))
    return Probed(_merged(gaps), len(issues), len(pulls))


def _read_sample(reader: Reader) -> None:
    found = reader.page(queries.recent(0), SAMPLE, in_part=True, byHead=False)
    numbers = [reader.expect(node) for name in ("issues", "pullRequests") for node in items(found, name)]
    reader.read_some(numbers, (), lambda: math.inf, follow=lambda _: ())


def _of_thread(node: Node, reader: Reader) -> Iterator[Gap]:
    where = (node["number"],)
    for field in node.get("forbidden", ()):
        cost = forbidden.cost_of(field)
        yield Gap(Lack.FORBIDDEN, field.replace(".nodes", ""), cost or _NEEDED, cost is None, where)
    if node["__typename"] == "PullRequest" and node["number"] not in reader.failed:
        if any(row.get("context") and not row["creator"] for row in items(node, "statusCheckRollup", "contexts")):
            yield Gap(Lack.NULL, "statusCheckRollup.contexts.creator", _NO_CREATOR, False, where)
        closes_an_issue = any(reader.kinds.get(each) == "Issue" for each in described_closes(node, reader.repo))
        if closes_an_issue and not node["closingIssuesReferences"]["nodes"]:
            yield Gap(Lack.NULL, "closingIssuesReferences", _NOT_LINKED, False, where)


def _requests(reader: Reader, issues: list[Issue], pulls: list[Pull]) -> Iterator[tuple[str, Callable[[], object]]]:
    """One of each other request that a decision can depend on."""
    repo, parts = reader.repo, ("openPulls", "openIssues")
    yield "issues, pullRequests", partial(reader.page, queries.index(parts), SAMPLE)
    people = (login for login in (repo.viewer, *(each.author for each in (*issues, *pulls))) if "[" not in login)
    needs: dict[str, facts.Need[Any]] = {"collaborators/permission": facts.Permission(next(people, "") or "ghost")}
    if repo.tip:
        needs["git/trees"] = facts.AllFiles(repo.tip)
        needs["object"] = facts.Folder(repo.tip, "")
    if repo.workflows:
        needs["object.entries"] = facts.WorkflowTexts(repo.workflows)
    for issue in issues[:1]:
        needs["issue.userContentEdits"] = facts.Edits(issue.number, 0)
    for pull in pulls[:1]:
        needs["pullRequest.userContentEdits"] = facts.Descriptions(pull.number, 0)
        needs["commits/statuses"] = facts.StatusHistory(pull.head)
        needs["activity"] = facts.Pushers(None, pull.branch, pull.head)
    yield from ((field, partial(fetch, reader.github, need)) for field, need in needs.items())


def _tried(field: str, request: Callable[[], object]) -> Iterator[Gap]:
    try:
        request()
    except RateLimited:
        raise
    except GitHubError as error:
        yield _refused(field, error)


def _refused(field: str, error: GitHubError, *numbers: int) -> Gap:
    if isinstance(error, UnknownField):
        return Gap(Lack.UNKNOWN, error.said, str(error), True)
    return Gap(Lack.FORBIDDEN if error.status == 403 else Lack.FAILED, field, str(error), True, numbers)


def _merged(gaps: list[Gap]) -> tuple[Gap, ...]:
    """One for each cause, those that stop work first."""
    found: dict[tuple[Lack, str], Gap] = {}
    for gap in gaps:
        if first := found.get((gap.lack, gap.cost)):
            field = ", ".join(dict.fromkeys([*first.field.split(", "), gap.field]))
            gap = replace(first, field=field, numbers=tuple(sorted({*first.numbers, *gap.numbers})))
        found[gap.lack, gap.cost] = gap
    return tuple(sorted(found.values(), key=lambda gap: not gap.stops))
