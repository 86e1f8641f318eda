"""Fills in from REST what a PR's rollup of checks leaves out."""

from collections.abc import Iterator

from msgspec.structs import replace

from supervisor.github.lookups import tolerating
from supervisor.github.payloads.checks import as_unstarted, has_failed, state_of, workflow_file_of
from supervisor.github.payloads.values import Node, login_of, time_of
from supervisor.github.transport import GitHub
from supervisor.model.config import ACTIONS_APP, GATE_CONTEXT, Config
from supervisor.model.snapshot import Check, CheckState, Pull

# The jobs of other events, such as a dispatch, may have no row in the rollup.
_IN_ROLLUP = ("push", "pull_request", "deployment", "dynamic")


def completed(github: GitHub, pull: Pull, runs_hidden: bool, config: Config) -> Pull:
    """An open PR with all the checks that can be had. Most need no request."""
    was_ungated = pull.status is not None and "#not-gated-" in pull.status.url
    if was_ungated or config.app:
        pull = _with_gate_setter(github, pull)
    if was_ungated and not (pull.closes or pull.mentions or pull.author in config.agents):
        return pull
    if pull.hidden_checks or runs_hidden:
        pull = _with_actions_jobs(github, pull, config)
    if pull.hidden_checks:
        pull = _with_gate_setter(github, pull)
    unexplained = [run for run in pull.runs if _lacks_rows(run, pull)]
    pull = replace(pull, checks=(*pull.checks, *(job for run in unexplained for job in _missing(github, run, pull))))
    return _with_setters(github, pull)


def _with_actions_jobs(github: GitHub, pull: Pull, config: Config) -> Pull:
    """No fine-grained token may read checks, but one may read the same jobs from Actions."""
    if (listed := from_actions(github, pull.head)) is None:
        # A run that has no job yet has no row either.
        return replace(pull, hidden_checks=max(pull.hidden_checks, int(config.every_workflow)))
    shown = {check.id for check in pull.checks}
    runs, jobs = listed[0], [job for job in listed[1] if job.id not in shown]
    found = sum(job.event.startswith(_IN_ROLLUP) for job in jobs)
    return replace(pull, checks=(*pull.checks, *jobs), runs=runs, hidden_checks=max(pull.hidden_checks - found, 0))


def from_actions(github: GitHub, sha: str, event: str = "") -> tuple[tuple[Check, ...], list[Check]] | None:
    """A commit's workflow runs, of one event or of all, and their jobs. None if the token may not read Actions.

    With an event, a run that failed before its first job is among the jobs.
    """
    with tolerating(403, 404):
        path = f"/repos/{{repo}}/actions/runs?head_sha={sha}" + f"&event={event}" * bool(event)
        listed = list(github.pages(path, "workflow_runs"))
        runs, jobs = tuple(map(_run, listed)), list[Check]()
        for run, node in zip(runs, listed, strict=True):
            jobs += list(_jobs(github, run, "latest")) or ([as_unstarted(run)] if event and has_failed(node) else [])
        return runs, jobs
    return None


def _lacks_rows(run: Check, pull: Pull) -> bool:
    """For some seconds after a re-run, the rollup has neither the old rows nor the new ones."""
    shown = {check.outcome for check in pull.checks if check.suite == run.suite}
    may_lack = run.outcome is CheckState.FAILURE or (run.outcome is CheckState.PENDING and run.attempt > 1)
    return may_lack and run.outcome not in shown and run.event.startswith(_IN_ROLLUP)


def _missing(github: GitHub, run: Check, pull: Pull) -> Iterator[Check]:
    """The last attempt at each job that has no row. While the run goes on, one from before may be about to start."""
    jobs = list(_jobs(github, run, "all"))
    last = {job.name: job.attempt for job in sorted(jobs, key=lambda job: job.attempt)}
    shown = {check.id for check in pull.checks}
    for job in jobs:
        if job.attempt == last[job.name] and job.id not in shown:
            waits = run.outcome is CheckState.PENDING and job.attempt < run.attempt
            yield replace(job, outcome=CheckState.PENDING if waits else job.outcome, attempt=run.attempt)


def _run(run: Node) -> Check:
    """As `payloads` makes it from GraphQL."""
    suite, attempt, at = run["check_suite_id"], run.get("run_attempt", 1), time_of(run["created_at"])
    file = workflow_file_of(run)
    return Check(
        id=f"suite:{suite}:{attempt}",
        name=run["name"] or "",
        outcome=CheckState.UNAPPROVED if run["conclusion"] == "action_required" else state_of(run),
        setter=f"{ACTIONS_APP}[bot]",
        order=(suite, 0),
        source=f"{ACTIONS_APP}/{file}/{run['event']}",
        workflow=run["name"] or "",
        start=at,
        end=at,
        url=run["html_url"],
        file=file,
        event=run["event"],
        attempt=attempt,
    )


def _jobs(github: GitHub, run: Check, attempts: str) -> Iterator[Check]:
    """A job's id is its check run's."""
    number = run.url.partition("/actions/runs/")[2].partition("/")[0]
    for job in github.pages(f"/repos/{{repo}}/actions/runs/{number}/jobs?filter={attempts}", "jobs"):
        yield replace(
            run,
            id=f"run:{job['id']}",
            name=job["name"],
            outcome=CheckState.UNAPPROVED if job["status"] == "waiting" else state_of(job),
            order=(run.suite, job["id"]),
            start=time_of(job["started_at"] or job["completed_at"]),
            end=time_of(job["completed_at"]),
            url=job["html_url"] or run.url,
            job=job["id"],
            attempt=job.get("run_attempt", run.attempt) if attempts == "all" else run.attempt,
        )


def _with_setters(github: GitHub, pull: Pull) -> Pull:
    if all(check.setter for check in pull.checks if check.source == "status"):
        return pull
    setters = _setters(github, pull)

    def named(check: Check) -> Check:
        unknown = check.source == "status" and not check.setter
        return replace(check, setter=setters.get((check.name.lower(), check.start), "")) if unknown else check

    return replace(pull, checks=tuple(map(named, pull.checks)))


def _with_gate_setter(github: GitHub, pull: Pull) -> Pull:
    """For the rules that take the gate's status at its word, if the supervisor set it."""
    if pull.status is None or pull.status.setter:
        return pull
    setter = _setters(github, pull).get((GATE_CONTEXT, pull.status.at), "")
    return replace(pull, status=replace(pull.status, setter=setter))


def _setters(github: GitHub, pull: Pull) -> dict[tuple[str, float], str]:
    """Who set each status, by its context and time. GraphQL may give no creator for what a workflow's token set."""
    logins: dict[tuple[str, float], set[str]] = {}
    for status in github.pages(f"/repos/{{repo}}/commits/{pull.head}/statuses"):
        key = (status["context"].lower(), time_of(status["created_at"]))
        logins.setdefault(key, set()).add(login_of(status["creator"]))
    # Where two accounts set it in one second, the row may be either's.
    return {key: min(each) for key, each in logins.items() if len(each) == 1}
