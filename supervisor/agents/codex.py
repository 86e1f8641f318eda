"""Codex."""

import contextlib
import glob
import json
import os
import re
from collections.abc import Mapping

from msgspec.structs import replace

from supervisor.agents.loose_json import Json, dig, number, text, tokens
from supervisor.agents.protocol import (
    NO_REPLY,
    USE_THE_GATE,
    Agent,
    AgentReply,
    JudgeRoom,
    Launch,
    Moment,
    SignIn,
    model_flag,
)
from supervisor.agents.usage import ModelUsage, ServiceFault, fault_of_status, usage_of
from supervisor.model.amounts import Amounts

NO_MERGING = f"""\
# Written by `supervisor init`, which upgrades it.
prefix_rule(
    pattern = ["gh", "pr", "merge"],
    decision = "forbidden",
    justification = "{USE_THE_GATE}",
)
"""
_COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_ROLLOUT = re.compile(r"/\d+/\d+/\d+/rollout-([\d-]{10}T[\d-]{8})-([\w-]+)\.jsonl$")
# The values of `codex_error_info` that are not about the request.
_PASSES = {
    **dict.fromkeys(
        ("usage_limit_exceeded", "rate_limit_exceeded", "server_overloaded", "internal_server_error"), True
    ),
    "unauthorized": False,
}


class Codex(Agent):
    name = "codex"
    title = "Codex"
    events = {
        Moment.SESSION_START: "SessionStart",
        Moment.TURN_START: "UserPromptSubmit",
        Moment.TURN_END: "Stop",
        Moment.SESSION_END: "SessionEnd",
    }
    default_timeout = 600
    settings = (".codex/hooks.json", "~/.codex/hooks.json")
    longest_timeouts = {Moment.SESSION_END: 3}
    after_install = "Codex skips a hook until you trust it: open Codex here and run /hooks."

    always_set_up = True
    rule_files = {".codex/rules/supervisor.rules": NO_MERGING}

    session_variables = ("CODEX_THREAD_ID",)

    adapter = "codex"
    install = "npm install --global @openai/codex@0.177.3"
    keys = ("CODEX_API_KEY",)
    sign_in = SignIn(
        domains=("api.openai.com", "auth.openai.com", "chatgpt.com"),
        variables=("OPENAI_*",),
        folder=".codex",
        folder_variable="CODEX_HOME",
        logins=("auth.json",),
        settings=("config.toml",),
    )

    def usage_in(self, event: Json, memory: Json) -> list[ModelUsage]:
        payload = event.get("payload")
        match event.get("type"):
            case "turn_context":
                memory["model"] = dig(payload, "model")
            case "token_usage_record":
                memory["has records"] = True
                model = dig(payload, "model") or memory.get("model")
                return usage_of(dig(payload, "usage"), _COUNTS, model, dig(payload, "response_id"))
            case "event_msg" if not memory.get("has records"):  # earlier releases keep only a running total
                for total in usage_of(dig(payload, "info", "total_token_usage"), _COUNTS, memory.get("model")):
                    before, memory["total"] = memory.get("total", ModelUsage()), total
                    # A total that falls has started again from nothing.
                    return [total.since(before) if total.tokens >= before.tokens else total]
            case "thread.started":
                memory["thread"] = event.get("thread_id")
            case "turn.completed":
                found = usage_of(event.get("usage"), _COUNTS, id=memory.get("thread"))
                return [replace(usage, is_total=True) for usage in found]
        return []

    def subagent_transcripts(self, transcript: str) -> list[str]:
        """A subagent's file is named for when it began, lies among all the others, and names its parent."""
        if not (thread := _ROLLOUT.search(transcript)):
            return []
        day = os.path.dirname(transcript)
        days = [each for each in _days(transcript[: thread.start()]) if each >= day]
        family, found = {thread[2]}, []
        for path in sorted(path for each in days for path in glob.glob(f"{glob.escape(each)}/rollout-*.jsonl")):
            if (other := _ROLLOUT.search(path)) and other[1] >= thread[1] and _parent_of(path) in family:
                family.add(other[2])
                found.append(path)
        return found

    def words_in(self, event: Json) -> object:
        is_agents = event.get("type") == "response_item" and dig(event, "payload", "role") == "assistant"
        return dig(event, "payload", "content") if is_agents else None

    def as_agent(self, model: str) -> Launch:
        may_work = ("--sandbox", "workspace-write", "-c", 'approval_policy="never"')
        online = ("-c", "sandbox_workspace_write.network_access=true")
        return Launch(("codex", "exec", "--json", *may_work, *online, *model_flag(model)))

    def as_judge(self, model: str, room: JudgeRoom) -> Launch:
        untrusted = f'projects={{{json.dumps(room.root, ensure_ascii=False)}={{trust_level="untrusted"}}}}'
        unrecorded = () if room.is_metered else ("--ephemeral",)  # only its transcript has each call's tokens
        fresh = (*unrecorded, "--disable", "hooks", "-c", "project_doc_max_bytes=0", "-c", untrusted)
        read_only = ("--sandbox", "read-only", "--ignore-rules", "-c", 'approval_policy="never"')
        return Launch(("codex", "exec", "--json", *fresh, *read_only, *model_flag(model), "-"))

    def when_confined(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        """Its own sandbox is bubblewrap too, and cannot be relied on to start inside another."""
        mode = argv.index("--sandbox") + 1
        return (*argv[:mode], "danger-full-access", *argv[mode + 1 :])

    def reply_in(self, objects: list[Json]) -> AgentReply:
        said, used, error = "", Amounts(), NO_REPLY
        for event in objects:
            match event.get("type"):
                case "item.completed" if event["item"].get("type") == "agent_message":
                    said = event["item"]["text"]
                case "turn.completed":
                    used, error = tokens(event.get("usage"), *_COUNTS[:2]), ""
                case "turn.failed" | "error":
                    error = str(event.get("error", event).get("message") or NO_REPLY)[:300]
        return AgentReply(said, used, error)

    def session_in(self, event: Json) -> str:
        return text(event.get("thread_id")) if event.get("type") == "thread.started" else ""

    def transcript_of(self, session: str, env: Mapping[str, str]) -> str:
        days = _days(os.path.join(self.own_folder(env), "sessions"))[-2:]
        patterns = (f"{glob.escape(day)}/rollout-*-{glob.escape(session)}.jsonl" for day in days)
        return next((path for pattern in patterns for path in glob.glob(pattern)), "")

    def ends_turn(self, event: Json) -> bool:
        is_own = dig(event, "payload", "turn_id") == dig(event, "payload", "root_turn_id")
        return event.get("type") == "turn.completed" or (dig(event, "payload", "type") == "task_complete" and is_own)

    def fault_in(self, printed: list[Json], transcript: list[Json]) -> ServiceFault | None:
        """Its output says only that the model failed it, or that it is still trying. Its transcript says how."""
        kinds = [event.get("type") for event in printed]
        if not (kinds[-1:] == ["turn.failed"] or (kinds[-1:] == ["error"] and "thread.started" in kinds)):
            return None
        causes = [cause for event in transcript if (cause := dig(event, "payload", "error", "codex_error_info"))]
        cause = causes[-1] if causes else {}
        if isinstance(cause, dict):
            status = next((dig(detail, "http_status_code") for detail in cause.values()), None)
            return fault_of_status(status) if status else ServiceFault(passes=True)
        passes = _PASSES.get(text(cause))
        return None if passes is None else ServiceFault(passes, _reset(transcript))


def _days(sessions: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(sessions)}/*/*/*"))


def _parent_of(rollout: str) -> str:
    with contextlib.suppress(OSError):
        if os.path.isfile(rollout):
            with open(rollout, "rb") as file:
                found = re.search(rb'"parent_thread_id": ?"([\w-]+)"', file.readline(4096))
            return found[1].decode() if found else ""
    return ""


def _reset(transcript: list[Json]) -> float | None:
    """When the last of the windows that are used up starts again."""
    reports = [limits for event in transcript if (limits := dig(event, "payload", "rate_limits"))]
    windows = [dig(limits, name) for limits in reports[-1:] for name in ("primary", "secondary")]
    spent = [window for window in windows if (number(dig(window, "used_percent")) or 0) >= 100]
    return max(filter(None, (number(window.get("resets_at")) for window in spent)), default=None)


CLI = Codex()
