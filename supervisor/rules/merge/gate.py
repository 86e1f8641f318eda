"""Gate 02: which PRs are gated, which are merge-ready, and whose merge is authorised."""

from msgspec.structs import replace

from supervisor.model.forms import Kind
from supervisor.model.outlook import Announcement, News, Objection, PullReport
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision, MergeGrant, Notice
from supervisor.model.snapshot import Comment, Happened, Issue, Pull, Thread
from supervisor.rules.agenda import agenda, open_questions
from supervisor.rules.dependencies import dependencies
from supervisor.rules.family import above, closed_by
from supervisor.rules.holds import holds, pause
from supervisor.rules.merge.branches import closed_by_commits, forbidden_method
from supervisor.rules.merge.changes import asked_changes
from supervisor.rules.merge.checks.summary import knows_all_checks, unmet_checks, unproven_checks, unproven_since
from supervisor.rules.merge.gating import APPROVAL_MERGES, is_gated, status_url, task_of
from supervisor.rules.merge.github_queue import ejected, ejection, in_queue
from supervisor.rules.merge.line import merges_for_agent, placed
from supervisor.rules.merge.line_comments import unread, unresolved
from supervisor.rules.merge.linked import far_reaching
from supervisor.rules.merge.review import objections, outdated, unmet_review
from supervisor.rules.merge.scope import changed_paths, outside_scope, protected_paths, unlisted_files
from supervisor.rules.merge.updates import is_carried, may_carry_after_repair
from supervisor.rules.merge.verdicts import verdicts
from supervisor.rules.publish.standing import approved_form, is_published, last_approval
from supervisor.rules.red_main.alarm import red_main
from supervisor.rules.roles import has_app, is_approver, supervisor_login
from supervisor.rules.supervision import is_kind, supervised
from supervisor.rules.trust import decisions, notice, tampering, voided_by
from supervisor.rules.world import World, per_thread


@per_thread
def obstacles(world: World, pull: Pull) -> list[Reason]:
    """Everything that keeps this head from being merge-ready."""
    if not pull.open:
        return [Reason(Why.CLOSED, pull.number)]
    if world.repo.config_error:
        broken = Reason(Why.CONFIG_BROKEN, pull.number, (world.repo.config_error,))
        return [broken, *holds(world, pull), *_unfit(world, pull), *_checks_for_repair(world, pull)]
    return [
        *pause(world, pull),
        *holds(world, pull),
        *_unfit(world, pull),
        *_task_obstacles(world, pull),
        *closed_by_commits(world, pull),
        *open_questions(world, pull),
        *unlisted_files(pull),
        *unmet_checks(world, pull),
        *ejected(world, pull),
        *unmet_review(world, pull),
        *([tampered.reason] if (tampered := tampering(world, pull)) else []),
    ]


def _checks_for_repair(world: World, pull: Pull) -> list[Reason]:
    """Which checks are required is unknown, so all that reported must pass, and there may be none."""
    return [reason for reason in unmet_checks(world, pull) if reason.why is not Why.NO_CHECKS]


def _unfit(world: World, pull: Pull) -> list[Reason]:
    found = [Reason(Why.TRUNCATED, each.number, (each.truncated,)) for each in above(world, pull) if each.truncated]
    if pull.draft:
        found.append(Reason(Why.DRAFT, pull.number))
    if pull.conflicts is not False:
        found.append(Reason(Why.CONFLICTS if pull.conflicts else Why.MERGEABILITY_UNKNOWN, pull.number))
    if pull.base != world.repo.default_branch:
        found.append(Reason(Why.WRONG_BASE, pull.number, (pull.base, world.repo.default_branch)))
    return found


def _task_obstacles(world: World, pull: Pull) -> list[Reason]:
    closing = [issue for issue in closed_by(world, pull) if supervised(world, issue)]
    found = [reason for issue in closing for reason in open_questions(world, issue, but_publish=True)]
    task = task_of(world, pull)
    if task is None:
        if len(closing) > 1:
            return [Reason(Why.MANY_TASKS, pull.number, tuple(str(issue.number) for issue in closing)), *found]
        return [Reason(Why.NO_TASK, pull.number), *found]
    if not task.open or was_delivered(world, task):
        found.append(Reason(Why.TASK_CLOSED, task.number))
    if not is_published(world, task):
        found.append(Reason(Why.TASK_UNPUBLISHED, task.number))
    if approved := approved_form(world, task):
        found += outside_scope(world, pull, approved.scope)
    return found + dependencies(task)


def _needs_person(world: World, pull: Pull, task: Issue | None) -> list[Reason]:
    """Why an agent may not merge it, even once it is ready."""
    approved = approved_form(world, task) if task else None
    found = unproven_checks(world, pull)
    if not (approved and approved.agent_merges):
        return [*found, Reason(Why.HUMAN_MERGE, pull.number)]
    found += unresolved(world, pull)
    if protected := protected_paths(world, pull):
        found.append(Reason(Why.PROTECTED, pull.number, protected))
    if not knows_all_checks(world, pull):
        found.append(Reason(Why.CHECKS_UNSET, pull.number))
    return found if found or obstacles(world, pull) else far_reaching(world, pull)


def _last_grant(world: World, pull: Pull) -> tuple[Decision, MergeGrant, list[Reason]] | None:
    """The newest `merge` for this PR, with whatever has voided it since. One that is known to be void is gone."""
    given = [(t, d, grant) for t, d in decisions(world) for grant in d.merges if grant.pull == pull.number]
    if not given or notice(world, pull, _void_key(given[-1][1])):
        return None
    holder, decision, grant = given[-1]
    return decision, grant, _voiding(world, pull, holder, decision, grant)


def _void_key(decision: Decision) -> str:
    return f"void:{decision.command_key}"


def _voiding(world: World, pull: Pull, holder: Thread, decision: Decision, grant: MergeGrant) -> list[Reason]:
    moved = pull.happened(Happened.FORCE_PUSHED, Happened.RETARGETED)[grant.moves :]
    if pull.base != world.repo.default_branch or any(event.what is Happened.RETARGETED for event in moved):
        return [Reason(Why.RETARGETED, pull.number)]
    if pull.moves != grant.moves or not (pull.head == grant.head or is_carried(world, pull, grant.head)):
        return [Reason(Why.NEW_HEAD, pull.number, (grant.head, pull.head))]
    if any(event.at >= decision.at for event in pull.happened(Happened.BASE_DELETED)):
        return [Reason(Why.RETARGETED, pull.number)]
    if any(event.at >= decision.at for event in pull.happened(Happened.CLOSED)):
        return [Reason(Why.REOPENED, pull.number)]
    if (removal := ejection(world, pull)) and removal.at >= decision.at:
        return ejected(world, pull)
    if any(review.key == decision.command_key and review.state == "DISMISSED" for review in pull.reviews):
        return [Reason(Why.DISMISSED_VERDICT, pull.number, (decision.by,))]
    task = task_of(world, pull)
    if (task.number if task else None) != grant.task and not world.repo.config_error:
        return [Reason(Why.OTHER_TASK, pull.number)]
    tampered = voided_by(world, decision.at, [holder, *above(world, pull)])
    if tampered:
        return [tampered]
    # It is said once, when the other checks have passed.
    return [] if unmet_checks(world, pull) else _not_shown(world, pull, decision, grant)


def _not_shown(world: World, pull: Pull, decision: Decision, grant: MergeGrant) -> list[Reason]:
    """The unproven checks that a `merge` does not cover. After an update, it covers those that it had accepted."""

    def was_so(reason: Reason) -> bool:
        if pull.head != grant.head:
            return set(reason.items) <= set(grant.accepted)
        return unproven_since(world, pull, reason.why) < decision.at

    return [reason for reason in unproven_checks(world, pull) if reason.why not in grant.overrode or not was_so(reason)]


def newest_verdict(world: World, pull: Pull) -> str:
    given = verdicts(world, pull)
    return given[-1].id if given else ""


def not_waived(world: World, pull: Pull, decision: Decision, grant: MergeGrant) -> list[Reason]:
    """A grant waives what it overrode, and no objection that came after it."""
    waived = {*grant.overrode, Why.TAMPERED, Why.GARBLED}
    if newest_verdict(world, pull) != grant.verdict or outdated(world, pull, decision.at):
        waived -= {Why.STALE_VERDICT, Why.DISMISSED_VERDICT}
    if any(objection.since >= decision.at for objection in objections(world, pull)):
        waived -= {Why.CHANGES_VERDICT, Why.AWAITS_OBJECTOR}
    unmet = [reason for reason in obstacles(world, pull) if reason.why not in waived]
    return unmet + _not_shown(world, pull, decision, grant)


def _unseen_checks(world: World, pull: Pull) -> list[Reason]:
    """A token that cannot read every check goes by the status of a sweep, which can."""
    if not pull.hidden_checks:
        return []
    ours = supervisor_login(world)
    if world.repo.viewer == ours:
        return [Reason(Why.CHECKS_HIDDEN, pull.number)]
    passed = pull.status and pull.status.is_from(ours) and pull.status.state == "success"
    return [] if passed else [Reason(Why.STATUS_PENDING, pull.number)]


def _handover(world: World, pull: Pull, is_granted: bool) -> list[Reason]:
    """What GitHub does not let the supervisor merge. Its merge queue starts no checks for a workflow's token."""
    if pull.entry:
        return in_queue(pull)
    is_actions = not has_app(world)
    workflows = any(path.startswith(".github/workflows/") for path in changed_paths(world, pull))
    cases = {
        Why.WORKFLOW_FILES: workflows and is_actions and not pull.queued,
        Why.MERGE_QUEUE: pull.queued and is_actions and is_granted,
        Why.STACKED: pull.stacked,
    }
    return [Reason(why, pull.number) for why, applies in cases.items() if applies] + forbidden_method(world, pull)


def _objections(world: World, pull: Pull, reasons: list[Reason]) -> tuple[Objection, ...]:
    if all(reason.why is not Why.CHANGES_VERDICT for reason in reasons):
        return ()
    texts = {asked.key: asked.text for asked in asked_changes(world)}
    return tuple(Objection(each.author, each.url, texts.get(each.id, "")) for each in objections(world, pull))


@per_thread
def _own_report(world: World, pull: Pull) -> PullReport:
    last = _last_grant(world, pull)
    if not is_gated(world, pull) and last is None:
        return PullReport(pull=pull, gated=False, status_url=status_url(pull, gated=False))
    task = task_of(world, pull)
    if last and not last[2]:
        decision, reasons = last[0], not_waived(world, pull, *last[:2])
    else:
        decision, reasons = None, obstacles(world, pull) + (_needs_person(world, pull, task) if pull.open else [])
        reasons += unread(world, task, pull, obstacles(world, pull))
        # It comes last, so that the agent goes on working until only the merge is left.
        reasons = reasons or red_main(world, pull.number)
    reasons = reasons or _unseen_checks(world, pull)
    return PullReport(
        pull=pull,
        gated=True,
        task=task.number if task else None,
        obstacles=tuple(obstacles(world, pull)),
        reasons=tuple(reasons),
        grant=decision,
        handover=() if reasons else tuple(_handover(world, pull, decision is not None)),
        questions=tuple(agenda(world, pull).kept),
        objections=_objections(world, pull, reasons),
        status_url=status_url(pull, gated=True) + APPROVAL_MERGES * world.config.approval_merges,
    )


@per_thread
def pull_report(world: World, pull: Pull) -> PullReport:
    return placed(world, _before_queue(world, pull), (_before_queue(world, each) for each in world.pulls.values()))


@per_thread
def _before_queue(world: World, pull: Pull) -> PullReport:
    """PRs with one head share one status, so none is authorised while another of them is not."""
    report = _own_report(world, pull)
    twins = (_own_report(world, each) for each in world.pulls.values() if each.head == pull.head and each.open)
    refused = tuple(str(twin.pull.number) for twin in twins if twin.gated and not twin.authorised)
    if report.authorised and refused:
        return replace(report, reasons=(Reason(Why.SHARED_HEAD, pull.number, refused),))
    return report


def handover_key(decision: Decision) -> str:
    return f"handover:{decision.command_key}"


def refusal_key(report: PullReport) -> str:
    """Of the notice that GitHub has refused the merge."""
    return handover_key(report.grant) if report.grant else f"handover:{report.pull.head}"


def merge_news(world: World, report: PullReport) -> list[Announcement]:
    """What must be said once about a grant: that it is void, or that the person has to merge by hand."""
    pull = report.pull
    last = _last_grant(world, pull)
    if last is None or not pull.open:
        return []
    decision, _, voided = last
    if [each.why for each in voided] == [Why.NEW_HEAD] and may_carry_after_repair(world, pull):
        return []
    if voided:
        stale = [each for each in report.obstacles if each.why is Why.STALE_VERDICT and not each.is_outdated_pass]
        untasked = [replace(each, items=(pull.head,)) for each in report.obstacles if each.why is Why.NO_TASK]
        return [Announcement(pull.number, News.VOIDED, Notice(_void_key(decision)), (*voided, *stale, *untasked))]
    if report.authorised and report.handover and not pull.entry and not notice(world, pull, handover_key(decision)):
        return [Announcement(pull.number, News.HANDED_OVER, Notice(handover_key(decision)), report.handover)]
    return []


def should_merge(world: World, report: PullReport) -> bool:
    """The supervisor merges on a person's command. After GitHub has refused, it waits for a new check or review."""
    if not (report.authorised and (report.grant or merges_for_agent(world, report))) or report.handover:
        return False
    refused = notice(world, report.pull, refusal_key(report))
    return refused is None or may_meet_rule_now(report.pull, refused[0])


def may_meet_rule_now(pull: Pull, refusal: Comment) -> bool:
    """Whether a check or a review has come since GitHub refused the merge."""
    news = [*(check.end for check in pull.checks), *(review.at for review in pull.reviews)]
    return any(at > (refusal.edited_at or refusal.at) for at in news)


def assignee(world: World, report: PullReport) -> str | None:
    """A ready PR goes to whoever objected to it, or else published its task, unless they have been taken off it."""
    if not report.awaits_person or report.task is None:
        return None
    last = last_approval(world, world.issues[report.task])
    unassigned = {event.subject for event in report.pull.happened(Happened.UNASSIGNED)}
    objectors = [r.items[0] for r in report.reasons if r.why is Why.AWAITS_OBJECTOR and is_approver(world, r.items[0])]
    logins = objectors or ([last[0].by] if last else [])
    return next((login for login in logins if login not in report.pull.assignees | unassigned), None)


def was_delivered(world: World, issue: Issue) -> bool:
    """Whether a merged PR should have closed this task, and nobody has reopened it since."""
    reopened = max((event.at for event in issue.happened(Happened.REOPENED)), default=issue.at - 1)
    merged = (link.merged_at for link in issue.pulls if link.merged_at and not link.repo)
    return issue.open and is_kind(world, issue, Kind.CODE) and any(at > reopened for at in merged)
