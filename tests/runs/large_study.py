"""A study with many launched runs, written as launchers on four machines write them."""

from bisect import bisect
from itertools import product

from supervisor.app.shared_comments import ROOM_TO_GROW
from supervisor.model.amounts import Amounts
from supervisor.model.records import State, Step, Steps, Written
from supervisor.parsing.records import MAX_COMMENT, with_record
from supervisor.rules.budget.steps import cost
from supervisor.sandbox.clock import read_stamp
from supervisor.wording.steps import shared_text

MACHINES = 4


def earlier_run(number, now, part, arm, seed, settings):
    start = now - 1e6 + 100 * number
    own = {"arm": arm, "lr": 3e-4, "seed": seed, "run_name": f"{arm}-{part}-{seed}"}
    return Step(
        f"run:{number:012x}",
        State.SUCCEEDED,
        name=f"true part={part} arm={arm} seed={seed}",
        estimate=Amounts(0.05, 180),
        start=start,
        end=start + 90.125,
        gpus=1,
        exit_code=0,
        commit="c0ffee" * 6 + "c0de",
        host=f"node{number % MACHINES}",
        config=own | {f"model.setting_{n}": 128 * n for n in range(settings - len(own))},
        metrics=dict.fromkeys(("acc", "loss", "val_acc", "val_loss", "f1"), 0.5 + number / 123457),
    )


def comment_of(steps, now):
    times = {step.id: Written(now, now) for step in steps}
    return with_record(
        shared_text("", steps, cost), Steps(tuple(steps), False, steps[0].id[-8:], 3 * len(steps), times)
    )


def comments_of(steps, now):
    """Each is as full as a launcher fills it. The last runs have the longest records."""
    counts = range(1, min(len(steps), 200) + 1)
    each = bisect(counts, MAX_COMMENT - ROOM_TO_GROW, key=lambda count: len(comment_of(steps[-count:], now))) or 1
    return [comment_of(steps[at : at + each], now) for at in range(0, len(steps), each)]


def large_study(lab, size, issue_count, settings=20):
    """A run issue of the study, and one of the two lines that it has left. All the rest of the grid has been run."""
    parts = max(issue_count, 10)
    seeds = size // parts // 2
    controlled = f"lr=3e-4\nseed in {','.join(map(str, range(seeds)))}" if seeds else "lr=3e-4"
    study = lab.owner.issue("study", Arms="a: arm=a\nb: arm=b", Controlled=controlled, Budget="1000 GPU hours")
    shares = [range(first, parts, issue_count) for first in range(issue_count)]
    grids = ([f"true part={part} {{arm}} seed={{seed}}" for part in share if seeds] for share in shares)
    issues = [lab.owner.issue("run", study, Runs="\n".join([*grid, "true {arm}"]), Report="acc") for grid in grids]
    lab.publish(study)
    now = read_stamp(lab.box.control("clock")["now"])
    for share, issue in zip(shares, issues, strict=True):
        cells = product(share, range(2 * seeds))
        own = [earlier_run(2 * seeds * part + n, now, part, "ab"[n % 2], n // 2, settings) for part, n in cells]
        for machine in range(MACHINES):
            for body in comments_of(own[machine::MACHINES], now):
                lab.agent.comment(issue, body)
    lab.sweep()
    return issues[0], "true arm=a"
