"""A plan file to the issues that it describes, with every field checked."""

import graphlib
import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.errors import Unreadable
from supervisor.model.forms import FIELDS, Kind
from supervisor.parsing.escape import excerpt
from supervisor.parsing.fields import parse_form, render_body
from supervisor.parsing.yaml_file import convert_nodes
from supervisor.parsing.yaml_nodes import YamlNode, read_nodes

# GitHub's limits. The body's leaves room for the marker.
MAX_TITLE = 256
MAX_BODY = 65_000
MAX_SUB_ISSUES = 100
MAX_BLOCKERS = 50
MAX_LEVELS = 8

_NEEDED = {Kind.CODE: ("Goal", "Scope"), Kind.RUN: ("Runs",), Kind.STUDY: ("Arms",), Kind.PLAN: ("Goal",)}
_ALL_FIELDS = tuple(dict.fromkeys(name for names in FIELDS.values() for name in names))
_Lines = str | tuple[str, ...]
# Unquoted, the list item `lora: rank=8` is a mapping.
_Arms = str | dict[str, str] | tuple[str | dict[str, str], ...]


class _Entry(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    id: str = ""
    kind: Kind | None = None
    after: tuple[str, ...] = ()
    tasks: tuple["_Entry", ...] = ()
    goal: _Lines = ""
    scope: _Lines = ""
    acceptance: _Lines = ""
    merge: str = ""
    budget: _Lines = ""
    runs: _Lines = ""
    report: _Lines = ""
    question: _Lines = ""
    arms: _Arms = ""
    controlled: _Lines = ""
    adaptable: _Lines = ""
    criteria: _Lines = ""
    context: _Lines = ""


class Planned(Struct, frozen=True):
    """One issue. `after` holds ids from the same file, and numbers of issues that exist already."""

    id: str
    title: str
    kind: Kind
    body: str
    parent: str | None
    after: tuple[str | int, ...]


def parse_plan(text: str, name: str) -> list[Planned]:
    """The issues, each after its parent. Raises Unreadable with every problem, each with its line."""
    root = read_nodes(text, name)
    reader = _PlanReader()
    reader.read(convert_nodes(root, _Entry), root, ())
    issues = reader.linked()
    if reader.problems:
        raise Unreadable("\n".join(f"{name}, line {line}: {message}" for line, message in sorted(reader.problems)))
    return issues


def _text(value: _Arms) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name}: {settings}" for name, settings in value.items())
    return value.strip() if isinstance(value, str) else "\n".join(_text(item) for item in value)


def _kind(entry: _Entry, top: bool) -> Kind:
    if entry.kind:
        return entry.kind
    if entry.arms or entry.question:
        return Kind.STUDY
    return Kind.PLAN if top or entry.tasks else Kind.RUN if entry.runs else Kind.CODE


def _line(node: YamlNode, key: str) -> int:
    """The line of the key, or of the issue's start if it has no such key."""
    return node.mapping[key].key_line if key in node.mapping else node.line


class _PlanReader:
    def __init__(self) -> None:
        self.problems: list[tuple[int, str]] = []
        self.issues: dict[str, tuple[Planned, YamlNode]] = {}

    def read(self, entry: _Entry, node: YamlNode, above: tuple[str, ...]) -> None:
        title = " ".join(entry.title.split())
        key, kind = entry.id.strip() or title, _kind(entry, top=not above)
        fields = {name: text for name in _ALL_FIELDS if (text := _text(getattr(entry, name.lower())))}
        body = render_body({name: fields.get(name, "") for name in FIELDS[kind]})
        faults = [*_field_faults(kind, fields, body), *_shape_faults(entry, title, kind, len(above))]
        if key in self.issues:
            faults.append(("id", f"{excerpt(key)} is also on line {self.issues[key][1].line}; give each its own id"))
        self.problems += [(_line(node, field), message) for field, message in faults]
        self.issues.setdefault(key, (Planned(key, title, kind, body, above[-1] if above else None, entry.after), node))
        for task, task_node in zip(entry.tasks, node.items("tasks"), strict=True):
            self.read(task, task_node, (*above, key))

    def linked(self) -> list[Planned]:
        """The issues, with what each `after` names looked up."""
        titles = Counter(issue.title for issue, _ in self.issues.values())
        names = {issue.title: key for key, (issue, _) in self.issues.items() if titles[issue.title] == 1}
        names |= {key: key for key in self.issues}
        linked = []
        for issue, node in self.issues.values():
            after: list[str | int] = []
            for name in map(str, issue.after):
                if name in names or re.fullmatch(r"#[1-9][0-9]{0,8}", name):
                    after.append(names.get(name) or int(name[1:]))
                else:
                    message = f'{excerpt(name)} is no id or title in this file; name an existing issue as "#12"'
                    self.problems.append((_line(node, "after"), message))
            if "after" in node.mapping and node.mapping["after"].is_null:
                self.problems.append((_line(node, "after"), 'after is empty; put quotes around a number, as "#12"'))
            linked.append(replace(issue, after=tuple(dict.fromkeys(after))))
        if not self.problems:
            self._check_order(linked)
        return linked

    def _check_order(self, issues: list[Planned]) -> None:
        """A task starts after its parent may, and a parent ends after its tasks do."""
        order: graphlib.TopologicalSorter[tuple[str, str]] = graphlib.TopologicalSorter()
        for issue in issues:
            order.add(("end", issue.id), ("start", issue.id))
            order.add(("start", issue.id), *(("end", other) for other in issue.after if isinstance(other, str)))
            if issue.parent is not None:
                order.add(("start", issue.id), ("start", issue.parent))
                order.add(("end", issue.parent), ("end", issue.id))
        try:
            order.prepare()
        except graphlib.CycleError as error:
            circle = list(dict.fromkeys(key for _, key in error.args[1]))
            line = max(_line(self.issues[key][1], "after") for key in circle)
            self.problems.append((line, f"a circle of waiting: {', '.join(map(excerpt, circle))}; remove an `after`"))


def _field_faults(kind: Kind, fields: dict[str, str], body: str) -> Iterator[tuple[str, str]]:
    for name in fields.keys() - FIELDS[kind]:
        yield name.lower(), f"a {kind} issue has no {name.lower()}; its fields are {', '.join(FIELDS[kind]).lower()}"
    for name in _NEEDED[kind]:
        if name not in fields:
            yield name.lower(), f"this {kind} issue has no {name.lower()}; add it"
    if len(body) > MAX_BODY:
        yield "title", f"this issue's fields are over {MAX_BODY:,} characters long; shorten them"
    for problem in parse_form(body, kind).problems:
        yield problem.field.lower(), f"{problem.field.lower()}: {problem.message}"


def _shape_faults(entry: _Entry, title: str, kind: Kind, level: int) -> Iterator[tuple[str, str]]:
    if not 0 < len(title) <= MAX_TITLE:
        yield "title", f"a title has 1 to {MAX_TITLE} characters"
    if kind not in (Kind.PLAN, Kind.STUDY) and (entry.tasks or not level):
        yield "kind", f"a {kind} issue cannot be a parent; make it a plan or a study"
    if not level and not entry.tasks:
        yield "tasks", "the file has no tasks; list at least one"
    if len(entry.tasks) > MAX_SUB_ISSUES:
        yield "tasks", f"GitHub allows {MAX_SUB_ISSUES} sub-issues under one parent; group them into plans"
    if len(entry.after) > MAX_BLOCKERS:
        yield "after", f"GitHub lets an issue wait for {MAX_BLOCKERS} others at most"
    if level == MAX_LEVELS:
        yield "title", f"GitHub allows {MAX_LEVELS} levels of sub-issues; flatten the plan"
