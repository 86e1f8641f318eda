"""Blockers that the supervisor finds for itself: repeated failures, repeated objections, a broken Controlled line."""

from msgspec.structs import replace

from supervisor.model.facts import JobLog
from supervisor.model.outlook import Asking
from supervisor.model.reasons import Why
from supervisor.model.records import Failure, Question, State, Topic
from supervisor.model.snapshot import Check, CheckState, Issue, Pull, Thread
from supervisor.parsing.fingerprint import error_line, fingerprint
from supervisor.rules.budget.filled import breaking
from supervisor.rules.budget.steps import entries
from supervisor.rules.family import attempts
from supervisor.rules.merge.checks.summary import required_runs
from supervisor.rules.merge.verdicts import verdicts
from supervisor.rules.publish.standing import breaches
from supervisor.rules.questions import answered, question_key
from supervisor.rules.roles import is_agent
from supervisor.rules.trust import card_of
from supervisor.rules.world import World, per_thread

IN_A_ROW = 3
FAILURES_KEPT = 8
CHECKS_KEPT = 10  # more that fail at once have one cause, and need only one question
CLOCK_SLACK = 2  # seconds: launchers know the server's time only roughly


def _since_answer(world: World, thread: Thread, failures: list[Failure]) -> list[Failure]:
    """An answer to a blocker starts the count again."""
    given = [(asked, decision) for asked, decision in answered(world, thread) if not asked.record.topic.is_gate]
    shown = {name for asked, _ in given for name in asked.record.evidence}
    last = max((decision.at for _, decision in given), default=0)
    return [failure for failure in failures if failure.id not in shown and failure.end >= last]


def _repeated(failures: list[Failure]) -> list[Failure]:
    """The same failure at the end of the list, if it came three times. Those under way together count once."""
    same: list[Failure] = []
    times = 0
    for failure in failures:
        if same and same[-1].fingerprint != failure.fingerprint:
            same, times = [], 0
        if not any(each.id in failure.beside or failure.start < each.end - CLOCK_SLACK for each in same):
            times += 1
        same.append(failure)
    return same if times >= IN_A_ROW else []


def _asking(world: World, thread: Thread, topic: Topic, subject: str, failures: list[Failure]) -> Asking | None:
    streak = _repeated(_since_answer(world, thread, failures))
    if not streak:
        return None
    record = Question(question_key(world, thread, topic), topic, evidence=tuple(each.id for each in streak[-100:]))
    links = tuple(dict.fromkeys(each.url for each in streak[-IN_A_ROW:] if each.url))
    return Asking(thread.number, record, subject=subject, detail=streak[-1].error, links=links)


@per_thread
def check_failures(world: World, task: Issue) -> dict[str, tuple[Failure, ...]]:
    """Each check's failures since it last passed. The card keeps them, because a force-push hides earlier heads."""
    streaks = dict(card_of(world, task)[1].failures)
    for pull in (pull for pull in attempts(world, task) if pull.open and task.number in pull.closes):
        for name, runs in required_runs(world, pull).items():
            if name not in streaks and len(streaks) >= CHECKS_KEPT:
                continue
            earlier = {failure.id: failure for failure in streaks.pop(name, ())}
            failed: list[Check] = []
            kept = dict(earlier)
            for run in (run for run in runs if not is_agent(world, run.setter)):
                if run.outcome is CheckState.SUCCESS:
                    kept, failed = {}, []
                elif run.outcome is CheckState.FAILURE:
                    failed.append(run)
            kept |= {run.id: earlier.get(run.id) or _check_failure(world, run) for run in failed[-FAILURES_KEPT:]}
            if kept:
                streaks[name] = tuple(kept.values())[-FAILURES_KEPT:]
    return {name: _trimmed(streaks[name]) for name in sorted(streaks)}


def _trimmed(streak: tuple[Failure, ...]) -> tuple[Failure, ...]:
    """A card's size is limited, and a question quotes only the last failures."""
    older = tuple(replace(failure, url="", error="") for failure in streak[:-IN_A_ROW])
    return older + streak[-IN_A_ROW:]


def _check_failure(world: World, run: Check) -> Failure:
    log = world.fact(JobLog(run.job)) if run.job else ""
    output = log or run.output
    return Failure(run.id, fingerprint(output), run.start, run.end, run.url[:300], error_line(output))


def _step_failures(world: World, issue: Issue, turns: bool) -> list[Failure]:
    """Since the last success. Pilots, and cancelled or preempted steps, are neither failures nor successes."""
    failures: list[Failure] = []
    for entry in entries(world, issue):
        step = entry.step
        if step.turn != turns or step.pilot:
            continue
        if step.state is State.SUCCEEDED:
            failures = []
        elif step.state is State.FAILED and step.fingerprint:
            end = step.end or entry.changed_at
            start = step.start or end
            failures.append(Failure(step.id, step.fingerprint, start, end, entry.comment.url, step.error, step.beside))
    return failures


def repeated_failure(world: World, issue: Issue) -> Asking | None:
    sources = {
        **{f"check:{name}": list(failures) for name, failures in check_failures(world, issue).items()},
        "run": _step_failures(world, issue, turns=False),
        "turn": _step_failures(world, issue, turns=True),
    }
    found = (_asking(world, issue, Topic.FAILURE, subject, failures) for subject, failures in sources.items())
    return next((asking for asking in found if asking), None)


def repeated_objection(world: World, thread: Thread, pulls: list[Pull]) -> Asking | None:
    """Over all the PRs, so that opening a new one resets nothing."""
    objections: list[Failure] = []
    latest = 0
    given = [(verdict, pull.number) for pull in pulls for verdict in verdicts(world, pull)]
    for verdict, number in sorted(given, key=lambda each: each[0].at):
        if verdict.objection is None:
            objections = []
        elif verdict.objection is Why.CHANGES_VERDICT:
            objections.append(Failure(verdict.id, "", verdict.at, verdict.at, verdict.url))
            latest = number
    return _asking(world, thread, Topic.VERDICTS, str(latest), objections)


def broken_spec(world: World, issue: Issue) -> Asking | None:
    """A run that broke a Controlled line and has not been answered for. A refused one is the agent's to correct."""
    given = [(asked, answer) for asked, answer in answered(world, issue) if asked.record.topic is Topic.CONTROLLED]
    shown = {name for asked, _ in given for name in asked.record.evidence}
    last = max((answer.at for _, answer in given), default=0)
    for entry in breaking(world, issue):
        step, comment = entry.step, entry.comment
        if step.id in shown or entry.changed_at < last:
            continue
        for breach in breaches(world, issue, step):
            record = Question(question_key(world, issue, Topic.CONTROLLED), Topic.CONTROLLED, evidence=(step.id,))
            line = f"{breach.key}{' in ' if breach.wanted[1:] else '='}{','.join(breach.wanted)}"
            return Asking(issue.number, record, subject=line, detail=f"{breach.key}={breach.got}", links=(comment.url,))
    return None
