"""`supervisor sweep`"""

import os
from pathlib import Path

import click

from supervisor.app.inbox import ungated_merges
from supervisor.app.session import Session
from supervisor.cli.options import json_option, print_json, print_text, repo_option
from supervisor.cli.progress import progress
from supervisor.github.events import read_trigger
from supervisor.model.errors import SupervisorError
from supervisor.parsing.escape import plain
from supervisor.runs.sync import sync_for_sweep
from supervisor.sweep import timer
from supervisor.sweep.dispatch import dispatch
from supervisor.sweep.effects import Effect, describe
from supervisor.sweep.notify import notify
from supervisor.sweep.repository import SweepResult, sweep
from supervisor.wording.inbox import merges_unread
from supervisor.wording.notifications import NOTIFY_SECRET
from supervisor.wording.summary import job_summary


def _log_line(text: str) -> str:
    """The Actions runner obeys `::` at the start of a line, and `##[` anywhere in it."""
    return " ".join(plain(text).split("\n")).replace("##[", "## [")


def _summary(session: Session, result: SweepResult, done: list[tuple[int, str]], dry_run: bool) -> str:
    merges, errors = [], [*result.errors, *result.warnings]
    try:
        merges = ungated_merges(session, result.outlook) if result.whole else []
    except SupervisorError as error:
        errors = [*errors, merges_unread(error)]
    return job_summary(done, errors, result.outlook, dry_run, result.whole, merges)


@click.command("sweep")
@click.option("--dry-run", is_flag=True, help="Say what would be written, and write nothing.")
@repo_option
@json_option
def command(dry_run: bool, repo: str | None, as_json: bool) -> int:
    """Answer commands and enforce the gates.

    With GITHUB_EVENT_PATH set, it reads that event's issue or PR and what changed lately. Otherwise it reads all.
    """
    event = os.environ.get("GITHUB_EVENT_PATH")
    trigger = read_trigger(Path(event)) if event else None
    session = Session.open(repo)
    if trigger is None and not dry_run:
        for warning in sync_for_sweep(session):
            click.echo(f"Warning: {plain(warning)}", err=True)

    with progress("Sweeping", session.github) as say:

        def tell(effect: Effect) -> None:
            if not as_json:
                say(_log_line(f"#{effect.number}: {'would ' * dry_run}{describe(effect)}"))

        result = sweep(session, trigger, dry_run, tell)
    done = [(effect.number, describe(effect)) for effect in result.effects]
    if not dry_run:
        # Both write to cards. Dispatch comes last, since it may read them again and leave `result` out of date.
        for what, numbers in (
            ("send a notification", notify(session, result, os.environ.get(NOTIFY_SECRET, ""))),
            ("start a worker", dispatch(session, result, Path(event) if event and trigger else None)),
        ):
            for number in numbers:
                done.append((number, what))
                if not as_json:
                    print_text(f"#{number}: {what}")
        if (outputs := os.environ.get("GITHUB_OUTPUT")) and (until := timer.turn_to_time(result, session.github.now())):
            with open(outputs, "a", encoding="utf-8") as file:
                file.write(f"{timer.OUTPUT}={until}\n")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(_summary(session, result, done, dry_run))
    if as_json:
        effects = [{"number": number, "text": text} for number, text in done]
        print_json({"dry_run": dry_run, "effects": effects, "errors": result.errors})
    elif not done and not result.errors:
        print_text("Nothing to change.")
    for warning in result.warnings:
        click.echo(_log_line(f"Warning: {warning}"), err=True)
    for error in result.errors:
        click.echo(_log_line(f"Error: {error}"), err=True)
    return 1 if result.errors else 0
