"""Which lines of Runs are still free."""

from hypothesis import given
from hypothesis import strategies as st

from supervisor.model.records import State, Step
from supervisor.rules.run_lines import unfilled

LINES = st.sampled_from(["a", "b", "--gpus 1 -- a", "--gpus 2 -- a"])
STEPS = st.builds(Step, st.just("id"), st.just(State.RUNNING), name=LINES, gpus=st.sampled_from([None, 1, 2, 4]))


@given(st.lists(LINES), st.lists(STEPS), st.lists(STEPS))
def test_matching_later_steps_with_the_lines_left_is_the_same_as_matching_all_at_once(lines, succeeded, later):
    """Launchers rely on it to look only at the few lines that have not succeeded."""
    assert unfilled(unfilled(lines, succeeded), later) == unfilled(lines, succeeded + later)
