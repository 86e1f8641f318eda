"""Cursor."""

from typing import Any

from msgspec.structs import replace

from supervisor.agents.loose_json import Json, dig, text, tokens
from supervisor.agents.protocol import NO_REPLY, AgentReply, Headless, Host, Moment, SettingsEntry
from supervisor.agents.usage import ModelUsage, usage_of

_IN_A_HOOK = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_IN_A_RESULT = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


class Cursor(Headless):
    name = "cursor"
    title = "Cursor"
    events = {
        Moment.SESSION_START: "sessionStart",
        Moment.TURN_START: "beforeSubmitPrompt",
        Moment.TURN_END: "stop",
        Moment.SESSION_END: "sessionEnd",
    }
    project_variable = "CURSOR_PROJECT_DIR"
    shows_notices = False
    session_keys = ("conversation_id", "session_id")
    settings = (".cursor/hooks.json", "~/.cursor/hooks.json")
    required_settings = {"version": 1}
    nested = False
    hook_options = {Moment.TURN_END: {"loop_limit": None}}  # the retries are ours to count
    after_install = "Cursor's headless mode (-p) may not fire the stop hook."

    rule_entry = SettingsEntry(".cursor/cli.json", ("permissions", "deny"), "Shell(gh:pr merge*)", {"allow": []})

    def stands_in_for(self, other: Host, payload: Json) -> bool:
        return other.name == "claude" and "conversation_id" in payload

    def moment(self, named: Moment | None, payload: Json) -> Moment:
        moment = super().moment(named, payload)
        # `stop` also fires for a turn that was aborted or broke, where nobody has said "done".
        return Moment.OTHER if moment is Moment.TURN_END and payload.get("status") in ("aborted", "error") else moment

    def directories(self, payload: Json) -> list[Any]:
        roots = payload.get("workspace_roots")
        return super().directories(payload) + (roots if isinstance(roots, list) else [])

    def send_back(self, reason: str) -> dict[str, str]:
        return {"followup_message": reason}

    def usage_in_hook(self, payload: Json) -> list[ModelUsage]:
        """Its `input_tokens` include the cached ones. `model` has the effort in its name, and `model_id` has not."""
        model = payload.get("model_id") or payload.get("model")
        return usage_of(payload, _IN_A_HOOK, model) if payload.get("hook_event_name", "stop") == "stop" else []

    def usage_in(self, event: Json, memory: Json) -> list[ModelUsage]:
        """Only the result of `cursor-agent -p` has counts, and there the cached tokens are beside the input."""
        if event.get("subtype") == "init":
            memory["model"] = event.get("model")
        if event.get("type") != "result":
            return []
        found = usage_of(event.get("usage"), _IN_A_RESULT, memory.get("model"), event.get("request_id"))
        return [replace(each, input=each.input + each.cache_read + each.cache_write, is_total=True) for each in found]

    def reply_in(self, objects: list[Json]) -> AgentReply:
        data = [each for each in objects if each.get("type") == "result"][-1]
        said = text(data.get("result"))
        error = (said[:300] or NO_REPLY) if data.get("is_error") else ""
        return AgentReply(said, tokens(data.get("usage"), *_IN_A_RESULT), error)

    def words_in(self, event: Json) -> object:
        return dig(event, "message", "content") if (event.get("type") or event.get("role")) == "assistant" else None


CLI = Cursor()
