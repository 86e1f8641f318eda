"""`supervisor merge`"""

import click

from supervisor.app.merging import merge
from supervisor.app.notes import note_refused_merge
from supervisor.app.session import Session
from supervisor.cli.options import NUMBER, json_option, print_json, repo_option
from supervisor.model.errors import GitHubError, Refused
from supervisor.model.reasons import Why
from supervisor.wording import reasons as wording


@click.command("merge")
@click.argument("number", metavar="PR", type=NUMBER)
@click.option(
    "--wait",
    type=click.FloatRange(0),
    default=90,
    show_default=True,
    help="Seconds to wait for a required gate status, and in the queue.",
)
@repo_option
@json_option
def command(number: int, wait: float, repo: str | None, as_json: bool) -> int:
    """Merge a PR if gate 02 allows it, or give every reason why not."""
    news = f"Updated the branch of #{number} with the default branch. Pull it before you push to it again."
    session = Session.open(repo)
    report, reasons = merge(session, number, wait, lambda: click.echo(news, err=as_json))
    if [reason.why for reason in reasons] == [Why.GITHUB_REFUSED]:
        try:
            note_refused_merge(session, reasons[0], report.pull.head)
        except GitHubError as error:
            click.echo(f"The refusal could not be noted on #{number}, so tell an approver. {error}", err=True)
    queued = [reason.why for reason in reasons] == [Why.IN_QUEUE]
    if as_json:
        why = [wording.as_json(reason) for reason in reasons]
        print_json(
            {"number": number, "merged": not reasons, "queued": queued, "head": report.pull.head, "reasons": why}
        )
        return Refused.exit_code if reasons and not queued else 0
    if queued:
        click.echo(f"{wording.spoken(reasons[0])} GitHub merges it once its merge group has passed.")
        return 0
    if reasons:
        raise Refused(wording.refusal(f"#{number} was not merged:", reasons))
    if report.pull.merged:
        click.echo(f"#{number} is merged already.")
    else:
        click.echo(
            f"Merged #{number} at {report.pull.head[:7]}" + (f", and #{report.task} is closed." if report.task else ".")
        )
    return 0
