"""The turn in which an agent reads a failed run's log. The loop, and not the agent, acts on what it advises."""

from collections.abc import Sequence
from pathlib import Path

from supervisor.github import issues, writer
from supervisor.model.errors import GitHubError, Unreadable
from supervisor.model.forms import Kind
from supervisor.model.policy import Result, StageVerdict
from supervisor.model.records import Step
from supervisor.model.remedies import Advice
from supervisor.model.work import Prompt, Situation, TurnKind
from supervisor.parsing.remedies import parse_advice
from supervisor.rules.unattended.adapting import adapt, likeness
from supervisor.rules.unattended.standing import Failed
from supervisor.runs import journal, run_folder
from supervisor.runs.jobs import tail_of
from supervisor.work import prompts as loop_prompts
from supervisor.work.jobs import Jobs
from supervisor.work.study import messages as say
from supervisor.work.study import prompts


class Mender(Jobs):
    def mend(self, found: Situation, alike: Sequence[Failed], ran_in: Path, is_tip: bool) -> Advice | None:
        """Returns the advice that was taken, if any. `alike` are failures that differ only in their seed."""
        failed, study = alike[0], found.task.study
        # The agent is shown its own copy of the code, so that a traceback does not lead it to the one that runs.
        log = _log_of(failed.step).replace(f"{ran_in}/", "")
        heard = [prompts.spec(study), prompts.failure(failed, log), "" if is_tip else prompts.NEWER_CODE]
        self.branch.reset(failed.step.commit)
        with self._turn(found, TurnKind.MEND) as turn:
            prompt = Prompt(prompts.MEND, prompts.TIMEOUT)
            try:
                result, _ = self._prompt_agent(found, turn, TurnKind.MEND, prompt, [*heard, *self._feedback(found)])
            finally:
                self.branch.reset(failed.step.commit)
            if result is None:
                return None
            try:
                advice = parse_advice(result.output)
                settings = " ".join(advice.settings)
                if self.screen.is_on and (masked := self.screen.masking().masked(settings)) != settings:
                    self._fail(turn, Result(StageVerdict.FAIL, prompts.ADVICE_REFUSED, loop_prompts.masked(masked)))
                    return None
                if advice.bug and advice.bug not in self._open(Kind.CODE):
                    raise Unreadable(prompts.no_task(advice.bug))
                if advice.settings and adapt(study, failed.command, advice.settings) == failed.command:
                    raise Unreadable(prompts.SAME_COMMAND)
            except Unreadable as error:
                self._fail(turn, Result(StageVerdict.FAIL, str(error)))
                return None
            if not advice.bug:
                body = say.remedy_comment(
                    study, likeness(failed.line), advice, alike, self.screen.to_post(result.output)
                )
                writer.post_comment(self.session.github, found.number, body)
            self.failure = ""
            turn.succeeded()
        return advice

    def _open(self, kind: Kind) -> dict[int, issues.ListedIssue]:
        return {each.number: each for each in issues.issues_labelled(self.session.github, kind, state="open")}

    def wait_for_fix(self, number: int, task: int) -> None:
        """As a dependency, the fix starts the runs again when it is merged. Where GitHub has none, the answer does."""
        github = self.session.github
        try:
            runs, fix = self._open(Kind.RUN).get(number), self._open(Kind.CODE).get(task)
            if runs and fix and fix.id not in issues.blocker_ids(github, number):
                issues.add_blocker(github, runs, fix)
        except GitHubError as error:
            self.tell(say.no_dependency(task, str(error)))


def _log_of(step: Step) -> str:
    """Of a job with several tasks or attempts, the log that has the run's error, or else the last."""
    folder = journal.run_dir(step.id)
    logs = [tail_of(path) for path in (*sorted(folder.glob("slurm-*.out")), folder / run_folder.LOG)]
    return max(reversed(logs), key=lambda log: (step.error in log, bool(log)))
