"""The pre-push check. A push in the middle of a turn would otherwise get ahead of the turn's gate."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator

from supervisor.model.errors import Refused, SupervisorError
from supervisor.model.policy import CommitStage, CommittedRules, Judge, Policy, Shell, Stage, StageVerdict
from supervisor.model.policy import PolicyStatus as Status
from supervisor.system.git import Worktree
from supervisor.turn_end import messages as gates
from supervisor.turn_end import policy_messages as say
from supervisor.turn_end.committed import committed_rules
from supervisor.turn_end.gate import run_stages
from supervisor.turn_end.policies import refresh
from supervisor.turn_end.store import Store
from supervisor.turn_end.workplace import Workplace

BLOCKED_COUNTS_FOR = 24 * 3600
# What a fresh checkout lacks, and a check cannot run without.
INSTALLED = (".venv", "venv", "node_modules", "vendor")


def check_push(worktree: Worktree, refs: str) -> None:
    """Raise Refused unless each branch in git's pre-push input passes the checks that cover this working tree."""
    updates = [line.split() for line in refs.splitlines() if line.strip()]
    if any(len(update) < 4 for update in updates):
        raise SupervisorError(say.NOT_PRE_PUSH)
    pushed = {new: old for *_, new, ref, old in updates if new.strip("0") and ref.startswith("refs/heads/")}
    if not pushed:
        return
    store, rules = Store(worktree.common), committed_rules(worktree)
    refresh(store)
    policies = _in_force([policy for policy in store.policies(finished=True) if policy.worktree == worktree.root])
    reasons = list(store.problems.values())
    reasons += [say.push_is_held(one) for one in policies if any(_skips_ack(worktree, one, sha) for sha in pushed)]
    stages = [
        *rules.steps,
        *(stage for one in policies if one.status is not Status.AWAITING_ACK for stage in one.steps),
    ]
    if rules.problem:
        reasons.append(gates.broken_config(rules))
    elif checks := list(dict.fromkeys(filter(_only_checks, stages))):
        reasons += filter(None, (_failure(worktree, rules, checks, new, old) for new, old in pushed.items()))
    if reasons:
        reasons += [say.blocked_counts(one) for one in policies if one.status is Status.BLOCKED]
        raise Refused(say.push_refused(reasons))


def _in_force(policies: list[Policy]) -> list[Policy]:
    """The open policies, and the last one attached if a gate of it has just left it blocked."""
    failed = [
        policy
        for policy in [policy for policy in policies if not policy.standing][-1:]
        if policy.status is Status.BLOCKED and policy.speaker
        if time.time() - policy.updated < BLOCKED_COUNTS_FOR
    ]
    return [*(policy for policy in policies if not policy.status.finished), *failed]


def _only_checks(stage: Stage) -> bool:
    return isinstance(stage, Judge) or (isinstance(stage, Shell) and not stage.fix)


def _skips_ack(worktree: Worktree, policy: Policy, sha: str) -> bool:
    """Whether the commit holds changes that are to wait for this policy's ack."""
    stage = policy.steps[-1]
    if policy.status.finished or not (isinstance(stage, CommitStage) and stage.ack):
        return False
    since = (policy.held and policy.held.parent) or policy.base
    unrelated = worktree.attempt("merge-base", "--is-ancestor", since, sha).code == 1
    return not unrelated and bool(worktree.changed(since, sha, *stage.paths))


def _failure(worktree: Worktree, rules: CommittedRules, checks: list[Stage], new: str, old: str) -> str:
    bases = (worktree.attempt("merge-base", other, new).output.strip() for other in (old, rules.branch))
    base = (
        next((base for base in bases if base and base != new), "")
        or worktree.resolve(f"{new}^")
        or worktree.git("mktree")
    )
    with _checkout(worktree, new) as checkout:
        place = Workplace(worktree=checkout, allowed=rules.allowed, not_allowed=gates.how_to_allow(rules), base=base)
        gate = run_stages(checks, place)
    return "" if gate.verdict is StageVerdict.PASS else say.push_fails(new, gate.feedback, checkout != worktree)


@contextlib.contextmanager
def _checkout(worktree: Worktree, sha: str) -> Iterator[Worktree]:
    """A working tree whose files are the commit's: this one if it can be, since an uncommitted fix must not count."""
    if worktree.resolve(f"{sha}^{{tree}}") == worktree.snapshot() and not worktree.overlooked():
        yield worktree
        return
    with tempfile.TemporaryDirectory(prefix="supervisor-push-") as scratch:
        root = os.path.join(scratch, os.path.basename(worktree.root))
        worktree.git("-c", "core.hooksPath=/dev/null", "worktree", "add", "--quiet", "--detach", root, sha)
        try:
            for path in worktree.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
                if os.path.basename(path := path.rstrip("/")) in INSTALLED:
                    with contextlib.suppress(OSError):
                        os.symlink(os.path.join(worktree.root, path), os.path.join(root, path))
            yield Worktree.at(root)
        finally:
            worktree.attempt("worktree", "remove", "--force", root)
