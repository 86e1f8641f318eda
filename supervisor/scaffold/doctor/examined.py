"""What several of doctor's findings need to know about the repository."""

from functools import cached_property
from pathlib import Path

from supervisor.model.config import CONFIG_PATH, GATE_CONTEXT, Config
from supervisor.model.errors import SupervisorError
from supervisor.parsing.config import parse_config
from supervisor.scaffold.doctor.findings import Finding
from supervisor.scaffold.doctor.messages import found
from supervisor.scaffold.init.skips import Skip, skips
from supervisor.scaffold.remote import Remote
from supervisor.scaffold.workflows import WORKFLOW_PATH, Workflow


class Examined:
    """`config` is None until `read_config` has read a good one."""

    def __init__(self, remote: Remote, root: Path | None) -> None:
        self.remote, self.root = remote, root
        self.config: Config | None = None

    @property
    def workflow(self) -> Workflow | None:
        workflow = self.remote.workflows.get(WORKFLOW_PATH)
        return workflow if workflow and workflow.jobs else None

    @property
    def app(self) -> str:
        return self.config.app.slug if self.config and self.config.app else ""

    @property
    def workers(self) -> bool:
        return bool(self.config and self.config.work.workers)

    @cached_property
    def pull_workflows(self) -> list[Workflow]:
        return [each for each in self.remote.workflows.values() if each.pull_events(self.remote.branch)]

    @cached_property
    def skips(self) -> list[Skip]:
        remote = self.remote
        return skips(list(remote.workflows.values()), remote.branch, remote.repo.name, remote.recent.pulls)

    @property
    def required_by_github(self) -> set[str]:
        return {check.name for check in self.remote.required if check.name.lower() != GATE_CONTEXT}

    @property
    def required(self) -> list[str]:
        """The checks that the config or GitHub requires by name."""
        return sorted({*((self.config and self.config.required_checks) or ()), *self.required_by_github})


def read_config(setup: Examined) -> Finding:
    text = setup.remote.file(CONFIG_PATH)
    try:
        setup.config = Config() if text is None else parse_config(text)
    except SupervisorError as error:
        return found("config.broken", [str(error)])
    return found("config.missing" if text is None else "config.ok")
