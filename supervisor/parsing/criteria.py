"""The lines of a study's Criteria that state a comparison. All others are prose."""

import math
import re
from collections.abc import Sequence
from difflib import get_close_matches

from msgspec import Struct

from supervisor.parsing.escape import UNSEEN
from supervisor.parsing.study_lines import split_comment

_NUMBER = r"(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_BULLET = re.compile(r"^\s*+(?:(?:[-*+•]|\d++[.)])\s++)?(?:\[[ xX]\]\s++)?")
_LINE = re.compile(r"(?P<metric>[^:<>=]++):(?P<left>[^<>=]++)(?P<sign>[<>]=?)(?P<right>[^<>=]++)")
_MARGIN = re.compile(rf"(?P<name>.*?\S) ?(?P<plus>[-+]) ?(?P<size>{_NUMBER})")
_ARITHMETIC = re.compile(r"[-+*/×%<>=|().,\d ]*+")
_TYPED = str.maketrans({"：": ":", "≥": ">=", "≤": "<=", "＞": ">", "＜": "<", "＝": "=", "−": "-", "–": "-"})


class Inequality(Struct, frozen=True):
    """`metric: arm sign other + margin`. With no `other`, the arm is compared with the margin itself."""

    metric: str
    arm: str
    sign: str
    other: str = ""
    margin: float = 0


def criteria_lines(text: str) -> list[str]:
    """Each line, less its bullet."""
    lines = (_BULLET.sub("", UNSEEN.sub("", line)).strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith(("```", "~~~"))]


def looks_like_a_claim(line: str, arms: Sequence[str]) -> bool:
    """Whether it has the shape of a comparison and names an arm on a side, whether or not the rest can be read."""
    if (found := _LINE.fullmatch(_clean(line))) and (_arm(found["left"], arms) or _side(found["right"], arms)[0]):
        return True
    # Such as `acc: a > b and loss: a < b`, `acc: a > b (p < 0.05)`, and `acc: lroa > 0.9` with its arm misspelt.
    names = [arm.casefold() for arm in arms]
    if (found := _LINE.match(_clean(line))) and get_close_matches(found["left"].strip().casefold(), names, cutoff=0.7):
        return True
    # Such as `a > b > c` and `a / b > 1.1`, which have no word but the arms' names.
    rest = formula = _clean(line).partition(":")[2].casefold()
    for arm in sorted(arms, key=len, reverse=True):
        rest = rest.replace(arm.casefold(), "")
    return rest != formula and bool(set(rest) & set("<>")) and _ARITHMETIC.fullmatch(rest) is not None


def parse_claim(line: str, arms: Sequence[str]) -> Inequality | None:
    found = _LINE.fullmatch(_clean(line))
    if not found or not (arm := _arm(found["left"], arms)):
        return None
    other, margin = _side(found["right"], arms)
    if margin is None or not math.isfinite(margin) or other == arm:
        return None
    return Inequality(found["metric"].strip(), arm, found["sign"], other, margin)


def _clean(line: str) -> str:
    text = " ".join(split_comment(line[:1000])[0].translate(_TYPED).split()).rstrip(".;,。")
    return (
        text.replace("**", "")
        .replace("&gt;", ">")
        .replace("&lt;", "<")
        .replace("\\_", "_")
        .replace("=>", ">=")
        .replace("=<", "<=")
    )


def _arm(text: str, arms: Sequence[str]) -> str:
    alike = [arm for arm in arms if arm.casefold() == text.strip().casefold()]
    return text.strip() if text.strip() in alike else alike[0] if len(alike) == 1 else ""


def _side(text: str, arms: Sequence[str]) -> tuple[str, float | None]:
    """The arm and the margin on the right of the sign. An arm's whole name wins, so that `gpt-2` is no subtraction."""
    text = text.strip()
    if arm := _arm(text, arms):
        return arm, 0
    if re.fullmatch(rf"[-+]?{_NUMBER}", text):
        return "", float(text)
    found = _MARGIN.fullmatch(text)
    if found and (arm := _arm(found["name"], arms)):
        return arm, float(found["plus"] + found["size"])
    return "", None
