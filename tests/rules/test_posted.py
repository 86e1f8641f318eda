"""How reviews are read as comments, and what an upgrade leaves alone."""

import pytest

from supervisor.model.records import Card
from tests.rules.posted import ONE_TAP, carried_out, heard, one_tap, ours, published, reviewed, said, seen, shown
from tests.rules.records import CHANGES, PASS
from tests.rules.worlds import codes


@pytest.mark.parametrize(("edited", "reply"), [(19, "merge"), (20, "refused: edited"), (21, "refused: edited")])
def test_a_command_in_a_review_counts_unless_it_was_edited_since_it_was_submitted(edited, reply):
    review = reviewed("merge", 20, edited_at=edited, editor="owner")
    assert heard(published(), shown(reviews=(review,))) == reply


@pytest.mark.parametrize(
    ("body", "reply"), [(PASS, "merge"), ("Approve", "merge"), (CHANGES, ""), ("changes: rename it", "changes")]
)
def test_an_approval_merges_unless_its_text_objects(body, reply):
    assert heard(published(), one_tap(reviewed(body, 20, "APPROVED")), config=ONE_TAP) == reply


@pytest.mark.parametrize(
    ("state", "by", "answered"),
    [
        ("CHANGES_REQUESTED", "owner", []),
        ("DISMISSED", "owner", []),
        ("APPROVED", "owner", ["review:30"]),
        ("COMMENTED", "owner", ["review:20"]),
        ("APPROVED", "reviewer", ["review:20"]),
    ],
)
def test_only_its_authors_next_verdict_takes_the_place_of_an_approval(state, by, answered):
    found = seen(published(), one_tap(reviewed("", 20, "APPROVED"), reviewed("", 30, state, by)), config=ONE_TAP)
    assert [reply.record.key for reply in found.replies] == answered


def test_an_approval_merges_in_a_family_that_only_an_older_release_wrote_in():
    assert heard(published(grammar=0), one_tap(reviewed("", 20, "APPROVED")), config=ONE_TAP) == "merge"


@pytest.mark.parametrize(("body", "reply"), [("changes: rename it", ""), ("hold", "hold"), ("don't merge yet", "")])
def test_a_review_that_requests_changes_is_answered_only_for_another_command(body, reply):
    assert heard(published(), shown(reviews=(reviewed(body, 20, "CHANGES_REQUESTED"),))) == reply


def test_an_approval_that_was_taken_back_gets_no_hint():
    reviews = reviewed("don't merge yet", 20, "APPROVED"), reviewed("", 30, "CHANGES_REQUESTED")
    assert heard(published(), one_tap(*reviews), config=ONE_TAP) == ""


@pytest.mark.parametrize(
    ("in_review", "at", "in_comment", "first"),
    [
        ("hold", 19, "merge", "hold"),
        ("hold", 20, "merge", "merge"),
        ("hold", 21, "merge", "merge"),
        ("merge", 19, "hold", "merge"),
        ("merge", 20, "hold", "merge"),
        ("merge", 21, "hold", "hold"),
    ],
)
def test_reviews_and_comments_are_answered_in_order_and_a_hold_is_the_last_of_its_second(
    in_review, at, in_comment, first
):
    pull = shown(said(in_comment, 20, thread=2, place=11), reviews=(reviewed(in_review, at),))
    assert [reply.record.choice for reply in seen(published(), pull).replies] == [first]


def test_a_hold_in_a_review_outlasts_a_release_of_the_same_second():
    words = carried_out("hold", 14, 2), said("release #2", 20), carried_out("release", 20, 2)
    assert "held" in codes(seen(published(*words), shown(reviews=(reviewed("hold", 20),))).pulls[2].reasons)


def test_a_release_in_a_review_is_answered_before_a_hold_of_the_same_second():
    pull = shown(
        carried_out("hold", 14, 2, 2), said("hold", 20, thread=2, place=16), reviews=(reviewed("release", 20),)
    )
    assert heard(published(), pull) == "release"


@pytest.mark.parametrize(("grammar", "reply"), [(1, "refused: before_upgrade"), (2, "continue")])
def test_dollars_count_only_from_the_release_that_read_them(grammar, reply):
    assert heard(published(said("continue $30", 20), grammar=grammar)) == reply


@pytest.mark.parametrize(("by", "body"), [("reviewer", "merge"), ("owner", "merge #2 tomorrow")])
def test_an_old_review_is_passed_over_unless_it_is_an_approvers_command(by, body):
    assert heard(published(grammar=0), shown(reviews=(reviewed(body, 20, by=by),))) == ""


def test_an_old_hold_in_a_review_holds_though_the_older_release_wrote_after_it():
    assert heard(published(ours(Card(), 30), grammar=0), shown(reviews=(reviewed("hold", 20),))) == "hold"
