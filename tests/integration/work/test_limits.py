"""The real agent CLIs against a model that never stops, or that is out of service."""

import time

import pytest

from tests.integration.agent_hosts import SPAWN, host_env
from tests.lab import CONFIG
from tests.scripted_model import Call, ScriptedModel, Shell, Status
from tests.work.shop import PASS, WRITE, states, turns

# Dollars for a million tokens: fresh, read from the cache, written to it, and output. Claude Code reports its own cost.
PRICES = {"claude": (3, 0.3, 3.75, 15), "codex": (2, 0.5, 2, 20)}
SONNET = "claude-sonnet-4-5"
MODELS = {"claude": f"{{use: claude, model: {SONNET}}}", "codex": "codex", "gemini": "gemini"}
SCRIPTED_PRICE = "prices: {scripted: {input: 2, cache_read: 0.5, output: 20}}\n"


def endless(name):
    """The agent does its work, and starts a subagent that never ends. Each tool call leaves time to end the CLI."""
    own = [Shell(WRITE), SPAWN[name]]
    subagents_calls = []

    def reply(request):
        if "Acceptance" in request.text:
            return own.pop(0) if own else Call("exec_command", {"cmd": "sleep 600", "yield_time_ms": 30_000})
        subagents_calls.append(request)
        return Shell(f"sleep 1; echo {len(subagents_calls)}")

    return reply, subagents_calls


def cost(name, served):
    parts = [(usage.fresh, usage.cached, usage.written, usage.output) for usage in served]
    return sum(count * price for counts in parts for count, price in zip(counts, PRICES[name], strict=True)) / 1e6


def work(shop, lab, task, model, *args, reviewer=PASS, **env):
    return shop.work(task, None, reviewer, *args, **host_env(lab.directory / "home", model.url), **env)


def assert_ended_within_one_call(shop, lab, name, budget, *args):
    config = f"{CONFIG}{SCRIPTED_PRICE}work: {{agents: [{MODELS[name]}]}}\n"
    lab.owner.commit("main", {".github/supervisor.yml": config})
    task, (reply, subagents_calls) = shop.task(Budget=budget), endless(name)
    with ScriptedModel(reply) as model:
        result = work(shop, lab, task, model, *args)
    assert (result.code, states(task)) == (2, ["implement cancelled", "implement refused"]), result.out + result.err
    assert subagents_calls
    ((unit, limit),) = task.explain()["limits"].items()
    served = (lambda some: cost(name, some)) if unit == "dollars" else (lambda some: sum(each.total for each in some))
    assert served(model.served[:-1]) < limit <= served(model.served)
    assert turns(task)[0]["tokens"] == model.tokens
    if name in PRICES:
        assert turns(task)[0]["dollars"] == pytest.approx(cost(name, model.served), abs=1e-6)
    assert (shop.worktree(task) / "src/a.py").read_text() == "x = 1\n"
    lab.sweep()
    assert task.explain()["state"] == "Waiting for budget"


@pytest.mark.parametrize(
    ("name", "budget", "command"),
    [
        ("gemini", "6500 tokens", ""),
        ("claude", "$0.018", f"claude -p --output-format stream-json --verbose --allowedTools Bash --model {SONNET}"),
        ("codex", "6500 tokens", "codex exec --json --sandbox danger-full-access"),
    ],
)
def test_a_turn_is_ended_within_one_call_of_the_limit(shop, lab, name, budget, command):
    """The part `confinement` has Claude Code and Codex as the loop itself starts them."""
    assert_ended_within_one_call(shop, lab, name, budget, *(("--agent-command", command) if command else ()))


def test_a_turn_whose_background_subagent_meets_claudes_own_cap_has_not_succeeded(shop, lab):
    lab.owner.commit("main", {".github/supervisor.yml": f"{CONFIG}work: {{agents: [{MODELS['claude']}]}}\n"})
    task = shop.task(Budget="$0.018")
    own = [Shell(WRITE), Call("Agent", {"description": "Go on", "prompt": "SUBTASK", "run_in_background": True})]

    def reply(request):
        return Shell("sleep 1") if "Acceptance" not in request.text else own.pop(0) if own else "Waiting."

    with ScriptedModel(reply) as model:
        result = work(shop, lab, task, model)
    assert states(task) == ["implement cancelled", "implement refused"], result.out + result.err


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_reviewer_is_ended_at_the_limit_too(shop, lab, name):
    task = shop.task(Budget="3000 tokens")
    look = Call("Glob", {"pattern": "*"}) if name == "claude" else Shell("true")
    with ScriptedModel(lambda request: time.sleep(1) or look) as model:
        result = shop.work(task, WRITE, None, "--reviewer", name, **host_env(lab.directory / "home", model.url))
    assert states(task) == ["implement succeeded", "review cancelled", "review refused"], result.out + result.err
    assert turns(task)[1]["tokens"] == sum(usage.total for usage in model.served[:2])


@pytest.mark.parametrize(
    ("name", "command", "again"),
    [
        ("claude", f"claude -p --model {SONNET} --output-format stream-json --verbose", "--continue"),
        ("claude", f"claude -p --model {SONNET} --output-format json", "--continue --fork-session"),
        ("codex", "codex exec --json", "resume --last -"),
    ],
)
def test_a_command_that_resumes_its_session_pays_for_each_call_once(shop, lab, name, command, again):
    lab.owner.commit("main", {".github/supervisor.yml": CONFIG + SCRIPTED_PRICE})
    task, agent = shop.task(Budget="$5"), shop.script(f"echo Go | {command}", f"{WRITE}; echo Go | {command} {again}")
    with ScriptedModel(lambda request: "Done.") as model:
        result = work(shop, lab, task, model, "--agent-command", agent)
    assert states(task)[:2] == ["implement failed", "implement succeeded"], result.out + result.err
    assert [step["tokens"] for step in turns(task)[:2]] == [usage.total for usage in model.served]
    costs = [cost(name, [usage]) for usage in model.served]
    assert [step["dollars"] for step in turns(task)[:2]] == pytest.approx(costs, abs=1e-6)


RESET = int(time.time()) + 7200
CLAUDE_QUOTA = {"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": str(RESET)}
CODEX_QUOTA = {"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": str(RESET)}
NO_CREDITS = {"x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted"}
DAILY = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}


@pytest.mark.parametrize(
    ("name", "refusal", "retry_at"),
    [
        ("claude", Status(429, {"type": "rate_limit_error"}, CLAUDE_QUOTA), RESET + 1),
        ("claude", Status(529, {"type": "overloaded_error"}), None),
        ("codex", Status(429, {"type": "usage_limit_reached"}, CODEX_QUOTA), RESET + 1),
        ("codex", Status(429, {"type": "usage_limit_reached"}, NO_CREDITS), None),
        ("codex", Status(503, {"code": "server_is_overloaded"}), None),
        ("gemini", Status(429, {"code": 429, "details": [DAILY]}), None),
    ],
)
def test_a_quota_or_an_outage_is_no_failure(shop, lab, name, refusal, retry_at):
    task = shop.task()
    with ScriptedModel(lambda request: refusal) as model:
        # Only a subscription has a quota that resets.
        env = host_env(lab.directory / "home", model.url) | {
            "ANTHROPIC_API_KEY": "",
            "CLAUDE_CODE_OAUTH_TOKEN": "dummy",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        with open(lab.directory / "home/.codex/config.toml", "a") as config:
            config.write("request_max_retries = 0\nstream_max_retries = 0\n")
        result = shop.work(task, None, PASS, "--agent", name, **env)
    assert states(task) == ["implement cancelled"], result.out + result.err
    assert turns(task)[0]["retry_at"] == (retry_at or pytest.approx(turns(task)[0]["end"] + 15, abs=5))


def test_gemini_keeps_our_variables_on_actions(shop, lab):
    task = shop.task()
    checks = f'test "$SUPERVISOR_TASK $SUPERVISOR_HOOKS" = "{task} off" && {{ {WRITE}; }}'
    with ScriptedModel([Shell(checks), "Done."]) as model:
        result = work(shop, lab, task, model, "--agent", "gemini", GITHUB_SHA="0" * 40)
    assert states(task) == ["implement succeeded", "review succeeded"], result.out + result.err
