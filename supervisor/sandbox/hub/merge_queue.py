"""The merge queue. Each entry is a merge group of its own, built on the entry before it."""

from supervisor.sandbox.git.store import ZERO
from supervisor.sandbox.hub import checks, pulls, rulesets
from supervisor.sandbox.hub.state import Pull, QueueEntry, Token
from supervisor.sandbox.hub.world import World
from supervisor.sandbox.messages import ApiError


def entry_of(world: World, pull: Pull) -> QueueEntry | None:
    return next((entry for entry in world.queue if entry.pull is pull), None)


def line_of(world: World, base: str) -> list[QueueEntry]:
    return [entry for entry in world.queue if entry.pull.base == base]


def enqueue(world: World, pull: Pull, token: Token, head: str | None) -> QueueEntry:
    """A pull request can join once its own head meets the rules."""
    for broken, message in (
        (not rulesets.has_merge_queue(world, pull), f"No merge queue found for branch '{pull.base}'"),
        (not pull.open, "Pull request is closed"),
        (pull.draft, "Pull request is in draft"),
        (head not in (None, pull.head_sha), "Expected head oid does not match the pull request's head"),
        (entry_of(world, pull) is not None, "Pull request is already in the queue"),
        (not world.history.merged_tree(pull.base_sha, pull.head_sha), "Pull request has merge conflicts"),
    ):
        if broken:
            raise ApiError(422, message)
    if reasons := rulesets.against_merge(world, None, pull, _method(world, pull)):
        raise ApiError(422, f"Pull request {' '.join(reasons)}")
    entry = world.keep(QueueEntry(world.new_id(), pull, pull.head_sha, token, world.clock.now()))
    world.queue.append(entry)
    world.record(pull, "AddedToMergeQueueEvent", token.account)
    advance(world)
    return entry


def remove(world: World, entry: QueueEntry, token: Token, reason: str) -> None:
    world.queue.remove(entry)
    _drop_branch(world, entry)
    group = world.store.commit(entry.sha) if entry.sha else None
    world.record(entry.pull, "RemovedFromMergeQueueEvent", token.account, reason=reason, beforeCommit=group)
    world.listings.clear()


def advance(world: World) -> None:
    """Build the groups that are missing or outdated, eject what cannot merge, and merge what has passed."""
    for base in dict.fromkeys(entry.pull.base for entry in world.queue):
        while _build_all(world, base) and _settle_one(world, line_of(world, base)):
            pass


def _build_all(world: World, base: str) -> bool:
    """Whether any entry is left."""
    tip = ""
    for entry in line_of(world, base):
        pull = entry.pull
        if not pull.open or pull.draft or pull.head_sha != entry.head:
            remove(world, entry, entry.token, "manual")
        elif not _build(world, entry, tip or pull.base_sha):
            remove(world, entry, entry.token, "merge_conflict")
        else:
            tip = entry.sha
    return bool(tip)


def _settle_one(world: World, line: list[QueueEntry]) -> bool:
    """With `HEADGREEN`, a pass merges all the entries ahead of it, so one that failed stays while a later may pass."""
    states = [_state(world, entry) for entry in line]
    by_head = rulesets.queue_options(world, line[0].pull).get("grouping_strategy") == "HEADGREEN"
    if "passed" in (states if by_head else states[:1]):
        for entry in line[: states.index("passed") + 1]:
            remove(world, entry, entry.token, "merged")
            pulls.land(world, entry.pull, entry.token, entry.sha)
        return True
    for index, state in enumerate(states):
        if state not in ("passed", "pending") and not (by_head and "pending" in states[index:]):
            remove(world, line[index], line[index].token, state)
            return True
    return False


def _state(world: World, entry: QueueEntry) -> str:
    """Only what reported on the group's commit counts, whatever the pull request's head has."""
    states = {checks.combined(reported) for reported in rulesets.required_results(world, entry.pull, entry.sha)}
    if "pending" not in states or "failure" in states:
        return "failed_checks" if "failure" in states else "passed"
    minutes = rulesets.queue_options(world, entry.pull).get("check_response_timeout_minutes", 60)
    return "checks_timed_out" if world.clock.now() - entry.built_at >= 60 * minutes else "pending"


def _build(world: World, entry: QueueEntry, onto: str) -> bool:
    if entry.onto == onto:
        return True
    if not (tree := world.history.merged_tree(onto, entry.head)):
        return False
    _drop_branch(world, entry)
    entry.sha = pulls.write_merge(world, entry.pull, entry.token, _method(world, entry.pull), onto, tree)
    entry.onto, entry.built_at = onto, world.clock.now()
    world.store.set_ref(_ref(entry), entry.sha)
    return True


def _method(world: World, pull: Pull) -> str:
    return str(rulesets.queue_options(world, pull).get("merge_method", "MERGE")).lower()


def _ref(entry: QueueEntry) -> str:
    return f"refs/heads/gh-readonly-queue/{entry.pull.base}/pr-{entry.pull.number}-{entry.onto}"


def _drop_branch(world: World, entry: QueueEntry) -> None:
    if _ref(entry) in world.store.refs:
        world.store.set_ref(_ref(entry), ZERO)
