"""An export of MLflow's `search_runs`, whose tags give each run's GPU count and parent."""

from collections.abc import Mapping

from msgspec.structs import replace

from supervisor.model.records import State, Step
from supervisor.model.relations import Relation
from supervisor.model.run_config import MlflowConfig
from supervisor.runs import identity
from supervisor.runs.sources.files import cells
from supervisor.runs.sources.files.layout import RawRow
from supervisor.runs.sources.files.values import Hints, Values


def tags_of(line: RawRow, values: Values) -> dict[str, str]:
    """With the row's own id, under the empty name."""
    texts = {name: line.cells[at].strip() for name, at in values.layout.tags.items()}
    tags = {name: values.setting(text) for name, text in texts.items() if not cells.is_blank(text)}
    return tags | {"": values.layout.row(line).id}


def with_tags(steps: list[Step], tags: Mapping[str, dict[str, str]], counted: set[str], hints: Hints) -> list[Step]:
    """`tags` are by step. The steps in `counted` have a GPU count in a column of their own."""
    # These load httpx, which is slow.
    from supervisor.runs.sources.mlflow import PARENT_TAG, RunTree
    from supervisor.runs.sources.mlflow_api import Data, Info, MlflowRun, Pair

    config, ids = MlflowConfig(default_gpus=hints.gpus), {own[""]: run_id for run_id, own in tags.items()}
    runs = []
    for step in steps:
        if step.id in tags and step.start and step.end:
            own = tags[step.id] | {PARENT_TAG: ids.get(tags[step.id].get(PARENT_TAG.lower(), "?"), "")}
            own |= {config.gpus_tag: f"{step.gpus:g}"} if step.id in counted and step.gpus is not None else {}
            params = [Pair(key, str(value)) for key, value in step.config.items()]
            info = Info(step.id, "FINISHED", "", round(step.start * 1000), round(step.end * 1000))
            runs.append(MlflowRun(info, Data([], params, [Pair(*each) for each in own.items()])))
    tree = RunTree(runs, config, hints.saved)

    def costed(step: Step) -> Step:
        if step.id not in tree.runs:
            return step
        found = tree.step(step.id)
        # The tree puts MLflow's prefix before every id, and ours are whole already.
        outers = (outer.removeprefix(identity.MLFLOW) for outer in Relation.INSIDE.of(found))
        hours = found.gpu_hours
        if hours is None and step.state is State.RUNNING and found.gpus is not None:
            hours = found.gpus * ((step.end or 0) - (step.start or 0)) / 3600
        aliases = (*step.aliases, *(Relation.INSIDE.alias(step.id, outer) for outer in outers))
        return replace(step, aliases=aliases, gpus=found.gpus, gpu_hours=hours)

    return list(map(costed, steps))
