"""Decisions, refusals and notices."""

from supervisor.model.commands import Verb
from supervisor.model.outlook import Announcement, News, Reply
from supervisor.model.reasons import Reason, Shortfall, Why, whose_move
from supervisor.model.records import Approvals, Decision, MergeGrant, Refusal
from supervisor.parsing.amounts import show_amount, show_amounts
from supervisor.parsing.records import visible, with_record
from supervisor.wording.escape import code, quote
from supervisor.wording.fitting import fitted
from supervisor.wording.questions import link
from supervisor.wording.reasons import MOVES, bullets, listing, sentence
from supervisor.wording.red_main import revert_headline
from supervisor.wording.results.comment import results_markdown
from supervisor.wording.terminal import iso_time, restated

# The fault is in the comment, so there is nobody else's move to name.
_ABOUT_THE_WORD = {
    Why.NOT_APPROVER,
    Why.NEAR_MISS,
    Why.EDITED,
    Why.VIA_APP,
    Why.AMBIGUOUS,
    Why.WRONG_PLACE,
    Why.BEFORE_UPGRADE,
}
_LABEL_HINT = (
    "Hint: this has the label `needs-decision`, but no question that the supervisor can read, so no work is stopped. "
    "Ask with `supervisor ask`, or in a comment whose lines start with `Blocked:`, `Evidence:`, `Options:` and "
    "`Recommend:`. If there is no question, take the label off."
)
_FIELDS_HINT = (
    "Hint: this has the label `code`, but no fields, so it is not supervised and no agent will take it. To make it a "
    "task, edit it to hold these lines:\n\n```text\nGoal: <what should be true when it is done>\n"
    "Scope: <the paths that may change, such as src/**>\n```"
)
_UNPROVEN = {
    Why.CHECK_SKIPPED: "were skipped or neutral",
    Why.CHECK_NOT_STARTED: "never started",
    Why.CHECK_UNSIGNED: "an unknown account set",
}


def reply(answer: Reply) -> str:
    record = answer.record
    if isinstance(record, Approvals):
        text = f"The approved text of {listing(f'#{each.number}' for each in record.published)}, for the next Decision."
        return with_record(text, record)
    if isinstance(record, Refusal):
        return fitted(([_refusal(answer, record, most)] for most in (30, 3)), record)
    parts = _decision(answer, record)
    return fitted((parts[:count] for count in range(len(parts), 0, -1)), record)


def _refusal(answer: Reply, record: Refusal, most: int) -> str:
    whys = {reason.why for reason in answer.reasons}
    if whys == {Why.NEAR_MISS}:
        return f"Hint: {sentence(answer.reasons[0])}"
    if whys == {Why.NO_ANSWER}:
        replies = " ".join(dict.fromkeys(map(sentence, answer.reasons[:most])))
        return f"Hint: that decided nothing. {replies} Write it as plain text, in a comment of its own."
    opening = f"Refused: {link(f'`{record.choice}`', answer.command_url)} had no effect."
    if whys <= _ABOUT_THE_WORD:
        return f"{opening} {' '.join(map(sentence, answer.reasons))}"
    text = f"{opening} It is {MOVES[whose_move(answer.reasons)]}.\n\n{bullets(answer.reasons, most)}"
    named = listing(f"`merge #{number} @{head[:7]}`" for number, head in answer.heads)
    if named and Why.CONFIG_BROKEN in whys:
        text += f"\n\nTo name the head, reply {named}."
    elif named:
        text += f"\n\nNaming the head, as in {named}, overrides verdicts, Scope and a missing task."
    return text


def headline(decision: Decision) -> str:
    """`<choice> — <reason>`, on one line."""
    who = code(decision.by) + (" (relayed from the agent's chat)" if decision.relayed else "")
    target, choice = f"#{decision.target}", decision.choice
    match decision.choice:
        case Verb.PUBLISH:
            more = " and more" * bool(decision.parts)
            did = f"approved {listing((f'#{each.number}' for each in decision.published), 20)}{more}"
            budget = next((each.budget for each in decision.published if each.number == decision.target), None)
            whose = f" for {target}" if decision.published[1:] or decision.parts else ""
            did += f", with a Budget of {show_amounts(budget)}{whose}" if budget else ""
        case Verb.MERGE:
            did = f"approved {listing(map(_approved_head, decision.merges))}"
        case Verb.CONTINUE:
            did = f"set the limit of {' and '.join(f'#{x.number} to {show_amounts(x.total)}' for x in decision.limits)}"
        case Verb.OPTION:
            number, _, option = decision.text.partition(") ")
            choice, did = f"option {number}", f"chose “{restated(option)}” for {target}"
            did += ", which holds it until `release`" * decision.holds
        case Verb.ANSWER:
            did = (
                f"answered on {target}" if decision.text else "took the label off, which leaves the choice to the agent"
            )
        case Verb.CONCLUDE:
            did = f"concluded {target}"
        case Verb.CHANGES:
            did = f"asked for changes to {target}, and must see it again before it merges"
        case Verb.HOLD:
            did = f"put {target} on hold: nothing under it starts or merges until `release`"
        case Verb.RELEASE:
            did = f"lifted the hold on {target}"
        case Verb.REVERT:
            did = revert_headline(decision)
        case Verb.ACK:
            did = f"acknowledged the work shown on {target}"
        case _:
            did = f"said so for {target}"
    return f"{choice} — {who} {did}."


def _approved_head(grant: MergeGrant) -> str:
    carried = f" (carried over to `{grant.carried_to[:7]}`, which only brings in the default branch)"
    return f"#{grant.pull} at `{grant.head[:7]}`{carried if grant.carried_to else ''}"


def with_new_headline(comment: str, decision: Decision) -> str:
    """A Decision's comment, with its first paragraph and its record written again."""
    rest = visible(comment).replace("\r\n", "\n").split("\n\n")[1:]
    parts = [f"Decision: {headline(decision)}", *rest]
    return fitted((parts[:count] for count in range(len(parts), 0, -1)), decision)


def _decision(answer: Reply, decision: Decision) -> list[str]:
    parts = [f"Decision: {headline(decision)}"]
    if decision.text and decision.choice != Verb.OPTION:
        parts.append(quote(decision.text))
    own = [each for each in answer.overrode if each.why is Why.AWAITS_OBJECTOR and each.items == (decision.by,)]
    if overrode := [
        each
        for each in answer.overrode
        if each.why is not Why.NO_VERDICT and not each.why.is_unproven and each not in own
    ]:
        parts.append(f"It overrode:\n{bullets(overrode)}")
    for reason in (reason for reason in answer.overrode if reason.why.is_unproven):
        names = listing(code(name, 120) for name in reason.items)
        parts.append(f"It accepts checks on #{reason.number} that {_UNPROVEN[reason.why]}: {names}.")
    if own or any(reason.why is Why.NO_VERDICT for reason in answer.overrode):
        parts.append("It stands in for the verdict.")
    if decision.choice == Verb.CONTINUE:
        parts += [_nothing_left(reason.shortfall) for reason in answer.reasons if reason.shortfall]
    elif decision.choice == Verb.HOLD:
        parts += map(_hold_on_closed, answer.reasons)
    elif answer.reasons:
        parts.append(f"{'Still in the way' if decision.merges else 'Left out'}:\n{bullets(answer.reasons)}")
    return parts


def _hold_on_closed(reason: Reason) -> str:
    n = f"#{reason.number}"
    if reason.why is Why.HELD:
        return f"{n} is closed, so the hold passes to #{reason.see}."
    return f"{n} is already merged, so this can stop only a revert that is under way. `revert {n}` undoes a merge."


def _nothing_left(short: Shortfall) -> str:
    used = show_amount(short.unit, short.used)
    return f"That leaves nothing, because #{short.number} has used {used} already. More work needs a higher total."


def _mention(news: Announcement, reasons: str) -> str:
    reviews = "".join(f" See {link('this review', url)}." for url in news.links[-5:])
    return f"{news.mention} {reasons}{reviews} Please fix that, and push to this branch."


def _voided(news: Announcement) -> str:
    """A plain `merge` is refused while the newest verdict is about an older head, and on a PR with no task."""
    causes = [each for each in news.reasons if each.why not in (Why.STALE_VERDICT, Why.NO_TASK)]
    named = [f"`merge #{each.number} @{each.items[0][:7]}`" for each in news.reasons if each.why is Why.NO_TASK]
    when = (
        "you have looked" if named or len(causes) == len(news.reasons) else "it has a new verdict and you have looked"
    )
    word = named[0] if named else "`merge` again"
    return f"The approval to merge is void. {' '.join(map(sentence, causes))} Say {word} when {when}."


def announcement(news: Announcement, tried_again: float = 0) -> str:
    again = f" It was last tried at {iso_time(tried_again)}." if tried_again else ""
    reasons = " ".join(map(sentence, news.reasons))
    results = results_markdown(news.results) if news.results else ""
    texts = {
        News.VOIDED: _voided(news),
        News.HANDED_OVER: f"The merge is approved, but the supervisor cannot make it. {reasons}{again}",
        News.EJECTED: reasons,
        News.UPDATE: reasons,
        News.TAMPERED: f"The card is restored. {reasons}",
        News.REOPENED: f"Reopened: {reasons}",
        News.RUNS_DONE: f"All Runs have succeeded, so this closes.\n\n{results}",
        News.RESULTS: results,
        News.MENTION: _mention(news, reasons),
        News.ANSWERED: f"{news.mention} Your question has an answer below it. Please go on. {' '.join(news.links)}",
        News.NO_PRICE: f"No turn starts. {reasons}",
        News.LABEL_HINT: _LABEL_HINT,
        News.FIELDS_HINT: _FIELDS_HINT,
    }
    return with_record(texts[news.news], news.record)
