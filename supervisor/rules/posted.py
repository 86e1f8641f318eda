"""Commands that have no reply yet."""

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.commands import (
    DOLLARS_SINCE,
    FRIENDLY_SINCE,
    GRAMMAR,
    REVIEWS_SINCE,
    Assent,
    Command,
    NearMiss,
    Parsed,
    Verb,
    VerdictLine,
)
from supervisor.model.outlook import Reply
from supervisor.model.reasons import Reason
from supervisor.model.records import Decision, Refusal, Relay
from supervisor.model.snapshot import Comment, Issue, Pull, Review, Thread
from supervisor.parsing.pleasantries import puts_off_merge
from supervisor.rules.grammar import was_passed_over, was_read_by
from supervisor.rules.roles import is_approver
from supervisor.rules.trust import own_comments
from supervisor.rules.world import World, per_thread


class PostedCommand(Struct, frozen=True):
    """A command, with the comment and the thread that it was written in."""

    thread: Issue | Pull
    comment: Comment
    command: Command

    def decision(self, target: int) -> Decision:
        """The start of its Decision. Each rule adds what it grants."""
        comment = self.comment
        relayed = isinstance(comment.record, Relay)
        verb = self.command.verb
        return Decision(comment.key, verb, comment.author, comment.at, comment.id, target, relayed, grammar=GRAMMAR)

    def grant(self, decision: Decision, *reasons: Reason) -> list[Reply]:
        return [Reply(self.thread.number, decision, reasons, command_url=self.comment.url)]

    def refuse(self, *reasons: Reason) -> list[Reply]:
        whys = tuple(dict.fromkeys(reason.why.value for reason in reasons))
        record = Refusal(self.comment.key, self.command.verb, whys, GRAMMAR)
        return [Reply(self.thread.number, record, reasons, command_url=self.comment.url)]


@per_thread
def reply_keys(world: World, thread: Thread) -> set[str]:
    return {c.record.key for c in own_comments(world, thread) if isinstance(c.record, Decision | Refusal)}


@per_thread
def review_commands(world: World, thread: Thread) -> list[Comment]:
    """Reviews whose body is a command, as comments."""
    reviews = thread.reviews if isinstance(thread, Pull) else ()
    return [_as_comment(world, thread, each, said) for each in reviews if (said := _said_in(world, thread, each))]


def _review_talk(world: World, thread: Thread) -> list[Comment]:
    """Reviews that give no command and no objection, as comments."""
    states = ("COMMENTED",) if world.config.approval_merges else ("COMMENTED", "APPROVED")
    return [
        _as_comment(world, thread, each, Assent() if _approves_in_a_word(each) else each.parsed)
        for each in (thread.reviews if isinstance(thread, Pull) else ())
        if each.body and each.state in states and not _said_in(world, thread, each)
    ]


def _approves_in_a_word(review: Review) -> bool:
    return isinstance(review.parsed, Command) and review.parsed.verb is Verb.PUBLISH


def _as_comment(world: World, thread: Thread, review: Review, parsed: Parsed | None) -> Comment:
    """It takes its place after the comments that came before it."""
    # Within one second their order is unknown, so a hold comes last and anything else first.
    end = review.at + (isinstance(parsed, Command | NearMiss) and parsed.verb is Verb.HOLD)
    earlier = (each.id for other in world.threads.values() for each in other.comments if each.at < end)
    place = max(earlier, default=0) + 1
    comment = Comment(place, thread.number, review.author, review.at, review.body, review.url, parsed=parsed)
    edited_at = review.edited_at if (review.edited_at or 0) >= review.at else None
    return replace(comment, review=review.id, edited_at=edited_at, editor=review.editor)


@per_thread
def all_written(world: World, thread: Thread) -> list[Comment]:
    """The comments, and the reviews that are read as comments, oldest first."""
    reviews = (*review_commands(world, thread), *_review_talk(world, thread))
    return sorted((*reviews, *thread.comments), key=lambda each: (each.id, each.at))


def _said_in(world: World, pull: Thread, review: Review) -> Command | NearMiss | None:
    said = review.parsed
    approves = world.config.approval_merges and review.state == "APPROVED" and pull.open
    if isinstance(said, Command | NearMiss):
        # "Approve" means `publish` in a comment, and nothing of the kind in a review.
        is_echo = said.verb is Verb.PUBLISH or (said.verb is Verb.CHANGES and review.state == "CHANGES_REQUESTED")
        if not is_echo and not (approves and said.verb is Verb.ACK):
            return said
    objects = isinstance(said, VerdictLine) and not said.passes
    if not approves or objects:
        return None
    assert isinstance(pull, Pull)
    later = (each for each in pull.reviews if each.author == review.author and each.id > review.id)
    if any(each.state != "COMMENTED" for each in later):
        return None
    if puts_off_merge(review.body):
        return NearMiss(Verb.MERGE, "the approval's text seems to put the merge off")
    return Command(Verb.MERGE, by_approval=True)


def _grammar_of(comment: Comment) -> int:
    """The first grammar in which this text is a command."""
    parsed = comment.parsed
    assert isinstance(parsed, Command | NearMiss)
    if isinstance(parsed, Command) and parsed.by_approval:
        return 0  # The gate's status shows whether an approval merged at the time.
    has_dollars = isinstance(parsed, Command) and parsed.amounts.dollars is not None
    forms = {REVIEWS_SINCE * bool(comment.review), DOLLARS_SINCE * has_dollars, FRIENDLY_SINCE * parsed.friendly}
    return max(parsed.verb.traits.since, *forms)


def may_predate_grammar(world: World, comment: Comment) -> bool:
    """Whether it may be from a time when such text was no command. `supervisor say` relays only commands."""
    return not isinstance(comment.record, Relay) and not was_read_by(world, _grammar_of(comment), comment.at)


def _is_bygone(world: World, thread: Thread, comment: Comment) -> bool:
    """A command that may be from before an upgrade is passed over, unless it may still be an approver's wish."""
    if not may_predate_grammar(world, comment):
        return False
    if _grammar_of(comment) > REVIEWS_SINCE and was_passed_over(world, _grammar_of(comment), comment.at):
        return True
    reviews = thread.reviews if isinstance(thread, Pull) else ()
    later = (each for each in reviews if each.author == comment.author and each.at > comment.at)
    if not thread.open or any(each.state == "APPROVED" for each in later):
        return True
    return not (isinstance(comment.parsed, Command) and is_approver(world, comment.author))


def unanswered_commands(world: World, thread: Thread) -> list[Comment]:
    """Commands and near misses from anyone that have no reply."""
    return [
        comment
        for comment in (*thread.comments, *review_commands(world, thread))
        if isinstance(comment.parsed, Command | NearMiss)
        and (comment.record is None or isinstance(comment.record, Relay))
        and comment.key not in reply_keys(world, thread)
        and not _is_bygone(world, thread, comment)
    ]
