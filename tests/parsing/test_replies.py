"""Replies as people write them. The expected readings are model-labelled."""

import pytest
from msgspec.structs import replace

from supervisor.model.commands import Assent, Command, FourLines, NearMiss, Verb
from supervisor.parsing.commands import parse_comment, says_yes_at_length
from supervisor.parsing.pleasantries import asks_not_to_merge, puts_off_merge

MEANS = {
    "publish": [
        *("yes, publish", "Yes publish.", "publish it", "Publish, thanks!", "publish please", "**publish**"),
        *("\u200epublish", "publish\u200e", "\u2066publish\u2069", "\u200e\npublish", "👍🏽 publish", "publish 🚀"),
        *("Looks good to me — publish", "Sure, go ahead and publish this", "OK. Publish it, thank you"),
        *("Thanks!\n\npublish", "yes, publish\n\nSent from my iPhone", "approve it\n\n> Blocked: #1 is new"),
        *("发布", "好的，发布吧", "可以发布", "请发布。", "發佈", "批准", "同意，publish", "publish ❤️", ":+1: publish"),
        *("Hi,\n\nyes, publish.\n\nBest,\nAnna Öz\n\nOn Tue, Dec 1, 2026 at 3:04 PM bot <a@b.c> wrote:\n> Blocked: x",),
        *("发布\n\n发件人: bot\n发送时间: 9:00", '发布\n\nAt 2026-01-05 09:00:00, "bot" <a@b.c> wrote:\n\nBlocked: x'),
        *("yes, publish\n\nOn 5 Jan bot wrote:\n> Blocked: not yet\n>\n\n-- \nAnna Öz\nPhD student", "行吧，发布"),
        *("发布~", "发布&nbsp;\n\n\n------------------&nbsp;原始邮件&nbsp;------------------\n发件人: bot"),
    ],
    "merge": [
        *("merge it", "LGTM, merge", "lgtm merge it", "Great work! Merge it please.", "merge this PR", "merge now"),
        *("you can merge", "Let’s merge it :)", "+1, merge", "合并", "没问题，合并吧！", "合併", "Thanks.\r\nmerge"),
        *("ok合并", "看起来不错，合并吧", "合并这个PR", "合并\n\n获取 Outlook for iOS", "合并\n\n從我的iPhone傳送"),
    ],
    "merge #13": ["LGTM, merge #13", "merge PR #13", "merge #13, thanks", "合并 ＃１３", "合并#13"],
    "merge #13 @abc1234": ["yes, merge #13 @abc1234 please"],
    "continue": ["yes, continue", "continue please", "继续", "好，继续吧"],
    "continue 60 GPU hours": ["Sure, continue 60 GPU hours, thanks", "继续 60"],
    "continue +1": ["continue +1, thanks", "yes continue +1"],
    "conclude: LoRA 更好": ["结论：LoRA 更好", "好的，结论: LoRA 更好", "\u200econclude: LoRA 更好"],
    "answer: use dev, thanks": ["Thanks, answer: use dev, thanks"],
    "option 2": [
        *("2", "2.", "2)", "(2)", "２", "2️⃣", "②", "2, please", "ok, 2", "option 2 please", "2\n\n> Options: 1) a"),
        *(
            "Go with 2",
            "let's go with option 2",
            "I'll take option 2, thanks",
            "选项2",
            "我选2",
            "选项二",
            "就方案 2 吧",
        ),
        *("2\nSent from Yahoo Mail for iPhone", "2\n\nThanks,\nAnna", "2\n\n---- 回复的原邮件 ----\n| 发件人 | bot |"),
    ],
    "hold": ["hold it", "hold please", "暂停"],
}


@pytest.mark.parametrize(("body", "plain"), [(body, plain) for plain, bodies in MEANS.items() for body in bodies])
def test_a_command_among_pleasantries(body, plain):
    assert parse_comment(body) == replace(parse_comment(plain), friendly=True)


@pytest.mark.parametrize(
    "body",
    [
        *(
            "don't merge",
            "please don't merge it",
            "no, merge",
            "not ok, merge",
            "yes, but don't publish",
            "never merge",
        ),
        *("merge it?", "ok to merge?", "yes? merge", "can we merge it", "merge it later", "merge it, not", "merge..."),
        *("lgtm but merge after #12", "LGTM, merge when CI is green", "merge it once it passes", "I'll merge it"),
        *("Merging, thanks!", "Thanks, merged", "nice merge", "Great release!", "merge looks good", "publish ok"),
        *("merge 👎", "👎 merge", "merge it 🤔", "❌ merge", "~~merge~~", "~~merge it~~", '"merge it"', "- merge it"),
        *(
            "`merge it`",
            "yes, `merge`",
            "> yes, merge",
            "> Ready?\nmerge it",
            "Thanks\n> Ready?\nmerge",
            "ok\n\n    merge",
        ),
        *("Thanks\n```\nmerge\n```", "<!-- merge it -->", "Not yet.\nmerge", "merge it\nNOT before Monday"),
        *(
            "just 1",
            "so, 2",
            "don't go with 2",
            "go with 2?",
            "不选2",
            "选2吗",
            "take 2 days",
            "不错，但先别合并",
            "就不合并",
        ),
        *("merge it\n\nThanks,\nBut Not Today", "merge it\nThanks\nafter review", "合并\n谢谢\n先别", "1\nBest\n2"),
        *("Then merge", "and then publish.", "Hi, please approve this", "请批准", "请确认合并", "麻烦同意发布", "行 3"),
        *("merge it\n\nThanks\nOnce Green", "merge it\n--\nbut not yet", "yes, merge\n—\nafter Bob looks"),
        *("publish it\n\nOn 5 Jan bot wrote:\n> Blocked: x\n\nbut only after the review", "结论：是什么？"),
        *("Hi, answer: is it JSON?", "Looks good. Changes: none", "Changes: LGTM"),
        *("pub\u200blish", "merge #1\u200b3", "yes, merge\n\n(just kidding)", "ready to merge", "continue, +1"),
        *(
            "不要合并",
            "先别合并",
            "不可以合并",
            "可以合并吗",
            "合并？",
            "合并了",
            "合并冲突",
            "暂不发布",
            "继续观察",
            "发布前再看看",
        ),
        *(
            "-1",
            "+1",
            "#1",
            "1?",
            "1 or 2",
            "1.5",
            "12",
            "0",
            "1. fix the typo",
            "1\n2",
            "not 1",
            "2\n\nbut smaller",
            "`1`",
        ),
    ],
)
def test_what_never_acts(body):
    assert not isinstance(parse_comment(body), Command)


@pytest.mark.parametrize(
    "body",
    [
        *("lgtm", "LGTM!", "go ahead", "👍", "👍🏻", ":+1:", "+1", "yes", "Yes please", "ok", "Approved", "Ship it 🚀"),
        *(
            "Decision: yes",
            "`publish`",
            "yes, `merge #13`",
            "“publish”",
            "Sounds good, thanks!",
            "do it",
            "ok to merge",
        ),
        *("@github-actions publish", "「发布」", "LGTM\n\nBest,\nAnna", "收到", "通过", "批准合并"),
        *("LGTM 🦉", "/lgtm", "Agree.", "Okay by me", "Seems fine", "utACK", "Tested ACK 1a2b3c4", "LGTM, thanks Mira"),
        *("Looks good! Thanks for the tidy-up.", "Slow week, sorry.\nSounds great.", "The changes look fine to me"),
        *("Neat fix. This can be merged.", "Ready for merge", "Lets merge this", "yep, handy as it is, let's merge"),
        *("当然可以，多谢啦", "Green again. Good to go."),
        *("merge when green", "Merge away!", "LGTM, merge it after #12"),
        *("好的", "可以", "同意", "可以合并了", "> Recommend: option 1\n\npublish", "> Recommend: option 1\n\nyes"),
    ],
)
def test_a_bare_assent(body):
    assert parse_comment(body) == Assent()


@pytest.mark.parametrize(
    "body",
    [
        *("Thanks!", "no", "yes?", "lgtm, but rename it", "yesterday", "> yes", "👎", ":)", "~", "NACK", "Disagree."),
        *("LGTM modulo the name", "Looks good, two nits", "Is it ready for merge?", "This is not ready to merge"),
        *("@mira looks good", "Rebased after the merge of #12", "Agree with Mira", "```\nlgtm\n```"),
    ],
)
def test_what_is_no_assent(body):
    assert (parse_comment(body), says_yes_at_length(body)) == (None, False)


STORY = "I ran it on the big export, which did not load before, and the totals match the ledger."


@pytest.mark.parametrize(
    "words",
    [
        *("Go ahead and ship it.", "Thanks for working through my comments, LGTM!", "Then it can be merged."),
        *("Everything still seems fine to me 👍", "So I'm happy with this change.", "Let's get it in.", "+1 from me"),
    ],
)
def test_a_yes_in_a_longer_text(words):
    for body in (f"{STORY} {words}", f"{words}\n\n{STORY}"):
        assert (says_yes_at_length(body), isinstance(parse_comment(body), Command)) == (True, False)


@pytest.mark.parametrize(
    "words",
    [
        *("It looks good on Linux.", "Looks good. Is it slower?", "Looks good. Please add a test.", "Don't go ahead."),
        *("LGTM. Thanks for the fix but it needs a test.", "If Mira agrees, go ahead.", "Looks fine. Hold off."),
        *(
            'Mira wrote "fine, go ahead, thanks".',
            "\n> LGTM",
            "\n```\nlgtm\n```",
            "\n\n    ship it",
            "`ok, ship it, x`",
        ),
    ],
)
def test_a_longer_text_that_is_no_yes(words):
    assert not says_yes_at_length(f"{STORY} {words}")


@pytest.mark.parametrize(
    "options",
    [
        *(" JSON; CSV", " A) JSON B) CSV", " (a) JSON, (b) CSV", " A. JSON B. CSV", " JSON or CSV", " JSON, CSV"),
        *(" JSON | CSV", " JSON / CSV", " Option 1: JSON; Option 2: CSV", " **A)** JSON **B)** CSV", "JSON；CSV"),
        *("\n- JSON\n- CSV", "\n\n1. JSON\n2. CSV\n", "\n  A) JSON\n  B) CSV", " 1) JSON\n2) CSV", "\nJSON\nCSV"),
        *("\n- [ ] JSON\n- [ ] CSV", "\n* **A)** JSON\n* **B)** CSV", " one of\n- JSON\n- CSV"),
        *("\nThere are two ways:\nJSON\nCSV", "\nJSON\n---\nCSV", "\n### JSON\n### CSV"),
        *("\n| # | Format |\n|---|---|\n| 1 | JSON |\n| 2 | CSV |", "\nFormat |\n:-- |\nJSON |\nCSV |"),
        *("\n**Option A**\nJSON\n**Option B**\nCSV", "\nOption 1 - JSON\nOption 2 - CSV"),
        *("\n#### Pick one\n1. JSON\n2. CSV", "\n#### Pick one\nFormat |\n:-- |\nJSON |\nCSV |"),
    ],
)
def test_options_however_they_are_written(options):
    said = parse_comment(f"Blocked: which format?\nEvidence: #3\nOptions:{options}\nRecommend: JSON")
    assert said == FourLines("which format?", "#3", ("JSON", "CSV"), "JSON", since=2)


@pytest.mark.parametrize(
    ("options", "read"),
    [
        ("\n**Option 1**: keep\nsafe\n**Option 2**: drop\nrisky", ("keep safe", "drop risky")),
        ("\n### Option 1: keep\n- safe\n### Option 2: drop", ("keep - safe", "drop")),
        ("\nOption A: keep\n1. copy\n2. test\nOption B: drop", ("keep 1. copy 2. test", "drop")),
        ("\n| Way | Risk |\n|-|-|\n| keep | low |\n| drop | high |", ("keep: low", "drop: high")),
        ("\n1. keep\n2. drop\n\n| Cost |\n|-|\n| low |", ("keep", "drop | Cost | | low |")),
        (" 1) JSON 2) CSV\n3) TSV", ("JSON", "CSV", "TSV")),
        (" 1,000 or 10,000", ("1,000", "10,000")),
        (" 16,32,64", ("16", "32", "64")),
    ],
)
def test_an_options_number_is_the_one_that_the_person_sees(options, read):
    assert parse_comment(f"Blocked: which?\nEvidence: #3\nOptions:{options}\nRecommend: 1").options == read


QUESTION = "Blocked: which?\nEvidence: #3\nOptions: JSON; CSV\nRecommend: 1"


@pytest.mark.parametrize(
    "body",
    [
        *(f"@ann {QUESTION}", f"I need a decision.\n\n{QUESTION}", QUESTION.replace("Options", "Options (pick one)")),
        f"> No format is given\n\n{QUESTION}",
        QUESTION.replace("Options: JSON; CSV", "Option 1: JSON\nOption 2: CSV"),
    ],
)
def test_a_question_with_other_words_around_its_parts(body):
    assert parse_comment(body) == FourLines("which?", "#3", ("JSON", "CSV"), "1", since=2)


def test_evidence_may_speak_of_the_options():
    said = parse_comment(QUESTION.replace("#3", "\nOption A: slow\nOption B: fast"))
    assert (said.evidence, said.options) == ("Option A: slow Option B: fast", ("JSON", "CSV"))


def test_a_question_needs_an_option():
    assert parse_comment(QUESTION.replace("JSON; CSV", "\n---")) is None


@pytest.mark.parametrize(
    "above",
    ["Write this:\n```", "Write this:\n<pre>", "Hm.\n\nFrom: GitHub\nSent: today\n", "It said:\n> ", "> Ask so"],
)
def test_a_question_in_code_a_quote_or_a_mails_tail_is_none(above):
    assert parse_comment(f"{above}\n{QUESTION}".replace("> \n", "> ")) is None


@pytest.mark.parametrize(
    "words", ["@agent changes: rename x", "Changes requested: rename x", "Request changes: rename x"]
)
def test_an_objection_in_other_words(words):
    assert parse_comment(words) == Command(Verb.CHANGES, text="rename x", friendly=True)


def test_only_a_word_that_stops_work_may_follow_a_name():
    assert parse_comment("@agent hold") == Command(Verb.HOLD, friendly=True)
    for words in ("@ann merge", "@ann publish", "@ann release", "@ann answer: yes", "@ann hold on a moment"):
        assert not isinstance(parse_comment(words), Command)


def test_code_below_a_name_is_no_command():
    assert parse_comment("@ann\n\n    changes: [src]") is None


def test_a_condition_below_a_phones_signature_is_still_a_condition():
    assert isinstance(parse_comment("merge it\n\nSent from my iPhone\n\nbut only after the release"), NearMiss)


def test_four_parts_under_headings_with_more_lines_each():
    said = parse_comment(
        "### Blocked\nWhich format?\n\n### Evidence\n- #3\n- #4\n\n"
        "### Options\n1. JSON (fast; big)\n   - needs a schema\n"
        "2. CSV\n3. XML\n4. none\n\n### Recommend\n1\n\nThanks!"
    )
    assert said.options == ("JSON (fast; big) - needs a schema", "CSV", "XML", "none")
    assert (said.blocked, said.evidence, said.recommend) == ("Which format?", "- #3 - #4", "1")


@pytest.mark.parametrize(
    ("text", "puts_off"),
    [
        *((text, True) for text in ("Don’t merge yet", "Fix the typo before merging", "LGTM, merge after #12")),
        *((text, True) for text in ("Please do NOT merge", "可以，但先别合并", "改完再合并", "合并前改一下名字")),
        *((text, True) for text in ("LGTM, but fix the typo", "Approving, pending the GPU run", "Wait for Bob", "DNM")),
        *((text, True) for text in ("Hold off until Monday", "don't land this", "I'll merge it myself", "not yet")),
        *((text, True) for text in ("Good once x is renamed", "Please rename x", "Is this safe?", "No merge")),
        *((text, True) for text in ("LGTM, just fix the typo", "LGTM, blocked on #12", "I'll merge this", "One nit")),
        *(
            (text, True)
            for text in ("Leave it open for Bob", "Merge with the comments addressed", "改一下命名就可以合了")
        ),
        *((text, True) for text in ("The title has to change", "先等等", "等 Bob 看完", "改完就可以合", "别合")),
        *(
            (text, False)
            for text in ("Looks good, please merge", "Nice work, thanks!", "No comments", "没问题，辛苦了")
        ),
        *((text, False) for text in ("", "LGTM", "Not bad. Merging!", "I did not run it", "不错，可以合并")),
    ],
)
def test_what_puts_a_merge_off(text, puts_off):
    assert puts_off_merge(text) is puts_off


@pytest.mark.parametrize(
    "text",
    [
        *("don't merge yet", "Do **not** merge", "please wait before merging", "hold off", "先别合并", "暂不合并"),
        *("LGTM, but dont merge until Monday", "@agent please do not merge this PR", "Let's not merge this today"),
        *("Wait for Mira before you merge", "This isn't ready to merge", "Wait!", "not yet", "DNM"),
        "I think we should hold off on merging",
    ],
)
def test_a_plea_not_to_merge_is_no_command(text):
    assert (asks_not_to_merge(text), parse_comment(text)) == (True, None)


@pytest.mark.parametrize(
    "text",
    [
        *("Don't merge main into this branch", "I did not merge it", "These dicts don't merge well", "不错，可以合并"),
        *("No need to wait before merging", "No merge conflicts", "Wait, that is neat", "Not yet tested on Windows"),
        *("The label is `x: do not merge`", "No reason to hold off", "Do not merge the two loops"),
    ],
)
def test_talk_is_no_plea(text):
    assert not asks_not_to_merge(text)


@pytest.mark.parametrize(
    "below",
    [
        *("\n--\nAnna\nPS: only after the release", "\n\nSent from my iPhone\n\nPS wrong PR", "\nThanks,\nNevermind"),
        *("\n\nOn 5 Jan bot wrote:\n> x\n\nHm.\nActually don't.", f"\n{'_' * 20}\nbut not before Monday"),
        *("\n\nSent from my phone, so don't if CI is red", "\n--\nbut not the confidential part"),
    ],
)
def test_any_postscript_may_take_pleasantries_back(below):
    assert isinstance(parse_comment(f"merge it{below}"), NearMiss)


@pytest.mark.parametrize(
    "below",
    [
        "\n-- \nAnna\nThis mail is confidential.\nIf it is not for you, delete it.",
        f"\n\nGet Outlook for iOS\n{'_' * 32}\nFrom: bot\nSent: Monday\n\nNot ready until then",
        f"\n{'_' * 32}\nVon: bot <***@***.***>\nGesendet: Montag\n\nNot ready until then",
    ],
)
def test_small_print_and_the_answered_mail_are_no_postscript(below):
    assert parse_comment(f"merge it{below}") == Command(Verb.MERGE, friendly=True)


WHO_WROTE = [
    "\n\nDen mån 5 jan. 2026 kl 09:00 skrev bot <\n***@***.***>:\n\n> Blocked: not yet",
    "\n\nпн, 5 янв. 2026 г. в 09:00, bot <a@b.c>:\n> Blocked: x",
    "\n\nIl giorno 5 gen 2026, alle 09:00, bot <a@b.c>\nha scritto:\n\n> Blocked: x",
    "\n2026年1月5日(月) 9:00 bot <a@b.c>:\n\n> Blocked: x",
]
OTHER_MAILS = [
    *(f"{{}}{tail}" for tail in WHO_WROTE),
    *("{}\n\nVon meinem iPhone gesendet", "{}\n\nAnna Öz\nPhD student, Computer Science\nUniversity of Tartu"),
    *("{}Sent from my Galaxy", "{} On Jan 5, 2026 9:00 AM, bot <a@b.c> wrote:Blocked: #1 is new"),
    *("On 1/5/26 09:00, bot wrote:\n> Blocked: x\n\n{}", "Op 05-01-2026 om 09:00 schreef bot <a@b.c>:\n> x\n{}"),
]


@pytest.mark.parametrize("mail", OTHER_MAILS)
@pytest.mark.parametrize("words", ["2", "ok", "yes, publish"])
def test_a_mail_of_another_form_is_heard_and_never_acts(mail, words):
    assert isinstance(parse_comment(mail.format(words)), NearMiss | Assent)


@pytest.mark.parametrize("tail", WHO_WROTE)
def test_an_answer_by_mail_keeps_only_the_persons_words(tail):
    assert parse_comment(f"answer: JSON\nas in 2024{tail}").text == "JSON\nas in 2024"


@pytest.mark.parametrize(
    ("body", "verb"),
    [
        *((body, Verb.HOLD) for body in ("> ready\n\nhold", "`hold`")),
        *((body, Verb.CHANGES) for body in ("> x = 1\n\nchanges: rename x", "**changes:** rename x")),
        ("Hi,\n\nchanges:\n- rename x\n\nBest,\nAnna", Verb.CHANGES),
        *((body, Verb.ANSWER) for body in ("Hi,\n\nanswer: JSON", "`answer: JSON`", "answer: <text>")),
        *((body, Verb.CONCLUDE) for body in ("Thanks!\n\nconclude: A wins", "conclude #3: ‹what you found›")),
    ],
)
def test_a_misplaced_or_unfilled_command_is_a_near_miss_of_its_own_verb(body, verb):
    said = parse_comment(body)
    assert (type(said), said.verb) == (NearMiss, verb)


@pytest.mark.parametrize("body", ["Reply: merge #14", "Yes, merge. Anna"])
def test_a_pasted_or_signed_merge_is_an_assent(body):
    assert parse_comment(body) == Assent()


@pytest.mark.parametrize(
    "text", ["hold until Monday", "Hold on, let me check", "hold - I want a look", "Stop!", "先暂停", "等一下"]
)
def test_a_hold_in_other_words_is_a_plea(text):
    assert (asks_not_to_merge(text), parse_comment(text)) == (True, None)


@pytest.mark.parametrize("text", ["Hold the lock longer", "Stop words are dropped", "等等问题都修了"])
def test_other_uses_of_those_words_are_no_plea(text):
    assert not asks_not_to_merge(text)


@pytest.mark.parametrize(
    "text",
    [
        *("Not now", "No", "NACK", "👎", "@bob PTAL", "Merge at 5pm", "merge on green", "Requires #12", "CI is red"),
        *("Approved by mistake", "Partial review", "Good to go in the next release", "Code freeze", "有问题"),
    ],
)
def test_an_approval_with_these_words_is_no_merge(text):
    assert puts_off_merge(text)


@pytest.mark.parametrize("text", ["Merge at will", "No issues found", "没有问题"])
def test_an_approval_with_these_words_is_a_merge(text):
    assert not puts_off_merge(text)


@pytest.mark.parametrize(
    ("options", "read"),
    [
        *(
            (options, ("JSON", "CSV"))
            for options in (
                *(" (i) JSON (ii) CSV", "\ni) JSON\nii) CSV", " ① JSON ② CSV", " 1️⃣ JSON 2️⃣ CSV", " [1] JSON [2] CSV"),
                *(" 方案一：JSON 方案二：CSV", " 一、JSON 二、CSV", "\nPick one.\n1.JSON\n2.CSV"),
                *("\nI see two.\n① JSON\n② CSV", " Two ways: 1) JSON 2) CSV", " we could (a) JSON, (b) CSV"),
            )
        ),
        (" keep it, but warn, or drop it", ("keep it, but warn", "drop it")),
        (" JSON, which is slow, or CSV", ("JSON, which is slow", "CSV")),
        (" LoRA [1] as is; DoRA [2] tuned", ("LoRA [1] as is", "DoRA [2] tuned")),
        (" keep (a) or drop (b)", ("keep (a)", "drop (b)")),
        ("\nA) keep:\n  i. copy\n  ii. test\nB) drop", ("keep: i. copy ii. test", "drop")),
    ],
)
def test_other_numberings_and_asides_shift_no_option(options, read):
    assert parse_comment(f"Blocked: which?\nEvidence: #3\nOptions:{options}\nRecommend: 1").options == read


@pytest.mark.parametrize("verb", ["answer", "changes", "conclude"])
@pytest.mark.parametrize("below", ["", "\n> Use the second split"])
def test_a_persons_line_with_a_year_and_an_address_stays_in_their_text(verb, below):
    text = "use CSV\nAsk bob@lab.org about the 2025 data:"
    assert parse_comment(f"{verb}: {text}{below}").text == text
