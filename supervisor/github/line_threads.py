"""The threads on a PR's lines. Only GraphQL says whether one is resolved."""

from collections.abc import Iterator

from supervisor.github import queries
from supervisor.github.payloads.values import Node, items, login_of, time_of
from supervisor.github.reader import Reader
from supervisor.github.transport import GitHub
from supervisor.model.line_threads import LineComment, LineThread


def line_threads(github: GitHub, pull: int) -> Iterator[LineThread]:
    after = None
    while True:
        page = Reader(github).query(queries.LINE_THREADS, number=pull, after=after)["pullRequest"]["reviewThreads"]
        yield from (_thread(node, pull) for node in items(page))
        if not page["pageInfo"]["hasNextPage"]:
            return
        after = page["pageInfo"]["endCursor"]


def _thread(node: Node, pull: int) -> LineThread:
    comments = (
        LineComment(login_of(each["author"]), time_of(review["submittedAt"]), each["body"], login_of(each["editor"]))
        for each in items(node, "comments")
        # A token also sees the drafts of its own account.
        if (review := each["pullRequestReview"] or {"submittedAt": each["createdAt"]})["submittedAt"]
    )
    resolved_by = login_of(node["resolvedBy"]) if node["isResolved"] else ""
    return LineThread(pull, node["path"], node["line"] or node["originalLine"], resolved_by, tuple(comments))
