"""`supervisor hook`. Every turn of an agent runs it, so what only `install` and `git` need is imported there."""

import os
import sys

import click

from supervisor.agents.protocol import Host
from supervisor.agents.registry import HOSTS
from supervisor.system.git import Worktree
from supervisor.turn_end import hook


@click.group("hook")
def command() -> None:
    """Install the turn-end hook, or answer a host that calls it."""


@command.command("install")
@click.argument("host", type=click.Choice([*HOSTS, "git"]))
def install_command(host: str) -> None:
    """Add the hook to a host's settings in this repository. `git` adds a pre-push check."""
    from supervisor.turn_end import install
    from supervisor.turn_end import policy_messages as say

    root = Worktree.at(".").root
    path, changed = install.install(host, root)
    click.echo(say.installed(os.path.relpath(path), changed))
    if not install.is_installed(host, root):
        click.echo(say.hooks_are_off(HOSTS[host].title), err=True)
    elif changed and host in HOSTS and HOSTS[host].after_install:
        click.echo(HOSTS[host].after_install)


@command.command("git")
@click.argument("remote", nargs=-1)
def git_command(remote: tuple[str, ...]) -> None:
    """Check the commits that git's pre-push hook names on standard input."""
    from supervisor.turn_end.push import check_push

    check_push(Worktree.at("."), sys.stdin.read())


def _host_command(host: Host) -> click.Command:
    return click.Command(host.name, callback=lambda: hook.serve(host.name), help=f"Answer an event from {host.title}.")


for _host in HOSTS.values():
    command.add_command(_host_command(_host))
