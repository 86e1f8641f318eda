"""Reads snapshots: threads by number, with everything that they link to, and every list to its end."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from supervisor.github import checks, forbidden, queries
from supervisor.github.payloads.repo import repo_of
from supervisor.github.payloads.threads import are_runs_hidden, conflicts_of, thread_of
from supervisor.github.payloads.values import Node, items, local_number
from supervisor.github.transport import GitHub, TooHeavy
from supervisor.model.errors import GitHubError, Outage, RateLimited
from supervisor.model.links import links
from supervisor.model.snapshot import Issue, Link, Pull, Repo, Snapshot

Follow = Callable[[Issue | Pull], Iterable[int]]

PAGE = 100
BATCH_LISTS = 447  # a hundred cost a point, GitHub rounds to the nearest, and every query has two of its own
BATCH_PULLS = 10  # a PR's files and checks are slow to work out, and a query has ten seconds
MOST_FAILURES = 10  # threads in a row that GitHub fails on, before it is taken to fail on all
REGROW_AFTER = 8  # queries that succeed, before what timed out is tried larger again
TRIES = 5  # for a query that cannot be split: twice as it is, then with ever shorter pages
LARGEST_NUMBER = 2**31 - 1
# GitHub stops these at 3,000 and 250 items, and counts events that it was not asked for. The rules check the files.
_UNCOUNTED = {("files",), ("commits",), ("timelineItems",), ("references",)}
# These count items in repositories that the token cannot see.
_MAY_BE_HIDDEN = {("closedByPullRequestsReferences",), ("statusCheckRollup", "commit", "associatedPullRequests")}


class Reader:
    """One reading. It remembers what it has read, so a fresh look needs a new Reader."""

    def __init__(self, github: GitHub) -> None:
        self.github = github
        self.kinds: dict[int, str] = {}  # a query for a thread of a known kind costs less
        self.failed: dict[int, GitHubError] = {}
        self.nodes: dict[int, Node] | None = None  # where it is set, each thread as GitHub gave it
        self._repo: Repo | None = None
        self._threads: dict[int, Issue | Pull] = {}
        self.absent: set[int] = set()
        self._leaves: set[int] = set()
        self._wanted: dict[int, None] = {}
        self._follow: Follow = links
        self._batch_lists, self._batch_pulls, self._size = BATCH_LISTS, BATCH_PULLS, PAGE
        self._successes = self._failures = 0  # in a row

    def query(self, text: str, in_part: bool = False, **variables: Any) -> Node:
        """The repository's node. Every answer brings the config too.

        A field that the token may not read is an error. With `in_part` it is null, and `forbidden.mark` has noted it.
        """
        return self._insist(lambda _: self._ask(text, variables, in_part))

    def page(self, text: str, size: int = PAGE, in_part: bool = False, **variables: Any) -> Node:
        """Like `query`, with `$size` cut down for as long as GitHub cannot answer."""

        def ask(attempt: int) -> Node:
            shorter = max(min(size, self._size) // 4 ** max(attempt - 2, 0), 1)
            found = self._ask(text, variables | {"size": shorter}, in_part)
            if attempt > 2:
                self._size, self._successes = shorter, 0
            return found

        return self._insist(ask)

    def objects(self, query: Callable[[int], str], expressions: Sequence[str]) -> Iterator[Node]:
        """The git object for each expression, all of which GitHub has just listed."""
        for start in range(0, len(expressions), PAGE):
            named: dict[str, Any] = {f"e{i}": each for i, each in enumerate(expressions[start : start + PAGE])}
            answer = self.query(query(len(named)), **named)
            yield from (present(answer[f"t{i}"], each) for i, each in enumerate(named.values()))

    def _insist(self, ask: Callable[[int], Node]) -> Node:
        for attempt in range(1, TRIES):
            try:
                return ask(attempt)
            except TooHeavy:
                self.github.pause(min(attempt, 2))
        return ask(TRIES)

    def _ask(self, text: str, variables: dict[str, Any], in_part: bool) -> Node:
        owner, _, name = self.github.repo.partition("/")
        data, withheld = self.github.graphql_in_part(text, {"owner": owner, "name": name, **variables})
        # A token that may not read the default branch's checks cannot read a PR's either, and so merges nothing.
        # Rules that are withheld here are asked for through REST.
        for path in (each for each in withheld if each[1:2] not in (("latest",), ("ruled",))):
            if not (in_part and data["repository"] and path[0] == "repository") or path[1] in queries.REPOSITORY_FIELDS:
                raise self.github.may_not_read(".".join(step for step in path if isinstance(step, str)))
            forbidden.mark(data, path)
        self._successes += 1
        if self._successes % REGROW_AFTER == 0:
            self._batch_lists, self._size = min(2 * self._batch_lists, BATCH_LISTS), min(4 * self._size, PAGE)
            self._batch_pulls = min(2 * self._batch_pulls, BATCH_PULLS)
        if self._repo is None or data["repository"] is None:
            self._repo = replace(repo_of(data, self.github.repo), look=self.github.reads)
        node: Node = data["repository"]
        return node

    def open(self) -> None:
        """Learn the repository, its config and the server's time, unless a query has brought them already."""
        if self._repo is None:
            self.query(queries.REPOSITORY)

    @property
    def repo(self) -> Repo:
        self.open()
        assert self._repo is not None
        return self._repo

    def now(self) -> float:
        return self.github.now()

    def snapshot(self) -> Snapshot:
        """In order of number, so that what is written does not depend on the order of reading."""
        return Snapshot(self.repo, self.github.now(), _linked_back(dict(sorted(self._threads.items()))))

    def expect(self, brief: Node) -> int:
        """Note the kind and shape of a thread that a query has mentioned. Returns its number."""
        number: int = brief["number"]
        if kind := brief.get("__typename", "PullRequest" if "headRefOid" in brief else ""):
            self.kinds[number] = kind
        if _is_leaf(brief):
            self._leaves.add(number)
        return number

    def price(self, numbers: Iterable[int]) -> int:
        """What these threads cost to read, in lists."""
        return sum(queries.PRICES[self._shape(number)] for number in numbers)

    def _pulls_among(self, numbers: Iterable[int]) -> int:
        """How many of these threads are PRs, or may be."""
        return sum(self.kinds.get(number) != "Issue" for number in numbers)

    def read(self, numbers: Iterable[int], follow: Follow = links) -> Snapshot:
        """These threads, and all that `follow` leads to from any that was read."""
        self._follow = follow
        self._want(*numbers, *(number for thread in self._threads.values() for number in follow(thread)))
        while batch := self._next_batch(deque(), 0):
            self._fetch(batch)
            for error in self.failed.values():
                raise error
        return self.snapshot()

    def read_again(self, threads: dict[int, Issue | Pull], also: Iterable[int] = ()) -> Snapshot:
        issues = (thread for thread in threads.values() if isinstance(thread, Issue))
        self._leaves |= {issue.number for issue in issues if not issue.children and not issue.blocked_by}
        return self.read([*threads, *also])

    def read_some(
        self, numbers: Iterable[int], more: Iterable[int], room: Callable[[], float], follow: Follow = links
    ) -> None:
        """These threads, then `more` while there is room, in points. Any that cannot be read is noted in `failed`."""
        self._follow = follow
        self._want(*numbers)
        waiting = deque(more)
        while batch := self._next_batch(waiting, 100 * room()):
            failures = self._failures
            self._fetch(batch)
            if self._failures > max(failures, 2):
                self.query(queries.REPOSITORY)  # This raises if it is GitHub that fails, and not these threads.
                if self._failures >= MOST_FAILURES or room() <= 0:
                    raise self.failed[next(reversed(self.failed))]

    def has_seen(self, number: int) -> bool:
        """Whether it was read, or is known not to exist."""
        return number in self._threads or number in self.absent or not 0 < number <= LARGEST_NUMBER

    def dependents(self, number: int) -> list[int]:
        """The open issues here that it blocks. As a list on every issue, this would cost a quarter more."""
        blocked = self.github.pages(f"/repos/{{repo}}/issues/{number}/dependencies/blocking")
        return [
            each["number"]
            for each in blocked
            if each["state"] == "open" and each["html_url"].startswith(f"{self.repo.url}/")
        ]

    def conflicts(self, pulls: Sequence[Pull]) -> dict[int, bool]:
        """Whether each is in conflict, for those where GitHub knows by now and whose head and base are unchanged."""
        known = {}
        for start in range(0, len(pulls), PAGE):
            some = pulls[start : start + PAGE]
            found = self.query(queries.mergeability(len(some)), **_numbered(pull.number for pull in some))
            for i, pull in enumerate(some):
                node = found[f"t{i}"]
                same = node and (node["headRefOid"], node["baseRefName"]) == (pull.head, pull.base)
                if same and (conflicts := conflicts_of(node)) is not None:
                    known[pull.number] = conflicts
        return known

    def _shape(self, number: int) -> str:
        kind = self.kinds.get(number, "")
        return "Leaf" if kind == "Issue" and number in self._leaves else kind

    def _want(self, *numbers: int) -> None:
        self._wanted |= dict.fromkeys(number for number in numbers if not self._is_done(number))

    def _is_done(self, number: int) -> bool:
        return self.has_seen(number) or number in self.failed

    def _next_batch(self, more: deque[int], room: float) -> list[int]:
        """Families that are begun come first, so that few are left half read if the allowance runs out."""
        batch: dict[int, None] = {}
        lists = pulls = 0
        while self._wanted or (more and lists < room):
            number = next(iter(self._wanted)) if self._wanted else more[0]
            if number not in batch and not self._is_done(number):
                lists, pulls = lists + self.price([number]), pulls + self._pulls_among([number])
                if batch and (lists > self._batch_lists or pulls > self._batch_pulls):
                    break
                batch[number] = None
            if self._wanted:
                del self._wanted[number]
            else:
                more.popleft()
        return list(batch)

    def _fetch(self, numbers: list[int]) -> None:
        """Where GitHub cannot answer, the threads are put back for smaller batches, down to the one that fails."""
        ordered = sorted(numbers, key=self._shape)
        shapes = tuple(map(self._shape, ordered))
        query, variables = queries.threads(shapes), _numbered(ordered)
        try:
            if len(numbers) == 1:
                found = self.page(query, in_part=True, **variables)
            else:
                found = self._ask(query, variables | {"size": self._size}, in_part=True)
            for i, number in enumerate(ordered):
                if f"t{i}" in found.get("forbidden", ()):
                    self.failed[number] = self.github.may_not_read(f"#{number}")
                else:
                    self._take(number, shapes[i], found[f"t{i}"])
            self._failures = 0
        except RateLimited:
            raise
        except GitHubError as error:
            if not isinstance(error, TooHeavy) and error.status != 403:
                raise
            if len(numbers) == 1:
                self.failed[numbers[0]] = error
                self._failures += 1
                self._batch_lists, self._batch_pulls = BATCH_LISTS, BATCH_PULLS
            else:
                self._batch_lists = self.price(numbers) // 2
                self._batch_pulls = min(self._batch_pulls, self._pulls_among(numbers) // 2 or self._batch_pulls)
            self._wanted, self._successes = dict.fromkeys(numbers) | self._wanted, 0

    def _take(self, number: int, shape: str, node: Node | None) -> None:
        if node and shape == "Leaf" and not _is_leaf(node):
            self._leaves.remove(number)
            self._want(number)
            return
        if node:
            self._keep(node, shape if shape == "Leaf" else node["__typename"])
            for task in items(node, "along"):
                for issue in filter(None, (task, task.get("parent"))):
                    self._keep(issue, "Issue")
        # A transferred issue answers under its new number.
        if number not in self._threads and number not in self.failed:
            if self.kinds.pop(number, "") in queries.LISTS:
                self._want(number)
            else:
                self.absent.add(number)

    def _keep(self, node: Node, shape: str) -> None:
        kind, repo = node["__typename"], self.repo.name
        if not node["url"].startswith(f"{self.repo.url}/"):
            return
        self.kinds[node["number"]] = kind
        try:
            thread = self._threads[node["number"]] = self._thread(node, shape)
        except RateLimited:
            raise
        except GitHubError as error:
            self.failed[node["number"]] = error
            return
        if isinstance(thread, Issue):
            self.kinds |= {link.number: "Issue" for link in thread.children if not link.repo}
            self.kinds |= {link.number: "PullRequest" for link in thread.pulls if not link.repo}
        self._want(*self._follow(thread))
        # Grandparents would cost another round if they were found step by step.
        for linked in items(node, "closingIssuesReferences") or [node.get("parent") or {}]:
            while number := local_number(linked, repo):
                self.kinds[number] = "Issue"
                self._want(number)
                linked = linked.get("parent") or {}
                self._leaves.discard(local_number(linked, repo) or 0)

    def _thread(self, node: Node, shape: str) -> Issue | Pull:
        if self.nodes is not None:
            self.nodes[node["number"]] = node
        try:
            for path in queries.LISTS[shape]:
                if not self._complete(node, node["__typename"], path):
                    node["truncated"] = path[-1]
            if needed := sorted(field for field in node.get("forbidden", ()) if forbidden.cost_of(field) is None):
                raise self.github.may_not_read(f"{needed[0].replace('.nodes', '')} of #{node['number']}")
            thread = thread_of(node, self.repo)
        except (TypeError, KeyError, AttributeError) as error:
            raise GitHubError(f"GitHub left out a field of #{node['number']} that it must give ({error}).") from error
        if isinstance(thread, Pull) and thread.open:
            return checks.completed(self.github, thread, are_runs_hidden(node), self.repo.config)
        return thread

    def _complete(self, node: Node, kind: str, path: tuple[str, ...]) -> bool:
        """Fetch the rest of one list into the node, and say whether it is whole."""
        whole = _dig(node, path)
        if whole is None:
            withheld = ".".join(path) in node.get("forbidden", ())
            return withheld or path[0] in ("statusCheckRollup", "files", *self.github.lacks)
        page: Node | None = whole
        while page and page["pageInfo"]["hasNextPage"]:
            query, after = queries.next_page(kind, path), page["pageInfo"]["endCursor"]
            more = self.page(query, in_part=True, number=node["number"], after=after)["thread"] or {}
            node.setdefault("forbidden", []).extend(more.get("forbidden", ()))
            # Pages about two different heads must not be joined.
            page = _dig(more, path) if more.get("headRefOid") == node.get("headRefOid") else None
            whole["nodes"] += page["nodes"] if page else []
        if page is None:
            return False
        listed = whole["nodes"] if ".".join((*path, "nodes")) in _excused(node) else items(whole)
        return path in _UNCOUNTED or path in _MAY_BE_HIDDEN or len(listed) >= page["totalCount"]


def present(node: Node | None, name: str) -> Node:
    if node is None:
        raise Outage(f"GitHub did not find {name}, which it had just listed. Try again.")
    return node


def _excused(node: Node) -> set[str]:
    """The lists whose null items are accounted for. A check that is null counts as hidden."""
    return {forbidden.CHECK_ROW, *node.get("forbidden", ())}


def _linked_back(threads: dict[int, Issue | Pull]) -> dict[int, Issue | Pull]:
    """An issue's list of its PRs can lag behind theirs of the issues that they close."""
    for pull in [each for each in threads.values() if isinstance(each, Pull) and each.open]:
        for issue in (threads.get(number) for number in pull.closes):
            if isinstance(issue, Issue) and all(link.repo or link.number != pull.number for link in issue.pulls):
                threads[issue.number] = replace(issue, pulls=(*issue.pulls, Link(pull.number, open=True)))
    return threads


def _numbered(numbers: Iterable[int]) -> dict[str, Any]:
    return {f"n{i}": number for i, number in enumerate(numbers)}


def _is_leaf(node: Node) -> bool:
    """Without the counts, which not every server has, it may have sub-issues."""
    children, waits = node.get("subIssuesSummary"), node.get("issueDependenciesSummary")
    return bool(children and waits and not children["total"] and not waits["totalBlockedBy"])


def _dig(node: Node, path: tuple[str, ...]) -> Node | None:
    found: Node | None = node
    for name in path:
        found = (found or {}).get(name)
    return found
