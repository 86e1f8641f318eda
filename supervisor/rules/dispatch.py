"""Which tasks the sweep hands to the worker workflow."""

import hashlib
import itertools

from supervisor.model.commands import Verb, VerdictLine
from supervisor.model.forms import Kind
from supervisor.model.reasons import Action, Why
from supervisor.model.records import Ask, Decision, Dispatch, Note
from supervisor.model.snapshot import Happened
from supervisor.model.work import Situation
from supervisor.model.workers import WorkerRun
from supervisor.rules.outages import is_pausing
from supervisor.rules.trust import card_of, records
from supervisor.rules.world import World
from supervisor.wording.notes import DISPATCH

STARTING_SECONDS = 120  # how long a run may take to be listed
NEVER_DISPATCHED = Dispatch((), 0)


def state_of(found: Situation) -> str:
    """A name for what there is to do. Talk, records and the clock leave it as it is.

    A worker that died, or met a gate or an outage, has left the same work to do, so those change it too.
    """
    lifting = (Verb.PUBLISH, Verb.CONTINUE, Verb.RELEASE)
    facts = (
        found.number,
        found.action.value,
        found.task.decisions[-1].order if found.task.decisions else 0,
        [decision.order for parent in found.parents for decision in parent.decisions if decision.choice in lifting],
        _stops(found),
        found.answers[-1][1].order if found.answers else 0,
        [link.number for link in found.task.issue.pulls if link.merged_at],
        found.pull.pull.head if found.pull else "",
        sorted(check.id for check in found.failed),
        found.objection.id if found.objection else 0,
        _last_death(found),
        *_of_runs(found),
        *(comment.at for thread in found.line_threads for comment in thread.comments),
        *(event.id for event in (found.pull.pull.happened(Happened.DEQUEUED) if found.pull else ())),
        *[found.repo.tip] * (found.action is Action.REPAIR),  # A newer default branch may mend a red check.
        *(check.id for check in found.passed_on_default),
        *[found.repo.tip] * any(reason.why is Why.BEHIND for reason in found.reasons),  # Its turn may come again.
        *["put off"] * found.is_put_off,
        *[step.id for step in found.turns if step.retry_at][-1:],
        *[claim.retry_at for claim in found.claims if claim.retry_at][-1:],
        # A question that lapses has no answer to mark it.
        *(each.id for each in found.task.issue.comments if isinstance(each.record, Ask) and each.record.can_lapse),
        *[(claim.comment.id, claim.awaits, claim.tip) for claim in found.claims if claim.awaits][-1:],
        *_news_of_pull(found),
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:10]


def _stops(found: Situation) -> list[object]:
    """The claims that ended at a gate. One that the next job has taken over counts as it did before."""
    counts = ((claim.comment.id, claim.stops + claim.gated) for claim in found.claims)
    return [comment if count == 1 else (comment, count) for comment, count in counts if count]


def _news_of_pull(found: Situation) -> list[float]:
    """When a PR last got what may meet a branch rule, or what ends the wait that a worker has left to a person."""
    if found.pull is None:
        return []
    pull, last = found.pull.pull, next(reversed(found.claims), None)
    said = (each for each in pull.comments if isinstance(each.parsed, VerdictLine) or isinstance(each.record, Decision))
    times = [*(each.at for each in said), *(each.at for each in pull.reviews), *(each.end for each in pull.checks)]
    # Anyone can write a review, and one that leaves the move with a person earns no worker.
    if last and any(reason.why is Why.LEFT for reason in found.task.reasons):
        times = [at for at in times if at <= last.seen]
    if not found.pull.authorised:
        times = [at for at in times if last and last.needs and at > last.seen]
    return sorted(times)[-1:]


def _of_runs(found: Situation) -> list[object]:
    """A run issue has new work when its Runs change, and when a run ends, as one does with a runner that is lost."""
    if found.task.form.kind is not Kind.RUN:
        return []
    ended = sum(step.state.final and step.start is not None and not step.turn for step in found.task.steps)
    return [found.task.form.runs, ended]


def _last_death(found: Situation) -> int:
    """A worker that dies outside a turn spends no round, so deaths in a row have a cap of their own."""
    unreleased = list(itertools.takewhile(lambda claim: not claim.released, reversed(found.claims)))
    return found.holder.comment.id if found.holder and len(unreleased) <= found.repo.config.work.max_rounds else 0


def dispatched(world: World, found: Situation) -> Dispatch:
    """The card remembers it. An earlier release kept it in a note."""
    if remembered := card_of(world, found.task.issue)[1].dispatch:
        return remembered
    for comment, note in reversed(records(world, found.task.issue, Note)):
        if note.topic == DISPATCH:
            states = tuple(str(note.data.get("states", "")).split())
            return Dispatch(states, comment.edited_at or comment.at, bool(note.data.get("sent")))
    return NEVER_DISPATCHED


def _is_starting(found: Situation, last: Dispatch) -> bool:
    return bool(last.states) and found.now - last.at < STARTING_SECONDS


def is_due(found: Situation, last: Dispatch) -> bool:
    """A dispatch that was cut short may have landed, so it is due again only once its run would be listed."""
    if not found.action.is_work or found.is_claimed or found.is_put_off or is_pausing(found):
        return False
    state = state_of(found)
    return state not in last.states or (state == last.states[-1] and not last.sent and not _is_starting(found, last))


def to_dispatch(tasks: list[tuple[Situation, Dispatch]], runs: list[WorkerRun], workers: int) -> list[Situation]:
    """The tasks that are due, in order, for as long as a worker is free."""

    def has_run(state: str) -> bool:
        return any(state in run.title for run in runs)

    unfinished = [run.task for run in runs if not run.finished]
    unlisted = [
        found.number
        for found, last in tasks
        if last.states and _is_starting(found, last) and not has_run(last.states[-1])
        if found.number not in unfinished and (found.is_claimed or state_of(found) == last.states[-1])
    ]
    busy = unfinished + unlisted
    due = [found for found, last in tasks if is_due(found, last) and not has_run(state_of(found))]
    return [found for found in due if found.number not in busy][: max(workers - len(busy), 0)]
