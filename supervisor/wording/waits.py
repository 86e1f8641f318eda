"""The question about work that has passed its deadline: what was expected, and what was seen."""

from supervisor.model.outlook import Asking
from supervisor.model.reasons import Party, Wake
from supervisor.wording.escape import code
from supervisor.wording.reasons import listing, sentence

_EXPECTED = {
    Party.PERSON: "a worker was expected to finish",  # the one wait of theirs that is asked about
    Party.AGENT: "an agent was expected to go on",
    Party.REVIEWER: "a review was expected",
    Party.CI: "CI was expected to report",
    Party.SUPERVISOR: "a sweep was expected to go on",
    Party.NOBODY: "news of a run was expected",
}


def overdue(asking: Asking) -> tuple[str, str]:
    """The lines Blocked and Evidence."""
    first = min(asking.late, key=lambda reason: reason.why.due.value)
    blocked = "other work was expected to end" if first.why.wake is Wake.OTHER else _EXPECTED[first.move]
    if hours := first.why.due.value / 3600:
        within = f"{hours / 24:g} days" if hours > 24 else f"{hours:g} hours"
        blocked += f" within {within}, and nothing has moved"
    said = list(dict.fromkeys(map(sentence, asking.late)))[:5]
    names = listing(code(name, 80) for name in asking.seen)
    if any(reason.move is Party.CI for reason in asking.late):
        said.append(f"The checks that reported: {names or 'none'}.")
    elif names:
        said.append(f"Still recorded as running: {names}. `supervisor runs sync` settles a run that was lost.")
    return f"{blocked}. {' '.join(said)}".removesuffix("."), f"#{first.number}"
