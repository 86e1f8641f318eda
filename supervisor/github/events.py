"""Which threads an event's run reads: the event's own, and those that changed lately.

GitHub cancels a waiting run when a newer event arrives, so each run also does what the cancelled ones would have.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from supervisor.github import queries
from supervisor.github.payloads.threads import edits_of, posted_comment
from supervisor.github.payloads.values import Node, items, local_number, login_of, time_of
from supervisor.github.reader import BATCH_LISTS, Reader
from supervisor.model.commands import Command
from supervisor.model.errors import GitHubError, RateLimited, SupervisorError
from supervisor.model.facts import Edits, Facts
from supervisor.model.records import Decision, Refusal, Steps
from supervisor.model.snapshot import Comment
from supervisor.parsing.commands import parse_comment
from supervisor.parsing.records import read_record

RECENT = 45  # issues, and as many PRs: the most that one point buys
LATELY = 6 * 3600  # the scheduled run has seen anything older
UNANSWERED_LATELY = 7 * 24 * 3600
MOST_PLACED = 10  # of an event's own threads, how many have their families looked up in advance


class Trigger(Struct, frozen=True):
    """What an event is about."""

    kinds: dict[int, str] = {}
    sha: str = ""
    turned: bool = False  # an issue was closed or reopened
    branch: str = ""
    deleted: Comment | None = None  # the record whose deletion this is


def read_trigger(path: Path) -> Trigger | None:
    """None for an event that is about the whole repository, such as the schedule."""
    try:
        event = json.loads(path.read_text(encoding="utf-8-sig"))
        if issue := event.get("issue"):
            kinds = {int(issue["number"]): "PullRequest" if "pull_request" in issue else "Issue"}
            return Trigger(kinds, turned=event.get("action") in ("closed", "reopened"), deleted=_deleted(event))
        if pull := event.get("pull_request"):
            return Trigger({int(pull["number"]): "PullRequest"})
        if run := event.get("workflow_run") or event.get("check_suite") or event.get("check_run"):
            pulls = {int(pull["number"]): "PullRequest" for pull in run.get("pull_requests") or ()}
            return Trigger(pulls, run.get("head_sha") or "", branch=run.get("head_branch") or "")
        return Trigger(sha=event["sha"]) if "sha" in event and "context" in event else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise SupervisorError(
            f"GITHUB_EVENT_PATH names {path}, which is not a readable event ({error}). Unset it to sweep everything."
        ) from error


def _deleted(event: Node) -> Comment | None:
    comment = event.get("comment") or {}
    if event.get("action") != "deleted" or not isinstance(read_record(comment.get("body") or ""), Steps):
        return None
    return posted_comment(comment, int(event["issue"]["number"]))


class Recent(Struct, frozen=True):
    """A thread that an event is about, or that changed lately."""

    lineage: tuple[Node, ...]  # it, and the issues above it
    age: float = 0
    own: bool = False
    word_from: str | None = None  # who wrote a command that has no reply
    urgent: bool = False  # that command is fresh, and may be an approver's
    queued: bool = False  # it has a merge group in GitHub's queue

    @property
    def number(self) -> int:
        return int(self.lineage[0]["number"])

    @property
    def top(self) -> int:
        return int(self.lineage[-1]["number"])


def read_recent(reader: Reader, trigger: Trigger | None) -> list[Recent]:
    """The event's threads, then those that end in a command, then the rest from the newest on."""
    trigger = trigger or Trigger()
    reader.kinds |= trigger.kinds
    placed = list(trigger.kinds)[:MOST_PLACED]
    by_head = bool(trigger.sha) and not trigger.kinds
    numbers = {f"n{i}": number for i, number in enumerate(placed)}
    head = {"byHead": by_head, "sha": trigger.sha, "branch": trigger.branch}
    found = reader.page(queries.recent(len(placed)), RECENT, in_part=True, **head, **numbers)
    for field in found.get("forbidden", ()):
        if "userContentEdits" in field:
            found[field.partition(".")[0]].pop("lastEditedAt", None)  # A part of its history must not pass for all.
    listed = [*items(found, "issues"), *items(found, "pullRequests")]
    own: dict[int, Node] = {number: {"number": number} for number in trigger.kinds}
    own |= {number: found[f"t{i}"] for i, number in enumerate(placed) if found[f"t{i}"]}
    if by_head:
        heads = [*items(found, "onBranch"), *items(found, "atHead", "associatedPullRequests")]
        local = [node for node in heads if local_number(node, reader.repo.name) and node["state"] == "OPEN"]
        own = {node["number"]: node for node in (*local, *listed) if node.get("headRefOid") == trigger.sha}
    # A merge group's event names no PR, and one group's end rebuilds those behind it.
    groups = (each for each in items(found, "mergeQueue", "entries") if each["headCommit"] and each["pullRequest"])
    queued = {each["pullRequest"]["number"]: each["pullRequest"] for each in groups}
    own = queued | own
    others = (_recent(reader, node) for node in listed if node["number"] not in own)
    lately = [each for each in others if each.age <= (LATELY if each.word_from is None else UNANSWERED_LATELY)]
    lately.sort(key=lambda each: (not each.urgent, each.word_from is None, each.age))
    return [*(Recent(_lineage(reader, node), own=True, queued=n in queued) for n, node in own.items()), *lately]


def facts_in(recent: list[Recent], now: float) -> Facts:
    """The history of the event's issue came along. Within its last edit's second it may not have been final."""
    nodes = (each.lineage[0] for each in recent if each.lineage[0].get("lastEditedAt"))
    whole = (node for node in nodes if (edits := node["userContentEdits"]) and not edits["pageInfo"]["hasNextPage"])
    dated = ((node, time_of(node["lastEditedAt"])) for node in whole)
    return {Edits(node["number"], at): edits_of(node) for node, at in dated if at < now - 2}


def _recent(reader: Reader, node: Node) -> Recent:
    age, author = reader.now() - time_of(node["updatedAt"]), _last_word(items(node, "comments"))
    approvers = reader.repo.config.approvers
    urgent = author is not None and age <= LATELY and (approvers is None or author in approvers)
    return Recent(_lineage(reader, node), age, word_from=author, urgent=urgent)


def _lineage(reader: Reader, node: Node) -> tuple[Node, ...]:
    found = [node]
    above = next(iter(items(node, "closingIssuesReferences")), None) or node.get("parent")
    while above and local_number(above, reader.repo.name):
        found.append(above)
        above = above.get("parent")
    for each in found:
        reader.expect(each)
    return tuple(found)


def _last_word(comments: list[Node]) -> str | None:
    """Who wrote a command among the last comments, which no bot has replied to."""
    answered = set()
    for comment in reversed(comments):
        author, body = login_of(comment["author"]), comment["body"]
        if author.endswith("[bot]"):
            if isinstance(reply := read_record(body), Decision | Refusal):
                answered.add(reply.key)
        elif str(comment["fullDatabaseId"]) not in answered and isinstance(parse_comment(body), Command):
            return author
    return None


def threads_to_read(reader: Reader, recent: list[Recent]) -> list[int]:
    """The families of the event's threads and of fresh commands, and as many more as four points buy."""
    likely = _affordable(recent, lambda each: _estimate(reader, each))
    issues = (node for each in likely for node in each.lineage if node.get("__typename") == "Issue")
    under = _outlines(reader, {node["number"]: _size(node) for node in issues})
    members: dict[int, set[int]] = {}
    for each in likely:
        for node in each.lineage:
            members.setdefault(each.top, set()).update([node["number"]], under.get(node["number"], ()))
    chosen = _affordable(likely, lambda each: reader.price(members[each.top]))
    return [number for top in dict.fromkeys(each.top for each in chosen) for number in sorted(members[top])]


def _size(node: Node) -> int:
    return int(node.get("subIssuesSummary", {}).get("total", 0))


def _estimate(reader: Reader, recent: Recent) -> int:
    """In lists, for its whole family."""
    below = sum(map(_size, recent.lineage)) * queries.PRICES["Leaf"]
    return reader.price(node["number"] for node in recent.lineage) + below + queries.PRICES["PullRequest"]


def _affordable(recent: list[Recent], price: Callable[[Recent], int]) -> list[Recent]:
    paid, left = set(), BATCH_LISTS
    for each in recent:
        if each.top not in paid and ((cost := price(each)) <= left or each.own or each.urgent):
            paid.add(each.top)
            left -= cost
    return [each for each in recent if each.top in paid]


def _outlines(reader: Reader, sizes: dict[int, int]) -> dict[int, list[int]]:
    """The sub-issues and PRs under each of these issues. It only saves reads, so its failure is no error."""
    variables: dict[str, int] = {}
    for i, (number, size) in enumerate(sizes.items()):
        variables |= {f"n{i}": number, f"s{i}": min(max(size, 1), 100)}
    try:
        found = reader.query(queries.outlines(len(sizes)), in_part=True, **variables) if sizes else {}
    except RateLimited:
        raise
    except GitHubError:
        return {}
    return {number: list(_under(reader, found[f"t{i}"] or {})) for i, number in enumerate(sizes)}


def _under(reader: Reader, node: Node) -> Iterator[int]:
    for pull in items(node, "closedByPullRequestsReferences"):
        if pull["state"] != "MERGED" and (number := local_number(pull, reader.repo.name)):
            reader.kinds[number] = "PullRequest"
            yield number
    for child in items(node, "subIssues"):
        if local_number(child, reader.repo.name):
            yield reader.expect(child)
            yield from _under(reader, child)
