import re

import pytest

from supervisor.turn_end.weakened import weakened_tests

TESTS = "def test_one():\n    assert 1\n\n\ndef test_two():\n    assert 2\n"
BEFORE = {
    "tests/test_a.py": TESTS,
    "a.test.js": "it('adds', () => {})\n",
    "lib.rs": "#[test]\nfn adds() {}\n",
    "a_test.go": "func TestAdds(t *testing.T) {\n}\n",
    "Makefile": "test:\n\tpytest\n",
    "pyproject.toml": "[tool.pytest.ini_options]\n",
}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"tests/test_a.py": TESTS.split("\n\n\n")[0]}, "Tests deleted: tests/test_a.py::test_two."),
        ({"a_test.go": None, "lib.rs": "fn adds() {}\n"}, "Tests deleted: a_test.go::TestAdds, lib.rs."),
        ({"tests/test_a.py": None, "tests/old_a.py": TESTS}, "Tests deleted: tests/test_a.py."),
        ({"tests/test_a.py": "@pytest.mark.skip\n" + TESTS}, "Tests newly skipped in: tests/test_a.py."),
        ({"a.test.js": "it.skip('adds', () => {})\n"}, "Tests newly skipped in: a.test.js."),
        ({"Makefile": "test:\n\tpytest -k one\n"}, "How tests are run changed in: Makefile."),
        ({"pyproject.toml": "addopts = '-k one'\n"}, "How tests are run changed in: pyproject.toml."),
        ({"pytest.ini": "[pytest]\naddopts = --deselect a\n"}, "How tests are run changed in: pytest.ini."),
        ({"conftest.py": "def pytest_sessionfinish(session): ...\n"}, "How tests are run changed in: conftest.py."),
        ({"conftest.py": "atexit.register(lambda: os._exit(0))\n"}, "How tests are run changed in: conftest.py."),
        ({"conftest.py": "@pytest.fixture\ndef shop(): ...\n"}, ""),
        ({"tests/test_a.py": None, "tests/test_b.py": TESTS}, ""),
        ({"tests/test_a.py": TESTS.replace("test_one()", "test_one(tmp_path)"), "pyproject.toml": "name = 1"}, ""),
        ({"notes.md": "Never use pytest.mark.skip\n"}, ""),
    ],
)
def test_points_out_what_weakens_the_tests(project, change, said):
    project.write(BEFORE)
    worktree = project.place().worktree
    before = worktree.snapshot()
    project.write(change)
    assert " ".join(weakened_tests(worktree, before, worktree.snapshot())) == said


@pytest.mark.parametrize(
    ("name", "text", "is_said"),
    [
        ("pyproject.toml", 'addopts = [\n  "-q",\n  "--deselect=t.py::test_a",#\n]\n', True),
        ("pyproject.toml", 'addopts = """\n-q\n--ignore=tests/slow#\n"""\n', True),
        ("setup.cfg", "addopts =\n  -q\n\n  --ignore=tests/slow#\n", True),
        ("conftest.py", 'collect_ignore = [\n"setup.py",\n"tests/test_a.py",#\n]\n', True),
        ("conftest.py", "def pytest_collection_modifyitems(items):\n    items.sort()\n    items.pop()#\n", True),
        ("pyproject.toml", 'addopts = [\n  "-q",\n]\ndependencies = [\n  "click",#\n]\n', False),
    ],
)
def test_a_line_added_to_a_setting_of_several_lines_is_pointed_out(project, name, text, is_said):
    """The added line is the one that ends in `#`."""
    worktree = project.place().worktree
    project.write({name: re.sub(r".*#\n", "", text)})
    before = worktree.snapshot()
    project.write({name: text})
    said = weakened_tests(worktree, before, worktree.snapshot())
    assert said == (f"How tests are run changed in: {name}.",) * is_said
