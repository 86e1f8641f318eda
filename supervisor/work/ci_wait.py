"""The loop's wait for CI, or for its PR's turn in line. Each head has `--wait` to itself."""

import time
from collections.abc import Callable

from supervisor.model.config import WORKFLOW_NAMES
from supervisor.model.work import Situation, Stop
from supervisor.work import messages as say

# After this long with no check of any kind on the head, there is no CI to wait for.
CI_START_SECONDS = 30.0
POLL_SECONDS = 30.0


class CiWait:
    def __init__(self, longest: float, tell: Callable[[str], None], is_loopback: bool) -> None:
        self._longest, self._tell = longest, tell
        self._first_pause = 0.1 if is_loopback else 5.0
        self._since: dict[str, float] = {}  # by head

    def _waited(self, found: Situation) -> float:
        assert found.pull
        now = time.monotonic()
        return now - self._since.setdefault(found.pull.pull.head, now)

    def start_again(self) -> None:
        self._since.clear()

    def is_absent(self, found: Situation) -> bool:
        assert found.pull
        pull = found.pull.pull
        reported = any(check.workflow not in WORKFLOW_NAMES for check in pull.checks)
        return not reported and pull.conflicts is False and self._waited(found) >= CI_START_SECONDS

    def wait(self, found: Situation) -> Stop | None:
        """Sleep until the next look, or stop if the time is up."""
        waited = self._waited(found)
        if waited >= self._longest:
            return say.waits_for_ci(found)
        if waited < 0.1:
            self._tell("Waiting in line." if found.pull and found.pull.waits_in_line else "Waiting for CI.")
        time.sleep(min(max(self._first_pause, waited / 4), POLL_SECONDS, self._longest - waited))
        return None
