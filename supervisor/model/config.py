"""`.github/supervisor.yml`."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from supervisor.model.prices import Price
from supervisor.model.run_config import MlflowConfig, RunsConfig
from supervisor.model.turn_config import TurnEnd
from supervisor.model.work_config import WorkConfig

CONFIG_PATH = ".github/supervisor.yml"
ACTIONS_APP = "github-actions"
ACTIONS_LOGIN = f"{ACTIONS_APP}[bot]"
GATE_CONTEXT = "supervisor/gate"
QUESTION_LABEL = "needs-decision"
MENTION_SECRET = "SUPERVISOR_MENTION_TOKEN"
DRAFT_LABEL = "draft"
WORKFLOW_NAMES = ("supervisor", "supervisor relay", "supervisor worker")
WORKFLOWS_DIR = ".github/workflows"
WORKFLOW_FILES = ("supervisor.yml", "supervisor-relay.yml", "supervisor-worker.yml")

MergeMethod = Literal["squash", "merge", "rebase"]


class AppConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """The GitHub App that the supervisor runs as. Records that Actions wrote before `since` stay valid."""

    slug: str
    since: datetime | None = None


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """Logins are in lower case, with no `@`. A bot's ends in `[bot]`."""

    approvers: tuple[str, ...] | None = None
    agents: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    required_checks: tuple[str, ...] | None = None
    every_workflow: bool = False
    optional_checks: tuple[str, ...] = ()
    skippable_checks: tuple[str, ...] = ()
    up_to_date: bool = False
    timer: str = "30m"  # the longest that a job may sleep until a turn in the queue ends
    merge_method: MergeMethod = "squash"
    paused: bool = False
    approval_merges: bool = False
    mentions: dict[str, str] = {}  # what wakes a hosted agent, by its login
    language: Literal["en", "zh"] = "en"
    app: AppConfig | None = None
    runs: RunsConfig = RunsConfig()
    mlflow: MlflowConfig | None = None
    allowed_commands: tuple[str, ...] = ()
    turn_end: TurnEnd | None = None
    work: WorkConfig = WorkConfig()
    default_budget: str = ""  # written as a Budget field is
    prices: dict[str, Price] = {}  # by model

    @property
    def supervisor(self) -> str:
        """The login whose records and statuses count."""
        return f"{self.app.slug.lower()}[bot]" if self.app else ACTIONS_LOGIN
