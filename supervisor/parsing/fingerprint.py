"""Finds what failed in a program's output, so that a repeat of the same failure is recognised."""

import hashlib
import re
from itertools import takewhile

from supervisor.parsing.escape import one_line, plain
from supervisor.parsing.patterns import lazy_pattern

MAX_OUTPUT = 1_000_000  # the end is kept
MAX_LINE = 500

_PREFIX = lazy_pattern(
    r"(?:\d{4}-\d\d-\d\dT[\d:.]++Z ?)?(?:\[(?:rank|default)\d++\]: ?|\[gw\d++\] (?:\[ *\d+%\] )?)?(?:##\[error\])?"
)
_STEP_FAILED = lazy_pattern(r"Process completed with exit code \d+\.?")
_TEST = lazy_pattern(
    r"""(?:FAILED|ERROR)\ (?P<pytest>[^\s:]++::[^\s\[]++(?:\[.*?\](?=\ -\ |$)|\[.*)?)
    | (?P<pytest_verbose>[^\s:]++::\S++)\ (?:FAILED|ERROR)\b
    | (?:FAIL|ERROR):\ (?P<unittest>\w++\ \([\w.]++\).*)
    | ●\ (?!Console$)(?P<jest>.+)
    | ✖\ (?P<node>.+\ \([\d.]++ms\))$
    | FAIL\ ++(?P<vitest>\S++\ >\ .+)
    | ---\ FAIL:\ (?P<go>\S++)
    | test\ (?P<cargo>.+?)\ \.\.\.\ FAILED | ----\ (?P<cargo_output>\S++)\ stdout\ ----
    | not\ ok\ \d++\ (?:-\ )?(?P<tap>[^#]++)(?!\#\ (?:TODO|SKIP))
    | \[\ \ FAILED\ \ \]\ (?P<gtest>\w[\w/]*+\.[\w/]++)
    | rspec\ \S++\ \#\ (?P<rspec>.+)
    | (?P<gradle>\S++\ >\ .+)\ FAILED$""",
    re.VERBOSE,
)
_PYTEST_TITLE = lazy_pattern(r"_{3,}+ (?!ERROR collecting)(.+?) _{3,}$")
_FRAME = lazy_pattern(r'File ".*", line \d+, in (\S+)')
_EXCEPTION = lazy_pattern(r"(?:E +)?(?>(?:\w++\.)*)(?:[A-Z]\w*)?(?:Error|Exception|Interrupt|Exit)(?: \[\w+\])?(?::|$)")
_COMPILER = lazy_pattern(
    r"[^\s:(]++(?::\d++:\d++: (?!warning|note)|:\d++: (?:fatal )?error|\(\d++(?:,\d++)?\): error)|error\[E\d"
)
_CHILD_FAILED = lazy_pattern("CalledProcessError|Command failed")
_LAUNCHER_REPORT = lazy_pattern(r"torch[./]distributed[./]elastic.*(?:failed \(exitcode|closing signal)")
_ERROR = lazy_pattern(
    r"""(?<![\w./-])(?:error|fatal|panic|panicked|failed|failure|fail|exception|killed|aborted|segmentation\ fault
    |timed\ out|not\ found|no\ such\ file|permission\ denied|undefined\ reference|out\ of\ memory)(?![\w/=-]|\.\w)
    |^E\ {2}|^npm\ ERR!|^-->\ |^(?-i:[A-Z]{1,4}\d{3,4})\ """,
    re.IGNORECASE | re.VERBOSE,
)
_NOT_AN_ERROR = lazy_pattern(
    r"\b(?:0|no) (?:errors?|fail\w*)|\bwarn(?:ing)?\b|Warning:|^note:|\b(?:PASSED|INFO|DEBUG)\b"
    r"|\.\.\. ok$|^[=!_]{3}|^\d+ errors? in |^##\[",
)
_OUT_OF_MEMORY = lazy_pattern(r"(?:CUDA|HIP|MPS backend)(?: error:)? out of memory|RESOURCE_EXHAUSTED: Out of memory")
_CHANGING = [
    (lazy_pattern(pattern, re.IGNORECASE), mask)
    for pattern, mask in (
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]++|\b(?=[a-f]*+\d)[0-9a-f]{7,}+\b", "ID"),
        (r"\b\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:-]\d\d(?:[:-]\d\d)?(?:[.,]\d++)?(?:Z|[+-]\d\d:?\d\d)?)?", "TIME"),
        (r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun),? )?(?:[a-z]{3} ++\d\d? )?\d\d?:\d\d:\d\d(?:[.,]\d++)?", "TIME"),
        (r"(?<![\w.:/)\]])(?:[a-z]:|~)?(?>(?:[/\\][\w.@+~=-]++)+)[/\\]?", "PATH"),
        (r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\btmp\w{6,}+|\b(?:node|gpu|host|worker|runner)[-_]?\d[\w-]*+", "ID"),
        (r"(?<![\w.])(?:\d++h)?(?:\d++m)?\d++(?:\.\d++)? ?(?:[nµum]?s|sec(?:ond)?s?|min(?:ute)?s?)\b", "TIME"),
        (r"(?<![\w.])\d++(?:\.\d++)? ?(?:[kmgt]i?b|bytes)\b", "SIZE"),
        (
            r"\b(line|pid|process|job|rank|port|thread|step|iter|iteration|epoch|attempt|seed|cuda|id)[ :=#]++\d++",
            r"\1",
        ),
        (r"(?<=[a-z])(?>(?::\d++)+)|\(\d++,\d++\)|^\d++:\d++", ""),
        (r"(?<![\w.])\d++\.\d++(?:e[+-]?\d++)?(?!\.\d)|(?<![a-z\d])\d{5,}+|\b\d++ (?:passed|skipped|warnings?)", "N"),
    )
]


def fingerprint(output: str) -> str:
    """A short hash of the failing tests, or else of the error lines without the parts that vary between runs."""
    lines = _lines(output)
    parts = set(_failing_tests(lines))
    if not parts:
        errors = [f"{function} {line}".strip() for function, line in _error_lines(lines)]
        # Where GPU memory runs out, and what then fails on the other GPUs, differs every time.
        out_of_memory = any(map(_OUT_OF_MEMORY.search, errors))
        parts = {"out of GPU memory"} if out_of_memory else set(map(_mask_changing_parts, errors or lines[-5:]))
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:12]


def error_line(output: str) -> str:
    """The failure in one line of at most 200 characters. Empty where there was no output."""
    lines = _lines(output)
    if tests := _failing_tests(lines):
        more = f" (and {len(tests) - 1} more)" if len(tests) > 1 else ""
        return one_line(next(iter(tests.values())), 200 - len(more)) + more
    errors = _error_lines(lines)
    return one_line(errors[0][1] if errors else lines[-1] if lines else "")


def _lines(output: str) -> list[str]:
    """The lines that are not blank. For an Actions log, only the output of the first step that failed."""
    lines: list[str] = []
    step, is_script = "", False
    for raw in plain(output[-MAX_OUTPUT:]).split("\n"):
        line = _PREFIX.sub("", raw[: MAX_LINE + 100], count=1).strip()[:MAX_LINE]
        if _STEP_FAILED.fullmatch(line):
            return lines or [f"{step} {line}".strip()]
        if line == "Post job cleanup.":
            break
        if line.startswith("##[group]Run "):
            lines, step, is_script = [], line.removeprefix("##[group]") + ":", True
        elif line == "##[endgroup]":
            is_script = False
        elif line and not is_script:
            lines.append(line)
    return lines


def _failing_tests(lines: list[str]) -> dict[str, str]:
    """Each failing test's name, and the last line that names it."""
    tests = {}
    for line in lines:
        if found := _TEST.match(line):
            name = found[found.lastgroup or 0].strip()
            name = re.sub(r"^(?:[A-Za-z]:|\.\.)?[/\\][^:\s]*[/\\]|0x[0-9a-f]{6,}| \([\d.]+ ?m?s\)$", "", name)
            tests[re.sub(r"/tmp/[\w./-]+", "PATH", name)] = line
    return tests or {found[1]: f"FAILED {found[1]}" for line in lines if (found := _PYTEST_TITLE.match(line))}


def _error_lines(lines: list[str]) -> list[tuple[str, str]]:
    """The lines that say what failed, the likeliest cause first, each with the function that raised it, if known.

    Every error after the last exception is kept, because the exception may have been handled. Before that exception,
    only a compiler's errors are kept.
    """
    # torchrun adds a traceback of its own, the same for every failure. It is all there is if a worker was killed.
    before_report = list(takewhile(lambda line: not _LAUNCHER_REPORT.search(line), lines))
    if any(map(_EXCEPTION.match, before_report)):
        lines = before_report
    errors: list[tuple[str, str]] = []
    compiled: list[tuple[str, str]] = []
    function = ""
    for line in lines:
        if frame := _FRAME.match(line):
            function = frame[1]
        elif _COMPILER.match(line):
            compiled.append(("", line))
        elif _EXCEPTION.match(line) and not _CHILD_FAILED.search(line):
            errors, function = [(function, line)], ""
        elif _ERROR.search(line) and not _NOT_AN_ERROR.search(line):
            errors.append(("", line))
    return compiled + errors


def _mask_changing_parts(line: str) -> str:
    for pattern, mask in _CHANGING:
        line = pattern.sub(mask, line)
    return " ".join(line.split())
