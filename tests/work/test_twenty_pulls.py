"""Four workers land twenty PRs through the queue. CI really runs each head's files."""

import subprocess
import sys

import pytest

from tests.scenarios.queueing import QUEUE, main_tip
from tests.work.shop import PASS, Shop, git
from tests.work.test_dispatch import started, switch_on

pytestmark = pytest.mark.slow

WORKERS, TASKS, CI_SECONDS = 4, 20, 480
CLASHES = {1: "sed -i s/old_a/new_a/ src/lib.py", 2: "echo 'old_a()' > src/use_a.py"}
CLASHES |= {9: "echo 'old_b()' > src/use_b.py", 10: "sed -i s/old_b/new_b/ src/lib.py"}
MEND = "for f in a b; do grep -q new_$f src/lib.py && sed -i s/old_$f/new_$f/ src/*.py; done; true"


class RunningShop(Shop):
    def __init__(self, lab):
        super().__init__(lab)
        self.has_ci, self.judged = False, {}

    def run_files(self, sha):
        git(self.clone, "fetch", "--quiet", "origin")
        paths = git(self.clone, "ls-tree", "--name-only", sha, "src/").split()
        program = git(self.clone, "show", *(f"{sha}:{path}" for path in paths))
        ran = subprocess.run([sys.executable, "-S", "-c", program], capture_output=True, text=True, check=False)
        return "failure" if ran.returncode else "success", ran.stderr

    def judge(self, sha):
        self.judged[sha] = self.run_files(sha)
        return self.judged[sha]


def open_shop(lab):
    switch_on(lab, WORKERS)
    lab.configure(f"{QUEUE}work: {{workers: {WORKERS}}}\n")
    lab.owner.commit("main", {"src/lib.py": "def old_a(): pass\n\n\ndef old_b(): pass\n"})
    shop = RunningShop(lab)
    return shop, [shop.new_clone(f"worker{each}") for each in range(WORKERS)]


def land(lab, shop, clones, indexes, acceptance):
    """Open these PRs together, and work until all have landed. Returns those that a person said `merge` to."""
    at_work, approved, served = {}, [], len(started(lab))
    for index in indexes:
        is_persons = index not in CLASHES and index % 2
        task = lab.owner.task(Acceptance=acceptance, Merge="human" if is_persons else "agent")
        lab.owner.comment(task, "publish")
        agent = shop.script(CLASHES.get(index, f"echo 'x = 1' > src/t{index}.py"), MEND)
        at_work[task.number] = task, clones[index % WORKERS], agent
    lab.sweep()
    for _ in range(8 + len(indexes)):
        while due := started(lab)[served:]:
            assert len(due) <= WORKERS
            for task, clone, agent in map(at_work.get, due):
                shop.work(task, agent, PASS, "--wait", "0s", clone=clone)
            served += len(due)
            lab.sweep()
        lab.tick(CI_SECONDS)
        shop.run_ci()
        lab.sweep()
        for item in lab.owner.cli("inbox", "--json").json["items"]:
            assert item["reply"] == f"merge #{item['number']}", item["text"]
            approved.append(item["number"])
            lab.owner.comment(item["number"], "merge")
        if not (left := [task.number for task, _, _ in at_work.values() if task.open]):
            break
    assert left == []
    return approved


@pytest.mark.parametrize(
    ("at_once", "acceptance", "failed_runs"),
    [
        pytest.param(WORKERS, "test -d src", 2, id="four at a time, and only CI sees the clashes"),
        pytest.param(TASKS, "test -d src", 2, id="all at once, and only CI sees them"),
        pytest.param(TASKS, f"cat src/*.py | {sys.executable} -S -", 0, id="all at once, and the loop does"),
    ],
)
def test_twenty_pulls_with_two_clashing_pairs_leave_main_green_at_every_commit(lab, at_once, acceptance, failed_runs):
    shop, clones = open_shop(lab)
    start, approved = main_tip(lab), []
    for first in range(0, TASKS, at_once):
        approved += land(lab, shop, clones, range(first, first + at_once), acceptance)

    git(shop.clone, "fetch", "--quiet", "origin")
    landed = git(shop.clone, "rev-list", f"{start}..origin/main").split()
    assert [shop.run_files(sha)[0] for sha in landed] == ["success"] * TASKS
    assert len(approved) == len(set(approved)) == 8
    updates = len(shop.judged) - TASKS - 2  # Each PR's first head has a run, and so has each of the two fixes.
    print(f"{updates} CI runs for updates")
    assert updates <= TASKS
    assert [outcome for outcome, _ in shop.judged.values()].count("failure") == failed_runs
