"""Gate 01: what is asked, and what a `publish` covers."""

import hashlib

import msgspec
from msgspec.structs import replace

from supervisor.model.commands import GRAMMAR, Verb
from supervisor.model.config import DRAFT_LABEL
from supervisor.model.facts import Edits
from supervisor.model.forms import Form, Kind
from supervisor.model.outlook import Asked, Asking, Reply, Standing, Waiting
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Approval, Approvals, Decision, Question, Refusal, Shown, Topic
from supervisor.model.snapshot import Comment, Happened, Issue
from supervisor.parsing.records import size_in_record
from supervisor.rules.family import lineage, subtree
from supervisor.rules.posted import PostedCommand
from supervisor.rules.publish.standing import (
    approved_form,
    field_problems,
    funding_study,
    is_quiet_draft,
    last_approval,
    standing,
    voiding,
)
from supervisor.rules.questions import all_asked, answers, question_key, unanswered
from supervisor.rules.roles import is_approver, supervisor_login
from supervisor.rules.supervision import supervised
from supervisor.rules.trust import card_of, own_comments, records
from supervisor.rules.world import World, per_thread

WAITING = (Standing.NEW, Standing.CHANGED, Standing.VOID)
EDITS_KEPT = 100  # GitHub drops older revisions
PART_BYTES = 40_000
BUILDING_SECONDS = 30 * 60  # how long a request follows a plan that is built issue by issue


def digest(form: Form) -> str:
    return hashlib.sha256(msgspec.json.encode((form.kind, form.gated), order="sorted")).hexdigest()[:32]


def is_waiting(world: World, issue: Issue) -> bool:
    """Whether it needs a `publish` that nothing else would give it."""
    if not issue.open or standing(world, issue) not in WAITING:
        return False
    return last_approval(world, issue) is not None or funding_study(world, issue) is None


@per_thread
def asked_on(world: World, issue: Issue) -> Issue | None:
    """Where its request goes: the highest open issue above it. Nothing is asked under a draft or a broken parent."""
    chain = [issue]
    while (parent := world.issues.get(chain[-1].parent or 0)) and parent not in chain:
        chain.append(parent)
    chain = [each for each in chain if each.open and supervised(world, each)]
    if not last_approval(world, issue):
        for each in chain:
            unready = standing(world, each) is Standing.UNREADABLE and not last_approval(world, each)
            if unready or is_quiet_draft(world, each):
                return None
    return chain[-1] if chain else None


def request(world: World, root: Issue) -> Asking | None:
    """The one request that covers everything waiting at or under this issue."""
    if asked_on(world, root) is not root and not is_quiet_draft(world, root):
        return None
    waiting = [
        _waiting(world, issue, form)
        for issue in subtree(world, root)
        if (form := supervised(world, issue)) and is_waiting(world, issue) and asked_on(world, issue) is root
    ]
    if not waiting:
        return None
    shown = tuple(Shown(w.issue.number, digest(w.form), w.form.budget, w.issue.edited_at, w.form.kind) for w in waiting)
    record = Question(question_key(world, root, Topic.PUBLISH), Topic.PUBLISH, shown=shown)
    return Asking(root.number, record, waiting=tuple(waiting))


def _waiting(world: World, issue: Issue, form: Form) -> Waiting:
    card = card_of(world, issue)[0]
    stands = standing(world, issue) or Standing.NEW
    return Waiting(issue, stands, form, approved_form(world, issue), card.url if card else "", voiding(world, issue))


def still_shows(world: World, asked: Asked, wanted: Asking) -> bool:
    """Whether the open request will do. An approver's own edit needs no new one, until a `publish` says otherwise."""
    shown = {each.number: (each.digest, each.budget) for each in asked.record.shown}
    added = {each.number for each in asked.record.shown if each.added}
    for each in wanted.record.shown:
        if each.number not in shown:
            return False
        if each.number in added and _publish_was_tried(world, world.issues[each.number], asked.comment):
            return False  # a reply by mail covers it only once a mail has shown it
        if shown[each.number] != (each.digest, each.budget):
            issue = world.issues[each.number]
            if not is_approver(world, issue.editor) or _publish_was_tried(world, issue, asked.comment):
                return False
    return True


def extended(world: World, asked: Asked, wanted: Asking) -> Asking | None:
    """The open request with new sub-issues added. Any other change gets a new request, which notifies."""
    old = {each.number: each for each in asked.record.shown}
    if not _is_fresh(world, asked) or all(each.number in old for each in wanted.record.shown):
        return None
    same = [each for each in wanted.record.shown if old.get(each.number) in (each, replace(each, added=True))]
    if len(same) < len(old) or any(w.standing is not Standing.NEW for w in wanted.waiting if w.issue.number not in old):
        return None
    shown = tuple(old.get(each.number) or replace(each, added=True) for each in wanted.record.shown)
    return replace(wanted, record=replace(asked.record, shown=shown), extends=asked.comment.id)


def has_moved(world: World, asked: Asked) -> bool:
    """Whether its issue was attached to a parent just after it was asked, so that the parent's request lists it."""
    if not _is_fresh(world, asked):
        return False
    issue = world.issues[asked.comment.thread]
    return is_waiting(world, issue) and asked_on(world, issue) not in (None, issue)


def _is_fresh(world: World, asked: Asked) -> bool:
    """Whether it is a new publish request, and still stands just above the reply box."""
    return (
        (asked.record.topic, asked.record.grammar) == (Topic.PUBLISH, GRAMMAR)
        and asked.comment.author == supervisor_login(world)  # to delete another's record is tampering
        and world.now - asked.comment.at < BUILDING_SECONDS
        and world.threads[asked.comment.thread].comments[-1].id == asked.comment.id
    )


def _publish_was_tried(world: World, issue: Issue, since: Comment) -> bool:
    return any(
        isinstance(comment.record, Decision | Refusal) and comment.record.choice == Verb.PUBLISH
        for each in lineage(world, issue)
        for comment in own_comments(world, each)
        if comment.id > since.id
    )


def answer_publish(world: World, posted: PostedCommand, target: Issue) -> list[Reply]:
    published, left_out = [], []
    for issue in subtree(world, target):
        form = supervised(world, issue)
        if form is None or not issue.open or _is_under_draft(world, issue, target):
            continue
        if problems := field_problems(world, issue, form):
            if issue is target:
                return posted.refuse(*problems)
            left_out += problems
        elif _wants_publish(world, issue, form, target):
            approval = _covered(world, posted, issue, form, target)
            unchanged = standing(world, issue) is Standing.PUBLISHED
            if approval and not (unchanged and approval.budget != form.budget):
                published.append(approval)
            elif not unchanged:
                left_out.append(Reason(Why.NOT_SHOWN, issue.number))
    if not published:
        return posted.refuse(*left_out or [Reason(Why.NOTHING_TO_PUBLISH, target.number)])
    closed = _requests_answered(world, posted, target, {approval.number for approval in published})
    return _in_parts(world, posted, replace(posted.decision(target.number), answers=closed), published, left_out)


def _is_under_draft(world: World, issue: Issue, target: Issue) -> bool:
    """A draft is published only by name."""
    between = _up_to(world, issue, target)
    return not last_approval(world, issue) and any(is_quiet_draft(world, each) for each in between)


def _wants_publish(world: World, issue: Issue, form: Form, target: Issue) -> bool:
    if issue is not target:
        return is_waiting(world, issue)
    if standing(world, issue) is not Standing.PUBLISHED or DRAFT_LABEL in issue.labels:
        return True
    # An approver may raise a published Budget by editing it and saying `publish`.
    approved = approved_form(world, issue)
    budget = approved.budget if approved else card_of(world, issue)[1].first_budget
    if budget is not None and budget != form.budget:
        return True
    last = last_approval(world, issue)
    return last is not None and last[1].criteria not in (None, form.criteria)


def _criteria(world: World, posted: PostedCommand, issue: Issue, form: Form) -> str | None:
    """A study's Criteria as they stood when the word was written. They gate nothing, and the results quote them."""
    if form.kind is not Kind.STUDY:
        return None
    if (issue.edited_at or 0) <= posted.comment.at:
        return form.criteria
    last = last_approval(world, issue)
    return last[1].criteria if last else None


def _covered(world: World, posted: PostedCommand, issue: Issue, form: Form, target: Issue) -> Approval | None:
    """What the person can be said to have approved: text that was shown to them, or that they wrote."""
    approval = Approval(issue.number, form.kind, form.gated, form.budget, _criteria(world, posted, issue, form))
    shown = _shown_before(world, issue, posted.comment, target)
    last = last_approval(world, issue)
    if shown and shown.kind is not form.kind and _was_relabelled(issue, posted.comment, since=issue.at):
        return None
    if shown:
        seen = shown.budget if shown.digest == digest(form) else None
        since = shown.edited
    elif last:
        seen = last[1].budget if last[1].fields == form.gated else None
        since = last[0].at
    elif _is_in_sight(posted, issue) or _is_own_sub_issue(world, posted.comment, issue, target):
        seen = since = None
    else:
        return None
    if seen == form.budget or _only_own_edits(world, posted.comment, issue, since, one_was_seen=shown is not None):
        return approval
    return None if seen is None else replace(approval, budget=seen)


def _is_in_sight(posted: PostedCommand, issue: Issue) -> bool:
    return issue is posted.thread and not _was_relabelled(issue, posted.comment, since=posted.comment.at)


def _was_relabelled(issue: Issue, command: Comment, since: float) -> bool:
    """Labels decide which fields count, and whether it is a draft, so changing them is an edit too."""
    return any(
        event.subject in (*Kind, DRAFT_LABEL) and event.actor != command.author and event.at >= since
        for event in issue.happened(Happened.LABELED, Happened.UNLABELED)
        if (event.what, event.actor, event.at) != (Happened.LABELED, issue.author, issue.at)
    )


def _shown_before(world: World, issue: Issue, command: Comment, target: Issue) -> Shown | None:
    """The issue as the newest request showed it that was standing when the command was written.

    A request below the target asks about other work, unless the person put that work under the target.
    """
    lowest = issue if _attached_it(world, command, issue, target) else target
    standing_then = [
        asked
        for each in lineage(world, lowest)
        for asked in all_asked(world, each)
        if asked.comment.at < command.at
        and asked.comment.id not in answers(world)
        and not (asked.record.withdrawn and (asked.comment.edited_at or 0) <= command.at)
    ]
    for asked in sorted(standing_then, key=lambda each: each.comment.id, reverse=True):
        saw_edits = not command.by_mail and (asked.comment.edited_at or command.at) < command.at
        for shown in asked.record.shown:
            if shown.number == issue.number and (saw_edits or not shown.added):
                return shown
    return None


def _is_own_sub_issue(world: World, command: Comment, issue: Issue, target: Issue) -> bool:
    """Whether the person opened it, and was also the one who put it under the issue that they published."""
    return (
        issue.author == command.author
        and issue.at <= command.at
        and not any(_was_relabelled(each, command, since=each.at) for each in _up_to(world, issue, target))
        and not any(_left_draft_after(each, command) for each in _up_to(world, issue, target))
        and _attached_it(world, command, issue, target)
    )


def _left_draft_after(issue: Issue, command: Comment) -> bool:
    """With one account, the label may have been taken off by an agent that was still building the issue."""
    return any(event.subject == DRAFT_LABEL and event.at >= command.at for event in issue.happened(Happened.UNLABELED))


def _attached_it(world: World, command: Comment, issue: Issue, target: Issue) -> bool:
    attached = (event for each in _up_to(world, issue, target) for event in each.happened(Happened.PARENT_ADDED)[-1:])
    return all(event.actor == command.author and event.at <= command.at for event in attached)


def _up_to(world: World, issue: Issue, target: Issue) -> list[Issue]:
    """The issue and its parents that are below the target."""
    outside = {each.number for each in lineage(world, target)}
    return [each for each in lineage(world, issue) if each.number not in outside]


def _only_own_edits(world: World, command: Comment, issue: Issue, since: float | None, one_was_seen: bool) -> bool:
    """Whether every edit from `since` on was the person's own, made before the command.

    The last editor alone would not do: ticking a box makes a person the last editor of an agent's text.
    """
    if issue.edited_at is None:
        return True
    if issue.editor != command.author or issue.edited_at > command.at:
        return False
    edits = sorted(world.fact(Edits(issue.number, issue.edited_at)) or ())
    if not edits or len(edits) >= EDITS_KEPT:
        return False
    if (issue.at, issue.author) in edits:
        edits.remove((issue.at, issue.author))  # the history begins with the text as it was opened
    foreign = [at for at, editor in edits if editor != command.author and at >= (since or 0)]
    if one_was_seen and foreign == [since] and sum(at == since for at, _ in edits) == 1:
        return True
    return not foreign


def _requests_answered(world: World, posted: PostedCommand, target: Issue, published: set[int]) -> tuple[int, ...]:
    """The request on the issue itself, and one higher up if nothing that it shows still waits."""
    return tuple(
        asked.comment.id
        for issue in lineage(world, target)
        for asked in unanswered(world, issue, Topic.PUBLISH)
        if asked.comment.id < posted.comment.id
        and (issue is target or not any(_still_waits(world, each.number, published) for each in asked.record.shown))
    )


def _still_waits(world: World, number: int, published: set[int]) -> bool:
    return number not in published and number in world.issues and is_waiting(world, world.issues[number])


def _in_parts(
    world: World, posted: PostedCommand, decision: Decision, published: list[Approval], left_out: list[Reason]
) -> list[Reply]:
    """A comment's size is limited, so further approvals go first, in comments that the Decision then names."""
    batches: list[list[Approval]] = [[]]
    size = 0
    for approval in published:
        grown = size_in_record(approval)
        if batches[-1] and size + grown > PART_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(approval)
        size += grown
    parts = [
        Approvals(f"{decision.key}/{hashlib.sha256(msgspec.json.encode(batch)).hexdigest()[:12]}", tuple(batch))
        for batch in batches[1:]
    ]
    written = {part.key for _, part in records(world, posted.thread, Approvals)}
    decision = replace(decision, published=tuple(batches[0]), parts=tuple(part.key for part in parts))
    ahead = [Reply(posted.thread.number, part) for part in parts if part.key not in written]
    return ahead + posted.grant(decision, *left_out)
