"""The message of the commit that a merge makes."""

import re
from collections.abc import Iterable, Sequence

from supervisor.model.config import MergeMethod
from supervisor.model.outlook import PullReport
from supervisor.model.trailers import Trailer, TrailerKind
from supervisor.parsing.references import CLOSING
from supervisor.wording.escape import commit_text

LONGEST_NOTE = 4000
MOST_NOTES = 10
MOST_PEOPLE = 100
_EMAIL = re.compile(r"[\w.+%'=-]+(?:\[bot\])?@[\w.-]+")


def merge_message(report: PullReport, method: MergeMethod) -> tuple[str, str]:
    """Title and body. GitHub's own would carry the commits' closing keywords onto the default branch.

    Only a squash repeats the commits' trailers, since the other methods keep the commits themselves.
    A description that was edited after a person's `merge` adds nothing under that person's name.
    """
    pull = report.pull
    how = f"Approved by {report.grant.by}" if report.grant else "Merged under Merge: agent"
    is_unseen = bool(report.grant and pull.edited_at and pull.edited_at >= report.grant.at)
    trailers = [each for each in pull.trailers if method == "squash" and not (each.described and is_unseen)]
    parts = [f"Closes #{report.task}" if report.task else "", f"{how} at {pull.head}.", trailer_text(trailers)]
    return f"{commit_text(pull.title)} (#{pull.number})", "\n\n".join(filter(None, parts))


def trailer_text(trailers: Sequence[Trailer]) -> str:
    return "\n\n".join(filter(None, [*_notes(trailers), "\n".join(_people(trailers))]))


def _notes(trailers: Iterable[Trailer]) -> list[str]:
    """Each is made one paragraph, so that no keyword at a line's end meets a number at the next one's start."""
    notes = dict.fromkeys(
        commit_text(each.text, LONGEST_NOTE) for each in trailers if each.kind is TrailerKind.BREAKING
    )
    return [f"{TrailerKind.BREAKING}: {note}".rstrip() for note in notes][:MOST_NOTES]


def _people(trailers: Iterable[Trailer]) -> list[str]:
    """One line for each address, or name without one. Git reads trailers only in a message's last paragraph."""
    lines: dict[tuple[TrailerKind, str], str] = {}
    people = (each for each in trailers if each.kind is not TrailerKind.BREAKING)
    for each in sorted(people, key=lambda each: list(TrailerKind).index(each.kind)):
        name = commit_text(re.sub("[<>]", "", each.text)) or commit_text(each.email.partition("@")[0])
        if _EMAIL.fullmatch(each.email) and not CLOSING.search(each.email):
            lines.setdefault((each.kind, each.email.lower()), f"{each.kind}: {name} <{each.email}>")
        elif name and not each.email:
            lines.setdefault((each.kind, name.lower()), f"{each.kind}: {name}")
    return list(lines.values())[:MOST_PEOPLE]
