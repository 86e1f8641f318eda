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
from supervisor.runs.trackers.stated import is_pattern, places, typed_settings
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
    config, metrics = (
        [path for text in texts for path in places(text, [cwd], folder, settings) if not is_pattern(path)]
        for texts in (wanted.config, wanted.metrics)
    )
    inputs = {
        str(path): str(shutil.copyfile(path, own / f"{number}-{path.name}"))
        for number, path in enumerate(config)
        if path.is_file()
    }
    named = tuple(str(path) for path in (*config, *metrics, *_paths_on(command)) if not cwd.is_relative_to(path))
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    database = uri.removeprefix("sqlite:///").partition("?")[0] if uri.startswith("sqlite:") else "mlflow.db"
    plan = notes.Plan(str(cwd), command, wanted.metrics, wanted.config, wanted.discover, database, named, inputs)
    if study:
        plan = replace(plan, controlled=study.controlled, declared=tuple(outputs.declared_keys(study, study)))
    notes.save_plan(folder, plan)


def _paths_on(command: str) -> Iterator[Path]:
    for words in commands(command):
        for word in words:
            if value := word.rpartition("=")[2].lstrip(">"):
                with suppress(ValueError, OSError):
                    yield Path(os.path.realpath(value))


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
