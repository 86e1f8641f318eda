"""What one launch logged to a run of MLflow's, and when. Several launches may log to one run, in turn or at once."""

from collections.abc import Iterator

from msgspec import Struct

from supervisor.runs.ownership import Ownership, Trail


class Logging(Struct, frozen=True):
    """By one launch, or one job of a multirun. Its times are by the clock that stamped its metrics."""

    part: str
    start: float
    end: float
    metrics: set[str]
    params: set[str]
    found_params: set[str]  # those that the run had by then


def loggings(trail: Trail, run_id: str, end: float) -> Iterator[Logging]:
    """`end` stands in for the end of a process that was killed."""
    about = [note for note in trail.notes if note.kind.startswith("mlflow-") and note.data["run"] == run_id]
    for part in {note.part for note in about}:
        starts, ends, metrics, params = (
            [note for note in about if (note.part, note.kind) == (part, f"mlflow-{kind}")]
            for kind in ("start", "end", "metrics", "params")
        )
        job = [note for note in trail.notes if note.part == part]
        job_ends = [note.at for note in job if part and note.kind == "hydra-end"]
        exits = [note.at for note in ends if len(ends) == len(starts)]
        yield Logging(
            part,
            job[0].at,
            max(job_ends or exits or [end]),
            {key for note in metrics for key in note.data["keys"]},
            {key for note in params for key in note.data["keys"]},
            {key for note in starts for key in note.data["params"]},
        )


def logged_meanwhile(owner: Ownership, run_id: str, own: Logging) -> set[str]:
    """The metrics that other launches, or other jobs of this one, may have logged to the run at the same time."""
    others = [each for each in loggings(owner.trail, run_id, owner.end) if each.part != own.part]
    others += [each for rival in owner.rivals for each in loggings(rival, run_id, rival.last_seen())]
    return {key for each in others if each.start < own.end and own.start < each.end for key in each.metrics}
