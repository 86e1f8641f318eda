"""Getting a run's folder ready, and pointing the command and its tools at it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from supervisor.model.errors import SupervisorError
from supervisor.model.run_config import RunsConfig
from supervisor.parsing.run_settings import commands
from supervisor.runs import notes, probe
from supervisor.runs.trackers.stated import is_pattern, places, typed_settings
from supervisor.system import git
from supervisor.system.git import Worktree

LOG, PATCH, JOB_PATCH = "output.log", "dirty.patch", "at-start.patch"
MOST_UNTRACKED_BYTES = 5 << 20
MLFLOW_URI = "MLFLOW_TRACKING_URI"
# Each of these names a place of the run's own, given its folder.
PLACES = {
    "RUN_DIR": "{}",
    "WANDB_DIR": "{}",
    "TENSORBOARD_LOGGING_DIR": f"{{}}/{notes.TENSORBOARD}",
    MLFLOW_URI: f"sqlite:///{{}}/{notes.MLFLOW_DATABASE}",
}
# An `mlruns` with no `meta.yaml` is no store. It holds only the artifacts of runs that are in a database.
_STORES = (notes.MLFLOW_DATABASE, "mlruns/*/meta.yaml", "mlruns/models/*/meta.yaml")
_CODE = tuple(f":(top)*{end}" for end in (".py", ".sh", ".yaml", ".yml", ".toml", ".env"))


def prepare(folder: Path, command: str, wanted: RunsConfig, dirty: bool) -> list[str]:
    """Returns a warning for what could not be kept. The run is admitted by now, so nothing here stops it."""
    try:
        _save_plan(folder, command, wanted)
        if dirty:
            _save_patch(folder / PATCH)
    except (OSError, SupervisorError) as error:
        return [f"The run's folder is incomplete: {str(error).rstrip('.')}."]
    return []


def _save_plan(folder: Path, command: str, wanted: RunsConfig) -> None:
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
    uri = chosen(os.environ, MLFLOW_URI)
    database = uri.removeprefix("sqlite:///").partition("?")[0] if uri.startswith("sqlite:") else notes.MLFLOW_DATABASE
    plan = notes.Plan(str(cwd), command, wanted.metrics, wanted.config, wanted.discover, database, named, inputs)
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


def chosen(env: Mapping[str, str], name: str) -> str:
    """What the user set one of `PLACES` to. A launch inside another inherits values that nobody chose."""
    value = env.get(name, "")
    return "" if "RUN_DIR" in env and value == PLACES[name].format(env["RUN_DIR"]) else value


def has_mlflow_store(command: str) -> bool:
    """Whether the command may have a store of its own, from which a variable of ours would take it away."""
    cwd = Path.cwd()
    for folder in {cwd, *(each for path in _paths_on(command) for each in (path, path.parent))}:
        with suppress(OSError):
            if any(any(folder.glob(pattern)) for pattern in _STORES):
                return True
    # `load_dotenv` and `os.getenv(name, default)` both give way to a variable that is set.
    for folder in (cwd, *cwd.parents):
        with suppress(OSError):
            if (path := folder / ".env").is_file() and MLFLOW_URI.encode() in path.read_bytes():
                return True
    return git.output(".", "grep", "--quiet", "--untracked", "-F", MLFLOW_URI, "--", *_CODE) is not None


def variables(folder: Path, discover: bool, env: Mapping[str, str], has_store: bool = False) -> dict[str, str]:
    """A place that the user chose for a tool stays theirs, and so does their MLflow store."""
    found = {"RUN_DIR": str(folder)}
    if discover:
        # A launch inside another drops the outer one's probe.
        paths = [path for path in env.get("PYTHONPATH", "").split(os.pathsep) if Path(path).name != notes.FOLDER]
        found["PYTHONPATH"] = os.pathsep.join([str(folder / notes.FOLDER), *(paths if any(paths) else ())])
        found |= {name: "" for name in (probe.ARRAY_TASK, probe.PART) if name in env}
        found |= {name: place.format(folder) for name, place in PLACES.items() if not chosen(env, name)}
        # Versions of SQLAlchemy differ on how an address spells these two characters.
        if (has_store or {"?", "%"} & set(str(folder))) and found.pop(MLFLOW_URI, "") and MLFLOW_URI in env:
            found[MLFLOW_URI] = ""
    return found
