"""Whom to assign."""

import pytest
from msgspec.structs import replace

from supervisor.rules.waits.assigning import approver_to_assign
from tests.rules.worlds import CONFIG, comment, event, issue, world


@pytest.mark.parametrize(("left_at", "login"), [(99, "owner"), (100, None)])
def test_an_approver_who_took_themselves_off_stays_off_until_the_next_question(left_at, login):
    task = issue(events=(event("UNASSIGNED", "owner", left_at, "owner"),))
    assert approver_to_assign(world(task), task, 100) == login


@pytest.mark.parametrize(("authors", "login"), [((), None), (("agent",), None), (("agent", "guest"), "guest")])
def test_an_approver_who_cannot_write_is_assigned_only_where_they_have_commented(authors, login):
    task = issue(comments=tuple(comment(author) for author in authors))
    assert approver_to_assign(world(task, config=replace(CONFIG, approvers=("guest",))), task, 0) == login
