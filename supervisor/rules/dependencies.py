"""The issues that GitHub lists as blocking another."""

from supervisor.model.reasons import Reason, Why
from supervisor.model.snapshot import Issue


def dependencies(issue: Issue) -> list[Reason]:
    found = {
        Why.BLOCKED_BY: [link for link in issue.blocked_by if link.open],
        Why.BLOCKER_ABANDONED: [link for link in issue.blocked_by if not link.open and link.abandoned],
    }
    return [
        Reason(why, issue.number, tuple(f"{x.repo}#{x.number}" if x.number else "a private issue" for x in links))
        for why, links in found.items()
        if links
    ]
