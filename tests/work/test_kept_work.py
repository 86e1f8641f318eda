"""Unfinished work outlasts a change of machines."""

import pytest

from tests.work.shop import PASS, WRITE, git
from tests.work.test_real_ci import RED
from tests.work.test_real_git import hook

pytestmark = pytest.mark.slow

OUTAGE = "exit 75"


def draft(name):
    return f"mkdir -p src; echo draft > src/{name}; {OUTAGE}"


@pytest.mark.parametrize("first", [OUTAGE, draft("first")])
def test_a_clone_that_had_the_task_before_goes_on_from_what_another_left(shop, first):
    task = shop.task()
    shop.work(task, first)
    shop.work(task, draft("second"), clone=shop.new_clone("other"))
    assert shop.work(task, WRITE).code == 0
    assert shop.file("src/second") == "draft"


def test_of_two_clones_with_different_work_neither_is_lost(shop):
    task = shop.task()
    shop.work(task, OUTAGE)
    (shop.worktree(task) / "src").mkdir(exist_ok=True)
    (shop.worktree(task) / "src/by_hand").write_text("mine\n")
    shop.work(task, draft("second"), clone=shop.new_clone("other"))
    assert shop.work(task, WRITE).code == 0
    assert shop.file("src/by_hand") == "mine"
    (ref,) = git(shop.clone, "for-each-ref", "--format=%(refname)", "refs/supervisor/set-aside").split()
    assert git(shop.clone, "show", f"{ref}:src/second") == "draft"


def test_work_within_the_scope_is_parked_without_what_lies_outside_it(shop):
    hook(shop, "pre-commit", "sed -i s/draft/tidy/ src/first")
    task = shop.task()
    result = shop.work(task, f"echo mine > scratch.txt; {draft('first')}")
    assert "goes on without them: scratch.txt" in result.err
    assert (shop.worktree(task) / "scratch.txt").read_text() == "mine\n"
    assert shop.file("src/first", f"refs/supervisor/unfinished/{task}") == "tidy"
    assert git(shop.clone, "diff", "--name-only", "FETCH_HEAD^", "FETCH_HEAD") == "src/first"


def test_work_that_a_hook_mends_and_then_fails_is_parked_as_mended(shop):
    hook(shop, "pre-commit", "git show :src/first | grep -q tidy || { sed -i s/draft/tidy/ src/first *.txt; false; }")
    shop.work(task := shop.task(), f"echo draft > scratch.txt; {draft('first')}")
    assert shop.file("src/first", f"refs/supervisor/unfinished/{task}") == "tidy"
    assert git(shop.clone, "diff", "--name-only", "FETCH_HEAD^", "FETCH_HEAD") == "src/first"
    assert (shop.worktree(task) / "scratch.txt").read_text() == "draft\n"


def test_the_worker_says_so_if_a_hook_keeps_the_work_on_this_machine(shop):
    hook(shop, "pre-commit", "echo more >> src/first; false")
    result = shop.work(task := shop.task(), draft("first"))
    assert "hook failed. The unfinished work stays in the worktree" in result.err
    assert "unfinished" not in git(shop.clone, "ls-remote", "origin")
    assert (shop.worktree(task) / "src/first").read_text() == "draft\n"


def test_a_pull_against_the_old_default_branch_goes_on_once_its_base_is_changed(shop, lab):
    task, shop.has_ci = shop.task(), False
    shop.work(task, WRITE, PASS, "--wait", "0")
    lab.owner.commit("trunk", {"notes.txt": ""})
    lab.owner.call("PATCH", "/repos/lab/demo", {"default_branch": "trunk"})
    shop.has_ci = True
    assert "Its base must be the default branch, trunk" in shop.work(task).out
    lab.owner.call("PATCH", f"pulls/{shop.pull(task)}", {"base": "trunk"})
    assert (shop.work(task).code, shop.file("src/a.py", "trunk")) == (0, "x = 1")


def test_files_under_the_agents_own_ignore_rule_outlast_setting_the_work_aside(shop, lab):
    task, shop.ci = shop.task(), [RED]
    results = "echo out/ > src/.gitignore; mkdir src/out; echo 1 > src/out/results.csv"
    shop.work(task, shop.script(WRITE, f"{results}; {OUTAGE}"))
    lab.owner.push(shop.pull(task))
    shop.work(task)
    assert list(shop.clone.glob(".git/supervisor/kept/*/*/src/out/results.csv"))
