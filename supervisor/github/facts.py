"""Fetches the facts that no snapshot holds: one by one, or many from a list."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from supervisor.github import actions, queries, trees
from supervisor.github.commits import past_statuses, read_alarms, read_commits
from supervisor.github.line import fork_point, parents, read_line
from supervisor.github.line_threads import line_threads
from supervisor.github.lookups import get_or_none, tolerating
from supervisor.github.payloads.threads import edits_of
from supervisor.github.payloads.values import Node, items, login_of, time_of
from supervisor.github.reader import Reader
from supervisor.github.settings.rulesets import is_strict
from supervisor.github.transport import GitHub
from supervisor.model.commits import Alarms, CommitChecks, PastStatuses
from supervisor.model.config import CONFIG_PATH, GATE_CONTEXT
from supervisor.model.errors import GitHubError, Outage, RateLimited
from supervisor.model.facts import (
    Admins,
    AllFiles,
    Blob,
    ConfiguredAt,
    Descriptions,
    Edits,
    Facts,
    Folder,
    ForkPoint,
    JobLog,
    Need,
    OldPaths,
    Parents,
    Permission,
    Pushers,
    RunFiles,
    StatusHistory,
    Strict,
    TheLine,
    ViaApp,
    WorkflowTexts,
)
from supervisor.model.line_threads import LineThreads
from supervisor.model.snapshot import Status
from supervisor.model.workers import WorkerRuns
from supervisor.parsing.tickets import split_ticket


def fetch(github: GitHub, need: Need[Any]) -> Any:
    """The fact that answers a need. Raises GitHubError where GitHub would not say."""
    match need:
        case Permission(login):
            return _permission(github, login)
        case Admins():
            return _admins(github)
        case ViaApp(comment):
            return _app_of(github.rest("GET", f"/repos/{{repo}}/issues/comments/{comment}"))
        case Edits(number):
            return edits_of(Reader(github).query(queries.EDITS, number=number)["issue"])
        case Descriptions(number):
            return _descriptions(Reader(github).query(queries.DESCRIPTIONS, number=number)["pullRequest"])
        case AllFiles(commit):
            return trees.all_files(github, commit)
        case RunFiles(commit):
            return trees.files_if_pushed(github, commit)
        case Blob() | Folder():
            return trees.git_objects(github, [need])[need]
        case WorkflowTexts(tree):
            return trees.workflow_texts(github, tree)
        case OldPaths(number, head):
            return _old_paths(github, number, head)
        case Pushers(fork, branch):
            return _pushers(github, fork, branch)
        case StatusHistory(sha):
            split = ((status, *split_ticket(status.url)) for status in status_history(github, sha))
            return tuple(replace(status, url=url, ticket=ticket) for status, url, ticket in split)
        case LineThreads(pull):
            return tuple(line_threads(github, pull))
        case ConfiguredAt(tip):
            commits = github.rest("GET", f"/repos/{{repo}}/commits?sha={tip}&path={CONFIG_PATH}&per_page=1")
            return time_of(commits[0]["commit"]["committer"]["date"]) if commits else math.inf
        case JobLog(job):
            return _job_log(github, job)
        case Parents():
            return parents(github, [need])[need]
        case ForkPoint(base, head):
            return fork_point(github, base, head)
        case Strict(branch):
            return is_strict(github, branch)
        case TheLine():
            return read_line(github)
        case CommitChecks():
            return read_commits(github, [need])[need]
        case PastStatuses(sha):
            return past_statuses(github, sha)
        case Alarms():
            return read_alarms(github)
        case WorkerRuns():
            with tolerating(403, 404):
                return tuple(actions.worker_runs(github))
            return ()
    raise TypeError(need)


def fetch_together(github: GitHub, needs: Collection[Need[Any]]) -> Facts:
    """The facts that a list gives more cheaply than a request each. What no list settles is left to `fetch`."""
    found: Facts = {}
    for kind, from_list in _LISTED.items():
        if len(wanted := [need for need in needs if isinstance(need, kind)]) > 1:
            try:
                found |= from_list(github, wanted)
            except RateLimited:
                raise
            except GitHubError:
                continue  # A token may be allowed the single request and not the list.
    return found


def _writers(github: GitHub, needs: list[Permission]) -> Facts:
    """An App may not be shown an organisation's private members, so absence from this list proves nothing."""
    listed = github.rest("GET", "/repos/{repo}/collaborators?permission=push&per_page=100")
    rights = {login_of(each): each.get("permissions") or {} for each in listed}
    found: Facts = {
        Permission(login): "admin" if may.get("admin") else "write" for login, may in rights.items() if may.get("push")
    }
    if len(listed) < 100:
        found[Admins()] = tuple(sorted(login for login, may in rights.items() if may.get("admin")))
    return found


def _newest_comments(github: GitHub, needs: list[ViaApp]) -> Facts:
    listed = github.rest("GET", "/repos/{repo}/issues/comments?sort=created&direction=desc&per_page=100")
    return {ViaApp(each["id"]): _app_of(each) for each in listed if "performed_via_github_app" in each}


def _many_pushers(github: GitHub, needs: list[Pushers]) -> Facts:
    """An agent that reviews seldom pushes, so its own short history clears it of most PRs."""
    found: Facts = {}
    here = [need for need in needs if need.fork is None]
    suspects = Counter(login for need in here if len(need.among) == 1 for login in need.among)
    for login, count in suspects.items():
        if count > 1 and not login.endswith("[bot]"):
            own = github.rest("GET", f"/repos/{{repo}}/activity?actor={quote(login)}&per_page=100")
            pushed = {activity["ref"] for activity in own}
            cleared = (need for need in here if need.among == {login} and f"refs/heads/{need.branch}" not in pushed)
            found |= dict.fromkeys(cleared if len(own) < 100 else (), frozenset())
    return found | _all_pushers(github, [need for need in here if need not in found])


def _all_pushers(github: GitHub, wanted: list[Pushers]) -> Facts:
    """Go back through all pushes until each branch's start is found, or asking for each would be cheaper."""
    pushers: dict[str, set[str]] = {f"refs/heads/{need.branch}": set() for need in wanted}
    unfinished = set(pushers)
    if len(unfinished) < 2:
        return {}
    for count, activity in enumerate(github.pages("/repos/{repo}/activity"), 1):
        if (ref := activity["ref"]) in unfinished:
            if activity["activity_type"] != "branch_deletion":
                pushers[ref].add(login_of(activity["actor"]))
            if activity["activity_type"] in ("branch_creation", "branch_deletion"):
                unfinished.remove(ref)
        paid_for = len(pushers) - len(unfinished) + len(pushers) // 10
        if count % 100 == 0 and (len(unfinished) < 2 or count // 100 > paid_for):
            break
        if not unfinished:
            break
    else:
        unfinished.clear()
    settled = ((need, f"refs/heads/{need.branch}") for need in wanted)
    return {need: frozenset(pushers[ref]) for need, ref in settled if ref not in unfinished}


_LISTED: dict[type | tuple[type, ...], Callable[[GitHub, Any], Facts]] = {
    (Blob, Folder): trees.git_objects,
    CommitChecks: read_commits,
    Parents: parents,
    Permission: _writers,
    ViaApp: _newest_comments,
    Pushers: _many_pushers,
}


def _descriptions(pull: Node | None) -> tuple[tuple[float, str | None], ...]:
    edits = items(pull, "userContentEdits")
    known = [(time_of(each["editedAt"]), None if each["deletedAt"] else each["diff"]) for each in edits]
    known.sort(key=lambda revision: revision[0])
    # GitHub keeps the first revision and the latest 99, so a full list may lack some that followed the first.
    return ((known[0][0], None), *known[1:]) if len(known) >= 100 else tuple(known)


def _app_of(comment: Node) -> str:
    app = comment.get("performed_via_github_app")
    return str(app.get("slug", "an App")) if app else ""


def _permission(github: GitHub, login: str) -> str:
    with tolerating(404):
        return str(github.rest("GET", f"/repos/{{repo}}/collaborators/{quote(login)}/permission")["permission"])
    return "none"


def _admins(github: GitHub) -> tuple[str, ...]:
    """It decides only who is assigned, so a refusal stops nothing."""
    listed = get_or_none(github, "/repos/{repo}/collaborators?permission=admin&per_page=100", (403, 404)) or ()
    return tuple(sorted(login_of(each) for each in listed))


def _old_paths(github: GitHub, number: int, head: str) -> tuple[str, ...]:
    files = list(github.pages(f"/repos/{{repo}}/pulls/{number}/files"))
    # The list is of whatever the head is now, and only the links in it say which commit that is.
    if any(head not in file["contents_url"] for file in files if file["status"] == "renamed") or not any(
        file.get("previous_filename") for file in files
    ):
        raise Outage(f"#{number} got a new head while it was being read. Try again.")
    return tuple(file["previous_filename"] for file in files if file.get("previous_filename"))


def _pushers(github: GitHub, fork: str | None, branch: str) -> frozenset[str]:
    if fork == "":
        return frozenset()
    pushers = set()
    try:
        for activity in github.pages(
            f"/repos/{fork or '{repo}'}/activity?ref={quote(f'refs/heads/{branch}', safe='')}"
        ):
            if activity["activity_type"] == "branch_deletion":
                break  # What came before was another branch of the same name.
            pushers.add(login_of(activity["actor"]))
    except GitHubError as error:
        # The token cannot see into a private fork. There, the PR's author and its commits have to do.
        if fork is None or error.status not in (403, 404):
            raise
    return frozenset(pushers)


def viewer_login(github: GitHub) -> str:
    """Whose token this is."""
    return login_of(github.graphql(queries.VIEWER)["viewer"])


def status_history(github: GitHub, sha: str) -> Iterator[Status]:
    """The gate's statuses on a commit, newest first."""
    return (
        Status(each["state"], "", each["target_url"] or "", login_of(each["creator"]), time_of(each["created_at"]))
        for each in github.pages(f"/repos/{{repo}}/commits/{sha}/statuses")
        if each["context"].lower() == GATE_CONTEXT
    )


def _job_log(github: GitHub, job: int) -> str:
    # A log only tells one failure from another, so the check's own summary can stand in for it.
    with tolerating(403, 404, 410):
        return github.download_tail(f"/repos/{{repo}}/actions/jobs/{job}/logs")
    return ""
