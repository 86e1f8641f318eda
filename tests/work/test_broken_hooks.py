"""A hook that fails whatever the change is asked about once. One that judges the change goes to the agent."""

import pytest

from tests.work.shop import AGAIN, WRITE, git, states
from tests.work.test_real_git import LEAK, SECRET, hook

pytestmark = pytest.mark.slow

ASKED = "the checks already fail on main"
SUITE = "test -e src/mended || { echo 'FAILED tests/test_zebra.py::test_stripes'; echo '1 failed'; false; }"
CHANGED = {
    "pre-commit": "git diff --cached --name-only",
    "pre-push": "git diff --name-only HEAD^ HEAD",
}


@pytest.mark.parametrize("name", CHANGED)
@pytest.mark.parametrize("script", [SUITE, "zebra-lint", "for f in $({} | grep py$); do zebra-lint $f || exit; done"])
def test_a_hook_that_fails_whatever_the_change_is_asked_about_after_one_turn(shop, lab, name, script):
    lab.owner.commit("main", {"src/b.py": ""})
    hook(shop, name, script.replace("{}", CHANGED[name]))
    task, agent = shop.task(), shop.script(WRITE)
    result = shop.work(task, agent)
    assert (result.code, len(agent.prompts), len(task.records("ask"))) == (2, 1, 1)
    assert f"{ASKED}, without the agent's work. The repository's `{name}` hook failed" in result.out
    assert "zebra" not in str([task.comments, result.out, result.err])
    assert "supervisor" not in git(shop.clone, "ls-remote", "origin")
    assert git(shop.worktree(task), "status", "--porcelain") == "?? src/a.py"


def test_the_hook_is_tried_again_with_no_turn_until_main_is_mended(shop, lab):
    hook(shop, "pre-push", SUITE)
    task, agent = shop.task(), shop.script(WRITE, "true")
    shop.work(task, agent)
    lab.owner.commit("main", {"notes.txt": ""})
    assert ASKED in shop.work(task, agent).out
    lab.say(task, "option 1")
    assert ASKED in shop.work(task, agent).out
    assert len(agent.prompts) == 1
    lab.owner.commit("main", {"src/mended": ""})
    lab.say(task, "option 1")
    assert (shop.work(task, agent).code, shop.file("src/a.py")) == (0, "x = 1")


def test_one_task_asks_about_a_hook_and_a_task_that_mends_it_goes_on(shop):
    hook(shop, "pre-push", SUITE)
    first, second, third = (shop.task() for _ in range(3))
    shop.work(first)
    assert f"See #{first}" in shop.work(second).out
    assert second.records("ask") == []
    assert (shop.work(third, f"{WRITE}; touch src/mended").code, third.open) == (0, False)


def test_a_task_goes_on_once_it_is_told_to_mend_the_hook(shop, lab):
    hook(shop, "pre-push", SUITE)
    task, agent = shop.task(), shop.script(WRITE, AGAIN, "touch src/mended")
    shop.work(task, agent)
    lab.say(task, "option 2")
    assert (shop.work(task, agent).code, task.open) == (0, False)
    assert "test_stripes" in agent.prompts[2]


def test_a_task_whose_acceptance_fails_as_the_hook_does_needs_no_question(shop):
    hook(shop, "pre-commit", SUITE)
    task = shop.task(Acceptance=SUITE)
    assert (shop.work(task, shop.script(WRITE, "touch src/mended")).code, task.open) == (0, False)


@pytest.mark.parametrize("name", CHANGED)
@pytest.mark.parametrize(
    "script",
    [
        "{} | grep -q NEWS || { echo 'Error: an entry in NEWS was not found.'; false; }",
        f"test -n \"$({{}})\" && ! grep -r {SECRET} src || {{ echo '1 error'; false; }}",
        "for f in $({}); do grep -q '#' $f && echo \"$f:1:1: a comment\" && exit 1; done; true",
        "for f in $({}); do grep -q '#' $f && echo $PWD/$f && echo '1 error' && exit 1; done; true",
    ],
)
def test_a_hook_that_judges_the_change_causes_no_question(shop, lab, name, script):
    lab.owner.commit("main", {"src/a.py": "# old\n", "src/b.py": "# old\n"})
    hook(shop, name, script.replace("{}", CHANGED[name]))
    task = shop.task()
    assert shop.work(task, shop.script(LEAK, f"{WRITE}; touch src/NEWS")).code == 0
    assert states(task)[:2] == ["implement failed", "implement succeeded"]


def test_a_hook_whose_failure_says_nothing_known_is_asked_about_once_the_agent_changes_nothing(shop):
    hook(shop, "pre-push", "false")
    task, agent = shop.task(), shop.script(WRITE)
    assert "the agent found nothing to change" in shop.work(task, agent).out
    assert len(agent.prompts) == 2
