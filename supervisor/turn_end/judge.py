"""A judge: a fresh, read-only reviewer reads the rubric, the diff and the end of the turn."""

import os
import secrets
import tempfile
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from supervisor.agents.prices import Bill, bill_for
from supervisor.agents.protocol import HOOKS_OFF, AgentReply, JudgeRoom, Launch
from supervisor.agents.registry import API_ADAPTERS, HOSTS, JUDGES
from supervisor.agents.usage import ServiceFault
from supervisor.model.errors import Unreadable
from supervisor.model.policy import Judge, Result, StageVerdict
from supervisor.parsing.command_output import LIMIT, excerpt
from supervisor.system.git import Worktree
from supervisor.turn_end import messages as say
from supervisor.turn_end.diff import text_diff
from supervisor.turn_end.headless import HeadlessRun, run_headless
from supervisor.turn_end.judge_prompts import judge_prompt, parse_judgement
from supervisor.turn_end.workplace import Workplace
from supervisor.wording.durations import seconds

DIFF_LIMIT = 400_000
TAIL_LIMIT = 8000
# GitHub's tokens, and what would tie the judge to the session that it reviews.
WITHHELD = (
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "SUPERVISOR_REVIEWER_TOKEN"),
    *(name for host in HOSTS.values() for name in (*host.markers, *host.session_variables)),
)


class Judgement(Struct, frozen=True):
    """`said` is the judge's own summary, or why it gave no verdict. It never holds the judge's command line."""

    result: Result
    said: str
    bill: Bill = Bill()
    fault: ServiceFault | None = None
    is_cut: bool = False


def run_judge(stage: Judge, place: Workplace) -> Judgement:
    worktree = place.worktree
    tree = worktree.snapshot()
    diff = text_diff(worktree, place.base, tree, on_disk=True, keep=DIFF_LIMIT)
    if not diff and not place.review_no_change:
        return Judgement(Result(StageVerdict.PASS, say.NOTHING_TO_REVIEW), say.NOTHING_TO_REVIEW)
    notes = place.notes
    if len(diff.encode()) >= DIFF_LIMIT:
        if stage.adapter in API_ADAPTERS:
            return _no_verdict(stage, say.diff_too_long(DIFF_LIMIT))
        notes += (say.diff_cut(worktree.changed(place.base, tree)),)
    if (limit := place.time_for(stage.timeout)) <= 0:
        return Judgement(Result(StageVerdict.ERROR, say.NO_TIME), say.NO_TIME)
    seal, tail, log = secrets.token_hex(4), place.tail[-TAIL_LIMIT:], place.new_log()
    run = _ask(stage, judge_prompt(stage.prompt, diff, tail, notes, seal), place, limit, log)
    review = _weigh(stage, run.reply, diff + "\n" + tail, seal)
    if review.result.verdict is StageVerdict.PASS and worktree.snapshot() != tree:
        review = Judgement(Result(StageVerdict.ERROR, say.JUDGE_WROTE, review.result.output), say.JUDGE_WROTE)
    result = replace(review.result, log=log if os.path.exists(log) else "", unpriced=run.bill.unpriced)
    return Judgement(result.having_used(run.bill.used), review.said, run.bill, run.fault, run.is_cut)


def _weigh(stage: Judge, reply: AgentReply, material: str, seal: str) -> Judgement:
    if reply.error:
        return _no_verdict(stage, reply.error, reply.text)
    try:
        judgement = parse_judgement(reply.text, material, seal)
    except Unreadable as error:
        return _no_verdict(stage, str(error), reply.text)
    findings = judgement.findings
    if len(findings) > LIMIT:
        findings = f"{findings[: LIMIT // 2]}\n…\n{findings[-LIMIT // 2 :]}"
    verdict, code = (StageVerdict.PASS, 0) if judgement.passes else (StageVerdict.FAIL, 1)
    summary = say.judged(stage, judgement.passes, judgement.summary)
    return Judgement(Result(verdict, summary, findings, code, findings=judgement.items), judgement.summary)


def _no_verdict(stage: Judge, why: str, text: str = "") -> Judgement:
    return Judgement(Result(StageVerdict.ERROR, say.no_verdict(stage, why), excerpt(text)), why)


def _ask(stage: Judge, prompt: str, place: Workplace, limit: float, log: str) -> HeadlessRun:
    """Its `reply` has an error unless the judge finished."""
    env = {name: value for name, value in place.environment().items() if name not in WITHHELD} | HOOKS_OFF
    if stage.adapter in API_ADAPTERS:
        from supervisor.turn_end.model_api import ask_api

        reply, usage = ask_api(stage, prompt, env, limit)
        Path(log).parent.mkdir(parents=True, exist_ok=True)
        Path(log).write_text(reply.text or reply.error, errors="replace")
        return HeadlessRun(reply=reply, bill=bill_for(usage, place.prices, stage.model))
    agent, root = JUDGES.get(stage.adapter), place.worktree.root
    if not (agent or stage.command):
        raise Unreadable(f"There is no judge adapter named `{stage.adapter}`.")
    with tempfile.TemporaryDirectory(prefix="supervisor-judge-") as scratch:
        room = JudgeRoom(root, Path(scratch), partial(_copy_files, place.worktree), place.allowance is not None)
        launch = agent.as_judge(stage.model, room) if agent else Launch(stage.command)
        launch = replace(launch, env=env | launch.env, cwd=launch.cwd or root)
        run = run_headless(agent, stage.model, launch, prompt, place, limit, log)
    # A command's verdict is in its own words, whatever JSON it may quote.
    reply = run.reply if agent else AgentReply(run.done.output)
    return replace(run, reply=replace(reply, error=_why_unfinished(run, reply, limit)))


def _why_unfinished(run: HeadlessRun, reply: AgentReply, limit: float) -> str:
    done = run.done
    if run.is_cut:
        return "the Budget ended it"
    if done.cannot_start:
        return f"it could not start: {done.cannot_start}"
    if done.timed_out:
        return f"it timed out after {seconds(limit)}"
    if done.ok:
        return reply.error
    why = reply.error if done.output.strip() and reply.error else " ".join(done.errors.split())[-300:]
    return f"it exited with code {done.code}. {why}".strip()


def _copy_files(worktree: Worktree, target: Path, left_out: str) -> None:
    tree = worktree.snapshot()
    with worktree.scratch_index() as env:
        worktree.git("read-tree", tree, env=env)
        names = worktree.names("ls-files", "-z", env=env)
        wanted = "".join(f"{name}\0" for name in names if os.path.basename(name).lower() != left_out.lower())
        worktree.git("checkout-index", f"--prefix={target}/", "-z", "--stdin", stdin=wanted, env=env)
