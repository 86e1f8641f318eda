"""One line of a study's Arms, Controlled or Adaptable field."""

import re

from supervisor.model.errors import Unreadable
from supervisor.model.forms import Adaptable, Arm, Controlled
from supervisor.parsing.escape import excerpt

_KEY = r"(?:--|(?P<plus>\+{1,2}))?(?P<key>\w[\w./@-]*+)"
_QUOTED = r""""[^"]*+"|'[^']*+'"""
_BRACKETED = r"\[[^\[\]]*+\]|\([^()]*+\)|\{[^{}]*+\}"
_WORD = r"""(?>(?:[^\s="',;]|[,;](?![\w./@+-]++=|\s|$))+)"""
_SETTING = re.compile(rf"{_KEY} ?= ?(?P<value>{_QUOTED}|{_BRACKETED}|{_WORD})(?:[,;]\s*+|\s++|$)")
_VALUE = re.compile(rf"\s*+({_QUOTED}|{_BRACKETED}|[^\s,\"']++)\s*+(?:,|$)")
_COMMENT_OR_QUOTED = re.compile(rf"(?<=[=\s,])(?:{_QUOTED})|(?<=\s)(#)")


def parse_arm(line: str) -> Arm:
    """`lora: adapter=lora rank=8`."""
    text, _ = split_comment(line)
    found = re.match(r"([^:：=]++)[:：]\s*+", text)
    if not found or not (name := found[1].strip("* ")):
        raise Unreadable(f"{excerpt(line)} is not an arm; write it like lora: adapter=lora rank=8")
    settings: dict[str, str] = {}
    pluses: list[tuple[str, str]] = []
    at = found.end()
    while at < len(text):
        setting = _SETTING.match(text, at)
        if not setting:
            # `{arm}` passes a setting as it is written, so a program that takes flags needs the dashes kept.
            form = "--key=value" if text.startswith("--", at) else "key=value"
            raise Unreadable(f"{excerpt(text[at:])} is not a setting; write {form}, and put remarks after #")
        if setting["key"] in settings:
            raise Unreadable(f"the arm {excerpt(name)} sets {excerpt(setting['key'])} twice; keep one")
        settings[setting["key"]] = _unquoted(setting["value"])
        pluses += [(setting["key"], setting["plus"])] if setting["plus"] else []
        at = setting.end()
    if not settings:
        raise Unreadable(f"the arm {excerpt(name)} has no settings; add the key=value that tells its runs apart")
    return Arm(name, tuple(settings.items()), tuple(pluses))


def parse_controlled(line: str) -> Controlled:
    """`lr=3e-4  # why` or `seed in 1,2,3  # why`."""
    text, why = split_comment(line)
    if found := re.fullmatch(rf"{_KEY}\s++(?:in\s|∈)\s*+(?P<values>.+)", text, re.IGNORECASE):
        return Controlled(found["key"], _values(found["values"]), each=True, why=why)
    found = re.fullmatch(rf"{_KEY}\s*+(?:==?|:\s)\s*+(?P<value>{_QUOTED}|\[.*\]|\(.*\)|\{{.*\}}|[^\s\"']++)", text)
    if not found:
        raise Unreadable(
            f"{excerpt(line)} is not one setting; write lr=3e-4 or seed in 1,2,3, one a line, and put remarks after #"
        )
    key, value = found["key"], found["value"]
    if "," in value and value[0] not in "\"'[({":
        raise Unreadable(
            f"{excerpt(text)} could be one value or several; write {key} in a,b for several, or put one in quotes"
        )
    return Controlled(key, (_unquoted(value),), why=why)


def parse_adaptable(line: str) -> Adaptable:
    """`batch  # rule`."""
    text, rule = split_comment(line)
    found = re.fullmatch(r"(?:--|\+{1,2})?(\w[\w./@*-]*+)", text)
    if not found:
        raise Unreadable(f"{excerpt(line)} is not one key; write it like batch  # halve it when memory runs out")
    return Adaptable(found[1], rule)


def split_comment(line: str) -> tuple[str, str]:
    """Splits the line at the first ` #` outside quotes. Backticks are removed from the first part."""
    start = next((found.start() for found in _COMMENT_OR_QUOTED.finditer(line) if found[1]), len(line))
    return line[:start].replace("`", "").strip(), line[start + 1 :].strip()


def _values(text: str) -> tuple[str, ...]:
    if re.fullmatch(_BRACKETED, text):
        text = text[1:-1].strip()
    values: list[str] = []
    at = 0
    while at < len(text) or not values:
        found = _VALUE.match(text, at)
        if not found or re.fullmatch(r"\d+(?:\.{2,3}|[-–])\d{1,3}|\.\.\.|…", found[1]):
            raise Unreadable(f"{excerpt(text)} is not a list of values; write each one, like 1,2,3")
        values.append(_unquoted(found[1]))
        at = found.end()
    return tuple(dict.fromkeys(values))


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(_QUOTED, value) else value
