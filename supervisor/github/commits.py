"""Reads the checks of commits that are no PR's head, and the issues about a red default branch."""

from collections.abc import Sequence

from msgspec.structs import replace

from supervisor.github import checks, queries
from supervisor.github.payloads.checks import as_unstarted, check_of, has_failed, workflow_run
from supervisor.github.payloads.threads import described_closes
from supervisor.github.payloads.values import Node, is_hidden, items, local_number
from supervisor.github.reader import BATCH_PULLS, PAGE, Reader
from supervisor.github.transport import GitHub
from supervisor.model.commits import ALARM_LABEL, Commit, CommitChecks, Origin
from supervisor.model.config import GATE_CONTEXT
from supervisor.model.facts import Facts
from supervisor.model.snapshot import Check, Issue, Repo


def read_commits(github: GitHub, needs: Sequence[CommitChecks]) -> Facts:
    reader, found = Reader(github), Facts()
    for start in range(0, len(needs), BATCH_PULLS):
        some = needs[start : start + BATCH_PULLS]
        named = {f"e{i}": need.sha for i, need in enumerate(some)}
        answer = reader.page(queries.commits(len(some)), PAGE, True, **named)
        found |= {need: _commit(reader, need, answer[f"t{i}"]) for i, need in enumerate(some)}
    return found


def _commit(reader: Reader, need: CommitChecks, node: Node | None) -> Commit:
    """GitHub drops the commit of a merge group some time after the group has gone."""
    if not node:
        return Commit(need.sha)
    rows = _rows(reader, need.sha, node)
    seen = [row for row in rows if row and row.get("context", "").lower() != GATE_CONTEXT]
    suites = {row["checkSuite"]["databaseId"]: row["checkSuite"] for row in seen if "checkSuite" in row}
    failed = (each for each in items(node, "checkSuites") if each["workflowRun"] and has_failed(each))
    jobless = (workflow_run(each) for each in failed if each["databaseId"] not in suites)
    unstarted = [as_unstarted(run) for run in jobless if run.event == need.event]
    commit = Commit(
        sha=need.sha,
        tree=node["tree"]["oid"],
        parent=next((parent["oid"] for parent in items(node, "parents")), ""),
        checks=(*map(check_of, seen), *unstarted),
        runs=(*(workflow_run(suite) for suite in suites.values() if suite["workflowRun"]), *unstarted),
        origin=_origin(node, need.sha, reader.repo),
    )
    is_partial = None in rows or is_hidden(node, "checkSuites")
    if is_partial and (listed := checks.from_actions(reader.github, need.sha, need.event)):
        shown = {check.id for check in commit.checks}
        return replace(commit, runs=listed[0], checks=(*commit.checks, *(j for j in listed[1] if j.id not in shown)))
    return commit


def _rows(reader: Reader, sha: str, node: Node) -> list[Node | None]:
    """A row that the token may not read is None."""
    rows: list[Node | None] = []
    while page := (node.get("statusCheckRollup") or {}).get("contexts"):
        rows += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            break
        node = reader.page(queries.commits(1), in_part=True, e0=sha, after=page["pageInfo"]["endCursor"])["t0"]
    return rows


def past_statuses(github: GitHub, sha: str) -> tuple[Check, ...]:
    listed = github.pages(f"/repos/{{repo}}/commits/{sha}/statuses")
    rows = [
        each
        | {"__typename": "StatusContext", "state": each["state"].upper()}
        | {"createdAt": each["created_at"], "targetUrl": each["target_url"]}
        for each in listed
        if each["context"].lower() != GATE_CONTEXT
    ]
    return tuple(map(check_of, reversed(rows)))


def _origin(node: Node, sha: str, repo: Repo) -> Origin | None:
    for pull in items(node, "associatedPullRequests"):
        if pull["mergedAt"] and pull["baseRefName"] == repo.default_branch and local_number(pull, repo.name):
            is_last = (pull["mergeCommit"] or {}).get("oid") == sha
            return Origin(pull["number"], described_closes(pull, repo), pull["headRefOid"] if is_last else "")
    return None


def read_alarms(github: GitHub) -> tuple[Issue, ...]:
    reader = Reader(github)
    numbers = [reader.expect(node) for node in items(reader.query(queries.LABELLED, label=ALARM_LABEL), "issues")]
    threads = reader.read(numbers, follow=lambda _: ()).threads
    return tuple(issue for number in numbers if isinstance(issue := threads.get(number), Issue))
