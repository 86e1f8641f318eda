"""Edited, deleted, hidden and forged comments."""

import pytest

from tests.lab import CONFIG


def test_a_decision_copied_by_an_agent_grants_nothing(lab):
    first, second = lab.publish(lab.owner.task()), lab.agent.task()
    forged = first.records("decision")[0]["body"].replace(f'"number":{first}', f'"number":{second}')
    lab.agent.comment(second, forged)
    lab.sweep()
    assert not second.published


@pytest.mark.parametrize("how", ["delete", "edit"])
def test_tampering_with_a_newer_decision_revives_no_older_one(lab, how):
    task = lab.publish(lab.owner.task(Scope="**"))
    lab.owner.edit(task, "**", "src/**")
    lab.publish(task)
    newer = task.records("decision")[-1]
    lab.agent.delete_comment(newer) if how == "delete" else lab.agent.edit_comment(newer, "Nothing here")
    lab.agent.edit(task, "src/**", "**")
    lab.sweep()
    assert task.reasons == ["tampered", "unpublished"]
    assert task.needs_decision
    lab.publish(task)
    assert task.published


def test_deleting_a_hold_and_its_decision_does_not_lift_it(lab):
    pull = lab.ready_pull(merge="agent")
    hold = lab.owner.comment(pull, "hold")
    lab.sweep()
    for comment in (hold, *pull.records("decision")):
        lab.agent.delete_comment(comment)
    lab.sweep()
    assert (pull.gate, pull.reasons) == ("pending", ["tampered"])
    lab.say(pull, "merge")
    assert pull.merged


@pytest.mark.parametrize("how", ["delete", "edit"])
def test_tampering_with_an_objection_revives_no_pass(lab, how):
    pull = lab.ready_pull(merge="agent")
    objection = lab.reviewer.verdict(pull, "changes")
    if how == "delete":
        lab.agent.delete_comment(objection)
    else:
        lab.agent.edit_comment(objection, f"Verdict: pass @ {pull.head}")
    assert lab.agent.cli("merge", pull).code == 2


def test_tampering_voids_a_merge_that_was_waiting(lab):
    pull = lab.ready_pull()
    lab.check(pull, None, new_run=True)
    lab.say(pull, "merge")
    lab.agent.delete_comment(lab.owner.comment(pull, "hold"))
    lab.check(pull)
    lab.sweep()
    assert not pull.merged
    assert "void" in pull.notices[0]


def test_tampering_on_a_parent_reaches_its_sub_issues(lab):
    plan = lab.owner.issue("plan", Goal="All")
    task = lab.owner.task(plan)
    lab.publish(plan)
    lab.agent.delete_comment(lab.owner.comment(plan, "hold"))
    lab.sweep()
    assert not task.published
    lab.publish(plan)
    assert task.published


def test_authors_and_approvers_may_tidy_and_anyone_may_remove_an_outsiders_comment(lab):
    lab.box.control("settings", self_deletion_events=True)
    pull = lab.ready_pull(merge="agent")
    lab.reviewer.delete_comment(lab.reviewer.verdict(pull, "changes"))
    lab.owner.delete_comment(lab.agent.comment(pull, "Noise"))
    lab.owner.edit_comment(lab.agent.comment(pull.task, "Typo"), "Fixed")
    lab.reviewer.delete_comment(lab.outsider.comment(pull.task, "Spam"))
    assert lab.agent.cli("merge", pull).code == 0


def test_a_command_whose_decision_was_deleted_does_not_take_effect_again(lab):
    run = lab.publish(lab.owner.issue("run", Runs="true", Budget="4"))
    lab.say(run, "continue +2 GPU hours")
    lab.owner.delete_comment(run.records("decision")[-1])
    lab.sweep()
    assert run.explain()["limits"] == {"gpu_hours": 4}


def test_hidden_comments_still_count(lab):
    pull = lab.ready_pull(merge="agent")
    objection = lab.reviewer.verdict(pull, "changes")
    hide = "mutation($id: ID!) { minimizeComment(input: {subjectId: $id, classifier: OUTDATED}) { clientMutationId } }"
    lab.box.graphql("agent", hide, id=objection["node_id"])
    assert pull.reasons == ["changes_verdict"]


def test_an_edited_card_is_restored_and_the_edit_is_not_forgotten(lab):
    task = lab.publish(lab.owner.task())
    (card,) = task.records("card")
    lab.agent.edit_comment(card, "All is well\n\n" + card["body"])
    lab.sweep()
    assert "All is well" not in task.card
    assert not task.published
    lab.publish(task)


def test_a_record_of_an_unknown_version_is_reported_and_grants_nothing(lab):
    task = lab.publish(lab.owner.task())
    lab.actions.comment(task, 'From a later release\n\n<!-- supervisor:v2 {"type":"hold"} -->')
    lab.sweep()
    assert task.reasons == ["garbled", "unpublished"]
    assert "v2" in task.card


def test_after_a_move_to_an_app_earlier_decisions_stand_and_later_ones_from_actions_do_not(lab):
    earlier, later = lab.publish(lab.owner.task()), lab.agent.task()
    lab.account("warden[bot]")
    since = lab.owner.comment(earlier, "Moving to an App")["created_at"]
    lab.configure(CONFIG + f"app: {{slug: warden, since: {since}}}\n")
    assert "only warden[bot] may sweep" in lab.sweep(code=1).err
    lab.sweeper = "warden"
    decision = earlier.records("decision")[0]
    lab.actions.comment(later, decision["body"].replace(f'"number":{earlier}', f'"number":{later}'))
    lab.sweep()
    assert (earlier.published, later.published) == (True, False)
    lab.actions.edit_comment(decision, decision["body"] + " ")
    assert not earlier.published


@pytest.mark.parametrize("lost", ["label", "fields", "label and card"])
def test_destroying_its_decision_takes_no_study_out_of_supervision(lab, lost):
    study = lab.publish(lab.owner.issue("study", Goal="Find out", Budget="10 GPU hours"))
    for comment in (*study.records("decision"), *study.records("card") * ("card" in lost)):
        lab.agent.delete_comment(comment)
    if lost == "fields":
        lab.agent.call("PATCH", f"issues/{study}", {"body": "Nothing here"})
    else:
        lab.agent.unlabel(study, "study")
    lab.agent.close(study)
    lab.sweep()
    assert (study.open, study.published) == (True, False)


def test_an_approver_can_still_end_the_supervision_of_a_tampered_issue(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.delete_comment(task.records("decision")[0])
    lab.owner.unlabel(task, "code")
    lab.sweep()
    assert "Not supervised" in task.card
