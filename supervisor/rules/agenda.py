"""The questions that should be open on a thread, against those that are."""

from msgspec import Struct

from supervisor.model.outlook import Asked, Asking, Withdrawal
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Topic
from supervisor.model.snapshot import Issue, Pull, Thread
from supervisor.rules.blockers import causes as blockers
from supervisor.rules.budget import gate as budget
from supervisor.rules.conclude import gate as conclude
from supervisor.rules.family import attempts
from supervisor.rules.merge.gating import is_gated, task_of
from supervisor.rules.publish import gate as publish
from supervisor.rules.questions import is_from_agent, unanswered
from supervisor.rules.red_main import alarm
from supervisor.rules.supervision import supervised
from supervisor.rules.world import World, per_thread


class Agenda(Struct, frozen=True):
    kept: list[Asked]
    new: list[Asking]
    withdrawn: list[Withdrawal]


def is_watched(world: World, thread: Thread) -> bool:
    if isinstance(thread, Pull):
        return is_gated(world, thread)
    return alarm.is_alarm(world, thread) or supervised(world, world.issues[thread.number]) is not None


def _causes(world: World, thread: Thread) -> list[Asking | None]:
    if isinstance(thread, Pull):
        return [] if task_of(world, thread) else [blockers.repeated_objection(world, thread, [thread])]
    assert isinstance(thread, Issue)
    if alarm.is_alarm(world, thread):
        return [alarm.request(world, thread)]
    pulls = [pull for pull in attempts(world, thread) if not pull.open or task_of(world, pull) is thread]
    return [
        publish.request(world, thread),
        budget.request(world, thread),
        conclude.request(world, thread),
        blockers.repeated_failure(world, thread),
        blockers.repeated_objection(world, thread, pulls),
        blockers.broken_spec(world, thread),
    ]


def _will_do(world: World, asked: Asked, wanted: Asking) -> bool:
    if wanted.record.topic is Topic.PUBLISH:
        return publish.still_shows(world, asked, wanted)
    if wanted.record.topic is Topic.RED_MAIN:
        return alarm.still_asks(world, asked)
    return wanted.record.topic is not Topic.BUDGET or budget.still_covers(asked, wanted)


@per_thread
def agenda(world: World, thread: Thread) -> Agenda:
    """Each topic is asked once. An agent's own question stands until it is answered or its thread closes."""
    live = thread.open and is_watched(world, thread)
    wanted = {asking.record.topic: asking for asking in _causes(world, thread) if asking} if live else {}
    kept, withdrawn = [], []
    for asked in reversed(unanswered(world, thread) if live or thread.comments else []):
        topic = asked.record.topic
        if live and topic is Topic.OVERDUE:
            continue  # it follows from the gates' reasons, so `waits/` decides it after them
        if is_from_agent(asked):
            kept += [asked] if live else []
        elif topic in wanted and _will_do(world, asked, wanted[topic]):
            kept.append(asked)
            del wanted[topic]
        elif topic in wanted and (longer := publish.extended(world, asked, wanted[topic])):
            wanted[topic] = longer
        else:
            replaced = topic in wanted or any(each.record.topic is topic for each in kept)
            withdrawn.append(Withdrawal(asked, replaced, moved=publish.has_moved(world, asked)))
    covered = {asked.record.topic for asked in kept}
    return Agenda(kept[::-1], [asking for topic, asking in wanted.items() if topic not in covered], withdrawn)


def open_questions(world: World, thread: Thread, but_publish: bool = False) -> list[Reason]:
    """One reason for each topic that is open there, or about to be."""
    found = agenda(world, thread)
    topics = {asked.record.topic for asked in found.kept} | {asking.record.topic for asking in found.new}
    topics -= {Topic.PUBLISH} if but_publish else set()
    return [Reason(Why.QUESTION_OPEN, thread.number, (topic,)) for topic in Topic if topic in topics]
