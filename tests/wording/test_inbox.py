import pytest

from supervisor.app import spending
from supervisor.model.amounts import Amounts
from supervisor.model.errors import Refused
from supervisor.model.records import State, Step
from tests.wording.stories import ask, published_plan, session_of, task


def waiting(lab):
    result = lab.owner.cli("inbox", "--json")
    assert (result.code, result.err) == (0, "")
    return [(item["number"], item["kind"], item["reply"]) for item in result.json["items"]]


def test_an_empty_inbox_says_so(lab):
    result = lab.owner.cli("inbox")
    assert (result.code, result.out, result.err) == (0, "Nothing is waiting for you.\n", "")


def test_it_lists_oldest_first_and_each_reply_clears_its_item(lab):
    lab.settled = False
    blocked = lab.publish(lab.owner.task())
    held = lab.publish(lab.owner.task())
    short = lab.publish(lab.owner.issue("run", Runs="train", Budget="1 GPU hour"))
    draft = task(lab, "An idea", labels=["draft"])
    pull = lab.ready_pull()
    new = lab.agent.task()
    lab.sweep()
    with pytest.raises(Refused):
        spending.reserve(session_of(lab.agent), short.number, Step("a", State.RESERVED, estimate=Amounts(2)))
    lab.sweep()
    lab.say(held, "hold")
    ask(lab, blocked, "Which?", ("a", "b"), "--recommend", 2)
    expected = [
        (draft, "draft", "publish"),
        (pull, "merge", f"merge #{pull}"),
        (new, "publish", "publish"),
        (short, "budget", "continue"),
        (held, "hold", "release"),
        (blocked, "blocker", "option 2"),
    ]
    assert waiting(lab) == [(thread.number, kind, reply) for thread, kind, reply in expected]
    for thread, _, reply in expected:
        lab.owner.comment(thread, reply)
    lab.sweep()
    assert all(thread.last_reply.startswith("Decision:") for thread, _, _ in expected)
    assert waiting(lab) == []


def test_a_question_reads_whole_in_a_pipe(lab):
    issue = lab.publish(task_seen(lab))
    ask(lab, issue, "Use *.json or *.csv?")
    url = issue.comments[-1]["html_url"]
    lab.tick(3 * 3600)
    assert lab.owner.cli("inbox").out == (
        "lab/demo#1 Export\n"
        "    Blocker, 3 h ago: Use *.json or *.csv?\n"
        "      1) JSON\n"
        "      2) CSV\n"
        "    Reply: option 1 (recommended), or answer: <text>\n"
        f"    {url}\n\n"
        "1 waiting.\n"
    )


def task_seen(lab):
    issue = task(lab, "Export")
    lab.sweep()
    return issue


def test_where_a_number_would_be_refused_it_says_to_answer(lab):
    issue = lab.publish(lab.owner.task())
    ask(lab, issue, "First?")
    ask(lab, issue, "Second?")
    assert waiting(lab) == [(1, "blocker", "answer: <text>")] * 2


@pytest.mark.parametrize(
    ("options", "recommend", "reply"),
    [
        ("1) a 2) b", "2) b", "2"),
        ("1) a 2) b", "2.5 GB is enough", "<number>"),
        ("1) a 2) b", "3", "<number>"),
        ("w; x; y; z", "option 4", "4"),
        ("A) JSON B) CSV", "**B**, since it is smaller", "2"),
        ("A) JSON B) CSV", "Option B is smaller", "2"),
        ("A) JSON B) CSV", "A smaller file is better", "<number>"),
        ("JSON; CSV", "`CSV`, because the tools read it", "2"),
        ("JSON; CSV", "CSV would break the tools", "<number>"),
        ("1) 2 GPUs 2) 4 GPUs", "2 GPUs", "1"),
        ("1) 2 GPUs 2) 4 GPUs", "2 are enough", "<number>"),
        ("1) 2 2) 4", "2", "<number>"),
        ("1) 2 2) 4", "option 2", "2"),
    ],
)
def test_only_a_clear_recommendation_is_offered(lab, options, recommend, reply):
    issue = lab.publish(lab.owner.task())
    lab.agent.comment(issue, f"Blocked: x\nEvidence: y\nOptions: {options}\nRecommend: {recommend}")
    assert waiting(lab) == [(1, "blocker", f"option {reply}")]


def test_what_is_not_an_approvers_move_is_left_out(lab):
    lab.ready_pull(merge="agent")
    lab.check(lab.ready_pull(), "failure")
    lab.outsider.issue("code", labels=["needs-decision"], Goal="Mine")
    lab.green(lab.owner.pull())
    assert waiting(lab) == []


def test_it_does_not_wait_for_a_sweep(lab):
    pull = lab.green(lab.agent.pull(lab.publish(lab.owner.task())))
    new = lab.agent.task()
    reply = f"merge #{pull} @{pull.head[:7]}"
    assert waiting(lab) == [(pull.number, "merge", reply), (new.number, "publish", "publish")]
    assert "the next sweep asks this" in lab.owner.cli("inbox").out
    lab.say(pull, reply)
    assert pull.merged


def test_a_merge_that_is_left_to_a_person_stays_listed(lab):
    pull = lab.ready_pull(files={".github/workflows/ci.yml": "on: push\n"}, Scope=".github/workflows/ci.yml")
    lab.say(pull, "merge")
    assert waiting(lab) == [(pull.number, "merge", None)]
    assert "merge button" in lab.owner.cli("inbox").out


def test_a_merge_that_github_refused_stays_listed(lab):
    pull = lab.ready_pull()
    rule = {"type": "required_status_checks", "parameters": {"required_status_checks": [{"context": "other"}]}}
    rule["parameters"]["strict_required_status_checks_policy"] = False
    conditions = {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}}
    ruleset = {"name": "more", "target": "branch", "enforcement": "active", "conditions": conditions, "rules": [rule]}
    lab.owner.call("POST", "rulesets", ruleset)
    lab.say(pull, "merge")
    assert waiting(lab) == [(pull.number, "merge", None)]


def test_a_finished_plan_and_a_dropped_dependency_wait_for_a_person(lab):
    plan, first, second = published_plan(lab, "First", "Second")
    lab.owner.block(second, first)
    lab.owner.close(first, "not_planned")
    assert waiting(lab) == [(second.number, "dependency", None)]
    lab.owner.close(second)
    assert waiting(lab) == [(plan.number, "conclude", "conclude #1: <what you found>")]


def test_one_repositorys_failure_hides_no_other(lab):
    task_seen(lab)
    repos = [word for name in ("lab/gone", "lab/demo", "nonsense", "Lab/Demo") for word in ("--repo", name)]
    result = lab.owner.cli("inbox", "--json", *repos)
    assert result.code == 1
    assert [item["number"] for item in result.json["items"]] == [1]
    assert [error["repo"] for error in result.json["errors"]] == ["lab/gone", "nonsense"]
    result = lab.owner.cli("inbox", *repos)
    assert result.out.endswith("1 waiting, in what could be read.\n")
    assert result.err.startswith("Error: lab/gone: ")


def test_a_broken_config_is_not_an_empty_inbox(lab):
    lab.configure("aprovers: [owner]\n")
    result = lab.owner.cli("inbox")
    assert (result.code, result.out) == (1, "")
    assert "aprovers" in result.err


def test_the_job_summary_has_the_inbox_and_says_when_it_is_partial(lab, tmp_path):
    old = task_seen(lab)
    lab.tick(24 * 3600)
    new = lab.agent.task()
    lab.settled = False
    part, whole = tmp_path / "part.md", tmp_path / "whole.md"
    lab.sweep(event={"issue": {"number": new.number}}, GITHUB_STEP_SUMMARY=str(part))
    lab.sweep(GITHUB_STEP_SUMMARY=str(whole))
    assert "only part of the repository" in part.read_text()
    assert f"[#{new}]" in part.read_text()
    assert f"[#{old}]" not in part.read_text()
    assert "only part" not in whole.read_text()
    assert whole.read_text().count("| `publish` |") == 2
