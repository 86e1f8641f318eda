"""What a card remembers of an issue's use."""

import pytest
from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.records import Card, Counted, Notice, State, Step, Steps
from supervisor.rules.budget import limits, usage
from tests.rules.records import continued, finished_run, run_issue, steps_comment
from tests.rules.worlds import BOT, codes, comment, event, world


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
