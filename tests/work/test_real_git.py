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
    said = "gpg: Good signature from me\\n[GNUPG:] SIG_CREATED \\n"
    hook(shop, "signer", f"cat >/dev/null; printf '{said}' >&2; echo '{signature}'", lab.directory)
    git(shop.clone, "config", "gpg.program", lab.directory / "signer")
    git(shop.clone, "config", "commit.gpgSign", "true")
    git(shop.clone, "config", "log.showSignature", "true")
    task, shop.ci = shop.task(), [("cancelled", "")]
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


def test_a_file_that_pre_commit_stages_within_the_scope_is_checked_and_committed(shop, lab):
    lab.owner.commit("main", {".gitignore": "*.min\n", "src/stale": ""})
    stage = "touch src/a.pyi src/a.min src/litter other; git add -f src/a.* other; git rm -q --ignore-unmatch src/stale"
    hook(shop, "pre-commit", f"{stage}; git update-index --chmod=+x src/a.py")
    assert shop.work(shop.task(Acceptance="ls src/a.pyi && ! test -e src/litter -o -e other")).code == 0
    assert shop.file("src").split()[2:] == ["a.min", "a.py", "a.pyi"]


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


def test_the_checks_see_the_files_as_a_clone_will(shop, lab):
    rules = "* text=auto\n*.bat eol=crlf\n*.bin -text\n*.id ident\n"
    lab.owner.commit("main", {".gitattributes": rules, "src/old.csv": "a\n"})
    write = r"cd src; printf 'a\r\n' | tee new.csv old.csv c.bin; echo a > b.bat; echo '$Id$' > d.id; git add ."
    task = shop.task(Acceptance=f"cat src/* > {lab.directory}/seen")
    assert shop.work(task, write).code == 0
    files = sorted(shop.new_clone("later").glob("src/*"))
    assert (lab.directory / "seen").read_bytes() == b"".join(file.read_bytes() for file in files)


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


@pytest.mark.parametrize("place", ["library", "upstream"])
def test_a_submodule_can_move_to_a_tag_only_if_its_own_address_has_it(shop, lab, library, place):
    git(lab.directory, "clone", "--quiet", library, "upstream")
    git(lab.directory / place, "checkout", "--quiet", "--detach")
    git(lab.directory / place, *COMMIT.split()[1:], "--allow-empty", "-m", "Release")
    git(lab.directory / place, "tag", "v2")
    git(lab.directory / "upstream", "branch", "release")
    git(library, "checkout", "--quiet", "main")
    move = f"cd src/lib; git remote add upstream {lab.directory}/upstream; git fetch -q upstream; git checkout -q v2"
    shop.work(task := shop.task(Acceptance="true"), shop.script(move, ASK), **LOCAL_CLONES)
    assert states(task)[0] == ("implement succeeded" if place == "library" else "implement failed")


def test_a_check_that_updates_the_submodules_does_not_undo_a_move(shop, library):
    task = shop.task(Acceptance="git submodule update --init && git -C src/lib log -1 | grep Two")
    shop.work(task, shop.script(f"{WRITE}; git -C src/lib checkout -q origin/main", ASK), **LOCAL_CLONES)
    assert git(shop.clone, "rev-parse", f"{shop.pull(task).head}:src/lib") == git(library, "rev-parse", "HEAD")


def test_nor_does_a_post_checkout_hook_when_the_work_is_taken_up_again(shop, library):
    hook(shop, "post-checkout", "git submodule update")
    shop.work(task := shop.task(), "git -C src/lib checkout -q origin/main; exit 75", **LOCAL_CLONES)
    shop.work(task, **LOCAL_CLONES)
    assert git(shop.clone, "rev-parse", f"{shop.pull(task).head}:src/lib") == git(library, "rev-parse", "HEAD")


def test_a_move_that_the_setup_or_a_check_makes_is_not_the_agents(shop, library):
    shop.configure("{checks: [own]}", own="setup: [git submodule update --remote]\nchecks: ['true']")
    task = shop.task(Acceptance="git submodule update --remote")
    shop.work(task, **LOCAL_CLONES)
    assert git(shop.clone, "rev-parse", f"{shop.pull(task).head}:src/lib") == git(library, "rev-parse", "HEAD^")


def test_a_shallow_submodule_can_move_to_an_old_commit_and_keeps_no_worktree(shop, lab, library):
    wanted = git(library, "rev-parse", "HEAD")
    for _ in range(2):
        git(library, *COMMIT.split()[1:], "--allow-empty", "-m", "Later")
    git(shop.clone, "config", "submodule.src/lib.url", library.as_uri())
    lab.owner.commit("main", {".gitmodules": f"{(shop.clone / '.gitmodules').read_text()}shallow = true\n"})
    assert shop.work(task := shop.task(), **LOCAL_CLONES).code == 0
    assert not shop.worktree(task).exists()
    move = f"cd src/lib; test -e $(git rev-parse --git-path shallow) && git fetch -q origin {wanted}"
    shop.work(task := shop.task(), shop.script(f"{move}; git checkout -q {wanted}", ASK), **LOCAL_CLONES)
    assert states(task) == ["implement succeeded", "review succeeded"]


def test_a_tagged_revert_in_a_submodule_keeps_the_worktree(shop, lab, library):
    revert = "cd src/lib; git -c user.name=a -c user.email=a@example.com revert --no-edit HEAD; git tag mine"
    shop.work(task := shop.task(), f"{revert}; git checkout -q HEAD^; {ASK}", **LOCAL_CLONES)
    lab.owner.close(task, "not_planned")
    shop.work(task)
    assert git(shop.worktree(task) / "src/lib", "tag") == "mine"


def test_an_ignored_file_in_a_submodule_is_hidden_from_the_checks_and_kept(shop, library):
    write = f"{WRITE}; cd src/lib; echo '*.csv' >> $(git rev-parse --git-path info/exclude); echo 1 > x.csv"
    assert shop.work(shop.task(Acceptance="test ! -e src/lib/x.csv"), write, **LOCAL_CLONES).code == 0
    assert list(shop.clone.glob(".git/supervisor/kept/*/*/src/lib/x.csv"))


def test_a_closed_tasks_damaged_worktree_stays_and_stops_no_other_task(shop, lab):
    shop.work(closed := shop.task(), f"{WRITE}; {ASK}")
    lab.owner.close(closed, "not_planned")
    (shop.clone / f".git/worktrees/task-{closed}/index").write_text("")  # as a full disk leaves it
    task = shop.task()
    assert shop.work("--next").err.count("is left as it is") == 1
    assert not task.open
    assert (shop.worktree(closed) / "src/a.py").exists()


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


def test_the_next_task_starts_from_a_new_default_branch_though_the_old_one_stays(shop, lab):
    first, _ = shop.task(Acceptance="true"), shop.task(Acceptance="true")
    switched = []

    def switch(request, response):
        if not (switched or first.open):
            switched.append(lab.owner.commit("trunk", {"src/new.py": "1\n"}))
            lab.box.call("owner", "PATCH", "/repos/lab/demo", {"default_branch": "trunk"})

    lab.box.after.append(switch)
    shop.work("--next", shop.script(WRITE, f"ls src > {lab.directory}/seen; echo 1 > src/b.py"))
    assert "new.py" in (lab.directory / "seen").read_text()


def commits_with(*trailers):
    said = " ".join(f"-m '{each}'" for each in trailers)
    return f"git add -A; git -c user.name=A -c user.email=a@lab.example commit -q --no-verify -m Work {said}"


def test_the_trailers_of_an_agents_commits_outlive_a_turn_that_fails(shop, lab):
    wrong = f"mkdir -p src; echo x > src/a.py; {commits_with('BREAKING CHANGE: v1 is gone. Fixes #9')}"
    agent = shop.script(wrong, f"{WRITE}; {commits_with('Co-authored-by: Ada <ada@lab.example>')}")
    assert shop.work(shop.task(), agent).code == 0
    message = lab.owner.call("GET", "commits/main")["commit"]["message"]
    assert "BREAKING CHANGE: v1 is gone. Fixes issue #9\n\nCo-authored-by: Ada <ada@lab.example>" in message


@pytest.mark.parametrize(("name", "message"), [("commit-msg", 'cat "$1"'), ("pre-push", "git log -1")])
def test_a_trailer_that_a_hook_rejects_goes_back_to_the_agent(shop, lab, name, message):
    hook(shop, name, f"! {message} | grep -q Zebra")
    task, agent = shop.task(), shop.script(f"{WRITE}; {commits_with('BREAKING CHANGE: no Zebra')}", WRITE)
    assert shop.work(task, agent).code == 0
    assert "BREAKING CHANGE: no Zebra" in agent.prompts[1]
    assert "Zebra" not in str([task.comments, lab.owner.call("GET", "commits/main")])
