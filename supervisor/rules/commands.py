"""The reply to the oldest command that has none. Each is answered alone, because it changes what the next one means."""

from supervisor.model.commands import FRIENDLY_SINCE, Command, NearMiss, Reach, Verb
from supervisor.model.facts import ViaApp
from supervisor.model.outlook import Reply
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision, Refusal
from supervisor.model.snapshot import Comment, Happened, Issue, Pull, Thread
from supervisor.rules.ack import answer_ack, held_commits
from supervisor.rules.agenda import is_watched
from supervisor.rules.blockers.answering import answer_blocker, answer_by_label, as_gate_command
from supervisor.rules.budget.gate import answer_continue
from supervisor.rules.conclude.gate import answer_conclude
from supervisor.rules.family import above, below, closed_by
from supervisor.rules.grammar import was_read_by
from supervisor.rules.hints import hint_for_reply
from supervisor.rules.holds import answer_hold, governing, is_held_since
from supervisor.rules.merge.changes import answer_changes, may_ask_changes
from supervisor.rules.merge.command import answer_merge
from supervisor.rules.merge.gating import offered_approval, was_shown
from supervisor.rules.posted import PostedCommand, may_predate_grammar, unanswered_commands
from supervisor.rules.publish.gate import answer_publish
from supervisor.rules.red_main.alarm import is_alarm
from supervisor.rules.red_main.revert import answer_revert
from supervisor.rules.roles import has_role, is_approver, is_supervisor
from supervisor.rules.supervision import supervised
from supervisor.rules.talk import doubt, is_expected
from supervisor.rules.trust import decisions, own_comments, voided_by
from supervisor.rules.world import World, per_world

# The rule of each verb that needs an open, supervised issue. `_carry_out` has the verbs that also work on a PR.
_ON_AN_ISSUE = {Verb.PUBLISH: answer_publish, Verb.CONTINUE: answer_continue, Verb.CONCLUDE: answer_conclude}
_HOLD_VERBS = (Verb.HOLD, Verb.RELEASE)


def next_replies(world: World) -> list[Reply]:
    waiting = [(comment, thread) for thread in world.threads.values() for comment in unanswered_commands(world, thread)]
    # A review's place can be the id of the comment that follows it.
    for comment, thread in sorted(waiting, key=lambda pair: (pair[0].id, pair[0].at, not pair[0].review)):
        if _is_for_us(world, thread, comment) and (replies := _reply(world, thread, comment)):
            return replies
    if world.repo.config_error:
        return []
    by_label = [reply for thread in world.threads.values() for reply in answer_by_label(world, thread)]
    return by_label or [reply for thread in world.threads.values() for reply in hint_for_reply(world, thread)]


def _is_for_us(world: World, thread: Issue | Pull, comment: Comment) -> bool:
    parsed = comment.parsed
    assert isinstance(parsed, Command | NearMiss)
    if parsed.verb in _HOLD_VERBS and _is_about_a_hold(world, thread, comment, parsed):
        return True
    if parsed.friendly and not is_expected(world, thread, comment, parsed):
        return False
    if world.repo.config_error:
        # All else waits for the repair, when it is known again who may say what.
        return parsed.verb is Verb.MERGE and thread.open and _was_watching(world, thread, comment, or_named=True)
    if parsed.verb is Verb.CHANGES:
        return thread.open and is_watched(world, thread) and may_ask_changes(world, comment.author)
    if isinstance(parsed, Command) and parsed.by_approval:
        return is_watched(world, thread) and is_approver(world, comment.author)
    if parsed.verb is Verb.ACK:
        # People write "ack" for "seen". It is a command only where a commit has been put up for it.
        return bool(held_commits(world, thread, comment))
    if parsed.verb is Verb.RELEASE and is_held_since(world, thread.number, comment.at):
        return True
    if is_watched(world, thread):
        # A PR can be updated and merged before any sweep has given its last head a status.
        if parsed.verb is Verb.REVERT and not may_predate_grammar(world, comment):
            return True
        return thread.open or _has_written(world, thread, comment) or _was_at_closed(world, thread, comment)
    on_open_pull = isinstance(thread, Pull) and thread.open and isinstance(parsed, Command)
    return on_open_pull and parsed.verb in (Verb.MERGE, Verb.HOLD) and _was_watching(world, thread, comment)


def _is_about_a_hold(world: World, thread: Issue | Pull, comment: Comment, parsed: Command | NearMiss) -> bool:
    """A hold also works from a closed or unsupervised thread. The first release answered only some of those."""
    if world.repo.config_error or not was_read_by(world, FRIENDLY_SINCE, comment.at):
        return False
    target = parsed.numbers[0] if isinstance(parsed, Command) and parsed.numbers else thread.number
    if isinstance(parsed, NearMiss):
        matters = not parsed.friendly and is_watched(world, thread)
    elif parsed.friendly and parsed.verb is Verb.RELEASE:
        matters = is_held_since(world, target, comment.at)
    else:
        matters = not _over_watched_work(world).isdisjoint((thread.number, target))
        if parsed.verb is Verb.RELEASE:  # what was held from here need not be in this family
            matters = matters or any(place is thread and each.at <= comment.at for place, each in decisions(world))
    return matters and is_approver(world, comment.author)


@per_world
def _over_watched_work(world: World) -> set[int]:
    return {number for each in world.threads.values() if is_watched(world, each) for number in governing(world, each)}


def _has_written(world: World, thread: Thread, comment: Comment) -> bool:
    """The answer to a later `hold` or `release` does not count, or it would wake every old command on the thread."""
    return any(
        each.at <= comment.at or not (isinstance(each.record, Decision | Refusal) and each.record.choice in _HOLD_VERBS)
        for each in own_comments(world, thread)
    )


def _was_watching(world: World, thread: Issue | Pull, comment: Comment, or_named: bool = False) -> bool:
    """Commands from before the supervisor came to a thread were not meant for it."""
    if or_named and isinstance(comment.parsed, Command) and comment.parsed.sha:
        return True
    if isinstance(thread, Pull):
        return thread.status is not None and thread.status.at <= comment.at
    return _has_written(world, thread, comment)


def _was_at_closed(world: World, thread: Issue | Pull, comment: Comment) -> bool:
    """A PR's status may be newer than the command, or its last head may have none, so its task's comments count too.

    The first release left a PR with no status unanswered, and an upgrade does not wake those commands.
    """
    is_new = was_read_by(world, FRIENDLY_SINCE, comment.at)
    tasks = closed_by(world, thread) if isinstance(thread, Pull) and (thread.status or is_new) else []
    earlier = (each.at <= comment.at for task in tasks for each in own_comments(world, task))
    return _was_watching(world, thread, comment) or any(earlier)


def _reply(world: World, thread: Issue | Pull, comment: Comment) -> list[Reply]:
    parsed = comment.parsed
    assert isinstance(parsed, Command | NearMiss)
    posted = PostedCommand(thread, comment, parsed if isinstance(parsed, Command) else Command(parsed.verb))
    if parsed.verb is not Verb.CHANGES and not is_approver(world, comment.author):
        refused = isinstance(parsed, Command) and not world.repo.config_error and has_role(world, comment.author)
        return posted.refuse(Reason(Why.NOT_APPROVER, thread.number, (comment.author,))) if refused else []
    if isinstance(parsed, NearMiss):
        return posted.refuse(Reason(Why.NEAR_MISS, thread.number, (parsed.verb, parsed.problem)))
    is_chatty_release = parsed.verb is Verb.RELEASE and parsed.friendly and comment.record is None
    if is_chatty_release and not is_expected(world, thread, comment, parsed):
        # Where the work is over, "release it" may ask for a new version.
        return posted.refuse(Reason(Why.NEAR_MISS, thread.number, (parsed.verb, "only the plain word counts here")))
    # A hold or an objection grants nothing, so the only doubt that refuses it is whether it was a command back then.
    is_new = parsed.friendly or parsed.verb is Verb.CHANGES
    if parsed.verb not in (Verb.HOLD, Verb.CHANGES) or (is_new and may_predate_grammar(world, comment)):
        if comment.edited_at is not None:
            return posted.refuse(Reason(Why.EDITED, thread.number))
        if _may_have_been_answered(world, thread, comment):
            return posted.refuse(Reason(Why.SAY_AGAIN, thread.number))
        if may_predate_grammar(world, comment) or _predates_setting(world, posted):
            return posted.refuse(Reason(Why.BEFORE_UPGRADE, thread.number))
        if unmeant := doubt(world, posted):
            return posted.refuse(unmeant)
        # GitHub does not say which App posted a review.
        app = "" if comment.review else world.fact(ViaApp(comment.id))
        if app != "":
            return posted.refuse(Reason(Why.VIA_APP, thread.number, (app or "",)))
    return _carry_out(world, posted)


def _predates_setting(world: World, posted: PostedCommand) -> bool:
    """Turning `approval_merges` on must make no earlier approval merge."""
    pull, at = posted.thread, posted.comment.at
    if not (posted.command.by_approval and isinstance(pull, Pull)):
        return False
    return was_shown(world, pull, before=at) and not offered_approval(world, pull, before=at)


def _may_have_been_answered(world: World, thread: Thread, comment: Comment) -> bool:
    """A command whose Decision was deleted looks new, and must not take effect twice."""
    deleted = any(
        event.at >= comment.at and is_supervisor(world, event.subject, comment.at)
        for event in thread.happened(Happened.COMMENT_DELETED)
    )
    return deleted or voided_by(world, comment.at, above(world, thread)) is not None


def _within_reach(world: World, posted: PostedCommand) -> list[Thread]:
    reach = posted.command.verb.traits.reach
    if reach is Reach.ANYWHERE:
        return list(world.threads.values())
    return below(world, posted.thread) + (above(world, posted.thread) if reach is Reach.FAMILY else [])


def _carry_out(world: World, posted: PostedCommand) -> list[Reply]:
    verb = posted.command.verb
    if verb is Verb.MERGE:
        return answer_merge(world, posted)
    if verb is Verb.REVERT:
        return answer_revert(world, posted)
    number = posted.command.numbers[0] if posted.command.numbers else posted.thread.number
    target = next((each for each in _within_reach(world, posted) if each.number == number), None)
    if target is None:
        return posted.refuse(Reason(Why.WRONG_PLACE, number, (verb,)))
    if not is_watched(world, target) and not _works_unwatched(world, verb, target):
        return posted.refuse(Reason(Why.NOT_GATED if isinstance(target, Pull) else Why.NOT_SUPERVISED, number))
    if is_alarm(world, target) and verb not in _verbs_on_alarm(world, target):
        return posted.refuse(Reason(Why.NOT_SUPERVISED, number))
    if verb in _HOLD_VERBS:
        return answer_hold(world, posted, target)
    if not target.open and verb is not Verb.CONCLUDE:
        return posted.refuse(Reason(Why.CLOSED, number))
    if verb in (Verb.OPTION, Verb.ANSWER):
        gate_command = as_gate_command(world, posted, target)
        return _carry_out(world, gate_command) if gate_command else answer_blocker(world, posted, target)
    if verb is Verb.CHANGES:
        return answer_changes(world, posted, target)
    if verb is Verb.ACK:
        return answer_ack(world, posted, target)
    if isinstance(target, Pull):
        tasks = [issue.number for issue in closed_by(world, target) if supervised(world, issue)]
        return posted.refuse(Reason(Why.WRONG_PLACE, tasks[0] if tasks else 0, (verb,)))
    return _ON_AN_ISSUE[verb](world, posted, world.issues[number])


def _works_unwatched(world: World, verb: Verb, target: Thread) -> bool:
    """A hold on a parent or a closed PR stops the work that it governs. An open PR that is not gated merges anyway."""
    if verb is Verb.HOLD and not (isinstance(target, Pull) and target.open):
        return target.number in _over_watched_work(world)
    return verb is Verb.RELEASE


def _verbs_on_alarm(world: World, alarm: Thread) -> set[Verb]:
    """There is nothing to hold there but a revert."""
    has_revert = any(each.reverts for thread, each in decisions(world) if thread is alarm)
    return {Verb.OPTION, Verb.ANSWER, *(_HOLD_VERBS if has_revert else ())}
