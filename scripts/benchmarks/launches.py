"""What one more launch costs, and an event's sweep, in a study that has many launched runs. Exits 1 on a missed target.

The earlier runs are written as a launcher writes them: each with 20 settings and 5 metrics, from four machines.
The largest study is then measured again with all its runs on one issue, and 130 settings each, as Transformers has.
Run: scripts/bench launches [--sizes 0 500 5000] [--issues 10]
"""

import argparse
import compileall
import contextlib
import sys
import tempfile
from pathlib import Path

from sweep import Bench

import supervisor
from supervisor.sandbox import Sandbox
from tests.lab import Lab
from tests.runs.large_study import large_study

LAUNCH, EVENT = {"reads": 8, "cpu": 2}, {"points": 15}
USUAL, MANY = 20, 130  # settings of a run


def measure(lab, size, issue_count, settings):
    (issue, line), bench = large_study(lab, size, issue_count, settings), Bench(lab, size, None)
    more = f", {settings} settings on one issue" if settings != USUAL else ""
    launch = ("run", "--issue", issue, "--gpus", 1)
    bench.measure(f"one more launch{more}", LAUNCH, *launch, "--", *line.split(), person=lab.agent)
    bench.measure(f"an event's sweep{more}", EVENT, "sweep", event={"issue": {"number": issue.number}})
    bench.measure(f"`--all`, with one line left{more}", LAUNCH, *launch, "--all", person=lab.agent)
    return bench.missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 500, 5000], metavar="RUNS")
    parser.add_argument("--issues", type=int, default=10, help="the run issues that they are spread over")
    options = parser.parse_args()
    compileall.compile_dir(Path(supervisor.__file__).parent, quiet=1)  # as an installation does
    print("| runs | case | reads | points | writes | CPU s | peak MB |\n|--:|---|--:|--:|--:|--:|--:|")
    missed = []
    for case in (*((size, options.issues, USUAL) for size in options.sizes), (max(options.sizes), 1, MANY)):
        with Sandbox() as box, tempfile.TemporaryDirectory() as directory:
            (work := Path(directory, "work")).mkdir()
            with contextlib.chdir(work):
                missed += measure(Lab(box, Path(directory)), *case)
    for miss in missed:
        print(f"Missed: {miss.replace(' issues,', ' runs,')}", file=sys.stderr)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
