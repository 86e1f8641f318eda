"""What turn-end gates tell agents and people."""

import re
import shlex
from collections.abc import Sequence

from supervisor.model.policy import CommitStage, CommittedRules, Judge, Policy, PolicyStatus, Result, Shell, Stage
from supervisor.wording.durations import seconds

CONFIG = ".github/supervisor.yml"
NO_STAGES = "There is no step to run, so nothing has passed."
NOBODY_LEFT = "The gate failed, and no session is left to fix it."
GATE_DIED = "The gate died before it gave a verdict: its hook was killed, by the host's timeout or an interrupt."
NO_TIME = "The host's hook timeout left no time to run this step. Raise it, or run `supervisor hook install` again."
CONVERTED = "Git converts the files below as it stores them. This is their change as a working tree has it."
NOTHING_CHANGED = "The turn changed no file, so no step was run."
EARLIER_CHANGES_UNPASSED = f"{NOTHING_CHANGED} The changes of earlier turns have not passed."
NOTHING_TO_REVIEW = "Nothing changed, so there was nothing to review."
NOTHING_TO_COMMIT = "Nothing to commit: these paths are as they are in HEAD."
JUDGE_WROTE = "Files changed while the judge was reviewing, so its verdict does not count."
MERGING = "A merge, cherry-pick or revert is under way. Finish it first: a held commit has one parent."
NO_EVENT = "its standard input is not a JSON object. It is meant to be called by the agent's host."
REJECTED = "The held commit was rejected."
NUDGE = "You are not done: a turn-end gate failed. Fix the cause, then end your turn, and it will run again."


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def stage_name(stage: Stage) -> str:
    match stage:
        case Shell():
            line = " ".join(shlex.join(stage.argv).split())
            return line if len(line) <= 200 else line[:199] + "…"
        case Judge():
            return f"judge {shlex.join(stage.command) or stage.adapter} {stage.model}".strip()
        case CommitStage():
            return f"commit {shlex.join(stage.paths)}"


def exited(stage: Shell, code: int) -> str:
    how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}" if code else "passed"
    return f"`{stage_name(stage)}` {how}."


def timed_out(stage: Stage, limit: float, cut_short: bool) -> str:
    why = ", which is all that the host's hook timeout allows" if cut_short else ""
    return f"`{stage_name(stage)}` timed out after {seconds(limit)}{why}."


def cannot_start(stage: Stage, why: str) -> str:
    return f"`{stage_name(stage)}` could not start: {why}."


def not_allowed(argv: Sequence[str], fix: str = "") -> str:
    quoted = " Its quotes make it one word, and no shell reads it." * (len(argv) == 1 and " " in argv[0])
    return f"The command `{stage_name(Shell(tuple(argv)))}` is not allowed.{quoted} {fix}".strip()


def judged(stage: Judge, passes: bool, summary: str) -> str:
    return f"`{stage_name(stage)}` {'passed' if passes else 'failed'} the work{': ' + summary if summary else '.'}"


def no_verdict(stage: Judge, why: str) -> str:
    return f"`{stage_name(stage)}` gave no verdict: {why.rstrip('.')}."


def diff_too_long(limit: int) -> str:
    return (
        f"the diff is over {limit // 1000} kB, and this judge cannot open files. Use a CLI adapter, or split the work"
    )


def unsettled(files: Sequence[str]) -> str:
    return f"Files to be committed keep changing while the gate runs: {some(files)}. Ignore them in git, or stop that."


def too_big(files: Sequence[str]) -> str:
    return f"Large untracked files lie in the commit's paths: {some(files)}. Ignore them in git, or `git add` them."


def overlooked(files: Sequence[str]) -> str:
    return (
        f"Git is told to overlook your edits to {some(files)}, so the commit would not be what passed. Leave them out "
        "of --commit-path, or run `git update-index` on them with `--no-assume-unchanged`, then `--no-skip-worktree`."
    )


def no_such_paths(paths: Sequence[str]) -> str:
    return f"No file that git would commit matches {some(paths)}. Check --commit-path and .gitignore."


def holding(files: Sequence[str]) -> str:
    return f"Passed, with a commit of {some(files)}."


def left_out(files: Sequence[str]) -> str:
    return f"The gate passed with changes that the commit leaves out: {some(files)}."


def changed_since(files: Sequence[str]) -> str:
    return (
        f"Not committed: {some(files)} changed after the gate passed. "
        "Undo that and ack again, or reject this commit and attach a new policy."
    )


def head_moved(branch: str, parent: str) -> str:
    where = f"{branch.removeprefix('refs/heads/')} at {parent[:7] or 'no commit'}"
    return f"Not committed: HEAD changed after the gate passed on {where}. Go back there, or reject this commit."


def out_of_retries(retries: int, result: Result) -> str:
    return f"{result.summary} Still failing after {retries} {'retry' if retries == 1 else 'retries'}."


def session_ended(session: str) -> str:
    return f"Session {session} ended before its turn was checked."


def feedback(result: Result) -> str:
    return "\n\n".join(filter(None, [result.summary, result.output, result.log and f"Full log: {result.log}"]))


def nudge(policy: Policy) -> str:
    """What sends the agent back. A custom text may place the values, but cannot leave out the failure."""
    result = policy.results[-1]
    values = {
        "code": "none" if result.code is None else str(result.code),
        "command": stage_name(policy.steps[policy.position]),
        "output": result.output,
        "log": result.log,
    }
    template = policy.nudge or NUDGE
    parts = [
        re.sub(r"\{(code|command|output|log)\}", lambda match: values[match[1]], template),
        result.summary,
        "" if "{output}" in template else result.output,
        "\n".join(policy.warnings),
        f"Retry {policy.retries} of {policy.max_retries}." + (f" Full log: {result.log}" if result.log else ""),
    ]
    return "\n\n".join(filter(None, parts))


def how_to_ack(policy: Policy) -> str:
    reply = f"an approver replies `ack` on #{policy.issue}"
    if policy.ack_on_issue:
        return f"It is committed once {reply}."
    return f"Run `supervisor policy ack {policy.id} --approve` or `--reject`" + (
        f", or {reply}." if policy.issue else "."
    )


def notice(policy: Policy) -> str:
    """What the person should hear when the turn is allowed to end. A plain pass says nothing."""
    if policy.status is PolicyStatus.BLOCKED:
        line = f"Not done. Policy {policy.id} is blocked: {policy.error} See `supervisor policy status {policy.id}`."
    elif policy.status is PolicyStatus.AWAITING_ACK and policy.held:
        line = f"Policy {policy.id} passed and holds a commit of {some(policy.held.files)}. {how_to_ack(policy)}"
    elif policy.commit:
        line = f"Policy {policy.id} passed and committed {policy.commit[:7]}."
    elif policy.status is PolicyStatus.DONE and policy.warnings:
        line = f"Policy {policy.id} passed, but look at this:"
    else:
        return ""
    return "\n".join([line, *policy.warnings])


def diff_cut(files: Sequence[str]) -> str:
    return f"The middle of the diff is left out for its length. Read the changed files yourself: {some(files, 500)}."


def binary_file(path: str, was: bool, is_now: bool) -> str:
    return f"Binary file {'changed' if was and is_now else 'removed' if was else 'added'}, not shown: {path!r}"


def unreadable_blob(path: str) -> str:
    return f"Git cannot read its copy of {path}, so the change cannot be shown. Run `git fsck`."


def weakened(deleted: Sequence[str], skipped: Sequence[str], runners: Sequence[str]) -> tuple[str, ...]:
    found = {"Tests deleted": deleted, "Tests newly skipped in": skipped, "How tests are run changed in": runners}
    return tuple(f"{what}: {some(names, 8)}." for what, names in found.items() if names)


def how_to_allow(rules: CommittedRules) -> str:
    if rules.problem:
        return f"Nothing is allowed while the config is broken: {rules.problem}"
    return f"List it under `allowed_commands` in {CONFIG}, and {_how_to_land(rules.branch)}."


def not_in_force(rules: CommittedRules) -> str:
    return f"The `turn_end` steps in {CONFIG} did not run. For them to count, {_how_to_land(rules.branch)}."


def _how_to_land(branch: str) -> str:
    if branch == "refs/remotes/origin/HEAD":
        return "commit that file and push it to the default branch of origin"
    if branch.startswith("refs/remotes/"):
        return f"commit that file and push it to {branch.removeprefix('refs/remotes/')}"
    name = branch.removeprefix("refs/heads/")
    return f"commit that file to {f'the default branch ({name})' if name else 'a branch named main'}"


def broken_config(rules: CommittedRules) -> str:
    return f"The config on the default branch is broken, so its `turn_end` did not run: {rules.problem}"


def hook_failed(why: str) -> str:
    return f"The supervisor's hook failed, so nothing has passed: {why}"


def settings_held(policies: Sequence[str]) -> str:
    return f"This would change the supervisor's hook while policy {some(policies)} is running. Undo it, or cancel that."


def worktree_gone(path: str) -> str:
    return f"The working tree {path} is gone."


def cannot_compare(why: str) -> str:
    return f"Could not look for deleted or skipped tests: {why}"


def unknown_policy(id: str) -> str:
    return f"There is no policy {id} in this repository. `supervisor policy ls` lists them."


def unknown_format(path: str, version: object) -> str:
    return (
        f"{path} has format version {version}, which this release cannot read, so that policy passes nothing. "
        "Upgrade gh-supervisor, or put it aside with `supervisor policy cancel`."
    )


def damaged(path: str, why: str) -> str:
    return f"{path} is damaged ({why}), so that policy passes nothing. Put it aside with `supervisor policy cancel`."
