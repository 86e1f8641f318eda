"""Where GitHub's own merge queue is on."""

import re

import pytest

from tests.lab import CONFIG
from tests.scenarios.queueing import try_merge
from tests.scenarios.steps import refused
from tests.scenarios.test_red_main import on_main
from tests.scenarios.test_revert import reverts

ENTRY = """query($n: Int!) { repository(owner: "lab", name: "demo") {
    pullRequest(number: $n) { mergeQueueEntry { headCommit { oid } } } } }"""


@pytest.fixture
def queue(lab):
    lab.require_gate("test")
    admins = {"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}
    lab.owner.call("PUT", f"rulesets/{lab.owner.call('GET', 'rulesets')[0]['id']}", {"bypass_actors": [admins]})
    lab.box.control("settings", merge_queue=True)


@pytest.fixture
def app(lab):
    lab.account("gate[bot]")
    lab.configure(f"{CONFIG}app: {{slug: gate}}\n")
    lab.sweeper = "gate"


def group_of(lab, pull):
    entry = lab.box.graphql("owner", ENTRY, n=pull.number)["repository"]["pullRequest"]["mergeQueueEntry"]
    return entry and entry["headCommit"]["oid"]


def gate_on(lab, sha):
    statuses = lab.owner.call("GET", f"commits/{sha}/status")["statuses"]
    return next((each["state"] for each in statuses if each["context"] == "supervisor/gate"), None)


def run_ci(lab, pull, conclusion="success", **more):
    lab.box.control("job", sha=group_of(lab, pull), event="merge_group", conclusion=conclusion, **more)
    lab.tick()


def by_button(lab, pull, mutation="enqueuePullRequest", key="pullRequestId"):
    lab.box.graphql(
        "owner", f'mutation {{ {mutation}(input: {{{key}: "{pull.pull["node_id"]}"}}) {{ clientMutationId }} }}'
    )
    lab.tick()


def enqueued(lab, **more):
    """An agent's PR, in the queue, after the sweep that its merge group starts."""
    pull = lab.ready_pull(merge="agent", **more)
    result = lab.agent.cli("merge", pull, "--json", "--wait", "0")
    assert (result.code, result.json["merged"], result.json["queued"]) == (0, False, True)
    lab.sweep(event={"workflow_run": {"head_sha": group_of(lab, pull), "head_branch": "gh-readonly-queue/main/pr-1"}})
    return pull


def test_an_agents_merge_goes_through_the_queue(lab, queue):
    pull = enqueued(lab)
    assert gate_on(lab, group_of(lab, pull)) == "success"
    assert (pull.reasons, pull.explain()["move"]) == (["in_queue"], "ci")
    assert lab.owner.cli("inbox", "--json").json["items"] == []
    assert "in GitHub's merge queue" in lab.agent.cli("merge", pull).out
    run_ci(lab, pull)
    lab.sweep()
    assert (pull.merged, pull.task.open, pull.notices) == (True, False, [])


def test_a_persons_own_pr_passes_the_gate_on_its_group(lab, queue):
    pull = lab.owner.pull()
    lab.check(pull)
    lab.sweep()
    lab.tick(7 * 3600)
    by_button(lab, pull)
    lab.tick(1)
    lab.sweep(event={"workflow_run": {"head_sha": "0" * 40}})
    run_ci(lab, pull)
    assert pull.merged


def test_the_app_enqueues_on_a_persons_word_and_again_after_a_hold(lab, app, queue):
    pull = lab.ready_pull()
    lab.say(pull, "merge")
    assert gate_on(lab, group_of(lab, pull)) == "success"
    lab.say(pull, "hold")
    assert group_of(lab, pull) is None
    lab.say(pull, "release")
    run_ci(lab, pull)
    assert pull.merged


def test_a_workflows_token_leaves_the_enqueueing_to_someone_whose_group_gets_checks(lab, queue):
    pull = lab.ready_pull()
    lab.say(pull, "merge")
    assert group_of(lab, pull) is None
    assert "Merge when ready" in pull.notices[0]
    assert lab.actions.cli("merge", pull).code == 2
    assert lab.agent.cli("merge", pull).code == 0
    lab.sweep()
    assert (pull.reasons, pull.explain()["move"]) == (["in_queue"], "ci")
    run_ci(lab, pull)
    assert pull.merged


@pytest.mark.parametrize("cause", ["hold", "objection", "pause"])
def test_a_pr_is_taken_out_and_the_next_goes_on_without_it(lab, queue, cause):
    first, second = enqueued(lab), enqueued(lab)
    if cause == "hold":
        lab.owner.comment(first.task, "hold")
    elif cause == "objection":
        lab.reviewer.verdict(first, "changes")
    else:
        lab.configure(f"{CONFIG}paused: true\n")
    lab.sweep()
    assert (group_of(lab, first), first.notices) == (None, [])
    if cause == "pause":
        assert group_of(lab, second) is None
    else:
        run_ci(lab, second)
        assert (second.merged, first.merged) == (True, False)


def test_a_red_main_takes_an_agents_pr_out(lab, queue):
    pull = enqueued(lab)
    lab.sweep(event=on_main(lab, "failure"))
    assert group_of(lab, pull) is None
    refused(lab, pull, "main_red")


def test_a_pr_that_fails_in_the_queue_goes_back_to_its_agent(lab, queue):
    pull = enqueued(lab)
    run_ci(lab, pull, "failure")
    refused(lab, pull, "queue_failed")
    lab.sweep()
    (notice,) = pull.notices
    assert "`test`" in notice
    assert (pull.gate, pull.task.explain()["move"]) == ("pending", "agent")
    lab.agent.push(pull)
    lab.green(pull)
    lab.sweep()
    assert pull.gate == "success"


def test_a_hosted_agent_is_told_that_its_pr_was_thrown_out(lab, queue):
    lab.configure(f'{CONFIG}mentions: {{agent: "@helper"}}\n')
    pull = enqueued(lab)
    run_ci(lab, pull, "failure")
    lab.sweep()
    assert pull.notices[-1].startswith(f"@helper GitHub took #{pull} out")


def test_a_conflict_with_a_pr_ahead_is_said(lab, queue):
    enqueued(lab, files={"src/a.py": "1\n"})
    pull = lab.ready_pull(merge="agent", files={"src/a.py": "2\n"})
    lab.agent.cli("merge", pull)
    lab.sweep()
    assert pull.reasons == ["queue_conflict"]


def test_being_thrown_out_voids_a_persons_merge_and_a_new_one_tries_again(lab, app, queue):
    pull = lab.ready_pull()
    lab.say(pull, "merge")
    for count in (1, 2):
        run_ci(lab, pull, "failure")
        lab.sweep()
        assert (group_of(lab, pull), len(pull.notices)) == (None, count)
        lab.say(pull, "merge")
    run_ci(lab, pull)
    assert pull.merged


@pytest.mark.parametrize("cause", ["queue_timed_out", "dequeued"])
def test_any_other_removal_goes_to_a_person(lab, queue, cause):
    pull = enqueued(lab)
    if cause == "dequeued":
        by_button(lab, pull, "dequeuePullRequest", "id")
    else:
        lab.tick(3600)
    lab.sweep()
    refused(lab, pull, cause)
    assert [item["reply"] for item in lab.owner.cli("inbox", "--json").json["items"]] == [f"merge #{pull}"]


def test_a_push_that_takes_a_pr_out_is_no_ejection(lab, queue):
    pull = enqueued(lab)
    lab.agent.push(pull)
    lab.green(pull)
    lab.sweep()
    assert (pull.gate, pull.notices) == ("success", [])


@pytest.mark.parametrize("conclusion", ["success", "failure"])
def test_where_only_the_gate_is_required_it_waits_for_the_groups_ci(lab, conclusion):
    lab.owner.commit(
        "main", {".github/workflows/ci.yml": "name: CI\non: [pull_request, merge_group]\njobs: {test: {}}\n"}
    )
    lab.require_gate()
    lab.box.control("settings", merge_queue=True)
    pull = enqueued(lab)
    assert gate_on(lab, group_of(lab, pull)) == "pending"
    run_ci(lab, pull, conclusion)
    lab.sweep()
    assert (pull.merged, group_of(lab, pull)) == (conclusion == "success", None)


@pytest.mark.parametrize(("failed", "lands"), [("build", False), ("docs", True)])
def test_a_skip_on_the_group_fails_if_a_job_that_it_needs_has_failed(lab, failed, lands):
    jobs = "{build: {}, docs: {}, test: {needs: build}}"
    lab.owner.commit("main", {".github/workflows/ci.yml": f"name: CI\non: [pull_request, merge_group]\njobs: {jobs}\n"})
    lab.require_gate("test")
    lab.box.control("settings", merge_queue=True)
    pull = enqueued(lab)
    run_ci(lab, pull, "failure", name=failed)
    run_ci(lab, pull, "skipped")
    lab.sweep()
    assert (pull.merged, group_of(lab, pull)) == (lands, None)


@pytest.mark.parametrize("conclusion", ["cancelled", "action_required"])
def test_a_run_that_stops_between_its_jobs_does_not_pass_the_group(lab, conclusion):
    lab.owner.commit(
        "main", {".github/workflows/ci.yml": "name: CI\non: [pull_request, merge_group]\njobs: {test: {}}\n"}
    )
    lab.require_gate()
    lab.box.control("settings", merge_queue=True)
    pull = enqueued(lab)
    run_ci(lab, pull, name="build")
    lab.box.control("run", sha=group_of(lab, pull), file="ci.yml", event="merge_group", conclusion=conclusion)
    lab.sweep()
    assert not pull.merged
    assert pull.reasons == ["in_queue" if conclusion == "action_required" else "queue_failed"]


def test_an_ungated_prs_group_does_not_pass_before_the_gated_one_that_it_holds(lab):
    lab.owner.commit(
        "main", {".github/workflows/ci.yml": "name: CI\non: [pull_request, merge_group]\njobs: {test: {}}\n"}
    )
    lab.require_gate()
    lab.box.control("settings", merge_queue=True)
    own = [lab.owner.pull() for _ in range(2)]
    gated = enqueued(lab)
    for pull in own:
        by_button(lab, pull)
    lab.sweep()
    assert [gate_on(lab, group_of(lab, pull)) for pull in (gated, *own)] == ["pending"] * 3
    run_ci(lab, gated)
    lab.sweep(event={"workflow_run": {"head_sha": group_of(lab, gated)}})
    assert all(pull.merged for pull in (gated, *own))


@pytest.fixture
def headgreen(lab):
    """GitHub requires only the gate, and a group's pass merges all that are ahead of it."""
    lab.owner.commit(
        "main", {".github/workflows/ci.yml": "name: CI\non: [pull_request, merge_group]\njobs: {test: {}}\n"}
    )
    lab.require_gate()
    sizes = {"max_entries_to_build": 5, "max_entries_to_merge": 5, "min_entries_to_merge": 1}
    waits = {"check_response_timeout_minutes": 60, "min_entries_to_merge_wait_minutes": 0}
    parameters = {"grouping_strategy": "HEADGREEN", "merge_method": "MERGE", **sizes, **waits}
    rule = {"type": "merge_queue", "parameters": parameters}
    branch = {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}}
    ruleset = {"name": "queue", "target": "branch", "enforcement": "active", "conditions": branch, "rules": [rule]}
    lab.owner.call("POST", "rulesets", ruleset)


def ci_ends(lab, pull, conclusion="success"):
    group = group_of(lab, pull)
    run_ci(lab, pull, conclusion)
    lab.sweep(event={"workflow_run": {"head_sha": group}})


def pair(lab, is_last_gated):
    first = enqueued(lab)
    if is_last_gated:
        return first, enqueued(lab)
    last = lab.owner.pull()
    lab.sweep()
    by_button(lab, last)
    lab.sweep()
    return first, last


@pytest.mark.parametrize("is_gated", [True, False])
@pytest.mark.parametrize("conclusion", ["success", "failure"])
def test_a_group_behind_a_failed_one_must_pass_its_own_checks(lab, headgreen, is_gated, conclusion):
    first, last = pair(lab, is_gated)
    ci_ends(lab, first, "failure")
    assert [gate_on(lab, group_of(lab, pull)) for pull in (first, last)] == ["failure", "pending"]
    ci_ends(lab, last, conclusion)
    if conclusion == "success":
        assert (first.merged, last.merged, first.task.open, first.notices) == (True, True, False, [])
        return
    assert (first.reasons, len(first.notices)) == (["queue_failed"], 1)
    if is_gated:
        ci_ends(lab, last)
    assert (first.merged, last.merged) == (False, True)


def test_a_group_that_passes_early_waits_for_the_result_of_the_one_ahead(lab, headgreen):
    first, last = pair(lab, True)
    ci_ends(lab, last)
    assert not first.merged
    ci_ends(lab, first, "failure")
    assert (first.merged, last.merged) == (True, True)


@pytest.mark.parametrize("cause", ["hold", "objection"])
def test_a_pass_behind_a_failed_group_does_not_merge_a_pr_that_was_stopped_since(lab, headgreen, cause):
    first, last = pair(lab, True)
    ci_ends(lab, first, "failure")
    if cause == "hold":
        lab.owner.comment(first.task, "hold")
    else:
        lab.reviewer.verdict(first, "changes")
    ci_ends(lab, last)
    assert (first.merged, group_of(lab, first), last.merged) == (False, None, False)
    ci_ends(lab, last)
    assert (first.merged, last.merged) == (False, True)


@pytest.mark.parametrize(("state", "lands"), [("failure", False), ("pending", False), ("success", True)])
def test_an_outside_check_that_has_reported_on_the_group_must_pass(lab, state, lands):
    circle, pull = lab.account("circle[bot]"), lab.agent.pull(lab.publish(lab.owner.task(Merge="agent")))
    circle.status(pull)
    lab.reviewer.verdict(pull)
    lab.require_gate()
    lab.box.control("settings", merge_queue=True)
    lab.sweep()
    assert try_merge(lab, pull) == ["in_queue"]
    circle.call("POST", f"statuses/{group_of(lab, pull)}", {"state": state, "context": "test"})
    lab.settled = False
    lab.sweep()
    assert pull.merged is lands


def test_a_group_that_was_cancelled_names_its_check(lab, queue):
    pull = enqueued(lab)
    run_ci(lab, pull, "cancelled")
    lab.sweep()
    assert "merge group: `test`" in pull.notices[-1]


def test_the_reply_that_an_ejected_revert_asks_for_works(lab, queue, app):
    pull = enqueued(lab)
    run_ci(lab, pull)
    lab.sweep()
    lab.say(pull.task, f"revert #{pull}")
    (revert,) = reverts(lab)
    lab.check(revert)
    lab.sweep()
    run_ci(lab, revert, "failure")
    lab.sweep()
    assert lab.say(revert, re.search("Say `(.*?)`", revert.notices[-1])[1]).startswith("Decision")
