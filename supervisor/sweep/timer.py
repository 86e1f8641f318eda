"""No event marks the end of a turn in the queue. So a job beside the sweep's sleeps until then, and starts a sweep."""

import time
from contextlib import suppress

from supervisor.github import actions
from supervisor.github.line import read_line
from supervisor.github.reader import Reader
from supervisor.github.transport import GitHub
from supervisor.model.config import WORKFLOW_FILES
from supervisor.model.errors import Outage
from supervisor.parsing.turn_end import parse_wait
from supervisor.rules.merge.line import awaits_sweep
from supervisor.sweep.repository import SweepResult

OUTPUT = "turn-ends"  # of the action
POLL_SECONDS, LOOPBACK_POLL_SECONDS = 30.0, 0.2


def turn_to_time(result: SweepResult, now: float) -> int:
    """When the first PR's turn ends, or 0 if no timer is to wait for that."""
    if not (result.line and (result.puts_off_work or awaits_sweep(result.outlook, result.line))):
        return 0
    until, longest = result.line[0].ticket.until, parse_wait(result.outlook.repo.config.timer)
    return until if longest and until - now <= longest else 0  # It may have ended since the line was decided.


def wake_at(github: GitHub, until: int) -> bool:
    """False if the turn is taken before it ends. An event follows from that, and its sweep times the next turn."""
    branch = Reader(github).repo.default_branch
    while True:
        with suppress(Outage):
            if not any(each.ticket.turn.is_first and each.ticket.until == until for each in read_line(github).members):
                return False
        if (left := until - github.now()) < 0:
            actions.dispatch(github, WORKFLOW_FILES[0], branch, {})
            return True
        time.sleep(min(left + 1, LOOPBACK_POLL_SECONDS if github.access.is_loopback else POLL_SECONDS))
