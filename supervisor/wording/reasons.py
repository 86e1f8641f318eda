"""A reason as a sentence of Markdown that names the cause and the way on."""

from collections.abc import Iterable

from supervisor.model.amounts import Unit
from supervisor.model.commands import Verb
from supervisor.model.reasons import Outdated, Party, Reason, Why
from supervisor.parsing.amounts import show_amount
from supervisor.wording.bars import share
from supervisor.wording.escape import code, inline
from supervisor.wording.line import ordinal
from supervisor.wording.terminal import as_text

MOVES = {
    Party.PERSON: "an approver's move",
    Party.AGENT: "the agent's move",
    Party.REVIEWER: "a reviewer's move",
    Party.CI: "waiting for CI",
    Party.SUPERVISOR: "the supervisor's move",
    Party.NOBODY: "nobody's move",
}
UNITS = {Unit.GPU_HOURS: "GPU hours", Unit.SECONDS: "time", Unit.TOKENS: "tokens", Unit.DOLLARS: "dollars"}
# A total and an increase.
_EXAMPLES: dict[str, tuple[str, str]] = {
    Unit.GPU_HOURS: ("60 GPU hours", "2 GPU hours"),
    Unit.SECONDS: ("6h", "2h"),
    Unit.TOKENS: ("5M tokens", "1M tokens"),
    Unit.DOLLARS: ("$40", "$10"),
}
TOPICS = {
    "publish": "request to publish",
    "budget": "request for more budget",
    "conclude": "request for a conclusion",
    "failure": "question about a repeated failure",
    "verdicts": "question about repeated objections",
    "controlled": "question about a Controlled setting",
    "red_main": "question about the red default branch",
    "ambiguity": "question from the agent",
}

# {n} is the issue or PR, {all} every item as code, {0} one item as code, {text} the first as text, {sha} the last.
_SENTENCES = {
    Why.CONFIG_BROKEN: "Nothing is granted while the config is broken: {text} An admin can land the repair with "
    "`merge @<sha>`.",
    Why.TRUNCATED: "GitHub did not list all the {all} of {n}, so nothing is granted. The next sweep reads it again.",
    Why.UNKNOWN: "GitHub did not give a fact that this depends on, so nothing is granted yet.",
    Why.TAMPERED: "{0} edited or deleted someone else's comment on {n}, so earlier approvals need a fresh word.",
    Why.GARBLED: "A record on {n} cannot be read, and grants nothing: {text} Upgrade the supervisor, or have an "
    "approver delete it.",
    Why.CLOSED: "{n} is closed.",
    Why.HELD: "{0} put {n} on hold. `release` there lifts it.",
    Why.PAUSED: "The repository is paused, so no gated merge, launch or worker starts. To go on, take `paused: true` "
    "out of `.github/supervisor.yml`.",
    Why.NOT_SUPERVISED: "{n} is not supervised. It needs the label `code`, `run`, `study` or `plan`, one of that "
    "kind's fields, and an author with write access or a command from an approver.",
    Why.TWO_KINDS: "{n} has the labels {all}. Keep one.",
    Why.DRAFT_ISSUE: "{n} is a draft. An approver's `publish` starts it.",
    Why.STUDY_CLOSED: "The study or plan of {n} is closed. Close {n} too, or reply `publish` on it to run it anyway.",
    Why.UNPUBLISHED: "{n} waits for `publish`.",
    Why.CHANGED: "{n} changed its {names} after it was published, and waits for `publish` again.",
    Why.EMPTY_SCOPE: "{n} has an empty Scope, so its PR may change nothing. Name its paths, and `publish` it again.",
    Why.NOT_SHOWN: "{n} had not been shown to you as it now reads. See the request, and say `publish` again.",
    Why.NOTHING_TO_PUBLISH: "Nothing in {n} waits for `publish`. To raise a Budget, say `continue` and the new total.",
    Why.DRAFT: "{n} is a draft. Mark it ready for review.",
    Why.CONFLICTS: "{n} has conflicts with its base branch.",
    Why.MERGEABILITY_UNKNOWN: "GitHub is still checking {n} for conflicts.",
    Why.WRONG_BASE: "{n} is aimed at {0}, not {1}.",
    Why.NO_TASK: "{n} closes no `code` task. Write `Closes #N` in its description.",
    Why.MANY_TASKS: "{n} would close {issues}. It must close exactly one `code` task.",
    Why.COMMITS_CLOSE: "The commit messages of {n} would also close {issues}, because this merge keeps them. Reword "
    "them.",
    Why.TASK_UNPUBLISHED: "Its task {n} is not published as it now reads.",
    Why.TASK_CLOSED: "Its task {n} is closed already.",
    Why.FILES_TRUNCATED: "GitHub lists only {names} files in {n}, so its Scope cannot be checked. Split it.",
    Why.OUTSIDE_SCOPE: "{n} changes paths outside the approved Scope: {all}.",
    Why.PROTECTED_UNNAMED: "{n} changes protected paths that no Scope entry names: {all}.",
    Why.CHECK_MISSING: "Checks have not reported on {n}: {all}.",
    Why.CHECK_PENDING: "Checks are still running on {n}: {all}.",
    Why.CHECK_FAILED: "Checks did not pass on {n}: {all}.",
    Why.CHECK_SKIPPED: "Checks were skipped or neutral on {n}, so only an approver's `merge` lands it: {all}.",
    Why.CHECK_NOT_STARTED: "Checks never started on {n}, so only an approver's `merge` lands it: {all}.",
    Why.CHECK_UNSIGNED: "GitHub does not show who set checks on {n}, so only an approver's `merge` lands it: {all}.",
    Why.CHECK_BY_AGENT: "Checks on {n} were set by an agent, and don't count: {all}.",
    Why.CHECKS_HIDDEN: "This token cannot read all the checks on {n}. A classic token with the scope `repo` can, and "
    "so can an App or a workflow that may read checks.",
    Why.RUN_UNAPPROVED: "Workflows or jobs on {n} wait for a person to approve them on GitHub: {all}.",
    Why.NO_CHECKS: "No check has reported on {n}. Where there is no CI, set `required_checks: []`.",
    Why.NO_VERDICT: "{n} needs a review, or `Verdict: pass @ {sha}`, from someone other than its agent.",
    Why.CHANGES_VERDICT: "{all} asked for changes to {n}.",
    Why.AWAITS_OBJECTOR: "{0} objected to an earlier version of {n}, so it goes back to them for a pass or a `merge`.",
    Why.DISMISSED_VERDICT: "The newest review of {n}, by {0}, was dismissed.",
    Why.LINE_COMMENTS: "An approver's comments on lines of {n} are open, in {all}. The agent may not merge it until an "
    "approver resolves them, or says `merge`.",
    Why.LINES_UNREAD: "A new comment on a line of {n} waits for the agent's turn.",
    Why.HUMAN_MERGE: "{n} needs an approver's `merge`.",
    Why.PROTECTED: "{n} needs an approver's `merge`, because it changes protected paths: {all}.",
    Why.LINKED: "{n} needs an approver's `merge`, because it changes files that a protected file links to: {all}.",
    Why.LINKS: "{n} needs an approver's `merge`, because it changes symlinks, submodules or git's settings: {all}.",
    Why.FILES_UNKNOWN: "{n} needs an approver's `merge`: the repository has too many files or symlinks to tell what "
    "protected files link to.",
    Why.CHECKS_UNSET: "{n} needs an approver's `merge`: `Merge: agent` works only where `required_checks` is set, "
    "or where `every_workflow` is set and Actions runs the tests.",
    Why.SHARED_HEAD: "{n} shares its head, and so its status, with {issues}, which may not merge. Close that one.",
    Why.HEAD_NOT_SHOWN: "The head of {n}, `{sha}`, had not been shown when you wrote. Look at it and say `merge` "
    "again, or `merge {n} @{sha}`.",
    Why.OTHER_HEAD: "The head of {n} is `{sha}`, not {0}.",
    Why.AMBIGUOUS_SHA: "{0} fits more than one commit that {n} has held. Give the whole SHA.",
    Why.NEW_HEAD: "{n} has been pushed to since, and its head is now `{sha}`.",
    Why.RETARGETED: "{n} has been aimed at another branch since.",
    Why.REOPENED: "{n} has been closed and reopened since it was approved.",
    Why.OTHER_TASK: "{n} no longer closes the same task.",
    Why.NOT_GATED: "{n} is not gated: no agent pushed to it, and it closes no supervised task. It merges as usual.",
    Why.NOT_A_PULL: "{n} is not a pull request in this repository.",
    Why.NO_PULL: "No open PR closes {n} or a task under it. Name one, as in `merge #N`.",
    Why.WORKFLOW_FILES: "{n} changes a workflow file, which GitHub lets no workflow merge. Use its merge button.",
    Why.MERGE_QUEUE: "{n} goes through GitHub's merge queue, which runs no checks for what a workflow's token adds. "
    "Press Merge when ready, or let an agent run `python .github/scripts/merge.py {number}`.",
    Why.IN_QUEUE: "{n} is in GitHub's merge queue.",
    Why.QUEUE_FAILED: "GitHub took {n} out of its merge queue, because checks failed on its merge group: {all}. "
    "That group also held the default branch and any PRs ahead, so the PR may pass alone.",
    Why.QUEUE_CONFLICT: "GitHub took {n} out of its merge queue, because it conflicts with what is ahead of it.",
    Why.QUEUE_TIMED_OUT: "GitHub took {n} out of its merge queue, because a required check never reported on its merge "
    "group. `supervisor doctor` may say which.",
    Why.DEQUEUED: "{0} took {n} out of GitHub's merge queue. GitHub's reason is {1}.",
    Why.REVERTED: "{n} was reopened, because {issues} was reverted.",
    Why.NOTHING_TO_REVERT: "There is nothing to revert in {n}. Name a PR that was merged into the default branch.",
    Why.REVERT_TAKES_PULL: "{n} is an issue. Name its PR: {all}.",
    Why.ALREADY_REVERTED: "{n} has been reverted already, by {issues}.",
    Why.REVERT_UNDER_WAY: "The revert of {n} is under way: {issues} merges once its checks pass.",
    Why.REVERT_REFUSED: "GitHub would not revert {n}: {text} If later commits conflict, revert it by hand. If Actions "
    "may not open PRs, allow that in Settings > Actions.",
    Why.REVERT_CHANGED: "The revert, {n}, has been pushed to. Look at it and say `merge {n} @{sha}`, or close it.",
    Why.REVERT_STUCK: "The revert {n} cannot merge as it is, and no agent works on it. Mend it and say "
    "`merge {n} @<sha>`, or close it.",
    Why.REVERT_NEEDS_CI: "GitHub may hold back the workflows of {n}, since a workflow opened it. Approve them there.",
    Why.STACKED: "{n} is part of a stack, and merging it would merge those below it. Merge it yourself.",
    Why.NO_SQUASH: "This repository does not allow squash merges. Allow them, set `merge_method`, or use the merge "
    "button on {n}.",
    Why.METHOD_FORBIDDEN: "This repository does not allow the `merge_method` {0}. Allow it, choose another, or use the "
    "merge button on {n}.",
    Why.GITHUB_REFUSED: "GitHub refused to merge {n}: {text} Meet that rule and reply `merge {n}`, or merge it by "
    "hand.",
    Why.BEHIND: "{n} is first in line, and lacks the tip of {0}. `python .github/scripts/merge.py {number}` brings it "
    "up to date.",
    Why.UPDATE_BY_HAND: "{n} lacks the tip of {0}, and nobody is at hand whose push would start its checks. Press "
    "“Update branch” on it, and not the rebase. Its verdict and any `merge` carry over.",
    Why.UPDATE_REFUSED: "GitHub refused to bring {n} up to date: {text} Press “Update branch” on it, and not the "
    "rebase. Its verdict and any `merge` carry over.",
    Why.UPDATING: "GitHub is bringing {n} up to date, and its checks will then run again.",
    Why.RACED: "{n} was not merged, because {text} Try again.",
    Why.STATUS_PENDING: "{n} may merge, and waits for the supervisor's next sweep.",
    Why.AGENT_MAY_MERGE: "{n} is merge-ready: `python .github/scripts/merge.py {number}`.",
    Why.CRITERION_TYPO: "The criterion {0} of {n} cannot be evaluated. Spell each arm as Arms does, and give any "
    "margin as a plain number.",
    Why.PLACEHOLDER_TYPO: "In the Runs of {n}, {0} is not filled in. If you meant {1}, correct it.",
    Why.USE_UNKNOWN: "The GPU count of {all} on {n} is unknown, and so is the use. Record it with `--gpus`.",
    Why.PRICE_UNKNOWN: "{n} has a limit in dollars, and no price is known for the model {all}. Add it under `prices` "
    "in `.github/supervisor.yml`, with `input` and `output` in dollars for a million tokens.",
    Why.USE_LOST: "The card of {n} was tampered with, so its counted use may be too low. Check it, and confirm the "
    "limit with `continue <total>`.",
    Why.UNCONCLUDED: "{0} closed {n} with no conclusion. An approver's `conclude {n}: <what you found>` closes it.",
    Why.NOT_APPROVER: "{0} is not an approver.",
    Why.EDITED: "An edited comment is not a command. Write it again as a new comment.",
    Why.VIA_APP: "That was posted through the App {0}, so it may not be your own word. Write it on GitHub yourself.",
    Why.SAY_AGAIN: "A comment that this depends on was edited or deleted after you wrote. If you still mean it, say "
    "it again.",
    Why.BEFORE_UPGRADE: "That may be from before the supervisor read it as a command. If you still mean it, say "
    "it again.",
    Why.AMBIGUOUS: "That could mean several things. Say which: {all}.",
    Why.NO_QUESTION: "No question is open on {n}.",
    Why.SEVERAL_QUESTIONS: "Several questions are open on {n}, so a number could mean any. Use `answer: <text>`.",
    Why.COMMIT_IN_DOUBT: "The held commit that was shown last on {n} has been edited or deleted, or two were shown at "
    "once. Run `supervisor policy ack ID --approve` where yours is held, which shows it again. Then reply `ack`.",
    Why.NOT_HELD: "{n} has no hold of its own.",
    Why.BLOCKED_BY: "{n} waits for {issues}.",
    Why.BLOCKER_ABANDONED: "{n} depends on {issues}, which was closed without being done. Remove the dependency, or "
    "reopen it.",
    Why.CHECKS_FAIL_ALREADY: "{n} waits, since the checks already fail on the default branch. See {issues}. It is "
    "tried again when that branch moves.",
    Why.RUNNING: "The runs of {n} are under way.",
    Why.SUB_ISSUES_OPEN: "{n} waits for its sub-issues: {issues}.",
    Why.ALL_DONE: "All sub-issues of {n} are closed. Add more, or close it with `conclude {n}: <text>`.",
    Why.READY: "{n} is ready for an agent.",
    Why.UNSERVED: "The last turn on {n} met a quota or an outage, and is to be tried again.",
    Why.OVERDUE: "{n} has stood still for too long, and a question there asks what to do.",
    Why.WORKERS_DIED: "Worker after worker died on {n}, so no more are started. Their logs say why.",
    Why.LEFT: "The worker left {n} to a person: {text} Then `supervisor work {number}` goes on.",
    Why.STOPPED: "An approver chose to stop work on {n}. Close it, or reply `hold` and later `release`.",
    Why.NO_REVIEWER: "{n} was passed by an account whose verdict does not count. Review it yourself, and reply "
    "`merge {n}`.",
    Why.UNTASKED: "{n} has passed its checks, but closes no task, so no Scope covers it. Review it yourself, and "
    "reply `merge {n} @{sha}`.",
    Why.MERGE_BY_HAND: "{n} is approved, but GitHub refused to merge it. The notice there says why.",
}
_REPLIES = {
    "publish": "To approve {n}, reply `publish`.",
    "merge": "To merge {n}, reply `merge {n}`.",
    "merge_head": "To merge {n}, reply `merge {n} @{sha}`.",
    "elsewhere": "The open question is on {n}, so reply there.",
    "hold": "To stop {n} until you say `release`, reply `hold`.",
    "budget": "To grant what {n} asks for, reply `continue`.",
    "conclude": "To conclude {n}, reply `conclude: <what you found>`.",
}
_TO_A_BLOCKER = "To answer the question on {n}, reply with an option's number, or `answer: <your answer>`."
_OUTDATED = {
    Outdated.BASE: "its base has been changed or rewritten",
    Outdated.TASK: "the issues that it closes may have changed",
    Outdated.TEXT: "its task has been published with another text",
}


def listing(items: Iterable[str], most: int = 8) -> str:
    shown = list(items)
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def full_stop(text: str) -> str:
    return text if text.endswith((".", "?", "!", "…")) else f"{text}."


def sentence(reason: Reason) -> str:
    n, items = f"#{reason.number}", reason.items
    if template := _SENTENCES.get(reason.why):
        return template.format(
            *(code(item) for item in items[:2]),
            n=n,
            number=reason.number,
            all=listing(code(item, 120) for item in items),
            names=" and ".join(items[:4]),
            issues=listing(f"#{item}" if item.isdecimal() else item for item in items),
            text=full_stop(inline(items[0], 400)) if items else "",
            sha=items[-1][:7] if items else "",
        )
    return _particular(reason, n, items)


def _particular(reason: Reason, n: str, items: tuple[str, ...]) -> str:
    match reason.why:
        case Why.OVER_BUDGET if short := reason.shortfall:
            needs = f", and this needs {show_amount(short.unit, short.wanted)}" if short.wanted else ""
            # The amounts are rounded, so they may seem to fit.
            needs += ", which is just too much" * bool(needs and short.used + short.wanted < short.limit * 1.005)
            used = share(short.unit, short.used, short.limit)
            return f"{n} has used {used}{needs}. An approver's `continue` raises the limit."
        case Why.STALE_VERDICT if reason.is_outdated_pass:
            return f"{n} needs a new verdict: since `{items[-1][:7]}` was passed, {_OUTDATED[Outdated(items[0])]}."
        case Why.STALE_VERDICT:
            return f"The newest verdict on {n} is not about its head, `{items[-1][:7]}`."
        case Why.QUEUE_FAILED if not items:
            return f"GitHub took {n} out of its merge queue, because its merge group failed. The PR may pass alone."
        case Why.IN_LINE:
            return f"{n} is {ordinal(int(items[0]))} in line to merge, and #{items[1]} is first."
        case Why.MAIN_RED | Why.MAIN_RERUN:
            checks, sha = listing(code(name, 120) for name in items[1:-1]), items[-1][:7]
            runs, has = ("run", "have") if items[2:-1] else ("runs", "has")
            if reason.why is Why.MAIN_RERUN:
                return f"Agents' merges wait while {checks} {runs} again on {code(items[0])}, at `{sha}`."
            see = f" See #{reason.see}." * bool(reason.see)
            return f"Agents' merges wait while {code(items[0])} is red: {checks} {has} failed since `{sha}`.{see}"
        case Why.QUESTION_OPEN:
            return f"A {TOPICS[items[0]]} is open on {n}."
        case Why.UNREADABLE:
            return f"{n} cannot be published. Line {items[1]}, in {items[0]}: {full_stop(inline(items[2], 400))}"
        case Why.NO_SUCH_LIMIT:
            more = _EXAMPLES.get(items[-1], _EXAMPLES[Unit.GPU_HOURS])[1]
            return f"{n} has no limit on {UNITS[Unit(items[0])]}. Name the unit, as in `continue +{more}`."
        case Why.NO_BUDGET_QUESTION:
            total = _EXAMPLES.get("".join(items), _EXAMPLES[Unit.GPU_HOURS])[0]
            return f"No request for budget is open on {n}. Give the new total, as in `continue {total}`."
        case Why.BREAKS_CONTROLLED:
            return (
                f"The run sets {code(f'{items[0]}={items[1]}')}, and the study holds it at {code(','.join(items[2:]))}."
                " Correct the command, or use `--pilot` for a smoke test."
            )
        case Why.NO_SUCH_OPTION:
            options = "one option. Choose it" if items[0] == "1" else f"{items[0]} options. Choose one"
            return f"The question on {n} has only {options}, or use `answer: <text>`."
        case Why.NO_STUDY:
            return f"{n} is not a study." + "".join(f" Say `conclude #{item}: <what you found>`." for item in items)
        case Why.NEAR_MISS:
            problem = full_stop(f": {inline(items[1], 300)}" if items[1] else "")
            if items[0] == Verb.OPTION:  # its usage is `option 1`, which need not be the one that was meant
                return f"That is not a command{problem}"
            return f"That is not a command{problem} Start a new comment with {Verb(items[0]).traits.usage}."
        case Why.NO_ANSWER:
            return _REPLIES.get(items[0], _TO_A_BLOCKER).format(n=n, sha=items[-1][:7])
        case Why.WRONG_PLACE:
            return f"Say `{items[0]}` on {n}." if reason.number else f"`{items[0]}` is for issues. A PR takes `merge`."
        case Why.GATE_NEEDS_WORD:
            word = "continue" if items[0] == "budget" else items[0]
            by_hand = " To edit or close the issue instead, use GitHub's own buttons." * (word == Verb.PUBLISH)
            return f"The question on {n} is a gate, and takes {Verb(word).traits.usage}.{by_hand}"
    raise ValueError(reason)


def bullets(reasons: Iterable[Reason], most: int = 30) -> str:
    lines = [f"- {line}" for line in dict.fromkeys(map(sentence, reasons))]
    return "\n".join(lines[:most] + ([f"- And {len(lines) - most} more."] if len(lines) > most else []))


def spoken(reason: Reason) -> str:
    """For a terminal or JSON."""
    return as_text(sentence(reason))


def refusal(heading: str, reasons: Iterable[Reason]) -> str:
    """For a terminal: every reason, and whose move each is."""
    return "\n".join([heading, *(f"- {spoken(reason)} ({MOVES[reason.move]})" for reason in reasons)])


def as_json(reason: Reason) -> dict[str, object]:
    return {"code": reason.why, "number": reason.number, "move": reason.move, "text": spoken(reason)}
