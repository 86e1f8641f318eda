"""How a `steps` record is stored: a run whose settings are mostly an earlier run's holds only those that differ.

Nothing but configs is packed, so a reader that knows nothing of this still counts every hour.
"""

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from supervisor.model.records import Steps

LEAST_SHARED = 16
MOST_SETTINGS = 50_000  # that one record may unpack to, since anyone can write a comment


class Packing(Struct):
    bases: dict[int, int] = {}  # by a step's place in the record: the place of the step whose config it starts from


class _Packed(Steps, frozen=True, tag="steps"):
    bases: dict[int, int] = field(default_factory=dict)


def packed(record: Steps) -> Steps:
    """Each starts from the last step with the same keys, so that taking a step out makes the record no larger."""
    steps, bases, room = list(record.steps), {}, MOST_SETTINGS
    last: dict[tuple[str, ...], int] = {}
    for place, step in enumerate(record.steps):
        keys = tuple(step.config)
        if keys in last and len(keys) <= room:
            earlier = record.steps[last[keys]].config
            # `True == 1`, and they are different settings.
            own = {key: value for key, value in step.config.items() if repr(value) != repr(earlier[key])}
            if len(keys) - len(own) >= LEAST_SHARED:
                steps[place], bases[place], room = replace(step, config=own), last[keys], room - len(keys)
        last[keys] = place
    return _Packed(**asdict(replace(record, steps=tuple(steps))), bases=bases)


def unpacked(record: Steps, packing: Packing) -> Steps:
    steps, room = list(record.steps), MOST_SETTINGS
    for place, base in sorted(packing.bases.items()):
        if not 0 <= base < place < len(steps):
            raise ValueError("a run takes its settings from one that does not come before it")
        if (room := room - len(steps[base].config)) < 0:
            raise ValueError(f"its runs share more than {MOST_SETTINGS:,} settings")
        steps[place] = replace(steps[place], config=steps[base].config | steps[place].config)
    return replace(record, steps=tuple(steps))
