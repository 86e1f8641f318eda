"""The three kinds of turn: plan, implement and review."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from supervisor.agents.prices import Bill
from supervisor.app.claims import Lease
from supervisor.app.notes import write_note
from supervisor.app.session import Session
from supervisor.app.situations import look
from supervisor.github import writer
from supervisor.github.pulls import retitle_pull
from supervisor.model.errors import Outage, SupervisorError
from supervisor.model.policy import Result, StageVerdict
from supervisor.model.reasons import Action
from supervisor.model.records import State
from supervisor.model.snapshot import CheckState, Issue, Pull
from supervisor.model.trailers import TrailerKind
from supervisor.model.work import PLAN, Checks, Loop, Prompt, Situation, TurnKind
from supervisor.parsing.escape import shorten
from supervisor.rules.work import is_only_for_lines
from supervisor.turn_end import messages as gates
from supervisor.turn_end.weakened import weakened_tests
from supervisor.turn_end.workplace import Workplace
from supervisor.wording.escape import commit_text, unescape
from supervisor.wording.notes import MEMO_LIMIT, has_heading
from supervisor.work import errands, parking, prompts, pulls, tokens
from supervisor.work import messages as say
from supervisor.work.agents import Attempt, run_agents, run_reviewers
from supervisor.work.branch import Branch
from supervisor.work.crew import Crew
from supervisor.work.git_hooks import Rejected, Rejection
from supervisor.work.inspection import Inspection
from supervisor.work.metering import Turn
from supervisor.work.rejections import Rejections
from supervisor.work.screen import Handover


class Unavailable(SupervisorError):
    """No agent can work now, on this task or on any other. `retry_at` is 0 if no wait would help."""

    def __init__(self, message: str, retry_at: float) -> None:
        super().__init__(message)
        self.retry_at = retry_at


class Jobs:
    """`failure` is what the next prompt must hear of, and `reply` is the agent's last account of its work.

    `new_title` is one that the agent has asked for, and that the PR does not have yet.
    """

    def __init__(
        self, lease: Lease, branch: Branch, crew: Crew, loop: Loop, checks: Checks, tell: Callable[[str], None]
    ) -> None:
        self.session: Session = lease.session
        self.lease, self.branch, self.crew, self.loop, self.checks, self.tell = lease, branch, crew, loop, checks, tell
        self.failure = self.reply = self.new_title = ""
        self.rejections = Rejections(branch)
        self._notes: dict[str, str] = {}  # the whole texts of those that are masked on GitHub
        self._trailers = ""  # of the agent's, in the commit that this turn has made
        self.screen, self._is_set_up = branch.screen, False

    def inspection(self, found: Situation) -> Inspection:
        inspection = Inspection(self.branch, found, self.checks, self._place(None))
        if not self._is_set_up:
            inspection.set_up()
            self._is_set_up = True
        return inspection

    def _turn(self, found: Situation, job: TurnKind) -> Turn:
        self._learn(found)
        self.rejections.forget()
        return Turn(self.session, found, job, self.screen.to_post)

    def _learn(self, found: Situation) -> None:
        """Tell the screen what GitHub has already, and the labels that must stay readable."""
        threads: list[Issue | Pull] = [found.task.issue, *([found.pull.pull] if found.pull else [])]
        texts = [text for each in threads for text in (each.title, each.body, *(said.body for said in each.comments))]
        labels = [*(f"###### {heading}" for heading in self.loop.headings), *TrailerKind]
        self.screen.base, self.screen.known = self.branch.base, unescape("\n".join([*texts, *labels]))

    def park(self, found: Situation) -> None:
        try:
            if local := parking.park(self.branch, found):
                self.tell(say.not_parked(local))
        except Rejected as rejected:
            self.tell(say.nothing_parked(rejected.result.summary))

    def rewrite_notes(self) -> None:
        self._notes = errands.rewrite_notes(self.session, self.lease.number, self._notes, self.screen)

    def _place(self, turn: Turn | None) -> Workplace:
        # The commands come from the default branch or from a published task, so a person has approved each.
        return Workplace(
            worktree=self.branch.tree,
            allowed=None,
            env=tokens.for_checks(),
            deadline=turn.deadline if turn else None,
            stop=self.lease.interrupted.is_set,
            enclose=self.branch.room.checks,
            logs=self.branch.room.logs,
            allowance=turn.allowance if turn else None,
        )

    def plan_fault(self, text: str) -> str:
        missing = [heading for heading in self.loop.headings if not has_heading(text, heading)]
        return prompts.NO_PLAN if not text.strip() else prompts.headings_missing(missing) if missing else ""

    def plan(self, found: Situation, prompt: Prompt) -> None:
        """The plan is the note that the agent wrote in this turn, or else its reply."""
        with self._turn(found, TurnKind.PLAN) as turn:
            self.tell("Planning.")
            before = self.branch.tree.snapshot()
            result, after = self._prompt_agent(found, turn, TurnKind.PLAN, prompt, self._feedback(found))
            self.branch.restore(self.branch.tree.snapshot(), before)
            if result is None:
                return
            written = after.plan.text if after.plan and after.plan != found.plan else ""
            plan = written or self.screen.to_post(result.output)
            if fault := self.plan_fault(plan):
                self._fail(turn, Result(StageVerdict.FAIL, fault))
                return
            if not written:
                write_note(self.session, found.number, PLAN, shorten(plan, MEMO_LIMIT))
            self.failure = ""
            turn.succeeded()

    def implement(self, found: Situation) -> str:
        """Returns the commit that passed the checks, or nothing."""
        with self._turn(found, TurnKind.IMPLEMENT) as turn:
            self.tell(say.round_begins(found))
            self._trailers = ""
            inspection = self.inspection(found)
            result, after = self._prompt_agent(
                found, turn, TurnKind.IMPLEMENT, self.loop.implement, self._to_mend(found, inspection)
            )
            if result is None:
                return ""
            # A reply that follows a hook's rejection is about that, so the account of the change stays before it.
            self.reply = f"{self.reply}\n\n{result.output}".strip() if self.branch.is_held_back else result.output
            self.new_title = prompts.title_in(result.output) or self.new_title
            if found.pull and after.pull and found.pull.pull.title != after.pull.pull.title:
                self.new_title = after.pull.pull.title  # It was changed on GitHub during the turn.
            if is_only_for_lines(found) and not (self.failure or self.new_title or self.branch.is_unfinished()):
                assert found.pull
                said = say.nothing_changed(self.screen.to_post(self.reply))
                writer.post_comment(self.session.github, found.pull.pull.number, said)
                turn.succeeded()
                return ""
            return self._commit(after, turn, found.pull.pull.title if found.pull else "")

    def title(self, found: Situation) -> str:
        """The PR's title, and the subject of its next commit."""
        asked_for = "" if self._objection_to_title() else self.new_title
        return commit_text(asked_for or (found.pull.pull.title if found.pull else found.title))

    def _objection_to_title(self) -> str:
        masked = self.screen.masked_title(self.new_title)
        return "" if masked == self.new_title else prompts.masked(masked)

    def _commit(self, found: Situation, turn: Turn, old_title: str) -> str:
        if objection := self._objection_to_title():
            self.new_title = ""
            self._fail(turn, Result(StageVerdict.FAIL, prompts.TITLE_REFUSED, objection))
            return ""
        pull, title = found.pull.pull if found.pull else None, self.title(found)
        is_retitled = bool(pull and self.new_title and title != old_title)
        # A red check or a review can be about the title alone, and a red check about nothing in the change.
        needs_no_file = (is_retitled or found.action is Action.REPAIR) and not self.branch.is_unfinished()
        if not needs_no_file and (result := self.inspection(found).of_work()).verdict is not StageVerdict.PASS:
            if pull and self.failure and self.inspection(found).finds_no_change():
                # What the turn was to mend must reach the next turn, and the person who is asked in the end.
                head = self.inspection(found).of_head()
                if head.verdict is StageVerdict.FAIL:
                    result = replace(head, summary=f"{head.summary} {result.summary}")
            self._fail(turn, result)
            return ""
        title = self.title(found)  # A hook may have taken out of the files what the title repeats.
        commit, why = "", say.commit_reason(found.action if pull else None)
        if is_retitled or not needs_no_file:
            self._trailers = self.screen.masked_title(self.branch.trailers.take())
            message = say.commit_message(title, why, self._trailers)
            has_new_title = self.new_title not in ("", pull.title if pull else "")
            try:
                commit = self.branch.commit(self.branch.tree.snapshot(), message, found.now, has_new_title)
            except Rejected as rejected:
                self._fail(turn, rejected.result)
                return ""
        if pull and is_retitled and self.new_title != pull.title:
            retitle_pull(self.session.github, pull.number, title)
        self.failure, self.new_title = "", "" if pull else self.new_title
        turn.succeeded(commit)
        return "" if needs_no_file else commit

    def review(self, found: Situation) -> Attempt | None:
        """A fresh reviewer's verdict on the worktree's HEAD, if it gave one."""
        fork, head = self.branch.fork_point(), self.branch.tree_of(self.branch.start)
        with self._turn(found, TurnKind.REVIEW) as turn:
            self.tell(f"Reviewing {self.branch.start[:7]}.")
            warnings = weakened_tests(self.branch.tree, self.branch.tree_of(fork), head)
            if ignored := self.inspection(found).ignored_in_scope():
                warnings += (prompts.not_in_the_change(ignored),)
            enclose = self.branch.room.reviewer
            place = replace(self._place(turn), base=fork, tail=self.reply, notes=warnings, enclose=enclose)
            rubric = prompts.fill(self.loop.review.text, found, self._objection(found, earlier=True))
            rubric = self.screen.recalled(rubric)
            run = partial(run_reviewers, self.crew.reviewers, rubric, timeout=self.loop.review.timeout)
            attempt = self._metered(found, turn, "reviewer", run, place)
            self.branch.reset(self.branch.start)
            if attempt.is_cut:
                return None
            if attempt.result.verdict is StageVerdict.ERROR:
                self._fail(turn, attempt.result)
                self.failure = ""  # It is the reviewer's, and nothing for the agent to mend.
                return None
            turn.succeeded()
        return replace(attempt, result=replace(attempt.result, output=self.screen.to_post(attempt.result.output)))

    def _prompt_agent(
        self, found: Situation, turn: Turn, job: TurnKind, prompt: Prompt, feedback: Sequence[str]
    ) -> tuple[Result | None, Situation]:
        """The agent's reply, if its turn ended well and the task may go on, and how the task stands afterwards."""
        env = tokens.for_agent(self.session.github.access, found.number, job)
        text, left = self.screen.recalled(prompts.fill(prompt.text, found, feedback)), Handover()

        def run(place: Workplace) -> Attempt:
            with self.screen.for_agent(left) as screened:
                return run_agents(self.crew.agents, text, replace(place, env=env | screened), timeout=prompt.timeout)

        attempt = self._metered(found, turn, "agent", run, replace(self._place(turn), enclose=self.branch.room.agent))
        self.branch.fold()
        self._notes |= left.notes
        self.rewrite_notes()
        after = look(self.session, found.number)
        if left.question and after.action is not Action.CLOSED:
            if job is TurnKind.IMPLEMENT and self.lease.holds(after) and self.branch.is_unfinished():
                with contextlib.suppress(SupervisorError):  # Then more of the question is masked.
                    self.park(after)
            try:
                errands.ask_for_agent(self.session, found.number, left.question, self.screen)
            except Outage:
                raise
            except SupervisorError as error:
                self._fail(turn, Result(StageVerdict.FAIL, f"The question was not posted. {error}"))
                return None, after
            after = look(self.session, found.number)
        # An agent that has asked a question has not failed, and has not finished either.
        if attempt.is_cut or after.task.stops or after.action is Action.CLOSED or not self.lease.holds(after):
            return None, after
        if attempt.result.verdict is not StageVerdict.PASS:
            self._fail(turn, attempt.result)
            return None, after
        return attempt.result, after

    def _metered(
        self, found: Situation, turn: Turn, role: str, run: Callable[[Workplace], Attempt], place: Workplace
    ) -> Attempt:
        turn.bill = Bill()
        try:
            attempt = run(replace(place, prices=found.repo.config.prices))
        except KeyboardInterrupt:
            turn.bill = Bill(turn.allowance.seen)
            raise
        turn.bill = attempt.bill
        is_broken_off = attempt.result.verdict is StageVerdict.ERROR and attempt.unquoted
        is_private = is_broken_off and self.screen.withheld.has_any
        summary = self.screen.trusted(attempt.unquoted) if is_private else self.screen.to_post(attempt.result.summary)
        attempt = replace(attempt, result=replace(attempt.result, summary=summary))
        if attempt.fault:
            raise Unavailable(say.unavailable(role, attempt.result.summary), turn.unserved(attempt.fault))
        if attempt.is_cut:
            self.tell(say.cut_short(attempt.bill.unpriced if turn.allowance.cap.dollars is not None else ()))
        elif attempt.bill.used.tokens is None and turn.allowance.cap:
            self.tell(say.UNMETERED)
        return attempt

    def _fail(self, turn: Turn, result: Result) -> None:
        """What the Budget or a hold cut short has not failed."""
        if not (turn.is_out_of_time or self.lease.interrupted.is_set()):
            self.send_back(result)
            # A turn's record is posted, and a check's output can quote what a hook would keep on this machine.
            summary = result.summary if isinstance(result, Rejection) else self.screen.to_post(result.summary)
            turn.failed(replace(result, summary=summary), self.screen.is_on)

    def send_back(self, result: Result) -> None:
        """Keep a failure for the agent's next turn."""
        self.failure = gates.feedback(result)
        self.tell(result.summary)
        if isinstance(result, Rejection):
            self.branch.hold_back()
            self.rejections.add(result, self.new_title)
            self.failure += f"\n\n{prompts.HOW_TO_TITLE}" + prompts.trailers_dropped(self._trailers)

    def _feedback(self, found: Situation) -> list[str]:
        """New answers, and the last failure. An earlier worker's failure is known by its record."""
        worked = [step for step in found.turns if step.name != TurnKind.REVIEW]
        since = max((step.start or 0 for step in worked if step.state is not State.CANCELLED), default=0)
        answers = [prompts.answer(asked, decision) for asked, decision in found.answers if decision.at >= int(since)]
        recorded = worked[-1].error if worked and worked[-1].state is State.FAILED else ""
        return [*answers, self.failure or (recorded and prompts.last_failure(recorded))]

    def _to_mend(self, found: Situation, inspection: Inspection) -> list[str]:
        merging = []
        # A fix that has the tip needs no further update.
        lacks_tip = found.update_failed and (self.branch.merging or self.branch.fork_point() != self.branch.base)
        if (found.action is Action.RESOLVE or lacks_tip) and (self.branch.merging or not self.branch.is_unfinished()):
            merging = [prompts.conflicts(found.repo.default_branch, self.branch.merge_base_branch())]
        elif not self.failure and self.branch.is_unfinished():
            # The output that an earlier worker saw is gone, and the checks give it again.
            result = inspection.of_work()
            if isinstance(result, Rejection):
                self.branch.hold_back()
            self.failure = prompts.UNFINISHED + (
                "" if result.verdict is StageVerdict.PASS else f"\n{gates.feedback(result)}"
            )
        # One job's failure cancels the others of its matrix.
        failed = [check for check in found.failed if check.outcome is CheckState.FAILURE]
        red = [prompts.red_check(check, pulls.log_of(self.session, check)) for check in failed]
        red += [prompts.RED_FOR_OTHER_REASONS] * bool(red)
        ejected = [prompts.ejected(each) for each in found.reasons if each.why in prompts.EJECTIONS]
        return [*ejected, *merging, *red, *self._objection(found), *self._feedback(found)]

    def _objection(self, found: Situation, earlier: bool = False) -> list[str]:
        if not (found.pull and found.objection):
            return []
        on_lines = pulls.line_comments(self.session.github, found.pull.pull.number, found.objection)
        return [prompts.objection(found.objection, on_lines, earlier)]
