"""What the default branch's workflow files say about a PR. Its own copies say nothing, since it can change them."""

from collections.abc import Iterable

from supervisor.model.config import WORKFLOW_FILES, WORKFLOW_NAMES, WORKFLOWS_DIR
from supervisor.model.facts import AllFiles, WorkflowTexts
from supervisor.model.snapshot import Check, Happened, Pull
from supervisor.parsing.workflows.events import ordinary_pull
from supervisor.parsing.workflows.file import WorkflowFile, parse_workflow
from supervisor.rules.merge.scope import changed_paths, unlisted_files
from supervisor.rules.world import World, per_thread, per_world

PULL_EVENT, PUSH_EVENT = "pull_request", "push"
OWN_JOBS = {"sweep", "timer", "relay", "work", "wake"}
_PATH_FILTERS = ("paths", "paths-ignore")
_OUTSIDE_CI = (
    *(".circleci/config.yml", ".travis.yml", ".gitlab-ci.yml", "Jenkinsfile", "azure-pipelines.yml", ".cirrus.yml"),
    *(".buildkite/pipeline.yml", "appveyor.yml", ".appveyor.yml", ".drone.yml", ".woodpecker.yml", "cloudbuild.yaml"),
)


def is_own(file: str, name: str, jobs: Iterable[str]) -> bool:
    """The supervisor's files can be renamed, and someone else's workflow can be called `supervisor`."""
    return file in WORKFLOW_FILES or (name in WORKFLOW_NAMES and set(jobs) <= OWN_JOBS)


@per_world
def declared(world: World) -> dict[str, WorkflowFile]:
    """By file name. They cost a request, so the rules ask only where the answer matters."""
    texts = world.fact(WorkflowTexts(world.repo.workflows)) if world.repo.workflows else None
    found = (parse_workflow(f"{WORKFLOWS_DIR}/{file}", text) for file, text in (texts or {}).items())
    return {each.file: each for each in found if not is_own(each.file, each.name, (j.name for j in each.jobs.values()))}


def _sure_event(world: World, pull: Pull, workflow: WorkflowFile) -> str:
    """The event on which each head of this PR needs its run, path filters aside."""
    return workflow.tests_pulls_to(world.repo.default_branch) or (PUSH_EVENT if _sees_push(pull, workflow) else "")


def _sees_push(pull: Pull, workflow: WorkflowFile) -> bool:
    return pull.fork is None and workflow.runs_on_push_to(pull.branch)


def _passes_filter(world: World, pull: Pull, workflow: WorkflowFile, event: str) -> bool:
    return bool(unlisted_files(pull)) or workflow.runs_for_paths(event, changed_paths(world, pull))


@per_thread
def for_pulls(world: World, pull: Pull) -> list[WorkflowFile]:
    """Those that start for such a PR, path filters aside."""
    return [each for each in declared(world).values() if _sure_event(world, pull, each)]


@per_thread
def expected(world: World, pull: Pull) -> list[tuple[WorkflowFile, str]]:
    """Those that must start for this PR, each with its event."""
    deleted = {file.path for file in pull.files if file.deleted}
    events = ((each, _sure_event(world, pull, each)) for each in for_pulls(world, pull) if each.path not in deleted)
    return [(each, event) for each, event in events if _passes_filter(world, pull, each, event)]


def may_start(world: World, pull: Pull, workflow: WorkflowFile) -> bool:
    events = [event for event in (PULL_EVENT, "pull_request_target") if event in workflow.triggers]
    events += [PUSH_EVENT] if _sees_push(pull, workflow) else []
    return any(_passes_filter(world, pull, workflow, event) for event in events)


@per_thread
def ruled_out(world: World, pull: Pull) -> list[WorkflowFile]:
    """Those that only their path filters keep from starting."""
    base = world.repo.default_branch
    found = (each for each in declared(world).values() if each.events_of_pulls_to(base, pull.branch))
    filtered = (each for each in found if any(each.filter(e, key) for e in each.triggers for key in _PATH_FILTERS))
    return [each for each in filtered if not may_start(world, pull, each)]


def is_owed(world: World, pull: Pull, skipped: Check) -> bool:
    """Whether a skippable job should have run all the same: on the push, after a draft, or but for a fork."""
    workflow = declared(world).get(skipped.file)
    if workflow is None or skipped.event == PUSH_EVENT:
        return False
    if pull.fork is not None and any(job.asks_about_forks for job in workflow.jobs_of(skipped.name)):
        return True
    was_draft = any(event.at > skipped.end for event in pull.happened(Happened.READY))
    if was_draft and "ready_for_review" in workflow.filter(skipped.event, "types"):
        return True
    on_push = ordinary_pull(PUSH_EVENT, world.repo.default_branch, world.repo.name)
    is_pushed = _sees_push(pull, workflow) and _passes_filter(world, pull, workflow, PUSH_EVENT)
    jobs = workflow.jobs_of(skipped.name) if is_pushed else []
    return any(not job.is_skipped_by_design(on_push) and not job.is_in_doubt(on_push) for job in jobs)


def has_outside_ci(world: World) -> bool:
    listing = world.fact(AllFiles(world.repo.tip)) if world.repo.tip else None
    return listing is not None and any(path in listing.files for path in _OUTSIDE_CI)
