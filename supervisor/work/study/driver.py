"""Takes one claimed run issue to a stop. Each pass reads GitHub afresh and does one thing, so any can resume."""

import time
from collections.abc import Callable, Sequence

from supervisor.app.ask import ask
from supervisor.app.claims import RENEW_SECONDS, Lease
from supervisor.app.session import issue_in, require_config
from supervisor.app.situations import in_world
from supervisor.app.spending import NotAdmitted
from supervisor.model.amounts import Unit
from supervisor.model.errors import Outage, Refused, SupervisorError
from supervisor.model.options import LoopQuestion
from supervisor.model.reasons import Action, Due
from supervisor.model.records import State, Step
from supervisor.model.work import Situation, Stop
from supervisor.rules.budget.steps import entries
from supervisor.rules.dispatch import state_of
from supervisor.rules.unattended.adapting import likeness, remedies
from supervisor.rules.unattended.readiness import relatives
from supervisor.rules.unattended.standing import Failed, RunStanding
from supervisor.rules.work import situation
from supervisor.rules.world import World
from supervisor.work import library
from supervisor.work import messages as loop_says
from supervisor.work.clone import Clone
from supervisor.work.crew import Wishes
from supervisor.work.jobs import Unavailable
from supervisor.work.polling import wait_to_look_again
from supervisor.work.questions import raise_blocker
from supervisor.work.study import following
from supervisor.work.study import messages as say
from supervisor.work.study.checkout import Checkout, merged_commit
from supervisor.work.study.launcher import Launcher
from supervisor.work.study.mending import Mender

_NOT_LAUNCHED = (State.CANCELLED, State.STALE)  # what a run is left as when its start fails after admission


class RunDriver:
    """`mender` is called at the first failure. Until then no agent need be installed."""

    def __init__(
        self, lease: Lease, clone: Clone, wishes: Wishes, mender: Callable[[], Mender], tell: Callable[[str], None]
    ) -> None:
        self.lease, self.session, self.number = lease, lease.session, lease.number
        self.clone, self.wishes, self._mender, self.tell = clone, wishes, mender, tell
        self._checkout: Checkout | None = None
        self._unserved: Unavailable | None = None
        self._refusal: SupervisorError | None = None  # of a command that never started
        self._launched_at: object = None  # how things stood after the last launches
        self._over: set[str] = set()  # jobs that have been seen past the Budget
        self._said: set[str] = set()
        self._look()
        self._began = self.found.now

    @property
    def found(self) -> Situation:
        return self.standing.found

    def park(self) -> None:
        """There is no unfinished work to keep. Slurm's jobs go on, and the next worker follows them."""

    def run(self) -> Stop:
        down_since = None
        while True:
            try:
                if stop := self._pass():
                    return stop
                down_since = None
            except Outage as error:
                down_since = down_since or time.monotonic()
                if time.monotonic() - down_since >= self.wishes.wait:
                    raise
                self._sleep(str(error))

    def _look(self) -> None:
        def read(world: World) -> RunStanding:
            found = situation(world, outlook, self.number)
            times = {entry.step.id: entry.at for entry in entries(world, report.issue)}
            return RunStanding(found, relatives(world, outlook, report), remedies(world, report), times)

        self.lease.interrupted.clear()
        outlook = self.outlook = self.session.look(self.number)
        require_config(outlook)
        report = issue_in(outlook, self.number)
        self.standing = in_world(self.session, outlook, read)

    def _pass(self) -> Stop | None:
        self._look()
        if not self.lease.holds(self.found):
            return loop_says.claimed(self.found)
        if self.found.holder and self.found.now - self.found.holder.seen > 2 * RENEW_SECONDS:
            self.lease.renew(self.session.github)
        if following.catch_up(self.session, self.outlook, self.number, self._tell_once):
            self._look()
        self._keep_within_budget()
        if self.found.action is Action.LAUNCH and self.standing.free and self._move_on():
            return None
        return self._follow()

    def _move_on(self) -> bool:
        """Whether anything was done. What the loop cannot mend becomes a blocker, since nobody reads its output."""
        if self._refusal or (self._unserved and self.found.now < self._unserved.retry_at):
            return False
        self._unserved = None
        try:
            return self._mend_or_launch()
        except Outage:
            raise
        except SupervisorError as error:
            if isinstance(error, Unavailable) and error.retry_at:
                self._unserved = error
                return True
            self._look()
            if self.found.action is Action.LAUNCH:
                reasons = error.reasons if isinstance(error, NotAdmitted) else ()
                self._ask(LoopQuestion.RUNS_STUCK, say.cannot_go_on(reasons or str(error)))
            return True

    def _mend_or_launch(self) -> bool:
        standing, most = self.standing, self.found.repo.config.work.max_rounds
        if (state := self._state()) == self._launched_at and standing.under_way:
            return False
        commit, tip = merged_commit(self.clone, standing.kept_commit(), self.session.github.pause)
        if breach := standing.breach():
            ask(self.session, self.number, say.breaks_controlled(breach), controlled=True)
        elif len(cut := standing.most_cut_off()) >= most:
            self._ask(LoopQuestion.RUNS_STUCK, say.cut_off_again(cut))
        elif failures := standing.failures(commit):
            if (rounds := standing.rounds(failures[0].line)) >= most:
                self._ask(LoopQuestion.RUNS_STUCK, say.not_mended(failures[0], rounds))
            else:
                like = likeness(failures[0].line)
                self._mend([each for each in failures if likeness(each.line) == like], commit == tip)
        else:
            self._launch(commit)
            self._look()
            self._launched_at = state if self._state() == state else None
            if (
                self._launched_at and not self._refusal
            ):  # There was no room, or another launcher has reserved the lines.
                wait_to_look_again(self.session)
        return True

    def _state(self) -> object:
        found = self.found
        return state_of(found), found.limits, found.task.form.runs, len(self.standing.under_way)

    def _launch(self, commit: str) -> None:
        if self._checkout is None or self._checkout.commit != commit:
            self._checkout = Checkout(self.clone, self.number, commit)
            self.tell(say.launching(commit, str(self._checkout.path)))
        setup = library.load(self.clone.tree, commit, self.found.repo.config, self.wishes.loop)[1].setup
        if kept := self._checkout.prepare(setup):
            self.tell(say.restored(kept))

        def may_go_on() -> bool:
            return not self.lease.interrupted.is_set()

        known = {step.id for step in self.standing.runs}
        try:
            Launcher(self.session, self.outlook, self.standing, self.wishes.runs, self.tell, may_go_on).launch_in(
                self._checkout
            )
        except (Outage, Refused):
            raise
        except SupervisorError as error:
            self._look()
            if any(step.id not in known and step.state in _NOT_LAUNCHED for step in self.standing.runs):
                raise
            # Another option or another machine may do, and a blocker would stop that worker too.
            self._refusal = error
            if self._our_jobs():
                self.tell(str(error))

    def _mend(self, alike: list[Failed], is_tip: bool) -> None:
        """An agent that is not confined can reach the checkout and the issue, so both are compared afterwards."""
        found, failed = self.found, alike[0]
        checkout = Checkout(self.clone, self.number, failed.step.commit)
        mender, changes, untracked = self._mender(), checkout.changes(), checkout.untracked()
        self.tell(say.mending(failed))
        try:
            advice = mender.mend(found, alike, checkout.path, is_tip)
        finally:
            if checkout.changes() != changes:
                following.cancel(self._our_jobs(), self.tell)
                self.tell(say.restored(checkout.restore()))
            # While jobs are under way, a new file may be theirs.
            if not self.standing.under_way and (added := checkout.untracked() - untracked):
                self.tell(say.restored(checkout.set_aside(added)))
        self._look()
        task = self.found.task
        if task.form.runs != found.task.form.runs and task.issue.editor == found.repo.viewer:
            self._ask(LoopQuestion.RUNS_STUCK, say.RUNS_EDITED)
        elif advice and advice.bug:
            self._ask(LoopQuestion.RUN_BUG, say.has_a_bug(failed, advice.bug), f"#{advice.bug}")
            mender.wait_for_fix(self.number, advice.bug)
        elif advice:
            self.tell(say.mended(advice))

    def _our_jobs(self) -> list[Step]:
        return list(filter(following.is_our_job, self.found.task.steps))

    def _keep_within_budget(self) -> None:
        """A job has outlasted its reservation, and nothing is left. Queued jobs lose nothing, so they go first."""
        following.mark_followed(self._our_jobs())
        over = [step for step in self._our_jobs() if step.over]
        if still := [step for step in over if step.id in self._over]:
            self.tell(say.STOPPING_JOBS)
            following.cancel(still, self.tell)
        elif over:
            following.cancel(self._our_jobs(), self.tell, only_queued=True)
        self._over = {step.id for step in over}

    def _follow(self) -> Stop | None:
        """Its own jobs are followed even at a gate, since nothing else would record them or keep them in the Budget."""
        found, under_way = self.found, self.standing.under_way
        awaited, error = self._our_jobs(), self._refusal or self._unserved
        if found.action is Action.LAUNCH and not error:
            awaited += filter(following.is_launched, under_way)
        if not awaited:
            if error and found.action is Action.LAUNCH:
                raise error
            return say.at_rest(found, under_way)
        if found.action is Action.LAUNCH and self._is_overdue(awaited):
            self._ask(LoopQuestion.RUNS_LATE, say.late(awaited))
        self._sleep(say.following(len(awaited)))
        return None

    def _is_overdue(self, awaited: Sequence[Step]) -> bool:
        """The sweep asks nothing while a worker is alive, and a job can wait in a queue for ever."""
        moves = (max(step.start or 0, step.end or 0) for step in self.standing.runs if step.state.final)
        since = max(self._began, self.standing.answered_at, *moves)
        return self.found.now - since > Due.DAY.value + max(step.estimate[Unit.SECONDS] for step in awaited)

    def _sleep(self, why: str) -> None:
        self._tell_once(why)
        wait_to_look_again(self.session)

    def _tell_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.tell(text)

    def _ask(self, question: LoopQuestion, blocked: str, *evidence: str) -> None:
        self.tell(f"Blocked: {blocked}.")
        raise_blocker(self.session, self.number, question, blocked, evidence)
