"""Claude Code."""

import glob
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from supervisor.agents.loose_json import Json, dig, number, text
from supervisor.agents.protocol import (
    NO_REPLY,
    Agent,
    AgentReply,
    Instructions,
    JudgeRoom,
    Launch,
    Moment,
    SettingsEntry,
    SignIn,
    model_flag,
)
from supervisor.agents.usage import COUNTS, ModelUsage, ServiceFault, fault_of_status, tokens_of, usage_of
from supervisor.model.amounts import Amounts

# Only the partial messages give a call's output tokens as it ends.
HEADLESS = ("claude", "-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages")
_IN_A_MESSAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_BY_MODEL = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# The values of a message's `error` that are not about the request.
_PASSES = {
    **dict.fromkeys(("rate_limit", "billing_error", "overloaded", "server_error"), True),
    "authentication_failed": False,
}


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    events = {
        Moment.SESSION_START: "SessionStart",
        Moment.TURN_START: "UserPromptSubmit",
        Moment.TURN_END: "Stop",
        Moment.SESSION_END: "SessionEnd",
        Moment.SETTINGS_CHANGE: "ConfigChange",
    }
    default_timeout = 600
    project_variable = "CLAUDE_PROJECT_DIR"
    settings = (".claude/settings.json", ".claude/settings.local.json", "~/.claude/settings.json")

    always_set_up = True
    instructions = Instructions(
        "CLAUDE.md", "# Instructions for Claude Code", "@AGENTS.md\n", re.compile(r"(?<!\S)@(\./)?AGENTS\.md")
    )
    rule_entry = SettingsEntry(".claude/settings.json", ("permissions", "deny"), "Bash(gh pr merge:*)")

    markers = ("CLAUDECODE",)
    session_variables = (
        *("CLAUDE_CODE_SESSION_ID", "CLAUDE_ENV_FILE"),
        *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN"),
    )

    adapter = "claude-code"
    install = "npm install --global @anthropic-ai/claude-code@2.1.358"
    keys = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
    sign_in = SignIn(
        domains=("api.anthropic.com", "platform.claude.com", "console.anthropic.com"),
        variables=("ANTHROPIC_*", "CLAUDE_CODE_*"),
        folder=".claude",
        folder_variable="CLAUDE_CONFIG_DIR",
        logins=(".credentials.json",),
        settings=("settings.json",),
    )
    reports_cost = True

    def usage_in(self, event: Json, memory: Json) -> list[ModelUsage]:
        match event.get("type"), dig(event, "event", "type"):
            case "assistant", _:
                found = message_usage(event.get("message"))
                return [replace(usage, in_flight=usage.id == memory.get("in flight")) for usage in found]
            case "stream_event", "message_start":
                memory["in flight"] = text(dig(event, "event", "message", "id"))
                return [replace(usage, in_flight=True) for usage in message_usage(event["event"].get("message"))]
            case "stream_event", "message_delta":
                return message_usage({"id": memory.pop("in flight", ""), "usage": event["event"].get("usage")})
            case "result" | "cost-state", _:
                return _total(event)
        return []

    def subagent_transcripts(self, transcript: str) -> list[str]:
        return sorted(glob.glob(glob.escape(os.path.splitext(transcript)[0]) + "/subagents/**/*.jsonl", recursive=True))

    def words_in(self, event: Json) -> object:
        return dig(event, "message", "content") if event.get("type") == "assistant" else None

    def as_agent(self, model: str) -> Launch:
        may_work = ("--permission-mode", "acceptEdits", "--allowedTools=Bash")
        return Launch((*HEADLESS, *may_work, *model_flag(model)))

    def as_judge(self, model: str, room: JudgeRoom) -> Launch:
        fresh = ("--safe-mode", "--setting-sources", "user", "--no-session-persistence")
        read_only = ("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk")
        return Launch((*HEADLESS, *fresh, *read_only, *model_flag(model)))

    def reply_in(self, objects: list[Json]) -> AgentReply:
        data = [one for one in objects if one.get("type", "result" if "result" in one else "") == "result"][-1]
        said = json.dumps(data["structured_output"]) if data.get("structured_output") else data.get("result") or ""
        failed = data.get("is_error") or data.get("subtype", "success") != "success"
        error = (said[:300] or data.get("subtype") or NO_REPLY) if failed else ""
        used = next((Amounts(tokens=total.tokens, dollars=total.dollars) for total in _total(data)), Amounts())
        return AgentReply(said, used, error, is_capped=data.get("subtype") == "error_max_budget_usd")

    def cost_cap(self, dollars: float) -> tuple[str, ...]:
        return ("--max-budget-usd", f"{max(dollars, 1e-6):.6f}")

    def session_in(self, event: Json) -> str:
        return text(event.get("session_id")) if event.get("subtype") == "init" or event.get("type") == "result" else ""

    def transcript_of(self, session: str, env: Mapping[str, str]) -> str:
        return next(glob.iglob(f"{glob.escape(self.own_folder(env))}/projects/*/{glob.escape(session)}.jsonl"), "")

    def ends_turn(self, event: Json) -> bool:
        return event.get("type") == "result" or dig(event, "event", "delta", "stop_reason") == "end_turn"

    def fault_in(self, printed: list[Json], transcript: list[Json]) -> ServiceFault | None:
        own = [event for event in printed if not event.get("parent_tool_use_id")]
        last: dict[object, Json] = {text(event.get("type")): event for event in own}
        calls = [event for event in own if event.get("type") == "assistant" or event.get("subtype") == "api_retry"]
        call, result = calls[-1] if calls else {}, last.get("result", {})
        if result and not result.get("is_error"):
            return None
        kind, status = text(call.get("error")), result.get("api_error_status") or call.get("error_status")
        # With no status, the API was never reached.
        is_unanswered = kind == "unknown" and status is None
        passes = _PASSES.get(kind, is_unanswered or None)
        fault = fault_of_status(status) if passes is None else ServiceFault(passes)
        quota = dig(last.get("rate_limit_event"), "rate_limit_info")
        if fault and dig(quota, "status") == "rejected":
            return ServiceFault(passes=True, reset=number(quota.get("resetsAt")))
        return fault

    def ran_out_of_turns(self, reply: AgentReply, code: int | None) -> bool:
        return "max_turns" in reply.error  # its subtype `error_max_turns`


def message_usage(message: Any) -> list[ModelUsage]:
    """Of a message of Anthropic's API."""
    return _with_cached(usage_of(dig(message, "usage"), _IN_A_MESSAGE, dig(message, "model"), dig(message, "id")))


def _with_cached(usages: list[ModelUsage]) -> list[ModelUsage]:
    """Anthropic counts cached tokens beside the input."""
    return [replace(usage, input=usage.input + usage.cache_read + usage.cache_write) for usage in usages]


def _total(event: Json) -> list[ModelUsage]:
    """Of a session, from its result or from the end of its transcript. Only `modelUsage` includes subagents."""
    models = event.get("modelUsage")
    named = models.items() if isinstance(models, dict) else ()
    parts = _with_cached([usage for model, counts in named for usage in usage_of(counts, _BY_MODEL, model)])
    parts = parts if tokens_of(parts) else message_usage(event)
    dollars = number(event.get("total_cost_usd", event.get("totalCostUSD")))
    if not parts and dollars is None:
        return []
    counts = {name: sum(getattr(part, name) for part in parts) for name in COUNTS}
    model = max(parts, key=lambda part: part.tokens).model if parts else ""
    session = text(event.get("session_id") or event.get("sessionId"))
    return [replace(ModelUsage(), **counts, model=model, id=session, dollars=dollars, is_total=True)]


CLI = Claude()
