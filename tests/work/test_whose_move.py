"""`work`, `explain`, the card and the inbox agree on whose move it is."""

import pytest

from tests.work.shop import PASS, WRITE
from tests.work.test_dispatch import started, switch_on

pytestmark = pytest.mark.slow


def says_person(lab, task, result):
    lab.sweep()
    return {
        "work": "Waiting for you: nothing" not in result.out,
        "explain": task.explain()["move"] == "person",
        "card": "an approver's move" in task.card.splitlines()[0],
        "inbox": len(lab.owner.cli("inbox", "--json").json["items"]) == 1,
    }


ALL, NONE = (dict.fromkeys(("work", "explain", "card", "inbox"), each) for each in (True, False))


def test_one_bot_account_and_no_reviewers_token(shop, lab):
    task = shop.task()
    assert says_person(lab, task, shop.work(task, SUPERVISOR_REVIEWER_TOKEN="")) == ALL
    assert shop.pull(task).assignees == ["owner"]


def test_an_assent_where_no_reviewer_counts_gets_a_hint(shop, lab):
    task = shop.task(Merge="agent")
    shop.work(task, SUPERVISOR_REVIEWER_TOKEN="")
    lab.sweep()
    pull = shop.pull(task)
    assert f"reply `merge #{pull} @{pull.head[:7]}`" in lab.say(pull, "lgtm")


def test_no_reviewer_at_all(shop, lab):
    task = shop.task()
    assert says_person(lab, task, shop.work(task, WRITE, None)) == ALL
    assert [user["login"] for user in task.data["assignees"]] == ["owner"]
    lab.say(task, lab.owner.cli("inbox", "--json").json["items"][0]["reply"])
    assert shop.pull(task).merged


def test_a_draft_that_another_agent_opened_is_that_agents_until_it_is_late(shop, lab):
    task = shop.task()
    lab.agent.pull(task, draft=True)
    assert says_person(lab, task, shop.work(task)) == NONE
    lab.tick(2 * 86400)
    lab.sweep()
    assert says_person(lab, task, shop.work(task)) == ALL


def test_ci_that_never_reports(shop, lab):
    task, shop.has_ci = shop.task(), False
    assert says_person(lab, task, shop.work(task, WRITE, None, "--wait", "0")) == NONE
    lab.tick(7 * 3600)
    lab.sweep()
    assert says_person(lab, task, shop.work(task, WRITE, None, "--wait", "0")) == ALL


def test_a_merge_ready_pr_beside_a_fresh_one(shop, lab):
    task = shop.task(Merge="human")
    shop.work(task)
    fresh = lab.agent.pull(task)
    assert says_person(lab, task, shop.work(task)) == ALL
    assert lab.agent.cli("next", "--json").json == []
    lab.check(fresh, "failure")
    lab.say(fresh, "merge")
    assert task.explain()["ready"]


@pytest.mark.parametrize("merge", ["human", "agent"])
def test_a_branch_rule_that_is_met_with_no_event_takes_the_reply_that_the_inbox_names(shop, lab, merge):
    lab.require_review()
    task = shop.task(Merge=merge)
    shop.work(task, WRITE, PASS, "--wait", "0")
    lab.sweep()
    pull = shop.pull(task)
    lab.say(pull, "merge") if merge == "human" else lab.agent.cli("merge", pull)
    assert says_person(lab, task, shop.work(task)) == ALL
    assert task.reasons == ["merge_by_hand" if merge == "human" else "github_refused"]
    assert f"reply `merge #{pull}`" in lab.owner.cli("inbox").out
    (rule,) = lab.owner.call("GET", "rulesets")
    lab.owner.call("DELETE", f"rulesets/{rule['id']}")
    lab.say(pull, f"merge #{pull}")
    assert pull.merged


def workers_started(lab):
    lab.tick(600)
    before = len(started(lab))
    lab.sweep()
    return len(started(lab)) - before


@pytest.mark.parametrize("told_by", ["claim", "note"])
def test_the_review_that_a_branch_rule_wants_starts_a_worker(shop, lab, told_by):
    switch_on(lab, 1)
    lab.require_review()
    task = shop.task()
    shop.work(task, WRITE, PASS, "--wait", "0")
    pull = shop.pull(task)
    assert workers_started(lab) == 1
    if told_by == "note":
        lab.agent.cli("merge", pull)
    assert says_person(lab, task, shop.work(task)) == ALL
    assert workers_started(lab) == 0
    lab.owner.review(pull)
    assert [workers_started(lab), workers_started(lab)] == [1, 0]
    assert (shop.work(task).code, pull.merged) == (0, True)


@pytest.mark.parametrize("reviewer", [PASS, None])
def test_news_that_takes_a_task_out_of_the_inbox_starts_a_worker(shop, lab, reviewer):
    switch_on(lab, 1)
    lab.require_review()
    task = shop.task()
    shop.work(task, WRITE, reviewer, "--wait", "0")
    pull = shop.pull(task)
    for _ in range(2):
        assert workers_started(lab) == 1
        assert says_person(lab, task, shop.work(task, WRITE, reviewer)) == ALL
        lab.outsider.review(pull)
        assert workers_started(lab) == 0
        lab.check(pull, name="lint")
        assert task.explain()["move"] != "person"


def test_a_person_who_chose_to_stop(shop, lab):
    shop.configure("{max_rounds: 1}")
    task = shop.task()
    assert says_person(lab, task, shop.work(task, "mkdir -p src; echo no > src/a.py")) == ALL
    lab.say(task, "option 3")
    assert says_person(lab, task, shop.work(task)) == ALL


@pytest.fixture
def run_in_study(lab):
    study = lab.publish(lab.owner.issue("study", Question="Why?", Budget="40"))
    return lab.agent.issue("run", study, Runs="true"), study


def test_a_run_issue_whose_study_is_closed(shop, lab, run_in_study):
    run, study = run_in_study
    lab.say(study, f"conclude #{study}: enough")
    assert says_person(lab, run, shop.work(run)) == ALL
    assert run.card.startswith("**Its study or plan is closed**")
    assert (run.questions, run.data["assignees"]) == ([], [])
    assert lab.publish(run).reasons == ["ready"]


def test_a_run_issue_whose_plan_is_closed(shop, lab, run_in_study):
    plan = lab.publish(lab.owner.issue("plan", run_in_study[1], Goal="Later"))
    run = lab.agent.issue("run", plan, Runs="true")
    lab.owner.close(plan, "not_planned")
    refused = lab.agent.cli("run", "--issue", run, "--gpus", 1, "--all")
    assert (refused.code, f"#{plan} is closed" in refused.err) == (2, True)
    assert says_person(lab, run, shop.work(run)) == ALL
    assert (run.questions, run.data["assignees"]) == ([], [])
    assert lab.publish(run).reasons == ["ready"]


def test_a_run_issue_whose_study_cannot_be_read(shop, lab, run_in_study):
    run, study = run_in_study
    lab.agent.edit(study, "40", "lots")
    assert says_person(lab, run, shop.work(run)) == NONE
    assert run.card.startswith("**Its study cannot be published**")
