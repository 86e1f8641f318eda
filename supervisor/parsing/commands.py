"""What a comment says: a command, a near miss, an assent, a verdict or a question. Anything else is talk."""

import re

from msgspec.structs import replace

from supervisor.model.amounts import Unit
from supervisor.model.commands import (
    FRIENDLY_SINCE,
    LOOP_SIGNATURE,
    Assent,
    Command,
    FourLines,
    NearMiss,
    Parsed,
    Verb,
    VerdictLine,
)
from supervisor.model.errors import Unreadable
from supervisor.model.records import Relay
from supervisor.parsing.amounts import parse_amounts
from supervisor.parsing.escape import excerpt
from supervisor.parsing.four_lines import parse_four_lines, starts_a_question
from supervisor.parsing.mail import own_words, postscripts, without_likely_additions, without_who_wrote
from supervisor.parsing.markdown import unix_lines
from supervisor.parsing.patterns import lazy_pattern
from supervisor.parsing.pleasantries import (
    approves,
    approves_at_length,
    as_seen,
    has_doubt,
    is_assent,
    is_their_word,
    puts_off_merge,
    without_opening,
    without_pleasantries,
    without_signature,
)
from supervisor.parsing.records import read_record, visible

MAX_LINE = 500
MAX_TEXT = 10_000
MOST_LINES = 5  # of a command with pleasantries
MAX_ASSENT = 80
MOST_WORDS = 10  # in a line of a signature

_FLAGS = re.IGNORECASE | re.ASCII
_VERBS = {name: verb for verb in Verb for name in (verb.value, *verb.traits.aliases)}
_FIRST_LINE = lazy_pattern(r"(?>(?:[^\S\r\n]*+[\r\n])*)([^\r\n]*+)")
_VERB = lazy_pattern(
    rf"/?(?:ok(?:ay)?(?:, ?| )|please,? ){{0,2}}/?(?P<verb>{'|'.join(_VERBS)})(?![a-z_'/-])(?P<rest>.*)", _FLAGS
)
_ALONE = "the line must hold the command and nothing else"
_ALONE_IN_COMMENT = "with more text below it, the first line must hold the command and nothing else"
_NOT_FIRST = "it must be plain text, with nothing above it"
_TAKE_TEXT = (Verb.CONCLUDE, Verb.ANSWER, Verb.CHANGES)
_OBJECT = lazy_pattern(
    r"^ (?:(?:it|this|this one|th(?:is|e) (?:pr|pull request)|this (?:issue|task|plan|study))$|pr ?(?=#)"
    r"|(?:它|[这這][个個] ?(?:pr)?)$)",
    _FLAGS,
)
_NO_CHANGES = lazy_pattern(r"(?:(?:none|nothing)(?: needed| required)?|n/a|lgtm|looks? (?:good|fine))[.!]?", _FLAGS)
_PLACEHOLDER = lazy_pattern(r"[<‹](?:text|your answer|what you found)[>›]")
_NAMES = lazy_pattern(r"(?>(?:@[\w-]++(?:\[bot\])?(?>(?:(?! {4})[\s,:])+))+)")
_CHANGES_ASKED = lazy_pattern(r"^(?:changes (?:requested|needed)|request(?:ed|ing)? changes)(?= ?[:：])", _FLAGS)
_SETS_OFF = lazy_pattern(r"```|~~~|<(?:pre|code|blockquote|details)\b", _FLAGS)
_QUOTE = lazy_pattern(r"^ *+>.*+(?>(?:\n[^\S\n]*+.++)*)", re.MULTILINE)  # it runs on to the next empty line
_NUMBER = r"#([1-9]\d{0,8})(?!\w)"
_MERGE = lazy_pattern(rf"(?P<numbers>(?>(?:(?:,? and |, ?| ?){_NUMBER})*))(?: ?@ ?(?P<sha>[0-9a-f]{{7,40}}))?", _FLAGS)
_FILLER = (
    "it|this|that|them|these|both|all|now|please|pls|thanks|the|pr|prs|issue|task|plan|study|with|for|to|by|another"
)
_MEANT = lazy_pattern(
    rf"(?>(?:[ ,:.!]++|(?:{_FILLER})\b)*)(?:$|[#＃]\s?\d|@ ?[0-9a-f]{{4,}}\b|https?://\S+/\d)", _FLAGS
)
_MEANT_NUMBER = lazy_pattern(rf"(?>(?:[ ,:]++|(?:{_FILLER})\b)*)[+-]? ?(?:(?:us ?)?\\?[$＄] ?|usd ?)?\.?\d", _FLAGS)
_VERDICT = lazy_pattern(
    r"""(?:\#{1,6}\ )?[*_]{0,2}verdict[*_]{0,2}\ ?:[*_\ ]{0,6}
    (?:(?P<passes>pass(?:ed)?)|changes(?:\ requested)?|request\ changes|fail(?:ed)?)(?![a-z0-9/|-])[*_]{0,2}
    (?:\ ?@\ ?`?(?P<sha>[0-9a-f]{7,40})(?![a-z0-9]))?""",
    _FLAGS | re.VERBOSE,
)


def parse_comment(body: str) -> Parsed | None:
    """What the comment says to the supervisor, or None for talk."""
    body = body.lstrip("\ufeff\u200b")
    first = _FIRST_LINE.match(body)
    if not first or _is_code(first[1]):
        return None
    plain = _plainly(body, first)
    if plain and not isinstance(plain, NearMiss):
        return plain
    # Most comments are records, and of those only a relayed word is a person's.
    is_persons = isinstance(read_record(body), Relay | None)
    friendly = _among_pleasantries(body) if is_persons else None
    if isinstance(friendly, Command):
        return friendly
    return plain or (_stop_in_other_words(body) if is_persons else None) or friendly


def _stop_in_other_words(body: str) -> Command | FourLines | None:
    """What only stops work may start by naming somebody, and a question may have words above it."""
    rest = _CHANGES_ASKED.sub("changes", without_names(body.lstrip()), count=1)
    said = _plainly(rest, first) if (first := _FIRST_LINE.match(rest)) and not _is_code(first[1]) else None
    if isinstance(said, Command) and said.verb in (Verb.HOLD, Verb.CHANGES):
        return replace(said, friendly=True)
    lines = _lines_of(_shown(rest))
    start = next((at for at, line in enumerate(lines) if starts_a_question(line)), None)
    if start is None or any(map(_SETS_OFF.search, lines[:start])):
        return None
    if lines[start] not in _QUOTE.sub("", unix_lines(rest)):
        return None
    question = parse_four_lines("\n".join(lines[start:]))
    return question and replace(question, since=FRIENDLY_SINCE)


def without_names(text: str) -> str:
    """The text less the mentions that it starts with."""
    return text[named.end() :] if (named := _NAMES.match(text)) else text


def _is_code(line: str) -> bool:
    return line[:4].expandtabs(4).startswith("    ")


def _plainly(body: str, first: re.Match[str]) -> Parsed | None:
    """What the first line says, whatever follows it."""
    line = " ".join(first[1].strip()[: MAX_LINE + 1].split()).rstrip("\u200b\ufeff")
    if found := _VERB.match(line):
        verb = _VERBS[found["verb"].lower()]
        if verb in _TAKE_TEXT:
            return _with_text(verb, found["rest"], body)
        return _command(verb, found["rest"]) if len(first[1].strip()) <= MAX_LINE else None
    if found := _VERDICT.match(line):
        by_loop = body[first.end() :].lstrip().startswith(LOOP_SIGNATURE)
        return VerdictLine(bool(found["passes"]), (found["sha"] or "").lower(), by_loop)
    return parse_four_lines(body) if starts_a_question(line) else None


def _among_pleasantries(body: str) -> Command | NearMiss | Assent | None:
    """A command in a comment that says nothing else. Any more words could be a condition, so they make it a hint."""
    text = _shown(body)
    opening = as_seen(text.partition("\n")[0][:MAX_LINE])
    if (found := _VERB.match(without_opening(opening))) and (verb := _VERBS[found["verb"].lower()]) in _TAKE_TEXT:
        # The text starts at the first colon, so no pleasantry may hold one.
        said = _with_text(verb, found["rest"], body) if opening.count(":") == found["rest"].count(":") else None
        is_question = isinstance(said, Command) and verb is not Verb.CHANGES and said.text.endswith(("?", "？"))
        return replace(said, friendly=True) if said and not is_question else None
    written = own_lines(body)
    if not written or any(len(line) > MAX_LINE for line in written[:MOST_LINES]):
        return None
    lines = without_signature([as_seen(line) for line in written[:MOST_LINES]])
    rest = [words for line in lines if (words := without_pleasantries(line))]
    is_all = len(rest) <= 1 and len(written) <= MOST_LINES and not _has_afterthought(text)
    said = _in_short(rest[0]) if rest else None
    if said is None:
        if rest and (meant := _marked_command(rest, is_all)):
            return meant
        agrees = is_assent(rest[0]) if rest else any(map(is_assent, lines))
        return Assent() if (is_all and agrees) or _is_signed_assent(written) or says_yes(written) else None
    # GitHub shows a line just below a quote as a part of it.
    above_quotes = re.split(r"^ *+>", text, maxsplit=1, flags=re.MULTILINE)[0].split("\n")
    if any(line.strip() not in map(str.strip, above_quotes) or _is_code(line) for line in written[:MOST_LINES]):
        return _as_hint(said) if len(rest) == 1 and isinstance(said, Command) else None
    if isinstance(said, Command) and not (is_all and written == _lines_of(text)):
        if said.verb is Verb.OPTION:
            return NearMiss(said.verb, f"with other text in the comment, start it with option {said.option}", True)
        return NearMiss(said.verb, _ALONE_IN_COMMENT, friendly=True)
    return replace(said, friendly=True) if is_their_word(lines) else Assent()


def _is_signed_assent(written: list[str]) -> bool:
    """Below a bare yes may stand a signature of any form."""
    first, *below = (as_seen(line[:MAX_LINE]) for line in written)
    is_brief = all(len(line.split()) <= MOST_WORDS for line in below)
    return is_brief and is_assent(first) and not puts_off_merge("\n".join(below))


def _as_hint(said: Command) -> NearMiss | Assent:
    """An assent is told how to say yes, which is no answer to a word that stops work."""
    is_yes = said.verb not in (Verb.HOLD, Verb.RELEASE, Verb.REVERT, *_TAKE_TEXT)
    return Assent() if is_yes else NearMiss(said.verb, _NOT_FIRST, friendly=True)


def says_yes(lines: list[str]) -> bool:
    """Whether a person's own lines are short, and approve."""
    is_short = sum(map(len, lines)) <= MAX_ASSENT and not any(_is_code(line) or "```" in line for line in lines)
    return is_short and approves("\n".join(map(as_seen, lines)))


def says_yes_at_length(body: str) -> bool:
    """Whether a person's own lines approve, whatever else they tell."""
    return approves_at_length("\n".join(as_seen(line[:MAX_LINE]) for line in own_lines(body) if not _is_code(line)))


def _has_afterthought(text: str) -> bool:
    """Whether a line below a mail's quote, its signature or dashes may take back what stands above."""
    return any(has_doubt(as_seen(line[:MAX_LINE])) for line in postscripts(text))


def own_lines(body: str) -> list[str]:
    """The lines that the person wrote: no quote, nothing that a mail program added, and none that looks empty."""
    return _lines_of(without_likely_additions(_shown(body)))


def _shown(body: str) -> str:
    return visible(unix_lines(body[: 2 * MAX_TEXT])).lstrip()


def _lines_of(text: str) -> list[str]:
    return [line for line in own_words(f":\n{text}").split("\n")[1:] if as_seen(line[:MAX_LINE])]


def _marked_command(lines: list[str], is_all: bool) -> NearMiss | Assent | None:
    """A command in code or quotation marks, said to the supervisor by name, or with its text below other lines."""
    bare = re.sub(r"^@(?:github-actions|supervisor)(?:\[bot\])?[,:]? |^Reply: |`", "", lines[0]).strip("\"'“”「」")
    if (found := _VERB.match(bare)) and (verb := _VERBS[found["verb"].lower()]) in _TAKE_TEXT:
        said = _with_text(verb, found["rest"], "\n".join([bare, *lines[1:]]))
        is_meant = not bare.endswith("?") or verb is Verb.CHANGES
    else:
        said, is_meant = _in_short(without_pleasantries(bare)), is_all
    return _as_hint(said) if is_meant and isinstance(said, Command) else None


def _in_short(words: str) -> Command | NearMiss | None:
    """A command that may be only an option's number, or may have an object such as "it"."""
    if found := re.fullmatch(r"\(?([1-9])\)?", words):
        return Command(Verb.OPTION, option=int(found[1]))
    if not (found := _VERB.match(words)) or (verb := _VERBS[found["verb"].lower()]) in _TAKE_TEXT:
        return None
    return _command(verb, _OBJECT.sub("", found["rest"]))


def _command(verb: Verb, rest: str) -> Command | NearMiss | None:
    if rest.endswith(("?", "？")):
        return None
    rest = re.sub(r" ?(?:[.。]|[!！]{1,3})$", "", rest).strip()
    if verb is Verb.MERGE:
        return _merge(rest)
    numbers, argument = _split_number(rest)
    if verb is Verb.CONTINUE and argument:
        return _continue(numbers, argument)
    if verb is Verb.OPTION:
        return _option(numbers, argument)
    if not argument:
        return Command(verb, numbers)
    if re.fullmatch(rf"(?:(?:,? ?and|,)? ?{_NUMBER})+", argument, _FLAGS) and numbers:
        return NearMiss(verb, f"{verb} takes one number; write a comment for each")
    return _near_miss(verb, rest)


def _split_number(rest: str) -> tuple[tuple[int, ...], str]:
    """The `#N` that stands first or last, and what is left."""
    if found := re.match(_NUMBER, rest, _FLAGS):
        return (int(found[1]),), rest[found.end() :].strip()
    if found := re.search(rf" {_NUMBER}$", rest, _FLAGS):
        return (int(found[1]),), rest[: found.start()]
    return (), rest


def _near_miss(verb: Verb, rest: str) -> NearMiss | None:
    """A hint, where what follows the verb is a reference or only words such as `it` and `please`."""
    if re.fullmatch(r"(?:pr |issue )?\d{1,9}", rest, _FLAGS):
        return NearMiss(verb, "write # before the number")
    return NearMiss(verb, _ALONE) if _MEANT.match(rest) else None


def _merge(rest: str) -> Command | NearMiss | None:
    found = _MERGE.fullmatch(rest)
    if found and not rest.startswith(","):
        numbers = tuple(dict.fromkeys(map(int, re.findall(_NUMBER, found["numbers"]))))
        if found["sha"] and len(numbers) > 1:
            return NearMiss(Verb.MERGE, "a SHA belongs to one PR; write a comment for each")
        return Command(Verb.MERGE, numbers, sha=(found["sha"] or "").lower())
    if re.fullmatch(rf"(?:{_NUMBER} ?)?(?:@ ?[0-9a-f]*|(?=\d*[a-f])[0-9a-f]{{7,40}})", rest, _FLAGS):
        return NearMiss(Verb.MERGE, "write a SHA as @ and 7 to 40 of its digits")
    return _near_miss(Verb.MERGE, rest)


def _continue(numbers: tuple[int, ...], argument: str) -> Command | NearMiss | None:
    if not _MEANT_NUMBER.match(argument):
        return _near_miss(Verb.CONTINUE, f"#{numbers[0]}" if numbers else argument)
    try:
        amounts = parse_amounts(argument, Unit.GPU_HOURS)
    except Unreadable as error:
        return NearMiss(Verb.CONTINUE, str(error))
    pluses = len(re.findall(r"(?<![eE])\+", argument))
    if pluses and (not argument.startswith("+") or pluses != len(amounts.stated())):
        return NearMiss(Verb.CONTINUE, f"{excerpt(argument)} mixes totals and increases; put + before all or none")
    return Command(Verb.CONTINUE, numbers, amounts=amounts, increase=bool(pluses))


def _option(numbers: tuple[int, ...], argument: str) -> Command | NearMiss | None:
    if found := re.fullmatch(r"([1-9]\d?)\)?", argument, _FLAGS):
        return Command(Verb.OPTION, numbers, option=int(found[1]))
    if re.fullmatch(r"[a-c0]?|one|two|three", argument, _FLAGS):
        return NearMiss(Verb.OPTION, "give the option's number, as in option 2")
    if re.match(rf":? ?\d{{1,2}}\)? ?(?:$|[,:;.(—–-]|(?:{_FILLER}|and|or|but)\b)", argument, _FLAGS):
        return NearMiss(Verb.OPTION, "the line must hold one option and nothing else; to say more, write answer: text")
    return None


def _with_text(verb: Verb, rest: str, body: str) -> Command | NearMiss | None:
    found = re.match(rf" ?(?:{_NUMBER})? ?[:：]", rest, _FLAGS)
    if not found:
        is_meant = _MEANT.match(rest) and not rest.endswith("?")
        return NearMiss(verb, f"write a colon and then the text, as in {verb}: text") if is_meant else None
    text = own_words(re.split("[:：]", visible(unix_lines(body)), maxsplit=1)[1])
    if len(text) <= MAX_TEXT:
        first, end, below = text.partition("\n")
        text = (first + end + without_who_wrote(below)).strip()
    if verb is Verb.CHANGES and _NO_CHANGES.fullmatch(text):
        return None
    if not text:
        return NearMiss(verb, "there is no text after the colon")
    if verb is not Verb.CHANGES and _PLACEHOLDER.fullmatch(text):
        return NearMiss(verb, "put your own words after the colon")
    if len(text) > MAX_TEXT:
        return NearMiss(verb, f"the text is over {MAX_TEXT:,} characters long; shorten it, and link to the rest")
    return Command(verb, (int(found[1]),) if found[1] else (), text=text)
