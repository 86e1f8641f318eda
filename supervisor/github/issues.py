"""Issues as REST gives them, without their comments, and their sub-issues and dependencies."""

from collections.abc import Iterator

from msgspec import Struct

from supervisor.github import queries
from supervisor.github.lookups import get_or_none
from supervisor.github.payloads.values import items, login_of
from supervisor.github.reader import Reader
from supervisor.github.transport import GitHub, Json

_LABEL_EVENTS = """query($id: ID!) { node(id: $id) { ... on Issue {
  timelineItems(last: 100, itemTypes: [LABELED_EVENT, UNLABELED_EVENT]) { nodes {
    __typename
    ... on LabeledEvent { label { name } actor { __typename login } }
    ... on UnlabeledEvent { label { name } }
  } }
} } }"""


class ListedIssue(Struct, frozen=True):
    """`author` is empty if the account was deleted. `labels` are in lower case."""

    id: int
    node_id: str
    number: int
    url: str
    title: str
    body: str
    author: str
    by_bot: bool
    labels: frozenset[str]
    is_open: bool
    created_at: str


class LabelEvent(Struct, frozen=True):
    added: bool
    actor: str


def _issue(node: Json) -> ListedIssue:
    return ListedIssue(
        node["id"],
        node["node_id"],
        node["number"],
        node["html_url"],
        node["title"],
        node.get("body") or "",
        login_of(node["user"]),
        (node["user"] or {}).get("type") == "Bot",
        frozenset(label["name"].lower() for label in node["labels"]),
        node["state"] == "open",
        node["created_at"],
    )


def _path(number: int) -> str:
    return f"/repos/{{repo}}/issues/{number}"


def _listed(github: GitHub, query: str) -> Iterator[ListedIssue]:
    nodes = github.pages(f"/repos/{{repo}}/issues?sort=created&direction=asc&{query}")
    return (_issue(node) for node in nodes if "pull_request" not in node)


def issues_labelled(github: GitHub, label: str, *, state: str) -> Iterator[ListedIssue]:
    """The oldest first."""
    return _listed(github, f"state={state}&labels={label}")


def issues_changed_since(github: GitHub, time: str) -> Iterator[ListedIssue]:
    """Open and closed ones, the oldest first."""
    return _listed(github, f"state=all&since={time}")


def read_issue(github: GitHub, number: int) -> ListedIssue:
    return _issue(github.rest("GET", _path(number)))


def find_issue(github: GitHub, number: int) -> ListedIssue | None:
    """None if the number is a PR's, or is not in use."""
    node = get_or_none(github, _path(number))
    return _issue(node) if node and "pull_request" not in node else None


def offered_links(github: GitHub) -> tuple[bool, bool]:
    """Whether the server has sub-issues, and whether it has dependencies. Enterprise Server may lack either."""
    Reader(github).query(queries.LINK_KINDS, in_part=True)
    return "subIssues" not in github.lacks, "blockedBy" not in github.lacks


def sub_issues(github: GitHub, number: int) -> dict[int, int]:
    """Their numbers, by id."""
    return {node["id"]: node["number"] for node in github.pages(f"{_path(number)}/sub_issues")}


def blocker_ids(github: GitHub, number: int) -> set[int]:
    return {node["id"] for node in github.pages(f"{_path(number)}/dependencies/blocked_by")}


def label_events(github: GitHub, issue: ListedIssue, label: str) -> list[LabelEvent]:
    """Each time that the label was added or taken off, the oldest first."""
    events = items(github.graphql(_LABEL_EVENTS, {"id": issue.node_id}), "node", "timelineItems")
    return [
        LabelEvent(event["__typename"] == "LabeledEvent", login_of(event.get("actor")))
        for event in events
        if event["label"]["name"].lower() == label
    ]


def edit_issue(github: GitHub, number: int, title: str, body: str) -> None:
    github.rest("PATCH", _path(number), {"title": title, "body": body})


def add_sub_issue(github: GitHub, parent: ListedIssue, child: ListedIssue) -> None:
    github.rest("POST", f"{_path(parent.number)}/sub_issues", {"sub_issue_id": child.id})


def add_blocker(github: GitHub, issue: ListedIssue, blocker: ListedIssue) -> None:
    github.rest("POST", f"{_path(issue.number)}/dependencies/blocked_by", {"issue_id": blocker.id})
