"""Which lines of Acceptance are commands, and which are prose.

It goes by a line's shape alone, so that a stored line always reads the same. In doubt a line is a command: prose that
is run fails loudly, and a command that is not run checks nothing.
"""

import re

_CODE = re.compile(r"`[^`]*+`")
# A flag, an operator, a variable, or a first word that is a path or an assignment.
_SHELL = re.compile(r"(?:^|\s)--?[a-zA-Z]|&&|\|\||\s[|<>]\s?[a-z/]|\$[({A-Za-z]|^[^\s`]*[/=]")
_TAKES_A_FILE = re.compile(r"\S+ \S*(?:/|\.[a-zA-Z])\S*")
# "Returns 404 if id > max" and "UTF-8 files load", but not PowerShell's "Invoke-Build test all".
_SENTENCE = re.compile(
    r"[A-Z][a-z]{2,}(?:s|ing) \S+ \S|(?![A-Z][a-z]+-[A-Z][a-z])[A-Z]\w*(?:-\w+|/[A-Z]\w*)+(?: [a-z]+){2}(?![\w/=-])"
)
_CAPITALISED_PROGRAMS = {"R", "Rscript", "RScript", "MSBuild", "Xvfb", "Unity", "Rterm", "Pkg"}
# No program has one of these names.
_OPENERS = {"a", "all", "an", "any", "each", "every", "existing", "it", "must", "no", "should", "the", "there", "when"}
_JOINERS = {"the", "is", "are", "should", "must", "still"}


def is_prose(line: str) -> bool:
    text = _CODE.sub("`code`", line)
    words = text.split()
    first = words[0].rstrip(":,")
    if (first.lower() in _OPENERS and words[1:]) or _SENTENCE.match(text):
        return True
    if _SHELL.search(text) or first in _CAPITALISED_PROGRAMS or _TAKES_A_FILE.fullmatch(text):
        return False
    if not first.isascii() or (words[1:] and re.fullmatch(r"[A-Z][A-Za-z0-9']*|`code`|[\w.]+\(\)", first)):
        return True
    is_plain = all(re.fullmatch(r"[\w-]+[,.]?|`code`\.?", word) for word in words) and first not in ("echo", "grep")
    is_sentence = bool(_JOINERS.intersection(words) or re.search(r"\w\.$", text))
    return is_plain and len(words) > 2 and is_sentence
