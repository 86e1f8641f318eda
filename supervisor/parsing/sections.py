"""Where each field of an issue's body starts and ends."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from supervisor.model.forms import FIELDS, Kind, Problem
from supervisor.parsing.visible_markdown import LineRole, MarkdownLine, visible_lines

PROSE = frozenset({"Goal", "Question", "Criteria", "Context"})

_KNOWN = {name.lower(): name for names in FIELDS.values() for name in names}
_OTHER_HEADINGS = "notes?|background|details|description|why|related|see also|out of scope|not in scope|non-goals?"
_HINTS = "optional|required|gpu[ -]hours|paths|(?:path )?globs|commands"
_NAME = rf"(?P<name>(?a:{'|'.join(_KNOWN)}|{_OTHER_HEADINGS}))(?: \((?:{_HINTS})\))?"
_BOLD = rf"(?P<bold>\*\*|__){_NAME}(?: ?[:：](?P=bold)|(?P=bold)\s*+(?:[:：]|$))"
_LABELS = [
    re.compile(rf"\s*+(?:[-*+]\s++|\d{{1,3}}[.)]\s++)?{label}", re.IGNORECASE) for label in (_BOLD, rf"{_NAME} ?[:：]")
]
_HEADINGS = [re.compile(label, re.IGNORECASE) for label in (_BOLD, rf"{_NAME}\s*+(?:[:：]|$)")]
_HEADING_MARKS = re.compile(r"\s*+(#{1,6})\s*+(?:[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]++\s*+)?")
_ANY_NAME = {kind: re.compile("|".join(names), re.IGNORECASE) for kind, names in FIELDS.items()}


class _Start(NamedTuple):
    name: str
    value: str
    level: int


@dataclass(slots=True)
class Section:
    """One field. `level` is that of its heading, and 0 for a label."""

    name: str
    line: int
    level: int
    lines: list[MarkdownLine] = field(default_factory=list)
    has_text: bool = False

    def add(self, line: MarkdownLine) -> None:
        self.lines.append(line)
        self.has_text = self.has_text or (line.role is not LineRole.RULE and bool(line.text.strip()))


def split_sections(body: str, kind: Kind) -> tuple[list[Section], list[Problem]]:
    """The kind's fields, in the order of the body. Raises Unreadable for Markdown that is too tangled."""
    if not first_name(body, kind):
        return [], []
    lines = [(line, _field_start(line)) for line in visible_lines(body)]
    has_headings = any(
        start and start.level and start.name in FIELDS[kind] and not (line.hidden_by or line.swallowed_by)
        for line, start in lines
    )
    sections: list[Section] = []
    problems: list[Problem] = []
    current: Section | None = None
    for line, start in lines:
        is_field = start is not None and start.name in FIELDS[kind] and (start.level > 0 or not has_headings)
        place = line.hidden_by or line.swallowed_by
        if start and is_field and not place:
            sections.append(current := Section(start.name, line.number, start.level))
            current.add(replace(line, text=start.value, role=LineRole.TEXT))
            continue
        if start and is_field:  # passing over it in silence would turn a Budget into no limit
            problems.append(Problem(start.name, line.number, f"{start.name} is inside {place}; move it out"))
        elif start and current and _is_stray_label(start, current, kind):
            message = f"in a body with headings, only a heading starts a field; write ### {start.name}"
            problems.append(Problem(start.name, line.number, message))
        if current and not place and _ends(current, line, start):
            current = None
        if current:
            current.add(line)
    return sections, problems


def first_name(body: str, kind: Kind) -> str:
    """The first of the kind's field names that the body has anywhere, or an empty string."""
    found = _ANY_NAME[kind].search(body)
    return _KNOWN.get(found[0].lower(), FIELDS[kind][0]) if found else ""


def _field_start(line: MarkdownLine) -> _Start | None:
    """The name that the line starts with. A heading counts even if the space after its `###` is missing."""
    if not line.text or not (line.role in (LineRole.TEXT, LineRole.HEADING) or line.swallowed_by):
        return None
    marks = _HEADING_MARKS.match(line.text)
    if marks:
        text, level = line.text[marks.end() :].rstrip(), len(marks[1])
        if (unclosed := text.rstrip("#")).endswith(" "):
            text = unclosed.rstrip()
        if level == 1 and line.role is not LineRole.HEADING:
            return None
    else:
        text, level = line.text.strip(), line.level
    for pattern in _HEADINGS if level else _LABELS:
        if found := pattern.match(text):
            name, value = found["name"].lower(), text[found.end() :].strip()
            is_label_above_rule = value and not marks
            return _Start(_KNOWN.get(name, name), value, 0 if is_label_above_rule else level)
    return None


def _is_stray_label(start: _Start, section: Section, kind: Kind) -> bool:
    """`Budget: 40` under `### Runs` is no command. In prose it is just text, and among Arms it may be an arm."""
    return start.name in FIELDS[kind] and section.name not in PROSE and "=" not in start.value


def _is_footer(section: Section, line: MarkdownLine) -> bool:
    """A rule or an agent's signature after a short field, which is often the last one of a body."""
    starts = (line.role is LineRole.RULE and not section.lines[-1].text.strip()) or line.text.startswith("🤖")
    return starts and section.name in ("Scope", "Merge", "Budget") and section.has_text


def _ends(section: Section, line: MarkdownLine, start: _Start | None) -> bool:
    """Whether the line ends the field. Prose may have headings. A list ends at one, such as `### Out of scope`."""
    if _is_footer(section, line):
        return True
    if start and not start.level:
        if section.level:
            return section.name == "Scope" and start.name not in _KNOWN.values()
        if section.name == "Arms" and "=" in start.value:  # an arm may be called `context`
            return False
    if start:
        return section.name not in PROSE or start.name in _KNOWN.values()
    if section.name in PROSE or line.role is not LineRole.HEADING or not line.text.lstrip().startswith("#"):
        return False
    if line.level == 1:  # among commands and settings, this is a comment
        return section.level == 1
    return line.level <= (section.level or 6)
