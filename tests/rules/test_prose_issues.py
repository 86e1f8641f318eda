"""The hint for a task that has no fields."""

import math

import pytest

from supervisor.model.facts import ConfiguredAt
from tests.rules.posted import seen
from tests.rules.worlds import issue


@pytest.mark.parametrize(("configured", "hints"), [(20, 1), (21, 0), (math.inf, 0)])
def test_an_issue_from_the_second_of_the_config_is_not_older_than_it(configured, hints):
    found = seen(issue(body="The parser is slow.", at=20), facts={ConfiguredAt(""): configured})
    assert len(found.announcements) == hints
