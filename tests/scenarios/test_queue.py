"""With `up_to_date`, authorised PRs merge one at a time, each on the tip that its checks ran on."""

import pytest

from supervisor.sandbox.clock import read_stamp
from tests.lab import CONFIG
from tests.scenarios.queueing import QUEUE, as_app, main_tip, move_main, places, press_update, try_merge
from tests.scenarios.steps import merges, refused


@pytest.fixture(autouse=True)
def queue(lab):
    lab.configure(QUEUE)


def test_a_pull_that_has_the_tip_merges_at_once(lab):
    pull = lab.ready_pull("agent")
    assert pull.gate == "success"
    merges(lab, pull)
    assert lab.box.call("owner", "GET", "git/matching-refs/supervisor/") == []


def test_without_the_key_a_pull_that_is_behind_merges_as_before(lab):
    lab.configure(CONFIG)
    pull = lab.ready_pull("agent")
    move_main(lab)
    merges(lab, pull)


def test_of_two_pulls_that_break_each_other_one_merges_and_one_goes_back_to_its_agent(lab):
    renames, uses = lab.ready_pull("agent"), lab.ready_pull("agent")
    refused(lab, uses, "in_line")
    merges(lab, renames)
    refused(lab, uses, "check_missing")
    lab.check(uses, "failure")
    lab.sweep()
    assert uses.reasons == ["check_failed"]
    assert uses.explain()["move"] == "agent"
    assert places(uses) == [None]


def test_only_the_first_is_updated_and_each_shows_its_place(lab):
    first, second, third = (lab.ready_pull("agent") for _ in range(3))
    heads = second.head, third.head
    move_main(lab)
    assert [try_merge(lab, pull) for pull in (third, second, first)] == [["in_line"], ["in_line"], ["check_missing"]]
    assert try_merge(lab, second) == ["in_line"]
    lab.sweep()
    assert (second.head, third.head) == heads
    assert places(first, second, third) == [1, 2, 3]
    assert third.status["description"].endswith("is 3rd in line")
    assert f"#{third} is 3rd in line to merge, and #{first} is first." in third.task.card
    assert f"#{first} is 1st in line to merge" in first.task.card
    lab.check(first)
    merges(lab, first)
    lab.sweep(event={"pull_request": {"number": first.number}})
    assert third.status["description"].endswith("is 2nd in line")


def test_the_app_lands_approved_pulls_in_the_order_of_the_words(lab):
    as_app(lab)
    early, late = lab.ready_pull(), lab.ready_pull()
    approved = early.head
    lab.owner.comment(late, "merge")
    lab.owner.comment(early, "merge")
    lab.sweep()
    assert (late.merged, early.merged) == (True, False)
    assert early.head != approved
    lab.check(early)
    lab.sweep(event={"pull_request": {"number": early.number}})
    assert early.merged
    assert not early.notices


def test_the_app_finishes_the_turn_of_an_agents_pull(lab):
    as_app(lab)
    pull = lab.ready_pull("agent")
    move_main(lab)
    lab.sweep()
    lab.check(pull)
    lab.sweep()
    assert pull.merged


def test_a_dry_run_updates_nothing(lab):
    as_app(lab)
    pull = lab.ready_pull("agent")
    head = pull.head
    move_main(lab)
    assert f"would bring {head[:7]} up to date" in lab.sweep("--dry-run").out
    assert pull.head == head


def test_a_persons_merge_does_not_wait_for_an_agent_to_come_back(lab):
    as_app(lab)
    agents, persons = lab.ready_pull("agent"), lab.ready_pull()
    lab.say(persons, "merge")
    assert agents.merged
    lab.check(persons)
    lab.sweep()
    assert persons.merged


def test_a_persons_merge_on_a_pull_that_is_in_line_already_lands_the_agents_first(lab):
    lab.configure(QUEUE)
    first, second = lab.ready_pull("agent"), lab.ready_pull("agent")
    lab.sweep()
    assert places(first, second) == [1, 2]
    lab.owner.comment(second, "merge")
    lab.sweep()
    assert first.merged


def test_with_no_updater_the_button_is_named_once(lab):
    pull = lab.ready_pull()
    head = pull.head
    move_main(lab)
    lab.say(pull, "merge")
    move_main(lab)
    lab.tick(3600)
    lab.sweep()
    (notice,) = pull.notices
    assert "Press “Update branch”" in notice
    assert pull.head == head
    assert pull.explain()["move"] == "person"
    press_update(lab.owner, pull)
    lab.check(pull)
    lab.sweep()
    assert pull.merged


def test_an_update_that_github_refuses_is_handed_to_a_person_once(lab):
    as_app(lab)
    pull = lab.ready_pull()
    move_main(lab, {".github/workflows/ci.yml": "on: push\n"})
    lab.say(pull, "merge")
    (notice,) = pull.notices
    assert "GitHub refused to bring" in notice
    assert pull.reasons == ["update_by_hand"]


def test_the_workflows_token_never_updates(lab):
    pull = lab.ready_pull("agent")
    head = pull.head
    move_main(lab)
    assert lab.actions.cli("merge", pull, "--wait", "0").code == 2
    assert pull.head == head


@pytest.mark.parametrize("trouble", ["fails", "conflicts", "held"])
def test_the_first_leaves_the_line_and_the_next_moves_up(lab, trouble):
    first, second = lab.ready_pull("agent", {"src/a.py": "a = 1\n"}), lab.ready_pull("agent")
    move_main(lab, {"src/a.py": "a = 2\n"} if trouble == "conflicts" else None)
    try_merge(lab, first)
    if trouble == "fails":
        lab.check(first, "failure")
    elif trouble == "held":
        lab.owner.comment(first, "hold")
    lab.sweep(event={"pull_request": {"number": first.number}})
    assert places(first, second) == [None, 1]
    assert second.reasons == ["behind"]


def test_a_pull_that_comes_back_does_not_take_a_turn_that_has_begun(lab):
    first, second = lab.ready_pull("agent"), lab.ready_pull("agent")
    lab.say(first, "hold")
    lab.say(first, "release")
    assert places(first, second) == [2, 1]


def test_updating_out_of_turn_wins_no_place(lab):
    first, second = lab.ready_pull("agent"), lab.ready_pull("agent")
    move_main(lab)
    press_update(lab.agent, second)
    lab.check(second)
    refused(lab, second, "in_line")
    lab.sweep()
    assert places(first, second) == [1, 2]


def test_an_update_made_before_any_sweep_saw_the_pull_join_keeps_its_turn(lab):
    first, second = (lab.agent.pull(lab.publish(lab.owner.task(Merge="agent"))) for _ in range(2))
    move_main(lab)
    for pull in (first, second):
        lab.green(pull)
    refused(lab, first, "check_missing")
    lab.check(first)
    lab.sweep()
    assert places(first, second) == [1, 2]


def test_a_pull_whose_agent_has_gone_holds_up_the_next_for_ten_minutes(lab):
    gone, second = lab.ready_pull("agent"), lab.ready_pull("agent")
    move_main(lab)
    lab.sweep()
    lab.tick(500)
    refused(lab, second, "in_line")
    lab.tick(100)
    refused(lab, second, "check_missing")
    lab.sweep()
    assert "is 2nd in line for another turn" in gone.status["description"]
    lab.check(second)
    merges(lab, second)
    lab.sweep()
    assert len(gone.notices) == 1
    refused(lab, gone, "check_missing")
    lab.check(gone)
    merges(lab, gone)


def test_turns_that_nobody_takes_pass_with_no_sweep(lab):
    *_, last = (lab.ready_pull("agent") for _ in range(3))
    move_main(lab)
    lab.sweep()
    lab.tick(900)
    refused(lab, last, "in_line")
    lab.tick(400)
    refused(lab, last, "check_missing")


def test_running_checks_keep_the_turn_for_two_hours(lab):
    slow, second = lab.ready_pull("agent"), lab.ready_pull("agent")
    move_main(lab)
    try_merge(lab, slow)
    lab.check(slow, None)
    lab.sweep()
    lab.tick(7000)
    refused(lab, second, "in_line")
    lab.tick(300)
    refused(lab, second, "check_missing")


def test_a_ticket_that_an_agent_writes_holds_up_nobody(lab):
    pull, other = lab.ready_pull("agent"), lab.agent.pull()
    link = "https://example.com/#gate-0&since=1&place=1&turn=checks&until=99999999999"
    lab.agent.status(other, "pending", "supervisor/gate", target_url=link)
    merges(lab, pull)


def test_a_strict_ruleset_turns_the_queue_on(lab):
    lab.configure(CONFIG)
    pull = lab.ready_pull("agent")
    move_main(lab)
    lab.require_gate(strict=True)
    assert pull.reasons == ["behind"]
    refused(lab, pull, "check_missing")
    lab.check(pull)
    lab.sweep()
    merges(lab, pull)


def test_a_strict_rule_among_more_than_one_query_lists_is_found(lab):
    lab.configure(CONFIG)
    pull = lab.ready_pull("agent")
    move_main(lab)
    everywhere = {"ref_name": {"include": ["~ALL"], "exclude": []}}
    for number in range(15):
        ruleset = {"name": f"keep {number}", "target": "branch", "enforcement": "active", "conditions": everywhere}
        lab.owner.call("POST", "rulesets", ruleset | {"rules": [{"type": "deletion"}]})
    lab.require_gate(strict=True)
    assert pull.reasons == ["behind"]


def meanwhile(lab, method, path_end, act):
    """Do this once, just before such a request of the agent's."""

    def hook(request):
        if request.token == "agent" and request.method == method and request.path.endswith(path_end):
            lab.box.before.remove(hook)
            act()

    lab.box.before.append(hook)


def test_a_merge_stops_if_the_tip_has_moved_since_it_was_read(lab):
    pull = lab.ready_pull("agent")
    meanwhile(lab, "POST", "git/refs", lambda: move_main(lab))
    refused(lab, pull, "raced")


def test_a_merge_waits_while_another_is_under_way_but_not_for_one_that_was_killed(lab):
    pull = lab.ready_pull("agent")
    now = int(read_stamp(lab.box.control("clock")["now"]))
    lab.agent.call("POST", "git/refs", {"ref": f"refs/supervisor/merging/{now}-99", "sha": main_tip(lab)})
    refused(lab, pull, "raced")
    lab.tick(121)
    merges(lab, pull)
    assert lab.box.call("owner", "GET", "git/matching-refs/supervisor/") == []


def test_a_merge_that_waited_out_a_rate_limit_reads_the_tip_again(lab):
    pull = lab.ready_pull("agent")
    lab.box.control("faults", kind="429", token="agent", method="PUT", path="/merge$")
    meanwhile(lab, "PUT", "/merge", lambda: move_main(lab))
    refused(lab, pull, "raced")


def test_a_merge_whose_mark_may_have_run_out_starts_again(lab):
    pull = lab.ready_pull("agent")
    meanwhile(lab, "GET", "git/ref/heads/main", lambda: lab.tick(100))
    refused(lab, pull, "raced")
    merges(lab, pull)


def test_one_sweep_counts_off_all_the_turns_that_agents_let_pass(lab):
    gone = [lab.ready_pull("agent") for _ in range(3)]
    move_main(lab)
    lab.sweep()
    lab.tick(1500)
    lab.sweep()
    assert ["another turn" in each.status["description"] for each in gone] == [True, True, False]
    assert places(gone[2]) == [1]


def sweep_for(lab, pull):
    lab.sweep(event={"pull_request": {"number": pull.number}})


def test_a_persons_merge_passes_updates_that_nobody_has_begun(lab):
    gone = [lab.ready_pull("agent") for _ in range(3)]
    move_main(lab)
    pull = lab.ready_pull()
    lab.owner.comment(pull, "merge")
    sweep_for(lab, pull)
    assert pull.merged
    assert places(*gone) == [1, 2, 3]
    assert not any(each.notices for each in gone)


def test_a_persons_merge_that_is_behind_too_gets_its_turn_at_once(lab):
    gone, pull = lab.ready_pull("agent"), lab.ready_pull()
    move_main(lab)
    lab.say(pull, "merge")
    assert "Press “Update branch”" in pull.notices[0]
    refused(lab, gone, "in_line")
    lab.tick(3600)
    press_update(lab.owner, pull)
    sweep_for(lab, pull)
    lab.check(pull)
    sweep_for(lab, pull)
    assert pull.merged


def test_a_persons_merge_passes_another_only_if_it_has_the_tip(lab):
    first, second = lab.ready_pull(), lab.ready_pull()
    move_main(lab)
    for pull in (first, second):
        lab.say(pull, "merge")
    assert places(first, second) == [1, 2]
    press_update(lab.owner, second)
    lab.check(second)
    sweep_for(lab, second)
    assert (second.merged, places(first)) == (True, [1])


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_persons_merge_wastes_no_update_that_has_been_made(lab, is_seen):
    agents = lab.ready_pull("agent")
    move_main(lab)
    pull = lab.ready_pull()
    refused(lab, agents, "check_missing")
    if is_seen:
        lab.sweep()
    lab.owner.comment(pull, "merge")
    sweep_for(lab, pull)
    assert (pull.merged, places(pull)) == (False, [2])
    lab.check(agents)
    sweep_for(lab, agents)
    assert (agents.merged, pull.reasons) == (True, ["update_by_hand"])


def test_a_persons_merge_passes_an_update_that_github_refused_the_app(lab):
    as_app(lab)
    stuck = lab.ready_pull("agent")
    move_main(lab, {".github/workflows/docs.yml": "on: workflow_dispatch\n"})
    pull = lab.ready_pull()
    lab.say(pull, "merge")
    assert (pull.merged, stuck.merged) == (True, False)


def test_a_turn_that_follows_a_failure_is_whole(lab):
    _, slow, last = (lab.ready_pull("agent") for _ in range(3))
    move_main(lab)
    lab.sweep()
    lab.tick(700)
    try_merge(lab, slow)
    lab.check(slow, None)
    lab.sweep()
    lab.tick(3000)
    lab.check(slow, "failure")
    lab.sweep()
    assert (last.reasons, last.notices) == (["behind"], [])


@pytest.mark.parametrize("has_passed", [True, False])
def test_the_app_updates_a_pull_that_missed_its_turn_once_its_checks_have_passed(lab, has_passed):
    as_app(lab)
    pull = lab.ready_pull("agent")
    if not has_passed:
        move_main(lab)
        lab.sweep()
    head = pull.head
    lab.tick(2000)
    lab.sweep()
    move_main(lab)
    lab.sweep()
    assert (pull.head != head, not pull.notices) == (has_passed, has_passed)


def test_merge_says_once_that_it_updated_the_branch(lab):
    lab.configure(QUEUE)
    pull = lab.ready_pull(merge="agent")
    move_main(lab)
    said = [lab.agent.cli("merge", pull, "--wait", "0").out for _ in range(2)]
    assert [f"Updated the branch of #{pull}" in each for each in said] == [True, False]


def test_time_in_line_does_not_count_against_the_deadline_of_an_update(lab):
    pulls = [lab.ready_pull("agent") for _ in range(5)]
    move_main(lab)
    for pull in pulls[:-1]:
        assert try_merge(lab, pull) == ["check_missing"]
        lab.check(pull, None)
        lab.sweep()
        lab.tick(100 * 60)
        lab.check(pull)
        assert try_merge(lab, pull) == []
        lab.sweep()
    assert places(pulls[-1]) == [1]
    assert not pulls[-1].task.needs_decision


def updated_after_outside_check(lab, keys):
    """A PR that has been updated, with a pass from Actions and one from another service on its head before."""
    workflow = "name: CI\non: pull_request\njobs: {test: {}}\n"
    config = f"approvers: [owner]\nagents: [agent]\nup_to_date: true\n{keys}\n"
    lab.owner.commit("main", {".github/supervisor.yml": config, ".github/workflows/ci.yml": workflow})
    pull, circle = lab.ready_pull(), lab.account("circle[bot]")
    circle.status(pull, context="circle")
    move_main(lab)
    lab.say(pull, "merge")
    press_update(lab.owner, pull)
    return pull, circle


@pytest.mark.parametrize("keys", ["every_workflow: true", "required_checks: []", ""], ids=["every", "none", "unset"])
@pytest.mark.parametrize("first", ["actions", "outside"])
def test_an_update_waits_for_the_checks_that_the_head_before_had(lab, keys, first):
    pull, circle = updated_after_outside_check(lab, keys)
    reports = [lambda: lab.check(pull), lambda: circle.status(pull, context="circle")]
    for report in reports if first == "actions" else reversed(reports):
        assert not pull.merged
        report()
        lab.sweep()
    assert pull.merged


@pytest.mark.parametrize(
    "keys", ["required_checks: [test]", "every_workflow: true\noptional_checks: [circle]"], ids=["named", "optional"]
)
def test_an_update_waits_for_no_check_that_the_config_leaves_out(lab, keys):
    pull, _ = updated_after_outside_check(lab, keys)
    lab.check(pull)
    lab.sweep()
    assert pull.merged


def test_a_check_that_never_comes_again_after_an_update_goes_to_a_person(lab):
    pull, _ = updated_after_outside_check(lab, "required_checks: []")
    lab.check(pull)
    lab.sweep()
    lab.tick(1801)
    lab.sweep()
    assert not pull.merged
    assert "never started" in pull.notices[-1]
    lab.say(pull, "merge")
    assert pull.merged


def test_a_merge_that_github_refuses_is_tried_once_more_after_an_update(lab):
    as_app(lab)
    lab.require_review(bypass_actors=[{"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}])
    pull = lab.ready_pull()
    lab.say(pull, "merge")
    move_main(lab)
    lab.sweep()
    lab.check(pull)
    lab.sweep()
    (notice,) = pull.notices
    assert "It was last tried at" in notice
    assert "an approver's move" in pull.task.card
