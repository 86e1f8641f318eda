"""What the way of merging means for a PR's commits, and for its branch afterwards."""

from supervisor.model.reasons import Reason, Why
from supervisor.model.snapshot import Happened, Pull
from supervisor.model.work import branch_of
from supervisor.rules.family import closed_by
from supervisor.rules.red_main.reverted import undoes
from supervisor.rules.roles import is_supervisor
from supervisor.rules.supervision import supervised
from supervisor.rules.world import World

DELETED_WITHIN = 24 * 3600  # after that, a branch that a rule protects is tried no more


def closed_by_commits(world: World, pull: Pull) -> list[Reason]:
    """Only our own squash leaves the commits' messages behind. Otherwise GitHub obeys their closing keywords."""
    if world.config.merge_method == "squash" and not pull.queued:
        return []
    others = (world.issues[n] for n in pull.mentions if n in world.issues and n not in pull.closes)
    at_risk = (issue for issue in others if issue.open and supervised(world, issue))
    numbers = tuple(str(issue.number) for issue in at_risk if not undoes(world, pull, issue))
    return [Reason(Why.COMMITS_CLOSE, pull.number, numbers)] if numbers else []


def forbidden_method(world: World, pull: Pull) -> list[Reason]:
    """GitHub's merge queue has a method of its own."""
    method = world.config.merge_method
    if pull.queued or method in world.repo.merge_methods:
        return []
    return [Reason(Why.NO_SQUASH if method == "squash" else Why.METHOD_FORBIDDEN, pull.number, (method,))]


def is_own_branch(world: World, pull: Pull) -> bool:
    """Whether the loop or the supervisor made it for this PR."""
    is_ours = is_supervisor(world, pull.author, pull.at) and pull.branch.startswith("revert-")
    return pull.fork is None and (is_ours or pull.branch in map(branch_of, pull.closes))


def leaves_spent_branch(world: World, pull: Pull) -> bool:
    """Whether it is merged, and its own branch holds nothing more. An open task may use that branch again."""
    return (
        pull.merged
        and pull.branch_tip == pull.head
        and is_own_branch(world, pull)
        and not any(task.open for task in closed_by(world, pull))
        and not pull.happened(Happened.BRANCH_RESTORED)
        and any(world.now - event.at < DELETED_WITHIN for event in pull.happened(Happened.CLOSED))
    )
