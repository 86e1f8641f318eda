"""`supervisor uninstall` against GitHub."""

import pytest

from supervisor.github.settings.rulesets import RequiredCheck
from supervisor.github.transport import GitHub
from supervisor.sandbox import ApiError
from supervisor.scaffold.init import settings
from supervisor.scaffold.remote import Remote
from supervisor.scaffold.workflows import WORKFLOW_PATH
from tests.scaffold.conftest import SOURCE, files_in, git, push, writes

pytestmark = pytest.mark.slow

APPLY = ("uninstall", "--apply")
ENVIRONMENT = "environments/supervisor"


@pytest.fixture
def before(lab, clone):
    """The files of a repository that has since been adopted."""
    files = files_in(clone)
    assert lab.owner.cli("init", "--source", SOURCE, "--apply").code == 0
    push(clone)
    return files


def rulesets(lab):
    return [lab.owner.call("GET", f"rulesets/{each['id']}") for each in lab.owner.call("GET", "rulesets")]


def labels(lab):
    return {label["name"] for label in lab.owner.call("GET", "labels")} & settings.LABELS.keys()


def required(ruleset):
    checks = (rule.get("parameters", {}).get("required_status_checks", []) for rule in ruleset["rules"])
    return [check["context"] for each in checks for check in each]


def test_a_pr_that_the_gate_held_can_merge_afterwards_and_every_comment_stays(lab, clone, before):
    task = lab.agent.task()
    lab.sweep()
    pull = lab.agent.pull(task)
    lab.sweep()
    comments = task.comments
    with pytest.raises(ApiError, match="supervisor/gate"):
        lab.agent.call("PUT", f"pulls/{pull}/merge", {})
    result = lab.owner.cli(*APPLY)
    assert result.code == 0, result.err
    assert files_in(clone) == before
    assert rulesets(lab) == []
    push(clone)
    lab.agent.call("PUT", f"pulls/{pull}/merge", {})
    assert pull.merged
    assert comments and task.comments == comments


def test_without_apply_it_says_what_it_would_do_and_changes_nothing(lab, clone, before):
    count = writes(lab)
    shown = lab.owner.cli("uninstall")
    assert (shown.code, writes(lab), git(clone, "status", "--porcelain")) == (0, count, "")
    assert "would remove  the ruleset supervisor" in shown.out
    assert "removed" not in shown.out
    done = lab.owner.cli(*APPLY).out
    in_past_tense = shown.out.replace("would remove", "removed").replace("would keep", "kept ")
    assert in_past_tense.splitlines()[:-1] == done.splitlines()[:-1]


def test_afterwards_doctor_claims_no_level(lab, clone, before):
    lab.owner.cli(*APPLY)
    push(clone)
    assert lab.owner.cli("doctor").out.startswith("lab/demo is not supervised")


def test_a_second_run_finds_nothing(lab, before):
    lab.owner.cli(*APPLY)
    count = writes(lab)
    assert lab.owner.cli(*APPLY).out == "Nothing is left to take out.\n"
    assert writes(lab) == count


def test_labels_that_are_carried_or_restyled_stay(lab, before):
    lab.owner.close(lab.owner.issue("code"))
    lab.owner.label(lab.owner.pull(), "draft")
    lab.owner.call("PATCH", "labels/run", {"color": "123456"})
    lab.owner.cli(*APPLY)
    assert labels(lab) == {"code", "draft", "run"}


@pytest.mark.parametrize("addition", ["a rule", "a check", "a branch"])
def test_a_ruleset_that_a_person_added_to_only_loses_the_gate(lab, before, addition):
    (ruleset,) = rulesets(lab)
    if addition == "a rule":
        ruleset["rules"].insert(0, {"type": "required_linear_history"})
    elif addition == "a check":
        ruleset["rules"][-1]["parameters"]["required_status_checks"].append({"context": "test"})
    else:
        ruleset["conditions"]["ref_name"]["include"].append("refs/heads/release")
    lab.owner.call("PUT", f"rulesets/{ruleset['id']}", {key: ruleset[key] for key in ("rules", "conditions")})
    lab.owner.cli(*APPLY)
    (left,) = rulesets(lab)
    assert required(left) == ["test"] * (addition == "a check")
    assert left["rules"][: len(ruleset["rules"]) - 1] == ruleset["rules"][:-1]
    assert (left["conditions"], left["bypass_actors"]) == (ruleset["conditions"], ruleset["bypass_actors"])


def test_a_persons_own_ruleset_only_loses_the_gate(lab, before):
    lab.require_gate("test")
    lab.owner.cli(*APPLY)
    assert [(ruleset["name"], required(ruleset)) for ruleset in rulesets(lab)] == [("gate", ["test"])]


@pytest.mark.parametrize(("ruleset", "place"), [(None, "branch protection rule"), (987, "organisation's ruleset 987")])
def test_nothing_changes_while_the_gate_is_required_out_of_reach(lab, clone, before, monkeypatch, ruleset, place):
    monkeypatch.setattr(Remote, "required", [RequiredCheck("supervisor/gate", None, ruleset)])
    count = writes(lab)
    result = lab.owner.cli(*APPLY)
    assert (result.code, writes(lab), git(clone, "status", "--porcelain")) == (1, count, "")
    assert place in result.err


def test_someone_who_cannot_remove_the_ruleset_removes_nothing(lab, clone, before):
    result = lab.reviewer.cli(*APPLY)
    assert (result.code, git(clone, "status", "--porcelain")) == (1, "")
    assert "as an admin" in result.err
    assert labels(lab) == settings.LABELS.keys()


def test_without_github_files_go_only_when_asked_for(lab, clone, before):
    assert f"would remove  {WORKFLOW_PATH}" in lab.owner.cli("uninstall", GH_TOKEN="expired").out
    refused = lab.owner.cli(*APPLY, GH_TOKEN="expired")
    assert (refused.code, git(clone, "status", "--porcelain")) == (1, "")
    assert "--files-only" in refused.err
    assert "no PR can merge" in lab.owner.cli(*APPLY, "--files-only", GH_TOKEN="expired").out
    assert files_in(clone) == before


def test_the_ruleset_goes_also_where_the_files_were_deleted_by_hand(lab, clone, before):
    git(clone, "revert", "--no-edit", "HEAD")
    assert lab.owner.cli(*APPLY).code == 0
    assert rulesets(lab) == []


def test_in_a_clone_of_another_repository_nothing_changes(lab, clone, before):
    git(clone, "remote", "set-url", "origin", "../another.git")
    result = lab.owner.cli(*APPLY)
    assert (result.code, git(clone, "status", "--porcelain"), len(rulesets(lab))) == (1, "", 1)
    assert "No remote of this clone" in result.err


def test_a_free_private_repository_has_no_ruleset_to_remove(lab, clone, before):
    lab.box.control("settings", private=True, free_plan=True)
    assert lab.owner.cli(*APPLY).code == 0
    assert files_in(clone) == before


def test_prs_that_auto_merge_would_let_in_are_named(lab, before, monkeypatch):
    waiting, _ = lab.agent.pull(), lab.agent.pull()
    pages = GitHub.pages

    def with_auto_merge(*args):
        return (
            each | {"auto_merge": {"merge_method": "squash"}} if each.get("number") == waiting.number else each
            for each in pages(*args)
        )

    monkeypatch.setattr(GitHub, "pages", with_auto_merge)
    assert f"Auto-merge is on for #{waiting}." in lab.owner.cli("uninstall").out


def test_hooks_that_init_did_not_add_stay_and_are_named(lab, clone, before):
    lab.owner.cli("hook", "install", "claude")
    assert "added for claude stay" in lab.owner.cli(*APPLY).out
    left = (clone / ".claude/settings.json").read_text()
    assert "hook claude" in left and "gh pr merge" not in left


@pytest.mark.parametrize("other_branch", [False, True])
def test_the_environment_goes_after_the_workflow_unless_it_was_changed(lab, clone, other_branch):
    assert lab.owner.cli("init", "--source", SOURCE, "--app", "lab-supervisor", "--app-id", "7", "--apply").code == 0
    push(clone)
    if other_branch:
        lab.owner.call("POST", f"{ENVIRONMENT}/deployment-branch-policies", {"name": "release"})
    assert "run this again after you push" in lab.owner.cli(*APPLY).out
    push(clone)
    assert lab.owner.cli(*APPLY).code == 0
    assert lab.owner.call("GET", "environments")["total_count"] == other_branch
