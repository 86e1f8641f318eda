"""A whole export: all of its runs, or every reason why it cannot be imported."""

import re
from collections.abc import Iterable
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.errors import Unreadable
from supervisor.model.records import Step
from supervisor.parsing.encoding import decode
from supervisor.parsing.escape import plain
from supervisor.runs import identity
from supervisor.runs.sources.files import mlflow_export
from supervisor.runs.sources.files.columns import ColumnRole
from supervisor.runs.sources.files.json_forms import GAP, json_rows
from supervisor.runs.sources.files.layout import RawRow
from supervisor.runs.sources.files.rows import RowReader
from supervisor.runs.sources.files.sheet import Sheet
from supervisor.runs.sources.files.tables import Table
from supervisor.runs.sources.files.values import Hints
from supervisor.runs.sources.files.wandb_export import in_its_job, with_metrics

MOST_FAULTS = 10
_NOT_TEXT = {b"PK\x03\x04": "a workbook", b"\xd0\xcf\x11\xe0": "a workbook", b"\x1f\x8b": "compressed"}
_JSON = re.compile(GAP.pattern + r'(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')


class Export(Struct, frozen=True):
    """`runaways` are jobs that show as running long past their time limit, and count as that limit."""

    steps: list[Step]
    runaways: list[str] = []
    is_from_wandb: bool = False


def read_export(file: BinaryIO, hints: Hints) -> Export:
    """Raises Unreadable, naming the bad lines, unless every row can be read."""
    text = _text(file.read()).replace("\r\n", "\n").replace("\r", "\n")
    if _JSON.match(text, 0, 4096):
        rows = json_rows(text)
        return _collect(rows, RowReader(rows, hints, mark="."))
    return read_table([plain(line) if "\x1b" in line else line for line in text.removesuffix("\n").split("\n")], hints)


def _text(data: bytes) -> str:
    for magic, kind in _NOT_TEXT.items():
        if data.startswith(magic):
            raise Unreadable(f"It is {kind}. Save it as CSV or plain text first.")
    return decode(data)


def read_table(lines: list[str], hints: Hints) -> Export:
    if not any(line.strip() for line in lines):
        if hints.columns:
            return Export([])
        raise Unreadable("It is empty.")
    table = Table(lines, hints.columns)
    export = _collect(table, RowReader(table, hints, slurm=table.slurm, mark="" if table.separator in ";\t" else "."))
    if not table.is_from_wandb:
        return export
    return Export(with_metrics([*map(in_its_job, export.steps)], hints.metrics), is_from_wandb=True)


def _collect(lines: Iterable[RawRow], reader: RowReader) -> Export:
    steps: dict[str, Step] = {}
    repeats: dict[str, int] = {}
    faults, bad, rows = [], 0, 0
    sheet = Sheet()
    tags: dict[str, dict[str, str]] = {}
    counted: set[str] = set()
    for line in lines:
        rows += 1
        try:
            if not (step := reader.step(line)):
                continue
            layout = reader.values.layout
            if (layout.tags or step.id.startswith(identity.MLFLOW)) and ColumnRole.GPU_HOURS not in layout.roles:
                tags[step.id] = mlflow_export.tags_of(line, reader.values)
                counted |= {step.id} if layout.row(line).gpus else set()
            # A spreadsheet's `Job ID` may be no more than a label.
            if not step.id.startswith("file:") and (reader.slurm or "@" in step.id or not identity.key(step.id)):
                _add(steps, step, repeats, is_other=False)
            elif not sheet.is_total(step):
                _add(steps, step, repeats, is_other=sheet.is_new(line))
        except ValueError as error:
            bad += 1
            if bad <= MOST_FAULTS:
                faults.append(f"line {line.place}: {error}.")
    if bad > MOST_FAULTS:
        faults.append(f"{bad - MOST_FAULTS} more rows cannot be read.")
    if faults:
        raise Unreadable("\n".join(faults))
    if rows and reader.job_steps == rows:
        raise Unreadable("It holds only job steps, such as 123.batch, and none of their jobs. Export with sacct -X.")
    if lone := reader.lone_step():
        job, place = lone
        raise Unreadable(f"line {place}: it is a step of job {job}, which is not in the file. Export with sacct -X.")
    found = list(steps.values())
    return Export(mlflow_export.with_tags(found, tags, counted, reader.hints) if tags else found, reader.runaways)


def _add(steps: dict[str, Step], step: Step, repeats: dict[str, int], is_other: bool) -> None:
    """Add a step unless it repeats one, as exports that overlap do. Another run with the same id gets `~2`."""
    earlier = steps.setdefault(step.id, step)
    if earlier is step:
        return
    if not (earlier.state.final and step.state.final) and earlier.start == step.start:
        steps[step.id] = max(step, earlier, key=lambda each: (each.state.final, each.gpu_hours or 0))
    elif (is_other := is_other or identity.may_repeat(step)) or step != earlier:
        repeats[step.id] = count = repeats.get(step.id, 1) + 1
        others = (steps.get(f"{step.id}~{n}") for n in range(2, min(count, 50)))
        if is_other or not any(o and replace(o, id=step.id, aliases=step.aliases) == step for o in others):
            again = identity.repeat_of(step, count)
            steps[again.id] = again
        else:
            repeats[step.id] -= 1
