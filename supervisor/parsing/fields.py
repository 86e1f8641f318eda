"""An issue's body to a Form, and back.

Each field is first brought to a normal text, which is what a Decision stores. Values are read from that text
alone, so a stored field always means what it meant when it was approved.
"""

import re
import shlex
import textwrap
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from supervisor.model.amounts import Amounts, Unit
from supervisor.model.errors import Unreadable
from supervisor.model.forms import FIELDS, GATED, Form, Kind, Problem
from supervisor.parsing.acceptance import is_prose
from supervisor.parsing.amounts import parse_amounts
from supervisor.parsing.escape import UNSEEN, excerpt, fenced
from supervisor.parsing.scope_lines import quote_entry, scope_entries
from supervisor.parsing.sections import PROSE, Section, first_name, split_sections
from supervisor.parsing.study_lines import parse_adaptable, parse_arm, parse_controlled
from supervisor.parsing.visible_markdown import LineRole, MarkdownLine

MAX_GATED = 20_000
MAX_LINE = 4_000
MAX_PROBLEMS = 20

_COMMAND_FIELDS = ("Acceptance", "Runs")
_EMPTY = ("_no response_", "none")
_BULLETS = re.compile(r"(?>(?:(?:[-*+•]|\d{1,3}[.)])\s++(?:\[[ xX]\](?:\s++|$))?|-$)*)")
_TICKED = re.compile(r"^([\s>]*+(?:[-*+]|\d{1,9}[.)])\s++)\[[xX]\]")
_REMARK = re.compile(r"\s#\s.*|(?<=[a-zA-Z])\s\([^()\d]*+\)")
T = TypeVar("T")


class _Row(NamedTuple):
    line: int
    text: str


@lru_cache(maxsize=4096)
def parse_form(body: str, kind: Kind) -> Form:
    """The body, read as this kind of issue. A field that cannot be read gets a problem and no value."""
    try:
        sections, problems = split_sections(body, kind)
    except Unreadable as error:
        name = first_name(body, kind)
        return Form(kind, {name: ""}, (Problem(name, 1, f"the body cannot be read: {error}"),))
    rows: dict[str, list[_Row]] = {}
    starts: dict[str, int] = {}
    for section in sections:
        first = starts.setdefault(section.name, section.line)
        if first != section.line:
            message = f"{section.name} is given twice, on lines {first} and {section.line}; keep one"
            problems.append(Problem(section.name, section.line, message))
        normal = _prose_rows(section.lines) if section.name in PROSE else _list_rows(section, problems)
        empty = (*_EMPTY, "human") if section.name == "Merge" else _EMPTY
        is_empty = len(normal) == 1 and normal[0].text.lower() in empty
        rows.setdefault(section.name, []).extend([] if is_empty else normal)
    return _form(kind, rows, problems)


def form_of(kind: Kind, fields: dict[str, str]) -> Form:
    """The Form for stored fields. A problem's line is counted from the start of its field."""
    return _stored_form(kind, tuple(fields.items()))


@lru_cache(maxsize=4096)
def _stored_form(kind: Kind, fields: tuple[tuple[str, str], ...]) -> Form:
    rows = {
        name: [_Row(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        for name, text in fields
    }
    return _form(kind, rows, [])


def render_body(fields: dict[str, str]) -> str:
    """A body with these fields, as an issue form would write it."""
    return "\n\n".join(f"### {name}\n\n{_render(name, text.strip(chr(10)))}" for name, text in fields.items()) + "\n"


def _render(name: str, text: str) -> str:
    if not text.strip():
        return "human" if name == "Merge" else "_No response_"
    if name in ("Merge", "Budget"):
        return text if re.fullmatch(r"[\w ,.]+", text.strip()) and text == text.strip() else fenced(text, "text")
    if name in PROSE:
        # Prose stays as it is, unless it would start a field, swallow the next one or lose a part of itself.
        trial = parse_form(f"### Goal\n\n{text}\n\n### Budget\n\n1h", Kind.PLAN)
        wanted = parse_form(f"### Goal\n\n{fenced(text)}\n\n### Budget\n\n1h", Kind.PLAN)
        if trial == wanted:
            return text
    return fenced(text, "text")


@lru_cache(maxsize=1 << 15)
def command_key(line: str) -> str:
    """A command line with its quoting and spacing made regular."""
    line = line.replace("\\\n", "").strip()
    if len(line) > MAX_LINE or not re.search(r"""["'\\#]""", line):
        words = line.split()
    else:
        words = []
        lexer = shlex.shlex(line, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        try:
            # shlex would also take the `#` inside a word for a comment.
            while not line[lexer.instream.tell() :].lstrip().startswith("#"):  # type: ignore[attr-defined]
                if (word := lexer.get_token()) is None:
                    break
                words.append(word)
        except ValueError:
            words = line.split()
    if len(words) == 3 and words[0] in ("sh", "bash", "/bin/sh", "/bin/bash") and words[1] == "-c":
        return command_key(words[2])
    return shlex.join(words)


def _prose_rows(lines: list[MarkdownLine]) -> list[_Row]:
    lines = [line for line in lines if line.text.strip()]
    if lines and lines[0].role is LineRole.RULE and not lines[0].text.strip("=- \t"):
        lines = lines[1:]
    while lines and lines[-1].role is LineRole.RULE:
        lines.pop()
    roles = [line.role for line in lines]
    if len(roles) > 1 and roles[0] is roles[-1] is LineRole.FENCE and set(roles[1:-1]) <= {LineRole.CODE}:
        lines = lines[1:-1]
    texts = textwrap.dedent(
        "\n".join(_TICKED.sub(r"\1[ ]", line.text.replace("\xa0", " ")).rstrip() for line in lines)
    ).split("\n")
    return [_Row(line.number, text) for line, text in zip(lines, texts, strict=False)]


def _list_rows(section: Section, problems: list[Problem]) -> list[_Row]:
    """The normal text of a field that holds one thing a line."""
    rows = []
    for line in _logical_lines(section):
        if message := _line_problem(section.name, line):
            problems.append(Problem(section.name, line.number, message))
        elif line.role is not LineRole.HEADING or not line.text.lstrip().startswith("##"):
            rows += [_Row(line.number, text) for text in _normal(section.name, line) if text]
    return rows


def _logical_lines(section: Section) -> Iterator[MarkdownLine]:
    """The lines that are not blank. In Acceptance and Runs, a trailing backslash joins two lines, as in a shell."""
    waiting: list[MarkdownLine] = []
    for line in section.lines:
        text = line.text.strip()
        if text.strip("\u200b\ufeff") and line.role not in (LineRole.FENCE, LineRole.RULE, LineRole.DEFINITION):
            waiting.append(line)
            continues = (len(text) - len(text.rstrip("\\"))) % 2 and not text.startswith("#")
            if not (continues and section.name in _COMMAND_FIELDS):
                yield _join(waiting)
                waiting = []
    if waiting:
        yield _join(waiting)


def _join(lines: list[MarkdownLine]) -> MarkdownLine:
    if len(lines) == 1:
        return lines[0]
    parts = [line.text.rstrip()[:-1] for line in lines[:-1]] + [lines[-1].text]
    text = parts[0].rstrip() + "".join(
        " " * (before[-1:].isspace() or part[:1].isspace()) + part.strip() for before, part in pairwise(parts)
    )
    cause = next(
        (line.hidden_by or line.partly_hidden_by for line in lines if line.hidden_by or line.partly_hidden_by), ""
    )
    quoted = any(line.role is LineRole.QUOTE for line in lines)
    return MarkdownLine(lines[0].number, text, LineRole.QUOTE if quoted else lines[0].role, partly_hidden_by=cause)


def _line_problem(name: str, line: MarkdownLine) -> str:
    """Why the line cannot be a part of the field, whatever it says."""
    if cause := line.hidden_by or line.partly_hidden_by:
        return f"GitHub may not show all of this line, because of {cause}; write it in a plain code block"
    if line.role is LineRole.QUOTE:
        return f"{name} cannot hold a quote; remove the >, or leave a blank line after the quote"
    if len(line.text.strip()) > MAX_LINE:
        return f"this line is over {MAX_LINE:,} characters long; shorten it"
    if unseen := UNSEEN.search(line.text.strip().strip("\u200b\ufeff")):
        return f"this line holds the invisible character U+{ord(unseen[0]):04X}; type it again"
    if name in ("Scope", "Budget") and line.role is LineRole.HEADING and line.text.lstrip().startswith("#"):
        return f"{name} cannot hold a heading; remove the line, or its #"
    return ""


def _normal(name: str, line: MarkdownLine) -> list[str]:
    text = line.text.strip().strip("\u200b\ufeff").strip()
    if name == "Merge" and re.search(r"\[[ xX]\]", text):
        return [_TICKED.sub(r"\1[ ]", text)]  # a tick is not gated text, so it must not choose who merges
    if name == "Scope":
        return _normal_scope(_BULLETS.sub("", text, count=1), line.role)
    while (bare := _strip_decoration(text, is_command=name in _COMMAND_FIELDS)) != text:
        text = bare
    if name == "Merge" and (word := text.strip("*_.\"' ").lower()) in ("human", "agent"):
        return [word]
    return [text]


def _normal_scope(text: str, role: LineRole) -> list[str]:
    if role is not LineRole.CODE and "`" not in text:
        text = re.sub(r"\\([*_\[\]])", r"\1", text)
    with suppress(Unreadable):  # reading the value reports it
        return [] if text.startswith("#") else [quote_entry(entry) for entry in scope_entries(text)]
    return [text]


def _strip_decoration(text: str, is_command: bool) -> str:
    """Removes bullets, a `$` prompt, and backticks around the whole line."""
    text = _BULLETS.sub("", text, count=1)
    if is_command:
        text = re.sub(r"^(?>(?:\$\s++)+)", "", text)
    inside = text.strip("`")
    ticks = "`" * ((len(text) - len(inside)) // 2)
    is_span = ticks and text == f"{ticks}{inside}{ticks}" and ticks not in inside and not inside.rstrip().endswith("\\")
    return inside.strip() if is_span else text


def _form(kind: Kind, rows: dict[str, list[_Row]], problems: list[Problem]) -> Form:
    fields = {name: "\n".join(row.text for row in rows[name]) for name in FIELDS[kind] if name in rows}
    gated = {name: len(fields[name]) for name in GATED[kind] if name in fields}
    if (size := sum(gated.values())) > MAX_GATED:
        name = max(gated, key=gated.__getitem__)
        message = f"the gated fields hold {size:,} characters, and {MAX_GATED:,} is the most; shorten {name}"
        problems.append(Problem(name, rows[name][0].line, message))
    values: dict[str, Any] = {}
    for name in fields:
        if name not in PROSE:
            reader = _FieldReader(name, [row for row in rows[name] if not row.text.startswith("#")], problems)
            attribute, value = reader.value(kind)
            if not any(problem.field == name for problem in problems):
                values[attribute] = value
    if lines := values.get("acceptance"):
        values["acceptance"] = tuple(line for line in lines if not is_prose(line))
        values["for_reviewer"] = tuple(filter(is_prose, lines))
    _check_study(values, rows, problems)
    problems.sort(key=lambda problem: problem.line)
    return Form(kind, fields, tuple(problems[:MAX_PROBLEMS]), **values)


class _FieldReader(NamedTuple):
    """Reads the value of one field from its normal text, and adds to `problems`."""

    name: str
    rows: list[_Row]
    problems: list[Problem]

    def value(self, kind: Kind) -> tuple[str, object]:
        """The Form's attribute for this field, and its value."""
        match self.name:
            case "Scope":
                return "scope", tuple(dict.fromkeys(entry for line in self._each(scope_entries) for entry in line))
            case "Merge":
                return "agent_merges", self._agent_merges()
            case "Budget":
                return "budget", self._budget(Unit.GPU_HOURS if kind in (Kind.RUN, Kind.STUDY) else None)
            case "Report":
                return "report", metric_names("\n".join(row.text for row in self.rows))
            case "Arms":
                return "arms", self._each(parse_arm, lambda arm: arm.name)
            case "Controlled":
                return "controlled", self._each(parse_controlled, lambda setting: setting.key)
            case "Adaptable":
                return "adaptable", self._each(parse_adaptable, lambda setting: setting.key)
        return self.name.lower(), tuple(row.text for row in self.rows)

    def _each(self, parse: Callable[[str], T], key: Callable[[T], str] | None = None) -> tuple[T, ...]:
        values: list[T] = []
        seen: set[str] = set()
        faults = 0
        for row in self.rows:
            try:
                values.append(value := parse(row.text))
                if key and key(value) in seen:
                    raise Unreadable(f"{excerpt(key(value))} is given twice in {self.name}; keep one")
                seen.add(key(value) if key else "")
            except Unreadable as error:
                self.problems.append(Problem(self.name, row.line, str(error)))
                if (faults := faults + 1) == MAX_PROBLEMS:
                    break
        return tuple(values)

    def _agent_merges(self) -> bool:
        text = " ".join(row.text for row in self.rows)
        if text not in ("", "human", "agent"):
            message = f"{excerpt(text)} is not who merges; write human or agent, and nothing else"
            self.problems.append(Problem(self.name, self.rows[-1].line, message))
        return text == "agent"

    def _budget(self, bare: Unit | None) -> Amounts:
        """Lines are added one at a time, so that a problem names the line that brought it."""
        budget, text = Amounts(), ""
        for row in self.rows:
            text += _REMARK.sub("", row.text).replace("**", "").replace("`", "") + "\n"
            try:
                budget = parse_amounts(text, bare)
            except Unreadable as error:
                self.problems.append(Problem(self.name, row.line, str(error)))
                break
        return budget


def metric_names(text: str, recorded: Collection[str] = ()) -> tuple[str, ...]:
    """Report's names, between commas or spaces. A name keeps its spaces if it is quoted, or is among `recorded`."""
    lines = (re.split(r"(?:^|\s)#", line)[0] for line in text.split("\n"))
    names = []
    for part in (part.strip() for line in lines for part in re.split("[,;，、]", line)):
        words = [part] if part in recorded else re.findall(r"""`[^`]*+`|"[^"]*+"|'[^']*+'|\S++""", part)
        names += [word.strip("`\"' ") for word in words]
    return tuple(dict.fromkeys(filter(None, names)))


def _check_study(values: dict[str, Any], rows: dict[str, list[_Row]], problems: list[Problem]) -> None:
    controlled = {setting.key for setting in values.get("controlled", ())}
    lines = (row.line for row in rows.get("Adaptable", ()) if not row.text.startswith("#"))
    for setting, line in zip(values.get("adaptable", ()), lines, strict=False):
        if setting.key in controlled:
            problems.append(Problem("Adaptable", line, f"{excerpt(setting.key)} is also Controlled; keep it in one"))
            values["adaptable"] = ()
