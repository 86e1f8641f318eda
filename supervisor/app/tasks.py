"""Opens a single task."""

from msgspec import Struct

from supervisor.app.session import Session
from supervisor.github import issues, writer
from supervisor.model.errors import Refused, SupervisorError
from supervisor.model.forms import Form, Kind
from supervisor.parsing.escape import one_line, redact
from supervisor.parsing.fields import parse_form, render_body
from supervisor.rules.roles import has_role


class OpenedTask(Struct, frozen=True):
    number: int
    url: str
    is_new: bool
    form: Form


def open_task(session: Session, title: str, fields: dict[str, str]) -> OpenedTask:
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
    for issue in issues.issues_labelled(session.github, Kind.CODE.value, state="open"):
        if (issue.title, issue.author) == (title, repo.viewer) and parse_form(issue.body, Kind.CODE) == form:
            return OpenedTask(issue.number, issue.url, False, form)
    number = writer.create_issue(session.github, title, body, [Kind.CODE.value])
    return OpenedTask(number, f"{repo.url}/issues/{number}", True, form)
