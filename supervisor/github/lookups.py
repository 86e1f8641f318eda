"""Requests for which "there is none" is an answer."""

from collections.abc import Iterator
from contextlib import contextmanager

from supervisor.github.transport import GitHub, Json
from supervisor.model.errors import GitHubError, Outage


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    """Leave the block quietly where GitHub refuses with one of these statuses. An outage is still raised."""
    try:
        yield
    except GitHubError as error:
        if isinstance(error, Outage) or error.status not in statuses:
            raise


def get_or_none(github: GitHub, path: str, statuses: tuple[int, ...] = (404,)) -> Json:
    """None where GitHub answers with one of these statuses."""
    with tolerating(*statuses):
        return github.rest("GET", path)
    return None


def get_if_visible(github: GitHub, path: str) -> Json:
    """None where GitHub refuses for any reason. An outage is still raised."""
    try:
        return github.rest("GET", path)
    except Outage:
        raise
    except GitHubError:
        return None
