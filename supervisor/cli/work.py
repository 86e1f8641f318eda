"""`supervisor work`"""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

import click

from supervisor.agents.registry import AGENTS
from supervisor.app.session import Session
from supervisor.cli.options import NUMBER, print_text, repo_option
from supervisor.cli.run_options import device_names, estimate_of, gpu_count, sbatch_options
from supervisor.model.amounts import Amounts
from supervisor.model.errors import Refused
from supervisor.model.work_config import AgentConfig, AgentName
from supervisor.parsing.escape import one_line
from supervisor.parsing.turn_end import parse_wait
from supervisor.runs.devices import Devices
from supervisor.work import library, tokens
from supervisor.work.agents import as_configs
from supervisor.work.crew import RunWishes, Wishes
from supervisor.work.messages import three_lines
from supervisor.work.study.whole import work_on
from supervisor.work.watch import watch
from supervisor.work.worker import Worker

_NAME = click.Choice(list(AGENTS))


def _commands(ctx: click.Context, param: click.Parameter, lines: tuple[str, ...]) -> tuple[AgentConfig, ...]:
    if not all(line.strip() for line in lines):
        raise click.BadParameter("the command is empty.")
    return tuple(AgentConfig(command=line) for line in lines)


@click.command("work")
@click.argument("number", metavar="[N]", type=NUMBER, required=False)
@click.option("--next", "every", is_flag=True, help="Keep taking ready tasks. With N, take that one if it is ready.")
@click.option("--runs", "takes_runs", is_flag=True, help="With --next: take run issues too.")
@click.option("--watch", "watches", is_flag=True, help="With --next: keep running, through quotas and outages too.")
@click.option("--agent", "agents", type=_NAME, multiple=True, help="Repeat it to name one that stands in.")
@click.option(
    "--agent-command",
    "agent_commands",
    metavar="CMD",
    multiple=True,
    callback=_commands,
    help="An agent that takes the prompt on standard input, in the worktree.",
)
@click.option("--reviewer", "reviewers", type=_NAME, multiple=True, help="Default: a fresh instance of the agent.")
@click.option(
    "--reviewer-command",
    "reviewer_commands",
    metavar="CMD",
    multiple=True,
    callback=_commands,
    help="A reviewer whose reply ends with VERDICT: PASS or VERDICT: FAIL.",
)
@click.option("--loop", metavar="NAME|FILE", default="", help="Default: `work.loop` in the config, or standard.")
@click.option(
    "--confine/--no-confine",
    default=None,
    help="Keep the agents and their code from your files, tokens and network. Default: `work.confine` in the config.",
)
@click.option("--wait", metavar="TIME", default="30m", show_default=True, help="How long to wait for CI on one head.")
@click.option("--gpus", type=float, metavar="K", callback=gpu_count, help="For each run, as in `supervisor run`.")
@click.option("--estimate", metavar="TIME", callback=estimate_of, help="For each run. Default: from earlier runs.")
@click.option("--jobs", type=click.IntRange(1, 256), metavar="N", help="How many runs go side by side.")
@click.option("--devices", metavar="0,1,…", callback=device_names, help="The GPUs to share out among the runs.")
@click.option("--slurm", is_flag=True, help="Submit the runs through sbatch, and follow the jobs.")
@click.option("--sbatch", metavar="OPTIONS", multiple=True, help="Options for sbatch. Implies --slurm.")
@repo_option
def command(
    number: int | None,
    every: bool,
    takes_runs: bool,
    watches: bool,
    agents: tuple[AgentName, ...],
    agent_commands: tuple[AgentConfig, ...],
    reviewers: tuple[AgentName, ...],
    reviewer_commands: tuple[AgentConfig, ...],
    loop: str,
    confine: bool | None,
    wait: str,
    gpus: float | None,
    estimate: Amounts,
    jobs: int | None,
    devices: tuple[str, ...],
    slurm: bool,
    sbatch: tuple[str, ...],
    repo: str | None,
) -> int:
    """Take a published task, run issue or study to a merge, a gate or a blocker.

    Verdicts are posted with SUPERVISOR_REVIEWER_TOKEN, or else as the agent. With --next, a gate is no reason to
    exit 2.
    """
    if number is None and not every:
        raise click.UsageError("Give the number of a task, a run issue or a study, or --next.")
    if watches and (number or not every):
        raise click.UsageError("--watch goes with --next, and with no number.")
    options = sbatch_options(slurm, sbatch, bool(jobs or devices))
    Devices(devices, jobs, gpus, os.environ)  # It refuses what cannot be shared out, before anything is claimed.
    wishes = Wishes(
        agents=agent_commands + as_configs(agents),
        reviewers=reviewer_commands + as_configs(reviewers),
        loop=library.loop_file(loop) or loop,
        confine=confine,
        takes_runs=takes_runs or not every,
        runs=RunWishes(gpus=gpus, estimate=estimate, jobs=jobs, devices=devices, sbatch=options),
        wait=parse_wait(wait),
        reviewer_token=os.environ.get(tokens.REVIEWER_TOKEN, "").strip(),
        tell=lambda text: click.echo(one_line(text, 400), err=True),
    )
    session, codes = Session.open(repo), [0]
    with tokens.withheld(session.github.access.token), _ending_in_order():
        worker = Worker(session, wishes)
        for stop in work_on(worker, number) if number else watch(worker) if watches else worker.work_through():
            print_text("\n" * (len(codes) > 1) + three_lines(stop))
            codes.append(0 if every and stop.code == Refused.exit_code else stop.code)
    if watches:
        return codes[-1] if worker.halted and not worker.resumes_at else 0
    return codes[-1] if number else max(codes)


@contextlib.contextmanager
def _ending_in_order() -> Iterator[None]:
    """Being told to end is like Ctrl-C: the turn is settled, and the claim released."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
