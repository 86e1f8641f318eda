"""Whether the work loop is confined, and can be on this machine."""

from supervisor.model.config import CONFIG_PATH
from supervisor.scaffold.doctor.examined import Examined
from supervisor.scaffold.doctor.findings import Finding, Health
from supervisor.work.confinement.tools import CannotConfine, working_tools

NAME = "confinement"
_OFF = "`supervisor work` runs agents with all their user's files, tokens and network."
_TURN_ON = f"Set `work.confine: true` in {CONFIG_PATH}."


def confinement(setup: Examined) -> Finding | None:
    """It is no problem of the repository's, since the loop may run on another machine."""
    if setup.config is None:
        return None
    is_on = setup.config.work.confine
    try:
        working_tools()
    except CannotConfine as error:
        said = f"The confinement cannot start on this machine: {' '.join(error.why.split()).rstrip('.')}."
        detail, fix = (said, error.fix) if is_on else (f"{_OFF} {said}", f"{error.fix} {_TURN_ON}")
        return Finding(NAME, Health.WARNING, detail, fix)
    if is_on:
        return Finding(NAME, Health.OK, "The work loop is confined, and bubblewrap works on this machine.")
    return Finding(NAME, Health.WARNING, _OFF, _TURN_ON)
