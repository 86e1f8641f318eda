"""Only `github/` makes requests and sees GitHub's JSON. The rest of the code calls its typed functions."""

import ast
from pathlib import Path

import pytest

import supervisor

SOURCE = Path(supervisor.__file__).parent
# The methods of `GitHub` and `Reader` that take a path or a query.
RAW_METHODS = {"rest", "pages", "graphql", "graphql_in_part", "download_tail", "query", "page", "objects"}
RAW_MODULES = ("github.", *(f"supervisor.github.{name}." for name in ("payloads", "queries", "lookups")))


def raw_uses(code):
    """The lines that send a request, or import what is needed to build one or read its answer."""
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Call(func=ast.Attribute(attr=method)) if method in RAW_METHODS:
                yield node.lineno
            case ast.ImportFrom(module, names) if any(f"{module}.{x.name}.".startswith(RAW_MODULES) for x in names):
                yield node.lineno
            case ast.Import(names) if any(f"{x.name}.".startswith(RAW_MODULES) for x in names):
                yield node.lineno


@pytest.mark.slow
def test_no_raw_call_is_made_outside_the_github_package():
    files = [path for path in SOURCE.rglob("*.py") if path.relative_to(SOURCE).parts[0] not in ("github", "sandbox")]
    assert SOURCE / "app/ask.py" in files
    assert [f"{path.relative_to(SOURCE)}:{line}" for path in files for line in raw_uses(path.read_bytes())] == []


@pytest.mark.parametrize(
    "code",
    [
        'session.github.rest("GET", "/user")',
        "Reader(github).query(text)",
        "from supervisor.github import queries, writer",
        "from supervisor.github.payloads.values import Node",
        "import github",
    ],
)
def test_a_raw_call_is_noticed(code):
    assert list(raw_uses(code)) == [1]
