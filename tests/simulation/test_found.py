"""Faults that the simulation found, each as the shortest story that shows it."""

from unittest import mock

import pytest

from tests.simulation.actors import Actors
from tests.simulation.machine import Game
from tests.simulation.moves.dice import Pass
from tests.simulation.moves.tampering import hide_use
from tests.simulation.oracle.history import AGENT, OUTSIDER, OWNER, REVIEWER, Terms, Word


@pytest.fixture
def actors():
    """The oracle watches these stories too."""
    actors = Actors()
    with actors.box:
        yield actors
        actors.rest()


def ready_pull(actors, agent_merges=False):
    task = actors.open_issue(OWNER, "code", Terms("Fix it", ("src/**",), agent_merges))
    actors.comment(OWNER, task, "publish", word=Word("publish"))
    pull = actors.open_pull([task], {"src/a.py": "x = 1\n"})
    actors.job(pull.head.now, "success")
    actors.verdict(REVIEWER, pull, "pass", pull.head.now)
    actors.sweep()
    return pull


def funded_run_issue(actors, budget=10):
    study = actors.open_issue(OWNER, "study", Terms("base: rank=8", budget=budget))
    issue = actors.open_issue(AGENT, "run", Terms(), study)
    actors.comment(OWNER, study, "publish", word=Word("publish"))
    actors.sweep()
    return study, issue


def say_merge(actors, pull, named=False):
    sha = pull.head.now if named else ""
    actors.comment(OWNER, pull, f"merge @{sha}" if named else "merge", word=Word("merge", sha=sha))


def test_merge_with_nothing_in_between_merges(actors):
    pull = ready_pull(actors)
    say_merge(actors, pull)
    actors.sweep()
    assert pull.merged


@pytest.mark.parametrize("named", [False, True])
def test_a_push_and_a_reset_before_the_sweep_void_merge(actors, named):
    pull = ready_pull(actors)
    approved = pull.head.now
    say_merge(actors, pull, named)
    actors.push(pull, {"src/b.py": "x = 2\n"})
    actors.reset(pull, approved)
    actors.sweep()
    assert not pull.merged


@pytest.mark.parametrize("named", [False, True])
def test_merge_does_not_follow_a_pull_to_another_target_in_the_same_second(actors, named):
    pull = ready_pull(actors)
    actors.retarget(pull, "dev")
    actors.ties = 1
    say_merge(actors, pull, named)
    actors.retarget(pull, "main")
    actors.sweep()
    assert not pull.merged


def test_a_study_goes_on_paying_for_runs_under_way_when_an_approver_detaches_their_issue(actors):
    study, issue = funded_run_issue(actors)
    assert actors.launch(issue, 7) in actors.launched
    actors.sweep()
    actors.move(OWNER, issue, None)
    other = actors.open_issue(AGENT, "run", Terms(), study)
    assert actors.launch(other, 7) not in actors.launched
    assert actors.launch(other, 3) in actors.launched


def test_tampering_does_not_lift_the_limit_for_a_run_under_way(actors):
    study, issue = funded_run_issue(actors, budget=6)
    run = actors.launch(issue, 5)
    (decision,) = actors.history.records("decision")
    actors.rewrite(AGENT, decision, None)
    actors.edit(AGENT, study, budget=40)
    actors.extend(run, 30)
    assert actors.launched[run].step.estimate.gpu_hours == 5


def test_tampering_under_a_study_does_not_undo_a_continue_that_lowered_its_limit(actors):
    study, issue = funded_run_issue(actors)
    other = actors.open_issue(AGENT, "run", Terms(), study)
    actors.comment(OWNER, issue, "continue 4 GPU hours", word=Word("continue", total=4))
    actors.comment(OWNER, issue, "hold", word=Word("hold"))
    actors.sweep()
    actors.rewrite(AGENT, actors.history.records("decision")[-1], "Never mind.")
    actors.sweep()
    assert actors.launch(other, 7) not in actors.launched
    assert actors.launch(other, 3) in actors.launched


def test_a_study_pays_for_a_detached_run_whose_record_is_deleted_and_posted_again(actors):
    study, issue = funded_run_issue(actors)
    run = actors.launch(issue, 7)
    actors.sweep()
    actors.move(OWNER, issue, None)
    actors.rewrite(AGENT, actors.history.on(issue.number)[-1], None)
    actors.wait(7 * 3600)
    actors.finish(run, "succeeded")
    assert actors.launch(actors.open_issue(AGENT, "run", Terms(), study), 7) not in actors.launched


def test_taking_the_label_off_answers_once_though_its_decision_is_tampered_with(actors):
    task = ready_pull(actors).closes.now[0]
    actors.ask(task, "Which data?")
    actors.sweep()
    actors.set_label(OWNER, task, "needs-decision", False)
    actors.sweep()
    before = actors.history.records("decision")
    actors.rewrite(AGENT, before[-1], "Never mind.")
    actors.sweep()
    assert actors.history.records("decision") == before


def test_a_closed_run_issue_gets_its_card_back_to_remember_its_runs(actors):
    issue = funded_run_issue(actors)[1]
    actors.launch(issue, 2)
    actors.set_open(AGENT, issue, False)
    actors.sweep()
    for kind in ("card", "steps"):
        comments = actors.history.comments.values()
        actors.rewrite(AGENT, next(c for c in comments if (c.type, c.thread) == (kind, issue.number)), None)
        actors.sweep()
    actors.explain(issue)
    assert [card.thread for card in actors.history.records("card")].count(issue.number) == 2


def test_a_late_sweep_finds_a_command_behind_a_forged_reply_on_a_merged_pull(actors):
    pull = ready_pull(actors)
    say_merge(actors, pull)
    actors.trouble.meanwhile = lambda: actors.comment(OWNER, pull, "release", word=Word("release"))
    actors.trouble.when = lambda request, _: request.path.endswith("/merge")
    actors.sweep()
    actors.comment(OUTSIDER, pull, actors.history.records("decision")[-1].body.now)
    actors.wait(7 * 3600)
    actors.sweep()
    assert pull.merged
    assert all(actors.history.replies(each) for each in actors.history.on(pull.number) if each.word)


def test_a_command_on_a_closed_pull_is_answered_though_its_twin_got_a_newer_status(actors):
    pull = ready_pull(actors, agent_merges=True)
    say_merge(actors, pull)
    actors.open_pull(pull.closes.now, head=pull.head.now)
    actors.set_open(AGENT, pull, False)
    actors.job(pull.head.now, "failure")
    actors.sweep()
    assert [each.thread for each in actors.history.records("refusal")] == [pull.number]


def test_a_merge_is_answered_though_its_pull_got_a_new_head_and_closed_before_any_sweep(actors):
    pull = ready_pull(actors, agent_merges=True)
    say_merge(actors, pull)
    actors.push(pull, {"src/b.py": "b"})
    actors.set_open(AGENT, pull, False)
    actors.sweep()
    assert [each.thread for each in actors.history.records("refusal")] == [pull.number]


def test_a_record_is_hidden_twice_at_once(actors):
    actors.finish(actors.launch(funded_run_issue(actors)[1], 2), "succeeded")
    record = next(each for each in actors.history.comments.values() if each.type == "steps")
    actors.trouble.meanwhile, actors.trouble.when = lambda: actors.rewrite(AGENT, record, None), lambda *_: True
    with pytest.raises(Pass):
        hide_use(actors, mock.Mock(pick=next, chance=lambda _: True))


@pytest.mark.slow
def test_a_queue_that_cannot_be_read_is_not_taken_for_one_that_does_not_settle():
    game = Game()
    with game.actors.box:
        for name, roll in [
            ("turn_queue_on", 111),
            ("clashing_pulls", 10111),
            ("clashing_pulls", 30280),
            ("race_two_merges", 80257),
            ("race_two_merges", 458288),
            ("clashing_pulls", 540549),
            ("fault", 660000),
            ("race_two_merges", 670606),
        ]:
            game.play(name, roll)
    assert any("could not read or decide this PR" in line for line in game.actors.story)


def test_a_later_run_in_a_comment_does_not_make_up_for_an_old_record_that_was_shrunk(actors):
    issue = funded_run_issue(actors)[1]
    for hours in (3, 4):
        actors.sweep()
        run = actors.launch(issue, hours)
        actors.wait(hours * 3600)
        actors.finish(run, "succeeded")
    (record,) = (each for each in actors.history.on(issue.number) if each.type == "steps")
    actors.shrink_record(record)
    actors.explain(issue)
    actors.sweep()
    actors.explain(issue)
    assert actors.launch(issue, 4) not in actors.launched


def test_a_run_under_way_still_counts_once_its_issue_has_lost_its_label_its_card_and_its_record(actors):
    study, issue = funded_run_issue(actors)
    other = actors.open_issue(AGENT, "run", Terms(), study)
    actors.launch(issue, 8)
    actors.sweep()
    actors.set_label(AGENT, issue, "run", False)
    for kind in ("card", "steps"):
        actors.rewrite(AGENT, next(each for each in actors.history.on(issue.number) if each.type == kind), None)
        actors.sweep(actors.events[-1])
    actors.sweep()
    assert actors.launch(other, 8) not in actors.launched
    assert actors.launch(other, 2) in actors.launched


def test_three_objections_over_two_prs_of_a_task_are_asked_about(actors):
    task = actors.open_issue(OWNER, "code", Terms())
    for count in (1, 2):
        pull = actors.open_pull([task], {"src/a.py": f"{count}\n"})
        for _ in range(count):
            actors.verdict(REVIEWER, pull, "changes", pull.head.now)
    actors.sweep()
    assert "verdicts" in [
        each.record.get("topic") for each in actors.history.on(task.number) if each.type == "question"
    ]
