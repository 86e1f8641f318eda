"""The spec check: each run's settings against a study's Arms, Controlled and Adaptable lines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice, product

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.forms import Arm, Controlled, Form
from supervisor.model.records import LAUNCHED, State, Step
from supervisor.model.results import Adapted, Breach, Flaw, SpecFinding
from supervisor.model.work import LOOP_TURN_PREFIX
from supervisor.parsing.launchers import launcher_keys
from supervisor.parsing.run_settings import (
    DEFAULT_KEY,
    alike,
    canonical,
    canonical_key,
    command_settings,
    is_label,
    is_switch,
    listed_as,
    meaning,
    same_value,
)
from supervisor.rules.conclude import grid

MOST_CELLS = 100  # that a finding names


def is_from_a_source(step: Step) -> bool:
    """Whether its id names a source, as `slurm:1` does. Its name is then free text, and not a command line."""
    return ":" in step.id and not step.id.startswith((LAUNCHED, LOOP_TURN_PREFIX))


class Run(Struct, frozen=True):
    """A step as the study sees it."""

    step: Step
    settings: dict[str, str]
    arms: tuple[str, ...]
    breaches: tuple[Breach, ...]
    excluded: bool = False

    @property
    def arm(self) -> str:
        """Empty unless it is in exactly one."""
        return self.arms[0] if len(self.arms) == 1 else ""

    @property
    def succeeded(self) -> bool:
        return self.step.state is State.SUCCEEDED

    @property
    def counts(self) -> bool:
        """Whether its metrics belong in the comparison."""
        return self.succeeded and not self.breaches and not self.excluded


def broken_controlled(study: Form, step: Step) -> list[Breach]:
    """The Controlled lines that a step's recorded config, or failing that its command line, breaks."""
    if step.turn or step.pilot or not study.controlled:
        return []
    known = step.memory.get(broken_controlled)
    if known is None or known[0] is not study.controlled or known[1] is not study.arms:
        known = step.memory[broken_controlled] = study.controlled, study.arms, _broken(study, step)
    return list(known[2])


def _broken(study: Form, step: Step) -> list[Breach]:
    """Every sweep asks this of every run, so nothing else is worked out."""
    keys = {canonical_key(line.key) for line in study.controlled}
    recorded = {key: canonical(step.config[key]) for key in keys if key in step.config}
    if len(recorded) < len(keys):
        recorded = _recorded(step)
    return _breaches(study, recorded, [] if keys <= recorded.keys() else _arguments(study, step))


def place(study: Form, step: Step, excluded: bool = False) -> Run:
    recorded, commands = _recorded(step), _arguments(study, step)
    typed = {key: value for command in commands for key, value in command.items()}
    written = {canonical_key(key): str(value) for key, value in step.config.items()}
    spelled = _told_by_spelling(study.arms, study.controlled)
    settings = {
        key: value if (key, value) in spelled else canonical(value)
        for key, value in (_with_variables(study, typed, step.name) | written).items()
    }
    arms = tuple(arm.name for arm in study.arms if _in_arm(arm, settings, spelled))
    return Run(step, settings, arms, tuple(_breaches(study, recorded, commands)), excluded)


@lru_cache(maxsize=64)
def _told_by_spelling(arms: tuple[Arm, ...], controlled: tuple[Controlled, ...]) -> frozenset[tuple[str, str]]:
    """The settings that match as text, because only their spelling tells two arms or two listed values apart."""
    twins: dict[frozenset[tuple[str, str]], list[dict[str, str]]] = defaultdict(list)
    for settings in ({canonical_key(key): value for key, value in arm.settings} for arm in arms):
        twins[frozenset((key, meaning(value)) for key, value in settings.items())].append(settings)
    lines = [(key, [settings[key] for settings in group]) for group in twins.values() for key in group[0]]
    lines += [(line.key, list(line.values)) for line in controlled]
    return frozenset((canonical_key(key), value) for key, values in lines for group in alike(values) for value in group)


def _with_variables(study: Form, typed: dict[str, str], command: str) -> dict[str, str]:
    """`OPT=adam` stands for `opt`. It may be another program's, so a value off the spec only leaves the key unknown."""
    lines = {canonical_key(line.key): line for line in study.controlled}
    keys = {*lines, *(canonical_key(key) for arm in study.arms for key, _ in arm.settings)}
    found = dict(typed)
    for key in sorted(keys - typed.keys()):
        name = re.sub(r"\W", "_", key).upper()
        is_set = name in found and name not in keys and _is_only_value(command, key, name)
        if is_set and (key not in lines or _allows(lines[key], found[name])):
            found[key] = found.pop(name)
    return found


def _is_only_value(command: str, key: str, variable: str) -> bool:
    """Not if the line sets the variable twice, or gives the key anything else, as in `--seed $((SEED + 1))`."""
    plain = re.sub(rf"\${variable}\b|\$\{{{variable}\}}", variable, command)
    commands = command_settings(re.sub(r"[$`]", "?", plain))
    values = {each[variable] for each in commands if variable in each}
    return len(values) == 1 and all(each.get(key, variable) == variable for each in commands)


def _recorded(step: Step) -> dict[str, str]:
    return {canonical_key(key): canonical(value) for key, value in step.config.items()}


def _arguments(study: Form, step: Step) -> list[dict[str, str]]:
    if is_from_a_source(step):
        return []
    declared = [(line.key, all(map(is_switch, line.values))) for line in study.controlled]
    declared += [(key, is_switch(value)) for arm in study.arms for key, value in arm.settings]
    valued = {key for key, is_on_or_off in declared if not is_on_or_off}
    return command_settings(step.name, frozenset(canonical_key(key) for key, _ in declared if key not in valued))


def _breaches(study: Form, recorded: dict[str, str], commands: list[dict[str, str]]) -> list[Breach]:
    breaches = []
    for line in study.controlled:
        key = canonical_key(line.key)
        if key in recorded:
            wrong = [] if _allows(line, recorded[key]) else [recorded[key]]
        else:
            wrong = [each[key] for each in commands if key in each and not _allows_argument(line, each[key])]
        if wrong:
            breaches.append(Breach(line.key, line.values, wrong[0]))
    return breaches


def _allows(line: Controlled, got: str) -> bool:
    return listed_as(line, got) is not None


def _allows_argument(line: Controlled, got: str) -> bool:
    """`seed=1,2,3` on a command line is a sweep over those values. Of `--betas 0.9 0.99`, only the first is seen."""
    if _allows(line, got) or _allows(line, f"[{got}]") or all(_allows(line, part) for part in got.split(",")):
        return True
    return any(canonical(wanted).startswith(f"[{canonical(got)},") for wanted in line.values)


def _in_arm(arm: Arm, settings: dict[str, str], spelled: frozenset[tuple[str, str]]) -> bool:
    def has(key: str, value: str) -> bool:
        got = settings[key]
        return got == value if {(key, got), (key, value)} <= spelled else same_value(value, got)

    wanted = [(canonical_key(key), value) for key, value in arm.settings]
    return all(key in settings and has(key, value) for key, value in wanted)


def check(study: Form, runs: Sequence[Run], metrics: Sequence[str]) -> tuple[SpecFinding, ...]:
    """Every flaw. A run that did not succeed often recorded nothing, so only a broken line is held against it."""
    runs = [run for run in runs if not run.excluded]
    succeeded = [run for run in runs if run.succeeded]
    counted = [run for run in runs if run.counts]
    found = [
        *(SpecFinding(Flaw.BROKEN, b.key, (), b.wanted, (b.got,), (r.step.id,)) for r in runs for b in r.breaches),
        *_lost_metrics(study, counted, metrics),
        *_in_no_run(counted, metrics),
        *_unshown_divergence(study, runs, metrics),
        *_not_recorded(study, succeeded),
        *_off_spec_defaults(study, counted),
        *_gaps(study, counted),
        *_misplaced(study, succeeded),
        *_undeclared(study, counted),
        *_repeated(study, counted),
    ]
    shared: dict[SpecFinding, list[str]] = defaultdict(list)
    for finding in found:
        shared[replace(finding, runs=())] += finding.runs
    return tuple(replace(finding, runs=tuple(ids)) for finding, ids in shared.items())


def _not_recorded(study: Form, runs: Sequence[Run]) -> Iterator[SpecFinding]:
    for line in study.controlled:
        key = canonical_key(line.key)
        if silent := [run for run in runs if key not in run.settings]:
            leaf = key.rpartition(".")[2].lower()
            similar = {name for run in silent for name in run.settings if name.rpartition(".")[2].lower() == leaf}
            ids = tuple(run.step.id for run in silent)
            yield SpecFinding(Flaw.NOT_RECORDED, line.key, (), line.values, tuple(sorted(similar)), ids)


def _off_spec_defaults(study: Form, runs: Sequence[Run]) -> Iterator[SpecFinding]:
    """Nothing records which of a run's programs trained."""
    lines = {canonical_key(line.key): line for line in study.controlled}
    for run in runs:
        for found in filter(None, (DEFAULT_KEY.fullmatch(key) for key in run.step.config if key.endswith(")"))):
            line, got = lines.get(canonical_key(found[1])), canonical(run.step.config[found[0]])
            if line and not _allows(line, got):
                yield SpecFinding(Flaw.NOT_RECORDED, line.key, (), line.values, (got,), (run.step.id,), (found[2],))


def _gaps(study: Form, runs: Sequence[Run]) -> Iterator[SpecFinding]:
    lines = grid.listed(study)
    keys = [canonical_key(line.key) for line in lines]
    for arm, own in _by_arm(study, runs):
        if arm and not own:
            yield SpecFinding(Flaw.EMPTY_ARM, arms=arm)
            continue
        ran = {grid.cell_of(study, keys, run.settings) for run in own}
        seen = {setting for cell in ran for setting in cell}
        for key, line in zip(keys, lines, strict=True):
            if missing := tuple(value for value in line.values if (key, value) not in seen):
                groups = (group for group in alike(line.values) if not set(group).isdisjoint(missing))
                instead = tuple(value for group in groups for value in group if (key, value) in seen)
                yield SpecFinding(Flaw.MISSING_VALUE, line.key, arm, missing, instead)
        # A value that the arm lacks altogether has been named, and its cells need not be.
        some = (
            [(key, value) for value in line.values if (key, value) in seen]
            for key, line in zip(keys, lines, strict=True)
        )
        holes = (" ".join(map("=".join, cell)) for cell in product(*some) if cell and cell not in ran)
        if missing := tuple(islice(holes, MOST_CELLS)):
            yield SpecFinding(Flaw.MISSING_CELL, arms=arm, wanted=missing)


def _misplaced(study: Form, runs: Sequence[Run]) -> Iterator[SpecFinding]:
    needed = [key for arm in study.arms[:1] for key, _ in arm.settings]
    needed = [key for key in needed if all(key in dict(arm.settings) for arm in study.arms)]
    for run in runs:
        if study.arms and not run.arm:
            lacking = next((key for key in needed if canonical_key(key) not in run.settings), "")
            yield SpecFinding(Flaw.SEVERAL_ARMS if run.arms else Flaw.NO_ARM, lacking, run.arms, runs=(run.step.id,))


def _undeclared(study: Form, runs: Sequence[Run]) -> Iterator[SpecFinding]:
    """Settings that differ between runs. One that only some runs have differs too, and shows the value ""."""
    of_arms = {canonical_key(key) for arm in study.arms for key, _ in arm.settings}
    declared = of_arms | {canonical_key(line.key) for line in study.controlled}
    adaptable = {canonical_key(line.key) for line in study.adaptable}
    compared = [run for run in runs if run.settings]
    for key in sorted({key for run in compared for key in _own_keys(run)}):
        if key in declared or is_label(key) or any(covers(name, key) for name in adaptable):
            continue
        # `adapter.alpha` may come with an arm's `adapter`, but then it is the same throughout the arm.
        by_arm = any(covers(name, key) for name in of_arms)
        pairs = {(run.arm if by_arm else "", run.settings.get(key, "")) for run in compared if run.arm or not by_arm}
        if len(pairs) > len(dict(pairs)):
            values = dict.fromkeys(run.settings.get(key, "") for run in compared)
            yield SpecFinding(Flaw.UNDECLARED, key, got=tuple(values))


def _own_keys(run: Run) -> Iterator[str]:
    """Arguments only stand in for a config: beside one, they are paths and other names for what it holds."""
    if run.step.config:
        return (canonical_key(key) for key in run.step.config if not DEFAULT_KEY.fullmatch(key))
    return iter(run.settings.keys() - launcher_keys(run.step.name))


def covers(name: str, key: str) -> bool:
    """`optimizer` declares `optimizer.lr` too, and `*_dir` declares `log_dir`."""
    return key == name or key.startswith(name + ".") or ("*" in name and fnmatchcase(key, name))


def axes(study: Form, runs: Sequence[Run]) -> list[str]:
    """The keys that divide one arm's runs into cells."""
    settings = [run.settings for run in runs if run.counts]
    names = [canonical_key(line.key) for line in study.adaptable]
    keys = sorted({key for each in settings for key in each})
    return grid.axes(study, [key for key in keys if any(covers(name, key) for name in names)], settings)


def _by_arm(study: Form, runs: Sequence[Run]) -> Iterator[tuple[tuple[str, ...], list[Run]]]:
    """Each arm's runs, with its name as a finding holds it. A study with no arms is one nameless arm."""
    for name in [arm.name for arm in study.arms] or [""]:
        yield (name,) if name else (), [run for run in runs if run.arm == name]


def _repeated(study: Form, runs: Sequence[Run]) -> Iterator[SpecFinding]:
    """The same seed twice in a cell."""
    listed = [canonical_key(line.key) for line in grid.listed(study)]
    for arm, own in _by_arm(study, runs) if listed else ():
        keys = list(dict.fromkeys(listed + axes(study, own)))
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for run in own:
            if all(key in run.settings for key in keys) and grid.seed_of(study, run.settings):
                groups[tuple(f"{key}={run.settings[key]}" for key in keys)].append(run.step.id)
        for values, ids in groups.items():
            if len(ids) > 1:
                yield SpecFinding(Flaw.REPEATED, arms=arm, got=values, runs=tuple(ids))


def _lost_metrics(study: Form, runs: Sequence[Run], metrics: Sequence[str]) -> Iterator[SpecFinding]:
    for _, own in _by_arm(study, runs):
        for metric in metrics:
            is_expected = bool(study.arms) and any(metric in run.step.metrics for run in own)
            for run in (run for run in own if metric not in run.step.metrics):
                if metric in run.step.diverged:
                    yield SpecFinding(Flaw.DIVERGED, metric, runs=(run.step.id,))
                elif is_expected:
                    yield SpecFinding(Flaw.MISSING_METRIC, metric, runs=(run.step.id,))


def _in_no_run(runs: Sequence[Run], metrics: Sequence[str]) -> Iterator[SpecFinding]:
    recorded = dict.fromkeys(name for run in runs for name in (*run.step.metrics, *run.step.diverged))
    for metric in metrics if runs else ():
        if metric not in recorded:
            yield SpecFinding(Flaw.NO_METRIC, metric, got=tuple(get_close_matches(metric, recorded, cutoff=0.5)))


def crashed_diverging(study: Form, runs: Sequence[Run]) -> list[Run]:
    """The failed runs in which a metric diverged, unless their seed has succeeded since."""
    keys = [canonical_key(line.key) for line in grid.listed(study)]

    def place(run: Run) -> object:
        return run.arm, grid.seed_of(study, run.settings), grid.cell_of(study, keys, run.settings)

    crashed = [run for run in runs if run.step.state is State.FAILED and run.step.diverged and not run.excluded]
    made_good = {place(run) for run in runs if run.counts} if crashed else set()
    return [run for run in crashed if not run.breaches and place(run) not in made_good]


def _unshown_divergence(study: Form, runs: Sequence[Run], metrics: Sequence[str]) -> Iterator[SpecFinding]:
    """A loss matters even if it is not reported. Other metrics, such as a gradient's norm, overflow in sound runs."""
    for run in (run for run in runs if run.counts):
        for name in run.step.diverged:
            if name not in metrics and "loss" in name.lower():
                yield SpecFinding(Flaw.DIVERGED, name, runs=(run.step.id,))
    for run in crashed_diverging(study, runs):
        yield from (SpecFinding(Flaw.DIVERGED, name, runs=(run.step.id,)) for name in run.step.diverged)


def adapted(study: Form, runs: Sequence[Run]) -> tuple[Adapted, ...]:
    """The values that each Adaptable key took in the runs that count."""
    counted = [run for run in runs if run.counts]
    found = []
    for line in study.adaptable:
        name = canonical_key(line.key)
        for key in sorted({key for run in counted for key in run.settings if covers(name, key)}) or [name]:
            arms: dict[str, dict[str, None]] = {}
            for run in (run for run in counted if key in run.settings):
                arms.setdefault(run.settings[key], {}).update({run.arm: None} if run.arm else {})
            values = {value: tuple(names) for value, names in arms.items()}
            found.append(Adapted(line.key if key == name else key, line.rule, values, _changes(counted, key)))
    return tuple(found)


def _changes(runs: Sequence[Run], key: str) -> tuple[tuple[str, str], ...]:
    """Where the work loop changed the key: the value in the line of Runs, if it has one, and the value that ran."""

    def value(command: str) -> str:
        return next((each[key] for each in command_settings(command) if key in each), "")

    pairs = ((value(run.step.stands_for), value(run.step.name)) for run in runs if run.step.stands_for)
    return tuple(dict.fromkeys((listed, ran) for listed, ran in pairs if listed != ran))
