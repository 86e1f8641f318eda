"""What each column of an export means, whatever it is called."""

import re
from enum import StrEnum
from functools import lru_cache


class ColumnRole(StrEnum):
    JOB = "job"
    RAW_JOB = "raw_job"
    ID = "id"
    CLUSTER = "cluster"
    NAME = "name"
    SUBMIT = "submit"
    START = "start"
    END = "end"
    ELAPSED = "elapsed"
    SECONDS = "seconds"
    MINUTES = "minutes"
    HOURS = "hours"
    GPU_HOURS = "gpu_hours"
    GPUS = "gpus"
    TRES = "tres"
    GRES = "gres"
    ASKED = "asked"
    STATE = "state"
    EXIT = "exit"
    LIMIT = "limit"
    LIMIT_MINUTES = "limit_minutes"


_LONGER = ("trainingtime", "traintime", "totaltime", "wallclock", "wallclocktime")


def _spans(*units: str) -> str:
    spans = ("", "elapsed", "elapsedtime", "duration", "runtime", "walltime", "wall", "time", *_LONGER)
    return " ".join(span + unit for span in spans for unit in units if len(span + unit) > 1)


# Where a file has several names for one role, the first here is used.
_NAMES = {
    ColumnRole.JOB: "jobid slurmjobid",
    ColumnRole.RAW_JOB: "jobidraw",
    ColumnRole.ID: "runid runuuid id uuid",
    ColumnRole.CLUSTER: "cluster",
    ColumnRole.NAME: "command cmd jobname runname name run job experiment",
    ColumnRole.SUBMIT: "submit submittime submitted submittedat",
    ColumnRole.START: "start starttime started startedat startat startdate startutc begin",
    ColumnRole.END: "end endtime ended endedat endat enddate endutc finish finishtime finished finishedat stop",
    ColumnRole.ELAPSED: "elapsed elapsedtime duration runtime walltime " + " ".join(_LONGER),
    ColumnRole.SECONDS: "elapsedraw " + _spans("seconds", "secs", "sec", "s").replace(" times ", " "),
    ColumnRole.MINUTES: _spans("minutes", "mins", "min").replace(" min ", " "),
    ColumnRole.HOURS: _spans("hours", "hrs", "h"),
    ColumnRole.GPU_HOURS: "gpuhours gpuhrs gpuh gpuhour totalgpuhours gpuhoursused gputimeh gputimehours",
    ColumnRole.GPUS: "gpus ngpus numgpus gpucount ngpu numgpu numberofgpus noofgpus totalgpus gpusused allocgpus gpu",
    ColumnRole.TRES: "alloctres tres",
    ColumnRole.GRES: "allocgres",
    ColumnRole.ASKED: "reqtres",
    ColumnRole.STATE: "state status",
    ColumnRole.EXIT: "exitcode returncode",
    ColumnRole.LIMIT: "timelimit",
    ColumnRole.LIMIT_MINUTES: "timelimitraw",
}
_RANKED = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_EXTRA = re.compile(r"(config|params?|metrics?)[.:/](.+)", re.IGNORECASE)
_TAGS = ("tags.", "mlflow.", "supervisor.")
_SPANS = (ColumnRole.ELAPSED, ColumnRole.SECONDS, ColumnRole.MINUTES, ColumnRole.HOURS, ColumnRole.GPU_HOURS)

TIMES = (ColumnRole.SUBMIT, ColumnRole.START, ColumnRole.END)
FRACTIONS = (ColumnRole.SECONDS, ColumnRole.MINUTES, ColumnRole.HOURS, ColumnRole.GPU_HOURS)
SACCT_FORMAT = "Cluster,JobIDRaw,JobID,Submit,Start,End,ElapsedRaw,Timelimit,State,ExitCode,AllocTRES,JobName"


@lru_cache(maxsize=1024)
def _ranked(name: str) -> tuple[ColumnRole, int] | None:
    """`JobName%30` is how sacct is told a column's width."""
    return _RANKED.get(_bare(name))


def _bare(name: str) -> str:
    return re.sub(r"%-?\d+$|[\W_]", "", name.strip().lower())


def days(names: tuple[str, ...]) -> dict[ColumnRole, int]:
    """The columns with the dates for a start and an end that are only times of day."""
    roles = {
        "date": ColumnRole.START,
        "day": ColumnRole.START,
        "startdate": ColumnRole.START,
        "enddate": ColumnRole.END,
    }
    return {roles[_bare(name)]: index for index, name in enumerate(names) if _bare(name) in roles}


def roles(names: tuple[str, ...]) -> dict[ColumnRole, int]:
    """The column that has each role."""
    found = sorted((ranked[1], index, ranked[0]) for index, name in enumerate(names) if (ranked := _ranked(name)))
    return {role: index for _, index, role in reversed(found)}


def duplicates(names: tuple[str, ...]) -> list[list[int]]:
    """Each group of columns that have the same name, among the columns that are read."""
    places: dict[tuple[ColumnRole, int], list[int]] = {}
    for index, name in enumerate(names):
        if ranked := _ranked(name):
            places.setdefault(ranked, []).append(index)
    return [indexes for indexes in places.values() if len(indexes) > 1]


def extras(names: tuple[str, ...], metrics: bool) -> dict[str, int]:
    """Columns such as `params.lr`, or with `metrics` such as `metrics.loss`."""
    found = ((index, _EXTRA.fullmatch(name.strip())) for index, name in enumerate(names))
    return {match[2]: index for index, match in found if match and match[1].lower().startswith("m") == metrics}


def is_extra(name: str) -> bool:
    return bool(_EXTRA.fullmatch(name))


def tags(names: tuple[str, ...]) -> dict[str, int]:
    """The columns such as `tags.gpus` of an export from MLflow, in lower case and with no spaces.

    MLflow's web page leaves `tags.` out, and then only MLflow's own tags and ours can be told from params.
    """
    plain = ("".join(name.lower().split()) for name in names)
    return {name.removeprefix("tags."): index for index, name in enumerate(plain) if name.startswith(_TAGS)}


def give_length(found: dict[ColumnRole, int]) -> bool:
    """Whether these columns say how long a run took, or how many GPU hours."""
    return any(role in found for role in _SPANS) or (ColumnRole.START in found and ColumnRole.END in found)
