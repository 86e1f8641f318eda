"""Transformers: a Trainer's arguments, log history and results. Its `config.json` is the model's, and is not read."""

import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

from supervisor.parsing.run_settings import is_label
from supervisor.runs.notes import Plan
from supervisor.runs.outputs import flatten
from supervisor.runs.trackers.data_files import load, read_values
from supervisor.runs.trackers.tensorboard import texts
from supervisor.runs.trackers.tracker import Traces, Tracker, Values

STATE, ALL, ARGUMENTS = "trainer_state.json", "all_results.json", "training_args.bin"
_SPLITS = ("train_results.json", "eval_results.json", "test_results.json", "predict_results.json")


class Transformers(Tracker):
    name, patterns = "Transformers", (STATE, ALL, ARGUMENTS, *_SPLITS)
    place = f"Transformers' {STATE} and {ALL}"

    def config(self, traces: Traces) -> Values:
        # PyTorch writes this file from C++, so it is found by the files that are saved with it.
        beside = (path.with_name(ARGUMENTS) for path in traces.matching(STATE, "config.json", "adapter_config.json"))
        newest = {_output_dir(path): path for path in beside if path.is_file()}
        # A Trainer that reports to TensorBoard logs its arguments as it starts, and may save nothing else.
        logged = (json.loads(text) for text in texts(traces, "args") if '"per_device_train_batch_size":' in text)
        found = [*map(_arguments, newest.values())] or logged
        return traces.agreed("the Trainers", (_settings(each, traces.owner.trail.plan) for each in found))

    def metrics(self, traces: Traces) -> Values:
        by_trainer: dict[Path, Values] = {}
        states = [(load(path), path) for path in traces.matching(STATE)]
        for state, path in sorted(states, key=lambda each: len(each[0].get("log_history", ()))):
            values = {key: value for entry in state.get("log_history", ()) for key, value in flatten(entry).items()}
            by_trainer[_output_dir(path)] = values | {"best_metric": state.get("best_metric")}
        # `all_results.json` keeps the values of earlier runs in its folder. Each split's own file does not.
        for path in traces.matching(*_SPLITS) or traces.matching(ALL):
            by_trainer.setdefault(path.parent, {}).update(read_values(path))
        return traces.agreed("the Trainers", by_trainer.values())


def _output_dir(path: Path) -> Path:
    return path.parents[1] if path.parent.name.startswith("checkpoint-") else path.parent


class _Inert:
    """Stands for every class and function that a pickle names. An enum is called with its value."""

    def __init__(self, *arguments: Any) -> None:
        self._value = arguments[0] if len(arguments) == 1 else None


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return type(name, (_Inert,), {})


def _arguments(path: Path) -> Values:
    """`torch.save` writes a zip file with a pickle in it. None of the code that it names is imported or run."""
    try:
        with zipfile.ZipFile(path) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
            fields = vars(_DataOnly(archive.open(name)).load())
        return dict(json.loads(json.dumps(fields, default=lambda value: getattr(value, "_value", None))))
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"{path}: {error}") from None


def _settings(plain: Values, plan: Plan) -> Values:
    public = {key: value for key, value in plain.items() if value is not None and key[0] != "_"}
    kept = plan.without_labels(public, is_label)
    # In the arguments that it logs, a token is a placeholder such as `<HUB_TOKEN>`.
    return flatten({key: plain[key] for key in kept if plain[key] != f"<{key.upper()}>"})


TRACKER = Transformers()
