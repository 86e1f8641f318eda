"""Runs stages as the engine asks for them. The hooks and the work loop both drive a gate from here."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.errors import SupervisorError
from supervisor.model.policy import CommitStage, Judge, Policy, Result, Shell, Stage, StageVerdict
from supervisor.turn_end import engine
from supervisor.turn_end import messages as say
from supervisor.turn_end.commit import commit_held, hold
from supervisor.turn_end.shell import run_shell
from supervisor.turn_end.workplace import Workplace


class Gate(Struct, frozen=True):
    """One pass over a list of stages. It ended with the last of its results."""

    results: tuple[Result, ...]
    commit: str = ""

    @property
    def verdict(self) -> StageVerdict:
        return self.results[-1].verdict

    @property
    def feedback(self) -> str:
        return say.feedback(self.results[-1])


def run_stages(stages: Iterable[Stage], place: Workplace) -> Gate:
    """Run stages until one does not pass, for a caller that counts its own retries."""
    policy = run_gate(engine.advance(Policy(steps=engine.in_order(stages)), engine.TurnEnded("")), place)
    results = policy.results or (Result(StageVerdict.ERROR, policy.error),)
    if policy.held and isinstance(stage := policy.steps[-1], CommitStage) and not stage.ack:
        try:
            return Gate(results, commit_held(stage, policy.held, place.worktree))
        except SupervisorError as error:
            return Gate((*results, Result(StageVerdict.ERROR, str(error))))
    return Gate(results)


def run_gate(policy: Policy, place: Workplace) -> Policy:
    """Advance a policy that is gating until it no longer is."""
    checked = ""
    while stage := engine.next_stage(policy):
        after_checks = not all(map(_fixes, policy.steps[: policy.position]))
        try:
            # What the checks are about to see is what may be committed.
            if isinstance(policy.steps[-1], CommitStage) and not after_checks:
                checked = place.worktree.snapshot()
            result = _run_stage(stage, place, checked, after_checks)
        except (SupervisorError, OSError) as error:
            result = Result(StageVerdict.ERROR, str(error))
        policy = engine.advance(policy, result)
    return policy


def _run_stage(stage: Stage, place: Workplace, checked: str, after_checks: bool) -> Result:
    match stage:
        case Shell(fix=True) if after_checks:
            before = place.worktree.snapshot()
            result = run_shell(stage, place)
            return replace(result, stale=result.verdict is StageVerdict.PASS and place.worktree.snapshot() != before)
        case Shell():
            return run_shell(stage, place)
        case Judge():
            from supervisor.turn_end.judge import run_judge  # loads a Markdown parser, which most hooks do not need

            return run_judge(stage, place).result
        case CommitStage():
            return hold(stage, place, checked)


def _fixes(stage: Stage) -> bool:
    return isinstance(stage, Shell) and stage.fix
