"""The end of one turn: run the gates that are due, and say whether the agent goes back."""

import contextlib
import os
import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from supervisor.agents import transcripts
from supervisor.agents.hooks import HookCall
from supervisor.agents.settings import settings_warning
from supervisor.model.errors import Outage, SupervisorError
from supervisor.model.policy import AgentSession, CommitStage, CommittedRules, Judge, Policy, Shell
from supervisor.model.policy import PolicyStatus as Status
from supervisor.system.git import Worktree
from supervisor.turn_end import engine, sessions
from supervisor.turn_end import messages as say
from supervisor.turn_end.commit import commit_held
from supervisor.turn_end.committed import committed_rules, has_uncommitted_stages
from supervisor.turn_end.gate import run_gate
from supervisor.turn_end.store import Store
from supervisor.turn_end.unseen import unseen_state
from supervisor.turn_end.weakened import weakened_tests
from supervisor.turn_end.workplace import Workplace

# Of the host's timeout, this share is kept for ending a stage's processes and recording the turn, within these bounds.
MARGIN, LEAST_MARGIN, MOST_MARGIN = 0.15, 2.5, 90.0


def new_id() -> str:
    return f"p-{os.urandom(4).hex()}"


def with_standing(store: Store, session: AgentSession, rules: CommittedRules, files: Callable[[], str]) -> AgentSession:
    """Give the session a standing policy, if the config has one and the session does not.

    Its stages are fixed from here on. It starts from `files`, or from where the last one did if that never passed.
    """
    if not rules.steps or any(policy.standing for policy in sessions.policies_of(store, session)):
        return session
    baseline = session.baseline or files()
    policy = Policy(
        id=new_id(),
        steps=rules.steps,
        worktree=session.worktree,
        sessions=(session.id,),
        standing=True,
        follows=True,
        max_retries=rules.max_retries,
        nudge=rules.nudge,
        created=time.time(),
        base=baseline,
        baseline=baseline,
    )
    store.save(policy)
    return replace(session, baseline=baseline)


class TurnEnding:
    def __init__(self, call: HookCall, worktree: Worktree, store: Store, started: float, timeout: float) -> None:
        self.call, self.worktree, self.store = call, worktree, store
        margin = min(max(MARGIN * timeout, LEAST_MARGIN), MOST_MARGIN, timeout / 2)
        self.deadline = started + timeout - margin
        self.last_moment = self.deadline + margin * 0.8
        self.rules = committed_rules(worktree)
        self.notices = [say.broken_config(self.rules)] if self.rules.problem else []
        self.checked = ""  # the files as the standing policy's gate found them

    def end(self) -> tuple[str, str]:
        """What sends the agent back, and what the person is told."""
        self._wait_for_other_sessions()
        with contextlib.ExitStack() as claims:
            session, covering, due = self._begin(claims)
            if not (session.turns or self.rules.steps or self.rules.problem) and has_uncommitted_stages(self.worktree):
                self.notices.append(say.not_in_force(self.rules))
            gated = self._run(due, session)
            if billed := [policy for policy in covering if policy.issue]:
                from supervisor.turn_end import issue

                session, gated, notices = issue.record_turn(
                    self.store, self.call, session, billed, gated, self.last_moment, self.rules.prices
                )
                self.notices += notices
            else:
                session = replace(session, marks=transcripts.sizes(session.host, session.transcript))
            if any(policy.status is Status.NUDGING for policy in gated):
                gated = [engine.advance(policy, engine.WorkResumed()) for policy in gated]
            with self.store.locked():
                gated = self._finish(session, gated, billed[0].id if billed else "")
                claims.close()
        if any(policy.issue and policy.held for policy in (*covering, *gated)):
            gated = self._meet_on_the_issue(covering, gated)
        nudges = [say.nudge(policy) for policy in gated if policy.status is Status.NUDGING]
        notices = [*self.store.problems.values(), *map(say.notice, gated), *self.notices]
        return "\n\n".join(nudges), "\n".join(filter(None, notices))

    def _wait_for_other_sessions(self) -> None:
        """A gate that another session set off began before this turn's last edits, or may send that session back."""
        while time.monotonic() < self.deadline:
            with self.store.locked():
                session = sessions.seen(self.store, self.call, self.worktree)
                policies = self.store.policies()
                ours = [policy for policy in policies if sessions.covers(policy, session)]
                partners = {other for policy in ours for other in policy.sessions}
                for policy in policies:
                    matters = policy in ours or policy.speaker in partners
                    if matters and policy.status is Status.GATING and policy.speaker != session.id:
                        if (claim := self.store.claim(policy.id)) is None:
                            break
                        claim.release()
                else:
                    return
            time.sleep(0.1)

    def _begin(self, claims: contextlib.ExitStack) -> tuple[AgentSession, list[Policy], list[Policy]]:
        """The session, its policies once they know that the turn has ended, and those whose gate is ours to run."""
        store, covering, due = self.store, [], []
        with store.locked():
            session = sessions.seen(store, self.call, self.worktree)
            session = store.save_session(with_standing(store, session, self.rules, partial(self._start_of, session)))
            for policy in sessions.policies_of(store, session):
                if (claim := store.claim(policy.id)) is None:
                    # Its gate has just begun. If this very session began it, the host has fired the hook twice.
                    covering += [policy] if policy.speaker != session.id else []
                    continue
                # Nobody held it, so a gate that it is still in has died. It starts again, with nothing earned.
                if policy.status is Status.GATING:
                    policy = replace(policy, status=Status.WATCHING)
                covering.append(policy := sessions.apply(store, policy, engine.TurnEnded(session.id)))
                if policy.status is Status.GATING:
                    due.append(policy)
                    claims.callback(claim.release)
                else:
                    claim.release()
        return session, covering, due

    def _start_of(self, session: AgentSession) -> str:
        """Where a turn began that no hook saw beginning. HEAD would hide what it has committed."""
        return session.known or self.worktree.fork_point(self.rules.branch)

    def _run(self, due: list[Policy], session: AgentSession) -> list[Policy]:
        """Policies with fixers go first, and what one of them rewrites is checked again by those that had passed."""
        due = sorted(due, key=lambda policy: not _has_fixer(policy))
        gated: list[Policy] = []
        stale = 0
        for policy in due:
            before = self.worktree.snapshot() if gated and _has_fixer(policy) else ""
            gated.append(self._gate(policy, session))
            if before and self.worktree.snapshot() != before:
                stale = len(gated) - 1
        for number, first in enumerate(gated[:stale]):
            if first.status in (Status.DONE, Status.AWAITING_ACK):
                gated[number] = self._gate(replace(due[number], results=first.results), session)
        return gated

    def _gate(self, policy: Policy, session: AgentSession) -> Policy:
        try:
            if policy.follows and policy.worktree != self.worktree.root:
                base = self.worktree.fork_point(policy.base, self.rules.branch)
                policy = replace(policy, worktree=self.worktree.root, base=base, baseline=base, hooks={})
            worktree = self.worktree if policy.worktree == self.worktree.root else Worktree.at(policy.worktree)
            if worktree.root != policy.worktree:
                raise SupervisorError(say.worktree_gone(policy.worktree))
            hooks = policy.hooks.get(session.host) or session.hooks
            changed = settings_warning(self.call.host, self.worktree.root, hooks)
            policy = replace(policy, warnings=(*self._weakened(policy, worktree), *changed))
        except SupervisorError as error:
            return engine.advance(policy, engine.Halted(str(error)))
        if policy.standing and (event := self._without_a_gate(policy, worktree, session)):
            return engine.advance(policy, event)
        policy = run_gate(policy, self._workplace(policy, worktree, session))
        if policy.held and policy.last and policy.last.output:
            return replace(policy, warnings=(*policy.warnings, policy.last.output))
        return policy

    def _without_a_gate(self, policy: Policy, worktree: Worktree, session: AgentSession) -> engine.Event | None:
        """A turn that changed nothing may end. That does not pass the changes of an earlier turn."""
        if not self.checked or self.checked != session.turn_files or unseen_state(worktree) != session.turn_unseen:
            return None
        is_all_passed = (self.checked, session.turn_unseen) == (policy.baseline, session.baseline_unseen)
        return engine.NothingChanged() if is_all_passed else engine.Cancelled(say.EARLIER_CHANGES_UNPASSED)

    def _weakened(self, policy: Policy, worktree: Worktree) -> tuple[str, ...]:
        shells = [stage for stage in policy.steps if isinstance(stage, Shell)]
        scripts = {os.path.normpath(os.path.join(stage.cwd, word)) for stage in shells for word in stage.argv[:2]}
        try:
            files = worktree.snapshot()
            self.checked = files if policy.standing else self.checked
            return weakened_tests(worktree, policy.baseline, files, scripts)
        except SupervisorError as error:
            return (say.cannot_compare(str(error)),)

    def _workplace(self, policy: Policy, worktree: Worktree, session: AgentSession) -> Workplace:
        return Workplace(
            worktree=worktree,
            allowed=self.rules.allowed,
            not_allowed=say.how_to_allow(self.rules),
            logs=self.store.path("logs", policy.id),
            base=policy.base,
            tail=self._tail(session) if any(isinstance(stage, Judge) for stage in policy.steps) else "",
            notes=policy.warnings,
            review_no_change=not policy.standing,
            deadline=self.deadline,
            prices=self.rules.prices,
            stop=lambda: os.path.exists(self.store.policy_paths(policy.id)[1]),
        )

    def _tail(self, session: AgentSession) -> str:
        words = transcripts.last_words(session.host, session.transcript)
        # The transcript may not have the last message yet.
        return "\n\n".join(
            words if words[-1:] == [self.call.last_message] else [*words, self.call.last_message]
        ).strip()

    def _finish(self, session: AgentSession, gated: list[Policy], billed: str) -> list[Policy]:
        current = self.store.session(session.id) or session
        gated = [self._settle(policy, current) for policy in gated]
        sent_back = any(policy.status is Status.NUDGING for policy in gated)
        if sent_back and not current.ended:  # no host announces the turn that a nudge starts
            for policy in sessions.policies_of(self.store, current):
                sessions.apply(self.store, policy, engine.TurnStarted(current.id))
        passed = any(policy.standing and policy.status is Status.DONE for policy in gated)
        self.store.save_session(
            replace(
                current,
                turns=current.turns + 1,
                working=sent_back,
                turn_start=time.time() if sent_back else None,
                turn_files=current.turn_files if sent_back else "",
                marks=session.marks,
                billed=billed,
                baseline="" if passed else current.baseline,
                known=self.checked if passed else current.known,
            )
        )
        return gated

    def _settle(self, policy: Policy, session: AgentSession) -> Policy:
        """Save a gate's outcome, unless the policy was cancelled meanwhile, and make a commit that needs no ack."""
        stored = self.store.policy(policy.id)
        if stored.status is not Status.GATING:
            return stored
        policy = replace(policy, idle=tuple(one for one in policy.idle if one in stored.idle)).having_used(stored.used)
        if session.ended:
            policy = engine.advance(policy, sessions.departure(self.store, policy, session.id))
        if policy.held and isinstance(stage := policy.steps[-1], CommitStage) and not stage.ack:
            try:
                event: engine.Event = engine.Committed(commit_held(stage, policy.held, Worktree.at(policy.worktree)))
            except SupervisorError as error:
                event = engine.Halted(str(error))
            policy = engine.advance(policy, event)
        return self.store.save(policy)

    def _meet_on_the_issue(self, covering: list[Policy], gated: list[Policy]) -> list[Policy]:
        """Show new held commits on their issues, and make those that an approver has acked."""
        from supervisor.turn_end import issue, issue_ack

        told = {policy.id: policy for policy in gated}
        for policy in {**{policy.id: policy for policy in covering}, **told}.values():
            if policy.issue and policy.status is Status.AWAITING_ACK:
                try:
                    after, problem = issue.in_time(partial(issue_ack.catch_up, self.store, policy), self.last_moment)
                except Outage as error:
                    after, problem = policy, str(error)
                self.notices.append(problem)
                if after.commit:
                    told[after.id] = after
        return list(told.values())


def _has_fixer(policy: Policy) -> bool:
    return any(isinstance(stage, Shell) and stage.fix for stage in policy.steps)
