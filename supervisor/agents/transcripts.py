"""Usage and words from the transcripts that hosts keep. Each is JSON, one event a line."""

import os
import time
from collections.abc import Iterator, Mapping
from datetime import datetime

from supervisor.agents.loose_json import Json, dig, object_on
from supervisor.agents.protocol import Host
from supervisor.agents.registry import HOSTS
from supervisor.agents.usage import ModelUsage, Tally, tokens_of
from supervisor.model.amounts import Amounts

TAIL_BYTES = 2 << 20


def sizes(host: str, transcript: str) -> dict[str, int]:
    """How long a session's transcript is now, and those of its subagents."""
    paths = [transcript, *_host(host).subagent_transcripts(transcript)] if transcript else []
    return {path: os.path.getsize(path) for path in paths if os.path.isfile(path)}


def _calls(host: str, marks: Mapping[str, int]) -> dict[object, ModelUsage]:
    """What the first so many bytes of each transcript report."""
    cli, tally = _host(host), Tally()
    for path, size in marks.items():
        memory: Json = {}
        for number, event in enumerate(_events(path, 0, size, (b"okens", b"turn_context"))):
            for usage in cli.usage_in(event, memory):
                tally.add(usage, (path, number))
    return tally.calls


def usage_in(host: str, marks: Mapping[str, int]) -> Amounts:
    """Cached and reasoning tokens count, once."""
    calls = _calls(host, marks)
    return Amounts(tokens=tokens_of(calls.values()) if calls else None)


def usage_between(host: str, earlier: Mapping[str, int], marks: Mapping[str, int]) -> list[ModelUsage]:
    """Every call of the session, less what had been reported of it by the `earlier` marks."""
    before = _calls(host, {path: earlier.get(path, 0) for path in marks})
    return [usage.since(before[key]) if key in before else usage for key, usage in _calls(host, marks).items()]


def last_words(host: str, transcript: str) -> list[str]:
    """The agent's latest messages, oldest first."""
    said = [text for event in latest(transcript) if (text := _words(host, event)).strip()]
    return [text for number, text in enumerate(said) if said[number + 1 : number + 2] != [text]][-5:]


def last_reply_time(host: str, transcript: str) -> float | None:
    reports = ((event, _host(host).usage_in(event, {})) for event in latest(transcript))
    replies = [event for event, found in reports if any(each.tokens and not each.is_total for each in found)]
    return time_of(replies[-1]) if replies else None


def time_of(event: Json) -> float | None:
    try:
        return datetime.fromisoformat(str(event.get("timestamp"))).timestamp()
    except ValueError:
        return None


def catch_up(host: str, transcript: str, last_message: str, patience: float) -> None:
    """Wait a little for the turn's last message, since a host may call its hook before it has written that."""
    deadline = time.monotonic() + patience
    while transcript and time.monotonic() < deadline:
        words = last_words(host, transcript)
        if words and (not last_message or last_message.strip().endswith(words[-1].strip())):
            return
        time.sleep(0.1)


def latest(transcript: str) -> Iterator[Json]:
    size = os.path.getsize(transcript) if os.path.isfile(transcript) else 0
    return _events(transcript, max(0, size - TAIL_BYTES), size, (b"",))


def bytes_from(path: str, start: int) -> bytes:
    try:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read()
    except OSError:
        return b""


def _events(path: str, start: int, end: int, words: tuple[bytes, ...]) -> Iterator[Json]:
    """Only the lines that have one of the words are parsed."""
    try:
        with open(path, "rb") as file:
            file.seek(start)
            while start < end and (line := file.readline(end - start)):
                start += len(line)
                if any(map(line.__contains__, words)) and (event := object_on(line)):
                    yield event
    except OSError:
        return


def _host(name: str) -> Host:
    """A stored session may be of a host that only a later release knows. Its transcript then shows nothing."""
    return HOSTS.get(name) or Host()


def _words(host: str, event: Json) -> str:
    content = _host(host).words_in(event)
    if isinstance(content, list):
        return "\n".join(text for part in content if isinstance(text := dig(part, "text"), str))
    return content if isinstance(content, str) else ""
