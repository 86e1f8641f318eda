"""The GraphQL that reads a snapshot.

A query costs a point for each hundred lists that it may fetch, so a thread has few lists, and none inside another.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from supervisor.model.config import CONFIG_PATH, GATE_CONTEXT, WORKFLOWS_DIR
from supervisor.model.snapshot import RECENT_COMMITS

BOOKMARK_LABEL = "supervisor-bookmark"

_ACTOR = "{ __typename login }"
_PAGE = "totalCount pageInfo { hasNextPage endCursor }"
_LINK = "number state repository { nameWithOwner }"
_GATE = f'status {{ context(name: "{GATE_CONTEXT}") {{ state description targetUrl createdAt creator {_ACTOR} }} }}'
_WRITTEN = f"fullDatabaseId body url lastEditedAt author {_ACTOR} editor {_ACTOR}"

_ASSIGNEE = "assignee { __typename ... on User { login } }"
_EVENTS = {
    "UNASSIGNED_EVENT": _ASSIGNEE,
    "COMMENT_DELETED_EVENT": f"deletedCommentAuthor {_ACTOR}",
    "LABELED_EVENT": "label { name }",
    "UNLABELED_EVENT": "label { name }",
    "CLOSED_EVENT": "",
    "REOPENED_EVENT": "",
}
_ISSUE_EVENTS = _EVENTS | {
    "ASSIGNED_EVENT": _ASSIGNEE,  # cheaper than one more list
    "SUB_ISSUE_REMOVED_EVENT": f"subIssue {{ {_LINK} }}",
    "PARENT_ISSUE_ADDED_EVENT": f"parent {{ {_LINK} }}",
    "PARENT_ISSUE_REMOVED_EVENT": f"parent {{ {_LINK} }}",
}
_PULL_EVENTS = _EVENTS | {
    "HEAD_REF_FORCE_PUSHED_EVENT": "beforeCommit { oid }",
    "HEAD_REF_RESTORED_EVENT": "",
    "BASE_REF_CHANGED_EVENT": "",
    "AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT": "",
    "BASE_REF_FORCE_PUSHED_EVENT": "",
    "ADDED_TO_MERGE_QUEUE_EVENT": "",
    "REMOVED_FROM_MERGE_QUEUE_EVENT": "reason beforeCommit { oid }",
    "READY_FOR_REVIEW_EVENT": "",
    "CONNECTED_EVENT": "",
    "DISCONNECTED_EVENT": "",
    "REVIEW_DISMISSED_EVENT": "previousReviewState review { fullDatabaseId }",
}


def _timeline(events: dict[str, str]) -> tuple[str, str]:
    fragments = (
        f"... on {name.title().replace('_', '')} {{ id createdAt actor {_ACTOR} {more} }}"
        for name, more in events.items()
    )
    return f"itemTypes: [{', '.join(events)}]", f"__typename {' '.join(fragments)}"


_RUN = "workflowRun { event runAttempt url workflow { name resourcePath } }"
# Those of a commit's own push come first. Each later sweep adds one to the default branch's tip.
_FIRST_SUITES = "checkSuites(first: 20)"
_CHECKS = f"""__typename
  ... on CheckRun {{ databaseId name status conclusion title summary text startedAt completedAt permalink
    checkSuite {{ databaseId app {{ slug }} {_RUN} }} }}
  ... on StatusContext {{ id context state description targetUrl createdAt creator {_ACTOR} }}"""

_MENTION = f"""... on CrossReferencedEvent {{
  source {{ ... on PullRequest {{ {_LINK} body lastEditedAt mergedAt baseRefName }} }} }}"""
_ALIASES = {"references": "references: timelineItems"}

# Each list of a thread: its path, its arguments, and the fields of its items.
_Lists = dict[tuple[str, ...], tuple[str, str]]
_COMMON: _Lists = {("labels",): ("", "name"), ("comments",): ("", f"{_WRITTEN} createdAt createdViaEmail")}
LISTS: dict[str, _Lists] = {
    "Issue": {
        **_COMMON,
        ("timelineItems",): _timeline(_ISSUE_EVENTS),
        ("subIssues",): ("", f"{_LINK} stateReason"),
        ("blockedBy",): ("", f"{_LINK} stateReason"),
        ("closedByPullRequestsReferences",): ("includeClosedPrs: true", f"{_LINK} mergedAt"),
        # GitHub can fail to link a PR to the issue that it closes, but still shows the mention. These are apart from
        # the other events, because a mention may come from a repository that the token cannot see.
        ("references",): ("itemTypes: [CROSS_REFERENCED_EVENT]", _MENTION),
    },
    "PullRequest": {
        **_COMMON,
        ("timelineItems",): _timeline(_PULL_EVENTS),
        ("files",): ("", "path changeType"),
        ("assignees",): ("", "login"),
        ("reviews",): ("", f"{_WRITTEN} state submittedAt commit {{ oid }}"),
        ("closingIssuesReferences",): ("", f"{_LINK} parent {{ {_LINK} parent {{ {_LINK} }} }}"),
        ("commits",): ("", "commit { oid message author { name email user { login } } committer { user { login } } }"),
        ("statusCheckRollup", "contexts"): ("", _CHECKS),
        ("statusCheckRollup", "commit", "checkSuites"): ("", f"databaseId status conclusion createdAt {_RUN}"),
        ("statusCheckRollup", "commit", "associatedPullRequests"): ("", f"{_LINK} headRefOid"),
    },
}
# Most issues have no sub-issues and wait for no other. Read as a leaf, such an issue costs two lists less.
LISTS["Leaf"] = {path: each for path, each in LISTS["Issue"].items() if path not in (("subIssues",), ("blockedBy",))}
_COUNTS = "subIssuesSummary { total completed } issueDependenciesSummary { blockedBy totalBlockedBy totalBlocking }"
_SCALARS = {
    "Issue": f"body lastEditedAt editor {_ACTOR} {_COUNTS} parent {{ {_LINK} parent {{ {_LINK} }} }}",
    "PullRequest": """body lastEditedAt mergedAt isDraft mergeable baseRefName headRefName headRefOid changedFiles
      isMergeQueueEnabled stack { id } isCrossRepository headRepository { nameWithOwner } headRef { target { oid } }
      reviewThreads { totalCount } statusCheckRollup { commit { oid } } id """
    + f"mergeQueueEntry {{ position baseCommit {{ {_GATE} }} headCommit {{ oid {_GATE} }} }}",
}
_FIELD = {"Issue": "issue", "Leaf": "issue", "PullRequest": "pullRequest"}
_TASK = "closingIssuesReferences(first: 1) { nodes { ...IssueFields parent { ...IssueFields } } }"
# How a thread can be asked for. An empty shape is either kind, and `Merging` brings a PR's task and its parent along.
_SHAPES = {shape: f"...{shape}Fields" for shape in LISTS} | {"": "...IssueFields ...PullRequestFields"}
_SHAPES["Merging"] = f"{_SHAPES['']} ... on PullRequest {{ along: {_TASK} }}"
PRICES = {shape: len(lists) for shape, lists in LISTS.items()}
PRICES[""] = PRICES["Issue"] + PRICES["PullRequest"]
PRICES["Merging"] = PRICES[""] + 1 + 2 * PRICES["Issue"]


def _list(shape: str, path: tuple[str, ...], after: str = "") -> str:
    arguments, fields = LISTS[shape][path]
    text = f"{_ALIASES.get(path[-1], path[-1])}(first: $size {after} {arguments}) {{ {_PAGE} nodes {{ {fields} }} }}"
    for name in reversed(path[:-1]):
        text = f"{name} {{ {text} }}"
    return text


def _fragment(shape: str) -> str:
    kind = "Issue" if shape == "Leaf" else shape
    # An issue's state and a PR's have different types, so one query cannot give both under one name.
    own = f"{kind.lower()}State: state {_SCALARS[kind]} {' '.join(_list(shape, path) for path in LISTS[shape])}"
    return f"fragment {shape}Fields on {kind} {{ __typename number url title createdAt author {_ACTOR} {own} }}"


_STRICT = "parameters { ... on RequiredStatusChecksParameters { strictRequiredStatusChecksPolicy } }"
_REPOSITORY = f"""nameWithOwner url squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed
  defaultBranchRef {{ name target {{ oid }} }}
  ruled: defaultBranchRef {{ name rules(first: 15) {{ pageInfo {{ hasNextPage }} nodes {{ {_STRICT} }} }} }}
  latest: object(expression: "HEAD") {{
    ... on Commit {{ {_FIRST_SUITES} {{ nodes {{ conclusion }} }} history(first: {RECENT_COMMITS}) {{ nodes {{
      oid statusCheckRollup {{ state }} status {{ contexts {{ creator {_ACTOR} }} }} }} }} }} }}
  workflows: object(expression: "HEAD:{WORKFLOWS_DIR}") {{ oid }}
  config: object(expression: "HEAD:{CONFIG_PATH}") {{ __typename ... on Blob {{ text isTruncated }} }}"""

REPOSITORY_FIELDS = ("defaultBranchRef", "workflows", "config")  # those of them that can be null


def _query(variables: str, body: str) -> str:
    fragments = "\n".join(_fragment(shape) for shape in LISTS if f"...{shape}Fields" in body)
    return f"""query($owner: String!, $name: String! {variables}) {{
      viewer {{ login }} repository(owner: $owner, name: $name) {{ {_REPOSITORY} {body} }} }}\n{fragments}"""


def _numbers(count: int, name: str = "n") -> str:
    return "".join(f", ${name}{i}: Int!" for i in range(count))


REPOSITORY = _query("", "")
MERGE_QUEUE = _query("", "mergeQueue { id }")
VIEWER = "query { viewer { login } }"
LINK_KINDS = _query("", "issues(first: 1) { nodes { number subIssues { totalCount } blockedBy { totalCount } } }")


@lru_cache(maxsize=64)
def threads(shapes: tuple[str, ...]) -> str:
    """Threads by number: `$n0` as `t0`, and so on. `$size` is the length of a list's page."""
    body = " ".join(
        f"t{i}: {_FIELD.get(shape, 'issueOrPullRequest')}(number: $n{i}) {{ {_SHAPES[shape]} }}"
        for i, shape in enumerate(shapes)
    )
    return _query(f", $size: Int! {_numbers(len(shapes))}", body)


@lru_cache(maxsize=32)
def next_page(kind: str, path: tuple[str, ...]) -> str:
    head = "headRefOid" if kind == "PullRequest" else ""
    body = f"thread: {_FIELD[kind]}(number: $number) {{ {head} {_list(kind, path, 'after: $after')} }}"
    return _query(", $number: Int!, $size: Int!, $after: String", body)


def mergeability(count: int) -> str:
    body = " ".join(f"t{i}: pullRequest(number: $n{i}) {{ mergeable headRefOid baseRefName }}" for i in range(count))
    return _query(_numbers(count), body)


_EDIT = f"nodes {{ editedAt editor {_ACTOR} }}"
_EDITS = f"lastEditedAt userContentEdits(first: $size) {{ pageInfo {{ hasNextPage }} {_EDIT} }}"
EDITS = _query(", $number: Int!", f"issue(number: $number) {{ userContentEdits(first: 100) {{ {_EDIT} }} }}")
_DESCRIPTIONS = "userContentEdits(first: 100) { nodes { editedAt deletedAt diff } }"
DESCRIPTIONS = _query(", $number: Int!", f"pullRequest(number: $number) {{ {_DESCRIPTIONS} }}")
LINE_THREADS = _query(
    ", $number: Int!, $after: String",
    f"""pullRequest(number: $number) {{ reviewThreads(first: 100, after: $after) {{ {_PAGE} nodes {{
      path line originalLine isResolved resolvedBy {{ login }} comments(first: 100) {{ nodes {{
        body createdAt author {_ACTOR} editor {_ACTOR} pullRequestReview {{ submittedAt }} }} }} }} }} }}""",
)
_TEXT = "... on Blob { text }"
WORKFLOWS = _query(
    ", $oid: GitObjectID", f"object(oid: $oid) {{ ... on Tree {{ entries {{ name object {{ {_TEXT} }} }} }} }}"
)


def _objects(count: int, fields: str, variables: str = "") -> str:
    """Git objects by expression: `$e0` as `t0`, and so on."""
    body = " ".join(f"t{i}: object(expression: $e{i}) {{ {fields} }}" for i in range(count))
    return _query(variables + "".join(f", $e{i}: String!" for i in range(count)), body)


def git_objects(count: int) -> str:
    """Files and folders."""
    return _objects(count, f"{_TEXT} ... on Tree {{ entries {{ name oid mode }} }}")


_PARENTS = "parents(first: 3) { nodes { oid } }"


def parents(count: int) -> str:
    return _objects(count, f"... on Commit {{ {_PARENTS} }}")


LINE = _query(
    ", $size: Int!, $after: String",
    f"""defaultBranchRef {{ target {{ ... on Commit {{ committedDate }} }} }}
    pullRequests(first: $size, after: $after, states: OPEN, orderBy: {{field: CREATED_AT, direction: ASC}}) {{
      pageInfo {{ hasNextPage endCursor }}
      nodes {{ number commits(last: 1) {{ nodes {{ commit {{ oid committedDate {_PARENTS} {_GATE} }} }} }} }} }}""",
)


def commits(count: int) -> str:
    """Commits with their checks and the PRs that brought them."""
    pull = f"{_LINK} body lastEditedAt mergedAt baseRefName headRefOid mergeCommit {{ oid }}"
    check = f"{_CHECKS} ... on CheckRun {{ checkSuite {{ status conclusion createdAt }} }}"
    fields = f"""tree {{ oid }} {_PARENTS} associatedPullRequests(first: 10) {{ nodes {{ {pull} }} }}
      {_FIRST_SUITES} {{ nodes {{ databaseId status conclusion createdAt {_RUN} }} }}
      statusCheckRollup {{ contexts(first: $size, after: $after) {{ {_PAGE} nodes {{ {check} }} }} }}"""
    return _objects(count, f"... on Commit {{ {fields} }}", ", $size: Int!, $after: String")


LABELLED = _query(
    ", $label: String!",
    "issues(first: 5, labels: [$label], orderBy: {field: CREATED_AT, direction: DESC}) { nodes { __typename number } }",
)
QUEUE_ENTRY = _query(", $number: Int!", "pullRequest(number: $number) { number mergeQueueEntry { id } }")
ENQUEUE = """mutation($pull: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $pull, expectedHeadOid: $head}) { clientMutationId } }"""
DEQUEUE = "mutation($pull: ID!) { dequeuePullRequest(input: {id: $pull}) { clientMutationId } }"
REVERT = """mutation($pull: ID!, $title: String!, $body: String!) {
  revertPullRequest(input: {pullRequestId: $pull, title: $title, body: $body}) {
    revertPullRequest { number headRefOid } } }"""


# The rest find out which threads to read, and in which shape.

_BRIEF = f"__typename number repository {{ nameWithOwner }} {_COUNTS}"
_LINEAGE = f"{_BRIEF} parent {{ {_BRIEF} parent {{ {_BRIEF} }} }}"
_PULL_BRIEF = f"__typename number headRefOid closingIssuesReferences(first: 1) {{ nodes {{ {_LINEAGE} }} }}"
_LATELY = "orderBy: {field: UPDATED_AT, direction: DESC}"
_TAIL = f"updatedAt comments(last: 3) {{ nodes {{ fullDatabaseId body author {_ACTOR} }} }}"


def recent(count: int) -> str:
    """What changed lately, and where an event's threads are. An event names no PR from a fork, but its head."""
    own = " ".join(
        f"t{i}: issueOrPullRequest(number: $n{i}) {{ ... on Issue {{ {_LINEAGE} {_EDITS} }} "
        f"... on PullRequest {{ {_PULL_BRIEF} }} }}"
        for i in range(count)
    )
    return _query(
        f", $size: Int!, $byHead: Boolean!, $sha: String, $branch: String {_numbers(count)}",
        f"""{own} issues(first: $size, {_LATELY}) {{ nodes {{ {_LINEAGE} {_TAIL} }} }}
        pullRequests(first: $size, {_LATELY}) {{ nodes {{ {_PULL_BRIEF} {_TAIL} }} }}
        mergeQueue {{ entries(first: $size)
          {{ nodes {{ headCommit {{ oid }} pullRequest {{ __typename number }} }} }} }}
        onBranch: pullRequests(first: $size, headRefName: $branch, states: OPEN, {_LATELY}) @include(if: $byHead)
          {{ nodes {{ {_LINK} headRefOid }} }}
        atHead: object(expression: $sha) @include(if: $byHead)
          {{ ... on Commit {{ associatedPullRequests(first: $size) {{ nodes {{ {_LINK} headRefOid }} }} }} }}""",
    )


def outlines(count: int) -> str:
    """The numbers of all that is under some issues, so that their families can be read in one go."""
    pulls = f"closedByPullRequestsReferences(first: 5, includeClosedPrs: true) {{ nodes {{ {_LINK} }} }}"
    below = f"{_BRIEF} {pulls} subIssues(first: 100) {{ nodes {{ {_BRIEF} }} }}"
    body = " ".join(
        f"t{i}: issue(number: $n{i}) {{ {_BRIEF} {pulls} subIssues(first: $s{i}) {{ nodes {{ {below} }} }} }}"
        for i in range(count)
    )
    return _query(_numbers(count) + _numbers(count, "s"), body)


MERGED = _query(
    ", $size: Int!, $after: String",
    f"""pullRequests(first: $size, after: $after, states: MERGED, {_LATELY}) {{ pageInfo {{ hasNextPage endCursor }}
      nodes {{ number title baseRefName updatedAt mergedAt mergedBy {_ACTOR} }} }}""",
)


# What a full sweep reads: the field, its filter and the filter's variable.
INDEX_PARTS = {
    "openPulls": ("pullRequests", "states: OPEN", ""),
    "openIssues": ("issues", "states: OPEN", ""),
    "closedLately": ("issues", "states: CLOSED, filterBy: {since: $since}", ", $since: DateTime"),
    "closedLabelled": ("issues", "states: CLOSED, labels: $labels", ", $labels: [String!]"),
}


def index(parts: Iterable[str]) -> str:
    """A page of each part, in order of creation, because any other order shifts while it is being paged."""
    variables, body = ", $size: Int!", f'bookmark: label(name: "{BOOKMARK_LABEL}") {{ description }}'
    for part in parts:
        field, only, variable = INDEX_PARTS[part]
        variables += f", ${part}: String {variable}"
        body += f""" {part}: {field}(first: $size, after: ${part}, {only},
          orderBy: {{field: CREATED_AT, direction: ASC}}) {{ pageInfo {{ hasNextPage endCursor }}
          nodes {{ __typename number {_COUNTS if field == "issues" else ""} }} }}"""
    return _query(variables, body)


def examples() -> Iterator[str]:
    """Every shape of query, for checking against GitHub's schema."""
    yield from (REPOSITORY, EDITS, mergeability(2), recent(0), recent(2), outlines(2), index(INDEX_PARTS))
    yield from (VIEWER, MERGE_QUEUE, LINK_KINDS, DESCRIPTIONS, MERGED, WORKFLOWS, git_objects(2))
    yield from (LINE, parents(2))
    yield from (commits(2), LABELLED, QUEUE_ENTRY, ENQUEUE, DEQUEUE, REVERT)
    yield LINE_THREADS
    yield from (index([part]) for part in INDEX_PARTS)
    yield from (threads(shapes) for shapes in [*((shape,) for shape in _SHAPES), tuple(_SHAPES)])
    yield from (next_page(kind, path) for kind in ("Issue", "PullRequest") for path in LISTS[kind])
