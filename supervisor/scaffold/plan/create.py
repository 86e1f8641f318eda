"""Create a plan's issues on GitHub, so that running it again, or after a crash, makes no duplicates.

A new issue is a draft until all is written, and so is the top issue if one that exists is updated. A sweep in between
therefore asks nothing about a half-built issue. Where issues are only added, the open request stands and grows.
"""

import hashlib
import re
from collections.abc import Iterable

from supervisor.github import issues
from supervisor.github.issues import ListedIssue
from supervisor.github.writer import create_issue, set_label
from supervisor.model.config import DRAFT_LABEL
from supervisor.model.errors import GitHubError, SupervisorError
from supervisor.scaffold.plan import messages as words
from supervisor.scaffold.plan.file import Planned
from supervisor.scaffold.plan.messages import Action, Placed, PlanResult
from supervisor.scaffold.remote import Remote

# The first line of a body: which issue of which plan this is, and a digest of what was written under it.
_MARKER = re.compile(r"\s*<!-- supervisor-plan:v1 (?P<key>[0-9a-f]{16}) (?P<digest>[0-9a-f]{16}) -->(?P<body>.*)", re.S)


def _digest(*texts: str) -> str:
    joined = "\0".join(text.replace("\r\n", "\n").strip() for text in texts)
    return hashlib.sha256(joined.encode(errors="replace")).hexdigest()[:16]


class Planner:
    """Reads all that it needs when it is made. Only `write` changes anything."""

    def __init__(self, remote: Remote, plan: list[Planned]) -> None:
        self.remote, self.plan, self.top = remote, plan, plan[0]
        self.github = remote.github
        self.issues: dict[str | int, ListedIssue] = {}
        self._check_server()
        self._find_earlier()
        for number in {other for planned in plan for other in planned.after if isinstance(other, int)}:
            if (issue := issues.find_issue(self.github, number)) is None:
                raise SupervisorError(words.not_an_issue(number))
            self.issues[number] = issue
        existing = [planned for planned in plan if planned.id in self.issues]
        parents = {planned.parent for planned in plan}
        self.children = {p.id: issues.sub_issues(self.github, self._number(p)) for p in existing if p.id in parents}
        self.blockers = {p.id: issues.blocker_ids(self.github, self._number(p)) for p in existing if p.after}
        self.unfinished = {planned.id for planned in existing if self._is_unfinished(planned)}
        self.actions = {planned.id: self._action(planned) for planned in plan}

    def _check_server(self) -> None:
        """Enterprise Server may lack a kind of link, which would show only once the issues were made."""
        has_sub_issues, has_dependencies = issues.offered_links(self.github)
        if not has_sub_issues and len(self.plan) > 1:
            raise SupervisorError(words.NO_SUB_ISSUES)
        if not has_dependencies and any(planned.after for planned in self.plan):
            raise SupervisorError(words.NO_DEPENDENCIES)

    def _key(self, planned: Planned) -> str:
        return _digest(self.top.id, planned.id)

    def _number(self, planned: Planned) -> int:
        return self.issues[planned.id].number

    def _find_earlier(self) -> None:
        self._find([self.top], issues.issues_labelled(self.github, self.top.kind, state="all"))
        if top := self.issues.get(self.top.id):
            self._find(self.plan[1:], issues.issues_changed_since(self.github, top.created_at))

    def _find(self, wanted: list[Planned], among: Iterable[ListedIssue]) -> None:
        ids = {self._key(planned): planned.id for planned in wanted}
        for issue in among:
            marker = _MARKER.match(issue.body)
            if marker and marker["key"] in ids and self._is_by_insider(issue):
                self.issues.setdefault(ids[marker["key"]], issue)

    def _is_by_insider(self, issue: ListedIssue) -> bool:
        """Anyone can open an issue with a copy of a marker in it."""
        if not issue.author:
            return False
        if issue.by_bot or issue.author == self.remote.viewer:
            return True
        return self.remote.permission(issue.author) in ("admin", "write")

    def _is_attached(self, planned: Planned) -> bool:
        return planned.parent is None or self.issues[planned.id].id in self.children.get(planned.parent, {})

    def _missing_blockers(self, planned: Planned) -> list[str | int]:
        linked = self.blockers.get(planned.id, set())
        return [other for other in planned.after if other not in self.issues or self.issues[other].id not in linked]

    def _text_action(self, planned: Planned) -> Action:
        issue = self.issues[planned.id]
        marker = _MARKER.match(issue.body)
        assert marker
        there, wanted = _digest(issue.title, marker["body"]), _digest(planned.title, planned.body)
        return "unchanged" if there == wanted else "updated" if there == marker["digest"] else "kept"

    def _action(self, planned: Planned) -> Action:
        issue = self.issues.get(planned.id)
        if any(found and not found.is_open for found in (issue, self.issues.get(self.top.id))):
            return "closed"
        if issue is None:
            return "created"
        if not self._is_attached(planned) and planned.id not in self.unfinished:
            return "kept"  # a person moved it
        action = self._text_action(planned)
        unfinished = planned.id in self.unfinished or self._missing_blockers(planned)
        return "updated" if unfinished and action == "unchanged" else action

    def _is_unfinished(self, planned: Planned) -> bool:
        """Whether it is a draft because a run was cut short, and not because a person wants that."""
        issue = self.issues[planned.id]
        if DRAFT_LABEL not in issue.labels:
            return False
        events = issues.label_events(self.github, issue, DRAFT_LABEL)
        if all(event.added for event in events):
            return True
        # An update makes the top issue a draft again, so only who did it tells the two apart.
        ours = self.remote.viewer or (issue.author if issue.by_bot else None)
        return planned is self.top and events[-1].actor == ours

    def write(self) -> None:
        live = [p for p in self.plan if self.actions[p.id] != "closed"]
        drafts = {p.id for p in live if p.id not in self.issues or p.id in self.unfinished}
        updates = "updated" in self.actions.values()
        if not drafts and not updates:
            return
        lifted = drafts
        if self.remote.viewer and self.remote.repo.may_push is False:
            raise SupervisorError(words.NO_ACCESS)
        try:
            if updates and self.top.id not in drafts and DRAFT_LABEL not in self.issues[self.top.id].labels:
                self._set_draft(self.top, True)
                lifted = {self.top.id, *drafts}
            for planned in live:
                self._write_issue(planned, attach=planned.id in drafts)
            for planned in live:
                for other in self._missing_blockers(planned):
                    issues.add_blocker(self.github, self.issues[planned.id], self.issues[other])
            for planned in reversed(live):
                if planned.id in lifted:
                    self._set_draft(planned, False)
        except GitHubError as error:
            raise SupervisorError(words.interrupted(error)) from error

    def _write_issue(self, planned: Planned, *, attach: bool) -> None:
        marker = f"<!-- supervisor-plan:v1 {self._key(planned)} {_digest(planned.title, planned.body)} -->"
        body = f"{marker}\n\n{planned.body}"
        if planned.id not in self.issues:
            number = create_issue(self.github, planned.title, body, [planned.kind.value, DRAFT_LABEL])
            self.issues[planned.id] = issues.read_issue(self.github, number)
        elif self.actions[planned.id] == "updated" and self._text_action(planned) == "updated":
            issues.edit_issue(self.github, self._number(planned), planned.title, body)
        if attach and planned.parent is not None and not self._is_attached(planned):
            issues.add_sub_issue(self.github, self.issues[planned.parent], self.issues[planned.id])

    def _set_draft(self, planned: Planned, on: bool) -> None:
        set_label(self.github, self._number(planned), DRAFT_LABEL, on)

    def result(self) -> PlanResult:
        placed = []
        for planned in self.plan:
            issue, action = self.issues.get(planned.id), self.actions[planned.id]
            number, url = (issue.number, issue.url) if issue else (None, None)
            placed.append(Placed(planned.id, planned.title, planned.kind, planned.parent, number, url, action))
        ours = {self.issues[planned.id].id for planned in self.plan if planned.id in self.issues}
        return PlanResult(
            placed, [n for linked in self.children.values() for key, n in linked.items() if key not in ours]
        )
