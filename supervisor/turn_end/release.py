"""Makes a held commit once it has been acked, at the terminal or on the issue."""

from supervisor.model.errors import Refused
from supervisor.model.policy import CommitStage, Policy
from supervisor.model.policy import PolicyStatus as Status
from supervisor.system.git import Worktree
from supervisor.turn_end import engine, sessions
from supervisor.turn_end import messages as gates
from supervisor.turn_end import policy_messages as say
from supervisor.turn_end.commit import GIT_COMMIT, commit_held
from supervisor.turn_end.committed import committed_rules
from supervisor.turn_end.shell import is_allowed
from supervisor.turn_end.store import Store


def release(store: Store, id: str) -> Policy:
    """Make the held commit. Raises Refused, and goes on holding it, if anything has changed since it passed."""
    with store.locked():
        policy = holding(store, id)
        worktree, stage = Worktree.at(policy.worktree), policy.steps[-1]
        assert isinstance(stage, CommitStage) and policy.held
        rules = committed_rules(worktree)
        if not is_allowed(GIT_COMMIT, rules.allowed):
            raise Refused(gates.not_allowed(GIT_COMMIT, gates.how_to_allow(rules)))
        return sessions.apply(store, policy, engine.Committed(commit_held(stage, policy.held, worktree)))


def holding(store: Store, id: str) -> Policy:
    policy = store.policy(id)
    if policy.status is not Status.AWAITING_ACK:
        raise Refused(say.holds_nothing(policy))
    return policy
