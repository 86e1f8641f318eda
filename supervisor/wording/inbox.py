"""What waits for an approver, each with the reply to give."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.commands import FourLines, Verb
from supervisor.model.merged import Merged
from supervisor.model.outlook import AlarmReport, IssueReport, Outlook, PullReport, Standing
from supervisor.model.reasons import Party, Reason, Wake, Why
from supervisor.model.records import Decision, Notice, Question, Topic
from supervisor.model.snapshot import CheckState, Happened, Pull, Thread
from supervisor.parsing.escape import one_line
from supervisor.parsing.four_lines import recommended
from supervisor.parsing.records import visible
from supervisor.wording.card import replies
from supervisor.wording.escape import code, inline
from supervisor.wording.questions import lines_of, link
from supervisor.wording.reasons import sentence, spoken
from supervisor.wording.terminal import age, as_text, iso_time, restated, utc_time

MOST_ROWS = 100
_DOUBTS = (Why.TRUNCATED, Why.UNKNOWN)
_OF_THE_REPOSITORY = {Why.PAUSED, Why.MAIN_RED}
_OBJECTIONS = (Why.AWAITS_OBJECTOR, Why.LINE_COMMENTS)
_HEADINGS = {
    "publish": "Publish",
    "merge": "Merge",
    "budget": "Budget",
    "conclude": "Conclude",
    "blocker": "Blocker",
    "draft": "Draft",
    "hold": "On hold",
    "dependency": "Dependency",
    "stalled": "Stalled",
    "ungated": "Merged outside the gate",
}


class Item(Struct, frozen=True):
    """`text` and `options` are Markdown. `reply` is empty where it takes a deed on GitHub, not a word.

    `key` names a question, a stall or a head to merge, of which one notification is sent.
    """

    kind: str
    repo: str
    thread: Thread
    since: float
    url: str
    text: str
    reply: str = ""
    options: tuple[str, ...] = ()
    key: str = ""


def doubts(outlook: Outlook) -> list[str]:
    """Why some threads are left out."""
    reports: list[IssueReport | PullReport] = [*outlook.issues.values(), *outlook.pulls.values()]
    return list(dict.fromkeys(spoken(r) for report in reports for r in report.reasons if r.why in _DOUBTS))


def waiting(outlook: Outlook, merges: Sequence[Item] = ()) -> list[Item]:
    """Oldest first."""
    items = list(merges)
    reports: list[IssueReport | PullReport] = [*outlook.issues.values(), *outlook.pulls.values()]
    reports = [each for each in reports if _thread(each).open and not any(r.why in _DOUBTS for r in each.reasons)]
    for report in reports:
        thread = _thread(report)
        items += _questions(report, thread, outlook)
        items += _hold(report, thread, outlook)
        items += _issue(report, outlook) if isinstance(report, IssueReport) else _merges(report, outlook.repo.name)
    items += (item for report in outlook.alarms.values() for item in _alarm(report, outlook))
    items += _unlisted(reports, {item.thread.number for item in items}, outlook)
    return sorted(items, key=lambda item: (item.since, item.thread.number))


def _alarm(report: AlarmReport, outlook: Outlook) -> list[Item]:
    """An answer that mends nothing leaves the agents waiting, so it stays listed."""
    issue = report.issue
    red = (reason for reason in report.reasons if reason.move is Party.PERSON)
    blamed = {each.record.pull for each in issue.comments if isinstance(each.record, Question)} - {0}
    reverts = [
        Reason(Why.REVERT_UNDER_WAY, each.pull.reverts, (str(number),))
        for number, each in outlook.pulls.items()
        if each.pull.open and each.grant and each.pull.reverts in blamed
    ]
    return list(_questions(report, issue, outlook)) or [
        Item("stalled", outlook.repo.name, issue, issue.at, issue.url, " ".join(map(sentence, (reason, *reverts))))
        for reason in red
    ]


def _thread(report: IssueReport | PullReport) -> Thread:
    return report.issue if isinstance(report, IssueReport) else report.pull


def _for_person(report: IssueReport | PullReport) -> list[Reason]:
    reasons = report.reasons if isinstance(report, IssueReport) else report.stuck or report.reasons
    yours = [reason for reason in reasons if reason.move is Party.PERSON] if report.move is Party.PERSON else []
    return [reason for reason in yours if not reason.why.needs_person] or yours


def _unlisted(reports: list[IssueReport | PullReport], listed: set[int], outlook: Outlook) -> Iterator[Item]:
    """Whatever else is a person's move, so that no reason can wait outside the inbox. Each cause is listed once."""
    said = {Why.MAIN_RED} if any(each.reasons for each in outlook.alarms.values()) else set()
    for report in sorted(reports, key=lambda each: all(r.number != _thread(each).number for r in _for_person(each))):
        thread, reasons = _thread(report), [each for each in _for_person(report) if each.why not in said]
        places = {thread.number, *(reason.number for reason in reasons)}
        # A request to publish stands on a parent.
        above = [reason.number for reason in reasons if reason.why.wake is Wake.QUESTION]
        for number in above:
            if (parent := getattr(outlook.issues.get(number), "parent", None)) and parent not in above:
                above.append(parent)
        if reasons and listed.isdisjoint({*places, *above}):
            listed.add(thread.number)
            said |= _OF_THE_REPOSITORY.intersection(reason.why for reason in reasons)
            since = max([thread.at, *(comment.at for comment in thread.comments)])
            text = " ".join(dict.fromkeys(map(sentence, reasons[:5])))
            left = any(reason.why is Why.LEFT for reason in reasons)
            words = replies(report, outlook) if isinstance(report, IssueReport) and left else []
            reply = next((word for word in words if word.startswith(Verb.MERGE)), "")
            key = _stall_key(report, reasons[0].why, outlook) if reasons[0].why.wake is Wake.INBOX else ""
            yield Item("stalled", outlook.repo.name, thread, since, thread.url, text, reply, key=key)


def _stall_key(report: IssueReport | PullReport, why: Why, outlook: Outlook) -> str:
    """On an issue, the same cause is news again after a Decision. A worker's stop is also news after a push."""
    key = f"{why}:{_thread(report).number}"
    if why in _OF_THE_REPOSITORY or isinstance(report, PullReport):
        return key
    heads = [outlook.pulls[number].pull.head[:7] for number in report.pulls if why is Why.LEFT]
    return ":".join([key, *(str(decision.order) for decision in report.decisions[-1:]), *heads])


def _questions(report: IssueReport | PullReport | AlarmReport, thread: Thread, outlook: Outlook) -> Iterator[Item]:
    asked = [
        (each.record.topic, each.lines, each.comment.at, each.comment.url, each.comment.id) for each in report.questions
    ]
    for asking in outlook.askings:
        if asking.thread == thread.number:
            lines = lines_of(asking, outlook.repo.config.language, thread.url)
            since = max([thread.at, *(comment.at for comment in thread.comments)])
            asked.append((asking.record.topic, lines, since, thread.url, 0))
    for topic, lines, since, url, comment in asked:
        reply = _reply(topic, lines, thread.number, alone=len(asked) == 1)
        kind, options = (topic.value, ()) if topic.is_gate else ("blocker", lines.options)
        text = lines.blocked if comment else f"{lines.blocked} (the next sweep asks this)"
        yield Item(kind, outlook.repo.name, thread, since, url, text, reply, options, str(comment or ""))


def _reply(topic: Topic, lines: FourLines, number: int, alone: bool) -> str:
    if topic.is_gate:
        return {Topic.PUBLISH: "publish", Topic.BUDGET: "continue"}.get(topic) or _conclude(number)
    if not alone:
        return "answer: <text>"
    return f"option {recommended(lines) or '<number>'}"


def _conclude(number: int) -> str:
    return f"conclude #{number}: <what you found>"


def _hold(report: IssueReport | PullReport, thread: Thread, outlook: Outlook) -> Iterator[Item]:
    for reason in report.reasons:
        if reason.why is Why.HELD and reason.number == thread.number:
            holds = (c.at for c in thread.comments if getattr(c.parsed, "verb", None) is Verb.HOLD)
            recorded = (c.record for c in thread.comments if isinstance(c.record, Decision))
            decisions = report.decisions if isinstance(report, IssueReport) else recorded
            given = [each.at for each in decisions if each.choice == Verb.HOLD or each.holds]
            since, text = max(given or holds, default=thread.at), f"{code(reason.items[0])} put it on hold"
            yield Item("hold", outlook.repo.name, thread, since, thread.url, text, "release")


def _issue(report: IssueReport, outlook: Outlook) -> Iterator[Item]:
    issue, repo = report.issue, outlook.repo.name
    if report.standing is Standing.DRAFT:
        text = f"{code(issue.author or 'ghost')} proposes this {report.form.kind} issue"
        yield Item("draft", repo, issue, issue.at, issue.url, text, "publish")
    for reason in report.reasons:
        if reason.why is Why.ALL_DONE:
            children = (outlook.issues[number].issue for number in report.children if number in outlook.issues)
            since = max((event.at for each in children for event in each.happened(Happened.CLOSED)), default=issue.at)
            text = "all its sub-issues are closed: add more, or conclude it"
            yield Item(
                "conclude",
                repo,
                issue,
                since,
                issue.url,
                text,
                _conclude(issue.number),
                key=f"{reason.why}:{len(report.children)}",
            )
        elif reason.why is Why.BLOCKER_ABANDONED:
            yield Item(
                "dependency",
                repo,
                issue,
                issue.at,
                issue.url,
                sentence(reason),
                key=_stall_key(report, reason.why, outlook),
            )


def _merges(report: PullReport, repo: str) -> Iterator[Item]:
    """A head that waits for a word is news again after one that waited for a deed."""
    for item in _pull(report, repo):
        yield replace(item, key=f"{report.pull.number}@{report.pull.head[:12]}{':merge' * bool(item.reply)}")


def _pull(report: PullReport, repo: str) -> Iterator[Item]:
    pull = report.pull
    shown = pull.status if pull.status and pull.status.url == report.status_url else None
    since = shown.at if shown else pull.at
    if report.awaits_person:
        # A bare `merge` covers only a head that the status has shown.
        reply = f"merge #{pull.number}" + ("" if shown else f" @{pull.head[:7]}")
        files = f"{pull.changed_files} file{'s' * (pull.changed_files != 1)}"
        text = f"`{pull.head[:7]}` is merge-ready: it closes #{report.task} and changes {files}"
        but = [sentence(reason) for reason in report.reasons if reason.why.is_unproven or reason.why in _OBJECTIONS]
        yield Item("merge", repo, pull, since, pull.url, ". ".join([text, " ".join(but)]) if but else text, reply)
    elif unreviewed := [reason for reason in report.stuck if reason.why.is_unreviewed]:
        is_bare = shown and all(reason.why is Why.NO_VERDICT for reason in report.obstacles)
        reply = f"merge #{pull.number}" + ("" if is_bare else f" @{pull.head[:7]}")
        yield Item("merge", repo, pull, since, pull.url, sentence(unreviewed[0]), reply)
    elif unapproved := [reason for reason in report.reasons if reason.why is Why.RUN_UNAPPROVED]:
        yield Item("merge", repo, pull, since, pull.url, sentence(unapproved[0]))
    elif left := [each for each in report.reasons if each.why in (Why.QUEUE_TIMED_OUT, Why.DEQUEUED)]:
        head = "" if report.task else f" @{pull.head[:7]}"
        yield Item("merge", repo, pull, since, pull.url, sentence(left[0]), f"merge #{pull.number}{head}")
    elif pull.entry:
        return
    elif report.handover:
        yield Item("merge", repo, pull, since, pull.url, " ".join(map(sentence, report.handover)))
    elif report.authorised and report.grant:
        for comment in pull.comments:
            is_ours = comment.author.endswith("[bot]") and pull.status and pull.status.is_from(comment.author)
            if is_ours and comment.record == Notice(f"handover:{report.grant.command_key}"):
                yield Item("merge", repo, pull, comment.at, comment.url, visible(comment.body))


def ungated_merge(repo: str, pull: Pull, merged: Merged) -> Item:
    text = f"the agent {code(merged.by)} merged this PR by {code(pull.author or 'ghost')}, which no gate covered."
    newest = {(check.name, check.source): check.suite for check in sorted(pull.checks, key=lambda check: check.order)}
    current = (check for check in pull.checks if check.suite == newest[check.name, check.source])
    if red := sorted({check.name for check in current if check.outcome is CheckState.FAILURE}):
        text += f" Failed on its head: {', '.join(map(code, red[:5]))}{', and more' * (len(red) > 5)}."
    return Item("ungated", repo, pull, merged.at, pull.url, f"{text} Look it over, and revert it if need be.")


def merges_unread(error: Exception) -> str:
    return f"Recent merges could not be read, so any that went round the gate are not listed. {error}"


def as_json(item: Item) -> dict[str, Any]:
    return {
        "repo": item.repo,
        "number": item.thread.number,
        "title": item.thread.title,
        "kind": item.kind,
        "since": iso_time(item.since),
        "text": as_text(item.text),
        "options": [as_text(option) for option in item.options],
        "reply": item.reply or None,
        "url": item.url,
    }


def details(item: Item, when: str = "") -> list[str]:
    """What waits, the options and the reply, as lines of plain text."""
    lines = [f"{_HEADINGS[item.kind]}{when}: {one_line(as_text(item.text), 600)}"]
    lines += [f"  {number}) {one_line(as_text(text), 400)}" for number, text in enumerate(item.options, 1)]
    otherwise = " (recommended), or answer: <text>" if item.reply.removeprefix("option ").isdecimal() else ""
    return lines + ([f"Reply: {item.reply}{otherwise}"] if item.reply else [])


def for_terminal(items: Sequence[Item], now: float, complete: bool) -> str:
    if not items:
        return "Nothing is waiting for you" + ("." if complete else " in what could be read.")
    blocks = []
    for item in items:
        lines = details(item, f", {age(now - item.since)}")
        heading = f"{item.repo}#{item.thread.number} {one_line(item.thread.title)}"
        blocks.append("\n    ".join([heading, *lines, item.url]))
    return "\n\n".join([*blocks, f"{len(items)} waiting" + ("." if complete else ", in what could be read.")])


def as_table(items: Sequence[Item]) -> str:
    """Markdown. An agent may have written a question by hand, so its words are made text again."""
    rows = ["| Where | What | Reply |", "|---|---|---|"]
    for item in items[:MOST_ROWS]:
        where = f"{link(f'#{item.thread.number}', item.url)} {inline(item.thread.title, 80)}"
        what = [f"**{_HEADINGS[item.kind]}:** {restated(item.text, 300)}"]
        what += [f"{number}) {restated(text, 120)}" for number, text in enumerate(item.options, 1)]
        rows.append(
            f"| {where}<br><sub>since {utc_time(item.since)} UTC</sub> | {'<br>'.join(what)} | {code(item.reply)} |"
        )
    more = len(items) - MOST_ROWS
    return "\n".join(rows) + (f"\n\nAnd {more} more: `supervisor inbox` lists them all." if more > 0 else "")
