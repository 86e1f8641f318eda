"""A shell script's text, as the commands that it may start."""

import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile

from supervisor.parsing.shell_words import SHELL, is_before_a_line, shell_commands, shell_words

SKIP = "# supervisor: skip"
_MOST_WORD = 1 << 13
_SKIPPED = re.compile(rf"^(?:.*\\\n)*.*{SKIP}[ \t]*$", re.MULTILINE)
_HERE_DOCUMENT = re.compile(
    r"""^([^\n#]*?)(?<!<)<<-? ?["'\\]?([A-Za-z_]\w*)["']?([^\n]*\n)(.*?)^\t*\2$""", re.MULTILINE | re.DOTALL
)
_CASE_PATTERN = re.compile(r"(^|\bin |;;)[ \t]*[\w*|-]+\)", re.MULTILINE)
_ARRAY = re.compile(r"(?:^|(?<=; ))([ \t]*(?:local |then |else )?\w+=)\(([^()]*)\)", re.MULTILINE)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?:\[[@*]\]|:?[-=]([^{}]*))?\})")
_KEYWORD = re.compile(r"do|then|else|elif|if|while|until|[!{(]|export|local|declare|readonly")
_STARTS_NOTHING = re.compile(
    r"echo|printf|test|\[\[?|type|hash|which|alias|case|cat|chmod|apt(-get)?|yum|pkill|:"
    r"|scp|tar|zip|ln|sed|diff|touch|(md5|sha\d+)sum"
)
_WRAPPER = re.compile(r"exec|nohup|time|timeout|env|for")
_LAUNCHER = re.compile(r"(sbatch|salloc|srun|ssh)\b")
_PLAIN = re.compile(r"[^\s;&|'\"\\#]+")

_JOB = r""""?(?:\$\{?)?SLURM_JOB_?ID\b[^\s\]]*"""
_IS_UNSET = rf"""(?:\[\[?|test) +(?:-z +{_JOB}|! +(?:-v +)?{_JOB}|{_JOB} +==? +"")"""
_IS_SET = rf"""(?:\[\[?|test) +(?:-[nv] +|! +-z +)?{_JOB}(?: +!= +"")? *\]*"""
# The rest of the line, and the lines below it that are indented further.
_BRANCH = r".*(?:\n(?:\1(?:[ \t].*|then)|#.*)?$)*"
_OUTSIDE_A_JOB = re.compile(
    rf"^([ \t]*)(?:(?:if +)?{_IS_UNSET}(?!.*(?:\|\||\belse\b))|{_IS_SET} *\|\|"
    rf"|if +{_IS_SET}(?= *;|$)(?:.*; *|{_BRANCH}\n\1)else\b)({_BRANCH})",
    re.MULTILINE,
)


def inside_a_job(text: str) -> str:
    """Without the calls by which it submits itself when SLURM_JOB_ID is not set."""

    def without_calls(match: re.Match[str]) -> str:
        return match[0].removesuffix(match[2]) + re.sub(r"\b(sbatch|salloc)\b", "echo", match[2])

    return _OUTSIDE_A_JOB.sub(without_calls, text)


def commands_in(text: str, variables: dict[str, str]) -> Iterator[str]:
    """Without comments, messages and tests. The variables that it sets are filled in, and added to `variables`."""
    for written in shell_commands(_simplified(text)):
        # A pattern of `case`, such as `srun)`, is no command.
        first = 2 * (written[1:2] == [")"])
        own = _filled(list(dropwhile(_KEYWORD.fullmatch, written[first:])), variables)
        pairs = [match for word in own if (match := _ASSIGNMENT.fullmatch(word))]
        if len(pairs) == len(own) or _STARTS_NOTHING.fullmatch(own[0]):
            for name, value in (match.groups() for match in pairs if len(pairs) == len(own)):
                # The earlier value may be from another branch.
                if _LAUNCHER.match(value) or not _LAUNCHER.match(variables.get(name, "")):
                    variables[name] = value
            yield from (inner for word in own for inner in re.findall(r"(?:\$\(|=`)([^()`]+)", word))
        elif own[0] == "trap":
            yield from own[1:2]
        else:
            if own[0] == "eval" or (" " in own[0] and not _ASSIGNMENT.fullmatch(own[0])):
                own = " ".join(own).removeprefix("eval ").split() or own
            yield " ".join(word if _PLAIN.fullmatch(word) else shlex.quote(word) for word in own)


def _simplified(text: str) -> str:
    def without_data(match: re.Match[str]) -> str:
        is_run = any(map(SHELL.fullmatch, (match[1] + match[3]).split()))
        return match[1] + match[3] + match[4] * is_run

    def as_one_value(match: re.Match[str]) -> str:
        return match[1] + shlex.quote(" ".join(filter(None, shell_words(match[2]))))

    text = _HERE_DOCUMENT.sub(without_data, text)
    text = _SKIPPED.sub("", text) if SKIP in text else text
    return _CASE_PATTERN.sub(r"\1;_)", _ARRAY.sub(as_one_value, text))


def _filled(written: list[str], variables: dict[str, str]) -> list[str]:
    """In `nohup $CMD`, the variable holds several words."""
    words: list[str] = []
    for word in written:
        value = _VARIABLE.sub(lambda match: variables.get(match[1] or match[2]) or match[3] or match[0], word)
        is_split = _WRAPPER.fullmatch(written[0]) and _VARIABLE.fullmatch(word) and not is_before_a_line(words)
        words += value[:_MOST_WORD].split() if is_split else [value[:_MOST_WORD]]
    return words
