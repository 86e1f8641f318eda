"""A held commit is shown on its issue, and an approver's `ack` there releases the one that was shown last."""

import math

from msgspec.structs import replace

from supervisor.app.session import Session, issue_in, require_config
from supervisor.github import writer
from supervisor.model.commands import Verb
from supervisor.model.errors import Refused, SupervisorError
from supervisor.model.policy import Policy, PolicyStatus
from supervisor.model.records import HELD_COMMIT, Decision, Note
from supervisor.model.snapshot import Comment, Happened, Issue
from supervisor.parsing.records import with_record
from supervisor.rules.ack import MARK, is_in_doubt, marks, shows_a_commit
from supervisor.rules.budget.steps import may_record
from supervisor.rules.trust import voided_by
from supervisor.rules.world import World
from supervisor.system.git import Worktree
from supervisor.turn_end import issue_messages as say
from supervisor.turn_end.diff import text_diff
from supervisor.turn_end.release import release
from supervisor.turn_end.store import Store


def catch_up(store: Store, policy: Policy) -> tuple[Policy, str]:
    """Show the held commit if that is still to do, and make it if it has been acked. Also returns what went wrong."""
    if policy.status is not PolicyStatus.AWAITING_ACK or not policy.held:
        return policy, ""
    try:
        if _is_acked(store, policy, show_again=False):
            return release(store, policy.id), ""
    except SupervisorError as error:
        return store.policy(policy.id), str(error)
    return policy, ""


def require(store: Store, policy: Policy) -> None:
    if not _is_acked(store, policy, show_again=True):
        raise Refused(say.needs_ack(policy))


def _is_acked(store: Store, policy: Policy, show_again: bool) -> bool:
    """If it is not, and an `ack` written now would not be for it either, `show_again` puts it up once more."""
    assert policy.issue and policy.held
    number = policy.issue
    github = Session.open(policy.repo)
    snapshot = github.read(number)
    require_config(outlook := github.decide(snapshot))
    report = issue_in(outlook, number)
    if outlook.doubts or report.issue.truncated:
        raise SupervisorError(say.cannot_tell(number))

    def judge(world: World) -> tuple[list[Comment], list[Decision]]:
        shown = [each for each in report.issue.comments if shows_a_commit(each) and may_record(world, each)]
        acks = [each for each in report.decisions if each.choice == Verb.ACK and each.target == number]
        return shown, [ack for ack in acks if not voided_by(world, ack.at, [report.issue])]

    shown, acks = github.apply(snapshot, judge)
    # The same record could stand under other text, so only the comment that this policy posted counts.
    ours = next((each for each in shown if each.id == policy.shown), None)
    # Deleting one's own comment may leave no trace on GitHub, so those that were posted from here are remembered.
    here = (one.shown for one in store.policies(finished=True) if (one.repo, one.issue) == (policy.repo, number))
    ids = {*(each.id for each in shown), *filter(None, here)}
    if ours and any(_answers(ack, ours, ids, report.issue) for ack in acks):
        return True
    is_last = ours and ours.id == max(ids) and not is_in_doubt(report.issue, ours, math.inf)
    if policy.shown is None or (show_again and not is_last):
        _show(store, policy, github, report.issue)
    return False


def _answers(ack: Decision, ours: Comment, shown: set[int], issue: Issue) -> bool:
    """Whether ours was the last commit shown before the ack. A tie in time is a no.

    A comment that was deleted or rewritten since then may have shown another.
    """
    between = [each for each in issue.comments if ours.id < each.id < ack.order]
    rewritten = any((each.edited_at or 0) >= ack.at and each.record is None for each in between)
    deleted = any(event.at >= ack.at for event in issue.happened(Happened.COMMENT_DELETED))
    another = any(ours.id < id < ack.order for id in shown) or (ack.answers and ours.id not in ack.answers)
    doubted = rewritten or deleted or another or is_in_doubt(issue, ours, ack.at)
    return ours.id < ack.order and ours.at < ack.at and not doubted


def _show(store: Store, policy: Policy, github: Session, issue: Issue) -> None:
    assert policy.issue and policy.held
    worktree = Worktree.at(policy.worktree)
    diff = text_diff(worktree, policy.held.parent or worktree.git("mktree"), policy.held.tree, on_disk=False)
    with store.locked("outbox"):
        if store.policy(policy.id).shown != policy.shown:
            return
        earlier = {each.id for each in issue.comments if shows_a_commit(each)}
        if earlier:
            _mark(github, issue)
        data = {"policy": policy.id, "tree": policy.held.tree}
        note = Note(HELD_COMMIT, {**data, "marks": len(marks(issue)) + bool(earlier)})
        posted = writer.post_comment(github.github, policy.issue, with_record(say.held_commit(policy, diff), note))
        with store.locked():
            store.save(replace(store.policy(policy.id), shown=posted.id))
        # Another clone may have posted since the issue was read. The mark then puts both commits in doubt.
        comments = github.read(issue.number, lambda _: ()).threads[issue.number].comments
        if any(shows_a_commit(each) and each.id < posted.id and each.id not in earlier for each in comments):
            _mark(github, issue)


def _mark(github: Session, issue: Issue) -> None:
    for on in (True, False):
        writer.set_label(github.github, issue.number, MARK, on)
