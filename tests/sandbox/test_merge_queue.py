import pytest

from tests.sandbox.steps import commit, enqueue, last_event, merge, pull, read, refused, required, ruleset

QUEUE = {
    "check_response_timeout_minutes": 10,
    "grouping_strategy": "ALLGREEN",
    "max_entries_to_build": 5,
    "max_entries_to_merge": 5,
    "merge_method": "SQUASH",
    "min_entries_to_merge": 1,
    "min_entries_to_merge_wait_minutes": 0,
}


@pytest.fixture(autouse=True)
def queue(box):
    ruleset(box, required("test"), {"type": "merge_queue", "parameters": QUEUE})


def green_pull(box, branch="fix", files=None):
    made = pull(box, branch, files)
    box.control("job", sha=branch)
    return made


def check(box, sha, conclusion="success"):
    box.control("job", sha=sha, event="merge_group", conclusion=conclusion)


def place(box, number=1):
    """`MERGED`, `OPEN`, or the commit of the pull request's merge group."""
    found = read(box, f"pullRequest(number: {number}) {{ state mergeQueueEntry {{ headCommit {{ oid }} }} }}")
    return found["mergeQueueEntry"]["headCommit"]["oid"] if found["mergeQueueEntry"] else found["state"]


def test_an_entry_merges_once_its_groups_own_commit_has_passed(box):
    green_pull(box)
    with refused(405, "merge queue"):
        merge(box, 1)
    group = enqueue(box, 1)
    assert place(box) == group
    (ref,) = box.call("agent", "GET", "git/matching-refs/heads/gh-readonly-queue/main/pr-1-")
    assert ref["object"]["sha"] == group
    check(box, group)
    assert place(box) == "MERGED"
    assert box.call("agent", "GET", "branches/main")["commit"]["sha"] == group
    assert box.call("agent", "GET", "git/matching-refs/heads/gh-readonly-queue") == []


def test_joining_needs_a_writer_the_named_head_and_its_checks(box):
    pull(box)
    with refused(200, '"test" is expected'):
        enqueue(box, 1)
    box.control("job", sha="fix")
    with refused(200, "push access"):
        enqueue(box, 1, "outsider")
    with refused(200, "Expected head"):
        enqueue(box, 1, expectedHeadOid="1" * 40)
    enqueue(box, 1)
    with refused(200, "already in the queue"):
        enqueue(box, 1)


def test_a_check_that_reports_only_on_the_head_lets_the_entry_time_out(box):
    green_pull(box), enqueue(box, 1)
    box.control("clock", advance=600)
    assert place(box) == "OPEN"
    assert last_event(box, "RemovedFromMergeQueueEvent", "reason") == {"reason": "checks_timed_out"}


def test_an_entry_waits_for_the_one_before_and_is_rebuilt_when_that_fails(box):
    green_pull(box, "one"), green_pull(box, "two")
    first, second = enqueue(box, 1), enqueue(box, 2)
    check(box, second)
    assert place(box, 2) == second
    check(box, first, "failure")
    assert place(box, 1) == "OPEN"
    check(box, place(box, 2))
    assert place(box, 2) == "MERGED"
    assert [file["name"] for file in box.call("agent", "GET", "contents/src")] == ["two.py"]


def test_a_conflict_with_the_entry_before_removes_an_entry(box):
    green_pull(box, "one", {"a": "1"}), green_pull(box, "two", {"a": "2"})
    enqueue(box, 1), enqueue(box, 2)
    assert last_event(box, "RemovedFromMergeQueueEvent", "reason", 2) == {"reason": "merge_conflict"}


def test_an_entry_leaves_on_request_or_with_a_push(box):
    made = green_pull(box)
    enqueue(box, 1)
    box.graphql(
        "agent", f'mutation {{ dequeuePullRequest(input: {{id: "{made["node_id"]}"}}) {{ clientMutationId }} }}'
    )
    assert place(box) == "OPEN"
    group = enqueue(box, 1)
    commit(box, "fix", {"b": "1"})
    check(box, group)
    assert place(box) == "OPEN"


@pytest.mark.parametrize("first", [None, "failure"])
@pytest.mark.parametrize("last", ["success", "failure"])
def test_with_headgreen_the_last_group_decides_for_those_ahead(box, first, last):
    rules = [required("test"), {"type": "merge_queue", "parameters": QUEUE | {"grouping_strategy": "HEADGREEN"}}]
    box.call("owner", "PUT", f"rulesets/{box.call('owner', 'GET', 'rulesets')[0]['id']}", {"rules": rules})
    green_pull(box, "one"), green_pull(box, "two")
    groups = enqueue(box, 1), enqueue(box, 2)
    if first:
        check(box, groups[0], first)
    assert (place(box, 1), place(box, 2)) == groups
    check(box, groups[1], last)
    if last == "success":
        assert (place(box, 1), place(box, 2)) == ("MERGED", "MERGED")
    elif first:
        assert place(box, 1) == "OPEN"
        assert place(box, 2) not in ("OPEN", "MERGED", groups[1])
    else:
        assert (place(box, 1), place(box, 2)) == (groups[0], "OPEN")
