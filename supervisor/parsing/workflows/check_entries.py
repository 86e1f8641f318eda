"""The entries of `optional_checks` and `skippable_checks`: a workflow's file, `FILE/JOB_ID`, or a check's name."""

from collections.abc import Sequence

from supervisor.parsing.workflows.file import WorkflowFile
from supervisor.parsing.workflows.jobs import WorkflowJob, matches_with_gaps


def names_check(entry: str, check: str) -> bool:
    """A job's name stands for each leg of its matrix, and for each job of the workflow that it calls."""
    return matches_with_gaps(check, entry.split("*"), [" (*", " / *"])


def covers_job(entries: Sequence[str], file: str, job: WorkflowJob) -> bool:
    if file in entries or f"{file}/{job.key}" in entries:
        return True
    return all(any(names_check(entry, name) for entry in entries) for name in job.check_names or [job.name])


def covers_check(entries: Sequence[str], file: str, check: str, workflow: WorkflowFile | None) -> bool:
    """Where jobs share a name, an id covers the check only if all of theirs are listed."""
    if file in entries or any(names_check(entry, check) for entry in entries):
        return True
    jobs = workflow.jobs_of(check) if workflow else []
    return bool(jobs) and all(f"{file}/{job.key}" in entries for job in jobs)
