"""Recording a file's rows on an issue, and saying which of them may count wrongly."""

from collections.abc import Callable, Sequence

from supervisor.app.session import Session, issue_in
from supervisor.model.errors import Outage
from supervisor.model.records import Step
from supervisor.model.relations import Relation
from supervisor.runs import listing, messages
from supervisor.runs.family import runs_of, whole_tree
from supervisor.runs.reconcile import longest_reports, maybe_twice, new_misfits
from supervisor.runs.recording import record_found, without_launches
from supervisor.runs.sources.files.read import Export
from supervisor.runs.sources.files.wandb_export import with_metrics


def record_export(session: Session, number: int, export: Export, tell: Callable[[str], None]) -> str:
    """Returns the sentence that says what was recorded."""
    try:
        outlook = session.look(number)
        report, steps, waiting = issue_in(outlook, number), export.steps, 0
        family = [step for _, step in runs_of(whole_tree(outlook, number))]
        before = [step for _, step in runs_of([report])]
        if export.is_from_wandb:
            steps, waiting = without_launches(outlook, number, with_metrics(steps, report.form.report))
        found = longest_reports(steps, before) if export.is_from_wandb else steps
        changes = record_found(session, outlook, number, found)
    except Outage as error:
        raise Outage(f"{error} Importing the file again adds whatever is missing.") from None
    if uncounted := _without_gpu_count(steps, [*before, *(change.step for change in changes)]):
        tell(messages.no_gpu_count(uncounted))
    if launched := len(export.steps) - len(steps) - waiting:
        tell(messages.launched_already(launched))
    if waiting:
        tell(messages.may_be_under_way(waiting))
    if pair := maybe_twice([change.step for change in changes if change.issue == number], before):
        tell(messages.may_count_twice(number, *pair))
    if misfits := new_misfits([change.step for change in changes], family):
        tell(messages.not_in_their_jobs(number, misfits))
    return messages.recorded([change.issue for change in changes])


def _without_gpu_count(rows: Sequence[Step], recorded: Sequence[Step]) -> int:
    """A row that ran inside a recorded job needs no count of its own."""
    inside = {step.id: step for step in recorded if Relation.INSIDE.of(step)}
    return listing.total(inside.get(row.id, row) for row in rows)[1]
