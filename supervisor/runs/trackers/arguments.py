"""argparse: what a script's own parser made of its command line, defaults included."""

import re
from pathlib import PurePath

from supervisor.parsing.run_settings import command_settings, commands
from supervisor.runs.outputs import flatten
from supervisor.runs.trackers.tracker import Traces, Tracker, Values

_SETTINGS_FILES = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".gin", ".py")
_RANKS = ("local_rank", "rank", "node_rank")


class Arguments(Tracker):
    name = "argparse"

    def config(self, traces: Traces) -> Values:
        """In `prep.py && train.py --seed 1`, the default seed of `prep.py` breaks no Controlled line."""
        by_script: dict[str, Values] = {}
        given: dict[str, set[str]] = {}
        for note in traces.noted("arguments"):
            values, defaults = note.data["values"], note.data["defaults"]
            by_script.setdefault(note.path, {}).update(_settings(values, defaults))
            given.setdefault(note.path, set()).update(_settings(values, defaults, only_given=True))
        for script, values in by_script.items():
            for key in sorted(set().union(*given.values(), _typed_later(traces, script)) - given[script]):
                if key in values and traces.breaks(key, values[key]):
                    traces.warnings.append(
                        f"The default {key}={values.pop(key)} of {script} is off the spec. It is not held against the "
                        f"run, because another program is given {key}."
                    )
        return traces.agreed("the command's scripts", by_script.values())


def _typed_later(traces: Traces, script: str) -> set[str]:
    """The keys that the line gives only to commands after this script, which may have yet to start."""
    line = traces.owner.trail.plan.command
    named = re.compile(rf"([^=]*[/.])?{re.escape(PurePath(script).stem)}(\.py)?")  # or as in `python -m tools.prep`
    places = [at for at, words in enumerate(commands(line)) if any(map(named.fullmatch, words))]
    if not places:
        return set()
    typed = command_settings(line)
    return set().union(*typed[places[-1] + 1 :]).difference(*(typed[at] for at in places))


def _settings(values: Values, defaults: list[str], only_given: bool = False) -> Values:
    """A script that takes a file of settings may put that file's values in the place of its defaults."""
    has_file = any(
        isinstance(value, str)
        and value.endswith(_SETTINGS_FILES)
        and any(word in key for word in ("conf", "cfg", "hp"))
        for key, value in values.items()
    )
    left_out = {*_RANKS, *(defaults if has_file or only_given else ())}
    return flatten({key: value for key, value in values.items() if value is not None and key not in left_out})


TRACKER = Arguments()
