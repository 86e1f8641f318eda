"""Each test starts from a healthy repository and changes one thing."""

from copy import deepcopy

import pytest

from supervisor.scaffold import render
from supervisor.scaffold.remote import Remote
from supervisor.scaffold.source import parse_source
from supervisor.scaffold.workflows import RELAY_PATH, WORKFLOW_PATH
from tests.lab import CONFIG
from tests.scaffold.conftest import CI, SOURCE, git, push

pytestmark = pytest.mark.slow

FILES = render.managed_files(render.Setup(parse_source(SOURCE), "main", ("CI",)))
ENVIRONMENT = "environments/supervisor"
SECRET = {"encrypted_value": "c2VjcmV0", "key_id": "1"}
GATE = {"required_status_checks": [{"context": "supervisor/gate"}], "strict_required_status_checks_policy": False}
UNPINNED = {"type": "required_status_checks", "parameters": GATE}


class Report:
    def __init__(self, person, *args):
        result = person.cli("doctor", "--json", *args)
        assert result.code == 0, result.err
        self.level, self.next_step = result.json["level"], result.json["next_step"]
        self.checks = {check["name"]: check for check in result.json["checks"]}

    def says(self, name, status, words=""):
        assert (self.checks[name]["status"], words in self.checks[name]["detail"]) == (status, True), self.checks[name]
        return self


def scheduled(lab, conclusion="success"):
    job = {"name": "sweep", "workflow": "supervisor", "event": "schedule", "new_run": True}
    lab.box.control("job", sha="main", conclusion=conclusion, **job)


def ruleset_path(lab):
    return f"rulesets/{lab.owner.call('GET', 'rulesets')[0]['id']}"


@pytest.fixture
def healthy(lab, clone):
    (clone / ".github/workflows").mkdir()
    (clone / ".github/workflows/ci.yml").write_text(CI.replace("push, ", ""))
    assert lab.owner.cli("init", "--apply", "--source", SOURCE).code == 0
    push(clone)
    lab.check(lab.agent.pull())
    scheduled(lab)
    return lab


@pytest.fixture
def sealed(healthy, clone):
    healthy.account("lab-supervisor[bot]")
    result = healthy.owner.cli("init", "--apply", "--app", "lab-supervisor")
    assert result.code == 0, result.err
    push(clone)
    healthy.owner.call("PUT", f"{ENVIRONMENT}/secrets/SUPERVISOR_APP_KEY", SECRET)
    return healthy


def test_a_repository_with_nothing_set_up(lab, clone):
    report = Report(lab.owner).says("workflow", "problem").says("labels", "problem").says("ruleset", "warning")
    report.says("checks", "unverified", "test").says("hooks", "warning")
    assert (report.level, "supervisor init" in report.next_step) == ("advisory", True)
    assert lab.owner.cli("doctor").out.startswith("lab/demo is not supervised")


def test_a_deleted_label_is_named_with_the_sync_that_would_delete_it_again(healthy):
    healthy.owner.call("DELETE", "labels/code")
    report = Report(healthy.owner).says("labels", "problem", "Missing: code.")
    assert "syncs your labels" in report.checks["labels"]["fix"]


def test_instructions_that_git_ignored_are_missed_until_they_are_pushed(lab, clone):
    (clone / ".gitignore").write_text("AGENTS.md\nCLAUDE.md\n.claude\n")
    lab.owner.cli("init", "--source", SOURCE)
    push(clone)
    Report(lab.owner).says("instructions", "warning", "AGENTS.md, CLAUDE.md")
    assert lab.owner.cli("doctor").out.startswith("lab/demo is at the advisory level")
    git(clone, "add", "--force", "AGENTS.md", "CLAUDE.md")
    push(clone)
    Report(lab.owner).says("instructions", "ok")


def test_another_repositorys_hooks_do_not_count(lab, clone):
    assert lab.owner.cli("hook", "install", "claude").code == 0
    Report(lab.owner, "--repo", "lab/demo").says("hooks", "ok")
    git(clone, "remote", "set-url", "origin", lab.box.git.replace("lab/demo", "lab/demo2"))
    Report(lab.owner, "--repo", "lab/demo").says("hooks", "unverified")


def test_a_healthy_repository_is_enforced(healthy):
    healthy.configure(f"{CONFIG}up_to_date: true\n")
    assert healthy.owner.cli("hook", "install", "claude").code == 0
    report = Report(healthy.owner)
    del report.checks["confinement"]  # It depends on this machine.
    assert {name for name, check in report.checks.items() if check["status"] != "ok"} == set()
    assert (report.level, "--app" in report.next_step) == ("enforced", True)


def test_what_a_token_cannot_see_is_unverified(healthy):
    assert Report(healthy.reviewer).says("bypass", "unverified").level == "advisory"
    assert "at least at the advisory level. Not verified for enforced: bypass." in healthy.reviewer.cli("doctor").out
    assert Report(healthy.agent).says("bypass", "ok", "agent cannot").level == "enforced"
    healthy.box.control("accounts", login="owner", name="narrow", permissions={"contents": "read"})
    narrow = type(healthy.owner)(healthy, "narrow")
    Report(narrow).says("labels", "unverified").says("schedule", "unverified").says("checks", "unverified")
    assert Report(healthy.outsider).says("token", "warning").says("agents", "unverified").level == "advisory"


def test_an_agent_that_could_approve_or_bypass_makes_it_advisory(healthy):
    healthy.configure("approvers: [owner, nobody]\nrequired_checks: [test]\n")
    assert Report(healthy.owner).says("agents", "warning").says("approvers", "warning", "nobody").level == "advisory"
    healthy.configure(CONFIG)
    healthy.account("agent", "admin")
    assert Report(healthy.owner).says("agents", "warning", "admin").level == "advisory"
    healthy.account("agent", "write")
    for kind, number in (("RepositoryRole", 4), ("User", healthy.owner.call("GET", "/users/agent")["id"])):
        actor = {"actor_type": kind, "actor_id": number, "bypass_mode": "always"}
        healthy.owner.call("PUT", ruleset_path(healthy), {"bypass_actors": [actor]})
        for person in (healthy.owner, healthy.agent):
            assert Report(person).says("bypass", "warning").level == "advisory"


def test_only_a_bypass_list_that_is_seen_to_hold_no_agent_is_enforced(healthy):
    def with_actor(kind, number):
        healthy.owner.call("PUT", ruleset_path(healthy), {"bypass_actors": [{"actor_type": kind, "actor_id": number}]})
        return Report(healthy.owner)

    assert with_actor("Team", 9).says("bypass", "unverified", "Team 9").level == "advisory"
    assert with_actor("User", healthy.owner.call("GET", "/users/reviewer")["id"]).level == "enforced"
    assert with_actor("RepositoryRole", 2).level == "enforced"
    healthy.account("agent", "maintain")
    assert Report(healthy.owner).says("bypass", "warning", "as agent").level == "advisory"


def test_an_agent_whose_account_is_not_seen_to_be_harmless_makes_it_advisory(healthy):
    healthy.account("boss[bot]", permissions={"administration": "write"})
    healthy.account("coder[bot]")
    for login, status, level in (
        ("agnet", "warning", "advisory"),
        ("unseen[bot]", "unverified", "advisory"),
        ("boss[bot]", "warning", "advisory"),
        ("github-actions[bot]", "warning", "advisory"),
        ("coder[bot]", "ok", "enforced"),
    ):
        healthy.configure(f"agents: ['{login}']")
        assert Report(healthy.owner).says("agents", status, login).level == level


def test_a_daily_schedule_may_be_late_but_replies_must_be_heard(healthy):
    changed = FILES[WORKFLOW_PATH].replace("23 */6", "23 4").replace("  issue_comment:", "  discussion_comment:")
    healthy.owner.commit("main", {WORKFLOW_PATH: changed})
    healthy.tick(26 * 3600)
    Report(healthy.owner).says("schedule", "ok").says("triggers", "problem", "issue_comment")


def test_a_worker_from_before_it_woke_the_sweep_is_named(healthy, clone):
    healthy.configure(CONFIG + "work: {workers: 1}\n")
    healthy.owner.commit(
        "main", {".github/workflows/supervisor-worker.yml": "on: workflow_dispatch\njobs: {work: {}}\n"}
    )
    git(clone, "pull", "--quiet")
    assert healthy.owner.cli("init").code == 0
    push(clone)
    Report(healthy.owner).says("triggers", "warning", "worker workflow does not wake")


def test_a_broken_config_is_named_with_its_line(healthy):
    healthy.configure(CONFIG + "agnets: []\n")
    assert Report(healthy.owner).says("config", "problem", "line 5").level == "advisory"


def test_a_required_check_that_never_reports(healthy):
    healthy.configure(CONFIG.replace("[test]", "[test, tests]"))
    Report(healthy.owner).says("checks", "problem", ": tests.")
    healthy.configure(CONFIG.replace("[test]", "[Test]"))
    Report(healthy.owner).says("checks", "problem", ": Test.")


def test_a_schedule_that_failed_went_stale_or_was_switched_off(healthy):
    scheduled(healthy, "failure")
    Report(healthy.owner).says("schedule", "problem", "failed")
    healthy.tick(26 * 3600)
    Report(healthy.owner).says("schedule", "problem", "No scheduled sweep has run since")
    healthy.box.control("settings", workflow_states={"supervisor.yml": "disabled_inactivity"})
    Report(healthy.owner).says("schedule", "problem", "disabled inactivity")


def test_a_sweep_job_with_another_name_is_not_taken_for_the_timer(healthy):
    renamed = FILES[WORKFLOW_PATH].replace("  sweep:", "  gate:").replace("needs: sweep", "needs: gate")
    healthy.owner.commit("main", {WORKFLOW_PATH: renamed.replace("needs.sweep", "needs.gate")})
    Report(healthy.owner).says("permissions", "ok")


def test_workflows_that_were_changed_or_added(healthy):
    weakened = FILES[WORKFLOW_PATH].replace("statuses: write", "statuses: read")
    files = {WORKFLOW_PATH: weakened, RELAY_PATH: None, ".github/workflows/cd.yml": "name: Deploy\non: push\n"}
    healthy.owner.commit("main", files)
    report = (
        Report(healthy.owner).says("permissions", "problem", "statuses: write").says("workflow", "problem", "relay")
    )
    report.says("deploys", "warning", "Deploy").says("triggers", "warning", "Deploy")


def test_the_sealed_level(sealed):
    assert Report(sealed.owner).says("deploys", "ok").says("permissions", "unverified").level == "sealed"
    assert Report(sealed.agent).says("key", "unverified").level == "enforced"


def test_a_workflow_that_gets_its_key_elsewhere_is_not_sealed(sealed, clone):
    text = (clone / WORKFLOW_PATH).read_text()
    for old, new, level in (
        ("secrets.SUPERVISOR_APP_KEY", "secrets.MY_KEY", "enforced"),
        ("environment: supervisor", "environment: other", "enforced"),
        ("environment: supervisor", "environment: {name: supervisor, deployment: false}", "sealed"),
    ):
        sealed.owner.commit("main", {WORKFLOW_PATH: text.replace(old, new)})
        assert Report(sealed.owner).level == level


def test_the_rule_that_is_pinned_must_be_one_that_no_agent_can_bypass(sealed):
    writers = {"actor_type": "RepositoryRole", "actor_id": 4}
    sealed.owner.call("PUT", ruleset_path(sealed), {"bypass_actors": [writers]})
    sealed.require_gate()
    assert Report(sealed.owner).says("bypass", "ok").says("app", "warning", "a writer").level == "enforced"


def test_a_status_that_only_another_app_can_set_blocks_every_merge(sealed):
    sealed.configure(CONFIG)
    Report(sealed.owner).says("ruleset", "problem", "not the supervisor")


def test_a_key_that_the_organisation_shares_is_not_sealed(sealed, monkeypatch):
    monkeypatch.setattr(Remote, "organization_secrets", lambda _: ["SUPERVISOR_APP_KEY"])
    assert Report(sealed.owner).says("key", "warning", "organisation").level == "enforced"


@pytest.mark.parametrize(
    ("name", "method", "path", "body"),
    [
        ("key", "PUT", "actions/secrets/SUPERVISOR_APP_KEY", SECRET),
        ("environment", "POST", f"{ENVIRONMENT}/deployment-branch-policies", {"name": "feature/*"}),
        ("environment", "PUT", ENVIRONMENT, {"deployment_branch_policy": None}),
        ("app", "PUT", None, {"rules": [UNPINNED]}),
    ],
)
def test_one_leak_unseals_it(sealed, name, method, path, body):
    sealed.owner.call(method, path or ruleset_path(sealed), body)
    assert Report(sealed.owner).says(name, "warning").level == "enforced"


TESTS = """
on: pull_request
jobs:
  build: {}
  unit: {needs: build, strategy: {matrix: {py: [a, b]}}}
  types: {}
  deploy: {if: "github.ref == 'refs/heads/main'"}
  shared: {if: false, uses: org/ci/.github/workflows/a.yml@v1}
"""
EVERY = "agents: [agent]\nevery_workflow: true\n"


def test_what_a_list_of_required_checks_leaves_out(healthy):
    assert "every_workflow" in Report(healthy.owner).says("coverage", "ok").checks["coverage"]["fix"]
    healthy.owner.commit("main", {".github/workflows/tests.yml": TESTS})
    report = Report(healthy.owner).says("coverage", "warning", "red: tests.yml.")
    assert "every_workflow: true" in report.checks["coverage"]["fix"]
    healthy.configure(CONFIG.replace("[test]", "[test, unit (a)]"))
    Report(healthy.owner).says("coverage", "warning", "red: unit (b), tests.yml/types.")
    healthy.configure(EVERY)
    Report(healthy.owner).says("coverage", "ok", "Every workflow").says("checks", "ok")


def test_a_workflow_that_is_disabled_or_unreadable(healthy):
    healthy.configure(EVERY)
    healthy.box.control("settings", workflow_states={"ci.yml": "disabled_manually"})
    healthy.owner.commit("main", {".github/workflows/bad.yml": "on: [push"})
    Report(healthy.owner).says("coverage", "warning", "`merge`: ci.yml.").says("coverage", "warning", "bad.yml, line 1")
    healthy.owner.commit("main", {".github/workflows/bad.yml": None})
    healthy.configure(EVERY + "optional_checks: [ci.yml]")
    Report(healthy.owner).says("coverage", "ok")


def test_exceptions_that_match_nothing_and_skips_that_have_none(healthy):
    healthy.owner.commit("main", {".github/workflows/tests.yml": TESTS})
    healthy.reviewer.status(healthy.agent.pull(), context="preview/site")
    healthy.configure(EVERY)
    Report(healthy.owner).says("exceptions", "warning", "`merge`: tests.yml/deploy, tests.yml/shared.")
    good = "skippable_checks: [tests.yml/deploy, shared, shared / a, unit, unit (b), 'ty*', ci.yml, preview/site]\n"
    healthy.configure(EVERY + good)
    Report(healthy.owner).says("exceptions", "ok")
    healthy.configure(EVERY + good + "optional_checks: [tests.yaml, tests.yml/Types, unit (c), CI]")
    Report(healthy.owner).says("exceptions", "warning", "check: tests.yaml, tests.yml/Types, unit (c), CI.")


def test_codeqls_default_setup_must_wake_the_sweep(healthy, clone):
    healthy.check(healthy.agent.pull(), name="Analyze (python)", event="dynamic")
    Report(healthy.owner).says("triggers", "warning", '"CodeQL"').says("coverage", "warning", "CodeQL's default setup")
    assert healthy.owner.cli("init").code == 0
    push(clone)
    Report(healthy.owner).says("triggers", "ok")
    text = (clone / WORKFLOW_PATH).read_text().replace(', "dynamic"', "")
    older = text.replace("|| startsWith(github.event.workflow_run.head_branch, 'refs/pull/')", "")
    healthy.owner.commit("main", {WORKFLOW_PATH: older})
    Report(healthy.owner).says("triggers", "warning", '"CodeQL"')


def test_a_workflow_that_the_sweeps_condition_turns_down(healthy):
    changed = FILES[WORKFLOW_PATH].replace("github.event_name == 'workflow_run'", "false")
    healthy.owner.commit("main", {WORKFLOW_PATH: changed})
    Report(healthy.owner).says("triggers", "warning", '"CI"')


def test_a_hosted_agent_that_is_not_listed(healthy):
    healthy.account("copilot-swe-agent[bot]").pull()
    assert Report(healthy.owner).says("agents", "warning", ": copilot-swe-agent[bot].").level == "advisory"
    for login in ("Copilot", "copilot-swe-agent[bot]"):
        healthy.configure(f"agents: ['{login}']")
        Report(healthy.owner).says("agents", "ok", "under your own login still can")


def test_it_says_that_an_agent_can_merge_a_red_pr_that_is_not_gated(healthy):
    Report(healthy.owner).says("ungated", "ok", "even when it is red")
    bump = healthy.account("dependabot[bot]").pull()
    healthy.check(bump, "failure")
    healthy.actions.cli("sweep")
    healthy.agent.call("PUT", f"pulls/{bump}/merge", {})
    assert bump.merged
    rule = deepcopy(UNPINNED)
    rule["parameters"]["required_status_checks"].append({"context": "test"})
    healthy.owner.call("PUT", ruleset_path(healthy), {"rules": [rule]})
    Report(healthy.owner).says("ungated", "ok", "these checks: test.")


def test_a_fine_grained_token_is_told_its_limits(healthy):
    healthy.box.control("settings", private=True)
    person = healthy.account("agent", name="narrow", fine_grained=True)
    report = Report(person).says("token", "warning", "no Checks permission").says("checks", "ok", "test")
    report.says("queries", "warning", "is forbidden to this token")
    assert "classic token" in report.checks["token"]["fix"]
    healthy.configure(CONFIG.replace("[test]", "[another-apps]"))
    Report(person).says("checks", "unverified", "another-apps")


def test_the_sweeps_queries_name_what_does_not_come_back(healthy):
    healthy.box.control("settings", without_stacks=True)
    Report(healthy.owner).says("queries", "warning", "`stack` is unknown to this server")
    healthy.actions.cli("sweep")
    healthy.box.control("settings", without_stacks=False, null_status_creator=True)
    Report(healthy.owner).says("queries", "warning", "creator` came back null")


def test_the_list_of_files_that_an_agents_merge_needs_is_tried_too(healthy):
    def forbid(request, response):
        if "/git/trees/" in request.path:
            response.status, response.json = 403, {"message": "Resource not accessible by personal access token"}

    healthy.box.after.append(forbid)
    assert "`git/trees`" in healthy.owner.cli("doctor").out


def test_a_collaborators_fine_grained_token_is_named_as_the_cause(healthy):
    person = healthy.account("agent", name="narrow", fine_grained=True, outside=True)
    Report(person).says("token", "warning", "only a collaborator")
    healthy.box.control("settings", private=True)
    result = person.cli("doctor")
    assert result.code == 1
    assert "classic token" in result.err


def test_what_self_review_gives_up(healthy):
    healthy.configure("agents: [agent]")
    Report(healthy.owner).says("review", "ok", "second account")
    healthy.configure("agents: [agent]\nwork: {self_review: true}")
    Report(healthy.owner).says("review", "warning", "pass its own work")
    healthy.configure("agents: [agent]\nreviewers: [owner]\nwork: {self_review: true}")
    Report(healthy.owner).says("review", "warning", "no effect")


def test_a_hosted_agent_with_no_mention_is_named(healthy):
    healthy.configure("agents: [Copilot]")
    Report(healthy.owner).says("mentions", "ok", "not passed on to")
