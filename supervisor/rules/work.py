"""What the work loop does next with a task. It follows the reasons that the gates gave, and adds no permission."""

from supervisor.model.amounts import Amounts, Unit
from supervisor.model.commands import Command, Verb, VerdictLine
from supervisor.model.forms import Form, Kind
from supervisor.model.options import Option
from supervisor.model.outlook import IssueReport, Outlook, PullReport
from supervisor.model.reasons import Action, Party, Reason, Why
from supervisor.model.records import Decision, State, Step
from supervisor.model.snapshot import Comment, File, Pull, Review, Snapshot, Thread
from supervisor.model.work import LOOP_TURN_PREFIX, Situation, TurnKind
from supervisor.parsing.old_questions import chosen_option
from supervisor.rules.budget.steps import is_spent
from supervisor.rules.merge.checks.summary import failed_checks
from supervisor.rules.merge.gate import was_delivered
from supervisor.rules.merge.github_queue import failed_in_group
from supervisor.rules.merge.line_comments import await_turn, open_threads, unresolved
from supervisor.rules.merge.mending import is_mended_last, update_failed_at
from supervisor.rules.merge.review import BASE_CHANGES, objections, outdated
from supervisor.rules.merge.scope import outside_scope
from supervisor.rules.merge.verdicts import may_review, names_head, verdicts
from supervisor.rules.notes import claims, holder, is_trusted, memos
from supervisor.rules.questions import answered
from supervisor.rules.red_main.mended import passed_on_default
from supervisor.rules.roles import has_role, is_the_loops
from supervisor.rules.unattended.readiness import awaited_code
from supervisor.rules.world import World

_BEFORE_WORK = {
    Why.PRICE_UNKNOWN,
    Why.QUESTION_OPEN,
    Why.BLOCKED_BY,
    Why.BLOCKER_ABANDONED,
    Why.SUB_ISSUES_OPEN,
    Why.EMPTY_SCOPE,
    Why.STUDY_CLOSED,
}


def situation(world: World, outlook: Outlook, number: int, reviewer: str | None = None) -> Situation:
    """`reviewer` is the login that posts the loop's verdicts, where that is known."""
    task = outlook.issues[number]
    parents = _parents(outlook, task)
    pulls = [outlook.pulls[each] for each in task.pulls if each in outlook.pulls]
    pull = next((each for each in pulls if is_the_loops(world, each.pull, number)), None)
    others = [each.pull.number for each in pulls if each is not pull and has_role(world, each.pull.author)]
    threads: list[Thread] = [task.issue, *([pull.pull] if pull else [])]
    uncounted = uncounted_verdict(world, pull.pull, reviewer) if pull else None
    action, reasons = _action(world, task, pull, uncounted, others)
    if task.form.kind is Kind.RUN and action not in (Action.CLOSED, Action.STOP, Action.ABANDON):
        action, reasons = _for_runs(world, outlook, task)
    answers = [pair for thread in threads for pair in answered(world, thread) if not pair[0].record.topic.is_gate]
    turns = [step for step in task.steps if step.id.startswith(LOOP_TURN_PREFIX) and is_spent(step)]
    found = claims(world, task.issue)
    failed_at = update_failed_at(world, pull.pull) if pull and action is Action.REPAIR else 0
    return Situation(
        repo=world.repo,
        now=world.now,
        task=task,
        title=task.issue.title if has_role(world, task.issue.author) else _goal(task),
        parents=parents,
        pull=pull,
        action=action,
        reasons=reasons,
        others=tuple(others),
        failed=(*failed_checks(world, pull.pull), *failed_in_group(world, pull.pull)) if pull else (),
        passed_on_default=tuple(passed_on_default(world, task.issue, pull.pull)) if pull else (),
        update_failed=bool(failed_at),
        is_put_off=pull is not None and is_mended_last(world, pull, failed_at),
        objection=_objection(world, pull.pull, uncounted) if pull else None,
        uncounted=uncounted,
        line_threads=tuple(open_threads(world, pull.pull)) if pull else (),
        remarks=tuple(each for thread in threads for each in _remarks(world, thread)),
        memos=tuple(memo for report in (*parents[::-1], task) for memo in memos(world, report.issue)),
        answers=tuple(sorted(answers, key=lambda pair: pair[1].order)),
        turns=tuple(turns),
        rounds=_rounds(turns, [decision for _, decision in answers]),
        limits=_tightest([report.limits for report in (task, *parents)]),
        left=_tightest([_left(report) for report in (task, *parents)]),
        claims=tuple(found),
        holder=holder(found),
    )


def _goal(task: IssueReport) -> str:
    """An outsider can retitle their own issue after it is published."""
    goal = task.approved.fields.get("Goal", "") if task.approved else ""
    return goal.partition("\n")[0] or f"Task {task.issue.number}"


def _parents(outlook: Outlook, task: IssueReport) -> tuple[IssueReport, ...]:
    found: dict[int, IssueReport] = {}
    while task.parent is not None and task.parent in outlook.issues and task.parent not in found:
        task = found.setdefault(task.parent, outlook.issues[task.parent])
    return tuple(found.values())


def _action(
    world: World, task: IssueReport, pull: PullReport | None, uncounted: Comment | None, others: list[int]
) -> tuple[Action, tuple[Reason, ...]]:
    if not task.issue.open or was_delivered(world, task.issue):
        return Action.CLOSED, ()
    waits = [reason for reason in task.reasons if reason.why in _BEFORE_WORK and reason.number not in task.pulls]
    if stops := tuple(dict.fromkeys((*task.stops, *waits))):
        return Action.STOP, stops
    # On the supervisor's blockers this option is a hold. The loop's own questions are asked as an agent's.
    if task.decisions and chosen_option(task.decisions[-1]) == Option.STOP_WORK:
        return Action.ABANDON, ()
    if pull is None:
        return Action.LEAVE if others else Action.IMPLEMENT, ()
    if not pull.grant and await_turn(world, task.issue, pull.pull, pull.obstacles):
        return Action.IMPLEMENT, tuple(unresolved(world, pull.pull))
    is_ready = all(reason.why.needs_person for reason in pull.obstacles)
    if is_ready and not pull.grant and (doubt := _second_thought(world, pull, uncounted)):
        return doubt, ()
    if pull.authorised:
        if [reason.why for reason in pull.handover] == [Why.MERGE_QUEUE]:
            return Action.MERGE, ()  # Unlike the workflow's token, the loop's starts the checks of a merge group.
        return (Action.HAND_OVER, pull.handover) if pull.grant or pull.handover else (Action.MERGE, ())
    action = min((reason.why.remedy for reason in pull.reasons), key=list(Action).index, default=Action.HAND_OVER)
    reasons = tuple(reason for reason in pull.reasons if reason.why.remedy is action)
    if action is Action.REVIEW and uncounted:
        return Action.HAND_OVER if is_a_pass(uncounted) else Action.IMPLEMENT, reasons
    return action, reasons


def _for_runs(world: World, outlook: Outlook, task: IssueReport) -> tuple[Action, tuple[Reason, ...]]:
    """CLOSED, once all that is left is for a sweep to close the issue."""
    if not task.form.runs:
        return Action.HAND_OVER, ()
    is_under_way = any(step.is_run_under_way for step in task.steps)
    if not (task.runs_left or is_under_way):
        return Action.CLOSED, ()
    awaited = awaited_code(world, outlook, task)
    return Action.STOP if awaited else Action.LAUNCH, tuple(awaited)


def _second_thought(world: World, pull: PullReport, uncounted: Comment | None) -> Action | None:
    """The loop heeds its own reviewer where the gate does not, and reviews a fix before its objector sees it."""
    given = verdicts(world, pull.pull)
    if uncounted and uncounted.at > max((verdict.at for verdict in given), default=0):
        return None if is_a_pass(uncounted) else Action.IMPLEMENT
    is_reviewed = uncounted or any(names_head(pull.pull, verdict.sha) for verdict in given)
    return Action.REVIEW if pull.obstacles and not is_reviewed else None


def is_overtaken(before: Situation, after: Situation) -> bool:
    """Whether a review missed a new text, base or objection. Posted now, it would seem to answer them."""
    is_new = after.objection is not None and (before.objection is None or after.objection.id != before.objection.id)
    return is_new or _judged(before) != _judged(after)


def _judged(found: Situation) -> tuple[object, ...]:
    pull = found.pull.pull if found.pull else None
    return found.task.form.gated, pull and pull.happened(*BASE_CHANGES)


def is_only_for_lines(found: Situation) -> bool:
    """Whether the turn is for comments on lines alone. Those may be questions or praise, and need no change."""
    return found.action is Action.IMPLEMENT and any(reason.why is Why.LINE_COMMENTS for reason in found.reasons)


def lacks_verdict(found: Situation) -> bool:
    reasons = found.pull.reasons if found.pull else ()
    return found.uncounted is None and any(reason.move is Party.REVIEWER for reason in reasons)


def is_a_pass(comment: Comment) -> bool:
    return isinstance(comment.parsed, VerdictLine) and comment.parsed.passes


def uncounted_verdict(world: World, pull: Pull, reviewer: str | None) -> Comment | None:
    for comment in reversed(pull.comments):
        if isinstance(comment.parsed, VerdictLine) and names_head(pull, comment.parsed.sha):
            if comment.parsed.passes and outdated(world, pull, comment.at):
                continue
            ours = comment.author == reviewer if reviewer else has_role(world, comment.author)
            counts = may_review(world, pull, comment.author, comment.parsed.by_loop)
            if ours and comment.editor in ("", comment.author) and not counts:
                return comment
    return None


def _objection(world: World, pull: Pull, uncounted: Comment | None) -> Comment | Review | None:
    given = verdicts(world, pull)
    unmet = [*(each for each in given[-1:] if each.objection is Why.CHANGES_VERDICT), *objections(world, pull)]
    newest = max(unmet, key=lambda verdict: verdict.at, default=None)
    if uncounted and not is_a_pass(uncounted) and (newest is None or newest.at <= uncounted.at):
        return uncounted
    holder = world.pulls[newest.pull] if newest else pull
    # `changes: <text>` may have been said on the task, or on its parent.
    comments = (comment for thread in world.threads.values() for comment in thread.comments)
    written: tuple[Comment | Review, ...] = (*comments, *holder.reviews)
    return next((each for each in written if newest and each.url == newest.url), None)


def _remarks(world: World, thread: Thread) -> list[Comment | Review]:
    """What people with a role have written, less records and the commands that ask nothing of the agent."""
    comments = [each for each in thread.comments if each.record is None]
    written: list[Comment | Review] = [*comments, *(thread.reviews if isinstance(thread, Pull) else ())]
    return [
        each
        for each in written
        if each.body.strip() and is_trusted(world, each)
        if not isinstance(each.parsed, Command) or each.parsed.verb is Verb.CHANGES
    ]


def _rounds(turns: list[Step], answers: list[Decision]) -> int:
    """Every attempt counts, except one that no model served, and a plan or a review that gave its result."""
    since = max((decision.at for decision in answers), default=0)
    return sum(
        (step.start or 0) >= since and (step.name == TurnKind.IMPLEMENT or step.state is not State.SUCCEEDED)
        for step in turns
        if not step.unserved
    )


def _left(report: IssueReport) -> Amounts:
    """Time is a union, so what others have reserved of it is there for this task too."""
    used = {unit: report.use.total[unit] - report.use.reserved[unit] for unit in Unit}
    return Amounts.of({unit: limit - used[unit] for unit, limit in report.limits.stated().items()})


def _tightest(amounts: list[Amounts]) -> Amounts:
    stated = [each.stated() for each in amounts]
    units = {unit for each in stated for unit in each}
    return Amounts.of({unit: min(each[unit] for each in stated if unit in each) for unit in units})


def scope_breaches(found: Situation, paths: list[str]) -> list[Reason]:
    """What gate 02 would say of a PR that changed these paths."""
    pull = Pull(
        number=found.number,
        url="",
        title="",
        author="",
        at=0,
        open=True,
        head="",
        base="",
        files=tuple(map(File, paths)),
    )
    return outside_scope(World(Snapshot(found.repo, found.now), {}), pull, approved_of(found).scope)


def approved_of(found: Situation) -> Form:
    """A task that was never published has no Scope and no Acceptance."""
    return found.task.approved or Form(found.task.form.kind)
