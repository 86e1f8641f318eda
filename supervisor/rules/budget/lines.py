"""Whether a line of Runs is still free, when any number of launchers want it."""

from collections.abc import Iterable

from msgspec import Struct

from supervisor.model.records import State, Step
from supervisor.model.snapshot import Issue
from supervisor.rules.budget.filled import own_steps, runs_left
from supervisor.rules.budget.gate import reserved_ahead
from supervisor.rules.run_lines import unfilled
from supervisor.rules.world import World


class LineWanted(Struct, frozen=True):
    text: str
    retried: frozenset[str]  # the runs that had failed or been lost before this launcher began

    def is_filled_by(self, step: Step) -> bool:
        """A run that fails beside this launcher has had its go. Only a launcher that starts later tries it again."""
        never_ran = step.state in (State.RESERVED, State.REFUSED) or (step.state.final and step.start is None)
        has_had_its_go = not never_ran and step.id not in self.retried
        return step.state in (State.RUNNING, State.SUCCEEDED) or has_had_its_go

    def also_filled_by(self, steps: Iterable[Step]) -> list[Step]:
        """The steps that fill a line without having succeeded, so that it is still among the runs left."""
        succeeded = State.SUCCEEDED
        return [step for step in steps if step.state is not succeeded and self.is_filled_by(step)]


def is_taken(world: World, issue: Issue, step: Step, line: LineWanted, place: float) -> bool:
    """Whether others have run the step's line, or reserved it before `place`, or the issue lists it no more."""
    others = [*line.also_filled_by(own_steps(world, issue)), *reserved_ahead(world, issue, step, place)]
    return line.text not in unfilled(runs_left(world, issue), others)
