"""The list of commands, and how errors become exit codes."""

import importlib
import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from supervisor.model.errors import SupervisorError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Each is a module of this package, imported only when it is called. So help and completion take their lines from here.
SECTIONS = {
    "Get started": {
        "demo": "Watch the gates at work, with no token or network.",
        "init": "Set this repository up, or upgrade its files.",
        "doctor": "Check the set-up, and name the next step up.",
        "sandbox": "Serve a stand-in GitHub to rehearse on.",
        "uninstall": "Take out what init added.",
    },
    "Steer the work": {
        "inbox": "List what waits for you, with the reply to give.",
        "digest": "Say what merged, what was spent and what waits.",
        "status": "Show studies, plans and tasks with their budgets.",
        "explain": "Say how an issue or PR stands, and whose move it is.",
        "log": "Show who approved what, and when.",
        "task": "Open one task, which then waits for publish.",
        "plan": "Create a plan or study and its tasks from a YAML file.",
    },
    "For agents": {
        "next": "List the work that is ready.",
        "ask": "Raise a blocker on an issue.",
        "say": "Pass on a word that an approver gave in chat.",
        "spin-off": "Open a draft task for a bug outside Scope.",
        "merge": "Merge a PR if the gate allows it, or say why not.",
    },
    "Runs": {
        "run": "Launch a command within an issue's budget, and record it.",
        "runs": "List, import, sync and settle the records of runs.",
        "results": "Compare a study's arms, and check them against its spec.",
    },
    "Turns": {
        "hook": "Install the turn-end hook in an agent's host.",
        "policy": "Check an agent's work whenever its turn ends.",
        "sessions": "List the agent sessions that the hooks have seen.",
        "work": "Have an agent take a task to a merge, a gate or a blocker.",
        "note": "Write or read the notes that a task's turns are given.",
        "preset": "List or install the work loop's presets.",
    },
    "In the workflow": {
        "sweep": "Answer commands and enforce the gates.",
        "timer": "Start a sweep when a turn in the merge queue runs out.",
    },
}
COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
EPILOG = """\b
`supervisor COMMAND --help` says more.
Exit codes: 0 done, 1 error, 2 refused by a gate.
Tab completion: eval "$(_SUPERVISOR_COMPLETE=bash_source supervisor)"
"""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"supervisor.cli.{cmd_name.replace('-', '_')}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            raise click.NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name, help=line) for name, line in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)


def _show_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    """Click's own option reads an installer's metadata, which a clone that is run in place does not have."""
    if wanted and not ctx.resilient_parsing:
        from supervisor.scaffold.source import project_table

        click.echo(f"supervisor, version {project_table()['version']}")
        ctx.exit()


@click.group("supervisor", cls=Commands, epilog=EPILOG, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
def cli() -> None:
    """Gates, budgets and guarded merges for coding and research agents."""


def run(args: Sequence[str]) -> int:
    """Run one command and return its exit code. Click would exit 2 on bad usage, but 2 means a gate's refusal."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        # A console that is not UTF-8 has no budget bars, and cannot show every title.
        sys.stdout.reconfigure(errors="replace")
    try:
        code = cli.main(list(args), prog_name="supervisor", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return 1
    except click.Abort:
        return 130
    except SupervisorError as error:
        click.echo(error if error.exit_code == 2 else f"Error: {error}", err=True)
        return error.exit_code
    return code if isinstance(code, int) else 0
