"""A PR whose update fails in CI is mended once the line is empty, on the tip that it will land on."""

import pytest

from tests.scenarios.queueing import QUEUE, as_app, main_tip, move_main, try_merge
from tests.sweep.test_timer import timed
from tests.work.shop import PASS, WRITE, git, until
from tests.work.test_dispatch import started, switch_on

pytestmark = pytest.mark.slow

FIX = "echo 'y = 2' > src/fix.py"


class Story:
    """The loop's PR is first in line and needs an update, and another PR waits behind it."""

    def __init__(self, lab, shop, workers=3, merge="agent"):
        self.lab, self.shop, self.agent = lab, shop, shop.script(WRITE, FIX)
        switch_on(lab, workers)
        lab.configure(f"{QUEUE}work: {{workers: {workers}}}\n")
        self.task, shop.has_ci = shop.task(Merge=merge), False
        self.work("0s")
        self.pull = shop.pull(self.task)
        lab.check(self.pull)
        lab.reviewer.comment(self.pull, f"Verdict: pass @ {self.pull.head}")
        move_main(lab)
        lab.sweep()
        if merge == "human":
            lab.say(self.pull, "merge")
        self.other = lab.ready_pull("agent")
        move_main(lab)
        lab.sweep()

    def work(self, wait):
        return self.shop.work(self.task, self.agent, PASS, "--wait", wait)

    def fail_update(self):
        self.work("0s")
        self.lab.check(self.pull, "failure")
        self.lab.tick(120)

    def gets_a_worker(self, **event):
        before = started(self.lab).count(self.task.number)
        self.lab.sweep(event=event or None)
        return started(self.lab).count(self.task.number) > before

    def land_other(self):
        try_merge(self.lab, self.other)
        self.lab.check(self.other)
        assert try_merge(self.lab, self.other) == []


def test_the_fix_waits_for_the_line_and_has_its_tip(lab, shop):
    story = Story(lab, shop)
    story.fail_update()
    failed = story.pull.head
    assert not story.gets_a_worker()
    story.land_other()
    assert story.gets_a_worker()
    story.work("0s")
    git(shop.clone, "fetch", "--quiet", "origin")
    assert git(shop.clone, "rev-parse", f"{story.pull.head}^@").split() == [failed, main_tip(lab)]
    assert "`main` has moved" in story.agent.prompts[1]


def test_a_line_that_empties_with_no_merge_starts_the_worker(lab, shop):
    story = Story(lab, shop)
    story.fail_update()
    assert not story.gets_a_worker()
    lab.tick(7 * 60)
    lab.owner.comment(story.other, "hold")
    assert story.gets_a_worker(pull_request={"number": story.other.number})


def test_it_waits_no_longer_once_another_pull_joins(lab, shop):
    story = Story(lab, shop)
    story.fail_update()
    assert not story.gets_a_worker()
    before = len(started(lab))
    lab.ready_pull("agent")
    lab.sweep()
    assert story.task.number in started(lab)[before:]


def test_a_fix_that_a_person_must_merge_does_not_wait(lab, shop):
    story = Story(lab, shop, merge="human")
    story.fail_update()
    assert story.gets_a_worker()


def test_whoever_names_the_task_has_it_mended_at_once(lab, shop):
    story = Story(lab, shop)
    story.fail_update()
    assert not story.gets_a_worker()
    story.work("1s")
    assert shop.file("src/fix.py", story.pull.branch)


@pytest.mark.parametrize("workers", [0, 3])
def test_a_worker_that_sees_its_update_fail_leaves_it_only_if_another_will_come(lab, shop, workers):
    story = Story(lab, shop, workers)
    shop.has_ci, shop.judge = True, lambda sha: ("success" if story.agent.prompts[1:] else "failure", "")
    said = story.work("1s").out
    assert ("once the line is empty" in said, len(story.agent.prompts)) == ((True, 1) if workers else (False, 2))
    lab.sweep()
    assert lab.owner.cli("inbox", "--json").json["items"] == []


@pytest.mark.parametrize(
    ("flags", "line_empties"), [(("--wait", "600s"), True), (("--watch",), True), (("--wait", "2s"), False)]
)
def test_a_loop_waits_for_the_line_and_does_not_end_before_it_has_mended(lab, shop, flags, line_empties):
    story = Story(lab, shop, workers=0)
    shop.has_ci, shop.judge = True, lambda sha: ("success" if story.agent.prompts[1:] else "failure", "")
    loop = shop.start("--next", story.agent, PASS, *flags)
    try:
        assert any("once the line is empty" in line for line in loop.stdout)
        if line_empties:
            lab.owner.close(story.other)
        until(lambda: story.agent.prompts[1:])
    finally:
        loop.terminate()
        loop.communicate()


def test_a_fix_that_is_under_way_is_pushed_though_a_pull_joins_meanwhile(lab, shop):
    story = Story(lab, shop)
    story.fail_update()
    lab.owner.comment(story.other, "hold")
    assert story.gets_a_worker()
    joins = [story.other]

    def join(request, response):
        if request.token == "agent" and story.agent.prompts[1:] and joins:
            lab.say(joins.pop(), "release")

    lab.box.after.append(join)
    assert "once the line is empty" not in story.work("1s").out
    assert shop.file("src/fix.py", story.pull.branch)


def test_the_turn_of_the_last_in_line_is_timed_for_the_fix_that_waits(lab, shop):
    story = Story(lab, shop)
    story.fail_update()
    assert timed(lab)
    lab.tick(601)
    assert story.gets_a_worker()
    assert timed(lab) is None


def test_with_the_app_the_fix_follows_the_last_merge(lab, shop):
    story = Story(lab, shop)
    as_app(lab)
    lab.configure(f"{QUEUE}app: {{slug: keeper, since: 2100-01-01T00:00:00Z}}\nwork: {{workers: 3}}\n")
    lab.sweep()
    lab.check(story.pull, "failure")
    lab.tick(120)
    assert not story.gets_a_worker()
    lab.check(story.other)
    assert story.gets_a_worker(pull_request={"number": story.other.number})
    assert story.other.merged
