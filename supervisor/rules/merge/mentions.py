"""A hosted agent reads no gate, and moves only when it is mentioned."""

from supervisor.model.outlook import Announcement, News, PullReport
from supervisor.model.reasons import Why
from supervisor.model.records import Notice
from supervisor.model.snapshot import Thread
from supervisor.rules.budget.admission import stops
from supervisor.rules.merge.review import objections
from supervisor.rules.merge.verdicts import pushed_by
from supervisor.rules.questions import answered, is_from_agent
from supervisor.rules.trust import notice
from supervisor.rules.world import World

MENTION_KEY = "mention:"
_TO_MEND = (Why.CHECK_FAILED, Why.CHANGES_VERDICT, Why.CONFLICTS, Why.QUEUE_FAILED, Why.QUEUE_CONFLICT)
_STOPS = {Why.PAUSED, Why.HELD, Why.QUESTION_OPEN, Why.TAMPERED, Why.TASK_CLOSED}


def mention(world: World, report: PullReport) -> list[Announcement]:
    """Once for each head, so red CI is passed on only when all checks have ended."""
    pull, whys = report.pull, {reason.why for reason in report.reasons}
    faults = tuple(reason for reason in report.reasons if reason.why in _TO_MEND)
    record = Notice(MENTION_KEY + pull.head)
    if not (faults and world.config.mentions) or whys & _STOPS or notice(world, pull, record.key):
        return []
    if Why.CHECK_PENDING in whys and Why.CHANGES_VERDICT not in whys:
        return []
    if report.task and stops(world, world.issues[report.task]):
        return []
    words = next((words for login, words in world.config.mentions.items() if pushed_by(world, pull, {login})), "")
    links = tuple(each.url for each in objections(world, pull)) if Why.CHANGES_VERDICT in whys else ()
    return [Announcement(pull.number, News.MENTION, record, faults, mention=words, links=links)] if words else []


def mention_of_answer(world: World, report: PullReport) -> list[Announcement]:
    """Its own question on the PR or the task has been answered, and it has not written or opened the PR since."""
    pull = report.pull
    if not (world.config.mentions and pull.open) or any(reason.why in _STOPS for reason in report.reasons):
        return []
    threads: list[Thread] = [pull, *([world.issues[report.task]] if report.task else [])]
    answers = [pair for each in threads for pair in answered(world, each) if is_from_agent(pair[0])]
    answers = [pair for pair in answers if pair[1].at >= pull.at]
    if not answers or (report.task and stops(world, world.issues[report.task])):
        return []
    asked, answer = max(answers, key=lambda pair: pair[1].order)
    record, words = Notice(MENTION_KEY + answer.key), world.config.mentions.get(asked.comment.author)
    later = (comment for each in threads for comment in each.comments if comment.id > answer.order)
    if not words or notice(world, pull, record.key) or any(each.author == asked.comment.author for each in later):
        return []
    return [Announcement(pull.number, News.ANSWERED, record, mention=words, links=(asked.comment.url,))]
