"""A PR's place in the queue."""

from supervisor.model.line import Awaited, Place


def ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def stands(place: Place) -> str:
    """What follows the PR's name in a sentence."""
    again = " for another turn" * (place.ticket.turn is Awaited.MISSED)
    return f"is {ordinal(place.ticket.place)} in line{again}"
