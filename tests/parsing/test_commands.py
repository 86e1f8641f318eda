import pytest

from supervisor.model.amounts import Amounts
from supervisor.model.commands import Command, FourLines, NearMiss, Verb, VerdictLine
from supervisor.model.records import Ask, Relay
from supervisor.parsing.commands import parse_comment
from supervisor.parsing.records import with_record
from supervisor.wording.escape import inline, unescape
from supervisor.work.messages import verdict

QUESTION = "Blocked: which split?\nEvidence: #3\nOptions: 1) dev 2) test 3) both\nRecommend: 1"
SAID = [
    (Command(Verb.PUBLISH), ["publish", "Approve.", "/publish", "\r\n  PUBLISH!  \r\nthanks", "ok, please publish"]),
    (Command(Verb.PUBLISH), ["\ufeffpublish", "publish\xa0", with_record("publish", Relay()), "publish\n\n> hold"]),
    (Command(Verb.PUBLISH, (4,)), ["publish #4"]),
    (Command(Verb.MERGE), ["merge", "Please merge."]),
    (Command(Verb.MERGE, (13,)), ["merge #13", "merge#13", "merge\t#13 #13"]),
    (Command(Verb.MERGE, (13, 14)), ["merge #13 #14", "merge #13, #14", "merge #13 and #14"]),
    (Command(Verb.MERGE, (13,), "abc1234"), ["merge #13 @abc1234", "merge #13 @ ABC1234", "merge #13@abc1234"]),
    (Command(Verb.MERGE, sha="a" * 40), ["merge @" + "a" * 40]),
    (Command(Verb.CONTINUE), ["continue"]),
    (Command(Verb.CONTINUE, amounts=Amounts(60)), ["continue 60", "continue 60 GPU hours."]),
    (Command(Verb.CONTINUE, (4,), amounts=Amounts(60)), ["continue #4 60", "continue 60 gpu-h #4"]),
    (Command(Verb.CONTINUE, amounts=Amounts(seconds=5400), increase=True), ["continue +1h30m", "continue + 1,5 h"]),
    (Command(Verb.CONTINUE, amounts=Amounts(2, tokens=1e6), increase=True), ["continue +2, +1M tokens"]),
    (Command(Verb.OPTION, option=2), ["option 2", "Option 2)", "option2"]),
    (Command(Verb.OPTION, (4,), option=2), ["option 2 #4", "option #4 2"]),
    (Command(Verb.HOLD), ["hold"]),
    (Command(Verb.RELEASE, (4,)), ["release #4"]),
    (Command(Verb.ACK), ["ack"]),
    (Command(Verb.ANSWER, text="Use dev: it is smaller."), ["answer: Use dev: it is smaller."]),
    (Command(Verb.ANSWER, text="x" * 900), ["answer: " + "x" * 900]),
    (Command(Verb.CONCLUDE, (10,), text="好"), ["conclude #10：好", with_record("conclude #10:\n好", Relay())]),
    (Command(Verb.ANSWER, text="a\n```\n> b\n-- \n```"), ["answer: a\n```\n> b\n-- \n```"]),
    (
        Command(Verb.CONCLUDE, text="LoRA wins.\n\nOn two seeds."),
        [
            "conclude: LoRA wins.\r\n\r\n> a quote\r\n\r\nOn two seeds." + tail
            for tail in (
                "",
                "\n\nOn Tue, 3 Mar 2026, bot <\na@b.c> wrote:\nBlocked: x",
                "\n-- \nAlice",
                "\n\nSent from my phone",
                "\n\nFrom: bot\nSent: today",
                "\n在 2026年3月3日，bot 写道：\nx",
            )
        ],
    ),
    (VerdictLine(True, "abc1234"), ["Verdict: pass @ abc1234", "**Verdict:** PASS @`ABC1234` — fine\n\nMore."]),
    (VerdictLine(False, "abc1234"), ["Verdict: changes @ abc1234", "verdict: changes requested @abc1234"]),
    (VerdictLine(True, ""), ["Verdict: pass", "Verdict: pass @ abc12", "Verdict: pass @ abc1234z"]),
    (
        FourLines("which split?", "#3", ("dev", "test", "both"), "1"),
        [QUESTION, QUESTION.replace("\n", "\r\n\r\n"), with_record(QUESTION, Ask()), QUESTION.replace(")", ".")],
    ),
    (
        FourLines("这个对比按规格做不了", "#3", ("改实现", "放宽规格"), "2"),
        ["Blocked：这个对比按规格做不了\nEvidence：#3\nOptions：1）改实现；2）放宽规格\nRecommend：2"],
    ),
    (
        FourLines("a", "", ("b (rank 2) c", "d"), "1"),
        ["Blocked: a\nEvidence:\nOptions: 1) b (rank 2) c 2) d\nRecommend: 1"],
    ),
]


@pytest.mark.parametrize(("body", "said"), [(body, said) for said, bodies in SAID for body in bodies])
def test_what_is_said(body, said):
    assert parse_comment(body) == said


@pytest.mark.parametrize(
    "body",
    [
        *("", "merge conflicts remain", "merged", "merge?", "merge #13?", "do not merge"),
        *(
            "> merge",
            "```\nmerge\n```",
            "    merge",
            "\tmerge",
            "\n    merge",
            "<!--\nmerge\n-->",
            "- merge",
        ),
        *(
            "hold on",
            "release notes are next",
            "release 1.2 is out",
            "continue working on it",
            "publish the paper first",
        ),
        *("option 2 looks risky", "Answer is 42", "answers: none", "acknowledged", "publİsh"),
        *("Verdict: passable", "Verdict: pass/changes @ abc1234", "> Verdict: pass @ abc1234", "Blocked: by CI"),
        "merge" + " " * 600 + "never",
    ],
)
def test_talk(body):
    assert parse_comment(body) is None


@pytest.mark.parametrize(
    ("body", "verb", "problem"),
    [
        ("merge #13 tomorrow", Verb.MERGE, "nothing else"),
        ("merge them please", Verb.MERGE, "nothing else"),
        ("merge https://github.com/a/b/pull/13", Verb.MERGE, "nothing else"),
        ("LGTM, merge #13 tomorrow", Verb.MERGE, "nothing else"),
        ("LGTM, merge it\n\nonce the docs are in", Verb.MERGE, "more text below"),
        ("merge 13", Verb.MERGE, "write #"),
        ("merge #13 @abc", Verb.MERGE, "7 to 40"),
        ("merge #13 abc1234", Verb.MERGE, "7 to 40"),
        ("merge #13 #14 @abc1234", Verb.MERGE, "one PR"),
        ("publish all", Verb.PUBLISH, "nothing else"),
        ("publish #1 #2", Verb.PUBLISH, "one number"),
        ("continue 60 bananas", Verb.CONTINUE, "60 bananas"),
        ("continue -2h", Verb.CONTINUE, "negative"),
        ("continue +2h, 60 GPU hours", Verb.CONTINUE, "mixes"),
        ("continue 60 GPU hours (not yet)", Verb.CONTINUE, "not an amount"),
        ("conclude", Verb.CONCLUDE, "colon"),
        ("conclude #10 LoRA wins", Verb.CONCLUDE, "colon"),
        ("conclude #10:\n> a quote", Verb.CONCLUDE, "no text"),
        ("answer: " + "x" * 10_001, Verb.ANSWER, "over 10,000"),
        ("option b", Verb.OPTION, "number"),
        ("option 2, but smaller", Verb.OPTION, "answer: text"),
    ],
)
def test_near_misses(body, verb, problem):
    said = parse_comment(body)
    assert isinstance(said, NearMiss)
    assert said.verb is verb
    assert problem in said.problem


def test_escaped_text_cannot_add_an_option():
    said = parse_comment(QUESTION.replace("dev", inline("dev 2) or 3) not")))
    assert [unescape(option) for option in said.options] == ["dev 2) or 3) not", "test", "both"]


def test_the_loops_verdicts_are_known_whichever_release_wrote_them():
    head = "a" * 40
    by_loop = VerdictLine(True, head, by_loop=True)
    assert parse_comment(verdict(True, head, "codex", "")) == by_loop
    assert parse_comment(f"Verdict: pass @ {head}\n\nA fresh review by codex.") == by_loop
