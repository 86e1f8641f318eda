"""What a commit message says that must outlive a squash: who wrote it, who signed it off, and what it breaks."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from msgspec.structs import replace

from supervisor.model.errors import Unreadable
from supervisor.model.trailers import Trailer, TrailerKind
from supervisor.parsing.markdown import blocks, unix_lines

_PERSON = re.compile(
    r"(co-authored-by|signed-off-by)[ \t]*+:[ \t]*+([^<>]{0,200}?)[ \t]*+(?:<([^<>\s]{3,254})>)?", re.I
)
_BREAKING = re.compile(r"[ \t*]*+BREAKING[ -]CHANGES?(?::|$)(.*)")
_BREAKING_SUBJECT = re.compile(r"[A-Za-z]+(?:\([^()]*\))?!: (.+)")
_FOOTER = re.compile(r"[\w-]+(?:: | #)")
_KEYWORD = re.compile(r"co-authored-by|signed-off-by|breaking[ -]change", re.I)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_NO_NOTE = re.compile(r"\W*(?:none|no|n/a)?\.?", re.I)
_MADE_BY_GIT = re.compile(r"Merge (?:branch|remote-tracking branch|commit|pull request|[0-9a-f]{40}) ")


def trailers_of(message: str) -> list[Trailer]:
    """In Conventional Commits a subject such as `feat!: …` is itself the note, unless a footer gives one."""
    subject, *lines = (line.rstrip() for line in unix_lines(message).split("\n"))
    people = (found for line in lines if (found := _PERSON.fullmatch(line.strip())))
    notes = list(_breaking_notes([subject, *lines])) or _BREAKING_SUBJECT.findall(subject)[: breaks(subject)]
    return [
        *(Trailer(TrailerKind.BREAKING, note) for note in notes),
        *(Trailer(TrailerKind(found[1].capitalize()), found[2], found[3] or "") for found in people),
    ]


def described_trailers(description: str, authors: Collection[str]) -> list[Trailer]:
    """Only plain paragraphs count, since a template's hint, a quote or an example is nobody's statement.

    A sign-off vouches for commits, so it must bear one of `authors`, the lower-case addresses of those who wrote them.
    """
    try:
        tokens = blocks(description) if _KEYWORD.search(description) else []
    except Unreadable:
        return []
    texts = (
        token.content for before, token in pairwise(tokens) if before.type == "paragraph_open" and not before.level
    )
    return [
        replace(each, described=True)
        for text in texts
        for each in trailers_of("\n" + _COMMENT.sub("", text))
        if each.kind is not TrailerKind.SIGN_OFF or each.email.lower() in authors
        if (not _NO_NOTE.fullmatch(each.text) if each.kind is TrailerKind.BREAKING else each.email)
    ]


def breaks(subject: str) -> bool:
    return _BREAKING_SUBJECT.match(subject) is not None


def is_merge(message: str) -> bool:
    """Whether it is the message that git or GitHub gives a merge commit, whose maker wrote none of the change."""
    return _MADE_BY_GIT.match(message) is not None


def _breaking_notes(lines: list[str]) -> Iterator[str]:
    """A note runs on to the next footer, over blank lines too."""
    for start, line in enumerate(lines):
        if found := _BREAKING.match(line):
            rest = lines[start + 1 :]
            end = next((i for i, each in enumerate(rest) if _FOOTER.match(each) or _BREAKING.match(each)), len(rest))
            yield "\n".join([found[1], *rest[:end]]).strip()
