"""Words that may have been talk between people."""

import math

import pytest

from supervisor.model.facts import ConfiguredAt
from supervisor.model.forms import Kind
from supervisor.model.line_threads import LineComment, LineThread, LineThreads
from supervisor.model.records import Approval
from tests.rules.posted import (
    ONE_TAP,
    blocker,
    carried_out,
    heard,
    one_tap,
    published,
    refused,
    reviewed,
    said,
    shown,
)
from tests.rules.worlds import event, issue

STUDY = (Approval(5, Kind.STUDY, {"Question": "q"}),)


@pytest.mark.parametrize(
    ("others", "reply"),
    [
        ((), "merge"),
        ((("owner", 15), ("reviewer", 20)), "merge"),
        ((("reviewer", 15), ("owner", 20)), "refused: near_miss"),
    ],
)
def test_only_its_own_comments_on_lines_put_an_approval_in_doubt(others, reply):
    lines = LineThread(2, "src/a", 1, "", tuple(LineComment(by, at, "Why?") for by, at in others))
    pull = one_tap(reviewed("", 20, "APPROVED"), may_have_line_threads=True)
    facts = {LineThreads(2, 1000): (lines,) if others else ()}
    assert heard(published(), pull, config=ONE_TAP, facts=facts) == reply


@pytest.mark.parametrize(
    ("configured", "reply"),
    [(19, "merge"), (21, "refused: before_upgrade"), (1000, "refused: before_upgrade"), (math.inf, "merge")],
)
def test_pleasantries_from_before_the_config_changed_are_asked_for_again(configured, reply):
    pull = shown(said("LGTM, merge it", 20, thread=2))
    assert heard(published(), pull, facts={ConfiguredAt(""): configured}) == reply


@pytest.mark.parametrize(
    ("between", "after", "reply"),
    [
        ((said("How many seeds?", 20, "reviewer"),), (blocker(40),), "refused: ambiguous"),
        ((said("How many seeds?", 20),), (), "option"),
        ((said("How many seeds?", 20, "reviewer"), refused("option", 25)), (), "option"),
    ],
    ids=["asked-again-later", "own-question", "already-told"],
)
def test_a_number_is_in_doubt_only_below_somebody_elses_question(between, after, reply):
    assert heard(published(blocker(10), *between, said("1", 30), *after)) == reply


def test_pleasantries_that_name_an_issue_act_from_another():
    words = said("hold #2", 14), carried_out("hold", 14, 2), said("ok, release #2", 20)
    assert heard(published(*words), shown()).endswith("release")


def test_pleasantries_that_name_a_study_conclude_it_though_work_is_open():
    study = issue(5, "study", "Question: q", comments=(carried_out("publish", 3, 5, 5, published=STUDY),))
    assert heard(study, published(said("结论 #5：LoRA 更好", 20), parent=5)) == "conclude"


def test_release_it_is_talk_where_only_something_else_is_held():
    assert heard(published(said("hold #2", 14), carried_out("hold", 14, 2), said("release it", 20)), shown()) == ""


def test_release_it_lifts_a_hold_of_the_same_second():
    assert heard(published(said("hold", 14), carried_out("hold", 14), said("release it", 14, place=20))) == "release"


def study_with(words, *open_tasks):
    comments = carried_out("publish", 3, 5, 5, published=STUDY), said(words, 20, thread=5)
    tasks = (issue(number, parent=5, open=is_open) for number, is_open in enumerate(open_tasks, 6))
    return issue(5, "study", "Question: q", comments=comments), *tasks


@pytest.mark.parametrize(("open_tasks", "reply"), [((), "conclude"), ((False, True), "refused: near_miss")])
def test_a_finding_in_chinese_waits_for_every_sub_issue(open_tasks, reply):
    assert heard(*study_with("结论：LoRA 更好", *open_tasks)) == reply


def test_open_sub_issues_put_no_other_words_in_doubt():
    assert heard(*study_with("yes, publish", True)) == "publish"


def test_a_number_sent_with_the_reopen_button_acts():
    task = published(blocker(10), said("1", 20), events=(event("REOPENED", "owner", 20),))
    assert heard(task) == "option"
