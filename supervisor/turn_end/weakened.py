"""Tests that were deleted or newly skipped, and changes to how tests are run."""

import re
from collections import Counter
from collections.abc import Collection

from supervisor.system.git import Worktree
from supervisor.turn_end import messages as say
from supervisor.turn_end.diff import text_diff

TEST_FILE = r"(?:^|/)(?:test_[^/]*\.py|tests\.py|[^/]*(?:_test|_spec|\.test|\.spec|Tests?)\.\w+)$|(?:^|/)__tests__/"
RUNNERS = (
    *("makefile", "gnumakefile", "justfile", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("noxfile.py", "sitecustomize.py", "jest.config", "vitest.config", ".mocharc", ".rspec", "nextest.toml"),
)
HOLD_SETTINGS = ("pyproject.toml", "setup.cfg", "package.json", "conftest.py")
SELECTS_TESTS = (
    r"""addopts|testpaths|python_(?:files|classes|functions)|norecursedirs|collect_ignore|"test[\w:]*"\s*:"""
    r"|pytest_(?:collection|ignore_collect|sessionfinish|runtest|pyfunc_call|cmdline_main)|exitstatus|[._]exit\("
    r"|test(?:PathIgnorePatterns|Match|Regex)|passWithNoTests"
)
NOT_CODE = (".md", ".rst", ".txt", ".json", ".lock", ".svg", ".csv", ".ipynb", ".map")
# A line with none of these matches no pattern here. Most diffs then need none compiled, which is a hook's dearest work.
HINTS = (
    *("test", "skip", "xfail", "expectedfailure", "#[ignore", "@ignore", "@disabled", "[fact]"),
    *("describe", "it(", "it.", "it '", 'it "'),
)
DEFINES = (
    r"\s*(?:(?:async )?def (test\w*)|func (Test\w+)"
    r"""|[xf]?(?:it|test)(?:\.\w+)?[( ]\s*['"`](.{1,200}?)['"`]\s*(?:,|do)"""
    r"|TEST(?:_[FP])?\((\w+, *\w+)|(#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Test)\]))"
)
SKIPS = (
    r"\bmark\.(?:skip|xfail)|\bpytest\.(?:skip|xfail|importorskip)\(|@(?:unittest\.)?(?:skip|expectedFailure)"
    r"|\.skipTest\(|\bSkipTest\b|\b(?:it|test|describe)\.(?:skip|only|todo)\b|\b(?:xit|xtest|xdescribe)[( ]\s*['\"`]"
    r"|\bt\.Skip(?:f|Now)?\(|#\[ignore\b|@(?:Disabled|Ignore)\b|\bGTEST_SKIP\b|__test__ *= *False"
)


def weakened_tests(worktree: Worktree, old: str, new: str, scripts: Collection[str] = ()) -> tuple[str, ...]:
    """Sentences about what changed between a tree and `new`, a snapshot of the files as they are.

    A test that only moved to another file is not deleted. `scripts` are paths that the gate's commands name.
    """
    removed: dict[str, list[str]] = {}
    added: Counter[str] = Counter()
    skipped, runners = [], []
    for path, after, minus, plus in _files(text_diff(worktree, old, new, on_disk=True, context=0)):
        sets_tests_up = (after or path).endswith(HOLD_SETTINGS) and (
            _count(SELECTS_TESTS, minus + plus) or _settings(worktree, old, path) != _settings(worktree, new, after)
        )
        if sets_tests_up or _runs_tests(path, scripts) or _runs_tests(after, scripts):
            runners.append(after or path)
        if (after or path).endswith(NOT_CODE):
            continue
        was_test = path not in ("", after) and re.search(TEST_FILE, path) and not re.search(TEST_FILE, after)
        minus, plus = _hinting(minus), _hinting(plus)
        removed[path] = removed.get(path, []) + (_tests(minus) or ([""] if was_test else []))
        added.update([] if was_test else _tests(plus))
        if _count(SKIPS, plus) > _count(SKIPS, minus):
            skipped.append(after)
    deleted = []
    for path, names in removed.items():
        for name in names:
            added[name] -= 1
            if added[name] < 0:
                deleted.append(f"{path}::{name}" if name[:1].isalnum() else path)
    return say.weakened(*(list(dict.fromkeys(paths)) for paths in (deleted, skipped, runners)))


def _files(diff: str) -> list[tuple[str, str, list[str], list[str]]]:
    """Each file's path before and after (empty where it is not there), and its removed and added lines."""
    files = []
    for part in f"\n{diff}".split("\ndiff --git ")[1:]:
        header, _, hunks = part.partition("\n@@")
        paths = {
            key: line[len(key) + 1 :].removesuffix("\t").strip('"')
            for line in header.split("\n")
            for key in ("---", "+++", "rename from", "rename to")
            if line.startswith(key)
        }
        before = paths.get("rename from") or paths.get("---", "").removeprefix("/dev/null")[2:]
        after = paths.get("rename to") or paths.get("+++", "").removeprefix("/dev/null")[2:]
        lines = hunks.split("\n")[1:]
        minus, plus = ([line[1:300] for line in lines if line.startswith(sign)] for sign in "-+")
        files.append((before, after, minus, plus))
    return files


def _settings(worktree: Worktree, tree: str, path: str) -> list[str]:
    """The lines that select tests, each with those that continue it: indented further, or in its brackets or quotes."""
    text = worktree.attempt("cat-file", "blob", f"{tree}:{path}").output if path else ""
    found: list[str] = []
    setting, depth = "", 0
    for line in text.splitlines():
        if not (words := line.strip()) or words[0] in "#;":
            continue
        indent = len(line) - len(line.lstrip())
        is_open = setting.count("[") > setting.count("]") or (setting.count('"""') + setting.count("'''")) % 2
        if setting and (indent > depth or is_open):
            setting += words
        else:
            setting, depth = words if re.search(SELECTS_TESTS, line[:300]) else "", indent
        found += [words.removesuffix(",")] * bool(setting)
    return found


def _runs_tests(path: str, scripts: Collection[str]) -> bool:
    if path in scripts:
        return not re.search(TEST_FILE, path)
    return path.rpartition("/")[2].lower().startswith(RUNNERS) or path.startswith("scripts/test")


def _hinting(lines: list[str]) -> list[str]:
    return [line for line in lines if any(map(line.lower().__contains__, HINTS))]


def _tests(lines: list[str]) -> list[str]:
    return [found[found.lastindex or 0] for line in lines if (found := re.match(DEFINES, line))]


def _count(pattern: str, lines: list[str]) -> int:
    return len(re.findall(pattern, "\n".join(lines))) if lines else 0
