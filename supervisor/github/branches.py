"""Deleting the branch of a merged PR."""

from urllib.parse import quote

from supervisor.github.lookups import tolerating
from supervisor.github.pulls import PULLS
from supervisor.github.transport import GitHub


def delete_branch(github: GitHub, branch: str) -> bool:
    """False where it stays or has gone already. Deleting it would close the open PRs that come from it or aim at it."""
    head = quote(f"{github.repo.partition('/')[0]}:{branch}", safe="")
    for side in (f"base={quote(branch, safe='')}", f"head={head}"):
        if github.rest("GET", f"{PULLS}?state=open&{side}&per_page=1"):
            return False
    # GitHub may have deleted it already, or a rule may forbid it.
    with tolerating(403, 404, 409, 422):
        github.rest("DELETE", f"/repos/{{repo}}/git/refs/heads/{quote(branch)}")
        return True
    return False
