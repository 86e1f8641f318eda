"""Runs an agent or a reviewer headless. One that breaks off passes the turn to the next."""

import shutil
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from supervisor.agents.prices import Bill
from supervisor.agents.protocol import Launch
from supervisor.agents.registry import AGENTS
from supervisor.agents.usage import ServiceFault
from supervisor.model.errors import SupervisorError
from supervisor.model.policy import Judge, Result, Shell, StageVerdict
from supervisor.model.work_config import AgentConfig, AgentName
from supervisor.parsing.command_output import excerpt
from supervisor.turn_end.headless import HeadlessRun, run_headless
from supervisor.turn_end.judge import Judgement, run_judge
from supervisor.turn_end.workplace import Workplace
from supervisor.wording.durations import seconds
from supervisor.work import messages as say
from supervisor.work import prompts


class Attempt(Struct, frozen=True):
    """FAIL is the work's fault. ERROR means that the agent broke off, and a `fault` that its model did not serve it."""

    result: Result
    by: str
    bill: Bill
    fault: ServiceFault | None = None
    is_cut: bool = False  # by the Budget
    unquoted: str = ""  # why an agent broke off, with nothing of what it printed


def as_configs(entries: Iterable[AgentName | AgentConfig]) -> tuple[AgentConfig, ...]:
    return tuple(AgentConfig(use=entry) if isinstance(entry, str) else entry for entry in entries)


def first_installed() -> tuple[AgentConfig, ...]:
    return as_configs([name for name in AGENTS if shutil.which(name)][:1])


def shell_line(line: str, timeout: float = 0) -> Shell:
    """A line as a person would type it."""
    return Shell(("bash" if shutil.which("bash") else "sh", "-c", line), timeout=timeout)


def _name(agent: AgentConfig, role: str) -> str:
    """This name is posted, so it leaves out the command, which can hold a key."""
    return f"{agent.use} {agent.model}".strip() if agent.use else f"the {role} command"


def run_agents(agents: Sequence[AgentConfig], prompt: str, place: Workplace, timeout: float) -> Attempt:
    attempts: list[Attempt] = []
    for agent in agents:
        before = "".join(f"\n{prompts.taken_over(each.by)}\n" for each in attempts)
        attempts.append(_run_agent(agent, prompt + before, place, timeout))
        if attempts[-1].result.verdict is not StageVerdict.ERROR:
            break
    return _joined(attempts)


def _run_agent(agent: AgentConfig, prompt: str, place: Workplace, timeout: float) -> Attempt:
    cli = AGENTS[agent.use] if agent.use else None
    launch = cli.as_agent(agent.model) if cli else Launch(shell_line(agent.command).argv)
    name, log, limit = _name(agent, "agent"), place.new_log(), max(place.time_for(timeout), 0)
    launch = replace(launch, env=place.environment() | launch.env, cwd=launch.cwd or place.worktree.root)
    run = run_headless(cli, agent.model, launch, prompt, place, limit, log)
    result = _result(run, limit, log)
    if result.verdict is StageVerdict.ERROR:
        result = replace(result, summary=say.broke_off(name, result.summary))
    ending = f"it exited with code {run.done.code}" if run.done.code is not None else "it gave no answer"
    return Attempt(result, name, run.bill, run.fault, run.is_cut, say.broke_off(name, ending))


def _result(run: HeadlessRun, limit: float, log: str) -> Result:
    done, reply = run.done, run.reply
    if run.is_cut:
        return Result(StageVerdict.FAIL, say.CUT_SHORT, log=log)
    if done.cannot_start:
        return Result(StageVerdict.ERROR, f"it could not start: {done.cannot_start}")
    if done.timed_out and run.fault:
        return Result(StageVerdict.ERROR, f"its model had not answered after {seconds(limit)}", log=log)
    if done.timed_out:
        return Result(StageVerdict.FAIL, f"The turn timed out after {seconds(limit)}.", log=log)
    if done.ok and not reply.error:
        return Result(StageVerdict.PASS, "", reply.text, 0, log)
    if run.cli and run.cli.ran_out_of_turns(reply, done.code):
        return Result(StageVerdict.FAIL, "The agent ran out of turns.", log=log)
    said = (reply.error if done.output.strip() else "") or (done.errors.strip() or done.output.strip())[-250:]
    output = excerpt(f"{reply.text}\n{done.errors}")
    return Result(StageVerdict.ERROR, f"it exited with code {done.code}. {said}", output, log=log)


def run_reviewers(reviewers: Sequence[AgentConfig], rubric: str, place: Workplace, timeout: float) -> Attempt:
    attempts: list[Attempt] = []
    tree = place.worktree.snapshot()
    for reviewer in reviewers:
        attempts.append(_run_reviewer(reviewer, rubric, place, timeout))
        if attempts[-1].is_cut:
            break
        # After one that changed files, the next would not be reviewing the head.
        if attempts[-1].result.verdict is not StageVerdict.ERROR or place.worktree.snapshot() != tree:
            break
    return _joined(attempts)


def _run_reviewer(reviewer: AgentConfig, rubric: str, place: Workplace, timeout: float) -> Attempt:
    if reviewer.use:
        judge = Judge(AGENTS[reviewer.use].adapter, reviewer.model, rubric, timeout)
    else:
        judge = Judge("command", prompt=rubric, timeout=timeout, command=shell_line(reviewer.command).argv)
    try:
        review = run_judge(judge, place)
    except (SupervisorError, OSError) as error:
        review = Judgement(Result(StageVerdict.ERROR, str(error)), str(error))
    name, result = _name(reviewer, "reviewer"), review.result
    if result.verdict is StageVerdict.ERROR:
        summary = say.CUT_SHORT if review.is_cut else say.broke_off(name, review.said)
        return Attempt(Result(result.verdict, summary, log=result.log), name, review.bill, review.fault, review.is_cut)
    findings = "\n\n".join(filter(None, [review.said, result.output]))
    return Attempt(Result(result.verdict, "", findings), name, review.bill)


def _joined(attempts: list[Attempt]) -> Attempt:
    """The last attempt, with what all of them used. What the last did not report is unknown."""
    last, total = attempts[-1], sum((attempt.bill for attempt in attempts), Bill())
    bill = replace(total, unreported=tuple(total.used.stated().keys() - last.bill.used.stated().keys()))
    if last.result.verdict is not StageVerdict.ERROR or last.is_cut:
        return replace(last, bill=bill, fault=None)
    result = replace(last.result, summary=" ".join(attempt.result.summary for attempt in attempts))
    faults = [attempt.fault for attempt in attempts if attempt.fault]
    # The turn can be taken as soon as any one of them is back.
    first_back = min(faults, key=lambda fault: (not fault.passes, fault.reset or 0), default=None)
    fault, unquoted = first_back if len(faults) == len(attempts) else None, [each.unquoted for each in attempts]
    return Attempt(result, last.by, bill, fault, unquoted=" ".join(filter(None, unquoted)))
