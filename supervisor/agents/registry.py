"""The agent CLIs."""

from importlib import import_module

from supervisor.agents.protocol import Agent, Headless, Host

# Each is a module of this package that defines `CLI`. The work loop's default agent is the first that is installed.
_MODULES = ("claude", "codex", "gemini", "cursor", "copilot")

HOSTS: dict[str, Host] = {cli.name: cli for cli in (import_module(f"{__package__}.{name}").CLI for name in _MODULES)}
AGENTS = {name: host for name, host in HOSTS.items() if isinstance(host, Agent)}
# Those that an agent's command may wrap.
HEADLESS = tuple(host for host in HOSTS.values() if isinstance(host, Headless))
JUDGES = {agent.adapter: agent for agent in AGENTS.values()}
API_ADAPTERS = ("anthropic", "openai")
# What the config may name, for the types in `model/` that say `one_of`.
NAMES = {"agents": tuple(AGENTS), "judges": (*JUDGES, *API_ADAPTERS)}

# The files in a repository that set a host up. A PR that changes one is protected.
SETTINGS_FILES = tuple(path for host in HOSTS.values() for path in host.settings if not path.startswith("~"))
HOST_FILES = (
    *SETTINGS_FILES,
    *(path for host in HOSTS.values() for path in host.rule_files),
    *(file.path for host in HOSTS.values() for file in (host.instructions, host.rule_entry) if file),
)
