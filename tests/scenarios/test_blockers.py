"""Blockers, answers, and what an agent does next."""

import pytest

from supervisor.app import spending
from supervisor.model.records import State, Step
from tests.lab import CONFIG, Thread, text_of
from tests.scenarios.steps import merges, refused

HAND_WRITTEN = "Blocked: which API?\nEvidence: the Goal names two\nOptions: 1) the old 2) the new\nRecommend: 2"


def fail_ci(lab, pull, test="test_a", **more):
    sha = lab.agent.push(pull, force=True, **{"from": "main"})
    lab.check(pull, "failure", log=f"FAILED tests/test_x.py::{test} - boom at 0x{sha[:12]}\n1 failed in 0.3s", **more)
    lab.sweep()


def ready(lab):
    return [each["number"] for each in lab.agent.cli("next", "--json").json]


def test_the_same_ci_failure_three_times_asks_once_across_force_pushes_and_an_answer_resets_it(lab):
    pull = lab.ready_pull()
    for _ in range(2):
        fail_ci(lab, pull)
    assert not pull.task.needs_decision
    for _ in range(2):
        fail_ci(lab, pull)
    (question,) = pull.task.questions
    assert "test_a" in question
    assert ready(lab) == []
    lab.say(pull.task, "option 1")
    for _ in range(2):
        fail_ci(lab, pull)
    assert not pull.task.needs_decision
    fail_ci(lab, pull)
    assert len(pull.task.questions) == 2
    lab.check(pull)
    lab.sweep()
    assert (len(pull.task.questions), pull.task.needs_decision) == (1, False)


def test_different_failures_are_progress_and_cancelled_jobs_do_not_count(lab):
    pull = lab.ready_pull()
    for test in ("test_a", "test_b", "test_a"):
        fail_ci(lab, pull, test)
    for _ in range(3):
        lab.check(pull, "cancelled")
    lab.sweep()
    assert pull.task.questions == []
    assert ready(lab) == [pull.task.number]


def test_the_same_run_failure_three_times_blocks_that_issue_alone(lab, launcher):
    run, other = (lab.publish(lab.owner.issue("run", Runs="a")) for _ in range(2))
    launcher.fail(run)
    launcher.run(run, state=State.CANCELLED)
    launcher.fail(run)
    launcher.fail(run)
    assert launcher.refused(run) == ["question_open"]
    lab.sweep()
    assert "a run failed the same way three times" in run.questions[0]
    assert ready(lab) == [other.number]
    lab.say(run, "answer: halve the batch")
    launcher.fail(run)
    lab.sweep()
    assert not run.needs_decision


def test_runs_that_were_under_way_together_count_once_and_a_success_ends_the_streak(lab, launcher):
    run = lab.publish(lab.owner.issue("run", Runs="a"))
    for held in [launcher.start(run) for _ in range(3)]:
        launcher.finish(held, 0, State.FAILED, fingerprint="oom")
    launcher.fail(run)
    launcher.run(run)
    launcher.fail(run)
    launcher.fail(run)
    lab.sweep()
    assert run.questions == []


def test_three_changes_verdicts_in_a_row_ask(lab):
    pull = lab.ready_pull()
    for word in ("changes", "changes", "pass", "changes", "changes"):
        lab.agent.push(pull)
        lab.reviewer.verdict(pull, word)
    lab.sweep()
    assert pull.task.questions == []
    lab.reviewer.review(pull, "REQUEST_CHANGES")
    lab.sweep()
    assert "three `changes` verdicts" in pull.task.questions[0]
    lab.say(pull.task, "option 1")
    assert not pull.task.needs_decision


def test_ask_writes_four_lines_once_and_the_answer_comes_first_in_next(lab):
    older, task = lab.publish(lab.owner.task()), lab.publish(lab.owner.task())
    args = ("ask", task, "Which\nAPI, @owner?", "--option", "the old", "--option", "the new", "--recommend", 2)
    assert [lab.agent.cli(*args).code for _ in range(2)] == [0, 0]
    (asked,) = task.records("ask")
    assert len(text_of(asked).split("\n")) == 4
    assert "@owner" not in asked["body"]
    lab.sweep()
    assert (task.needs_decision, ready(lab)) == (True, [older.number])
    assert "only 2 options" in lab.say(task, "option 3")
    assert "the new" in lab.say(task, "option 2")
    first, second = lab.agent.cli("next", "--json").json
    assert (first["number"], second["number"]) == (task.number, older.number)
    assert "the new" in first["answer"]
    assert "No question" in lab.say(task, "option 1")


def test_ask_takes_at_most_three_options(lab):
    result = lab.agent.cli("ask", lab.owner.task(), "Which?", *["--option", "x"] * 4)
    assert (result.code, "between one and 3" in result.err) == (1, True)


def test_four_lines_by_hand_count_from_an_agent_and_not_from_an_outsider(lab):
    task = lab.publish(lab.owner.task())
    lab.outsider.comment(task, HAND_WRITTEN)
    lab.sweep()
    assert not task.needs_decision
    lab.agent.comment(task, HAND_WRITTEN)
    lab.sweep()
    assert task.needs_decision
    assert "> neither\n> use both" in lab.say(task, "answer: neither\nuse both")
    assert not task.needs_decision


def test_an_option_does_not_cover_a_question_that_was_edited_after_it(lab):
    task = lab.publish(lab.owner.task())
    question = lab.agent.comment(task, HAND_WRITTEN)
    lab.owner.comment(task, "option 1")
    lab.agent.edit_comment(question, HAND_WRITTEN.replace("the old", "drop the tests"))
    lab.sweep()
    assert task.last_reply.startswith("Refused")


def test_a_number_cannot_answer_two_questions(lab):
    plan = lab.owner.issue("plan", Goal="All")
    tasks = [lab.owner.task(plan), lab.owner.task(plan)]
    lab.publish(plan)
    for task in (*tasks, tasks[0]):
        lab.agent.comment(task, HAND_WRITTEN)
    assert f"`option 1 #{tasks[1]}`" in lab.say(plan, "option 1")
    assert "Several questions" in lab.say(tasks[0], "option 1")
    lab.say(plan, f"option 1 #{tasks[1]}")
    assert [task.needs_decision for task in tasks] == [True, False]


def test_an_approver_answers_a_blocker_by_taking_the_label_off_and_an_agent_cannot(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.comment(task, HAND_WRITTEN)
    lab.sweep()
    lab.agent.unlabel(task, "needs-decision")
    lab.sweep()
    assert task.needs_decision
    lab.owner.unlabel(task, "needs-decision")
    lab.sweep()
    assert (task.needs_decision, task.last_reply.startswith("Decision: answer — `owner`")) == (False, True)
    lab.agent.comment(task, HAND_WRITTEN)
    lab.sweep()
    assert task.needs_decision


@pytest.mark.parametrize(
    ("config", "opening"),
    [
        ("", "Blocked: this comparison can't be done to spec, because "),
        ("language: zh\n", "Blocked: 这个对比按规格做不了，因为 "),
    ],
)
def test_a_controlled_setting_that_cannot_be_met(lab, launcher, config, opening):
    lab.configure(CONFIG + config)
    study = lab.publish(lab.owner.issue("study", Controlled="lr=3e-4", Budget="40"))
    by_agent, by_run = (lab.agent.issue("run", study, Runs="a") for _ in range(2))
    lab.agent.cli("ask", by_agent, "--controlled", "it diverges")
    assert launcher.refused(by_run, name="train lr=0.1") == ["breaks_controlled"]
    launcher.run(by_run, config={"lr": 0.1})
    lab.sweep()
    assert text_of(by_agent.records("ask")[0]).startswith(f"{opening}it diverges\n")
    assert by_run.questions[0].startswith(opening)
    assert "3)" in by_run.questions[0]
    lab.say(by_run, "option 1")
    launcher.start(by_run, name="train lr=0.0003")


def test_next_follows_dependencies(lab):
    first, second, third = (lab.owner.task() for _ in range(3))
    lab.owner.block(second, first)
    lab.owner.block(third, second)
    for task in (first, second, third):
        lab.owner.comment(task, "publish")
    lab.sweep()
    assert ready(lab) == [first.number]
    lab.owner.close(first)
    assert ready(lab) == [second.number]
    lab.owner.close(second, "not_planned")
    assert (ready(lab), third.reasons) == ([], ["blocker_abandoned"])


def test_a_spin_off_is_one_draft_that_asks_nothing(lab):
    task = lab.publish(lab.owner.task())
    for _ in range(2):
        result = lab.agent.cli("spin-off", task, "The cache leaks", "--scope", "lib/cache.py")
        assert "draft #2" in result.out
    draft = Thread(lab, 2)
    lab.sweep()
    assert (draft.labels, draft.questions) == ({"code", "draft"}, [])
    lab.publish(draft)


def test_a_large_matrix_that_keeps_failing_asks_once_and_fits_on_the_card(lab):
    lab.configure("approvers: [owner]\nagents: [agent]\n")
    pull = lab.ready_pull()
    lab.pace = 0
    for _ in range(9):
        for number in range(24):
            lab.check(pull, "failure", f"test ({number})", log="FAILED test_a - " + "long " * 60, new_run=not number)
        lab.tick(5)
    lab.sweep()
    assert len(pull.task.questions) == 1
    assert len(pull.task.records("card")[0]["body"]) < 30_000


def object_three_times(lab, pull):
    for _ in range(3):
        lab.reviewer.verdict(pull, "changes")


def test_merge_py_sees_the_blocker_that_another_pr_of_the_task_raised(lab):
    task = lab.publish(lab.owner.task(Merge="agent"))
    second = lab.green(lab.agent.pull(task))
    object_three_times(lab, lab.agent.pull(task))
    lab.sweep()
    assert task.needs_decision
    assert second.reasons == ["question_open"]
    lab.agent.cli("merge", second)
    assert not second.merged


def test_closing_the_pr_does_not_answer_its_blocker(lab):
    task = lab.publish(lab.owner.task(Merge="agent"))
    first = lab.agent.pull(task)
    object_three_times(lab, first)
    lab.sweep()
    assert task.needs_decision
    lab.agent.close(first)
    lab.reviewer.verdict(lab.agent.pull(task), "changes")
    lab.sweep()
    assert task.needs_decision


def test_stop_work_on_this_stops_the_work(lab, launcher):
    run = lab.publish(lab.owner.issue("run", Runs="train", Budget="100"))
    for _ in range(3):
        launcher.fail(run)
    lab.sweep()
    assert "stop work on this" in lab.say(run, "option 3")
    assert launcher.refused(run) == ["held"]
    lab.say(run, "release")
    launcher.start(run)


def test_a_repeated_option_does_not_grant_a_sub_issues_budget(lab, launcher):
    study = lab.owner.issue("study", Question="Why?", Budget="1000")
    run = lab.agent.issue("run", study, Runs="a", Budget="2")
    lab.publish(study)
    launcher.refused(run, 500, name="a")
    assert lab.agent.cli("ask", study, "Which plot?", "--option", "bars", "--option", "lines").code == 0
    lab.sweep()
    lab.owner.comment(study, "option 1")
    lab.owner.comment(study, "option 1")
    lab.sweep()
    assert run.explain()["limits"] == {"gpu_hours": 2}


def test_moving_a_run_to_another_study_does_not_free_it_from_controlled(lab, launcher):
    strict = lab.owner.issue("study", Question="Why?", Controlled="lr=0.1", Budget="10")
    loose = lab.publish(lab.owner.issue("study", Question="How?", Budget="10"))
    run = lab.owner.issue("run", strict, Runs="a\nb")
    lab.publish(strict)
    launcher.run(run, name="a")
    lab.agent.attach(run, loose)
    lab.sweep()
    assert strict.explain()["used"]["gpu_hours"] > 0.9
    step = Step("x", State.RESERVED, name="train lr=0.5", config={"lr": 0.5})
    with pytest.raises(spending.NotAdmitted):
        spending.reserve(launcher.session, run.number, step)


def test_an_outsiders_pr_does_not_take_a_task_out_of_next(lab):
    task = lab.publish(lab.owner.task())
    lab.reviewer.commit("spare", {"src/z.py": "z = 1\n"})
    lab.outsider.call("POST", "pulls", {"title": "Mine", "head": "spare", "base": "main", "body": f"Closes #{task}"})
    lab.sweep()
    assert [each["number"] for each in lab.agent.cli("next", "--json").json] == [task.number]


def test_turns_and_runs_have_streaks_of_their_own(lab, launcher):
    task = lab.publish(lab.owner.task())
    for _ in range(3):
        launcher.run(task)
        launcher.finish(launcher.start(task, gpus=0, tokens=0), 1, State.FAILED, fingerprint="red", error="test_a")
    lab.sweep()
    assert "the agent's turn failed" in task.questions[0]


def test_imported_failures_count_by_their_times_and_only_with_a_fingerprint(lab, launcher):
    def imported(starts, fingerprint):
        run = lab.publish(lab.owner.issue("run", Runs="a"))
        steps = [Step(f"j{at}", State.FAILED, start=at, end=at + 100, fingerprint=fingerprint) for at in starts]
        spending.record(launcher.session, run.number, steps)
        lab.sweep()
        return run.needs_decision

    assert imported([1000, 1098, 1196], "oom")
    assert not imported([1000, 1097, 1200], "oom")
    assert not imported([1000, 2000, 3000], "")


def test_failures_that_came_while_the_question_was_open_do_not_count_after_the_answer(lab):
    pull = lab.ready_pull()
    for _ in range(5):
        lab.reviewer.verdict(pull, "changes")
        lab.sweep()
    lab.say(pull.task, "answer: go on")
    lab.reviewer.verdict(pull, "changes")
    lab.sweep()
    assert not pull.task.needs_decision


def test_a_check_that_an_agent_sets_neither_counts_nor_ends_a_streak(lab):
    pull = lab.ready_pull()
    for _ in range(3):
        lab.agent.push(pull)
        lab.actions.status(pull, "failure", description="FAILED test_a")
        lab.sweep()
        lab.agent.status(pull)
        lab.sweep()
    assert pull.task.needs_decision


def test_a_pr_with_no_task_is_asked_about_itself(lab):
    pull = lab.agent.pull()
    for _ in range(3):
        lab.reviewer.verdict(pull, "changes")
    lab.sweep()
    assert (pull.needs_decision, "question_open" in pull.reasons) == (True, True)
    lab.agent.close(pull)
    lab.sweep()
    assert (pull.needs_decision, pull.questions) == (False, [])


def test_an_answer_on_a_pr_reaches_its_task_and_is_fresh_until_the_agent_acts(lab, launcher):
    pull = lab.ready_pull()
    lab.agent.cli("ask", pull, "Which?", *["--option", "this", "--option", "that", "--option", "neither"])
    lab.say(pull, "option 3")
    assert "neither" in pull.task.explain()["answer"]
    launcher.start(pull.task)
    assert pull.task.explain()["answer"] is None


def test_a_blocker_beside_a_gate_needs_words_and_the_label_answers_only_the_blocker(lab):
    task = lab.agent.task()
    lab.agent.comment(task, HAND_WRITTEN)
    lab.sweep()
    assert "Several questions" in lab.say(task, "option 1")
    lab.owner.unlabel(task, "needs-decision")
    lab.sweep()
    assert ([each["topic"] for each in task.explain()["questions"]], task.needs_decision) == (["publish"], True)


def test_an_answer_does_not_reach_a_later_question_and_the_label_does_not_either(lab):
    task = lab.publish(lab.owner.task())
    lab.owner.label(task, "needs-decision")
    lab.owner.unlabel(task, "needs-decision")
    lab.owner.comment(task, "answer: yes")
    lab.agent.comment(task, HAND_WRITTEN)
    lab.owner.label(task, "bug")
    lab.owner.unlabel(task, "bug")
    lab.sweep()
    assert task.needs_decision
    lab.owner.close(task)
    lab.sweep()
    assert not task.needs_decision


def test_a_parents_word_answers_the_one_question_below_it(lab):
    plan = lab.owner.issue("plan", Goal="All")
    task, closed = lab.owner.task(plan), lab.owner.task(plan)
    lab.publish(plan)
    for each in (task, closed):
        lab.agent.comment(each, HAND_WRITTEN)
    lab.owner.close(closed)
    assert "the old" in lab.say(plan, "option 1")


def test_runs_that_broke_a_controlled_line_before_the_answer_are_not_asked_about_again(lab, launcher):
    study = lab.publish(lab.owner.issue("study", Controlled="seed in 1,2", Budget="40"))
    run = lab.agent.issue("run", study, Runs="a")
    for held in [launcher.start(run) for _ in range(2)]:
        launcher.finish(held, config={"seed": 7})
    lab.sweep()
    lab.say(run, "option 1")
    assert not run.needs_decision
    launcher.run(run, config={"seed": 8})
    lab.sweep()
    assert "seed=8" in run.questions[-1]


def test_the_pr_of_a_blocked_task_waits_unless_a_person_merges_it(lab):
    first, second = (lab.ready_pull(merge="agent", files={f"src/{name}.py": "x = 1\n"}) for name in "ab")
    other = lab.owner.issue(None, body="First this")
    for pull in (first, second):
        lab.owner.block(pull.task, by=other)
    lab.sweep()
    refused(lab, first, "blocked_by")
    assert first.explain()["move"] == first.task.explain()["move"] == "nobody"
    lab.say(second, "merge")
    assert second.merged
    lab.owner.close(other)
    merges(lab, first)
