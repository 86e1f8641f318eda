"""Shell stages: a command, with no shell, that passes by exiting 0."""

import os
from collections.abc import Sequence

from supervisor.agents.protocol import Launch
from supervisor.model.policy import Result, Shell, StageVerdict
from supervisor.parsing.command_output import excerpt
from supervisor.system import process
from supervisor.turn_end import messages as say
from supervisor.turn_end.workplace import Workplace

TIMEOUT_CODE = 124  # as timeout(1) has it
FAILURE_WORDS = (b"FAIL", b"ERROR", b"error:", b"not ok", b"panic")


def is_allowed(argv: Sequence[str], allowed: Sequence[str] | None) -> bool:
    """Whether an entry names this program, and the arguments that the entry goes on to give."""
    if allowed is None:
        return True
    entries = (entry.split() for entry in allowed if entry.strip())
    return argv[0] in allowed or any(
        list(argv[1 : len(words)]) == words[1:] and _same_program(argv[0], words[0]) for words in entries
    )


def _same_program(program: str, named: str) -> bool:
    """`pytest` names the one on PATH, and no other file that is called pytest."""
    if "/" in named:
        return "/" in program and os.path.normpath(program) == os.path.normpath(named)
    if os.path.isabs(program) and os.path.basename(program) == named:
        import shutil

        return program == shutil.which(named)
    return program == named


def run_shell(stage: Shell, place: Workplace) -> Result:
    if not is_allowed(stage.argv, place.allowed):
        return Result(StageVerdict.ERROR, say.not_allowed(stage.argv, place.not_allowed))
    result = _run_once(stage, place)
    # Many fixers exit 1 to say that they rewrote something. Only what a second run cannot fix is a failure.
    if stage.fix and result.verdict is StageVerdict.FAIL and result.code != TIMEOUT_CODE:
        return _run_once(stage, place)
    return result


def _run_once(stage: Shell, place: Workplace) -> Result:
    limit, log = place.time_for(stage.timeout), place.new_log()
    if limit <= 0:
        return Result(StageVerdict.ERROR, say.NO_TIME)
    cwd = os.path.join(place.worktree.root, stage.cwd)
    with place.enclose(Launch(stage.argv, place.environment(), cwd)) as launch:
        done = process.run(launch.argv, cwd=launch.cwd, env=launch.env, timeout=limit, log=log, stop=place.stop)
    if done.cannot_start:
        return Result(StageVerdict.ERROR, say.cannot_start(stage, done.cannot_start))
    if done.ok:
        return Result(StageVerdict.PASS, say.exited(stage, 0), excerpt(done.output[-1000:]), 0, log)
    output = excerpt(_failures_in(log, done.output) + done.output if done.truncated else done.output)
    if done.code is None:
        return Result(StageVerdict.FAIL, say.timed_out(stage, limit, limit < stage.timeout), output, TIMEOUT_CODE, log)
    return Result(StageVerdict.FAIL, say.exited(stage, done.code), output, done.code, log)


def _failures_in(log: str, kept: str) -> str:
    """Lines from the middle of a long output that may name a failure."""
    found: list[str] = []
    with open(log, "rb") as file:
        while len(found) < 200 and (chunk := file.read(1 << 20) + file.readline(1000)):
            for word in FAILURE_WORDS:
                end = 0
                while len(found) < 200 and (at := chunk.find(word, end)) >= 0:
                    start = max(chunk.rfind(b"\n", 0, at) + 1, at - 200)
                    line = chunk[start : at + 200].partition(b"\n")[0]
                    found.append(line.decode(errors="replace") + "\n")
                    end = start + len(line)
    return "".join(line for line in dict.fromkeys(found) if line not in kept)
