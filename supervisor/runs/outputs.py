"""A run's config and metrics, with secrets removed and cut to the size of a record."""

import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from supervisor.model.forms import Form
from supervisor.model.records import Setting, Step
from supervisor.parsing.escape import redact
from supervisor.parsing.records import size_in_record
from supervisor.parsing.run_settings import DEFAULT_KEY, canonical_key

T = TypeVar("T")
# The limits for one run, whose record must fit in a comment beside its command line.
CONFIG_BYTES, METRICS_BYTES = 24_000, 8_000
REDACTED = "[redacted]"
# Not every `token`: `pad_token` is a setting.
_SECRET = r"(?:passw(?:or)?d|secret|(?:api|access|secret|private|wandb)[_-]?key|(?:auth|access|api|hf|hub)[_-]?token)"
_SECRET_KEY = re.compile(rf"{_SECRET}$|(?:^|\.)(?:token|pass|pwd|passphrase)$", re.IGNORECASE)
_SECRET_ARGUMENT = re.compile(
    rf"({_SECRET}=|\.(?:pass|pwd)=|--(?:[\w.-]{{0,40}}{_SECRET}|token)[= ])[^\s'\"$-][^\s'\"]{{7,}}", re.IGNORECASE
)


def flatten(data: Mapping[str, Any]) -> dict[str, Setting]:
    """`{"optim": {"lr": 1}}` gives `optim.lr`. A list stays one value."""
    return dict(_leaves(data, ""))


def _leaves(data: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Setting]]:
    for key, value in data.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{key}.")
        elif isinstance(value, dict | list):
            yield f"{prefix}{key}", json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        else:
            yield f"{prefix}{key}", value


def as_config(settings: Mapping[str, Setting]) -> dict[str, Setting]:
    return {key: _storable(value) for key, value in settings.items()}


def _storable(value: Setting) -> Setting:
    """JSON has no infinity, and only 64 bits of an integer are safe."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value


def as_metrics(values: Mapping[str, object]) -> dict[str, float]:
    """The values that are numbers, finite or not. A list is a history, and its last value counts."""
    found = {}
    for key, value in values.items():
        try:
            last = json.loads(value) if isinstance(value, str) else value
            last = last[-1] if isinstance(last, list) else last
            if isinstance(last, int | float):
                found[key] = float(last)
        except (ValueError, IndexError, OverflowError, RecursionError):
            continue
    return found


def fitting(values: Mapping[str, T], room: int, first: Collection[str] = ()) -> dict[str, T]:
    """As many values as fit in `room` bytes: those named in `first`, and then the least nested."""
    if not values:
        return {}
    wanted = {canonical_key(key) for key in (*first, *filter(DEFAULT_KEY.fullmatch, values))}
    kept = set()
    for key in sorted(values, key=lambda key: (canonical_key(key) not in wanted, key.count("."))):
        size = size_in_record([key, values[key]]) + len(",")
        if size <= room:
            kept.add(key)
            room -= size
    return {key: value for key, value in values.items() if key in kept}


def publishable(step: Step, first: Collection[str] = ()) -> Step:
    """The step with no secret in it, and small enough for a comment. The keys in `first` are the last to go."""
    if not step.config and not step.metrics:
        return step
    config = {redact(key): _without_secret(key, value) for key, value in step.config.items()}
    metrics = fitting({redact(key): value for key, value in step.metrics.items()}, METRICS_BYTES, first)
    return with_diverged(replace(step, config=fitting(config, CONFIG_BYTES, first), metrics=metrics))


def with_diverged(step: Step) -> Step:
    """JSON has no NaN or infinity, so such a metric is kept by its name alone."""
    if not (names := [key for key, value in step.metrics.items() if not math.isfinite(value)]):
        return step
    finite = {key: value for key, value in step.metrics.items() if math.isfinite(value)}
    return replace(step, metrics=finite, diverged=(*step.diverged, *names))


def count_values(step: Step) -> int:
    return len(step.config) + len(step.metrics) + len(step.diverged)


def _without_secret(key: str, value: Setting) -> Setting:
    if not isinstance(value, str):
        return value
    return REDACTED if len(value) >= 8 and _SECRET_KEY.search(key) else redact(value)


def without_secrets(command: str) -> str:
    """A command line with tokens redacted, and the values of arguments such as `--api-key` too."""
    return _SECRET_ARGUMENT.sub(rf"\1{REDACTED}", redact(command))


def declared_keys(study: Form | None, form: Form) -> list[str]:
    """The settings and metrics that the results will need."""
    if study is None:
        return list(form.report)
    arms = [key for arm in study.arms for key, _ in arm.settings]
    return [*form.report, *arms, *(line.key for line in study.controlled), *(line.key for line in study.adaptable)]
