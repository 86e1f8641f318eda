"""GitHub's JSON for issues and PRs, with their comments and events."""

from supervisor.github.payloads.checks import check_of, gate_status_of, workflow_run
from supervisor.github.payloads.values import Node, items, local_number, login_of, time_of
from supervisor.model.config import GATE_CONTEXT
from supervisor.model.records import Notice
from supervisor.model.snapshot import (
    Comment,
    Event,
    File,
    Happened,
    Issue,
    Link,
    Pull,
    QueueEntry,
    Repo,
    Review,
    Status,
)
from supervisor.model.trailers import Trailer, TrailerKind
from supervisor.parsing.commands import parse_comment
from supervisor.parsing.records import read_record
from supervisor.parsing.references import closed_by_description, closing_numbers
from supervisor.parsing.trailers import described_trailers, is_merge, trailers_of

UNSEEN_REPO = "?"  # of a link that the token may not follow. Its number is 0


def _link(node: Node, repo: str) -> Link:
    name = node["repository"]["nameWithOwner"]
    abandoned = node.get("stateReason") in ("NOT_PLANNED", "DUPLICATE")
    merged = time_of(node.get("mergedAt")) or None
    return Link(node["number"], node["state"] == "OPEN", "" if name == repo else name, abandoned, merged)


def _comment(node: Node, thread: int) -> Comment:
    body = node["body"]
    return Comment(
        id=int(node["fullDatabaseId"]),
        thread=thread,
        author=login_of(node["author"]),
        at=time_of(node["createdAt"]),
        body=body,
        url=node["url"],
        edited_at=time_of(node["lastEditedAt"]) or None,
        editor=login_of(node["editor"]),
        record=read_record(body),
        parsed=parse_comment(body),
        by_mail=node["createdViaEmail"],
    )


def posted_comment(answer: Node, thread: int) -> Comment:
    """A comment as REST gives it."""
    body, at = answer["body"], time_of(answer["created_at"])
    author = login_of(answer["user"])
    return Comment(
        answer["id"], thread, author, at, body, answer["html_url"], None, "", read_record(body), parse_comment(body)
    )


def _event(node: Node, repo: str) -> Event:
    subject = (
        login_of(node.get("deletedCommentAuthor") or node.get("assignee"))
        or (node.get("label") or {}).get("name", "").lower()
        or (node.get("beforeCommit") or {}).get("oid", "")
        or node.get("previousReviewState", "")
    )
    review = node.get("review")
    number = int(review["fullDatabaseId"]) if review else local_number(node.get("subIssue") or node.get("parent"), repo)
    at, cause = time_of(node["createdAt"]), (node.get("reason") or "").lower()
    return Event(node["id"], Happened(node["__typename"]), login_of(node["actor"]), at, subject, number, cause)


def _review(node: Node) -> Review:
    return Review(
        id=int(node["fullDatabaseId"]),
        author=login_of(node["author"]),
        at=time_of(node["submittedAt"]),
        state=node["state"],
        sha=(node["commit"] or {}).get("oid", ""),
        url=node["url"],
        body=node["body"],
        parsed=parse_comment(node["body"]),
        edited_at=time_of(node["lastEditedAt"]) or None,
        editor=login_of(node["editor"]),
    )


def _queue_entry(node: Node | None) -> QueueEntry | None:
    if node is None:
        return None
    group, is_first = node["headCommit"] or {}, node["position"] <= 1
    return QueueEntry(group.get("oid", ""), _gate_on(group), is_first, _gate_on(node["baseCommit"] or {}))


def _gate_on(commit: Node) -> Status | None:
    status = (commit.get("status") or {}).get("context")
    return gate_status_of(status) if status else None


def _thread(node: Node, repo: str) -> Node:
    return {
        "number": node["number"],
        "url": node["url"],
        "title": node["title"],
        "author": login_of(node["author"]),
        "at": time_of(node["createdAt"]),
        "labels": frozenset(label["name"].lower() for label in items(node, "labels")),
        "comments": tuple(_comment(each, node["number"]) for each in items(node, "comments")),
        "events": tuple(_event(each, repo) for each in items(node, "timelineItems")),
        "truncated": node.get("truncated", ""),
    }


def _with_unseen(node: Node, name: str, open_count: int | None, repo: str) -> tuple[Link, ...]:
    """A list of links. Those that the token may not follow are open, unless the issue's own count rules that out."""
    links = [_link(each, repo) for each in items(node, name)]
    unseen = (node.get(name) or {"nodes": []})["nodes"].count(None)
    still_open = unseen if open_count is None else open_count - sum(link.open for link in links)
    return (*links, *(Link(0, i < still_open, UNSEEN_REPO) for i in range(unseen)))


def described_closes(pull: Node, repo: Repo) -> tuple[int, ...]:
    """What a PR's description closes. Like GitHub, only into the default branch, and not by an edit after the merge."""
    edited_since = pull["mergedAt"] and time_of(pull["lastEditedAt"]) > time_of(pull["mergedAt"])
    if pull["baseRefName"] != repo.default_branch or edited_since:
        return ()
    return tuple(number for number in closed_by_description(pull["body"], repo.name) if number != pull["number"])


def _closing_pulls(node: Node, repo: Repo) -> tuple[Link, ...]:
    sources = (each["source"] for each in items(node, "references"))
    pulls = items(node, "closedByPullRequestsReferences")
    linked = {local_number(each, repo.name) for each in pulls} | {None}
    others = {each["number"]: each for each in sources if local_number(each, repo.name) not in linked}
    pulls += [each for each in others.values() if node["number"] in described_closes(each, repo)]
    return tuple(_link(each, repo.name) for each in pulls)


def _issue(node: Node, home: Repo) -> Issue:
    repo, children, waits = home.name, node.get("subIssuesSummary"), node.get("issueDependenciesSummary") or {}
    open_children = children["total"] - children["completed"] if children else None
    thread = _thread(node, repo)
    changes = (each for each in thread["events"] if each.what in (Happened.ASSIGNED, Happened.UNASSIGNED))
    last = {event.subject: event.what for event in changes}
    return Issue(
        **thread,
        assignees=frozenset(login for login, what in last.items() if what is Happened.ASSIGNED),
        open=node["issueState"] == "OPEN",
        body=node["body"],
        edited_at=time_of(node["lastEditedAt"]) or None,
        editor=login_of(node["editor"]),
        parent=local_number(node.get("parent"), repo),
        children=_with_unseen(node, "subIssues", open_children, repo),
        blocked_by=_with_unseen(node, "blockedBy", waits.get("blockedBy"), repo),
        blocks=waits.get("totalBlocking", 0) > 0,
        pulls=_closing_pulls(node, home),
    )


def edits_of(node: Node | None) -> tuple[tuple[float, str], ...]:
    return tuple((time_of(edit["editedAt"]), login_of(edit["editor"])) for edit in items(node, "userContentEdits"))


def conflicts_of(node: Node) -> bool | None:
    return {"MERGEABLE": False, "CONFLICTING": True}.get(node["mergeable"])


def _file(node: Node) -> File:
    return File(node["path"], renamed=node["changeType"] == "RENAMED", deleted=node["changeType"] == "DELETED")


def _trailers(commit: Node, pull_author: str) -> list[Trailer]:
    """A squash is by the PR's author, so anyone else who wrote a commit becomes a co-author."""
    found, who = trailers_of(commit["message"]), commit["author"] or {}
    if who.get("email") and login_of(who["user"]) != pull_author and not is_merge(commit["message"]):
        found.append(Trailer(TrailerKind.CO_AUTHOR, who["name"] or "", who["email"]))
    return found


def _rollup(pull: Node) -> Node | None:
    """It can lag behind a push, and be about the head before."""
    rollup: Node | None = pull["statusCheckRollup"]
    return rollup if rollup and (rollup["commit"] or {}).get("oid") == pull["headRefOid"] else None


def are_runs_hidden(pull: Node) -> bool:
    rollup = _rollup(pull)
    forbidden = any(field.startswith("statusCheckRollup.commit.checkSuites") for field in pull.get("forbidden", ()))
    return rollup is not None and (forbidden or rollup["commit"]["checkSuites"] is None)


def _reverts(pull: Node) -> int:
    record = read_record(pull["body"]) if login_of(pull["author"]).endswith("[bot]") else None
    return record.reverts if isinstance(record, Notice) else 0


def _pull(node: Node, home: Repo) -> Pull:
    repo, head, rollup = home.name, node["headRefOid"], _rollup(node)
    contexts = items(rollup, "contexts")
    gates = [each for each in contexts if each.get("context", "").lower() == GATE_CONTEXT]
    others = [each for each in contexts if (each.get("context") or each["name"]).lower() != GATE_CONTEXT]
    commits = [each["commit"] for each in items(node, "commits")]
    signers = (login_of((commit[role] or {}).get("user")) for commit in commits for role in ("author", "committer"))
    trailers = (each for commit in commits for each in _trailers(commit, login_of(node["author"])))
    authors = {((commit["author"] or {}).get("email") or "").lower() for commit in commits}
    sharing = items(rollup, "commit", "associatedPullRequests")
    twins = (local_number(each, repo) for each in sharing if each["state"] == "OPEN" and each["headRefOid"] == head)
    linked = (local_number(each, repo) for each in items(node, "closingIssuesReferences"))
    return Pull(
        **_thread(node, repo),
        open=node["pullrequestState"] == "OPEN",
        merged=node["pullrequestState"] == "MERGED",
        head=head,
        base=node["baseRefName"],
        branch=node["headRefName"],
        branch_tip=((node["headRef"] or {}).get("target") or {}).get("oid", ""),
        body=node["body"],
        edited_at=time_of(node["lastEditedAt"]) or None,
        fork=(node["headRepository"] or {}).get("nameWithOwner", "") if node["isCrossRepository"] else None,
        draft=node["isDraft"],
        conflicts=conflicts_of(node),
        queued=node.get("isMergeQueueEnabled", False),
        entry=_queue_entry(node.get("mergeQueueEntry")),
        node=node["id"],
        may_have_line_threads=(node.get("reviewThreads") or {}).get("totalCount") != 0,
        reverts=_reverts(node),
        stacked=bool(node.get("stack")) or "stack" in node.get("forbidden", ()),
        files=tuple(map(_file, items(node, "files"))),
        changed_files=node["changedFiles"],
        closes=tuple(dict.fromkeys((*filter(None, linked), *described_closes(node, home)))),
        mentions=tuple(dict.fromkeys(n for commit in commits for n in closing_numbers(commit["message"], repo)))[:50],
        commits=tuple(commit["oid"] for commit in commits),
        trailers=(*trailers, *described_trailers(node["body"], authors)),
        committers=frozenset(filter(None, signers)),
        assignees=frozenset(login_of(each) for each in items(node, "assignees")),
        reviews=tuple(_review(each) for each in items(node, "reviews") if each["submittedAt"]),
        checks=tuple(map(check_of, others)),
        runs=tuple(workflow_run(each) for each in items(rollup, "commit", "checkSuites") if each["workflowRun"]),
        hidden_checks=rollup["contexts"]["nodes"].count(None) if rollup else 0,
        status=max(map(gate_status_of, gates), key=lambda status: status.at, default=None),
        twins=tuple(number for number in twins if number and number != node["number"]),
    )


def thread_of(node: Node, repo: Repo) -> Issue | Pull:
    return _issue(node, repo) if node["__typename"] == "Issue" else _pull(node, repo)
