"""GitHub's JSON for the repository and its default branch."""

from msgspec.structs import replace

from supervisor.github.payloads.checks import CONCLUSIONS, has_failed
from supervisor.github.payloads.values import Node, is_hidden, items, login_of
from supervisor.model.config import Config, MergeMethod
from supervisor.model.errors import GitHubError, Unreadable
from supervisor.model.snapshot import CheckState, RecentCommit, Repo
from supervisor.parsing.config import parse_config

_METHODS: dict[MergeMethod, str] = {
    "squash": "squashMergeAllowed",
    "merge": "mergeCommitAllowed",
    "rebase": "rebaseMergeAllowed",
}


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
        recent=_recent_commits(node.get("latest")),
        may_be_strict=_may_be_strict(node.get("ruled") or {}),
    )


def _may_be_strict(branch: Node) -> bool:
    if is_hidden(branch, "rules") or branch["rules"]["pageInfo"]["hasNextPage"]:
        return True
    return any((rule["parameters"] or {}).get("strictRequiredStatusChecksPolicy") for rule in items(branch, "rules"))


def _recent_commits(tip: Node | None) -> tuple[RecentCommit, ...]:
    """A workflow that cannot start has no job, and so no row in a rollup. Only the tip's suites are worth a point.

    Where they are hidden, the tip may have failed, and the rules read its runs.
    """
    recent = tuple(map(_recent_commit, items(tip, "history")))
    if recent and (is_hidden(tip, "checkSuites") or any(map(has_failed, items(tip, "checkSuites")))):
        return (replace(recent[0], checks=CheckState.FAILURE), *recent[1:])
    return recent


def _recent_commit(node: Node) -> RecentCommit:
    rollup = node["statusCheckRollup"]
    state = CONCLUSIONS.get(rollup["state"], CheckState.FAILURE) if rollup else None
    statuses = (node.get("status") or {}).get("contexts") or ()
    return RecentCommit(node["oid"], state, frozenset(login_of(each["creator"]) for each in statuses))
