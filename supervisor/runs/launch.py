"""One run on this machine: reserve, run, reserve more if need be, record."""

import math
import os
import re
import shlex
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from supervisor.app import spending
from supervisor.app.session import Session, issue_in
from supervisor.model.errors import Refused, SupervisorError
from supervisor.model.outlook import Outlook
from supervisor.model.records import State, Step
from supervisor.model.relations import Relation
from supervisor.parsing.fingerprint import error_line, fingerprint
from supervisor.rules.conclude.spec import broken_controlled
from supervisor.runs import estimates, identity, journal, notes, outputs, run_folder, unsent
from supervisor.runs import messages as wording
from supervisor.runs.child import ENDING, Child
from supervisor.runs.elsewhere import require_countable
from supervisor.runs.family import has_gpu_budget, look_at_family
from supervisor.runs.gpus import find_gpus, hiding_gpus, under_a_budget
from supervisor.runs.journal import Entry
from supervisor.runs.outcome import missing_metrics, with_outputs
from supervisor.runs.request import Request, Tell, new_step, prepare_folder, require_program, variables
from supervisor.runs.seen_gpus import SeenGpus
from supervisor.runs.settling import SIGN_OF_LIFE_SECONDS
from supervisor.runs.sync import require_known_use
from supervisor.runs.watchdog import watched
from supervisor.runs.watching import Watch

HEARTBEAT_SECONDS = 30
COUNT_SECONDS = 2  # between looks at the GPUs that the run sees
CLOCK_SLACK = 2  # the server tells its time to the second
LEAST_MORE, MOST_PAUSE = 60, 300  # seconds: what is reserved at a time, and the wait before asking again
_HYDRAS_GRAMMAR = re.compile(r"Ambiguous value for argument '|hydra\.cc/\S*override_grammar")


class Ended(Struct, frozen=True):
    """`interrupted` says that a signal or the limit ended it, so that nothing more should be launched."""

    code: int
    interrupted: bool = False
    signal: int = 0  # that the launcher passed on


def launch(session: Session, outlook: Outlook, request: Request, tell: Tell) -> Ended:
    issue_in(outlook, request.issue)
    require_program(request.argv)
    require_countable(line := shlex.join(request.argv), request.gpus)
    hidden = hiding_gpus(line) if request.gpus == 0 else {}
    step = _inside_a_job(_planned(outlook, request, tell))
    require_known_use(session, outlook, request.issue, step, tell)
    with admitted(session, request, step) as (entry, held):
        return _Running(session, request, tell, entry, held).run(outlook, hidden)


@contextmanager
def admitted(session: Session, request: Request, step: Step) -> Iterator[tuple[Entry, spending.Held]]:
    """A reservation that is on disk before it is on GitHub, so that no crash leaves it unaccounted for."""
    number, queued = request.issue, request.sbatch is not None
    entry = Entry(session.github.access.api, session.github.repo, number, step)
    with journal.keeping(entry), watched(step.id, session.github.access.token):
        try:
            held = spending.reserve(session, number, step, queued, request.wanted, request.can_wait)
        except BaseException as error:
            with suppress(OSError):
                journal.run_dir(step.id).rmdir()
            if isinstance(error, Refused):
                journal.forget(entry)
            raise
        entry = replace(entry, step=held.step, comment=held.comment)
        unsent.keep(entry)
        yield entry, held


def _planned(outlook: Outlook, request: Request, tell: Tell) -> Step:
    if has_gpu_budget(outlook, request.issue):
        gpus = under_a_budget(shlex.join(request.argv), request.gpus, os.environ, request.issue)
    else:
        gpus = (find_gpus(shlex.join(request.argv), os.environ) or 0) if request.gpus is None else request.gpus
    seconds = request.seconds(gpus) or estimates.from_history(outlook, request.issue, request.name)
    if not request.estimate:
        tell(wording.estimated(seconds))
    seconds = seconds or estimates.first_guess(outlook, request.issue, gpus)
    return new_step(request, gpus, estimates.reservation(gpus, seconds))


def _inside_a_job(step: Step) -> Step:
    """Relate the run to the Slurm job that it is in, so that sacct's record does not count it again."""
    env = os.environ
    if not (job := env.get("SLURM_JOB_ID")):
        return step
    if env.get("SLURM_ARRAY_JOB_ID") and env.get("SLURM_ARRAY_TASK_ID"):
        job = f"{env['SLURM_ARRAY_JOB_ID']}_{env['SLURM_ARRAY_TASK_ID']}"
    return replace(
        step, aliases=(Relation.INSIDE.alias(step.id, identity.slurm_id(env.get("SLURM_CLUSTER_NAME", ""), job)),)
    )


class _Running:
    """The command, with threads for its heartbeat, to watch it and to reserve more. Only the last waits for GitHub."""

    def __init__(self, session: Session, request: Request, tell: Tell, entry: Entry, held: spending.Held) -> None:
        self.session, self.request, self.tell, self.entry, self.held = session, request, tell, entry, held
        self.child = Child()
        self.start, self.began = held.step.start or 0, time.monotonic()
        self.over = threading.Event()
        self.stirred = threading.Event()  # it is over, or has more GPUs than are reserved
        self.at_limit = False

    def _elapsed(self) -> float:
        return time.monotonic() - self.began

    def run(self, outlook: Outlook, more_variables: dict[str, str]) -> Ended:
        step = self.held.step
        self.tell(wording.started(self.request.issue, step, journal.run_dir(step.id)))
        env = os.environ | variables(outlook, self.request, step) | more_variables
        work = (self._beat, self._watch, self._count, self._keep_reserved)
        heart, watcher, counter, keeper = (threading.Thread(target=each, daemon=True) for each in work)
        with self.child.passing_signals():
            prepare_folder(outlook, self.request, step, self.tell)
            self.watch = Watch(folder := journal.run_dir(step.id), step, self.held.study)
            self.gpus = SeenGpus(shlex.join(self.request.argv), env, folder, step.gpus or 0)
            notes.add_note(folder, "start")
            self.began = time.monotonic()
            try:
                self.entry = replace(
                    self.entry, command=self.child.start(self.request.argv, env, folder / run_folder.LOG)
                )
            except OSError as error:
                self._record(replace(step, state=State.CANCELLED, end=self.start, error="it never started"))
                raise SupervisorError(f"`{self.request.argv[0]}` cannot be started: {error.strerror}.") from None
            for thread in (heart, watcher, counter, keeper):
                thread.start()
            code = self.child.wait(lambda processes: self.tell(wording.waiting_for(processes)))
            seconds = self._elapsed()
            self.over.set()
            self.stirred.set()
            heart.join()
            counter.join()
            step = self._outcome(code, seconds)
            unsent.keep(replace(self.entry, step=step))
            *parts, step = self._with_outputs(step, outlook)
            jobs = [replace(self.entry, step=part, comment=0, command=None) for part in parts]
            for entry in (*jobs, replace(self.entry, step=step)):
                unsent.keep(entry)
        keeper.join()
        self._record(replace(step, estimate=self.held.step.estimate, over=self.held.step.over), jobs)
        is_stopped = self.at_limit or bool(self.watch.breaking)
        ended_by = self.child.ended_by or 0
        return Ended(Refused.exit_code if is_stopped else code, is_stopped or bool(ended_by), ended_by)

    def _watch(self) -> None:
        if self.watch.finds_a_breach(self.child.processes, self.over):
            self.tell(wording.OFF_SPEC)
            self.child.stop()

    def _count(self) -> None:
        is_over = False
        while not is_over:
            is_over = self.over.wait(COUNT_SECONDS)
            if self.gpus.has_risen(self.child.processes()):
                self.tell(wording.sees_more(self.gpus.charged))
                self.stirred.set()

    def _beat(self) -> None:
        while True:
            end = round(self.start + self._elapsed(), 3)
            unsent.keep(replace(self.entry, step=replace(self.held.step, end=end, gpus=self.gpus.charged)))
            if self.over.wait(HEARTBEAT_SECONDS):
                return

    def _keep_reserved(self) -> None:
        pause = shown = 0.0
        while self._goes_on_after(min(max(pause, self._reserved() - self._elapsed()), SIGN_OF_LIFE_SECONDS)):
            if self._elapsed() - shown >= SIGN_OF_LIFE_SECONDS - 1:
                with suppress(SupervisorError):
                    spending.report_alive(self.session, self.held)
                    shown = self._elapsed()
            if self._reserved() - self._elapsed() > 1:
                continue
            try:
                fits = self._extend()
            except SupervisorError as error:
                if not pause:
                    self.tell(wording.could_not_extend(str(error)))
                pause = min(max(2 * pause, 5), MOST_PAUSE)
                continue
            pause = 0 if fits else MOST_PAUSE
            if not fits and self.request.hard_limit and not self.over.is_set():
                self.at_limit = True
                self.tell(wording.STOPPING)
                self.child.stop()

    def _goes_on_after(self, seconds: float) -> bool:
        """A run that turns out to have more GPUs has used up its reservation, and so must reserve again."""
        self.stirred.wait(0 if self.over.is_set() else seconds)
        self.stirred.clear()
        if self.over.is_set():
            return False
        if (gpus := self.gpus.charged) > (self.held.step.gpus or 0):
            step = replace(self.held.step, gpus=gpus, estimate=estimates.reservation(gpus, self._elapsed()))
            self.held = replace(self.held, step=step)
        return True

    def _reserved(self) -> float:
        return self.held.step.estimate.seconds or 0

    def _extend(self) -> bool:
        """Reserve 50% more time, or what is left of the budget if that is less."""
        step, elapsed = self.held.step, self._elapsed()
        wanted = math.ceil(elapsed + max(elapsed / 2, LEAST_MORE))
        left = estimates.seconds_left(
            look_at_family(self.session, self.request.issue), self.request.issue, step.gpus or 0
        )
        total = min(wanted, self._reserved() + left - 0.01)
        if self.over.is_set():
            return True
        if total < self._elapsed() + 1:
            if step.over:
                return False
            total = wanted
        self.held, fits = spending.extend(self.session, self.held, estimates.reservation(step.gpus or 0, total))
        if fits:
            self.tell(wording.extended(self.held.step))
        elif not step.over and not self.request.hard_limit:
            self.tell(wording.past_the_limit(self.request.issue))
        return fits

    def _with_outputs(self, step: Step, outlook: Outlook) -> list[Step]:
        owner, report = self.watch.end(step.state is State.SUCCEEDED), outlook.issues[self.request.issue]
        found = self.watch.at_the_end(owner)
        whole = with_outputs(step, found, owner.end)
        steps = [outputs.publishable(each, outputs.declared_keys(report.study, report.form)) for each in whole]
        warnings = [warning for each in found for warning in each.warnings]
        if owner.succeeded:
            warnings += [text for each in found for text in missing_metrics(each, owner.trail.plan, report.form.report)]
        had, kept = (sum(map(outputs.count_values, some)) for some in (whole, steps))
        for warning in (*dict.fromkeys(warnings), *([wording.too_many_values(had - kept)] if had > kept else ())):
            self.tell(warning)
        return steps

    def _outcome(self, code: int, seconds: float) -> Step:
        output = self.child.output()
        step = replace(self.held.step, end=round(self.start + seconds, 3), exit_code=code, gpus=self.gpus.charged)
        if self.watch.breaking:
            return replace(step, state=State.CANCELLED, error=wording.STOPPED_OFF_SPEC)
        if self.at_limit:
            return replace(step, state=State.CANCELLED, error="stopped at its limit")
        # A command that saves a checkpoint on SIGTERM and exits 0 has still not done its work. SIGKILL is most often
        # the kernel's answer to too much memory, which is a failure.
        if ended_by := self.child.ended_by or (code - 128 if code - 128 in ENDING else 0):
            return replace(step, state=State.CANCELLED, error=f"ended by {signal.Signals(ended_by).name}")
        if code == 0:
            return replace(step, state=State.SUCCEEDED)
        if _HYDRAS_GRAMMAR.search(output):
            self.tell(wording.QUOTE_FOR_HYDRA)
        told = output if output.strip() else f"exit code {code}"
        return replace(step, state=State.FAILED, fingerprint=fingerprint(told), error=error_line(output))

    def _record(self, step: Step, jobs: Sequence[Entry] = ()) -> None:
        """Whatever GitHub does now, the command's exit code stands. `jobs` are the other jobs of a multirun."""
        entry = replace(self.entry, step=step)
        is_kept = unsent.keep(entry)
        parts = [job.step for job in jobs]
        try:
            if jobs:
                spending.record(self.session, entry.issue, parts)
                for job in jobs:
                    journal.forget(job)
            outlook = look_at_family(self.session, entry.issue)
            # The monotonic clock stands still while a machine sleeps.
            if abs(drift := self.session.github.now() - self.start - self._elapsed()) > CLOCK_SLACK:
                entry = replace(entry, step=replace(step, end=round(max(self.start, (step.end or 0) + drift), 3)))
                unsent.keep(entry)
            unsent.deliver(self.session, entry, outlook)
        except SupervisorError as error:
            self.tell(wording.not_sent(step, journal.path_of(step.id) if is_kept else None, str(error)))
        else:
            self.tell(wording.ended(entry.issue, entry.step, parts))
        if study := self.held.study:
            for breach in dict.fromkeys(b for each in (*parts, step) for b in broken_controlled(study, each)):
                self.tell(wording.broke(breach))
