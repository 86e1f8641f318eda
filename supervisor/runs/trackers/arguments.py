"""argparse: what a script's own parser made of its command line, defaults included."""

import re
from pathlib import PurePath

from msgspec import Struct

from supervisor.parsing.run_settings import canonical_key, command_settings, commands, default_key
from supervisor.runs.outputs import flatten
from supervisor.runs.ownership import Trail
from supervisor.runs.trackers.tracker import Traces, Tracker, Values

_SETTINGS_FILES = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".gin", ".py")
_RANKS = ("local_rank", "rank", "node_rank")


class Arguments(Tracker):
    name = "argparse"

    def config(self, traces: Traces) -> Values:
        """In `prep.py && train.py --seed 1`, the default seed of `prep.py` stops nothing, but the results name it."""
        calls, excused = _calls(traces.owner.trail), {}
        for program in dict.fromkeys(call.program for call in calls):
            own = [call for call in calls if call.program == program]
            others = {key for call in calls for key in call.given} | _typed_later(traces, *program)
            name = " ".join((PurePath(program[0]).name, program[1])).strip()
            for key in sorted(others.difference(*(call.given for call in own))):
                for values in (call.values for call in own if key in call.values):
                    if traces.breaks(key, values[key]):
                        excused[default_key(key, name)] = values[key]
                        traces.warnings.append(
                            f"The default {key}={values.pop(key)} of {name} is off the spec. Another program is given "
                            f"{key}, so the run counts, with a finding in the spec check."
                        )
        return traces.agreed("the command's scripts", (call.values for call in calls)) | excused


class _Call(Struct, frozen=True):
    """One call of a script, or of one of its subcommands. `given` are those of its values that are no defaults."""

    program: tuple[str, str]
    values: Values = {}
    given: Values = {}
    typed: dict[str, str] = {}


def given_settings(trail: Trail) -> Values:
    """What the run's scripts were given, under whatever name, as in `-b 8`."""
    return {key: value for call in _calls(trail) for key, value in call.given.items()}


def _calls(trail: Trail) -> list[_Call]:
    """A process may parse again, as with `parse_args([])`. A default then replaces nothing that it was given."""
    declared = {canonical_key(key) for key in trail.plan.declared}
    notes = [note for note in trail.notes if note.kind == "arguments"]
    subcommands = {(note.path, note.pid): note.data["command"] for note in notes if note.data.get("command")}
    processes: dict[tuple[str, int], list[_Call]] = {}
    for note in notes:
        # The study spells a value as it is typed, and not as the path or the enum that the parser makes of it.
        texts = {key: text for key, text in note.data.get("texts", {}).items() if canonical_key(key) in declared}
        values = {key: value for key, value in note.data["values"].items() if key not in _RANKS or key in declared}
        given = _settings(values | texts, note.data["defaults"], only_given=True)
        calls = processes.setdefault((note.path, note.pid), [])
        typed = note.data.get("typed", {})
        # It is another call if a value is typed anew, as in `for seed in "12": main(["--seed", seed])`.
        if not calls or any(calls[-1].typed.get(key, text) != text for key, text in typed.items()):
            calls.append(_Call((note.path, subcommands.get((note.path, note.pid), ""))))
        calls[-1].typed.update(typed)
        calls[-1].given.update(given)
        calls[-1].values.update(_settings(values, note.data["defaults"]) | calls[-1].given)
    return [call for calls in processes.values() for call in calls]


def _typed_later(traces: Traces, script: str, subcommand: str) -> set[str]:
    """The keys that the line gives only to commands after this program, which may have yet to start."""
    line = traces.owner.trail.plan.command
    named = re.compile(rf"([^=]*[/.])?{re.escape(PurePath(script).stem)}(\.py)?")  # or as in `python -m tools.prep`
    places = [
        at for at, words in enumerate(commands(line)) if any(map(named.fullmatch, words)) and subcommand in ("", *words)
    ]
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
    left_out = set(defaults if has_file or only_given else ())
    return flatten({key: value for key, value in values.items() if value is not None and key not in left_out})


TRACKER = Arguments()
