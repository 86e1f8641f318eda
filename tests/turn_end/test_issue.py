"""Policies with `--issue`, against the sandbox."""

import json
import shutil

import pytest

from supervisor.app import spending
from supervisor.github import writer
from supervisor.model.errors import Outage
from supervisor.turn_end import issue
from tests.agents.test_tokens import claude
from tests.lab import record_of
from tests.scripted_model import ScriptedModel
from tests.turn_end.project import Project

pytestmark = pytest.mark.slow

RED = ("--", "sh", "-c", "test -e fixed || { cat failure; exit 1; }")
HOLD = ("--then", "commit", "--commit-path", "src", "--commit-message", "Fix a @owner", "--", "true")


@pytest.fixture
def agent(project, lab, monkeypatch, tmp_path):
    """Ends a turn in which the model served so many replies of 130 tokens."""
    for name in ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GH_TOKEN"):
        monkeypatch.setenv(name, lab.agent.env[name])
    lab.settled = False
    project.write({"failure": "FAILED test_a.py::test_total - assert 1 == 2\n"})
    transcript = tmp_path / "transcript.jsonl"
    transcript.touch()

    def turn(replies=1, event="Stop"):
        with transcript.open("a") as file:
            for _ in range(replies):
                file.write(2 * (json.dumps(claude(f"m{file.tell()}", 7)) + "\n"))
        reply = project.event(event, transcript_path=str(transcript))
        lab.tick(10)
        return reply

    return turn


def turns(task):
    return [step for comment in task.records("steps") for step in record_of(comment)["steps"]]


def test_each_turn_records_its_own_tokens_and_time(project, lab, agent):
    task = lab.publish(lab.owner.task())
    agent(5)
    policy = project.attach("--issue", task, *RED)
    agent(0, "UserPromptSubmit")
    assert agent(2)["decision"] == "block"
    project.write({"fixed": ""})
    assert agent(1) == {}
    agent(1, "SessionEnd")
    steps = turns(task)
    assert [(step["state"], step["tokens"]) for step in steps] == [
        ("failed", 260),
        ("succeeded", 130),
        ("cancelled", 130),
    ]
    assert steps[0]["start"] <= steps[0]["end"] < steps[1]["start"] and "test_total" in steps[0]["error"]
    assert project.status(policy)["tokens"] == 520
    assert [record_of(comment).get("wake") for comment in task.records("steps")] == [True, None, None]


def test_an_exhausted_budget_stops_the_nudging_and_asks(project, lab, agent):
    task = lab.publish(lab.owner.task(Budget="200 tokens"))
    policy = project.attach("--issue", task, "--on-fail-max-retries", "9", *RED)
    assert agent()["decision"] == "block"
    assert "not sent back" in agent()["systemMessage"]
    assert (project.status(policy)["status"], project.status(policy)["retries"]) == ("blocked", 1)
    lab.sweep()
    assert task.needs_decision and "tokens" in task.questions[0]


def test_the_same_failure_three_times_is_the_blocker_and_different_ones_are_progress(project, lab, agent):
    task = lab.publish(lab.owner.task())
    project.attach("--issue", task, "--on-fail-max-retries", "9", *RED)
    decisions = []
    for name in ("one", "two", "same", "same", "same"):
        project.write({"failure": f"FAILED test_a.py::test_{name} - took 0.{len(decisions)}s\n"})
        decisions.append(agent().get("decision"))
    assert decisions == ["block"] * 4 + [None]
    lab.sweep()
    [question] = task.questions
    assert "test_same" in question.replace("\\", "")


def test_a_turn_that_github_missed_is_sent_later_and_grants_no_nudge(project, lab, agent, monkeypatch):
    def down(*args, **options):
        raise Outage("GitHub is down.")

    task = lab.publish(lab.owner.task())
    policy = project.attach("--issue", task, *RED)
    with monkeypatch.context() as outage:
        outage.setattr(spending, "record", down)
        reply = agent()
    assert "decision" not in reply and "GitHub is down" in reply["systemMessage"]
    assert [project.status(policy)["status"] for _ in range(2)] == ["blocked"] * 2
    assert [step["tokens"] for step in turns(task)] == [130]


def test_unknown_tokens_are_said_to_be_unknown(project, lab, agent):
    project.attach("--issue", lab.publish(lab.owner.task()), "--", "true")
    assert "no token counts" in project.end_turn()["systemMessage"]


def test_attach_needs_a_supervised_issue(project, lab, agent):
    assert project.cli("policy", "attach", "--issue", lab.owner.issue(None, body="Hello"), "--", "true").code == 1


@pytest.fixture
def hold(project, lab, agent):
    project.configure("turn_end: {ack: issue}\n")
    task = lab.publish(lab.owner.task())

    def hold(text="x = 2\n"):
        policy = project.attach("--issue", task, *HOLD)
        project.write({"src/a.py": text})
        agent()
        return policy

    hold.task = task
    return hold


def approve(project, policy):
    return project.cli("policy", "ack", policy, "--approve").code


def test_only_an_approvers_ack_releases_the_commit_and_only_once(project, lab, hold):
    policy = hold()
    [shown] = hold.task.records("note")
    assert "+x = 2" in shown["body"]
    for person in (lab.agent, lab.outsider):
        person.comment(hold.task, "ack")
    lab.sweep()
    assert approve(project, policy) == 2
    lab.say(hold.task, "ack")
    assert project.status(policy)["commit_sha"] == project.git("rev-parse", "HEAD")
    assert approve(project, hold("x = 3\n")) == 2


def test_an_ack_is_for_the_commit_shown_last(project, lab, hold):
    first, second = hold(), hold()
    lab.say(hold.task, "ack")
    project.cli("policy", "ack", second, "--reject")
    lab.agent.delete_comment(hold.task.records("note")[-1])
    assert approve(project, first) == 2
    lab.tick()
    lab.say(hold.task, "ack")
    assert approve(project, first) == 0


def test_an_ack_does_not_cover_an_edited_note_or_changed_files(project, lab, hold):
    policy = hold()
    [shown] = hold.task.records("note")
    lab.agent.edit_comment(shown, shown["body"].replace("+x = 2", "+x = 1"))
    lab.say(hold.task, "ack")
    assert approve(project, policy) == 2
    lab.tick()
    lab.say(hold.task, "ack")
    project.write({"src/a.py": "x = 3\n"})
    assert "changed after the gate passed" in project.cli("policy", "ack", policy, "--approve").err
    project.write({"src/a.py": "x = 2\n"})
    assert approve(project, policy) == 0


class Clone:
    """Another copy of the project, which holds a commit for the same task and knows nothing of the others."""

    def __init__(self, project, lab, task, name):
        self.project = Project(shutil.copytree(project.root, project.root.with_name(name)))
        self.policy = self.project.attach("--issue", task, *HOLD)
        self.project.write({"src/a.py": f"{name} = 2\n"})
        self.project.end_turn()
        self.note = task.records("note")[-1]
        lab.tick()

    @property
    def released(self):
        return self.project.status(self.policy)["status"] == "done"


@pytest.fixture
def clones(project, lab, hold):
    return lambda *names: [Clone(project, lab, hold.task, name) for name in names]


def test_of_several_clones_one_ack_releases_only_the_last(lab, hold, clones):
    held = clones("a", "b", "c")
    lab.say(hold.task, "ack")
    assert [each.released for each in held] == [False, False, True]


@pytest.mark.parametrize(("count", "hidden"), [(2, 1), (3, 1), (3, 2)])
@pytest.mark.parametrize("how", ["deleted", "emptied", "reworded"])
def test_hiding_newer_notes_before_the_sweep_releases_nothing(lab, hold, clones, count, hidden, how):
    held = clones(*"abc"[:count])
    lab.owner.comment(hold.task, "ack")
    for each in held[-hidden:]:
        if how == "deleted":
            lab.agent.delete_comment(each.note)
        else:
            lab.agent.edit_comment(each.note, "Gone" if how == "emptied" else f"Now: {each.note['body']}")
    lab.sweep()
    assert "shows it again" in hold.task.last_reply
    assert not any(each.released for each in held)


def test_a_commit_in_doubt_is_released_once_it_has_been_shown_again(lab, hold, clones):
    older, newer = clones("a", "b")
    lab.agent.delete_comment(newer.note)
    assert approve(older.project, older.policy) == 2
    lab.tick()
    lab.say(hold.task, "ack")
    assert older.released


def test_an_ack_stands_when_another_commit_is_shown_after_it(lab, hold, clones):
    [acked] = clones("a")
    lab.owner.comment(hold.task, "ack")
    [later] = clones("b")
    lab.sweep()
    assert acked.released
    assert not later.released


def test_a_lone_commit_leaves_no_mark(lab, hold):
    hold()
    assert [each for each in lab.box.control("requests?token=agent") if "labels" in each["path"]] == []


def test_a_commit_is_not_shown_below_another_without_its_mark(lab, hold, clones, monkeypatch):
    def refuse(*args):
        raise Outage("GitHub is down.")

    clones("a")
    monkeypatch.setattr(writer, "set_label", refuse)
    clones("b")
    assert len(hold.task.records("note")) == 1


def test_two_clones_that_show_their_commits_at_once_still_leave_a_mark(lab, hold, clones, monkeypatch):
    held, post = [], writer.post_comment

    def meanwhile(github, number, body):
        if "held-commit" in body:
            monkeypatch.setattr(writer, "post_comment", post)
            held.extend(clones("b"))
        return post(github, number, body)

    monkeypatch.setattr(writer, "post_comment", meanwhile)
    [last] = clones("a")
    lab.owner.comment(hold.task, "ack")
    lab.agent.delete_comment(last.note)
    lab.sweep()
    assert not held[0].released


@pytest.mark.parametrize("newer", [0, 1])
def test_a_note_that_counts_no_marks_is_released_unless_a_newer_one_was_deleted(lab, hold, clones, monkeypatch, newer):
    with monkeypatch.context() as release:
        post = writer.post_comment
        release.setattr(writer, "post_comment", lambda *args: post(*args[:2], args[2].replace(',"marks":0', "")))
        [old] = clones("a")
    assert "marks" not in old.note["body"]
    for each in clones(*"b" * newer):
        lab.agent.delete_comment(each.note)
    lab.say(hold.task, "ack")
    assert old.released is not bool(newer)


def test_the_note_shows_text_that_git_is_told_not_to_diff(project, hold):
    project.write({"src/.gitattributes": "*.py -diff\n"})
    hold()
    assert "+x = 2" in hold.task.records("note")[0]["body"]


def test_a_turn_that_ends_while_another_is_being_recorded_is_not_lost(project, lab, agent, monkeypatch):
    policy = project.attach("--issue", lab.publish(lab.owner.task()), "--sessions", "s1,s2", "--", "true")
    record_turn = issue.record_turn

    def meanwhile(*args):
        monkeypatch.setattr(issue, "record_turn", record_turn)
        project.end_turn("s2")
        return record_turn(*args)

    monkeypatch.setattr(issue, "record_turn", meanwhile)
    agent()
    assert project.status(policy)["status"] == "done"


@pytest.mark.parametrize("command", ["true", "false"])
def test_an_exhausted_budget_stops_the_standing_policys_nudges_too(project, lab, agent, command):
    project.configure("turn_end: {steps: ['false']}\n")
    project.attach("--issue", lab.publish(lab.owner.task(Budget="100 tokens")), "--", command)
    reply = agent()
    assert "decision" not in reply and "not sent back" in reply["systemMessage"]


def test_a_judge_is_paid_for_when_another_policy_sends_the_agent_back(project, lab, agent):
    task = lab.publish(lab.owner.task())
    with ScriptedModel(["VERDICT: PASS"]) as model:
        judge = ("--judge-adapter", "openai", "--judge-model", "m", "--judge-base-url", model.url)
        policy = project.attach("--issue", task, *judge)
        project.attach("--", "false")
        assert agent()["decision"] == "block"
    assert [step["tokens"] for step in turns(task)] == [130 + model.tokens]
    assert project.status(policy)["status"] == "watching"


def test_cursors_tokens_come_from_its_hook_and_are_priced(project, lab, agent):
    project.configure("prices: {m: {input: 10, cache_read: 1, output: 100}}\n")
    task = lab.publish(lab.owner.task())
    project.attach("--issue", task, *RED)
    stop = {"hook_event_name": "stop", "conversation_id": "c", "workspace_roots": [str(project.root)], "model": "m"}
    counts = {"input_tokens": 3000, "cache_read_tokens": 2000, "cache_write_tokens": 0, "output_tokens": 10}
    for ending in ({"status": "aborted"}, {"status": "completed", "model": "m-high", "model_id": "m"}):
        project.hook("cursor", stop | counts | ending)
    assert [(step["tokens"], step["dollars"]) for step in turns(task)] == [(3010, 0.013)] * 2


def test_under_a_limit_in_dollars_a_model_with_no_price_is_not_sent_back(project, lab, agent):
    project.attach("--issue", lab.publish(lab.owner.task(Budget="$5")), *RED)
    reply = agent()
    assert "decision" not in reply
    assert "`prices`" in reply["systemMessage"]
