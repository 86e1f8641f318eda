"""MLflow's stores that need no server: a SQLite database, and a folder such as `mlruns`. Both are only read."""

import json
import math
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from supervisor.runs.sources.mlflow_api import Data, Info, Metric, MlflowRun, MlflowUnknown, Pair
from supervisor.runs.trackers.data_files import load

_STATUSES = {1: "RUNNING", 2: "SCHEDULED", 3: "FINISHED", 4: "FAILED", 5: "KILLED"}
_TAGGED = "run_uuid IN (SELECT run_uuid FROM tags WHERE key = :tag AND value != '' AND :value IN ('', value))"
_WANTED = f"{_TAGGED} OR run_uuid IN (SELECT value FROM json_each(:ids))"
_TABLES = (
    "run_uuid, status, ifnull(name, ''), ifnull(start_time, 0), ifnull(end_time, 0), lifecycle_stage FROM runs",
    "run_uuid, key, value, timestamp, is_nan FROM latest_metrics",
    "run_uuid, key, ifnull(value, '') FROM params",
    "run_uuid, key, ifnull(value, '') FROM tags",
)


def is_local(uri: str) -> bool:
    return urlsplit(uri).scheme in ("sqlite", "file", "") and uri != "databricks"


def fetch(uri: str, wanted: Sequence[str], tags: Sequence[str], warn: Callable[[str], None] | None) -> list[MlflowRun]:
    """The runs with one of these tags, in the `wanted` experiments or in all. With `warn`, neither has to exist yet."""
    is_database = uri.startswith("sqlite:")
    parts = urlsplit(uri)
    path = Path(parts.path[1:] if is_database else unquote(parts.path) if parts.scheme else uri)
    try:
        experiments = (_database if is_database else _folder)(path, tags) if path.exists() else None
    except (OSError, ValueError, AttributeError) as error:
        raise MlflowUnknown(f"MLflow's store cannot be read: {error}") from None
    missing = set(wanted) - {name for names, _ in experiments or () for name in names}
    if experiments is None or missing:
        lack = "does not exist here" if experiments is None else f"has no experiment {', '.join(sorted(missing))}"
        if warn is None:
            raise MlflowUnknown(f"MLflow's store {path.absolute()} {lack}.")
        warn(f"MLflow's store {path.absolute()} {lack}.")
    return [run for names, runs in experiments or () if not wanted or names & set(wanted) for run in runs]


def _query(path: Path, *queries: tuple[str, Any]) -> list[list[Any]]:
    """Every query sees the same moment. In a database that is not MLflow's, each finds nothing."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=30)) as database:
            database.execute("BEGIN")
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'latest_metrics'").fetchone():
                return [[] for _ in queries]
            return [database.execute(*query).fetchall() for query in queries]
    except sqlite3.Error as error:
        raise ValueError(f"{path}: {error}") from None


def in_database(path: Path, tag: str, value: str = "", ids: Sequence[str] = ()) -> list[MlflowRun]:
    """The runs that have this tag, with this value if one is given, and those with these `ids`."""
    wanted = {"tag": tag, "value": value, "ids": json.dumps(ids)}
    infos, metrics, params, tags = _query(path, *((f"SELECT {each} WHERE {_WANTED}", wanted) for each in _TABLES))
    runs = {row[0]: MlflowRun(Info(*row)) for row in sorted(infos, key=lambda row: row[3])}
    for run_id, key, number, timestamp, is_nan in metrics:
        runs[run_id].data.metrics.append(_stored(key, number, timestamp, is_nan))
    for run_id, key, text in params:
        runs[run_id].data.params.append(Pair(key, text))
    for run_id, key, text in tags:
        runs[run_id].data.tags.append(Pair(key, text))
    return list(runs.values())


def _stored(key: str, number: float, timestamp: int | None, is_nan: bool) -> Metric:
    """MLflow stores an infinity as the largest number that there is."""
    return Metric(key, "NaN" if is_nan or abs(number) > 1e308 else number, timestamp or 0)


def latest_between(place: Path, run_id: str, key: str, start: float, end: float) -> Metric | None:
    """Of the values that were logged between two times, in milliseconds. `place` is a database or the run's folder."""
    if place.is_dir():
        return _latest(key, (place / "metrics" / key).read_text(errors="replace"), start, end)
    query = (
        "SELECT key, value, timestamp, is_nan FROM metrics WHERE run_uuid = ? AND key = ? "
        "AND timestamp BETWEEN ? AND ? ORDER BY step DESC, timestamp DESC, value DESC LIMIT 1"
    )
    return next((_stored(*row) for row in _query(place, (query, (run_id, key, start, end)))[0]), None)


def _database(path: Path, tags: Sequence[str]) -> list[tuple[set[str], list[MlflowRun]]]:
    """The id and name of each experiment, with its tagged runs."""
    runs = {run.info.run_id: run for tag in tags for run in in_database(path, tag)}
    experiments, homes = _query(
        path, ("SELECT experiment_id, name FROM experiments", ()), ("SELECT run_uuid, experiment_id FROM runs", ())
    )
    if not experiments:
        raise ValueError(f"{path} is not a database of MLflow's")
    home_of = dict(homes)
    return [({str(key), name}, [runs[run] for run in runs if home_of.get(run) == key]) for key, name in experiments]


def _folder(root: Path, tags: Sequence[str]) -> list[tuple[set[str], list[MlflowRun]]]:
    """As for a database. Deleted experiments are in `.trash`."""
    found = []
    for meta in (*root.glob("*/meta.yaml"), *root.glob(".trash/*/meta.yaml")):
        folders = sorted({path.parents[1] for tag in tags for path in meta.parent.glob(f"*/tags/{tag}")})
        found.append(({meta.parent.name, str(load(meta).get("name"))}, [*filter(None, map(in_folder, folders))]))
    return found


def in_folder(folder: Path) -> MlflowRun | None:
    """None for a folder that holds no run, such as a model's."""
    meta = {key: value for key, value in load(folder / "meta.yaml").items() if value is not None}
    if "run_id" not in meta or meta.get("status") not in _STATUSES:
        return None
    info = msgspec.convert(meta | {"run_id": folder.name, "status": _STATUSES[meta["status"]]}, Info)
    params, tags = ([Pair(*each) for each in _texts(folder / name).items()] for name in ("params", "tags"))
    metrics = [metric for key, text in _texts(folder / "metrics").items() if (metric := _latest(key, text))]
    return MlflowRun(info, Data(metrics, params, tags))


def _texts(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text(errors="replace") for path in files}


def _latest(key: str, history: str, start: float = -math.inf, end: float = math.inf) -> Metric | None:
    """Each line is a time, a value and a step. MLflow shows the value of the highest step."""
    lines = ([*line.split(), "0"] for line in history.splitlines() if " " in line)
    logged = ((int(line[2]), int(line[0]), float(line[1])) for line in lines if start <= int(line[0]) <= end)
    return Metric(key, last[2], last[1]) if (last := max(logged, default=None)) else None
