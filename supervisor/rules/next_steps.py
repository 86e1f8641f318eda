"""How a supervised issue stands, and whose move it is."""

from supervisor.model.commands import Verb
from supervisor.model.forms import Form, Kind
from supervisor.model.links import MOST_NAMED
from supervisor.model.outlook import IssueReport, Standing
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Card, Decision, State, Topic
from supervisor.model.snapshot import Issue
from supervisor.rules.agenda import agenda, open_questions
from supervisor.rules.blockers.causes import check_failures
from supervisor.rules.budget.admission import stops
from supervisor.rules.budget.filled import off_spec, reused_for, runs_not_in
from supervisor.rules.budget.gate import want
from supervisor.rules.budget.limits import limits
from supervisor.rules.budget.prices import unpriced_models
from supervisor.rules.budget.steps import entries
from supervisor.rules.budget.usage import garbled_records, ledger, spent, unmeasured_runs, use
from supervisor.rules.conclude.gate import all_sub_issues_closed, conclusion
from supervisor.rules.dependencies import dependencies
from supervisor.rules.family import approvals, attempts, children, lineage, open_pulls
from supervisor.rules.merge.gate import pull_report
from supervisor.rules.publish.standing import approved_form, approved_study, first_budget, last_approval, standing
from supervisor.rules.questions import answered
from supervisor.rules.red_main.reverted import awaited_reverts
from supervisor.rules.roles import has_role
from supervisor.rules.trust import card_of, decisions
from supervisor.rules.typos import typos
from supervisor.rules.world import World, per_world


@per_world
def _decisions_about(world: World) -> dict[int, dict[str, Decision]]:
    found: dict[int, dict[str, Decision]] = {}
    for number, given in approvals(world).items():
        found[number] = {decision.key: decision for _, decision, _ in given}
    for _, decision in decisions(world):
        tasks = [grant.task for grant in decision.merges if grant.task]
        for number in {decision.target, *tasks, *(limit.number for limit in decision.limits)}:
            found.setdefault(number, {})[decision.command_key] = decision
    return found


def _progress(world: World, issue: Issue, form: Form) -> list[Reason]:
    """What an issue that nothing stops is waiting for."""
    offered = (pull_report(world, pull) for pull in open_pulls(world, issue))
    # Anyone can open a PR, and that must not take the task from the agent.
    reports = [each for each in offered if not each.obstacles or each.grant or has_role(world, each.pull.author)]
    # A PR that also closes other issues waits for theirs, which must not hide what this task's own PR waits for.
    reports = [each for each in reports if each.task == issue.number] or reports
    # One PR is enough, so the others do not put off the person's move. One that they have chosen keeps its deadline.
    if not any(each.grant for each in reports):
        reports = [each for each in reports if each.awaits_person] or reports
    if form.kind is Kind.CODE and reports:
        return [
            reason
            for report in reports
            for reason in report.reasons
            or report.handover
            or (Reason(Why.STATUS_PENDING if report.grant else Why.AGENT_MAY_MERGE, report.pull.number),)
        ]
    if all_sub_issues_closed(world, issue) and form.kind in (Kind.PLAN, Kind.STUDY):
        return [Reason(Why.ALL_DONE, issue.number)]
    if waiting := [str(child.number) for child in children(world, issue) if child.open]:
        return [Reason(Why.SUB_ISSUES_OPEN, issue.number, tuple(waiting))]
    running = any(step.is_run_under_way for step in spent(world, issue))
    if running and not runs_not_in(world, issue, form, State.SUCCEEDED, State.RUNNING):
        return [Reason(Why.RUNNING, issue.number)]
    return [Reason(Why.EMPTY_SCOPE if form.lacks_scope else Why.READY, issue.number)]


def _reasons(world: World, issue: Issue, form: Form, stopped: list[Reason]) -> list[Reason]:
    if not issue.open:
        return stopped
    gates = open_questions(world, issue, but_publish=standing(world, issue) is not Standing.PUBLISHED)
    if any(reason.why is Why.CLOSED for reason in stopped):
        gates.append(Reason(Why.STUDY_CLOSED, issue.number))
    if wanted := want(world, issue):
        gates.append(Reason(Why.QUESTION_OPEN, wanted[1][-1].number, (Topic.BUDGET,)))
    unpriced = unpriced_models(world, issue) if form.kind is Kind.CODE else []
    found = list(dict.fromkeys([*stopped, *gates, *dependencies(issue), *awaited_reverts(world, issue), *unpriced]))
    return found or _progress(world, issue, form)


def _fresh_answer(world: World, issue: Issue, about: list[Decision]) -> Decision | None:
    """The newest answer to something that stopped the work, until an agent has recorded a step or asked again."""
    answers = [d for d in about if d.choice in (Verb.OPTION, Verb.ANSWER, Verb.CONTINUE, Verb.RELEASE)]
    answers += [answer for pull in open_pulls(world, issue) for _, answer in answered(world, pull)]
    stopped = {entry.step.id for entry in entries(world, issue) if entry.step.state is State.REFUSED}
    for holder in lineage(world, issue)[1:] if stopped else []:
        answers += [answer for asked, answer in answered(world, holder) if stopped & set(asked.record.evidence)]
    newest = max(answers, key=lambda answer: answer.order, default=None)
    if newest is None or any(e.comment.id > newest.order or e.at > newest.at for e in entries(world, issue)):
        return None
    return newest


def issue_report(world: World, issue: Issue, form: Form) -> IssueReport:
    stopped = stops(world, issue)
    about = sorted(_decisions_about(world).get(issue.number, {}).values(), key=lambda decision: decision.order)
    counted, last = ledger(world, issue), last_approval(world, issue)
    kept = tuple(pull.number for pull in attempts(world, issue))[-MOST_NAMED:]
    warnings = (*garbled_records(world, issue), *unmeasured_runs(world, issue), *typos(world, issue, form))
    return IssueReport(
        issue=issue,
        form=form,
        approved=approved_form(world, issue),
        standing=standing(world, issue) or Standing.NEW,
        publisher=last[0].by if last else "",
        study=approved_study(world, issue),
        parent=issue.parent,
        children=tuple(child.number for child in children(world, issue)),
        pulls=tuple(pull.number for pull in open_pulls(world, issue)),
        limits=limits(world, issue),
        use=use(world, issue),
        steps=tuple(entry.step for entry in entries(world, issue)),
        runs_left=tuple(runs_not_in(world, issue, form, State.SUCCEEDED)),
        off_spec=off_spec(world, issue),
        reused=tuple(reused_for(world, issue)),
        questions=tuple(agenda(world, issue).kept),
        reasons=tuple(_reasons(world, issue, form, stopped)),
        stops=tuple(stopped),
        warnings=tuple(r for r in warnings if r not in stopped),
        decisions=tuple(about),
        answer=_fresh_answer(world, issue, about),
        conclusion=conclusion(world, issue),
        card=Card(
            counted.counted, counted.folded, check_failures(world, issue), first_budget(world, issue, form), kept
        ),
        card_comment=card_of(world, issue)[0],
    )
