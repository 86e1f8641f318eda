"""The checks that a repository's workflows skip on an ordinary PR, as entries for `skippable_checks`."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from supervisor.parsing.workflows.check_entries import names_check
from supervisor.parsing.workflows.events import as_bots, as_draft, ordinary_pull, with_magic_words
from supervisor.parsing.workflows.expressions import PLACEHOLDER, UNKNOWN, Context, evaluate
from supervisor.parsing.workflows.jobs import WorkflowJob
from supervisor.parsing.workflows.values import mapping
from supervisor.scaffold.recent import RecentPull
from supervisor.scaffold.workflows import Workflow

_MOST_NESTED = 10  # workflows that call each other, on GitHub
_ENOUGH_PULLS = 2


class Skip(Struct, frozen=True):
    """`switchable` says that a PR's author can also cause the skip, such as by a label, a word or a draft."""

    entry: str
    file: str
    job: str
    switchable: bool = False


class _Case(Struct, frozen=True):
    """An event that starts a workflow: on an ordinary PR, and after each change that the PR's author can make."""

    ordinary: Context
    changed: tuple[Context, ...]


def skips(workflows: Sequence[Workflow], branch: str, repository: str, pulls: Sequence[RecentPull]) -> list[Skip]:
    reusable = {f"{prefix}/{workflow.path}": workflow for workflow in workflows for prefix in ".$"}
    found: list[Skip] = []
    for workflow in workflows:
        cases = [_case(workflow, event, action, branch, repository) for event, action in workflow.pull_events(branch)]
        for job in workflow.jobs.values() if cases else ():
            entry = f"{workflow.file}/{job.key}"
            if any(job.is_skipped_by_design(case.ordinary) for case in cases):
                switchable = _is_switchable(job, cases, reusable) or _depends_on_last_push(workflow, job, cases)
                found.append(Skip(entry, workflow.file, job.key, switchable))
                continue
            inner = _in_called(job, cases, reusable, 1)
            found += (Skip(name, workflow.file, job.key, switchable) for name, switchable in inner)
            for name in _always_skipped(workflow, job, pulls):
                if " / " in name.removeprefix(job.name) and job.data.get("uses") not in (None, *reusable):
                    found.append(Skip(name, workflow.file, job.key))
                elif any(job.is_in_doubt(case.ordinary) for case in cases):
                    found.append(Skip(entry, workflow.file, job.key, _is_switchable(job, cases, reusable)))
    return list(dict.fromkeys(found))


def _case(workflow: Workflow, event: str, action: str, branch: str, repository: str) -> _Case:
    ordinary = ordinary_pull(event, branch, repository, action)
    # What was skipped on a draft stays skipped, unless the workflow runs again when the PR is ready.
    runs_again = "ready_for_review" in workflow.filter(event, "types")
    return _Case(
        ordinary, (with_magic_words(ordinary), as_bots(ordinary), *([] if runs_again else [as_draft(ordinary)]))
    )


def _is_switchable(job: WorkflowJob, cases: Sequence[_Case], reusable: dict[str, Workflow], depth: int = 1) -> bool:
    """An entry for a job that calls a workflow also excuses the skips inside that one."""
    may_run = [case for case in cases if not job.is_skipped(case.ordinary)]
    if any(job.is_skipped(context) for case in may_run for context in case.changed):
        return True
    called, inner = _called(job, may_run, reusable, depth)
    return any(_is_switchable(each, inner, reusable, depth + 1) for each in called)


def _depends_on_last_push(workflow: Workflow, job: WorkflowJob, cases: Sequence[_Case]) -> bool:
    """Whether the job runs only on pushes, behind a path filter. A last push of only docs then leaves it unrun."""
    runs_on = {case.ordinary("github.event_name") for case in cases if not job.is_skipped(case.ordinary)}
    return runs_on == {"push"} and bool(workflow.filter("push", "paths") or workflow.filter("push", "paths-ignore"))


def _called(
    caller: WorkflowJob, cases: Sequence[_Case], reusable: dict[str, Workflow], depth: int
) -> tuple[list[WorkflowJob], list[_Case]]:
    """The jobs of the local workflow that `caller` calls, and the cases with that call's inputs filled in."""
    called = reusable.get(str(caller.data.get("uses")))
    if called is None or depth > _MOST_NESTED or "workflow_call" not in called.triggers:
        return [], []
    return list(called.jobs.values()), [
        _Case(_inside(caller, called, case.ordinary), tuple(_inside(caller, called, each) for each in case.changed))
        for case in cases
    ]


def _in_called(
    caller: WorkflowJob, cases: Sequence[_Case], reusable: dict[str, Workflow], depth: int
) -> Iterator[tuple[str, bool]]:
    """The jobs of a called workflow have no id in the caller's file, so they go by their checks' names."""
    called, inner = _called(caller, cases, reusable, depth)
    prefix = _pattern(caller) + " (*)" * ("strategy" in caller.data and not PLACEHOLDER.search(caller.name))
    meant = [job for job in called if any(job.is_skipped_by_design(case.ordinary) for case in inner)]
    others = [job for job in called if job not in meant]
    for job in meant:
        covers_another = any(names_check(_pattern(job), n) for each in others for n in each.check_names or [each.name])
        if not covers_another:
            yield f"{prefix} / {_pattern(job)}", _is_switchable(job, inner, reusable, depth + 1)
    for job in others:
        yield from ((f"{prefix} / {name}", on) for name, on in _in_called(job, inner, reusable, depth + 1))


def _pattern(job: WorkflowJob) -> str:
    return PLACEHOLDER.sub("*", job.name)


def _inside(caller: WorkflowJob, called: Workflow, context: Context) -> Context:
    """What the called workflow's conditions see."""
    declared = {key.lower(): mapping(each) for key, each in mapping(called.inputs).items()}
    given = {key.lower(): value for key, value in mapping(caller.data.get("with")).items()}

    def value_of(name: str) -> Any:
        if not name.startswith("inputs."):
            return context(name)
        key = name.removeprefix("inputs.")
        if key not in declared or not isinstance(text := given.get(key, declared[key].get("default", "")), str):
            return UNKNOWN
        if whole := PLACEHOLDER.fullmatch(text.strip()):
            return evaluate(whole[1], context)
        if PLACEHOLDER.search(text):
            return UNKNOWN
        return text if declared[key].get("type") == "string" else evaluate(text or "false", context)

    return value_of


def _always_skipped(workflow: Workflow, job: WorkflowJob, pulls: Sequence[RecentPull]) -> list[str]:
    """The job's checks that were skipped on every recent PR that a person opened and that was merged."""
    results: dict[str, list[bool]] = {}
    for pull in (pull for pull in pulls if pull.merged and pull.by_person):
        own = [check for check in pull.checks if check.file == workflow.file and workflow.jobs_of(check.name) == [job]]
        if any(check.file == workflow.file and check.result == "failure" for check in pull.checks):
            continue
        for name in {check.name for check in own}:
            is_skipped = all(check.result == "skipped" for check in own if check.name == name)
            results.setdefault(name, []).append(is_skipped)
        if "uses" not in job.data and any(check.result != "skipped" for check in own):
            return []
    return sorted(name for name, seen in results.items() if len(seen) >= _ENOUGH_PULLS and all(seen))
