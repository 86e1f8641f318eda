"""The words that people put around a command, and that change nothing of its meaning.

These are closed lists. Any other word, such as "not", "after" or "maybe", stays in the line and makes it no command.
"""

import re

from supervisor.parsing.escape import UNSEEN
from supervisor.parsing.patterns import lazy_pattern

_FLAGS = re.IGNORECASE | re.ASCII
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("。、’①②③④⑤⑥⑦⑧⑨", ".,'123456789")
_JOINERS = lazy_pattern(
    "[\u034f\u200c\u200d\u20e3\ufe00-\ufe0f\ufffc\U0001f3fb-\U0001f3ff]"
)  # keycaps and skin tones too

_EMOJI = "[👍👌🙏🎉🚀✅✔🚢💯🙂😊😀❤]|:(?:\\+1|thumbsup|ok_hand|pray|tada|rocket|shipit|white_check_mark):|:-?\\)"
_THANKS = (
    r"(?:many )?thanks(?: a lot| so much| again| for (?:this|that|the (?:fix|work|update)))?"
    r"|thank you(?: (?:very|so) much)?|thx|ty|cheers"
)
_PLEASE = "please|pls|plz"
_YES = (
    r"yes|yeah|yep|yup|ok(?:ay)?|sure|al(?:l )?right|[ls]gtm|agreed|approved|go ahead|go for it|let's go(?! with)"
    r"|ship it|(?:(?:this|that|it|all) )?(?:looks|sounds) (?:good|great|fine)(?: to me)?"
    r"|(?:fine|works) (?:by|for|with) me"
)
# These need a mark before the command: "nice merge" is a compliment.
_PRAISE = r"(?:great|nice|good)(?: work| job)?|all good|perfect|excellent|awesome|cool|fine|hi|hello"
_LEADS = r"and|so|then|just|let's|you (?:can|may)|feel free to"
_CHINESE = (
    "好的|好吧|好|可以|没问题|沒問題|同意|确认|確認|是的|嗯|收到|(?:看[起上][来來去])?不[错錯]|谢谢|謝謝|多谢|辛苦了"
    r"|行吧|行(?! ?\d)"  # "行 3" is "line 3"
)
_CHINESE_LEADS = "请|請|麻烦|麻煩|那就|就|直接"
_MARKS = r"(?:[,;:!]|\.(?!\.)| [-—–]+ |[—–])"

_BEFORE = lazy_pattern(
    # "just 1" gives an amount, and not an option.
    rf"""(?:(?:{_YES}|{_THANKS}|{_PLEASE}|(?:{_LEADS})(?!\W*\d)|\+1)(?: ?{_MARKS}+ ?| |$|(?=[一-鿿]))"""
    rf"""|(?:{_PRAISE})(?: ?{_MARKS}+ ?|$)"""
    rf"""|(?:{_EMOJI}|{_CHINESE}|{_CHINESE_LEADS}) ?{_MARKS}* ?)""",
    _FLAGS,
)
# "merge looks good" and "publish ok" are reports, so an assent after the command needs a mark too.
_AFTER = lazy_pattern(
    rf"""(?:(?: ?{_MARKS}+ ?| )(?:(?:and )?(?:{_THANKS})|{_PLEASE}|now|then)"""
    rf"""| ?{_MARKS}+ ?(?:{_YES}|{_PRAISE}|{_CHINESE})"""
    rf"""| ?{_MARKS}* ?(?:{_EMOJI}|吧|一下|谢谢|謝謝)"""
    rf"""|(?<!\.) ?[.!]|~)$""",
    _FLAGS,
)
_OPINION = lazy_pattern(
    r"(?:decision(?::.*)?|y|go|do it|proceed|carry on|go on|keep going|accept(?:ed)?|confirm(?:ed)?|i (?:agree|approve)"
    r"|(?:good |ready |fine )?to (?:go|merge|publish)|(?:merge|publish|continue) 了|通[过過]|合入?|publish 合[并併]|k"
    r"|(?:merge|publish)(?: it| this)? (?:away|in|(?:when|once|after|if|as soon as) [^?]+))",
    _FLAGS,
)
_ONLY_POLITE = lazy_pattern(
    rf"(?>(?:{_THANKS}|{_PLEASE}|hi|hello|谢谢|謝謝|多谢|辛苦了|:-?\)|[🙏🙂😊😀❤ ,.!~])*)", _FLAGS
)
# A clause that says yes, whatever stands beside it. These are only ever answered with a hint.
_APPROVAL = lazy_pattern(
    r"(?:^/?|[.,!;:\n] ?| - )(?:(?:and|so|yes|yeah|ok(?:ay)?) )?"
    r"(?:[ls]gtm|(?:ut|t|re-?|tested |code review )?ack|approved|agreed?\W*$|(?:ok(?:ay)?|good) (?:by|for|with) me"
    r"|(?:(?:this|that|it|all|(?:the |these )?changes?) )?(?:looks?|seems?|sounds?) (?:good|great|fine|correct|ok)"
    r"|(?:(?:this|it)(?: is|'s) )?(?:ready|good|ok) (?:to|for) (?:merge|go)|(?:this|it) can be merged"
    r"|(?:please |let'?s |you can |feel free to )?(?:go ahead|merge (?:it|this|at your))|(?:please|let'?s) merge"
    r"|(?:yes|ok(?:ay)?),? (?:merge|publish)(?=[.,!])"
    r"|当然可以|可以(?=[,.!])|没得?问题)(?![a-z'-])",
    _FLAGS,
)
_RESERVATION = lazy_pattern(r"\b(?:mod|modulo|nits?|otherwise|so far|comments?|suggestions?)\b|[?吗嗎]|^@", _FLAGS)
# In a longer text, a yes must fill its clause: "looks good on Linux" is a report.
_WHOLE_YES = lazy_pattern(
    r"(?:(?:i think|overall|then|now) )?(?:[ls]gtm|approved|go for it|ship it|\+1 from me|makes sense to me"
    r"|(?:(?:this|that|it|all|everything|(?:the|these|this) (?:changes?|fix|patch|pr|plan|code|diff)) )?"
    r"(?:all |still |now )*(?:look|sound|seem)s? (?:good|great|fine|nice|ok(?:ay)?|solid|reasonable)"
    r"|(?:(?:this|it)(?: is|'s) |we(?: are|'re) )?(?:ready|good|ok|happy) (?:to|for) (?:merge|go|approve|publish)"
    r"|(?:this|it|you|we) (?:can|should) (?:be merged|be approved|merge)|(?:fine|ok(?:ay)?) (?:by|with) me"
    r"|i(?:'m| am) (?:also )?happy with|(?:please |you can |feel free to )?go ahead"
    r"|(?:please|let'?s|feel free to) (?:merge|publish|ship|land)|(?:i'd )?(?:merge|publish) (?:it|this)"
    r"|let'?s (?:do (?:it|this)|get (?:it|this) (?:in|merged)))"
    r"(?: (?:(?:to|by) me|it|in|this|now|too|as well|overall|at any (?:time|point)|th(?:e|ese|is) (?:changes?|pr)"
    rf"|thanks|{_EMOJI}))*",
    _FLAGS,
)
_THANKS_FOR = lazy_pattern(r"\bthank(?:s| you)(?: \w+){0,2} for (?:(?!\b(?:but|and)\b)[^.,;!?\n])*\w\b", _FLAGS)
_ASKS_MORE = lazy_pattern(
    r"\b(?:but|however|(?:al)?though|except|unless|until|first|needs?|(?:please|pls) (?!merge|publish|go ahead)"
    r"|before (?:\w+ ){0,2}merg\w+)\b",
    _FLAGS,
)
# What only starts a choice: "go with 2" is "option 2".
_CHOOSING = lazy_pattern(
    r"(?:(?:i(?:'ll|'d)? )?(?:go with|take|choose|pick) (?:option )?|我?(?:[选選][择擇项項]?|方案) ?)([1-9一二三四])$",
    _FLAGS,
)
_SIGN_OFF = lazy_pattern(
    rf"(?:{_THANKS}|(?:(?:best|kind|warm) )?regards|best(?: wishes)?|all the best|谢谢|謝謝|祝好)[,.!]?", _FLAGS
)
_CONDITION = (
    r"\b(?:but|however|though|except|only|wait(?:ing)?|stop|hold|later|yet|before|after|once|when|until|if|unless"
    r"|pending|provided|assuming|maybe|tomorrow|tonight|next week|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)
_TAKEN_BACK = "nevermind|nvm|jk|oops|ignore (?:th(?:at|is)|my)|disregard|scratch that|wrong|by mistake"
_DOUBT = lazy_pattern(
    rf"{_CONDITION}|\b(?:no|nope|not|never|don'?t|cancel|undo|kidding|today|{_TAKEN_BACK})\b|[不别別勿等但先再才]",
    _FLAGS,
)
_REQUESTS = (
    "add|address|ask|bump|change|check|clean|consider|delete|do|drop|fix|get|keep|leave|let(?!'?s)|make|move|rebase"
    "|remember|remove|rename|replace|resolve|revert|run|see|squash|update|use"
)
_PUTS_OFF = lazy_pattern(
    rf"{_CONDITION}|\b(?:dnm|wip|first|modulo|subject to|as long as|myself|needs?|blocked|depends|blocker)\b"
    r"|(?<!no )(?<!other )(?<!further )\b(?:comments?|nits?|nitpicks?|suggestions?|typos?|todo)\b|\botherwise\b"
    r"|\b(?:should|must|ha(?:ve|s) to|can you|could you|i(?:'ll| will)|let's (?!merge|go|ship|land)|others?(?! \w))\b"
    rf"|(?:^|[.,!;:\n-] ?|\b(?:and|just) )(?:{_REQUESTS})\b"
    r"|\b(?:please|pls) (?!merge|go ahead)"
    r"|(?:^|[.,!;:\n] ?)(?:no|nope|don'?t|-1)(?: ?[.,!]|$)|\bnot (?:now|today|reviewed)\b|[👎❌🛑⛔🚫]"
    r"|\b(?:nack|ptal|cc|rejected|conditional(?:ly)?|partial(?:ly)?|postpone|defer|freeze|requires|stacked on)\b"
    r"|\b(?:oops|by mistake|ignore this|next release|(?:is|are) (?:red|failing|missing)|second (?:look|opinion))\b"
    r"|\bmerge (?:it |this )?(?:at(?! (?:will|your))|on|in \w+|with|together)\b"
    r"|do_not|(?<![没沒])有(?:[问問][题題]|[冲衝]突)"
    r"|(?:n't|\b(?:dont|no|not|never))\b[^.!\n]{0,30}\b(?:merg|land|ship|submit|ready)|\?"
    r"|[不别別勿].{0,3}合|[等但先再才]|不[过過]|之?[前后後]|改完|[改修补補加删刪][一下个個]|[需记記][要得]|明天|下[周週]|[暂暫稍]",
    _FLAGS,
)
# A clause that asks for no merge yet. It is only ever answered with a hint.
_PLEA = lazy_pattern(
    r"(?:^|[.,!;:\n] ?| - |\bbut )(?:@[\w-]+,? )*(?:(?:please|pls|plz|just|so|let'?s|(?:can|could) (?:we|you)),? )*"
    r"(?:(?:do ?n'?t|do not|not|(?:we|you) (?:should|must) ?(?:not|n't)) (?:auto-?)?merge"
    r"(?! (?:main|master|conflicts?|commits?|the (?!pr|pull))\b)"
    r"|(?:this|it) (?:(?:should|must) ?(?:not|n't) be merged|is ?(?:not|n't) ready (?:to|for) merg(?:e|ing))"
    r"|not ready (?:to|for) merg(?:e|ing)|no merge (?:yet|until|before)|hold (?:off|the merge)"
    r"|(?:(?:i think )?we should )?(?:hold off|put a hold) on merging"
    r"|wait\b[^.!\n]{0,60}\b(?:before|to) (?:you |we )?merg(?:e|ing))\b"
    r"|^(?:(?:please )?(?:wait|hold on|stop|pause)|not yet|dnm)(?:,? please)?[.!]*$"
    r"|^先?(?:等等|等一下|停一?下?|[暂暫]停)[.!]*$"
    r"|^(?:please )?hold(?: on| it| this)?(?: ?[,.:;!\n—–]| - | (?:until|till|while|for now)\b)"
    r"|(?:[别別勿]|不要|[先暂暫][时時]?不)(?:急[着著])?合[并併](?![冲衝])",
    _FLAGS,
)
# "then merge" ends an earlier comment's sentence, and "please approve this" asks somebody else for their word.
_NOT_THEIR_WORD = lazy_pattern(
    rf"^(?:and|then)\b|\b(?:{_PLEASE}),? approve\b|(?:[请請]|麻[烦煩]) ?(?:批准|[确確][认認]|同意)", _FLAGS
)
_CHINESE_COMMANDS = {
    "publish": "发布|發布|發佈|批准",
    "merge": "合并|合併",
    "continue": "继续|繼續",
    "conclude": "结论|結論|结题|結題",
    "hold": "暂停|暫停",
}
CHINESE_WORDS = tuple(word for words in _CHINESE_COMMANDS.values() for word in words.split("|"))


def as_seen(line: str) -> str:
    """The line as it looks. An invisible character parts two words, and never joins two numbers into one."""
    line = line.replace("&nbsp;", " ")  # QQ Mail leaves these in a reply
    return " ".join(_JOINERS.sub(" ", UNSEEN.sub(" ", line)).translate(_HALF_WIDTH).split())


def without_signature(lines: list[str]) -> list[str]:
    """The lines less a letter's ending, such as "Best," and then a name."""
    if len(lines) > 2 and _SIGN_OFF.fullmatch(lines[-2]) and _is_name(lines[-1]):
        return lines[:-2]
    return lines[:-1] if len(lines) > 1 and _SIGN_OFF.fullmatch(lines[-1]) else lines


def _is_name(line: str) -> bool:
    """Only capitals tell a name from other words, so a script that has none is left out."""
    words = line.split()
    is_capitalised = all(word.istitle() and re.fullmatch(r"[^\W\d_][\w'-]*\.?", word) for word in words)
    return len(words) <= 3 and is_capitalised and not has_doubt(line)


def without_opening(line: str) -> str:
    """The line less the pleasantries that it starts with, and with a Chinese command word in English."""
    while found := _BEFORE.match(line):
        line = line[found.end() :]
    for verb, words in _CHINESE_COMMANDS.items():
        line = re.sub(f"^(?:{words}) ?", f"{verb} ", line)
    return line.strip()


def without_pleasantries(line: str) -> str:
    line = without_opening(re.sub(r"(\*{1,3}|__?)(\S(?:.*?\S)?)\1", r"\2", line))
    while found := _AFTER.search(line):
        line = line[: found.start()]
    if chosen := _CHOOSING.match(line.strip()):
        return f"option {chosen[1].translate(str.maketrans('一二三四', '1234'))}"
    return line.strip()


def puts_off_merge(text: str) -> bool:
    """Whether the text may say "not yet". A false alarm costs one `merge`."""
    return bool(_PUTS_OFF.search(text.translate(_HALF_WIDTH)))


def asks_not_to_merge(text: str) -> bool:
    """Whether the text plainly says "not yet". Unlike `puts_off_merge`, it lets ordinary talk pass."""
    return bool(_PLEA.search(_prose(text)))


def _prose(text: str) -> str:
    """The text less emphasis, code and what it quotes."""
    return re.sub(r"[*_]", "", re.sub(r'(?s)```.*?```|~~~.*?~~~|`[^`\n]*`|["“][^"“”\n]*["”]', "code", text))


def has_doubt(line: str) -> bool:
    return bool(_DOUBT.search(line))


def is_their_word(lines: list[str]) -> bool:
    """Whether a command in these lines is given here, and by their author."""
    return not _NOT_THEIR_WORD.search(" ".join(lines))


def opens_with_assent(line: str) -> bool:
    return bool(re.match(rf"(?:(?:{_YES})\b|好的|可以|同意|没问题|👍)", line, _FLAGS))


def approves(text: str) -> bool:
    """Whether a short text holds a clear yes, and nothing that limits it."""
    return bool(_APPROVAL.search(text)) and not (has_doubt(text) or _RESERVATION.search(text))


def approves_at_length(text: str) -> bool:
    """Whether a whole clause says yes, in a sentence with no doubt, and the rest asks for nothing more."""
    text = _THANKS_FOR.sub("thanks", _prose(text))
    if _RESERVATION.search(text) or _ASKS_MORE.search(text) or _PLEA.search(text):
        return False
    sentences = (each for each in re.split(r"[.!](?: |$)|\n", text) if not has_doubt(each))
    clauses = (clause for each in sentences for clause in re.split(rf"{_MARKS}|\b(?i:and|so) ", each))
    return any(_WHOLE_YES.fullmatch(clause.strip()) for clause in clauses)


def is_assent(line: str) -> bool:
    """Whether the line agrees, and says no more. Thanks alone do not agree."""
    rest = without_pleasantries(line)
    return bool(_OPINION.fullmatch(rest)) if rest else not _ONLY_POLITE.fullmatch(line)
