"""Which lines of Runs have their run: one of the issue's own, or one that was reused from an earlier study."""

from collections.abc import Sequence

from msgspec.structs import replace

from supervisor.model.forms import Form
from supervisor.model.records import State, Step
from supervisor.model.snapshot import Issue
from supervisor.rules.budget.steps import RecordedStep, entries, is_spent
from supervisor.rules.conclude.amendments import applied, reused_steps
from supervisor.rules.family import lineage, subtree
from supervisor.rules.publish.standing import breaches
from supervisor.rules.run_lines import unfilled
from supervisor.rules.supervision import supervised
from supervisor.rules.world import World, per_thread


@per_thread
def breaking(world: World, issue: Issue) -> list[RecordedStep]:
    """Its admitted runs that broke a Controlled line."""
    return [entry for entry in entries(world, issue) if is_spent(entry.step) and breaches(world, issue, entry.step)]


@per_thread
def off_spec(world: World, issue: Issue) -> frozenset[str]:
    """Its runs that succeeded but broke a Controlled line. They are in no mean, so their lines are still to be run."""
    form = supervised(world, issue)
    steps = (entry.step for entry in breaking(world, issue)) if form and form.runs else ()
    return frozenset(step.id for step in steps if step.state is State.SUCCEEDED)


def own_steps(world: World, issue: Issue) -> list[Step]:
    """Those that may stand for its lines."""
    broken = off_spec(world, issue)
    return [entry.step for entry in entries(world, issue) if entry.step.id not in broken]


@per_thread
def _shared_out(world: World, holder: Issue) -> dict[int, list[Step]]:
    """The runs that were reused on this issue. Each stands for one line, of the oldest issue under it that lacks it."""
    if not (reused := reused_steps(world, [holder])):
        return {}
    members = subtree(world, holder)
    excluded = {each.run for each in applied(world, members, [])[1].excluded}
    spare = {step.id: replace(step, stands_for="") for step in reused if step.state is State.SUCCEEDED}
    shares: dict[int, list[Step]] = {}
    for member in sorted(members, key=lambda each: each.number):
        form = supervised(world, member)
        own = (step for step in own_steps(world, member) if step.state is State.SUCCEEDED)
        lines = unfilled(form.runs, own) if form else []
        for step in list(spare.values()):
            left = unfilled(lines, [step])
            if len(left) < len(lines) and step.id not in excluded and not breaches(world, member, step):
                shares.setdefault(member.number, []).append(spare.pop(step.id))
                lines = left
    return shares


def reused_for(world: World, issue: Issue) -> list[Step]:
    """The reused runs that stand for lines of this issue."""
    shares = (_shared_out(world, holder).get(issue.number, ()) for holder in lineage(world, issue))
    return list({step.id: step for share in shares for step in share}.values())


def runs_not_in(world: World, issue: Issue, form: Form, *states: State) -> list[str]:
    """The Runs lines that have no run in one of these states. A line given twice needs two."""
    if not form.runs:
        return []
    lines: Sequence[str] = form.runs
    if State.SUCCEEDED in states and form is supervised(world, issue):
        lines, states = runs_left(world, issue), tuple(each for each in states if each is not State.SUCCEEDED)
    return _without(world, issue, lines, states) if states else list(lines)


@per_thread
def runs_left(world: World, issue: Issue) -> tuple[str, ...]:
    """The lines that have not succeeded. Other steps are matched with these alone, which in a large study are few."""
    form = supervised(world, issue)
    return tuple(_without(world, issue, form.runs, (State.SUCCEEDED,))) if form and form.runs else ()


def _without(world: World, issue: Issue, lines: Sequence[str], states: tuple[State, ...]) -> list[str]:
    steps = (*own_steps(world, issue), *reused_for(world, issue))
    return unfilled(lines, (step for step in steps if step.state in states))
