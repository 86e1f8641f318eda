"""A run's settings: reading them from a command line, and telling when two spellings are one value."""

import math
import re
import struct
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache, partial
from itertools import takewhile

from supervisor.model.forms import Controlled
from supervisor.model.records import Setting
from supervisor.parsing.shell_words import MOST_NESTED, is_before_a_line, shell_words

_NUMBER = re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_INTEGER = re.compile(r"[-+]?\d{1,100}", re.ASCII)
_ASSIGNMENT = re.compile(r"(?:--|\+{0,2})([^\W\d][\w./@-]*)=(.*)", re.DOTALL)
_OPTION = re.compile(r"--([^\W\d][\w./-]*)")
_SWEEP = re.compile(r"(range|choice|sort|shuffle|tag|int|float|str|bool|glob|interval)\((.{0,1000})\)")
# Not `checkpoint_dir`, `model_dir` or `teacher.output_dir`, which a run may read from.
_LABEL = re.compile(
    r"((args|cfg|config|paths|train|trainer|training|training_args|init_args|logger|logging|hydra|wandb|mlflow)[._/])*"
    r"((out|output|outputs|log|logs|logging|save|result|results|run|work|default_root|tensorboard|tb|wandb)_?dir"
    r"|(output|out|log|save)_(path|file|folder)|(run|exp|experiment|job|save)_name|local_rank|distributed_state"
    r"|slurm_job_?(id|name)|wandb[._](name|id|run_id|group|project|entity|tags|notes))",
    re.IGNORECASE,
)
# An option whose value is free text, as in `--run_name lr=0.1`. After any other, such as `--multirun`, that sets `lr`.
_TAKES_TEXT = re.compile(
    r"--([\w.-]*[_.-])?(name|id|tags?|group|notes?|comment|suffix|prefix|\w*dir|path|file|out(put)?)"
)
_NO_ARGUMENT = re.compile(r"\)|\d*&?[<>]+[^<>]*")
DEFAULT_KEY = re.compile(r"(\S+) \(default of (.+)\)")
MOST_SWEPT = 1000
_WORDS = {"true": "true", "false": "false", "none": "null", "null": "null"}
_SWITCHES = {"true": ("true", "1", "yes", "on"), "false": ("false", "0", "no", "off")}


def canonical_key(key: str) -> str:
    """`--batch-size` sets `batch_size`."""
    return key.replace("-", "_")


def is_label(key: str) -> bool:
    """Whether a key only names a run, or says where it ran or wrote."""
    return bool(_LABEL.fullmatch(canonical_key(key)))


def default_key(key: str, program: str) -> str:
    """Under which a run records one program's default, where another program was given the setting."""
    return f"{key} (default of {program})"


def canonical(value: Setting) -> str:
    """One spelling for each value: `3e-4` and `0.0003`, `True` and `true`, `(1, 2)` and `[1,2]`."""
    return _canonical(str(value))


@lru_cache(maxsize=16_384)
def _canonical(text: str) -> str:
    text = text.strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        return "[" + ",".join(_scalar(item.strip()) for item in text[1:-1].split(",") if item.strip()) + "]"
    return _scalar(text)


def _scalar(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    if not _NUMBER.fullmatch(text):
        return _WORDS.get(text.lower(), text)
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return str(int(digits))
    number = float(digits)
    if not math.isfinite(number):
        return text
    return str(int(number)) if number.is_integer() and abs(number) < 1e18 else _fraction(number)


def _fraction(number: float) -> str:
    """Rounds off the noise that a 32-bit tensor adds: 0.10000000149011612 is 0.1."""
    if abs(number) < 1e38 and _single(number) == number:
        for digits in range(1, 7):
            if _single(short := float(f"{number:.{digits}g}")) == number:
                return repr(short)
    return f"{number:.15g}"


def _single(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


def same_value(wanted: str, got: Setting) -> bool:
    wanted, got = canonical(wanted), canonical(got)
    return _as_list(wanted) == got or wanted in (got, _as_list(got)) or got.lower() in _SWITCHES.get(wanted, ())


def _as_list(text: str) -> str:
    """A script's parser may make `[30,60]` of `30,60`, and `[128]` of `128`."""
    return _canonical(f"[{text}]") if text and not text.startswith("[") else text


def listed_as(line: Controlled, got: Setting) -> str | None:
    """The line's value that this is the same as, in the line's spelling."""
    exact, lists, switches = _spellings(line)
    got = str(got) if str(got) in exact else canonical(got)
    if got in exact:
        return exact[got]
    return exact.get(_as_list(got)) or lists.get(got) or switches.get(got.lower())


@lru_cache(maxsize=256)
def _spellings(line: Controlled) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """A line may list thousands of seeds, and each run is looked up in it."""
    exact = {canonical(value): value for value in reversed(line.values)} | {value: value for value in line.values}
    switches = {word: exact[name] for name, words in _SWITCHES.items() if name in exact for word in words}
    return exact, {_as_list(spelling): value for spelling, value in exact.items()}, switches


def meaning(value: str) -> str:
    """The same for all that differ only in their spelling."""
    return _as_list(canonical(value))


def alike(values: Iterable[str]) -> list[list[str]]:
    """The groups of values that differ only in their spelling, such as `1.1` and `1.10`."""
    groups: dict[str, list[str]] = {}
    for value in dict.fromkeys(values):
        groups.setdefault(meaning(value), []).append(value)
    return [group for group in groups.values() if len(group) > 1]


def is_switch(value: str) -> bool:
    return canonical(value) in _SWITCHES


def _swept(text: str) -> list[str] | None:
    """The values that one of Hydra's sweeps stands for: `1,2`, `range(1,3)`, `choice(a,b)`, `sort(…)`, `int(…)`.

    None if they cannot be listed, as for `glob(*)` and `interval(0,1)`. Any other text is one value.
    """
    if len(parts := _split(text)) > 1:
        return [value for part in parts for value in _swept(part) or [part]]
    if not (call := _SWEEP.fullmatch(text.strip())):
        return [text]
    name, arguments = call[1], _split(call[2])
    given = [each for each in arguments if "=" not in each.partition("(")[0]]
    named = {key.strip(): value for key, _, value in (each.partition("=") for each in arguments if each not in given)}
    if name == "range":
        return _range(given, named)
    if name in ("glob", "interval"):
        return None
    inner = named.get("sweep") or named.get("value") or ",".join(given[-1:] if name == "tag" else given)
    values = _swept(inner)
    if name == "int" and values and all(_NUMBER.fullmatch(value.strip()) for value in values):
        return [value.partition(".")[0] if "e" not in value.lower() else canonical(value) for value in values]
    return values


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(r"'[^']*'|\"[^\"]*\"|.", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _range(given: list[str], named: dict[str, str]) -> list[str] | None:
    order = ("stop",) if len(given) == 1 and "stop" not in named else ("start", "stop", "step")
    bounds = {"start": "0", "step": "1"} | dict(zip(order, given, strict=False)) | named
    try:
        start, stop, step = (Decimal(bounds[name].strip()) for name in ("start", "stop", "step"))
        return [str(start + step * at) for at in range(min(math.ceil((stop - start) / step), MOST_SWEPT))]
    except (ArithmeticError, KeyError, ValueError):
        return None


def command_settings(
    line: str, switches: frozenset[str] = frozenset(), lists: frozenset[str] = frozenset()
) -> list[dict[str, str]]:
    """The `key=value` and `--key value` arguments of each command on a line. A key's last value wins.

    `switches` are keys that take no value, so that `--amp train.yaml` does not set `amp` to a file name.
    `lists` are keys that take several, as in `--layers 64 64`.
    A value that only the shell, xargs or Hydra can know is left out. Hydra's `range(1,3)` is given as `1,2`.
    """
    unknown = re.compile("|".join((r"[$`]", *_filled_in_later(line))))
    found = (dict(_arguments(words, switches, lists)) for words in commands(line))
    listed = ({key: _swept(value) for key, value in each.items() if not unknown.search(value)} for each in found)
    return [{key: ",".join(values) for key, values in each.items() if values} for each in listed]


def _filled_in_later(line: str) -> list[str]:
    """Patterns for what xargs, parallel and find put their input in the place of."""
    if not re.search(r"\b(xargs|parallel|find)\s", line):
        return []
    return [r"\{[\d./#%]*\}", *map(re.escape, re.findall(r"""\s(?:-I ?|-i|--replace=)['"]?([^\s'"]+)""", line))]


def commands(line: str, depth: int = 0) -> Iterator[list[str]]:
    """The words of each command on a line, and of those that it gives to `sh -c`."""
    words: list[str] = []
    for word in shell_words(line):
        if word is None:
            yield words
            words = []
        elif depth < MOST_NESTED and is_before_a_line(words):
            yield from commands(word, depth + 1)
        else:
            words.append(word)
    yield words


def _arguments(words: list[str], switches: frozenset[str], lists: frozenset[str]) -> Iterator[tuple[str, str]]:
    for at, (before, word, following) in enumerate(zip(["", *words], words, [*words[1:], "--"], strict=False)):
        if assignment := _assignment(before, word):
            yield canonical_key(assignment[1]), assignment[2]
        elif option := _OPTION.fullmatch(word):
            key = canonical_key(option[1])
            if key.startswith("no_") and key[3:] in switches:
                yield key[3:], "false"
            elif key in switches:
                yield key, following if any(same_value(state, following) for state in _SWITCHES) else "true"
            elif _is_value(word, following):
                values = [*takewhile(partial(_is_value, word), words[at + 1 :])] if key in lists else []
                yield key, f"[{','.join(values)}]" if len(values) > 1 else following


def _is_value(option: str, word: str) -> bool:
    is_an_option = word.startswith("-") and not _NUMBER.fullmatch(word)
    return not (is_an_option or _assignment(option, word) or _NO_ARGUMENT.fullmatch(word))


def _assignment(before: str, word: str) -> re.Match[str] | None:
    """None for an option's value that only looks like one, as in `--wandb lr=0.1_seed=1`."""
    is_a_name = _OPTION.fullmatch(before) and (_TAKES_TEXT.fullmatch(before) or re.match(r"\w+=[\w./,+-]+=", word))
    return None if is_a_name and not word.startswith("--") else _ASSIGNMENT.fullmatch(word)
