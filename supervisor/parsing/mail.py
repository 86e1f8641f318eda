"""What a mail program adds to a reply: a signature, a line that says who wrote, and the message that is answered."""

import re
from collections.abc import Iterator

from supervisor.parsing.patterns import lazy_pattern

_TAIL = lazy_pattern(
    r"""^(?: --\ ?$ | —$ | -{2,}+(?:\ |&nbsp;)?(?:Original|Forwarded|原始邮件|回复的原邮件|Replied) | _{20,}+$
    | Sent\ (?:from|with)\ \[?(?:my|Mail|Outlook|Gmail|Yahoo|Proton)\b | (?:Get|获取)\ ?\[?Outlook\ for\b
    | 发自我的 | [从從]我的.{1,20}(?:发送|傳送)$ | Reply\ to\ this\ email\ directly
    | (?:On|At|Am|Le|El)\ (?=.{0,40}\d).{0,200}\n?.{0,200}(?:wrote|schrieb.{0,100}|a\ écrit\ ?|escribió):\ *$
    | .{0,200}写道[:：]\ *$ | \*{0,2}From:.{0,200}\n\*{0,2}(?:Sent|Date|To):
    | \*{0,2}[发發寄]件[人者][:：].{0,200}\n\*{0,2}(?:[发發]送[时時][间間]|日期|收件[人者]) )""",
    re.VERBOSE | re.MULTILINE,
)
# In any language, the line above a quote has a date and an address, and ends in a colon. It may be wrapped.
# A person's own line may have all that too, but seldom a time of day or an angle bracket.
_WHO_WROTE = lazy_pattern(
    r"""^(?!>) (?=.{0,200}\d{4}) (?=.{0,200}(?:\d:\d\d|<|\*@\*|\n<))
    (?: .{0,200}[\w*]@[\w*-]++\. (?:.{0,100}\n(?!>))?? .{0,100}
    | .{1,200}\n<?[\w*.+-]++@[\w*-]++\. .{0,100} ) [:：]\ *$ (?=\s*+(?:>|\Z))""",
    re.VERBOSE | re.MULTILINE,
)
_ABOVE_A_FIRST_QUOTE = lazy_pattern(
    r"\A(?!>).{1,300}(?:wrote|schrieb.{0,100}|a écrit ?|escribió|[写寫]道)[:：]\s*\n(?=>)"
)
# Some programs join their text to the reply's last line.
_JOINED = lazy_pattern(
    r"Sent from my |发自我的|-{3,12} ?(?:Original|On \w+, \d)|On (?:\w{3},? )?(?:\w{3,9} \d|\d\d? \w{3}).{0,200}wrote:"
)
_SIGNATURE = lazy_pattern(r"--\ ?$|—$|_{20,}+$|Sent (?:from|with) |(?:Get|获取) ?\[?Outlook|发自我的|[从從]我的")
_HEADER = lazy_pattern(r"\*{0,2}\w{1,20}\s?[:：].{0,200}[\w*]@[\w*]")  # "From:" in any language
_SMALL_PRINT = lazy_pattern(
    r"(?i)confidential|intended (?:\w+ ){0,3}(?:recipient|for)|before printing|保密|^You are receiving"
)


def own_words(text: str) -> str:
    """The text less quotes and what a mail program added. Its first line follows the colon, so it is neither."""
    first, *lines = text.split("\n")
    kept, fence = [first], ""
    for index, line in enumerate(lines):
        marks = re.match(r" {0,3}(`{3,}+(?!.*`)|~{3,}+)", line)
        if fence:
            fence = "" if marks and marks[1].startswith(fence) else fence
        elif marks:
            fence = marks[1]
        elif line and _TAIL.match("\n".join(lines[index : index + 2])):
            break
        elif line.lstrip().startswith(">"):
            continue
        if line.strip() or fence or kept[-1]:
            kept.append(line if fence else line.rstrip())
    return "\n".join(kept).strip()


def without_who_wrote(text: str) -> str:
    return _WHO_WROTE.sub("", text)


def without_likely_additions(text: str) -> str:
    """This goes by shape, and earlier releases took such replies for talk. What is left may only earn a hint."""
    text = without_who_wrote(_ABOVE_A_FIRST_QUOTE.sub("", text))
    joined = (found for found in _JOINED.finditer(text) if _is_in_own_line(text, found.start()))
    return text[: found.start()] if (found := next(joined, None)) else text


def _is_in_own_line(text: str, at: int) -> bool:
    return not text[text.rfind("\n", 0, at) + 1 : at].lstrip().startswith(">")


def postscripts(text: str) -> Iterator[str]:
    """The lines that the person may have written in a signature, or below a quote."""
    lines = [line for line in text.split("\n") if line.strip()]
    since = None  # the last line of the quote, or the first of the signature
    for index, line in enumerate(lines):
        is_tail = _TAIL.match("\n".join(lines[index : index + 2]))
        is_header = index > 0 and lines[index - 1].startswith("_" * 20) and _HEADER.match(line)
        if line.startswith(">"):
            since = index
        elif _SIGNATURE.match(line):
            since = index
            yield line
        elif is_tail or is_header or (since != index - 1 and _SMALL_PRINT.search(line)):
            since = None
        elif since is not None:
            yield line
