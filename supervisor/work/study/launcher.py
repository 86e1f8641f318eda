"""`supervisor run --all` as the loop uses it: on merged code, with remedies, and no further than the first failure."""

import contextlib
import os
from collections.abc import Callable

from msgspec.structs import replace

from supervisor.app.session import Session
from supervisor.model.errors import Refused
from supervisor.model.outlook import Outlook
from supervisor.model.records import State
from supervisor.parsing.run_lines import parse_run_line
from supervisor.rules.unattended.standing import RunStanding
from supervisor.runs.devices import Devices
from supervisor.runs.jobs import job_of
from supervisor.runs.lanes import NotStarted
from supervisor.runs.request import Request, Tell
from supervisor.runs.run_lines import Sweep, argv_of
from supervisor.work.crew import RunWishes
from supervisor.work.study.checkout import Checkout


class Launcher(Sweep):
    """`may_go_on` is asked before each launch."""

    def __init__(
        self,
        session: Session,
        outlook: Outlook,
        standing: RunStanding,
        wishes: RunWishes,
        tell: Tell,
        may_go_on: Callable[[], bool],
    ) -> None:
        request = Request(
            standing.found.number, (), "", wishes.gpus, wishes.estimate, sbatch=wishes.sbatch, merged=True
        )
        super().__init__(session, request, tell, Devices(wishes.devices, wishes.jobs, wishes.gpus, os.environ), outlook)
        self._standing, self._may_go_on, self._has_no_room = standing, may_go_on, False

    def launch_in(self, checkout: Checkout) -> None:
        """Returns once the runs on this machine have ended. Slurm's jobs are only submitted."""
        self.request = replace(self.request, unmerged=checkout.others())
        with contextlib.chdir(checkout.path):
            self.run()
        # The other ways to be interrupted are the Budget and a Controlled line, which exit as a gate does.
        if self.lanes.signalled if self.lanes else self.is_interrupted and self.code != Refused.exit_code:
            raise KeyboardInterrupt

    def _waiting(self) -> list[str]:
        """After a failure, the next runs may well fail likewise."""
        return [] if self.failed or self._has_no_room or not self._may_go_on() else super()._waiting()

    def _request(self, text: str) -> Request:
        listed, line = super()._request(text), parse_run_line(text)
        is_local = listed.sbatch is None
        # Nobody is there to stop a run at the Budget. A job's hard limit would be its estimate, so the loop watches it.
        request = replace(listed, hard_limit=listed.hard_limit or is_local, can_wait=self._has_jobs())
        if (command := self._standing.command(text)) == line.command:
            return request
        name = replace(line, command=command).name
        return replace(request, argv=argv_of(command, not is_local), line=name, stands_for=line.name)

    def _has_jobs(self) -> bool:
        return any(step.state is State.RUNNING and job_of(step) for step in self.report.steps)

    def _not_started(self, outcome: NotStarted) -> None:
        """Jobs mostly use less than they reserve, so nobody is asked for more Budget until they have ended."""
        if outcome.is_crowded and self._has_jobs():
            self._has_no_room = True
        else:
            super()._not_started(outcome)

    def _say_how_it_went(self) -> None:
        """The loop goes on, and says so itself at its stop."""
