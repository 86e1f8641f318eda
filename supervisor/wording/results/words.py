"""Small pieces that every form of the results shares."""

from collections.abc import Callable, Sequence

from supervisor.wording.escape import code

MAX_ITEMS = 5
NO_ARM = "(no single arm)"

# Makes a name or a value from a run inert, in the form that is being written. Sentences hold no other markup.
Quote = Callable[[str], str]


def in_markdown(text: str) -> str:
    return code(text, 80) or "not set"


def some(items: Sequence[str], quote: Quote) -> str:
    shown = ", ".join(map(quote, items[:MAX_ITEMS]))
    return shown + (f" and {len(items) - MAX_ITEMS} more" if len(items) > MAX_ITEMS else "")


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def signed(value: float) -> str:
    return ("+" if value > 0 else "") + number(value)


def span(interval: tuple[float, float] | None) -> str:
    return "–" if interval is None else f"{number(interval[0])} to {number(interval[1])}"


def chance(p: float | None) -> str:
    return "–" if p is None else "under 0.001" if p < 0.001 else f"{p:.3f}"


def hours(known: float, unknown: int) -> str:
    shown = "under 0.01" if 0 < known < 0.005 else f"{known:,.2f}".rstrip("0").rstrip(".")
    return shown if not unknown else f"{shown} + unknown" if known else "unknown"
