"""The queue's requests: the line, the ancestry of commits, an update, and one merge at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import quote

from supervisor.github import queries
from supervisor.github.payloads.checks import gate_status_of
from supervisor.github.payloads.values import Node, items, time_of
from supervisor.github.reader import Reader
from supervisor.github.transport import GitHub
from supervisor.model.errors import GitHubError
from supervisor.model.facts import Facts, Parents
from supervisor.model.line import IDLE_SECONDS, Awaited, InLine, Line, Ticket
from supervisor.model.snapshot import Pull

PULLS_FOR_A_POINT = 70
MERGING = "supervisor/merging/"  # under `refs/`. It is no branch, and starts no CI
MERGING_SECONDS = 120
REQUEST_SECONDS = 30  # the mark must outlast the merge itself
MERGING_TRIES = 3


class Raced(GitHubError):
    """Another merge came first, or is under way. The next look says what follows from that."""

    def __init__(self, message: str) -> None:
        super().__init__(message, 409, message)


def read_line(github: GitHub) -> Line:
    reader, after, members, times = Reader(github), None, [], []
    while True:
        page = reader.page(queries.LINE, PULLS_FOR_A_POINT, in_part=True, after=after)
        tip, now = page["defaultBranchRef"]["target"], github.now()
        times.append(time_of(tip["committedDate"]))
        for pull in items(page, "pullRequests"):
            for head in (each["commit"] for each in items(pull, "commits")):
                context = (head["status"] or {}).get("context")
                status = gate_status_of(context) if context else None
                if status and status.is_from(reader.repo.config.supervisor):
                    times.append(status.at)
                    ticket = status.ticket
                else:
                    ticket = _just_updated(head, tip["oid"], now)
                members += [InLine(pull["number"], head["oid"], ticket)] if ticket else []
        place = page["pullRequests"]["pageInfo"]
        if not place["hasNextPage"]:
            return Line(tip["oid"], max((at for at in times if at <= now), default=now), tuple(members))
        after = place["endCursor"]


def _just_updated(head: Node, tip: str, now: float) -> Ticket | None:
    """A new head has no status until the next sweep. If it merges the tip, its turn is taken to have begun."""
    parents, at = [each["oid"] for each in items(head, "parents")], int(time_of(head["committedDate"]))
    if len(parents) < 2 or tip not in parents or abs(now - at) > IDLE_SECONDS:
        return None
    return Ticket(at, 0, Awaited.START, at + IDLE_SECONDS)


def parents(github: GitHub, needs: Sequence[Parents]) -> Facts:
    commits = zip(needs, Reader(github).objects(queries.parents, [need.commit for need in needs]), strict=True)
    return {need: tuple(each["oid"] for each in items(commit, "parents")) for need, commit in commits}


def fork_point(github: GitHub, base: str, head: str) -> str:
    try:
        return str(
            github.rest("GET", f"/repos/{{repo}}/compare/{base}...{head}?per_page=1")["merge_base_commit"]["sha"]
        )
    except GitHubError as error:
        if error.status == 404 and "no common ancestor" in error.said.lower():
            return ""
        raise


def update_branch(github: GitHub, pull: Pull) -> None:
    """Have GitHub merge the base into exactly this head. It does so a moment later, and as the token's account."""
    path = f"/repos/{{repo}}/pulls/{pull.number}"
    try:
        github.rest("PUT", f"{path}/update-branch", {"expected_head_sha": pull.head}, repeatable=True)
    except GitHubError as error:
        # GitHub's answer is the same where an earlier try has landed, or someone else was quicker.
        if error.status != 422 or github.rest("GET", path)["head"]["sha"] == pull.head:
            raise


def _require_tip(github: GitHub, branch: str, tip: str) -> None:
    """GitHub's merge can be tied to a head, but not to a base. So this is the last request before it."""
    if github.rest("GET", f"/repos/{{repo}}/git/ref/heads/{quote(branch)}")["object"]["sha"] != tip:
        raise Raced(f"{branch} has moved on from {tip[:7]}.")


@contextmanager
def one_merge_at_a_time(github: GitHub, pull: Pull, tip: str) -> Iterator[Callable[[], None]]:
    """Leave a mark, and go ahead only if no other PR has one. Of two that race, at least one sees the other's.

    It gives the check to make just before each try at the merge.
    """
    mine = (int(github.now()), pull.number)

    def check() -> None:
        _require_tip(github, pull.base, tip)
        if github.now() - mine[0] > MERGING_SECONDS - REQUEST_SECONDS:
            raise Raced("GitHub was so slow that another merge may have begun.")

    try:
        _mark(github, mine, tip)
        for attempt in range(1, MERGING_TRIES + 1):
            if not (others := _other_marks(github, pull.number)):
                break
            if min(others) < mine or attempt == MERGING_TRIES:
                raise Raced(f"#{min(others)[1]} is being merged.")
            github.pause(attempt)
        yield check
    finally:
        _unmark(github, mine)


def _mark(github: GitHub, mark: tuple[int, int], tip: str) -> None:
    try:
        ref = {"ref": f"refs/{MERGING}{mark[0]}-{mark[1]}", "sha": tip}
        github.rest("POST", "/repos/{repo}/git/refs", ref, repeatable=True)
    except GitHubError as error:
        if "already exists" not in error.said.lower():
            raise


def _other_marks(github: GitHub, number: int) -> list[tuple[int, int]]:
    """Those that a killed process has left are cleared away."""
    refs = github.rest("GET", f"/repos/{{repo}}/git/matching-refs/{MERGING}")
    names = (re.fullmatch(rf"refs/{MERGING}(\d+)-(\d+)", each["ref"]) for each in refs)
    marks = [(int(name[1]), int(name[2])) for name in names if name]
    old = [mark for mark in marks if abs(github.now() - mark[0]) > MERGING_SECONDS]
    for mark in old:
        _unmark(github, mark)
    return [mark for mark in marks if mark not in old and mark[1] != number]


def _unmark(github: GitHub, mark: tuple[int, int]) -> None:
    with suppress(GitHubError):  # A mark that stays runs out by itself.
        github.rest("DELETE", f"/repos/{{repo}}/git/refs/{MERGING}{mark[0]}-{mark[1]}")
