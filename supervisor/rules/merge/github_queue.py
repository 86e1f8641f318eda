"""GitHub's own merge queue: who must leave it, what a merge group still lacks, and who was thrown out."""

from supervisor.model.commits import Commit, CommitChecks
from supervisor.model.facts import StatusHistory
from supervisor.model.outlook import Announcement, News, PullReport
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Notice
from supervisor.model.snapshot import Check, CheckState, Event, Happened, Pull
from supervisor.parsing.workflows.check_entries import covers_job
from supervisor.parsing.workflows.file import GROUP_EVENT
from supervisor.rules.merge.checks.commits import counts_on, newest_checks, tests_pulls
from supervisor.rules.merge.checks.findings import required_as
from supervisor.rules.merge.checks.reported import RED
from supervisor.rules.merge.checks.workflows import declared
from supervisor.rules.roles import is_supervisor, supervisor_login
from supervisor.rules.trust import notice
from supervisor.rules.world import World, per_thread


@per_thread
def ejection(world: World, pull: Pull) -> Event | None:
    """The removal that keeps this head out of the queue. The supervisor's own lasts only as long as its cause."""
    events = pull.happened(Happened.ENQUEUED, Happened.DEQUEUED)
    if not pull.open or pull.entry or not events or events[-1].what is not Happened.DEQUEUED:
        return None
    event = events[-1]
    if event.cause.startswith("merge") and "conflict" not in event.cause:
        return None  # GitHub also records a removal when it merges.
    if event.cause == "manual" and is_supervisor(world, event.actor, event.at):
        return None
    return event if _was_head(world, pull, event.at) else None


def _was_head(world: World, pull: Pull, at: float) -> bool:
    """GitHub does not say when a head was pushed, but its checks and statuses are no older than that."""
    if any(0 < check.start < at for check in (*pull.checks, *pull.runs)):
        return True
    return pull.status is not None and any(each.at < at for each in world.fact(StatusHistory(pull.head)) or ())


def failed_in_group(world: World, pull: Pull) -> list[Check]:
    """The checks that failed on the merge group that it was thrown out of. They no longer change."""
    event = ejection(world, pull)
    if event is None or not event.subject or "fail" not in event.cause:
        return []
    group = world.fact(CommitChecks(event.subject, GROUP_EVENT, 0))
    red = [check for check in newest_checks(world, group) if check.outcome in RED] if group else []
    return [check for check in red if check.outcome is CheckState.FAILURE] or red


def ejected(world: World, pull: Pull) -> list[Reason]:
    """A failure or a conflict is the agent's to mend. Only a person can judge any other cause."""
    event = ejection(world, pull)
    if event is None:
        return []
    if "conflict" in event.cause:
        return [Reason(Why.QUEUE_CONFLICT, pull.number)]
    if "fail" in event.cause:
        names = tuple(dict.fromkeys(check.name for check in failed_in_group(world, pull)))
        return [Reason(Why.QUEUE_FAILED, pull.number, names)]
    if "time" in event.cause:
        return [Reason(Why.QUEUE_TIMED_OUT, pull.number)]
    return [Reason(Why.DEQUEUED, pull.number, (event.actor or "ghost", event.cause or "unknown"))]


def ejection_news(world: World, report: PullReport) -> list[Announcement]:
    """Said once. Where it voids a person's `merge`, that notice gives the reason."""
    pull = report.pull
    event = ejection(world, pull) if report.gated else None
    if event is None or report.grant or notice(world, pull, key := f"ejected:{event.id}"):
        return []
    voided = (c for c in pull.comments if isinstance(c.record, Notice) and c.record.key.startswith("void:"))
    if any(comment.at >= event.at and is_supervisor(world, comment.author, comment.at) for comment in voided):
        return []
    return [Announcement(pull.number, News.EJECTED, Notice(key), tuple(ejected(world, pull)))]


def in_queue(pull: Pull) -> list[Reason]:
    return [Reason(Why.IN_QUEUE, pull.number)] if pull.entry else []


def is_unauthorised(report: PullReport) -> bool:
    """GitHub looks for conflicts again whenever the base moves, and its queue would itself throw one out."""
    return report.gated and any(reason.why is not Why.MERGEABILITY_UNKNOWN for reason in report.reasons)


def group_lacks(world: World, report: PullReport) -> list[Reason]:
    """A group holds the PRs ahead of it too, and with `HEADGREEN` grouping its pass alone merges them all.

    So it waits for the group that it is built on. If that one has failed, even an ungated PR's group must be tested.
    """
    pull, entry = report.pull, report.pull.entry
    if not (entry and entry.group) or is_unauthorised(report):
        return []
    ahead = entry.ahead.state if entry.ahead and entry.ahead.is_from(supervisor_login(world)) else "pending"
    if not entry.is_first and ahead not in ("success", "failure"):
        return in_queue(pull)
    is_behind_failure = not entry.is_first and ahead == "failure"
    return _untested(world, pull, entry.group) if report.gated or is_behind_failure else []


def _untested(world: World, pull: Pull, sha: str) -> list[Reason]:
    """What the checks that count have still to show on a merge group.

    GitHub waits only for the checks that its own rules name, and these may be none but the gate.
    """
    files = _group_workflows(world)
    group = world.fact(CommitChecks(sha, GROUP_EVENT, world.repo.look))
    if group is None:
        return []
    reported = (check for check in newest_checks(world, group) if not check.file or check.file in files)
    checks = [check for check in reported if counts_on(world, group, check)]
    runs = {run.file: run for run in sorted(group.runs, key=lambda run: run.order) if run.file in files}
    broken = [file for file, run in runs.items() if _failed_with_no_job(group, run)]
    if failed := [check.name for check in checks if check.outcome in RED] + broken:
        return [Reason(Why.CHECK_FAILED, pull.number, tuple(failed))]
    ended = {file for file, run in runs.items() if run.outcome not in (CheckState.PENDING, CheckState.UNAPPROVED)}
    if not world.config.every_workflow:
        ended |= {c.file for c in checks if c.outcome is CheckState.SUCCESS and _has_all_required(world, checks)}
    waiting = [check.name for check in checks if check.outcome is CheckState.PENDING] or sorted(files - ended)
    return [Reason(Why.CHECK_PENDING, pull.number, tuple(waiting))] if waiting else []


def _failed_with_no_job(group: Commit, run: Check) -> bool:
    """A run that is cancelled between two jobs leaves no red check."""
    return run.outcome in RED and not any(job.suite == run.suite and job.outcome in RED for job in group.checks)


def _has_all_required(world: World, checks: list[Check]) -> bool:
    required = world.config.required_checks
    return required is not None and {required_as(world, check) for check in checks}.issuperset(required)


def _group_workflows(world: World) -> set[str]:
    """The files of those that a PR must pass, and that run for a merge group too."""
    config, found = world.config, set()
    for workflow in declared(world).values():
        jobs = workflow.jobs.values()
        if config.every_workflow or config.required_checks is None:
            counts = any(not covers_job(config.optional_checks, workflow.file, job) for job in jobs)
        else:
            counts = any(job.surely_reports(name) for job in jobs for name in config.required_checks)
        if counts and workflow.runs_on_groups_to(world.repo.default_branch) and tests_pulls(world, workflow):
            found.add(workflow.file)
    return found
