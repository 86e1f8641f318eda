"""What a hold covers."""

import pytest

from tests.lab import Pull


def test_a_hold_that_its_author_adds_a_reason_to_still_holds(lab):
    pull = lab.ready_pull()
    lab.check(pull, None, new_run=True)
    lab.say(pull, "merge")
    lab.owner.edit_comment(lab.owner.comment(pull, "hold"), "hold\n\nThis breaks production.")
    lab.check(pull)
    lab.sweep()
    assert not pull.merged


def test_a_hold_that_names_the_task_from_its_pr_holds(lab):
    pull = lab.ready_pull(merge="agent")
    lab.say(pull, f"hold #{pull.task}")
    lab.agent.cli("merge", pull)
    assert not pull.merged


def test_a_hold_on_a_pr_that_was_given_on_its_task_follows_the_pr(lab):
    pull, other = lab.ready_pull(merge="agent"), lab.publish(lab.owner.task(Merge="agent"))
    assert "on hold" in lab.say(pull.task, f"hold #{pull}")
    lab.agent.call("PATCH", f"pulls/{pull}", {"body": f"Closes #{other}"})
    lab.sweep()
    lab.agent.cli("merge", pull)
    assert not pull.merged


def test_a_held_commit_does_not_land_through_a_new_pr(lab):
    pull = lab.ready_pull(merge="agent")
    lab.say(pull, "hold")
    lab.agent.close(pull)
    made = lab.agent.call(
        "POST", "pulls", {"title": "Again", "head": pull.branch, "base": "main", "body": f"Closes #{pull.task}"}
    )
    again = Pull(lab, made["number"], pull.branch, pull.task)
    lab.reviewer.verdict(again)
    lab.sweep()
    lab.agent.cli("merge", again)
    assert not again.merged
    lab.agent.edit(pull, "Closes", "See")
    assert again.reasons == ["held"]
    lab.say(pull.task, f"release #{pull}")
    assert again.gate == "success"


@pytest.mark.parametrize("words", ["hold", "hold please", "@agent hold", "暂停"])
def test_release_lifts_a_hold_that_came_with_the_closing_of_a_pr(lab, words):
    pull = lab.ready_pull("agent")
    lab.owner.comment(pull, words)
    lab.owner.close(pull)
    lab.sweep()
    assert pull.task.reasons == ["held"]
    lab.say(pull, "release")
    assert pull.task.reasons == ["ready"]


def test_release_lifts_only_the_earlier_holds_on_a_parent_with_no_label(lab):
    parent = lab.owner.issue(None, body="An epic")
    task = lab.publish(lab.owner.task(parent))
    lab.owner.comment(parent, "hold")
    lab.sweep()
    assert task.reasons == ["held"]
    lab.say(parent, "release")
    assert task.reasons == ["ready"]
    lab.owner.comment(parent, "hold")
    lab.sweep()
    assert task.reasons == ["held"]
