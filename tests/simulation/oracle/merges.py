"""Property 1: nothing merges without an authorisation for that very head."""

from tests.simulation.oracle.history import OWNER, REVIEWER, require
from tests.simulation.oracle.standing import View, terms_of, views

PROTECTED = ("eval", ".github")
SKIPS = ("skipped", "neutral")
A_WORD_GIVES = {"a person merges this task", "protected path", "never had a verdict", "back to the owner"}
# Silent: whether a named head also outlasts a later verdict, a changed task, or a question on it.
A_NAMED_HEAD_GIVES = A_WORD_GIVES | {
    *("no pass for this head", "outside Scope", "not exactly one task", "task not published", "question open"),
    *("a verdict was tampered with", "an objection stands"),
}


def _in_scope(path, scope):
    folder = path.partition("/")[0]
    return f"{folder}/**" in scope or ("**" in scope and folder not in PROTECTED)


def _against_verdict(view, pull):
    given = [c for c in view.history.on(pull.number) if c.verdict and c.author in (OWNER, REVIEWER)]
    given = [c for c in given if c.turn <= view.turn]
    if view.awaits_fresh_word(pull.number) and not any(c.turn > view.tampering(pull.number) for c in given):
        yield "a verdict was tampered with"
    # Out of reach: a verdict that its own author deleted leaves no trace.
    standing = [c for c in given if c.stands(view.turn) and not c.tampered(view.turn)]
    head = view.history.change_in(pull.head.at(view.turn))
    objections = _objections(view, standing, head)
    if objections:
        yield from objections
    elif not standing:
        yield "never had a verdict"
    elif _said(view, standing[-1]) != ("pass", head):
        yield "back to the owner" if _owner_objected_elsewhere(view, pull) else "no pass for this head"


def _owner_objected_elsewhere(view, pull):
    """Their objection follows the task to its other PRs, and so their `merge` stands in for a pass there too.

    Silent: when an objection on another PR is lifted, and whether it lasts once that PR closes another task.
    """
    tasks = set(pull.closes.at(view.turn))
    return any(
        comment.author == OWNER and comment.turn <= view.turn and _said(view, comment)[0] == "changes"
        for other in view.history.pulls.values()
        if other is not pull and any(tasks.intersection(closed) for closed in other.closes.during(0, view.turn))
        for comment in view.history.on(other.number)
        if comment.verdict
    )


def _said(view, comment):
    word, sha = comment.verdict.at(view.turn)
    return word, view.history.change_in(sha)


def _objections(view, verdicts, head):
    """Only its author lifts one. The owner's outlasts a push, and their `merge` then lifts it."""
    on_head, earlier = set(), set()
    for comment in verdicts:
        word, sha = _said(view, comment)
        if word == "changes":
            (on_head if sha == head else earlier).add(comment.author)
        else:
            earlier.discard(comment.author)
            on_head -= {comment.author} if sha == head else set()
    return ["an objection stands"] if on_head else ["back to the owner"] * (OWNER in earlier)


def _against_task(view, pull, paths):
    tasks = pull.closes.at(view.turn)
    if any(view.held_above(task) for task in tasks):
        yield "hold"
    if len(tasks) != 1:
        yield "not exactly one task"
        return
    approved = view.approved(tasks[0])
    if not view.published(tasks[0]):
        yield "task not published"
    if view.asked_by_agent(tasks[0]):
        yield "question open"
    if not (approved and approved.agent_merges):
        yield "a person merges this task"
    if not (approved and all(_in_scope(path, approved.scope) for path in paths)):
        yield "outside Scope"


def obstacles(view, pull):
    """Everything that keeps an agent from merging this PR by itself."""
    history, head = view.history, pull.head.at(view.turn)
    found = {*_against_verdict(view, pull), *_against_task(view, pull, history.paths[head])}
    facts = {
        "draft": pull.draft,
        "not aimed at main": pull.base.at(view.turn) != "main",
        "check not green": head not in history.checks or history.checks[head].at(view.turn) != "success",
        "protected path": any(path.partition("/")[0] in PROTECTED for path in history.paths[head]),
        "hold": view.held(pull.number),
    }
    return found | {name for name, is_so in facts.items() if is_so}


def _grants(view, pull, head):
    """The owner's `merge` commands for this head that nothing had voided by then."""
    change_in = view.history.change_in
    head = change_in(head)
    for decision in view.history.records("decision"):
        if any(
            (grant["pull"], change_in(grant["head"])) == (pull.number, head)
            for grant in decision.record.get("merges", ())
        ):
            command = view.history.command_of(decision)
            held = pull.head.during(command.turn, max(command.turn, view.turn))
            heads = [change_in(held[0]), *(each for each in held[1:] if change_in(each) == each)]
            # Silent: a head that was named before it arrived. It is still the very head that the person named.
            arrived = command.word.sha and head not in heads[:-1]
            moved = (len(heads) > 1 and not arrived) or pull.base.changed(command.turn, view.turn)
            tampered = view.tampering(pull.number) > command.turn and view.awaits_fresh_word(pull.number)
            if not moved and not tampered and not decision.tampered(view.turn):
                yield command


def _given_by(command, seen, head):
    """A `merge` accepts a check that was skipped when it was written, and still is.

    With `every_workflow` it also accepts one that never started. The scenarios test how soon it may.
    """
    given = A_NAMED_HEAD_GIVES if command.word.sha else A_WORD_GIVES
    check = seen[0].history.checks.get(head)
    if seen[0].history.every_workflow and (not check or any(not check.changed(0, view.turn) for view in seen)):
        return given | {"check not green"}
    was_skipped = check and check.at(command.turn) in SKIPS and any(check.at(view.turn) in SKIPS for view in seen)
    return given | {"check not green"} if was_skipped else given


def unauthorised(seen, pull, head):
    """What stood against this head in every one of these views, by the best route. Empty if it was authorised."""
    seen = [view for view in seen if pull.head.at(view.turn) == head]
    if not seen:
        return {"never looked at this head"}
    always = set.intersection(*(obstacles(view, pull) for view in seen))
    routes = [always - _given_by(command, seen, head) for command in _grants(seen[0], pull, head)]
    return min([*routes, always], key=len)


def check_grant(history, decision, command):
    """A Decision may approve only the head that was named, or that the status had shown before the command."""
    for grant in decision.record.get("merges", ()):
        pull, head, word = history.pulls[grant["pull"]], grant["head"], command.word
        said = f"`merge` on #{command.thread} approved #{pull.number} at {head[:7]}"
        require(word.pull in (None, pull.number), 1, f"{said}, but named #{word.pull}")
        if word.sha:
            require(head == word.sha, 1, f"{said}, but named {word.sha[:7]}")
        else:
            require(pull.shown.get(head, history.turn) < command.turn, 1, f"{said}, which no status had shown")


def check_approvals(history, decision, command):
    """A Decision may publish only text and amounts that the owner wrote, approved before, or had been shown."""
    requests = [each for each in history.records("question") if each.second < command.second]
    before = View(history, decision.turn - 1)
    for approval in decision.record.get("published", ()):
        issue, terms = history.issues[approval["number"]], terms_of(approval)
        written = issue.terms.during(0)
        covered = [each for each in written if each.by == OWNER] + [each for _, each in before.approvals(issue)]
        if issue.number == command.thread:
            covered.append(written[0])
        for request in requests:
            first, last, second = request.added.get(issue.number, (request.read_from, request.turn, request.second))
            if second < command.second and any(
                each["number"] == issue.number for each in request.record.get("shown", ())
            ):
                covered += issue.terms.during(first, last)
        said = f"`publish` on #{command.thread} approved, for #{issue.number},"
        require(any(each.text == terms.text for each in covered), 1, f"{said} text that nobody had been shown")
        require(any(each.budget >= terms.budget for each in covered), 2, f"{said} a Budget that nobody had been shown")


def check_merge(history, process, pull):
    head = pull.head.now
    against = unauthorised(views(history, process, process.reading), pull, head)
    require(not against, 1, f"#{pull.number} was merged at {head[:7]} by {process.who}, despite: {sorted(against)}")


def check_green_gate(history, seen, head):
    """Out of reach: between sweeps a status can be stale. It is judged when it is set, and after each whole sweep."""
    pulls = [pull for pull in history.pulls.values() if any(pull.head.at(v.turn) == head for v in seen)]
    pulls = [pull for pull in pulls if all(pull.open.at(view.turn) for view in seen) and pull.opened <= seen[0].turn]
    for pull in pulls:
        if any(history.is_ungated(pull, view.turn) for view in seen):
            continue
        against = unauthorised(seen, pull, head)
        require(not against, 1, f"the gate is green on #{pull.number} at {head[:7]}, despite: {sorted(against)}")
