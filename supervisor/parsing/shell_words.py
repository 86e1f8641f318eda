"""A command line's words. Unlike shlex, this knows newlines, redirections, subshells and a quoted `;` or `#`."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

SHELL = re.compile(r"(.*/)?(ba|da|z|k)?sh")
MOST_NESTED = 3  # shells, one inside another, whose lines are read
_PIECE = re.compile(
    r"""(?P<space>[^\S\n]+)|(?P<operator>&?[<>]+[&|]?)|(?P<end>[;&|\n]+)|'(?P<single>[^']*+)'"""
    r"""|"(?P<double>(?>(?:[^"\\]|\\.)*))"|\\(?P<escaped>.)|[^\s;&|<>()'"\\#]+|.""",
    re.DOTALL,
)


def is_before_a_line(words: Sequence[str]) -> bool:
    """Whether a shell takes the next word for a command line, as after `bash -ec`, but not `bash train.sh -c`."""
    if not (words and re.fullmatch(r"-\w*c", words[-1])):
        return False
    last = next((word for word in reversed(words) if SHELL.fullmatch(word) or word.endswith(".sh")), "")
    return bool(SHELL.fullmatch(last))


def shell_commands(line: str) -> Iterator[list[str]]:
    """The words of each command on the line."""
    groups = groupby(shell_words(line), lambda word: word is None)
    return ([word or "" for word in words] for is_end, words in groups if not is_end)


def shell_words(line: str) -> Iterator[str | None]:
    """As the shell splits them, with None between commands. A redirection, or a subshell's `)`, starts a new word."""
    parts: list[str] = []
    opens_subshell: list[bool] = []  # for each open bracket, since `$(` is part of a word
    at = 0
    while piece := _PIECE.match(line, at):
        kind, text, at = piece.lastgroup, piece[piece.lastgroup or 0], piece.end()
        if piece[0] == "#" and not parts:
            at = end if (end := line.find("\n", at)) >= 0 else len(line)
            continue
        if piece[0] == "(":
            opens_subshell.append(not parts or (parts[-1] == "(" and opens_subshell[-1:] == [True]))
        is_closing = piece[0] == ")" and (not opens_subshell or opens_subshell.pop())
        is_redirection = kind == "operator" and not ("".join(parts) + line[piece.start() - 1]).isdigit()  # `2>`
        if parts and (kind in ("space", "end") or is_closing or is_redirection):
            yield "".join(parts)
            parts = []
        if kind == "end":
            yield None
        elif kind == "double":
            parts.append(re.sub(r"""\\(?:\n|([\\"$`]))""", r"\1", text))
        elif kind != "space" and piece[0] != "\\\n":
            parts.append(text)
    if parts:
        yield "".join(parts)
