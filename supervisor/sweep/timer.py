"""No event marks the end of a turn in the queue. So a job beside the sweep's sleeps until then, and starts a sweep."""

import time
from contextlib import suppress

from supervisor.github import actions
from supervisor.github.line import read_line
from supervisor.github.reader import Reader
from supervisor.github.transport import GitHub
from supervisor.model.config import WORKFLOW_FILES
from supervisor.model.errors import Outage
from supervisor.parsing.config import timer_seconds
from supervisor.rules.merge.line import awaits_button, awaits_sweep, in_order
from supervisor.sweep.repository import SweepResult

OUTPUT = "turn-ends"  # of the action
POLL_SECONDS, LOOPBACK_POLL_SECONDS = 30.0, 1.0
OUTAGE_TRIES = 30  # the job is billed while it waits for GitHub


def turn_to_time(result: SweepResult, now: float) -> int:
    """When the first PR's turn ends, or 0 if no timer is to wait for that."""
    if not result.line:
        return 0
    config, first = result.outlook.repo.config, result.line[0]
    is_by_hand = awaits_button(result.outlook.pulls.get(first.number))
    if not (result.puts_off_work or awaits_sweep(config, result.line, is_by_hand)):
        return 0
    until, longest = first.ticket.until, timer_seconds(config.timer)
    return until if longest and until - now <= longest else 0  # It may have ended since the line was decided.


def wake_at(github: GitHub, until: int) -> bool:
    """False if the turn is taken first, or nobody waits any more. The sweep for that event times the next turn."""
    reader, tries = Reader(github), OUTAGE_TRIES
    poll = LOOPBACK_POLL_SECONDS if github.access.is_loopback else POLL_SECONDS
    while True:
        with suppress(Outage):
            if not _is_awaited(reader, until):
                return False
        try:
            if (left := until - github.now()) < 0:
                # One that seemed to fail may have landed, but a second sweep does no harm.
                actions.dispatch(github, WORKFLOW_FILES[0], reader.repo.default_branch, {})
                return True
        except Outage:
            left, tries = poll, tries - 1
            if not tries:
                raise
        time.sleep(min(left + 1, poll))


def _is_awaited(reader: Reader, until: int) -> bool:
    config, waiting = reader.repo.config, in_order(read_line(reader.github), until)
    is_first = waiting and waiting[0].ticket.until == until
    return bool(is_first and (config.work.workers or awaits_sweep(config, waiting)))
