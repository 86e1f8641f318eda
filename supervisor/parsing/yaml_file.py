"""YAML nodes to a Struct. The wanted type decides what a scalar is, so `no`, `007` and `3.10` can be names."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from supervisor.agents.registry import NAMES
from supervisor.parsing.escape import excerpt, one_line
from supervisor.parsing.yaml_nodes import YamlNode

T = TypeVar("T")

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_FLOAT = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]{1,3})?")
_WANTED: dict[type, str] = {
    types.BoolType: "true or false",
    types.IntType: "a whole number",
    types.FloatType: "a number",
    types.StrType: "text",
    types.DateTimeType: "a time such as 2026-01-31T09:00:00Z",
    types.StructType: "a mapping (key: value lines)",
    types.DictType: "a mapping (key: value lines)",
    types.VarTupleType: "a list",
}


def convert_nodes(root: YamlNode, type: type[T]) -> T:
    """The file as a `type`, whose fields may be Literals, enums and the types in `_WANTED`."""
    places: dict[str, tuple[YamlNode, str]] = {}  # by msgspec's spelling of a path

    def typed(node: YamlNode, wanted: types.Type, label: str, path: str) -> Any:
        places.setdefault(path, (node, label))
        choices = _choices(wanted)
        if node.is_null:
            if types.NoneType() in choices:
                return None
            raise node.error(f"{label} has no value; give one (in quotes, if it starts with #)")
        for choice in choices:
            if isinstance(node.value, str) and (value := _scalar(node.value, choice)) is not None:
                return value
        for choice in choices:
            match choice, node.value:
                case types.StructType(fields=fields), dict():
                    given = _given_fields(node, {field.encode_name: field for field in fields}, label)
                    return {key: typed(node.mapping[key], kind, key, f"{path}.{key}") for key, kind in given}
                case types.DictType(value_type=kind), dict(nodes):
                    return {key: typed(item, kind, excerpt(key), f"{path}[...]") for key, item in nodes.items()}
                case types.VarTupleType(item_type=kind), list(items):
                    return [typed(item, kind, f"an item of {label}", f"{path}[{at}]") for at, item in enumerate(items)]
                case types.VarTupleType(item_type=kind), str() if not isinstance(kind, types.StructType):
                    return [typed(node, kind, f"an item of {label}", f"{path}[0]")]
        raise node.error(f"{label} {_wrong_type(node, choices)}")

    try:
        return msgspec.convert(typed(root, types.type_info(type), "the file", "$"), type)
    except msgspec.ValidationError as error:  # a bound, or a Struct's own check
        message, _, path = str(error).partition(" - at `")
        node, label = places.get(path.rstrip("`"), places["$"])
        raise node.error(f"{label}: {one_line(message.replace('`', ''))}") from None


def _choices(wanted: types.Type) -> tuple[types.Type, ...]:
    if isinstance(wanted, types.Metadata):  # a name that only the registry of agent CLIs knows
        return (types.LiteralType(tuple(sorted(NAMES[(wanted.extra or {})["one_of"]]))),)
    if isinstance(wanted, types.UnionType):
        return tuple(choice for member in wanted.types for choice in _choices(member))
    return (wanted,)


def _names(wanted: types.Type) -> list[Any]:
    if isinstance(wanted, types.EnumType):
        return [member.value for member in wanted.cls]
    return list(wanted.values) if isinstance(wanted, types.LiteralType) else []


def _scalar(text: str, wanted: types.Type) -> Any:
    """The text as the wanted type, or None if it is not one."""
    match wanted:
        case types.StrType():
            return text
        case types.BoolType():
            return _TRUTH.get(text.lower())
        case types.IntType() if re.fullmatch(r"[+-]?[0-9]{1,18}", text):
            return int(text)
        case types.FloatType() if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
            return float(text)
        case types.DateTimeType():
            with suppress(ValueError):
                return datetime.fromisoformat(re.sub(r" ?(?:UTC|z)$", "Z", text))
    return next((name for name in _names(wanted) if str(name).lower() == text.lower()), None)


def _given_fields(node: YamlNode, fields: dict[str, types.Field], label: str) -> Iterator[tuple[str, types.Type]]:
    """Each key of the mapping, with its type. A key with no value is left out, so that it takes its default."""
    for key, item in node.mapping.items():
        if key not in fields:
            close = get_close_matches(key[:100].lower(), fields, n=1)
            fix = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(fields)}"
            raise item.error(f"unknown key {excerpt(key)}; {fix}", at_key=True)
        if fields[key].required or not item.is_null or types.NoneType() in _choices(fields[key].type):
            yield key, fields[key].type
    for key, field in fields.items():
        if field.required and key not in node.mapping:
            raise node.error(f"{label} has no {key}; add it")


def _wrong_type(node: YamlNode, choices: tuple[types.Type, ...]) -> str:
    wanted = [_WANTED[type(choice)] for choice in choices if type(choice) in _WANTED]
    wanted += [str(name) for choice in choices for name in _names(choice)]
    given = {list: "a list", dict: "a mapping"}.get(type(node.value)) or excerpt(str(node.value))
    fix = "; put quotes around text that holds ': '" if given == "a mapping" and "text" in wanted else ""
    return f"must be {' or '.join(wanted)}, not {given}{fix}"
