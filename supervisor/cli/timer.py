"""`supervisor timer`"""

import click

from supervisor.app.session import Session
from supervisor.cli.options import repo_option
from supervisor.sweep.timer import wake_at


@click.command("timer")
@click.argument("until", type=int)
@repo_option
def command(until: int, repo: str | None) -> None:
    """Start a sweep when a turn in the merge queue runs out.

    UNTIL is the end of the turn in Unix time, as the sweep gave it. If the turn is taken before then, it starts none.
    """
    is_missed = wake_at(Session.open(repo).github, until)
    click.echo("The turn has run out. Started a sweep." if is_missed else "The line has moved on.")
