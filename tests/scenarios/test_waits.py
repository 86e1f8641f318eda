"""Every wait has an owner. Work under way that passes its deadline becomes one question."""

import pytest

from supervisor.model.records import Note
from supervisor.parsing.records import with_record
from tests.lab import CONFIG

HOUR, DAY = 3600, 86400


def inbox(lab):
    return [(item["number"], item["kind"], item["reply"]) for item in lab.owner.cli("inbox", "--json").json["items"]]


def assignees(thread):
    return [user["login"] for user in thread.data["assignees"]]


def overdue(thread):
    return [question for question in thread.questions if "was expected" in question]


def later(lab, seconds):
    lab.tick(seconds)
    lab.sweep()


def red_pull(lab, **fields):
    pull = lab.agent.pull(lab.publish(lab.owner.task(**fields)))
    lab.check(pull, "failure")
    lab.sweep()
    return pull


def claim(lab, task, after=0):
    return lab.agent.comment(task, with_record("", Note("claim", {"after": after})))["id"]


def test_a_backlog_that_nobody_has_started_asks_nothing(lab):
    task = lab.publish(lab.owner.task())
    later(lab, 30 * DAY)
    assert task.questions == []
    assert inbox(lab) == []


def test_a_required_check_under_another_name_is_asked_about_with_the_checks_that_ran(lab):
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    lab.check(pull, name="test (3.11)")
    lab.reviewer.verdict(pull)
    later(lab, 5 * HOUR)
    assert inbox(lab) == []
    later(lab, 2 * HOUR)
    later(lab, 7 * DAY)
    (question,) = overdue(pull.task)
    assert "have not reported on #2: `test`. The checks that reported: `test (3.11)`" in question
    assert inbox(lab) == [(pull.task.number, "blocker", "option 1")]
    assert pull.task.explain()["move"] == pull.explain()["move"] == "person"
    assert "an approver's move" in pull.task.card
    assert pull.task.needs_decision
    assert assignees(pull.task) == ["owner"]


def test_a_hold_on_another_task_hides_no_late_pull_though_a_second_pull_closes_both(lab):
    held, task = (lab.publish(lab.owner.task()) for _ in range(2))
    both, own = lab.agent.pull(held), lab.agent.pull(task)
    lab.agent.call("PATCH", f"pulls/{both}", {"body": f"Closes #{held}, closes #{task}"})
    lab.reviewer.verdict(own)
    lab.say(held, "hold")
    assert "On hold" not in task.card
    later(lab, 3 * DAY)
    (question,) = overdue(task)
    assert f"#{own}" in question


def test_the_question_stops_nothing_and_goes_when_the_agent_comes_back(lab):
    pull = red_pull(lab, Merge="agent")
    later(lab, DAY + 60)
    assert overdue(pull.task)
    assert [each["number"] for each in lab.agent.cli("next", "--json").json] == [pull.task.number]
    lab.agent.push(pull)
    lab.sweep()
    assert overdue(pull.task) == []
    assert not pull.task.needs_decision
    lab.green(pull)
    lab.sweep()
    assert lab.agent.cli("merge", pull).code == 0


def test_talk_is_not_progress(lab):
    pull = red_pull(lab)
    lab.tick(DAY - HOUR)
    lab.agent.comment(pull, "Still on it.")
    later(lab, 2 * HOUR)
    assert overdue(pull.task)


def test_a_push_starts_the_deadline_again_even_with_no_ci(lab):
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    later(lab, 5 * HOUR)
    lab.agent.push(pull)
    lab.sweep()
    later(lab, 5 * HOUR)
    assert not overdue(pull.task)
    later(lab, 2 * HOUR)
    assert overdue(pull.task)


def test_going_on_waits_as_long_again_and_stopping_holds(lab):
    task = red_pull(lab).task
    later(lab, 2 * DAY)
    lab.say(task, "option 1")
    later(lab, DAY - HOUR)
    assert inbox(lab) == []
    later(lab, 2 * HOUR)
    lab.say(task, "option 2")
    later(lab, 7 * DAY)
    assert len(overdue(task)) == 2
    assert inbox(lab) == [(task.number, "hold", "release")]


def test_a_hold_by_an_option_is_as_old_as_the_answer(lab):
    task = red_pull(lab).task
    later(lab, 2 * DAY)
    lab.say(task, "option 2")
    assert "On hold, just now" in lab.owner.cli("inbox").out


def test_what_already_waits_for_a_person_is_not_asked_about(lab):
    pull = lab.ready_pull()
    later(lab, 7 * DAY)
    assert inbox(lab) == [(pull.number, "merge", f"merge #{pull}")]


def test_a_conflict_after_days_of_waiting_for_a_person_gives_the_agent_its_day(lab):
    pull = lab.ready_pull(files={"src/a.py": "x = 1\n"})
    later(lab, 3 * DAY)
    lab.owner.commit("main", {"src/a.py": "x = 2\n"})
    assert inbox(lab) == []
    lab.sweep()
    later(lab, DAY - HOUR)
    assert not overdue(pull.task)
    later(lab, 2 * HOUR)
    assert overdue(pull.task)


def test_a_pause_assigns_nobody_and_makes_nobody_late(lab):
    pull = red_pull(lab)
    lab.configure(CONFIG + "paused: true\n")
    later(lab, 3 * DAY)
    lab.configure(CONFIG)
    lab.sweep()
    assert assignees(pull.task) + pull.assignees == []
    assert inbox(lab) == []


def test_started_work_that_another_issue_blocks_is_asked_about_after_a_week(lab):
    task, backlog = red_pull(lab).task, lab.publish(lab.owner.task())
    other = lab.owner.issue(None, title="Buy a disk", body="It is full.")
    for each in (task, backlog):
        lab.owner.block(each, other)
    lab.sweep()
    later(lab, 6 * DAY)
    assert inbox(lab) == []
    later(lab, 2 * DAY)
    assert inbox(lab) == [(task.number, "blocker", "option 1")]
    lab.owner.close(other)
    lab.sweep()
    assert inbox(lab) == []


def test_a_run_is_late_only_a_day_after_its_estimate(lab, launcher):
    issue = lab.publish(lab.owner.issue("run", Runs="train", Budget="100 GPU hours"))
    launcher.start(issue, hours=48)
    later(lab, 71 * HOUR)
    assert inbox(lab) == []
    later(lab, 2 * HOUR)
    assert "Still recorded as running: `train`" in overdue(issue)[0]


def test_a_claim_that_led_nowhere_is_asked_about(lab):
    task = lab.publish(lab.owner.task())
    claim(lab, task)
    later(lab, DAY + 60)
    assert overdue(task)


def test_workers_that_die_until_their_cap_become_one_question(lab):
    lab.configure(CONFIG + "work: {max_rounds: 1}\n")
    task = lab.publish(lab.owner.task())
    first = claim(lab, task)
    later(lab, 700)
    claim(lab, task, first)
    lab.sweep()
    assert inbox(lab) == []
    later(lab, 700)
    later(lab, 3 * DAY)
    assert len(overdue(task)) == 1
    assert "ready for an agent" not in task.card
    lab.say(task, "option 1")
    assert task.explain()["ready"]


def test_a_pass_that_does_not_count_goes_to_a_person_at_once(lab):
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    lab.check(pull)
    lab.agent.verdict(pull)
    lab.sweep()
    assert inbox(lab) == [(pull.number, "merge", f"merge #{pull}")]
    assert pull.task.explain()["move"] == pull.explain()["move"] == "person"
    assert pull.assignees == ["owner"]
    lab.say(pull, f"merge #{pull}")
    assert pull.merged


def test_an_agents_green_pull_with_no_task_is_listed_with_a_reply_that_works(lab):
    pull = lab.agent.pull()
    lab.sweep()
    assert inbox(lab) == []
    lab.check(pull)
    lab.sweep()
    ((_, kind, reply),) = inbox(lab)
    assert kind == "merge"
    assert pull.assignees == ["owner"]
    lab.say(pull, reply)
    assert pull.merged


def test_an_assent_on_a_green_pull_with_no_task_gets_a_hint_with_a_reply_that_works(lab):
    pull = lab.agent.pull()
    lab.sweep()
    lab.check(pull)
    lab.sweep()
    ((_, _, reply),) = inbox(lab)
    assert f"reply `{reply}`" in lab.say(pull, "lgtm")
    assert not pull.merged
    lab.say(pull, reply)
    assert pull.merged


def test_a_red_pull_with_no_task_is_asked_about_on_itself_until_it_closes(lab):
    pull = lab.agent.pull()
    lab.check(pull, "failure")
    later(lab, 2 * DAY)
    assert inbox(lab) == [(pull.number, "blocker", "option 1")]
    lab.agent.close(pull)
    lab.sweep()
    assert overdue(pull) == []
    assert not pull.needs_decision


def test_a_pull_whose_task_was_closed_is_asked_about_on_itself(lab):
    pull = red_pull(lab)
    lab.owner.close(pull.task)
    later(lab, 2 * DAY)
    assert inbox(lab) == [(pull.number, "blocker", "option 1")]


def test_a_hold_on_a_closed_pull_is_listed_on_its_task(lab):
    pull = red_pull(lab)
    lab.say(pull, "hold")
    lab.agent.close(pull)
    lab.sweep()
    assert inbox(lab) == [(pull.task.number, "stalled", None)]


@pytest.mark.parametrize("config", [CONFIG, "agents: [agent]\n", "approvers: [outsider, owner]\nagents: [agent]\n"])
def test_a_question_assigns_an_approver_whom_github_can_assign(lab, config):
    lab.configure(config + "language: en\n")
    task = lab.agent.task()
    lab.sweep()
    assert assignees(task) == ["owner"]


def test_a_question_goes_to_the_publisher_who_can_take_themselves_off_it(lab):
    lab.configure("approvers: [owner, reviewer]\nagents: [agent]\n")
    task = lab.owner.task()
    lab.say(task, "publish", by=lab.reviewer)
    lab.agent.cli("ask", task, "JSON or CSV?", "--option", "JSON", "--option", "CSV")
    lab.sweep()
    assert assignees(task) == ["reviewer"]
    lab.reviewer.call("DELETE", f"issues/{task}/assignees", {"assignees": ["reviewer"]})
    lab.sweep()
    assert assignees(task) == []


def test_a_red_pr_is_nobodys_move_while_its_task_waits_for_another(lab):
    pull, other = lab.ready_pull(), lab.owner.issue(None, body="First this")
    lab.check(pull, "failure")
    lab.owner.block(pull.task, by=other)
    assert (pull.task.explain()["move"], pull.explain()["move"]) == ("nobody", "nobody")
    assert pull.reasons[:2] == ["blocked_by", "check_failed"]
    assert "It is nobody's move." in lab.owner.cli("explain", pull).out
    assert "agent's move" not in lab.owner.cli("status").out
    lab.owner.close(other)
    assert (pull.task.explain()["move"], pull.explain()["move"]) == ("agent", "agent")


def test_a_check_that_is_still_running_has_not_reported(lab):
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    lab.check(pull, None)
    lab.check(pull, name="lint")
    lab.reviewer.verdict(pull)
    lab.sweep()
    later(lab, 2 * DAY)
    assert "The checks that reported: `lint`\n" in overdue(pull.task)[0]


def refused_pull(lab):
    lab.require_review()
    pull = lab.ready_pull("agent")
    assert lab.agent.cli("merge", pull).code == 2
    lab.sweep()
    return pull


def test_a_branch_rule_that_refuses_an_agents_merge_is_a_persons_move_until_it_may_be_met(lab):
    pull = refused_pull(lab)
    assert inbox(lab) == [(pull.number, "stalled", None)]
    assert "1 approving review is required" in lab.owner.cli("inbox").out
    assert (assignees(pull), pull.explain()["move"], pull.task.explain()["move"]) == (["owner"], "person", "person")
    assert "an approver's move" in pull.task.card
    lab.tick(60)
    lab.owner.review(pull)
    lab.sweep()
    assert (inbox(lab), "the agent's move" in pull.task.card) == ([], True)
    assert lab.agent.cli("merge", pull).code == 0


def test_a_merge_that_is_refused_again_edits_its_note(lab):
    pull = refused_pull(lab)
    lab.tick(60)
    lab.check(pull, name="lint")
    assert inbox(lab) == []
    lab.tick(60)
    assert lab.agent.cli("merge", pull).code == 2
    lab.sweep()
    (note,) = pull.records("note")
    assert ('"wake":true' in note["body"], inbox(lab)) == (True, [(pull.number, "stalled", None)])
    lab.agent.push(pull)
    lab.green(pull)
    lab.sweep()
    assert inbox(lab) == []


def test_a_refusal_that_cannot_be_noted_is_still_given(lab):
    lab.require_review()
    pull = lab.ready_pull("agent")
    lab.box.control("faults", kind="502_before", token="agent", path="/comments", times=None)
    result = lab.agent.cli("merge", pull, "--json")
    assert (result.code, result.json["reasons"][0]["code"]) == (2, "github_refused")
    assert "tell an approver" in result.err


def test_an_outsider_cannot_say_that_a_merge_was_refused(lab):
    pull = lab.ready_pull("agent")
    note = Note("refused-merge", {"head": pull.head, "said": "No"})
    lab.account("stranger", "read").comment(pull, with_record("", note))
    lab.sweep()
    assert inbox(lab) == []
