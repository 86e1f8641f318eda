"""`supervisor runs`. Each command loads GitHub's client for itself, because a dry run has no use for it."""

import io
import os
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import BinaryIO

import click
from msgspec.structs import replace

from supervisor.cli import amending
from supervisor.cli.options import NUMBER, json_option, print_json, print_text, repo_option
from supervisor.cli.run_options import gpu_count, tell
from supervisor.model.errors import Unreadable
from supervisor.model.records import State, Step
from supervisor.parsing.amounts import parse_duration
from supervisor.runs import family, listing
from supervisor.runs import messages as wording
from supervisor.runs.sources.files.read import Export, read_export
from supervisor.runs.sources.files.values import Hints

PREVIEW = 20
issue_option = click.option("--issue", type=NUMBER, required=True)


@click.group("runs", commands=[amending.exclude, amending.amend, amending.reuse])
def command() -> None:
    """List, import, sync, settle and amend the records of runs."""


@command.command("list")
@issue_option
@repo_option
@json_option
def list_runs(issue: int, repo: str | None, as_json: bool) -> None:
    """The runs of an issue and its sub-issues, and their GPU hours."""
    from supervisor.app.session import Session, issue_in
    from supervisor.runs import unsent

    session = Session.open(repo)
    for note in unsent.send_waiting(session):
        tell(note)
    outlook = session.look(issue)
    report, now = issue_in(outlook, issue), session.github.now()
    runs = list(family.runs_of(family.subtree(outlook, issue)))
    hours, unknown = listing.total((step for _, step in runs), now)
    lost = (report.use.total.gpu_hours or 0) - listing.total(step for _, step in runs)[0]
    lost = lost if lost > 1e-6 else 0
    if as_json:
        _print_pieces(listing.json_lines(runs, hours + lost, unknown, now))
        return
    _print_table([step for _, step in runs], now)
    print_text(wording.total_text(len(runs), hours + lost, unknown))
    if lost:
        print_text(wording.no_longer_recorded(lost))


def _print_pieces(pieces: Iterator[str]) -> None:
    while text := "".join(islice(pieces, 1000)):
        sys.stdout.write(text)


def _print_table(steps: Sequence[Step], now: float | None = None) -> None:
    if steps:
        print_text(wording.run_table([(step, listing.hours_of(step, now)) for step in steps]))


@command.command("import")
@click.option("--issue", type=NUMBER, help="Needed, except with --dry-run.")
@click.option("--columns", metavar="A,B,C", default="", help="For a file with no header, as given to sacct -o.")
@click.option("--gpus", type=float, metavar="K", callback=gpu_count, help="For rows that give no GPU count.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2025.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="How to read 1.250.")
@click.option("--metrics", metavar="A,B", default="", help="More columns of a W&B export that are metrics.")
@click.option("--dry-run", is_flag=True, help="Only read the file. This needs no GitHub.")
@repo_option
@json_option
@click.argument("file", type=click.File("rb"))
def import_runs(
    issue: int | None,
    columns: str,
    gpus: float | None,
    dates: str | None,
    decimal: str | None,
    metrics: str,
    dry_run: bool,
    repo: str | None,
    as_json: bool,
    file: BinaryIO,
) -> None:
    """Record the runs in FILE: sacct's output, CSV or JSON Lines. `-` is standard input.

    Importing twice changes nothing, and a file with a bad row is not imported at all.
    """
    if issue is None and not dry_run:
        raise click.UsageError("Give --issue, or --dry-run to only read the file.")
    names, wanted = (tuple(map(str.strip, text.split(","))) if text else () for text in (columns, metrics))
    mark = {"point": ".", "comma": ",", None: ""}[decimal]
    export = _read(file, Hints(names, gpus, dates or "", mark, metrics=wanted))
    hours, unknown = listing.total(export.steps)
    if export.runaways:
        tell(wording.runaways(export.runaways))
    outcome = "Nothing was recorded, because this is a dry run."
    if issue is not None and not dry_run:
        from supervisor.app.session import Session
        from supervisor.runs.importing import record_export

        outcome = record_export(Session.open(repo), issue, export, tell)
    elif unknown:
        tell(wording.no_gpu_count(unknown))
    if as_json:
        _print_pieces(listing.json_lines(((issue, step) for step in export.steps), hours, unknown, None))
        return
    if dry_run:
        _print_table(export.steps[:PREVIEW])
    print_text(f"Read {wording.total_text(len(export.steps), hours, unknown)} {outcome}")


def _read(file: BinaryIO, hints: Hints) -> Export:
    is_on_disk = file.seekable() and os.path.isfile(name := getattr(file, "name", ""))
    saved = os.path.getmtime(name) if is_on_disk else time.time()
    try:
        return read_export(file if is_on_disk else io.BytesIO(file.read()), replace(hints, saved=saved))
    except Unreadable as error:
        raise Unreadable(f"Nothing was imported from {name if is_on_disk else 'standard input'}:\n{error}") from None


@command.command("sync")
@click.option("--issue", type=NUMBER, help="Only this issue and its sub-issues.")
@repo_option
@json_option
def sync_runs(issue: int | None, repo: str | None, as_json: bool) -> int:
    """Send records that wait on disk, and record what each source of runs has.

    It exits 1 if a source gave no answer.
    """
    from supervisor.app.session import Session
    from supervisor.runs.sync import sync

    synced = sync(Session.open(repo), issue)
    for note in synced.notes:
        tell(note)
    if as_json:
        recorded = [{"issue": each.issue, "id": each.step.id, "state": each.step.state} for each in synced.changes]
        print_json({"recorded": recorded, "unknown": synced.unknown})
    elif synced.changes or not synced.unknown:
        print_text(wording.recorded([change.issue for change in synced.changes]))
    for error in synced.unknown:
        click.echo(f"Error: {error}", err=True)
    return 1 if synced.unknown else 0


@command.command("settle")
@issue_option
@click.option("--elapsed", metavar="TIME", help="How long it ran. Default, for a stale run: until it was last seen.")
@click.option("--state", type=click.Choice(["cancelled", "failed", "succeeded"]), help="Default: cancelled.")
@click.option("--gpus", type=float, metavar="K", callback=gpu_count, help="Its GPU count, where that is unknown.")
@repo_option
@click.argument("run")
def settle_run(
    issue: int, elapsed: str | None, state: str | None, gpus: float | None, repo: str | None, run: str
) -> None:
    """Finish the record of a RUN whose machine is gone, or state its GPU count."""
    from supervisor.app.session import Session
    from supervisor.runs.recording import settle_by_hand

    seconds = None if elapsed is None else 0 if elapsed.strip() == "0" else parse_duration(elapsed)
    step = settle_by_hand(Session.open(repo), issue, run, State(state) if state else None, gpus, seconds)
    print_text(wording.ended(issue, step))
