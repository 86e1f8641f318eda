"""`supervisor policy`."""

import math
import os
import time
from collections.abc import Sequence
from typing import Any

import click
from msgspec.structs import replace

from supervisor.agents.registry import HOSTS, NAMES
from supervisor.agents.settings import hook_timeout
from supervisor.cli.options import NUMBER, json_option, print_json, repo_option
from supervisor.model.errors import Refused, Unreadable
from supervisor.model.policy import SHELL_TIMEOUT, CommitStage, Policy, Shell, Stage
from supervisor.model.policy import PolicyStatus as Status
from supervisor.model.turn_config import StageConfig
from supervisor.parsing.turn_end import parse_stage, parse_timeout, parse_wait
from supervisor.system.git import Worktree
from supervisor.turn_end import policies
from supervisor.turn_end import policy_messages as say
from supervisor.turn_end.store import Store, UnknownPolicy

UNKNOWN_ID = 3


@click.group("policy")
def command() -> None:
    """Check an agent's work whenever its turn ends."""


class TakesPaths(click.Command):
    """Reads `--commit-path a b`, as a shell's `*` writes it, as `--commit-path a --commit-path b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        spread: list[str] = []
        for word in args[:end]:
            another = spread[-2:-1] == ["--commit-path"] and not word.startswith("-")
            spread += ["--commit-path", word] if another else [word]
        return super().parse_args(ctx, [*spread, *args[end:]])


@command.command(cls=TakesPaths, context_settings={"allow_interspersed_args": False})
@click.option("--session", metavar="ID", help="The session to watch. Default: any in this working tree.")
@click.option("--sessions", metavar="A,B", help="Run once, after all of these have ended their turn.")
@click.option("--issue", type=NUMBER, metavar="N", help="Record time, tokens and failures on this issue.")
@repo_option
@click.option("--gate-cwd", type=click.Path(exists=True, file_okay=False), help="Where CMD runs. Default: here.")
@click.option("--gate-timeout", default="", metavar="TIME", help="How long CMD may take. Default: 60s.")
@click.option("--fix", multiple=True, metavar="COMMAND", help="A formatter to run before CMD. May be repeated.")
@click.option("--on-fail-nudge", default="", metavar="TEXT", help="May hold {code}, {command}, {output} and {log}.")
@click.option("--on-fail-max-retries", type=click.IntRange(1), default=2, metavar="N", help="Default: 2.")
@click.option("--judge-adapter", type=click.Choice(NAMES["judges"]), help="A model that reviews after CMD passes.")
@click.option("--judge-model", default="", metavar="NAME")
@click.option("--judge-prompt", default="", metavar="TEXT", help="The rubric.")
@click.option("--judge-timeout", default="", metavar="TIME", help="Default: 2m.")
@click.option("--judge-base-url", default="", metavar="URL", help="For anthropic and openai.")
@click.option("--then", type=click.Choice(["commit"]), help="Hold a commit of what passed.")
@click.option("--commit-path", multiple=True, metavar="PATH...", help="What to commit.")
@click.option("--commit-message", default="", metavar="TEXT")
@click.option("--no-ack", is_flag=True, help="Commit without waiting for `policy ack`.")
@click.option("--notify", default="", metavar="COMMAND", help="Runs when a commit is held or the policy finishes.")
@click.option("--wait", "waits", is_flag=True, help="Go on as `policy wait` does.")
@json_option
@click.argument("cmd", nargs=-1, type=click.UNPROCESSED)
def attach(waits: bool, as_json: bool, **options: Any) -> int:
    """Attach a policy, and print its id. CMD is a command and its arguments, after `--`."""
    here = Worktree.at(".")
    worktree = Worktree.at(options["gate_cwd"]) if options["gate_cwd"] else here
    if worktree.common != here.common:
        raise click.UsageError("--gate-cwd is in another repository. Attach the policy from there.")
    policy = policies.attach(worktree, _wanted(worktree, here, options))
    if not as_json:
        click.echo(policy.id)
    elif not waits or policy.status is Status.BLOCKED:
        print_json(say.policy_data(policy))
    if policy.status is Status.BLOCKED:
        raise Refused(policy.error)
    _warn([say.attached(policy), *_doubts(policy, Store(here.common))])
    return _wait(policy.id, math.inf, as_json) if waits else 0


def _wanted(worktree: Worktree, here: Worktree, options: dict[str, Any]) -> Policy:
    sessions = _sessions(options["session"], options["sessions"])
    stages = [*_shell_stages(worktree, options), *_judge_stages(options)]
    if not (options["cmd"] or options["judge_adapter"]):
        raise click.UsageError("Give a command after `--`, or a --judge-adapter, or both.")
    policy = Policy(
        steps=(*stages, *_commit_stages(here, options)),
        sessions=sessions,
        follows=len(sessions) == 1 and not options["gate_cwd"],
        max_retries=options["on_fail_max_retries"],
        nudge=options["on_fail_nudge"],
        issue=options["issue"],
        notify=_argv(options["notify"]),
    )
    if policy.issue is None:
        _needs("--issue", options, "repo")
        return policy
    from supervisor.turn_end import issue

    return replace(policy, repo=issue.check_issue(options["repo"], policy.issue))


def _argv(line: str) -> tuple[str, ...]:
    stage = parse_stage(StageConfig(run=line)) if line else None
    return stage.argv if isinstance(stage, Shell) else ()


def _sessions(one: str | None, several: str | None) -> tuple[str, ...]:
    if one is not None and several is not None:
        raise click.UsageError("Give --session or --sessions, not both.")
    given = several.split(",") if several is not None else [] if one is None else [one]
    sessions = tuple(dict.fromkeys(filter(None, map(str.strip, given))))
    if given and not sessions:
        raise click.UsageError("The session's id is empty. `supervisor sessions` lists them.")
    return sessions


def _shell_stages(worktree: Worktree, options: dict[str, Any]) -> list[Stage]:
    cwd = os.path.relpath(os.path.realpath(options["gate_cwd"] or "."), worktree.root)
    timeout = parse_timeout(options["gate_timeout"], SHELL_TIMEOUT)
    fixers = [parse_stage(StageConfig(run=line, fix=True)) for line in options["fix"] if line]
    stages = [*fixers, *([Shell(options["cmd"])] if options["cmd"] else [])]
    return [replace(stage, cwd="" if cwd == "." else cwd, timeout=timeout) for stage in stages]


def _judge_stages(options: dict[str, Any]) -> list[Stage]:
    names = ("model", "prompt", "timeout", "base_url")
    if not options["judge_adapter"]:
        _needs("--judge-adapter", options, *(f"judge_{name}" for name in names))
        return []
    return [
        parse_stage(StageConfig(judge=options["judge_adapter"], **{name: options[f"judge_{name}"] for name in names}))
    ]


def _commit_stages(here: Worktree, options: dict[str, Any]) -> list[Stage]:
    if not options["then"]:
        _needs("--then commit", options, "commit_path", "commit_message", "no_ack")
        return []
    if not (options["commit_path"] and all(options["commit_path"]) and options["commit_message"].strip()):
        raise click.UsageError("--then commit needs a --commit-path and a --commit-message.")
    paths = tuple(os.path.relpath(os.path.abspath(path), here.root) for path in options["commit_path"])
    if outside := [path for path in paths if path.split("/")[0] == ".."]:
        raise click.UsageError(f"--commit-path {outside[0]} is outside the repository.")
    return [CommitStage(paths, options["commit_message"], not options["no_ack"])]


def _needs(flag: str, options: dict[str, Any], *names: str) -> None:
    if given := next((name for name in names if options[name]), None):
        raise click.UsageError(f"--{given.replace('_', '-')} needs {flag}.")


def _doubts(policy: Policy, store: Store) -> list[str]:
    """Why the policy might never run, or not run to its end."""
    timeouts = {host.title: limit for host in HOSTS.values() if (limit := hook_timeout(host, policy.worktree))}
    needed = sum(stage.timeout for stage in policy.steps if not isinstance(stage, CommitStage))
    return [
        *([] if timeouts or store.ids("sessions") else [say.NO_HOOK]),
        *(say.host_is_hasty(title, limit, needed) for title, limit in timeouts.items() if limit <= needed),
        *(say.already_ended(id) for id in policy.sessions if (session := store.session(id)) and session.ended),
    ]


@command.command()
@click.argument("id")
@json_option
def status(id: str, as_json: bool) -> None:
    """Show a policy, with its last gate's verdict and output."""
    policy, problems = policies.look(_store(), id)
    _show(policy, as_json)
    _warn(problems)


@command.command()
@click.option("--session", metavar="ID", help="Only the policies that this session is or was under.")
@json_option
def ls(session: str | None, as_json: bool) -> None:
    """List policies, finished ones too."""
    store = _store()
    policies.refresh(store)
    found = store.policies(finished=True)
    if session is not None:
        found = [policy for policy in found if policies.concerns(store, policy, session)]
    if as_json:
        print_json([say.policy_data(policy) for policy in found])
    else:
        click.echo(say.policy_table(found, time.time()) if found else say.NO_POLICIES)
    _warn([*store.problems.values(), *store.old_problems.values()])


@command.command()
@click.argument("id")
def cancel(id: str) -> None:
    """Cancel a policy, and stop its gate if one is running."""
    policy = policies.cancel(_store(), id)
    click.echo(say.policy_status(policy).partition("\n")[0] if policy else say.put_aside(id))


@command.command()
@click.argument("id")
@click.option("--timeout", default="", metavar="TIME", help="Give up after this long. Default: never.")
@json_option
def wait(id: str, timeout: str, as_json: bool) -> int:
    """Wait for a policy. Exits 0 on done or awaiting-ack, 2 on blocked, cancelled or timed out, 3 on an unknown id."""
    return _wait(id, parse_wait(timeout, math.inf), as_json)


def _wait(id: str, timeout: float, as_json: bool) -> int:
    try:
        policy, problems = policies.wait(_store(), id, timeout)
    except (UnknownPolicy, Unreadable) as error:
        _warn([str(error)])
        return UNKNOWN_ID if isinstance(error, UnknownPolicy) else Refused.exit_code
    _show(policy, as_json)
    _warn(problems if policy.is_settled else [say.timed_out(policy)])
    return 0 if policy.status in (Status.DONE, Status.AWAITING_ACK) else Refused.exit_code


@command.command()
@click.argument("id")
@click.option("--approve", is_flag=True, help="Commit exactly the tree that passed.")
@click.option("--reject", is_flag=True, help="Commit nothing, and leave the files as they are.")
def ack(id: str, approve: bool, reject: bool) -> None:
    """Release or drop a held commit."""
    if approve == reject:
        raise click.UsageError("Give either --approve or --reject.")
    click.echo(say.acked((policies.approve if approve else policies.reject)(_store(), id)))


def _store() -> Store:
    return Store(Worktree.at(".").common)


def _show(policy: Policy, as_json: bool) -> None:
    if as_json:
        print_json(say.policy_data(policy))
    else:
        click.echo(say.policy_status(policy))


def _warn(lines: Sequence[str]) -> None:
    for line in lines:
        click.echo(line, err=True)
