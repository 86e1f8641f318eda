"""The routes under /_sandbox/, for what GitHub's API cannot do: move time, run CI, add accounts, break things."""

from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

import msgspec

from supervisor.sandbox.clock import stamp
from supervisor.sandbox.faults import Fault
from supervisor.sandbox.git.store import SUBMODULE, SYMLINK, Entry
from supervisor.sandbox.hub import checks, issues, links, pushes, workflows
from supervisor.sandbox.hub.access import require
from supervisor.sandbox.hub.state import Account, App, Level, Role, Settings, Suite, Token
from supervisor.sandbox.hub.world import World, branch_ref
from supervisor.sandbox.limits import Limits
from supervisor.sandbox.messages import ApiError, Request, Response, parse

PREFIX = "/_sandbox/"
_CENTURY = 100 * 366 * 86400
_PERSONAL_SCOPES = (
    "actions", "administration", "contents", "environments", "issues", "pull_requests", "secrets", "statuses",
    "workflows",
)  # fmt: skip
_Login = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][\w-]*(\[bot\])?\Z")]
_Sha = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40}\Z")]


@dataclass(slots=True)
class Panel:
    world: World
    limits: Limits
    faults: list[Fault]
    log: deque[dict[str, Any]]
    request: Request

    def token(self, name: str) -> Token:
        if name not in self.world.tokens:
            raise ApiError(422, f"There is no token {name!r}. There are: {', '.join(self.world.tokens)}.")
        return self.world.tokens[name]


class _Strict(msgspec.Struct, forbid_unknown_fields=True):
    """A mistyped key is an error, because a control that quietly does nothing spoils a test."""


class _Clock(_Strict):
    advance: Annotated[float, msgspec.Meta(ge=0, le=_CENTURY)] = 0
    freeze: bool | None = None


def _clock(panel: Panel) -> Any:
    given, clock = parse(panel.request.json, _Clock), panel.world.clock
    if given.freeze is not None:
        clock.freeze(given.freeze)
    clock.advance(given.advance)
    return {"now": stamp(clock.now()), "frozen": clock.frozen}


def _usage(panel: Panel) -> Any:
    return asdict(panel.limits.usage(panel.token(panel.request.query.get("token", "actions")).name))


class _Commit(_Strict):
    login: str
    branch: str
    files: dict[str, str | None] = {}
    links: dict[str, str] = {}
    gitlinks: dict[str, _Sha] = {}
    message: str = "Update files"
    start: str | None = msgspec.field(default=None, name="from")
    force: bool = False
    merge: str | None = None


def _commit(panel: Panel) -> Any:
    store, given = panel.world.store, parse(panel.request.json, _Commit)
    files = {path: None if text is None else store.file(text.encode()) for path, text in given.files.items()}
    files |= {path: store.file(target.encode(), SYMLINK) for path, target in given.links.items()}
    files |= {path: Entry(SUBMODULE, sha) for path, sha in given.gitlinks.items()}
    token = panel.token(given.login)
    how = (given.message, given.start, given.force, given.merge)
    return {"sha": pushes.commit_files(panel.world, token, given.branch, files, *how)}


class _Account(_Strict):
    login: _Login
    type: Literal["User", "Bot"] = "User"
    permission: Role | None = None
    name: str | None = None
    permissions: dict[str, Level] | None = None
    via: str | None = None
    public_key: str | None = None
    deleted: bool = False
    private: bool | None = None
    fine_grained: bool = False
    outside: bool = False

    @property
    def bot(self) -> bool:
        return self.type == "Bot" or bool(self.public_key) or self.login.endswith("[bot]")


def _accounts(panel: Panel) -> Any:
    """Add or change an account, and give it a token."""
    world, given = panel.world, parse(panel.request.json, _Account)
    permissions = given.permissions
    if permissions is not None:
        permissions = {scope.replace("-", "_"): level for scope, level in permissions.items()}
    if given.fine_grained:
        permissions = _fine_grained(given, permissions)
    elif given.outside:
        raise ApiError(422, "`outside` changes only a `fine_grained` token.")
    if given.private is not None and not given.bot:
        raise ApiError(422, "Only an App can be `private`.")
    account = _account(world, given, permissions)
    account.role, account.deleted = given.permission or account.role, given.deleted
    name = given.name or ("actions" if account.app is world.actions else account.login.removesuffix("[bot]"))
    token = world.tokens.get(name) or world.add_token(name, account, account.app.permissions if account.app else None)
    if token.account is not account:
        raise ApiError(422, f"The token {name!r} is {token.account.login}'s. Give another `name`.")
    if permissions is not None:
        token.permissions = permissions
    if given.fine_grained:
        world.give_secret(token, "github_pat_")
        token.reaches = not given.outside
    if given.via:
        token.via = _bot(world, given.via, None).app
    answer = {"login": account.login, "id": account.id, "name": name, "token": token.secret}
    if account.app:
        account.app.public_key = given.public_key or account.app.public_key
        account.app.private = account.app.private if given.private is None else given.private
        answer |= {"app_id": account.app.id, "installation_id": account.id}
    return answer


def _fine_grained(given: _Account, permissions: dict[str, Level] | None) -> dict[str, Level]:
    if given.bot or given.via or given.login == "actions":
        raise ApiError(422, "Only a person's own token can be `fine_grained`.")
    if permissions is None:
        return dict.fromkeys(_PERSONAL_SCOPES, "write")
    if "checks" in permissions:
        raise ApiError(422, "A fine-grained token cannot have the permission `checks`.")
    return permissions


def _account(world: World, given: _Account, permissions: dict[str, Level] | None) -> Account:
    if given.login == "actions":
        return world.tokens["actions"].account
    if given.bot:
        return _bot(world, given.login.removesuffix("[bot]"), permissions)
    return world.accounts.get(given.login.lower()) or world.add_account(given.login, role="read")


def _bot(world: World, slug: str, permissions: dict[str, Level] | None) -> Account:
    if permissions is None:
        permissions = dict(world.actions.permissions)
    return world.accounts.get(f"{slug.lower()}[bot]") or world.add_app(App(world.new_small_id(), slug, permissions))


def _settings(panel: Panel) -> Any:
    changes = parse(panel.request.json, dict[str, Any])
    panel.world.settings = parse(msgspec.structs.asdict(panel.world.settings) | changes, Settings)
    return msgspec.to_builtins(panel.world.settings)


class _InRun(_Strict):
    """Names a workflow's run on a commit, and a state."""

    sha: str | None = None
    id: int | None = None
    status: checks.Progress | None = None
    conclusion: checks.Conclusion | Literal["startup_failure"] | None = None
    workflow: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    file: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    event: str = "pull_request"
    new_run: bool = False
    title: str | None = None


def _commit_of(world: World, given: _InRun, what: str) -> str:
    if given.id is None and given.sha and (sha := world.resolve(given.sha) or world.resolve(branch_ref(given.sha))):
        return sha
    raise ApiError(422, f"Give `sha`, a commit or branch that exists, or `id`, a {what} that exists.")


def _workflow_run(world: World, sha: str, given: _InRun) -> Suite:
    path = given.file and workflows.path_of(given.file, given.event)
    usual = "CodeQL" if given.event == workflows.DYNAMIC else "CI"
    name = given.workflow or (workflows.name_of(world, sha, path) if path else usual)
    suite = checks.suite_for(world, sha, world.actions, name, given.event, path, given.new_run)
    suite.title = given.title or suite.title
    return suite


class _Job(_InRun):
    name: str = "test"
    another: bool = False
    log: str | None = None


def _job(panel: Panel) -> Any:
    """Report an Actions job on a commit, or with `id` change one."""
    world, given = panel.world, parse(panel.request.json, _Job)
    checks.check_progress(given.status, given.conclusion)
    if given.id in world.check_runs:
        run = world.check_runs[given.id or 0]
        checks.set_progress(world, run, given.status, given.conclusion)
    else:
        suite = _workflow_run(world, _commit_of(world, given, "check run"), given)
        earlier = [run for run in checks.latest_runs(suite) if run.name == given.name and not given.another]
        run = checks.rerun(world, earlier[-1]) if earlier else checks.add_run(world, suite, given.name)
        checks.set_progress(world, run, given.status, given.conclusion or (None if given.status else "success"))
    run.log = run.log if given.log is None else given.log
    return {"id": run.id, "run_id": run.suite.id}


class _Run(_InRun):
    app: _Login | None = None


def _run(panel: Panel) -> Any:
    """Hold a workflow's run, or with `app` an App's check suite, in a state that its jobs don't give it."""
    world, given = panel.world, parse(panel.request.json, _Run)
    if not isinstance(suite := world.nodes.get(given.id or 0), Suite):
        sha = _commit_of(world, given, "run")
        app = given.app and _bot(world, given.app.removesuffix("[bot]"), None).app
        suite = checks.suite_for(world, sha, app, new=given.new_run) if app else _workflow_run(world, sha, given)
    checks.hold(suite, given.status, given.conclusion)
    return {"id": suite.id, "run_id": suite.id}


class _Link(_Strict):
    login: str
    number: int
    issue: int
    on: bool = True


def _link(panel: Panel) -> Any:
    """Link a pull request to an issue that it will close, or unlink it, as the web page's sidebar does."""
    world, given = panel.world, parse(panel.request.json, _Link)
    token, pull, issue = panel.token(given.login), world.pull(given.number), world.issue(given.issue)
    require(token, "pull_requests", "write", "write")
    if given.issue in world.pulls:
        raise ApiError(422, f"#{given.issue} is a pull request. Only an issue can be linked.")
    links.link_by_hand(world, pull, issue, token.account, given.on)
    return {"linked": [each.number for each in pull.linked]}


class _Email(_Strict):
    login: str
    number: int
    body: str


def _email(panel: Panel) -> Any:
    """Comment as a reply to a notification does."""
    given = parse(panel.request.json, _Email)
    comment = issues.add_comment(panel.world, panel.world.issue(given.number), panel.token(given.login), given.body)
    comment.by_email = True
    return {"id": comment.id}


class _Erase(_Strict):
    login: str
    number: int
    revision: Annotated[int, msgspec.Meta(ge=0)]


def _erase(panel: Panel) -> Any:
    """Delete a revision from an issue's history, as the web page can. The original is revision 0."""
    given = parse(panel.request.json, _Erase)
    edits = panel.world.issue(given.number).edits
    if given.revision >= len(edits):
        raise ApiError(422, f"#{given.number} has {len(edits)} revisions, counted from 0.")
    edit = edits[given.revision]
    edit.deleted_by, edit.deleted_at, edit.body = panel.token(given.login).account, panel.world.clock.now(), None
    return {"id": edit.id}


def _faults(panel: Panel) -> Any:
    if panel.request.method == "POST":
        if panel.request.json == {"clear": True}:
            panel.faults.clear()
        else:
            fault = parse(panel.request.json, Fault)
            if fault.token:
                panel.token(fault.token)
            panel.faults.append(fault)
    return msgspec.to_builtins(panel.faults)


def _requests(panel: Panel) -> Any:
    if panel.request.method == "POST":
        if panel.request.json != {"clear": True}:
            raise ApiError(422, 'The log takes only {"clear": true}.')
        panel.log.clear()
    return [entry for entry in panel.log if panel.request.query.get("token") in (None, entry["token"])]


_CONTROLS: dict[str, tuple[tuple[str, ...], Callable[[Panel], Any]]] = {
    "accounts": (("POST",), _accounts),
    "clock": (("GET", "POST"), _clock),
    "commit": (("POST",), _commit),
    "dispatches": (("GET",), lambda panel: panel.world.dispatches),
    "email": (("POST",), _email),
    "erase": (("POST",), _erase),
    "faults": (("GET", "POST"), _faults),
    "job": (("POST",), _job),
    "link": (("POST",), _link),
    "requests": (("GET", "POST"), _requests),
    "run": (("POST",), _run),
    "settings": (("GET", "POST"), _settings),
    "usage": (("GET",), _usage),
}


def serve(panel: Panel) -> Response:
    name = panel.request.path.removeprefix(PREFIX)
    if name.startswith("logs/"):
        return _log(panel.world, name.removeprefix("logs/"))
    if name not in _CONTROLS:
        raise ApiError(404, f"There is no control {name!r}. There are: {', '.join(_CONTROLS)}.")
    # The controls take no token, so a web page must not be able to post to them. Browsers name the page's origin.
    if "origin" in panel.request.headers:
        raise ApiError(403, "The controls take no requests from web pages.")
    methods, control = _CONTROLS[name]
    if panel.request.method not in methods:
        raise ApiError(405, f"{PREFIX}{name} takes {' or '.join(methods)}.")
    return Response(json=control(panel))


def _log(world: World, job: str) -> Response:
    """Where a job's log redirects to. Like GitHub's storage, it needs no token."""
    run = world.check_runs.get(int(job)) if job.isdecimal() else None
    if run is None or run.log is None:
        raise ApiError(404, "Not Found")
    started = (stamp(run.started_at) or "").removesuffix("Z")
    text = "".join(f"{started}.0000000Z {line}\n" for line in run.log.splitlines())
    return Response(raw=text.encode("utf-8-sig"), headers={"Content-Type": "text/plain"})
