import json
import os

import pytest

from supervisor.agents.protocol import AgentReply, Launch
from supervisor.agents.registry import AGENTS
from supervisor.agents.transcripts import last_words, sizes, usage_in
from supervisor.model.amounts import Amounts
from supervisor.model.prices import Price
from supervisor.system.git import Worktree
from supervisor.turn_end.headless import run_headless
from supervisor.turn_end.workplace import Workplace


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def claude(id, output, text="hi"):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 3}
    message = {"id": id, "usage": {**usage, "output_tokens": output}, "content": [{"type": "text", "text": text}]}
    return {"type": "assistant", "message": message}


def codex(total):
    usage = {"input_tokens": total - 10, "cached_input_tokens": 5, "output_tokens": 10, "reasoning_output_tokens": 4}
    return {"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": usage}}}


@pytest.mark.parametrize(
    ("host", "text", "tokens"),
    [
        ("claude", lines(claude("a", 1), claude("a", 7), claude("b", 7)), 260),
        ("claude", lines(claude("a", 7)) + lines(claude("b", 7))[:-20], 130),
        ("claude", lines({"type": "user", "message": {"usage": {"input_tokens": 5}}}, ["tokens"]), None),
        ("codex", lines(codex(100), codex(100), codex(250)), 250),
        ("codex", lines(codex(100), codex(30)), 130),
        ("gemini", lines(*[{"type": "gemini", "id": id, "tokens": {"total": 40, "cached": 9}} for id in "aab"]), 80),
        (
            "copilot",
            lines({"type": "session.usage_record", "data": {"usage": {"inputTokens": 8, "outputTokens": 1}}}),
            9,
        ),
        ("cursor", lines({"role": "assistant"}), None),
    ],
)
def test_counts_each_token_of_a_transcript_once(tmp_path, host, text, tokens):
    (tmp_path / "t.jsonl").write_text(text)
    assert usage_in(host, sizes(host, str(tmp_path / "t.jsonl"))) == Amounts(tokens=tokens)


@pytest.mark.parametrize(("before", "model"), [([], "default"), ([{"subtype": "init", "model": "Auto"}], "Auto")])
def test_a_command_that_prints_cursors_result_is_counted_with_its_cached_tokens(tmp_path, before, model):
    usage = {"inputTokens": 30, "outputTokens": 5, "cacheReadTokens": 9000, "cacheWriteTokens": 200}
    result = {"type": "result", "subtype": "success", "is_error": False, "result": "Done.\nBye.", "usage": usage}
    prices = {model: Price(input=1000, output=2000, cache_read=10, cache_write=100)}
    place = Workplace(worktree=Worktree(str(tmp_path), "", ""), allowed=None, prices=prices)
    launch = Launch(("cat",), {"PATH": os.defpath, "HOME": str(tmp_path)}, str(tmp_path))
    run = run_headless(None, "", launch, lines(*before, result), place, 60, str(tmp_path / "log"))
    assert (run.bill.used, run.reply.text) == (Amounts(tokens=9235, dollars=0.15), "Done.\nBye.")


def spent(tokens, kind="result", session="s"):
    """Claude Code's total, at a dollar for 100 tokens."""
    used = {"modelUsage": {"m": {"inputTokens": tokens}}, "total_cost_usd": tokens / 100}
    return {"type": kind, "result": "Done.", "session_id": session, **used}


EARLIER = claude("a", 7) | {"timestamp": "2020-01-01T00:00:00Z"}
LATER = claude("b", 7) | {"timestamp": "2999-01-01T00:00:00Z"}


@pytest.mark.parametrize(
    ("transcript", "printed", "tokens", "dollars"),
    [
        ([EARLIER, spent(200, "cost-state"), LATER, spent(900, "cost-state")], [spent(900)], 700, 7),
        ([EARLIER, spent(200, "cost-state")], [spent(900)], 700, 7),
        ([EARLIER, spent(200, "cost-state")], [spent(200)], 0, 0),
        ([EARLIER, spent(200, "cost-state"), LATER], [{"subtype": "init", "session_id": "s"}], 130, 0.13),
        ([EARLIER, spent(200, "cost-state"), LATER], [spent(330), spent(500, session="other")], 630, 6.3),
        ([EARLIER, LATER, spent(900, "cost-state")], [spent(900)], 130, 0.13),
    ],
    ids=["compacted", "not persisted", "nothing new", "ended", "and another session", "forked"],
)
def test_a_resumed_session_pays_for_all_that_its_total_has_grown_by(tmp_path, transcript, printed, tokens, dollars):
    (folder := tmp_path / ".claude/projects/p").mkdir(parents=True)
    (folder / "s.jsonl").write_text(lines(*transcript))
    prices = {"default": Price(input=1000, output=1000)}
    place = Workplace(worktree=Worktree(str(tmp_path), "", ""), allowed=None, prices=prices)
    launch = Launch(("cat",), {"PATH": os.defpath, "HOME": str(tmp_path)}, str(tmp_path))
    used = run_headless(None, "", launch, lines(*printed), place, 60, str(tmp_path / "log")).bill.used
    assert (used.tokens, used.dollars) == (tokens, pytest.approx(dollars))


def test_a_command_that_falls_back_on_another_cli_pays_for_both(tmp_path):
    gemini = {"session_id": "g", "response": "Done.", "stats": {"models": {"m": {"tokens": {"total": 800}}}}}
    place = Workplace(worktree=Worktree(str(tmp_path), "", ""), allowed=None)
    launch = Launch(("cat",), {"PATH": os.defpath, "HOME": str(tmp_path)}, str(tmp_path))
    output = lines(spent(100)) + json.dumps(gemini, indent=2)
    assert run_headless(None, "", launch, output, place, 60, str(tmp_path / "log")).bill.used.tokens == 900


def test_counts_subagents_and_can_count_up_to_an_earlier_moment(tmp_path):
    transcript = tmp_path / "t.jsonl"
    transcript.write_text(lines(claude("a", 7, "first")))
    earlier = sizes("claude", str(transcript))
    transcript.write_text(lines(claude("a", 7, "first"), claude("b", 7, "second")))
    (tmp_path / "t/subagents").mkdir(parents=True)
    (tmp_path / "t/subagents/agent-1.jsonl").write_text(lines(claude("c", 7)))
    assert usage_in("claude", earlier).tokens == 130
    assert usage_in("claude", sizes("claude", str(transcript))).tokens == 390
    assert last_words("claude", str(transcript)) == ["first", "second"]


def test_counts_the_subagents_of_codex_and_theirs_and_no_other_session(tmp_path):
    def rollout(day, thread, parent, tokens):
        path = tmp_path / f"2026/01/{day}/rollout-2026-01-{day}T10-00-0{thread[-1]}-{thread}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        record = {"type": "token_usage_record", "payload": {"response_id": thread, "usage": {"input_tokens": tokens}}}
        path.write_text(lines({"type": "session_meta", "payload": {"parent_thread_id": parent}}, record, codex(tokens)))
        return str(path)

    main = rollout("01", "t1", None, 100)
    rollout("01", "t2", "t1", 20), rollout("02", "t3", "t2", 13), rollout("02", "t4", "other", 4000)
    assert usage_in("codex", sizes("codex", main)).tokens == 133


def test_counts_the_subagents_of_gemini(tmp_path):
    for number, name in enumerate(["session-2026-01-01T10-00-abcd1234", "abcd1234-ef/sub", "99991234-ef/other"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.jsonl").write_text(lines({"type": "gemini", "id": name, "tokens": {"total": 10**number}}))
    assert usage_in("gemini", sizes("gemini", str(tmp_path / "session-2026-01-01T10-00-abcd1234.jsonl"))).tokens == 11


def test_reads_headless_replies():
    by_model = {"big": {"inputTokens": 5, "cacheReadInputTokens": 2}, "small": {"outputTokens": 1}}
    result = {"type": "result", "result": "ok", "session_id": "s", "usage": {"input_tokens": 5}, "modelUsage": by_model}
    assert AGENTS["claude"].read_reply("a warning\n" + lines(result)) == AgentReply("ok", Amounts(tokens=8))
    events = lines(
        {"type": "thread.started", "thread_id": "s"},
        {"type": "item.completed", "item": {"type": "error", "message": "only a warning"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "ok"}},
        {"type": "turn.completed", "usage": {"input_tokens": 7, "cached_input_tokens": 3, "output_tokens": 1}},
    )
    assert AGENTS["codex"].read_reply(events) == AgentReply("ok", Amounts(tokens=8))
    gemini = {"session_id": "s", "response": "ok", "stats": {"models": {"m": {"tokens": {"total": 8}}}}}
    assert AGENTS["gemini"].read_reply(json.dumps(gemini, indent=2)) == AgentReply("ok", Amounts(tokens=8))


@pytest.mark.parametrize(
    ("host", "output"),
    [
        ("claude", "VERDICT: PASS"),
        ("claude", lines({"type": "result", "is_error": True, "result": "VERDICT: PASS"})),
        ("codex", lines({"type": "item.completed", "item": {"type": "agent_message", "text": "VERDICT: PASS"}})),
        ("codex", lines({"type": "turn.failed", "error": {"message": "quota"}})),
        ("gemini", lines({"error": {"message": "quota"}})),
    ],
)
def test_a_run_that_did_not_finish_is_an_error(host, output):
    assert AGENTS[host].read_reply(output).error
