"""One repository and the accounts around it."""

import itertools
import re
import secrets
from typing import Any, TypeVar

from supervisor.sandbox.clock import Clock
from supervisor.sandbox.git.history import History
from supervisor.sandbox.git.store import Signature, Store
from supervisor.sandbox.hub.state import (
    Account,
    Activity,
    App,
    CheckRun,
    Comment,
    Environment,
    Event,
    Issue,
    Label,
    Level,
    Pull,
    QueueEntry,
    Role,
    Settings,
    Status,
    Suite,
    Token,
)
from supervisor.sandbox.messages import or_404

T = TypeVar("T")

OWNER, NAME = "lab", "demo"
REPO = f"{OWNER}/{NAME}"
# A reserved name: links read like GitHub's, are the same on every port, and lead to nobody's repository.
SITE = "https://github.example"
WEB = f"{SITE}/{REPO}"
ACTIONS_APP_ID = 15368
FIRST_FILES = {
    "README.md": "# demo\n",
    ".github/supervisor.yml": "approvers: [owner]\nagents: [agent]\nprotected: [eval/**]\nrequired_checks: [test]\n",
}
_PEOPLE: dict[str, Role] = {"owner": "admin", "agent": "write", "reviewer": "write", "outsider": "read"}
_ACTIONS_SCOPES = ("actions", "checks", "contents", "issues", "pull_requests", "statuses")
_NO_REPLY = re.compile(r"(?:\d+\+)?(.+)@users\.noreply\.github\.com")


class World:
    def __init__(self) -> None:
        self.clock = Clock()
        self.created_at = self.clock.now()
        self.settings = Settings()
        self.store = Store("refs/heads/main")
        self.history = History(self.store)
        # GitHub's ids outgrew 32 bits, so code that keeps them in a GraphQL Int must fail here too.
        self.new_id = itertools.count(3_000_000_001).__next__
        # Reviews are numbered apart from comments, so comparing their ids says nothing about which came first.
        self.new_review_id = itertools.count(2_200_000_001).__next__
        self.new_reference_id = itertools.count(1_400_000_001).__next__
        self.new_small_id = itertools.count(1001).__next__
        self.nodes: dict[int, Any] = {}
        self.accounts: dict[str, Account] = {}
        self.tokens: dict[str, Token] = {}
        self.secrets: dict[str, Token] = {}
        self.apps: dict[str, App] = {}
        self.labels: dict[str, Label] = {}
        self.issues: dict[int, Issue] = {}
        self.pulls: dict[int, Pull] = {}
        self.pulls_by_ref: dict[str, list[Pull]] = {}
        self.pulls_by_sha: dict[str, list[Pull]] = {}
        self.comments: dict[int, Comment] = {}
        self.statuses: dict[str, list[Status]] = {}
        self.suites: dict[str, list[Suite]] = {}
        self.check_runs: dict[int, CheckRun] = {}
        self.rulesets: dict[int, dict[str, Any]] = {}
        self.environments: dict[str, Environment] = {}
        self.repository_secrets: dict[str, int] = {}
        self.workflow_ids: dict[str, int] = {}
        self.activity: list[Activity] = []
        self.dispatches: list[dict[str, Any]] = []
        self.queue: list[QueueEntry] = []
        self.listings: dict[str, Any] = {}
        """Sorted lists that a client is paging through, kept until the next write."""
        self.told_unknown = False
        """Whether the request in hand was told that mergeability is still unknown."""
        self.told_gaps: set[Suite] = set()
        """The suites whose re-run jobs the request in hand has missed."""
        self.organization = self.add_account(OWNER, type="Organization")
        self.web_flow = self.add_account("web-flow")
        self._add_people()
        self._add_first_commit()

    def _add_people(self) -> None:
        for login, role in _PEOPLE.items():
            self.add_token(login, self.add_account(login, role=role))
        self.actions = App(ACTIONS_APP_ID, "github-actions", dict.fromkeys(_ACTIONS_SCOPES, "write"))
        self.add_token("actions", self.add_app(self.actions, bot_id=41898282), self.actions.permissions)

    def _add_first_commit(self) -> None:
        files = {path: self.store.file(text.encode()) for path, text in FIRST_FILES.items()}
        owner = self.signature(self.accounts["owner"])
        tree = self.store.edit_tree(None, files)
        self.store.set_ref(self.store.head, self.store.write_commit(tree, [], owner, owner, "Initial commit"))

    @property
    def default_branch(self) -> str:
        return self.store.head.removeprefix("refs/heads/")

    def end_request(self) -> None:
        """What lasts for some number of requests has lasted for one more."""
        self.settings.mergeable_unknown -= self.told_unknown
        self.told_unknown = False
        while self.told_gaps:
            self.told_gaps.pop().gap -= 1

    def keep(self, node: T) -> T:
        """Make `node` findable by its id."""
        self.nodes[node.id] = node  # type: ignore[attr-defined]
        return node

    def add_account(self, login: str, *, type: str = "User", role: Role = "none", id: int = 0) -> Account:
        self.accounts[login.lower()] = account = self.keep(Account(id or self.new_small_id(), login, type, role))
        return account

    def add_app(self, app: App, bot_id: int = 0) -> Account:
        """Install an App, and return its bot."""
        self.apps[app.slug] = app
        bot = self.add_account(f"{app.slug}[bot]", type="Bot", id=bot_id)
        bot.app = app
        return bot

    def add_token(
        self, name: str, account: Account, permissions: dict[str, Level] | None = None, listed: bool = True
    ) -> Token:
        """Make a token. One that isn't `listed` is only counted under `name`."""
        token = Token(name, "", account, permissions, account.app)
        self.give_secret(token, "ghs_" if account.app else "ghp_")
        if listed:
            self.tokens[name] = token
        return token

    def give_secret(self, token: Token, prefix: str) -> None:
        """A secret that the token had before still works, because a git remote may hold it."""
        token.secret = prefix + "sandbox" + secrets.token_hex(15)[:29]
        self.secrets[token.secret] = token

    def issue(self, number: int) -> Issue:
        return or_404(self.issues.get(number))

    def pull(self, number: int) -> Pull:
        return or_404(self.pulls.get(number))

    def record(self, issue: Issue, kind: str, actor: Account, /, *, touch: bool = True, **details: Any) -> None:
        """Add an event to an issue's timeline."""
        now = self.clock.now()
        issue.events.append(self.keep(Event(self.new_id(), kind, actor, now, details)))
        if touch:
            issue.updated_at = now

    def signature(self, account: Account) -> Signature:
        return Signature(account.login, account.email, self.clock.now())

    def account_of(self, signature: Signature) -> Account | None:
        """Whom GitHub credits with a commit. It goes by the email address, which anybody can claim."""
        if signature.email == "noreply@github.com":
            return self.web_flow
        match = _NO_REPLY.fullmatch(signature.email.lower())
        return self.accounts.get(match[1]) if match else None

    def resolve(self, name: str) -> str | None:
        """The commit that a branch, tag, ref or SHA names."""
        refs = self.store.refs
        name = self.store.head if name == "HEAD" else name
        spellings = (name, f"refs/{name}", f"refs/heads/{name}", f"refs/tags/{name}")
        sha = next((refs[ref] for ref in spellings if ref in refs), name)
        while self.store.kind(sha) == "tag":
            sha = self.store.read(sha).split()[1].decode()
        return sha if self.store.kind(sha) == "commit" else self.store.expand(name)


def branch_ref(branch: str) -> str:
    """The ref of `branch`, or of `login:branch` in somebody's fork."""
    login, colon, name = branch.rpartition(":")
    return f"refs/forks/{login.lower()}/{name}" if colon and login != OWNER else f"refs/heads/{name}"


def web_url(issue: Issue) -> str:
    return f"{WEB}/{'pull' if isinstance(issue, Pull) else 'issues'}/{issue.number}"


def profile_url(account: Account) -> str:
    return f"{SITE}/apps/{account.app.slug}" if account.app else f"{SITE}/{account.login}"


def node_id(node: Any) -> str:
    return f"{type(node).__name__}_{node.id}"
