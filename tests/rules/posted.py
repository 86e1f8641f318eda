"""Conversations for hand-made snapshots. A comment's id is its time, so the times give the order."""

from msgspec.structs import replace

from supervisor.model.commands import GRAMMAR
from supervisor.model.facts import ConfiguredAt, StatusHistory
from supervisor.model.line_threads import LineThreads
from supervisor.model.records import Decision, Refusal
from supervisor.model.snapshot import Review, Status
from supervisor.parsing.commands import parse_comment
from tests.rules.records import PASS
from tests.rules.worlds import BOT, CONFIG, HEAD, QUESTION, comment, outlook, ready, task

ONE_TAP = replace(CONFIG, approval_merges=True)


def said(body, at, by="owner", thread=1, place=None, **more):
    return replace(comment(by, body, at, thread=thread, **more), id=place or at)


def ours(record, at, thread=1, **more):
    return said("", at, BOT, thread, record=record, **more)


def blocker(at, thread=1, by="agent"):
    return said(QUESTION, at, by, thread)


def carried_out(choice, at, target=1, thread=1, **more):
    """The Decision for the command of that time, a second later."""
    return ours(Decision(str(at), choice, "owner", at, at, target, grammar=GRAMMAR, **more), at + 1, thread)


def refused(choice, at, thread=1):
    return ours(Refusal(str(at), choice, grammar=GRAMMAR), at + 1, thread)


def reviewed(body, at, state="COMMENTED", by="owner", **more):
    return Review(at, by, at, state, HEAD, "url", body, parse_comment(body), **more)


def published(*comments, grammar=GRAMMAR, **more):
    """Task 1, whose `publish` was answered at 5 by a release that read this grammar."""
    made = task(**more)
    return replace(made, comments=(ours(replace(made.comments[0].record, grammar=grammar), 5), *comments))


def shown(*comments, link="url#gate-0", **more):
    """Its PR, which passed review at 10, and has had a status since 12."""
    made = ready(**{"status": Status("pending", "", link, BOT, 12), "may_have_line_threads": False} | more)
    return replace(made, comments=(said(PASS, 10, "reviewer", 2), *comments))


def one_tap(*reviews, **more):
    return shown(reviews=reviews, link="url#gate-0-approval-merges", **more)


def seen(*threads, facts=(), **more):
    """The outlook, which lacks no fact, so that silence in it is meant."""
    known = {ConfiguredAt(""): 0, StatusHistory(HEAD): (), LineThreads(2, 1000): ()}
    found = outlook(*threads, facts=known | dict(facts), **more)
    assert not found.needs
    return found


def heard(*threads, **more):
    """The verb of each Decision, the reasons of each refusal, and what each hint says to reply."""

    def gist(reply):
        if isinstance(reply.record, Decision):
            return reply.record.choice
        if reply.record.choice == "hint":
            return "hint: " + " ".join(reason.items[0] for reason in reply.reasons)
        return "refused: " + " ".join(reply.record.why)

    return ", ".join(map(gist, seen(*threads, **more).replies))
