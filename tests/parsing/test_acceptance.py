"""Which lines of Acceptance are run. The expected readings are model-labelled."""

import pytest

from supervisor.model.forms import Kind
from supervisor.parsing.acceptance import is_prose
from supervisor.parsing.fields import form_of, parse_form


@pytest.mark.parametrize(
    "line",
    [
        *("The message names the separator", "the message names the separator", "No new warnings", "all tests pass"),
        *("README explains the flag", "It accepts --sep and a | in names", "`parse()` raises on empty input"),
        *(
            "Running `tool --sep ';'` prints two columns",
            "error messages are in English",
            "Tests pass.",
            "报错信息包含分隔符",
        ),
        *("Works on Windows (and macOS)", "parse() returns None", "handles empty files.", "Latency < 5 ms"),
        *("Docs in docs/cli.md mention it", "Non-ASCII names work", "UTF-8 files load", "CI/CD stays green"),
        *("Passing --json prints JSON", "Returns 404 if id > max"),
    ],
)
def test_prose(line):
    assert is_prose(line)


@pytest.mark.parametrize(
    "line",
    [
        *("pytest", "make test", "npm run test all", "cargo test the_parser", "go vet ./...", "ruff check .", "true"),
        *("Rscript tests.R", "R CMD check .", "CI=1 npm test", "./Build test", "Scripts/check all", "Pytest tests/"),
        *("grep -q 'the separator is' out.txt", "echo the end is near", "! grep TODO src", "test -f a", "[ -f a ]"),
        *("`which python` -m pytest", "Invoke-Pester", "pytest -k 'the message'", "python 测试.py", "(cd a && make)"),
        *("Invoke-Build test all", "Scripts/check unit tests"),
    ],
)
def test_a_command(line):
    assert not is_prose(line)


def test_a_checklist_holds_both_and_reads_the_same_once_stored():
    form = parse_form("### Acceptance\n- [ ] The message names the separator\n- [x] `pytest -q`", Kind.CODE)
    assert (form.acceptance, form.for_reviewer) == (("pytest -q",), ("The message names the separator",))
    assert form_of(Kind.CODE, form.fields) == form
