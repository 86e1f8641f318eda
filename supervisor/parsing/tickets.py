"""A ticket at the end of a status's link, where a browser ignores it."""

import re

from supervisor.model.line import Awaited, Ticket

_LINK = re.compile(
    rf"(.*#[\w-]+)&since=(\d{{1,12}})&place=(\d{{1,6}})&turn=({'|'.join(Awaited)})&until=(\d{{1,12}})(&approved)?"
)


def with_ticket(url: str, ticket: Ticket | None) -> str:
    if ticket is None:
        return url
    approved = "&approved" * ticket.approved
    return f"{url}&since={ticket.since}&place={ticket.place}&turn={ticket.turn}&until={ticket.until}{approved}"


def split_ticket(link: str) -> tuple[str, Ticket | None]:
    """The link without its ticket, and the ticket."""
    found = _LINK.fullmatch(link)
    if found is None:
        return link, None
    url, since, place, turn, until, approved = found.groups()
    return url, Ticket(int(since), int(place), Awaited(turn), int(until), bool(approved))
