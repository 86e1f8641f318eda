"""`revert`."""

import pytest

from tests.lab import CONFIG, Pull
from tests.scenarios.queueing import QUEUE, as_app, move_main, try_merge
from tests.scenarios.steps import merges
from tests.scenarios.test_red_main import break_main, on_main


def reverts(lab):
    listed = lab.owner.call("GET", "pulls?state=all")
    return [Pull(lab, p["number"], p["head"]["ref"], None) for p in listed if p["head"]["ref"].startswith("revert-")]


def files(lab):
    return [each["path"] for each in lab.owner.call("GET", "git/trees/main?recursive=1")["tree"]]


@pytest.fixture
def merged(lab):
    pull = lab.ready_pull(merge="agent", files={"src/broken.py": "1 / 0\n"})
    merges(lab, pull)
    return pull


def test_a_revert_lands_on_that_word_and_the_task_needs_a_new_publish(lab, merged):
    task = merged.task
    assert lab.say(task, f"revert #{merged}").startswith("Decision: revert")
    (revert,) = reverts(lab)
    assert (revert.merged, revert.gate) == (False, "pending")
    assert (task.open, task.published) == (True, False)
    assert f"#{merged} was reverted" in task.questions[-1]
    lab.check(revert, "failure")
    lab.sweep()
    assert not revert.merged
    lab.check(revert)
    lab.sweep(event={"pull_request": {"number": revert.number}})
    assert revert.merged
    assert "src/broken.py" not in files(lab)
    assert (task.open, task.published) == (True, False)
    lab.publish(task)
    again = lab.green(lab.agent.pull(task))
    merges(lab, again)
    lab.sweep()
    assert not task.open


@pytest.mark.slow
@pytest.mark.parametrize("words", ["option 1", "revert"])
def test_the_answer_to_a_red_main_reverts_and_frees_the_agents(lab, words):
    waiting = lab.ready_pull(merge="agent")
    culprit, alarm = break_main(lab)
    assert f"reverts #{culprit}" in lab.say(alarm, words)
    lab.check(reverts(lab)[0])
    lab.sweep()
    assert (alarm.open, culprit.task.open) == (False, True)
    merges(lab, waiting)


@pytest.mark.slow
def test_a_main_that_is_still_red_after_the_revert_is_asked_about_again(lab):
    waiting = lab.ready_pull(merge="agent")
    _, alarm = break_main(lab)
    lab.say(alarm, "option 1")
    lab.check(reverts(lab)[0])
    lab.sweep()
    assert not alarm.open
    lab.sweep(event=on_main(lab, "failure"))
    assert (alarm.open, alarm.needs_decision) == (True, True)
    assert "still fails after the revert" in alarm.questions[-1]
    assert "`revert #" not in alarm.questions[-1]
    lab.say(alarm, "option 3")
    merges(lab, waiting)


def test_status_names_the_revert_and_the_log_says_that_it_overrode_nothing(lab, merged):
    lab.say(merged, "revert")
    assert f"(after #{reverts(lab)[0]})" in lab.owner.cli("status").out
    assert "overrode" not in lab.owner.cli("log", merged.task).out


def test_work_starts_again_only_once_the_revert_has_landed(lab, merged):
    lab.say(merged, "revert")
    lab.publish(merged.task)
    assert merged.task.reasons == ["blocked_by"]
    lab.check(reverts(lab)[0])
    lab.sweep()
    assert merged.task.reasons == ["ready"]


def test_a_push_to_the_revert_voids_the_word(lab, merged):
    lab.say(merged, "revert")
    (revert,) = reverts(lab)
    lab.agent.push(revert)
    lab.check(revert)
    lab.sweep()
    assert (revert.merged, revert.gate) == (False, "pending")
    assert "void" in revert.notices[0]


def test_a_hold_stops_the_revert(lab, merged):
    lab.say(merged, "revert")
    (revert,) = reverts(lab)
    lab.say(revert, "hold")
    lab.check(revert)
    lab.sweep()
    assert not revert.merged


def test_a_revert_whose_checks_fail_is_a_persons_move(lab, merged):
    lab.say(merged, "revert")
    (revert,) = reverts(lab)
    lab.check(revert, "failure")
    lab.sweep()
    assert (revert.reasons, revert.assignees) == (["check_failed", "revert_stuck"], ["owner"])
    assert revert.number in [item["number"] for item in lab.owner.cli("inbox", "--json").json["items"]]


def test_a_revert_whose_checks_never_come_is_asked_about(lab, merged):
    lab.say(merged, "revert")
    (revert,) = reverts(lab)
    lab.tick(7 * 3600)
    lab.sweep()
    assert revert.number in [item["number"] for item in lab.owner.cli("inbox", "--json").json["items"]]


def test_a_revert_takes_its_turn_in_the_queue(lab, merged):
    as_app(lab)
    task = lab.publish(lab.owner.task())
    lab.say(task, f"revert #{merged}")
    (revert,) = reverts(lab)
    lab.check(revert)
    move_main(lab)
    lab.sweep()
    assert not revert.merged
    lab.check(revert)
    lab.sweep()
    assert revert.merged
    assert "carried over to" in revert.decisions[0]


@pytest.mark.parametrize(("words", "count"), [("Revert this, please", 1), ("Should we revert this?", 0)])
def test_a_revert_is_read_as_people_write_it(lab, merged, words, count):
    lab.owner.comment(merged, words)
    lab.sweep()
    assert len(reverts(lab)) == count


def lose_the_answer(lab, merged):
    lab.box.control("faults", kind="502_after", token="actions", query="revertPullRequest")
    lab.owner.comment(merged, "revert")
    lab.sweep(code=1)


def test_a_sweep_that_lost_githubs_answer_opens_no_second_pr(lab, merged):
    lose_the_answer(lab, merged)
    lab.sweep()
    (revert,) = reverts(lab)
    lab.check(revert)
    lab.sweep()
    assert revert.merged


def test_a_revert_that_was_pushed_to_before_its_decision_is_not_covered(lab, merged):
    lose_the_answer(lab, merged)
    (revert,) = reverts(lab)
    lab.agent.push(revert)
    lab.check(revert)
    lab.sweep()
    assert "has been pushed to" in merged.last_reply
    assert not revert.merged


def test_what_github_will_not_revert_is_refused_and_the_task_stays_closed(lab, merged):
    lab.box.control("settings", actions_open_pulls=False)
    assert "not permitted to create" in lab.say(merged, "revert")
    lab.box.control("settings", actions_open_pulls=True)
    lab.owner.commit("main", {"src/broken.py": "2 / 0\n"})
    assert "couldn't be reverted" in lab.say(merged, "revert")
    assert (reverts(lab), merged.task.open) == ([], False)


def test_only_an_approver_reverts_and_only_a_merged_pr_once(lab, merged):
    unmerged = lab.ready_pull()
    assert "not an approver" in lab.say(merged, "revert", by=lab.agent)
    assert "nothing to revert" in lab.say(unmerged, "revert")
    assert f"`revert #{merged}`" in lab.say(unmerged, f"revert #{merged.task}")
    assert reverts(lab) == []
    lab.say(merged.task, "revert")
    lab.check(reverts(lab)[0])
    lab.sweep()
    assert "reverted already" in lab.say(merged, "revert")


def test_a_person_who_closes_the_task_has_dropped_it(lab, merged):
    lab.say(merged, "revert")
    lab.owner.close(merged.task, "not_planned")
    lab.sweep()
    assert not merged.task.open


def test_a_dry_run_opens_no_pr(lab, merged):
    lab.owner.comment(merged, "revert")
    assert f"would open the PR that reverts #{merged}" in lab.sweep("--dry-run").out
    assert reverts(lab) == []


@pytest.mark.parametrize("place", ["pull", "task", "alarm"])
def test_a_hold_where_the_word_was_said_stops_the_revert(lab, place):
    culprit, alarm = break_main(lab)
    thread = {"pull": culprit, "task": culprit.task, "alarm": alarm}[place]
    lab.say(thread, "revert")
    (revert,) = reverts(lab)
    lab.owner.comment(thread, "hold")
    lab.check(revert)
    lab.sweep(event={"pull_request": {"number": revert.number}})
    assert (revert.merged, revert.reasons) == (False, ["held"])
    lab.owner.comment(thread, "release")
    lab.sweep(event={"issue": {"number": thread.number}})
    assert revert.merged


def test_a_hold_from_before_the_word_does_not_stop_the_revert(lab, merged):
    assert lab.say(merged.task, "hold").startswith("Decision: hold")
    lab.say(merged, "revert")
    lab.check(reverts(lab)[0])
    lab.sweep()
    assert reverts(lab)[0].merged


def test_a_revert_says_that_it_waits_for_a_pause(lab, merged):
    lab.configure(f"{CONFIG}paused: true\n")
    assert "is paused" in lab.say(merged, "revert")
    lab.check(reverts(lab)[0])
    lab.sweep()
    assert not reverts(lab)[0].merged


def test_a_bare_revert_on_a_task_with_an_open_pr_undoes_no_earlier_one(lab, merged):
    lab.owner.reopen(merged.task)
    lab.agent.pull(merged.task)
    assert f"`revert #{merged}`" in lab.say(merged.task, "revert")
    assert reverts(lab) == []


def test_a_pr_whose_last_head_no_sweep_saw_can_be_reverted(lab):
    pull = lab.green(lab.agent.pull(lab.publish(lab.owner.task(Merge="agent"))))
    merges(lab, pull)
    assert lab.say(pull, "revert").startswith("Decision: revert")


def test_a_revert_on_another_branch_does_not_count(lab, merged):
    lab.owner.commit("release", {"VERSION": "1\n"})
    backport = lab.owner.pull(branch=f"revert-{merged}-on-release", base="release")
    lab.owner.call("PUT", f"pulls/{backport}/merge", {})
    assert lab.say(merged, "revert").startswith("Decision: revert")


@pytest.mark.slow
def test_a_revert_under_way_is_named_and_saying_it_again_decides_nothing(lab):
    waiting = lab.ready_pull(merge="agent")
    culprit, alarm = break_main(lab)
    assert f"(see #{alarm})" in waiting.status["description"]
    assert f"See #{alarm}." in lab.agent.cli("merge", waiting, "--wait", "0").err
    lab.say(alarm, f"revert #{culprit}")
    (revert,) = reverts(lab)
    under_way = f"The revert of #{culprit} is under way: #{revert} merges"
    assert under_way in lab.say(alarm, f"revert #{culprit}")
    assert len(revert.records("decision")) == 1
    items = lab.owner.cli("inbox", "--json").json["items"]
    assert [under_way in item["text"] for item in items if item["number"] == alarm.number] == [True]
    lab.check(revert)
    lab.sweep()
    assert revert.merged


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_a_revert_whose_commit_quotes_a_closing_title_lands_and_leaves_the_task_open(lab, method):
    lab.configure(f"{CONFIG}merge_method: {method}\n")
    task = lab.publish(lab.owner.task(Merge="agent"))
    pull = lab.green(lab.agent.pull(task, title=f"Fix #{task}: the parser"))
    merges(lab, pull)
    lab.say(task, f"revert #{pull}")
    (revert,) = reverts(lab)
    lab.check(revert)
    lab.sweep()
    assert (revert.merged, task.open) == (True, True)
    lab.owner.call("PATCH", f"issues/{task}", {"state": "closed"})
    lab.sweep()
    assert not task.open


def test_an_agent_does_not_overtake_a_revert_whose_checks_run(lab):
    lab.configure(QUEUE)
    pull = lab.ready_pull(merge="agent")
    merges(lab, pull)
    other = lab.ready_pull(merge="agent")
    lab.say(pull.task, f"revert #{pull}")
    (revert,) = reverts(lab)
    lab.check(revert, None)
    lab.sweep()
    try_merge(lab, other)
    lab.check(revert)
    lab.sweep()
    assert revert.merged
