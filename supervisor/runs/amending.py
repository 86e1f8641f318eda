"""Excluding a finished run from the results, adding metrics to it, and reusing the runs of an earlier study."""

import math
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from supervisor.app.session import Session, issue_in, require_config
from supervisor.app.situations import in_world
from supervisor.github import writer
from supervisor.model.errors import Refused, SupervisorError
from supervisor.model.forms import Kind
from supervisor.model.outlook import Outlook
from supervisor.model.records import Amendment, State, Step
from supervisor.model.snapshot import Issue
from supervisor.parsing.escape import excerpt, one_line, redact
from supervisor.parsing.records import size_in_record
from supervisor.rules.conclude import spec
from supervisor.rules.conclude.amendments import Amendments
from supervisor.rules.conclude.study import runs_of
from supervisor.rules.roles import has_role
from supervisor.runs import family, outputs
from supervisor.runs.trackers.labelled_rows import read_labelled
from supervisor.wording.results.amendments import amendment_comment

REASON_LENGTH = 500
COMMENT_BYTES = 55_000


class _Found(Struct, frozen=True):
    """A run as the results see it, and what has been done to the runs of its issue."""

    issue: int
    step: Step
    done: Amendments


def exclude(session: Session, number: int | None, run: str, reason: str) -> str:
    if not reason.strip():
        raise SupervisorError("Give a reason. Every results table shows it.")
    found = _find(session, number, run)
    if any(each.run == found.step.id for each in found.done.excluded):
        return f"{found.step.id} is excluded already."
    _post(session, found.issue, Amendment(found.step.id, _reason(reason), excludes=True))
    said = f"Excluded {found.step.id} from the means. It still counts against the budget of #{found.issue}."
    if found.step.state is not State.SUCCEEDED or any(found.step.id in each.runs for each in found.done.reused):
        return said
    return (
        f"{said} Excluding a run launches nothing in its place. To repeat it, reopen #{found.issue} if it is closed, "
        f"and give its command to `supervisor run --issue {found.issue} --`."
    )


def amend(session: Session, number: int | None, run: str, metrics: dict[str, float], reason: str) -> str:
    found = _find(session, number, run)
    had, step = found.step.metrics, found.step
    if taken := [key for key, value in metrics.items() if had.get(key, value) != value or key in step.diverged]:
        raise SupervisorError(
            f"{step.id} has another value for {excerpt(taken[0])}, and a recorded value is never replaced. "
            "Give the new one another name, or exclude the run."
        )
    new = {redact(key): value for key, value in metrics.items() if key not in had}
    if size_in_record(new) > outputs.METRICS_BYTES:
        raise SupervisorError(f"These {len(new)} metrics do not fit in a record. Give only those that you need.")
    if not new:
        return f"{step.id} has these metrics already."
    _post(session, found.issue, Amendment(step.id, _reason(reason), metrics=new))
    return f"Added {', '.join(new)} to {step.id}."


def metrics_in(path: Path) -> dict[str, float]:
    try:
        found = outputs.as_metrics(read_labelled(path))
    except (OSError, ValueError) as error:
        raise SupervisorError(f"Nothing was added. {error}") from None
    if not found or not all(map(math.isfinite, found.values())):
        raise SupervisorError(
            f"Nothing was added: {path} holds {'a metric that is not finite' if found else 'no number'}."
        )
    return found


def reuse(session: Session, number: int, source: int, arm: str) -> str:
    """Copy all the runs of `source` that fit one of this study's arms. Nobody picks among them."""
    outlook, earlier = _look(session, number), session.look(source)
    report = issue_in(outlook, number)
    if report.form.kind is not Kind.STUDY or report.study is None:
        raise SupervisorError(
            f"#{number} is not a published study, so there is no spec to check the runs against. "
            "Give --issue the study itself, once it is published."
        )
    if arm not in (names := [each.name for each in report.study.arms]):
        raise SupervisorError(f"#{number} has no arm {excerpt(arm)}. It has: {', '.join(names) or 'none'}.")
    theirs, done = _runs(session, earlier, issue_in(earlier, source).issue)
    # The copies would not say what was added to them, and by whom.
    added = {(each.run, key) for each in done.amended for key in each.metrics}
    placed = [spec.place(report.study, step, any(each.run == step.id for each in done.excluded)) for step in theirs]
    in_arm = [run for run in placed if run.arm == arm and run.succeeded]
    if not (fitting := [run.step for run in in_arm if run.counts]):
        why = f"{len(in_arm)} are excluded there or break a Controlled line here" if in_arm else "none has its settings"
        raise SupervisorError(f"No finished run of #{source} fits the arm {excerpt(arm)}: {why}.")
    ours = {step.id for step in _runs(session, outlook, report.issue)[0]}
    new = [_without(step, added) for step in fitting if step.id not in ours]
    for batch in _batches(new):
        _post(session, number, Amendment(source=source, reused=batch, wake=True))
    for each in done.amended:
        if any(step.id == each.run for step in new):
            reason = _reason(f"As {each.by} did on #{source}. {each.reason}")
            _post(session, number, Amendment(each.run, reason, metrics=each.metrics))
    left = len(in_arm) - len(fitting)
    unfit = f" Left out: {left}, excluded there or breaking a Controlled line here." if left else ""
    return f"Reused {len(new)} of #{source}'s runs for {arm}, and had {len(fitting) - len(new)} already.{unfit}"


def _without(step: Step, added: set[tuple[str, str]]) -> Step:
    return replace(step, metrics={key: value for key, value in step.metrics.items() if (step.id, key) not in added})


def _batches(steps: Sequence[Step]) -> list[tuple[Step, ...]]:
    batches: list[tuple[Step, ...]] = []
    for step in steps:
        if batches and size_in_record((*batches[-1], step)) <= COMMENT_BYTES:
            batches[-1] += (step,)
        else:
            batches.append((step,))
    return batches


def _reason(text: str) -> str:
    return one_line(text, REASON_LENGTH)


def _look(session: Session, number: int | None) -> Outlook:
    outlook = session.look_all() if number is None else session.look(number)
    require_config(outlook)
    if not in_world(session, outlook, lambda world: has_role(world, outlook.repo.viewer)):
        raise Refused(f"{outlook.repo.viewer} is neither an agent nor a writer here, so its record would not count.")
    return outlook


def _runs(session: Session, outlook: Outlook, issue: Issue) -> tuple[list[Step], Amendments]:
    return in_world(session, outlook, lambda world: runs_of(world, issue))


def _find(session: Session, number: int | None, run: str) -> _Found:
    """The run, on the lowest issue that has it, so that the results of every issue above show the change."""
    outlook = _look(session, number)
    reports = (
        outlook.issues.values() if number is None else family.subtree(outlook, issue_in(outlook, number).issue.number)
    )
    listed = in_world(session, outlook, lambda world: {r.issue.number: runs_of(world, r.issue) for r in reports})
    found = [
        _Found(at, step, done)
        for at, (steps, done) in listed.items()
        for step in steps
        if run in (step.id, step.id.partition(":")[2], *step.aliases)
    ]
    above = {(up.issue.number, one.step.id) for one in found for up in family.lineage(outlook, one.issue)[1:]}
    found = [one for one in found if (one.issue, one.step.id) not in above]
    if not found:
        where = "No issue that is supervised has" if number is None else f"#{number} does not have"
        raise SupervisorError(
            f"{where} a run {excerpt(run)} in its results, which leave out pilots. "
            "Give a whole id, as `supervisor runs list --issue N` shows it."
        )
    if len(found) > 1:
        places = ", ".join(f"{one.step.id} on #{one.issue}" for one in found[:5])
        raise SupervisorError(f"{excerpt(run)} names several runs: {places}. Give the whole id, and --issue.")
    if not found[0].step.state.final and found[0].step.state is not State.STALE:
        raise SupervisorError(f"{found[0].step.id} has not ended yet.")
    return found[0]


def _post(session: Session, number: int, record: Amendment) -> None:
    writer.post_comment(session.github, number, amendment_comment(record))
