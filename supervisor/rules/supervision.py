"""Which issues are supervised, and as what kind."""

from msgspec.structs import replace

from supervisor.model.commands import Command
from supervisor.model.facts import DeletedComment
from supervisor.model.forms import Form, Kind
from supervisor.model.records import Steps
from supervisor.model.snapshot import Comment, Happened, Issue
from supervisor.parsing.amounts import parse_amounts, says_unlimited
from supervisor.parsing.fields import form_of, metric_names, parse_form
from supervisor.rules.family import approvals, lineage, parents
from supervisor.rules.roles import has_role, is_approver, is_supervisor
from supervisor.rules.run_lines import expanded
from supervisor.rules.trust import card_of, tampering
from supervisor.rules.world import World, per_thread


@per_thread
def kinds_of(world: World, issue: Issue) -> list[Kind]:
    """What it could be. Published work keeps its kind, whatever happens to its labels."""
    if approved := approvals(world).get(issue.number):
        return [approved[-1][2].kind]
    if card_of(world, issue)[1].first_budget is not None:
        return [Kind.RUN]
    labelled = [kind for kind in Kind if kind in issue.labels and parse_form(issue.body, kind).fields]
    labelled = labelled or _kinds_after_tampering(world, issue)
    return labelled or ([Kind.RUN] if parents(world, issue) and _holds_runs(world, issue) else [])


def _kinds_after_tampering(world: World, issue: Issue) -> list[Kind]:
    """The Decision that gave its kind may have been destroyed. Then only an approver can end its supervision."""
    if not any(tampering(world, each) for each in lineage(world, issue)):
        return []
    removals = [event for event in issue.happened(Happened.UNLABELED) if event.subject in list(Kind)]
    labels = {*issue.labels, *(event.subject for event in removals[-1:] if not is_approver(world, event.actor))}
    has_card = card_of(world, issue)[0] is not None
    return [kind for kind in Kind if kind in labels and (has_card or parse_form(issue.body, kind).fields)]


def _holds_runs(world: World, issue: Issue) -> bool:
    """Its parent pays for them, so it needs a card to remember them. The one whose deletion started this sweep too."""
    return any(
        any(not step.turn for step in comment.record.steps)
        and (has_role(world, comment.author) or is_supervisor(world, comment.author, comment.at))
        for comment in (*issue.comments, world.fact_if_known(DeletedComment(issue.number)))
        if comment and isinstance(comment.record, Steps)
    )


@per_thread
def supervised(world: World, issue: Issue) -> Form | None:
    """Its fields as they read now, with a line of Runs for each run. None for an issue that is left alone."""
    kinds = kinds_of(world, issue)
    if not kinds or not _is_ours(world, issue):
        return None
    form = _with_default_budget(world, parse_form(issue.body, kinds[0]))
    if form.kind is not Kind.RUN:
        return form
    form = replace(form, from_outsider=not has_role(world, issue.author), report=_report(issue, form))
    return expanded(form, grid_of(world, issue), issue.body)


def _report(issue: Issue, form: Form) -> tuple[str, ...]:
    """`acc loss` is two metrics, unless a run has recorded one of that name."""
    if not form.report or " " not in (text := form.fields["Report"]):
        return form.report
    records = (comment.record for comment in issue.comments if isinstance(comment.record, Steps))
    return metric_names(text, {name for record in records for step in record.steps for name in step.metrics})


def grid_of(world: World, issue: Issue) -> Form | None:
    """The nearest study, as approved. Until it first is, nothing under it starts, and its own text stands in."""
    for study in (each for each in lineage(world, issue)[1:] if kinds_of(world, each)[:1] == [Kind.STUDY]):
        if approved := approvals(world).get(study.number):
            return form_of(Kind.STUDY, approved[-1][2].fields)
        return supervised(world, study) if study.open else None
    return None


def _with_default_budget(world: World, form: Form) -> Form:
    """The default stands in for the field, so it is shown, approved and lowered as a field is. A parent only sums."""
    default = world.config.default_budget
    if (
        not default
        or form.budget
        or form.kind not in (Kind.CODE, Kind.RUN)
        or says_unlimited(form.fields.get("Budget", ""))
    ):
        return form
    return replace(form, budget=parse_amounts(default, None))


def _is_ours(world: World, issue: Issue) -> bool:
    return (
        card_of(world, issue)[0] is not None
        or issue.number in approvals(world)
        or has_role(world, issue.author)
        or any(
            _is_old_word(comment) and comment.edited_at is None and is_approver(world, comment.author)
            for comment in issue.comments
        )
    )


def _is_old_word(comment: Comment) -> bool:
    """Nothing on an issue that was left alone can show that a newer kind of command was written after the upgrade."""
    parsed = comment.parsed
    return isinstance(parsed, Command) and not parsed.friendly and not parsed.verb.traits.since


def is_kind(world: World, issue: Issue, *kinds: Kind) -> bool:
    form = supervised(world, issue)
    return form is not None and form.kind in kinds
