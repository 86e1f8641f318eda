"""Replies as people write them, and the hints for those that decide nothing."""

import pytest

from tests.lab import CONFIG
from tests.scenarios.steps import as_an_older_release_wrote

QUESTION = "Blocked: which format?\nEvidence: #1\nOptions:\n- JSON\n- CSV\nRecommend: JSON"
LONG_YES = "Thanks for handling the edge cases around the empty separator, it reads well now. Go ahead and ship it."


def requested(lab):
    task = lab.agent.task()
    lab.sweep()
    return task


def silence(lab, thread, words, by=None):
    before = thread.replies
    (by or lab.owner).comment(thread, words)
    lab.sweep()
    return thread.replies == before


@pytest.mark.parametrize("words", ["yes, publish", "1"])
def test_a_first_reply_in_a_persons_own_words_acts(lab, words):
    task = requested(lab)
    assert lab.say(task, words).startswith("Decision: publish")


@pytest.mark.parametrize("words", ["stop", "ok"])
def test_words_under_a_question_about_late_work_get_a_hint(lab, words):
    task = lab.agent.pull(lab.publish(lab.owner.task())).task
    lab.sweep()
    lab.tick(2 * 24 * 3600)
    lab.sweep()
    assert "an option's number" in lab.say(task, words)
    assert silence(lab, task, "let me think")
    assert lab.say(task, "2").startswith("Decision: option 2")


def test_each_assent_gets_one_hint_and_other_words_one_for_the_question(lab):
    task = requested(lab)
    assert silence(lab, task, "What does this cost?")
    assert silence(lab, task, "lgtm", by=lab.agent)
    assert "reply `publish`" in lab.say(task, "fine, get on with it")
    assert silence(lab, task, "I will look tonight")
    assert "reply `publish`" in lab.say(task, "👍")
    assert not task.published


def test_with_no_question_open_a_number_and_an_assent_are_talk(lab):
    task = lab.publish(lab.owner.task())
    for words in ("2", "lgtm", "release it", "结论：还不清楚"):
        assert silence(lab, task, words)


def test_an_assent_on_a_ready_pr_gets_a_hint_and_merge_it_merges(lab):
    pull = lab.ready_pull()
    assert f"reply `merge #{pull}`" in lab.say(pull, "LGTM")
    assert not pull.merged
    lab.say(pull, "LGTM, merge it")
    assert pull.merged


@pytest.mark.parametrize("words", ["ACK", "ACK 1a2b3c4", "LGTM 🦉"])
def test_a_reviewers_habitual_yes_gets_a_hint(lab, words):
    task, pull = requested(lab), lab.ready_pull()
    assert "reply `publish`" in lab.say(task, words)
    assert f"reply `merge #{pull}`" in lab.say(pull, words)
    assert not (task.published or pull.merged)


def test_a_long_assent_gets_a_hint_wherever_a_short_one_does(lab):
    task, pull = requested(lab), lab.ready_pull()
    assert "reply `publish`" in lab.say(task, "let me think")
    assert "reply `publish`" in lab.say(task, LONG_YES)
    assert silence(lab, pull, f"{LONG_YES} But what about tabs?")
    for words in (LONG_YES, f"@agent {LONG_YES}"):
        assert f"reply `merge #{pull}`" in lab.say(pull, words)
    assert not (task.published or pull.merged)


def test_a_reviews_body_gets_the_hints_of_a_comment(lab):
    pull = lab.ready_pull()
    lab.reviewer.review(pull, "COMMENT", "don't merge yet")
    lab.owner.review(pull, "COMMENT", "The second loop is the slow one.")
    lab.sweep()
    assert pull.replies == []
    for event, words in (("COMMENT", "don't merge yet"), ("COMMENT", "hold off"), ("APPROVE", "LGTM")):
        lab.owner.review(pull, event, words)
        lab.sweep()
    lab.owner.review(pull, "REQUEST_CHANGES", "Looks good")
    lab.sweep()
    plea, assent = pull.replies
    assert ("reply `hold`" in plea, f"reply `merge #{pull}`" in assent, pull.merged) == (True, True, False)


def test_a_review_or_a_long_assent_from_before_an_upgrade_gets_no_hint(lab):
    pull = lab.ready_pull()
    as_an_older_release_wrote(lab, pull.task)
    for words in ("LGTM", "don't merge yet"):
        lab.owner.review(pull, "COMMENT", words)
    assert silence(lab, pull, LONG_YES)


@pytest.mark.parametrize("words", ["1", "lgtm"])
def test_a_reply_to_a_deleted_request_gets_a_hint_and_does_not_act(lab, words):
    task = requested(lab)
    lab.owner.delete_comment(task.comments[-1])
    assert "reply `publish`" in lab.say(task, words)
    assert (task.published, len(task.questions)) == (False, 1)
    assert lab.say(task, "1").startswith("Decision: publish")


def test_a_reply_from_before_any_request_gets_no_hint(lab):
    task = lab.agent.task()
    assert silence(lab, task, "lgtm")
    lab.owner.delete_comment(task.comments[-1])
    lab.sweep()
    assert task.replies == []


def test_words_to_whoever_asked_get_a_hint_and_words_to_others_none(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.comment(task, QUESTION)
    lab.sweep()
    assert silence(lab, task, "cc @mira")
    assert silence(lab, task, "@agent-smith yes")
    assert "`answer: <your answer>`" in lab.say(task, "@agent yes")


def test_a_yes_that_names_somebody_gets_a_hint_on_a_ready_pr(lab):
    pull = lab.ready_pull()
    assert silence(lab, pull, "@mira have a look")
    for words in ("@agent looks good", "@agent merge it"):
        assert f"reply `merge #{pull}`" in lab.say(pull, words)
    assert not pull.merged


def test_do_not_merge_is_told_of_hold_once_and_holds_nothing(lab):
    pull = lab.ready_pull(merge="agent")
    assert silence(lab, pull, "don't merge yet", by=lab.agent)
    assert silence(lab, pull, "Rename it.\n\n> don't merge yet")
    for thread, words in ((pull, "don't merge yet"), (pull.task, "先别合并")):
        assert "reply `hold`" in lab.say(thread, words)
        assert silence(lab, thread, "hold off")
    assert pull.gate == "success"


def test_do_not_merge_gets_no_hint_under_a_hold_or_after_its_release(lab):
    pull = lab.ready_pull(merge="agent")
    lab.say(pull.task, "hold")
    assert silence(lab, pull, "do not merge")
    lab.say(pull.task, "release")
    assert pull.replies == []


def test_do_not_merge_from_before_an_upgrade_gets_no_hint(lab):
    pull = lab.ready_pull(merge="agent")
    as_an_older_release_wrote(lab, pull.task)
    assert silence(lab, pull, "do not merge")


def test_merge_it_between_people_on_an_ungated_pr_is_talk(lab):
    pull = lab.reviewer.pull()
    lab.sweep()
    assert silence(lab, pull, "LGTM, merge it")


def test_a_reply_from_before_an_upgrade_does_not_act(lab):
    task = requested(lab)
    as_an_older_release_wrote(lab, task)
    assert "say it again" in lab.say(task, "1")
    assert not task.published
    assert lab.say(task, "1").startswith("Decision: publish")


def test_what_the_release_passed_over_gets_no_reply(lab):
    task = lab.owner.task()
    lab.owner.comment(task, "publish")
    lab.owner.comment(task, "暂停")
    lab.agent.comment(task, QUESTION)
    lab.actions.comment(task, 'Hint\n\n<!-- supervisor:v1 {"type":"refusal","key":"1","choice":"merge"} -->')
    lab.sweep()
    assert (len(task.replies), task.reasons) == (2, ["ready"])


@pytest.mark.parametrize(
    "words",
    [
        "Fine by us\n\nOn Tue, 1 Dec 2026, bot <a@b.c> wrote:\n> Blocked: #1 is new. Shall it start?",
        "Yes, that is just what we talked about on Monday, so get it going",
    ],
    ids=["mail", "long"],
)
def test_a_yes_by_mail_or_in_many_words_gets_a_hint(lab, words):
    assert "reply `publish`" in lab.say(requested(lab), words)


def test_four_lines_with_a_list_are_a_blocker_that_a_number_answers(lab):
    task = lab.agent.task()
    lab.owner.comment(task, "publish")
    lab.agent.label(task, "needs-decision")
    lab.agent.comment(task, QUESTION)
    lab.sweep()
    assert (task.needs_decision, task.reasons) == (True, ["question_open"])
    assert "`answer: <your answer>`" in lab.say(task, "We only ever load these files into a spreadsheet, so CSV.")
    assert "chose “CSV”" in lab.say(task, "2")
    assert task.reasons == ["ready"]


def test_a_bare_number_that_starts_another_option_is_asked_about(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.comment(task, "Blocked: how many?\nEvidence: #1\nOptions: 2 GPUs; 4 GPUs\nRecommend: 2 GPUs")
    lab.sweep()
    assert "`option 1`, `option 2`" in lab.say(task, "2")
    assert "chose “2 GPUs”" in lab.say(task, "1")


def test_the_label_with_no_question_gets_one_hint_and_stays_until_one_is_answered(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.label(task, "needs-decision")
    lab.agent.comment(task, "Which format do you want?")
    lab.sweep()
    assert (task.needs_decision, ["no question" in each for each in task.notices]) == (True, [True])
    lab.agent.comment(task, QUESTION)
    lab.say(task, "1")
    assert (task.needs_decision, len(task.notices)) == (False, 1)


def test_an_approvers_task_in_prose_gets_one_hint_unless_it_is_older_than_the_config(lab):
    old = lab.owner.issue("code", body="The parser is slow.")
    lab.configure(f"{CONFIG}language: en\n")
    new, foreign = (person.issue("code", body="The parser is slow.") for person in (lab.owner, lab.outsider))
    lab.sweep()
    assert [len(each.comments) for each in (old, new, foreign)] == [0, 1, 0]
    assert "Scope:" in new.notices[0]


def test_release_it_as_talk_does_not_lift_a_later_hold(lab):
    task = lab.publish(lab.owner.task())
    assert silence(lab, task, "ok, release it")
    lab.owner.comment(task, "hold")
    lab.sweep()
    assert [each.split()[1] for each in task.replies] == ["publish", "hold"]
    assert lab.say(task, "ok, release it").startswith("Decision: release")


def test_what_was_talk_does_not_act_once_its_author_is_an_approver(lab):
    lab.configure(f"{CONFIG}approval_merges: true\n")
    by_word, by_tap = lab.ready_pull(), lab.ready_pull()
    assert silence(lab, by_word, "LGTM, merge it", by=lab.reviewer)
    lab.reviewer.review(by_tap)
    lab.sweep()
    lab.configure(f"{CONFIG.replace('[owner]', '[owner, reviewer]')}approval_merges: true\n")
    lab.sweep()
    assert [(each.merged, "say it again" in each.last_reply) for each in (by_word, by_tap)] == [(False, True)] * 2


def test_what_was_talk_on_a_closed_pr_does_not_act_once_it_is_reopened(lab):
    pull = lab.ready_pull()
    lab.agent.close(pull)
    assert silence(lab, pull, "ok, merge it")
    lab.agent.reopen(pull)
    lab.sweep()
    assert (pull.merged, "say it again" in pull.last_reply) == (False, True)


def test_a_number_that_may_answer_somebody_else_is_asked_about(lab):
    task = requested(lab)
    lab.reviewer.comment(task, "How many seeds did you have in mind?")
    assert "`option 1`" in lab.say(task, "1")
    assert not task.published
    assert lab.say(task, "1").startswith("Decision: publish")


def test_a_finding_in_chinese_concludes_only_a_study_whose_work_is_done(lab):
    study = lab.owner.issue("study", Question="Does it help?")
    task = lab.owner.task(study)
    lab.publish(study)
    assert "still open" in lab.say(study, "结论：目前看 LoRA 更好，继续跑")
    assert study.open
    lab.owner.close(task)
    lab.say(study, "结论：LoRA 更好")
    assert not study.open


@pytest.mark.parametrize("words", ["2", "go ahead"])
def test_a_reply_on_a_pr_is_sent_to_its_tasks_question(lab, words):
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    lab.agent.cli("ask", pull.task, "Which?", "--option", "JSON", "--option", "CSV")
    lab.sweep()
    assert f"question is on #{pull.task}" in lab.say(pull, words)


def test_an_assent_on_a_task_is_sent_to_its_plans_request(lab):
    task = lab.agent.task(plan := lab.agent.issue("plan", Goal="Tidy up"))
    lab.sweep()
    assert f"question is on #{plan}" in lab.say(task, "lgtm")


@pytest.mark.parametrize("words", ["2", "option 2"])
def test_a_number_on_a_pr_answers_its_own_question_before_its_tasks(lab, words):
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    for thread in (pull.task, pull):
        lab.agent.comment(thread, "Blocked: which?\nEvidence: none\nOptions: JSON; CSV\nRecommend: JSON")
    lab.sweep()
    assert lab.say(pull, words).startswith("Decision")


def blocked(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.comment(task, QUESTION)
    lab.sweep()
    return task


def test_a_reply_above_an_unknown_signature_is_told_the_words_that_work(lab):
    signature = "\n\nAnna Öz\nPhD student, Computer Science\nUniversity of Tartu"
    assert "reply `publish`" in lab.say(requested(lab), f"jah{signature}")
    task = blocked(lab)
    hint = lab.say(task, f"2{signature}")
    assert ("option 2" in hint, "option 1" in hint) == (True, False)
    assert lab.say(task, f"option 2{signature}").startswith("Decision: option 2")


def test_a_second_number_is_told_that_it_came_too_late(lab):
    task = blocked(lab)
    lab.say(task, "1")
    assert "o question" in lab.say(task, "2")
    assert silence(lab, task, "2")


def test_an_answer_below_a_quote_gets_a_hint_only_under_a_question(lab):
    task = blocked(lab)
    assert "`answer: <your answer>`" in lab.say(task, "> which format?\n\nanswer: JSON")
    lab.say(task, "answer: JSON")
    assert silence(lab, task, "> why?\n\nAnswer: it is smaller")


def test_a_misplaced_stop_is_told_its_own_word_and_never_merge(lab):
    pull = lab.ready_pull()
    for words, word in (
        ("> x = 1\n\nchanges: rename x", "`changes:"),
        ("`hold`", "`hold`"),
        ("> ok\n\nhold", "`hold`"),
    ):
        hint = lab.say(pull, words)
        assert (word in hint, "merge" in hint) == (True, False)


@pytest.mark.parametrize("words", ["LGTM, release it", "结论：可以", "1\n\nnice"])
def test_an_approval_whose_words_are_no_command_here_gets_a_hint(lab, words):
    lab.configure(CONFIG + "approval_merges: true\n")
    pull = lab.ready_pull()
    lab.owner.review(pull, body=words)
    lab.sweep()
    assert (pull.merged, f"reply `merge #{pull}`" in pull.last_reply) == (False, True)
