"""The writes that a sweep can make, and how each changes a snapshot."""

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.config import MergeMethod
from supervisor.model.snapshot import Comment, Event, Happened, Issue, Pull, QueueEntry, Snapshot, Status
from supervisor.parsing.commands import parse_comment
from supervisor.parsing.escape import one_line
from supervisor.parsing.records import read_record, visible
from supervisor.wording.escape import unescape


class Effect(Struct, frozen=True):
    number: int


class Post(Effect, frozen=True):
    body: str


class Edit(Effect, frozen=True):
    comment: int
    body: str


class Delete(Effect, frozen=True):
    """A publish request that has moved to a parent."""

    comment: int


class SetLabel(Effect, frozen=True):
    name: str
    on: bool


class SetOpen(Effect, frozen=True):
    open: bool


class Assign(Effect, frozen=True):
    login: str


class SetStatus(Effect, frozen=True):
    sha: str
    status: Status


class Merge(Effect, frozen=True):
    head: str
    method: MergeMethod
    title: str
    message: str
    refusal_key: str  # of the notice to post if GitHub refuses


class DeleteBranch(Effect, frozen=True):
    branch: str


class Update(Effect, frozen=True):
    """Merge the default branch into a PR."""

    head: str


class Enqueue(Effect, frozen=True):
    """Add a PR to GitHub's merge queue."""

    head: str
    refusal_key: str


class Dequeue(Effect, frozen=True):
    pass


class SetGroupStatus(Effect, frozen=True):
    """The gate's status on the commit of a PR's merge group."""

    sha: str
    status: Status


class OpenAlarm(Effect, frozen=True):
    """The issue about a red default branch."""


class OpenRevert(Effect, frozen=True):
    """`key` is that of the command, and `by` is who gave it."""

    key: str
    by: str


def describe(effect: Effect) -> str:
    """For the log: what is done, in a line."""
    match effect:
        case Post(body=body) | Edit(body=body):
            first = one_line(unescape(visible(body).partition("\n")[0].replace("**", "")), 160)
            kind = type(read_record(body)).__name__.lower()
            return f"{'post' if isinstance(effect, Post) else 'update'} {kind}: {first}"
        case Delete():
            return "delete question: its parent's request lists it"
        case SetLabel(name=name, on=on):
            return f"{'add' if on else 'remove'} label {name}"
        case SetOpen():
            return "reopen" if effect.open else "close"
        case Assign(login=login):
            return f"assign to {login}"
        case SetStatus(status=status):
            return f"set status {status.state}: {status.description}"
        case Update(head=head):
            return f"bring {head[:7]} up to date"
        case Merge(head=head):
            return f"merge {head[:7]}"
        case DeleteBranch(branch=branch):
            return f"delete branch {branch}"
        case Enqueue(head=head):
            return f"add {head[:7]} to the merge queue"
        case Dequeue():
            return "take it out of the merge queue"
        case SetGroupStatus(status=status):
            return f"set status {status.state} on its merge group: {status.description}"
        case OpenAlarm():
            return "open an issue about the red default branch"
        case OpenRevert(number):
            return f"open the PR that reverts #{number}"
    raise TypeError(effect)


def after(snapshot: Snapshot, effect: Effect, at: float, posted: Comment | None = None) -> Snapshot:
    """The snapshot as GitHub would give it once the effect is made, which saves reading it again."""
    me, thread = snapshot.repo.viewer, snapshot.threads[effect.number]
    changed: list[Issue | Pull] = []
    match effect:
        case Post(number, body):
            newest = max((each.id for t in snapshot.threads.values() for each in t.comments[-1:]), default=0)
            made = Comment(
                newest + 1, number, me, at, body, thread.url, None, "", read_record(body), parse_comment(body)
            )
            changed = [replace(thread, comments=(*thread.comments, posted or made))]
        case Edit(_, comment, body):
            edit = {
                "body": body,
                "edited_at": at,
                "editor": me,
                "record": read_record(body),
                "parsed": parse_comment(body),
            }
            comments = tuple(replace(each, **edit) if each.id == comment else each for each in thread.comments)
            changed = [replace(thread, comments=comments)]
        case Delete(_, comment):
            changed = [replace(thread, comments=tuple(each for each in thread.comments if each.id != comment))]
        case SetLabel(_, name, on):
            changed = [replace(thread, labels=thread.labels | {name} if on else thread.labels - {name})]
        case Assign(_, login):
            changed = [replace(thread, assignees=thread.assignees | {login})]
        case SetStatus(_, sha, status):
            sharing = (each for each in snapshot.threads.values() if isinstance(each, Pull) and each.head == sha)
            changed = [replace(each, status=replace(status, setter=me, at=at)) for each in sharing]
        case SetOpen(number, is_open):
            event = Event("", Happened.REOPENED if is_open else Happened.CLOSED, me, at)
            changed = [replace(thread, open=is_open, events=(*thread.events, event))]
            changed += _relinked(snapshot, number, open=is_open, abandoned=False)
        case Merge(number):
            events = (*thread.events, Event("", Happened.CLOSED, me, at))
            changed = [replace(thread, open=False, merged=True, events=events)]
            changed += _relinked(snapshot, number, open=False, merged_at=at)
        case DeleteBranch():
            changed = [replace(thread, branch_tip="")]
        case Enqueue():
            changed = [replace(thread, entry=QueueEntry())]
        case Dequeue():
            event = Event("", Happened.DEQUEUED, me, at, cause="manual")
            changed = [replace(thread, entry=None, events=(*thread.events, event))]
        case SetGroupStatus(status=status) if isinstance(thread, Pull) and thread.entry:
            changed = [replace(thread, entry=replace(thread.entry, status=replace(status, setter=me, at=at)))]
    return replace(snapshot, threads=snapshot.threads | {each.number: each for each in changed})


def _relinked(snapshot: Snapshot, number: int, **change: object) -> list[Issue]:
    """The issues that link to a thread, with those links changed."""
    found = []
    for issue in snapshot.threads.values():
        if isinstance(issue, Issue) and issue.number != number:
            lists = {
                name: tuple(
                    replace(x, **change) if x.number == number and not x.repo else x for x in getattr(issue, name)
                )
                for name in ("children", "blocked_by", "pulls")
            }
            found.append(replace(issue, **lists))
    return found
