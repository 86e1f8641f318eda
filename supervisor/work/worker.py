"""`supervisor work`: claims tasks, and drives each to a stop."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Collection, Iterator
from typing import NoReturn

from msgspec.structs import replace

from supervisor.app.claims import Lease, is_taken
from supervisor.app.session import Session, require_config
from supervisor.app.situations import in_world, look, open_tasks
from supervisor.model.errors import Outage, Refused, SupervisorError
from supervisor.model.forms import Kind
from supervisor.model.outlook import Outlook, Standing
from supervisor.model.reasons import Action, Party, Why
from supervisor.model.work import Ending, Situation, Stop, branch_of
from supervisor.rules.dispatch import state_of
from supervisor.rules.notes import is_watched
from supervisor.rules.outages import next_try_of_github
from supervisor.rules.roles import has_role
from supervisor.rules.work import approved_of
from supervisor.system.git import Worktree
from supervisor.work import library
from supervisor.work import messages as say
from supervisor.work.branch import Branch
from supervisor.work.clone import Clone
from supervisor.work.confinement.confinement import Confinement
from supervisor.work.confinement.tools import Tools, working_tools
from supervisor.work.crew import Crew, Wishes, crew_of, reviewer_account
from supervisor.work.driver import Driver
from supervisor.work.inspection import check_steps, require_tools
from supervisor.work.jobs import Jobs, Unavailable
from supervisor.work.metering import settle_abandoned
from supervisor.work.polling import wait_to_look_again
from supervisor.work.room import Room
from supervisor.work.study.driver import RunDriver
from supervisor.work.study.mending import Mender
from supervisor.work.waiting_pulls import WaitingPulls, may_get_a_turn

MakeDriver = Callable[[Lease, Situation, contextlib.ExitStack], Driver | RunDriver]


def _has_turn(found: Situation) -> bool:
    """The PRs behind it wait for this."""
    return found.action is Action.MERGE and found.pull is not None and found.pull.place is not None


class Worker:
    """`halted` says that what stopped the last task would stop any other, and `resumes_at` when that should pass."""

    def __init__(self, session: Session, wishes: Wishes) -> None:
        self.session, self.wishes = session, wishes
        self.repo = session.reader().repo
        self.halted, self.resumes_at = False, 0.0
        outlook, me = Outlook(repo=self.repo), self.repo.viewer
        require_config(outlook)
        if session.github.access.app_id or me in (self.repo.config.supervisor, "github-actions[bot]"):
            raise SupervisorError(say.as_supervisor(me))
        if not in_world(session, outlook, lambda world: has_role(world, me)):
            raise Refused(say.no_role(me))
        self.reviewer = reviewer_account(session, wishes.reviewer_token, me)
        self._left_at: dict[int, str] = {}
        self._taken: set[int] = set()
        self._damaged: set[int] = set()  # closed tasks whose worktrees cannot be read
        self.last_taken = 0
        self._waiting: WaitingPulls | None = None
        self._awaits_line = False  # a PR that it has left is still in line, or one is mended once the line is empty

    @functools.cached_property
    def clone(self) -> Clone:
        return Clone(os.getcwd(), self.session.github.access, self.repo)

    def work_on(self, number: int) -> Stop:
        found = look(self.session, number, self.reviewer[1])
        return self._take(found) or say.claimed(look(self.session, number))

    def work_through(self) -> Iterator[Stop]:
        """Take ready tasks until none is left. One that has stopped is taken again only once it has changed."""
        with self.taking_turns():
            idle_since = time.monotonic()
            while not self.halted:
                outlook, may_wait = self.look(), time.monotonic() - idle_since < self.wishes.wait
                if stop := self.take_next(outlook, may_wait=may_wait):
                    yield stop
                    idle_since = time.monotonic()
                elif self._awaits_line and may_wait:
                    wait_to_look_again(self.session)
                else:
                    yield self.idle(outlook)
                    return

    @contextlib.contextmanager
    def taking_turns(self) -> Iterator[None]:
        """Meanwhile a task whose PR waits in line is left for other work, until its turn comes."""
        self._waiting = WaitingPulls(self.session, lambda: self.clone, self._tell)
        with self._waiting.kept():
            yield

    def look(self) -> Outlook:
        outlook = self.session.look_all(self.wishes.tell)
        require_config(outlook)
        self._tidy([number for number, report in outlook.issues.items() if not report.issue.open])
        return outlook

    @property
    def is_paused(self) -> bool:
        return self.session.github.now() < self.resumes_at

    def take_next(self, outlook: Outlook, among: Collection[int] | None = None, may_wait: bool = False) -> Stop | None:
        """None if no task is ready. `among` are the issues of one study. With `may_wait`, the caller looks again."""
        if self.is_paused:
            return None
        self.halted, self.resumes_at = False, 0
        tasks = open_tasks(self.session, outlook, self.reviewer[1], runs=self.wishes.takes_runs)
        tasks = [each for each in tasks if among is None or each.number in among]
        left = (each for each in tasks if self._waiting and each.number in self._waiting)
        self._awaits_line = any(each.action is Action.WAIT and not each.is_claimed for each in left)
        for found in sorted(tasks, key=lambda each: (not _has_turn(each), each.action is Action.WAIT)):
            if may_wait and found.is_put_off:
                self._awaits_line = True
                self.forget(found.number)
            elif self._is_for_me(found) and (stop := self._take(found)):
                self._taken.add(found.number)
                self.last_taken = found.number
                self._left_at.setdefault(found.number, state_of(found))
                if self.resumes_at:
                    del self._left_at[found.number]
                return stop
        return None

    def idle(self, outlook: Outlook) -> Stop:
        if outlook.repo.config.paused:
            return say.paused(self.repo.url)
        asking = [each for each in outlook.issues.values() if each.issue.open and each.standing is not Standing.DRAFT]
        waiting = [each.issue.number for each in asking if each.move is Party.PERSON]
        return say.nothing_ready(self.repo.url, len(self._taken), sorted(waiting))

    def forget(self, number: int) -> None:
        """Take this task again, though it has not changed."""
        self._left_at.pop(number, None)

    def _is_for_me(self, found: Situation) -> bool:
        if not found.action.needs_worker or self._left_at.get(found.number) == state_of(found):
            return False
        if self._waiting and may_get_a_turn(found) and is_watched(found.claims, found.now):
            return False
        self._left_at.pop(found.number, None)
        return True

    def _take(self, found: Situation) -> Stop | None:
        """None if another worker has it."""
        number, config = found.number, found.repo.config
        if not found.action.needs_worker:
            if found.action is Action.CLOSED and found.turns:
                self._tidy([number])
            return self._at_rest(found)
        self.clone.default_branch = found.repo.default_branch
        if found.task.form.kind is Kind.RUN:
            return self._claim(number, self._run_driver)
        crew, clone = crew_of(self.wishes, config.work), self.clone
        if is_taken(found, clone.id):
            return None
        try:
            loop, checks = library.load(clone.tree, clone.fetch()[0], config, self.wishes.loop)
        except Outage as outage:  # Only a claim tells the sweep to start the task again.
            return self._claim(number, functools.partial(_raise, outage))
        if not (check_steps(checks, found) or approved_of(found).for_reviewer):
            return say.failed(found, SupervisorError(say.nothing_checks(number)))
        require_tools(checks)
        tools = self._confinement_tools(found)

        def driver(lease: Lease, found: Situation, stack: contextlib.ExitStack) -> Driver:
            name = found.pull.pull.branch if found.pull else branch_of(number)
            room = functools.partial(self._room, stack, tools, found, crew)
            branch = Branch(clone, number, name, self.repo.viewer, room)
            jobs = Jobs(lease, branch, crew, loop, checks, functools.partial(self._tell, number))
            return Driver(jobs, self.reviewer, self.wishes.wait, has_other_work=self._waiting is not None)

        return self._claim(number, driver)

    def _run_driver(self, lease: Lease, found: Situation, stack: contextlib.ExitStack) -> RunDriver:
        number, config, clone = found.number, found.repo.config, self.clone
        tell = functools.partial(self._tell, number)

        @functools.cache
        def mender() -> Mender:
            crew = crew_of(self.wishes, config.work)
            room = functools.partial(self._room, stack, self._confinement_tools(found), found, crew)
            branch = Branch(clone, number, branch_of(number), self.repo.viewer, room)
            return Mender(lease, branch, crew, *library.load(clone.tree, branch.base, config, self.wishes.loop), tell)

        return RunDriver(lease, clone, self.wishes, mender, tell)

    def _confinement_tools(self, found: Situation) -> Tools | None:
        is_confined = found.repo.config.work.confine if self.wishes.confine is None else self.wishes.confine
        return working_tools() if is_confined else None

    def _claim(self, number: int, make_driver: MakeDriver) -> Stop | None:
        clone = self.clone
        if self._waiting:
            self._waiting.drop(number)
        with clone.locked(number) as is_free, contextlib.ExitStack() as stack:
            if not is_free:
                return None
            # Another worker may have come and gone since the last look.
            found = look(self.session, number, self.reviewer[1])
            if not found.action.needs_worker:
                return self._at_rest(found)
            lease = Lease.take(self.session, found, clone.id)
            stop = self._drive(lease, found, stack, make_driver) if lease else None
        if stop and stop.closed:
            self._tidy([number])
        return stop

    def _room(
        self, stack: contextlib.ExitStack, tools: Tools | None, found: Situation, crew: Crew, tree: Worktree
    ) -> Room:
        if tools is None:
            return Room(tree)
        task, tell = (self.session.github.access, found.number), functools.partial(self._tell, found.number)
        return Confinement(stack, tools, found.repo.config.work, (*crew.agents, *crew.reviewers), task, tell, tree)

    def _at_rest(self, found: Situation) -> Stop:
        """The end of a pause or of a red branch leaves no mark on a task. A claim does, and earns a new worker."""
        stop = say.at_rest(found)
        is_lifted_unseen = any(reason.why in (Why.PAUSED, Why.MAIN_RED, Why.MAIN_RERUN) for reason in found.reasons)
        is_due = is_lifted_unseen and found.repo.config.work.workers and not is_taken(found, self.clone.id)
        if is_due and (lease := Lease.take(self.session, found, self.clone.id)):
            lease.release(Ending(stop.done, gated=True))
        return stop

    def _drive(self, lease: Lease, found: Situation, stack: contextlib.ExitStack, make_driver: MakeDriver) -> Stop:
        """However it ends, the work is kept and the claim released."""
        driver, stop, has_failed, retry_at = None, say.interrupted(found), False, 0
        try:
            settle_abandoned(self.session, found)
            driver = make_driver(lease, found, stack)
            stop = driver.run()
        except Unavailable as error:
            self.halted, self.resumes_at, now = True, error.retry_at, driver.found if driver else found
            stop = say.unserved(now, error, error.retry_at) if error.retry_at else say.failed(now, error)
        except Outage as error:
            retry_at = next_try_of_github(found.claims, self.session.github.now())
            self.halted, self.resumes_at = True, retry_at
            stop = say.unserved(driver.found if driver else found, error, retry_at)
        except SupervisorError as error:
            stop, has_failed = say.failed(driver.found if driver else found, error), True
        except KeyboardInterrupt:
            self.halted = True
            stop = say.interrupted(driver.found if driver else found)
        finally:
            if driver:
                driver.park()
                found = driver.found
            head = found.pull.pull.head if found.pull else ""
            needs, resumes = say.left_to_a_person(stop, found), bool(stop.awaits or self.is_paused or found.is_put_off)
            if has_failed and isinstance(driver, Driver):  # An error can quote the work.
                needs = driver.jobs.screen.to_post(needs)
            ending = Ending(
                stop.done, found.action is Action.STOP, needs, head, stop.awaits, found.repo.tip, retry_at=retry_at
            )
            if self._waiting and found.pull and may_get_a_turn(found) and not (needs or has_failed or self.halted):
                lease.release(replace(ending, watches=True), resumes=True)
                self._waiting.add(lease, ending, found.pull.pull.number)
            else:
                lease.release(ending, resumes)
        self._left_at[found.number] = state_of(replace(found, holder=None))
        return stop

    def _tidy(self, closed: list[int]) -> None:
        """Remove the worktrees of closed tasks, unless they hold something that is nowhere else."""
        for number in set(closed) & set(self.clone.tasks()) - self._damaged:
            try:
                with self.clone.locked(number) as is_free:
                    if is_free and self.clone.is_clean(number):
                        self.clone.remove(number, branch_of(number))
            except (SupervisorError, OSError) as error:
                self._damaged.add(number)
                self._tell(number, f"Its worktree {self.clone.path(number)} is left as it is: {error}")

    def _tell(self, number: int, text: str) -> None:
        self.wishes.tell(f"#{number}: {text}")


def _raise(error: SupervisorError, *_: object) -> NoReturn:
    raise error
