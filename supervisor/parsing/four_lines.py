"""A question's four lines, as the supervisor writes them and as an agent does by hand."""

import re
from collections.abc import Iterator

from supervisor.model.commands import FRIENDLY_SINCE, FourLines
from supervisor.parsing.markdown import unix_lines
from supervisor.parsing.records import visible

MOST_OPTIONS = 9
MOST_LINES = 200

_NAMES = ("blocked", "evidence", "options?", "recommend(?:ed|ation)?")
_ASIDE = r"(?: ?[(（][^()（）]{1,40}[)）])?"
_PLAIN = [re.compile(rf" {{0,3}}(?:\*\*)?(?:{name})(?:\*\*)? ?[:：](?:\*\*(?=\s))?(.*)", re.I) for name in _NAMES]
_DECORATED = [
    re.compile(
        rf" {{0,3}}(?:[-*+] |#{{1,6}} )?[*_]{{0,2}}(?:{name})[*_]{{0,2}}{_ASIDE}[*_]{{0,2}} ?"
        r"(?:[:：](?:[*_]{1,2}(?!\S))?(.*)|$)",
        re.I,
    )
    for name in _NAMES
]
_ITEM = re.compile(
    r"(\s*+)(?:([-*+•]|#{1,6})\s++(?:\[[ xX]\]\s++)?)?"
    r"(?:\**(?P<named>option )?[(（]?(?P<label>[1-9a-i])\**(?:[)）.、:：]|(?(named)(?: [-—–]|$)|(?!)))"
    r"\**(?:\s++|(?![ -~])))?",
    re.I,
)
_COMMA = r"(?<!\d),|,(?!\d{3}\b)"  # not the one in 1,000
_GOES_ON = (
    r" ?(?:(?:but|which|as|so|since|because|though|although|with|without|if|unless|then)\b|e\.g\.|i\.e\.|但|因[为為])"
)
# Other ways to number options, each as its first nine labels.
_NUMBERINGS = [
    [form.format(label) for label in labels]
    for labels, forms in (
        ("123456789", (r"\[{}\]", "{}\ufe0f?\u20e3", r"{}\.(?=[^\W\d])", "(?:方案|[选選][项項]) ?{}[:：、]?")),
        ("ABCDEFGHI", (r"\[{}\]", "(?:方案|[选選][项項]) ?{}[:：、]?")),
        ("①②③④⑤⑥⑦⑧⑨", ("{}",)),
        ("一二三四五六七八九", ("{}、", "(?:方案|[选選][项項]){}[:：、]?")),
        (("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"), (r"(?i:\(?{}[.)])(?=\s)",)),
    )
    for form in forms
]
_LEAD_IN = re.compile(r"[^()（）]{1,80}?[ :：](?=[(（]?[1Aa][)）] ?\S.*[ ,;，；][(（]?[2Bb][)）])")
_LABEL = r"(?i)\W*(?:option )?[1-9a-i]\W*"
_END_OF_CHOICE = r"(?:$|[)），。：]|[.,:;](?: |$)| [-—–(]| (?:because|since|as)\b)"
_RULE = re.compile(r"[\s|:]*+-[\s|:-]*+")


def parse_four_lines(body: str) -> FourLines | None:
    lines = [line.rstrip() for line in unix_lines(visible(body)).split("\n") if line.strip()]
    return _plain(lines) or _by_hand(lines[:MOST_LINES])


def starts_a_question(line: str) -> bool:
    return bool(_DECORATED[0].match(line))


def recommended(lines: FourLines) -> int | None:
    """The place of the option that is recommended by its label or in its words, if that can mean only one."""
    text = re.sub(r"[*`]", "", lines.recommend).strip().lower()
    named = re.match(r"option \(?([1-9a-i])(?![.,]?\w)", text)
    label = named or re.match(rf"\(?([1-9a-i]){_END_OF_CHOICE}", text)
    places = {"123456789abcdefghi".index(label[1]) % MOST_OPTIONS + 1} if label else set()
    for place, option in enumerate(() if named else lines.options, 1):
        if re.match(re.escape(re.sub(r"[*`]", "", option).lower()) + _END_OF_CHOICE, text):
            places.add(place)
    offered = [place for place in places if place <= len(lines.options)]
    return offered[0] if len(offered) == 1 else None


def _plain(lines: list[str]) -> FourLines | None:
    """Exactly four lines, with one to three numbered options. Every release has read these."""
    parts = [found[1].strip() for name, line in zip(_PLAIN, lines, strict=False) if (found := name.match(line))]
    if len(lines) != 4 or len(parts) != 4 or not parts[0] or not 1 <= len(options := _marked(parts[2], "1234")) <= 3:
        return None
    return FourLines(parts[0], parts[1], options, parts[3])


def _by_hand(lines: list[str]) -> FourLines | None:
    """The four parts in order, each of any number of lines."""
    parts: list[list[str]] = []
    has_options_heading = any(map(_DECORATED[2].match, lines))
    for line in lines:
        if len(parts) < 4 and (found := _DECORATED[len(parts)].match(line)):
            parts.append([found[1].strip()] if (found[1] or "").strip() else [])
        elif len(parts) == 2 and not has_options_heading and (found := _ITEM.match(line)) and found["named"]:
            parts.append([line])
        elif parts:
            parts[-1].append(line)
    if len(parts) < 4 or not parts[0] or not parts[2]:
        return None
    options = _options(parts[2])
    if not (any(options) and len(options) <= MOST_OPTIONS):
        return None
    blocked, evidence = (" ".join(line.strip() for line in part) for part in parts[:2])
    return FourLines(blocked, evidence, options, "".join(parts[3][:1]).strip(), FRIENDLY_SINCE)


def _options(lines: list[str]) -> tuple[str, ...]:
    lines = _with_plain_numbers(_without_table(lines))
    if len(lines) > 1 and len(_in_a_row(lines[0])) <= 1:
        return tuple(filter(None, _listed(lines)))
    text = " ".join(re.sub(r"^\s*[-*+•]\s+", "", line).strip() for line in lines)
    if options := _in_a_row(text):
        return options
    for separator in ("[;；]", r" \| ", " / ", rf",? or |(?:{_COMMA}|[，、])(?!{_GOES_ON}) ?|或者?", " vs\\.? "):
        if len(options := tuple(filter(None, _split(text, separator)))) > 1:
            return options
    return (text,)


def _with_plain_numbers(lines: list[str]) -> list[str]:
    """Two or more labels of another kind become `1)`, `2)` and so on. Words that only lead up to a row of them go."""
    text = "\n".join(lines)
    for labels in _NUMBERINGS:
        marks = [rf"(?<![^\s:：;；,，*]){label} ?" for label in labels]
        # The first must open its line, since `LoRA [1]` cites a source.
        opens = re.search(rf"(?m)(?:^[-*+ ]*|[:：] ?){labels[0]}", text)
        if opens and re.search(marks[1], text) and not _is_labelled(lines):
            for number, mark in enumerate(marks, 1):
                text = re.sub(mark, f"{number}) ", text, count=1)
            break
    lead = None if "\n" in text or _in_a_row(text) else _LEAD_IN.match(text)
    if lead and len(_in_a_row(text[lead.end() :])) > 1:
        text = text[lead.end() :]
    return text.split("\n") if lines else []


def _is_labelled(lines: list[str]) -> bool:
    """Other labels then mark the steps or sources within an option."""
    first = _first_item(lines)
    return len(_in_a_row(lines[0])) > 1 or bool(first and first["label"] not in ("i", "I"))


def _without_table(lines: list[str]) -> list[str]:
    """A table's rows as a list, and no line that only draws a rule. A table below a list only compares its items."""
    rule = next((index for index, line in enumerate(lines) if "|" in line and _RULE.fullmatch(line)), None)
    if rule is None or _first_item(lines[:rule]):
        return [line for line in lines if not _RULE.fullmatch(line)]
    rows = ([cell.strip() for cell in line.strip().strip("|").split("|")] for line in lines[rule + 1 :] if "|" in line)
    return [f"- {': '.join(cells[1:] if re.fullmatch(_LABEL, cells[0]) else cells)}" for cells in rows]


def _in_a_row(text: str) -> tuple[str, ...]:
    text = re.sub(r"\*\*|\b[Oo]ption (?=\w\**[).:])", "", text.strip())
    return next(filter(None, (_marked(text, labels, ":") for labels in ("123456789", "ABCDEFGHI", "abcdefghi"))), ())


def _listed(lines: list[str]) -> Iterator[str]:
    """A list's items. A line with no mark, or a deeper one, goes on with the item before it."""
    marks = [found for line in lines if (found := _ITEM.match(line))]
    if (first := _first_item(lines)) is None:
        yield from (line.strip() for line in lines[lines[0].endswith((":", "：")) :])
        return
    item = ""
    for found in marks[lines.index(first.string) :]:
        is_like_first = len(found[1]) <= len(first[1]) + 1 and _kind(found) == _kind(first)
        if is_like_first:
            yield item
        item = found.string[found.end() :] if is_like_first else f"{item} {found.string.strip()}".lstrip()
    yield item


def _first_item(lines: list[str]) -> re.Match[str] | None:
    """One heading by itself is a title."""
    marks = [found for line in lines if (found := _ITEM.match(line)) and (found[2] or found["label"])]
    headings = [found for found in marks if not found["label"] and found[2].startswith("#")]
    return next((found for found in marks if headings != [found]), None)


def _kind(mark: re.Match[str]) -> object:
    """The steps `1.` and `2.` under `Option A` are no options, and nor are the bullets under a heading."""
    if mark["label"]:
        return bool(mark["named"]), mark["label"].isdigit()
    return mark[2] and mark[2].startswith("#")


def _split(text: str, separator: str) -> Iterator[str]:
    """The parts between separators that stand outside brackets and code."""
    start = 0
    for found in re.finditer(rf"`[^`]*+`|\([^()]*+\)|(?P<separator>{separator})", text):
        if found["separator"]:
            yield text[start : found.start()].strip()
            start = found.end()
    yield text[start:].strip()


def _marked(text: str, labels: str, more_marks: str = "") -> tuple[str, ...]:
    """`1) a 2) b 3) c`, counted with these labels, or nothing."""
    style = re.match(rf"([(（]?){labels[0]}([)）.、{more_marks}])", text)
    if not style:
        return ()
    options: list[str] = []
    start = at = style.end()
    depth = 0
    marks = rf"(?<=[\s;,；，。]){re.escape(style[1])}([{labels[1:]}]){re.escape(style[2])}"
    for found in re.finditer(marks + (r"\s" if style[2] in ".:" else ""), text):
        depth += text.count("(", at, found.start()) - text.count(")", at, found.start())
        at = found.start()
        closes_bracket = depth > 0 and style[0] == f"{labels[0]})" and text.find(found[0], found.end()) >= 0
        if labels.index(found[1]) == len(options) + 1 and not closes_bracket:
            options.append(text[start : found.start()])
            start = at = found.end()
            depth = 0
    options = [option.strip().rstrip(";,；，").rstrip() for option in [*options, text[start:]]]
    return tuple(options) if all(options) else ()
