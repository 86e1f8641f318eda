"""GitHub's JSON as snapshot types."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from supervisor.model.config import ACTIONS_APP, GATE_CONTEXT, WORKFLOWS_DIR, Config, MergeMethod
from supervisor.model.errors import GitHubError, Unreadable
from supervisor.model.logins import canonical
from supervisor.model.records import Notice
from supervisor.model.snapshot import (
    Check,
    CheckState,
    Comment,
    Event,
    File,
    Happened,
    Issue,
    Link,
    Pull,
    QueueEntry,
    RecentCommit,
    Repo,
    Review,
    Status,
)
from supervisor.model.trailers import Trailer, TrailerKind
from supervisor.parsing.commands import parse_comment
from supervisor.parsing.config import parse_config
from supervisor.parsing.records import read_record
from supervisor.parsing.references import closed_by_description, closing_numbers
from supervisor.parsing.tickets import split_ticket
from supervisor.parsing.trailers import described_trailers, is_merge, trailers_of

Node = dict[str, Any]
UNSEEN_REPO = "?"  # of a link that the token may not follow. Its number is 0

_METHODS: dict[MergeMethod, str] = {
    "squash": "squashMergeAllowed",
    "merge": "mergeCommitAllowed",
    "rebase": "rebaseMergeAllowed",
}
_CONCLUSIONS = {
    "SUCCESS": CheckState.SUCCESS,
    "SKIPPED": CheckState.SKIPPED,
    "NEUTRAL": CheckState.SKIPPED,
    "CANCELLED": CheckState.CANCELLED,
    "STALE": CheckState.CANCELLED,
    "STARTUP_FAILURE": CheckState.CANCELLED,
    "ACTION_REQUIRED": CheckState.UNAPPROVED,
    "PENDING": CheckState.PENDING,
    "EXPECTED": CheckState.PENDING,
}


def time_of(text: str | None) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0


def login_of(actor: Node | None) -> str:
    """GraphQL drops a bot's suffix, which is all that tells it from a user of the same name.

    REST can show a bot under another name, such as `Copilot`, and then only its link has the App's own.
    """
    actor = actor or {}
    app = re.fullmatch(r"https?://[^/]+/(?:github-)?apps/([\w.-]+)", actor.get("html_url") or "")
    login = str(app[1] if app else actor.get("login") or "").lower()
    is_bot = app or "Bot" in (actor.get("__typename"), actor.get("type"))
    return canonical(f"{login}[bot]" if is_bot and not login.endswith("[bot]") else login)


def items(node: Node | None, *path: str) -> list[Node]:
    for name in path:
        node = (node or {}).get(name)
    return [item for item in (node or {}).get("nodes") or () if item]


def repo_of(data: Node, name: str) -> Repo:
    node = data.get("repository")
    if node is None:
        raise GitHubError(f"There is no repository {name}, or the token may not see it. Check the name and token.", 404)
    config, problem = Config(), ""
    if blob := node["config"]:
        try:
            if blob.get("text") is None or blob["isTruncated"]:
                raise Unreadable(".github/supervisor.yml is not a text file of a readable size. Save it as UTF-8.")
            config = parse_config(blob["text"])
        except Unreadable as error:
            problem = str(error)
    branch = node["defaultBranchRef"] or {}
    return Repo(
        name=node["nameWithOwner"],
        url=node["url"],
        default_branch=branch.get("name", ""),
        viewer=login_of(data["viewer"]),
        config=config,
        config_error=problem,
        merge_methods=tuple(method for method, field in _METHODS.items() if node[field]),
        tip=(branch.get("target") or {}).get("oid", ""),
        workflows=(node["workflows"] or {}).get("oid", ""),
        recent=tuple(map(_recent_commit, items(node, "latest", "history"))),
        may_be_strict=_may_be_strict((node.get("ruled") or {}).get("rules")),
    )


def _may_be_strict(rules: Node | None) -> bool:
    if not rules or rules["nodes"] is None or None in rules["nodes"] or rules["pageInfo"]["hasNextPage"]:
        return True
    return any((rule["parameters"] or {}).get("strictRequiredStatusChecksPolicy") for rule in items(rules))


def _recent_commit(node: Node) -> RecentCommit:
    rollup = node["statusCheckRollup"]
    state = _CONCLUSIONS.get(rollup["state"], CheckState.FAILURE) if rollup else None
    statuses = (node.get("status") or {}).get("contexts") or ()
    return RecentCommit(node["oid"], state, frozenset(login_of(each["creator"]) for each in statuses))


def local_number(node: Node | None, repo: str) -> int | None:
    """A linked item's number, if it is in this repository."""
    return node["number"] if node and node["repository"]["nameWithOwner"] == repo else None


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


def _workflow_of(suite: Node, app: str) -> Node:
    """What a check and its workflow run share."""
    run = suite["workflowRun"] or {}
    workflow, event = run.get("workflow", {}), run.get("event", "")
    file = unquote(workflow.get("resourcePath", "").partition("/actions/workflows/")[2])
    return {
        "setter": f"{app.lower()}[bot]" if app else "",
        # The checks of Apps that cannot be told apart must not replace each other.
        "source": f"{app or suite['databaseId']}/{file}/{event}",
        "workflow": workflow.get("name", ""),
        "file": file,
        "event": event,
        "attempt": run.get("runAttempt", 1),
    }


def workflow_file_of(run: Node) -> str:
    """Of a run as REST gives it."""
    return str(run["path"]).partition("@")[0].removeprefix(f"{WORKFLOWS_DIR}/").removeprefix("dynamic/")


def state_of(node: Node) -> CheckState:
    """Of a job or a workflow run. REST has GraphQL's words in lower case."""
    if (node["status"] or "").upper() != "COMPLETED":
        return CheckState.PENDING
    return _CONCLUSIONS.get((node["conclusion"] or "").upper(), CheckState.FAILURE)


def _check_run(node: Node) -> Check:
    suite = node["checkSuite"]
    app = ACTIONS_APP if suite["workflowRun"] else (suite["app"] or {}).get("slug", "")
    return Check(
        id=f"run:{node['databaseId']}",
        name=node["name"],
        outcome=CheckState.UNAPPROVED if node["status"] == "WAITING" else state_of(node),
        order=(suite["databaseId"] or 0, node["databaseId"] or 0),
        start=time_of(node["startedAt"] or node["completedAt"]),
        end=time_of(node["completedAt"]),
        url=node["permalink"],
        output="\n".join(filter(None, (node["title"], node["summary"], node["text"]))),
        job=node["databaseId"] if app == ACTIONS_APP else None,
        **_workflow_of(suite, app),
    )


def workflow_run(suite: Node) -> Check:
    shared, at = _workflow_of(suite, ACTIONS_APP), time_of(suite["createdAt"])
    return Check(
        id=f"suite:{suite['databaseId']}:{shared['attempt']}",
        name=shared["workflow"],
        outcome=state_of(suite),
        order=(suite["databaseId"] or 0, 0),
        start=at,
        end=at,
        url=suite["workflowRun"]["url"],
        **shared,
    )


def _commit_status(node: Node) -> Check:
    at = time_of(node["createdAt"])
    outcome = _CONCLUSIONS.get(node["state"], CheckState.FAILURE)
    url, output = node["targetUrl"] or "", node["description"] or ""
    # A status has no run of its own, so one that is set again is told apart by its time.
    name = f"status:{node['id']}:{at:.0f}"
    return Check(
        name, node["context"], outcome, login_of(node["creator"]), (0, int(at)), "status", "", at, at, url, output
    )


def gate_status_of(node: Node) -> Status:
    state, at = node["state"].lower(), time_of(node["createdAt"])
    url, ticket = split_ticket(node["targetUrl"] or "")
    return Status(state, node["description"] or "", url, login_of(node["creator"]), at, ticket)


def check_of(row: Node) -> Check:
    return _check_run(row) if row["__typename"] == "CheckRun" else _commit_status(row)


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
