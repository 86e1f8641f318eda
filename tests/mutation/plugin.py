"""A pytest plugin that tries each mutant of the rules in a forked process.

A mutant is killed only by a test that fails or hangs. To find such a test quickly, the first, clean run notes which
lines each test reaches, and keeps each call of `decide`. Since `decide` is pure, a test whose calls all come out the
same under a mutant cannot fail through them, and is not run. A test's calls that take the same path are replayed once,
and a mutant that passes the two dozen likeliest tests has survived. Both shortcuts can only lower the score.
"""

import copy
import gc
import importlib
import json
import os
import pkgutil
import resource
import signal
import sys
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from supervisor import rules
from supervisor.rules import decide as deciding
from tests.mutation.mutants import mutants_of

RULES = str(Path(rules.__file__).parent)
TARGET = 0.9
MOST_TESTS = 12
SAME, ASKS, DECIDES = range(3)
# The modules that a test file is about, where its name does not say. Its tests are tried first.
RELATED = {"budget": "admission limits usage steps", "log": "history", "status": "nesting", "loop": "work notes"}
CPU_SECONDS, MEMORY = 20, 4 << 30  # for one test: a mutant can make a loop endless


def pytest_addoption(parser):
    parser.addoption("--only", default="", help="Modules of the rules, with commas between.")
    parser.addoption("--survivors", action="store_true", help="Try only the mutants that were not killed last time.")
    parser.addoption("--jobs", type=int, default=os.cpu_count())


@dataclass
class Trace:
    """What one test did in the clean run."""

    item: pytest.Item
    seconds: float = 0
    direct: set = field(default_factory=set)  # lines reached other than through `decide`
    calls: dict = field(default_factory=dict)  # arguments and result, by the lines reached


def traced(item):
    trace = Trace(item)
    current = [trace.direct]

    def line(frame, event, _):
        current[0].add((frame.f_code.co_filename, frame.f_lineno))
        return line

    def call(frame, event, _):
        if frame.f_code is deciding.decide.__code__:
            lines = current[0] = set()
            arguments = (frame.f_locals["snapshot"], copy.copy(frame.f_locals["facts"]))

            def inside(frame, event, result):
                line(frame, event, result)
                if event == "return":
                    trace.calls[frozenset(lines)] = (arguments, copy.copy(result))
                    current[0] = trace.direct
                return inside

            return inside
        return line if frame.f_code.co_filename.startswith(RULES) else None

    start = time.process_time()
    sys.settrace(call)
    try:
        failed = fails(item)
    finally:
        sys.settrace(None)
    if failed:
        pytest.exit(f"{item.nodeid} fails with no mutant:\n{failed}", 1)
    trace.seconds = time.process_time() - start
    return trace


def fails(item):
    return next((report.longreprtext or "failed" for report in runtestprotocol(item, log=False) if report.failed), "")


def change_in(arguments, before):
    """How `decide` differs now: not at all, in the facts that it asks for, or in what it decides."""
    try:
        now = deciding.decide(*arguments)
    except Exception:
        return DECIDES
    if now == before:
        return SAME
    return ASKS if now.needs or before.needs else DECIDES


def find_killer(mutant, traces, likely, report):
    """Runs in the child, and writes the name of each test before it is tried."""
    numbers = range(1000) if mutant.is_constant else mutant.lines
    lines = {(mutant.module.__file__, number) for number in numbers}
    mutant.apply()

    def order(trace):
        subject = Path(trace.item.nodeid.partition("::")[0]).stem.removeprefix("test_")
        related = bool(
            {*mutant.module.__name__.split(".")[2:]} & {*RELATED.get(subject, "").split(), *subject.split("_")}
        )
        return (trace.item.nodeid not in likely, not related, trace.seconds)

    def begin(trace):
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(20 * CPU_SECONDS)
        os.write(report, f"{trace.item.nodeid}\n".encode())

    tries, later = MOST_TESTS, []
    for trace in sorted(traces, key=order):
        begin(trace)
        change = max((change_in(*call) for reached, call in trace.calls.items() if lines & reached), default=SAME)
        reaches = change or lines & trace.direct
        if change == DECIDES or (reaches and (not trace.calls or trace.item.nodeid in likely)):
            if fails(trace.item):
                return True
            if trace.calls and not (tries := tries - 1):
                break
        elif reaches:
            later.append(trace)
    for trace in later[:MOST_TESTS]:
        begin(trace)
        if fails(trace.item):
            return True
    return False


def start(mutant, traces, likely, folder):
    if pid := os.fork():
        return pid
    code = 3
    try:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        report = os.open(folder / mutant.key, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        code = 1 if find_killer(mutant, traces, likely, report) else 0
    finally:
        os._exit(code)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    config = session.config
    say = config.pluginmanager.get_plugin("terminalreporter").write_line
    names = [each for each in config.getoption("only").split(",") if each] or [
        each.name.removeprefix("supervisor.rules.")
        for each in pkgutil.walk_packages(rules.__path__, "supervisor.rules.")
        if not each.ispkg
    ]
    mutants = [each for name in names for each in mutants_of(importlib.import_module(f"supervisor.rules.{name}"))]
    folder = config.cache.mkdir("mutants")
    memory = folder / "killers.json"
    killers = json.loads(memory.read_text()) if memory.exists() else {}
    waiting = [each for each in mutants if not (config.getoption("survivors") and killers.get(each.key))]
    say(f"Tracing {len(session.items)} tests, then trying {len(waiting)} of {len(mutants)} mutants.")
    traces = [traced(item) for item in session.items]
    config.option.tbstyle = "no"
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(1)
    gc.freeze()  # or each child would copy the whole heap as it collects
    nearby, running, unmade = defaultdict(set), {}, []
    while waiting or running:
        while waiting and len(running) < config.getoption("jobs"):
            mutant = waiting.pop(0)
            likely = {killers[mutant.key]} if killers.get(mutant.key) else nearby[mutant.definition]
            running[start(mutant, traces, likely, folder)] = mutant
        pid, status = os.wait()
        if mutant := running.pop(pid, None):
            code = os.waitstatus_to_exitcode(status)
            tried = (folder / mutant.key).read_text().splitlines()
            (folder / mutant.key).unlink()
            killers[mutant.key] = tried[-1] if tried and code not in (0, 3) else ""
            nearby[mutant.definition].add(killers[mutant.key])
            memory.write_text(json.dumps(killers))
            if not killers[mutant.key]:
                say(f"{'Survived' if code == 0 else 'Could not be made'}: {mutant}")
                unmade += [mutant] if code else []
                sys.__stdout__.flush()
    killed = sum(bool(killers.get(each.key)) for each in mutants)
    say(f"Killed {killed} of {len(mutants)} mutants: {killed / len(mutants):.1%}.")
    session.testsfailed = int(killed < TARGET * len(mutants) or bool(unmade))
    return True
