"""The four lines of a question."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.commands import GRAMMAR, FourLines
from supervisor.model.forms import Kind
from supervisor.model.options import Option
from supervisor.model.outlook import Asking, Standing, Waiting, Withdrawal
from supervisor.model.reasons import Why
from supervisor.model.records import OPTIONS, Topic
from supervisor.parsing.amounts import says_unlimited, show_amount, show_amounts
from supervisor.parsing.fields import parse_form
from supervisor.parsing.records import with_record
from supervisor.wording import red_main
from supervisor.wording.bars import share
from supervisor.wording.escape import code, inline
from supervisor.wording.reasons import listing
from supervisor.wording.waits import overdue

CONTROLLED = {"en": "this comparison can't be done to spec, because {}", "zh": "这个对比按规格做不了，因为 {}"}
_OPTIONS = {
    Option.PUBLISH: "`publish`",
    Option.EDIT_FIRST: "edit it first",
    Option.CLOSE: "close it",
    Option.CONTINUE: "`continue` (raises {totals})",
    Option.NEW_TOTAL: "`continue <new total>`",
    Option.HOLD: "`hold`",
    Option.CONCLUDE: "`conclude #{number}: <what you found>`",
    Option.MORE_RUNS: "add more runs",
    Option.OTHER_APPROACH: "try a different approach",
    Option.TRY_AGAIN: "try again: I have fixed the cause",
    Option.FOLLOW_REVIEWER: "follow the reviewer and go on",
    Option.MORE_ROUNDS: "go on for as many rounds again",
    Option.START_AGAIN: "start again",
    Option.START_AGAIN_DIFFERENTLY: "start again with a different approach",
    Option.GO_ON: "go on: I have seen to it, or it needs more time",
    Option.MEND_IN_TASK: "go on: this task is to mend them",
    Option.AFTER_FIX: "I have published that task: run again once it is merged",
    Option.STOP_WORK: "stop work on this",
    Option.CHANGE_IMPLEMENTATION: "change the implementation",
    Option.RELAX_SPEC: "relax the spec (it then waits for `publish`)",
    Option.DROP_COMPARISON: "drop the comparison",
    Option.REVERT: "{undoing}",
    Option.MEND: "mend it: your `merge` lands the fix",
    Option.MERGE_ON_RED: "let agents merge on top of it",
}
_OPTIONS_ZH = {
    Option.CHANGE_IMPLEMENTATION: "修改实现",
    Option.RELAX_SPEC: "放宽规格（需重新 `publish`）",
    Option.DROP_COMPARISON: "放弃这个对比",
}
_BREACH = {"en": "a run has {got} where the study holds {wanted}", "zh": "有一次运行使用了 {got}，而规格要求 {wanted}"}
_URL = re.compile(r"https?://[\w.~:/?#%&=+,@!*'-]{1,500}", re.ASCII)


def four_lines(lines: FourLines) -> str:
    options = " ".join(f"{number}) {option}" for number, option in enumerate(lines.options, 1))
    return f"Blocked: {lines.blocked}\nEvidence: {lines.evidence}\nOptions: {options}\nRecommend: {lines.recommend}"


def link(text: str, url: str) -> str:
    """A link whose address may have come from anyone."""
    return f"[{text}]({url})" if _URL.fullmatch(url) else text


def evidence(given: Sequence[str]) -> str:
    """What an agent offers: addresses and issue numbers stay links, and the rest stays text."""
    return ", ".join(each if _URL.fullmatch(each) or re.fullmatch(r"#\d+", each) else inline(each) for each in given)


def question(asking: Asking, language: str, url: str) -> str:
    """The whole comment. `url` is the thread's."""
    return with_record(four_lines(lines_of(asking, language, url)), replace(asking.record, grammar=GRAMMAR))


def option_texts(options: Sequence[Option], language: str = "en", **values: object) -> tuple[str, ...]:
    texts = _OPTIONS | (_OPTIONS_ZH if language == "zh" else {})
    return tuple(texts[option].format(**values) for option in options)


def lines_of(asking: Asking, language: str, url: str) -> FourLines:
    topic = asking.record.topic
    totals = " and ".join(f"#{limit.number} to {show_amounts(limit.total)}" for limit in asking.record.limits)
    options = option_texts(
        OPTIONS[topic], language, number=asking.thread, totals=totals, undoing=red_main.undoing(asking)
    )
    recommend = "option 1, if you agree" if topic is Topic.PUBLISH else "option 1"
    blocked, shown = _blocked_and_evidence(asking, language, url)
    if empty := [f"#{each.issue.number}" for each in asking.waiting if each.form.lacks_scope]:
        blocked = f"the Scope of {listing(empty)} is empty, so no file may be changed; {blocked}"
        recommend = "option 2, to name the paths"
    if topic is Topic.RED_MAIN and asking.seen:
        recommend = "option 2, or `revert` the PR that the failure points to"
    return FourLines(blocked, shown, options, recommend)


def _blocked_and_evidence(asking: Asking, language: str, url: str) -> tuple[str, str]:
    links = ", ".join(link(str(number), each) for number, each in enumerate(asking.links, 1)) or f"[checks]({url})"
    match asking.record.topic:
        case Topic.PUBLISH:
            return _publish(asking)
        case Topic.BUDGET:
            return _budget(asking)
        case Topic.OVERDUE:
            return overdue(asking)
        case Topic.RED_MAIN:
            return red_main.blocked(asking), f"failures {links}"
        case Topic.CONCLUDE:
            blocked = "every sub-issue is closed, and the study needs your analysis"
            return blocked, link("results and spec check", asking.links[0])
        case Topic.FAILURE:
            kind, _, name = asking.subject.partition(":")
            what = {"check": f"the check {code(name)}", "run": "a run", "turn": "the agent's turn"}[kind]
            how = f": {code(asking.detail)}" if asking.detail else ""
            return f"{what} failed the same way three times in a row{how}", f"failures {links}"
        case Topic.VERDICTS:
            return f"#{asking.subject} got three `changes` verdicts in a row", f"verdicts {links}"
    breach = _BREACH[language].format(got=code(asking.detail), wanted=code(asking.subject))
    return CONTROLLED[language].format(breach), link("the run", asking.links[0])


def _publish(asking: Asking) -> tuple[str, str]:
    waiting = asking.waiting
    cause = next((each.tampering for each in waiting if each.tampering), None)
    if cause and cause.why is Why.REOPENED:
        blocked = f"#{cause.number} was reopened after it had ended, so it needs `publish` afresh"
    elif cause and cause.why is Why.REVERTED:
        blocked = f"#{cause.items[0]} was reverted, so #{cause.number} needs `publish` afresh"
    elif cause:
        blocked = f"a comment on #{cause.number} was tampered with or cannot be read, so this needs `publish` afresh"
    elif len(waiting) == 1:
        blocked = f"#{waiting[0].issue.number} {_change(waiting[0])} and waits for `publish`"
    elif any(each.issue.number == asking.thread for each in waiting):
        count = len(waiting) - 1
        blocked = f"#{asking.thread} and {count} sub-issue{'s' * (count > 1)} wait for `publish`"
    else:
        blocked = f"{len(waiting)} sub-issues are new or changed, and wait for `publish`"
    # Every issue is named, since `publish` covers them all. Past the first few, its terms are a click away.
    described = [_terms(each) for each in waiting[:20]] + [f"#{each.issue.number}" for each in waiting[20:]]
    return blocked, "; ".join(described)


def _change(waiting: Waiting) -> str:
    if waiting.standing is Standing.CHANGED and waiting.approved:
        return f"changed its {' and '.join(waiting.form.changed_from(waiting.approved))}"
    return "is new"


def _terms(waiting: Waiting) -> str:
    """What an approver would most regret having missed."""
    form, before, terms = waiting.form, waiting.approved, []
    if before and waiting.standing is Standing.CHANGED:
        terms.append(link(f"diff of {' and '.join(form.changed_from(before))}", waiting.card_url))
    if form.kind is Kind.CODE:
        terms.append(f"Scope {listing((code(entry, 60) for entry in form.scope), 5) or 'empty'}")
    if form.acceptance:
        terms.append(f"Acceptance runs {listing((code(line, 80) for line in form.acceptance), 4)}")
    if form.for_reviewer:
        terms.append(f"the reviewer judges {listing((f'“{inline(line, 80)}”' for line in form.for_reviewer), 4)}")
    if form.agent_merges:
        terms.append("**the agent merges**")
    if before and before.budget != form.budget:
        terms.append(f"**Budget {_budget_text(before.budget)} → {_budget_text(form.budget)}**")
    elif form.budget or form.kind is not Kind.CODE or says_unlimited(form.fields.get("Budget", "")):
        is_default = form.budget and not parse_form(waiting.issue.body, form.kind).budget
        terms.append(f"Budget {_budget_text(form.budget)}{' by default' if is_default else ''}")
    if form.kind is Kind.STUDY and form.budget.gpu_hours is not None:
        terms.append("which its runs spend with no further `publish`")
    return f"#{waiting.issue.number} ({', '.join(terms)})"


def _budget_text(budget: Amounts) -> str:
    return show_amounts(budget) if budget else "unlimited"


def _budget(asking: Asking) -> tuple[str, str]:
    spent = "; ".join(
        f"#{each.number} has used {share(each.unit, each.used, each.limit)}"
        + (f", and the rest needs about {show_amount(each.unit, each.wanted)}" if each.wanted else "")
        for each in asking.shortfalls
    )
    stopped = listing(link("the step that was stopped", url) for url in asking.links[:1])
    unlaunched = f"; not yet launched: {listing((code(line, 80) for line in asking.unlaunched), 6)}"
    return spent, stopped + (unlaunched if asking.unlaunched else "")


def withdrawn(withdrawal: Withdrawal) -> str:
    """An edit tells nobody, which suits a question that nobody needs to answer."""
    asked = withdrawal.asked
    why = "a newer request replaces it" if withdrawal.replaced else "its cause has gone"
    text = f"Withdrawn: {why}.\n\n<sub>It was: {asked.lines.blocked}</sub>"
    return with_record(text, replace(asked.record, withdrawn=True))
