"""Where each issue stands at gate 01."""

from itertools import takewhile

from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.config import DRAFT_LABEL
from supervisor.model.forms import Form, Kind
from supervisor.model.outlook import Standing
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Approval, Decision, Refusal, Step
from supervisor.model.results import Breach
from supervisor.model.snapshot import Happened, Issue
from supervisor.parsing.fields import form_of
from supervisor.rules.budget.limits import has_granted_gpu_budget
from supervisor.rules.conclude.spec import broken_controlled
from supervisor.rules.family import above, approvals, lineage
from supervisor.rules.red_main.reverted import reverted
from supervisor.rules.roles import is_approver, is_supervisor
from supervisor.rules.supervision import is_kind, kinds_of, supervised
from supervisor.rules.trust import card_of, latest_tampering, records, tampering, voided_by
from supervisor.rules.world import World, per_thread


def last_approval(world: World, issue: Issue) -> tuple[Decision, Approval] | None:
    found = approvals(world).get(issue.number)
    return found[-1][1:] if found else None


@per_thread
def approved_form(world: World, issue: Issue) -> Form | None:
    """The gated fields and the Budget as they were last published."""
    last = last_approval(world, issue)
    if last is None:
        return None
    approval = last[1]
    form = form_of(approval.kind, approval.fields)
    return replace(form, budget=approval.budget, from_outsider="Runs" in approval.fields)


def field_problems(world: World, issue: Issue, form: Form) -> list[Reason]:
    found = [Reason(Why.UNREADABLE, issue.number, (p.field, str(p.line), p.message)) for p in form.problems]
    if len(kinds := kinds_of(world, issue)) > 1:
        found.append(Reason(Why.TWO_KINDS, issue.number, tuple(kinds)))
    return found


@per_thread
def voiding(world: World, issue: Issue) -> Reason | None:
    """The revert, the tampering or the reopening that took away its approval."""
    if undone := reverted(world, issue):
        return undone
    if found := approvals(world).get(issue.number):
        holder, decision, _ = found[-1]
        return voided_by(world, decision.at, [holder, *above(world, issue)]) or _revived(world, issue, decision.at)
    # With no approval in sight, the approval itself may be what was deleted.
    latest = latest_tampering(world, above(world, issue))
    return latest.reason if latest else _revived(world, issue, issue.at)


def _revived(world: World, issue: Issue, since: float) -> Reason | None:
    """An approval ends when its work is merged or concluded, or an approver closes it. Only an approver revives it."""
    merges = [link.merged_at for link in issue.pulls if link.merged_at and link.merged_at > since]
    ended = revived = False
    for event in issue.happened(Happened.CLOSED, Happened.REOPENED):
        if event.at < since:
            continue
        if event.what is Happened.CLOSED:
            concluded = is_supervisor(world, event.actor, event.at) and not is_kind(world, issue, Kind.RUN)
            ended = ended or concluded or any(at <= event.at for at in merges) or is_approver(world, event.actor)
        elif is_approver(world, event.actor):
            ended = revived = False
        else:
            revived = ended
    return Reason(Why.REOPENED, issue.number) if revived else None


@per_thread
def standing(world: World, issue: Issue) -> Standing | None:
    """None for an issue that is not supervised."""
    form = supervised(world, issue)
    if form is None:
        return None
    if field_problems(world, issue, form):
        return Standing.UNREADABLE
    if last := last_approval(world, issue):
        if voiding(world, issue):
            return Standing.VOID
        return Standing.PUBLISHED if last[1].fields == form.gated else Standing.CHANGED
    if is_quiet_draft(world, issue):
        return Standing.DRAFT
    study = funding_study(world, issue)
    if study and is_published(world, study) and not (issue.open and _closed_above(world, issue, study)):
        return Standing.PUBLISHED
    return Standing.VOID if voiding(world, issue) else Standing.NEW


def is_published(world: World, issue: Issue) -> bool:
    return standing(world, issue) is Standing.PUBLISHED


def is_quiet_draft(world: World, issue: Issue) -> bool:
    """A draft asks nothing, until someone has tried to publish it and needs to be shown what that covers."""
    if DRAFT_LABEL not in issue.labels or last_approval(world, issue):
        return False
    return not any(Why.NOT_SHOWN in refusal.why for _, refusal in records(world, issue, Refusal))


def study_of(world: World, issue: Issue) -> Issue | None:
    """The study that it is, or the nearest one above it."""
    return next((each for each in lineage(world, issue) if is_kind(world, each, Kind.STUDY)), None)


def approved_study(world: World, issue: Issue) -> Form | None:
    study = study_of(world, issue)
    return approved_form(world, study) if study else None


@per_thread
def _binding_studies(world: World, issue: Issue) -> list[Form]:
    """A study that it was moved out of still binds it."""
    studies = (approved_form(world, each) for each in lineage(world, issue) if is_kind(world, each, Kind.STUDY))
    return [study for study in studies if study]


def breaches(world: World, issue: Issue, step: Step) -> list[Breach]:
    """The approved Controlled lines that a run breaks."""
    return [breach for study in _binding_studies(world, issue) for breach in broken_controlled(study, step)]


def _draft_between(world: World, issue: Issue) -> Issue | None:
    """A draft above the issue and under its study. The study's `publish` covered neither it nor what is under it."""
    study = study_of(world, issue)
    between = takewhile(lambda each: each is not study, lineage(world, issue)[1:] if study else ())
    drafts = (each for each in between if DRAFT_LABEL in each.labels and supervised(world, each))
    return next((each for each in drafts if not last_approval(world, each)), None)


def _closed_above(world: World, issue: Issue, study: Issue) -> Issue | None:
    """The study if it is closed, or else a closed plan between the two. Either ends the runs that are left under it."""
    between = takewhile(lambda each: each is not study, lineage(world, issue)[1:])
    plans = (each for each in between if is_kind(world, each, Kind.PLAN))
    return next((each for each in (study, *plans) if not each.open), None)


def funding_study(world: World, issue: Issue) -> Issue | None:
    """The study whose GPU budget covers this run issue, or will once it is published, or did until it closed."""
    own, study = supervised(world, issue), study_of(world, issue)
    if own is None or own.kind is not Kind.RUN or own.from_outsider or DRAFT_LABEL in issue.labels or study is None:
        return None
    if tampering(world, issue) or _revived(world, issue, issue.at) or _draft_between(world, issue):
        return None
    if is_published(world, study):
        return study if has_granted_gpu_budget(world, study) else None
    form = supervised(world, study)
    return study if form and (form.budget.gpu_hours is not None or has_granted_gpu_budget(world, study)) else None


def first_budget(world: World, issue: Issue, form: Form) -> Amounts | None:
    """The Budget of a run issue that needs no `publish`, as it was first seen."""
    seen = card_of(world, issue)[1].first_budget
    if seen is None and not form.problems and not last_approval(world, issue) and funding_study(world, issue):
        return form.budget
    return seen


def unpublished(world: World, issue: Issue) -> list[Reason]:
    """Why work on it may not go on, as far as gate 01 is concerned."""
    form, stands, number = supervised(world, issue), standing(world, issue), issue.number
    if form is None:
        return [Reason(Why.NOT_SUPERVISED, number)]
    if stands is Standing.PUBLISHED:
        return []
    if stands is Standing.UNREADABLE:
        return field_problems(world, issue, form)
    if stands is Standing.DRAFT:
        return [Reason(Why.DRAFT_ISSUE, number)]
    if draft := None if last_approval(world, issue) else _draft_between(world, issue):
        return [Reason(Why.DRAFT_ISSUE, draft.number)]
    if study := None if last_approval(world, issue) else funding_study(world, issue):
        closed = _closed_above(world, issue, study)
        return [Reason(Why.CLOSED, closed.number)] if closed else unpublished(world, study)
    if stands is Standing.CHANGED and (approved := approved_form(world, issue)):
        return [Reason(Why.CHANGED, number, form.changed_from(approved))]
    cause = voiding(world, issue)
    return [*([cause] if cause else []), Reason(Why.UNPUBLISHED, number)]
