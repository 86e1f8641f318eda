"""The repository's own set-up: its hooks, ignore rules, sign-offs and submodules."""

from types import SimpleNamespace

import pytest

from supervisor.github.access import Access
from supervisor.work.clone import Clone
from tests.work.shop import PASS, SUPERVISOR, WRITE, git, states

pytestmark = pytest.mark.slow

SECRET = "sk-made-up-for-this-test"
LEAK = f"mkdir -p src; echo 'x = 1 # {SECRET}' > src/a.py"
ASK = f"{SUPERVISOR} ask $SUPERVISOR_TASK 'Which way?' --option this"
COMMIT = "git -c user.name=a -c user.email=a@example.com commit -q"
SCANS = {
    "pre-commit": f"! git diff --cached | grep {SECRET}",
    "pre-push": f"read local commit rest; ! git grep {SECRET} $commit",
}
LOCAL_CLONES = {"GIT_ALLOW_PROTOCOL": "file:http"}


def hook(shop, name, script, folder=".git/hooks"):
    path = shop.clone / folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def messages(shop, task):
    return [
        each["commit"]["message"].strip() for each in shop.lab.owner.call("GET", f"pulls/{shop.pull(task)}/commits")
    ]


@pytest.mark.parametrize("name", SCANS)
def test_what_a_hook_rejects_goes_to_the_agent_and_nowhere_else(shop, name):
    hook(shop, name, SCANS[name])
    task, agent = shop.task(), shop.script(LEAK, ASK)
    assert shop.work(task, agent).code == 2
    assert f"`{name}` hook failed" in agent.prompts[1]
    assert SECRET in agent.prompts[1]
    assert "supervisor" not in git(shop.clone, "ls-remote", "origin")
    assert SECRET not in str(task.comments)
    assert SECRET in (shop.worktree(task) / "src/a.py").read_text()


@pytest.mark.parametrize(
    ("name", "work", "is_parked"), [*((name, LEAK, False) for name in SCANS), ("pre-push", WRITE, True)]
)
def test_unfinished_work_is_parked_only_if_the_hooks_pass_it(shop, name, work, is_parked):
    hook(shop, name, SCANS[name])
    assert shop.work(shop.task(), f"{work}; {ASK}").code == 2
    assert ("refs/supervisor/unfinished" in git(shop.clone, "ls-remote", "origin")) is is_parked


def test_a_push_that_the_server_declines_goes_back_to_the_agent(shop, lab):
    git(lab.directory, "init", "--quiet", "--bare", "scanner.git")
    hook(shop, "pre-receive", f"echo Found {SECRET}; exit 1", lab.directory / "scanner.git/hooks")
    git(shop.clone, "config", "remote.origin.pushurl", lab.directory / "scanner.git")
    task, agent = shop.task(), shop.script(LEAK, ASK)
    assert shop.work(task, agent).code == 2
    assert f"Found {SECRET}" in agent.prompts[1]
    assert SECRET not in str(task.comments)
    assert SECRET in (shop.worktree(task) / "src/a.py").read_text()


def test_what_a_hook_would_reject_is_not_posted_in_a_checks_output_or_the_agents_reply(shop):
    hook(shop, "pre-push", SCANS["pre-push"])
    task = shop.task(Acceptance="test -e src/b.py || { echo Error: $(cat src/a.py); false; }")
    assert shop.work(task, shop.script(LEAK, "touch src/b.py", f"{WRITE}; echo I took {SECRET} out.")).code == 0
    assert states(task)[:3] == ["implement failed", "implement failed", "implement succeeded"]
    assert SECRET not in str([task.comments, shop.pull(task).data, shop.pull(task).comments])
    assert SECRET not in git(shop.clone, "log", "--patch", shop.pull(task).head)


@pytest.mark.parametrize("code", [1, 75])
def test_nor_is_it_posted_as_the_last_words_of_an_agent_that_breaks_off(shop, code):
    hook(shop, "pre-push", SCANS["pre-push"])
    shop.work(task := shop.task(), shop.script(f"{LEAK}; cat src/a.py; exit {code}", ASK))
    assert f"exited with code {code}" in str(task.comments)
    assert SECRET not in str(task.comments)


def test_a_folder_of_the_agents_does_not_replace_ignored_hooks(shop):
    git(shop.clone, "config", "core.hooksPath", ".husky/_")
    hook(shop, "pre-push", SCANS["pre-push"], ".husky/_")
    agent = shop.script(f"{LEAK}; mkdir -p .husky/_; echo '*' > .husky/_/.gitignore", ASK)
    assert shop.work(shop.task(), agent).code == 2
    assert "supervisor" not in git(shop.clone, "ls-remote", "origin")


def test_commits_are_signed_and_signed_off_where_the_repository_asks(shop, lab):
    lab.owner.commit("main", {".github/dco.yml": ""})
    signature = "-----BEGIN PGP SIGNATURE-----\n\nmade-up\n-----END PGP SIGNATURE-----"
    hook(shop, "signer", f"cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo '{signature}'", lab.directory)
    git(shop.clone, "config", "gpg.program", lab.directory / "signer")
    git(shop.clone, "config", "commit.gpgSign", "true")
    task = shop.task()
    assert shop.work(task).code == 0
    commit = git(shop.clone, "cat-file", "commit", shop.pull(task).head)
    assert "gpgsig -----BEGIN" in commit
    assert "Signed-off-by: agent" in commit


def test_unfinished_work_that_nothing_asks_for_is_set_aside(shop):
    task, shop.has_ci = shop.task(), False
    shop.work(task, WRITE, PASS, "--wait", "0")
    (shop.worktree(task) / "src/draft.py").write_text("y = 2\n")
    shop.has_ci = True
    assert (shop.work(task).code, task.open) == (0, False)
    (ref,) = git(shop.clone, "for-each-ref", "--format=%(refname)", "refs/supervisor/set-aside").split()
    assert git(shop.clone, "show", f"{ref}:src/draft.py") == "y = 2"


def test_hooks_in_an_ignored_folder_format_the_files_and_get_a_message_that_they_accept(shop):
    git(shop.clone, "config", "core.hooksPath", ".husky/_")
    git(shop.clone, "config", "format.signOff", "true")
    hook(shop, "pre-commit", "grep -q 1 src/a.py || exit 0; sed -i s/1/2/ src/a.py; exit 1", ".husky/_")
    hook(shop, "commit-msg", 'grep -q ^feat: "$1" || { echo "It needs a type."; exit 1; }', ".husky/_")
    task, agent = shop.task(), shop.script(WRITE, "echo 'PR-Title: feat: set x'")
    assert shop.work(task, agent).code == 0
    assert "It needs a type." in agent.prompts[1]
    assert "PR-Title:" in agent.prompts[1]
    assert messages(shop, task) == ["feat: set x\n\nSigned-off-by: agent <agent@users.noreply.github.com>"]
    assert shop.pull(task).data["title"] == "feat: set x"
    assert shop.file("src/a.py") == "x = 2"


def test_the_checks_do_not_see_an_ignored_file_that_the_agent_wrote(shop, lab):
    lab.owner.commit("main", {".gitignore": "data/\nbuilt\nnode_modules/\n"})
    shop.configure("{checks: [own]}", own="setup: [touch built]\nchecks: [test -e built]")
    task = shop.task(Acceptance="test -e src/data/x.py && test -e node_modules/a")
    first = (
        f"{WRITE}; mkdir src/data node_modules; touch node_modules/a; echo 1 | tee built src/data/x.py src/data/notes"
    )
    agent, reviewer = shop.script(first, "git add -f src/data/x.py"), shop.script(PASS)
    assert shop.work(task, agent, reviewer).code == 0
    assert "Git ignores these files" in agent.prompts[1]
    assert shop.file("src/data/x.py") == "1"
    assert "src/data/notes" in reviewer.prompts[0]
    assert not shop.worktree(task).exists()
    assert list(shop.clone.glob(".git/supervisor/kept/*/*/src/data/notes"))


def test_the_checks_see_no_empty_folder_but_the_setups(shop, lab):
    lab.owner.commit("main", {"src/old/x.py": ""})
    shop.configure("{checks: [own]}", own="setup: [mkdir -p reports]\nchecks: [test -d reports]")
    task = shop.task(Acceptance="test -d src/logs/a && ! test -d src/old")
    agent = shop.script(
        f"{WRITE}; mkdir -p src/logs/a",
        "rm src/old/x.py; mkdir -p src/logs/a",
        "mkdir -p src/logs/a; touch src/logs/a/keep",
    )
    assert shop.work(task, agent).code == 0
    assert states(task)[:3] == ["implement failed", "implement failed", "implement succeeded"]


def test_what_a_command_locks_is_unlocked_for_a_user_who_is_not_root(shop, lab):
    (outside := lab.directory / "outside").mkdir(mode=0o500)
    lab.owner.commit("main", {".gitignore": "build/\n"})
    lock = f"mkdir -p build/m; touch build/m/f; ln -s {outside} build/link; chmod 0 build/m/f; chmod 500 build/m"
    task = shop.task()
    shop.work(task, f"{WRITE}; {lock}; {ASK}")
    folder = shop.worktree(task) / "build/m"
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / "f", outside)] == [0o700, 0o400, 0o500]


def test_a_sparse_clone_that_ignores_file_modes_merges_what_was_checked(shop, lab):
    lab.owner.commit("main", {"src/b.py": "b\n", "other/c": "c\n"})
    git(shop.clone, "sparse-checkout", "set", "other")
    git(shop.clone, "config", "core.fileMode", "false")
    task = shop.task(Acceptance="src/run")
    assert shop.work(task, "mkdir -p src; echo '#!/bin/sh' > src/run; chmod +x src/run").code == 0
    assert shop.file("src/b.py") == "b"
    assert git(shop.clone, "ls-tree", "FETCH_HEAD", "src/run").startswith("100755")


@pytest.fixture
def library(shop, lab, monkeypatch):
    """A repository that the default branch has as the submodule `src/lib`, pinned one commit behind."""
    monkeypatch.setenv(*next(iter(LOCAL_CLONES.items())))
    git(lab.directory, "init", "--quiet", "--initial-branch=main", library := lab.directory / "library")
    (library / "y").write_text("1\n")
    git(library, "add", "y")
    git(library, *COMMIT.split()[1:], "-m", "One")
    git(shop.clone, "submodule", "--quiet", "add", library, "src/lib")
    git(shop.clone, *COMMIT.split()[1:], "-m", "Add a library")
    git(shop.clone, "push", "--quiet", lab.box.git_url("owner"), "HEAD:main")
    git(library, *COMMIT.split()[1:], "--allow-empty", "-m", "Two")
    return library


@pytest.mark.parametrize("then", ["true", f"{COMMIT} -am Mine"])
def test_work_inside_a_submodule_is_neither_merged_nor_lost(shop, lab, library, then):
    task, agent = shop.task(), shop.script(f"{WRITE}; cd src/lib; echo 2 > y; {then}", ASK)
    assert shop.work(task, agent, **LOCAL_CLONES).code == 2
    assert "exist only on this machine: src/lib" in agent.prompts[1]
    assert shop.pulls(task) == []
    lab.owner.close(task, "not_planned")
    shop.work(task, agent)
    assert (shop.worktree(task) / "src/lib/y").read_text() == "2\n"


def test_a_submodule_is_checked_out_and_can_move_to_a_commit_that_its_remote_has(shop, library):
    git(shop.clone, "config", "submodule.recurse", "true")
    task = shop.task(Acceptance="grep 1 src/lib/y && touch src/lib/report")
    assert shop.work(task, "git -C src/lib checkout -q origin/main", **LOCAL_CLONES).code == 0
    assert states(task) == ["implement succeeded", "review succeeded"]
    assert git(shop.clone, "rev-parse", f"{shop.pull(task).head}:src/lib") == git(library, "rev-parse", "HEAD")
    shop.lab.owner.close(task, "not_planned")
    shop.work(task)
    assert not shop.worktree(task).exists()


def test_a_closed_tasks_worktree_stays_while_it_has_a_commit_of_its_own(shop, lab):
    task = shop.task()
    shop.work(task, f"{WRITE}; {ASK}")
    git(shop.worktree(task), "add", ".")
    git(shop.worktree(task), *COMMIT.split()[1:], "-m", "By hand")
    lab.owner.close(task, "not_planned")
    shop.work(task)
    assert (shop.worktree(task) / "src/a.py").exists()


def test_a_default_branch_that_is_renamed_while_a_worker_runs_is_followed(tmp_path):
    git(tmp_path, "init", "--quiet", "--initial-branch=master", origin := tmp_path / "origin")
    git(origin, *COMMIT.split()[1:], "--allow-empty", "-m", "One")
    git(tmp_path, "clone", "--quiet", origin, "clone")
    repo = SimpleNamespace(name="lab/demo", url="https://github.example/lab/demo", default_branch="master")
    clone = Clone(str(tmp_path / "clone"), Access("http://127.0.0.1", repo.name), repo)
    git(origin, "branch", "--move", "main")
    git(origin, *COMMIT.split()[1:], "--allow-empty", "-m", "Two")
    assert clone.fetch() == [git(origin, "rev-parse", "main")]
