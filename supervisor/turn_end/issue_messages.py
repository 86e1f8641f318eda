"""What a policy says on and about its issue."""

from collections.abc import Sequence

from supervisor.model.policy import CommitStage, Policy
from supervisor.model.reasons import Reason
from supervisor.turn_end.messages import some, stage_name
from supervisor.wording.escape import block, code, inline
from supervisor.wording.reasons import spoken

DIFF_SHOWN = 30_000
TOO_SLOW = "GitHub did not answer within the hook's time."
TURN_NOT_THERE = "The last turn is not recorded there yet."


def tokens_unknown(host: str) -> str:
    return f"{host} left no token counts to read, so this turn is recorded with its time alone."


def not_recorded(why: str) -> str:
    return f"A turn is not on its issue yet, and will be sent with the next turn or `supervisor policy status`: {why}"


def unreadable_turn(path: str) -> str:
    return f"{path} holds a turn that this release cannot read. Upgrade gh-supervisor, or delete the file."


def _not_sent_back(policy: Policy) -> str:
    return f"{policy.results[-1].summary} The agent was not sent back"


def stopped(policy: Policy, reasons: Sequence[Reason]) -> str:
    return f"{_not_sent_back(policy)}. {' '.join(map(spoken, reasons))}"


def budget_unknown(policy: Policy, why: str) -> str:
    return f"{_not_sent_back(policy)}, because what is left of the budget of #{policy.issue} is unknown. {why}"


def cannot_tell(number: int) -> str:
    return f"#{number} could not be read in full, so no ack there counts yet. Try again."


def needs_ack(policy: Policy) -> str:
    return (
        f"Not committed: only an approver's reply `ack` under this commit on #{policy.issue} releases it. "
        "Run this again once the supervisor has answered that reply with a Decision."
    )


def held_commit(policy: Policy, diff: str) -> str:
    commit = policy.steps[-1]
    assert policy.held and isinstance(commit, CommitStage)
    part = "" if len(diff) <= DIFF_SHOWN else " (its middle is left out)"
    parts = [
        f"A commit has passed its gate and is held: {code(commit.message)}. An approver's reply `ack` releases it.",
        "\n".join(
            [
                f"- Passed: {', '.join(code(stage_name(stage)) for stage in policy.steps[:-1])}",
                f"- Files: {some([code(name) for name in policy.held.files], 50)}",
                f"- Tree `{policy.held.tree[:12]}`, on {code(policy.held.branch.removeprefix('refs/heads/'))}",
                *(f"- **Look:** {inline(warning, 1000)}" for warning in policy.warnings),
            ]
        ),
        f"<details><summary>The diff{part}</summary>",
        block(diff, "diff", DIFF_SHOWN),
        "</details>",
    ]
    return "\n\n".join(parts)
