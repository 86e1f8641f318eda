"""The fields of an answer that the token may not read. GitHub makes each null, and answers the rest."""

from typing import Any

from supervisor.github.payloads.values import Node
from supervisor.github.transport import Path

CHECK_ROW = "statusCheckRollup.contexts.nodes"
_UNSEEN = "It is in a repository that the token cannot see."

# What a thread can be decided without, and what that means for the user. An entry covers all that is under it.
_DISPENSABLE = {
    f"{CHECK_ROW}.checkSuite.app": "A private App set a check, and the token may not see which App. That check cannot "
    "count as a required one. Have the App set a commit status, or require another check.",
    f"{CHECK_ROW}.creator": "Who set a commit status costs one more request.",
    **dict.fromkeys(
        (CHECK_ROW, "statusCheckRollup.commit.checkSuites"),
        "The token may not read checks, as no fine-grained token may. Actions jobs are read another way, which takes "
        "read access to Actions and a request for each workflow run. For other Apps' checks, use a classic token with "
        "`repo`, or a GitHub App.",
    ),
    **dict.fromkeys(
        ("headRepository", "headRef"),
        "A PR comes from a private fork. Only its author and its commits tell whether it is an agent's.",
    ),
    "stack": "Each PR may be in a stack, so a person has to merge it by hand.",
    "assignees": "A PR may be assigned again to someone who has it already.",
    "references": "A task may not see a PR that GitHub has not linked to it, until a sweep reads that PR.",
    "subIssues.nodes": f"A sub-issue is known only as open or closed. {_UNSEEN}",
    "blockedBy.nodes": f"A dependency is known only as open or closed. {_UNSEEN}",
    **dict.fromkeys(
        (
            "parent",
            "along",
            "closingIssuesReferences.nodes",
            "closedByPullRequestsReferences.nodes",
            "statusCheckRollup.commit.associatedPullRequests.nodes",
            "timelineItems.nodes.parent",
            "timelineItems.nodes.subIssue",
        ),
        f"A linked issue or PR is left out, which changes no gate. {_UNSEEN}",
    ),
    **dict.fromkeys(
        ("timelineItems.nodes.actor", "timelineItems.nodes.assignee"),
        "An account in an issue's or PR's history is unknown, and is not taken for an approver.",
    ),
}


def cost_of(field: str) -> str | None:
    """What doing without a thread's field means. None where the thread cannot be decided without it."""
    return next((cost for name, cost in _DISPENSABLE.items() if f"{field}.".startswith(f"{name}.")), None)


def mark(data: Node, path: Path) -> None:
    """Note a forbidden field under `forbidden` in the innermost thread that holds it, or else in the repository.

    A field that cannot be null takes its holder with it, so what is noted is the first null on the path.
    """
    holder, names = data["repository"], list[str]()
    node: Any = holder
    above = node
    for depth, step in enumerate(path[1:]):
        if step == "nodes" and node["nodes"] is None:
            above[names[-1]] = None  # A list without its items is no list.
            break
        names += [step] if isinstance(step, str) else []
        above = node
        if (node := node.get(step) if isinstance(step, str) else node[step]) is None:
            break
        if isinstance(node, dict) and (_is_whole_thread(node) or (depth == 0 and step == "thread")):
            holder, names = node, []
    field = ".".join(names)
    holder.setdefault("forbidden", []).append(field)
    if field.startswith(f"{CHECK_ROW}.") and not field.endswith((".app", ".creator")):
        _drop_row(holder, path)


def _is_whole_thread(node: Node) -> bool:
    return "issueState" in node or "pullrequestState" in node


def _drop_row(pull: Node, path: Path) -> None:
    """A check that is known in part is not known."""
    pull["statusCheckRollup"]["contexts"]["nodes"][path[path.index("contexts") + 2]] = None
