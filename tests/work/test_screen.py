"""Text for GitHub passes the repository's hooks, as a commit does."""

import re

import pytest

from tests.work.shop import AGAIN, PASS, SUPERVISOR, WRITE, git, states
from tests.work.test_real_git import hook, messages

pytestmark = pytest.mark.slow

NAME, KEY = "Acme", "made0up1key2for3this4test"
LEAK = f"mkdir -p src; echo 'x = 1 # {NAME}' > src/a.py"
SCANS = {
    "staged": ("pre-commit", f"! git diff --cached | grep ^+.*{NAME}"),
    "files": ("pre-commit", f"! grep -r {NAME} ."),
    "pushed": ("pre-push", f"read local commit rest; ! git grep {NAME} $commit"),
}
ERRANDS = (
    "note write $SUPERVISOR_TASK 'I took out {}.'",
    "spin-off $SUPERVISOR_TASK 'Rotate a key' --goal 'https://example.com/{}/x'",
    "ask $SUPERVISOR_TASK 'Which?' --option 'keep {}'",
    "ask $SUPERVISOR_TASK 'Is {} in use?' --option yes",
)


def ask(word):
    return f"{SUPERVISOR} {ERRANDS[-1].format(word)}"


def posted(shop):
    call = shop.lab.owner.call
    issues = [[each, call("GET", f"issues/{each['number']}/comments")] for each in call("GET", "issues?state=all")]
    return str(issues).replace("\\", "")


def kept(shop):
    """The texts in the files that GitHub names."""
    names = set(re.findall(r"\.git/supervisor/withheld/\w+\.txt", posted(shop)))
    return " ".join((shop.clone / name).read_text() for name in names)


@pytest.mark.parametrize("scan", SCANS)
def test_an_errand_is_refused_before_any_hook_has_seen_the_work_and_can_be_reworded(shop, lab, scan):
    hook(shop, *SCANS[scan])
    errands = "; ".join(f"{SUPERVISOR} {each.format(NAME)} 2>>{lab.directory}/refusals" for each in ERRANDS)
    assert shop.work(task := shop.task(), f"{LEAK}; {errands}; {ask('the name')}").code == 2
    refusals = (lab.directory / "refusals").read_text()
    assert refusals.count("Nothing was posted") == refusals.count(NAME) == len(ERRANDS)
    assert (NAME in posted(shop), "Is the name in use?" in posted(shop), kept(shop)) == (False, True, "")
    assert git(shop.worktree(task), "status", "--porcelain") == "?? src/"


def test_after_a_rejection_no_title_body_or_finding_has_it_and_the_agent_still_gets_the_finding(shop):
    hook(shop, *SCANS["staged"])
    titled = f"{WRITE}; echo 'PR-Title: Drop {NAME}'"
    agent = shop.script(LEAK, titled, "echo 'PR-Title: Set x'", f"{AGAIN}; echo Done")
    reviewer = shop.script(f"echo Ask {NAME} first.; echo 'VERDICT: FAIL'", f"echo All is well.; {PASS}")
    assert shop.work(task := shop.task(), agent, reviewer).code == 0
    assert NAME not in posted(shop) + str(messages(shop, task))
    assert f"+Drop {NAME}" in agent.prompts[2]
    assert all(f"Ask {NAME} first." in text for text in (kept(shop), agent.prompts[3], reviewer.prompts[1]))
    assert (shop.pull(task).data["title"], "All is well." in posted(shop)) == ("Set x", True)


def test_a_paths_name_in_a_failed_turns_record_is_text_too(shop):
    hook(shop, *SCANS["staged"])
    shop.work(shop.task(), shop.script(f"touch {NAME}.md", ask("it")))
    assert (NAME in posted(shop), f"{NAME}.md" in kept(shop)) == (False, True)


@pytest.mark.parametrize("script", ["false", f"sed -i s/{NAME}/X/ *.txt && git add ."])
def test_a_question_that_the_hook_does_not_pass_as_it_is_reaches_a_person_as_a_file(shop, script):
    hook(shop, "pre-commit", script)
    task = shop.task()
    assert shop.work(task, f"{WRITE}; {ask(NAME)}").code == 2
    assert "the agent has a question" in posted(shop)
    assert (NAME in posted(shop), f"Is {NAME} in use?" in kept(shop)) == (False, True)
    assert states(task) == ["implement cancelled"]


@pytest.mark.parametrize(
    "script",
    [
        "! test -e src/a.py",
        "tools/lint",
        "! git status --porcelain | grep '^??'",
        "grep -q '^ ' *.txt || { sed -i 's/^/ /' *.txt; exit 1; }",
    ],
    ids=["fails on the work", "needs an ignored tool", "wants no untracked file", "fixes white space"],
)
def test_a_harmless_question_passes_a_hook_that(shop, lab, script):
    lab.owner.commit("main", {".gitignore": "tools/\n"})
    hook(shop, "pre-commit", script)
    shop.work(shop.task(), f"mkdir tools; cp /bin/true tools/lint; {WRITE}; {ask('x')}")
    assert "Is x in use?" in posted(shop)


@pytest.mark.parametrize("has_hook", [True, False])
def test_a_key_stays_here_though_the_hook_knows_it_only_in_an_assignment(shop, has_hook):
    if has_hook:
        hook(shop, "pre-commit", "! git diff --cached | grep 'token = '")
    shop.work(shop.task(), f"mkdir -p src; echo 'token = \"{KEY}\"' > src/a.py; {ask(KEY)}")
    assert (KEY in posted(shop), KEY in kept(shop)) == (not has_hook, has_hook)


def test_a_rejected_key_stays_here_once_it_is_out_of_the_work(shop):
    hook(shop, "pre-commit", "! git diff --cached | grep 'token = '")
    agent = shop.script(f"mkdir -p src; echo 'token = \"{KEY}\"' > src/a.py", WRITE)
    assert shop.work(shop.task(), agent, f"echo {KEY} is gone; {PASS}").code == 0
    assert (KEY in posted(shop), KEY in kept(shop)) == (False, True)


def test_no_text_is_posted_after_the_server_has_declined_a_push(shop, lab):
    git(lab.directory, "init", "--quiet", "--bare", "scanner.git")
    hook(shop, "pre-receive", "exit 1", lab.directory / "scanner.git/hooks")
    git(shop.clone, "config", "remote.origin.pushurl", lab.directory / "scanner.git")
    assert shop.work(shop.task(), shop.script(LEAK, ask(NAME))).code == 2
    assert (NAME in posted(shop), NAME in kept(shop)) == (False, True)


def test_work_that_the_hooks_pass_costs_no_further_run_of_them(shop, lab):
    hook(shop, "pre-commit", f"echo run >> {lab.directory}/runs")
    assert shop.work(shop.task(), f"{WRITE}; echo 'PR-Title: Set x'", f"echo Fine.; {PASS}").code == 0
    assert (lab.directory / "runs").read_text() == "run\n"


def test_a_plan_that_the_hook_refuses_is_written_again(shop):
    hook(shop, *SCANS["staged"])
    agent = shop.script(f"{LEAK}; printf '## Plan\\nAsk {NAME}.'", "printf '## Plan\\nAsk them.'", WRITE)
    assert shop.work(shop.task(), agent, PASS, "--loop", "planner").code == 0
    assert f"+Ask {NAME}." in agent.prompts[1]
    assert (NAME in posted(shop), "Ask them." in posted(shop)) == (False, True)


def test_an_error_that_the_hook_refuses_is_in_no_record_and_no_claim(shop):
    hook(shop, "pre-commit", "! git diff --cached | grep commit-tree")
    git(shop.clone, "config", "commit.gpgSign", "true")
    git(shop.clone, "config", "gpg.program", "false")
    result = shop.work(shop.task())
    assert (result.code, "commit-tree" in result.out) == (1, True)
    assert ("commit-tree" in posted(shop), "commit-tree" in kept(shop)) == (False, True)


def test_a_question_is_posted_though_the_agent_did_not_wait_for_the_hook(shop, lab):
    began, over = lab.directory / "began", lab.directory / "over"
    hook(shop, "pre-push", f"touch {began}; until test -e {over}; do sleep 0.1; done")
    gives_up = f"until test -e {began}; do sleep 0.1; done; kill -9 $!; wait; touch {over}"
    shop.work(shop.task(), f"{WRITE}; {ask('x')} & {gives_up}")
    assert "the agent has a question. Is x in use? / yes" in posted(shop)


def test_a_name_with_a_digit_is_no_key(shop):
    hook(shop, "pre-commit", "true")
    names = "test_reads_utf8_header Sha256ChecksumError parseIso8601Date"
    shop.work(shop.task(), f"mkdir -p src; echo 'x = 1 # {names}' > src/a.py; {ask(names)}")
    assert f"Is {names} in use?" in posted(shop)
