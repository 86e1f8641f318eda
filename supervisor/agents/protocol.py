"""What the supervisor needs to know of an agent CLI. The defaults are what most of them do."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct

from supervisor.agents.loose_json import Json, objects_in
from supervisor.agents.usage import ModelUsage, ServiceFault
from supervisor.model.amounts import Amounts

# In a process's environment, this makes our hooks do nothing. A judge must not set off a gate of its own.
HOOKS_OFF = {"SUPERVISOR_HOOKS": "off"}
NO_REPLY = "it printed no reply in the expected format"
USE_THE_GATE = "Merges go through the supervisor's gate: run python .github/scripts/merge.py <PR>."


class Moment(StrEnum):
    SESSION_START = "session start"
    TURN_START = "turn start"
    TURN_END = "turn end"
    SESSION_END = "session end"
    SETTINGS_CHANGE = "settings change"
    OTHER = "other"


class SettingsEntry(Struct, frozen=True):
    """An item for the list under `keys` in a settings file. `defaults` are the lists that must exist there first."""

    path: str
    keys: tuple[str, ...]
    text: str
    defaults: dict[str, list[str]] = {}


class Instructions(Struct, frozen=True):
    """The file that a host reads in place of AGENTS.md, and the line that makes it read AGENTS.md too."""

    path: str
    title: str
    line: str
    pattern: re.Pattern[str]  # finds the line, however a person has written it


class AgentReply(Struct, frozen=True):
    """What a model or a headless CLI answered. `used` states only what was reported."""

    text: str = ""
    used: Amounts = Amounts()
    error: str = ""
    is_capped: bool = False  # it stopped at the cost that `cost_cap` gave it


class Launch(Struct, frozen=True):
    """A command that reads its prompt on standard input. It runs in the working tree unless `cwd` is given."""

    argv: tuple[str, ...]
    env: dict[str, str] = {}
    cwd: str = ""
    session: str = ""  # its id, where the CLI is told one because it prints none until it ends


class SignIn(Struct, frozen=True, kw_only=True):
    """What a confined CLI needs to reach its model, besides its `keys`. It gets copies of the files."""

    domains: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # patterns for their names
    folder: str = ""  # in HOME
    folder_variable: str = ""  # names another place for that folder
    logins: tuple[str, ...] = ()  # JSON files in the folder, which the CLI rewrites when it renews its login
    settings: tuple[str, ...] = ()  # JSON or TOML files in the folder


class JudgeRoom(Struct, frozen=True):
    """`root` is the working tree under review, and `scratch` an empty folder that is removed afterwards."""

    root: str
    scratch: Path
    copy_files: Callable[[Path, str], None]  # copies the working tree to a folder, less the files of one name
    is_metered: bool = False


class Host:
    """An agent CLI that calls our hooks."""

    name: str  # in `supervisor hook NAME`, and the start of its program's name
    title: str

    # Its hooks.
    events: Mapping[Moment, str]
    default_timeout: float = 60  # seconds
    project_variable = ""  # tells a hook in which folder the session began
    shows_notices = True  # it shows a `systemMessage` to the person
    session_keys: tuple[str, ...] = ("session_id",)
    transcript_keys: tuple[str, ...] = ("transcript_path",)
    message_keys: tuple[str, ...] = ("last_assistant_message",)

    # Its settings.
    settings: tuple[str, ...]  # the files that it reads hooks from; ours go in the first
    required_settings: Mapping[str, Any] = {}
    nested = True  # hooks come in groups that have a matcher
    timeout_key = "timeout"
    ticks = 1  # its unit of time, in each second
    longest_timeouts: Mapping[Moment, int] = {}  # the most seconds that it accepts
    hook_options: Mapping[Moment, Json] = {}
    after_install = ""

    # What `init` writes: instructions, and rules against `gh pr merge`.
    always_set_up = False  # otherwise only in a repository that has the folder of its settings
    instructions: Instructions | None = None
    rule_files: Mapping[str, str] = {}
    rule_entry: SettingsEntry | None = None

    # Its environment.
    markers: tuple[str, ...] = ()  # say that a process is inside one of its sessions; the work loop passes on none
    session_variables: tuple[str, ...] = ()  # would tie a judge to the session under review

    def stands_in_for(self, other: "Host", payload: Json) -> bool:
        """Whether this host is the real caller of a hook that was installed for `other`."""
        return False

    def moment(self, named: Moment | None, payload: Json) -> Moment:
        """`named` is the moment of the event that the payload names, if it names one."""
        return named or Moment.TURN_END

    def directories(self, payload: Json) -> list[Any]:
        return [payload.get("cwd")]

    def send_back(self, reason: str) -> dict[str, str]:
        """The hook's answer that keeps the agent working."""
        return {"decision": "block", "reason": reason}

    def hooks_are_off(self, settings: Json) -> bool:
        env = settings.get("env")
        return bool(settings.get("disableAllHooks") or (isinstance(env, dict) and HOOKS_OFF.items() <= env.items()))

    def usage_in(self, event: Json, memory: Json) -> list[ModelUsage]:
        """What one event of a transcript, or of headless output, reports. `memory` lasts as long as its file."""
        return []

    def usage_in_hook(self, payload: Json) -> list[ModelUsage]:
        """What a turn used, for a host that tells its hook and not its transcript."""
        return []

    def subagent_transcripts(self, transcript: str) -> list[str]:
        return []

    def words_in(self, event: Json) -> object:
        """What the agent said in a line of a transcript: text, or a list of parts that have a `text`."""
        return None


class Headless(Host, ABC):
    """A host whose output can be read when it runs with no person."""

    harmful_variables: tuple[str, ...] = ()  # would change how it runs headless, so it does not get them
    reports_cost = False  # in dollars, when it ends

    @abstractmethod
    def reply_in(self, objects: list[Json]) -> AgentReply:
        """`objects` is the JSON that it printed. A lookup that fails counts as no reply."""

    def session_in(self, event: Json) -> str:
        """The id of the session that this event of its output begins."""
        return ""

    def transcript_of(self, session: str, env: Mapping[str, str]) -> str:
        """The path, once the file is there."""
        return ""

    def ends_turn(self, event: Json) -> bool:
        """Whether this event says that it needs no further model call."""
        return False

    def fault_in(self, printed: list[Json], transcript: list[Json]) -> ServiceFault | None:
        """What its error fields say of a run that did not finish. Its words never count."""
        return None

    def ran_out_of_turns(self, reply: AgentReply, code: int | None) -> bool:
        return False

    def read_reply(self, output: str) -> AgentReply:
        try:
            return self.reply_in(objects_in(output))
        except (LookupError, TypeError, AttributeError):
            return AgentReply(output, error=NO_REPLY)


class Agent(Headless, ABC):
    """A host that the supervisor can start: as the work loop's agent or reviewer, and as a judge."""

    adapter: str  # its name as a judge
    install: str  # the worker's shell command, for the release that the loop is tested with
    keys: tuple[str, ...]  # the secrets that it can sign in with
    sign_in = SignIn()

    @abstractmethod
    def as_agent(self, model: str) -> Launch:
        """It may edit files and run commands without asking."""

    @abstractmethod
    def as_judge(self, model: str, room: JudgeRoom) -> Launch:
        """It can only read, and loads no settings or instructions that the reviewed agent could have written."""

    def when_confined(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        """The command of `as_agent` or `as_judge`, for a run inside the work loop's confinement."""
        return argv

    def cost_cap(self, dollars: float) -> tuple[str, ...]:
        """The flags that make it stop at this cost, if it `reports_cost`."""
        return ()

    def own_folder(self, env: Mapping[str, str]) -> str:
        usual = os.path.join(env.get("HOME") or os.path.expanduser("~"), self.sign_in.folder)
        return env.get(self.sign_in.folder_variable) or usual


def model_flag(model: str) -> tuple[str, ...]:
    return ("--model", model) if model else ()
