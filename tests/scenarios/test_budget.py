"""Gate 03."""

import sys

import pytest
from msgspec.structs import replace

from supervisor.app import spending
from supervisor.model.amounts import Amounts
from supervisor.model.records import State, Step
from supervisor.parsing.records import read_record, with_record
from supervisor.rules.budget import usage
from supervisor.wording.steps import steps_comment
from tests.lab import record_of


def run_issue(lab, budget="10", runs="a\nb\nc"):
    return lab.publish(lab.owner.issue("run", Runs=runs, Budget=budget))


def study_with_runs(lab, budget="10", own=(None, None)):
    study = lab.owner.issue("study", Question="Why?", Budget=budget)
    runs = [lab.agent.issue("run", study, Runs="a\nb", Budget=each) for each in own]
    lab.publish(study)
    return study, *runs


def used(issue, unit="gpu_hours"):
    return pytest.approx(issue.explain()["used"][unit], abs=1e-3 if unit == "gpu_hours" else 5)


def limit(issue):
    return issue.explain()["limits"].get("gpu_hours")


def test_run_reserves_runs_and_records_and_launches_nothing_at_the_gate(lab, tmp_path):
    lab.setting_up = True  # A real command takes real time, so its transcript would vary.
    run, mark = run_issue(lab), tmp_path / "ran"
    command = ("--", sys.executable, "-c", f"open({str(mark)!r}, 'a').write('x'); exit(7)")
    assert lab.agent.cli("run", "--issue", run, "--gpus", 4, "--estimate", "2h", *command).code == 7
    (step,) = record_of(run.records("steps")[0])["steps"]
    assert (step["state"], step["gpus"], step["exit_code"]) == ("failed", 4, 7)
    refusal = lab.agent.cli("run", "--issue", run, "--gpus", 4, "--estimate", "3h", *command)
    assert (refusal.code, mark.read_text()) == (2, "x")
    assert "needs 12 GPU hours" in refusal.err
    lab.sweep()
    assert run.needs_decision


def test_nothing_starts_on_work_that_is_unpublished_held_or_closed(lab, launcher):
    run = lab.agent.issue("run", Runs="a")
    assert launcher.refused(run) == ["unpublished"]
    lab.publish(run)
    lab.owner.comment(run, "hold")
    assert launcher.refused(run) == ["held"]
    lab.owner.close(run)
    assert launcher.refused(run) == ["closed"]
    assert run.records("steps") == []


def test_failed_and_running_runs_count_and_one_request_gives_the_figures(lab, launcher):
    run = run_issue(lab, runs="a\nb\nc\nd")
    launcher.run(run, 1, 2, "a")
    launcher.fail(run, hours=2, gpus=2, name="b")
    launcher.start(run, 1, 2, "b")
    assert launcher.refused(run, 2, 2, "c") == launcher.refused(run, 2, 2, "c") == ["over_budget"]
    assert [len(record_of(each)["steps"]) for each in run.records("steps")] == [4]
    lab.sweep()
    (question,) = run.questions
    blocked, evidence, options, _ = question.split("\n")
    assert "used 8 of 10 GPU hours, and the rest needs about 8 GPU hours" in blocked
    assert "not yet launched: `c`, `d`" in evidence
    assert "to 16 GPU hours" in options
    assert used(run) == 8
    assert "16 GPU hours" in lab.say(run, "continue")
    assert not run.needs_decision
    launcher.start(run, 2, 2, "c")


def test_a_step_that_exactly_fits_starts(lab, launcher):
    run = run_issue(lab)
    launcher.start(run, 10)
    assert launcher.refused(run, 0.01) == ["over_budget"]


def test_continue_names_a_total_or_an_increase_and_takes_effect_once(lab):
    run = run_issue(lab, "10 GPU hours, 4h")
    assert "No request for budget" in lab.say(run, "continue")
    lab.say(run, "continue 60 GPU hours")
    lab.say(run, "continue +2h")
    assert "no limit on tokens" in lab.say(run, "continue +5k tokens")
    assert "not an approver" in lab.say(run, "continue 900", by=lab.agent)
    assert run.explain()["limits"] == {"gpu_hours": 60, "seconds": 6 * 3600}


def test_editing_the_field_lowers_the_limit_and_never_raises_it(lab, launcher):
    run = run_issue(lab)
    for old, new, expected in [("10", "100", 10), ("100", "4", 4), ("4", "", 10)]:
        lab.agent.edit(run, old, new)
        assert limit(run) == expected
    lab.agent.call("PATCH", f"issues/{run}", {"body": "### Runs\na\n### Budget\nplenty"})
    assert launcher.refused(run) == ["unreadable"]


def test_publishing_a_new_scope_does_not_take_back_a_continue(lab):
    task = lab.publish(lab.owner.task(Budget="1 GPU hour"))
    lab.say(task, "continue 5 GPU hours")
    lab.owner.edit(task, "src/**", "lib/**")
    lab.publish(task)
    assert limit(task) == 5


def test_a_parent_caps_the_sum_and_one_request_covers_every_limit(lab, launcher):
    study, first, second = study_with_runs(lab, own=(None, "5"))
    launcher.run(first, 6, name="a")
    launcher.run(second, 3, name="a")
    assert launcher.refused(second, 3, name="b") == ["over_budget", "over_budget"]
    assert launcher.refused(first, 6, name="b") == ["over_budget"]
    lab.sweep()
    assert [len(each.questions) for each in (study, first, second)] == [1, 0, 0]
    assert "`continue`" in second.card
    lab.say(second, "continue")
    assert (limit(study), limit(second), study.needs_decision) == (18, 6, False)
    assert [each["answer"] is not None for each in lab.agent.cli("next", "--json").json] == [True, True]


def test_a_named_total_on_a_study_gives_a_run_no_more_than_was_offered(lab, launcher):
    study, run = study_with_runs(lab, "4", own=("3",))
    launcher.refused(run, 5, name="a")
    lab.sweep()
    lab.say(study, "continue 60")
    assert (limit(study), limit(run)) == (60, 10)


def test_time_is_a_union_and_waiting_is_free(lab, launcher):
    run = run_issue(lab, "3h")
    side_by_side = [launcher.start(run, 2, name=name) for name in "ab"]
    for held in side_by_side:
        launcher.finish(held, 2)
    lab.tick(86400)
    assert used(run, "seconds") == 7200
    assert launcher.refused(run, 1.5) == ["over_budget"]
    launcher.start(run, 0.9)


def test_tokens_come_from_turns_and_do_not_stop_runs(lab, launcher):
    task = lab.publish(lab.owner.task(Budget="200k tokens"))
    launcher.finish(launcher.start(task, gpus=0, tokens=50_000), tokens=200_000)
    assert launcher.refused(task, gpus=0, tokens=0) == ["over_budget"]
    launcher.start(task, name="a run")


def test_a_reservation_gives_way_to_an_earlier_one(lab, launcher):
    _, first, second = study_with_runs(lab)
    rival = replace(launcher.start(first, 1).step, id="rival", state=State.RESERVED, start=None, estimate=Amounts(6))
    slip_in = iter([lambda: lab.agent.comment(first, steps_comment([rival], Amounts(), False))])
    lab.box.before.append(lambda request: request.path.endswith("/comments") and next(slip_in, bool)())
    assert launcher.refused(second, 6) == ["over_budget"]
    assert used(second) == 0
    lab.tick(601)  # The rival's launcher has died without starting anything.
    launcher.start(second, 6)


def test_an_unfinished_run_counts_its_reservation_or_its_time_until_it_is_settled(lab, launcher):
    run = run_issue(lab)
    held = launcher.start(run, 6)
    assert launcher.refused(run, 5, name="a") == ["over_budget"]
    lab.sweep()
    lab.tick(9 * 3600)
    assert launcher.refused(run, 2, name="a") == ["over_budget"]
    launcher.finish(held, 1)
    lab.sweep()
    assert used(run) == 1
    assert (run.questions, run.needs_decision) == ([], False)


def test_a_run_that_cannot_reserve_more_raises_the_gate(lab, launcher):
    run = run_issue(lab)
    held, fits = spending.extend(launcher.session, launcher.start(run, 6), Amounts(9, 9 * 3600))
    assert fits
    lab.tick(9 * 3600)
    assert not spending.extend(launcher.session, held, Amounts(12, 12 * 3600))[1]
    lab.sweep()
    assert run.needs_decision


def test_deleting_or_shrinking_a_finished_record_lowers_nothing(lab, launcher):
    run = run_issue(lab)
    deleted = launcher.run(run, 4)
    launcher.moves()
    held = launcher.start(run, 3)
    launcher.finish(held, 3)
    lab.sweep()
    lab.agent.delete_comment(deleted)
    launcher.finish(held, 0.5)
    launcher.moves()
    launcher.run(run, 2)
    lab.sweep()
    assert used(run) == 9
    assert launcher.refused(run, 2) == ["over_budget"]


def test_a_deleted_reservation_counts_until_its_final_record(lab, launcher):
    run = run_issue(lab)
    held = launcher.start(run, 8)
    lab.sweep()
    lab.agent.delete_comment(launcher.comment_of(held))
    lab.sweep()
    assert used(run) == 8
    launcher.finish(held, 2)
    lab.sweep()
    assert used(run) == 2


def test_a_record_that_is_deleted_before_any_sweep_is_counted_from_its_event(lab, launcher):
    study, run, _ = study_with_runs(lab)
    launcher.run(run, 4)
    held = launcher.start(run, 3)
    lab.agent.delete_comment(record := launcher.comment_of(held))
    lab.sweep(event={"action": "deleted", "issue": {"number": run.number}, "comment": record})
    assert (used(run), used(study)) == (7, 7)
    launcher.finish(held, 1)
    lab.sweep()
    assert (used(run), used(study)) == (5, 5)


def test_a_record_is_counted_from_its_event_though_the_label_and_the_card_went_first(lab, launcher):
    study, run, _ = study_with_runs(lab)
    record = launcher.comment_of(launcher.start(run, 3))
    lab.sweep()
    lab.agent.unlabel(run, "run")
    for comment in (*run.records("card"), record):
        lab.agent.delete_comment(comment)
    lab.sweep(event={"action": "deleted", "issue": {"number": run.number}, "comment": record})
    lab.sweep()
    assert used(study) == 3


def test_a_deleted_comment_adds_its_unseen_runs_to_those_that_were_cut_from_it(lab, launcher):
    run = run_issue(lab)
    launcher.run(run, 4)
    lab.sweep()
    held = launcher.start(run, 3)
    launcher.finish(held, 3)
    lab.agent.delete_comment(comment := launcher.comment_of(held))
    record = read_record(comment["body"])
    comment["body"] = with_record("Runs", replace(record, steps=record.steps[1:]))
    for _ in range(2):
        lab.sweep(event={"action": "deleted", "issue": {"number": run.number}, "comment": comment})
        assert used(run) == 7


def test_a_long_ledger_is_folded_and_forgets_nothing(lab, launcher, monkeypatch):
    monkeypatch.setattr(usage, "MOST_ENTRIES", 2)
    run = run_issue(lab)
    first = launcher.run(run, 1)
    for _ in range(3):
        launcher.moves()
        launcher.run(run, 1)
    lab.sweep()
    assert sum(key.isdecimal() for key in record_of(run.records("card")[0])["counted"]) == 2
    lab.agent.delete_comment(first)
    lab.sweep()
    assert (used(run), used(run, "seconds")) == (4, 4 * 3600)


@pytest.mark.parametrize(("who", "still_capped"), [("agent", True), ("owner", False)])
def test_detaching_a_sub_issue_lowers_nothing(lab, launcher, who, still_capped):
    study, first, second = study_with_runs(lab)
    launcher.run(first, 8)
    lab.sweep()
    getattr(lab, who).detach(first, study)
    lab.sweep()
    assert used(study) == 8
    assert launcher.refused(second, 3) == ["over_budget"]
    assert launcher.refused(first, 3) == (["over_budget"] if still_capped else ["unpublished"])


def test_an_outsiders_record_counts_for_nothing_and_an_unreadable_one_is_not_zero(lab, launcher):
    run = run_issue(lab)
    held = launcher.start(run, 9)
    lab.outsider.comment(run, steps_comment([replace(held.step, state=State.CANCELLED)], Amounts(), False))
    assert used(run) == 9
    lab.agent.comment(run, '<!-- supervisor:v9 {"type":"steps"} -->')
    assert launcher.refused(run, 0.5) == ["garbled"]


def test_a_parent_pays_for_a_run_that_began_before_an_approver_detached_its_issue(lab, launcher):
    study, first, _ = study_with_runs(lab)
    held = launcher.start(first, 5)
    lab.owner.detach(first, study)
    assert used(study) == 5
    launcher.finish(held, 4)
    lab.publish(first)
    launcher.run(first, 20)
    lab.sweep()
    assert used(study) == 4


def test_detaching_a_grouping_issue_frees_nothing(lab, launcher):
    plan = lab.owner.issue("plan", Goal="All", Budget="10 GPU hours")
    group = lab.owner.issue(None, plan, body="Phase one")
    run = lab.owner.issue("run", group, Runs="a")
    lab.publish(plan)
    assert launcher.refused(run, 50) == ["over_budget"]
    lab.agent.detach(group, plan)
    lab.sweep()
    assert launcher.refused(run, 50) == ["over_budget"]


def test_a_record_that_joins_finished_runs_lowers_nothing(lab, launcher):
    run = lab.publish(lab.owner.issue("run", Runs="a", Budget="10"))
    for _ in range(3):
        launcher.run(run, 3)
    lab.sweep()
    ids = tuple(step["id"] for step in record_of(run.records("steps")[0])["steps"])
    spending.record(launcher.session, run.number, [Step("mlflow:1", State.SUCCEEDED, aliases=ids, gpu_hours=1)])
    lab.sweep()
    assert run.explain()["used"]["gpu_hours"] > 8.9


@pytest.mark.parametrize("how", ["edit", "delete"])
def test_after_the_card_is_tampered_with_a_person_confirms_the_limit(lab, launcher, how):
    run = lab.publish(lab.owner.issue("run", Runs="a", Budget="10"))
    record = launcher.run(run, 9)
    lab.sweep()
    lab.agent.delete_comment(record)
    (card,) = run.records("card")
    lab.agent.delete_comment(card) if how == "delete" else lab.agent.edit_comment(card, "Note\n\n" + card["body"])
    lab.sweep()
    lab.publish(run)
    assert launcher.refused(run, 0.5) == ["use_lost"]
    lab.say(run, "continue 10")
    assert used(run) == (9 if how == "edit" else 0)
    launcher.start(run, 0.5)


def test_a_closed_parents_limit_is_not_raised_by_editing_after_tampering(lab, launcher):
    plan = lab.owner.issue("plan", Goal="All", Budget="10 GPU hours")
    run = lab.owner.issue("run", plan, Runs="a")
    lab.publish(plan)
    lab.agent.edit(plan, "10 GPU", "900 GPU")
    lab.agent.close(plan)
    lab.agent.delete_comment(plan.records("card")[0])
    lab.sweep()
    lab.publish(run)
    assert "tampered" in launcher.refused(run, 500)


def test_nothing_starts_under_a_broken_config_or_a_parent_whose_terms_are_in_doubt(lab, launcher):
    plan = lab.owner.issue("plan", Goal="All", Budget="10 GPU hours")
    study = lab.owner.issue("study", plan, Arms="a: x=1")
    run = lab.owner.issue("run", study, Runs="a")
    lab.publish(plan)
    lab.agent.edit(plan, "All", "More")
    launcher.start(run, 0.1)
    lab.agent.edit(study, "x=1", "x=2")
    assert launcher.refused(run) == ["changed"]
    lab.owner.close(study)
    launcher.start(run, 0.1)
    lab.agent.edit(plan, "10 GPU hours", "plenty")
    assert launcher.refused(run) == ["unreadable"]
    lab.configure("nonsense: 1\n")
    assert launcher.refused(run) == ["config_broken"]


def test_a_run_with_an_unknown_gpu_count_stops_only_what_a_gpu_limit_depends_on(lab, launcher):
    limited, free = run_issue(lab), run_issue(lab, "9h")
    for run in (limited, free):
        spending.record(launcher.session, run.number, [Step("file:1", State.SUCCEEDED, start=0, end=60, gpus=None)])
    lab.sweep()
    assert launcher.refused(limited) == ["use_unknown"]
    launcher.start(limited, gpus=0)
    launcher.start(free)


def test_an_unreadable_record_stops_only_what_is_under_a_limit(lab, launcher):
    _, first, second = study_with_runs(lab)
    free = run_issue(lab, None)
    for run in (first, free):
        lab.agent.comment(run, "<!-- supervisor:v9 {} -->")
    lab.outsider.comment(second, "<!-- supervisor:v9 {} -->")
    lab.sweep()
    assert launcher.refused(second) == ["garbled"]
    launcher.start(free)


@pytest.mark.parametrize(
    ("budget", "step", "offer"),
    [
        ("1h", {"hours": 1.51}, {"seconds": 91 * 60}),
        ("100k tokens", {"gpus": 0, "tokens": 123_456}, {"tokens": 130_000}),
        ("0.1 GPU hours", {"hours": 0.123}, {"gpu_hours": 0.13}),
        ("100 GPU hours", {"hours": 123.4}, {"gpu_hours": 124}),
        ("0 tokens", {"gpus": 0, "tokens": 0}, {"tokens": 1}),
    ],
)
def test_the_total_that_is_offered_is_rounded_up(lab, launcher, budget, step, offer):
    task = lab.publish(lab.owner.task(Budget=budget))
    launcher.refused(task, **step)
    lab.sweep()
    lab.say(task, "option 1")
    assert task.explain()["limits"] == offer


def test_with_no_estimate_half_as_much_again_is_offered(lab, launcher):
    task = lab.publish(lab.owner.task(Budget="100k tokens"))
    launcher.finish(launcher.start(task, gpus=0, tokens=0), tokens=110_000)
    launcher.refused(task, gpus=0, tokens=0)
    lab.sweep()
    lab.say(task, "continue")
    assert task.explain()["limits"] == {"tokens": 160_000}


def test_a_request_is_replaced_only_when_another_limit_gets_in_the_way(lab, launcher):
    run = run_issue(lab, "10 GPU hours, 20h")
    for hours in (11, 12, 21):
        launcher.refused(run, hours, name="a")
        lab.sweep()
    assert (len(run.records("question")), len(run.questions)) == (2, 1)
    launcher.start(run, 1, name="b")
    lab.sweep()
    assert run.needs_decision
    launcher.start(run, 1, name="a")
    lab.sweep()
    assert not run.needs_decision


def test_a_continue_that_is_too_small_is_asked_again_only_when_the_agent_tries_again(lab, launcher):
    run = run_issue(lab)
    launcher.refused(run, 20, name="a")
    lab.sweep()
    lab.say(run, "continue 12")
    assert not run.needs_decision
    launcher.refused(run, 20, name="a")
    lab.sweep()
    assert lab.say(run, "option 3").startswith("Decision: hold")


def test_continue_finds_the_one_request_below_or_lists_them(lab, launcher):
    study, first, second = study_with_runs(lab, "100", own=("2", "2"))
    for run in (first, second):
        launcher.refused(run, 3, name="a")
    lab.sweep()
    assert f"`continue #{first}`, `continue #{second}`" in lab.say(study, "continue")
    lab.say(study, f"continue #{first}")
    assert "no limit on time" in lab.say(study, "continue 2h")
    lab.say(study, "continue 7")
    assert (limit(study), limit(first), limit(second)) == (100, 6, 7)


def test_with_no_request_a_total_goes_to_the_nearest_limit_or_sets_one(lab):
    study, run = study_with_runs(lab, own=(None,))
    lab.say(run, "continue +5")
    lab.say(run, "continue 3h")
    assert (study.explain()["limits"], run.explain()["limits"]) == ({"gpu_hours": 15}, {"seconds": 10800})


def test_an_increase_goes_to_every_limit_in_the_way(lab, launcher):
    study, run = study_with_runs(lab, "4", own=("3",))
    launcher.refused(run, 5, name="elsewhere")
    lab.sweep()
    lab.say(run, "continue +2")
    assert (limit(study), limit(run)) == (6, 5)


def test_a_continue_does_not_cover_a_request_that_came_after_it(lab, launcher):
    run = run_issue(lab)
    launcher.refused(run, 20)
    early = iter([lambda: lab.owner.comment(run, "continue")])
    lab.box.before.append(lambda request: request.writes and next(early, bool)())
    lab.settled = False
    lab.sweep()
    lab.sweep()
    assert (limit(run), run.needs_decision) == (10, True)


def test_the_request_for_a_closed_parents_limit_goes_on_the_issue_and_goes_when_that_closes(lab, launcher):
    plan = lab.owner.issue("plan", Goal="All", Budget="1 GPU hour")
    run = lab.owner.issue("run", plan, Runs="a")
    lab.publish(plan)
    lab.owner.close(plan)
    launcher.refused(run, 2, name="a")
    lab.sweep()
    assert run.needs_decision
    lab.owner.close(run)
    lab.sweep()
    assert run.questions == []


def test_a_queued_run_counts_its_estimate_and_a_reported_one_does_not_grow(lab, launcher):
    run = run_issue(lab, "10 GPU hours, 10h")
    spending.reserve(launcher.session, run.number, Step("q", State.RESERVED, gpus=1, estimate=Amounts(2, 7200)), True)
    spending.record(launcher.session, run.number, [Step("r", State.RUNNING, start=0, end=3600, gpus=4, gpu_hours=3)])
    lab.sweep()
    assert (used(run), used(run, "seconds")) == (5, 10800)
    launcher.start(run, 5)


def test_a_run_that_two_sources_report_counts_once_at_the_dearer_figure(lab, launcher):
    run = run_issue(lab)
    held = launcher.start(run, 6, name="a")
    lab.sweep()
    for name, hours in (("mlflow:1", 2), ("slurm:1", 3), ("file:1", 1)):
        report = Step(name, State.SUCCEEDED, aliases=(held.step.id,), gpu_hours=hours, tokens=hours)
        spending.record(launcher.session, run.number, [report])
        lab.sweep()
    assert (used(run), run.explain()["used"]["tokens"]) == (3, 3)
    assert "1 of 3 succeeded" in run.card


def test_a_shrunken_reservation_counts_as_it_was(lab, launcher):
    run = run_issue(lab)
    held = launcher.start(run, 8)
    lab.sweep()
    spending.settle(launcher.session, held, replace(held.step, estimate=Amounts(1, 3600)))
    lab.sweep()
    assert used(run) == 8
    assert launcher.refused(run, 3) == ["over_budget"]


def test_a_parent_remembers_a_sub_issue_whose_card_and_records_are_gone(lab, launcher):
    study, first, _ = study_with_runs(lab)
    record = launcher.run(first, 8)
    lab.sweep()
    for comment in (record, *first.records("card")):
        lab.owner.delete_comment(comment)
    lab.sweep()
    assert (used(first), used(study)) == (0, 8)
