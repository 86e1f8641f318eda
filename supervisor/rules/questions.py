"""Which questions stand on a thread, and which have been answered."""

from supervisor.model.commands import FRIENDLY_SINCE, FourLines
from supervisor.model.config import QUESTION_LABEL
from supervisor.model.outlook import Asked
from supervisor.model.records import Ask, Decision, Question, Topic
from supervisor.model.snapshot import Comment, Happened, Thread
from supervisor.rules.grammar import was_passed_over, was_read_by
from supervisor.rules.merge.checks.summary import unmet_checks
from supervisor.rules.roles import has_role
from supervisor.rules.trust import decisions, is_intact, records
from supervisor.rules.world import World, per_thread, per_world


@per_world
def answers(world: World) -> dict[int, Decision]:
    """The Decision that closed each question, by the question's comment id."""
    return {question: decision for _, decision in decisions(world) for question in decision.answers}


@per_thread
def all_asked(world: World, thread: Thread) -> list[Asked]:
    """Every question that was ever asked there, oldest first."""
    own = [Asked(comment, record) for comment, record in records(world, thread, Question)]
    written = [Asked(comment, _as_question(comment)) for comment in thread.comments if _is_blocker(world, comment)]
    return sorted(own + written, key=lambda asked: asked.comment.id)


def _is_blocker(world: World, comment: Comment) -> bool:
    """Four lines from an agent, by `supervisor ask` or by hand."""
    return (
        isinstance(comment.parsed, FourLines)
        and (was_read_by(world, comment.parsed.since, comment.at) or _is_flagged(world, comment))
        and (comment.record is None or isinstance(comment.record, Ask))
        and has_role(world, comment.author)
        and is_intact(world, comment)
    )


def _is_flagged(world: World, comment: Comment) -> bool:
    """Whether the label has stood by these lines. A release that could not read them would have taken it off."""
    thread = world.threads[comment.thread]
    removals = (event for event in thread.happened(Happened.UNLABELED) if event.subject == QUESTION_LABEL)
    stands = QUESTION_LABEL in thread.labels and all(event.at < comment.at for event in removals)
    return comment.id in answers(world) or (stands and not was_passed_over(world, FRIENDLY_SINCE, comment.at))


def _as_question(comment: Comment) -> Question:
    controlled = isinstance(comment.record, Ask) and comment.record.controlled
    return Question(str(comment.id), Topic.CONTROLLED if controlled else Topic.AMBIGUITY)


def is_from_agent(asked: Asked) -> bool:
    return not isinstance(asked.comment.record, Question)


def has_lapsed(world: World, asked: Asked) -> bool:
    """Its cause has gone: the commit that it was about has a successor, or a PR with red checks is green or closed."""
    if not isinstance(record := asked.comment.record, Ask):
        return False
    if record.head and (pull := world.pulls.get(record.pull)):
        return pull.head != record.head or not (pull.open and unmet_checks(world, pull))
    return bool(record.tip and world.repo.tip) and record.tip != world.repo.tip


def unanswered(world: World, thread: Thread, *topics: Topic) -> list[Asked]:
    """Questions that are not answered, withdrawn or lapsed, on these topics or on any."""
    return [
        asked
        for asked in all_asked(world, thread)
        if not asked.record.withdrawn
        and asked.comment.id not in answers(world)
        and not has_lapsed(world, asked)
        and (not topics or asked.record.topic in topics)
    ]


def answered(world: World, thread: Thread) -> list[tuple[Asked, Decision]]:
    closed = answers(world)
    return [(asked, closed[asked.comment.id]) for asked in all_asked(world, thread) if asked.comment.id in closed]


def question_key(world: World, thread: Thread, topic: Topic) -> str:
    return f"{topic}:{thread.number}:{len(all_asked(world, thread))}"
