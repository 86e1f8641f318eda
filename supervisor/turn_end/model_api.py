"""One question to a model, over Anthropic's Messages API or OpenAI's Chat Completions, at any compatible address."""

import queue
import re
import threading
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import tenacity

from supervisor.agents.claude import message_usage
from supervisor.agents.protocol import AgentReply
from supervisor.agents.usage import ModelUsage, usage_of
from supervisor.model.policy import Judge
from supervisor.wording.durations import seconds

BASE_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
MAX_TOKENS = 32_000  # a model's thinking counts toward it
MAX_TOKENS_OF_OLD_MODELS = 8192
TRIES, SHORTEST_PAUSE = 3, 0.5

Answer = tuple[AgentReply, list[ModelUsage]]


def ask_api(stage: Judge, prompt: str, env: Mapping[str, str], limit: float) -> Answer:
    # The timeout of httpx is for each read, so a server that trickles its answer would never reach it.
    answers: queue.SimpleQueue[Answer | str] = queue.SimpleQueue()
    threading.Thread(target=lambda: answers.put(_ask(stage, prompt, env, limit)), daemon=True).start()
    try:
        answer = answers.get(timeout=limit)
    except queue.Empty:
        answer = f"it timed out after {seconds(limit)}"
    return (AgentReply(error=answer), []) if isinstance(answer, str) else answer


def _ask(stage: Judge, prompt: str, env: Mapping[str, str], limit: float) -> Answer | str:
    """The answer, or why there is none."""
    prefix = stage.adapter.upper()
    base = (stage.base_url or env.get(f"{prefix}_BASE_URL") or BASE_URLS[stage.adapter]).rstrip("/")
    key = env.get(f"{prefix}_API_KEY", "").strip()
    bearer = key if stage.adapter == "openai" else env.get("ANTHROPIC_AUTH_TOKEN", "").strip()
    if not (key or bearer) and base == BASE_URLS[stage.adapter]:
        return f"{prefix}_API_KEY is not set"
    headers = {"authorization": f"Bearer {bearer}"} if bearer else {}
    body: dict[str, Any] = {"model": stage.model, "messages": [{"role": "user", "content": prompt}]}
    url = f"{base}/chat/completions"
    if stage.adapter == "anthropic":
        url, body["max_tokens"] = f"{base.removesuffix('/v1')}/v1/messages", MAX_TOKENS
        headers |= {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        wait=_pause,
        stop=lambda state: (
            tenacity.stop_before_delay(limit)(state) or (state.attempt_number >= TRIES and _retry_after(state) is None)
        ),
        reraise=True,
    )
    try:
        response = retrying(_post, url, body, headers, limit)
        return _from_anthropic(response.json()) if stage.adapter == "anthropic" else _from_openai(response.json())
    except httpx.HTTPStatusError as error:
        return f"{url} answered {error.response.status_code}: {' '.join(error.response.text.split())[:300]}"
    except httpx.LocalProtocolError:
        return f"{prefix}_API_KEY holds characters that cannot be sent"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"{url} did not answer: {error}"
    except (ValueError, LookupError, TypeError, AttributeError):
        return f"{url} did not answer as the {stage.adapter} API does"


def _post(url: str, body: dict[str, Any], headers: dict[str, str], limit: float) -> httpx.Response:
    response = httpx.post(url, json=body, headers=headers, timeout=limit + 1)
    if response.status_code == 400 and body.get("max_tokens") == MAX_TOKENS and "max_tokens" in response.text:
        return _post(url, body | {"max_tokens": MAX_TOKENS_OF_OLD_MODELS}, headers, limit)
    return response.raise_for_status()


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError)


def _retry_after(state: tenacity.RetryCallState) -> float | None:
    """The seconds that the server asked for, as a number or as a date."""
    error = state.outcome.exception() if state.outcome else None
    asked = error.response.headers.get("retry-after", "") if isinstance(error, httpx.HTTPStatusError) else ""
    try:
        return (
            float(asked) if re.fullmatch(r"[0-9.]+", asked) else parsedate_to_datetime(asked).timestamp() - time.time()
        )
    except ValueError:
        return None


def _pause(state: tenacity.RetryCallState) -> float:
    asked = _retry_after(state)
    return tenacity.wait_exponential(SHORTEST_PAUSE)(state) if asked is None else max(asked, SHORTEST_PAUSE)


def _from_anthropic(data: dict[str, Any]) -> Answer:
    text = "".join(block["text"] for block in data["content"] if block.get("type") == "text")
    return AgentReply(text, error=_cut_off(data.get("stop_reason"))), message_usage(data | {"model": ""})


def _from_openai(data: dict[str, Any]) -> Answer:
    choice, usage = data["choices"][0], data.get("usage") or {}
    content = choice["message"]["content"] or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    counts = usage | (usage.get("prompt_tokens_details") or {})
    used = usage_of(counts, ("prompt_tokens", "completion_tokens", "cached_tokens"))
    return AgentReply(text, error=_cut_off(choice.get("finish_reason"))), used


def _cut_off(reason: str | None) -> str:
    cut = reason in ("max_tokens", "length", "content_filter", "refusal", "model_context_window_exceeded")
    return f"its reply was cut off ({reason})" if cut else ""
