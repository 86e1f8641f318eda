"""The loop in the queue."""

import time

import pytest

from tests.lab import CONFIG
from tests.scenarios.queueing import QUEUE, move_main, press_update, try_merge
from tests.scenarios.test_revert import reverts
from tests.sweep.test_timer import timed
from tests.work.shop import PASS, WRITE, git, until, verdicts
from tests.work.test_dispatch import started, switch_on

pytestmark = pytest.mark.slow


def moves_main_once(shop):
    """A reviewer under whom the default branch moves on."""

    def hook(request):
        if request.token == "reviewer" and request.writes:
            shop.lab.box.before.remove(hook)
            move_main(shop.lab)

    shop.lab.box.before.append(hook)


def test_under_a_strict_ruleset_the_loop_updates_and_merges_on_one_review(lab, shop):
    lab.configure(CONFIG)
    rule = {"required_status_checks": [{"context": "test"}], "strict_required_status_checks_policy": True}
    ruleset = {"name": "strict", "target": "branch", "enforcement": "active"}
    ruleset["conditions"] = {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}}
    ruleset["bypass_actors"] = [{"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}]
    lab.owner.call("POST", "rulesets", ruleset | {"rules": [{"type": "required_status_checks", "parameters": rule}]})
    task = shop.task()
    moves_main_once(shop)
    assert shop.work(task).code == 0
    assert shop.pull(task).merged
    assert verdicts(shop.pull(task)) == [("reviewer", "pass")]


def test_the_loop_updates_a_pull_that_a_person_has_approved(lab, shop):
    lab.configure(QUEUE)
    task = shop.task(Merge="human")
    shop.work(task)
    move_main(lab)
    lab.sweep()
    lab.say(shop.pull(task), "merge")
    assert shop.work(task).code == 0
    lab.sweep()
    assert shop.pull(task).merged


def test_an_update_that_fails_the_loops_checks_goes_to_the_agent_and_not_to_ci(lab, shop):
    lab.configure(QUEUE)
    task = shop.task(Merge="human", Acceptance="test ! -e docs/news.md || test -e src/news.py")
    agent = shop.script(WRITE, "cp docs/news.md src/news.py")
    shop.work(task, agent)
    pull = shop.pull(task)
    head, tip = pull.head, move_main(lab)
    lab.sweep()
    lab.say(pull, "merge")
    shop.work(task, agent)
    assert "`main` has moved" in agent.prompts[1]
    assert "test -e src/news.py" in agent.prompts[1].partition("`main` has moved")[2]
    assert git(shop.clone, "rev-parse", f"{pull.head}^@").split() == [head, tip]
    assert shop.file("src/news.py", pull.branch)
    lab.sweep()
    assert not pull.merged  # The fix is a new change, which the `merge` does not cover.


def meanwhile(shop, where, act):
    """The loop finds that an update fails, and `act` comes during the "check" or the agent's "turn"."""
    lab, fix = shop.lab, "cp docs/news.md src/news.py"
    began, over = lab.directory / "began", lab.directory / "over"
    waits = {"check": ":", "turn": ":", where: f"touch {began}; until test -e {over}; do sleep 0.1; done"}
    acceptance = f"test ! -e docs/news.md || {{ {waits['check']}; test -e src/news.py; }}"
    task, agent = shop.task(Merge="human", Acceptance=acceptance), shop.script(f"{waits['turn']}; {fix}")
    shop.work(task)
    move_main(lab)
    lab.sweep()
    lab.say(shop.pull(task), "merge")
    lab.tick(400)  # of the ten minutes that the line waits
    worker = shop.start(task, agent)
    try:
        until(began.exists)
        act(shop.pull(task))
    finally:
        over.touch()
        worker.communicate()
    return shop.pull(task), agent


def test_no_turn_is_spent_on_a_head_that_was_updated_during_the_trial(lab, shop):
    lab.configure(QUEUE)
    _, agent = meanwhile(shop, "check", lambda pull: press_update(lab.owner, pull))
    assert agent.prompts == []


def test_nobody_is_asked_to_update_while_the_agent_mends_the_update(lab, shop):
    switch_on(lab, 1)
    lab.configure(f"{QUEUE}work: {{workers: 1}}\n")
    pull, _ = meanwhile(shop, "turn", lambda _: (lab.tick(300), lab.sweep()))
    assert "Update branch" not in str(pull.comments)
    assert shop.file("src/news.py", pull.branch)


def test_the_loop_checks_an_update_once(lab, shop):
    lab.configure(QUEUE)
    log = lab.directory / "checked"
    task = shop.task(Acceptance=f"test -e docs/news.md; echo $? >> {log}")
    moves_main_once(shop)
    shop.work(task)
    assert shop.pull(task).merged
    assert log.read_text().split() == ["1", "0"]


def test_the_loop_says_where_its_pull_is_in_line(lab, shop):
    lab.configure(QUEUE)
    first, task = lab.ready_pull("agent"), shop.task()
    result = shop.work(task, WRITE, PASS, "--wait", "0s")
    assert result.code == 0
    assert f"is 2nd in line to merge, and #{first} is first." in " ".join(result.out.split())


def test_after_a_revert_the_loop_tells_the_agent_and_lands_a_new_pull(lab, shop):
    task = shop.task()
    shop.work(task)
    first = shop.pull(task)
    lab.say(task, "revert")
    lab.check(reverts(lab)[0])
    lab.publish(task)
    agent = shop.script(WRITE)
    assert (shop.work(task, agent).code, task.open) == (0, False)
    assert f"#{first}, was merged and then reverted" in agent.prompts[0]


def test_a_loop_that_reviews_its_own_work_updates_it_too(lab, shop):
    def hook(request):
        if request.writes and "Verdict: pass" in str(request.json):
            lab.box.before.remove(hook)
            move_main(lab)

    lab.configure(f"{QUEUE}work: {{self_review: true}}\n")
    task = shop.task()
    lab.box.before.append(hook)
    assert shop.work(task, SUPERVISOR_REVIEWER_TOKEN="").code == 0
    assert shop.pull(task).merged
    assert verdicts(shop.pull(task)) == [("agent", "pass")]


def test_a_person_is_asked_to_update_only_once_a_worker_has_tried(lab, shop):
    switch_on(lab, 1)
    lab.configure(f"{QUEUE}work: {{workers: 1}}\n")
    busy = lab.box.control("job", sha="main", workflow="supervisor worker", status="in_progress")
    pull = lab.ready_pull(Acceptance="test -d src")
    move_main(lab, {".github/workflows/lint.yml": "on: issues\n"})
    lab.say(pull, "merge")
    lab.tick(700)
    lab.sweep()
    assert (pull.reasons, pull.notices, started(lab)) == (["behind"], [], [])
    lab.box.control("job", id=busy["id"], conclusion="success")
    lab.sweep()
    assert started(lab) == [pull.task.number]
    scopes = ("contents", "issues", "pull_requests", "statuses", "checks", "actions")
    lab.box.control("accounts", login="agent", permissions=dict.fromkeys(scopes, "write"))
    assert "GitHub refused" in shop.work(pull.task).out
    lab.sweep()
    assert (pull.reasons, len(pull.notices)) == (["update_by_hand"], 1)


def test_a_worker_is_started_again_when_the_turn_comes_again(lab):
    switch_on(lab, 1)
    lab.configure(f"{QUEUE}work: {{workers: 1}}\n")
    pull = lab.ready_pull("agent")
    assert started(lab) == [pull.task.number]
    move_main(lab)
    lab.tick(200)
    lab.sweep()
    assert started(lab) == [pull.task.number] * 2


@pytest.mark.parametrize("has_ended", [True, False])
def test_a_persons_merge_passes_a_pull_whose_worker_ended_without_an_update(lab, has_ended):
    switch_on(lab, 1)
    lab.configure(f"{QUEUE}work: {{workers: 1}}\n")
    first = lab.ready_pull("agent")
    move_main(lab)
    lab.tick(200)
    pull = lab.ready_pull()
    lab.say(pull, "merge")
    assert (pull.merged, started(lab)[-1]) == (False, first.task.number)
    title = f"Task #{first.task} {lab.box.control('dispatches')[-1]['inputs']['state']}"
    ending = {"conclusion": "failure"} if has_ended else {"status": "in_progress"}
    lab.box.control("job", sha="main", workflow="supervisor worker", title=title, **ending)
    lab.sweep(event={"ref": "refs/heads/main", "workflow": ".github/workflows/supervisor.yml", "inputs": None})
    assert (pull.merged, first.merged) == (has_ended, False)


OWN_FILE = "mkdir -p src; echo 'x = 1' > src/t$SUPERVISOR_TASK.py"


def test_work_next_does_other_work_while_in_line_and_takes_the_turn_during_it(lab, shop):
    lab.configure(QUEUE)
    ahead = lab.ready_pull(merge="agent")
    move_main(lab)
    shop.judge = lambda sha: (None, "") if sha == ahead.head else ("success", "")
    try_merge(lab, ahead)
    lab.sweep()
    first, second = shop.task(Acceptance="true"), shop.task(Acceptance="true")
    began, over = lab.directory / "began", lab.directory / "over"
    agent = shop.script(OWN_FILE, f"touch {began}; until test -e {over}; do sleep 0.1; done; {OWN_FILE}")
    lab.settled = False
    worker = shop.start("--next", agent)
    try:
        until(began.exists)
        lab.check(ahead)
        try_merge(lab, ahead)

        def has_landed():
            lab.tick(30)
            lab.sweep()
            return shop.pull(first).merged

        until(has_landed)
    finally:
        over.touch()
        worker.communicate()
    assert (ahead.merged, shop.pull(second).merged, worker.returncode) == (True, True, 0)


def test_a_busy_loop_makes_no_update_that_no_ci_would_test(lab, shop):
    lab.configure("approvers: [owner]\nagents: [agent]\nrequired_checks: []\nup_to_date: true\n")
    shop.has_ci = False
    first, _ = shop.task(Merge="human", Acceptance="test ! -e docs/news.md"), shop.task(Acceptance="true")
    began, over = lab.directory / "began", lab.directory / "over"
    worker = shop.start("--next", shop.script(OWN_FILE, f"touch {began}; until test -e {over}; do sleep 0.1; done"))
    try:
        until(began.exists)
        pull = shop.pull(first)
        head = pull.head
        lab.check(pull, "skipped", name="relay", workflow="supervisor relay", file="supervisor-relay.yml")
        move_main(lab)
        lab.sweep()
        lab.say(pull, "merge")
        for _ in range(8):
            lab.tick(30)
            time.sleep(1)  # The loop's other thread looks meanwhile.
            lab.sweep()
        assert (pull.head, pull.merged) == (head, False)
    finally:
        worker.terminate()
        over.touch()
        worker.communicate()


@pytest.mark.parametrize("still_watches", [True, False])
def test_a_person_is_asked_to_update_only_once_the_loop_has_ended(lab, shop, still_watches):
    lab.configure(QUEUE)
    task = shop.task(Merge="human")
    watcher = shop.start("--next", WRITE, PASS, "--watch")
    try:
        assert any("Watching for work" in line for line in watcher.stdout)
        pull = shop.pull(task)
        head, lab.settled = pull.head, False
        for _ in range(2):  # Together they outlast a word that is not renewed.
            said = str(lab.owner.call("GET", f"issues/{task}/comments"))
            lab.tick(1000)
            until(lambda said=said: str(lab.owner.call("GET", f"issues/{task}/comments")) != said)
        if not still_watches:
            watcher.terminate()
            watcher.wait()
        lab.sweep()
        move_main(lab)
        lab.say(pull, "merge")
        until(lambda: pull.head != head or not still_watches)
    finally:
        watcher.terminate()
        watcher.communicate()
    assert len(pull.notices) == (not still_watches)


def test_a_persons_merge_does_not_pass_a_pull_whose_loop_is_trying_its_update(lab, shop):
    lab.configure(QUEUE)
    began, over = lab.directory / "began", lab.directory / "over"
    waits = f"test ! -e docs/news.md || {{ touch {began}; until test -e {over}; do sleep 0.1; done; }}"
    task, other = shop.task(Acceptance=waits), lab.ready_pull()
    moves_main_once(shop)
    worker = shop.start(task)
    try:
        until(began.exists)
        lab.sweep()
        lab.say(other, "merge")
        assert other.reasons == ["in_line"]
    finally:
        over.touch()
        worker.communicate()
    assert shop.pull(task).merged


def test_a_person_is_asked_to_update_on_time_if_the_loop_is_killed(lab, shop):
    lab.configure(QUEUE)
    task = shop.task(Merge="human")
    watcher = shop.start("--next", WRITE, PASS, "--watch")
    try:
        assert any("Watching for work" in line for line in watcher.stdout)
    finally:
        watcher.kill()
        watcher.communicate()
    pull = shop.pull(task)
    lab.sweep()
    move_main(lab)
    lab.owner.comment(pull, "merge")
    assert timed(lab)
    lab.tick(601)
    assert (pull.notices, timed(lab)) == ([], None)
    assert "Update branch" in pull.notices[0]
