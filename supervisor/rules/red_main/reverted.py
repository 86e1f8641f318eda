"""What a `revert` that has taken effect means for the task and for the PR that undoes it."""

from supervisor.model.commands import Verb
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision
from supervisor.model.snapshot import Comment, Happened, Issue, Pull
from supervisor.rules.family import approvals
from supervisor.rules.roles import is_supervisor
from supervisor.rules.trust import records
from supervisor.rules.world import World

CLOSES_WITHIN = 60  # seconds from a merge to GitHub's closing of the issues that its commits name


def is_revert(world: World, pull: Pull) -> bool:
    """Whether the supervisor opened it on an approver's `revert`."""
    if not is_supervisor(world, pull.author, pull.at):
        return False
    return bool(pull.reverts) or any(each.choice == Verb.REVERT for _, each in records(world, pull, Decision))


def _last_revert(world: World, task: Issue) -> tuple[Comment, Decision] | None:
    given = [(c, d) for c, d in records(world, task, Decision) if d.choice == Verb.REVERT and d.target == task.number]
    return given[-1] if given else None


def reverted(world: World, task: Issue) -> Reason | None:
    """A revert takes away the task's approval, until a later `publish`."""
    last = _last_revert(world, task)
    if last is None or any(each.order > last[1].order for _, each, _ in approvals(world).get(task.number, ())):
        return None
    return Reason(Why.REVERTED, task.number, (str(last[1].reverts),))


def undoes(world: World, pull: Pull, task: Issue) -> bool:
    """Whether it is the revert that has reopened this task."""
    last = _last_revert(world, task)
    return last is not None and any(grant.pull == pull.number for grant in last[1].merges)


def _is_closed_by_its_revert(world: World, task: Issue) -> bool:
    """GitHub's revert quotes the title that it undoes, and GitHub then obeys a `Fix #1` in that title."""
    landed = (pull for pull in world.pulls.values() if pull.merged and task.number in pull.mentions)
    merges = [each.at for pull in landed if undoes(world, pull, task) for each in pull.happened(Happened.CLOSED)[-1:]]
    return any(0 <= each.at - at <= CLOSES_WITHIN for at in merges for each in task.happened(Happened.CLOSED)[-1:])


def is_to_be_reopened(world: World, task: Issue) -> bool:
    """Once: a person who closes it afterwards has dropped the work."""
    last = _last_revert(world, task)
    if task.open or last is None or not reverted(world, task):
        return False
    closings = task.happened(Happened.CLOSED)
    is_dropped = any(each.at > last[0].at and not is_supervisor(world, each.actor, each.at) for each in closings)
    reopened = len(task.happened(Happened.REOPENED)) - last[1].reopens
    return (reopened == 0 and not is_dropped) or (reopened <= 1 and _is_closed_by_its_revert(world, task))


def awaited_reverts(world: World, task: Issue) -> list[Reason]:
    """Work that began before the revert has landed would build on the change that is being taken out."""
    last = _last_revert(world, task)
    pulls = (world.pulls.get(grant.pull) for grant in last[1].merges) if last else ()
    return [Reason(Why.BLOCKED_BY, task.number, (str(pull.number),)) for pull in pulls if pull and pull.open]
