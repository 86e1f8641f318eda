"""What `run` and `runs` say in a terminal."""

import shlex
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from supervisor.model.amounts import Amounts, Unit
from supervisor.model.records import State, Step
from supervisor.model.results import Breach
from supervisor.parsing.amounts import show_amount, show_amounts
from supervisor.parsing.escape import one_line
from supervisor.runs.script_text import SKIP
from supervisor.wording.counts import counted
from supervisor.wording.results.findings import controlled_text

STOPPING = "The run has used all that its budget allows. Stopping it, as --hard-limit asks."
OFF_SPEC = "The run's config breaks a Controlled line. Stopping it."
STOPPED_OFF_SPEC = "stopped for breaking a Controlled line"
CALLS_SBATCH = (
    "The command submits a job of its own, which would go uncounted. Nothing was launched. "
    "Write `--slurm -- job.sh` instead, and give sbatch's options to --sbatch."
)
JOB_CALLS_SBATCH = (
    "The job submits a job of its own, which would go uncounted. Nothing was launched. Launch each job with --slurm, "
    "as with `--sbatch='--dependency afterany:4711'`, or let the job go on with `scontrol requeue $SLURM_JOB_ID`."
)
DETACHES = (
    "The command detaches a container, whose time would go uncounted. Nothing was launched. "
    "Leave out -d, or follow it with `docker wait`."
)
SUBMITIT_UNKNOWN = (
    "Hydra's config may ask Slurm for GPUs, so the command cannot run with --gpus 0. "
    "State the count, or add hydra.launcher.gpus_per_node=0."
)
CHOOSES_GPUS = "The command chooses GPUs for itself, so it cannot run with --gpus 0."
TAKEN = "Another launcher has taken that run."
CROWDED = "That run does not fit beside the other reservations. It waits for room."


def _used(step: Step) -> str:
    seconds = 0 if step.start is None or step.end is None else step.end - step.start
    hours = (step.gpus or 0) * seconds / 3600 if step.gpu_hours is None else step.gpu_hours
    return show_amounts(Amounts(hours or None, seconds))


def _gpus(step: Step) -> str:
    return f"{step.gpus:g} GPU{'' if step.gpus == 1 else 's'}" if step.gpus else "no GPU"


def asks_slurm_for_more(stated: float, asked: int) -> str:
    return f"The command asks Slurm for GPUs, so it cannot run with --gpus {stated:g}. Give --gpus {asked} or more."


def gpus_unknown(number: int) -> str:
    return (
        f"#{number} has a GPU budget, but neither Slurm, CUDA_VISIBLE_DEVICES nor nvidia-smi says how many GPUs "
        "this run has. State it with --gpus, which may be 0."
    )


def in_a_script(path: Path, refusal: str) -> str:
    return (
        f"{refusal} The cause is in the script `{one_line(str(path))}`. "
        f"If that command will not run, or takes no GPU, end its line with `{SKIP}`."
    )


def estimated(seconds: float | None) -> str:
    if seconds:
        return f"Estimated from earlier runs: {show_amount(Unit.SECONDS, seconds)}."
    return "With no --estimate and no earlier run, it reserves a little now and more as it goes."


def started(number: int, step: Step, directory: Path) -> str:
    return f"Started {step.id} on #{number}: {_gpus(step)}, {show_amounts(step.estimate)} reserved. RUN_DIR={directory}"


def submitted(number: int, step: Step, job: str, directory: Path) -> str:
    return (
        f"Submitted {step.id} on #{number} as job {job.removeprefix('slurm:')}: {show_amounts(step.estimate)} "
        f"reserved until `supervisor runs sync` finds that it has ended. RUN_DIR={directory}"
    )


def waiting_for(processes: Sequence[str]) -> str:
    listed = one_line(", ".join(processes[:5])) + ", …" * (len(processes) > 5)
    return f"The command has returned, but the run goes on while these do: {listed}. Ctrl-C stops them."


def sees_more(gpus: float) -> str:
    return f"The run has chosen GPUs for itself. It sees {gpus:g}, and is charged for that many from its start."


def extended(step: Step) -> str:
    return f"The run has outlasted its estimate, and has now reserved {show_amounts(step.estimate)}."


def could_not_extend(why: str) -> str:
    return f"The run has outlasted its estimate, and goes on. More could not be reserved yet: {why}"


def past_the_limit(number: int) -> str:
    return f"The run has outlasted its estimate and no more fits the budget. It goes on, and #{number} is at gate 03."


def ended(number: int, step: Step, jobs: Sequence[Step] = ()) -> str:
    """`jobs` are the other jobs of a multirun, among which its GPU hours were shared."""
    outcome = "was cancelled" if step.state is State.CANCELLED else step.state.value
    code = f" with exit code {step.exit_code}" if step.state is State.FAILED and step.exit_code else ""
    shared, whole = (f" as {counted(len(jobs) + 1, 'run')}", replace(step, gpu_hours=None)) if jobs else ("", step)
    return f"{step.id} {outcome}{code}. Recorded on #{number}{shared}: {_used(whole)}."


def broke(breach: Breach) -> str:
    line = one_line(controlled_text(breach.key, breach.wanted))
    return f"This run broke the Controlled line `{line}`: it had {one_line(breach.got)}. A person will be asked."


def too_many_values(lost: int) -> str:
    return f"The record has no room for {counted(lost, 'value')}. Those that the study or Report names were kept first."


def not_sent(step: Step, path: Path | None, why: str) -> str:
    if path is None:
        return (
            f"{step.id} could be neither sent nor saved: {why} It ran for {_used(step)}: use `supervisor runs settle`."
        )
    return f"The record of {step.id} waits in {path}, and `supervisor runs sync` or the next run sends it. {why}"


def sent_late(number: int, step: Step) -> str:
    if step.state is State.STALE:
        return f"{step.id} on #{number} has lost its launcher, and is marked stale. It still counts."
    return f"Sent the record of {step.id} to #{number}, which had waited on disk."


def unreadable_entry(path: Path) -> str:
    return f"{path} cannot be read. Finish its run with `supervisor runs settle`, and remove the file."


def _settle(number: int, step: Step) -> str:
    return f"`supervisor runs settle --issue {number} {step.id} --elapsed TIME`"


def sbatch_silent(number: int, step: Step) -> str:
    return f"sbatch gave no answer, so the job may be queued. Check squeue, and then run {_settle(number, step)}."


def submitted_elsewhere(number: int, step: Step) -> str:
    return (
        f"{step.id} on #{number} was submitted from {one_line(step.host)}, and its RUN_DIR is not here. Sync it there."
    )


def job_unknown(number: int, step: Step) -> str:
    return f"Slurm does not know the job of {step.id}, which stays reserved. If it is gone: {_settle(number, step)}."


def use_unknown(why: str) -> str:
    return f"{why.rstrip('.')}. What was used there since the last sync is unknown; what is recorded still counts."


def not_supervised(source: str, number: int, runs: int) -> str:
    tagged = f"{counted(runs, 'run')} tagged for #{number}"
    return f"{source} has {tagged}, which is not a supervised issue. They count nowhere."


def gpus_not_given(source: str, number: int, runs: int, remedy: str) -> str:
    missing = f"{source} gives no GPU count for {counted(runs, 'run')} of #{number}"
    return f"{missing}, so nothing starts under its GPU budget. {remedy}"


def waits_for_source(number: int, why: str) -> str:
    return (
        f"Nothing was started on #{number}, because what is left of its budget is unknown. {why} "
        "Launch again once `supervisor runs sync` succeeds on this machine."
    )


def progress(at: int, total: int, line: str, devices: Sequence[str]) -> str:
    return f"[{at}/{total}] {one_line(line)}" + (f" (on GPU {','.join(devices)})" if devices else "")


def lane_ended(at: int, total: int, code: int, ended: int, failed: int, under_way: int) -> str:
    how = f"ended with exit code {code}" if code else "succeeded"
    return f"[{at}/{total}] {how}. So far {ended - failed} succeeded and {failed} failed, with {under_way} under way."


def draining(why: str, under_way: int) -> str:
    return f"No more runs start. Waiting for the {counted(under_way, 'run')} under way. {why}"


def no_arms(number: int) -> str:
    return f"A Runs line of #{number} has `{{arm}}`, but the issue is not under a study that has Arms."


def closed_with_runs(number: int, left: int) -> str:
    return f"#{number} is closed with {counted(left, 'run')} left. Reopen it to launch what is left."


QUOTE_FOR_HYDRA = (
    "Hydra takes `,` and `=` for its own syntax. If one is part of a value, keep a pair of quotes around that value: "
    """key="'{key}'" in Runs, or key="'a,b'" in Arms."""
)


def held_up(number: int) -> str:
    return f"Other launchers' reservations keep filling the budget of #{number}. A dead one's lapses in ten minutes."


def all_done(number: int, launched: int, failed: int, left: int, under_way: int) -> str:
    done = (
        f"Launched {counted(launched, 'run')}{f', of which {failed} failed' if failed else ''}."
        if launched
        else "Nothing to launch."
    )
    if not left:
        return f"{done} All the Runs of #{number} have succeeded."
    done += f" {counted(under_way, 'run')} still under way." if under_way else ""
    return done + (f" Run this again to retry {counted(left - under_way, 'run')}." if left > under_way else "")


def total_text(runs: int, hours: float, unknown: int) -> str:
    more = f", and an unknown amount for {counted(unknown, 'run')}" if unknown else ""
    return f"{counted(runs, 'run')}: {show_amount(Unit.GPU_HOURS, hours)}{more}."


def no_gpu_count(unknown: int) -> str:
    runs = counted(unknown, "run")
    return f"No GPU count for {runs}, which stops all launches under a GPU budget. State it with --gpus."


def runaways(ids: Sequence[str]) -> str:
    listed = ", ".join(ids[:5]) + ", …" * (len(ids) > 5)
    return (
        f"Shown as running long past the time limit, and counted as that limit: {counted(len(ids), 'job')} ({listed})."
    )


def recorded(issues: Sequence[int]) -> str:
    """`issues` has one number for each run that was new or had changed."""
    parts = [f"{counted(runs, 'run')} on #{number}" for number, runs in Counter(issues).items()]
    return f"Recorded {', '.join(parts)}." if parts else "Nothing new to record."


def launched_already(runs: int) -> str:
    return f"Left out {counted(runs, 'run')} that `supervisor run` has recorded already."


def may_be_under_way(runs: int) -> str:
    return (
        f"Left out {counted(runs, 'run')} that may belong to a launch with no recorded end, whose hours count already. "
        "Import the file again once that launch has ended. For a Slurm job, run `supervisor runs sync` first."
    )


def _if_counted_twice(number: int, job: Step) -> str:
    return (
        f'`supervisor runs exclude {shlex.quote(job.id)} --issue {number} --reason "counted twice"` takes the job '
        "out of the results. Its hours stay counted, so an approver has to raise the limit by as much with `continue`."
    )


def may_count_twice(number: int, job: Step, row: Step) -> str:
    return (
        f"{job.id} and {row.id} ran at the same time, and others may have. If they are one run, #{number} counts it "
        f"twice. {_if_counted_twice(number, job)} To have later runs matched with their jobs, log SLURM_JOB_ID as "
        "slurm_job_id: a setting in W&B, or a tag in MLflow."
    )


def not_in_their_jobs(number: int, pairs: Sequence[tuple[Step, Step]]) -> str:
    """Each pair is a job, and a run that names it."""
    listed = ", ".join(f"{one_line(run.name or run.id, 60)} in {job.id}" for job, run in pairs[:5])
    return (
        f"Counted on top of the job that slurm_job_id names: {counted(len(pairs), 'run')} "
        f"({listed}{', …' * (len(pairs) > 5)}). A run is matched only if it began and ended within the job's times, "
        "and the job had enough GPUs for all its runs at once. Of a resumed run, only the part that is shown to lie "
        "in the job is matched, so list all its jobs, as in 4711,4712. The id may be from an earlier job, or sacct's "
        "times may be in another zone: import with TZ set to the cluster's. If the job is still running, import it "
        f"again once it has ended. Otherwise, if the run was in it, {_if_counted_twice(number, pairs[0][0])}"
    )


def no_longer_recorded(hours: float) -> str:
    return f"That includes {show_amount(Unit.GPU_HOURS, hours)} from records that were since deleted or detached."


def run_table(runs: Sequence[tuple[Step, float | None]]) -> str:
    """Each step with its GPU hours."""
    rows = [("Run", "State", "Started", "GPUs", "GPU hours", "Name")]
    for step, hours in runs:
        start = "" if step.start is None else f"{datetime.fromtimestamp(min(step.start, 1e11)):%Y-%m-%d %H:%M}"
        state = "queued" if step.state is State.RUNNING and step.start is None else step.state.value
        gpus, used = "?" if step.gpus is None else f"{step.gpus:g}", "unknown" if hours is None else f"{hours:,.2f}"
        state += " (pilot)" if step.pilot else ""
        rows.append((one_line(step.id), state, start, gpus, used, one_line(step.name, 60)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        [
            cell.rjust(width) if at in (3, 4) else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    )
    return "\n".join("  ".join(cells).rstrip() for cells in aligned)
