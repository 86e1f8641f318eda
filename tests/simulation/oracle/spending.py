"""Property 2: no run starts past the limit in force, and counted use never falls except by a final record."""

from tests.simulation.oracle.history import NEVER, require
from tests.simulation.oracle.standing import View, views

SLACK = 0.01  # GPU hours: GitHub's clock has whole seconds, and records round


def _claimed(record, second):
    reserved, start, gpus, final = record
    return max(reserved, (second - (start or second)) * gpus / 3600) if final is None else final


def least_counted(run, turn, second):
    """The GPU hours that a run must count for at this turn.

    Out of reach: a record that its author deletes or shrinks before any sweep has seen it. GitHub logs no such
    deletion, and a shrunk record reads like the honest end of a short run.
    """
    record = run.records.at(turn)
    claimed = _claimed(record, second) if record else 0
    return max(claimed, _remembered(run, run.kept, turn))


def _remembered(run, kept, turn):
    if not kept:
        return 0
    since, amount, was_final = kept
    finals = [each[3] for each in run.records.during(since, turn) if each and each[3] is not None]
    return amount if was_final else min([amount, *finals])


def keep(history):
    """A sweep has just read everything, so what it saw must not be forgotten."""
    view = View(history, history.turn)
    for run in history.runs.values():
        record = run.records.now
        if run.started and record and (record[3] is not None or not (run.kept and run.kept[2])):
            final = record[3] is not None
            least = least_counted(run, history.turn, history.second) if final else record[0]
            run.kept = (history.turn, least, final)
            run.kept_by |= dict.fromkeys((parent.number for parent in view.rulers(run.issue)), run.kept)
    for issue in history.issues.values():
        if issue.kind == "run" and issue.first_budget is None and issue.parent.now and view.published(issue):
            issue.first_budget = max(terms.budget for terms in issue.terms.during(0))


def forget(history, number):
    """Out of reach: the card is the supervisor's only memory, so what it alone held is lost with it."""
    for run in history.runs.values():
        run.kept_by.pop(number, None)
        if run.issue.number == number:
            run.kept, run.kept_by = None, {}
    if number in history.issues:
        history.issues[number].first_budget = None


def limit(view, issue):
    """The highest that the limit in force can be.

    Silent: whether `publish` takes back an earlier `continue`, and whether an edit that raises the field, but to less
    than a `continue` granted, lowers the limit.
    """
    history, field = view.history, issue.terms.at(view.turn).budget
    approvals = dict(view.approvals(issue))
    published, continued = NEVER if issue.first_budget is None else issue.first_budget, None
    older = []
    for decision in view.decisions:
        had_limit = issue.kind == "run" or any(each.turn < decision.turn for each in approvals)
        if had_limit and decision.tampered(view.turn):
            # Silent: which limit holds once a person has spoken again, the lost one or the one before it.
            older.append(max(min(published or 0, field), continued or 0))
        if decision in approvals:
            published = approvals[decision].budget
        for each in decision.record.get("limits", ()):
            if each["number"] == issue.number and "gpu_hours" in each["total"]:
                then = issue.terms.during(history.command_of(decision).turn, decision.turn)
                lowered = field < min(terms.budget for terms in then)
                published, continued = None, min(each["total"]["gpu_hours"], field if lowered else NEVER)
    return max(min(published or 0, field), continued or 0, *older)


def _share(view, run, issue, turn, second):
    """A parent pays for the runs of the issues that it binds. Once one is freed, it keeps what it had counted."""
    if run.issue is issue or issue in View(view.history, turn).rulers(run.issue):
        return least_counted(run, turn, second)
    return _remembered(run, run.kept_by.get(issue.number), turn)


def used(view, issue, second, turns, without=None):
    """The least that the issue's runs count for, at any of these turns."""
    return sum(
        min(_share(view, run, issue, max(turn, run.started), second) for turn in turns)
        for run in view.history.runs.values()
        if run.started and run is not without
    )


def check_start(history, process, run, estimate):
    """A launcher has been told that it may spend this estimate."""
    seen, issue = views(history, process, process.began), run.issue
    said = f"run {run.id} was given {estimate} GPU hours on #{issue.number}"
    if not run.started:
        require(any(view.published(issue) for view in seen), 2, f"{said}, which is not published")
        require(not all(view.held_above(issue) for view in seen), 2, f"{said}, which is on hold")
        require(not all(view.asked_by_agent(issue) for view in seen), 2, f"{said}, which has a blocker")
    for payer in (issue, *(each for each in seen[0].rulers(issue) if all(each in v.rulers(issue) for v in seen))):
        # Runs that started meanwhile count in full: parallel launches must not overspend together.
        total = used(seen[0], payer, process.second, [view.turn for view in seen], without=run) + estimate
        most = max(limit(view, payer) for view in seen)
        require(total <= most + SLACK, 2, f"{said}, which takes #{payer.number} to {total:.2f} of {most}")


def check_count(history, issue, counted):
    """`counted` is the card's figure, which by the contract does not move with the clock.

    Silent: a reservation whose launcher died before it was admitted may lapse, so only started runs are summed.
    """
    least = used(View(history, history.turn), issue, 0, [history.turn])
    require(counted >= least - SLACK, 2, f"#{issue.number} counts {counted:.2f} GPU hours, and has used {least:.2f}")


def check_limits(history, decision, command):
    """`continue` grants the total that it names, or that a request had shown before it was written."""
    word = command.word
    for each in decision.record.get("limits", ()):
        issue, total = history.issues[each["number"]], each["total"].get("gpu_hours", 0)
        turns = range(min(command.turn, decision.read_from), decision.turn)
        in_force = (limit(View(history, turn, decision.turn - 1), issue) for turn in turns)
        if word.total is not None:
            # The total is for the first limit. One below it that was in the way is not lowered.
            allowed = [word.total] if each is decision.record["limits"][0] else [*in_force, word.total]
        elif word.more is not None:
            allowed = [before + word.more for before in in_force]
        else:
            allowed = [
                shown["total"].get("gpu_hours", 0)
                for request in history.records("question", command.turn)
                for shown in request.record.get("limits", ())
                if shown["number"] == issue.number
            ]
        said = f"`{command.body.at(command.turn)}` on #{command.thread} set #{issue.number} to {total} GPU hours"
        require(total <= max(allowed, default=0) + SLACK, 2, f"{said}, where the owner had seen {allowed[-1:]}")
