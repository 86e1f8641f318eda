"""How often a worker that waits looks at GitHub again."""

import time

from supervisor.app.session import Session

POLL_SECONDS, LOOPBACK_POLL_SECONDS = 60.0, 0.5


def poll_seconds(session: Session) -> float:
    return LOOPBACK_POLL_SECONDS if session.github.access.is_loopback else POLL_SECONDS


def wait_to_look_again(session: Session) -> None:
    time.sleep(poll_seconds(session))
