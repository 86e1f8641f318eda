"""The CSV that W&B's table of runs exports, whose header does not tell config from metrics."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from supervisor.model.records import Step
from supervisor.model.relations import Relation
from supervisor.runs import identity
from supervisor.runs.outputs import as_metrics
from supervisor.runs.sources.files import cells, columns
from supervisor.runs.sources.files.columns import ColumnRole

_READ = {"name": "name", "id": "id", "state": "state", "created": "start", "end time": "end", "runtime": "seconds"}
# W&B's GPU Count is the machine's, whatever the run could see.
_UNREAD = {"notes", "user", "tags", "sweep", "agent", "group", "job type", "hostname", "description", "commit"}
_UNREAD |= {"github", "updated", "gpu count", "gpu type"}
_MEASURES = "loss|acc|accuracy|f1|auc|auroc|bleu|rouge\\w*|ppl|perplexity|error|err|score|reward|return|recall|mse|mae"
_METRIC = re.compile(
    rf".*/.*|(.*[._ -])?({_MEASURES}|rmse|wer|iou|map)([._@-]?(\d+|max|min|mean|best))?", re.IGNORECASE
)
_JOB = re.compile(r"(.*[./])?slurm[._/ -]?job[_ -]?id", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+([\s'’.,]\d+)*[.,]?|[.,]\d+)(e[-+]?\d+)?|[-+]?inf\w*", re.IGNORECASE)


def renamed(names: tuple[str, ...], lines: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """The header in our own names, or as it is if the file is not W&B's, whose runtimes are bare seconds."""
    lower = [name.lower() for name in names]
    # Without both Created and W&B's Notes and Tags, a file with a start of its own is someone's spreadsheet.
    signs = ("created" in lower) + ({"notes", "tags"} <= set(lower)) + (ColumnRole.START not in columns.roles(names))
    if signs < 2 or "runtime" not in lower or {"created", "end time"}.isdisjoint(lower):
        return names
    rows = list(lines)
    numeric = {
        name
        for at, name in enumerate(names)
        if all(cells.is_blank(text := row[at].strip()) or _NUMBER.fullmatch(text) for row in rows)
    }
    if names[lower.index("runtime")] not in numeric:
        return names
    # A setting may be called `name` too, but it comes after W&B's own column.
    own = {at: _READ.get(name, "") for at, name in enumerate(lower) if name in _READ and lower.index(name) == at}
    own |= {at: "" for at, name in enumerate(lower) if name in _UNREAD or not name[:1].strip("_")}
    own |= {at: name for at, name in enumerate(names) if at not in own and _counts_gpus(name, at, rows)}
    own |= {at: name for at, name in enumerate(names) if _says_its_kind(name, name in numeric)}
    rest = [name for at, name in enumerate(names) if at not in own]
    summary = {*filter(_METRIC.fullmatch, rest), *(_second_alphabet(rest) if "sweep" in lower else ())}
    return tuple(
        own.get(at, f"{'metrics' if name in summary and name in numeric else 'config'}.{name}")
        for at, name in enumerate(names)
    )


def _counts_gpus(name: str, at: int, rows: list[Sequence[str]]) -> bool:
    """A script's `gpu` is an index or a switch, and its `gpus` may be a list of devices, or -1 for all."""
    if name.lower() == "gpu" or ColumnRole.GPUS not in columns.roles((name,)):
        return False
    return all(cells.is_blank(text := row[at].strip()) or re.fullmatch(r"\d+(,0+|\.\d+)?", text) for row in rows)


def _says_its_kind(name: str, is_numeric: bool) -> bool:
    """As `metrics.acc` does. A sweep's `metric.goal` is a setting, and `metrics/mAP` is a metric's whole name."""
    return columns.is_extra(name) and "/" not in name and (is_numeric or not name.lower().startswith("metric"))


def with_metrics(steps: list[Step], names: Collection[str]) -> list[Step]:
    """Take these columns for metrics after all."""

    def moved(step: Step) -> Step:
        texts = {name: str(step.config[name]) for name in names if name in step.config}
        found = as_metrics({name: "NaN" if cells.is_not_finite(text) else text for name, text in texts.items()})
        config = {key: value for key, value in step.config.items() if key not in found}
        return replace(step, config=config, metrics=step.metrics | found)

    return list(map(moved, steps)) if names else steps


def in_its_job(step: Step) -> Step:
    """W&B's table has a Slurm job's id only if the script logged it. It is neither a setting nor a metric."""
    values = {name: str(value) for name, value in (step.config | step.metrics).items() if _JOB.fullmatch(name)}
    named = {tuple(identity.listed_jobs(re.sub(r"[.,]0+$", "", text))) for text in values.values()} - {()}
    if len(named) != 1:
        return step
    return replace(
        step,
        aliases=(*step.aliases, *(Relation.INSIDE.alias(step.id, job) for job in named.pop())),
        config={name: value for name, value in step.config.items() if name not in values},
        metrics={name: value for name, value in step.metrics.items() if name not in values},
    )


def _second_alphabet(names: list[str]) -> list[str]:
    """Unless its columns were moved, W&B lists the config in alphabetical order, and then the summary."""
    turns = [at + 1 for at, (first, second) in enumerate(pairwise(names)) if first.lower() > second.lower()]
    if len(turns) != 1:
        return []
    # A few columns that were moved to the front can be in order by chance.
    first, second = names[: turns[0]], names[turns[0] :]
    return second if any(map(_METRIC.fullmatch, second if len(first) > 3 else second[:1])) else []
