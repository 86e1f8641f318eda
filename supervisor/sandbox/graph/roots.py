"""Resolvers for where a query starts: the root, the repository and the mutations."""

from collections.abc import Iterable
from typing import Any

from supervisor.sandbox.clock import read_stamp
from supervisor.sandbox.graph import paging
from supervisor.sandbox.graph.code import git_object
from supervisor.sandbox.graph.context import Arguments, Blob, Context, Fields, Repository, Resolver, Tree, needs
from supervisor.sandbox.graph.paging import Listing
from supervisor.sandbox.graph.talk import keys, ordered, state
from supervisor.sandbox.hub import issues, merge_queue, pulls, reverts, rulesets
from supervisor.sandbox.hub.access import acts_as, require, scope_of
from supervisor.sandbox.hub.state import Comment, Issue, LineThread, Pull, Review, Writing
from supervisor.sandbox.hub.world import NAME, REPO, SITE, node_id
from supervisor.sandbox.messages import ApiError

_PAGING = {"first", "last", "after", "before"}
_MAX_LISTINGS = 16


def _repository(_: None, context: Context, given: Arguments) -> Repository:
    name = f"{given['owner']}/{given['name']}"
    if name.lower() != REPO or (context.world.settings.private and not acts_as(context.token, "read")):
        raise ApiError(404, f"Could not resolve to a Repository with the name '{name}'.")
    return Repository(context.world.organization)


def _find(context: Context, id: str, *kinds: type) -> Any:
    """The node with this id, or the error to give in its place."""
    world, (kind, _, key) = context.world, id.partition("_")
    if not world.settings.private or acts_as(context.token, "read"):
        if kind == "Commit" and not kinds and world.store.kind(key) == "commit":
            return world.store.commit(key)
        if id == f"Repository_{world.organization.id}" and not kinds:
            return Repository(world.organization)
        node = world.nodes.get(int(key)) if key.isdecimal() and len(key) < 20 else None
        if node is not None and node_id(node) == id and isinstance(node, kinds or object):
            if issue := _issue_of(node):
                require(context.token, scope_of(issue))
            return node
    return ApiError(404, f"Could not resolve to a node with the global id of '{id}'")


def _issue_of(node: object) -> Issue | None:
    return issues.thread_of(node) if isinstance(node, Writing) else None


def _nodes(_: None, context: Context, given: Arguments) -> list[Any]:
    if len(given["ids"]) > 100:
        raise ApiError(422, f"You may not provide more than 100 node ids; you provided {len(given['ids'])}.")
    return [_find(context, id) for id in given["ids"]]


def _numbered(description: str, *kinds: type) -> Resolver:
    def find(_: Repository, context: Context, given: Arguments) -> Issue:
        issue = context.world.issues.get(given["number"])
        if issue is None or type(issue) not in kinds:
            raise ApiError(404, f"Could not resolve to {description} with the number of {given['number']}.")
        require(context.token, scope_of(issue))
        return issue

    return find


def _filtered(items: Iterable[Any], states: list[str] | None, labels: list[str] | None) -> Iterable[Any]:
    """GraphQL keeps an item that has any of the labels, where REST asks for all of them."""
    if states:
        items = [item for item in items if state(item) in states]
    if labels is not None:
        names = {name.lower() for name in labels}
        items = [item for item in items if any(label.name.lower() in names for label in item.labels)]
    return items


def _remembered(resolver: Resolver) -> Resolver:
    """Filter and sort a long list once for all its pages."""

    def remembered(source: Repository, context: Context, given: Arguments) -> Any:
        listings = context.world.listings
        key = repr((resolver, {name: given[name] for name in sorted(given.keys() - _PAGING)}))
        if key not in listings:
            if len(listings) >= _MAX_LISTINGS:
                listings.clear()
            listings[key] = resolver(source, context, given)
        return listings[key]

    return remembered


@_remembered
def _issues(_: Repository, context: Context, given: Arguments) -> Listing:
    filters = given.get("filterBy") or {}
    since = read_stamp(filters["since"]) if filters.get("since") else 0
    items: Iterable[Issue] = [i for i in context.world.issues.values() if i.updated_at >= since and type(i) is Issue]
    if filters.get("createdBy"):
        items = [issue for issue in items if issue.author.login.lower() == filters["createdBy"].lower()]
    items = _filtered(items, filters.get("states"), filters.get("labels"))
    return ordered(_filtered(items, given.get("states"), given.get("labels")), given.get("orderBy"))


@_remembered
def _pulls(_: Repository, context: Context, given: Arguments) -> Listing:
    head, base = given.get("headRefName"), given.get("baseRefName")
    items = [pull for pull in context.world.pulls.values() if head in (None, pull.head) and base in (None, pull.base)]
    return ordered(_filtered(items, given.get("states"), given.get("labels")), given.get("orderBy"))


def _object(_: Repository, context: Context, given: Arguments) -> Any:
    store = context.world.store
    name, colon, path = (given.get("expression") or given.get("oid") or "").partition(":")
    if (sha := context.world.resolve(name)) is None:
        return {"blob": Blob(name), "tree": Tree(name)}.get(store.kind(name) or "")
    return git_object(path, store.find(sha, path)) if colon else store.commit(sha)


def _ref(_: Repository, context: Context, given: Arguments) -> str | None:
    name = given["qualifiedName"]
    return next((r for r in (name, f"refs/heads/{name}", f"refs/tags/{name}") if r in context.world.store.refs), None)


def _viewer_permission(_: Repository, context: Context, given: Arguments) -> str | None:
    """GitHub gives null to an App."""
    account = context.token.account
    return None if account.app else "READ" if account.role == "none" else account.role.upper()


def _subject(context: Context, id: str, *kinds: type, anybody: bool = False) -> Any:
    """The node that a mutation changes, if the token may change it."""
    node = _find(context, id, *kinds)
    if isinstance(node, ApiError):
        raise node
    own = anybody or node.author is context.token.account
    require(context.token, scope_of(_issue_of(node) or node), "write", "none" if own else "write")
    context.world.listings.clear()
    return node


def _minimize(_: None, context: Context, given: Arguments) -> dict[str, Any]:
    comment = _subject(context, given["input"]["subjectId"], Comment, Review)
    reason = given["input"].get("classifier")
    comment.minimized = reason and reason.lower().replace("_", "-")
    return _payload(given, minimizedComment=comment, unminimizedComment=comment)


def _resolve(resolved: bool) -> Resolver:
    def mutate(_: None, context: Context, given: Arguments) -> dict[str, Any]:
        thread = _find(context, given["input"]["threadId"], LineThread)
        if isinstance(thread, ApiError):
            raise thread
        _subject(context, node_id(thread.review.pull), Pull)  # the PR's author may, and so may any writer
        thread.resolved_by = context.token.account if resolved else None
        return _payload(given, thread=thread)

    return mutate


def _add_comment(_: None, context: Context, given: Arguments) -> dict[str, Any]:
    issue = _subject(context, given["input"]["subjectId"], Issue, anybody=True)
    issues.add_comment(context.world, issue, context.token, given["input"]["body"])
    page = paging.page(Listing(issue.comments, paging.by_id), {"last": 1})
    return _payload(given, subject=issue, commentEdge=(page, page.start))


def _set_draft(draft: bool) -> Resolver:
    def mutate(_: None, context: Context, given: Arguments) -> dict[str, Any]:
        pull = _subject(context, given["input"]["pullRequestId"], Pull)
        if not pull.open:
            raise ApiError(422, "The pull request is closed")
        pulls.set_draft(context.world, pull, context.token.account, draft)
        return _payload(given, pullRequest=pull)

    return mutate


def _to_merge(context: Context, id: str) -> Pull:
    require(context.token, "contents", "write", "write")
    pull: Pull = _subject(context, id, Pull)
    return pull


def _enqueue(_: None, context: Context, given: Arguments) -> dict[str, Any]:
    pull = _to_merge(context, given["input"]["pullRequestId"])
    entry = merge_queue.enqueue(context.world, pull, context.token, given["input"].get("expectedHeadOid"))
    return _payload(given, mergeQueueEntry=entry)


def _dequeue(_: None, context: Context, given: Arguments) -> dict[str, Any]:
    if (entry := merge_queue.entry_of(context.world, _to_merge(context, given["input"]["id"]))) is None:
        raise ApiError(422, "The pull request is not in the merge queue")
    merge_queue.remove(context.world, entry, context.token, "manual")
    return _payload(given, mergeQueueEntry=entry)


def _revert(_: None, context: Context, given: Arguments) -> dict[str, Any]:
    asked = given["input"]
    pull = _to_merge(context, asked["pullRequestId"])
    made = reverts.revert(context.world, pull, context.token, asked.get("title"), asked.get("body"), asked["draft"])
    return _payload(given, pullRequest=pull, revertPullRequest=made)


def _merge_queue(_: Repository, context: Context, given: Arguments) -> str | None:
    """A queue is known by its branch."""
    branch: str = given.get("branch") or context.world.default_branch
    return branch if rulesets.has_queue_on(context.world, branch) else None


def _payload(given: Arguments, **fields: Any) -> dict[str, Any]:
    return {"clientMutationId": given["input"].get("clientMutationId"), **fields}


TYPES: dict[str, Fields] = {
    "Query": {
        "viewer": lambda _, context, __: context.token.account,
        "repository": _repository,
        "node": lambda _, context, given: _find(context, given["id"]),
        "nodes": _nodes,
        "rateLimit": lambda _, context, __: {
            **context.allowance.figures(),
            "resetAt": context.allowance.reset,
            "cost": context.query.points,
            "nodeCount": context.query.nodes,
        },
    },
    "RateLimit": keys("cost", "limit", "nodeCount", "remaining", "resetAt", "used"),
    "Repository": {
        "id": lambda repository, *_: f"Repository_{repository.owner.id}",
        "databaseId": lambda repository, *_: repository.owner.id,
        "name": lambda *_: NAME,
        "owner": lambda repository, *_: repository.owner,
        "nameWithOwner": lambda repository, *_: f"{repository.owner.login}/{NAME}",
        "url": lambda repository, *_: f"{SITE}/{repository.owner.login}/{NAME}",
        "isFork": lambda repository, *_: repository.fork,
        "isArchived": lambda *_: False,
        "hasIssuesEnabled": lambda *_: True,
        "isPrivate": lambda _, context, __: context.world.settings.private,
        "squashMergeAllowed": lambda _, context, __: context.world.settings.allow_squash_merge,
        "mergeCommitAllowed": lambda _, context, __: context.world.settings.allow_merge_commit,
        "rebaseMergeAllowed": lambda _, context, __: context.world.settings.allow_rebase_merge,
        "deleteBranchOnMerge": lambda _, context, __: context.world.settings.delete_branch_on_merge,
        "viewerPermission": _viewer_permission,
        "mergeQueue": _merge_queue,
        "defaultBranchRef": needs("contents", lambda _, context, __: context.world.store.head),
        "ref": needs("contents", _ref),
        "object": needs("contents", _object),
        "issue": _numbered("an Issue", Issue),
        "pullRequest": _numbered("a PullRequest", Pull),
        "issueOrPullRequest": _numbered("an issue or pull request", Issue, Pull),
        "issues": needs("issues", _issues),
        "pullRequests": needs("pull_requests", _pulls),
        "label": lambda _, context, given: context.world.labels.get(given["name"].lower()),
        "labels": lambda _, context, __: ordered(context.world.labels.values(), None),
    },
    "MergeQueue": {
        "id": lambda branch, *_: f"MergeQueue_{branch}",
        "entries": needs("pull_requests", lambda branch, context, _: merge_queue.line_of(context.world, branch)),
    },
    "Mutation": {
        "addComment": _add_comment,
        "enqueuePullRequest": _enqueue,
        "dequeuePullRequest": _dequeue,
        "revertPullRequest": _revert,
        "minimizeComment": _minimize,
        "unminimizeComment": _minimize,
        "resolveReviewThread": _resolve(True),
        "unresolveReviewThread": _resolve(False),
        "markPullRequestReadyForReview": _set_draft(False),
        "convertPullRequestToDraft": _set_draft(True),
    },
}
