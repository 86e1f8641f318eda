"""Notes what a Python process of a run writes and is told, so that nothing has to be guessed afterwards.

The launcher copies this file into the run's folder as `sitecustomize.py`, and puts that folder on PYTHONPATH. It runs
in the user's interpreter, so it keeps to the standard library of Python 3.8, and no fault in it may reach the script.
`notes.py` reads what it writes. Under the work loop, it also keeps the script from importing unmerged code.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import sys
import time
from importlib.machinery import PathFinder

TYPE_CHECKING = False  # `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
ARRAY_TASK, PART, PART_TAG = "SUPERVISOR_ARRAY_TASK", "SUPERVISOR_PART", "supervisor.part"
CHECKOUT, UNMERGED = "SUPERVISOR_CHECKOUT", "SUPERVISOR_UNMERGED"
SUFFIXES = (".json", ".jsonl", ".yaml", ".yml", ".csv", ".tsv", ".wandb")
MOST_FILES_IN_A_FOLDER = 200  # a data set may be a million JSON files
_DATA = (bool, int, float, list, tuple, dict, type(None))
_noted: dict[tuple[str, str], set[str]] = {}
_unopened: set[str] = set()  # the `metrics` files that were there at the launch
_gpus: dict[tuple[int, str], str] = {}  # what each process last set each variable to
_logged: dict[tuple[str, str], dict[str, set[str]]] = {}  # for each part and run of MLflow's, the keys noted so far


def is_output(path: str) -> bool:
    return path.endswith(SUFFIXES) or "tfevents" in os.path.basename(path)


def note(kind: str, **more: Any) -> None:
    import json

    line = json.dumps({"kind": kind, "at": time.time(), "part": os.environ.get(PART, ""), **more}, default=_plain)
    with open(os.path.join(HERE, f"notes{os.environ.get(ARRAY_TASK, '')}"), "ab", buffering=0) as notes:
        notes.write(line.encode() + b"\n")


def _plain(value: Any) -> Any:
    """The text of most objects holds their address, which would make every run look different."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "_value_"):
        return value._value_
    return getattr(value, "__name__", None) or (None if " at 0x" in str(value) else str(value))


def _note_file(kind: str, path: Any) -> None:
    path = os.path.abspath(os.fsdecode(path))
    if kind == "sqlite" or is_output(path):
        seen = _noted.setdefault((os.environ.get(PART, ""), os.path.dirname(path)), set())
        if path not in seen and len(seen) < MOST_FILES_IN_A_FOLDER:
            seen.add(path)
            note(kind, path=path)


def _note_emptied(path: str, flags: int) -> None:
    """A script that reads the file first may write other runs' rows back."""
    is_named = os.path.basename(path) in map(os.path.basename, _unopened)
    if is_named and (path := os.path.realpath(path)) in _unopened:
        _unopened.discard(path)
        if flags & os.O_TRUNC:
            note("emptied", path=path)


def _note_gpus(name: str, value: str) -> None:
    """From outside, a process shows only the environment that it started with."""
    if name.endswith("_VISIBLE_DEVICES") and _gpus.get((pid := os.getpid(), name)) != value:
        _gpus[pid, name] = value
        note("gpus", pid=pid, data={name: value})


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in {"open", "os.rename", "sqlite3.connect", "os.putenv"}:
        return
    with contextlib.suppress(Exception):
        if event == "sqlite3.connect":
            _note_file("sqlite", args[0])
        elif event == "os.putenv":
            _note_gpus(*map(os.fsdecode, args))
        elif event == "os.rename":
            _note_file("wrote", args[1])
        else:
            if args[2] & (os.O_WRONLY | os.O_RDWR):
                _note_file("wrote", args[0])
            _note_emptied(os.fsdecode(args[0]), args[2])


def _tag_mlflow_runs() -> None:
    import json

    tags = json.loads(os.environ["MLFLOW_RUN_CONTEXT"])
    tags[PART_TAG] = os.environ.get(PART) or os.environ.get(ARRAY_TASK, "")
    os.environ["MLFLOW_RUN_CONTEXT"] = json.dumps(tags)


def _is_users_code(frame: Any) -> bool:
    """torchrun, Hydra and pip parse arguments too, but not the run's settings."""
    while frame.f_globals.get("__name__") in ("argparse", "configargparse", "transformers.hf_argparser"):
        frame = frame.f_back
    if (frame.f_globals.get("__package__") or "").partition(".")[0] in ("hydra", "submitit", "torch"):
        return False  # wherever it is installed
    path = frame.f_code.co_filename
    return "-packages" not in path and not path.startswith((os.path.dirname(os.__file__), "<frozen"))


def _watch_argparse(argparse: Any) -> None:
    parse = argparse.ArgumentParser.parse_known_args

    @functools.wraps(parse)
    def parse_known_args(parser: Any, *args: Any, **kwargs: Any) -> Any:
        parsed = parse(parser, *args, **kwargs)
        with contextlib.suppress(Exception):
            if _is_users_code(sys._getframe(1)):
                words = args[0] if args else kwargs.get("args")
                _note_arguments(parser, sys.argv[1:] if words is None else list(words), vars(parsed[0]))
        return parsed

    argparse.ArgumentParser.parse_known_args = parse_known_args


def _note_arguments(parser: Any, words: list[str], values: dict[str, Any]) -> None:
    """`texts` are what was typed, where the parser has made an object or other text of it."""
    actions = {option: action for action in parser._actions for option in action.option_strings}
    given, texts = {}, {}
    for at, word in enumerate(words):
        option, equals, text = word.partition("=")
        if action := actions.get(option):
            given[action.dest] = text if equals else "".join(words[at + 1 : at + 2] if action.nargs != 0 else ())
            if action.type and action.nargs is None and type(values.get(action.dest)) not in _DATA:
                texts[action.dest] = given[action.dest]
    # A subcommand's parser has already noted which of its own settings were given.
    own = {action.dest for action in parser._actions} if parser._subparsers else values
    defaults = [
        key
        for key, value in values.items()
        if key not in given and (key not in own or _is_default(parser.get_default(key), value))
    ]
    choices = {name for action in parser._actions if action.nargs == "A..." for name in action.choices}
    command = next((word for word in words if word in choices), "")
    data = {"values": values, "defaults": defaults, "texts": texts, "typed": given, "command": command}
    note("arguments", path=sys.argv[0], pid=os.getpid(), data=data)


def _is_default(default: Any, value: Any) -> bool:
    """argparse converts a default that is text, and leaves any other as the very same object."""
    return default is value or (isinstance(default, str) and default == str(value))


def _watch_hydra(utils: Any) -> None:
    """Two runs that start in one second get the same folder from Hydra, so its files may be the other's."""
    run_job = utils.run_job

    @functools.wraps(run_job)
    def run_noted_job(*args: Any, **kwargs: Any) -> Any:
        outer = {name: os.environ.get(name, "") for name in (PART, "MLFLOW_RUN_CONTEXT")}
        with contextlib.suppress(Exception):
            _note_hydra_job(next(each for each in (*args, *kwargs.values()) if hasattr(each, "hydra")), utils)
        result = None
        try:
            result = run_job(*args, **kwargs)
            return result
        finally:
            with contextlib.suppress(Exception):
                value = getattr(result, "_return_value", None)
                status = getattr(getattr(result, "status", None), "name", "")
                note("hydra-end", data={"status": status, "returned": value if isinstance(value, float) else None})
            os.environ.update({name: value for name, value in outer.items() if name in os.environ})

    utils.run_job = run_noted_job


def _note_hydra_job(config: Any, utils: Any) -> None:
    plain = utils.OmegaConf.to_container(config)
    hydra = plain.pop("hydra")
    if hydra["job"].get("num", "???") != "???" and not os.environ.get(PART):
        os.environ[PART] = os.urandom(3).hex()
    data = {"config": plain, "choices": hydra["runtime"].get("choices", {}), "overrides": hydra["overrides"]["task"]}
    note("hydra", data=data)
    _tag_mlflow_runs()


def _watch_wandb(wandb: Any) -> None:
    """W&B writes its file from another process, and little of it before the end."""
    init = wandb.init

    @functools.wraps(init)
    def noted_init(*args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(Exception):
            if len(args) < 3 and not kwargs.get("dir") and _resumes_from_its_folder(kwargs):
                kwargs["dir"] = os.getcwd()
        run = init(*args, **kwargs)
        with contextlib.suppress(Exception):
            _note_wandb_config(run)
        return run

    wandb.init = noted_init


def _resumes_from_its_folder(kwargs: dict[str, Any]) -> bool:
    """`resume="auto"` looks for the last run's id in W&B's folder, and would never find it in a new run's folder."""
    settings = kwargs.get("settings") or {}
    settings = settings if isinstance(settings, dict) else vars(settings)
    is_auto = (kwargs.get("resume") or settings.get("resume") or os.environ.get("WANDB_RESUME")) in (True, "auto")
    return is_auto and os.environ["WANDB_DIR"] == os.environ["RUN_DIR"]


def _note_wandb_config(run: Any) -> None:
    """As it is now, and then each change, which W&B's config reports to one callback."""
    path, config = os.path.abspath(run.settings.sync_file), run.config
    note("wandb", path=path, data=dict(config), python=sys.executable)
    report = config._callback

    def noted_report(*args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(Exception):
            note("wandb", path=path, data={key: config[key] for key in kwargs.get("data") or [kwargs["key"]]})
        return report(*args, **kwargs)

    if report:
        config._set_callback(noted_report)


def _queue_for_mlflow(module: Any) -> None:
    """Two processes that create one SQLite store at once both fail, so the runs open theirs in turn."""
    init = module.SqlAlchemyStore.__init__

    @functools.wraps(init)
    def init_in_turn(store: Any, *args: Any, **kwargs: Any) -> None:
        with contextlib.ExitStack() as held:
            with contextlib.suppress(Exception):
                import fcntl

                if "sqlite:" in str((args, kwargs)):
                    path = os.path.join(os.path.dirname(os.path.dirname(HERE)), "mlflow.lock")
                    fcntl.lockf(held.enter_context(open(path, "ab")), fcntl.LOCK_EX)
            init(store, *args, **kwargs)

    module.SqlAlchemyStore.__init__ = init_in_turn


def _watch_mlflow_database(module: Any) -> None:
    _queue_for_mlflow(module)
    _watch_mlflow_store(module.SqlAlchemyStore)


def _watch_mlflow_store(store: Any) -> None:
    """A run that is resumed keeps its first launch's tag, so each launch notes which keys it logs to which run."""

    def watch(name: str, logged: Callable[..., Any]) -> None:
        log = getattr(store, name)

        @functools.wraps(log)
        def noted_log(self: Any, *args: Any, **kwargs: Any) -> Any:
            result = log(self, *args, **kwargs)
            with contextlib.suppress(Exception):
                _note_mlflow_keys(self, *logged(*args, **kwargs))
            return result

        setattr(store, name, noted_log)

    watch("log_metric", lambda run_id, metric: (run_id, [metric], []))
    watch("log_param", lambda run_id, param: (run_id, [], [param]))
    watch("log_batch", lambda run_id, metrics, params, tags: (run_id, metrics, params))


def _note_mlflow_keys(store: Any, run_id: str, metrics: Any, params: Any) -> None:
    part = os.environ.get(PART, "")
    if (part, run_id) not in _logged:
        _logged[part, run_id] = {"metrics": set(), "params": set()}
        # A param has no time, so only this tells it from one that a later launch adds.
        data = {"run": run_id, "params": list(store.get_run(run_id).data.params)}
        folder = getattr(store, "root_directory", "")
        note("mlflow-start", path=folder and os.path.abspath(folder), data=data)
        atexit.register(_note_mlflow_end, part, run_id)
    for kind, values in (("metrics", metrics), ("params", params)):
        if new := {each.key for each in values} - _logged[part, run_id][kind]:
            _logged[part, run_id][kind] |= new
            note(f"mlflow-{kind}", data={"run": run_id, "keys": sorted(new)})


def _note_mlflow_end(part: str, run_id: str) -> None:
    with contextlib.suppress(Exception):
        note("mlflow-end", part=part, data={"run": run_id})


def _found_after(own: Any, name: str, path: Any, target: Any) -> Any:
    later = sys.meta_path[sys.meta_path.index(own) + 1 :]
    return next(
        filter(None, (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))), None
    )


class _MergedOnly:
    """An editable install or PYTHONPATH can lead into another worktree. The checkout's file is imported instead."""

    def __init__(self, checkout: str, others: list[str]) -> None:
        self.checkout = checkout
        self.others = sorted((os.path.join(each, "") for each in others), key=len, reverse=True)
        # An environment may lie inside a worktree.
        prefixes = (os.path.join(os.path.realpath(each), "") for each in (sys.prefix, sys.base_prefix))
        self.kept = (checkout + os.sep, *(each for each in prefixes if each.startswith(tuple(self.others))))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = _found_after(self, name, path, target)
        file = os.path.realpath(spec.origin) if spec and spec.has_location else ""
        root = next((each for each in self.others if file.startswith(each)), "")
        if not root or file.startswith(self.kept) or "site-packages" in file.split(os.sep):
            return spec
        if not os.path.isfile(merged := os.path.join(self.checkout, file[len(root) :])):
            raise ImportError(f"{file} is not merged, so an unattended run cannot import it.", name=name)
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, merged)


class _AfterImport:
    """Calls a function with a module, once the script has imported it."""

    def __init__(self, waiting: dict[str, Callable[[Any], None]]) -> None:
        self.waiting = waiting

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.waiting:
            return None
        spec = _found_after(self, name, path, target)
        # Such a loader serves this module alone, so it can be changed.
        if spec and type(spec.loader).__name__ == "SourceFileLoader":
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                with contextlib.suppress(Exception):
                    self.waiting[name](module)

            spec.loader.exec_module = exec_module
        return spec


def _start() -> None:
    import json

    if os.environ.get(UNMERGED):
        sys.meta_path.insert(0, _MergedOnly(os.environ[CHECKOUT], os.environ[UNMERGED].split(os.pathsep)))
    cwd = ""
    with contextlib.suppress(OSError):
        cwd = os.getcwd()
    note("python", path=cwd)
    with contextlib.suppress(Exception), open(os.path.join(HERE, "plan"), "rb") as plan:
        _unopened.update(json.load(plan)["earlier"])
    sys.addaudithook(_audit)
    watchers: dict[str, Callable[[Any], None]] = {
        "argparse": _watch_argparse,
        "hydra.core.utils": _watch_hydra,
        "wandb": _watch_wandb,
        "mlflow.store.tracking.file_store": lambda module: _watch_mlflow_store(module.FileStore),
        "mlflow.store.tracking.sqlalchemy_store": _watch_mlflow_database,
        "mlflow.store.model_registry.sqlalchemy_store": _queue_for_mlflow,
    }
    sys.meta_path.insert(0, _AfterImport(watchers))
    if "argparse" in sys.modules:
        _watch_argparse(sys.modules["argparse"])
    if os.environ.get(ARRAY_TASK):
        _tag_mlflow_runs()


def _load_the_hidden_module() -> None:
    """This file stands in front of any `sitecustomize` that the interpreter has."""
    from importlib.util import module_from_spec

    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    if (spec := PathFinder.find_spec("sitecustomize")) and spec.loader:
        sys.modules["supervisor_probe"] = sys.modules["sitecustomize"]
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    with contextlib.suppress(Exception):
        _start()
    _load_the_hidden_module()
