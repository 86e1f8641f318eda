"""`supervisor task`"""

import click

from supervisor.app.session import Session
from supervisor.app.tasks import open_task
from supervisor.cli.options import NUMBER, json_option, print_json, repo_option


@click.command("task")
@click.argument("title")
@click.option("--goal", default="", help="What should be true when it is done. Default: the title.")
@click.option("--scope", multiple=True, required=True, help="A path glob that the PR may change. May be repeated.")
@click.option("--acceptance", multiple=True, help="A command to pass, or a sentence for the reviewer. May be repeated.")
@click.option("--merge", type=click.Choice(["human", "agent"]), default="human", help="Who merges. Default: human.")
@click.option("--budget", default="", help='When to stop and ask, such as "2 hours, 5M tokens". Default: no limit.')
@click.option("--parent", type=NUMBER, help="The plan or study to put it under.")
@repo_option
@json_option
def command(
    title: str,
    goal: str,
    scope: tuple[str, ...],
    acceptance: tuple[str, ...],
    merge: str,
    budget: str,
    parent: int | None,
    repo: str | None,
    as_json: bool,
) -> None:
    """Open one task. It then waits for an approver's `publish`.

    \b
      supervisor task "Name the separator in the error" --scope "src/csv/**" \\
        --acceptance "pytest tests/csv" --acceptance "The message names the separator"
    """
    fields = {"Goal": goal.strip(), "Scope": "\n".join(scope), "Acceptance": "\n".join(acceptance)}
    task = open_task(Session.open(repo), title, fields | {"Merge": merge, "Budget": budget}, parent)
    form = task.form
    if as_json:
        lines = {"scope": form.scope, "commands": form.acceptance, "prose": form.for_reviewer}
        print_json({"number": task.number, "url": task.url, "created": task.is_new, **lines})
        return
    click.echo(f"{'Opened' if task.is_new else 'There is already'} #{task.number}: {task.url}")
    shown = {"May change": form.scope, "Runs": form.acceptance, "The reviewer judges": form.for_reviewer}
    for name, texts in (shown | {"Merged by": (merge,)}).items():
        for text in texts:
            click.echo(f"  {name}: {text}")
    word = f"`publish` on #{parent}" if parent else "`publish`"
    click.echo(f"Work starts once an approver says {word}. `supervisor explain {task.number}` says how it stands.")
