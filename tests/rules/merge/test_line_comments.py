"""An approver's comments on lines keep the agent from merging, and are the work loop's move until it has read them."""

import pytest
from msgspec.structs import replace

from supervisor.model.line_threads import LineComment, LineThread, LineThreads
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import State
from supervisor.model.snapshot import Link, Review
from supervisor.rules.merge import line_comments
from tests.rules.records import claim, turn
from tests.rules.worlds import CONFIG, HEAD, codes, ready, task, world

NOW = 1000
REVIEW = Review(1, "owner", 500, "COMMENTED", HEAD, "url")
REVIEWED = ready(reviews=(REVIEW,), commits=("b" * 40, HEAD))
OWNERS = LineComment("owner", 500, "Why two?")


def on_lines(*comments, number=2):
    return {LineThreads(number, NOW): (LineThread(number, "src/a", 1, "", comments),)}


def unread(*comments, pull=REVIEWED, said=(OWNERS,), obstacles=(), **more):
    found = task(*comments)
    seen = world(found, pull, now=NOW, facts=on_lines(*said), **more)
    return codes(line_comments.unread(seen, found, pull, [Reason(why, 2) for why in obstacles])) == ["lines_unread"]


def test_an_open_comment_names_its_file_and_an_earlier_pr_that_it_is_on():
    earlier = replace(REVIEWED, number=3, open=False)
    facts = on_lines(OWNERS) | on_lines(OWNERS, number=3)
    seen = world(task(pulls=(Link(3, False),)), REVIEWED, earlier, now=NOW, facts=facts)
    (reason,) = line_comments.unresolved(seen, REVIEWED)
    assert sorted(reason.items) == ["src/a", "src/a (#3)"]


def test_a_comment_of_anyone_else_keeps_nothing_from_merging():
    seen = world(task(), REVIEWED, now=NOW, facts=on_lines(replace(OWNERS, author="reviewer")))
    assert line_comments.unresolved(seen, REVIEWED) == []


@pytest.mark.parametrize(
    "pull", [ready(reviews=(replace(REVIEW, author="reviewer"),)), replace(REVIEWED, may_have_line_threads=False)]
)
def test_a_pr_that_can_have_none_costs_no_request(pull):
    seen = world(task(), pull)
    assert line_comments.unresolved(seen, pull) == []
    assert not seen.needs


def test_a_new_comment_is_the_agents_move_only_where_the_work_loop_has_the_pr():
    assert unread(claim())
    assert unread(config=replace(CONFIG, work=replace(CONFIG.work, workers=1)))
    assert not unread()
    assert not unread(claim(), pull=replace(REVIEWED, author="reviewer"))


@pytest.mark.parametrize(
    ("last", "is_unread"),
    [
        (turn("implement", start=499), True),
        (turn("implement", start=500), False),
        (turn("implement", start=600, commit=HEAD), False),
        (turn("implement", start=600, commit="b" * 40), False),
        (turn("implement", start=600, commit="c" * 40), True),
        (turn("implement", State.FAILED, start=600), True),
        (turn("review", start=600), True),
    ],
    ids=["earlier", "no commit", "the head", "an ancestor", "never pushed", "failed", "a review"],
)
def test_a_comment_is_read_by_a_later_turn_whose_result_the_pr_holds(last, is_unread):
    assert unread(claim(), turn("implement", start=100), last) is is_unread


def test_a_reply_takes_another_turn_only_if_it_is_an_approvers():
    read = (claim(), turn("implement", start=600))
    assert unread(*read, said=(OWNERS, LineComment("owner", 700, "And three?")))
    assert not unread(*read, said=(OWNERS, LineComment("agent", 700, "It is prime.")))


def test_a_new_comment_comes_before_a_review_and_a_merge_but_after_a_repair():
    assert unread(claim(), obstacles=(Why.NO_VERDICT, Why.HUMAN_MERGE))
    assert not unread(claim(), obstacles=(Why.NO_VERDICT, Why.CHECK_FAILED))
