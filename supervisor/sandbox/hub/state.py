"""The things that GitHub keeps. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec

Role = Literal["none", "read", "triage", "write", "maintain", "admin"]
Level = Literal["none", "read", "write"]
Count = Annotated[int, msgspec.Meta(ge=0)]


@dataclass(slots=True, eq=False)
class App:
    id: int
    slug: str
    permissions: dict[str, Level]
    public_key: str | None = None
    private: bool = False


@dataclass(slots=True, eq=False)
class Account:
    id: int
    login: str
    type: str = "User"
    role: Role = "none"
    app: App | None = None
    deleted: bool = False

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.github.com"


@dataclass(slots=True, eq=False)
class Token:
    name: str
    secret: str
    account: Account
    permissions: dict[str, Level] | None = None
    """None for a classic token, which can do all that its account can."""
    via: App | None = None
    expires_at: int | None = None
    reaches: bool = True
    """False for an outside collaborator's fine-grained token, which only reads what is public."""


@dataclass(slots=True, eq=False)
class Label:
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass(slots=True, eq=False)
class Edit:
    id: int
    editor: Account
    edited_at: int
    body: str | None
    deleted_at: int | None = None
    deleted_by: Account | None = None


@dataclass(slots=True, eq=False, kw_only=True)
class Writing:
    """A text with an author and a history of edits."""

    id: int
    author: Account
    body: str
    created_at: int
    updated_at: int
    via: App | None = None
    editor: Account | None = None
    edited_at: int | None = None
    edits: list[Edit] = field(default_factory=list)
    minimized: str | None = None
    by_email: bool = False


@dataclass(slots=True, eq=False, kw_only=True)
class Comment(Writing):
    issue: "Issue"


@dataclass(slots=True, eq=False, kw_only=True)
class Review(Writing):
    pull: "Pull"
    place: int
    """Where it falls among the ids of comments and events."""
    state: str
    sha: str
    on_lines: tuple["LineThread", ...] = ()


@dataclass(slots=True, eq=False)
class LineThread:
    """A review's comment on a line, and the thread that it starts."""

    id: int
    review: Review
    path: str
    line: int
    body: str
    resolved_by: Account | None = None


@dataclass(slots=True, eq=False)
class Event:
    """A timeline entry. `kind` and the keys of `details` are GraphQL's names."""

    id: int
    kind: str
    actor: Account
    created_at: int
    details: dict[str, Any]
    place: int = 0
    """Where it falls among the ids of comments and events, if its own id is of another sequence."""


@dataclass(slots=True, eq=False, kw_only=True)
class Issue(Writing):
    number: int
    title: str
    closed_at: int | None = None
    closed_by: Account | None = None
    state_reason: str | None = None
    labels: list[Label] = field(default_factory=list)
    assignees: list[Account] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    parent: "Issue | None" = None
    sub_issues: list["Issue"] = field(default_factory=list)
    blocked_by: list["Issue"] = field(default_factory=list)
    blocking: list["Issue"] = field(default_factory=list)
    closing_pulls: list["Pull"] = field(default_factory=list)
    """The pull requests that name it with a keyword, or were linked to it by hand."""

    @property
    def open(self) -> bool:
        return self.closed_at is None

    @property
    def state(self) -> str:
        return "open" if self.open else "closed"


@dataclass(slots=True, eq=False, kw_only=True)
class Pull(Issue):
    base: str
    head: str
    fork: Account | None
    head_ref: str
    head_sha: str
    base_sha: str
    draft: bool = False
    merged_at: int | None = None
    merged_by: Account | None = None
    merge_sha: str | None = None
    reviews: list[Review] = field(default_factory=list)
    closes: list[Issue] = field(default_factory=list)
    """The issues that its body names with a closing keyword."""
    linked: list[Issue] = field(default_factory=list)
    """The issues that were linked to it by hand."""


@dataclass(slots=True, eq=False)
class Status:
    id: int
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: Account
    created_at: int
    missed: int = 0
    """How many merges were refused as if it were still pending."""


@dataclass(slots=True, eq=False)
class Suite:
    """A check suite. One that names a workflow is also that workflow's run."""

    id: int
    sha: str
    app: App
    created_at: int
    workflow: str | None = None
    event: str | None = None
    path: str | None = None
    """Its workflow's path. With None, the workflow is found by its name."""
    runs: list["CheckRun"] = field(default_factory=list)
    attempt: int = 1
    status: str | None = None
    """With None, its status and conclusion follow from its check runs."""
    conclusion: str | None = None
    gap: int = 0
    """How many more GraphQL reads will miss its re-run jobs."""
    title: str | None = None
    """What the workflow's `run-name` came to."""


@dataclass(slots=True, eq=False)
class CheckRun:
    id: int
    suite: Suite
    name: str
    started_at: int
    status: str = "queued"
    conclusion: str | None = None
    completed_at: int | None = None
    details_url: str | None = None
    external_id: str = ""
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    log: str | None = None
    attempt: int = 1
    replaced: bool = False
    """Whether this job has been run again."""


@dataclass(slots=True, eq=False)
class QueueEntry:
    """A pull request in the merge queue. `sha` is its merge group's commit, which was made on `onto`."""

    id: int
    pull: Pull
    head: str
    token: Token
    created_at: int
    onto: str = ""
    sha: str = ""
    built_at: int = 0


@dataclass(slots=True, eq=False)
class Activity:
    id: int
    ref: str
    before: str
    after: str
    kind: str
    actor: Account
    created_at: int


@dataclass(slots=True, eq=False)
class Environment:
    id: int
    name: str
    created_at: int
    branches: dict[str, bool] | None = None
    policies: list[dict[str, Any]] = field(default_factory=list)
    secrets: dict[str, int] = field(default_factory=dict)


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """What differs between repositories and plans, and what GitHub leaves undocumented."""

    private: bool = False
    free_plan: bool = False
    auto_close: bool = True
    merge_queue: bool = False
    allow_squash_merge: bool = True
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True
    delete_branch_on_merge: bool = False
    refuse_workflow_merges: bool = True
    self_deletion_events: bool = False
    mergeable_unknown: int = 0
    file_cap: int = 3000
    tree_cap: Count = 100_000
    comment_cap: Count = 2500
    actions_open_pulls: bool = True
    closing_links: bool = True
    will_close_target: bool = True
    status_lag: Count = 0
    rerun_gap: Count = 0
    most_pulls: Count | None = None
    null_status_creator: bool = False
    private_checks_app: bool = False
    private_forks: bool = False
    unseen: list[int] = []
    without_stacks: bool = False
    without_sub_issues: bool = False
    without_dependencies: bool = False
    stacked: list[int] = []
    rate_limits: bool = True
    rest_limit: int | None = None
    graphql_limit: int | None = None
    workflow_states: dict[str, Literal["active", "disabled_manually", "disabled_inactivity"]] = {}
