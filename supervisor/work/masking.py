"""Finding what a text repeats of lines that must stay on this machine."""

import re
from collections.abc import Callable, Iterator

from supervisor.parsing.escape import plain

MASK = "[withheld]"
# Other scripts need no space between words, so each of their letters counts alone, as punctuation does.
_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
# What a sentence puts round a quotation.
_FRAME = frozenset("\"'`()[]{}.,:;")
# A word of this length is also found inside another, as in `-phunter2`.
_PART = 6
_LONGEST_PART = 100


def spaced(text: str) -> str:
    """The form in which texts are compared: in lower case, with one space round each word and each other character."""
    return f" {' '.join(_TOKEN.findall(plain(text)))} ".lower()


class Masking:
    """`public` gives what GitHub has, already spaced. It is called only if a text repeats anything."""

    def __init__(self, private: str, public: Callable[[], str]) -> None:
        self._private = "\n".join(map(spaced, dict.fromkeys(private.split("\n"))))
        self._words, self._public = set(self._private.split()), public

    def masked(self, text: str) -> str:
        """The text, less every stretch of it that is in a private line and is not public."""
        shown = plain(text)
        found = list(_TOKEN.finditer(shown))
        repeats = list(self._repeats([each[0].lower() for each in found]))
        public = self._public() if repeats else ""
        secret = {phrase for phrase in {phrase for _, _, phrase in repeats} if f" {phrase} " not in public}
        hidden = {at for first, end, phrase in repeats if phrase in secret for at in range(first, end)}
        parts, done = [], 0
        for at in sorted(hidden):
            if at - 1 not in hidden:
                parts += [shown[done : found[at].start()], MASK]
            done = found[at].end()
        return "".join([*parts, shown[done:]]) if hidden else text

    def _repeats(self, tokens: list[str]) -> Iterator[tuple[int, int, str]]:
        """Each stretch that a private line has too: its first token, its end, and what they share."""
        end = 0
        for first, token in enumerate(tokens):
            before = end = max(end, first)
            while end < len(tokens) and self._has(tokens[first : end + 1]):
                end += 1
            if end > before and (inner := [at for at in range(first, end) if tokens[at] not in _FRAME]):
                yield inner[0], inner[-1] + 1, " ".join(tokens[inner[0] : inner[-1] + 1])
            if len(token) >= _PART and token not in self._words and self._overlaps(token):
                yield first, first + 1, token

    def _has(self, tokens: list[str]) -> bool:
        return tokens[-1] in self._words and (len(tokens) == 1 or f" {' '.join(tokens)} " in self._private)

    def _overlaps(self, word: str) -> bool:
        """Whether it is part of a private word, or holds one that is not public."""
        sizes = range(_PART, min(len(word), _LONGEST_PART))
        parts = {word[at : at + size] for size in sizes for at in range(len(word) - size + 1)} & self._words
        return word in self._private or any(f" {part} " not in self._public() for part in parts)
