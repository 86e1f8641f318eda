"""`supervisor ask`"""

import os

import click

from supervisor.cli.options import NUMBER, repo_option
from supervisor.work import errands


@click.command("ask")
@click.argument("number", metavar="N", type=NUMBER)
@click.argument("question")
@click.option("--option", "options", multiple=True, help="A choice for the person. Give one to three.")
@click.option("--recommend", type=int, default=1, show_default=True, help="The number of the option you would take.")
@click.option("--evidence", multiple=True, help="A link or a short fact. May be repeated.")
@click.option("--controlled", is_flag=True, help="A Controlled setting cannot be met, and QUESTION says why.")
@repo_option
def command(
    number: int,
    question: str,
    options: tuple[str, ...],
    recommend: int,
    evidence: tuple[str, ...],
    controlled: bool,
    repo: str | None,
) -> None:
    """Raise a blocker on an issue: an ambiguity that would change the deliverable."""
    url, is_new = errands.run(errands.AskQuestion(repo, number, question, options, recommend, evidence, controlled))
    is_in_loop = os.environ.get("SUPERVISOR_TASK") == str(number)
    then = "End your turn. A later turn gets the answer." if is_in_loop else "Go on with other work: `supervisor next`."
    click.echo(f"{'Asked' if is_new else 'Already asked'}: {url}\n{then}")
