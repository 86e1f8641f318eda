"""Opens the PR that reverts a merged one, unless that has been done."""

from itertools import islice, takewhile

from supervisor.github import queries
from supervisor.github.payloads.values import login_of
from supervisor.github.pulls import PULLS
from supervisor.github.transport import GitHub
from supervisor.model.commits import Revert
from supervisor.model.errors import GitHubError, Outage
from supervisor.model.snapshot import Pull

MOST_SEARCHED = 300  # of the newest PRs


def open_revert(github: GitHub, pull: Pull, me: str, title: str, body: str) -> Revert:
    """After an outage the PR may exist. The next sweep then finds it, and opens no second one."""
    if found := _earlier(github, pull, me):
        return found
    try:
        made = github.mutate(queries.REVERT, {"pull": pull.node, "title": title, "body": body})["revertPullRequest"]
    except GitHubError as error:
        if isinstance(error, Outage):
            raise
        return Revert(problem=error.said or str(error))
    return Revert(made["number"], made["headRefOid"])


def _earlier(github: GitHub, pull: Pull, me: str) -> Revert | None:
    """GitHub names the branch, for its own Revert button too."""
    newest = islice(github.pages(f"{PULLS}?state=all&sort=created&direction=desc"), MOST_SEARCHED)
    for each in takewhile(lambda each: each["number"] > pull.number, newest):
        is_ours = each["state"] == "open" and login_of(each["user"]) == me
        is_revert = each["head"]["ref"].startswith(f"revert-{pull.number}-") and each["base"]["ref"] == pull.base
        if is_revert and (is_ours or each["merged_at"]):
            return Revert(each["number"], merged=bool(each["merged_at"]))
    return None
