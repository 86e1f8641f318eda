"""What a hold covers."""

import pytest

from tests.lab import Pull
from tests.scenarios.steps import as_an_older_release_wrote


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


def closed_pull(lab, how="seen"):
    """A PR of a published task. `unseen` has no status, and `unlinked` is no longer gated."""
    task = lab.publish(lab.owner.task())
    author = lab.reviewer if how == "unlinked" else lab.agent
    pull = author.pull(task)
    if how != "unseen":
        lab.sweep()
    if how == "unlinked":
        author.edit(pull, "Closes", "See")
    author.close(pull)
    return pull


@pytest.mark.parametrize("words", ["hold", "hold please"])
@pytest.mark.parametrize("how", ["seen", "unseen", "unlinked"])
def test_a_hold_on_a_closed_pr_gets_a_decision_that_names_the_task(lab, how, words):
    pull = closed_pull(lab, how)
    assert f"#{pull} is closed, so the hold passes to #{pull.task}" in lab.say(pull, words)
    assert pull.task.reasons == ["held"]
    assert lab.say(pull, "release").startswith("Decision: release")
    assert pull.task.reasons == ["ready"]


@pytest.mark.parametrize("words", ["hold", "暂停"])
def test_a_hold_that_comes_after_the_merge_is_told_so(lab, words):
    pull = lab.ready_pull()
    lab.say(pull, "merge")
    assert f"#{pull} is already merged" in lab.say(pull, words)


def test_a_hold_in_a_review_of_a_pr_that_is_then_closed_gets_a_decision(lab):
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    lab.owner.review(pull, "COMMENT", "hold")
    lab.agent.close(pull)
    lab.sweep()
    assert pull.last_reply.startswith("Decision: hold")


@pytest.mark.parametrize("how", ["seen", "unseen", "unlinked"])
def test_a_release_on_a_closed_pr_with_no_hold_is_refused(lab, how):
    assert "has no hold" in lab.say(closed_pull(lab, how), "release")


def test_release_with_pleasantries_on_a_closed_pr_gets_a_hint_only_under_a_hold(lab):
    pull = closed_pull(lab)
    lab.owner.comment(pull, "release it")
    lab.say(pull, "hold")
    assert lab.say(pull, "release it").startswith("Hint:")
    assert pull.task.reasons == ["held"]


@pytest.mark.parametrize("parent", ["closed", "unlabelled"])
def test_a_hold_on_any_parent_gets_a_decision(lab, parent):
    plan = lab.owner.issue("plan" if parent == "closed" else None, Goal="Tidy up")
    task = lab.publish(lab.owner.task(plan))
    if parent == "closed":
        lab.owner.close(plan)
    assert lab.say(plan, "hold please").startswith("Decision: hold")
    assert "held" in task.reasons


def test_a_hold_that_names_a_task_from_an_unrelated_issue_gets_a_decision(lab):
    task, other = lab.publish(lab.owner.task()), lab.owner.issue(None, body="An outage")
    assert lab.say(other, f"hold #{task}").startswith("Decision: hold")
    assert task.reasons == ["held"]
    assert f"Say `release` on #{task}" in lab.say(other, f"release #{task}")


def test_a_hold_on_a_closed_pr_that_was_never_gated_is_talk(lab):
    pull = lab.reviewer.pull()
    lab.sweep()
    lab.reviewer.close(pull)
    for words in ("release", "hold"):
        lab.owner.comment(pull, words)
    lab.sweep()
    assert pull.replies == []


@pytest.mark.parametrize("how", ["unseen", "unlinked"])
def test_words_on_a_closed_pr_from_before_an_upgrade_get_no_reply_even_after_new_ones(lab, how):
    pull = closed_pull(lab, how)
    as_an_older_release_wrote(lab, pull.task)
    for words in ("release", "merge", "hold", "hold please", "release it"):
        lab.owner.comment(pull, words)
    lab.sweep()
    assert (pull.replies, pull.task.reasons) == ([], ["held"])
    assert lab.say(pull, "release").startswith("Decision: release")
    assert pull.task.reasons == ["ready"]
    assert lab.say(pull, "hold").startswith("Decision: hold")
