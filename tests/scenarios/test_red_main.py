"""When the default branch is red."""

import pytest

from tests.lab import CONFIG, Thread
from tests.scenarios.queueing import as_app, move_main, try_merge
from tests.scenarios.steps import merges, refused

EVERY = "approvers: [owner]\nagents: [agent]\nevery_workflow: true\noptional_checks: [flaky]\n"
WORKFLOWS = {
    ".github/workflows/ci.yml": "name: CI\non: [push, pull_request]\njobs: {test: {}, flaky: {}}\n",
    ".github/workflows/deploy.yml": "name: Deploy\non: {push: {branches: [main]}}\njobs: {deploy: {}}\n",
}


def tip(lab):
    return lab.owner.call("GET", "branches/main")["commit"]["sha"]


def on_main(lab, conclusion, sha=None, name="test", **more):
    """A job of the push to main. Returns the event of its end."""
    state = {"status": "in_progress"} if conclusion is None else {"conclusion": conclusion}
    sha = sha or tip(lab)
    lab.box.control("job", sha=sha, name=name, event="push", **state, **more)
    lab.tick()
    return {"workflow_run": {"head_sha": sha, "head_branch": "main"}}


def alarms(lab):
    return [Thread(lab, each["number"]) for each in lab.owner.call("GET", "issues?state=all&labels=main-is-red")]


def break_main(lab):
    """An agent's merge turns main red. Returns its PR and the issue that asks."""
    culprit = lab.ready_pull(merge="agent", files={"src/broken.py": "1 / 0\n"})
    merges(lab, culprit)
    lab.sweep(event=on_main(lab, "failure"))
    (alarm,) = alarms(lab)
    return culprit, alarm


def test_agents_wait_and_one_question_names_the_first_red_commit(lab):
    waiting = [lab.ready_pull(merge="agent") for _ in range(2)]
    on_main(lab, "success")
    culprit, alarm = break_main(lab)
    first = tip(lab)
    lab.owner.commit("main", {"README.md": "More\n"})
    lab.sweep(event=on_main(lab, "failure"))
    for pull in waiting:
        refused(lab, pull, "main_red")
        assert (pull.gate, pull.questions, pull.assignees) == ("pending", [], [])
    (question,) = alarm.questions
    assert f"since `{first[:7]}`, the merge of #{culprit} for task #{culprit.task}" in question
    assert [item["number"] for item in lab.owner.cli("inbox", "--json").json["items"]] == [alarm.number]
    assert len(alarms(lab)) == 1


def test_an_agent_waits_before_any_sweep_has_seen_it(lab):
    pull = lab.ready_pull(merge="agent")
    on_main(lab, "failure")
    refused(lab, pull, "main_red")


def test_old_prs_lose_and_regain_their_status_with_main(lab):
    pull = lab.ready_pull(merge="agent")
    lab.tick(5 * 3600)
    lab.sweep()
    lab.tick(2 * 3600)
    lab.sweep(event=on_main(lab, "failure"))
    assert pull.gate == "pending"
    assert "which came with no PR" in alarms(lab)[0].questions[0]
    lab.tick(7 * 3600)
    lab.sweep(event=on_main(lab, "success"))
    assert pull.gate == "success"
    assert not alarms(lab)[0].open


def test_a_persons_merge_lands_the_fix_though_no_ci_follows_it(lab):
    waiting = lab.ready_pull(merge="agent")
    _, alarm = break_main(lab)
    fix = lab.ready_pull(merge="agent", files={"src/broken.py": "1 / 1\n"})
    lab.say(alarm, f"merge #{fix}")
    assert fix.merged
    assert (alarm.open, alarm.needs_decision, alarm.questions) == (False, False, [])
    merges(lab, waiting)


def test_in_the_queue_the_fix_passes_the_agents_and_they_follow(lab):
    as_app(lab)
    waiting = lab.ready_pull(merge="agent")
    lab.owner.commit("main", {"src/broken.py": "1 / 0\n"})
    lab.sweep(event=on_main(lab, "failure"))
    lab.check(waiting)
    fix = lab.ready_pull(files={"src/broken.py": "1 / 1\n"})
    assert waiting.reasons == ["main_red"]
    lab.owner.comment(fix, "merge")
    lab.sweep(event={"issue": {"number": fix.number, "pull_request": {}}})
    assert (fix.merged, alarms(lab)[0].open, waiting.merged) == (True, False, False)
    lab.check(waiting)
    lab.sweep(event={"pull_request": {"number": waiting.number}})
    assert waiting.merged


def test_a_merge_that_was_tested_before_main_broke_mends_nothing(lab):
    waiting, unrelated = lab.ready_pull(merge="agent"), lab.ready_pull()
    _, alarm = break_main(lab)
    lab.say(unrelated, "merge")
    assert unrelated.merged
    assert alarm.open
    refused(lab, waiting, "main_red")


def test_a_newer_commit_that_has_not_passed_mends_nothing(lab):
    pull = lab.ready_pull(merge="agent")
    on_main(lab, "failure")
    for conclusion in (None, "cancelled", "skipped"):
        lab.owner.commit("main", {"README.md": f"{conclusion}\n"})
        on_main(lab, conclusion)
        refused(lab, pull, "main_red")
    lab.agent.call("POST", f"statuses/{tip(lab)}", {"state": "success", "context": "test"})
    refused(lab, pull, "main_red")


def test_agents_wait_while_the_failed_job_runs_again(lab):
    pull = lab.ready_pull(merge="agent")
    _, alarm = break_main(lab)
    on_main(lab, None)
    lab.sweep()
    refused(lab, pull, "main_rerun")
    assert len(alarm.questions) == 1


def test_ci_that_is_running_or_cancelled_on_a_green_main_stops_nothing(lab):
    pulls = [lab.ready_pull(merge="agent") for _ in range(2)]
    for pull, conclusion in zip(pulls, (None, "cancelled"), strict=True):
        lab.sweep(event=on_main(lab, conclusion))
        merges(lab, pull)
    assert alarms(lab) == []


@pytest.mark.parametrize(("name", "workflow"), [("flaky", "CI"), ("deploy", "Deploy")])
def test_only_a_check_that_prs_must_pass_makes_main_red(lab, name, workflow):
    lab.owner.commit("main", {".github/supervisor.yml": EVERY, **WORKFLOWS})
    lab.sweep(event=on_main(lab, "failure", name=name, workflow=workflow, file=f"{workflow.lower()}.yml"))
    assert alarms(lab) == []
    lab.sweep(event=on_main(lab, "failure", workflow="CI", file="ci.yml"))
    assert len(alarms(lab)) == 1


def test_a_red_commit_inside_a_merged_pr_is_not_mains(lab):
    lab.configure(f"{CONFIG}merge_method: merge\n")
    first, second = lab.ready_pull(merge="agent"), lab.ready_pull(merge="agent")
    on_main(lab, "failure", sha=first.head)
    lab.agent.push(first)
    lab.green(first)
    merges(lab, first)
    merges(lab, second)


def test_an_approver_can_let_agents_merge_until_something_else_breaks(lab):
    lab.configure(CONFIG.replace("[test]", "[test, lint]"))
    pulls = [lab.ready_pull(merge="agent") for _ in range(2)]
    for pull in pulls:
        lab.check(pull, name="lint")
    lab.sweep(event=on_main(lab, "failure"))
    (alarm,) = alarms(lab)
    assert "not an approver" in lab.say(alarm, "option 3", by=lab.agent)
    lab.say(alarm, "option 3")
    assert (alarm.open, pulls[0].gate) == (False, "success")
    merges(lab, pulls[0])
    on_main(lab, "failure")
    lab.sweep(event=on_main(lab, "failure", name="lint"))
    refused(lab, pulls[1], "main_red")
    assert len(alarms(lab)) == 2


def test_any_other_answer_keeps_agents_waiting_and_stays_in_the_inbox(lab):
    pull = lab.ready_pull(merge="agent")
    _, alarm = break_main(lab)
    lab.say(alarm, "option 2")
    refused(lab, pull, "main_red")
    assert len(alarm.questions) == 1
    assert [item["number"] for item in lab.owner.cli("inbox", "--json").json["items"]] == [alarm.number]


def test_closing_the_issue_frees_nobody(lab):
    pull = lab.ready_pull(merge="agent")
    _, alarm = break_main(lab)
    lab.agent.close(alarm)
    lab.agent.unlabel(alarm, "main-is-red")
    refused(lab, pull, "main_red")
    lab.sweep()
    assert alarm.open
    assert len(alarms(lab)) == 1


def test_a_failure_that_is_older_than_what_is_read_is_still_one_question(lab):
    for number in range(22):
        lab.owner.commit("main", {"README.md": f"{number}\n"})
        event = on_main(lab, "failure")
        if number in (0, 21):
            lab.sweep(event=event)
    (alarm,) = alarms(lab)
    assert len(alarm.records("question")) == 1


def test_the_issue_is_assigned_and_explained_and_takes_no_gates_word(lab):
    _, alarm = break_main(lab)
    assert [each["login"] for each in alarm.data["assignees"]] == ["owner"]
    assert (alarm.reasons, alarm.explain()["move"]) == (["main_red"], "person")
    assert "Options: 1) revert #" in lab.owner.cli("explain", alarm).out.replace("`", "")
    assert "is not supervised" in lab.say(alarm, "publish")


def test_a_dry_run_opens_no_issue(lab):
    on_main(lab, "failure")
    assert "would open an issue" in lab.sweep("--dry-run").out
    assert alarms(lab) == []


@pytest.mark.parametrize("required", ["test", "test (1)"])
def test_a_required_job_that_a_failure_has_skipped_makes_main_red(lab, required):
    matrix = ", strategy: {matrix: {n: [1]}}" * (required != "test")
    jobs = f"{{build: {{}}, docs: {{}}, test: {{needs: build{matrix}}}}}"
    lab.owner.commit("main", {".github/workflows/ci.yml": f"name: CI\non: [push, pull_request]\njobs: {jobs}\n"})
    lab.configure(CONFIG.replace("[test]", f"[{required}]"))
    pull = lab.ready_pull(merge="agent")
    lab.check(pull, name=required)
    on_main(lab, "failure", name="docs")
    lab.sweep(event=on_main(lab, "skipped"))
    assert (pull.reasons, alarms(lab)) == ([], [])
    lab.sweep(event=on_main(lab, "failure", name="build"))
    refused(lab, pull, "main_red")
    (alarm,) = alarms(lab)
    assert "`build` has failed" in alarm.questions[0]
    lab.owner.commit("main", {"README.md": "Mended\n"})
    on_main(lab, "success", name="build")
    merges(lab, pull)


@pytest.mark.parametrize(
    ("conclusion", "new_run"), [("cancelled", False), (None, True), ("cancelled", True), ("skipped", True)]
)
def test_another_run_on_the_red_commit_mends_it_only_by_passing(lab, conclusion, new_run):
    pull = lab.ready_pull(merge="agent")
    on_main(lab, "failure")
    on_main(lab, conclusion, new_run=new_run)
    refused(lab, pull, "main_red")
    on_main(lab, "success", new_run=new_run)
    merges(lab, pull)


@pytest.mark.parametrize(
    ("login", "state", "context"),
    [
        ("ci", "pending", "test"),
        ("agent", "pending", "test"),
        ("agent", "success", "test"),
        ("agent", "success", "Test"),
    ],
)
def test_a_failed_status_that_is_set_again_stays_red_until_it_passes(lab, login, state, context):
    pull, service = lab.ready_pull(merge="agent"), lab.account("ci")

    def report(account, state, context="test"):
        account.call("POST", f"statuses/{tip(lab)}", {"state": state, "context": context})
        lab.tick()

    report(service, "pending")
    assert pull.reasons == []
    report(service, "failure")
    report(service if login == "ci" else lab.agent, state, context)
    refused(lab, pull, "main_red")
    lab.sweep(event={"sha": tip(lab), "context": context} if state == "pending" else None)
    assert len(alarms(lab)) == 1
    report(service, "success")
    report(lab.agent, "failure")
    merges(lab, pull)


@pytest.mark.parametrize(
    ("leg", "skipped", "stays_red"),
    [("test (3.11)", "test", True), ("test / unit", "test", True), ("test (3.11)", "other", False)],
)
def test_a_skip_under_the_jobs_bare_name_mends_none_of_its_legs(lab, leg, skipped, stays_red):
    lab.owner.commit("main", {".github/supervisor.yml": EVERY, **WORKFLOWS})
    lab.sweep(event=on_main(lab, "failure", name=leg))
    move_main(lab)
    on_main(lab, "success", name="changes")
    lab.sweep(event=on_main(lab, "skipped", name=skipped))
    assert alarms(lab)[0].open is stays_red


@pytest.mark.parametrize(
    ("config", "file", "text", "conclusion", "is_red"),
    [
        (EVERY, "ci.yml", None, "startup_failure", True),
        (EVERY, "ci.yml", "on: [", "failure", True),
        (EVERY, "deploy.yml", None, "startup_failure", False),
        (CONFIG, "ci.yml", None, "startup_failure", True),
        (CONFIG, "ci.yml", "on: [", "failure", True),
        (CONFIG, "deploy.yml", "on: [", "failure", False),
    ],
    ids=["every", "every-unreadable", "every-deploy", "named", "named-unreadable", "named-deploy"],
)
def test_a_workflow_that_prs_must_pass_makes_main_red_if_it_cannot_start(lab, config, file, text, conclusion, is_red):
    broken = {f".github/workflows/{file}": text} if text else {}
    lab.owner.commit("main", {".github/supervisor.yml": config, **WORKFLOWS, **broken})
    lab.box.control("run", sha=tip(lab), event="push", file=file, conclusion=conclusion)
    lab.sweep()
    assert len(alarms(lab)) == is_red


@pytest.mark.parametrize(("conclusion", "whys"), [("startup_failure", ["main_red"]), ("success", [])])
def test_a_token_that_cannot_read_checks_sees_that_a_workflow_cannot_start(lab, conclusion, whys):
    lab.owner.commit("main", WORKFLOWS)
    pull = lab.ready_pull("agent")
    lab.box.control("accounts", login="agent", fine_grained=True)
    lab.box.control("run", sha=tip(lab), event="push", file="ci.yml", conclusion=conclusion)
    lab.sweep()
    assert (try_merge(lab, pull), pull.merged) == (whys, not whys)


def test_a_fix_that_started_the_workflow_mends_main_though_no_ci_follows_it(lab):
    lab.owner.commit("main", WORKFLOWS)
    first = tip(lab)
    move_main(lab)
    for sha in (first, tip(lab)):
        lab.box.control("run", sha=sha, event="push", file="ci.yml", conclusion="startup_failure")
    lab.sweep()
    (alarm,) = alarms(lab)
    assert f"since `{first[:7]}`" in alarm.questions[0]
    lab.say(lab.ready_pull(), "merge")
    assert not alarm.open


@pytest.mark.parametrize("was_tested", [False, True])
def test_the_question_names_the_untested_merges_before_the_first_red_commit(lab, was_tested):
    earlier, last = lab.ready_pull(files={"src/broken.py": "1 / 0\n"}), lab.ready_pull(merge="agent")
    if not was_tested:
        move_main(lab)  # so the tree that lands is not the one that passed
    on_main(lab, "success")
    lab.say(earlier, "merge")
    merges(lab, last)
    lab.sweep(event=on_main(lab, "failure"))
    (question,) = alarms(lab)[0].questions
    assert (f"may also be #{earlier}" in question) is not was_tested
    assert ("Recommend: option 1" in question) is was_tested


@pytest.mark.parametrize("conclusion", [None, "cancelled", "failure"])
def test_the_supervisors_own_timer_says_nothing_of_main(lab, conclusion):
    lab.configure(f"{CONFIG}every_workflow: true\n")
    on_main(lab, "success")
    lab.sweep(event=on_main(lab, conclusion, name="timer", workflow="supervisor", file="supervisor.yml"))
    assert alarms(lab) == []
    merges(lab, lab.ready_pull(merge="agent"))
