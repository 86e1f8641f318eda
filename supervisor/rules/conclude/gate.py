"""Gate 04: when a run issue closes, when a study asks for analysis, and what `conclude` does."""

from msgspec.structs import replace

from supervisor.model.commands import Verb
from supervisor.model.forms import Form, Kind
from supervisor.model.outlook import Announcement, Asking, News, Reply
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision, Notice, Question, State, Topic
from supervisor.model.snapshot import Happened, Issue
from supervisor.rules.budget.filled import off_spec, runs_left, runs_not_in
from supervisor.rules.budget.steps import entries, fills_a_line
from supervisor.rules.budget.usage import spent
from supervisor.rules.conclude.study import results
from supervisor.rules.family import children, lineage, subtree
from supervisor.rules.posted import PostedCommand
from supervisor.rules.publish.standing import is_published, is_quiet_draft, last_approval, study_of
from supervisor.rules.questions import all_asked, answered, question_key, unanswered
from supervisor.rules.roles import is_approver, is_supervisor
from supervisor.rules.run_lines import unfilled
from supervisor.rules.supervision import is_kind, supervised
from supervisor.rules.trust import card_of, decisions, notice, records
from supervisor.rules.world import World

# A study that the supervisor never saw open, and that closed longer ago than this, is from before its time.
RECENT_SECONDS = 7 * 24 * 3600


def _reopens(issue: Issue) -> int:
    return len(issue.happened(Happened.REOPENED))


def runs_done(world: World, issue: Issue, form: Form) -> Notice | None:
    """The closing notice of a run issue whose Runs have all succeeded, unless it has been reopened since."""
    steps = spent(world, issue)
    if not form.runs or runs_not_in(world, issue, form, State.SUCCEEDED):
        return None
    if any(step.is_run_under_way for step in steps):
        return None
    key = f"runs-done:{sum(step.state is State.SUCCEEDED and not step.turn for step in steps)}"
    said = notice(world, issue, key)
    is_reopened = said[1].reopens != _reopens(issue) if said else _was_closed_since_its_runs(world, issue)
    return None if is_reopened and not _was_reopened_for_runs(world, issue) else Notice(key, reopens=_reopens(issue))


def _was_reopened_for_runs(world: World, issue: Issue) -> bool:
    last = issue.happened(Happened.REOPENED)[-1:]
    return any(is_supervisor(world, each.actor, each.at) and not is_approver(world, each.actor) for each in last)


def has_new_runs(world: World, issue: Issue) -> bool:
    """Whether a run issue that closed as done has lines again, since its study was published with a larger grid."""
    if issue.open or not (closings := issue.happened(Happened.CLOSED)):
        return False
    closing, form, study = closings[-1], supervised(world, issue), study_of(world, issue)
    if not (form and form.runs and study and is_supervisor(world, closing.actor, closing.at)):
        return False
    approval = last_approval(world, study)
    if not (approval and approval[0].at >= closing.at and is_published(world, study)):
        return False
    holders = (each for each in lineage(world, issue)[1:] if study in lineage(world, each))
    # A line that ran under an earlier spec is not new, and would break this one again.
    ran = (entry.step for entry in entries(world, issue) if entry.step.id in off_spec(world, issue))
    return all(each.open for each in holders) and bool(unfilled(runs_left(world, issue), ran))


def _was_closed_since_its_runs(world: World, issue: Issue) -> bool:
    closings = [each.at for each in issue.happened(Happened.CLOSED) if is_supervisor(world, each.actor, each.at)]
    runs = (each for each in entries(world, issue) if each.step.state is State.SUCCEEDED and fills_a_line(each.step))
    return bool(closings) and all(each.changed_at <= closings[-1] for each in runs)


def shares_a_study(world: World, issue: Issue) -> bool:
    """Its results are then only a part of the comparison, which is posted whole on the study."""
    studies = [each for each in lineage(world, issue)[1:] if is_kind(world, each, Kind.STUDY)]
    return bool(studies) and sum(is_kind(world, each, Kind.RUN) for each in subtree(world, studies[0])) > 1


def conclusion(world: World, issue: Issue) -> Decision | None:
    """Reopening an issue sets its conclusion aside."""
    given = [d for _, d in decisions(world) if d.choice == Verb.CONCLUDE and d.target == issue.number]
    return given[-1] if given and given[-1].reopens == _reopens(issue) else None


def all_sub_issues_closed(world: World, issue: Issue) -> bool:
    states = [child.open for child in children(world, issue)] + [link.open for link in issue.children if link.repo]
    unread = any(not link.repo and link.number not in world.issues for link in issue.children)
    return bool(states) and not any(states) and not unread and not issue.truncated


def _analysis_due(world: World, study: Issue) -> tuple[str, ...]:
    """The closed sub-issues that call for an analysis. Nothing is due twice for the same ones."""
    if not (study.open and is_kind(world, study, Kind.STUDY) and is_published(world, study)):
        return ()
    if conclusion(world, study) or not all_sub_issues_closed(world, study):
        return ()
    if any(has_new_runs(world, child) for child in children(world, study)):
        return ()
    closed = (*(f"{c.number}.{_reopens(c)}" for c in children(world, study)), f"of {len(study.children)}")
    return () if any(asked.record.evidence == closed for asked, _ in answered(world, study)) else closed


def _results_key(world: World, study: Issue) -> str:
    over = [asked for asked in all_asked(world, study) if asked.record.topic is Topic.CONCLUDE]
    return f"results:{len(over) - len(unanswered(world, study, Topic.CONCLUDE))}"


def results_news(world: World, study: Issue) -> list[Announcement]:
    """The comment that the request will link."""
    if not _analysis_due(world, study) or notice(world, study, key := _results_key(world, study)):
        return []
    return [Announcement(study.number, News.RESULTS, Notice(key), results=results(world, study))]


def request(world: World, study: Issue) -> Asking | None:
    closed = _analysis_due(world, study)
    said = notice(world, study, _results_key(world, study)) if closed else None
    if said is None:
        return None
    record = Question(question_key(world, study, Topic.CONCLUDE), Topic.CONCLUDE, evidence=closed)
    return Asking(study.number, record, links=(said[0].url,))


def wrongly_closed(world: World, study: Issue) -> Announcement | None:
    """A study that was closed with no conclusion, and not by an approver."""
    closings = study.happened(Happened.CLOSED)
    if study.open or not closings or not is_kind(world, study, Kind.STUDY) or is_quiet_draft(world, study):
        return None
    last = closings[-1]
    known = card_of(world, study)[0] or records(world, study, Decision) or world.now - last.at < RECENT_SECONDS
    if not known or conclusion(world, study) or is_approver(world, last.actor):
        return None
    reason = Reason(Why.UNCONCLUDED, study.number, (last.actor or "ghost",))
    return Announcement(study.number, News.REOPENED, Notice(f"reopened:{len(closings)}"), (reason,))


def answer_conclude(world: World, posted: PostedCommand, target: Issue) -> list[Reply]:
    if not is_kind(world, target, Kind.STUDY, Kind.PLAN):
        studies = [each for each in lineage(world, target) if is_kind(world, each, Kind.STUDY)]
        # Said on a run, the words may be about that run alone, so the study must be named.
        return posted.refuse(Reason(Why.NO_STUDY, target.number, tuple(str(each.number) for each in studies[:1])))
    if not target.open and conclusion(world, target):
        return posted.refuse(Reason(Why.CLOSED, target.number))
    closed = tuple(asked.comment.id for asked in unanswered(world, target, Topic.CONCLUDE))
    decision = posted.decision(target.number)
    return posted.grant(replace(decision, text=posted.command.text, answers=closed, reopens=_reopens(target)))
