"""Recording what the sources of runs have: for `runs sync`, in a sweep, and before a launch."""

from msgspec import Struct

from supervisor.app.session import Session, issue_in
from supervisor.model.config import Config
from supervisor.model.errors import GitHubError, Refused, SupervisorError
from supervisor.model.outlook import IssueReport, Outlook
from supervisor.model.records import Step
from supervisor.rules.budget.steps import is_measured
from supervisor.runs import messages as wording
from supervisor.runs import unsent
from supervisor.runs.family import lineage, runs_of, subtree, whole_tree
from supervisor.runs.reconcile import new_misfits
from supervisor.runs.recording import RunChange, record_found, record_job
from supervisor.runs.request import Tell
from supervisor.runs.sources.registry import sources
from supervisor.runs.sources.source import Found, Query, Source


class Synced(Struct):
    """`unknown` says which sources gave no answer. What they had reported before still counts."""

    changes: list[RunChange] = []
    notes: list[str] = []
    unknown: list[str] = []


def sync(session: Session, number: int | None) -> Synced:
    """Ask every source, for one issue and all under it, or for the whole repository."""
    notes = unsent.send_waiting(session)
    outlook = session.look(number) if number else session.look_all()
    if number:
        issue_in(outlook, number)
    syncer = _Syncer(session, outlook.repo.config, outlook, subtree(outlook, number) if number else None)
    synced = syncer.ask(sources(local=True), Synced(notes=notes))
    if outlook.repo.config_error:
        synced.unknown.append(outlook.repo.config_error)
        return synced
    return syncer.ask(sources(local=False), synced)


def sync_for_sweep(session: Session) -> list[str]:
    """Ask the sources that any machine can reach, and return warnings. It never fails the sweep."""
    synced = Synced()
    try:
        repo = session.reader().repo
        if not repo.config_error:
            _Syncer(session, repo.config).ask(sources(local=False), synced)
    except GitHubError as error:
        synced.unknown.append(wording.use_unknown(str(error)))
    return [*synced.unknown, *synced.notes]


def sync_jobs(session: Session, outlook: Outlook, number: int, tell: Tell) -> bool:
    """Ask the local sources before a launch, since a job may have outrun its reservation. True if a record changed."""
    syncer = _Syncer(session, outlook.repo.config, outlook, whole_tree(outlook, number))
    synced = syncer.ask(sources(local=True), Synced())
    for warning in synced.unknown:
        tell(warning)
    return bool(synced.changes)


def require_known_use(session: Session, outlook: Outlook, number: int, step: Step, tell: Tell) -> None:
    """Record what has been used of the budgets that this run would draw on. Refuse the run if that is unknown."""
    limits = [report.limits for report in lineage(outlook, number)]
    is_limited = any(each.seconds is not None or (each.gpu_hours is not None and step.gpus) for each in limits)
    if outlook.issues[number].stops or not is_limited:
        return
    config, family = outlook.repo.config, whole_tree(outlook, number)
    syncer = _Syncer(session, config, outlook, family, warn=tell)
    for source in sources(local=False):
        synced = syncer.ask([source], Synced())
        has_had_runs = any(run.id.startswith(source.prefix) for _, run in runs_of(family))
        if synced.unknown and (source.is_configured(config) or has_had_runs):
            raise Refused(wording.waits_for_source(number, synced.unknown[0]))
        for note in (*synced.unknown, *synced.notes):
            tell(note)


class _Syncer(Struct):
    """Asks sources and records their answers. With `only`, it leaves all other issues alone."""

    session: Session
    config: Config
    outlook: Outlook | None = None
    only: list[IssueReport] | None = None
    warn: Tell | None = None
    has_written: bool = False  # since `outlook` was read

    def ask(self, asked: list[Source], synced: Synced) -> Synced:
        reports = self.only or (list(self.outlook.issues.values()) if self.outlook else [])
        github = self.session.github
        query = Query(github.repo, self.config, github.now, list(runs_of(reports)), self.warn)
        for source in asked:
            try:
                found = source.read(query)
            except SupervisorError as error:
                synced.unknown.append(wording.use_unknown(str(error)))
                continue
            synced.notes += found.notes
            synced.unknown += found.unknown
            self._record(source, found, synced)
            self.has_written |= bool(synced.changes)
        return synced

    def _record(self, source: Source, found: Found, synced: Synced) -> None:
        wanted = found.runs.keys() if self.only is None else {report.issue.number for report in self.only}
        numbers = found.runs.keys() & wanted | {number for number, _, _ in found.jobs}
        if not numbers:
            return
        outlook = self.outlook
        if outlook is None or self.has_written or not outlook.issues.keys() >= numbers:
            outlook = self.session.decide(self.session.reader().read(sorted(numbers)))
        for number, launch, account in found.jobs:
            synced.changes += record_job(self.session, outlook, number, launch, account)
        for number in sorted(numbers & found.runs.keys()):
            if number not in outlook.issues:
                synced.notes.append(wording.not_supervised(source.name, number, len(found.runs[number])))
                continue
            changes = record_found(self.session, outlook, number, found.runs[number])
            synced.changes += changes
            family = [step for _, step in runs_of(whole_tree(outlook, number))] if changes else []
            if misfits := new_misfits([change.step for change in changes], family):
                synced.notes.append(wording.not_in_their_jobs(number, misfits))
            if unmeasured := sum(not is_measured(change.step) for change in changes):
                synced.notes.append(wording.gpus_not_given(source.name, number, unmeasured, found.gpus_remedy))
