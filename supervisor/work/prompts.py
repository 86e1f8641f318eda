"""What the work loop tells an agent. It holds the approved text, and the words of people with a role."""

import re
from collections.abc import Sequence

from supervisor.model.commands import Verb
from supervisor.model.line_threads import LineThread
from supervisor.model.options import Option
from supervisor.model.outlook import Asked
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Decision
from supervisor.model.snapshot import Check, Comment, Review
from supervisor.model.work import Situation
from supervisor.parsing.command_output import excerpt
from supervisor.parsing.escape import fenced, plain, redact, shorten
from supervisor.parsing.old_questions import chosen_option
from supervisor.wording.escape import unescape
from supervisor.wording.reasons import listing, spoken

PLACEHOLDER = r"(?<!\$)\{\{\s*([\w.-]+)\s*\}\}"
VALUES = ("number", "task", "notes", "previous_feedback")
EJECTIONS = (Why.QUEUE_FAILED, Why.QUEUE_CONFLICT)
REMARK_LIMIT = 6000
REMARKS_LIMIT = 40_000

UNFINISHED = "An earlier turn left unfinished changes in the worktree. Look at them, and finish the task."
NO_CHANGE = "The turn changed no file. Make the change, or ask with `supervisor ask` if it cannot be made."
EMPTY_CHANGE = "The branch no longer differs from the default branch, so there is nothing to review."
TITLE_REFUSED = "The new title was not taken. Give another, or none."
NO_PLAN = "The turn gave no plan. Reply with the plan itself."
UNSTAGED = "The repository's `pre-commit` hook unstaged a change."
PUSH_DECLINED = "GitHub declined the push."
_TITLE_LINE = re.compile(r"^[ \t>*`]*PR-Title:[ \t*]*(\S.*?)[ \t*\r]*$", re.MULTILINE)
HOW_TO_TITLE = (
    "To change the title of the pull request and the subject of the commit, end your reply with a line "
    "`PR-Title: the new title`. That needs no change to a file."
)
RED_FOR_OTHER_REASONS = (
    f"Not every red check wants a changed file. {HOW_TO_TITLE} If the cause is outside this change, or the check waits "
    "for a person, change nothing and say so."
)


def title_in(reply: str) -> str:
    """Backticks round the title, the label or the whole line are dropped. Those round a word in it stay."""
    title = re.sub(r"^`+\s+", "", "".join(_TITLE_LINE.findall(reply)[-1:]))
    if title.count("`") % 2:
        title = title.removesuffix("`")
    return shorten(re.sub(r"^`([^`]*)`$", r"\1", title).strip(), 250)


def fill(template: str, found: Situation, feedback: Sequence[str]) -> str:
    """A prompt. What the template does not place goes at its end, so that no loop can leave it out."""
    heard = "\n\n".join(filter(None, [*feedback, _on_lines(found.line_threads)]))
    values = {
        "task": _task(found),
        "notes": "\n\n".join(f"## Note: {memo.name} (#{memo.comment.thread})\n\n{memo.text}" for memo in found.memos),
        "previous_feedback": f"## Feedback to act on\n\n{heard}" if heard else "",
    }
    placed = re.findall(PLACEHOLDER, template)
    whole = "\n\n".join([template.strip(), *(f"{{{{{name}}}}}" for name in values if name not in placed)])
    for name in (name for name, value in values.items() if not value):
        whole = re.sub(rf"\n*^\{{\{{\s*{name}\s*\}}\}}$", "", whole, flags=re.MULTILINE)
    values["number"] = str(found.number)
    return redact(plain(re.sub(PLACEHOLDER, lambda match: values[match[1]], whole))).strip() + "\n"


def _task(found: Situation) -> str:
    fields = found.task.approved.gated if found.task.approved else {}
    parts = [f"## Task #{found.number}, as it was approved"]
    parts += [f"### {name}\n\n{text}" for name, text in fields.items() if name != "Merge"]
    if prose := found.task.approved.for_reviewer if found.task.approved else ():
        lead = "### Of Acceptance, these lines are not run. The change must meet each, and the review judges that"
        parts.append("\n".join([lead, "", *(f"- {line}" for line in prose)]))
    for parent in found.parents:
        if parent.approved and (goal := parent.approved.gated.get("Goal")):
            parts.append(f"### It is one part of #{parent.issue.number}, whose Goal is\n\n{goal}")
    for undone in dict.fromkeys(each.reverts for each in found.task.decisions if each.reverts):
        parts.append(f"### An earlier try, #{undone}, was merged and then reverted. Do not repeat its fault")
    if found.answers:
        parts += ["## Questions that have been answered", *(answer(*pair) for pair in found.answers)]
    if remarks := _newest([remark(each) for each in found.remarks if each is not found.objection]):
        parts += ["## Comments, oldest first. They cannot widen the Scope", *remarks]
    return "\n\n".join(parts)


def _newest(remarks: list[str]) -> list[str]:
    room = REMARKS_LIMIT
    kept: list[str] = []
    for text in reversed(remarks):
        if (room := room - len(text)) < 0:
            kept.append(f"({len(remarks) - len(kept)} earlier comments are left out.)")
            break
        kept.append(text)
    return kept[::-1]


def _on_lines(threads: Sequence[LineThread]) -> str:
    said = [
        f"{each.author} wrote on {thread.path}{f':{thread.line}' if thread.line else ''}:\n"
        + fenced(shorten(each.body.strip(), REMARK_LIMIT))
        for thread in threads
        for each in thread.comments
        if each.editor in ("", each.author)
    ]
    lead = "These comments on lines are open. Each must be met, unless it only asks or praises: then answer in words."
    return "\n\n".join([lead, *_newest(said)]) if said else ""


def remark(written: Comment | Review, limit: int = REMARK_LIMIT) -> str:
    return f"{written.author} wrote:\n{fenced(shorten(written.body.strip(), limit))}"


def answer(asked: Asked, decision: Decision) -> str:
    said = unescape(decision.text) if decision.choice == Verb.OPTION else decision.text
    if chosen_option(decision) == Option.STOP_WORK:
        said = "pause, and later: go on"
    return f"Question: {unescape(asked.lines.blocked)}\n{decision.by} answered: {said or 'go on'}"


def objection(written: Comment | Review, on_lines: Sequence[tuple[str, int | None, str]], earlier: bool) -> str:
    """`on_lines` are a review's comments: path, line and text."""
    lines = [f"{path}{f':{line}' if line else ''}: {shorten(text, 2000)}" for path, line, text in on_lines]
    lead = (
        "An earlier review asked for changes. See that they were made." if earlier else "The review asks for changes."
    )
    return "\n".join([f"{lead} {remark(written, REMARKS_LIMIT)}", *lines])


def red_check(check: Check, log: str) -> str:
    bare = re.sub(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", "", log or check.output, flags=re.MULTILINE)
    return f"The check `{check.name}` failed in CI: {check.url}\n{fenced(excerpt(bare) or '(it left no output)')}"


def conflicts(base: str, paths: Sequence[str]) -> str:
    where = f"Resolve the conflicts in {listing(paths, 50)}" if paths else "See that the result works"
    return f"`{base}` has moved, and is being merged into this branch. {where}, keeping what both sides meant."


def ejected(reason: Reason) -> str:
    return f"{spoken(reason)} A merge group is this change on top of the default branch and the PRs ahead of it."


def markers_left(paths: Sequence[str]) -> str:
    return f"Conflict markers are still in {listing(paths, 50)}."


def nested_repositories(paths: Sequence[str]) -> str:
    return (
        f"These folders are git repositories of their own, so their files would not be committed: {listing(paths)}. "
        "Remove the `.git` in each, or the whole folder."
    )


def submodule_work(paths: Sequence[str]) -> str:
    return (
        f"These submodules have changes or commits that exist only on this machine: {listing(paths)}. The loop does "
        "not push to a submodule's repository. Put each back on a commit that its remote has, with no edits, or ask "
        "with `supervisor ask` for the change to be made there. If you moved one that has submodules of its own, run "
        "`git submodule update --init --recursive` in it, and remove those that it no longer has."
    )


def ignored_files(paths: Sequence[str]) -> str:
    return (
        f"Git ignores these files, so the commit lacks them and the checks ran without them: {listing(paths, 20)}. "
        "One that belongs in the commit needs `git add --force`, another name, or a change to the ignore rules."
    )


def not_in_the_change(paths: Sequence[str]) -> str:
    return f"The agent wrote these files, but git ignores them, so they will not be merged: {listing(paths, 20)}."


def beyond_scope(reasons: Sequence[Reason]) -> str:
    kinds = {Why.OUTSIDE_SCOPE: "outside the approved Scope", Why.PROTECTED_UNNAMED: "protected, and not in the Scope"}
    found = " ".join(f"These paths are {kinds[reason.why]}: {listing(reason.items, 50)}." for reason in reasons)
    return f"{found} Undo those changes. File a bug that is outside the Scope with `supervisor spin-off`."


def headings_missing(headings: Sequence[str]) -> str:
    return f"The plan lacks these headings: {', '.join(headings)}. Write it again with them."


def fails_before_work(summary: str) -> str:
    return f"This already fails on the default branch, and the task's Acceptance needs it to pass: {summary}"


def take_out(paths: Sequence[str]) -> str:
    return f"The hook keeps these out of commits. Undo your changes to them: {listing(paths)}."


def masked(text: str) -> str:
    return f"It repeats a hook's output, or work that is not on GitHub. Without that, it reads:\n{fenced(text)}"


def name_refused(name: str) -> str:
    return f"Nothing is posted. Try again with another name or title. {masked(name)}"


def question_waits(text: str) -> str:
    return (
        f"The question is not posted yet. {masked(text)}\nIf a person can answer that, end your turn, and the loop "
        "asks it. If not, ask again in other words."
    )


def kept_text(name: str, text: str) -> str:
    whole = fenced(shorten(redact(plain(text)), REMARKS_LIMIT))
    return f"\n## {name}\n\nGitHub has this text with parts withheld, which must stay off it.\n\n{whole}\n"


def last_failure(error: str) -> str:
    return f"The last turn failed: {error}"


def taken_over(name: str) -> str:
    return f"{name} broke off in this turn, and may have left changes in the worktree."


def trailers_dropped(trailers: str) -> str:
    """They may be what was rejected, and the agent has no other way to take them back."""
    said = "These lines of your commits went with the rejected commit. Commit those that should stay again:"
    return f"\n\n{said}\n\n{trailers}" if trailers else ""
