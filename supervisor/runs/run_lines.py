"""Launching one command, or all the Runs lines of an issue that have not succeeded."""

import os
import random
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext

from msgspec import Struct
from msgspec.structs import replace

from supervisor.app.session import Session, issue_in
from supervisor.app.spending import NotAdmitted
from supervisor.model.errors import Outage, Refused, SupervisorError
from supervisor.model.outlook import IssueReport, Outlook
from supervisor.model.records import State, Step, Steps
from supervisor.parsing.run_lines import ARM, parse_run_line, placeholders
from supervisor.rules.budget.gate import is_pending
from supervisor.rules.budget.lines import LineWanted
from supervisor.rules.budget.steps import RecordedStep
from supervisor.rules.run_lines import unfilled
from supervisor.runs import messages as wording
from supervisor.runs import unsent
from supervisor.runs.devices import Devices
from supervisor.runs.family import look_at_family
from supervisor.runs.lanes import Lanes, NotStarted, attempt, start
from supervisor.runs.launch import Ended
from supervisor.runs.request import Request, Tell
from supervisor.runs.sync import sync_jobs

MOST_TRIES = 30  # in a row, at a budget that only other launchers' reservations fill
SPREAD = 16  # lines to choose among, once another launcher has wanted the same one
# A pipe's exit code is its last command's, so a run that crashed into `| tee log` would succeed.
_LOGS_OUTPUT = re.compile(r"\|&?\s*+(tee|tail|cat|ts|grep|sed|awk)\b")
_CLOSES_A_PIPE = re.compile(r"\byes\s*+\||\|\s*+(head\b|grep\s+-\w*[qm])")

_NEEDS_NO_SHELL = re.compile(r"""[\w./-]+( (?>(?:[\w./=:,+@% -]|'[^']*+'|"[^"$`\\]*+")*)((?<= )#.*)?)?""")


def run_one(session: Session, request: Request, tell: Tell) -> int:
    return start(session, _first_look(session, request.issue, tell), request, tell).code


def run_all(session: Session, request: Request, tell: Tell, jobs: int | None, devices: Sequence[str]) -> int:
    """A failed run stops no other, and the first one's exit code is returned. A gate's refusal starts no more."""
    pool = Devices(devices, jobs, request.gpus, os.environ)
    return Sweep(session, request, tell, pool, _first_look(session, request.issue, tell)).run()


def _first_look(session: Session, number: int, tell: Tell) -> Outlook:
    session.keep_family()
    _catch_up(session, tell)
    outlook = look_at_family(session, number)
    issue_in(outlook, number)
    return look_at_family(session, number) if sync_jobs(session, outlook, number, tell) else outlook


def _catch_up(session: Session, tell: Tell) -> None:
    for note in unsent.send_waiting(session):
        tell(note)


class _Started(Struct, frozen=True):
    line: str
    devices: list[str]


class Sweep:
    """One launcher's share of an issue's Runs. Admission, and not this class, sees to it that each is run once."""

    def __init__(self, session: Session, request: Request, tell: Tell, pool: Devices, outlook: Outlook) -> None:
        self.session, self.request, self.tell, self.pool, self.outlook = session, request, tell, pool, outlook
        under_way = (State.RUNNING, State.RESERVED, State.SUCCEEDED)
        self.retried = frozenset(step.id for step in self.report.steps if step.state not in under_way)
        self.lanes = Lanes(session.github.access) if pool.jobs > 1 or pool.all else None
        self.started: dict[int, _Started] = {}
        self.launched: Counter[str] = Counter()
        self.code = self.failed = self.tries = 0
        self.has_rivals = self.is_crowded = self.is_interrupted = False

    @property
    def report(self) -> IssueReport:
        return issue_in(self.outlook, self.request.issue)

    def run(self) -> int:
        with self.lanes.passing_signals() if self.lanes else nullcontext():
            try:
                self._work()
            except SupervisorError as error:
                if self.started:
                    self.tell(wording.draining(str(error), len(self.started)))
                raise
            finally:
                self.is_interrupted |= bool(self.started)
                while self.lanes and self.started:
                    self._ended(*self.lanes.next_ended())
        if self.is_interrupted or (self.lanes and self.lanes.signalled):
            return self.code or (128 + self.lanes.signalled if self.lanes and self.lanes.signalled else 0)
        self._say_how_it_went()
        return self.code

    def _say_how_it_went(self) -> None:
        left = len(self.report.runs_left)
        self.tell(wording.all_done(self.request.issue, self.launched.total(), self.failed, left, self._under_way()))

    def _work(self) -> None:
        while not (self.lanes and self.lanes.signalled):
            lines = self._waiting()
            # Admission reads the issue afresh, and by then an edit that these lines came from may have been undone.
            if self.report.stops and (lines or self.report.form.problems):
                if lines and not self.report.issue.open:
                    self.tell(wording.closed_with_runs(self.request.issue, len(lines)))
                raise NotAdmitted(self.request.issue, self.report.stops)
            if not self.report.form.runs:
                raise SupervisorError(f"#{self.request.issue} lists no Runs. Give the command after `--` instead.")
            if not (lines or self.started):
                return
            outcome = self._ended(*self._launch(lines))
            if self.is_interrupted:
                return
            if isinstance(outcome, NotStarted):
                self._not_started(outcome)
            # If GitHub has not heard of a run, another launcher would take its line.
            _catch_up(self.session, self.tell)
            self.outlook = look_at_family(self.session, self.request.issue)

    def _waiting(self) -> list[str]:
        """In the order to try them. Launchers that all took the first would meet at every line."""
        report, wanted = self.report, LineWanted("", self.retried)
        others = unfilled(report.runs_left, [*wanted.also_filled_by(report.steps), *self._reserved()])
        mine = self.launched + Counter(each.line for each in self.started.values())
        # Its own are left out too, in case GitHub has yet to show them.
        own = [Step("", State.RUNNING, name=line, gpus=self.request.gpus) for line in mine.elements()]
        room, lines = Counter(unfilled(report.form.runs, own) if own and others else others), []
        for line in others:
            room[line] -= 1
            lines += [line] * (room[line] >= 0)
        if self.has_rivals:
            lines[:SPREAD] = random.sample(lines[:SPREAD], len(lines[:SPREAD]))
        return lines

    def _reserved(self) -> list[Step]:
        """Steps that are being admitted. One whose launcher died on the way lapses."""
        if not (reserved := {step.id: step for step in self.report.steps if step.state is State.RESERVED}):
            return []
        now, issue = self.session.github.now(), self.report.issue
        found = (RecordedStep(c, s) for c in issue.comments if isinstance(c.record, Steps) for s in c.record.steps)
        return [reserved.pop(each.step.id) for each in found if each.step.id in reserved and is_pending(each, now)]

    def _under_way(self) -> int:
        return sum(step.is_run_under_way for step in self.report.steps) + len(self._reserved())

    def _launch(self, lines: list[str]) -> tuple[int, Ended | NotStarted]:
        """Start as many as there is room for, and wait for one to end."""
        needs = {line: self.pool.need(line, self._request(line).gpus) for line in lines} if self.pool.all else {}
        runs = self.report.form.runs
        for line in lines:
            is_full = len(self.started) >= (1 if self.is_crowded else self.pool.jobs)
            if is_full or not self.pool.has_room(need := needs.get(line)):
                break
            request = self._request(line)
            places = [at for at, each in enumerate(runs, 1) if each == line and at not in self.started]
            number = places[min(self.launched[line], len(places) - 1)] if places else max(self.started) + len(runs)
            devices, env = self.pool.take(need)
            self.started[number] = _Started(line, devices)
            self.tell(wording.progress(number, len(runs), line, devices))
            if self.lanes is None:
                return number, attempt(self.session, self.outlook, request, self.tell)
            request = replace(request, can_wait=self.pool.jobs > 1 and not self.is_crowded)
            self.lanes.start(number, request if need is None else replace(request, gpus=need), env)
        assert self.lanes
        return self.lanes.next_ended()

    def _request(self, text: str) -> Request:
        line, given = parse_run_line(text), self.request
        if ARM in placeholders(text):
            raise SupervisorError(wording.no_arms(given.issue))
        sbatch = given.sbatch if line.sbatch is None else (*(given.sbatch or ()), *line.sbatch)
        return replace(
            given,
            argv=argv_of(line.command, sbatch is not None),
            line=line.name,
            gpus=given.gpus if line.gpus is None else line.gpus,
            estimate=line.estimate or given.estimate,
            hard_limit=line.hard_limit or given.hard_limit,
            sbatch=sbatch,
            metrics=(*given.metrics, *line.metrics),
            config=(*given.config, *line.config),
            wanted=LineWanted(text, self.retried),
        )

    def _ended(self, number: int, outcome: Ended | NotStarted) -> Ended | NotStarted:
        started = self.started.pop(number)
        self.pool.give_back(started.devices)
        if isinstance(outcome, Ended):
            self.launched[started.line] += 1
            # A script may catch the signal and exit 0, but the sweep is still cut short.
            code = outcome.code or (128 + outcome.signal if outcome.signal else 0)
            self.failed += bool(code)
            self.code = code if outcome.interrupted and not self.is_interrupted else self.code or code
            self.is_interrupted |= outcome.interrupted
            self.is_crowded, self.tries = False, 0
            if self.lanes:
                counts = self.launched.total(), self.failed, len(self.started)
                self.tell(wording.lane_ended(number, len(self.report.form.runs), code, *counts))
        return outcome

    def _not_started(self, outcome: NotStarted) -> None:
        if outcome.is_outage:
            raise Outage(outcome.message)
        if not (outcome.is_taken or outcome.is_crowded):
            raise (Refused if outcome.code == Refused.exit_code else SupervisorError)(outcome.message)
        self.tell(wording.TAKEN if outcome.is_taken else wording.CROWDED)
        self.has_rivals |= outcome.is_taken
        self.is_crowded |= outcome.is_crowded
        self.tries += 1
        if self.tries > MOST_TRIES + len(self.report.form.runs):
            raise Outage(wording.held_up(self.request.issue))
        self.session.github.pause(min(self.tries, 5) if outcome.is_crowded else 1)


def argv_of(line: str, for_slurm: bool) -> tuple[str, ...]:
    """A job's script that needs no shell is given by itself, so that the job runs a copy of it, as with sbatch."""
    if for_slurm and _NEEDS_NO_SHELL.fullmatch(line):
        return tuple(shlex.split(line, comments=True))
    if not shutil.which("bash"):
        return ("sh", "-c", line)
    is_strict = _LOGS_OUTPUT.search(line) and not _CLOSES_A_PIPE.search(line)
    return ("bash", *(("-o", "pipefail") if is_strict else ()), "-c", line)
