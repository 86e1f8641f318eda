"""Reading and writing the notes on an issue or PR."""

from supervisor.app.session import Session, issue_in, require_config
from supervisor.app.situations import in_world
from supervisor.github import writer
from supervisor.model.errors import Refused
from supervisor.model.reasons import Reason
from supervisor.model.work import Memo
from supervisor.rules.notes import memos, notes
from supervisor.rules.roles import has_role
from supervisor.wording.notes import REFUSED_MERGE, memo_comment, refused_merge_comment


def read_notes(session: Session, number: int) -> list[Memo]:
    outlook = session.look(number)
    require_config(outlook)
    issue = issue_in(outlook, number).issue
    return in_world(session, outlook, lambda world: memos(world, issue))


def write_note(session: Session, number: int, name: str, text: str) -> str:
    """Returns the note's address. One's own note of that name is edited, since a new comment would notify people."""
    body = memo_comment(name, text)
    outlook = session.look(number)
    require_config(outlook)
    issue, me = issue_in(outlook, number).issue, outlook.repo.viewer
    counts, found = in_world(session, outlook, lambda world: (has_role(world, me), memos(world, issue)))
    if not counts:
        raise Refused(f"{me} is neither an agent nor a writer here, so its note would not count.")
    for memo in found:
        if memo.name == name and memo.comment.author == me:
            if memo.comment.body != body:
                writer.edit_comment(session.github, memo.comment.id, body)
            return memo.comment.url
    return writer.post_comment(session.github, number, body).url


def note_refused_merge(session: Session, refusal: Reason, head: str) -> None:
    """Only the agent learns that GitHub has refused it, so it tells the sweep. A person's `merge` is the sweep's."""
    outlook = session.look(refusal.number)
    report, me = outlook.pulls[refusal.number], outlook.repo.viewer
    counts, found = in_world(session, outlook, lambda w: (has_role(w, me), notes(w, report.pull, REFUSED_MERGE)))
    if not (counts and report.authorised and report.grant is None and report.pull.head == head):
        return
    body = refused_merge_comment(refusal, head, session.github.now())
    if own := [comment for comment, _ in found if comment.author == me]:
        writer.edit_comment(session.github, own[-1].id, body)
    else:
        writer.post_comment(session.github, refusal.number, body)
