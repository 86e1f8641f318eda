"""An issue's runs and turns, each once, and what they cost."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.amounts import Amounts
from supervisor.model.records import State, Step, Steps, Written
from supervisor.model.snapshot import Comment, Issue
from supervisor.rules.conclude.spec import is_from_a_source
from supervisor.rules.roles import has_role, is_supervisor
from supervisor.rules.trust import is_intact
from supervisor.rules.world import World, per_thread

_UNSPENT = frozenset((State.RESERVED, State.REFUSED))


class RecordedStep(Struct, frozen=True):
    comment: Comment
    step: Step

    @property
    def _times(self) -> Written:
        comment = self.comment
        stated = comment.record.times.get(self.step.id) if isinstance(comment.record, Steps) else None
        return stated or Written(comment.at, comment.edited_at or comment.at)

    def _possible(self, at: float) -> float:
        """A launcher's word is taken only within the times that GitHub gives for the comment."""
        return min(max(int(at), self.comment.at), self.comment.edited_at or self.comment.at)

    @property
    def at(self) -> float:
        """When it was first recorded."""
        return self._possible(self._times.asked)

    @property
    def changed_at(self) -> float:
        return self._possible(self._times.changed)

    @property
    def place(self) -> tuple[float, str]:
        """Of reservations that compete, the lowest goes first. Every launcher sees the same order."""
        return self._times.asked, self.step.id


def may_record(world: World, comment: Comment) -> bool:
    return is_supervisor(world, comment.author, comment.at) or has_role(world, comment.author)


@per_thread
def step_comments(world: World, issue: Issue) -> list[tuple[Comment, tuple[Step, ...]]]:
    return [
        (comment, comment.record.steps)
        for comment in issue.comments
        if isinstance(comment.record, Steps) and may_record(world, comment) and is_intact(world, comment)
    ]


@per_thread
def entries(world: World, issue: Issue) -> list[RecordedStep]:
    """In the order of their first records. Reports that share an id or an alias are joined."""
    found: list[RecordedStep | None] = []
    places: dict[str, int] = {}
    for comment, steps in step_comments(world, issue):
        for step in steps:
            entry = RecordedStep(comment, step)
            if not step.aliases and step.id not in places:
                places[step.id] = len(found)
                found.append(entry)
                continue
            known = sorted({places[name] for name in (step.id, *step.aliases) if name in places})
            for place in reversed(known):
                if earlier := found[place]:
                    entry = RecordedStep(earlier.comment, _joined(earlier.step, entry.step))
                found[place] = None
            if not known:
                found.append(None)
            place = known[0] if known else len(found) - 1
            found[place] = entry
            places |= dict.fromkeys((entry.step.id, *entry.step.aliases), place)
    return sorted((entry for entry in found if entry), key=lambda entry: entry.at)


def _joined(first: Step, second: Step) -> Step:
    """A later report replaces an unfinished one. Of two final ones, the first is believed and the dearer is paid.

    Only MLflow or Slurm can take back its own final word, as when a run is resumed.
    """
    settled = [step for step in (first, second) if is_spent(step) and step.state.final]
    is_revised = first.id == second.id and is_from_a_source(first)
    main = settled[-1 if is_revised else 0] if settled else second if is_spent(second) else first
    known = [gpu_hours(step, None) for step in settled or (main,) if is_measured(step)]
    other = second if main is first else first
    return replace(
        main,
        id=first.id,
        aliases=tuple(name for name in dict.fromkeys((*first.aliases, second.id, *second.aliases)) if name != first.id),
        name=first.name or second.name,
        stands_for=first.stands_for or second.stands_for,
        estimate=main.estimate or other.estimate,
        gpus=other.gpus if main.gpus is None else main.gpus,
        gpu_hours=max(known) if settled and known else main.gpu_hours,
        tokens=max(step.tokens for step in settled or (main,)),
        dollars=max((step.dollars for step in settled or (main,) if step.dollars is not None), default=None),
        pilot=first.pilot or second.pilot,
        config=other.config | main.config,
        metrics={name: value for name, value in other.metrics.items() if name not in main.diverged} | main.metrics,
        diverged=tuple(dict.fromkeys((*(name for name in other.diverged if name not in main.metrics), *main.diverged))),
    )


def is_spent(step: Step) -> bool:
    """Whether it was admitted. A refused reservation never counts."""
    return step.state not in _UNSPENT


def is_measured(step: Step) -> bool:
    return step.gpus is not None or step.gpu_hours is not None


def _end(step: Step, now: float | None) -> float:
    # A scheduler's report states its GPU hours, and counts as of when it was made.
    ticking = step.state is State.RUNNING and step.gpu_hours is None
    return max(step.start or 0, step.end or 0, now if ticking and now else 0)


def gpu_hours(step: Step, now: float | None) -> float:
    """Wall time × GPUs. With no `now`, a running step is taken as it was last reported."""
    measured = (_end(step, now) - step.start) * (step.gpus or 0) / 3600 if step.start is not None else 0
    if step.state.final:
        return measured if step.gpu_hours is None else step.gpu_hours
    return max(measured if step.gpu_hours is None else step.gpu_hours, step.estimate.gpu_hours or 0)


def cost(steps: Iterable[Step], now: float | None = None) -> Amounts:
    """An unfinished step costs at least its reservation. Time is a union, so steps side by side cost it once."""
    hours = tokens = dollars = seconds = 0.0
    spans = []
    for step in steps:
        if step.state.final and step.start and step.end and step.end >= step.start and step.gpu_hours is None:
            # Nearly all of a large study's runs are such, and each is added up many times.
            hours += (step.end - step.start) * (step.gpus or 0) / 3600
            tokens += step.tokens
            dollars += step.dollars or 0
            spans.append((step.start, step.end))
            continue
        reserved = Amounts() if step.state.final else step.estimate
        hours += gpu_hours(step, now)
        tokens += max(step.tokens, reserved.tokens or 0)
        dollars += max(step.dollars or 0, reserved.dollars or 0)
        if step.start is None:
            seconds += max(reserved.seconds or 0, _stated_length(step))
        else:
            length = max(reserved.seconds or 0, 0 if step.end else _stated_length(step))
            spans.append((step.start, max(_end(step, now), step.start + length)))
    seconds += covered(spans)
    return Amounts(round(hours, 9) or None, round(seconds, 3) or None, tokens or None, round(dollars, 9) or None)


def _stated_length(step: Step) -> float:
    """Of an imported run whose times do not give it."""
    return step.gpu_hours * 3600 / step.gpus if step.gpu_hours and step.gpus else step.seconds


def covered(spans: Iterable[tuple[float, float]]) -> float:
    """The seconds that lie in any of the spans."""
    seconds = reached = 0.0
    for start, end in sorted(spans):
        if end > reached and end > start:
            seconds += end - (start if start > reached else reached)
            reached = end
    return seconds


def fills_a_line(step: Step) -> bool:
    return not (step.turn or step.pilot)
