"""What a card remembers of an issue's use."""

import pytest
from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.facts import DeletedComment
from supervisor.model.records import Card, Counted, Notice, State, Step, Steps
from supervisor.rules.budget import limits, usage
from tests.rules.records import continued, finished_run, run_issue, steps_comment
from tests.rules.worlds import BOT, codes, comment, event, issue, world


def test_lost_use_is_confirmed_only_by_a_later_second():
    def lost(at):
        run = run_issue(continued(20, at), events=(event("COMMENT_DELETED", at=30, subject=BOT),))
        return codes(limits.lost_use(world(run), run))

    assert (lost(30), lost(31)) == (["use_lost"], [])


def test_an_edit_of_the_card_is_remembered_after_it_is_restored():
    run = run_issue(comment(BOT, at=2, record=Card()), comment(BOT, record=Notice("t", at=20, by="agent")))
    assert codes(limits.lost_use(world(run), run)) == ["use_lost"]


def test_a_card_keeps_the_largest_totals_of_a_huge_family(monkeypatch):
    monkeypatch.setattr(usage, "MOST_ENTRIES", 2)
    totals = {f"#{number}": Counted(Amounts(number)) for number in (7, 9, 8)}
    run = run_issue(comment(BOT, record=Card(totals)))
    assert list(usage.ledger(world(run), run).counted) == ["#8", "#9"]


def test_a_ledger_is_folded_only_past_its_size_and_keeps_time_as_a_union(monkeypatch):
    monkeypatch.setattr(usage, "MOST_ENTRIES", 4)
    comments = [steps_comment(finished_run(f"s{number}", 1, start=0, end=100, tokens=2)) for number in range(5)]
    four, five = run_issue(*comments[:4]), run_issue(*comments)
    assert usage.ledger(world(four), four).folded == 0
    folded = usage.ledger(world(five), five)
    assert (folded.folded, folded.counted["0"]) == (comments[2].id, Counted(Amounts(3, 100, 6), span=(0, 100)))
    assert [key for key in folded.counted if key.isdecimal()] == ["0", str(comments[3].id), str(comments[4].id)]


def test_reservations_in_a_comment_of_several_steps_last_until_each_is_settled():
    both = steps_comment(*(Step(name, State.RUNNING, estimate=Amounts(2)) for name in "ab"))
    run = run_issue(both)
    counted = usage.ledger(world(run), run).counted
    assert counted == {str(both.id): Counted(reserved=Amounts(4), under_way={"a": Amounts(2), "b": Amounts(2)})}
    card = comment(BOT, record=Card(counted))
    gone, settled = (
        run_issue(card),
        run_issue(card, replace(both, record=Steps((finished_run("a", 1), finished_run("b", 1))))),
    )
    assert (usage.total_use(world(gone), gone), usage.total_use(world(settled), settled)) == (Amounts(4), Amounts(2))


@pytest.mark.parametrize("deleted", [slice(0, 100), slice(150, 250), slice(0, 300), slice(300, 301)])
def test_deleting_records_that_overlap_leaves_the_time_as_it_was(deleted):
    comments = [steps_comment(finished_run(f"s{number}", 1, start=0, end=3600)) for number in range(300)]
    comments.append(steps_comment(finished_run("later", 1, start=7200, end=10_800)))
    run = run_issue(*comments)
    del comments[deleted]
    for _ in range(2):
        kept = usage.ledger(world(run), run)
        run = run_issue(comment(BOT, record=Card(kept.counted, kept.folded)), *comments)
        assert usage.total_use(world(run), run) == Amounts(301, 2 * 3600)


def shared(*steps, **more):
    return replace(steps_comment(), record=Steps(steps, series="one"), **more)


def swept(card, *comments):
    """The card after a sweep, and the use that the sweep found. Another sweep finds the same."""
    run = run_issue(comment(BOT, record=card), *comments)
    kept, used = usage.ledger(world(run), run), usage.total_use(world(run), run)
    again = run_issue(comment(BOT, record=Card(kept.counted, kept.folded)), *comments)
    assert (usage.ledger(world(again), again).counted, usage.total_use(world(again), again)) == (kept.counted, used)
    return Card(kept.counted, kept.folded), used


OLD = finished_run("old", 5, start=100, end=200, tokens=50)
LATER = finished_run("later", 3, start=300, end=360, tokens=30)


@pytest.mark.parametrize("left", [(), (finished_run("old", 1, start=100, end=110),), (OLD,)])
def test_later_runs_in_a_comment_do_not_make_up_for_what_was_taken_off_an_old_one(left):
    first = shared(OLD)
    card = swept(Card(), first)[0]
    card, used = swept(card, shared(*left, LATER, id=first.id))
    assert used == Amounts(8, 160, 80)
    # The launcher's next write puts the old record back.
    assert swept(card, shared(OLD, LATER, id=first.id))[1] == used


def test_a_card_with_no_marks_counts_no_run_twice_and_gains_them():
    both = shared(OLD, LATER)
    card, used = swept(Card({str(both.id): Counted(Amounts(5, 100, 50), span=(100, 200))}), both)
    assert used == Amounts(8, 160, 80)
    assert swept(card, shared(LATER, finished_run("last", 2), id=both.id))[1].gpu_hours == 10


def test_a_card_marks_the_runs_of_the_comments_that_were_written_last(monkeypatch):
    monkeypatch.setattr(usage, "MOST_MARKS", 4)
    comments = [shared(*(finished_run(f"{at}{name}", 1) for name in "ab"), at=at) for at in (900, 700, 800)]
    card = swept(Card(), *comments)[0]
    assert [bool(card.counted[str(each.id)].marks) for each in comments] == [True, False, True]


def test_a_parent_pays_for_what_a_sub_issue_had_started_when_it_left():
    steps = (
        steps_comment(finished_run("recorded before", 1, start=600), at=400),
        steps_comment(finished_run("started before", 2, start=500), at=900),
        steps_comment(finished_run("after", 4, start=501), at=501),
        steps_comment(Step("never admitted", State.RESERVED, estimate=Amounts(8)), at=400),
        steps_comment(finished_run("after, with no times", 16), at=501),
    )
    parent = run_issue(events=(event("CHILD_REMOVED", at=500, number=2),))
    assert usage.total_use(world(parent, issue(2, "run", comments=steps)), parent) == Amounts(3)


def test_a_folded_entry_keeps_the_time_of_each_of_its_comments(monkeypatch):
    monkeypatch.setattr(usage, "MOST_ENTRIES", 4)
    run = run_issue(*(steps_comment(finished_run(f"s{at}", 1, start=at, end=at + 10)) for at in range(100, 600, 100)))
    assert usage.ledger(world(run), run).counted[usage.FOLDED].used == Amounts(3, 30)


def test_deleted_time_that_cannot_be_placed_is_not_taken_to_overlap_with_other_runs():
    untimed = Step("untimed", State.SUCCEEDED, seconds=50)
    first = shared(OLD, untimed)
    card = swept(Card(), first)[0]
    card, used = swept(card, shared(OLD, id=first.id))
    assert used.seconds == 150
    assert swept(card, shared(OLD, id=first.id), steps_comment(LATER))[1].seconds == 210


def running(name):
    return Step(name, State.RUNNING, estimate=Amounts(2))


def test_a_run_that_ends_between_two_sweeps_does_not_make_up_for_a_deleted_one():
    first = shared(OLD, running("later"))
    assert swept(swept(Card(), first)[0], shared(LATER, id=first.id))[1] == Amounts(8, 160, 80)


@pytest.mark.parametrize(("room", "remembered"), [(3, [1, 2, 0]), (4, [1, 2, 2])])
def test_a_card_names_only_so_many_reservations_and_keeps_the_others_as_a_sum(monkeypatch, room, remembered):
    monkeypatch.setattr(usage, "MOST_UNDER_WAY", room)
    comments = [shared(*map(running, names)) for names in ("a", "bc", "de")]
    card, used = swept(Card(), *comments)
    kept = [card.counted[str(each.id)] for each in comments]
    assert [len(each.under_way) or bool(each.step) for each in kept] == remembered
    assert swept(card, *comments)[1] == swept(card)[1] == used == Amounts(10)
    settled = shared(finished_run("d", 1), finished_run("e", 0), id=comments[2].id)
    assert swept(card, *comments[:2], settled)[1] == Amounts(7)


def test_a_comment_that_cost_nothing_takes_no_room_on_the_card():
    assert swept(Card(), steps_comment(Step("a", State.REFUSED, estimate=Amounts(2))))[0].counted == {}


def after_deleting(gone, *comments):
    """The use that the sweep finds which the deletion started."""
    run = run_issue(*comments)
    return usage.total_use(world(run, facts={DeletedComment(1): gone}), run)


def test_a_comment_deleted_before_any_sweep_counts_for_what_was_admitted():
    waiting = Step("waiting", State.RESERVED, estimate=Amounts(8))
    assert after_deleting(shared(finished_run("a", 1), running("b"), waiting)) == Amounts(3)


def test_a_deleted_report_of_a_run_that_is_settled_elsewhere_counts_once():
    assert after_deleting(steps_comment(finished_run("a", 1)), steps_comment(finished_run("a", 1))) == Amounts(1)


def test_a_deleted_comment_that_the_card_had_folded_counts_once():
    gone = steps_comment(finished_run("a", 1))
    card = Card({usage.FOLDED: Counted(Amounts(1))}, folded=gone.id)
    assert after_deleting(gone, comment(BOT, record=card)) == Amounts(1)


def test_the_marks_on_a_stored_card_still_name_their_runs():
    both = shared(OLD, LATER)
    stored = Card({str(both.id): Counted(Amounts(5, 100, 50), span=(100, 200), marks="3f5d")})
    assert swept(stored, both)[1] == Amounts(8, 160, 80)


def test_a_comment_that_can_gain_no_steps_gets_no_marks():
    card = swept(Card(), steps_comment(OLD))[0]
    assert not any(each.marks for each in card.counted.values())


def test_a_card_gives_up_the_marks_of_a_deleted_comment_for_newer_ones(monkeypatch):
    monkeypatch.setattr(usage, "MOST_MARKS", 1)
    first, second = shared(OLD), shared(LATER)
    card, used = swept(swept(Card(), first)[0], second)
    assert [bool(card.counted[str(each.id)].marks) for each in (first, second)] == [False, True]
    assert used == Amounts(8, 160, 80)
