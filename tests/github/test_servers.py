"""Older schemas, slow queries, Copilot's two logins and the limit on comments."""

import pytest

from supervisor.github.payloads.values import login_of
from supervisor.wording.comment_limit import MOST_COMMENTS, WARN_AT
from tests.lab import CONFIG
from tests.scaffold.test_plan_file import EXAMPLE

pytestmark = pytest.mark.usefixtures("waits")

FEATURES = ["without_stacks", "without_sub_issues", "without_dependencies"]


@pytest.mark.slow
@pytest.mark.parametrize("lacking", [*([each] for each in FEATURES), FEATURES])
def test_a_server_without_newer_fields_merges(lab, lacking):
    lab.box.control("settings", **dict.fromkeys(lacking, True))
    by_word, by_agent = lab.ready_pull(), lab.ready_pull("agent")
    lab.owner.comment(by_word, "merge")
    lab.sweep(event={"issue": {"number": by_word.number, "pull_request": {}}})
    assert lab.agent.cli("merge", by_agent).code == 0
    assert (by_word.merged, by_agent.merged) == (True, True)


def test_a_server_without_dependencies_still_obeys_a_hold_on_the_parent(lab):
    lab.box.control("settings", without_dependencies=True)
    plan = lab.owner.issue("plan", Goal="All")
    pull = lab.green(lab.agent.pull(lab.owner.task(plan, Merge="agent")))
    lab.publish(plan)
    assert pull.gate == "success"
    lab.say(plan, "hold")
    assert pull.gate == "pending"


def test_a_server_without_a_field_that_is_needed_is_named(lab):
    error = {"message": "No", "extensions": {"code": "undefinedField", "fieldName": "fullDatabaseId"}}
    lab.box.after.append(lambda request, response: request.graphql and setattr(response, "json", {"errors": [error]}))
    assert "has no fullDatabaseId, which the supervisor needs" in lab.agent.cli("next").err


def test_a_plan_is_refused_whole_where_issues_cannot_be_nested(lab, tmp_path):
    lab.box.control("settings", without_sub_issues=True)
    file = tmp_path / "plan.yml"
    file.write_text(EXAMPLE)
    assert "no sub-issues, so nothing was created" in lab.owner.cli("plan", file).err
    assert lab.owner.call("GET", "issues") == []


@pytest.mark.parametrize(("most", "timeouts"), [(10, 0), (3, 2)])
def test_a_query_starts_at_ten_prs_and_shrinks(lab, most, timeouts):
    pulls = [lab.reviewer.pull() for _ in range(22)]
    lab.box.control("settings", most_pulls=most)
    lab.settled = False
    lab.sweep()
    assert {pull.gate for pull in pulls} == {"success"}
    assert timeouts <= sum(each["status"] == 502 for each in lab.box.control("requests")) <= 2 * timeouts


@pytest.mark.parametrize("entry", ["Copilot", "copilot-swe-agent", "copilot-swe-agent[bot]"])
def test_one_entry_covers_what_copilot_opens_and_what_it_pushes(lab, entry):
    lab.configure(CONFIG.replace("[agent]", f"['{entry}']"))
    copilot = lab.account("copilot-swe-agent[bot]")
    opened, pushed = copilot.pull(), lab.reviewer.pull()
    copilot.push(pushed)
    lab.reviewer.push(pushed, force=True, **{"from": "main"})
    lab.sweep()
    assert (opened.gate, pushed.gate) == ("pending", "pending")


@pytest.mark.parametrize(
    ("actor", "login"),
    [
        ({"login": "Copilot", "html_url": "https://github.com/apps/copilot-swe-agent"}, "copilot-swe-agent[bot]"),
        (
            {"login": "Copilot", "html_url": "https://github.com/apps/copilot-pull-request-reviewer"},
            "copilot-pull-request-reviewer[bot]",
        ),
        ({"login": "Copilot"}, "copilot-swe-agent[bot]"),
        ({"login": "ci[bot]", "type": "Bot", "html_url": "https://ghe.test/github-apps/ci"}, "ci[bot]"),
        ({"login": "ci", "__typename": "Bot"}, "ci[bot]"),
        ({"login": "Apps", "type": "User", "html_url": "https://github.com/Apps"}, "apps"),
        (None, ""),
    ],
)
def test_an_account_has_one_login(actor, login):
    assert login_of(actor) == login


@pytest.mark.slow
def test_an_issue_warns_before_it_is_full_and_then_says_so(lab):
    lab.box.control("settings", rate_limits=False)
    task = lab.publish(lab.owner.task())

    def fill(count):
        for _ in range(count - task.data["comments"]):
            lab.box.call("outsider", "POST", f"issues/{task}/comments", {"body": "Any news?"})

    fill(WARN_AT + 1)
    lab.sweep()
    assert [notice[:29] for notice in task.notices] == [f"#{task} has over 2,250 comments, a"]
    fill(MOST_COMMENTS)
    lab.owner.edit(task, "src/**", "lib/**")
    assert "Warning: #1 has the 2,500 comments that GitHub allows" in lab.sweep().err
    assert "has the 2,500 comments" in task.card


def test_a_refused_comment_names_the_limit_and_stops_no_other_work(lab):
    pull = lab.ready_pull("agent")
    lab.owner.comment(pull.task, "hold")
    lab.box.control("settings", comment_cap=len(pull.task.comments))
    lab.settled = False
    assert f"Warning: #{pull.task} has the 2,500 comments" in lab.sweep().err
    assert pull.gate == "pending"
    assert "on hold" in pull.task.card
    lab.box.control("settings", comment_cap=2500)
    lab.sweep()
    assert pull.task.last_reply.startswith("Decision: hold")


def test_an_event_catches_up_on_a_family_with_more_prs_than_one_query_holds(lab):
    plan = lab.owner.issue("plan", Goal="All")
    pulls = [lab.agent.pull(lab.owner.task(plan)) for _ in range(12)]
    lab.box.control("settings", most_pulls=10)
    lab.sweep(event={"issue": {"number": lab.owner.task().number}})
    assert {pull.gate for pull in pulls} == {"pending"}
