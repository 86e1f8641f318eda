"""Waits that no agent will end."""

import pytest
from msgspec.structs import replace

from supervisor.model.reasons import Reason, Why
from supervisor.model.records import Notice
from supervisor.model.snapshot import QueueEntry
from supervisor.model.work import LEASE
from supervisor.rules.waits import stuck
from tests.rules.records import claim, decided, granted
from tests.rules.worlds import BOT, CONFIG, GREEN, HEAD, codes, comment, issue, outlook, pull, ready, task, world

NEEDS = "No reviewer is set."


def left(*comments, pulls=()):
    found = issue(comments=comments)
    return stuck.left_by_worker(world(found, *pulls), found, pulls)


def leaving(**more):
    return claim(at=100, released=True, needs=NEEDS, **more)


def test_what_a_worker_left_is_a_persons_move_in_its_own_words():
    assert left(leaving()) == Reason(Why.LEFT, 1, (NEEDS,))
    assert left(leaving(head=HEAD), pulls=[pull()]) == Reason(Why.LEFT, 1, (NEEDS,))


@pytest.mark.parametrize("head", ["", "b" * 40])
def test_a_new_head_takes_back_what_a_worker_left(head):
    assert left(leaving(head=head), pulls=[pull()]) is None


def test_only_later_progress_takes_back_what_a_worker_left():
    assert left(leaving(), decided("release", 100))
    assert not left(leaving(), decided("release", 101))


def have_died(*comments, now=100_000):
    claims = [claim(at=at) for at in (*range(1, CONFIG.work.max_rounds + 1), 5000)]
    found = issue(comments=(*claims, *comments))
    return stuck.dead_workers(world(found, now=now), found, []) is not None


def test_the_last_worker_has_died_when_its_lease_ends():
    assert not have_died(now=5000 + LEASE - 1)
    assert have_died(now=5000 + LEASE)


def test_only_progress_after_the_last_workers_death_earns_another_try():
    assert have_died(decided("release", 5000 + LEASE))
    assert not have_died(decided("release", 5000 + LEASE + 1))


REFUSAL = comment(BOT, at=30, thread=2, record=Notice("handover:2"))


@pytest.mark.parametrize(
    ("offered", "expected"),
    [
        (ready(granted(), REFUSAL), ["merge_by_hand"]),
        (ready(granted()), []),
        (ready(granted(), REFUSAL, checks=(replace(GREEN, end=31),)), []),
        (ready(granted(), REFUSAL, queued=True, entry=QueueEntry()), []),
    ],
    ids=["refused", "not tried yet", "a new check", "queued by hand"],
)
def test_a_persons_merge_is_theirs_to_finish_only_while_githubs_refusal_stands(offered, expected):
    assert codes(outlook(task(), offered).pulls[2].stuck) == expected
