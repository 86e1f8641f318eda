"""What is said while the default branch is red."""

import pytest

from supervisor.model.reasons import Reason, Why
from supervisor.wording.reasons import sentence


@pytest.mark.parametrize(
    ("why", "checks", "said"),
    [
        (Why.MAIN_RED, ["Mac"], "`Mac` has failed since"),
        (Why.MAIN_RED, ["Mac", "Windows"], "`Mac`, `Windows` have failed since"),
        (Why.MAIN_RERUN, ["Mac"], "`Mac` runs again"),
        (Why.MAIN_RERUN, ["Mac", "Windows"], "`Mac`, `Windows` run again"),
    ],
)
def test_the_verb_agrees_with_the_number_of_checks(why, checks, said):
    assert said in sentence(Reason(why, items=("main", *checks, "4f2a9c1")))
