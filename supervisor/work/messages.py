"""What the work loop says to people: its three lines at a stop, its PRs, verdicts, questions and errors."""

import time
from collections.abc import Iterable, Sequence

from supervisor.agents.registry import AGENTS
from supervisor.model.commands import LOOP_SIGNATURE
from supervisor.model.config import CONFIG_PATH
from supervisor.model.errors import SupervisorError
from supervisor.model.forms import Kind
from supervisor.model.reasons import Action, Party, Reason, Why
from supervisor.model.work import LEASE, Situation, Stop
from supervisor.parsing.escape import one_line, shorten
from supervisor.parsing.references import CLOSING
from supervisor.wording.escape import block, code, commit_text, unescape
from supervisor.wording.reasons import full_stop, listing, spoken

# Options that the loop acts on, in its own questions and in the supervisor's.
NOTHING = "nothing."
REFUSED = 2

*_OTHER_AGENTS, _LAST_AGENT = AGENTS
NO_AGENT = (
    f"There is no agent to run. Install {', '.join(_OTHER_AGENTS)} or {_LAST_AGENT}, name one under `work.agents` in "
    f"{CONFIG_PATH}, or pass --agent-command."
)
NO_ORIGIN = "This clone has no remote named `origin`. Run `supervisor work` in a clone of the repository."
LAGGING = "GitHub does not show what was just written to the PR. Try again."
OVERTAKEN = "A new Goal, Acceptance or `changes` verdict came during the review, so its verdict was not posted."
CUT_SHORT = "The Budget ended the turn. Its work is kept."
HOOK_LACKS_TOOL = "It cannot find a program that it needs."
HOOK_IS_RED = "It reports the same errors without this task's work."
HOOK_UNMENDED = "It does so without this task's work too, and the agent found nothing to change."
UNMETERED = "It reported no tokens, so the turn counts as what it reserved."


def three_lines(stop: Stop) -> str:
    lines = {"Done": stop.done, "Waiting for you": stop.waiting, "Next": stop.next}
    return "\n".join(f"{name}: {one_line(text, 2000)}" for name, text in lines.items())


def _sentences(reasons: Iterable[Reason]) -> str:
    return " ".join(dict.fromkeys(map(spoken, reasons)))


def _yours(found: Situation) -> str:
    """What the card and the inbox give as a person's move."""
    task = found.task
    if task.move is not Party.PERSON:
        return NOTHING
    return f"{_sentences(reason for reason in task.reasons if reason.move is Party.PERSON)} {task.issue.url}"


def left_to_a_person(stop: Stop, found: Situation) -> str:
    """What a stop asks of a person that only the worker knows of. Its claim keeps that for the inbox."""
    return "" if stop.waiting == NOTHING or stop.has_asked or found.task.move is Party.PERSON else stop.waiting


def _again(found: Situation) -> str:
    return f"`supervisor work {found.number}` goes on from here"


def progress(found: Situation) -> str:
    if runs := len(found.task.form.runs):
        ran = runs - len(found.task.runs_left)
        return f"{ran} of the {runs} run{'s' * (runs > 1)} of #{found.number}. {found.task.issue.url}"
    if found.pull:
        return f"#{found.number} has PR #{found.pull.pull.number}, at {found.pull.pull.head[:7]}. {found.pull.pull.url}"
    turns = sum(not step.unserved for step in found.turns)
    done = (
        f"{turns} turn{'s' * (turns > 1)} on #{found.number}, and no PR yet" if turns else f"nothing on #{found.number}"
    )
    return f"{done}. {found.task.issue.url}"


def merged(found: Situation, pull: int) -> Stop:
    done = f"merged #{pull}, which closes #{found.number}. {found.repo.url}/pull/{pull}"
    return Stop(done, NOTHING, "`supervisor work --next` takes the next task.", closed=True)


def at_rest(found: Situation) -> Stop:
    """Why there is nothing for the loop to do."""
    issue = found.task.issue
    match found.action:
        case Action.CLOSED if issue.open and found.task.form.runs:
            return Stop(progress(found), NOTHING, "the next sweep closes it with its results.")
        case Action.CLOSED:
            pulls = [link.number for link in issue.pulls if link.merged_at and not link.repo]
            stop = merged(found, pulls[-1] if pulls else 0)
            return stop if pulls else Stop(f"#{found.number} is closed. {issue.url}", NOTHING, stop.next)
        case Action.ABANDON:
            waiting = f"you chose to stop work on #{found.number}. Close it, or reply `hold` and later `release`."
            return Stop(progress(found), f"{waiting} {issue.url}", NOTHING, REFUSED)
        case Action.LEAVE:
            other = found.others[0]
            later = f"someone else has #{other} open for it, and the loop leaves it to them."
            return Stop(progress(found), _yours(found), f"{later} {found.repo.url}/pull/{other}", REFUSED)
        case Action.HAND_OVER if found.task.form.kind is Kind.RUN:
            waiting = f"#{found.number} lists no Runs. Add them, or launch with `supervisor run`. {issue.url}"
            return Stop(progress(found), waiting, f"once it has Runs, {_again(found)}.", REFUSED)
        case Action.HAND_OVER:
            return _handed_over(found)
    return held_up(found, found.reasons)


def _handed_over(found: Situation) -> Stop:
    assert found.pull
    pull = found.pull.pull
    if found.uncounted and any(reason.move is Party.REVIEWER for reason in found.reasons):
        waiting = (
            f"the review passed, but a verdict by {found.uncounted.author} does not count here. Review #{pull.number} "
            f"yourself, or set SUPERVISOR_REVIEWER_TOKEN to a reviewer's token. {pull.url}"
        )
        return Stop(progress(found), waiting, "your `merge` there merges it.")
    done = f"#{pull.number} is merge-ready for #{found.number}, at {pull.head[:7]}. {pull.url}"
    if pull.entry:
        later = "it is in GitHub's merge queue, which merges it once its merge group has passed."
        return Stop(done, _yours(found), later)
    if found.pull.grant and not found.reasons:
        when = "once that is settled, the supervisor" if found.pull.stuck else "the supervisor's next sweep"
        return Stop(done, _yours(found), f"it is approved, and {when} merges it.")
    later = "the supervisor merges it on your word." if found.pull.awaits_person else f"merging closes #{found.number}."
    return Stop(done, f"{_sentences(found.reasons)} {pull.url}", later)


def held_up(found: Situation, reasons: Sequence[Reason]) -> Stop:
    """What the loop cannot mend stays the move of whoever the card names, until it is late."""
    yours = [reason for reason in reasons if reason.move is Party.PERSON]
    rest = [reason for reason in reasons if reason not in yours]
    open_now = [each for report in (found.task, *found.parents) for each in report.questions]
    questions = [each for each in open_now if each.comment.thread in {reason.number for reason in yours}]
    waiting = _yours(found)
    if questions and all(reason.why is Why.QUESTION_OPEN for reason in yours):
        waiting = " ".join(f"{full_stop(unescape(each.lines.blocked))} {each.comment.url}" for each in questions)
    elif yours:
        waiting = f"{_sentences(yours)} {questions[0].comment.url if questions else _address(found, yours[0].number)}"
    later = f"{_sentences(rest)} Then {_again(found)}." if rest else f"once that is settled, {_again(found)}."
    return Stop(progress(found), waiting, later, REFUSED)


def _address(found: Situation, number: int) -> str:
    is_pull = found.pull is not None and found.pull.pull.number == number
    return f"{found.repo.url}/{'pull' if is_pull else 'issues'}/{number}"


def asked(found: Situation, blocked: str, url: str) -> Stop:
    return Stop(
        progress(found), f"{blocked}. {url}", f"once that is settled, {_again(found)}.", REFUSED, has_asked=True
    )


def waits_for_ci(found: Situation) -> Stop:
    assert found.pull
    reasons = [reason for reason in found.pull.reasons if reason.move is Party.CI or reason.why is Why.IN_LINE]
    said = _sentences(reasons) or f"CI is running again on #{found.pull.pull.number}."
    return Stop(progress(found), _yours(found), f"{said} Then {_again(found)}.")


def left_in_line(found: Situation) -> Stop:
    assert found.pull
    said = _sentences([reason for reason in found.pull.reasons if reason.why is Why.IN_LINE])
    return Stop(progress(found), _yours(found), f"{said} This loop takes its turn, or else {_again(found)}.")


def put_off(found: Situation) -> Stop:
    assert found.pull
    said = (
        f"CI failed on the update of #{found.pull.pull.number}. To save a CI run, it is mended once the line is empty."
    )
    return Stop(progress(found), _yours(found), f"{said} `supervisor work {found.number}` mends it now.")


def waits_for_default_branch(found: Situation, names: Sequence[str]) -> Stop:
    branch = found.repo.default_branch
    checks = f"the checks {listing(names)} fail" if names[1:] else f"the check {names[0]} fails"
    waiting = f"{checks} on {branch} too. Mend it there. {found.repo.url}"
    return Stop(progress(found), waiting, f"once {branch} has the fix, {_again(found)}.", REFUSED)


def waits_for_checks(found: Situation, other: int) -> Stop:
    branch = found.repo.default_branch
    later = f"the checks already fail on {branch}. See #{other}. Once they pass, {_again(found)}."
    return Stop(progress(found), NOTHING, f"{later} {found.repo.url}/issues/{other}", REFUSED, awaits=other)


def claimed(found: Situation) -> Stop:
    url = found.holder.comment.url if found.holder else found.task.issue.url
    later = f"another worker has #{found.number}. If it has died, its claim ends within {LEASE // 60} minutes. {url}"
    return Stop(progress(found), NOTHING, later, REFUSED)


def failed(found: Situation, error: SupervisorError) -> Stop:
    return Stop(progress(found), str(error), f"once that is put right, {_again(found)}.", error.exit_code)


def unserved(found: Situation, error: SupervisorError, retry_at: float) -> Stop:
    again = f"From {_clock(retry_at)}, {_again(found)}. A worker with `--watch`, or on Actions, goes on by itself."
    return Stop(progress(found), NOTHING, f"a pause. {full_stop(str(error))} {again}", error.exit_code)


def sleeping(until: float) -> str:
    return f"Sleeping until {_clock(until)}."


def watching(idle: Stop) -> str:
    return "Watching for work." + ("" if idle.waiting == NOTHING else f" Waiting for you: {idle.waiting}")


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(moment))


def interrupted(found: Situation) -> Stop:
    return Stop(progress(found), NOTHING, f"{_again(found)}.", 130)


def no_reviewer(found: Situation) -> Stop:
    assert found.pull
    waiting = (
        f"no reviewer is set up. Review it yourself, name one under `work.reviewers` in {CONFIG_PATH}, or pass "
        f"--reviewer-command. {found.pull.pull.url}"
    )
    return Stop(progress(found), waiting, f"after the review, {_again(found)}.")


def nothing_ready(url: str, taken: int, waiting: Sequence[int]) -> Stop:
    done = f"worked on {taken} task{'s' * (taken > 1)}" if taken else "nothing"
    yours = listing(f"#{number} {url}/issues/{number}" for number in waiting)
    return Stop(f"{done}. {url}/issues", yours or NOTHING, "no other task is ready.")


def paused(url: str) -> Stop:
    return Stop(f"nothing more. {url}/issues", spoken(Reason(Why.PAUSED)), "then `supervisor work --next` goes on.")


def nothing_checks(number: int) -> str:
    return (
        f"Nothing would check the work on #{number}, so the loop did not start. Give it Acceptance commands, or "
        f"name a check set under `work.checks` in {CONFIG_PATH} (see `supervisor preset list`)."
    )


def tool_missing(program: str) -> str:
    return (
        f"The checks need `{program}`, which is not on PATH. Install it, or copy the check set with "
        "`supervisor preset install` and edit it."
    )


def as_supervisor(login: str) -> str:
    return (
        f"The token is {login}'s, which is the supervisor's own, and no agent may work with it. Set GH_TOKEN to the "
        "token of an agent's account."
    )


def no_role(login: str) -> str:
    return f"{login} is neither an agent nor a writer here. Add it to `agents` in {CONFIG_PATH}, or use another token."


def other_origin(repo: str) -> str:
    return f"This clone's `origin` is not {repo}. Run `supervisor work` in a clone of that repository."


def unavailable(role: str, why: str) -> str:
    return f"No {role} could take the turn: {why}"


def bad_reviewer_token(said: str) -> str:
    return f"GitHub refused SUPERVISOR_REVIEWER_TOKEN: {said.rstrip('.')}. Set it again, or unset it."


def old_branch(branch: str, pull: int) -> str:
    return f"The branch {branch} still holds the work of #{pull}, which is closed, and could not be deleted. Delete it."


def set_aside(ref: str) -> str:
    return f"The loop goes on from the branch on GitHub. The unfinished work is kept in the clone, as {ref}."


def not_parked(paths: Sequence[str]) -> str:
    return f"These stay in the worktree, so another machine goes on without them: {listing(paths, 20)}."


def nothing_parked(why: str) -> str:
    return f"{why} The unfinished work stays in the worktree, so another machine goes on without it."


def cut_short(unpriced: Sequence[str]) -> str:
    return (
        f"The turn was ended, and its work is kept. No price is known for {listing(unpriced)}."
        if unpriced
        else CUT_SHORT
    )


def round_begins(found: Situation) -> str:
    what = {Action.RESOLVE: "resolving conflicts", Action.REPAIR: "mending what CI found"}.get(found.action)
    what = what or ("making the changes that the review asks for" if found.objection else "implementing")
    return f"Round {found.rounds + 1}: {what}."


def commit_reason(action: Action | None) -> str:
    reasons = {Action.RESOLVE: "Merge the default branch.", Action.REPAIR: "Mend what CI found."}
    return reasons.get(action, "Act on the review and the checks.") if action else ""


def broke_off(name: str, why: str) -> str:
    return f"{name} broke off: {one_line(why, 300).rstrip('.')}."


def unlinked(number: int, pull: int, branch: str) -> str:
    return (
        f"PR #{pull} is open on the task's branch, but does not close #{number}. Its base must be the default branch, "
        f"{branch}, and it must say `Closes #{number}`."
    )


def too_many_rounds(rounds: int) -> str:
    return f"the task is not done after {rounds} rounds"


def pull_closed(pull: int) -> str:
    return f"its pull request, number {pull}, was closed without merging"


def ci_broken(names: Sequence[str], head: str) -> str:
    return f"CI did not finish {listing(names)} on {head[:7]}, though it was started again twice"


def ci_unmended(names: Sequence[str], head: str) -> str:
    return f"{listing(names)} failed again on {head[:7]}, and the agent found nothing to change"


def fails_already(branch: str, summary: str, lapses: bool) -> str:
    again = f". Once {branch} has moved, they are tried again with no answer" * lapses
    return f"the checks already fail on {branch}, without the agent's work. {one_line(summary, 300).rstrip('.')}{again}"


def commit_message(title: str, why: str = "", trailers: str = "") -> str:
    return "\n\n".join(filter(None, (shorten(title, 100), why, trailers))).strip() + "\n"


def pull_body(number: int, reply: str, commands: Sequence[str]) -> str:
    """The agent's words close no other issue and ping no one."""
    said = (
        f"The agent's account of the change:\n\n{block(_closing_nothing(reply), limit=3000)}" if reply.strip() else ""
    )
    passed = "\n".join(f"- {code(commit_text(command))}" for command in commands[:50])
    return "\n\n".join(
        filter(None, [f"Closes #{number}", said, passed and f"These passed before it was opened:\n\n{passed}"])
    )


def nothing_changed(reply: str) -> str:
    said = f" It said:\n\n{block(reply, limit=3000)}" if reply.strip() else ""
    return f"The agent read the comments on lines, and changed nothing.{said}"


def _closing_nothing(text: str) -> str:
    return CLOSING.sub(r"\g<keyword> issue \g<reference>", text)


def verdict(passes: bool, head: str, reviewer: str, findings: str) -> str:
    said = f"\n\n{block(findings, limit=20_000)}" if findings.strip() else ""
    return f"Verdict: {'pass' if passes else 'changes'} @ {head}\n\n{LOOP_SIGNATURE}{reviewer}.{said}"
