"""Takes one claimed task to a stop. Each pass reads GitHub and git afresh and does one thing, so any can resume."""

import contextlib
from collections.abc import Callable, Sequence

from supervisor.app import merging
from supervisor.app.claims import RENEW_SECONDS, Lease
from supervisor.app.situations import look
from supervisor.app.spending import NotAdmitted
from supervisor.github import writer
from supervisor.github.pulls import last_pull, open_pull
from supervisor.github.transport import GitHub
from supervisor.model.errors import Outage, SupervisorError
from supervisor.model.options import LoopQuestion
from supervisor.model.policy import Result, StageVerdict
from supervisor.model.reasons import Action, Reason, Why
from supervisor.model.records import State
from supervisor.model.snapshot import CheckState
from supervisor.model.work import Situation, Stop, TurnKind, branch_of
from supervisor.parsing.fingerprint import error_line
from supervisor.parsing.old_questions import loop_question
from supervisor.rules.failing_checks import about_checks, first_raised_on
from supervisor.rules.work import approved_of, is_overtaken, lacks_verdict
from supervisor.turn_end import messages as gates
from supervisor.work import messages as say
from supervisor.work import prompts, pulls, red_ci
from supervisor.work.baseline import failure_before_work, tip_to_outlast
from supervisor.work.ci_wait import CiWait
from supervisor.work.git_hooks import Rejected
from supervisor.work.inspection import track_big_lfs_files
from supervisor.work.jobs import Jobs
from supervisor.work.questions import raise_blocker

RERUNS = 2
MERGE_TRIES = 3
GATE_STATUS_SECONDS = 90.0
LAG_TRIES = 7


class Driver:
    """`reviewer` is the connection and the login that verdicts are posted with.

    With `has_other_work`, it stops where the PR waits in line, and leaves the turn to its caller.
    """

    def __init__(self, jobs: Jobs, reviewer: tuple[GitHub, str], wait: float, has_other_work: bool = False) -> None:
        self.jobs, self.branch, self.tell = jobs, jobs.branch, jobs.tell
        self.lease: Lease = jobs.lease
        self.session, self.github = jobs.session, jobs.session.github
        self.reviewer, self.wait, self.has_other_work = reviewer, wait, has_other_work
        self.found = self._look()
        # Someone must come back for it, and whoever takes a task that is put off already means to mend it.
        self._may_put_off = (has_other_work or self.found.repo.config.work.workers > 0) and not self.found.is_put_off
        self._mending = ""  # a head whose repair has begun, and is not put off any more
        self._checked: set[tuple[str, tuple[str, ...]]] = set()  # trees, each with the Acceptance that it passed
        self._restarted: set[str] = set()  # check runs
        self._refusals: dict[str, list[tuple[Reason, ...]]] = {}  # of merges, by head
        self._ci = CiWait(wait, self.tell, self.github.access.is_loopback)
        self._verdict = 0  # the comment that was posted last
        self._lags = 0

    def run(self) -> Stop:
        try:
            while (stop := self._pass()) is None:
                self.found = self._look()
        except NotAdmitted as refusal:
            self.found = self._look()
            stop = say.held_up(self.found, refusal.reasons)
        return stop

    def _look(self) -> Situation:
        self.lease.interrupted.clear()
        return look(self.session, self.lease.number, self.reviewer[1])

    def _pass(self) -> Stop | None:
        found = self.found
        if not self.lease.holds(found):
            return say.claimed(found)
        if found.holder and found.now - found.holder.seen > 2 * RENEW_SECONDS:
            self.lease.renew(self.github)
        if not found.action.needs_worker:
            return say.at_rest(found)
        if found.pull and found.update_failed and found.pull.pull.head != self._mending:
            if found.is_put_off and self._may_put_off and self.wait:
                return say.put_off(found)
            self._mending = found.pull.pull.head
        if found.action is Action.WAIT and not self.jobs.failure:
            if self.has_other_work and found.pull and found.pull.waits_in_line:
                return say.left_in_line(found)
            if not self._ci.is_absent(found):
                return self._ci.wait(found)
            # The loop's own checks are all there is, so the review goes ahead. A merge still needs CI.
            if not (self.jobs.crew.reviewers and lacks_verdict(found)):
                return say.waits_for_ci(found)
        if found.pull and (found.pull.pull.head != self.branch.pushed or found.action is Action.RESOLVE):
            self.branch.fetch()
        if self._is_behind():
            self._wait_for_github()
            return None
        if self._has_commit_to_push():
            self._push()
            return None
        if aside := self.branch.catch_up():
            self.jobs.failure = ""
            self.tell(say.set_aside(aside))
        return self._with_pull() if found.pull else self._without_pull()

    def _is_behind(self) -> bool:
        """Whether GitHub's answer lacks what was just pushed or posted."""
        if self.found.pull is None:
            return False
        pull = self.found.pull.pull
        unseen = self._verdict and all(comment.id < self._verdict for comment in pull.comments)
        if pull.head != self.branch.pushed or unseen:
            return True
        self._lags = 0
        return False

    def _wait_for_github(self) -> None:
        self._lags += 1
        if self._lags == LAG_TRIES:
            raise Outage(say.LAGGING)
        self.github.pause(self._lags)

    def _has_commit_to_push(self) -> bool:
        """The record of the turn says which commit passed, so a kill before the push loses nothing."""
        passed = [step.commit for step in self.found.turns if step.state is State.SUCCEEDED and step.commit]
        start, pushed = self.branch.start, self.branch.pushed
        return bool(passed) and start != passed[-1] == self.branch.head and pushed in ("", start, passed[-1])

    def _push(self) -> None:
        try:
            if self.branch.push():
                self.tell(f"Pushed {self.branch.pushed[:7]}.")
                self.jobs.rewrite_notes()
        except Rejected as rejected:
            self.jobs.send_back(rejected.result)

    def _without_pull(self) -> Stop | None:
        found, branch = self.found, self.branch
        last = last_pull(self.github, branch.name) if branch.pushed or found.task.issue.pulls else None
        if last and last.open:
            if self._lags + 1 == LAG_TRIES:
                raise SupervisorError(say.unlinked(found.number, last.number, found.repo.default_branch))
            self._wait_for_github()
            return None
        if last and not last.merged and found.turns and not self._was_answered(LoopQuestion.PULL_CLOSED, last.number):
            return self._ask(LoopQuestion.PULL_CLOSED, say.pull_closed(last.number), f"#{last.number}", last.number)
        if last and last.head == branch.pushed:
            branch.delete_pushed()
            branch.fetch()
            if branch.pushed:
                raise SupervisorError(say.old_branch(branch.name, last.number))
            return None
        if self.jobs.failure or not branch.pushed or branch.is_unfinished() or not self._passes_checks():
            return self._work()
        commands = [*map(gates.stage_name, self.jobs.checks.checks), *approved_of(found).acceptance]
        body = say.pull_body(found.number, branch.screen.to_post(self.jobs.reply), commands)
        number = open_pull(self.github, branch.name, found.repo.default_branch, self.jobs.title(found), body)
        self.jobs.new_title = ""
        self.tell(f"Opened #{number}.")
        return None

    def _with_pull(self) -> Stop | None:
        assert self.found.pull
        action = self.found.action
        if action is Action.REPAIR and not self.jobs.failure:
            return self._repair()
        if action in (Action.IMPLEMENT, Action.RESOLVE) or self.jobs.failure:
            return self._work()
        # Only the head is reviewed and merged. Whatever else lies in the files, nothing asks for it any more.
        if self.branch.is_unfinished():
            self._return_to_head()
        place = self.found.pull.place
        if not (self._passes_updated() if place and place.may_update else self._passes_checks()):
            return None  # The checks took a while, so look again before a turn is spent.
        return self._merge() if action is Action.MERGE else self._review()

    def _return_to_head(self) -> None:
        if aside := self.branch.set_aside(self.branch.pushed):
            self.tell(say.set_aside(aside))

    def _passes_checks(self) -> bool:
        key = (self.branch.tree_of(self.branch.start), approved_of(self.found).acceptance)
        if key not in self._checked:
            result = self.jobs.inspection(self.found).of_head()
            if result.verdict is not StageVerdict.PASS:
                self.jobs.send_back(result)
                return False
            self._checked.add(key)
        return True

    def _passes_updated(self) -> bool:
        """An update is tried here first, so that one that fails takes no CI run from the line."""
        self.branch.fetch()
        with self.branch.as_updated():
            passes = self._passes_checks()
        if not passes:
            merging = prompts.conflicts(self.found.repo.default_branch, self.branch.merge_base_branch())
            self.jobs.failure = f"{merging}\n\n{self.jobs.failure}"
        return passes

    def _out_of_rounds(self) -> Stop | None:
        found = self.found
        if found.rounds < found.repo.config.work.max_rounds:
            return None
        evidence = f"#{found.pull.pull.number if found.pull else found.number}"
        return self._ask(LoopQuestion.TOO_MANY_ROUNDS, say.too_many_rounds(found.rounds), evidence)

    def _work(self) -> Stop | None:
        found, jobs = self.found, self.jobs
        if stop := self._out_of_rounds():
            return stop
        if failure := failure_before_work(jobs, found):
            return self._fails_already(failure)
        if jobs.loop.plan and not found.pull and jobs.plan_fault(found.plan.text if found.plan else ""):
            jobs.plan(found, jobs.loop.plan)
            return None
        if commit := jobs.implement(found):
            self._checked.add((self.branch.tree_of(commit), approved_of(found).acceptance))
        return None

    def _fails_already(self, failure: Result) -> Stop:
        """One question serves the repository. Of workers that ask at once, the later ones take theirs back."""
        found = self.found
        self.tell(gates.feedback(failure))
        if other := first_raised_on(self.session.look_all(self.tell)):
            return say.waits_for_checks(found, other)
        tip, evidence = tip_to_outlast(found), error_line(failure.output) or f"#{found.number}"
        blocked = say.fails_already(found.repo.default_branch, failure.summary, lapses=bool(tip))
        stop = self._ask(LoopQuestion.FAILS_ALREADY, blocked, evidence, tip=tip)
        outlook = self.session.look_all(self.tell)
        if (other := first_raised_on(outlook)) in (0, found.number) or found.number not in outlook.issues:
            return stop
        for asked in about_checks(outlook.issues[found.number]):
            writer.delete_comment(self.github, asked.comment.id)
        return say.waits_for_checks(found, other)

    def _review(self) -> Stop | None:
        found = self.found
        assert found.pull
        if not self.jobs.crew.reviewers:
            return say.no_reviewer(found)
        # The last round that is allowed still gets its review.
        if found.turns and found.turns[-1].name == TurnKind.REVIEW and (stop := self._out_of_rounds()):
            return stop
        pull = found.pull.pull
        outcome = self.jobs.review(found)
        if outcome and is_overtaken(found, self._look()):
            self.tell(say.OVERTAKEN)
        elif outcome:
            passes = outcome.result.verdict is StageVerdict.PASS
            body = say.verdict(passes, pull.head, outcome.by, outcome.result.output)
            self._verdict = writer.post_comment(self.reviewer[0], pull.number, body).id
            self.tell(f"Verdict: {'pass' if passes else 'changes'}.")
        return None

    def _merge(self) -> Stop | None:
        found = self.found
        assert found.pull
        pull = found.pull.pull
        refusals = self._refusals.setdefault(pull.head, [])
        if len(refusals) == MERGE_TRIES or any(
            reason.why is Why.STATUS_PENDING for each in refusals for reason in each
        ):
            return say.held_up(found, refusals[-1])
        patience = min(self.wait, GATE_STATUS_SECONDS)
        _, reasons = merging.merge(self.session, pull.number, patience, lambda: self.tell("Updated its PR."))
        if not reasons:
            if self.branch.name == branch_of(found.number):
                self.branch.delete_pushed()
            return say.merged(found, pull.number)
        # Another PR may have landed first, and the next look says what follows from that.
        refusals.append(reasons)
        return None

    def _repair(self) -> Stop | None:
        """A check that did not get to judge the code is started again. Any other failure goes to the agent."""
        found = self.found
        assert found.pull
        if any(check.id in self._restarted for check in found.failed):
            return self._ci.wait(found)
        if pulls.cause_was_fixed(found):
            # A job that is started again would still test against the default branch as it was.
            self._start_ci_again(by_commit=True)
            return None
        if not all(pulls.is_infrastructure(self.session, check) for check in found.failed):
            return self._mend()
        if self._is_still_running():
            return self._ci.wait(found)
        since = max((decision.at for _, decision in found.answers), default=0)
        if pulls.restarts(found, since) + self.branch.empty_commits(since) >= RERUNS:
            if all(check.outcome is CheckState.FAILURE for check in found.failed):
                return self._mend()
            return self._ask_about_ci(say.ci_broken)
        # An answer starts the count again, and GitHub's count of attempts starts again only on a new head.
        self._start_ci_again(by_commit=any(check.attempt > 1 and check.end < since for check in found.failed))
        return None

    def _mend(self) -> Stop | None:
        """The agent sees a failure once. It sees none that the default branch had too, and has mended."""
        found, branch = self.found, self.branch
        assert found.pull
        branch.fetch()
        if branch.pushed != branch.start:
            return None
        default, is_declined = (
            red_ci.DefaultBranchChecks(self.session, found, branch),
            red_ci.was_declined(found, branch),
        )
        if (default.is_mended or (is_declined and default.may_help)) and red_ci.merge_default_branch(branch, found):
            self.tell(f"Merging {found.repo.default_branch} in, to start CI again.")
            self._push()
            return None
        if not is_declined or branch.merging:
            return self._work()
        if default.red:
            return say.waits_for_default_branch(found, default.red)
        if red_ci.was_started_again(found, branch):
            return self._ask_about_ci(say.ci_unmended)
        if self._is_still_running():
            return self._ci.wait(found)
        self._start_ci_again(by_commit=False)
        return None

    def _is_still_running(self) -> bool:
        """GitHub starts no job again while its run goes on."""
        assert self.found.pull
        return any(check.outcome is CheckState.PENDING for check in self.found.pull.pull.checks if check.job)

    def _start_ci_again(self, by_commit: bool) -> None:
        found = self.found
        self.tell("Starting CI again.")
        self._restarted |= {check.id for check in found.failed}
        self._ci.start_again()
        if by_commit or not pulls.rerun(self.github, found.failed):
            self._return_to_head()
            self.branch.commit(self.branch.tree_of(self.branch.start), "Start CI again\n", found.now)
            self._push()

    def _was_answered(self, question: LoopQuestion, pull: int) -> bool:
        return any(loop_question(asked) == (question, pull) for asked, _ in self.found.answers)

    def _ask(
        self, question: LoopQuestion, blocked: str, evidence: str, pull: int = 0, tip: str = "", head: str = ""
    ) -> Stop:
        url = raise_blocker(self.session, self.found.number, question, blocked, [evidence], pull, tip, head=head)
        return say.asked(self.found, blocked, url)

    def _ask_about_ci(self, words: Callable[[Sequence[str], str], str]) -> Stop:
        found = self.found
        assert found.pull
        pull = found.pull.pull
        blocked = words([check.name for check in found.failed], pull.head)
        return self._ask(LoopQuestion.CI_BROKEN, blocked, found.failed[0].url, pull.number, head=pull.head)

    def park(self) -> None:
        with contextlib.suppress(SupervisorError):
            if not self.lease.holds(self.found) or self.found.action is Action.CLOSED:
                return
            track_big_lfs_files(self.branch, self.found)
            if self.branch.is_unfinished():
                if not self._has_commit_to_push():
                    self.branch.fold()
                self.jobs.park(self.found)
