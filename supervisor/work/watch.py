"""`supervisor work --next --watch`: takes work as it becomes ready, for as long as it runs."""

import contextlib
from collections.abc import Iterator

from supervisor.model.config import Config
from supervisor.model.errors import Outage, SupervisorError
from supervisor.model.work import Stop
from supervisor.work import messages as say
from supervisor.work.polling import wait_to_look_again
from supervisor.work.worker import Worker

FIRST_RETRY = 60  # seconds


class Retries:
    """A task that ended in an error is taken again after ever longer pauses, and at once under a new config."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._pauses: dict[int, float] = {}
        self._due: dict[int, tuple[float, Config]] = {}

    def note(self, stop: Stop, config: Config) -> None:
        number = self._worker.last_taken
        pause = self._pauses.pop(number, FIRST_RETRY)
        self._due.pop(number, None)
        if stop.code == SupervisorError.exit_code and not self._worker.halted:
            self._pauses[number], self._due[number] = 4 * pause, (self._worker.session.github.now() + pause, config)

    def allow_due(self, config: Config) -> None:
        for number, (moment, earlier) in list(self._due.items()):
            if self._worker.session.github.now() >= moment or config != earlier:
                del self._due[number]
                self._worker.forget(number)


def watch(worker: Worker) -> Iterator[Stop]:
    """It ends when it is told to, when no agent can work and no wait would help, or on an error in its first look."""
    said, retries, has_begun, heard = "", Retries(worker), False, None
    with contextlib.suppress(KeyboardInterrupt), worker.taking_turns():
        while True:
            try:
                outlook = worker.look()
                retries.allow_due(outlook.repo.config)
                if (last := outlook.issues.get(worker.last_taken)) and last.answer not in (None, heard):
                    worker.resumes_at, heard = 0, last.answer  # Whoever answers may have bought more quota.
                stop, has_begun = worker.take_next(outlook, may_wait=True), True
                if stop:
                    retries.note(stop, outlook.repo.config)
                    yield stop
                    if worker.halted and not worker.resumes_at:
                        return
                    said = ""
                    continue
                status = say.sleeping(worker.resumes_at) if worker.is_paused else say.watching(worker.idle(outlook))
            except SupervisorError as error:
                if (worker.halted and not worker.resumes_at) or not (has_begun or isinstance(error, Outage)):
                    raise
                status = str(error)
            if status != said:
                worker.wishes.tell(said := status)
            wait_to_look_again(worker.session)
