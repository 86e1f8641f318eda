"""`run --all` over a study's grid, pilots, and what may be settled by hand."""

import re
import shutil
import signal
import subprocess
import sys

import pytest

from supervisor.app import spending
from supervisor.model.amounts import Amounts
from supervisor.model.records import State, Step, Steps
from supervisor.parsing.records import with_record
from supervisor.rules.budget.lines import LineWanted
from supervisor.runs.run_lines import argv_of
from supervisor.sandbox.clock import read_stamp
from tests.runs.bench import until
from tests.runs.test_launch import WAIT, meanwhile
from tests.scenarios.steps import Launcher

SEEDS = "lr=3e-4\nseed in 1,2"


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.slow
def test_a_study_of_fifteen_runs_takes_one_line_and_at_most_twelve_comments(lab, bench):
    arms, controlled = "a: arm=a\nb: arm=b\nc: arm=c", "seed in 1,2,3,4,5"
    study = lab.owner.issue("study", Arms=arms, Controlled=controlled, Budget="10 GPU hours")
    issue = lab.owner.issue("run", study, Runs="echo {arm} seed={seed} >>log")
    lab.sweep()
    assert "Runs: 0 of 15 succeeded" in issue.card
    lab.publish(study)
    assert bench.run(issue, None, "--all --gpus 1 --estimate 1m").code == 0
    assert lines(bench.directory / "log") == [f"arm={arm} seed={seed}" for seed in range(1, 6) for arm in "abc"]
    lab.sweep()
    lab.say(study, "conclude: they are alike")
    assert (issue.open, study.open) == (False, False)
    assert sum(each["user"]["login"] != "owner" for each in (*study.comments, *issue.comments)) <= 12


@pytest.mark.slow
@pytest.mark.parametrize(("count", "comments"), [(3, 12), (5, 16)])
def test_a_study_writes_six_comments_and_two_for_each_of_several_run_issues(lab, count, comments):
    study = lab.owner.issue("study", Arms="a: arm=a\nb: arm=b\nc: arm=c", Controlled="seed in 1,2,3,4,5")
    runs = [f"t arm={arm} seed={seed}" for arm in "abc" for seed in range(1, 6)]
    shares = [runs[first::count] for first in range(count)]
    issues = [lab.owner.issue("run", study, Runs="\n".join(share)) for share in shares]
    lab.sweep()
    lab.publish(study)
    launcher = Launcher(lab)
    for issue, share in zip(issues, shares, strict=True):
        for name in share:
            launcher.run(issue, name=name)
        lab.sweep()
        assert (issue.open, issue.notices) == (False, [])
    assert len(study.notices) == 1
    lab.say(study, "conclude: they are alike")
    threads = (study, *issues)
    assert sum(each["user"]["login"] != "owner" for thread in threads for each in thread.comments) == comments


@pytest.mark.parametrize("others", [(), ("u",)])
def test_a_run_issue_that_is_reopened_stays_open_until_another_run_succeeds(lab, bench, others):
    _, issue, *_ = bench.study("t", *others)
    launcher = Launcher(lab)
    launcher.run(issue, name="t")
    lab.sweep()
    assert not issue.open
    lab.owner.reopen(issue)
    lab.sweep()
    assert issue.open
    launcher.run(issue, name="smoke", pilot=True)
    lab.sweep()
    assert issue.open
    launcher.run(issue, name="one more")
    lab.sweep()
    assert not issue.open


def test_pilots_that_fail_alike_ask_nobody_and_do_not_hide_runs_that_do(lab, bench):
    _, issue = bench.study("t")
    launcher = Launcher(lab)
    for _ in range(3):
        launcher.fail(issue, pilot=True)
    lab.sweep()
    assert (issue.needs_decision, "failed on the way" in issue.card) == (False, False)
    for _ in range(2):
        launcher.fail(issue)
        launcher.fail(issue, "typo", pilot=True)
    launcher.fail(issue)
    lab.sweep()
    assert issue.needs_decision


def test_the_grid_is_the_approved_one(lab, bench):
    study, issue = bench.study("t {arm} seed={seed}", Controlled=SEEDS)
    lab.agent.edit(study, "seed in 1,2", "seed in 1,2,3")
    lab.sweep()
    assert "Runs: 0 of 4 succeeded" in issue.card
    lab.publish(study)
    assert "Runs: 0 of 6 succeeded" in issue.card


def test_a_line_that_cannot_be_read_is_named_and_starts_nothing(lab, bench):
    _, issue = bench.study("touch first\n--gpu 4 -- touch second")
    result = bench.run(issue, None, "--all --gpus 1")
    assert (result.code, bench.steps(issue)) == (2, [])
    assert "Line 4, in Runs" in result.err
    assert "not under a study that has Arms" in bench.run(bench.issue(runs="t {arm}"), None, "--all --gpus 1").err


def test_a_line_states_its_gpus_and_only_a_run_on_that_many_fills_it(lab, bench):
    issue = bench.issue(runs="--gpus 4 -- echo a\n--gpus 2 --estimate 5m -- echo a")
    bench.run(issue, "echo a", "--gpus 4")
    bench.run(issue, "echo a", "--gpus 1")
    assert bench.run(issue, None, "--all --gpus 1 --estimate 1h").out == "a\n"
    assert [step["gpus"] for step in bench.steps(issue)] == [4, 1, 2]
    assert bench.steps(issue)[-1]["estimate"]["seconds"] == 300
    lab.sweep()
    assert not issue.open


@pytest.mark.parametrize("state", [State.RUNNING, State.SUCCEEDED, State.FAILED])
def test_a_line_that_another_launcher_took_meanwhile_is_not_run_again(lab, bench, state):
    issue, rival = bench.issue(runs="a"), Launcher(lab)
    held = rival.start(issue, name="a")
    if state.final:
        rival.finish(held, state=state)
    step = Step("mine", State.RESERVED, name="a", estimate=Amounts(1))
    with pytest.raises(spending.Taken):
        spending.reserve(rival.session, issue.number, step, line=LineWanted("a", frozenset()))
    assert len(bench.steps(issue)) == 1


@pytest.mark.slow
def test_jobs_run_side_by_side_each_on_its_own_devices(lab, bench):
    # Each waits for the other of its pair, and fails if its devices are in use.
    script = "mkdir on$CUDA_VISIBLE_DEVICES && echo $CUDA_VISIBLE_DEVICES >>log$2 && echo $1"
    script += " && until [ $(wc -l <log$2) = 2 ]; do sleep 0.05; done && rmdir on$CUDA_VISIBLE_DEVICES"
    (bench.directory / "t.sh").write_text(script)
    _, issue = bench.study("sh t.sh {arm} {seed}", Controlled=SEEDS)
    result = bench.run(issue, None, "--all --jobs 2 --devices 0,1,2,3 --estimate 1m")
    assert result.code == 0, result.err
    assert sorted(result.out.splitlines()) == ["[1] arm=a", "[2] arm=b", "[3] arm=a", "[4] arm=b"]
    assert [sorted(lines(bench.directory / f"log{seed}")) for seed in (1, 2)] == [["0,1", "2,3"]] * 2
    assert [(step["state"], step["gpus"]) for step in bench.steps(issue)] == [("succeeded", 2)] * 4
    assert "So far 4 succeeded and 0 failed" in result.err


@pytest.mark.slow
def test_jobs_that_do_not_fit_together_take_turns_and_ask_nobody(lab, bench):
    issue = bench.issue("1.5 GPU hours", "\n".join(f"mkdir only && sleep 0.5 && rmdir only # {n}" for n in range(2)))
    assert bench.run(issue, None, "--all --jobs 2 --gpus 1 --estimate 1h").code == 0
    assert [step["state"] for step in bench.steps(issue)] == ["succeeded"] * 2


@pytest.mark.slow
def test_a_signal_cancels_the_jobs_under_way_and_starts_no_more(lab, bench):
    issue = bench.issue(runs="\n".join(f"echo {n} >>log; sleep 600" for n in range(3)))
    argv = [sys.executable, "-m", "supervisor", "run", "--issue", str(issue), "--all", "--devices", "0,1"]
    bench.launchers.append(launcher := subprocess.Popen(argv, env=lab.agent.env, stderr=subprocess.DEVNULL))
    until(lambda: len(lines(bench.directory / "log")) == 2)
    launcher.terminate()
    assert launcher.wait() == 128 + signal.SIGTERM
    assert [step["state"] for step in bench.steps(issue)] == ["cancelled"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--devices", "0")])
def test_a_sweep_that_a_signal_cut_short_does_not_succeed_though_its_script_exits_0(lab, bench, options):
    issue = bench.issue(runs="trap 'exit 0' TERM; touch started; while :; do sleep 0.1; done\ntrue")
    argv = [sys.executable, "-m", "supervisor", "run", "--issue", str(issue), "--all", "--gpus", "1", *options]
    bench.launchers.append(launcher := subprocess.Popen(argv, env=lab.agent.env, stderr=subprocess.PIPE, text=True))
    until((bench.directory / "started").exists)
    launcher.terminate()
    assert launcher.wait() == 128 + signal.SIGTERM
    assert "] succeeded" not in launcher.stderr.read()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--all --jobs 3 --devices 0,1", "a device for each job"),
        ("--all --devices 0,0", "index or UUID once"),
        ("--all --devices 0 --gpus 2", "needs 2 GPUs"),
        ("--all --jobs 2 --slurm", "Slurm chooses"),
        ("--all --pilot", "none of the issue's Runs"),
        ("--jobs 2 true", "go with --all"),
    ],
)
def test_bad_usage_starts_nothing(bench, options, message):
    issue = bench.issue()
    result = bench.run(issue, None, options)
    assert (result.code, message in result.err, bench.steps(issue)) == (1, True, [])


def test_a_pilot_costs_but_is_in_neither_the_results_nor_the_spec_check(lab, bench):
    script = f"""{WAIT}; echo '{{"arm": "a", "lr": 0.5}}' >$RUN_DIR/config.json; true --lr 0.5"""
    study, issue = bench.study(script)
    with meanwhile(bench, lambda: lab.tick(3600)):
        assert bench.run(issue, script, "--pilot --gpus 2 --estimate 2h").code == 0
    lab.sweep()
    assert (issue.open, issue.needs_decision) == (True, False)
    assert bench.listed(study)["gpu_hours"] == pytest.approx(2, abs=0.1)
    assert "succeeded (pilot)" in lab.agent.cli("runs", "list", "--issue", study).out
    results = lab.agent.cli("results", study, "--json").json
    assert [(arm["n"], arm["off_spec"]) for arm in results["arms"]] == [(0, 0)] * 2
    assert "controlled_broken" not in [finding["flaw"] for finding in results["findings"]]


PARSES = (
    "import argparse\np = argparse.ArgumentParser()\np.add_argument('--seed', type=int, default=%d)\np.parse_args()\n"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "seed"),
    [
        ("python one.py && python other.py", 42),
        ("python other.py && python one.py", 42),
        ("python one.py && python two.py", None),
        ("python other.py && python one.py --seed 1", 1),
        ("python two.py --seed=1 && python other.py", 1),
        ("python -m other && true --seed 1", None),
        ("python other.py --seed 1 && python other.py", 42),
        ("for seed in 7 1; do python one.py --seed $seed; done", 7),
    ],
)
def test_of_two_scripts_a_given_value_counts_and_otherwise_one_that_breaks_the_spec(bench, line, seed):
    for name, default in {"one": 1, "two": 2, "other": 42}.items():
        (bench.directory / f"{name}.py").write_text(PARSES % default)
    _, issue = bench.study(line, Controlled="seed in 1,2")
    result = bench.run(issue, None, "--all --gpus 1 --estimate 1m")
    assert bench.listed(issue)["runs"][0]["config"].get("seed") == seed, result.err


@pytest.mark.slow
def test_the_spec_check_does_not_pass_a_run_in_which_a_script_had_a_default_off_the_spec(lab, bench):
    for name in ("prep", "train"):
        (bench.directory / f"{name}.py").write_text(PARSES % 42)
    _, issue = bench.study("python prep.py --seed 1 && python train.py", Controlled="seed=1")
    assert bench.run(issue, None, "--all --gpus 1 --estimate 1m").code == 0
    assert "Controlled `seed=1` may be broken: `train.py` defaulted to `42`" in lab.agent.cli("results", issue).out


def finished_study(lab, bench):
    study, issue = bench.study("t arm=a seed={seed}", Controlled="seed in 1,2")
    for seed in (1, 2):
        Launcher(lab).run(issue, name=f"t arm=a seed={seed}")
    lab.sweep()
    assert (issue.open, study.needs_decision) == (False, True)
    return study, issue


def publish_seeds(lab, study, seeds):
    lab.owner.edit(study, re.search("seed in .*", study.data["body"])[0], f"seed in {seeds}")
    lab.sweep()
    lab.say(study, "publish")


def test_a_seed_that_is_published_later_reopens_the_run_issue_until_it_has_run(lab, bench):
    study, issue = finished_study(lab, bench)
    publish_seeds(lab, study, "1,2,3")
    assert (issue.open, issue.reasons, study.needs_decision, len(study.notices)) == (True, ["ready"], False, 1)
    Launcher(lab).run(issue, name="t arm=a seed=3")
    lab.sweep()
    assert (issue.open, study.needs_decision, len(study.notices)) == (False, True, 2)


def test_a_spec_that_only_rules_out_old_runs_reopens_nothing(lab, bench):
    study, issue = finished_study(lab, bench)
    publish_seeds(lab, study, "1,2\narm=b")
    assert not issue.open


def test_a_run_issue_closes_again_if_the_added_seed_is_taken_back(lab, bench):
    study, issue = finished_study(lab, bench)
    publish_seeds(lab, study, "1,2,3")
    publish_seeds(lab, study, "1,2")
    assert (issue.open, study.needs_decision) == (False, True)


def test_a_run_issue_that_a_person_closes_stays_closed_and_a_launcher_says_what_is_left(lab, bench):
    study, issue = finished_study(lab, bench)
    publish_seeds(lab, study, "1,2,3")
    lab.owner.close(issue)
    publish_seeds(lab, study, "1,2,3,4")
    result = bench.run(issue, None, "--all --gpus 1")
    assert (issue.open, result.code, f"#{issue} is closed with 2 runs left. Reopen it" in result.err) == (
        False,
        2,
        True,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "error",
    ["Ambiguous value for argument 'name=a,b'", "See https://hydra.cc/docs/1.2/advanced/override_grammar/basic"],
)
def test_a_value_that_hydra_refuses_gets_a_hint_on_how_to_quote_it(bench, error):
    result = bench.run(bench.issue(), f'echo "{error}"; exit 1')
    assert """key="'{key}'\"""" in result.err


def test_a_run_under_a_draft_plan_waits_until_the_plan_is_published(lab, bench):
    (study,) = bench.study()
    plan = lab.agent.issue("plan", study, labels=["draft"], Goal="Later")
    issue = lab.agent.issue("run", plan, Runs="true")
    lab.sweep()
    result = bench.run(issue)
    assert (result.code, f"#{plan} is a draft" in result.err, study.needs_decision) == (2, True, False)
    lab.publish(plan)
    assert bench.run(issue).code == 0


@pytest.mark.slow
def test_a_run_whose_launcher_lives_cannot_be_settled(lab, bench):
    issue, results = bench.issue("4 GPU hours"), []
    launcher = bench.spawn(issue, WAIT, "--gpus 4 --estimate 1h")
    until((bench.directory / "started").exists)
    for state in ("state", "elsewhere"):
        settle = ("runs", "settle", "--issue", issue, bench.steps(issue)[0]["id"], "--elapsed", "1s")
        results.append(lab.agent.cli(*settle, XDG_STATE_HOME=str(lab.directory / state)))
    assert [result.code for result in results] == [2, 2]
    assert "still running on this machine" in results[0].err
    assert bench.listed(issue)["gpu_hours"] == 4
    (bench.directory / "go").touch()
    assert launcher.wait() == 0


def test_a_run_on_another_machine_can_be_settled_once_its_launcher_has_been_silent(lab, bench):
    issue, launcher = bench.issue(), Launcher(lab)
    step = Step("run:1", State.RESERVED, gpus=1, estimate=Amounts(9, 9 * 3600), host="node7")
    held = spending.reserve(launcher.session, issue.number, step)
    settle = ("runs", "settle", "--issue", issue, "run:1", "--elapsed", "1h")
    lab.tick(3600)
    launcher.session.read(issue.number)
    spending.report_alive(launcher.session, held)
    shutil.rmtree(lab.directory / "state")
    lab.tick(3600)
    assert "may still be running on node7" in lab.agent.cli(*settle).err
    lab.tick(600)
    assert (lab.agent.cli(*settle).code, bench.listed(issue)["gpu_hours"]) == (0, 1)


def test_a_run_that_the_release_launched_elsewhere_cannot_be_settled_while_it_may_live(lab, bench):
    issue, now = bench.issue(), read_stamp(lab.box.control("clock")["now"])
    step = Step("run:1", State.RUNNING, start=now, gpus=4, estimate=Amounts(4, 3600), host="node7")
    lab.agent.comment(issue, with_record("", Steps((step,))))
    settle = ("runs", "settle", "--issue", issue, "run:1", "--elapsed", "30m")
    assert (lab.agent.cli(*settle).code, bench.listed(issue)["gpu_hours"]) == (2, 4)
    lab.tick(4000)
    assert (lab.agent.cli(*settle).code, bench.listed(issue)["gpu_hours"]) == (0, 2)


@pytest.mark.parametrize(("rival_is", "is_admitted"), [("new", False), ("over", True)])
def test_what_a_launcher_read_a_moment_ago_neither_admits_nor_refuses(lab, bench, rival_is, is_admitted):
    issue, rival, launcher = bench.issue(), Launcher(lab), Launcher(lab)
    held = rival.start(issue, 6) if rival_is == "over" else None
    launcher.session.keep_family()
    launcher.session.read(issue.number)
    if held:
        rival.finish(held, 0)
    else:
        rival.start(issue, 6)
    assert launcher.session.just_read(issue.number)
    if is_admitted:
        assert launcher.start(issue, 6).step.state is State.RUNNING
    else:
        assert launcher.refused(issue, 6) == ["over_budget"]


@pytest.mark.slow
@pytest.mark.parametrize(("remedy", "launches"), [("fix the script", 2), ("relax the spec", 1)])
def test_a_line_whose_run_broke_the_spec_is_still_to_be_run(lab, bench, remedy, launches):
    (settings := bench.directory / "defaults.json").write_text('{"lr": 0.5}')
    study, issue = bench.study("cp defaults.json $RUN_DIR/config.json")
    bench.run(issue, None, "--all --gpus 1 --estimate 1h")
    lab.sweep()
    lab.say(issue, "option 1")
    assert issue.open
    if remedy == "fix the script":
        settings.write_text('{"lr": 3e-4}')
    else:
        lab.owner.edit(study, "lr=3e-4", "lr=0.5")
        lab.publish(study)
    assert bench.run(issue, None, "--all --gpus 1 --estimate 1h").code == 0
    lab.sweep()
    assert (len(bench.steps(issue)), issue.open) == (launches, False)


@pytest.mark.parametrize(
    ("line", "code"),
    [("(exit 3) 2>&1 | tee log", 3), ("(exit 3) |& tail -5", 3), ("yes | true | tee log", 0), ("true | tee log", 0)],
)
def test_a_crash_is_not_lost_in_a_pipe(line, code, tmp_path):
    assert subprocess.call(argv_of(line, for_slurm=False), cwd=tmp_path) == code
