"""When a hosted agent is mentioned."""

import pytest
from msgspec.structs import replace

from supervisor.model.records import Question, Topic
from supervisor.model.snapshot import CheckState, Link
from tests.rules.posted import blocker, carried_out, ours, published, said, seen, shown
from tests.rules.records import CHANGES
from tests.rules.worlds import CONFIG, GREEN, event

HOSTED = replace(CONFIG, agents=("other", "agent"), mentions={"other": "@other", "agent": "@helper"})
RED = replace(GREEN, outcome=CheckState.FAILURE)
RUNNING = replace(GREEN, id="2", name="lint", outcome=CheckState.PENDING)
BOTH_CHECKS = replace(HOSTED, required_checks=("test", "lint"))
TAMPERED = (event("COMMENT_DELETED", "agent", 40, "owner"),)


def mentions(*threads, config=HOSTED):
    return [
        each for each in seen(*threads, config=config).announcements if each.mention or "mention" in each.record.key
    ]


def answered(at, thread=1):
    return blocker(at, thread), carried_out("option", at + 2, thread, thread, answers=(at,))


@pytest.mark.parametrize(("author", "words"), [("agent", ["@helper"]), ("owner", [])])
def test_only_the_agent_that_pushed_is_mentioned(author, words):
    assert [each.mention for each in mentions(published(), shown(author=author, checks=(RED,)))] == words


@pytest.mark.parametrize(("comments", "count"), [((), 0), ((said(CHANGES, 20, "reviewer", 2),), 1)])
def test_red_ci_waits_for_the_other_checks_and_an_objection_does_not(comments, count):
    assert len(mentions(published(), shown(*comments, checks=(RED, RUNNING)), config=BOTH_CHECKS)) == count


@pytest.mark.parametrize("more", [{"checks": (RED,)}, {}], ids=["red", "answered"])
@pytest.mark.parametrize(
    ("task", "pull"),
    [
        ({"body": "Goal: y\nScope: **"}, {}),
        ({"open": False}, {}),
        ({"pulls": (Link(3, False, merged_at=50),)}, {}),
        ({}, {"events": TAMPERED}),
        ({}, {"open": False}),
    ],
    ids=["task-changed", "task-closed", "task-delivered", "tampered", "closed"],
)
def test_no_agent_is_woken_for_work_that_must_not_go_on(task, pull, more):
    assert mentions(published(*answered(20), **task), shown(**pull, **more)) == []


@pytest.mark.parametrize("more", [{"checks": (RED,)}, {}], ids=["red", "answered"])
@pytest.mark.parametrize("stop", [blocker(15, 2), said("hold", 15, thread=2)], ids=["question", "hold"])
def test_a_question_or_a_hold_on_the_pr_keeps_its_agent_waiting(stop, more):
    assert mentions(published(*answered(20)), shown(stop, **more)) == []


def test_the_newest_answer_is_passed_on_from_the_pr_too():
    found = mentions(published(*answered(20)), shown(*answered(30, 2)))
    assert [each.record.key for each in found] == ["mention:32"]


def test_an_answer_to_the_supervisor_does_not_hide_the_answer_to_the_agent():
    own = ours(Question("q", Topic.FAILURE), 30), carried_out("option", 32, answers=(30,))
    assert [each.record.key for each in mentions(published(*answered(20), *own), shown())] == ["mention:22"]


def test_an_answer_from_the_second_of_the_pr_is_passed_on():
    assert len(mentions(published(*answered(6)), shown(at=8))) == 1


def test_an_agent_that_has_written_since_the_answer_is_not_woken():
    assert mentions(published(*answered(20)), shown(said("On it", 30, "agent", 2))) == []
