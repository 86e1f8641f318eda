"""Runs an agent CLI or a command headless, as an agent or as a judge, and meters it."""

import os

from msgspec import Struct
from msgspec.structs import replace

from supervisor.agents.loose_json import objects_in
from supervisor.agents.meter import Meter
from supervisor.agents.prices import NOTHING_USED, Bill, has_price, load_prices
from supervisor.agents.protocol import Agent, AgentReply, Headless, Launch
from supervisor.agents.registry import HEADLESS
from supervisor.agents.usage import ServiceFault
from supervisor.model.amounts import Amounts
from supervisor.system import process
from supervisor.turn_end.workplace import Workplace

CANNOT_RUN = (126, 127)  # a shell's exit codes


class HeadlessRun(Struct, frozen=True):
    """`cli` is the CLI that was run, or whose JSON a command passed on. `is_cut`: its allowance ended it."""

    done: process.Finished = process.Finished(None)
    cli: Headless | None = None
    reply: AgentReply = AgentReply()
    bill: Bill = Bill(NOTHING_USED)
    fault: ServiceFault | None = None
    is_cut: bool = False


def run_headless(
    cli: Agent | None, model: str, launch: Launch, prompt: str, place: Workplace, timeout: float, log: str
) -> HeadlessRun:
    """`launch` has its whole environment and its folder. With no `cli` it is a command, which may wrap any."""
    allowance, own_cap, session = place.allowance, None, launch.session
    left = allowance.left if allowance else Amounts()
    if any(amount <= 0 for amount in left.stated().values()):
        return HeadlessRun(is_cut=True)
    if left.dollars is not None:
        load_prices()
        if cli and cli.reports_cost:
            launch, own_cap = replace(launch, argv=(*launch.argv, *cli.cost_cap(left.dollars))), left.dollars
        elif model and not has_price(model, place.prices):
            return HeadlessRun(bill=Bill(NOTHING_USED, (model,)), is_cut=True)
    clis = (cli,) if cli else HEADLESS
    withheld = {name for each in clis for name in each.harmful_variables}
    launch = replace(launch, env={name: value for name, value in launch.env.items() if name not in withheld})
    # A confined CLI keeps its transcripts under the HOME of the enclosed launch, until the block ends.
    with place.enclose(launch) as launch:
        meter = Meter(clis, launch.env, place.prices, model, allowance, own_cap)
        if cli:
            meter.follow(cli, session)
        done = process.run(
            launch.argv,
            cwd=launch.cwd,
            env=launch.env,
            stdin=prompt,
            timeout=timeout,
            log=log,
            split=True,
            keep=8 << 20,
            stop=place.stop,
            watch=meter.watch,
        )
        printed = objects_in(done.output)
        bill = meter.close(printed)
        events = [*objects_in(done.errors), *printed]
        faults = {each: fault for each in clis if (fault := each.fault_in(events, meter.last_events(each)))}
    speaker = cli or next((each for each in clis if each in faults or each.read_reply(done.output).used), None)
    reply = speaker.read_reply(done.output) if speaker else AgentReply(done.output)
    fault = faults.get(speaker) if speaker and (reply.error or not done.ok) else None
    if done.cannot_start or done.code in (*CANNOT_RUN, os.EX_TEMPFAIL):
        fault = fault or ServiceFault(passes=done.code == os.EX_TEMPFAIL)
    if not bill.used:
        bill = Bill(reply.used or (NOTHING_USED if fault else Amounts()))
    if allowance:
        allowance.spent += bill.used
    # A CLI whose cap has stopped a subagent in the background still reports success.
    is_capped = own_cap is not None and (reply.is_capped or (reply.used.dollars or 0) >= own_cap)
    is_cut = (meter.has_stopped and done.timed_out) or is_capped
    return HeadlessRun(done, speaker, reply, bill, None if is_cut else fault, is_cut)
