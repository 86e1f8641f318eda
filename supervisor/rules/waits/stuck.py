"""Waits that are an agent's or a reviewer's by the table of reasons, though none of them will come."""

import itertools
from collections.abc import Sequence

from supervisor.model.outlook import PullReport
from supervisor.model.reasons import Party, Reason, Why
from supervisor.model.snapshot import Issue, Pull
from supervisor.model.work import LEASE
from supervisor.rules.merge.gate import handover_key, may_meet_rule_now, should_merge
from supervisor.rules.notes import claims, notes
from supervisor.rules.red_main.mended import passed_on_default
from supervisor.rules.red_main.reverted import is_revert
from supervisor.rules.roles import is_agent
from supervisor.rules.trust import notice
from supervisor.rules.waits.progress import last_progress
from supervisor.rules.work import is_a_pass, uncounted_verdict
from supervisor.rules.world import World
from supervisor.wording.notes import REFUSED_MERGE


def of_pull(world: World, report: PullReport) -> Reason | None:
    pull = report.pull
    if report.move is Party.PERSON:
        return None
    if report.authorised and report.grant:
        was_refused = notice(world, pull, handover_key(report.grant)) and not should_merge(world, report)
        return Reason(Why.MERGE_BY_HAND, pull.number) if was_refused and not pull.entry else None
    if report.authorised and not pull.entry and (refusal := _refused_to_agent(world, pull)):
        return refusal
    if is_revert(world, pull) and report.move in (Party.AGENT, Party.REVIEWER) and not report.place:
        return Reason(Why.REVERT_STUCK, pull.number)
    lacking = {each.why for each in report.reasons if each.move is not Party.REVIEWER and not each.why.needs_person}
    if lacking == {Why.NO_TASK} and is_agent(world, pull.author):
        return Reason(Why.UNTASKED, pull.number, (pull.head,))
    uncounted = uncounted_verdict(world, pull, None) if not lacking and report.move is Party.REVIEWER else None
    if uncounted and is_a_pass(uncounted):
        return Reason(Why.NO_REVIEWER, pull.number, (pull.head,))
    return None


def _refused_to_agent(world: World, pull: Pull) -> Reason | None:
    """A branch rule, such as a required review, that only a person can meet."""
    for comment, note in reversed(notes(world, pull, REFUSED_MERGE)):
        if note.data.get("head") == pull.head and not may_meet_rule_now(pull, comment):
            return Reason(Why.GITHUB_REFUSED, pull.number, (str(note.data.get("said")),))
    return None


def left_by_worker(world: World, task: Issue, pulls: Sequence[Pull]) -> Reason | None:
    """The last worker stopped at something that it cannot mend, and nothing has happened since."""
    last = next(reversed(claims(world, task)), None)
    if last is None or not last.needs or last.head not in ([pull.head for pull in pulls] or [""]):
        return None
    passes = [check.end for pull in pulls for check in passed_on_default(world, task, pull)]
    has_moved = max([last_progress(world, task, pulls), *passes]) > last.seen
    return None if has_moved else Reason(Why.LEFT, task.number, (last.needs,))


def dead_workers(world: World, task: Issue, pulls: Sequence[Pull]) -> Reason | None:
    """So many have died in a row that the sweep starts no more. An answer earns one more try."""
    dead = list(itertools.takewhile(lambda claim: not claim.released, reversed(claims(world, task))))
    if len(dead) <= world.config.work.max_rounds or world.now - dead[0].seen < LEASE:
        return None
    has_moved = last_progress(world, task, pulls) > dead[0].seen + LEASE
    return None if has_moved else Reason(Why.WORKERS_DIED, task.number)
