"""One piece of work can be recorded at several depths: a Slurm job, a launch in it, and MLflow runs in that."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from supervisor.model.records import State, Step
from supervisor.model.relations import Relation


def recorded_gpu_hours(step: Step) -> float | None:
    """What a step's record says that it cost, or None if that is unknown. An unfinished one costs its reservation."""
    if step.gpu_hours is not None:
        used = step.gpu_hours
    elif step.gpus is None:
        return None
    else:
        used = 0 if step.start is None or step.end is None else step.gpus * max(0, step.end - step.start) / 3600
    return used if step.state.final else max(used, step.estimate.gpu_hours or 0)


def flattened(steps: Sequence[Step]) -> list[Step]:
    """Each piece of work once, with the same GPU hours in all. Pilots are left out, with all that ran in them."""
    by_id = {step.id: step for step in steps}
    outer_of = {inner: step.id for step in steps for inner in Relation.HOLDS.of(step) if inner in by_id}
    outer_of |= {step.id: outer for step in steps for outer in Relation.INSIDE.of(step) if outer in by_id}
    inside: dict[str, list[Step]] = defaultdict(list)
    for inner, outer in outer_of.items():
        inside[outer].append(by_id[inner])
    seen: set[str] = set()

    def flatten(step: Step, depth: int = 0) -> list[Step]:
        if step.id in seen:
            return []
        seen.add(step.id)
        inners = inside.get(step.id, []) if depth < 50 else []
        runs = _fold(step, [run for inner in inners for run in flatten(inner, depth + 1)])
        return [] if step.pilot else runs

    # The outermost first; any that are left after them are inside each other in a circle.
    return [run for step in sorted(steps, key=lambda step: step.id in outer_of) for run in flatten(step)]


def _fold(outer: Step, inners: list[Step]) -> list[Step]:
    """Inner runs with different settings are the runs. Otherwise they are only parts of the outer one."""
    if not inners:
        return [outer]
    own = recorded_gpu_hours(outer)
    distinct = [inner for inner in inners if inner.config] or inners
    if all(inner.config == distinct[0].config for inner in distinct) and all(
        i.state is inners[0].state for i in inners
    ):
        named = outer if outer.is_launch or not inners[0].is_launch else inners[0]
        whole = replace(
            named,
            state=inners[0].state if outer.state is State.SUCCEEDED and inners[0].state.final else named.state,
            config=distinct[0].config | outer.config,
            metrics={key: value for step in (*inners, outer) for key, value in step.metrics.items()},
            diverged=tuple(name for step in (*inners, outer) for name in step.diverged),
        )
        return [_costing(whole, [own, *map(recorded_gpu_hours, inners)])]
    share = None if own is None else own / len(inners)
    return [_costing(_within(outer, inner), [share, recorded_gpu_hours(inner)]) for inner in inners]


def _within(outer: Step, inner: Step) -> Step:
    """An inner run ran the outer one's code, unless it says otherwise."""
    commit, dirty = inner.commit or outer.commit, inner.dirty or outer.dirty
    return replace(inner, config=outer.config | inner.config, commit=commit, dirty=dirty)


def _costing(step: Step, parts: list[float | None]) -> Step:
    known = [part for part in parts if part is not None]
    return replace(step, gpu_hours=sum(known)) if len(known) == len(parts) else replace(step, gpus=None, gpu_hours=None)
