"""Red checks that want no changed file, and checks that fail before any work."""

import sys

import pytest

from supervisor.github.index import CLOSED_LATELY
from supervisor.work import driver
from supervisor.work.prompts import title_in
from tests.scenarios.test_revert import reverts
from tests.work.shop import AGAIN, PASS, WRITE, git, states
from tests.work.test_dispatch import started, switch_on

pytestmark = pytest.mark.slow

RED = ("failure", "FAILED test_elsewhere")


def report_on_main(lab, conclusion):
    lab.box.control("job", sha="main", conclusion=conclusion, event="push")


def test_ci_that_was_red_because_of_main_runs_again_with_no_turn(shop, lab):
    report_on_main(lab, "failure")
    task, agent, shop.has_ci = shop.task(), shop.script(WRITE), False
    shop.work(task, agent, PASS, "--wait", "0")
    lab.check(shop.pull(task), "failure")
    lab.owner.commit("main", {"mended": ""})
    report_on_main(lab, "success")
    shop.has_ci = True
    assert (shop.work(task, agent).code, task.open, len(agent.prompts)) == (0, False, 1)


@pytest.mark.parametrize("mended_by", ["a commit", "a re-run"])
def test_a_check_that_is_still_red_on_main_waits_for_main_and_asks_nothing(shop, lab, mended_by):
    switch_on(lab, 1)
    report_on_main(lab, "failure")
    task, agent, shop.ci = shop.task(), shop.script(WRITE, "true"), [RED]
    result = shop.work(task, agent)
    assert (result.code, "test fails on main too" in result.out, len(agent.prompts)) == (2, True, 2)
    lab.tick(600)
    lab.sweep()
    before = len(started(lab))
    assert "fails on main too" in task.card
    if mended_by == "a commit":
        lab.owner.commit("main", {"mended": ""})
    report_on_main(lab, "success")
    lab.tick(600)
    lab.sweep()
    assert (len(started(lab)), task.records("ask")) == (before + 1, [])
    assert "fails on main too" not in task.card
    assert (shop.work(task, agent).code, task.open, len(agent.prompts)) == (0, False, 2)


BY_API = f"""{sys.executable} -c "import os, requests; e = os.environ; requests.patch(
    e['GITHUB_API_URL'] + '/repos/lab/demo/pulls/2', json={{'title': 'feat: set x'}},
    headers={{'Authorization': 'token ' + e['GH_TOKEN']}})"
"""


@pytest.mark.parametrize("retitle", ["echo 'PR-Title: feat: set x'", BY_API], ids=["in the reply", "by the API"])
def test_a_check_of_the_title_gets_a_new_title_and_a_new_head(shop, lab, retitle):
    task, shop.ci = shop.task(), [("failure", "The title needs a type.")]
    assert shop.work(task, shop.script(WRITE, retitle)).code == 0
    assert len(lab.owner.call("GET", f"pulls/{shop.pull(task)}/commits")) == 2
    assert shop.pull(task).data["title"] == "feat: set x"
    assert states(task) == ["implement succeeded", "implement succeeded", "review succeeded"]


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("PR-Title: `feat: set x`", "feat: set x"),
        ("`PR-Title: feat: set x`", "feat: set x"),
        ("`PR-Title:` feat: set x", "feat: set x"),
        ("**PR-Title:** feat: set `x`", "feat: set `x`"),
        ("PR-Title: `x` replaces `y`", "`x` replaces `y`"),
    ],
)
def test_a_title_keeps_only_the_backticks_that_are_part_of_it(line, title):
    assert title_in(f"Done.\n\n{line}") == title


@pytest.mark.parametrize(("failures", "code"), [(1, 0), (2, 2)])
def test_a_check_in_which_the_agent_finds_nothing_to_mend_runs_once_more_and_then_asks(shop, lab, failures, code):
    task, agent, shop.ci = shop.task(), shop.script(WRITE, "true"), [RED] * failures
    result = shop.work(task, agent)
    assert (result.code, len(agent.prompts)) == (code, 2), result.out + result.err
    assert ("found nothing to change" in result.out) is bool(code)


@pytest.mark.parametrize("mended_by", ["a re-run", "a commit"])
def test_a_question_about_a_red_check_lapses_once_a_person_has_mended_it(shop, lab, mended_by):
    switch_on(lab, 1)
    task, shop.ci = shop.task(), [("failure", "This PR needs the label `safe to test`.")] * 2
    assert "found nothing to change" in shop.work(task, shop.script(WRITE, "true")).out
    lab.sweep()
    assert task.needs_decision
    before = len(started(lab))
    if mended_by == "a commit":
        lab.owner.push(shop.pull(task))
    lab.check(shop.pull(task))
    lab.sweep()
    assert (task.needs_decision, len(started(lab))) == (False, before + 1)
    assert (shop.work(task).code, task.open) == (0, False)
    lab.sweep()
    lab.say(task, "revert")
    lab.check(reverts(lab)[0])
    lab.sweep()
    assert lab.publish(task).reasons == ["ready"]


def test_a_check_that_asks_for_a_persons_action_costs_no_turn_and_no_commit(shop, lab):
    task, agent, shop.has_ci = shop.task(), shop.script(WRITE), False
    shop.work(task, agent, PASS, "--wait", "0")
    head = shop.pull(task).head
    lab.check(shop.pull(task), "action_required")
    result = shop.work(task, agent, PASS, "--wait", "0")
    assert "wait for a person" in result.out
    assert (shop.pull(task).head, len(agent.prompts), task.open) == (head, 1, True)


@pytest.mark.parametrize("answer", ["option 1", "option 2"])
def test_checks_that_fail_on_main_are_asked_about_once_before_any_turn(shop, lab, answer):
    shop.configure("{checks: [own]}", own="checks: [test -d src]")
    task, agent = shop.task(), shop.script(WRITE)
    result = shop.work(task, agent)
    assert (result.code, "the checks already fail on main" in result.out) == (2, True)
    shop.work(task, agent)
    assert (agent.prompts, len(task.records("ask"))) == ([], 1)
    lab.sweep()
    if answer == "option 1":
        lab.owner.commit("main", {"src/b.py": ""})
    lab.say(task, answer)
    assert task.last_reply.startswith(f"Decision: {answer}")
    assert (shop.work(task, agent).code, task.open) == (0, False)


@pytest.mark.slow
def test_mending_main_resumes_a_task_with_no_answer(shop, lab):
    shop.configure("{checks: [own]}", own="checks: [test -d src]")
    task, agent = shop.task(), shop.script(WRITE)
    shop.work(task, agent)
    lab.sweep()
    assert task.needs_decision
    lab.owner.commit("main", {"src/b.py": ""})
    lab.sweep()
    assert (task.needs_decision, task.reasons, task.notices) == (False, ["ready"], [])
    assert (shop.work(task, agent).code, task.open) == (0, False)


@pytest.mark.slow
def test_a_main_that_moves_and_still_fails_is_asked_about_three_times(shop, lab):
    shop.configure("{checks: [own]}", own="checks: [test -d src]")
    task, agent = shop.task(), shop.script(WRITE)
    for count, asked in enumerate((1, 2, 3, 3)):
        lab.owner.commit("main", {"notes.txt": str(count)})
        assert (shop.work(task, agent).code, len(task.records("ask"))) == (2, asked)
    lab.say(task, "option 2")
    assert (shop.work(task, agent).code, task.open) == (0, False)


@pytest.mark.parametrize(("path", "asks"), [("tools/old.py", True), ("src/old.py", False)])
def test_what_a_fixer_mends_on_main_counts_only_within_the_scope(shop, lab, path, asks):
    lab.owner.commit("main", {path: "bad"})
    fixer = f"{{run: sed -i s/bad/good/ {path}, fix: true}}"
    shop.configure("{checks: [own]}", own=f"checks: [{fixer}, grep -q good {path}]")
    task, agent = shop.task(), shop.script(WRITE)
    assert ("already fail on main" in shop.work(task, agent).out) is asks
    assert (task.open, len(agent.prompts)) == (asks, 0 if asks else 1)


def test_a_main_that_breaks_under_unfinished_work_costs_no_turn_and_no_work(shop, lab):
    shop.configure("{checks: [own]}", own="checks: [test ! -e broken]")
    task, agent = shop.task(), shop.script(f"{WRITE}; exit 75", "true")
    shop.work(task, agent)
    lab.owner.commit("main", {"broken": ""})
    assert "already fail on main" in shop.work(task, agent).out
    assert (len(agent.prompts), git(shop.clone, "for-each-ref", "refs/supervisor/set-aside")) == (1, "")
    lab.owner.commit("main", {"broken": None})
    assert shop.work(task, agent).code == 0
    assert shop.file("src/a.py") == "x = 1"


def test_unfinished_work_that_fails_the_checks_is_not_blamed_on_a_newer_main(shop, lab):
    shop.configure("{checks: [own]}", own="checks: [test ! -e src/draft]")
    task, agent = shop.task(), shop.script(f"{WRITE}; touch src/draft; exit 75", "rm src/draft")
    shop.work(task, agent)
    lab.owner.commit("main", {"notes.txt": ""})
    assert (shop.work(task, agent).code, task.open) == (0, False)


def three_tasks_on_a_failing_main(shop, workers=0):
    shop.configure(f"{{checks: [own], workers: {workers}}}", own="checks: [test -d src]")
    return [shop.task() for _ in range(3)], shop.script(AGAIN)


@pytest.mark.slow
def test_one_task_asks_about_a_failing_main_and_the_others_wait_until_it_is_mended(shop, lab):
    switch_on(lab, 3)
    (first, *others), agent = three_tasks_on_a_failing_main(shop, workers=3)
    for count in (1, 2):
        lab.owner.commit("main", {"notes.txt": str(count)})
        shop.work("--next", agent)
        lab.tick(2 * 24 * 3600)
        lab.sweep()
        assert (len(first.records("ask")), first.needs_decision) == (count, True)
        for task in others:
            assert (task.reasons, task.needs_decision, len(task.records("steps"))) == (
                ["checks_fail_already"],
                False,
                1,
            )
            assert f"See #{first}" in task.card
    before = len(started(lab))
    assert "no other task is ready" in shop.work("--next", agent).out.split("\n\n")[0]
    lab.owner.commit("main", {"src/b.py": ""})
    lab.sweep()
    assert [task.reasons for task in (first, *others)] == [["ready"]] * 3
    assert sorted(started(lab)[before:]) == [task.number for task in (first, *others)]
    shop.work("--next", agent)
    assert not any(task.open or task.records("ask") for task in others)


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "asked"), [("option 2", 0), ("option 3", 1)])
def test_the_others_wait_for_a_task_that_mends_main_and_not_for_one_that_stops(shop, lab, answer, asked):
    (first, second, third), agent = three_tasks_on_a_failing_main(shop)
    shop.work("--next", agent)
    lab.say(first, answer)
    if not asked:
        assert f"See #{first}" in shop.work(second, agent).out
    shop.work("--next", agent)
    assert (len(second.records("ask")), third.records("ask"), third.open) == (asked, [], bool(asked))


@pytest.mark.slow
def test_the_others_do_not_wait_for_a_task_that_was_closed(shop, lab):
    (first, second, third), agent = three_tasks_on_a_failing_main(shop)
    shop.work("--next", agent)
    lab.owner.close(first, "not_planned")
    lab.sweep()
    lab.tick(CLOSED_LATELY + 3600)
    lab.sweep()
    shop.work("--next", agent)
    assert (len(second.records("ask")), third.records("ask")) == (1, [])


@pytest.mark.slow
def test_of_two_workers_that_ask_about_main_at_once_the_later_takes_its_question_back(shop, lab, monkeypatch):
    (first, second, _), agent = three_tasks_on_a_failing_main(shop)
    shop.work(first, agent)
    looks = iter([lambda _: 0, driver.first_raised_on])
    monkeypatch.setattr(driver, "first_raised_on", lambda outlook: next(looks)(outlook))
    shop.work(second, agent)
    lab.sweep()
    assert (second.records("ask"), second.reasons, second.needs_decision) == ([], ["checks_fail_already"], False)


def test_a_task_whose_acceptance_is_the_failing_check_needs_no_question(shop):
    shop.configure("{checks: [own]}", own="checks: [test -d src]")
    task, agent = shop.task(Acceptance="test -d src"), shop.script(WRITE)
    assert (shop.work(task, agent).code, task.open) == (0, False)
    assert "already fails on the default branch" in agent.prompts[0]
