"""Times, logins and lists, as any of GitHub's answers has them."""

import re
from datetime import datetime
from typing import Any

from supervisor.model.logins import canonical

Node = dict[str, Any]


def time_of(text: str | None) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0


def login_of(actor: Node | None) -> str:
    """GraphQL drops a bot's suffix, which is all that tells it from a user of the same name.

    REST can show a bot under another name, such as `Copilot`, and then only its link has the App's own.
    """
    actor = actor or {}
    app = re.fullmatch(r"https?://[^/]+/(?:github-)?apps/([\w.-]+)", actor.get("html_url") or "")
    login = str(app[1] if app else actor.get("login") or "").lower()
    is_bot = app or "Bot" in (actor.get("__typename"), actor.get("type"))
    return canonical(f"{login}[bot]" if is_bot and not login.endswith("[bot]") else login)


def items(node: Node | None, *path: str) -> list[Node]:
    for name in path:
        node = (node or {}).get(name)
    return [item for item in (node or {}).get("nodes") or () if item]


def is_hidden(node: Node | None, name: str) -> bool:
    """Whether the token may not read all of this list."""
    nodes = ((node or {}).get(name) or {}).get("nodes")
    return nodes is None or None in nodes


def local_number(node: Node | None, repo: str) -> int | None:
    """A linked item's number, if it is in this repository."""
    return node["number"] if node and node["repository"]["nameWithOwner"] == repo else None
