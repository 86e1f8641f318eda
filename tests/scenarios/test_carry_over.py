"""A verdict and a `merge` outlast an update that brings in only the default branch, and no other push."""

import pytest

from tests.lab import CONFIG
from tests.scenarios.queueing import QUEUE, merge_in, move_main, press_update
from tests.scenarios.steps import merges, refused

OLD = "def a():\n    check()\n    act()\n\n\ndef b():\n    check()\n    act()\n\n\nlast = 1\n"
OURS = OLD.replace("    check()\n", "", 1)
THEIRS = OLD.replace("last = 1", "last = 2")


@pytest.fixture(autouse=True)
def queue(lab):
    lab.owner.commit("main", {".github/supervisor.yml": QUEUE, "src/a.py": OLD})


def approved_and_behind(lab):
    """The PR and the default branch have both changed one file."""
    pull = lab.ready_pull(files={"src/a.py": OURS, "src/new/b.py": "b = 1\n"})
    move_main(lab, {"src/a.py": THEIRS, "src/c.py": "c = 1\n"})
    lab.say(pull, "merge")
    return pull


def test_a_merge_carries_over_and_the_decision_and_the_log_show_both_heads(lab):
    pull = approved_and_behind(lab)
    approved = pull.head
    press_update(lab.owner, pull)
    lab.sweep()
    assert not pull.merged
    lab.check(pull)
    lab.sweep()
    assert pull.merged
    (decision,) = pull.decisions
    assert f"`{approved[:7]}` (carried over to `{pull.head[:7]}`" in decision
    log = lab.owner.cli("log", pull).out
    assert f"{approved[:7]} (carried over to {pull.head[:7]}" in log
    assert f"pass @ {approved[:7]}, carried over to {pull.head[:7]}" in log


def test_a_verdict_carries_over_two_updates_whoever_makes_them(lab):
    pull = lab.ready_pull("agent")
    move_main(lab)
    merge_in(lab, pull)
    move_main(lab)
    press_update(lab.owner, pull)
    lab.check(pull)
    merges(lab, pull)


SMUGGLED = {
    "a new file": {"files": {"src/extra.py": "x = 1\n"}},
    "a line in its own file": {"files": {"src/new/b.py": "b = 2\n"}},
    "its own file dropped": {"files": {"src/new/b.py": None}},
    "a file of main's dropped": {"files": {"src/c.py": None}},
    "a line of main's undone": {"files": {"src/a.py": OURS}},
    "its own line taken out elsewhere": {"files": {"src/a.py": "".join(THEIRS.rsplit("    check()\n", 1))}},
    "white space": {"files": {"src/a.py": THEIRS.replace("    check()\n", "", 1).replace("    act", "\tact")}},
    "a symlink with the file's text": {"links": {"src/new/b.py": "b = 1\n"}},
}


@pytest.mark.parametrize("change", SMUGGLED)
def test_an_update_that_changes_anything_else_voids_both(lab, change):
    pull = approved_and_behind(lab)
    merge_in(lab, pull, **SMUGGLED[change])
    lab.check(pull)
    lab.sweep()
    assert pull.notices[-1].startswith("The approval to merge is void.")
    refused(lab, pull, "stale_verdict", "human_merge")


def test_a_merge_of_another_branch_voids_both(lab):
    pull = approved_and_behind(lab)
    lab.agent.commit("side", {"src/extra.py": "x = 1\n"})
    merge_in(lab, pull, other="side")
    lab.check(pull)
    refused(lab, pull, "stale_verdict", "human_merge")


def test_a_push_under_an_honest_update_voids_both(lab):
    pull = approved_and_behind(lab)
    lab.agent.push(pull, {"src/extra.py": "x = 1\n"})
    press_update(lab.owner, pull)
    lab.check(pull)
    refused(lab, pull, "stale_verdict", "human_merge")


def test_a_conflict_that_was_resolved_needs_a_new_verdict(lab):
    pull = lab.ready_pull("agent", {"src/a.py": OLD.replace("last = 1", "last = 3")})
    move_main(lab, {"src/a.py": THEIRS})
    merge_in(lab, pull, {"src/a.py": OLD.replace("last = 1", "last = 3")})
    lab.check(pull)
    refused(lab, pull, "stale_verdict")


def test_an_objection_carries_over_as_well(lab):
    pull = lab.ready_pull("agent")
    lab.reviewer.verdict(pull, "changes")
    lab.owner.verdict(pull)
    move_main(lab)
    press_update(lab.agent, pull)
    lab.check(pull)
    refused(lab, pull, "changes_verdict")


@pytest.mark.parametrize(("skipped", "lands"), [(["test"], True), (["test", "lint"], False)])
def test_a_merge_accepts_only_the_same_skipped_checks_after_an_update(lab, skipped, lands):
    lab.configure(QUEUE.replace("[test]", "[test, lint]"))
    pull = lab.ready_pull()
    lab.check(pull, "skipped")
    lab.check(pull, name="lint")
    move_main(lab)
    lab.sweep()
    lab.say(pull, "merge")
    press_update(lab.owner, pull)
    for name in ("test", "lint"):
        lab.check(pull, "skipped" if name in skipped else "success", name)
    lab.sweep()
    assert pull.merged is lands


def test_without_the_queue_an_update_is_a_push_like_any_other(lab):
    lab.configure(CONFIG)
    pull = lab.ready_pull("agent")
    move_main(lab)
    press_update(lab.agent, pull)
    lab.check(pull)
    refused(lab, pull, "stale_verdict")


@pytest.mark.parametrize("words", ["merge", "merge @{}"])
@pytest.mark.parametrize("smuggled", [None, {"src/extra.py": "x = 1\n"}])
def test_a_merge_covers_an_update_that_came_before_its_reply(lab, words, smuggled):
    pull = lab.ready_pull()
    approved = pull.head
    move_main(lab)
    lab.owner.comment(pull, words.format(approved))
    merge_in(lab, pull, smuggled)
    lab.check(pull)
    lab.sweep()
    assert pull.merged is (smuggled is None)
    assert (f"`{approved[:7]}` (carried over to `{pull.head[:7]}`" in pull.last_reply) is pull.merged


def test_a_merge_for_an_earlier_head_accepts_no_skip_on_a_later_one(lab):
    pull = lab.ready_pull()
    approved = pull.head
    move_main(lab)
    press_update(lab.owner, pull)
    lab.check(pull, "skipped")
    lab.say(pull, f"merge @{approved}")
    assert not pull.merged


@pytest.mark.parametrize("smuggled", [{}, {"src/more.py": "x = 1\n"}])
def test_a_broken_config_voids_no_merge_that_its_repair_would_carry(lab, smuggled):
    pull = lab.ready_pull()
    move_main(lab)
    lab.say(pull, "merge")
    merge_in(lab, pull, smuggled)
    lab.configure(QUEUE + "timer: 30\n")
    lab.sweep(code=1)
    lab.configure(QUEUE)
    merge_in(lab, pull)
    lab.check(pull)
    lab.sweep()
    assert (pull.merged, "is void" in str(pull.notices)) == (not smuggled, bool(smuggled))
