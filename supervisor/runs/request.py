"""What someone asks to launch, and the step that it becomes."""

import json
import os
import shlex
import shutil
import socket
from collections.abc import Callable, Sequence

from msgspec import Struct

from supervisor.model.amounts import Amounts
from supervisor.model.errors import SupervisorError
from supervisor.model.outlook import Outlook
from supervisor.model.records import State, Step
from supervisor.model.run_config import MlflowConfig, RunsConfig
from supervisor.parsing.escape import one_line, shorten
from supervisor.rules.budget.lines import LineWanted
from supervisor.runs import identity, journal, outputs, probe, run_folder
from supervisor.system import git

MOST_COMMAND = 4000

Tell = Callable[[str], None]


class Request(Struct, frozen=True):
    """`line` is the Runs line that `argv` carries out, if it came from one."""

    issue: int
    argv: tuple[str, ...]
    line: str = ""
    gpus: float | None = None
    estimate: Amounts = Amounts()
    hard_limit: bool = False
    sbatch: tuple[str, ...] | None = None  # None runs it here
    metrics: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    pilot: bool = False
    wanted: LineWanted | None = None  # with --all
    can_wait: bool = False  # for runs beside it to end, if it does not fit
    stands_for: str = ""  # the Runs line, where `line` is that with an Adaptable setting changed
    merged: bool = False  # the folder is the work loop's checkout, where all that is untracked was left by runs
    unmerged: tuple[str, ...] = ()  # the other worktrees of that checkout's clone

    @property
    def name(self) -> str:
        return self.line or shorten(outputs.without_secrets(shlex.join(self.argv)), MOST_COMMAND)

    def seconds(self, gpus: float) -> float | None:
        """The estimate as wall time, though it may have been given in GPU hours."""
        if self.estimate.seconds is None and self.estimate.gpu_hours is not None:
            if not gpus:
                raise SupervisorError("This run has no GPU, so give --estimate as a time, such as 2h.")
            return self.estimate.gpu_hours * 3600 / gpus
        return self.estimate.seconds


def require_program(argv: Sequence[str]) -> None:
    if not shutil.which(argv[0]):
        why = "is not executable" if os.path.isfile(argv[0]) else "was not found"
        fix = " To use a shell's syntax, write: -- sh -c '…'" if set(argv[0]) & set(" =") else ""
        raise SupervisorError(f"`{one_line(argv[0])}` {why}, so nothing was launched.{fix}")


def new_step(request: Request, gpus: float, estimate: Amounts) -> Step:
    commit, dirty = _checkout(request.merged)
    return Step(
        identity.launch_id(),
        State.RESERVED,
        name=request.name,
        estimate=estimate,
        gpus=gpus,
        commit=commit,
        dirty=dirty,
        host=socket.gethostname(),
        pilot=request.pilot,
        stands_for=request.stands_for,
    )


def _checkout(only_tracked: bool) -> tuple[str, bool]:
    """A tree that cannot be checked is not called clean."""
    head = git.line(".", "rev-parse", "--verify", "--quiet", "HEAD")
    status = ("status", "--porcelain", *["--untracked-files=no"] * only_tracked)
    return head, bool(head) and git.output(".", "--no-optional-locks", *status) != ""


def prepare_folder(outlook: Outlook, request: Request, step: Step, tell: Tell) -> None:
    usual = outlook.repo.config.runs
    wanted = RunsConfig(request.metrics or usual.metrics, request.config or usual.config, usual.discover)
    study = outlook.issues[request.issue].study
    for warning in run_folder.prepare(journal.run_dir(step.id), step.name, wanted, step.dirty, study):
        tell(warning)


def variables(outlook: Outlook, request: Request, step: Step) -> dict[str, str]:
    """What is added to the command's environment."""
    config = outlook.repo.config.mlflow or MlflowConfig()
    try:
        tags = dict(json.loads(os.environ.get("MLFLOW_RUN_CONTEXT") or "{}"))
    except (ValueError, TypeError):
        tags = {}
    # MLflow puts these on every run that the command starts, so that they do not count twice.
    tags |= {config.issue_tag: f"{outlook.repo.name}#{request.issue}", identity.LAUNCH_TAG: step.id}
    own = run_folder.variables(journal.run_dir(step.id), outlook.repo.config.runs.discover, os.environ)
    if request.unmerged:
        own |= {probe.CHECKOUT: os.getcwd(), probe.UNMERGED: os.pathsep.join(request.unmerged)}
    return own | {"MLFLOW_RUN_CONTEXT": json.dumps(tags)}
