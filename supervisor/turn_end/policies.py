"""What a person does to policies: attach, look, wait, ack and cancel."""

import os
import time
from collections.abc import Sequence

from msgspec.structs import replace

from supervisor.agents.registry import HOSTS
from supervisor.agents.settings import hook_state
from supervisor.model.errors import Refused, Unreadable
from supervisor.model.policy import CommitStage, CommittedRules, Policy, Shell
from supervisor.system.git import Worktree
from supervisor.turn_end import engine, sessions
from supervisor.turn_end import messages as gates
from supervisor.turn_end import policy_messages as say
from supervisor.turn_end.commit import GIT_COMMIT
from supervisor.turn_end.committed import committed_rules
from supervisor.turn_end.release import holding, release
from supervisor.turn_end.shell import is_allowed
from supervisor.turn_end.store import Store
from supervisor.turn_end.turn import new_id

POLL = 0.2


def attach(worktree: Worktree, wanted: Policy) -> Policy:
    """Start a policy. One that could never pass is blocked at once, so that nobody waits for a turn to learn that."""
    store, rules = Store(worktree.common), committed_rules(worktree)
    commit = next((stage for stage in wanted.steps if isinstance(stage, CommitStage)), None)
    if commit and rules.ack_on_issue and not (commit.ack and wanted.issue):
        raise Refused(say.ACK_NEEDS_ISSUE)
    known = store.session(wanted.sessions[0]) if wanted.follows else None
    worktree = (known and Worktree.find(known.worktree)) or worktree
    policy = replace(
        wanted,
        id=new_id(),
        steps=engine.in_order(wanted.steps),
        worktree=worktree.root,
        ack_on_issue=rules.ack_on_issue,
        created=time.time(),
        base=worktree.head_or_empty(),
        baseline=worktree.snapshot(),
        hooks={name: state for name, host in HOSTS.items() if (state := hook_state(host, worktree.root))},
    )
    if forbidden := _forbidden(policy, rules):
        policy = engine.advance(policy, engine.Halted(" ".join([*forbidden, gates.how_to_allow(rules)])))
    with store.locked():
        sessions.notice_deaths(store)
        return store.save(policy)


def _forbidden(policy: Policy, rules: CommittedRules) -> list[str]:
    commands = [stage.argv for stage in policy.steps if isinstance(stage, Shell)]
    commands += [GIT_COMMIT for stage in policy.steps if isinstance(stage, CommitStage)]
    commands += [policy.notify] if policy.notify else []
    return [gates.not_allowed(argv) for argv in commands if not is_allowed(argv, rules.allowed)]


def refresh(store: Store) -> None:
    if os.path.isdir(store.directory):
        with store.locked():
            sessions.notice_deaths(store)


def look(store: Store, id: str) -> tuple[Policy, Sequence[str]]:
    """A policy as it is now, after any ack on its issue, and what went wrong in finding that out."""
    refresh(store)
    policy = store.policy(id)
    if not policy.issue:
        return policy, []
    from supervisor.turn_end import issue, issue_ack

    unsent = issue.send_outbox(store)
    policy, problem = issue_ack.catch_up(store, policy)
    return policy, list(filter(None, [unsent, problem]))


def wait(store: Store, id: str, timeout: float) -> tuple[Policy, Sequence[str]]:
    """The policy once it has finished or awaits an ack, or when the time is up."""
    deadline = time.monotonic() + timeout
    while not store.policy(id).is_settled and time.monotonic() < deadline:
        time.sleep(min(POLL, timeout))
        refresh(store)
    return look(store, id)


def concerns(store: Store, policy: Policy, session: str) -> bool:
    """Whether the policy names the session, has gated it, or will."""
    known = store.session(session)
    will = known is not None and not policy.status.finished and sessions.covers(policy, known)
    return will or session in (*policy.sessions, *policy.idle, policy.speaker)


def cancel(store: Store, id: str) -> Policy | None:
    """The policy afterwards, or None where its file could not be read and was put aside as it is."""
    with store.locked():
        try:
            return sessions.apply(store, store.policy(id), engine.Cancelled())
        except Unreadable:
            open_path, finished_path = store.policy_paths(id)
            if os.path.exists(open_path):
                os.makedirs(os.path.dirname(finished_path), exist_ok=True)
                os.replace(open_path, finished_path)
            return None


def reject(store: Store, id: str) -> Policy:
    with store.locked():
        return sessions.apply(store, holding(store, id), engine.Cancelled(gates.REJECTED))


def approve(store: Store, id: str) -> Policy:
    """A person's ack at the terminal. Where only the issue's counts, this looks for that one."""
    policy = holding(store, id)
    rules = committed_rules(Worktree.at(policy.worktree))
    if not (policy.ack_on_issue or rules.ack_on_issue):
        return release(store, id)
    if not policy.issue:
        raise Refused(say.ACK_NEEDS_ISSUE)
    from supervisor.turn_end import issue_ack

    issue_ack.require(store, policy)
    return release(store, id)
