"""The ids of runs, which say where a record came from: `slurm:lab/123_4@1741944600`, `mlflow:…`, `file:…`, `run:…`."""

import re
import secrets
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from supervisor.model.records import LAUNCHED, Step

MLFLOW, UNNAMED = "mlflow:", "row-"
LAUNCH_TAG = "supervisor.run"  # on a run in MLflow: the launch that made it
MOST_NAME, _MOST_JOBS = 200, 100
_KEY = re.compile(r"(slurm|file):(?:([^/@ ]*)/)?([^@~ ]+)(?:@(\d+))?(~\d+)?")


class Key(NamedTuple):
    """An id in parts. Exports differ in their columns, so the cluster and the time may be unknown."""

    source: str
    cluster: str
    name: str
    at: int | None

    def may_be(self, other: "Key") -> bool:
        clusters_agree = self.cluster == other.cluster or not self.cluster or not other.cluster
        return self.source == other.source and self.name == other.name and clusters_agree

    @property
    def leader(self) -> "Key":
        """The job that sbatch returned: `123` for the array task `123_4` or the component `123+1`."""
        return self._replace(name=re.split(r"[_+]", self.name)[0], at=None)


def key(run_id: str) -> Key | None:
    match = _KEY.fullmatch(run_id)
    return match and Key(match[1], match[2] or "", match[3], int(match[4]) if match[4] else None)


def keys(step: Step) -> list[Key]:
    return [found for each in (step.id, *step.aliases) if (found := key(each))]


def launch_id() -> str:
    return LAUNCHED + secrets.token_hex(6)


def job_id(launch: str, job: str) -> str:
    """Of one job of a multirun."""
    return f"{launch}.{job}"


def slurm_id(cluster: str, job: str, at: float | None = None) -> str:
    """`at` is when this attempt was submitted: Slurm reuses ids, and a requeued job keeps its own."""
    return f"slurm:{_word(cluster) + '/' if cluster else ''}{_word(job)}{f'@{at:.0f}' if at else ''}"


def listed_jobs(text: str) -> list[str]:
    """The ids in `4711,4712`, by which a run names the jobs that it went through. Empty for any other text."""
    words = re.split(r"[\s,;]+", text.strip("[] ,;"))
    is_a_list = all(re.fullmatch(r"[1-9]\d*(_\d+)?", word) for word in words)
    return [slurm_id("", word) for word in dict.fromkeys(words)][:_MOST_JOBS] if is_a_list else []


def file_id(given: str, start: float | None) -> str:
    """Two files may both have a run 1, so the start is part of the id. An id that names its source stays as it is."""
    if re.fullmatch(r"[0-9a-f]{32}", given):
        return MLFLOW + given
    if re.fullmatch(r"(run|mlflow|slurm|file):\S{1,120}", given):
        return given
    return f"file:{_word(given)}{f'@{start:.0f}' if start else ''}"


def wall_clock_alias(run_id: str, start: float) -> str:
    """For a start that has no zone: the same under every TZ, which the id is not."""
    return f"{run_id.partition('@')[0]}={datetime.fromtimestamp(start):%y%m%dT%H%M%S}"


def has_time_of_day(step: Step) -> bool:
    """Whether its id holds a start that is more than a bare date, which many runs share."""
    return "@" in step.id and not any(re.search(r"=\d{6}T000000", alias) for alias in step.aliases)


def repeat_of(step: Step, count: int) -> Step:
    """Another run with the same id, such as `file:1~2`."""
    aliases = (alias for alias in step.aliases if alias.startswith("file:") and key(alias))
    run_id, *others = (f"{name.partition('~')[0]}~{count}" for name in (step.id, *aliases))
    return replace(step, id=run_id, aliases=tuple(others))


def _word(text: str) -> str:
    return text if text.isalnum() and len(text) < 100 else re.sub(r"[\s/@~]", "-", text)[-100:]


def may_repeat(step: Step) -> bool:
    """Whether two rows that are alike in every cell can still be two runs."""
    return step.id.startswith(f"file:{UNNAMED}") or ("@" not in step.id and step.error in ("REQUEUED", "PREEMPTED"))
