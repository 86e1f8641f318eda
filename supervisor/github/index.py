"""The numbers that a full sweep reads, and the bookmark of one that had to stop.

The bookmark is a label's description, because a label needs no further permission and is read for nothing. It decides
only where reading starts, so whoever changes or deletes it changes no gate.
"""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from supervisor.github import queries
from supervisor.github.lookups import tolerating
from supervisor.github.payloads.values import items
from supervisor.github.queries import BOOKMARK_LABEL
from supervisor.github.reader import Reader
from supervisor.github.transport import GitHub
from supervisor.model.config import QUESTION_LABEL
from supervisor.model.forms import Kind
from supervisor.wording.terminal import iso_time

CLOSED_LATELY = 7 * 24 * 3600


class Index(Struct, frozen=True):
    numbers: list[int]
    bookmark: int | None
    whole: bool


def read_index(reader: Reader, may_go_on: Callable[[], bool] = lambda: True, closed_within: float = 0) -> Index:
    """All that is open, and what may have unfinished business though it is closed."""
    reader.open()
    earliest = max(reader.now() - max(closed_within, CLOSED_LATELY), 0)
    filters: dict[str, dict[str, Any]] = {
        "closedLately": {"since": iso_time(earliest)},
        "closedLabelled": {"labels": [Kind.STUDY.value, QUESTION_LABEL]},
    }
    cursors: dict[str, Any] = dict.fromkeys(queries.INDEX_PARTS)
    numbers: set[int] = set()
    bookmark = None
    while cursors and may_go_on():
        variables = {name: value for part in cursors for name, value in filters.get(part, {}).items()}
        found = reader.page(queries.index(cursors), **cursors, **variables)
        numbers.update(reader.expect(node) for part in cursors for node in items(found, part))
        pages = {part: found[part]["pageInfo"] for part in cursors}
        cursors = {part: page["endCursor"] for part, page in pages.items() if page["hasNextPage"]}
        if label := found["bookmark"]:
            number = re.search(r"#(\d{1,10})", label["description"] or "")
            bookmark = int(number[1]) if number else 0
    return Index(sorted(numbers), bookmark, whole=not cursors)


def move_bookmark(github: GitHub, old: int | None, new: int | None) -> None:
    if new == old:
        return
    labels = "/repos/{repo}/labels"
    text = {"description": f"The last full sweep stopped at #{new}. The next one goes on from there."}
    # An earlier try may have landed, or someone may have deleted the label.
    with tolerating(422 if old is None else 404):
        if new is None:
            github.rest("DELETE", f"{labels}/{BOOKMARK_LABEL}")
        elif old is None:
            github.rest("POST", labels, {"name": BOOKMARK_LABEL, "color": "ededed", **text}, repeatable=True)
        else:
            github.rest("PATCH", f"{labels}/{BOOKMARK_LABEL}", text)
