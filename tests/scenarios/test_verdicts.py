"""Gate 02: what a pass covers, who lifts an objection, and commands in reviews."""

import pytest

from tests.lab import CONFIG
from tests.scenarios.steps import as_an_older_release_wrote, merges, refused

BY_LOOP = "Verdict: {} @ {}\n\nA fresh review by codex."


def fix(lab, pull):
    lab.agent.push(pull)
    lab.green(pull)
    lab.sweep()


def dismiss(person, pull, review):
    person.call("PUT", f"pulls/{pull}/reviews/{review['id']}/dismissals", {"message": "Done"})


@pytest.mark.parametrize("objector", ["owner", "second"])
def test_on_one_head_only_its_author_lifts_an_objection(lab, objector):
    objector = lab.owner if objector == "owner" else lab.account("second")
    pull = lab.ready_pull(merge="agent")
    review = objector.review(pull, "REQUEST_CHANGES")
    lab.reviewer.verdict(pull)
    refused(lab, pull, "changes_verdict")
    dismiss(lab.agent, pull, review)
    lab.reviewer.verdict(pull)
    refused(lab, pull, "changes_verdict")
    objector.verdict(pull, sha="0" * 40)
    refused(lab, pull, "changes_verdict")
    objector.review(pull)
    merges(lab, pull)


def test_an_author_may_dismiss_their_own_objection(lab):
    pull = lab.ready_pull(merge="agent")
    dismiss(lab.owner, pull, lab.owner.review(pull, "REQUEST_CHANGES"))
    refused(lab, pull, "dismissed_verdict")
    lab.reviewer.verdict(pull)
    merges(lab, pull)


def test_an_approvers_objection_outlasts_pushes_and_the_fix_goes_back_to_them(lab):
    second = lab.account("second")
    lab.configure(CONFIG.replace("[owner]", "[owner, second]"))
    pull = lab.ready_pull(merge="agent")
    second.review(pull, "REQUEST_CHANGES")
    fix(lab, pull)
    refused(lab, pull, "awaits_objector")
    assert (pull.explain()["move"], pull.assignees) == ("person", ["second"])
    assert "goes back to them" in second.cli("inbox").out
    assert lab.say(pull, "merge").startswith("Refused")
    lab.say(pull, "merge", by=second)
    assert pull.merged


def test_an_objection_that_was_lifted_stays_lifted_after_a_push(lab):
    pull = lab.ready_pull(merge="agent")
    lab.owner.verdict(pull, "changes")
    fix(lab, pull)
    dismiss(lab.agent, pull, lab.owner.review(pull))
    fix(lab, pull)
    merges(lab, pull)


def test_another_reviewers_objection_ends_with_its_head(lab):
    pull = lab.ready_pull(merge="agent")
    lab.account("second").review(pull, "REQUEST_CHANGES")
    fix(lab, pull)
    merges(lab, pull)


def test_an_approver_objects_where_only_others_review(lab):
    lab.configure(CONFIG + "reviewers: [reviewer]\n")
    pull = lab.ready_pull(merge="agent")
    lab.owner.review(pull, "REQUEST_CHANGES")
    refused(lab, pull, "changes_verdict")
    lab.owner.review(pull)
    merges(lab, pull)


def test_the_loops_reviewer_is_not_the_person_whose_login_it_uses(lab):
    pull = lab.ready_pull(merge="agent")
    lab.owner.comment(pull, BY_LOOP.format("changes", pull.head))
    fix(lab, pull)
    assert pull.reasons == []
    lab.owner.verdict(pull, "changes")
    lab.owner.comment(pull, BY_LOOP.format("pass", pull.head))
    refused(lab, pull, "changes_verdict")
    fix(lab, pull)
    lab.owner.comment(pull, BY_LOOP.format("pass", pull.head))
    refused(lab, pull, "awaits_objector")


def test_a_new_pr_for_the_task_escapes_no_objection(lab):
    first = lab.ready_pull(merge="agent")
    lab.owner.review(first, "REQUEST_CHANGES")
    lab.agent.close(first)
    second = lab.green(lab.agent.pull(first.task))
    refused(lab, second, "awaits_objector")
    lab.owner.review(second)
    merges(lab, second)


def test_an_objection_with_no_sha_stands_until_its_author_lifts_it(lab):
    pull, second = lab.ready_pull(merge="agent"), lab.account("second")
    second.comment(pull, "Verdict: changes")
    refused(lab, pull, "changes_verdict")
    fix(lab, pull)
    refused(lab, pull, "awaits_objector")
    second.verdict(pull)
    merges(lab, pull)


def test_naming_the_head_overrides_objections_from_before_it_only(lab):
    pull = lab.ready_pull()
    lab.check(pull, None)
    lab.reviewer.verdict(pull, "changes")
    lab.say(pull, f"merge @{pull.head}")
    lab.account("second").verdict(pull)
    assert pull.reasons == ["check_pending"]
    lab.reviewer.verdict(pull, "changes")
    assert pull.reasons == ["check_pending", "changes_verdict"]


def test_a_pass_against_another_base_does_not_count(lab):
    lab.agent.commit("other", {"src/hidden.py": "1"})
    task = lab.publish(lab.owner.task(Merge="agent"))
    lab.agent.commit("stacked", {"src/b.py": "1"}, **{"from": "other"})
    pull = lab.green(lab.agent.pull(task, branch="stacked", base="other"))
    lab.agent.call("PATCH", f"pulls/{pull}", {"base": "main"})
    lab.sweep()
    refused(lab, pull, "stale_verdict")
    lab.reviewer.verdict(pull)
    merges(lab, pull)


def test_a_pass_for_another_task_does_not_count(lab):
    pull, other = lab.ready_pull(), lab.publish(lab.owner.task(Merge="agent"))
    lab.agent.edit(pull, f"#{pull.task}", f"#{other}")
    refused(lab, pull, "stale_verdict")
    lab.reviewer.verdict(pull)
    lab.agent.edit(pull, "Closes", "It is tested.\n\nFixes")
    merges(lab, pull)


def test_a_link_that_was_made_by_hand_needs_a_new_verdict(lab):
    task = lab.publish(lab.owner.task(Merge="agent"))
    pull = lab.green(lab.agent.pull())
    lab.box.control("link", login="agent", number=pull.number, issue=task.number)
    refused(lab, pull, "stale_verdict")


def test_a_pass_under_another_text_does_not_count_but_a_merge_stands_in(lab):
    pull = lab.ready_pull(merge="agent", Acceptance="- [ ] It is fast")
    lab.owner.edit(pull.task, "[ ]", "[x]")
    assert pull.reasons == []
    lab.owner.edit(pull.task, "Fix it", "Fix all")
    lab.publish(pull.task)
    refused(lab, pull, "stale_verdict")
    lab.say(pull, "merge")
    assert pull.merged


@pytest.mark.parametrize("edited", [True, False])
def test_a_pass_from_before_the_first_publish_covers_the_text_as_it_was(lab, edited):
    task = lab.owner.task(Merge="agent")
    pull = lab.green(lab.agent.pull(task))
    if edited:
        lab.owner.edit(task, "Fix it", "Fix all")
    lab.publish(task)
    assert pull.reasons == ["stale_verdict"] * edited


@pytest.mark.parametrize("event", ["COMMENT", "APPROVE"])
def test_a_hold_in_a_review_holds_at_once(lab, event):
    pull = lab.ready_pull(merge="agent")
    lab.owner.review(pull, event, "hold")
    refused(lab, pull, "held")
    lab.sweep()
    assert pull.last_reply.startswith("Decision: hold")
    lab.say(pull, "release")
    lab.owner.review(pull, event, "hold")
    lab.owner.review(pull, event, "release")
    lab.sweep()
    merges(lab, pull)


def test_a_merge_in_a_review_is_an_approvers_alone(lab):
    pull = lab.ready_pull()
    lab.reviewer.review(pull, "APPROVE", "merge")
    lab.sweep()
    assert (pull.merged, "not an approver" in pull.last_reply) == (False, True)
    lab.owner.review(pull, "APPROVE", "merge")
    lab.sweep()
    assert pull.merged
    assert lab.owner.cli("log", pull).out.count("approved #") == 2


def test_a_merge_in_a_review_of_an_earlier_head_is_refused(lab):
    pull = lab.ready_pull()
    earlier = pull.head
    fix(lab, pull)
    lab.owner.call("POST", f"pulls/{pull}/reviews", {"event": "COMMENT", "body": "merge", "commit_id": earlier})
    lab.sweep()
    assert (pull.merged, "had not been shown" in pull.last_reply) == (False, True)


def from_the_release(lab, pull):
    as_an_older_release_wrote(lab, pull.task)
    return pull


def test_a_review_from_before_an_upgrade_does_not_act(lab):
    pull = from_the_release(lab, lab.ready_pull())
    lab.owner.review(pull, "APPROVE", "merge")
    lab.sweep()
    assert (pull.merged, "say it again" in pull.last_reply) == (False, True)
    lab.owner.review(pull, "APPROVE", "merge")
    lab.sweep()
    assert pull.merged


def test_an_old_hold_in_a_review_ends_with_its_pr_or_an_approval(lab):
    first = from_the_release(lab, lab.ready_pull(merge="agent"))
    lab.owner.review(first, "COMMENT", "hold")
    refused(lab, first, "held")
    lab.agent.close(first)
    second = lab.green(lab.agent.pull(first.task))
    lab.owner.review(second, "COMMENT", "hold")
    lab.owner.review(second)
    merges(lab, second)


def test_a_review_that_says_approve_is_no_command(lab):
    pull = lab.ready_pull()
    lab.owner.review(pull, "APPROVE", "Approve")
    lab.sweep()
    assert (pull.merged, [each.partition(":")[0] for each in pull.replies]) == (False, ["Hint"])


def test_a_merge_covers_no_task_that_was_swapped_in_before_the_sweep(lab):
    pull, other = lab.ready_pull(), lab.publish(lab.owner.task())
    lab.owner.comment(pull, "merge")
    lab.agent.edit(pull, f"#{pull.task}", f"#{other}")
    lab.sweep()
    assert (pull.merged, "no longer closes the same task" in pull.last_reply) == (False, True)


def test_a_merge_stands_in_for_no_text_that_came_after_it(lab):
    pull = lab.ready_pull()
    lab.check(pull, None)
    lab.owner.edit(pull.task, "Fix it", "Fix all")
    lab.publish(pull.task)
    lab.say(pull, "merge")
    lab.owner.edit(pull.task, "Fix all", "Drop it")
    lab.publish(pull.task)
    assert pull.reasons == ["check_pending", "stale_verdict"]


def test_a_pass_of_an_older_commit_lifts_no_objection(lab):
    pull = lab.ready_pull(merge="agent")
    older = pull.head
    lab.agent.push(pull)
    lab.owner.verdict(pull, "changes")
    lab.owner.verdict(pull, sha=older)
    fix(lab, pull)
    refused(lab, pull, "awaits_objector")


def test_an_objection_counts_from_when_it_was_edited_in(lab):
    pull = lab.ready_pull(merge="agent")
    remark = lab.owner.comment(pull, "Looking")
    lab.owner.review(pull)
    lab.owner.edit_comment(remark, f"Verdict: changes @ {pull.head}")
    refused(lab, pull, "changes_verdict")


def test_a_bot_that_is_not_listed_escapes_no_objection_by_a_new_pr(lab):
    task, bot = lab.publish(lab.owner.task(Merge="agent")), lab.account("helper[bot]")
    first = bot.pull(task)
    lab.owner.review(first, "REQUEST_CHANGES")
    bot.close(first)
    refused(lab, lab.green(bot.pull(task)), "awaits_objector")


def test_a_reviewer_may_edit_one_comment_for_each_new_head(lab):
    pull = lab.ready_pull(merge="agent")
    lab.owner.edit(pull.task, "Fix it", "Fix all")
    lab.publish(pull.task)
    lab.agent.push(pull)
    lab.check(pull)
    lab.reviewer.edit_comment(pull.comments[0], f"Verdict: pass @ {pull.head}")
    merges(lab, pull)
