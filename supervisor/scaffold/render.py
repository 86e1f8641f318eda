"""The text of the files that `init` writes, from the templates."""

import json
import string
import textwrap
from collections.abc import Iterable
from importlib import resources

from msgspec import Struct

from supervisor.agents.registry import HOSTS
from supervisor.model.config import ACTIONS_LOGIN, GATE_CONTEXT, MENTION_SECRET, WORKFLOW_NAMES
from supervisor.model.forms import Kind
from supervisor.scaffold import wake_words
from supervisor.scaffold.source import ITSELF, VENDOR_DIR, ActionSource
from supervisor.scaffold.workflows import RELAY_PATH, WORKFLOW_PATH, literal
from supervisor.system.json_text import WIDTH
from supervisor.wording.notifications import NOTIFY_SECRET

FORMS_DIR = ".github/ISSUE_TEMPLATE"
PULL_TEMPLATE_PATH = ".github/pull_request_template.md"
CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"
ENVIRONMENT = "supervisor"
KEY_SECRET = "SUPERVISOR_APP_KEY"
_PERMISSIONS = {
    "contents": ("write", "merges"),
    "issues": ("write", "cards, questions and labels"),
    "pull-requests": ("write", "replies and assignments"),
    "statuses": ("write", GATE_CONTEXT),
    "checks": ("read", "required checks"),
    "actions": ("read", "the logs of failed jobs"),
}
_MLFLOW_SECRETS = [f"MLFLOW_TRACKING_{name}" for name in ("URI", "TOKEN", "USERNAME", "PASSWORD")]

_OUTSIDE_TRIGGERS = """\
# Checks that come from outside Actions.
status:
check_suite:
  types: [completed]"""
_OUTSIDE_CONDITIONS = f"""\
|| (github.event_name == 'status' && github.event.state != 'pending' && github.event.context != '{GATE_CONTEXT}'
  && (github.event.state != 'success'
    || !contains(github.event.branches.*.name, github.event.repository.default_branch)))
|| (github.event_name == 'check_suite'
  && (github.event.check_suite.conclusion == 'failure'
    || github.event.check_suite.head_branch != github.event.repository.default_branch))"""

# GitHub may give a run's `run-name`, which the worker sets, as `workflow_run.name`.
_WORKER_CONDITION = "\n".join(
    f"|| github.event.{key}.name == '{WORKFLOW_NAMES[2]}'" for key in ("workflow", "workflow_run")
)


class App(Struct, frozen=True):
    slug: str
    id: int


class Setup(Struct, frozen=True):
    """The values that the templates are filled in with."""

    source: ActionSource
    branch: str = "main"
    ci_workflows: tuple[str, ...] = ()
    outside_checks: bool = False
    app: App | None = None
    workers: bool = False
    mlflow: bool = False
    mentions: bool = False
    research_forms: bool = True


class _Template(string.Template):
    delimiter = "%%"  # `$` is the workflows' own


def template(name: str, **values: str) -> str:
    """A template, filled in. A line that holds only an empty value is left out."""
    text = resources.files(__package__).joinpath("templates", *name.split("/")).read_text("utf-8")
    for key, value in values.items():
        if not value:
            text = text.replace(f"%%{{{key}}}\n", "")
    return _Template(text).substitute(values)


def _patterns(key: str, names: Iterable[str]) -> str:
    """A trigger's filter that matches just these names. It takes one line if it fits in one."""
    quoted = [json.dumps(literal(name), ensure_ascii=False) for name in names]
    line = f"    {key}: [{', '.join(quoted)}]"
    if len(line) <= WIDTH and line.isascii():
        return line
    return "\n".join([f"    {key}:", *(f"      - {name}" for name in quoted)])


def permissions(workers: bool) -> dict[str, tuple[str, str]]:
    """Each permission that a sweep needs, with its level and its purpose."""
    return _PERMISSIONS | ({"actions": ("write", "starting workers, and the logs of failed jobs")} if workers else {})


def _access(setup: Setup) -> str:
    if setup.app is None:
        lines = (f"  {name}: {level} # {why}" for name, (level, why) in permissions(setup.workers).items())
        return "\n".join(["permissions:", *lines])
    granted = "\n  contents: read # the action's code" if setup.source.local else " {}"
    return f"environment: {ENVIRONMENT}\npermissions:{granted}"


def _action(setup: Setup) -> list[str]:
    """The steps up to the line that names the action."""
    lines = []
    if setup.source.local:
        folder = "supervisor" if setup.source == ITSELF else VENDOR_DIR
        lines += ["# The default branch's copy of the action.", f"- uses: {CHECKOUT}", "  with:"]
        lines += ["    persist-credentials: false", f"    sparse-checkout: {folder}"]
        lines.append("# `$/` would need no checkout, but Enterprise Server does not know it.")
    return [*lines, f"- uses: {setup.source.uses}" + " # zizmor: ignore[self-repository]" * setup.source.local]


def _steps(setup: Setup) -> str:
    lines = [*_action(setup), "  id: sweep"]
    if setup.app:
        lines += ["  with:", f"    app-id: {setup.app.id}", f"    app-key: ${{{{ secrets.{KEY_SECRET} }}}}"]
    secrets = [NOTIFY_SECRET, *_MLFLOW_SECRETS * setup.mlflow, *[MENTION_SECRET] * setup.mentions]
    lines += ["  env:", *(f"    {name}: ${{{{ secrets.{name} }}}}" for name in secrets)]
    return "\n".join(lines)


def own_workflows(workers: bool) -> tuple[str, ...]:
    """The supervisor's other workflows, whose end starts a sweep."""
    return WORKFLOW_NAMES[1:] if workers else WORKFLOW_NAMES[1:2]


def workflow(setup: Setup) -> str:
    return template(
        "workflow.yml",
        words=textwrap.indent(wake_words.on_supervised_threads(), " " * 22).lstrip("| "),
        words_anywhere=textwrap.indent(wake_words.on_any_issue(), " " * 10),
        workflows=_patterns("workflows", (*own_workflows(setup.workers), *setup.ci_workflows)),
        branches=_patterns("branches", [setup.branch]),
        login=f"{setup.app.slug}[bot]" if setup.app else ACTIONS_LOGIN,
        outside_triggers=textwrap.indent(_OUTSIDE_TRIGGERS, " " * 2) if setup.outside_checks else "",
        outside_conditions=textwrap.indent(_OUTSIDE_CONDITIONS, " " * 6) if setup.outside_checks else "",
        worker_condition=textwrap.indent(_WORKER_CONDITION, " " * 6) if setup.workers else "",
        access=textwrap.indent(_access(setup), " " * 4),
        timer_steps=textwrap.indent("\n".join(_action(setup)), " " * 6),
        steps=textwrap.indent(_steps(setup), " " * 6),
    )


def managed_files(setup: Setup) -> dict[str, str]:
    """The whole files that `init` keeps up to date, by path."""
    kinds = list(Kind) if setup.research_forms else [Kind.CODE, Kind.PLAN]
    return {
        WORKFLOW_PATH: workflow(setup),
        RELAY_PATH: template("relay.yml"),
        **{f"{FORMS_DIR}/{kind}.yml": template(f"forms/{kind}.yml") for kind in kinds},
        PULL_TEMPLATE_PATH: template("pull_request_template.md"),
        ".github/scripts/merge.py": template("merge.py.in"),
        **{path: text for host in HOSTS.values() if host.always_set_up for path, text in host.rule_files.items()},
    }
