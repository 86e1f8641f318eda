"""Gate 01."""

import pytest

from tests.lab import CONFIG, record_of


def test_new_work_asks_once_in_four_lines_and_waits(lab):
    task = lab.agent.task(Budget="2h")
    lab.sweep()
    (question,) = task.questions
    assert [line.split(":")[0] for line in question.split("\n")] == ["Blocked", "Evidence", "Options", "Recommend"]
    assert task.needs_decision
    assert lab.agent.cli("next", "--json").json == []
    assert lab.say(task, "approve").startswith("Decision: publish — `owner`")
    assert not task.needs_decision
    assert [each["number"] for each in lab.agent.cli("next", "--json").json] == [task.number]
    (approval,) = record_of(task.records("decision")[0])["published"]
    assert (approval["fields"], approval["budget"]) == ({"Goal": "Fix it", "Scope": "src/**"}, {"seconds": 7200})
    assert "Nothing" in lab.say(task, "publish")


def test_one_request_and_one_word_cover_a_parent_and_its_sub_issues(lab):
    plan = lab.agent.issue("plan", Goal="All of it")
    inner = lab.agent.issue("plan", plan, Goal="Part of it")
    tasks = [lab.agent.task(plan), lab.agent.task(inner)]
    draft = lab.agent.task(plan, labels=["draft"])
    lab.sweep()
    assert [len(each.questions) for each in (plan, inner, *tasks, draft)] == [1, 0, 0, 0, 0]
    lab.publish(plan)
    assert [each.published for each in (plan, inner, *tasks, draft)] == [True, True, True, True, False]
    assert not plan.needs_decision


def test_a_change_to_a_gated_field_reopens_the_gate_and_undoing_it_closes_it(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.edit(task, "src/**", "src/**\ndocs/**")
    lab.sweep()
    assert "changed its Scope" in task.questions[0]
    assert "+docs/**" in task.card
    assert task.needs_decision
    lab.agent.edit(task, "\ndocs/**", "")
    lab.sweep()
    assert (task.questions, task.needs_decision, task.published) == ([], False, True)


def test_line_endings_blank_lines_ticks_and_ungated_fields_do_not_reopen_it(lab):
    task = lab.publish(lab.owner.task(Goal="- [ ] one\n- [ ] two", Budget="2h"))
    lab.agent.edit(task, "- [ ] one\n", "- [x] one\n\n\n")
    lab.agent.edit(task, "2h", "9h")
    lab.agent.edit(task, "\n", "\r\n")
    lab.sweep()
    assert (task.questions, task.published) == ([], True)


def test_an_edit_that_slips_in_before_the_word_is_not_covered(lab):
    task = lab.agent.task()
    lab.sweep()
    lab.agent.edit(task, "src/**", "**")
    assert "had not been shown" in lab.say(task, "publish")
    (question,) = task.questions
    assert "`**`" in question
    lab.publish(task)


def test_an_edit_after_the_word_is_not_covered_even_by_its_author(lab):
    task = lab.owner.task()
    lab.owner.comment(task, "publish")
    lab.owner.edit(task, "src/**", "**")
    lab.sweep()
    assert not task.published


def test_a_sub_issue_that_slips_in_is_left_out_and_asked_about(lab):
    plan = lab.agent.issue("plan", Goal="All of it")
    shown = lab.agent.task(plan)
    lab.sweep()
    slipped = lab.agent.task(plan)
    assert f"#{slipped} had not been shown" in lab.say(plan, "publish")
    assert (shown.published, slipped.published, plan.needs_decision) == (True, False, True)
    lab.publish(slipped)
    assert not plan.needs_decision


@pytest.fixture
def growing(lab):
    """A plan whose request is open, and a sub-issue that no sweep has seen."""
    plan = lab.agent.issue("plan", Goal="All of it")
    lab.sweep()
    return plan, lab.agent.task(plan)


def test_a_new_request_takes_in_new_sub_issues(lab, growing):
    plan, task = growing
    lab.sweep()
    (request,) = plan.records("question")
    assert f"#{task} (Scope `src/**`" in request["body"]
    lab.publish(plan)
    assert (task.published, plan.needs_decision) == (True, False)


def test_a_reply_by_mail_covers_only_what_the_mail_showed(lab, growing):
    plan, task = growing
    lab.sweep()
    for is_covered in (False, True):
        lab.tick()
        lab.box.control("email", login="owner", number=plan.number, body="publish")
        lab.sweep()
        assert (plan.published, task.published, len(plan.records("question"))) == (True, is_covered, 2)


def test_a_reply_by_mail_that_covers_nothing_gets_a_request_that_a_mail_shows(lab):
    plan = lab.publish(lab.owner.issue("plan", Goal="All of it"))
    first = lab.agent.task(plan)
    lab.sweep()
    second = lab.agent.task(plan)
    lab.sweep()
    lab.agent.close(first)
    for is_covered in (False, True):
        lab.tick()
        lab.box.control("email", login="owner", number=plan.number, body="publish")
        lab.sweep()
        assert second.published == is_covered


def test_a_sub_issue_added_in_the_same_second_as_the_word_is_not_covered(lab, growing):
    plan, task = growing
    lab.stop_time()
    lab.sweep()
    assert f"#{task} had not been shown" in lab.say(plan, "publish")
    assert (plan.published, task.published) == (True, False)


@pytest.mark.parametrize("since", ["half an hour", "talk", "an edit"])
def test_a_request_that_may_have_been_read_is_replaced_aloud(lab, growing, since):
    plan, _ = growing
    if since == "talk":
        lab.owner.comment(plan, "I will read this through again later, and then come back to it.")
    elif since == "an edit":
        lab.agent.edit(plan, "All", "More")
    else:
        lab.tick(1800)
    lab.sweep()
    assert [record_of(each).get("withdrawn") for each in plan.records("question")] == [True, None]


@pytest.mark.parametrize("has_talk", [False, True])
def test_a_request_that_moves_to_a_parent_is_deleted_unless_someone_wrote_below_it(lab, has_talk):
    plan, task = lab.agent.issue("plan", Goal="All of it"), lab.agent.task()
    lab.sweep()
    if has_talk:
        lab.agent.comment(task, "This belongs in the plan.")
    lab.agent.attach(task, plan)
    lab.sweep()
    assert (len(task.records("question")), task.needs_decision) == (has_talk, False)
    lab.publish(plan)
    assert task.published


@pytest.mark.parametrize("who", ["agent", "owner"])
def test_a_loose_tasks_request_counts_for_a_plan_only_if_the_person_attached_it(lab, who):
    plan, task = lab.agent.issue("plan", Goal="All of it"), lab.agent.task()
    lab.sweep()
    getattr(lab, who).attach(task, plan)
    lab.publish(plan)
    assert (task.published, plan.needs_decision) == (who == "owner", who == "agent")


def test_an_app_deletes_no_request_of_actions_since_that_would_be_tampering(lab):
    plan, task = lab.agent.issue("plan", Goal="All of it"), lab.agent.task()
    lab.sweep()
    lab.account("warden[bot]")
    lab.tick()
    since = lab.owner.comment(plan, "Is this the last request before the App?")["created_at"]
    lab.configure(CONFIG + f"app: {{slug: warden, since: {since}}}\n")
    lab.sweeper = "warden"
    lab.agent.attach(task, plan)
    lab.sweep()
    assert [record_of(each).get("withdrawn") for each in task.records("question")] == [True]


def test_a_request_in_the_same_second_as_the_word_shows_nothing(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.edit(task, "src/**", "**")
    lab.stop_time()
    lab.sweep()
    assert "had not been shown" in lab.say(task, "publish")
    lab.tick(1)
    lab.publish(task)
    assert len(task.questions) == 1


def test_a_withdrawn_request_shows_nothing(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.edit(task, "src/**", "lib/**")
    lab.sweep()
    lab.agent.edit(task, "lib/**", "src/**")
    lab.sweep()
    lab.agent.edit(task, "src/**", "lib/**")
    assert "had not been shown" in lab.say(task, "publish")


def test_an_approvers_own_edits_and_sub_issues_need_no_request(lab):
    plan = lab.agent.issue("plan", Goal="All of it")
    lab.sweep()
    lab.owner.edit(plan, "All", "Most")
    lab.sweep()
    assert len(plan.records("question")) == 1
    own = lab.owner.task(plan)
    lab.publish(plan)
    assert (plan.published, own.published) == (True, True)


def test_an_old_issue_of_the_approvers_that_an_agent_attaches_is_not_their_own(lab):
    plan, old = lab.owner.issue("plan", Goal="All of it"), lab.owner.task(Scope="**")
    lab.agent.attach(old, plan)
    lab.publish(plan)
    assert not old.published


def test_touching_an_agents_edit_does_not_make_it_the_approvers_own(lab):
    task = lab.agent.task(Goal="- [ ] one")
    lab.sweep()
    lab.agent.edit(task, "src/**", "**")
    lab.owner.edit(task, "[ ]", "[x]")
    assert "had not been shown" in lab.say(task, "publish")
    lab.publish(task)


def test_the_budget_that_is_approved_is_the_one_that_was_shown(lab):
    task = lab.agent.task(Budget="2h")
    lab.sweep()
    lab.agent.edit(task, "2h", "200h")
    lab.publish(task)
    assert task.explain()["limits"] == {"seconds": 7200}
    assert "Nothing" in lab.say(task, "publish")


def test_an_approver_raises_a_budget_by_editing_it_and_publishing(lab):
    task = lab.publish(lab.owner.task(Budget="2h"))
    lab.owner.edit(task, "2h", "3h")
    lab.publish(task)
    assert task.explain()["limits"] == {"seconds": 10800}


def test_a_run_under_a_study_with_a_gpu_budget_needs_no_word_and_keeps_its_first_budget(lab):
    study = lab.publish(lab.owner.issue("study", Question="Why?", Budget="40"))
    run = lab.agent.issue("run", study, Runs="true", Budget="4")
    lab.sweep()
    lab.agent.edit(run, "4", "30")
    lab.agent.unlabel(run, "run")
    lab.sweep()
    assert (run.published, study.needs_decision) == (True, False)
    assert run.explain()["limits"] == {"gpu_hours": 4}


def test_a_run_waits_where_the_study_has_no_approved_gpu_budget(lab):
    study = lab.publish(lab.owner.issue("study", Question="Why?", Budget="2 days"))
    lab.agent.edit(study, "2 days", "2 days, 900 GPU hours")
    run = lab.agent.issue("run", study, Runs="true")
    lab.sweep()
    assert (run.published, study.needs_decision) == (False, True)


def test_a_run_stops_while_its_study_waits_to_be_published_again(lab):
    study = lab.publish(lab.owner.issue("study", Controlled="lr=1", Budget="40"))
    run = lab.agent.issue("run", study, Runs="true")
    lab.agent.edit(study, "lr=1", "lr=2")
    lab.sweep()
    assert run.reasons == ["changed"]
    lab.publish(study)
    assert run.reasons == ["ready"]


def test_removing_the_label_and_the_parent_frees_nothing(lab):
    plan = lab.owner.issue("plan", Goal="All of it")
    task = lab.owner.task(plan)
    lab.publish(plan)
    lab.agent.unlabel(task, "code")
    lab.agent.detach(task, plan)
    pull = lab.green(lab.reviewer.pull(task, {"docs/a.md": "x"}))
    lab.say(plan, "hold")
    assert {"held", "outside_scope"} <= set(pull.reasons)
    assert pull.gate == "pending"


def test_taking_the_label_off_does_not_answer_a_gate(lab):
    task = lab.agent.task()
    lab.sweep()
    lab.owner.unlabel(task, "needs-decision")
    lab.sweep()
    assert (task.needs_decision, task.published, len(task.questions)) == (True, False, 1)


def test_option_one_is_the_gates_word_and_an_answer_is_not(lab):
    task = lab.agent.task()
    lab.sweep()
    assert "is a gate" in lab.say(task, "answer: yes")
    assert "is a gate" in lab.say(task, "option 2")
    assert lab.say(task, "option 1").startswith("Decision: publish")


def test_closing_the_issue_withdraws_its_request(lab):
    task = lab.agent.task()
    lab.sweep()
    lab.agent.close(task, "not_planned")
    assert "is closed" in lab.say(task, "publish")
    assert (task.questions, task.needs_decision) == ([], False)


def test_a_word_for_an_unrelated_issue_is_sent_there(lab):
    here, there = lab.agent.task(), lab.agent.task()
    assert f"on #{there}" in lab.say(here, f"publish #{there}")
    assert (here.published, there.published) == (False, False)


def test_a_kind_swapped_after_the_word_is_not_published(lab):
    plan = lab.owner.issue("plan", Goal="All")
    child = lab.agent.issue("plan", plan, Goal="Tidy", Scope="**", Merge="agent")
    lab.sweep()
    assert "the agent merges" not in plan.questions[0]
    lab.owner.comment(plan, "publish")
    lab.agent.label(child, "code")
    lab.agent.unlabel(child, "plan")
    lab.sweep()
    pull = lab.green(lab.agent.pull(child))
    lab.agent.cli("merge", pull)
    assert not pull.merged


def test_a_draft_whose_label_an_agent_takes_off_after_the_word_is_not_published(lab):
    plan = lab.owner.issue("plan", Goal="All")
    draft = lab.owner.task(plan, labels=["draft"], Merge="agent")
    lab.sweep()
    lab.owner.comment(plan, "publish")
    lab.agent.unlabel(draft, "draft")
    lab.sweep()
    assert not draft.published


@pytest.mark.parametrize("how", ["cancelled", "delivered"])
def test_a_task_that_an_agent_reopens_waits_for_publish(lab, how):
    pull = lab.ready_pull(merge="agent")
    lab.owner.close(pull.task, "not_planned") if how == "cancelled" else lab.agent.cli("merge", pull)
    lab.sweep()
    assert not pull.task.open
    lab.agent.reopen(pull.task)
    more = lab.green(lab.agent.pull(pull.task))
    lab.sweep()
    lab.agent.cli("merge", more)
    assert not more.merged
    assert "reopened" in pull.task.questions[-1]
    lab.publish(pull.task)
    assert more.gate == "success"


def test_an_outsider_cannot_change_the_runs_of_a_published_issue(lab):
    run = lab.outsider.issue(None, Runs="python train.py", Budget="10")
    lab.owner.label(run, "run")
    lab.publish(run)
    lab.outsider.edit(run, "python train.py", "python other.py")
    lab.sweep()
    assert not run.explain()["ready"]


def test_nothing_is_asked_under_a_draft_or_an_unreadable_parent(lab):
    draft, broken = lab.agent.issue("plan", labels=["draft"], Goal="A"), lab.agent.issue("plan", Goal="B", Budget="x")
    tasks = [lab.agent.task(draft), lab.agent.task(broken)]
    lab.sweep()
    assert not any(each.needs_decision for each in (draft, broken, *tasks))
    lab.publish(tasks[0])
    lab.agent.edit(tasks[0], "src/**", "**")
    lab.sweep()
    assert draft.needs_decision


def test_an_unreadable_or_closed_sub_issue_is_left_out(lab):
    plan = lab.owner.issue("plan", Goal="All")
    broken, closed, fine = lab.owner.task(plan, Budget="x"), lab.owner.task(plan), lab.owner.task(plan)
    lab.owner.close(closed)
    assert f"#{broken} cannot be published" in lab.say(plan, "publish")
    assert (closed.published, fine.published) == (False, True)


def test_a_request_goes_on_the_highest_issue_that_is_open_and_supervised(lab):
    epic = lab.owner.issue(None, body="An epic")
    ended = lab.owner.issue("plan", epic, Goal="Over")
    plan = lab.agent.issue("plan", ended, Goal="All")
    lab.agent.task(plan)
    lab.owner.close(ended)
    lab.sweep()
    assert [each.needs_decision for each in (epic, ended, plan)] == [False, False, True]


def test_a_request_stays_while_anything_that_it_shows_still_waits(lab):
    plan = lab.publish(lab.owner.issue("plan", Goal="All"))
    first, second = lab.agent.task(plan), lab.agent.task(plan)
    lab.sweep()
    lab.publish(first)
    assert (plan.needs_decision, len(plan.records("question"))) == (True, 1)
    lab.say(plan, f"publish #{second}")
    assert (plan.needs_decision, len(plan.questions)) == (False, 1)


def test_an_approver_who_edits_what_a_request_showed_can_publish_it(lab):
    task = lab.publish(lab.owner.task())
    lab.agent.edit(task, "src/**", "**")
    lab.sweep()
    lab.owner.edit(task, "Fix it", "Fix all")
    lab.publish(task)


def test_an_edit_in_the_same_second_as_the_one_that_was_shown_is_not_covered(lab):
    task = lab.agent.task()
    lab.stop_time()
    lab.agent.edit(task, "src/**", "lib/**")
    lab.sweep()
    lab.agent.edit(task, "lib/**", "**")
    lab.tick(2)
    lab.owner.edit(task, "Fix it", "Fix all")
    assert "had not been shown" in lab.say(task, "publish")


def test_an_approvers_own_work_is_covered_within_the_second(lab):
    lab.stop_time()
    plan = lab.owner.issue("plan", Goal="All")
    task = lab.owner.task(plan)
    lab.owner.edit(task, "Fix it", "Fix all")
    lab.publish(plan)
    assert task.published


def test_an_approvers_later_sub_issues_are_not_covered(lab):
    plan, old = lab.owner.issue("plan", Goal="All"), lab.owner.task()
    lab.owner.comment(plan, "publish")
    lab.owner.attach(old, plan)
    new = lab.owner.task(plan)
    lab.sweep()
    assert (plan.published, old.published, new.published) == (True, False, False)


def test_one_approvers_edit_is_shown_to_another(lab):
    lab.configure("agents: [agent]\n")
    task = lab.agent.task()
    lab.sweep()
    lab.reviewer.edit(task, "src/**", "**")
    assert "had not been shown" in lab.say(task, "publish")
    lab.publish(task)


def test_a_history_that_github_has_cut_proves_nothing(lab):
    task = lab.owner.task(Goal="Take 0.")
    for take in range(99):
        lab.owner.edit(task, f"Take {take}.", f"Take {take + 1}.")
    assert "had not been shown" in lab.say(task, "publish")


def test_a_label_counts_as_seen_only_if_it_came_before_the_word(lab):
    before, after = (lab.agent.issue("plan", Goal="Tidy", Scope="**") for _ in range(2))
    lab.owner.comment(after, "publish")
    for issue in (before, after):
        lab.agent.unlabel(issue, "plan")
        lab.agent.label(issue, "code")
    lab.owner.comment(before, "publish")
    lab.agent.label(before, "bug")
    lab.sweep()
    assert (before.published, after.published) == (True, False)


def test_an_approver_may_reopen_and_an_agent_may_undo_its_own_close(lab):
    by_owner, by_agent = lab.publish(lab.owner.task()), lab.publish(lab.owner.task())
    for who, task in ((lab.owner, by_owner), (lab.agent, by_agent)):
        who.close(task)
        who.reopen(task)
    lab.agent.close(by_owner)
    lab.agent.reopen(by_owner)
    assert (by_owner.published, by_agent.published) == (True, True)


def test_under_a_funded_study_a_draft_a_revived_and_an_outsiders_run_still_wait(lab):
    study = lab.publish(lab.owner.issue("study", Question="Why?", Budget="40"))
    draft = lab.agent.issue("run", study, ["draft"], Runs="a")
    revived = lab.agent.issue("run", study, Runs="a")
    lab.owner.close(revived)
    lab.agent.reopen(revived)
    outside = lab.outsider.issue(None, Runs="a")
    lab.owner.label(outside, "run")
    lab.owner.attach(outside, study)
    lab.say(outside, "hold")
    assert [each.explain()["standing"] for each in (draft, revived, outside)] == ["draft", "void", "new"]


def test_an_approver_raises_the_first_budget_of_a_run_by_publishing_it(lab):
    study = lab.publish(lab.owner.issue("study", Question="Why?", Budget="40"))
    run = lab.agent.issue("run", study, Runs="a", Budget="4")
    assert "Nothing" in lab.say(run, "publish")
    lab.owner.edit(run, "4", "8")
    lab.publish(run)
    assert run.explain()["limits"] == {"gpu_hours": 8}


def test_unpublished_work_that_was_attached_by_mistake_can_be_moved(lab):
    plan = lab.publish(lab.owner.issue("plan", Goal="All"))
    task = lab.agent.task(plan)
    lab.agent.detach(task, plan)
    lab.say(plan, "hold")
    assert task.reasons == ["unpublished"]
