"""Agent sessions: which policies cover them, and what their coming and going does to those. Call under the lock."""

import os
import time

from msgspec.structs import replace

from supervisor.agents.hooks import HookCall
from supervisor.model.policy import AgentSession, Policy, PolicyStatus
from supervisor.system.git import Worktree
from supervisor.turn_end import engine
from supervisor.turn_end import messages as say
from supervisor.turn_end.store import Store

KEPT_FOR = 30 * 24 * 3600
STANDING_KEPT = 100


def covers(policy: Policy, session: AgentSession) -> bool:
    return session.id in policy.sessions if policy.sessions else policy.worktree == session.worktree


def policies_of(store: Store, session: AgentSession) -> list[Policy]:
    return [policy for policy in store.policies() if covers(policy, session)]


def apply(store: Store, policy: Policy, event: engine.Event) -> Policy:
    after = engine.advance(policy, event)
    return policy if after == policy else store.save(after)


def seen(store: Store, call: HookCall, worktree: Worktree) -> AgentSession:
    """The session that is calling, not yet saved. One that had ended has been resumed."""
    now = time.time()
    session = store.session(call.session) or AgentSession(id=call.session, host="", worktree="", first_seen=now)
    return replace(
        session,
        host=call.host.name,
        worktree=worktree.root,
        last_seen=now,
        ended=False,
        transcript=call.transcript or session.transcript,
        known=session.known if session.worktree == worktree.root else "",
        process=None if session.ended else session.process,
    )


def end_session(store: Store, session: AgentSession) -> None:
    store.save_session(replace(session, ended=True, working=False, turn_start=None))
    for policy in policies_of(store, session):
        apply(store, policy, departure(store, policy, session.id))


def departure(store: Store, policy: Policy, session: str) -> engine.SessionEnded:
    others = [other for other in store.sessions() if other.id != session and covers(policy, other) and not other.ended]
    return engine.SessionEnded(session, bool(others))


def notice_deaths(store: Store) -> None:
    """Account for the hosts and hooks that were killed, and so could not tell us."""
    for policy in store.policies():
        if policy.status is PolicyStatus.GATING and (claim := store.claim(policy.id)) is not None:
            claim.release()
            apply(store, policy, engine.Halted(say.GATE_DIED))
    for session in store.sessions():
        if not session.ended and session.process and _is_gone(*session.process):
            end_session(store, session)


def host_process(host: str) -> tuple[str, int, float] | None:
    """The nearest ancestor that is the host, by its name or that of its script."""
    import psutil

    try:
        for parent in psutil.Process().parents()[:4]:
            if any(os.path.basename(word).lower().startswith(host) for word in parent.cmdline()[:2]):
                return os.uname().nodename, parent.pid, parent.create_time()
    except psutil.Error:
        pass
    return None


def _is_gone(machine: str, pid: int, started: float) -> bool:
    import psutil

    if machine != os.uname().nodename:
        return False
    try:
        process = psutil.Process(pid)
        # A start time shifts when the clock is set, so only a wide gap shows that the id was used again.
        return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - started) > 3600
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def forget_old(store: Store) -> None:
    """Every turn leaves a standing policy and its logs behind. Attached policies stay, and lose only old logs."""
    import shutil

    long_ago = time.time() - KEPT_FOR
    finished = [policy for policy in store.policies(finished=True) if policy.status.finished]
    for policy in [policy for policy in finished if policy.standing][:-STANDING_KEPT]:
        os.unlink(store.policy_paths(policy.id)[1])
        shutil.rmtree(store.path("logs", policy.id), ignore_errors=True)
    for folder, _, names in os.walk(store.path("logs")):
        for path in (os.path.join(folder, name) for name in names):
            if os.path.getmtime(path) < long_ago:
                os.unlink(path)
    for session in store.sessions():
        if session.last_seen < long_ago:
            end_session(store, session)
            os.unlink(store.session_path(session.id))
