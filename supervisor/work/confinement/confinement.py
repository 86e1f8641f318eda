"""One task's confinement. Each command in it has a fresh HOME and a fresh copy of the git directory."""

import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from supervisor.agents.protocol import Launch
from supervisor.agents.registry import AGENTS
from supervisor.github.access import LOOP_SOCKET, Access
from supervisor.model.errors import SupervisorError
from supervisor.model.work_config import AgentConfig, WorkConfig
from supervisor.system.git import Worktree
from supervisor.work import errands
from supervisor.work.confinement import entry
from supervisor.work.confinement import messages as say
from supervisor.work.confinement.git_view import GitView
from supervisor.work.confinement.mounts import Mount, View, installed_with, is_within, read_only, writable
from supervisor.work.confinement.network import Network
from supervisor.work.confinement.sign_in import ModelAccess, clis_in, matching
from supervisor.work.confinement.tools import ISOLATED, OWN_KERNEL_FILES, Tools
from supervisor.work.room import Room
from supervisor.work.screen import HANDOVER_FILE
from supervisor.work.tokens import WITHHELD

_INSIDE = Path("/run/supervisor")
# Bubblewrap's death kills all inside at once. A CLI that is told to end needs a moment to write down its last call.
_IGNORING_SIGTERM = ("/bin/sh", "-c", 'trap "" TERM; exec "$@"', "sh")
# No other variable gets in, since any could be a credential.
_PASSED = (
    *("PATH", "LANG", "LANGUAGE", "LC_*", "TZ", "TERM", "NO_COLOR", "USER", "LOGNAME", "SHELL", "CI"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH", "JAVA_HOME", "GOROOT"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CUDA_VISIBLE_DEVICES"),
    *("GIT_AUTHOR_*", "GIT_COMMITTER_*", "GIT_EDITOR", "GIT_INDEX_FILE", "GIT_LFS_SKIP_PUSH"),
    *("GITHUB_REPOSITORY", "SUPERVISOR_HOOKS", "SUPERVISOR_TASK", "SUPERVISOR_STEP", HANDOVER_FILE),
)
# Where package managers download to. In each HOME these lead to the scratch folder, so they last as long as it does.
_DOWNLOADS = (".cache", ".npm", ".cargo", ".m2", ".gradle", "go")


class Confinement(Room):
    """It lasts until `stack` is closed. `task` is the number and the repository that the agent's errands are for."""

    def __init__(
        self,
        stack: contextlib.ExitStack,
        tools: Tools,
        config: WorkConfig,
        crew: Iterable[AgentConfig],
        task: tuple[Access, int],
        tell: Callable[[str], None],
        tree: Worktree,
    ) -> None:
        super().__init__(tree)
        self._task, self.logs = task, f"{tree.common}/supervisor/logs/task-{task[1]}"
        self._tools, self._config, self._tell = tools, config, tell
        # A socket's path can have 107 bytes, which a long TMPDIR would use up.
        private = tempfile.TemporaryDirectory(prefix="supervisor-", dir="/tmp", ignore_cleanup_errors=True)
        self._folder = Path(stack.enter_context(private)).resolve()
        self._remover = stack.enter_context(ThreadPoolExecutor(1))
        self._scratch = self._folder / "scratch"
        for name in ("tmp", *_DOWNLOADS):
            (self._scratch / name).mkdir(parents=True)
        named = [cli for each in crew for cli in clis_in([each.use] if each.use else _words(each.command))]
        self._models = {cli.name: ModelAccess(cli, os.environ) for cli in named}
        domains = [*config.domains, *(domain for model in self._models.values() for domain in model.domains)]
        self._network = Network(stack, self._folder, tools, domains, os.environ)
        clone = Path(tree.common.removesuffix("/.git"))
        self._view = View(config, os.environ, self._root, [clone, self._root.parent])
        self._told: set[str] = set()  # refused domains
        self._git = GitView(tree, task[1], tell)
        self.move_planted()  # A worker that was killed did not get to.

    @contextlib.contextmanager
    def checks(self, launch: Launch) -> Iterator[Launch]:
        """These get no model's key."""
        with self._enclosed(launch, {}, [writable(self._root)], must_run=True) as enclosed:
            yield enclosed

    @contextlib.contextmanager
    def agent(self, launch: Launch) -> Iterator[Launch]:
        socket, inside = self._folder / "loop", _INSIDE / "loop"
        mounts = [writable(self._root), read_only(inside, socket), read_only(Path(self.logs))]
        if handover := launch.env.get(HANDOVER_FILE):
            mounts.append(writable(Path(handover)))
        with (
            errands.served(socket, *self._task),
            self._with_model(launch, {LOOP_SOCKET: str(inside)}, mounts) as enclosed,
        ):
            yield enclosed

    @contextlib.contextmanager
    def reviewer(self, launch: Launch) -> Iterator[Launch]:
        """An agent CLI only reads the worktree, and may have a folder of its own. A command may run the tests."""
        mounts = [read_only(self._root) if launch.argv[0] in AGENTS else writable(self._root)]
        room = [writable(Path(launch.cwd))] * (not Path(launch.cwd).is_relative_to(self._root))
        with self._with_model(launch, {}, mounts + room) as enclosed:
            yield enclosed

    @contextlib.contextmanager
    def _with_model(self, launch: Launch, env: dict[str, str], mounts: list[Mount]) -> Iterator[Launch]:
        cli = AGENTS.get(launch.argv[0])
        words = [cli.name] if cli else _words(launch.argv[-1])
        models = [self._models[each.name] for each in clis_in(words) if each.name in self._models]
        for model in models:
            env = matching(launch.env, model.variables) | env
        if cli:
            # What the CLI's own launch sets is no secret of this machine's.
            env = matching(launch.env, cli.as_agent("").env) | env
            launch = Launch(cli.when_confined(launch.argv), launch.env, launch.cwd)
        # The person who wrote the command meant the scripts that it names to be there.
        scripts = [path for word in words if os.path.isabs(path := os.path.expanduser(word)) and os.path.isfile(path)]
        found = [
            each for path in scripts if not is_within(Path(path), [self._root]) for each in installed_with(Path(path))
        ]
        with self._enclosed(launch, env, mounts, found) as enclosed, contextlib.ExitStack() as stack:
            for model in models:
                stack.enter_context(model.lent_to(Path(enclosed.env["HOME"])))
            yield enclosed

    @contextlib.contextmanager
    def _enclosed(
        self,
        launch: Launch,
        env: dict[str, str],
        mounts: list[Mount],
        found: Sequence[Path] = (),
        must_run: bool = False,
    ) -> Iterator[Launch]:
        """HOME has the same path inside and outside, so that the loop can read what a CLI writes there."""
        with self._new_folder() as folder, self._git.copied_to(folder) as (git, for_git):
            found = [*found, *for_git]
            home, report = self._new_home(folder / "home", found), folder / "report"
            report.touch()
            own = [*mounts, *git, writable(home), writable(self._scratch), writable(_INSIDE / "report", report)]
            own.append(read_only(_INSIDE / "sockets", self._network.sockets))
            places = {"HOME": str(home), "TMPDIR": f"{self._scratch}/tmp"}
            named = matching(launch.env, (*_PASSED, *self._config.variables))
            passed = {name: value for name, value in named.items() if name not in WITHHELD}
            around = (self._tools.bubblewrap, *ISOLATED, *OWN_KERNEL_FILES, *self._view.arguments(found, own))
            first = (sys.executable, "-I", "-S", entry.__file__, f"{_INSIDE}/report", f"{_INSIDE}/sockets")
            _keep_path(home, passed.get("PATH", os.defpath))
            argv = (*_IGNORING_SIGTERM, *around, "--chdir", launch.cwd, *first, *launch.argv)
            try:
                yield Launch(argv, passed | env | places | self._network.environment(), launch.cwd)
            finally:
                self.move_planted()
            refused = self._network.newly_refused()
            self.refusal = say.refused(refused) if refused else ""
            if untold := [domain for domain in refused if domain not in self._told]:
                self._told.update(untold)
                self._tell(say.refused(untold))
            # An agent that is not installed exits as in a shell, and the next one takes over.
            said = report.read_text(errors="replace")
            if said != entry.STARTED and (must_run or not said) and os.path.isdir(launch.cwd):
                raise SupervisorError(say.cannot_run(said or say.DID_NOT_START))

    @contextlib.contextmanager
    def _new_folder(self) -> Iterator[Path]:
        """On a busy disk, removing it takes longer than all the rest, so the next command does not wait for that."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        try:
            yield folder
        finally:
            self._remover.submit(shutil.rmtree, folder, ignore_errors=True)

    def _new_home(self, home: Path, found: Iterable[Path]) -> Path:
        """It holds links to those parts of the real HOME that are mounted."""
        view = self._view
        tools = [*view.tools, *view.safe(found)]
        named, seen = (
            [p.relative_to(view.home) for p in each if view.home in p.parents] for each in (view.named, tools)
        )
        links = {path: view.home / path for path in (*named, *(p for p in seen if p.parts[0] not in _DOWNLOADS))}
        links |= {Path(name): self._scratch / name for name in {*_DOWNLOADS} - {path.parts[0] for path in named}}
        logins = {cli.sign_in.folder for cli in AGENTS.values()}
        for path, target in links.items():
            if links.keys().isdisjoint(path.parents) and str(path) not in logins:
                (home / path).parent.mkdir(parents=True, exist_ok=True)
                (home / path).symlink_to(target)
        home.mkdir(exist_ok=True)
        return home

    def move_planted(self) -> None:
        self._unlock()  # A locked folder would hide one.
        if moved := self._git.move_planted():
            self._tell(say.moved_repositories(moved))


def _keep_path(home: Path, path: str) -> None:
    """Codex runs commands in a login shell, and /etc/profile resets PATH. Outside, the user's profile sets it again."""
    for name in (".profile", ".zprofile"):
        if not os.path.lexists(home / name):
            (home / name).write_bytes(os.fsencode(f"export PATH={shlex.quote(path)}\n"))


def _words(line: str) -> list[str]:
    reader = shlex.shlex(line, posix=True, punctuation_chars=True)
    reader.whitespace_split = True
    try:
        return list(reader)
    except ValueError:
        return line.split()
