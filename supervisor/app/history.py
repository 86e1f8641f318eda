"""Reads an audit trail. It needs closed PRs too, which no gate reads."""

from collections.abc import Iterator

from supervisor.app.session import Session, issue_in, require_config
from supervisor.model.errors import SupervisorError
from supervisor.model.history import LogEntry
from supervisor.model.links import links
from supervisor.model.snapshot import Issue, Pull, Thread
from supervisor.rules.history import history
from supervisor.wording.reasons import spoken


def _with_closed_pulls(thread: Issue | Pull) -> Iterator[int]:
    yield from links(thread)
    if isinstance(thread, Issue):
        yield from (link.number for link in thread.pulls if not link.repo)


def read_history(session: Session, number: int) -> tuple[Thread, list[LogEntry]]:
    """The whole trail, or an error: one with gaps would be taken for whole."""
    snapshot = session.read(number, _with_closed_pulls)
    outlook = session.decide(snapshot)
    require_config(outlook)
    if outlook.doubts:
        raise SupervisorError(" ".join(map(spoken, outlook.doubts)))
    thread = snapshot.threads[number]
    if isinstance(thread, Issue) and not any(comment.record for comment in thread.comments):
        issue_in(outlook, number)
    return thread, session.apply(snapshot, lambda world: history(world, thread))
