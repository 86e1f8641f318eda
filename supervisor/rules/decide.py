"""From a snapshot to what should be true. Every command that reads a gate goes through here."""

from msgspec.structs import replace

from supervisor.model.commands import GRAMMAR
from supervisor.model.commits import ALARM_LABEL
from supervisor.model.config import DRAFT_LABEL, QUESTION_LABEL
from supervisor.model.facts import Facts
from supervisor.model.forms import Form
from supervisor.model.outlook import AlarmReport, Announcement, News, Outlook, Standing
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Notice
from supervisor.model.snapshot import Issue, Pull, Snapshot, Thread
from supervisor.rules.agenda import agenda, is_watched
from supervisor.rules.budget.prices import price_news
from supervisor.rules.commands import next_replies
from supervisor.rules.conclude import gate as conclude
from supervisor.rules.conclude.study import results
from supervisor.rules.hints import hint_for_label
from supervisor.rules.merge import gate as merge
from supervisor.rules.merge.branches import leaves_spent_branch
from supervisor.rules.merge.carried import carried_decisions
from supervisor.rules.merge.github_queue import ejection_news, group_lacks
from supervisor.rules.merge.line import should_update, update_news
from supervisor.rules.merge.mentions import mention, mention_of_answer
from supervisor.rules.next_steps import issue_report
from supervisor.rules.prose_issues import hint_for_fields
from supervisor.rules.questions import all_asked
from supervisor.rules.red_main import alarm
from supervisor.rules.red_main.reverted import is_to_be_reopened
from supervisor.rules.roles import is_sweep
from supervisor.rules.supervision import supervised
from supervisor.rules.trust import card_of, is_intact, notice
from supervisor.rules.waits.assigning import approver_to_assign
from supervisor.rules.waits.owners import add_waits
from supervisor.rules.world import World


def decide(snapshot: Snapshot, facts: Facts) -> Outlook:
    world = World(snapshot, facts)
    outlook = Outlook(repo=snapshot.repo)
    for pull in world.pulls.values():
        _decide_pull(world, pull, outlook)
    for issue in world.issues.values():
        (_decide_alarm if alarm.is_alarm(world, issue) else _decide_issue)(world, issue, outlook)
    outlook.carried = carried_decisions(world, outlook.pulls)
    if not world.repo.config_error:
        add_waits(world, outlook)
    outlook.replies = next_replies(world)
    outlook.needs = world.needs
    if world.needs or any(thread.truncated for thread in world.threads.values()):
        return _in_doubt(world, outlook)
    if world.repo.config_error:
        return _for_repair(outlook)
    return outlook


def _in_doubt(world: World, outlook: Outlook) -> Outlook:
    """With a fact or part of a list missing, any of it may be wrong: nothing is authorised, and nothing is said."""
    cut = [Reason(Why.TRUNCATED, each.number, (each.truncated,)) for each in world.threads.values() if each.truncated]
    doubts = tuple(cut) or (Reason(Why.UNKNOWN),)
    pulls = {
        number: replace(report, gated=True, reasons=tuple(dict.fromkeys((*doubts, *report.reasons))))
        for number, report in outlook.pulls.items()
    }
    issues = {
        number: replace(report, reasons=doubts + report.reasons, stops=doubts + report.stops)
        for number, report in outlook.issues.items()
    }
    return Outlook(repo=outlook.repo, needs=outlook.needs, doubts=doubts, pulls=pulls, issues=issues)


def _for_repair(outlook: Outlook) -> Outlook:
    """With a broken config only statuses are kept up, and an admin's merge."""
    return Outlook(
        repo=outlook.repo,
        issues=outlook.issues,
        pulls=outlook.pulls,
        groups=outlook.groups,
        replies=outlook.replies,
        merges=outlook.merges,
        announcements=[each for each in outlook.announcements if each.thread in outlook.pulls],
    )


def _decide_pull(world: World, pull: Pull, outlook: Outlook) -> None:
    report = outlook.pulls[pull.number] = merge.pull_report(world, pull)
    outlook.announcements += merge.merge_news(world, report) or ejection_news(world, report)
    outlook.groups[pull.number] = tuple(group_lacks(world, report))
    outlook.announcements += update_news(world, report) + (mention(world, report) or mention_of_answer(world, report))
    if should_update(report):
        outlook.updates.append(pull.number)
    if merge.should_merge(world, report):
        outlook.merges.append(pull.number)
    if leaves_spent_branch(world, pull):
        outlook.spent_branches.append(pull.number)
    if login := merge.assignee(world, report):
        outlook.assignees[pull.number] = login
    _decide_questions(world, pull, outlook)


def _decide_questions(world: World, thread: Thread, outlook: Outlook) -> None:
    """A thread that was never the supervisor's may use the label for something else."""
    if not is_watched(world, thread) and card_of(world, thread)[0] is None and not _was_asked(world, thread):
        return
    found = agenda(world, thread)
    outlook.askings += found.new
    outlook.withdrawals += found.withdrawn
    if hint := hint_for_label(world, thread):
        _announce(world, hint, outlook)
    elif thread.open or all_asked(world, thread):
        outlook.labels[thread.number, QUESTION_LABEL] = bool(found.kept or found.new)


def _was_asked(world: World, thread: Thread) -> bool:
    return any(comment.record for comment in thread.comments) and bool(all_asked(world, thread))


def _decide_alarm(world: World, issue: Issue, outlook: Outlook) -> None:
    _decide_questions(world, issue, outlook)
    if reopening := alarm.wrongly_closed(world, issue):
        _announce(world, reopening, outlook)
        outlook.reopens.append(issue.number)
    reasons = tuple(alarm.red_main(world, issue.number)) if issue.open else ()
    outlook.alarms[issue.number] = AlarmReport(issue, reasons, tuple(agenda(world, issue).kept))
    if reasons:
        outlook.labels[issue.number, ALARM_LABEL] = True
        if is_sweep(world) and (login := approver_to_assign(world, issue, issue.at)):
            outlook.assignees[issue.number] = login
    elif issue.open:
        outlook.closes.append(issue.number)


def _decide_issue(world: World, issue: Issue, outlook: Outlook) -> None:
    _decide_questions(world, issue, outlook)
    card, remembered = card_of(world, issue)
    if card and card.edited_at and not is_intact(world, card):
        # Rewriting the card will hide who edited it.
        record = Notice(f"tampered:{card.edited_at:.0f}", at=card.edited_at, by=card.editor)
        reason = Reason(Why.TAMPERED, issue.number, (card.editor or "ghost",))
        _announce(world, Announcement(issue.number, News.TAMPERED, record, (reason,)), outlook)
    form = supervised(world, issue)
    if form is None:
        outlook.retired_cards += [(card, remembered)] if card else []
        outlook.announcements += filter(None, [hint_for_fields(world, issue)])
        return
    report = issue_report(world, issue, form)
    grammar = remembered.grammar if card else GRAMMAR
    noted = replace(report.card, told=remembered.told, dispatch=remembered.dispatch, grammar=grammar)
    report = outlook.issues[issue.number] = replace(report, card=noted)
    if report.standing is Standing.PUBLISHED:
        outlook.labels[issue.number, DRAFT_LABEL] = False
    outlook.announcements += conclude.results_news(world, issue)
    for news in price_news(report):
        if news not in outlook.announcements:  # the tasks under one limit have the same
            _announce(world, news, outlook)
    if reopening := conclude.wrongly_closed(world, issue):
        _announce(world, reopening, outlook)
        outlook.reopens.append(issue.number)
    if is_to_be_reopened(world, issue) or conclude.has_new_runs(world, issue):
        outlook.reopens.append(issue.number)
    if issue.open and (report.conclusion or merge.was_delivered(world, issue)):
        outlook.closes.append(issue.number)
    elif not report.stops:
        _decide_runs_done(world, issue, form, outlook)


def _decide_runs_done(world: World, issue: Issue, form: Form, outlook: Outlook) -> None:
    if record := conclude.runs_done(world, issue, form):
        if not conclude.shares_a_study(world, issue):
            done = Announcement(issue.number, News.RUNS_DONE, record, results=results(world, issue))
            _announce(world, done, outlook)
        outlook.closes.append(issue.number)


def _announce(world: World, announcement: Announcement, outlook: Outlook) -> None:
    if notice(world, world.threads[announcement.thread], announcement.record.key) is None:
        outlook.announcements.append(announcement)
