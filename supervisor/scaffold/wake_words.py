"""The lines of the workflow's `if:` that look for reply words in a comment."""

from collections.abc import Iterator

from supervisor.model.commands import Match, Verb
from supervisor.model.config import QUESTION_LABEL
from supervisor.parsing.pleasantries import CHINESE_WORDS

_BODY = "github.event.comment.body"
# There, any reply may be an option's number or need a hint.
_UNDER_A_QUESTION = f"""\
|| (contains(github.event.issue.labels.*.name, '{QUESTION_LABEL}')
  && github.event.sender.type != 'Bot')"""
# A merge-ready PR has no label. The hint for a rarer assent waits for the next sweep.
_IN_ASSENTS = ("lgtm", "looks good", "go ahead", "ship it", "👍", "sgtm", "sounds good", "good to go", "utack", "可以")
_STARTS_OF_ASSENTS = ("yes", "ok", "+1")
# Ways to say "don't merge yet" that no command's condition finds.
_IN_PLEAS = ("before merging", "for merging", "changes requested:", "changes needed:")
_STARTS_OF_PLEAS = (
    *(please + word for word in ("wait", "stop", "pause") for please in ("", "please ")),
    *(first + word for word in ("等等", "等一下", "停", "暂停", "暫停") for first in ("", "先")),
    "not yet",
    "dnm",
)


def on_supervised_threads() -> str:
    words = [line for verb in Verb for line in _conditions(verb, verb.traits.wakes)]
    words += [f"|| contains({_BODY}, '{word}')" for word in (*CHINESE_WORDS, *_IN_PLEAS)]
    words += [f"|| startsWith({_BODY}, '{word}')" for word in _STARTS_OF_PLEAS]
    assents = [f"|| contains({_BODY}, '{word}')" for word in _IN_ASSENTS]
    assents += [f"|| startsWith({_BODY}, '{word}')" for word in _STARTS_OF_ASSENTS]
    after_a_name = "\n        || ".join(f"contains({_BODY}, ' {word}')" for word in _STARTS_OF_ASSENTS)
    assents.append(f"|| (startsWith({_BODY}, '@')\n      && ({after_a_name}))")
    on_pulls = "\n    ".join(assents).removeprefix("|| ")
    return "\n".join([*words, _UNDER_A_QUESTION, f"|| (github.event.issue.pull_request\n  && ({on_pulls}))"])


def on_any_issue() -> str:
    return "\n".join(line for verb in Verb for line in _conditions(verb, verb.traits.wakes_unlabelled))


def _conditions(verb: Verb, match: Match | None) -> Iterator[str]:
    for name in (verb.value, *verb.traits.aliases):
        if match is Match.ANYWHERE:
            yield f"|| contains({_BODY}, '{name}')"
        elif match is Match.COMMENT_START:
            yield f"|| startsWith({_BODY}, '{name}')"
        elif match is Match.WITH_COLON:
            yield f"|| startsWith({_BODY}, '{name}')"
            yield f"|| contains({_BODY}, '{name}:')"
        elif match is Match.WORD_START:
            yield f"|| contains(format(' {{0}}', {_BODY}), ' {name}')"
            yield f"|| contains({_BODY}, fromJSON('\"\\n{name}\"'))"
            yield from (f"|| contains({_BODY}, '{mark}{name}')" for mark in "/,")
