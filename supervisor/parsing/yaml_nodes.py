"""YAML text to a tree of strings that know their lines, within limits. No scalar is given a type here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.reader import Reader

from supervisor.model.errors import Unreadable
from supervisor.parsing.escape import excerpt
from supervisor.parsing.markdown import unix_lines

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 20
MAX_ALIASES = 1_000
MAX_VALUES = 50_000  # with every alias written out

_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOO_DEEP = f"this is nested over {MAX_DEPTH} deep; flatten it"
_QUOTE_IT = "put quotes around a value that starts with *, @, !, &, % or a backtick, or that holds ': '"


@dataclass(slots=True)
class YamlNode:
    file: str
    line: int
    value: "str | list[YamlNode] | dict[str, YamlNode]" = ""
    plain: bool = False  # a scalar with no quotes, which may be a number, a truth value or null
    key_line: int = 0

    @property
    def is_null(self) -> bool:
        return self.plain and self.value in ("", "~", "null", "Null", "NULL")

    @property
    def mapping(self) -> dict[str, "YamlNode"]:
        return self.value if isinstance(self.value, dict) else {}

    def items(self, key: str) -> list["YamlNode"]:
        """The list under this key. One value stands for a list of one."""
        node = self.mapping.get(key)
        if node is None or node.is_null:
            return []
        return node.value if isinstance(node.value, list) else [node]

    def error(self, message: str, *, at_key: bool = False) -> Unreadable:
        return Unreadable(f"{self.file}, line {self.key_line if at_key else self.line}: {message}")


@contextmanager
def errors_at(node: YamlNode) -> Iterator[None]:
    """Adds the node's file and line to an Unreadable."""
    try:
        yield
    except Unreadable as error:
        raise node.error(str(error)) from None


def read_nodes(text: str, file: str) -> YamlNode:
    """The file's one document. An empty file is an empty mapping. `file` is what errors call the file."""
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"{file} is over {MAX_CHARACTERS:,} characters long; shorten it")
    text = unix_lines(text.removeprefix("\ufeff"))
    if found := Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise YamlNode(file, line).error(f"U+{ord(found[0]):04X} is not text; save the file as UTF-8")
    # Editors leave tabs on empty lines, and web pages turn spaces into no-break spaces.
    text = re.sub(r"(?m)^[ \t]++$", "", text.replace("\xa0", " "))
    try:
        composer = _Composer(text, file)
        while composer.check_node():
            composer.get_node()
    except yaml.MarkedYAMLError as error:
        line, message = _syntax_error(error, text)
        raise YamlNode(file, line).error(message) from None
    except (yaml.YAMLError, ValueError) as error:
        raise Unreadable(f"{file} is not valid YAML: {excerpt(str(error))}") from None
    return composer.root or YamlNode(file, 1, {})


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    lines = text.rstrip("\n").split("\n")
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if "nesting depth" in (error.problem or ""):  # libyaml looks ahead, and meets its own limit first
        return index + 1, _TOO_DEEP
    if lines[index].startswith("```"):
        return index + 1, "this is a Markdown fence, not YAML; remove the lines that start with ```"
    if re.match(r" *(?:- *)?\t", lines[index]):
        return index + 1, "it is indented with a tab; use spaces"
    if error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
        index = min(error.context_mark.line, index)
    needs_quotes = re.search(r"(?:^|[\s\[,])[*@!&%`]|: .*: ", lines[index])
    fix = _QUOTE_IT if needs_quotes else "check its indent, colon, brackets and quotes"
    return index + 1, f"{excerpt(lines[index])} is not valid YAML ({error.problem}); {fix}"


class _Composer(_Loader, Composer):  # type: ignore[misc]
    """PyYAML's composer, with a check at each node, so that a limit ends the work as soon as it is passed."""

    check_node, get_node = Composer.check_node, Composer.get_node  # the C versions never call `compose_node`

    def __init__(self, text: str, file: str) -> None:
        _Loader.__init__(self, text)
        self.file = file
        self.root: YamlNode | None = None
        self.anchored: dict[str, YamlNode] = {}
        self.depth = self.aliases = self.values = self.characters = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        node = YamlNode(self.file, event.start_mark.line + 1, getattr(event, "value", ""))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchored:
                raise node.error(f"{excerpt(f'*{event.anchor}')} reads as an alias of nothing; {_QUOTE_IT}")
            self.aliases += 1
            node = replace(self.anchored[self.get_event().anchor], line=node.line)
            self.count(node, self.depth, node)
            return node
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise node.error(f"{excerpt(event.tag)} reads as a YAML tag; {_QUOTE_IT}")
        self.count(node, self.depth, node)
        # PyYAML would let a node contain itself, and would refuse an anchor that is defined again.
        anchor, event.anchor = event.anchor, None
        self.depth += 1
        composed = super().compose_node(parent, index)
        self.depth -= 1
        node.value = _mapping(composed.value) if isinstance(composed, yaml.MappingNode) else composed.value
        node.plain = isinstance(composed, yaml.ScalarNode) and not composed.style and not event.tag
        if anchor:
            self.anchored[anchor] = node
        if parent is None and not node.is_null:
            if self.root:
                raise node.error("a second document starts; remove the ---")
            self.root = node
        return node

    def count(self, node: YamlNode, depth: int, place: YamlNode) -> None:
        """Counts the node and all that it holds against the limits. An error names the line of `place`."""
        self.values += 1 + len(node.mapping)
        self.characters += len(node.value) if isinstance(node.value, str) else sum(map(len, node.mapping))
        if self.aliases > MAX_ALIASES:
            raise place.error(f"the file has over {MAX_ALIASES:,} aliases; use fewer")
        if depth > MAX_DEPTH:
            raise place.error(_TOO_DEEP)
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            raise place.error(f"with its aliases written out, the file has over {limits}; shorten it")
        for child in node.value if isinstance(node.value, list) else node.mapping.values():
            self.count(child, depth + 1, place)


def _mapping(pairs: list[tuple[YamlNode, YamlNode]]) -> dict[str, YamlNode]:
    own: dict[str, YamlNode] = {}
    for key, value in pairs:
        if not isinstance(key.value, str):
            raise key.error("a key must be a name; put quotes around text that starts with {")
        if key.value in own:
            raise key.error(f"{excerpt(key.value)} is given twice, first on line {own[key.value].key_line}; keep one")
        value.key_line = key.line
        own[key.value] = value
    if merged := own.pop("<<", None):
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                raise merged.error("<< takes an alias of a mapping")
            for name, value in source.value.items():
                own.setdefault(name, value)
    return own
