"""What the `policy`, `sessions` and `hook install` commands say."""

import textwrap
from collections.abc import Sequence
from typing import Any

import msgspec

from supervisor.model.amounts import Amounts
from supervisor.model.policy import AgentSession, Policy, PolicyStatus
from supervisor.parsing.escape import plain
from supervisor.turn_end.messages import CONFIG, how_to_ack, some, stage_name
from supervisor.wording.durations import seconds

# Without these, git's attributes and settings could keep text from the person who looks.
PLAIN_DIFF = "git --no-replace-objects diff --text --no-textconv --no-ext-diff --ignore-submodules=none"
ACK_NEEDS_ISSUE = (
    f"{CONFIG} says `ack: issue`, so a commit waits for an approver's reply on an issue. "
    "Attach the policy with --issue N, and without --no-ack."
)
NO_POLICIES = "No policies yet. Start one with `supervisor policy attach -- COMMAND`."
NO_SESSIONS = "No agent session has been seen here. Run `supervisor hook install HOST`, then start the agent."
NO_HOOK = "No host's hook is installed here, so nothing will call this policy. Run `supervisor hook install HOST`."
NOT_PRE_PUSH = "Standard input is not what git gives a pre-push hook. Run `supervisor hook install git`, then push."


def installed(path: str, changed: bool) -> str:
    return f"Added the hook to {path}." if changed else f"The hook is already in {path}."


def hooks_are_off(title: str) -> str:
    return f"Hooks are switched off in the settings of {title}, so it will not run. Switch them on."


def cannot_edit(path: str, why: str) -> str:
    return f"{path} was left as it is, because {why}. Fix that, and run this again."


def has_comments(path: str, entries: str) -> str:
    return f"{path} has comments, which rewriting it would lose. Remove them, or add this to it yourself:\n{entries}"


def foreign_pre_push(path: str) -> str:
    return f"{path} is not a shell script, so it was left as it is. Have it pass its input to `supervisor hook git`."


def covered(policy: Policy) -> str:
    return some(policy.sessions) if policy.sessions else "the working tree"


def attached(policy: Policy) -> str:
    who = {0: "any agent in this working tree ends its turn", 1: f"session {covered(policy)} ends its turn"}
    when = who.get(len(policy.sessions), f"sessions {covered(policy)} have all ended their turn")
    return f"When {when}: {', then '.join(f'`{stage_name(stage)}`' for stage in policy.steps)}."


def already_ended(session: str) -> str:
    return f"Session {session} has ended, so this policy waits until it is resumed."


def host_is_hasty(title: str, allowed: float, needed: float) -> str:
    return (
        f"{title} gives the hook {seconds(allowed)}, and these steps may take {seconds(needed)}. "
        "They will be cut short unless you raise the hook's timeout in its settings."
    )


def holds_nothing(policy: Policy) -> str:
    state = f"has already committed {policy.commit[:7]}" if policy.commit else f"is {policy.status}"
    return f"Policy {policy.id} {state}, so it holds no commit."


def acked(policy: Policy) -> str:
    return (
        f"Committed {policy.commit}."
        if policy.commit
        else "Rejected. Nothing was committed, and the files are as they were."
    )


def put_aside(id: str) -> str:
    return f"Policy {id} could not be read, and was put aside."


def timed_out(policy: Policy) -> str:
    return f"Timed out: policy {policy.id} is still {policy.status}."


def push_is_held(policy: Policy) -> str:
    return f"It changes files whose commit waits for an ack: see `supervisor policy status {policy.id}`."


def push_fails(sha: str, feedback: str, apart: bool) -> str:
    where = ", checked out on its own since the working tree differs" if apart else ""
    return f"Commit {sha[:7]}{where}: {feedback}"


def blocked_counts(policy: Policy) -> str:
    return f"Policy {policy.id} is blocked, so its checks count for a day, or until another policy is attached."


def push_refused(reasons: Sequence[str]) -> str:
    return "\n\n".join(["The supervisor refused this push.", *reasons])


def policy_data(policy: Policy) -> dict[str, Any]:
    """What `--json` prints. `verdict`, `summary`, `exit_code`, `output` and `log` are of the last stage that ran."""
    last = policy.last
    return {
        "id": policy.id,
        "status": policy.status.value,
        "sessions": list(policy.sessions),
        "worktree": policy.worktree,
        "standing": policy.standing,
        "issue": policy.issue,
        "steps": msgspec.to_builtins(policy.steps),
        "retries": policy.retries,
        "max_retries": policy.max_retries,
        "verdict": last and last.verdict.value,
        "summary": last and last.summary,
        "exit_code": last and last.code,
        "output": last and last.output,
        "log": (last and last.log) or None,
        "findings": msgspec.to_builtins([finding for result in policy.results for finding in result.findings]),
        "warnings": list(policy.warnings),
        "held": policy.held and {"tree": policy.held.tree, "files": list(policy.held.files)},
        "commit_sha": policy.commit or None,
        "error": policy.error or None,
        "tokens": policy.tokens if policy.issue else None,
        "dollars": policy.dollars,
        "created": policy.created,
        "updated": policy.updated,
    }


def policy_status(policy: Policy) -> str:
    last = policy.last
    held = policy.held if policy.status is PolicyStatus.AWAITING_ACK else None
    waiting = [session for session in policy.sessions if session not in policy.idle]
    rows = {
        "Covers": covered(policy) + (f" in {policy.worktree}" if policy.sessions else f" {policy.worktree}"),
        "Waits for": some(waiting) if len(policy.sessions) > 1 and not policy.status.finished else "",
        "Issue": f"#{policy.issue}, {policy.tokens:,} tokens recorded" if policy.issue else "",
        "Steps": "\n".join(map(stage_name, policy.steps)),
        "Retries": f"{policy.retries} of {policy.max_retries}",
        "Verdict": f"{last.verdict}: {last.summary}" if last else "",
        "Output": last.output if last and not policy.held else "",
        "Log": last.log if last else "",
        "Warnings": "\n".join(policy.warnings),
        "Commit": policy.commit,
        "Error": policy.error if not last or policy.error != last.summary else "",
        "Review": f"{PLAIN_DIFF} {held.parent[:12] or policy.base[:12]} {held.tree[:12]}" if held else "",
        "Next": how_to_ack(policy) if held else "",
    }
    lines = [f"  {name:<10}{textwrap.indent(text, ' ' * 12)[12:]}" for name, text in rows.items() if text]
    return plain("\n".join([f"Policy {policy.id} is {policy.status}.", *lines]))


def policy_table(policies: Sequence[Policy], now: float) -> str:
    rows = [
        (
            policy.id,
            policy.status.value,
            f"{policy.retries}/{policy.max_retries}",
            _ago(now - policy.updated),
            covered(policy),
            ("turn_end: " if policy.standing else "") + "; ".join(map(stage_name, policy.steps))[:60],
        )
        for policy in policies
    ]
    return _table(("ID", "STATUS", "RETRIES", "UPDATED", "COVERS", "STEPS"), rows)


def session_data(session: AgentSession, used: Amounts, policies: Sequence[Policy]) -> dict[str, Any]:
    return {
        "id": session.id,
        "host": session.host,
        "state": "ended" if session.ended else "working" if session.working else "idle",
        "worktree": session.worktree,
        "turns": session.turns,
        "tokens": None if used.tokens is None else int(used.tokens),
        "policies": [policy.id for policy in policies],
        "first_seen": session.first_seen,
        "last_seen": session.last_seen,
    }


def session_table(sessions: Sequence[dict[str, Any]], now: float) -> str:
    rows = [
        (
            *(one["id"], one["host"], one["state"], str(one["turns"])),
            "unknown" if one["tokens"] is None else f"{one['tokens']:,}",
            *(_ago(now - one["last_seen"]), " ".join(one["policies"]) or "-", one["worktree"]),
        )
        for one in sessions
    ]
    return _table(("ID", "HOST", "STATE", "TURNS", "TOKENS", "SEEN", "POLICIES", "WORKING TREE"), rows)


def _ago(elapsed: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if elapsed >= size:
            return f"{int(elapsed // size)} {unit} ago"
    return "just now"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Nothing wraps or is cut, since ids are there to be copied."""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    return plain("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (head, *rows)))
