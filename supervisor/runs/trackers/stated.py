"""The files that `--metrics` and `--config` name."""

import glob
import os
import re
import zlib
from collections.abc import Iterable, Mapping
from itertools import islice, pairwise
from pathlib import Path

from supervisor.parsing.run_settings import canonical_key, command_settings, commands

_KEY = re.compile(r"\{([\w.-]+)\}")


def is_pattern(path: Path) -> bool:
    return bool(re.search(r"[*?{]", str(path)))


def typed_settings(command: str, like: Mapping[str, object] | None = None) -> dict[str, str]:
    """`like` has earlier values, which show the keys that are switches and those that are lists."""
    values = {canonical_key(key): value for key, value in (like or {}).items()}
    switches = frozenset(key for key, value in values.items() if isinstance(value, bool))
    lists = frozenset(key for key, value in values.items() if str(value).startswith("["))
    return {key: value for each in command_settings(command, switches, lists) for key, value in each.items()}


def moves(command: str, cwd: Path) -> list[Path]:
    """The folders that a line changes to. A `cd` may be in a subshell, so each could start in any before it."""
    found = [cwd]
    for words in commands(command):
        words = [word.lstrip("(") for word in words if word not in ("--", "-P", "-L")]
        options = ("-C", "--chdir") if "env" in words else ()
        for name in (name for word, name in pairwise(words) if word in ("cd", "pushd", *options)):
            folders = (Path(os.path.realpath(base / os.path.expanduser(name))) for base in reversed(found))
            found += islice(filter(os.path.isdir, folders), 1)
    return [folder for folder in dict.fromkeys(found) if folder != cwd]


def checksum(path: Path, size: int) -> int:
    with path.open("rb") as file:
        return zlib.crc32(file.read(size))


def places(text: str, bases: Iterable[Path], home: Path, settings: Mapping[str, object]) -> list[Path]:
    """Where a stated path may be: under one of `bases`, or in `$RUN_DIR`. `{seed}` is that setting's value."""
    values = {canonical_key(key): value for key, value in settings.items()}
    text = re.sub(r"\$RUN_DIR\b|\$\{RUN_DIR\}", lambda _: str(home), os.path.expanduser(text))
    text = _KEY.sub(lambda match: str(values.get(canonical_key(match[1]), match[0])), text)
    return list(dict.fromkeys(Path(os.path.realpath(base / text)) for base in (*bases, home)))


def unknown_keys(texts: Iterable[str], settings: Iterable[str]) -> list[str]:
    """Each `{key}` in these paths that is none of the run's settings."""
    known = {canonical_key(key) for key in settings}
    named = (match for text in texts for match in _KEY.finditer(text.replace("${RUN_DIR}", "")))
    return [*dict.fromkeys(match[0] for match in named if canonical_key(match[1]) not in known)]


def existing(paths: Iterable[Path]) -> list[Path]:
    """`*`, `**` and `?` are wildcards. Brackets are not, since folders are named after lists."""
    names = (name for path in paths for name in glob.glob(str(path).replace("[", "[[]"), recursive=True))
    return [Path(name).resolve() for name in names if os.path.isfile(name)]
