"""The wheel that a repository keeps when there is no published action to pin."""

import hashlib
import json
import os
import subprocess
import sys
import zipfile
from itertools import combinations

import pytest
import yaml

from supervisor.agents.registry import HOSTS
from supervisor.scaffold import checkout, wheel
from supervisor.scaffold.changes import MANIFEST_PATH, blob_id, read_manifest
from supervisor.scaffold.init.messages import ChangeKind, summary
from supervisor.scaffold.render import PULL_TEMPLATE_PATH
from supervisor.scaffold.source import VENDOR_DIR, VENDORED
from supervisor.scaffold.uninstall.files import Removal
from supervisor.scaffold.vendor import ACTION_PATH
from supervisor.scaffold.workflows import WORKFLOW_PATH
from tests.scaffold.conftest import NEW, OLD, SIZE_LIMIT, commit, edit, files_in, git, init, outcomes

pytestmark = pytest.mark.slow

HOOKS_PATH = ".pre-commit-config.yaml"
HOST_FOLDERS = tuple(
    os.path.dirname(host.settings[0])
    for host in HOSTS.values()
    if not host.always_set_up and (host.instructions or host.rule_files or host.rule_entry)
)


def archive(root):
    (found,) = (root / VENDOR_DIR).glob("gh_supervisor-*")
    return found


def unpack(root):
    """Run the action's first step."""
    step = yaml.safe_load((root / ACTION_PATH).read_text())["runs"]["steps"][0]
    places = {"GITHUB_ACTION_PATH": str(root / VENDOR_DIR), "RUNNER_TEMP": str(root.parent / "temp")}
    env = step["env"] | places | {"PATH": os.environ["PATH"]}
    return subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env, capture_output=True, text=True)


def older_tree(root):
    """What version 0.1 vendored, in small: the source itself, with every file in the manifest."""
    names = ["action.yml", ".gitignore", ".gitattributes", *(f"supervisor/rules/m{n}.py" for n in range(12))]
    texts = {f"{VENDOR_DIR}/{name}": f"# {name}\n" for name in names}
    for path, text in texts.items():
        checkout.write(root / path, text)
    source = {"uses": VENDORED.uses, "install": VENDORED.install}
    files = {path: blob_id(text) for path, text in texts.items()}
    checkout.write(root / MANIFEST_PATH, json.dumps({"version": 1, "source": source, "files": files}))
    commit(root)


def crowd(root, folders=HOST_FOLDERS, hooks=SIZE_LIMIT):
    for folder in folders:
        (root / folder).mkdir()
    checkout.write(root / HOOKS_PATH, hooks)


@pytest.mark.parametrize("chosen", [VENDORED, OLD], ids=["vendored", "pinned"])
@pytest.mark.parametrize("hooks", ["", SIZE_LIMIT], ids=["plain", "size limit"])
@pytest.mark.parametrize(
    "folders", [some for count in range(len(HOST_FOLDERS) + 1) for some in combinations(HOST_FOLDERS, count)], ids=str
)
def test_init_adds_at_most_twenty_files_and_always_teaches_the_skills(project, monkeypatch, chosen, hooks, folders):
    monkeypatch.setattr(wheel, "contents", lambda: ("gh_supervisor-9-py3-none-any.whl", {"a": b"b"}))
    crowd(project, folders, hooks)
    init(project, chosen)
    files = files_in(project)
    assert len(files.keys() - {HOOKS_PATH}) <= 20
    skills = [path for path in files if path.endswith("SKILL.md")]
    assert len(skills) == (0 if chosen == VENDORED and (folders or hooks) else 3)
    assert all(path.encode() in files["AGENTS.md"] for path in skills)
    assert (b"supervisor say PR merge" in files["AGENTS.md"]) is (not skills)
    assert (PULL_TEMPLATE_PATH in files) is not (chosen == VENDORED and bool(hooks) and folders == HOST_FOLDERS)
    assert outcomes(init(project, chosen)) == {}


def test_the_most_crowded_repository_gets_twenty_files_under_the_size_limit_and_can_lose_them(project):
    crowd(project)
    init(project, VENDORED)
    sizes = [len(data) for path, data in files_in(project).items() if path != HOOKS_PATH]
    assert len(sizes) == 20
    assert max(sizes) <= 500 * 1024
    commit(project)
    Removal(project).changes.write()
    assert list(files_in(project)) == [HOOKS_PATH]


def test_a_pr_template_that_init_wrote_stays_when_the_repository_gets_crowded(project):
    init(project, OLD)
    crowd(project)
    init(project, VENDORED)
    assert PULL_TEMPLATE_PATH in read_manifest(project).files


@pytest.mark.parametrize("hooks", ["", SIZE_LIMIT], ids=["plain", "size limit"])
def test_an_install_of_the_vendored_wheel_vendors_the_same_bytes(project, hooks):
    other = project.parent / "other"
    for root in (project, other):
        checkout.write(root / ".pre-commit-config.yaml", hooks)
    git(other, "init", "--quiet", "--initial-branch=main")
    init(project, VENDORED)
    assert unpack(project).returncode == 0
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(project.parent / "temp/gh-supervisor-wheel")}
    env |= {"HOME": str(project.parent), "GITHUB_API_URL": "http://127.0.0.1:1"}
    subprocess.run([sys.executable, "-P", "-m", "supervisor", "init"], cwd=other, env=env, check=True)
    assert files_in(other / VENDOR_DIR) == files_in(project / VENDOR_DIR)


@pytest.mark.parametrize("name", ["sandbox", "demo"])
def test_a_command_that_the_wheel_leaves_out_says_so_and_still_has_help(project, name):
    init(project, VENDORED)
    assert not [path for path in wheel.unzipped(archive(project).read_bytes()) if f"/{name}/" in path]
    unpack(project)
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(project.parent / "temp/gh-supervisor-wheel")}

    def run(*args):
        argv = [sys.executable, "-P", "-m", "supervisor", *args]
        return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60)

    assert name in run("--help").stdout
    assert run(name, "--help").returncode == 0
    refused = run(name)
    assert refused.returncode == 1
    assert refused.stderr.startswith("Error: This install comes from the wheel that `init` vendors")


def test_the_same_files_under_another_compressor_are_left_alone(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP_DEFLATED", zipfile.ZIP_STORED)
        patch.setattr(zipfile, "_get_compressor", lambda *_: None)
        init(project, VENDORED)
    assert outcomes(init(project, VENDORED)) == {}


def test_under_pre_commits_size_limit_the_wheel_is_packed_to_fit(project):
    init(project, VENDORED)
    checkout.write(project / ".pre-commit-config.yaml", SIZE_LIMIT)
    init(project, VENDORED)
    first, second = sorted((project / VENDOR_DIR).glob("gh_supervisor-*"))
    assert max(first.stat().st_size, second.stat().st_size) <= 500 * 1024
    assert len(files_in(project).keys() - {".pre-commit-config.yaml"}) <= 20
    assert unpack(project).returncode == 0
    second.unlink()
    assert "is missing" in unpack(project).stdout
    init(project, VENDORED)
    assert outcomes(init(project, VENDORED)) == {}


def test_a_changed_wheel_is_not_unpacked_and_init_repairs_it(project):
    init(project, VENDORED)
    archive(project).write_bytes(wheel.zipped({"supervisor/__init__.py": b"mine"}, zipfile.ZIP_STORED))
    refused = unpack(project)
    assert refused.returncode == 1
    assert "its hash is not the one in action.yml" in refused.stdout
    assert not (project.parent / "temp").exists()
    init(project, VENDORED)
    assert unpack(project).returncode == 0


def test_a_newer_version_replaces_the_wheel(project, monkeypatch):
    init(project, VENDORED)
    monkeypatch.setattr(wheel, "contents", lambda: ("gh_supervisor-9-py3-none-any.whl", {"a": b"b"}))
    init(project, VENDORED)
    assert archive(project).name == "gh_supervisor-9-py3-none-any.whl"
    assert hashlib.sha256(archive(project).read_bytes()).hexdigest() in (project / ACTION_PATH).read_text()


@pytest.mark.parametrize("attributes", ["* text eol=lf", "* text eol=crlf", "*.whl filter=lfs -text"])
def test_the_copy_reaches_a_clone_whole_whatever_git_is_told(project, attributes):
    (project / ".gitignore").write_text("*.whl\ndist/\n*.lock\nscripts/\n")
    (project / ".gitattributes").write_text(f"{attributes}\n")
    git(project, "config", "filter.lfs.clean", "cksum")
    init(project, VENDORED)
    commit(project)
    git(project.parent, "clone", "--quiet", project, "other")
    assert files_in(project.parent / "other").keys() == files_in(project).keys()
    assert unpack(project.parent / "other").returncode == 0


def test_an_upgrade_removes_the_older_tree_with_its_bytecode(project):
    older_tree(project)
    checkout.write(project / VENDOR_DIR / "supervisor/rules/__pycache__/m1.pyc", b"\0")
    lines = summary(init(project, None).changes.all, VENDOR_DIR)
    assert sorted(os.listdir(project / VENDOR_DIR)) == [".gitattributes", "action.yml", archive(project).name]
    assert lines.count(f"removed  13 files in {VENDOR_DIR}/") == 1


def test_an_edited_file_of_the_older_tree_stays(project):
    older_tree(project)
    mine = f"{VENDOR_DIR}/supervisor/rules/m1.py"
    edit(project / mine, "#", "# mine")
    assert outcomes(init(project, None))[mine] is ChangeKind.EDITED
    assert list(files_in(project / VENDOR_DIR / "supervisor")) == ["rules/m1.py"]


def test_the_older_tree_stays_whole_while_an_edited_action_runs_it(project):
    older_tree(project)
    edit(project / ACTION_PATH, "#", "# mine")
    before = files_in(project / VENDOR_DIR)
    assert outcomes(init(project, None))[ACTION_PATH] is ChangeKind.KEPT
    assert files_in(project / VENDOR_DIR) == before
    (project / ACTION_PATH).unlink()
    init(project, None)
    assert len(files_in(project / VENDOR_DIR)) == 3


def test_moving_to_a_pin_removes_the_copy_but_for_edited_files(project):
    init(project, VENDORED)
    edit(project / ACTION_PATH, "name: gh-supervisor", "name: mine")
    init(project, NEW)
    assert list(files_in(project / VENDOR_DIR)) == ["action.yml"]


def test_the_copy_stays_while_a_kept_workflow_uses_it(project):
    init(project, VENDORED)
    edit(project / WORKFLOW_PATH, "persist-credentials: false", "persist-credentials: false # mine")
    assert outcomes(init(project, NEW))[WORKFLOW_PATH] is ChangeKind.KEPT
    assert unpack(project).returncode == 0


def test_the_copy_stays_while_another_workflow_uses_it(project):
    init(project, VENDORED)
    checkout.write(project / ".github/workflows/supervisor-worker.yml", f"- uses: {VENDORED.uses}\n")
    assert "supervisor-worker.yml" in init(project, NEW).notes[-1]
    assert unpack(project).returncode == 0
