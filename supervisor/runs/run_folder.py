"""Getting a run's folder ready, and pointing the command and its tools at it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from supervisor.model.errors import SupervisorError
from supervisor.model.forms import Form
from supervisor.model.run_config import RunsConfig
from supervisor.parsing.run_settings import commands
from supervisor.runs import notes, outputs, probe
from supervisor.runs.trackers.data_files import MOST_FILE_BYTES
from supervisor.runs.trackers.stated import checksum, is_pattern, moves, places, typed_settings
from supervisor.system.git import Worktree

LOG, PATCH, JOB_PATCH = "output.log", "dirty.patch", "at-start.patch"
MOST_UNTRACKED_BYTES = 5 << 20


def prepare(folder: Path, command: str, wanted: RunsConfig, dirty: bool, study: Form | None = None) -> list[str]:
    """Returns a warning for what could not be kept. The run is admitted by now, so nothing here stops it."""
    try:
        _save_plan(folder, command, wanted, study)
        if dirty:
            _save_patch(folder / PATCH)
    except (OSError, SupervisorError) as error:
        return [f"The run's folder is incomplete: {str(error).rstrip('.')}."]
    return []


def _save_plan(folder: Path, command: str, wanted: RunsConfig, study: Form | None) -> None:
    (own := folder / notes.FOLDER).mkdir()
    if wanted.discover:
        shutil.copyfile(probe.__file__, own / "sitecustomize.py")
    cwd, settings = Path.cwd(), typed_settings(command)
    bases = [cwd, *moves(command, cwd)]
    meant = {
        text: [path for path in places(text, bases, folder, settings) if not is_pattern(path)]
        for text in (*wanted.config, *wanted.metrics)
    }
    doubts = {text: doubt for text in wanted.config if (doubt := _doubt(text, meant[text]))}
    config = [path for text in wanted.config if text not in doubts for path in meant[text]]
    metrics = [path for text in wanted.metrics for path in meant[text]]
    inputs = {
        str(path): str(shutil.copyfile(path, own / f"{number}-{path.name}"))
        for number, path in enumerate(config)
        if path.is_file()
    }
    paths = (*config, *metrics, *_paths_on(command, bases))
    named = tuple(str(path) for path in paths if not cwd.is_relative_to(path))
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    database = uri.removeprefix("sqlite:///").partition("?")[0] if uri.startswith("sqlite:") else "mlflow.db"
    plan = notes.Plan(str(cwd), command, wanted.metrics, wanted.config, wanted.discover, database, named, inputs)
    plan = replace(plan, moves=tuple(map(str, bases[1:])), earlier=_earlier(metrics), doubts=tuple(doubts.values()))
    if study:
        plan = replace(plan, controlled=study.controlled, declared=tuple(outputs.declared_keys(study, study)))
    notes.save_plan(folder, plan)


def _doubt(text: str, paths: list[Path]) -> str:
    files = [path for path in paths if path.is_file()]
    if len(files) < 2 or len({path.read_bytes() for path in files}) < 2:
        return ""
    return f"{text} could be {' or '.join(map(str, files))}, which differ. Give a path that fits only one."


def _earlier(metrics: list[Path]) -> dict[str, tuple[int, int]]:
    """Each run of a sweep may add its row to one file."""
    found = {}
    for path in metrics:
        with suppress(OSError):
            if 0 < (size := path.stat().st_size) <= MOST_FILE_BYTES:
                found[str(path)] = size, checksum(path, size)
    return found


def _paths_on(command: str, bases: list[Path]) -> Iterator[Path]:
    for words in commands(command):
        for word in words:
            if value := word.rpartition("=")[2].lstrip(">"):
                with suppress(ValueError, OSError):
                    yield from (Path(os.path.realpath(base / value)) for base in bases)


def _save_patch(path: Path) -> None:
    """Untracked files are in it too, the smallest first, since the large ones are checkpoints and data."""
    tree = Worktree.at(".")
    untracked = [name for name in tree.names("ls-files", "-z", "--others", "--exclude-standard") if name[-1] != "/"]
    sizes = {}
    for name in untracked:
        with suppress(OSError):
            sizes[name] = os.lstat(os.path.join(tree.root, name)).st_size
    kept, room = [], MOST_UNTRACKED_BYTES
    for name in sorted(sizes, key=sizes.__getitem__)[:1000]:
        if (room := room - sizes[name]) >= 0:
            kept.append(name)
    path.touch(0o600)
    with tree.scratch_index(copy=True) as env:
        # Another run may remove a file meanwhile, which `git add` would not forgive.
        paths = "".join(f":(literal){name}\0" for name in kept if os.path.lexists(os.path.join(tree.root, name)))
        if paths:
            tree.git("add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=paths, env=env)
        tree.git("diff-index", "--patch", "--binary", f"--output={path}", "HEAD", "--", env=env)


def variables(folder: Path, discover: bool, env: Mapping[str, str]) -> dict[str, str]:
    """A folder that the user chose for a tool stays theirs."""
    found = {"RUN_DIR": str(folder)}
    if discover:
        # A launch inside another drops the outer one's probe.
        paths = [path for path in env.get("PYTHONPATH", "").split(os.pathsep) if Path(path).name != notes.FOLDER]
        found["PYTHONPATH"] = os.pathsep.join([str(folder / notes.FOLDER), *(paths if any(paths) else ())])
        found |= {name: "" for name in (probe.ARRAY_TASK, probe.PART) if name in env}
        if env.get("WANDB_DIR") in (None, "", env.get("RUN_DIR")):
            found["WANDB_DIR"] = str(folder)
    return found
