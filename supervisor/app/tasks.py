"""Opens a single task."""

from msgspec import Struct

from supervisor.app.session import Session
from supervisor.github import issues, writer
from supervisor.github.issues import ListedIssue
from supervisor.model.config import DRAFT_LABEL
from supervisor.model.errors import GitHubError, Refused, SupervisorError
from supervisor.model.forms import Form, Kind
from supervisor.model.snapshot import Issue
from supervisor.parsing.escape import one_line, redact
from supervisor.parsing.fields import parse_form, render_body
from supervisor.rules.roles import has_role
from supervisor.rules.supervision import is_kind

# The first line of a task that is opened as a draft, so that no sweep asks about it before it is attached.
_OPENED_AS_DRAFT = "<!-- supervisor-task:v1 draft -->"


class OpenedTask(Struct, frozen=True):
    number: int
    url: str
    is_new: bool
    form: Form


def open_task(session: Session, title: str, fields: dict[str, str], parent: int | None = None) -> OpenedTask:
    """Nothing is written unless every field can be read. Asking twice for the same task opens it once."""
    title = one_line(redact(title), 250)
    if not title:
        raise SupervisorError("The title is empty. Say in a few words what should change.")
    body = render_body({name: redact(text) for name, text in (fields | {"Goal": fields["Goal"] or title}).items()})
    form = parse_form(body, Kind.CODE)
    if form.problems:
        raise SupervisorError("\n".join(f"--{each.field.lower()}: {each.message}." for each in form.problems))
    if form.lacks_scope:
        raise SupervisorError("--scope is empty. Name the paths that may change, as in --scope 'src/**'.")
    snapshot = session.reader().snapshot()
    repo = snapshot.repo
    if not session.apply(snapshot, lambda world: has_role(world, repo.viewer)):
        raise Refused(f"{repo.viewer} is neither an agent nor a writer here, so its task would not be supervised.")
    plan = None if parent is None else _open_plan(session, parent)
    same = (
        issue.number
        for issue in issues.issues_labelled(session.github, Kind.CODE.value, state="open")
        if (issue.title, issue.author) == (title, repo.viewer) and parse_form(issue.body, Kind.CODE) == form
        if plan is None or _parent_of(session, issue.number) in (None, parent)
    )
    earlier = next(same, None)
    labels = [Kind.CODE.value]
    if plan:
        body, labels = f"{_OPENED_AS_DRAFT}\n\n{body}", [*labels, DRAFT_LABEL]
    number = earlier or writer.create_issue(session.github, title, body, labels)
    if plan or earlier:
        try:
            _finish(session, issues.read_issue(session.github, number), plan)
        except GitHubError as error:
            advice = f"#{number} is open, but may be a draft or have no parent. Run the same command again to finish."
            raise SupervisorError(f"{error}\n{advice}") from error
    return OpenedTask(number, f"{repo.url}/issues/{number}", earlier is None, form)


def _open_plan(session: Session, number: int) -> ListedIssue:
    snapshot = session.read(number)
    issue = snapshot.threads[number]
    is_plan = isinstance(issue, Issue) and session.apply(snapshot, lambda w: is_kind(w, issue, Kind.PLAN, Kind.STUDY))
    if not (is_plan and issue.open):
        raise SupervisorError(f"--parent: #{number} is not an open plan or study, so nothing was opened.")
    if not issues.offered_links(session.github)[0]:
        raise SupervisorError("This server has no sub-issues, so nothing was opened. Leave --parent out.")
    return issues.read_issue(session.github, number)


def _parent_of(session: Session, number: int) -> int | None:
    return session.apply(session.read(number, lambda _: ()), lambda world: world.issues[number].parent)


def _finish(session: Session, task: ListedIssue, plan: ListedIssue | None) -> None:
    """Only the `draft` label that this command put on comes off. With one account, who added it would not tell."""
    github = session.github
    if plan and task.id not in issues.sub_issues(github, plan.number):
        issues.add_sub_issue(github, plan, task)
    may_be_ours = DRAFT_LABEL in task.labels and task.body.startswith(_OPENED_AS_DRAFT)
    if may_be_ours and all(event.added for event in issues.label_events(github, task, DRAFT_LABEL)):
        writer.set_label(github, task.number, DRAFT_LABEL, False)
