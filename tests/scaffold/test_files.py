"""What `init` does to a working copy."""

import json
from pathlib import Path

import pytest

from supervisor.model.errors import SupervisorError
from supervisor.parsing.config import parse_config
from supervisor.scaffold import checkout, render, source
from supervisor.scaffold.changes import MANIFEST_PATH
from supervisor.scaffold.init.files import Adoption, InitOptions
from supervisor.scaffold.init.messages import ChangeKind
from supervisor.scaffold.source import VENDORED
from supervisor.scaffold.workflows import WORKFLOW_PATH, Workflow
from tests.scaffold.conftest import NEW, OLD, edit, git, init, outcomes

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ".github/supervisor.yml"


def test_this_repository_is_what_init_writes():
    stale = [
        path for path in outcomes(Adoption(ROOT, None, InitOptions())) if path.startswith((".github/", "AGENTS.md"))
    ]
    assert stale == [], "run `supervisor init` here"


def test_a_second_run_changes_nothing(project):
    assert set(outcomes(init(project)).values()) == {ChangeKind.CREATED}
    assert outcomes(init(project)) == {}


def test_the_config_is_guessed_from_the_workflows_and_then_left_alone(project):
    checkout.write(project / ".github/workflows/ci.yml", "name: CI\non: pull_request\njobs: {lint: {}, test: {}}")
    checkout.write(project / "Cargo.toml", "")
    init(project)
    config = parse_config((project / CONFIG).read_text())
    assert (config.every_workflow, config.required_checks, config.work.checks) == (True, None, ("rust",))
    workflow = Workflow("", (project / WORKFLOW_PATH).read_text())
    assert workflow.filter("workflow_run", "workflows") == ["supervisor relay", "CI"]
    (project / CONFIG).write_text("aprovers: [me]\n")
    assert "line 1" in init(project).notes[0]
    assert (project / CONFIG).read_text() == "aprovers: [me]\n"


def test_the_sweep_may_start_workflows_only_where_there_are_workers(project):
    for workers, level in ((0, "read"), (2, "write")):
        checkout.write(project / CONFIG, f"work: {{workers: {workers}}}")
        init(project)
        assert Workflow("", (project / WORKFLOW_PATH).read_text()).granted("sweep")["actions"] == level


def test_a_worker_is_known_by_its_workflows_name_since_its_run_has_another():
    condition = Workflow("", render.workflow(render.Setup(OLD, workers=True))).jobs["sweep"].condition
    assert " || github.event.workflow.name == 'supervisor worker' || " in " ".join(condition.split())


def test_the_sweep_gets_mlflows_secrets_only_where_it_is_configured(project):
    for text, passed in (("agents: []", False), ("mlflow: {issue_tag: issue}", True)):
        checkout.write(project / CONFIG, text)
        init(project)
        assert ("${{ secrets.MLFLOW_TRACKING_TOKEN }}" in (project / WORKFLOW_PATH).read_text()) == passed


def test_an_upgrade_goes_around_a_persons_edit(project):
    init(project)
    edit(project / WORKFLOW_PATH, "23 */6 * * *", "5 4 * * *")
    assert outcomes(init(project)) == {WORKFLOW_PATH: ChangeKind.EDITED}
    assert outcomes(init(project, NEW))[WORKFLOW_PATH] is ChangeKind.MERGED
    assert (project / WORKFLOW_PATH).read_text() == render.workflow(render.Setup(NEW)).replace("23 */6", "5 4")


def test_the_base_of_an_upgrade_is_found_in_another_clone(project):
    init(project)
    for change in (lambda: None, lambda: edit(project / WORKFLOW_PATH, "23 */6", "5 4")):
        change()
        git(project, "add", "--all")
        git(project, "commit", "--quiet", "--message", "Change")
    git(project.parent, "clone", "--quiet", "--no-local", project, "other")
    assert outcomes(init(project.parent / "other", NEW))[WORKFLOW_PATH] is ChangeKind.MERGED


def test_an_edit_on_the_line_that_an_upgrade_changes_wins_every_time(project):
    init(project)
    edit(project / WORKFLOW_PATH, OLD.uses, "me/fork@main")
    theirs = (project / WORKFLOW_PATH).read_text()
    for _ in range(2):
        assert outcomes(init(project, NEW))[WORKFLOW_PATH] is ChangeKind.KEPT
        assert (project / WORKFLOW_PATH).read_text() == theirs


def test_files_that_were_there_before_are_kept(project):
    theirs = {".github/scripts/merge.py": "print('mine')\n", "docs/PULL_REQUEST_TEMPLATE.md": "Mine\n"}
    for path, text in theirs.items():
        checkout.write(project / path, text)
    for chosen in (OLD, NEW):
        init(project, chosen)
    assert {path: (project / path).read_text() for path in theirs} == theirs
    assert not (project / render.PULL_TEMPLATE_PATH).exists()


def test_agents_md_keeps_its_text_line_endings_and_encoding(project):
    before = b"\xef\xbb\xbf# Rules\r\n\r\nCaf\xe9 first."
    (project / "AGENTS.md").write_bytes(before)
    init(project)
    after = (project / "AGENTS.md").read_bytes()
    assert after.startswith(before + b"\r\n\r\n<!-- supervisor:begin -->\r\n\r\n## Working")
    assert after.count(b"\n") == after.count(b"\r\n")
    (project / "AGENTS.md").write_bytes(after + b"\r\nMore of mine.\r\n")
    assert outcomes(init(project)) == {}


def test_a_section_with_one_marker_stops_everything(project):
    (project / "AGENTS.md").write_text("<!-- supervisor:begin -->\nMine\n")
    with pytest.raises(SupervisorError, match=r"AGENTS\.md lacks one of the lines"):
        init(project)
    assert not (project / ".github").exists()


def test_claude_md_imports_the_section_unless_it_is_the_same_file(project):
    (project / "CLAUDE.md").write_text("Mine\n")
    (project / "AGENTS.md").symlink_to("CLAUDE.md")
    init(project)
    assert (project / "AGENTS.md").is_symlink()
    assert "supervisor next" in (project / "CLAUDE.md").read_text()
    assert "@AGENTS.md" not in (project / "CLAUDE.md").read_text()
    (project / "AGENTS.md").unlink()
    (project / "CLAUDE.md").write_text("Mine\n")
    init(project)
    assert (project / "CLAUDE.md").read_text() == "Mine\n\n@AGENTS.md\n"


def test_nothing_is_written_through_a_link_out_of_the_repository(project):
    (project.parent / "home").mkdir()
    (project / ".claude").symlink_to(project.parent / "home")
    assert outcomes(init(project))[".claude/settings.json"] is ChangeKind.OUTSIDE
    assert not list((project.parent / "home").iterdir())


def test_host_settings_gain_one_rule_and_lose_nothing(project):
    theirs = json.dumps({"permissions": {"deny": ["A"]}, "x": "é"}, indent=4, ensure_ascii=False)
    checkout.write(project / ".claude/settings.json", theirs)
    checkout.write(project / ".gemini/settings.json", "// mine\n{}")
    notes = init(project).notes
    expected = {"permissions": {"deny": ["A", "Bash(gh pr merge:*)"]}, "x": "é"}
    assert (project / ".claude/settings.json").read_text() == json.dumps(expected, indent=4, ensure_ascii=False) + "\n"
    assert (project / ".gemini/settings.json").read_text() == "// mine\n{}"
    assert any('supervisor.toml" to policyPaths' in note for note in notes)
    assert not (project / ".cursor").exists()


def test_naming_the_rule_or_agents_md_is_not_having_them(project):
    settings = project / ".claude/settings.json"
    checkout.write(settings, '{"permissions": {"allow": ["Bash(gh pr merge:*)"]}}')
    checkout.write(project / "CLAUDE.md", "AGENTS.md is for Codex.\n")
    checkout.write(project / ".gemini/settings.json", '// mine\n{"policyPaths": [".gemini/policies/supervisor.toml"]}')
    assert not [note for note in init(project).notes if "left alone" in note]
    assert json.loads(settings.read_text())["permissions"]["deny"] == ["Bash(gh pr merge:*)"]
    assert (project / "CLAUDE.md").read_text().endswith("\n@AGENTS.md\n")


def test_a_utf16_file_is_not_garbled(project):
    (project / "AGENTS.md").write_text("# Mine\n", "utf-16")
    with pytest.raises(SupervisorError, match=r"AGENTS\.md is not UTF-8"):
        init(project)
    assert (project / "AGENTS.md").read_text("utf-16") == "# Mine\n"


def test_a_line_that_a_person_took_out_stays_out(project):
    init(project)
    (project / ".claude/settings.json").write_text("{}")
    (project / "CLAUDE.md").write_text("Mine")
    assert outcomes(init(project)) == {}


def test_a_file_that_git_would_ignore_is_named(project):
    (project / ".gitignore").write_text(".claude/\n")
    note = init(project).notes[-1]
    assert note.startswith("git ignores .claude/")
    assert ".claude/settings.json" in note


def forms(project):
    return sorted(path.stem for path in (project / render.FORMS_DIR).iterdir())


def test_leaving_out_the_research_forms_is_remembered_and_can_be_undone(project):
    init(project)
    init(project, research_forms=False)
    init(project, NEW)
    assert forms(project) == ["code", "plan"]
    init(project, research_forms=True)
    init(project)
    assert forms(project) == ["code", "plan", "run", "study"]


def test_a_form_with_edits_is_not_left_out(project):
    init(project)
    edit(project / render.FORMS_DIR / "run.yml", "Experiment runs", "Ours")
    init(project, research_forms=False)
    assert forms(project) == ["code", "plan", "run"]


def test_two_workflows_with_one_name_are_listed_once(project):
    for name, on in (("a", "push"), ("b", "pull_request")):
        checkout.write(project / f".github/workflows/{name}.yml", f"name: CI\non: {on}")
    init(project)
    workflow = Workflow("", (project / WORKFLOW_PATH).read_text())
    assert workflow.filter("workflow_run", "workflows") == ["supervisor relay", "CI"]


@pytest.mark.parametrize(("published", "first", "kept"), [(None, None, VENDORED), (None, OLD, OLD), (NEW, OLD, NEW)])
def test_the_source_is_the_installed_commit_or_the_last_one_or_a_copy(project, monkeypatch, published, first, kept):
    monkeypatch.setattr(source, "installed_from", lambda: published)
    if first:
        init(project, first)
    assert init(project, None).setup.source == kept


def test_an_app_is_added_once_and_remembered(project):
    init(project)
    init(project, app="lab-supervisor", app_id=7)
    config = parse_config((project / CONFIG).read_text())
    assert (config.supervisor, bool(config.app.since)) == ("lab-supervisor[bot]", True)
    assert Workflow("", (project / WORKFLOW_PATH).read_text()).input("app-id") == "7"
    assert outcomes(init(project)) == {}
    with pytest.raises(SupervisorError, match="already names the App lab-supervisor"):
        init(project, app="other", app_id=8)


@pytest.mark.parametrize(("text", "message"), [("<<<<<<< HEAD", "Restore it from git"), ('{"version": 2}', "newer")])
def test_an_unreadable_manifest_is_an_error(project, text, message):
    checkout.write(project / MANIFEST_PATH, text)
    with pytest.raises(SupervisorError, match=message):
        init(project)


def test_new_json_is_indented_as_the_repositorys_own(project):
    (project / "package.json").write_text('{\n\t"name": "x"\n}\n')
    init(project)
    for path in (MANIFEST_PATH, ".claude/settings.json"):
        assert (project / path).read_text().startswith('{\n\t"')


def test_a_manifest_that_a_formatter_laid_out_is_left_alone(project):
    init(project)
    (project / MANIFEST_PATH).write_text(json.dumps(json.loads((project / MANIFEST_PATH).read_text()), indent=4) + "\n")
    assert outcomes(init(project)) == {}


@pytest.mark.parametrize(
    ("package", "warned"),
    [
        ('{"name": "lab"}', True),
        ('{"name": "lab", "files": ["lib"]}', False),
        ('{"name": "lab", "private": true}', False),
        ("{}", False),
        ("{broken", False),
    ],
)
def test_a_package_that_npm_would_publish_whole_is_warned_once(project, package, warned):
    checkout.write(project / "package.json", package)
    assert any(".codex, .github, AGENTS.md" in note for note in init(project).notes) is warned
    assert init(project).notes == []


@pytest.mark.parametrize(
    ("own", "kinds"),
    [
        ([], ["issue and PR"]),
        (["docs/PULL_REQUEST_TEMPLATE.md"], ["issue"]),
        ([".github/ISSUE_TEMPLATE/config.yml"], ["PR"]),
        ([".github/ISSUE_TEMPLATE/bug.md", "pull_request_template.md"], []),
    ],
)
def test_templates_that_would_hide_the_shared_ones_of_the_owner_are_named_once(project, own, kinds):
    for path in own:
        checkout.write(project / path, "ours\n")
    notes = [note for note in init(project).notes if "`.github` repository" in note]
    assert [note.split("first ")[1].split(" templates")[0] for note in notes] == kinds
    assert init(project).notes == []


@pytest.mark.parametrize(
    ("marker", "told"), [("package.json", True), ("Cargo.toml", True), ("go.mod", True), ("pyproject.toml", False)]
)
def test_checks_that_need_a_registry_which_the_new_config_shuts_out_are_named_once(project, marker, told):
    checkout.write(project / marker, "{}")
    assert any("work.domains" in note for note in init(project).notes) is told
    assert init(project).notes == []


def test_the_choice_between_two_presets_is_named(project):
    checkout.write(project / "Cargo.toml", "")
    assert not any("work.checks" in note for note in Adoption(project, None, InitOptions(OLD)).notes)
    checkout.write(project / "package.json", "{}")
    (note,) = (note for note in init(project).notes if "work.checks" in note)
    assert "names only rust" in note
    assert "checks: [rust, node]" in note
