"""What an agent writes: a question, a person's word passed on, and a spin-off."""

from collections.abc import Sequence

from supervisor.app.session import Session, issue_in, require_config
from supervisor.github import issues, writer
from supervisor.model.commands import Command, FourLines, NearMiss
from supervisor.model.config import DRAFT_LABEL
from supervisor.model.errors import Refused, SupervisorError
from supervisor.model.forms import Kind
from supervisor.model.reasons import Reason, Why
from supervisor.model.records import OPTIONS, Ask, Relay, Topic
from supervisor.parsing.commands import parse_comment
from supervisor.parsing.escape import one_line, redact
from supervisor.parsing.fields import parse_form, render_body
from supervisor.parsing.records import with_record
from supervisor.rules.roles import has_role, is_approver
from supervisor.wording import questions
from supervisor.wording.escape import inline
from supervisor.wording.reasons import spoken

MOST_OPTIONS = 3


def ask(
    session: Session,
    number: int,
    blocked: str,
    options: Sequence[str] = (),
    recommend: int = 1,
    evidence: Sequence[str] = (),
    controlled: bool = False,
    record: Ask | None = None,
) -> tuple[str, bool]:
    """Raise a blocker. Returns its address, and whether it is new: the same one is asked only once."""
    if not blocked.strip():
        raise SupervisorError("The question is empty. Say in one line what is in the way.")
    if controlled and options:
        raise SupervisorError("--controlled has three options of its own. Leave --option out.")
    if not controlled and not (1 <= len(options) <= MOST_OPTIONS and all(option.strip() for option in options)):
        raise SupervisorError(f"Give between one and {MOST_OPTIONS} options, each with --option.")
    snapshot = session.read(number)
    outlook = session.decide(snapshot)
    require_config(outlook)
    pull = outlook.pulls.get(number)
    report = pull if pull and pull.gated else issue_in(outlook, number)
    thread, me, language = snapshot.threads[number], outlook.repo.viewer, outlook.repo.config.language
    if not thread.open:
        raise SupervisorError(spoken(Reason(Why.CLOSED, number)))
    if not session.apply(snapshot, lambda world: has_role(world, me)):
        raise Refused(f"{me} is neither an agent nor a writer here, so its question would not count.")
    shown = tuple(inline(option, 300) for option in options) or questions.option_texts(
        OPTIONS[Topic.CONTROLLED], language
    )
    if not 1 <= recommend <= len(shown):
        raise SupervisorError(f"--recommend must be the number of an option, from 1 to {len(shown)}.")
    line = (questions.CONTROLLED[language] if controlled else "{}").format(inline(blocked, 500))
    for asked in report.questions:
        if asked.lines.blocked == line:
            return asked.comment.url, False
    lines = FourLines(line, questions.evidence(evidence or [f"#{number}"]), shown, f"option {recommend}")
    return writer.post_comment(
        session.github, number, with_record(questions.four_lines(lines), record or Ask(controlled))
    ).url, True


def say(session: Session, number: int, words: str) -> str:
    """Post a person's command under the caller's login, marked as relayed. Returns its address."""
    said = parse_comment(words.strip())
    if isinstance(said, NearMiss):
        raise SupervisorError(spoken(Reason(Why.NEAR_MISS, number, (said.verb, said.problem))))
    if not isinstance(said, Command):
        raise SupervisorError(
            f"{one_line(words, 60)!r} is not a command. Pass on the person's word, such as `publish`."
        )
    snapshot = session.read(number)
    me = snapshot.repo.viewer
    if not session.apply(snapshot, lambda world: is_approver(world, me)):
        raise Refused(
            f"{me} is not an approver, so a word from this login would not count. Ask for a reply on #{number}."
        )
    # A quote is never part of a command, so the mark cannot become part of an answer.
    body = with_record(f"{redact(words.strip())}\n\n> Relayed from the agent's chat.", Relay())
    return writer.post_comment(session.github, number, body).url


def spin_off(session: Session, title: str, goal: str, scope: Sequence[str], source: int | None) -> tuple[int, bool]:
    """Open a draft task for a bug outside Scope. Returns its number, and whether it is new."""
    title = one_line(title, 250)
    if not title:
        raise SupervisorError("The title is empty. Say what is wrong.")
    if source is not None:
        session.read(source, lambda _: ())
    body = render_body({"Goal": redact(goal.strip() or title), "Scope": "\n".join(scope)})
    body = f"Found while working on #{source}.\n\n{body}" if source else body
    for problem in parse_form(body, Kind.CODE).problems:
        raise SupervisorError(f"{problem.field}: {problem.message}.")
    drafts = issues.issues_labelled(session.github, DRAFT_LABEL, state="open")
    if same := [draft.number for draft in drafts if draft.title == title]:
        return same[-1], False
    return writer.create_issue(session.github, title, body, [Kind.CODE.value, DRAFT_LABEL]), True
