"""Which events start a job, by GitHub's own evaluator of `if` conditions."""

import pytest
from msgspec.structs import replace

from scripts.benchmarks.minutes import PLAIN, PULL, SEALED, TASK, comment, event, finished, issue, jobs_started
from supervisor.model.commands import Verb
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Ask, Card, Note, Relay, State, Step, Steps
from supervisor.parsing.commands import parse_comment
from supervisor.parsing.records import with_record
from supervisor.wording.notes import refused_merge_comment

QUESTION = "Blocked: which one?\nEvidence: #1\nOptions: 1) a 2) b\nRecommend: 1"
STEP = Step("s", State.RUNNING, name="python merge_shards.py --continue")
ROUTINE = with_record("Running `python merge_shards.py --continue`", Steps((STEP,)))
WAKING = with_record("Failed", Steps((STEP,), wake=True))
REFUSED = Reason(Why.GITHUB_REFUSED, 2, ("A review is required",))
BLOCKING = issue("bug") | {"issue_dependencies_summary": {"total_blocking": 1}}
OUTSIDE = replace(PLAIN, outside_checks=True)


def labelled(action, label, on):
    return event("issues", "agent", action, issue=on, label={"name": label})


def status(context, state, branch="task"):
    return event("status", "ci[bot]", context=context, state=state, branches=[{"name": branch}])


def suite(branch):
    return event("check_suite", "ci[bot]", "completed", check_suite={"head_branch": branch})


STARTS = {
    "a verdict": comment("reviewer", PULL, "VERDICT: pass @ abc1234"),
    "four lines": comment("agent", TASK, QUESTION),
    "ask": comment("agent", TASK, with_record(QUESTION, Ask())),
    "say": comment("owner", TASK, with_record("publish", Relay())),
    "a record that wakes": comment("agent", TASK, WAKING),
    "a record edited to wake": comment("agent", TASK, WAKING, "edited"),
    "a mail that quotes a card": comment(
        "owner", TASK, "publish\n\n> " + with_record("x", Card()).replace("\n", "\n> ")
    ),
    "a deletion": comment("agent", TASK, "anything", "deleted", author="owner"),
    "an edit of another's comment": comment("agent", TASK, ROUTINE, "edited", author="github-actions[bot]"),
    "a verdict taken back": comment("reviewer", PULL, "Oops", "edited", changes={"body": {"from": "Verdict: pass"}}),
    "an answer where the kind's label was removed": comment("owner", issue("needs-decision"), "continue"),
    "a release where the kind's label was removed": comment("owner", issue(), "release"),
    "a question where it was removed": comment("agent", issue(), with_record(QUESTION, Ask())),
    "a card deleted where it was removed": comment("agent", issue(), with_record("x", Card()), "deleted"),
    "a card blanked where it was removed": comment(
        "agent", issue(), "x", "edited", "github-actions[bot]", changes={"body": {"from": with_record("x", Card())}}
    ),
    "an ordinary sub-issue closed": event("issues", "owner", "closed", issue=issue() | {"parent_issue_url": "x"}),
    "an issue that others wait for closed": event("issues", "owner", "closed", issue=BLOCKING),
    "a label in another case": comment("owner", issue("Study"), "conclude: done"),
    "a number under a question": comment("owner", issue("code", "needs-decision"), "2"),
    "an assent under a question": comment("owner", issue("code", "needs-decision"), "Sounds good"),
    "an assent on a PR": comment("owner", PULL, "LGTM"),
    "an untested ACK": comment("owner", PULL, "utACK"),
    "a yes to somebody": comment("owner", PULL, "@agent yes"),
    "a plea to wait": comment("owner", TASK, "Could you wait before merging"),
    "a bare plea": comment("owner", PULL, "Not yet"),
    "a bare stop": comment("owner", TASK, "Stop!"),
    "a plea in Chinese": comment("owner", PULL, "先等一下"),
    "an agent's merge that GitHub refused": comment("agent", PULL, refused_merge_comment(REFUSED, "0" * 40, 0)),
    "a thumb on a PR": comment("owner", PULL, "👍"),
    "a Chinese word": comment("owner", PULL, "好的，合并吧"),
    "a command among pleasantries": comment("owner", TASK, "\u200eYes, publish it"),
    "an objection": comment("owner", PULL, "Changes: name the separator"),
    "an objection after a name": comment("owner", PULL, "@agent Changes requested: name the separator"),
    "the question's label put on": labelled("labeled", "needs-decision", issue("code", "needs-decision")),
    "a kind's label": labelled("labeled", "run", issue("run")),
    "a kind's label removed": labelled("unlabeled", "code", issue()),
    "a draft no longer": labelled("unlabeled", "draft", TASK),
    "the question's label removed": labelled("unlabeled", "needs-decision", TASK),
    "a body edited": event("issues", "agent", "edited", issue=TASK, changes={"body": {"from": ""}}),
    "a task closed": event("issues", "agent", "closed", issue=TASK),
    "a PR opened": event("pull_request", "dependabot[bot]", "opened"),
    "a PR retargeted": event("pull_request", "agent", "edited"),
    "a review": event("pull_request_review", "reviewer", "submitted"),
    "CI on a PR": finished("CI", "pull_request"),
    "CI on a fork's main": finished("CI", "pull_request", "main"),
    "CI on a PR's branch": finished("CI", "push"),
    "a merge group": event("merge_group", "agent", "checks_requested"),
    "CI on a merge group": finished("CI", "merge_group", "gh-readonly-queue/main/pr-2-abc"),
    "a PR thrown out of the merge queue": event("pull_request", "github-merge-queue[bot]", "dequeued"),
    "red CI on main": finished("CI", "push", "main", conclusion="failure"),
    "CI on main, run again": finished("CI", "push", "main", run_attempt=2),
    "CI on a direct push to main": finished(
        "CI", "push", "main", head_commit={"message": "Fix #7", "committer": {"email": "owner@lab.example"}}
    ),
    "an answer about a red main": comment("owner", issue("main-is-red"), "revert #2"),
    "a new config": event("push", "owner", branch="main", paths=[".github/supervisor.yml"]),
    "the schedule": event("schedule"),
    "by hand": event("workflow_dispatch", "owner"),
}
FREE = {
    "talk": comment("owner", TASK, "Thanks for the feedback on that package."),
    "a command on an ordinary issue": comment("owner", issue("bug"), "merge"),
    "a number with no question": comment("owner", TASK, "2"),
    "an assent on an ordinary issue": comment("owner", issue("bug"), "lgtm"),
    "words to somebody": comment("owner", PULL, "@mira have a look"),
    "talk of changes": comment("owner", PULL, "These changes need a look from someone else."),
    "a routine record under a question": comment("agent", issue("code", "needs-decision"), ROUTINE),
    "a routine record": comment("agent", TASK, ROUTINE),
    "a routine record edited": comment("agent", TASK, ROUTINE, "edited"),
    "a note": comment("agent", TASK, with_record("I will merge later", Note("plan"))),
    "a command edited in": comment("owner", TASK, "publish", "edited"),
    "an ordinary issue labelled": labelled("labeled", "bug", issue("bug")),
    "another label on a task": labelled("labeled", "urgent", TASK),
    "a title edited": event("issues", "agent", "edited", issue=TASK, changes={"title": {"from": "a"}}),
    "a task assigned": event("issues", "agent", "assigned", issue=TASK),
    "an ordinary issue closed": event("issues", "owner", "closed", issue=issue("bug")),
    "an issue that others wait for edited": event("issues", "owner", "edited", issue=BLOCKING, changes={"body": {}}),
    "a word that ends in hold": comment("owner", issue("bug"), "Raise the threshold before the release."),
    "a routine record where the kind's label was removed": comment("agent", issue(), ROUTINE),
    "by hand on another branch": event("workflow_dispatch", "agent", ref="refs/heads/task"),
    "by hand on a tag": event("workflow_dispatch", "agent", ref="refs/tags/main"),
    "CI on main": finished("CI", "push", "main"),
    "nightly CI": finished("CI", "schedule", "main"),
    "another workflow": finished("Docs", "pull_request"),
    "a push to main": event("push", "owner", branch="main", paths=["src/a.py"]),
    "a config on a branch": event("push", "agent", branch="task", paths=[".github/supervisor.yml"]),
    "a status": status("ci/build", "success"),
}


def counts(setup, events):
    return dict(zip(events, jobs_started(setup, list(events.values())), strict=True))


@pytest.mark.parametrize("setup", [PLAIN, SEALED], ids=["plain", "sealed"])
def test_each_event_that_matters_starts_one_job_and_the_others_none(setup):
    assert counts(setup, STARTS | FREE) == dict.fromkeys(STARTS, 1) | dict.fromkeys(FREE, 0)


def test_every_spelling_of_every_command_starts_a_job():
    arguments = {"conclude": " #1: done", "option": " 2", "answer": ": yes", "changes": ": rename it"}
    words = [word + arguments.get(word, "") for word in (*Verb, "approve")]
    spellings = ("{}", "/{}", "Please {}", "ok, {}", "OK,{}", "\r\n\r\n{}", "  {}")
    bodies = [case(spelling.format(word)) for word in words for spelling in spellings for case in (str, str.upper)]
    understood = [body for body in bodies if parse_comment(body)]
    assert len(understood) > 100
    assert counts(PLAIN, {body: comment("owner", TASK, body) for body in understood}) == dict.fromkeys(understood, 1)
    holds = [body for body in understood if "hold" in body.lower()]
    assert set(counts(PLAIN, {body: comment("owner", issue(), body) for body in holds}).values()) == {1}


def test_the_app_does_not_wake_itself():
    app = "lab-supervisor[bot]"
    own = [
        comment(app, TASK, "Reply `publish`"),
        comment(app, TASK, WAKING, "edited"),
        event("issues", app, "unlabeled", issue=TASK, label={"name": "needs-decision"}),
        event("issues", app, "closed", issue=TASK),
    ]
    assert jobs_started(SEALED, own) == [0, 0, 0, 0]


def test_checks_from_outside_actions_start_a_job_when_they_finish_on_a_pr():
    starts = [status("ci/build", "success"), status("ci/build", "failure", "main"), suite("task")]
    free = [status("ci/build", "pending"), status("supervisor/gate", "success"), status("x", "success", "main")]
    assert jobs_started(OUTSIDE, [*starts, *free, suite("main")]) == [1, 1, 1, 0, 0, 0, 0]


def test_a_workflow_with_pattern_characters_in_its_name_is_heard():
    setup = replace(PLAIN, ci_workflows=("C++ [x86] *",))
    assert jobs_started(setup, [finished("C++ [x86] *", "push"), finished("C++ [x86] other", "push")]) == [1, 0]


def test_codeqls_default_setup_starts_a_job_only_when_it_ends_on_a_pr():
    on_pull, on_main = finished("CodeQL", "dynamic", "refs/pull/2/head"), finished("CodeQL", "dynamic", "main")
    on_pull.payload["workflow_run"]["pull_requests"] = []
    ended = [on_pull, finished("CodeQL", "dynamic"), on_main]
    assert jobs_started(replace(PLAIN, ci_workflows=("CodeQL",)), ended) == [1, 1, 0]


def test_a_worker_that_ends_starts_a_job_where_there_are_workers():
    ended = [finished("supervisor worker", "workflow_dispatch", "main")]
    assert [jobs_started(replace(PLAIN, workers=workers), ended) for workers in (False, True)] == [[0], [1]]
