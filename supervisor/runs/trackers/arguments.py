"""argparse: what a script's own parser made of its command line, defaults included."""

import re
from pathlib import PurePath

from msgspec import Struct

from supervisor.parsing.run_settings import canonical_key, command_settings, commands
from supervisor.runs.outputs import flatten
from supervisor.runs.ownership import Trail
from supervisor.runs.trackers.tracker import Traces, Tracker, Values

_SETTINGS_FILES = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".gin", ".py")
_RANKS = ("local_rank", "rank", "node_rank")


class Arguments(Tracker):
    name = "argparse"

    def config(self, traces: Traces) -> Values:
        """In `prep.py && train.py --seed 1`, the default seed of `prep.py` breaks no Controlled line."""
        calls = _calls(traces.owner.trail)
        anywhere = {key for call in calls for key in call.given}
        later = {script: _typed_later(traces, script) for script in {call.script for call in calls}}
        for call in calls:
            script, values = call.script, call.values
            for key in sorted({*anywhere, *later[script]} - call.given.keys()):
                if key in values and traces.breaks(key, values[key]):
                    traces.warnings.append(
                        f"The default {key}={values.pop(key)} of {script} is off the spec. It is not held against the "
                        f"run, because another program is given {key}."
                    )
        return traces.agreed("the command's scripts", (call.values for call in calls))


class _Call(Struct, frozen=True):
    """One process of a script. `given` are those of its values that are no defaults."""

    script: str
    values: Values = {}
    given: Values = {}


def given_settings(trail: Trail) -> Values:
    """What the run's scripts were given, under whatever name, as in `-b 8`."""
    return {key: value for call in _calls(trail) for key, value in call.given.items()}


def _calls(trail: Trail) -> list[_Call]:
    """A process may parse again, as with `parse_args([])`. A default then replaces nothing that it was given."""
    declared = {canonical_key(key) for key in trail.plan.declared}
    calls: dict[tuple[str, int], _Call] = {}
    for note in (each for each in trail.notes if each.kind == "arguments"):
        call = calls.setdefault((note.path, note.pid), _Call(note.path))
        # The study spells a value as it is typed, and not as the path or the enum that the parser makes of it.
        texts = {key: text for key, text in note.data.get("texts", {}).items() if canonical_key(key) in declared}
        values = {key: value for key, value in note.data["values"].items() if key not in _RANKS or key in declared}
        call.given.update(_settings(values | texts, note.data["defaults"], only_given=True))
        call.values.update(_settings(values, note.data["defaults"]) | call.given)
    return list(calls.values())


def _typed_later(traces: Traces, script: str) -> set[str]:
    """The keys that the line gives only to commands after this script's first, which may have yet to start."""
    line = traces.owner.trail.plan.command
    named = re.compile(rf"([^=]*[/.])?{re.escape(PurePath(script).stem)}(\.py)?")  # or as in `python -m tools.prep`
    places = [at for at, words in enumerate(commands(line)) if any(map(named.fullmatch, words))]
    if not places:
        return set()
    typed = command_settings(line)
    return {key for each in typed[places[0] + 1 :] for key in each if any(key not in typed[at] for at in places)}


def _settings(values: Values, defaults: list[str], only_given: bool = False) -> Values:
    """A script that takes a file of settings may put that file's values in the place of its defaults."""
    has_file = any(
        isinstance(value, str)
        and value.endswith(_SETTINGS_FILES)
        and any(word in key for word in ("conf", "cfg", "hp"))
        for key, value in values.items()
    )
    left_out = set(defaults if has_file or only_given else ())
    return flatten({key: value for key, value in values.items() if value is not None and key not in left_out})


TRACKER = Arguments()
