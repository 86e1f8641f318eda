"""From what should be true to the writes that make it so."""

from collections.abc import Iterable, Iterator, Set

from supervisor.model.config import MergeMethod
from supervisor.model.outlook import Outlook, PullReport, Reply
from supervisor.model.reasons import Why
from supervisor.model.records import Decision
from supervisor.model.snapshot import Comment, Snapshot
from supervisor.rules.merge.gate import refusal_key
from supervisor.sweep.effects import (
    Assign,
    Delete,
    DeleteBranch,
    Edit,
    Effect,
    Enqueue,
    Merge,
    OpenRevert,
    Post,
    SetLabel,
    SetOpen,
    SetStatus,
    Update,
)
from supervisor.sweep.github_queue import exits, group_statuses
from supervisor.wording import comment_limit, questions, replies
from supervisor.wording.card import card, retired_card
from supervisor.wording.merge_message import merge_message
from supervisor.wording.status import gate_status


def next_effects(
    snapshot: Snapshot, outlook: Outlook, only_answers: bool = False, full: Set[int] = frozenset()
) -> list[Effect]:
    """The first phase that has work to do. Later phases depend on it, so they are decided again after it.

    `only_answers` stops once commands are answered and carried out, before cards and questions. Nothing is posted on
    the threads that are `full`.
    """
    for phase in _phases(snapshot, outlook, only_answers):
        if effects := [each for each in phase if not (isinstance(each, Post) and each.number in full)]:
            return effects
    return []


def revocations(snapshot: Snapshot, outlook: Outlook) -> list[SetStatus]:
    """Statuses that say `success` and no longer should."""
    return [
        effect
        for effect in _statuses(snapshot, outlook)
        if effect.status.state != "success"
        and (now := outlook.pulls[effect.number].pull.status)
        and now.state == "success"
    ]


def _phases(snapshot: Snapshot, outlook: Outlook, only_answers: bool) -> Iterator[Iterable[Effect]]:
    yield revocations(snapshot, outlook)
    yield exits(outlook)
    if outlook.doubts:
        return
    yield map(_answer, outlook.replies)
    yield (Post(news.thread, replies.announcement(news)) for news in outlook.announcements)
    yield (Edit(old.thread, old.id, replies.with_new_headline(old.body, new)) for old, new in outlook.carried)
    yield (SetOpen(number, True) for number in outlook.reopens)
    yield _statuses(snapshot, outlook)
    yield group_statuses(outlook)
    # A merge can change whether the next one is in conflict, or has a task left to close.
    method = outlook.repo.config.merge_method
    yield (merge_of(outlook.pulls[number], method) for number in outlook.merges[:1] if not outlook.closes)
    yield (SetOpen(number, False) for number in outlook.closes)
    yield (Update(number, outlook.pulls[number].pull.head) for number in outlook.updates)
    if only_answers:
        return
    yield (DeleteBranch(number, outlook.pulls[number].pull.branch) for number in outlook.spent_branches)
    # Cards come before questions, which link to them.
    yield _cards(snapshot, outlook)
    yield _questions(snapshot, outlook)
    yield _limit_warnings(snapshot, outlook)


def _statuses(snapshot: Snapshot, outlook: Outlook) -> Iterator[SetStatus]:
    """PRs with one head share a status. It describes the one that is furthest from merging."""
    by_head: dict[str, PullReport] = {}
    for report in sorted(outlook.pulls.values(), key=lambda each: (not each.gated, each.authorised, each.pull.number)):
        if report.pull.open:
            by_head.setdefault(report.pull.head, report)
    for sha, report in by_head.items():
        wanted, now = gate_status(report), report.pull.status
        ours = now if now and now.is_from(snapshot.repo.viewer) and now.url == wanted.url else None
        # GitHub looks for conflicts again whenever the base moves, and would itself refuse to merge one.
        rechecking = [reason.why for reason in report.reasons] == [Why.MERGEABILITY_UNKNOWN]
        if rechecking and ours and ours.state == "success":
            continue
        if not ours or (ours.state, ours.description, ours.ticket) != (wanted.state, wanted.description, wanted.ticket):
            yield SetStatus(report.pull.number, sha, wanted)


def _answer(reply: Reply) -> Effect:
    if reply.opens_revert and isinstance(reply.record, Decision):
        return OpenRevert(reply.record.target, reply.record.key, reply.record.by)
    return Post(reply.thread, replies.reply(reply))


def merge_of(report: PullReport, method: MergeMethod) -> Merge | Enqueue:
    if report.pull.queued:
        return Enqueue(report.pull.number, report.pull.head, refusal_key(report))
    return Merge(report.pull.number, report.pull.head, method, *merge_message(report, method), refusal_key(report))


def _rewritten(snapshot: Snapshot, comment: Comment, body: str) -> Iterator[Effect]:
    foreign_edit = comment.edited_at is not None and comment.editor not in (comment.author, snapshot.repo.viewer)
    if comment.body.replace("\r\n", "\n").strip() != body or foreign_edit:
        yield Edit(comment.thread, comment.id, body)


def _cards(snapshot: Snapshot, outlook: Outlook) -> Iterator[Effect]:
    if outlook.repo.config_error:
        return
    for number, report in outlook.issues.items():
        if report.card_comment:
            yield from _rewritten(snapshot, report.card_comment, card(report, outlook))
        elif report.issue.open or report.decisions or report.card.counted:
            yield Post(number, card(report, outlook))
    for comment, remembered in outlook.retired_cards:
        yield from _rewritten(snapshot, comment, retired_card(remembered))


def _questions(snapshot: Snapshot, outlook: Outlook) -> Iterator[Effect]:
    for withdrawal in outlook.withdrawals:
        comment = withdrawal.asked.comment
        if not withdrawal.moved:
            yield Edit(comment.thread, comment.id, questions.withdrawn(withdrawal))
    for asking in outlook.askings:
        body = questions.question(asking, outlook.repo.config.language, snapshot.threads[asking.thread].url)
        yield Edit(asking.thread, asking.extends, body) if asking.extends else Post(asking.thread, body)
    for (number, name), on in outlook.labels.items():
        if (name in snapshot.threads[number].labels) != on:
            yield SetLabel(number, name, on)
    yield from (Assign(number, login) for number, login in outlook.assignees.items())
    # Last, since a request is what shows that the label was the supervisor's.
    yield from (Delete(each.asked.comment.thread, each.asked.comment.id) for each in outlook.withdrawals if each.moved)


def _limit_warnings(snapshot: Snapshot, outlook: Outlook) -> Iterator[Effect]:
    for number in (*outlook.issues, *(number for number, report in outlook.pulls.items() if report.gated)):
        thread = snapshot.threads[number]
        if thread.open and len(thread.comments) > comment_limit.WARN_AT:
            ours = (each.record for each in thread.comments if each.author == snapshot.repo.viewer)
            if comment_limit.WARNING not in ours:
                yield Post(number, comment_limit.nearly_full(number))
