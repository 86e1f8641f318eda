"""`supervisor plan` against GitHub."""

import itertools

import pytest

from tests.lab import Thread
from tests.scaffold.conftest import writes
from tests.scaffold.test_plan_file import EXAMPLE

MORE = "  - {title: Plot, goal: Draw it, scope: plot.py, after: Train both arms}\n"


@pytest.fixture
def plan(lab, tmp_path):
    def run(text=EXAMPLE, *args, by=lab.agent, code=0, encoding="utf-8"):
        (tmp_path / "plan.yml").write_text(text, encoding)
        result = by.cli("plan", tmp_path / "plan.yml", *args)
        assert code is None or result.code == code, result.err
        return result

    return run


def issues(lab):
    return [Thread(lab, issue["number"]) for issue in lab.box.call("owner", "GET", "issues?state=all&direction=asc")]


def linked(lab, issue, relation):
    return [other["number"] for other in lab.box.call("owner", "GET", f"issues/{issue}/{relation}")]


def actions(result):
    return [issue["action"] for issue in result.json["issues"]]


def assert_whole(lab):
    study, flag, train = issues(lab)
    assert (linked(lab, study, "sub_issues"), linked(lab, train, "dependencies/blocked_by")) == ([2, 3], [2])
    assert [issue.labels - {"needs-decision"} for issue in (study, flag, train)] == [{"study"}, {"code"}, {"run"}]
    return study, flag, train


def test_one_request_and_one_publish_cover_the_plan(lab, plan):
    assert "created     #2 [code] Add the adapter flag" in plan().out
    study, flag, train = assert_whole(lab)
    lab.sweep()
    assert [len(issue.questions) for issue in (study, flag, train)] == [1, 0, 0]
    lab.publish(study)
    assert flag.published and train.published
    before = writes(lab, "agent")
    assert actions(plan(EXAMPLE, "--json", encoding="utf-16")) == ["unchanged"] * 3
    assert writes(lab, "agent") == before


@pytest.mark.slow
def test_a_crash_at_any_write_asks_nothing_and_the_next_run_finishes(lab, plan):
    """Each run gets one write further than the last, which GitHub carries out but reports as failed."""
    lab.settled = False
    for _ in range(20):
        lab.box.control("faults", kind="502_after", token="agent", writes=True)
        lab.box.after.append(stop := lambda request, _: request.writes and cut_off(lab))
        result = plan(code=None)
        lab.box.after.remove(stop)
        lab.box.control("faults", clear=True)
        if result.code == 0:
            break
        assert "Run the same command again" in result.err
        lab.sweep()
        if "draft" in issues(lab)[0].labels:
            assert not any(issue.records("question") for issue in issues(lab))
    assert writes(lab, "agent") >= 9
    assert [len(issue.records("question")) for issue in assert_whole(lab)] == [1, 0, 0]


def cut_off(lab):
    lab.box.control("faults", kind="502_before", token="agent", times=None)


def test_a_changed_file_updates_and_adds_but_keeps_what_people_did(lab, plan):
    plan()
    study, flag, train = issues(lab)
    lab.owner.edit(flag, "agent", "human")
    lab.owner.label(flag, "draft")
    extra = lab.owner.task(study)
    result = plan(EXAMPLE.replace("40 GPU", "50 GPU").replace("pytest tests", "pytest") + MORE, "--json")
    assert (actions(result), result.json["unlisted"]) == (["updated", "kept", "unchanged", "created"], [extra.number])
    assert "50 GPU hours" in study.data["body"] and "pytest tests" in flag.data["body"]
    assert (flag.labels, study.labels) == ({"code", "draft"}, {"study"})
    assert linked(lab, 5, "dependencies/blocked_by") == [train.number]


@pytest.mark.parametrize("author", ["agent", "owner"])
def test_a_plan_that_a_person_made_a_draft_stays_one(lab, plan, author):
    plan(by=getattr(lab, author))
    study = issues(lab)[0]
    lab.owner.label(study, "draft")
    assert actions(plan(EXAMPLE, "--json")) == ["unchanged"] * 3
    plan(EXAMPLE + MORE)
    lab.sweep()
    assert (study.labels, [issue.questions for issue in issues(lab)]) == ({"study", "draft"}, [[]] * 4)


def test_a_draft_label_from_the_same_account_comes_off_and_publishes_nothing(lab, plan):
    plan(by=lab.owner)
    study = issues(lab)[0]
    lab.owner.label(study, "draft")
    plan(by=lab.owner)
    lab.sweep()
    assert (study.labels, len(study.questions), study.published) == ({"study", "needs-decision"}, 1, False)


def test_work_added_to_a_published_plan_is_asked_about_once(lab, plan):
    plan()
    study = lab.publish(issues(lab)[0])
    plan(EXAMPLE + MORE)
    lab.sweep()
    assert [len(issue.questions) for issue in issues(lab)] == [1, 0, 0, 0]
    assert study.labels == {"study", "needs-decision"}


@pytest.mark.parametrize("sweeps", [False, True])
@pytest.mark.parametrize("write", range(1, 5))
def test_a_publish_between_two_writes_covers_no_task_that_is_being_added(lab, plan, write, sweeps):
    plan(text := EXAMPLE.replace("budget: 40 GPU hours", ""))
    lab.sweep()
    study, count = issues(lab)[0], itertools.count(1)

    def reply(request, _):
        if request.token == "agent" and request.writes:
            if next(count) == write:
                lab.owner.comment(study, "publish")
            if sweeps:
                lab.sweep()

    lab.box.after.append(reply)
    plan(text + MORE)
    lab.sweep()
    assert ([issue.published for issue in issues(lab)], study.needs_decision) == ([True, True, True, False], True)


def test_closed_and_moved_issues_are_not_made_again(lab, plan):
    plan()
    study, flag, train = issues(lab)
    lab.owner.close(flag)
    lab.owner.detach(train, study)
    assert actions(plan(EXAMPLE, "--json")) == ["unchanged", "closed", "kept"]
    lab.owner.close(study)
    assert "#1 is closed" in plan(EXAMPLE + MORE).out
    assert (len(issues(lab)), linked(lab, study, "sub_issues")) == (3, [2])


def test_an_outsiders_copy_of_the_marker_is_not_the_plan(lab, plan):
    decoy = lab.outsider.issue(None, body="Soon")
    lab.owner.label(decoy, "study")
    plan()
    lab.outsider.edit(decoy, "Soon", Thread(lab, 2).data["body"])
    assert [issue["number"] for issue in plan(EXAMPLE, "--json").json["issues"]] == [2, 3, 4]


def test_a_task_can_wait_for_an_existing_issue(lab, plan):
    earlier = lab.owner.task()
    plan(EXAMPLE.replace("[flag]", f'["#{earlier}"]'))
    assert linked(lab, 4, "dependencies/blocked_by") == [earlier.number]


def test_nothing_is_written_unless_all_is_well(lab, plan):
    assert "line 9: budget" in plan(EXAMPLE.replace("40 GPU hours", "plenty").partition("\n")[2], code=1).err
    assert "#99" in plan(EXAMPLE.replace("[flag]", '["#99"]'), code=1).err
    assert "UTF-8" in plan(EXAMPLE + "context: café", code=1, encoding="latin-1").err
    assert "write access" in plan(by=lab.outsider, code=1).err
    assert actions(plan(EXAMPLE, "--dry-run", "--json")) == ["created"] * 3
    assert issues(lab) == []
