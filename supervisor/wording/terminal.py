"""Markdown and times as plain text."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from supervisor.parsing.escape import one_line, plain
from supervisor.wording.escape import code, inline

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


@cache
def _parser() -> "MarkdownIt":
    """Imported late, since most commands that word a reason never show one."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")


def as_text(markdown: str, ticks: str = "`", addresses: bool = False) -> str:
    """A line as a browser would show it. Code goes between `ticks`, and `addresses` follow their links."""
    parts: list[str] = []
    address = ""
    for token in _parser().parseInline(markdown)[0].children or ():
        if token.type == "link_open":
            address = str(token.attrs["href"])
        elif token.type == "link_close":
            parts.append(f" <{address}>" if addresses and parts[-1:] != [address] else "")
        elif token.type == "code_inline":
            parts.append(f"{ticks}{token.content}{ticks}")
        elif token.type == "html_inline" and token.content in ("<code>", "</code>"):
            parts.append(ticks)
        else:
            parts.append(" " if token.type.endswith("break") else token.content)
    return " ".join(plain("".join(parts)).split())


def restated(markdown: str, limit: int = 200) -> str:
    """A line of Markdown that anyone may have written, as Markdown in which only its code spans still work."""
    pieces = re.split(r"(?<![^ (])`([^` ][^`]*)`(?![^ .,:;)])", one_line(as_text(markdown), limit))
    for at, piece in enumerate(pieces):
        words = piece.strip()
        pieces[at] = code(piece, limit) if at % 2 else piece.replace(words, inline(words, limit), 1)
    return "".join(pieces)


def iso_time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def utc_time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M")


def age(seconds: float) -> str:
    for length, unit, least in ((86400, "days", 2), (3600, "h", 1), (60, "min", 1)):
        if seconds >= length * least:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"
