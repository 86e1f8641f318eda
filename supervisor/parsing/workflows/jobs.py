"""A workflow's jobs: what GitHub calls their checks, and which of them a PR may skip."""

import glob
import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from supervisor.parsing.workflows.expressions import PLACEHOLDER, Context, condition, filled_in
from supervisor.parsing.workflows.matrix import legs_of, matrix_value
from supervisor.parsing.workflows.values import names

_LONGEST_NAME = 100  # GitHub cuts the name of a matrix's leg there
_STATUS_CALL = re.compile(r"\b(?:always|cancelled|failure|success)\s*\(", re.IGNORECASE)
_READS_OUTPUT = re.compile(r"\bneeds\W+[\w-]+\W+outputs\b", re.IGNORECASE)
_PULL = "github.event.pull_request"

# Whether the head's repository is this one is known, though neither name is.
_SAME_REPOSITORY = re.compile(
    rf"(?:{_PULL}\.head\.repo\.full_name\s*([=!])=\s*(?:github\.repository|{_PULL}\.base\.repo\.full_name)"
    rf"|github\.repository\s*([=!])=\s*{_PULL}\.head\.repo\.full_name)\b"
)


class WorkflowJob:
    def __init__(self, key: str, data: dict[str, Any], others: dict[str, "WorkflowJob"]) -> None:
        self.key, self.data, self._others = key, data, others
        self.name = next(iter(names(data.get("name"))), key)
        self.condition = next(iter(names(data.get("if"))), "")

    @cached_property
    def needs(self) -> list["WorkflowJob"]:
        """All the jobs that come before it."""
        found = [self]
        for job in found:
            direct = (self._others[key] for key in names(job.data.get("needs")) if key in self._others)
            found += [each for each in direct if each not in found]
        return found[1:]

    @property
    def is_unconditional(self) -> bool:
        return not any(job.condition for job in (self, *self.needs))

    @property
    def asks_about_forks(self) -> bool:
        return any(f"{_PULL}.head.repo." in job.condition for job in (self, *self.needs))

    def is_skipped_by_design(self, context: Context) -> bool:
        """Whether its condition excludes such a PR, or reads an earlier job's output, such as a path filter's."""
        return self.is_skipped(context) or self.is_skipped(context, by_outputs=True)

    def is_skipped(self, context: Context, *, by_outputs: bool = False) -> bool:
        """Whether it is skipped though nothing fails. With `by_outputs`, each job that an output may skip is."""
        skipped: set[str] = set()
        for job in sorted((*self.needs, self), key=lambda job: len(job.needs)):
            holds = job._condition_holds(context, skipped)
            if holds is False or (holds is None and by_outputs and _READS_OUTPUT.search(job.condition)):
                skipped.add(job.key)
        return self.key in skipped

    def is_in_doubt(self, context: Context) -> bool:
        """Whether its condition or an earlier job's reads a value that is not in the file, such as a variable."""
        return any(job._condition_holds(context, set()) is None for job in (self, *self.needs))

    def _condition_holds(self, context: Context, skipped: set[str]) -> bool | None:
        direct = names(self.data.get("needs"))
        results = {f"needs.{key.lower()}.result": "skipped" if key in skipped else "success" for key in direct}
        success = not any(job.key in skipped for job in self.needs)
        facts: dict[str, Any] = {"always()": True, "success()": success, "failure()": False, "cancelled()": False}
        facts |= {**results, "needs.*.result": list(results.values())}
        if not success and not _STATUS_CALL.search(self.condition):
            return False

        def same_repository(found: re.Match[str]) -> str:
            return f"(github.event_name {'!' if '=' in found.groups() else '='}= 'push')"

        text = _SAME_REPOSITORY.sub(same_repository, self.condition) or "true"
        return condition(text, lambda name: facts[name] if name in facts else context(name))

    @cached_property
    def check_names(self) -> list[str] | None:
        """A name for each leg of its matrix. None if the names are only known at run time."""
        strategy = self.data.get("strategy", {})
        legs = legs_of(strategy.get("matrix", {})) if isinstance(strategy, dict) else None
        if legs is None:
            return None
        found = [self._leg_name(name_values, values) for name_values, values in legs]
        known = [name for name in found if name and len(name) <= _LONGEST_NAME]
        return known if len(known) == len(found) else None

    def _leg_name(self, name_values: list[Any], values: dict[str, Any]) -> str | None:
        if PLACEHOLDER.search(self.name):
            return filled_in(self.name, lambda name: matrix_value(values, name))
        flat = [each for value in name_values for each in (value.values() if isinstance(value, dict) else [value])]
        if not all(isinstance(each, str) for each in flat):
            return None
        return f"{self.name} ({', '.join(filter(None, flat))})" if flat else self.name

    def is_named(self, check: str) -> bool:
        """Whether the file spells the name out. A job that was skipped keeps its name as the file has it."""
        own = (self.name, PLACEHOLDER.sub(lambda found: found[1].strip(), self.name), *(self.check_names or ()))
        return check in own or ("uses" in self.data and check.startswith(tuple(f"{name} / " for name in own)))

    def surely_reports(self, check: str) -> bool:
        """Whether the name is one of this job's, or fits a name that only a run completes."""
        if self.is_named(check):
            return True
        return (
            self.check_names is None
            and bool(re.search(r"\w", PLACEHOLDER.sub("", self.name)))
            and self._matches_name(check)
        )

    def may_report(self, check: str) -> bool:
        return self.surely_reports(check) or self._matches_name(check)

    def _matches_name(self, check: str) -> bool:
        endings = [" (*"] * ("strategy" in self.data) + [" / *"] * ("uses" in self.data)
        return matches_with_gaps(check, PLACEHOLDER.split(self.name)[::2], endings)


def matches_with_gaps(check: str, parts: list[str], endings: list[str]) -> bool:
    """Whether the check's name is these parts with any text between them. One of the globs in `endings` may follow."""
    pattern = "*".join(map(glob.escape, parts))
    return any(fnmatchcase(check, pattern + ending) for ending in ("", *endings))
