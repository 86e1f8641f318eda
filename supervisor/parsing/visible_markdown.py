"""An issue's body, line by line, as GitHub shows it.

A person approves what they see. So HTML comments are taken out, and a line that other markup may hide is marked.
Where it is not certain what GitHub does, the line is marked.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from supervisor.parsing.markdown import blocks, unix_lines


class LineRole(Enum):
    TEXT = auto()
    HEADING = auto()
    CODE = auto()
    FENCE = auto()
    QUOTE = auto()
    RULE = auto()  # also the line under a heading
    DEFINITION = auto()


@dataclass(slots=True)
class MarkdownLine:
    number: int
    text: str
    role: LineRole = LineRole.TEXT
    level: int = 0  # of a heading
    hidden_by: str = ""  # the markup that may hide the whole line
    partly_hidden_by: str = ""
    swallowed_by: str = ""  # the quote or code block that took it in, probably by mistake


_COMMENT, _CODE = "an HTML comment", "a code span that is not closed on its line"
_HTML, _LINK, _MATH = "HTML", "a link or image", "math"
_DRAWN = ("math", "mermaid", "geojson", "topojson", "stl")
_FOLDING = re.compile(
    r"<(/?)(details|blockquote|template|svg|math|noscript|select|datalist|dialog|object|video|audio|canvas|rp)[\s/>]",
    re.I,
)
_MAY_HIDE = re.compile(r"[<`$]|\]\(|\]\[|!\[")
_INLINE_START = re.compile(r"\\.|`+|<|\]\(|\]\[|!\[|\$|://|www\.")
_ADDRESS = re.compile(r"[^ \t\n<]*+")
# Versions of Markdown disagree on whether these start a block of HTML.
_DISPUTED_TAG = re.compile(r"^[ \t>*+.)\d-]*+<(?:/?(?:source|search|textarea)\b|!(?-i:[a-z]))", re.I | re.M)
_ITEM = r"(?>(?:[ \t>]|(?:[-*+]|\d++[.)])[ \t]|\[[ xX]\]\s++)*)"
_DEFINITION_START = re.compile(rf"{_ITEM}\[(?>(?:[^\[\]\\]|\\[\s\S])*)\]:")
_PLAIN_DEFINITION = re.compile(
    rf"""{_ITEM}\[[^\n\[\]<`\\]++\]:[ \t]*+(?:<>|[^\s\[\]<`\\]++)
    (?:[ \t]++(?:"[^"\n\[\]<`\\]*+"|'[^'\n\[\]<`\\]*+'|\([^()\n\[\]<`\\]*+\)))?
    [ \t]*+(?:\Z|\n(?![\s>]*+["'(]))""",
    re.VERBOSE,
)
_INLINE_TAG = re.compile(
    r"""</?[a-z][a-z0-9-]*+(?>(?:\s++[a-z_:][\w.:-]*+(?>(?:\s*+=\s*+(?:[^\s"'=<>`]++|'[^']*+'|"[^"]*+"))?))*)\s*+/?>""",
    re.I | re.ASCII,
)
_AUTOLINK = re.compile(r"<[\w.+!#$%&'*/=?^`{|}~-]++[:@][^\s<>]*+>")
_BROWSER_TAG = re.compile(r"""<[!?][^>]*+>|</?[a-z](?>(?:=\s*+(?:"[^"]*+"|'[^']*+'|(?!["']))|[^>=])*)>""", re.I)
_SHORT_LINK = {
    "](": re.compile(r"""\]\((?>(?:[^()\n"'<`\\]|\([^()\s"'<`\\]*+\)|"[^()\n"'<`\\]*+")*)\)"""),
    "][": re.compile(r"\]\[[^\[\]\n<`\\]*+(?=\])"),
    "![": re.compile(r"!\[[^\[\]\n<`\\]*+(?=\])"),
}
_HIDING_MATH = re.compile(
    r"\\(?:[hv]?phantom|(?:text)?color|[lr]lap|smash|style|class|def|newcommand)|\$`?%|^ *\$\$", re.M
)
_FOOTNOTE = re.compile(r"[\s>*+.)\d-]*+\[\^[^\]\s]++\]:")
_TABLE_RULE = re.compile(r"(?=.*[|:])(?=.*-)[\s|:-]++$")
_Span = tuple[int, int, str]


def visible_lines(body: str) -> list[MarkdownLine]:
    """Every line of the body, without HTML comments. Raises Unreadable for Markdown that is too tangled."""
    source = unix_lines(body.removeprefix("\ufeff"))
    lines = [MarkdownLine(number, text) for number, text in enumerate(source.split("\n"), 1)]
    html = _OpenHtml(has_definitions="]:" in source)
    quoted_until = 0
    for token in blocks(source):
        if token.map is None or token.type == "inline":
            continue
        start, end = token.map
        if token.type == "blockquote_open":
            if end > quoted_until:
                _mark_quote(lines[start:end])
                quoted_until = end
        elif token.type in ("fence", "code_block", "hr", "heading_open", "paragraph_open", "html_block"):
            part = lines[start:end]
            html.read(token.type, part)
            if token.type == "fence":
                _mark_fence(part, token.info, len(token.content.removesuffix("\n").split("\n")) if token.content else 0)
            elif token.type == "heading_open":
                _mark_heading(part, int(token.tag[1]), underlined=token.markup[0] != "#")
            if start < quoted_until:
                _set_role(part, LineRole.QUOTE)
    if "[^" in source:
        _mark_footnotes(lines, source)
    return lines


class _OpenHtml:
    """Reads the blocks in order, and tracks the HTML that earlier blocks have left open."""

    def __init__(self, has_definitions: bool) -> None:
        self.has_definitions = has_definitions
        self.folding_tags: list[str] = []
        self.unclosed = ""
        self.previous: list[MarkdownLine] = []

    def read(self, kind: str, lines: list[MarkdownLine]) -> None:
        self._mark_hidden(lines)
        if role := {"code_block": LineRole.CODE, "hr": LineRole.RULE}.get(kind):
            _set_role(lines, role)
        elif kind != "fence":
            text = "\n".join(line.text for line in lines)
            if "<" in text and (_DISPUTED_TAG.match if kind == "html_block" else _DISPUTED_TAG.search)(text):
                self.unclosed = "HTML that may not be closed"
                self._mark_hidden(self.previous + lines)
            self.previous = lines
            if "|" in text or ":-" in text or "-:" in text:
                _mark_table(lines)
            if kind != "html_block" and "]:" in text:
                _mark_definitions(lines, text)
            if kind == "html_block":
                self._apply_spans(lines, text, list(self._html_spans(text)))
            elif _MAY_HIDE.search(text):
                self._apply_spans(lines, text, list(_inline_spans(text, self.has_definitions)))

    def _mark_hidden(self, lines: list[MarkdownLine]) -> None:
        if cause := self.unclosed or (self.folding_tags and f"a <{self.folding_tags[-1]}> element"):
            for line in lines:
                line.hidden_by = cause

    def _html_spans(self, text: str) -> Iterator[_Span]:
        """Raw HTML goes to the browser as it is, so what it leaves open swallows the blocks after it."""
        at = 0
        opening = re.compile(r"<(?:!--|[!?]|/?[a-zA-Z])")
        while found := opening.search(text, at):
            if found[0] == "<!--":
                close = text.find("-->", found.start() + 2)
                at, what = (close + 3 if close >= 0 else 0), _COMMENT
            else:
                tag = _BROWSER_TAG.match(text, found.start())
                at, what = (tag.end() if tag else 0), _HTML
            if not at:
                self.unclosed = f"{what} that is not closed"
                yield found.start(), len(text), self.unclosed
                return
            yield found.start(), at, what

    def _apply_spans(self, lines: list[MarkdownLine], text: str, spans: list[_Span]) -> None:
        """Take out the comments and mark the rest. Text on both sides of a comment shows as one line."""
        if not spans:
            return
        pieces: list[list[str]] = [[] for _ in lines]
        row = target = at = 0
        for start, end, what in [*spans, (len(text), len(text), "")]:
            for piece, inside in ((text[at:start], ""), (text[start:end], what)):
                if inside == _COMMENT:
                    row += piece.count("\n")
                    continue
                for index, part in enumerate(piece.split("\n")):
                    if index:
                        row = target = row + 1
                        lines[row].hidden_by = lines[row].hidden_by or inside
                        if self.folding_tags:
                            self._mark_hidden([lines[row]])
                    pieces[target].append(part)
                    lines[target].partly_hidden_by = lines[target].partly_hidden_by or inside
                if inside:
                    self._track_folding_tags(piece, may_close=inside == _HTML and piece.count("<") == 1)
            at = end
        for line, parts in zip(lines, pieces, strict=True):
            line.text = "".join(parts)

    def _track_folding_tags(self, markup: str, may_close: bool) -> None:
        for closes, name in _FOLDING.findall(markup):
            if not closes:
                self.folding_tags.append(name.lower())
            elif may_close and self.folding_tags[-1:] == [name.lower()]:
                self.folding_tags.pop()


def _inline_spans(text: str, has_definitions: bool) -> Iterator[_Span]:
    """The comments and other markup of one paragraph. Ambiguous markup makes the rest of the paragraph one span."""
    ticks = defaultdict(list)
    for run in re.finditer("`+", text):
        ticks[len(run[0])].append(run.end())
    last_comment_end, last_bracket = text.rfind("-->"), text.rfind(">")
    hiding_math = "$" in text and _HIDING_MATH.search(text)
    at = address_end = 0
    while found := _INLINE_START.search(text, at):
        start, at, mark = found.start(), found.end(), found[0]
        doubt = ""
        if start < address_end and (mark[0] == "`" or mark == "\\<"):  # the address may swallow its first character
            doubt = _LINK
        elif mark[0] == "`":
            ends = ticks[len(mark)]
            if (index := bisect_right(ends, at)) < len(ends):
                at = ends[index]
                if "\n" in text[start:at]:
                    yield start, at, _CODE
        elif mark == "<":
            if text.startswith("<!--", start) and last_comment_end >= start + 2:
                at = text.index("-->", start + 2) + 3
                yield start, at, _COMMENT
            elif tag := _INLINE_TAG.match(text, start):
                at = tag.end()
                yield start, at, _HTML
            elif link := _AUTOLINK.match(text, start):
                at, doubt = link.end(), _LINK if "`" in link[0] else ""
            elif text.startswith(("<!", "<?"), start) and last_bracket > start:
                doubt = _HTML
        elif mark in _SHORT_LINK and (mark != "][" or has_definitions):
            if link := _SHORT_LINK[mark].match(text, start):
                at = link.end()
                yield start, at, _LINK
            else:
                doubt = _LINK
        elif mark == "$" and hiding_math:
            doubt = _MATH
        elif mark in ("://", "www.") and start >= address_end and (address := _ADDRESS.match(text, at)):
            address_end = address.end()
        if doubt:
            yield start, len(text), doubt
            return


def _set_role(lines: list[MarkdownLine], role: LineRole) -> None:
    for line in lines:
        line.role = role


def _mark_quote(lines: list[MarkdownLine]) -> None:
    _set_role(lines, LineRole.QUOTE)
    for line in lines:
        line.swallowed_by = "" if ">" in line.text else "a quote, which goes on until a blank line"


def _mark_fence(lines: list[MarkdownLine], info: str, length: int) -> None:
    _set_role(lines, LineRole.FENCE)
    _set_role(lines[1 : 1 + length], LineRole.CODE)
    if len(lines) == 1 + length:
        for line in lines[1:]:
            line.swallowed_by = "a code block that is not closed"
    if info.strip().lower().startswith(_DRAWN):
        for line in lines:
            line.hidden_by = "a block that GitHub draws"


def _mark_heading(lines: list[MarkdownLine], level: int, underlined: bool) -> None:
    if underlined:
        lines[-1].role = LineRole.RULE
    if len(lines) <= 2 and lines[0].role is not LineRole.DEFINITION:
        lines[0].role, lines[0].level = LineRole.HEADING, level


def _mark_definitions(lines: list[MarkdownLine], text: str) -> None:
    """GitHub hides link definitions at a paragraph's start. One that may run past its line may hide all the rest."""
    at = row = 0
    while row < len(lines) and _DEFINITION_START.match(text, at):
        plain = _PLAIN_DEFINITION.match(text, at)
        if not plain or "\n" in plain[0][:-1]:
            for line in lines[row:]:
                line.hidden_by = "a link definition"
            return
        lines[row].role = LineRole.DEFINITION
        at, row = plain.end(), row + 1


def _mark_table(lines: list[MarkdownLine]) -> None:
    """GitHub drops the cells of a row that its header has no column for."""
    for index, line in enumerate(lines[1:]):
        if _TABLE_RULE.match(line.text):
            for row in lines[index:]:
                row.hidden_by = "a table"
            return


def _mark_footnotes(lines: list[MarkdownLine], source: str) -> None:
    """A footnote shows elsewhere, or not at all. It takes in the lines that follow it, and indented blocks."""
    inside = after_blank = False
    for line, text in zip(lines, source.split("\n"), strict=True):
        if line.role is not LineRole.CODE and _FOOTNOTE.match(text):
            inside = True
        elif text[:1].strip() and (after_blank or (text.startswith("#") and line.role is LineRole.HEADING)):
            inside = False
        after_blank = not text.strip(" \t")
        if inside:
            line.hidden_by = "a footnote"
