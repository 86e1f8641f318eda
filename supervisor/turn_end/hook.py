"""What an agent host calls. It always answers with one JSON object, since a host takes anything else as a pass."""

import json
import os
import sys
import time

from msgspec.structs import replace

from supervisor.agents import transcripts
from supervisor.agents.hooks import HookCall, answer, read_call
from supervisor.agents.protocol import HOOKS_OFF, Host, Moment
from supervisor.agents.registry import HOSTS
from supervisor.agents.settings import hook_state, hook_timeout
from supervisor.model.errors import SupervisorError
from supervisor.system.git import Worktree
from supervisor.turn_end import engine, sessions
from supervisor.turn_end import messages as say
from supervisor.turn_end.committed import committed_rules
from supervisor.turn_end.store import Store
from supervisor.turn_end.turn import TurnEnding, with_standing
from supervisor.turn_end.unseen import unseen_state

PROJECT_VARIABLES = [host.project_variable for host in HOSTS.values() if host.project_variable]


def serve(name: str) -> None:
    """Read a host's event from standard input, and print the answer."""
    host, started = HOSTS[name], time.monotonic()
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        send_back, notice = ("", "") if HOOKS_OFF.items() <= os.environ.items() else _respond(host, data, started)
    except Exception as error:
        send_back, notice = "", say.hook_failed(str(error) if isinstance(error, SupervisorError) else repr(error))
    if notice and not host.shows_notices:
        print(notice, file=sys.stderr)
    print(json.dumps(answer(host, send_back, notice)), flush=True)


def _respond(host: Host, data: bytes, started: float) -> tuple[str, str]:
    """What sends the agent back, and what the person is told."""
    call = read_call(host, _payload(data))
    if (call.moment is Moment.OTHER and not call.usage) or not (worktree := _worktree(call)):
        return "", ""
    if call.host is not host and hook_timeout(call.host, worktree.root):
        return "", ""  # its own hook is answering the same event
    store = Store(worktree.common)
    match call.moment:
        case Moment.TURN_END:
            allowed = hook_timeout(host, worktree.root) or call.host.default_timeout
            return TurnEnding(call, worktree, store, started, allowed).end()
        case Moment.TURN_START:
            _start_turn(call, worktree, store)
        case Moment.SESSION_START:
            _start_session(call, worktree, store)
        case Moment.SESSION_END:
            _record_rest(call, worktree, store, has_ended=True)
        case Moment.OTHER:  # a turn that was aborted, and that used tokens
            _record_rest(call, worktree, store, has_ended=False)
        case Moment.SETTINGS_CHANGE:
            return _guard_settings(call, worktree, store), ""
    return "", ""


def _payload(data: bytes) -> dict[str, object]:
    try:
        payload = json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
        # Half of an emoji is valid JSON, but cannot be stored.
        payload = json.loads(json.dumps(payload, ensure_ascii=False).encode(errors="replace"))
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise SupervisorError(say.NO_EVENT)
    return payload


def _worktree(call: HookCall) -> Worktree | None:
    """Where the session works. An agent that has wandered into another repository is still gated in its own."""
    here = next(filter(None, map(Worktree.find, call.directories or (os.getcwd(),))), None)
    project = next(filter(None, map(os.environ.get, PROJECT_VARIABLES)), "")
    home = Worktree.find(project) if project and (here is None or project != here.root) else None
    strayed = here and home and home.common != here.common and Store(home.common).session(call.session)
    return home if strayed else here or home


def _start_session(call: HookCall, worktree: Worktree, store: Store) -> None:
    process, head = sessions.host_process(call.host.name), worktree.resolve("HEAD")
    with store.locked():
        session = sessions.seen(store, call, worktree)
        hooks = hook_state(call.host, worktree.root)
        store.save_session(replace(session, process=process, hooks=hooks, known=session.known or head))
        sessions.forget_old(store)


def _start_turn(call: HookCall, worktree: Worktree, store: Store) -> None:
    rules = committed_rules(worktree)
    files, unseen = (worktree.snapshot(), unseen_state(worktree)) if rules.steps else ("", "")
    with store.locked():
        session = sessions.seen(store, call, worktree)
        policies = sessions.policies_of(store, session)
        # Tokens that arrived after the last record belong in the next one.
        if not any(policy.id == session.billed for policy in policies):
            billed = next((policy.id for policy in policies if policy.issue), "")
            session = replace(session, marks=transcripts.sizes(session.host, session.transcript), billed=billed)
        if not policies:  # with nothing running, the settings are the person's to change
            session = replace(session, hooks=hook_state(call.host, worktree.root))
        for policy in policies:
            sessions.apply(store, policy, engine.TurnStarted(session.id))
        if not session.turn_files:
            session = replace(session, turn_files=files, turn_unseen=unseen)
        if not session.baseline:
            session = replace(session, baseline_unseen=unseen)
        session = replace(session, working=True, turn_start=time.time())
        store.save_session(with_standing(store, session, rules, lambda: files))


def _record_rest(call: HookCall, worktree: Worktree, store: Store, has_ended: bool) -> None:
    with store.locked():
        session = sessions.seen(store, call, worktree)
        policies = [policy for policy in sessions.policies_of(store, session) if policy.issue]
        if has_ended:
            sessions.end_session(store, session)
    if policies or session.billed:
        from supervisor.turn_end import issue

        issue.record_last_turn(store, session, policies, committed_rules(worktree).prices, call.usage)


def _guard_settings(call: HookCall, worktree: Worktree, store: Store) -> str:
    """A host may reload its settings as they are edited. Refuse an edit that would unhook a running policy."""
    session = store.session(call.session)
    if not session or not session.hooks or hook_state(call.host, worktree.root) == session.hooks:
        return ""
    running = [policy.id for policy in sessions.policies_of(store, session) if policy.status in engine.WAITING]
    return say.settings_held(running) if running else ""
