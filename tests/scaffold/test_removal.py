"""What `uninstall` takes out of a working copy, and what it leaves."""

import json
import os
from pathlib import Path

import pytest

from supervisor.model.config import CONFIG_PATH
from supervisor.scaffold import checkout
from supervisor.scaffold.changes import END, MANIFEST_PATH, blob_id
from supervisor.scaffold.init.messages import ChangeKind
from supervisor.scaffold.source import VENDOR_DIR, VENDORED
from supervisor.scaffold.uninstall.files import Removal
from supervisor.scaffold.workflows import WORKFLOW_PATH
from tests.scaffold.conftest import CI, NEW, OLD, commit, edit, files_in, git, init, outcomes

pytestmark = pytest.mark.slow

FIRST_RELEASE = json.loads((Path(__file__).parents[1] / "fixtures/v1/init.json").read_text())
CLAUDE_SETTINGS = ".claude/settings.json"
PASTS = {
    "bare": {"README.md": "Hello\n"},
    "with hosts": {".gemini/.keep": "", ".cursor/rules/a.mdc": "Be brief.\n", ".github/workflows/ci.yml": CI},
    "with its own files": {
        "AGENTS.md": "# Rules\n\n- Be brief.\n\n",
        "CLAUDE.md": "No last newline",
        CLAUDE_SETTINGS: '{"permissions":{"deny":[]},"env":{"A":"\\u00e9"}}',
        ".gemini/settings.json": "{}\n",
        ".cursor/cli.json": '{\n\t"permissions": {"allow": ["Shell(ls)"]}\n}\n',
        ".github/PULL_REQUEST_TEMPLATE.md": "Why?\n",
        ".github/ISSUE_TEMPLATE/code.yml": "name: Ours\n",
        ".github/scripts/release.py": "",
        CONFIG_PATH: "agents: [bot]\n",
    },
    "with our lines already": {
        "AGENTS.md": "",
        "CLAUDE.md": "@AGENTS.md\n",
        CLAUDE_SETTINGS: '{"permissions": {"deny": ["Bash(gh pr merge:*)"]}}',
    },
    "from Windows": {"AGENTS.md": "\ufeff# Rules\r\n\r\nCaf\u00e9\r\n", CLAUDE_SETTINGS: '{\r\n  "a": 1\r\n}\r\n'},
    "that ignores wheels": {".gitignore": "*.whl\nscripts/\n"},
}


def put(root, files):
    for path, text in files.items():
        checkout.write(root / path, text.encode())


def uninstall(root):
    removal = Removal(root)
    removal.changes.write()
    return removal


@pytest.fixture
def adopted(project):
    init(project, VENDORED)
    commit(project)
    return project


@pytest.mark.parametrize("committed", [True, False], ids=["committed", "uncommitted"])
@pytest.mark.parametrize("past", PASTS)
def test_it_gives_back_the_same_bytes_as_before_init(project, past, committed):
    put(project, PASTS[past])
    commit(project)
    before, folders = files_in(project), os.listdir(project)
    init(project, VENDORED, app="lab-supervisor" * (CONFIG_PATH not in before), app_id=7 * (CONFIG_PATH not in before))
    if committed:
        commit(project)
    uninstall(project)
    assert files_in(project) == before
    assert sorted(os.listdir(project)) == sorted(folders)
    assert outcomes(uninstall(project)) == {}


@pytest.mark.parametrize("upgraded", [False, True], ids=["as it was", "upgraded"])
def test_it_takes_out_what_the_first_release_wrote(project, upgraded):
    put(project, FIRST_RELEASE["before"])
    commit(project)
    before = files_in(project)
    put(project, FIRST_RELEASE["after"])
    commit(project)
    if upgraded:
        assert ChangeKind.KEPT not in outcomes(init(project, VENDORED)).values()
        commit(project)
    uninstall(project)
    assert files_in(project) == before


@pytest.mark.parametrize(
    ("old", "new"), [("runs-on: ubuntu-latest", "runs-on: self-hosted"), ("    steps:", "    env: {A: b}\n    steps:")]
)
def test_an_edited_workflow_of_the_first_release_is_upgraded(project, old, new):
    """Git cannot merge an edit with a change to the line beside it."""
    put(project, FIRST_RELEASE["before"] | FIRST_RELEASE["after"])
    commit(project)
    edit(project / WORKFLOW_PATH, old, new)
    assert outcomes(init(project, VENDORED))[WORKFLOW_PATH] is ChangeKind.MERGED
    assert new in (project / WORKFLOW_PATH).read_text().partition("\n  sweep:")[2]


@pytest.mark.parametrize(
    ("old", "new", "before_the_commit"),
    [("agents: []", "agents: [bot]", True), ('["test"]', "[test, lint]", True), ('["test"]', '["lint"]', False)],
)
def test_an_edited_config_of_the_first_release_stays(project, old, new, before_the_commit):
    put(project, FIRST_RELEASE["after"])
    if not before_the_commit:
        commit(project)
    edit(project / CONFIG_PATH, old, new)
    assert outcomes(Removal(project))[CONFIG_PATH] is ChangeKind.EDITED
    commit(project)
    assert outcomes(Removal(project))[CONFIG_PATH] is ChangeKind.EDITED


@pytest.mark.parametrize("depth", ["1", "9"])
def test_an_import_that_the_first_release_found_stays(project, depth):
    put(project, {"AGENTS.md": "Mine\n", "CLAUDE.md": "@AGENTS.md\n"})
    commit(project)
    put(project, FIRST_RELEASE["after"] | {"CLAUDE.md": "@AGENTS.md\n"})
    commit(project)
    git(project.parent, "clone", "--quiet", "--depth", depth, project.as_uri(), "other")
    uninstall(project.parent / "other")
    assert (project.parent / "other/CLAUDE.md").read_text() == "@AGENTS.md\n"


@pytest.mark.parametrize(
    "path", [CONFIG_PATH, ".github/ISSUE_TEMPLATE/code.yml", ".github/scripts/merge.py", f"{VENDOR_DIR}/action.yml"]
)
def test_an_edited_file_stays_even_after_an_upgrade(adopted, path):
    mine = (adopted / path).read_bytes() + b"# mine\n"
    (adopted / path).write_bytes(mine)
    init(adopted, VENDORED)
    assert outcomes(uninstall(adopted))[path] is ChangeKind.EDITED
    assert files_in(adopted) == {path: mine}


def test_an_edited_workflow_is_kept_where_github_does_not_run_it(adopted):
    edit(adopted / WORKFLOW_PATH, "ubuntu-latest", "self-hosted")
    put(adopted, {f"{WORKFLOW_PATH}.disabled": "older"})
    mine = (adopted / WORKFLOW_PATH).read_bytes()
    uninstall(adopted)
    assert files_in(adopted) == {f"{WORKFLOW_PATH}.disabled": b"older", f"{WORKFLOW_PATH}.disabled1": mine}


def test_a_workflow_of_that_name_that_init_never_wrote_stays(project):
    put(project, {WORKFLOW_PATH: "name: Test supervisord\n"})
    init(project, VENDORED)
    assert "does not list it" in uninstall(project).notes[0]
    assert files_in(project) == {WORKFLOW_PATH: b"name: Test supervisord\n"}


def test_what_was_written_around_our_lines_stays(adopted):
    edit(adopted / "AGENTS.md", END, f"{END}\n\n## Style\n\nTabs.")
    edit(adopted / "CLAUDE.md", "@AGENTS.md\n", "@AGENTS.md\n\n@STYLE.md\n")
    edit(adopted / CLAUDE_SETTINGS, '"Bash(', '"Read(.env)", "Bash(')
    uninstall(adopted)
    assert (adopted / "AGENTS.md").read_text() == "# Instructions for agents\n\n## Style\n\nTabs.\n"
    assert (adopted / "CLAUDE.md").read_text() == "# Instructions for Claude Code\n\n@STYLE.md\n"
    assert json.loads((adopted / CLAUDE_SETTINGS).read_text()) == {"permissions": {"deny": ["Read(.env)"]}}


@pytest.mark.parametrize(
    ("path", "old", "new"), [("AGENTS.md", END, f"- Mine.\n{END}"), (CLAUDE_SETTINGS, '"deny"', '// Mine\n"deny"')]
)
def test_what_cannot_be_told_apart_is_left_to_a_person(adopted, path, old, new):
    edit(adopted / path, old, new)
    mine = (adopted / path).read_bytes()
    (note,) = uninstall(adopted).notes
    assert path in note
    assert files_in(adopted) == {path: mine}


def test_a_link_between_the_instruction_files_stays(project):
    put(project, {"CLAUDE.md": "Mine\n"})
    (project / "AGENTS.md").symlink_to("CLAUDE.md")
    commit(project)
    init(project, OLD)
    uninstall(project)
    assert git(project, "status", "--porcelain") == ""


def test_the_copy_stays_until_no_workflow_needs_it(adopted):
    put(adopted, {".github/workflows/ci.yml": f"- uses: {VENDORED.uses}\n"})
    copy = files_in(adopted / VENDOR_DIR)
    assert "ci.yml" in uninstall(adopted).notes[0]
    assert files_in(adopted / VENDOR_DIR) == copy
    (adopted / ".github/workflows/ci.yml").unlink()
    uninstall(adopted)
    assert files_in(adopted) == {}


def test_a_manifest_cannot_name_other_files_for_removal(project):
    init(project, NEW)
    put(project, {"src/a.py": "x\n"})
    manifest = json.loads((project / MANIFEST_PATH).read_text())
    manifest["files"] |= dict.fromkeys(("src/a.py", f"{VENDOR_DIR}/../../../src/a.py"), blob_id("x\n"))
    put(project, {MANIFEST_PATH: json.dumps(manifest)})
    uninstall(project)
    assert files_in(project) == {"src/a.py": b"x\n"}


def test_a_run_that_was_cut_short_is_finished_by_the_next(adopted):
    cut = Removal(adopted)
    del cut.changes.all[-3:]
    cut.changes.write()
    uninstall(adopted)
    assert files_in(adopted) == {}
