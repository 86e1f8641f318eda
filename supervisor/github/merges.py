"""Who merged which PRs lately."""

from supervisor.github import queries
from supervisor.github.payloads.values import items, login_of, time_of
from supervisor.github.reader import Reader
from supervisor.model.merged import Merged


def merged_since(reader: Reader, since: float) -> list[Merged]:
    """Into the default branch. GitHub cannot order by the merge, but a PR was last updated no earlier than that."""
    found: dict[int, Merged] = {}
    after = None
    while True:
        page = reader.page(queries.MERGED, after=after)
        pulls = items(page, "pullRequests")
        for pull in pulls:
            if time_of(pull["mergedAt"]) >= since and pull["baseRefName"] == reader.repo.default_branch:
                number, by = pull["number"], login_of(pull["mergedBy"])
                found[number] = Merged(number, by, time_of(pull["mergedAt"]), pull["title"])
        place = page["pullRequests"]["pageInfo"]
        if not place["hasNextPage"] or any(time_of(pull["updatedAt"]) < since for pull in pulls):
            return list(found.values())
        after = place["endCursor"]
