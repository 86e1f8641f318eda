"""A repository's latest PRs and pushes, and the checks that reported on them."""

from msgspec import Struct

from supervisor.github.lookups import get_or_none
from supervisor.github.payloads.checks import workflow_file_of
from supervisor.github.payloads.values import login_of
from supervisor.github.transport import GitHub, Json
from supervisor.model.config import ACTIONS_APP
from supervisor.model.errors import GitHubError


class ListedPull(Struct, frozen=True):
    author: str
    base: str
    branch: str
    head: str
    merged: bool


class RecentCheck(Struct, frozen=True):
    name: str
    result: str | None  # a check run's conclusion, or a status's state
    app: str | None  # None for a commit status
    file: str = ""  # of the workflow

    @property
    def outside(self) -> bool:
        return self.app != ACTIONS_APP

    def answers_to(self, name: str) -> bool:
        """A status's context ignores case, and a check run's name does not."""
        return self.name == name or (self.app is None and self.name.lower() == name.lower())


class ReportedChecks(Struct, frozen=True):
    """`code_scans` names the runs of CodeQL's default setup. With `hidden`, other Apps' check runs are missing."""

    checks: list[RecentCheck]
    code_scans: list[str]
    hidden: bool


def latest_pulls(github: GitHub) -> list[ListedPull]:
    """Up to 100, the one that changed last first."""
    pulls = github.rest("GET", "/repos/{repo}/pulls?state=all&sort=updated&direction=desc&per_page=100")
    return [
        ListedPull(login_of(p["user"]), p["base"]["ref"], p["head"]["ref"], p["head"]["sha"], bool(p["merged_at"]))
        for p in pulls
    ]


def auto_merging_pulls(github: GitHub) -> list[int]:
    return [pull["number"] for pull in github.pages("/repos/{repo}/pulls?state=open") if pull["auto_merge"]]


def latest_pushers(github: GitHub) -> set[str]:
    """Empty for a token that may not read the repository's activity."""
    pushes = get_or_none(github, "/repos/{repo}/activity?per_page=100", (403, 404)) or ()
    return {login_of(push["actor"]) for push in pushes}


def commit_checks(github: GitHub, sha: str) -> ReportedChecks:
    found = get_or_none(github, f"/repos/{{repo}}/actions/runs?head_sha={sha}&per_page=100", (403, 404))
    runs = found["workflow_runs"] if found else []
    try:
        checks, hidden = _check_runs(github, sha, runs), False
    except GitHubError as error:
        if error.status != 403:
            raise
        # A fine-grained token can read no check run, but it can read the jobs of Actions.
        checks, hidden = _jobs(github, runs), True
    statuses = github.pages(f"/repos/{{repo}}/commits/{sha}/status", "statuses")
    checks += [RecentCheck(status["context"], status["state"], None) for status in statuses]
    scans = [workflow_file_of(run) for run in runs if run["path"].startswith("dynamic/github-code-scanning/")]
    return ReportedChecks(checks, scans, hidden)


def _check_runs(github: GitHub, sha: str, runs: list[Json]) -> list[RecentCheck]:
    files = {run["check_suite_id"]: workflow_file_of(run) for run in runs}
    checks = []
    for each in github.pages(f"/repos/{{repo}}/commits/{sha}/check-runs", "check_runs"):
        app, suite = (each["app"] or {}).get("slug", ""), (each["check_suite"] or {}).get("id")
        checks.append(RecentCheck(each["name"], each["conclusion"], app, files.get(suite, "")))
    return checks


def _jobs(github: GitHub, runs: list[Json]) -> list[RecentCheck]:
    return [
        RecentCheck(job["name"], job["conclusion"], ACTIONS_APP, workflow_file_of(run))
        for run in runs
        for job in github.pages(f"/repos/{{repo}}/actions/runs/{run['id']}/jobs", "jobs")
    ]
