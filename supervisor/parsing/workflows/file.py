"""A GitHub Actions workflow file: which PRs start it, and its jobs."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from supervisor.model.errors import Unreadable
from supervisor.parsing.workflows.jobs import WorkflowJob
from supervisor.parsing.workflows.values import mapping, names, plain_values
from supervisor.parsing.yaml_nodes import read_nodes

GROUP_EVENT = "merge_group"
_EVERY_HEAD = {"opened", "synchronize"}


class WorkflowFile:
    """A file that cannot be read has an `error` and no triggers, as on GitHub."""

    def __init__(self, path: str, text: str) -> None:
        self.data: dict[str, Any] = {}
        self.error = ""
        try:
            self.data = mapping(plain_values(read_nodes(text, path)))
        except Unreadable as error:
            self.error = str(error)
        on = self.data.get("on")
        self.path, self.file = path, path.rpartition("/")[2]
        self.name = next(iter(names(self.data.get("name"))), path)
        self.triggers = {event: mapping(mapping(on).get(event)) for event in mapping(on) or names(on)}
        self.jobs: dict[str, WorkflowJob] = {}
        self.jobs |= {
            key: WorkflowJob(key, mapping(job), self.jobs) for key, job in mapping(self.data.get("jobs")).items()
        }

    def filter(self, event: str, key: str) -> list[str]:
        return names(self.triggers.get(event, {}).get(key))

    def _passes_filters(self, event: str, key: str, name: str) -> bool:
        wanted, ignored = self.filter(event, key), self.filter(event, f"{key}-ignore")
        return (not wanted or matches(wanted, name)) and not matches(ignored, name)

    def runs_on_push_to(self, branch: str) -> bool:
        filters = self.triggers.get("push", {}).keys()
        only_tags = filters & {"tags", "tags-ignore"} and not filters & {"branches", "branches-ignore"}
        return "push" in self.triggers and not only_tags and self._passes_filters("push", "branches", branch)

    def runs_on_groups_to(self, base: str) -> bool:
        """Whether it starts for a merge group in GitHub's queue."""
        return GROUP_EVENT in self.triggers and self._passes_filters(GROUP_EVENT, "branches", base)

    def events_of_pulls_to(self, base: str, head: str) -> list[tuple[str, str]]:
        """The events and actions that start it on an open PR. If a new head starts it, other actions are left out."""
        found = [("push", "")] if self.runs_on_push_to(head) else []
        for event in self.triggers:
            if event.startswith("pull_request") and self._passes_filters(event, "branches", base):
                listed = set(self.filter(event, "types") or (["submitted"] if "review" in event else _EVERY_HEAD))
                found += [(event, action) for action in sorted(listed & _EVERY_HEAD or listed - {"closed"})]
        return found

    def runs_on_pulls_to(self, base: str) -> bool:
        """Whether it starts for every head of a PR to that branch, path filters aside."""
        every_head = set(self.filter("pull_request", "types") or _EVERY_HEAD) >= _EVERY_HEAD
        return "pull_request" in self.triggers and every_head and self._passes_filters("pull_request", "branches", base)

    def tests_pulls_to(self, base: str) -> str:
        """The event on which it tests a PR to that branch, if any. If it skips some heads, it must read the code."""
        if self.runs_on_pulls_to(base):
            return "pull_request"
        steps = [mapping(step) for job in self.jobs.values() for step in job.data.get("steps") or ()]
        refs = [mapping(step.get("with")).get("ref") for step in steps if "/checkout@" in str(step.get("uses"))]
        reads_code = {
            "pull_request": bool(refs) or any("uses" in job.data for job in self.jobs.values()),
            "pull_request_target": any(re.search(r"head|merge", str(ref or "")) for ref in refs),
        }
        on_heads = (event for event, action in self.events_of_pulls_to(base, "") if action in _EVERY_HEAD)
        return next((event for event in on_heads if reads_code.get(event)), "")

    def runs_for_paths(self, event: str, paths: Sequence[str]) -> bool:
        is_filtered = self.filter(event, "paths") or self.filter(event, "paths-ignore")
        return not is_filtered or any(self._passes_filters(event, "paths", path) for path in paths)

    def jobs_of(self, check: str) -> list[WorkflowJob]:
        """The jobs that a check of this name may come from."""
        for fits in (WorkflowJob.is_named, WorkflowJob.surely_reports, WorkflowJob.may_report):
            if found := [job for job in self.jobs.values() if fits(job, check)]:
                return found
        return []


@lru_cache(maxsize=256)
def parse_workflow(path: str, text: str) -> WorkflowFile:
    return WorkflowFile(path, text)


def matches(patterns: list[str], name: str) -> bool:
    """Whether the name passes GitHub's filter patterns. The last pattern that matches decides."""
    found = False
    for pattern in patterns:
        if _regex(pattern.removeprefix("!")).fullmatch(name):
            found = not pattern.startswith("!")
    return found


@lru_cache(maxsize=4096)
def _regex(pattern: str) -> re.Pattern[str]:
    """Unlike in a glob, `?` and `+` apply to the character before them."""
    parts: list[str] = []
    can_repeat = False
    for token in re.findall(r"\\.|\*\*+/?|\[(?:\w(?:-\w)?)+\]|.", pattern, re.DOTALL | re.ASCII):
        if token in "?+" and can_repeat:
            parts.append(token)
        elif token.startswith("*"):
            parts.append("[^/]*" if token == "*" else "(?:.*/)?" if token.endswith("/") else ".*")
        else:
            parts.append(token if token[0] == "[" and token[1:] else re.escape(token[-1]))
        can_repeat = token not in "?+" and not token.startswith("*")
    try:
        return re.compile("".join(parts), re.DOTALL)
    except re.error:
        return re.compile(re.escape(pattern))
