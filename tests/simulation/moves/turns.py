"""Agents' turns under limits of time and tokens, in plans within plans."""

from msgspec.structs import replace

from supervisor.app import spending
from supervisor.model.amounts import Amounts
from supervisor.model.errors import Refused
from supervisor.model.records import State, Step
from supervisor.model.work import Claimant
from supervisor.parsing.records import with_record
from supervisor.wording.notes import claim_note
from tests.simulation.moves.dice import BUDGETS, Pass, move, publish_now, some_issue, view_now
from tests.simulation.oracle import turns
from tests.simulation.oracle.history import AGENT, NEVER, OWNER, Terms

TOKENS = (3000, 5000, 8000, NEVER)
SECONDS = (1800, 3600, NEVER)
MACHINE = 9  # none of the launchers'


def _top(issue):
    return _top(issue.parent.now) if issue.parent.now else issue


@move
def nest(a, d):
    """The owner puts some work, with all that it is under, into a new plan with limits of its own."""
    top = _top(some_issue(a, d))
    if top.kind == "run" or sum(each.kind == "plan" for each in a.history.issues.values()) >= 3:
        raise Pass
    hours = d.choice((*BUDGETS, NEVER)) if top.kind != "code" else NEVER
    plan = a.open_issue(
        OWNER, "plan", Terms("All of it", budget=hours, tokens=d.choice(TOKENS), seconds=d.choice(SECONDS))
    )
    a.move(OWNER, top, plan)
    a.counts["nested parents"] += any(each.parent.now is top for each in a.history.issues.values())
    publish_now(a, plan)


@move
def edit_limits(a, d):
    issue = some_issue(a, d, "code", "plan")
    a.edit(d.choice((OWNER, AGENT)), issue, tokens=d.choice((*TOKENS, 90_000)), seconds=d.choice(SECONDS))


@move
def take_turns(a, d):
    task = some_issue(a, d, "code")
    if not view_now(a).published(task):
        publish_now(a, task)
    for _ in range(d.choice((1, 2, 4))):
        _take_turn(a, d, task)


def _take_turn(a, d, task):
    estimate = {"tokens": d.choice((1000, 2000)), "seconds": d.choice((600, 1200))}
    step, held = Step(f"t{next(a.serial)}", State.RESERVED, turn=True, estimate=Amounts(**estimate)), None
    with a.process(AGENT, f"starts the turn {step.id} on #{task.number}, {estimate}", MACHINE) as running:
        held = spending.reserve(running.session, task.number, step)
        turns.check_start(a.history, running.process, task, estimate)
        a.counts["turn started"] += 1
    for reason in running.error.reasons if isinstance(running.error, Refused) else ():
        if reason.shortfall:
            a.counts[f"turn refused for {reason.shortfall.unit}"] += 1
    if held is None:
        raise Pass
    share = d.choice((0.5, 1, 1.3))
    a.wait(share * estimate["seconds"])
    ended = replace(held.step, state=State.SUCCEEDED, end=a.history.second, tokens=share * estimate["tokens"])
    with a.process(AGENT, f"ends the turn {step.id}", MACHINE) as running:
        spending.settle(running.session, held, ended)
    a.history.turns[step.id] = a.history.next_turn()


@move
def claim_and_die(a, d):
    task = some_issue(a, d, "code")
    after = max((each.id for each in a.history.on(task.number) if each.is_claim), default=0)
    a.comment(AGENT, task, with_record(*claim_note(Claimant("clone", after, f"w{next(a.serial)}"), 0)), is_claim=True)
