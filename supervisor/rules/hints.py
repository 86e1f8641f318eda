"""Hints for what looks like an answer or a request, and has no effect."""

import re

from supervisor.model.commands import FRIENDLY_SINCE, GRAMMAR, Assent, Command, NearMiss, Verb
from supervisor.model.config import QUESTION_LABEL
from supervisor.model.forms import Kind
from supervisor.model.outlook import Announcement, Asked, News, PullReport, Reply
from supervisor.model.reasons import OnMerge, Reason, Why
from supervisor.model.records import Decision, Notice, Question, Refusal, Topic
from supervisor.model.snapshot import Comment, Happened, Issue, Pull, Thread
from supervisor.parsing.commands import (
    MAX_LINE,
    MOST_LINES,
    own_lines,
    parse_comment,
    says_yes,
    says_yes_at_length,
    without_names,
)
from supervisor.parsing.pleasantries import as_seen, asks_not_to_merge, opens_with_assent
from supervisor.rules.agenda import agenda, is_watched
from supervisor.rules.family import above, open_pulls
from supervisor.rules.grammar import was_passed_over, was_read_by
from supervisor.rules.holds import holds
from supervisor.rules.merge.gate import pull_report
from supervisor.rules.merge.gating import task_of, was_shown
from supervisor.rules.posted import all_written, reply_keys
from supervisor.rules.publish.gate import asked_on, is_waiting
from supervisor.rules.publish.standing import last_approval
from supervisor.rules.questions import all_asked, answers, is_from_agent, unanswered
from supervisor.rules.roles import is_approver, is_supervisor
from supervisor.rules.supervision import is_kind
from supervisor.rules.trust import decisions, own_comments, records
from supervisor.rules.waits import stuck
from supervisor.rules.world import World, per_thread

HINT = "hint"
SHORT = 40  # characters. Under a gate's question, anything longer is a discussion, unless it starts with a yes
_TO_ANOTHER = re.compile(r"(?:(?:cc|(?:friendly )?ping):? )?@", re.IGNORECASE)


def hint_for_reply(world: World, thread: Issue | Pull) -> list[Reply]:
    """Each assent gets a hint. Other words may be an answer too, and get one for each question."""
    if not thread.open or not is_watched(world, thread):
        return []
    for comment in reversed(all_written(world, thread)):
        is_command = isinstance(comment.parsed, Command | NearMiss)
        if comment.key in reply_keys(world, thread) and (is_command or comment.record is None):
            return []  # What came before it has been overtaken.
        if comment.record is None and (reasons := _wanted(world, thread, comment)):
            whys = tuple(dict.fromkeys(reason.why.value for reason in reasons))
            return [Reply(thread.number, Refusal(comment.key, HINT, whys, GRAMMAR), tuple(reasons))]
    return []


def _wanted(world: World, thread: Issue | Pull, comment: Comment) -> list[Reason]:
    """The replies that the comment may have been meant as."""
    standing = (*agenda(world, thread).kept, *unanswered(world, thread, Topic.OVERDUE))
    is_new = was_read_by(world, FRIENDLY_SINCE, comment.at)
    again = [each for each in standing if is_new and _replaces_deleted(world, thread, each, comment)]
    asked = [each for each in standing if each.comment.id < comment.id] + again
    parsed = comment.parsed
    if comment.review and not is_new:
        return []
    nearby = [each for each in _asked_nearby(world, thread) if is_new and each.comment.id < comment.id]
    if isinstance(parsed, Command | NearMiss) and parsed.verb is Verb.OPTION and (again or nearby):
        parsed = Assent()
    if isinstance(parsed, Command | NearMiss) and parsed.verb is Verb.ACK:
        # It has no reply, so no commit was put up for it.
        parsed = Assent() if says_yes(own_lines(comment.body)) else None
    if isinstance(parsed, Command | NearMiss) and parsed.friendly and _is_approval(thread, comment):
        parsed = Assent()  # Its words, such as "release it", were only talk here.
    if parsed is None and is_new and says_yes_at_length(comment.body):
        parsed = Assent()
    if isinstance(parsed, Assent) and not was_passed_over(world, FRIENDLY_SINCE, comment.at):
        found = [_reason(each) for each in asked] or _merges(world, thread, comment)
        found = found or [Reason(Why.NO_ANSWER, each.comment.thread, ("elsewhere",)) for each in nearby]
    elif parsed is None and is_new:
        found = [_reason(each) for each in asked if _may_answer(comment, each) and not _was_hinted(world, thread, each)]
        found += _hold(world, thread, comment)
        if not (found or asked) and _is_yes_to_someone(comment):
            found = _merges(world, thread, comment)
    else:
        return []
    return found if found and is_approver(world, comment.author) else []


def _is_approval(thread: Thread, comment: Comment) -> bool:
    reviews = thread.reviews if isinstance(thread, Pull) else ()
    return any(each.id == comment.review and each.state == "APPROVED" for each in reviews)


@per_thread
def _asked_nearby(world: World, thread: Issue | Pull) -> list[Asked]:
    """The questions that this waits for, and that stand on its task or its parent."""
    if isinstance(thread, Pull):
        return agenda(world, task).kept if (task := task_of(world, thread)) else []
    root = asked_on(world, thread) if is_waiting(world, thread) else None
    kept = agenda(world, root).kept if root and root is not thread else []
    return [each for each in kept if each.record.topic is Topic.PUBLISH]


def _replaces_deleted(world: World, thread: Thread, asked: Asked, comment: Comment) -> bool:
    """Whether it came after the comment only because somebody had deleted the question that the comment answers."""
    if asked.comment.id < comment.id or is_from_agent(asked):
        return False
    said = (each for each in own_comments(world, thread) if isinstance(each.record, Question | Decision | Refusal))
    since = max((each.at for each in said if each.id < asked.comment.id), default=0)
    return since < comment.at and any(
        since <= event.at <= asked.comment.at
        and is_supervisor(world, event.subject, event.at)
        and event.actor != event.subject
        for event in thread.happened(Happened.COMMENT_DELETED)
    )


def _reason(asked: Asked) -> Reason:
    return Reason(Why.NO_ANSWER, asked.comment.thread, (asked.record.topic,))


def _may_answer(comment: Comment, asked: Asked) -> bool:
    """A question back, or a word to somebody else, is no answer."""
    text = "\n".join(own_lines(comment.body)).strip()
    asker = re.escape(asked.comment.author.removesuffix("[bot]"))
    text = re.sub(rf"(?i)^@{asker}(?:\[bot\])?[\s,:]+", "", text)
    if not text or text.endswith(("?", "？")) or _TO_ANOTHER.match(text):
        return False
    # A signature of any length may follow a short reply.
    first = text.partition("\n")[0].strip()
    is_short = len(text if first.endswith((",", ":", "，", "：")) else first) <= SHORT
    return is_short or opens_with_assent(text) or not asked.record.topic.is_gate


def _was_hinted(world: World, thread: Thread, asked: Asked) -> bool:
    return any(said.choice == HINT and each.id > asked.comment.id for each, said in records(world, thread, Refusal))


def _is_yes_to_someone(comment: Comment) -> bool:
    text = "\n".join(own_lines(comment.body))
    if (rest := without_names(text)) == text:
        return False
    said = parse_comment(rest)
    return (
        said.verb is Verb.MERGE if isinstance(said, Command) else isinstance(said, Assent) or says_yes_at_length(rest)
    )


def _is_plea(comment: Comment) -> bool:
    lines = own_lines(comment.body)[:MOST_LINES] if comment.record is None and comment.parsed is None else []
    return asks_not_to_merge("\n".join(as_seen(line[:MAX_LINE]) for line in lines))


def _hold(world: World, thread: Issue | Pull, comment: Comment) -> list[Reason]:
    """A negation never acts, so "don't merge yet" is told of `hold`, once on each thread."""
    if not _is_plea(comment) or holds(world, thread):
        return []
    if isinstance(thread, Issue):
        published = last_approval(world, thread)
        if not (is_kind(world, thread, Kind.CODE) and published and published[0].at <= comment.at):
            return []
    near = {each.number for each in above(world, thread)}
    near |= {pull.number for pull in open_pulls(world, thread)} if isinstance(thread, Issue) else set()
    later = (each for _, each in decisions(world) if each.order > comment.id and each.target in near)
    if any(each.choice in (Verb.HOLD, Verb.RELEASE) for each in later):
        return []
    was_told = any(each.key in reply_keys(world, thread) and _is_plea(each) for each in all_written(world, thread))
    return [] if was_told else [Reason(Why.NO_ANSWER, thread.number, (Verb.HOLD,))]


def _merges(world: World, thread: Issue | Pull, comment: Comment) -> list[Reason]:
    """The PRs that waited for nothing but a person's `merge`."""
    pulls = [thread] if isinstance(thread, Pull) else open_pulls(world, thread)
    return [
        Reason(Why.NO_ANSWER, pull.number, reply)
        for pull in pulls
        if (reply := _merge_reply(world, pull_report(world, pull))) and was_shown(world, pull, before=comment.at)
    ]


def _merge_reply(world: World, report: PullReport) -> tuple[str, ...]:
    if report.grant:
        return ()
    whys = [reason.why for reason in report.reasons]
    if any(why.needs_person for why in whys) and all(
        why.needs_person or why.on_merge is OnMerge.OVERRIDES for why in whys
    ):
        return ("merge",)
    left = stuck.of_pull(world, report)
    return ("merge_head", report.pull.head) if left and left.why.is_unreviewed else ()


def hint_for_label(world: World, thread: Thread) -> Announcement | None:
    """Someone put the question's label on, and no question has been open since. The label then stays."""
    added = [event for event in thread.happened(Happened.LABELED) if event.subject == QUESTION_LABEL]
    if not added or QUESTION_LABEL not in thread.labels or not thread.open or not is_watched(world, thread):
        return None
    event = added[-1]
    if is_supervisor(world, event.actor, event.at) or agenda(world, thread).new:
        return None
    if any(_ended_at(world, asked) >= event.at for asked in all_asked(world, thread)):
        return None
    return Announcement(thread.number, News.LABEL_HINT, Notice(f"label:{event.id}"))


def _ended_at(world: World, asked: Asked) -> float:
    if answer := answers(world).get(asked.comment.id):
        return answer.at
    return (asked.comment.edited_at or 0) if asked.record.withdrawn else float("inf")
