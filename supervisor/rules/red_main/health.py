"""Whether the default branch is red, and since which commit.

Each check is followed by itself, back from the tip to the newest commit on which it passed or failed. A commit
on which it has no result yet counts only through the PR that it came from.
"""

from collections.abc import Iterable
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from supervisor.model.commits import Commit, CommitChecks, PastStatuses
from supervisor.model.snapshot import RECENT_COMMITS, Check, CheckState, RecentCommit, Repo
from supervisor.rules.merge.checks.commits import counts_on, is_unstarted, newest_checks
from supervisor.rules.merge.checks.reported import RED, is_same_job
from supervisor.rules.merge.checks.workflows import PULL_EVENT, PUSH_EVENT
from supervisor.rules.roles import is_agent
from supervisor.rules.world import World, per_world


class Breakage(Struct, frozen=True):
    """A check that is red. `first` is the oldest commit of its failures in a row, and `check` its failure there."""

    check: Check
    first: Commit
    may_be_older: bool  # the failures go back as far as was read

    @property
    def is_rerun(self) -> bool:
        return self.check.outcome is CheckState.PENDING


@per_world
def breakages(world: World) -> list[Breakage]:
    """The one that began first comes first."""
    line = _first_parents(world)
    red = {(check.file, check.name): check for commit in line for check in _red_checks(world, commit)}
    found = [each for check in red.values() if (each := _breakage(world, line, check))]
    return sorted(found, key=lambda each: (each.is_rerun, -line.index(each.first), each.check.name))


def _first_parents(world: World) -> list[Commit]:
    """From the tip back to the oldest commit that may be red. A merge commit also brings its PR's own commits."""
    recent = world.repo.recent
    doubtful = [
        i for i, each in enumerate(recent) if each.checks is CheckState.PENDING or may_have_failed(world.repo, each)
    ]
    read = _read(world, recent[: doubtful[-1] + 1] if doubtful else ())
    if (tip := read.get(world.repo.tip)) and any(map(is_unstarted, tip.checks)):
        read = _read(world, recent)  # No summary shows since when it has not started.
    line, commit = [], read.get(world.repo.tip)
    while commit:
        line.append(_with_past_statuses(world, commit))
        commit = read.get(commit.parent)
    return line


def _read(world: World, commits: Iterable[RecentCommit]) -> dict[str, Commit | None]:
    return {each.sha: pushed(world, each) for each in commits}


def pushed(world: World, commit: RecentCommit) -> Commit | None:
    """A commit of the default branch, with the checks that its push started."""
    return world.fact(CommitChecks(commit.sha, PUSH_EVENT, world.repo.look))


def may_have_failed(repo: Repo, commit: RecentCommit) -> bool:
    """An agent's status may stand in place of a failure."""
    return commit.checks is CheckState.FAILURE or not commit.setters.isdisjoint(repo.config.agents)


def _with_past_statuses(world: World, commit: Commit) -> Commit:
    """GitHub shows only a status's newest state. Where that is no result, an earlier one decides."""
    covered = {
        check.name.lower(): check.name
        for check in commit.checks
        if check.source == "status" and (check.outcome is CheckState.PENDING or is_agent(world, check.setter))
        if counts_on(world, commit, check)
    }
    past = (world.fact(PastStatuses(commit.sha, world.repo.look)) or ()) if covered else ()
    earlier = (replace(each, name=name) for each in past if (name := covered.get(each.name.lower())))
    return replace(commit, checks=(*earlier, *commit.checks))


def _own_checks(world: World, commit: Commit) -> list[Check]:
    """A PR from the default branch to another tests something else."""
    return [check for check in newest_checks(world, commit) if not check.event.startswith(PULL_EVENT)]


def _red_checks(world: World, commit: Commit) -> list[Check]:
    """A newer run on the same commit mends a failure only by passing."""
    telling = tuple(each for each in commit.checks if each.outcome is CheckState.SUCCESS or _is_red(each))
    newest = _own_checks(world, replace(commit, checks=telling))
    return [check for check in newest if _is_red(check) and counts_on(world, commit, check)]


def _is_red(check: Check) -> bool:
    """A re-run hides the failure that it repeats, so it counts as red until it has passed."""
    return check.outcome is CheckState.FAILURE or (check.attempt > 1 and check.outcome in (CheckState.PENDING, *RED))


def _is_same(one: Check, other: Check) -> bool:
    return (one.file, one.name) == (other.file, other.name)


def _breakage(world: World, line: list[Commit], like: Check) -> Breakage | None:
    red = [next((each for each in _red_checks(world, commit) if _is_same(each, like)), None) for commit in line]
    newest = next(check for check in red if check)
    streak: list[tuple[Check, Commit]] = []
    for check, commit in zip(red, line, strict=True):
        if check:
            streak.append((check, commit))
        elif _passed(world, commit, like) or (not streak and _passed_as_pull(world, commit, newest)):
            return Breakage(*streak[-1], may_be_older=False) if streak else None
    recent = world.repo.recent
    older = recent[[each.sha for each in recent].index(streak[-1][1].sha) :]
    is_cut = len(recent) == RECENT_COMMITS and all(each.checks is not CheckState.SUCCESS for each in older)
    return Breakage(*streak[-1], may_be_older=is_cut)


def _passed(world: World, commit: Commit, like: Check) -> bool:
    """A job that has been renamed or taken out never passes again, but its workflow does."""
    here = [check for check in _own_checks(world, commit) if check.file == like.file]
    same = [check for check in here if check.name == like.name]
    outcomes = {check.outcome for check in same or (each for each in here if is_same_job(world, each, like))}
    runs = (run for run in commit.runs if run.file == like.file and not run.event.startswith(PULL_EVENT))
    return (outcomes or {run.outcome for run in runs}) == {CheckState.SUCCESS}


def _passed_as_pull(world: World, commit: Commit, failure: Check) -> bool:
    """A merge by a workflow's token starts no CI. Its PR's pass stands in, if that tested this tree or the red one."""
    if not (commit.origin and commit.origin.head):
        return False
    head = world.fact(CommitChecks(commit.origin.head, PULL_EVENT, world.repo.look))
    same = [check for check in newest_checks(world, head) if _is_same(check, failure)] if head else []
    if head and is_unstarted(failure):
        same = [run for run in head.runs if run.file == failure.file]
    if not (head and same) or any(check.outcome is not CheckState.SUCCESS for check in same):
        return False
    # A PR's run tests its merge with the default branch as that was when the run was first started.
    runs = [run for run in head.runs if run.suite in {check.suite for check in same} and run.event == PULL_EVENT]
    return head.tree == commit.tree or any(run.start > failure.start for run in runs)


def untested_before(world: World, breakage: Breakage) -> list[int]:
    """The PRs that were merged between the check's last pass and its first failure, oldest first."""
    older = world.repo.recent[[each.sha for each in world.repo.recent].index(breakage.first.sha) + 1 :]
    read = _read(world, takewhile(lambda each: each.checks is not CheckState.SUCCESS, older))
    found, commit, check = [], read.get(breakage.first.parent), breakage.check
    while commit and not (_passed(world, commit, check) or _passed_as_pull(world, commit, check)):
        found += [commit.origin.pull] if commit.origin else []
        commit = read.get(commit.parent)
    own = breakage.first.origin
    return [number for number in dict.fromkeys(reversed(found)) if not (own and own.pull == number)]
