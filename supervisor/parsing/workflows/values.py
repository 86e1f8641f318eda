"""A workflow file's YAML as plain values."""

import re
from typing import Any

from supervisor.parsing.yaml_nodes import YamlNode


def plain_values(node: YamlNode) -> Any:
    """Every scalar stays text, so `on` is not true. But GitHub reads an unquoted 3.10 as a number, and shows 3.1."""
    if isinstance(node.value, list):
        return [plain_values(item) for item in node.value]
    if isinstance(node.value, dict):
        return {key: plain_values(item) for key, item in node.value.items()}
    if node.plain and re.fullmatch(r"\d+\.\d*0", node.value):
        return node.value.rstrip("0").rstrip(".")
    if node.plain and node.value in ("True", "TRUE", "False", "FALSE"):
        return node.value.lower()
    return "" if node.is_null else node.value


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def names(value: object) -> list[str]:
    """One name or several, as workflow files allow."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, str)]
    return [value] if isinstance(value, str) and value else []
