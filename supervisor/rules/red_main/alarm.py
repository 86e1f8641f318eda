"""The one question about a red default branch, and the issue that the supervisor opens to ask it."""

from supervisor.model.commits import ALARM_LABEL, Alarms
from supervisor.model.options import Option
from supervisor.model.outlook import Announcement, Asked, Asking, News
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision, Notice, Question, Topic
from supervisor.model.snapshot import CheckState, Happened, Issue, Thread
from supervisor.parsing.records import read_record
from supervisor.rules.questions import question_key
from supervisor.rules.red_main.health import Breakage, breakages, untested_before
from supervisor.rules.roles import is_supervisor
from supervisor.rules.trust import records
from supervisor.rules.world import World, per_world

ALARM_RECORD = Notice(ALARM_LABEL)
MOST_NAMED_CHECKS = 8


def is_alarm(world: World, thread: Thread) -> bool:
    """Any writer can take off its label or rewrite its text, so either will do."""
    if not isinstance(thread, Issue) or not is_supervisor(world, thread.author, thread.at):
        return False
    return ALARM_LABEL in thread.labels or read_record(thread.body) == ALARM_RECORD


def alarms(world: World) -> list[Issue]:
    """The newest ones, with any that this family holds."""
    found = {issue.number: issue for issue in world.fact(Alarms(world.repo.look)) or ()} | world.issues
    return [issue for issue in found.values() if is_alarm(world, issue)]


def _is_about(world: World, question: Question, breakage: Breakage) -> bool:
    if breakage.may_be_older and not {each.sha for each in world.repo.recent}.issuperset(question.evidence):
        return True
    return breakage.first.sha in question.evidence


def _answers(world: World, alarm: Issue, breakage: Breakage) -> list[Decision]:
    asked = {comment.id for comment, each in records(world, alarm, Question) if _is_about(world, each, breakage)}
    return [decision for _, decision in records(world, alarm, Decision) if asked.intersection(decision.answers)]


@per_world
def in_the_way(world: World) -> list[Breakage]:
    """Those that no approver has let agents merge on top of."""
    return [
        breakage
        for breakage in breakages(world)
        if not any(d.option == Option.MERGE_ON_RED for alarm in alarms(world) for d in _answers(world, alarm, breakage))
    ]


def red_main(world: World, number: int) -> list[Reason]:
    """Why an agent's merge waits. Its items are the branch, the checks and the first red commit."""
    if not (found := in_the_way(world)):
        return []
    names = list(dict.fromkeys(each.check.name for each in found))[:MOST_NAMED_CHECKS]
    why = Why.MAIN_RERUN if found[0].is_rerun else Why.MAIN_RED
    asking = [alarm.number for alarm in current_alarms(world)]
    see = 0 if number in asking else max(asking, default=0)
    return [Reason(why, number, (world.repo.default_branch, *names, found[0].first.sha), see=see)]


def _failures(world: World) -> list[Breakage]:
    return [each for each in in_the_way(world) if not each.is_rerun]


def _asked_about(world: World, alarm: Issue, found: list[Breakage]) -> list[Question]:
    return [each for _, each in records(world, alarm, Question) if any(_is_about(world, each, one) for one in found)]


def current_alarms(world: World) -> list[Issue]:
    """Those that are open, or that were closed though what they asked about is still in the way."""
    return [alarm for alarm in alarms(world) if alarm.open or _asked_about(world, alarm, _failures(world))]


def needs_alarm(world: World) -> bool:
    return bool(_failures(world)) and not current_alarms(world)


def request(world: World, alarm: Issue) -> Asking | None:
    """It stays open while the failed job runs again. An answer stands until the branch has seemed mended."""
    found = in_the_way(world)
    given = [decision for each in found for decision in _answers(world, alarm, each)]
    mended = [each.at for each in alarm.happened(Happened.CLOSED) if is_supervisor(world, each.actor, each.at)]
    if not found or any(decision.at > max(mended, default=0) for decision in given):
        return None
    if found[0].is_rerun and not _asked_about(world, alarm, found):
        return None
    origin = found[0].first.origin
    was_reverted = origin is not None and any(decision.reverts == origin.pull for decision in given)
    commits = tuple(dict.fromkeys(each.first.sha for each in found))
    key = question_key(world, alarm, Topic.RED_MAIN)
    return Asking(
        alarm.number,
        Question(key, Topic.RED_MAIN, evidence=commits, pull=origin.pull if origin and not was_reverted else 0),
        reasons=tuple(red_main(world, alarm.number)),
        subject=" ".join(map(str, origin.tasks[:3])) if origin else "",
        detail="reverted" if was_reverted else "earlier" * found[0].may_be_older,
        seen=tuple(map(str, untested_before(world, found[0]))),
        links=tuple(each.check.url for each in found[:MOST_NAMED_CHECKS]),
    )


def still_asks(world: World, asked: Asked) -> bool:
    return any(_is_about(world, asked.record, each) for each in in_the_way(world))


def wrongly_closed(world: World, alarm: Issue) -> Announcement | None:
    """A fix may close it before its own CI has ended."""
    is_testing = any(each.checks is CheckState.PENDING for each in world.repo.recent[:1])
    if alarm.open or is_testing or not _asked_about(world, alarm, _failures(world)):
        return None
    if any(each.open for each in alarms(world)):
        return None
    record = Notice(f"reopened:{len(alarm.happened(Happened.REOPENED))}")
    return Announcement(alarm.number, News.REOPENED, record, tuple(red_main(world, alarm.number)))
