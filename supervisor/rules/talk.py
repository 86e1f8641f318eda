"""People also write "2" or "release it" to each other. These rules tell such talk from a command."""

from supervisor.model.commands import Command, NearMiss, Verb
from supervisor.model.facts import ConfiguredAt
from supervisor.model.forms import Kind
from supervisor.model.line_threads import LineThreads
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision, Refusal
from supervisor.model.snapshot import Comment, Happened, Issue, Pull, Thread
from supervisor.parsing.commands import own_lines
from supervisor.rules.agenda import is_watched
from supervisor.rules.family import children
from supervisor.rules.posted import PostedCommand
from supervisor.rules.questions import unanswered
from supervisor.rules.roles import is_approver
from supervisor.rules.supervision import is_kind
from supervisor.rules.trust import decisions, records
from supervisor.rules.world import World


def is_expected(world: World, thread: Issue | Pull, comment: Comment, parsed: Command | NearMiss) -> bool:
    """Words that are not a plain command are ours only where they could act."""
    may_act = thread.open or parsed.verb is Verb.REVERT
    if not may_act or not is_watched(world, thread) or not is_approver(world, comment.author):
        return False
    if isinstance(parsed, Command) and parsed.numbers:
        return True
    if parsed.verb is Verb.OPTION or (parsed.verb is Verb.ANSWER and isinstance(parsed, NearMiss)):
        is_correction = isinstance(parsed, Command) and _corrects_a_choice(world, thread, comment)
        return is_correction or _is_under_a_question(world, thread, comment)
    if parsed.verb is Verb.CONCLUDE:
        return isinstance(thread, Issue) and is_kind(world, thread, Kind.STUDY, Kind.PLAN)
    return parsed.verb is not Verb.RELEASE or _is_held_since_before(world, thread, comment)


def _is_under_a_question(world: World, thread: Thread, comment: Comment) -> bool:
    return any(asked.comment.id < comment.id for asked in unanswered(world, thread))


def _corrects_a_choice(world: World, thread: Thread, comment: Comment) -> bool:
    """A second number straight after the first comes too late, and its author must hear so."""
    before = [each for each in thread.comments if each.id < comment.id and not isinstance(each.record, Decision)]
    return bool(before) and any(
        (each.choice, each.order, each.by, each.target) == (Verb.OPTION, before[-1].id, comment.author, thread.number)
        for _, each in decisions(world)
    )


def _is_held_since_before(world: World, thread: Thread, comment: Comment) -> bool:
    about = (each for _, each in decisions(world) if each.target == thread.number)
    given = [each for each in about if each.holds or each.choice in (Verb.HOLD, Verb.RELEASE)]
    return bool(given) and given[-1].choice != Verb.RELEASE and given[-1].at <= comment.at


def doubt(world: World, posted: PostedCommand) -> Reason | None:
    """Why pleasantries or an approving review may not have been meant as the command."""
    thread, comment, command = posted.thread, posted.comment, posted.command
    if not (command.friendly or command.by_approval) or comment.record is not None:
        return None
    if _may_have_been_talk(world, thread, comment):
        return Reason(Why.BEFORE_UPGRADE, thread.number)
    if command.verb is Verb.OPTION and not (command.numbers or _is_under_a_question(world, thread, comment)):
        return Reason(Why.NO_QUESTION, thread.number)
    if command.verb is Verb.OPTION and _follows_another_question(world, thread, comment):
        return Reason(Why.AMBIGUOUS, thread.number, (f"option {command.option}",))
    if command.by_approval and _has_line_comments(world, thread, comment):
        return Reason(Why.NEAR_MISS, thread.number, (command.verb, "the approval came with comments on lines"))
    is_unnamed = command.verb is Verb.CONCLUDE and not command.numbers
    if is_unnamed and isinstance(thread, Issue) and any(child.open for child in children(world, thread)):
        return Reason(Why.NEAR_MISS, thread.number, (command.verb, "sub-issues are still open"))
    return None


def _may_have_been_talk(world: World, thread: Thread, comment: Comment) -> bool:
    """Talk gets no reply, so it looks new once its thread is reopened, or the config makes its author an approver."""
    if any(event.at > comment.at for event in thread.happened(Happened.REOPENED)):
        return True
    return comment.at < (world.fact(ConfiguredAt(world.repo.tip)) or 0) <= world.now


def _has_line_comments(world: World, pull: Thread, review: Comment) -> bool:
    """Any of them may be a condition."""
    if not (isinstance(pull, Pull) and pull.may_have_line_threads):
        return False
    comments = (each for thread in world.fact(LineThreads(pull.number, world.now)) or () for each in thread.comments)
    return any((each.author, each.at) == (review.author, review.at) for each in comments)


def _follows_another_question(world: World, thread: Thread, comment: Comment) -> bool:
    """Whether somebody else has asked something since the open question, or the last hint."""
    ours = [asked.comment for asked in unanswered(world, thread)] + [
        each for each, _ in records(world, thread, Refusal)
    ]
    since = max((each.id for each in ours if each.id < comment.id), default=0)
    between = (each for each in thread.comments if since < each.id < comment.id and each.record is None)
    said = "".join(line for each in between if each.author != comment.author for line in own_lines(each.body))
    return "?" in said or "？" in said
