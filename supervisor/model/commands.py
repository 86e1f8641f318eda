"""What people and reviewers say in comments."""

from enum import Enum, StrEnum, auto
from typing import Self

from msgspec import Struct

from supervisor.model.amounts import Amounts

# Like `Verdict:`, this is syntax and must not be reworded. It starts the second paragraph of the loop's verdicts,
# and nothing else marks those that are already on GitHub.
LOOP_SIGNATURE = "A fresh review by "


class Reach(Enum):
    """What a command can name with `#N`. Its Decision must be in sight wherever it matters."""

    BELOW = auto()  # its own thread, and the sub-issues and PRs under that
    FAMILY = auto()  # the issues above as well
    ANYWHERE = auto()


class Match(Enum):
    """How the workflow's `if:` looks for a word in a comment. It has no regular expressions."""

    ANYWHERE = auto()
    WORD_START = auto()  # for a word that is part of many others
    COMMENT_START = auto()
    WITH_COLON = auto()  # at the start, or before a colon


class VerbTraits(Struct, frozen=True):
    """`usage` is shown in hints. `wakes_unlabelled` is for a word that counts on an issue that lost its label."""

    usage: str
    reach: Reach = Reach.BELOW
    aliases: tuple[str, ...] = ()
    wakes: Match = Match.ANYWHERE
    wakes_unlabelled: Match | None = None
    since: int = 0  # the GRAMMAR in which it became a command


class Verb(StrEnum):
    """Every reply word. The parser, the hints and the workflow's `if:` are made from these entries."""

    traits: VerbTraits

    def __new__(cls, name: str, traits: VerbTraits | None = None) -> Self:
        verb = str.__new__(cls, name)
        verb._value_, verb.traits = name, traits or VerbTraits(f"`{name}`")
        return verb

    PUBLISH = "publish", VerbTraits("`publish`", aliases=("approve",))
    MERGE = "merge", VerbTraits("`merge`, `merge #N` or `merge #N @<sha>`", Reach.ANYWHERE)
    CONTINUE = "continue", VerbTraits("`continue`, `continue $40` or `continue +2 GPU hours`", Reach.FAMILY)
    CONCLUDE = "conclude", VerbTraits("`conclude: <what you found>`", Reach.FAMILY)
    OPTION = "option", VerbTraits("`option 1`")
    ANSWER = "answer", VerbTraits("`answer: <your answer>`")
    CHANGES = "changes", VerbTraits("`changes: <what to change>`", wakes=Match.WITH_COLON, since=2)
    HOLD = "hold", VerbTraits("`hold`", Reach.ANYWHERE, wakes_unlabelled=Match.WORD_START)
    RELEASE = "release", VerbTraits("`release`", Reach.ANYWHERE, wakes_unlabelled=Match.COMMENT_START)
    REVERT = "revert", VerbTraits("`revert #N`", Reach.ANYWHERE, since=2)
    ACK = "ack", VerbTraits("`ack`", wakes=Match.WORD_START)


# The grammar counts up when new text becomes a command. Replies store it, so that older comments do not act.
REVIEWS_SINCE = 1
DOLLARS_SINCE = 2  # `continue $30`
FRIENDLY_SINCE = 2  # pleasantries, a bare number, Chinese words, and four lines in any form
GRAMMAR = max(REVIEWS_SINCE, FRIENDLY_SINCE, DOLLARS_SINCE, *(verb.traits.since for verb in Verb))


class Command(Struct, frozen=True):
    """A comment whose whole first line is a command, or that holds only a command and pleasantries."""

    verb: Verb
    numbers: tuple[int, ...] = ()  # each `#N`, once; only `merge` takes several
    sha: str = ""  # `merge @abc1234`: 7 to 40 hex digits, in lower case
    amounts: Amounts = Amounts()  # `continue 60 GPU hours`
    increase: bool = False  # `continue +2h`
    option: int = 0
    text: str = ""  # of `conclude`, `answer` and `changes`
    by_approval: bool = False  # a `merge` that is an approving review
    friendly: bool = False  # it is written in one of the ways that came with FRIENDLY_SINCE


class NearMiss(Struct, frozen=True):
    """A first line that was probably meant as a command. `problem` says what is wrong, where that is known."""

    verb: Verb
    problem: str = ""
    friendly: bool = False


class Assent(Struct, frozen=True):
    """Agreement that names no command, such as "lgtm", or a command in backticks. It never acts."""


class VerdictLine(Struct, frozen=True):
    """`Verdict: pass @ <sha>` or `Verdict: changes @ <sha>`. `sha` is empty where it is missing or unreadable."""

    passes: bool
    sha: str
    by_loop: bool = False


class FourLines(Struct, frozen=True):
    """The visible text of a question."""

    blocked: str
    evidence: str
    options: tuple[str, ...]
    recommend: str
    since: int = 0  # the GRAMMAR from which it counts as a question


Parsed = Command | NearMiss | Assent | VerdictLine | FourLines
