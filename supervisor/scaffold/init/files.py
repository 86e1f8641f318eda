"""Work out everything that `init` would write in a working copy."""

import re
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from supervisor.model.config import CONFIG_PATH, Config
from supervisor.model.errors import GitHubError, Outage, SupervisorError
from supervisor.parsing.config import parse_config
from supervisor.scaffold import checkout, licence, render, source
from supervisor.scaffold.changes import MANIFEST_PATH, Changes, Manifest, blob_id, paragraph_after, read_manifest
from supervisor.scaffold.init import guess
from supervisor.scaffold.init import messages as words
from supervisor.scaffold.init.config import first_config
from supervisor.scaffold.init.instructions import teach_agents
from supervisor.scaffold.init.messages import ChangeKind
from supervisor.scaffold.recent import HOSTED_AGENTS
from supervisor.scaffold.remote import Remote
from supervisor.scaffold.render import App, Setup
from supervisor.scaffold.source import ITSELF, VENDOR_DIR, VENDORED, ActionSource
from supervisor.scaffold.vendor import used_by, vendor
from supervisor.scaffold.workflows import WORKFLOW_PATH, local_workflows
from supervisor.wording.terminal import iso_time

MOST_FILES = 20


class InitOptions(Struct, frozen=True):
    """What was asked for on the command line. The rest is guessed, or stays as the last run left it."""

    source: ActionSource | None = None
    app: str = ""
    app_id: int | None = None
    research_forms: bool | None = None


def _dynamic_workflows(remote: Remote | None, last: tuple[str, ...]) -> tuple[str, ...]:
    """The workflows that GitHub runs on PRs without a file, such as CodeQL's default setup."""
    if remote is None:
        return last
    try:
        return tuple(remote.dynamic_workflows)
    except Outage:
        raise
    except GitHubError:
        return last


class Adoption:
    """`changes` holds what to write, and `notes` what a person should know. Nothing is written yet."""

    def __init__(self, root: Path, remote: Remote | None, options: InitOptions) -> None:
        self.root, self.remote, self.options = root, remote, options
        self.notes: list[str] = []
        self.last = read_manifest(root)
        self.changes = Changes(root, self.last.files, licence.shared_header(root))
        self.workflows = local_workflows(root)
        self.branch = remote.branch if remote else checkout.default_branch(root)
        self._config_id = self.last.config
        config = self._config()
        self.has_agent_account = bool(config and set(config.agents) - set(HOSTED_AGENTS))
        self._dynamic = _dynamic_workflows(remote, self.last.dynamic_workflows)
        checking = {workflow.name for workflow in self.workflows if workflow.checks_pulls(self.branch)}
        self.setup = Setup(
            self._source(),
            self.branch,
            tuple(sorted({*checking, *self._dynamic})),
            self.last.outside_checks or guess.outside_checks(remote, config.required_checks if config else ()),
            self._app(config),
            workers=bool(config and config.work.workers),
            mlflow=bool(config and config.mlflow),
            mentions=bool(config and config.mentions),
            research_forms=self.last.research_forms if options.research_forms is None else options.research_forms,
        )
        self._files()
        self._note_header()
        self._note_npm_package()
        if remote and not self.last.files and (numbers := guess.issues_with_fields(remote)):
            self.notes.append(words.already_tasks(numbers))

    def _config(self) -> Config | None:
        """The config that will be in force, or None if it is broken."""
        text = self.changes.current(CONFIG_PATH)
        unedited = text is None or blob_id(text) == self.last.config
        if text is None:
            text, notes = first_config(self.root, self.remote, self.workflows, self.branch)
            text = licence.with_header(self.changes.header, CONFIG_PATH, text)
            self.notes += notes
        try:
            if self.options.app and parse_config(text).app is None:
                now = self.remote.github.now() if self.remote else datetime.now(UTC).timestamp()
                since = iso_time(now + 1)
                text = paragraph_after(text) + words.app_block(self.options.app, since)
            config = parse_config(text)
        except SupervisorError as error:
            if self.options.app or self.last.app_id:
                raise SupervisorError(words.cannot_add_app(error)) from error
            self.notes.append(words.broken_config(error))
            return None
        self.changes.set(CONFIG_PATH, text)
        if unedited:
            self._config_id = blob_id(text)
        return config

    def _source(self) -> ActionSource:
        last = self.last.source
        if self.options.source:
            chosen = self.options.source
        elif last and last.local:
            chosen = last
        elif source.PACKAGE.parent == self.root:
            chosen = ITSELF
        else:
            chosen = source.installed_from() or last or VENDORED
            if chosen == VENDORED:
                self.notes.append(words.VENDORING)
        if chosen.movable:
            self.notes.append(words.movable_source(chosen.uses))
        return chosen

    def _app(self, config: Config | None) -> App | None:
        if config is None or config.app is None:
            if self.options.app_id:
                raise SupervisorError(words.APP_ID_ALONE)
            return None
        slug = config.app.slug.lower()
        if self.options.app and self.options.app != slug:
            raise SupervisorError(words.another_app(self.options.app, slug))
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", slug):
            raise SupervisorError(words.not_a_slug(slug))
        number = self.options.app_id or (self.remote and self.remote.app_id(slug)) or self.last.app_id
        if not number:
            raise SupervisorError(words.unknown_app(slug))
        return App(slug, number)

    def _files(self) -> None:
        changes, setup = self.changes, self.setup
        files = render.managed_files(setup)
        pull_template = files.pop(render.PULL_TEMPLATE_PATH)
        kinds = {path: changes.manage(path, text) for path, text in files.items()}
        self.notes += teach_agents(changes, is_vendored=setup.source == VENDORED)
        # An action or a workflow that was kept may still run the older copy.
        replaced = vendor(changes) if setup.source == VENDORED else kinds[WORKFLOW_PATH] is not ChangeKind.KEPT
        if self._wants_pull_template():
            changes.manage(render.PULL_TEMPLATE_PATH, pull_template)
        copies = changes.written_before(VENDOR_DIR)
        if copies and setup.source != VENDORED and (users := used_by(self.root, besides=[WORKFLOW_PATH])):
            replaced = False
            self.notes.append(words.copy_in_use(VENDOR_DIR, users))
        if not replaced:
            changes.written = {path: self.last.files[path] for path in copies} | changes.written
        for path in (*copies, *changes.written_before(render.FORMS_DIR)):
            if path not in changes.written:
                changes.drop(path)
        changes.set_manifest(self._manifest())
        self._note_first_templates()
        self._handle_ignored_files()

    def _manifest(self) -> Manifest:
        return Manifest(
            1,
            self.setup.source,
            self.setup.app.id if self.setup.app else None,
            self.setup.outside_checks,
            dict(sorted(self.changes.written.items())),
            self.setup.research_forms,
            self._dynamic,
            self._config_id,
            tuple(sorted({*self.last.found, *self.changes.found})),
        )

    def _handle_ignored_files(self) -> None:
        """Track ignored files under .github/, which a pattern such as `*.whl` catches by accident. Name the others."""
        ours = (ChangeKind.CREATED, ChangeKind.UPDATED, ChangeKind.MERGED, ChangeKind.UNCHANGED)
        hidden = checkout.ignored(self.root, [change.path for change in self.changes.all if change.kind in ours])
        self.changes.forced = [path for path in hidden if path.startswith(".github/")]
        if self.changes.forced:
            self.notes.append(words.added_past_ignore(self.changes.forced))
        written = {change.path for change in self.changes.all if change.kind.writes}
        if left := [path for path in hidden if path in written and path not in self.changes.forced]:
            self.notes.append(words.ignored_by_git(left))

    def _note_header(self) -> None:
        header = self.changes.header
        if any(each.kind.writes and header in each.new and header not in each.old for each in self.changes.all):
            self.notes.append(words.LICENCE_HEADER)

    def _note_npm_package(self) -> None:
        created = [change.path for change in self.changes.all if change.kind is ChangeKind.CREATED]
        if created and guess.npm_publishes_everything(self.root):
            self.notes.append(words.packed_by_npm(sorted({Path(path).parts[0] for path in created})))

    def _note_first_templates(self) -> None:
        created = {change.path for change in self.changes.all if change.kind is ChangeKind.CREATED}
        is_first = {
            "issue": not any((self.root / render.FORMS_DIR).glob("*")),
            "PR": render.PULL_TEMPLATE_PATH in created,
        }
        if not self.last.files and (kinds := [kind for kind, first in is_first.items() if first]):
            self.notes.append(words.hides_shared_templates(kinds))

    def _wants_pull_template(self) -> bool:
        """No gate needs it, so it comes last, and only where there is room."""
        if render.PULL_TEMPLATE_PATH in self.last.files:
            return True
        has_room = len({*self.changes.written, CONFIG_PATH, MANIFEST_PATH}) < MOST_FILES
        return has_room and not self._has_own_pull_template()

    def _has_own_pull_template(self) -> bool:
        """GitHub looks in three folders, for a file or a folder of that name in any case."""
        found = (path for folder in (".", ".github", "docs") for path in (self.root / folder).glob("*"))
        return any(path.stem.lower() == "pull_request_template" for path in found)
