"""Text for GitHub repeats nothing of work that the repository's hooks have not passed."""

import re

import pytest

from tests.work.cluster import OUT_OF_MEMORY, Experiment
from tests.work.shop import AGAIN, PASS, SUPERVISOR, WRITE, git, states
from tests.work.test_real_ci import RED
from tests.work.test_real_git import COMMIT, commits_with, hook, messages

pytestmark = pytest.mark.slow

NAME, KEY = "Acme", "made0up1key2for3this4test"
LEAK = f"mkdir -p src; echo 'x = 1 # {NAME}' > src/a.py"
OWN_COMMIT = f"git add src; {COMMIT} -m Mine"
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


def pushed(shop):
    return git(shop.clone, "log", "--patch", *git(shop.clone, "ls-remote", "origin").split()[::2])


def kept(shop):
    """The texts in the files that GitHub names."""
    names = set(re.findall(r"\.git/supervisor/withheld/\w+\.txt", posted(shop)))
    return " ".join((shop.clone / name).read_text() for name in names)


@pytest.mark.parametrize("scan", SCANS)
def test_an_errand_is_masked_before_any_hook_has_seen_the_work_and_a_question_can_be_reworded(shop, lab, scan):
    hook(shop, *SCANS[scan])
    errands = "; ".join(f"{SUPERVISOR} {each.format(NAME)} 2>>{lab.directory}/told" for each in ERRANDS)
    assert shop.work(task := shop.task(), f"{LEAK}; {errands}; {ask('the name')}").code == 2
    assert (lab.directory / "told").read_text().count("[withheld]") == len(ERRANDS)
    assert "I took out [withheld]." in posted(shop)
    assert "Rotate a key" in posted(shop)
    assert (NAME in posted(shop), "Is the name in use?" in posted(shop)) == (False, True)
    assert kept(shop) == f"I took out {NAME}."
    assert git(shop.worktree(task), "status", "--porcelain") == "?? src/"


@pytest.mark.parametrize(
    "errand", ["note write $SUPERVISOR_TASK --name {} 'On part {}.'", "spin-off $SUPERVISOR_TASK {} --goal 'Part {}.'"]
)
def test_a_name_that_would_be_masked_is_refused_so_that_two_do_not_become_one(shop, errand):
    hook(shop, "pre-commit", "true")
    tries = [
        f"{SUPERVISOR} {errand.format(name, part)} || {SUPERVISOR} {errand.format(part, part)}"
        for name, part in (("lexer", "alpha"), ("parser", "beta"))
    ]
    assert shop.work(shop.task(), f"{WRITE}; touch src/lexer.py src/parser.py; {'; '.join(tries)}").code == 0
    assert all(f"art {part}." in posted(shop) for part in ("alpha", "beta"))


def test_after_a_rejection_no_title_body_or_finding_has_it_and_the_agent_still_gets_the_finding(shop):
    hook(shop, *SCANS["staged"])
    titled = f"{WRITE}; echo 'PR-Title: Drop {NAME}'"
    agent = shop.script(LEAK, titled, "echo 'PR-Title: Set x'", f"{AGAIN}; echo Done")
    reviewer = shop.script(f"echo Ask {NAME} first.; echo 'VERDICT: FAIL'", f"echo All is well.; {PASS}")
    assert shop.work(task := shop.task(), agent, reviewer).code == 0
    assert NAME not in posted(shop) + str(messages(shop, task))
    assert "Drop [withheld]" in agent.prompts[2]
    assert all(f"Ask {NAME} first." in text for text in (kept(shop), agent.prompts[3], reviewer.prompts[1]))
    assert "Ask [withheld] first." in posted(shop)
    assert (shop.pull(task).data["title"], "All is well." in posted(shop)) == ("Set x", True)


def test_a_paths_name_in_a_failed_turns_record_is_text_too(shop):
    hook(shop, *SCANS["staged"])
    shop.work(shop.task(), shop.script(f"touch {NAME}.md", ask("it")))
    assert (NAME in posted(shop), f"{NAME}.md" in kept(shop)) == (False, True)


@pytest.mark.parametrize("script", ["false", f"sed -i s/{NAME}/X/ src/a.py && git add ."])
def test_a_question_is_readable_though_the_hook_fails_on_everything_or_rewrites_the_work(shop, script):
    hook(shop, "pre-commit", script)
    assert shop.work(task := shop.task(), f"{LEAK}; {ask(NAME)}").code == 2
    assert "Is [withheld] in use?" in posted(shop)
    assert (NAME in posted(shop), f"Is {NAME} in use?" in kept(shop)) == (False, True)
    assert states(task) == ["implement cancelled"]
    assert NAME not in pushed(shop)


def test_a_question_is_whole_once_the_linter_passes_the_work(shop, lab):
    hook(shop, "pre-commit", f"echo run >> {lab.directory}/runs; ! grep import src/a.py")
    agent = shop.script(f"{LEAK}; echo import os >> src/a.py", f"{LEAK}; {ask(NAME)}")
    assert shop.work(shop.task(), agent).code == 2
    assert f"Is {NAME} in use?" in posted(shop)
    assert (lab.directory / "runs").read_text() == "run\n" * 2


def test_a_title_a_body_and_findings_are_whole_once_the_linter_passes_the_work(shop):
    hook(shop, "pre-commit", "! grep import src/a.py")
    agent = shop.script(
        f"{LEAK}; echo import os >> src/a.py; echo I named {NAME}.", f"{LEAK}; echo 'PR-Title: Name {NAME}'"
    )
    assert shop.work(task := shop.task(), agent, f"echo {NAME} is fine.; {PASS}").code == 0
    assert shop.pull(task).data["title"] == f"Name {NAME}"
    assert f"I named {NAME}." in shop.pull(task).data["body"]
    assert f"{NAME} is fine." in posted(shop)


def test_a_question_that_waited_and_cannot_be_asked_goes_back_to_the_agent(shop):
    hook(shop, *SCANS["staged"])
    agent = shop.script(f"{LEAK}; {ask(NAME)} --recommend 3", WRITE)
    assert shop.work(shop.task(), agent).code == 0
    assert "--recommend must be the number of an option" in agent.prompts[1]


def test_what_met_the_agents_own_commit_stays_here(shop):
    hook(shop, *SCANS["staged"])
    note = f"{SUPERVISOR} {ERRANDS[0].format(NAME)}"
    agent = f"{LEAK}; {OWN_COMMIT}; {WRITE}; git add src; {note}; echo {NAME} is gone."
    assert shop.work(shop.task(), agent).code == 0
    assert "I took out [withheld]." in posted(shop)
    assert "[withheld] is gone." in posted(shop)


@pytest.mark.parametrize(
    ("name", "script"),
    [("old.env", "git reset -q -- src/*.env"), ("new.env", "git rm -q --cached --ignore-unmatch src/new.env")],
)
def test_a_change_that_pre_commit_unstages_is_neither_committed_nor_parked(shop, lab, name, script):
    lab.owner.commit("main", {"src/old.env": ""})
    hook(shop, "pre-commit", script)
    agent = shop.script(f"{WRITE}; echo {NAME} > src/{name}", f"{AGAIN}; exit 75")
    shop.work(shop.task(), agent)
    assert f"Undo your changes to them: src/{name}" in agent.prompts[1]
    assert NAME not in pushed(shop)


def test_a_title_that_the_hook_rejects_is_not_given_to_the_pull_though_no_file_changed(shop):
    hook(shop, "commit-msg", f'! grep -q {NAME} "$1"')
    task, shop.ci = shop.task(), [RED]
    assert shop.work(task, shop.script(WRITE, f"echo 'PR-Title: For {NAME}'", "echo 'PR-Title: Set x'")).code == 0
    assert shop.pull(task).data["title"] == "Set x"
    assert NAME not in posted(shop)


def test_a_trailer_is_masked_and_keeps_its_label(shop):
    hook(shop, *SCANS["staged"])
    agent = shop.script(
        f"{LEAK}; echo '# a change' >> src/a.py", f"{WRITE}; {commits_with(f'BREAKING CHANGE: no {NAME}')}"
    )
    assert shop.work(task := shop.task(), agent).code == 0
    assert "BREAKING CHANGE: no [withheld]" in messages(shop, task)[0]


def test_a_hooks_output_and_a_rejected_message_stay_here(shop):
    hook(shop, "commit-msg", f'! grep -q {NAME} "$1" || {{ echo {KEY}; false; }}')
    agent = shop.script(f"{WRITE}; echo 'PR-Title: For {NAME}'", "echo 'PR-Title: Set x'")
    assert shop.work(shop.task(), agent, f"echo {NAME} and {KEY} went.; {PASS}").code == 0
    assert "[withheld] and [withheld] went." in posted(shop)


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


def test_what_the_server_has_declined_is_masked_too(shop, lab):
    git(lab.directory, "init", "--quiet", "--bare", "scanner.git")
    hook(shop, "pre-receive", "exit 1", lab.directory / "scanner.git/hooks")
    git(shop.clone, "config", "remote.origin.pushurl", lab.directory / "scanner.git")
    assert shop.work(shop.task(), shop.script(LEAK, ask(NAME))).code == 2
    assert (NAME in posted(shop), NAME in kept(shop)) == (False, True)


def test_work_that_the_hooks_pass_costs_no_further_run_of_them(shop, lab):
    hook(shop, "pre-commit", f"echo run >> {lab.directory}/runs")
    assert shop.work(shop.task(), f"{WRITE}; echo 'PR-Title: Set x'", f"echo Fine.; {PASS}").code == 0
    assert (lab.directory / "runs").read_text() == "run\n"


def test_a_plan_is_masked_and_the_agent_gets_all_of_it(shop):
    hook(shop, *SCANS["staged"])
    agent = shop.script(f"{LEAK}; echo '## Plan' > notes; printf '## Plan\\nAsk {NAME}.'", WRITE)
    assert shop.work(shop.task(), agent, PASS, "--loop", "planner").code == 0
    assert f"Ask {NAME}." in agent.prompts[1]
    assert (NAME in posted(shop), "Ask [withheld]." in posted(shop)) == (False, True)


def test_an_error_that_quotes_the_work_is_masked_in_the_record_and_the_claim(shop):
    hook(shop, "pre-commit", "true")
    git(shop.clone, "config", "commit.gpgSign", "true")
    git(shop.clone, "config", "gpg.program", "false")
    result = shop.work(shop.task(), f"{WRITE}; echo '# commit-tree' >> src/a.py")
    assert (result.code, "commit-tree" in result.out) == (1, True)
    assert ("commit-tree" in posted(shop), "git [withheld]" in posted(shop)) == (False, True)


def test_advice_on_a_failed_run_is_refused_for_its_settings_and_masked_in_its_account(shop):
    hook(shop, *SCANS["staged"])
    trial = Experiment(shop, OUT_OF_MEMORY, Arms="b: arm=b", Controlled="lr=3e-4\nseed in 1")
    agent = shop.script(f"{LEAK}; echo 'SET: batch={NAME}'", f"echo '{NAME} was too big.'; echo 'SET: batch=32'")
    assert trial.work(agent).code == 0
    assert "The advice was not taken" in agent.prompts[1]
    assert [line[-2:] for line in trial.launches] == ["64", "32"]
    assert "[withheld] was too big." in posted(shop)
    assert NAME not in posted(shop)


def test_a_question_can_name_what_is_new_in_work_that_the_hooks_pass(shop):
    hook(shop, "pre-commit", "true")
    names = "test_reads_utf8_header Sha256ChecksumError parseIso8601Date"
    shop.work(shop.task(), f"mkdir -p src; echo 'x = 1 # {names}' > src/a.py; {ask(names)}")
    assert f"Is {names} in use?" in posted(shop)


def test_a_note_is_whole_again_once_the_work_that_it_names_is_pushed(shop):
    hook(shop, *SCANS["files"])
    task = shop.task(Acceptance="true")
    writes = "mkdir -p src; echo 'def read_header(): pass' > src/a.py"
    notes = f"{SUPERVISOR} note write $SUPERVISOR_TASK 'I added read_header.'"
    assert shop.work(task, f"{writes}; {notes}").code == 0
    assert "\nI added read_header.\n" in shop.lab.agent.cli("note", "read", task).out
