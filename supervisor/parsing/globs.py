"""Path globs, as Scope and `protected` use them.

A glob is matched one folder at a time, so the work is bounded by its length times the path's.
"""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile

from supervisor.model.errors import Unreadable
from supervisor.parsing.escape import UNSEEN, excerpt

MAX_LENGTH = 500
MAX_BRACES = 8
MAX_ALTERNATIVES = 64

_ANY_DEPTH = "**"
_MAYBE_BELOW = "/"  # stands last in a glob that names a file, or a folder with all that is in it
_Segments = tuple[str, ...]


def check_glob(entry: str) -> None:
    """Raise Unreadable unless `entry` is a valid glob."""
    _alternatives(entry)


def matches(entry: str, path: str) -> bool:
    """Whether the glob covers the path. An invalid glob covers nothing."""
    parts = path.split("/")
    return any(_covers(glob, parts) for glob in _valid_globs(entry))


def is_protected(path: str, protected: Iterable[str]) -> bool:
    """Whether a pattern covers the path. Case is ignored, as it is by the file systems of macOS and Windows."""
    return _is_protected(path, tuple(protected))


@lru_cache(maxsize=4096)
def _is_protected(path: str, protected: tuple[str, ...]) -> bool:
    return bool(_protecting_globs(_fold_case(path).split("/"), protected))


def names_protected(entry: str, path: str, protected: Iterable[str]) -> bool:
    """Whether the entry covers the path and visibly names each protected area that the path is in.

    `.github/**` names the area `.github/**`. `**` covers that area too, but does not name it.
    """
    parts = _fold_case(path).split("/")
    globs = [tuple(map(_fold_case, glob)) for glob in _valid_globs(entry) if _covers(glob, path.split("/"))]
    areas = _protecting_globs(parts, protected)
    return any(all(_spells_out(_fold_case(entry), glob, parts, area) for area in areas) for glob in globs)


def _spells_out(entry: str, glob: _Segments, path: list[str], area: _Segments) -> bool:
    fixed = [segment for segment, _ in takewhile(lambda pair: pair[0] == pair[1], zip(glob, path, strict=False))]
    if any(word not in entry for word in re.findall(r"\w+", "/".join(fixed))):
        return False  # braces spell the name out of pieces
    if fixed == path or (glob == area and "".join(glob).strip("*/")):
        return True
    return bool(fixed) and _covers(area, [*fixed, "\0"])


def _protecting_globs(parts: list[str], protected: Iterable[str]) -> list[_Segments]:
    # A link or submodule in place of a protected folder replaces all that is in it.
    return [
        glob
        for pattern in protected
        for glob in _case_folded_globs(pattern)
        if _covers(glob, parts)
        or (glob[-1] == _ANY_DEPTH and glob[-2:-1] == (parts[-1],) and _covers(glob[:-1], parts))
    ]


def _covers(glob: _Segments, parts: list[str]) -> bool:
    """Each `**` takes as few folders as it can. After a mismatch, only the latest `**` needs to take one more."""
    index = at = 0
    retry: tuple[int, int] | None = None
    while at < len(parts):
        segment = glob[index] if index < len(glob) else None
        if segment == _MAYBE_BELOW or (segment == _ANY_DEPTH and index == len(glob) - 1):
            return True
        if segment == _ANY_DEPTH:
            index += 1
            retry = index, at + 1
        elif segment is not None and _matches_segment(segment, parts[at]):
            index, at = index + 1, at + 1
        elif retry:
            index, at = retry
            retry = index, at + 1
        else:
            return False
    return glob[index:] in ((), (_MAYBE_BELOW,))


def _matches_segment(segment: str, name: str) -> bool:
    """A name such as `[id].tsx` also stands for itself."""
    return segment == name or (("*" in segment or "?" in segment or "[" in segment) and fnmatchcase(name, segment))


def _fold_case(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


@lru_cache(maxsize=1024)
def _case_folded_globs(pattern: str) -> tuple[_Segments, ...]:
    return tuple(tuple(map(_fold_case, glob)) for glob in _alternatives(pattern))


def _valid_globs(entry: str) -> tuple[_Segments, ...]:
    try:
        return _alternatives(entry)
    except Unreadable:
        return ()


@lru_cache(maxsize=4096)
def _alternatives(entry: str) -> tuple[_Segments, ...]:
    if fault := _fault(entry):
        raise Unreadable(f"{excerpt(entry)} {fault}")
    globs: list[_Segments] = []
    waiting = _expand_braces(entry)
    while waiting:
        if len(globs) + len(waiting) > MAX_ALTERNATIVES:
            raise _too_many(entry)
        text = re.sub(r"\*{3,}", "**", waiting.pop())
        if joined := re.search(r"(?<=[^/])\*\*|\*\*(?=[^/])", text):  # `**.py` crosses folders, as in workflow filters
            before, after = text[: joined.start()], text[joined.end() :]
            head = "" if before.endswith("/") or not before else "*/"
            tail = "" if after.startswith("/") or not after else "/*"
            waiting += [f"{before}*{after}", f"{before}{head}**{tail}{after}"]
        else:
            globs.append(_segments(entry, text))
    return tuple(globs)


def _fault(entry: str) -> str:
    if not entry.strip():
        return "is empty; write a path or a glob, such as src/**"
    if len(entry) > MAX_LENGTH:
        return f"is over {MAX_LENGTH} characters long; write one path or glob for each entry"
    if UNSEEN.search(entry) or "\n" in entry:
        return "holds an invisible character; type it again"
    if "\\" in entry:
        return "has a backslash; write / between folders"
    if entry.count("{") != entry.count("}"):
        return "has a brace with no partner; write choices like {a,b}"
    if entry.count("{") > MAX_BRACES:
        return f"has over {MAX_BRACES} pairs of braces; split it into several entries"
    if re.search(r"\{[^{},/]*\.\.[^{},/]*\}", entry):
        return "has a range in braces; list the choices, or write a class such as [0-9]"
    return ""


def _expand_braces(entry: str) -> list[str]:
    if "{" not in entry:
        return [entry]
    import bracex

    try:
        return bracex.expand(re.sub(r", +(?=[^{]*\})", ",", entry), limit=MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise _too_many(entry) from None


def _too_many(entry: str) -> Unreadable:
    return Unreadable(f"{excerpt(entry)} stands for over {MAX_ALTERNATIVES} patterns; write a simpler glob")


def _segments(entry: str, text: str) -> _Segments:
    if text.startswith("!"):
        raise Unreadable(f"{excerpt(entry)} excludes paths, which a glob here cannot do; list what is included")
    segments = [segment for segment in text.split("/") if segment not in ("", ".")]
    if ".." in segments:
        raise Unreadable(f"{excerpt(entry)} has .. in it; write the path from the top of the repository")
    if not segments:
        raise Unreadable(f"{excerpt(entry)} names no path; write ** for the whole repository")
    if text.endswith("/") and segments[-1] != _ANY_DEPTH:
        return (*segments, _ANY_DEPTH)
    return tuple(segments) if "*" in segments[-1] or "?" in segments[-1] else (*segments, _MAYBE_BELOW)
