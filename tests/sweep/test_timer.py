"""A turn that nobody takes ends on time, though no event marks its end."""

import pytest
import yaml

from supervisor.scaffold import render
from supervisor.scaffold.source import VENDORED
from supervisor.scaffold.workflows import WORKFLOW_PATH
from supervisor.sweep import timer
from tests.scenarios.queueing import QUEUE, as_app, move_main, press_update, try_merge

WORKFLOW = render.workflow(render.Setup(VENDORED))


@pytest.fixture(autouse=True)
def queue(lab):
    lab.owner.commit("main", {WORKFLOW_PATH: WORKFLOW})
    lab.configure(QUEUE)
    granted = yaml.safe_load(WORKFLOW)["jobs"]["timer"]["permissions"]
    lab.timer = lab.account("timer[bot]", permissions={name.replace("-", "_"): to for name, to in granted.items()})


def timed(lab, *args):
    """Sweep. Returns the end of the turn that the timer is given, if any."""
    path = lab.directory / "outputs"
    path.write_text("")
    lab.sweep(*args, GITHUB_OUTPUT=str(path))
    return dict(line.split("=") for line in path.read_text().splitlines()).get("turn-ends")


def sweeps_started(lab):
    return [(each["workflow"], each["ref"]) for each in lab.box.control("dispatches")]


def behind_an_update(lab):
    """An agent has updated its PR and gone, and a person's `merge` waits behind it."""
    gone = lab.ready_pull("agent")
    move_main(lab)
    try_merge(lab, gone)
    persons = lab.ready_pull()
    lab.owner.comment(persons, "merge")
    return gone, persons


def while_it_sleeps(lab, *acts):
    """Each look of the timer's is followed by the next of these."""
    acts = list(acts)

    def hook(request, response):
        if request.token == "timer" and "pullRequests(first" in (request.graphql or "") and acts:
            acts.pop(0)()

    lab.box.after.append(hook)
    return acts


def test_a_persons_merge_lands_when_the_turn_before_it_runs_out(lab):
    _, persons = behind_an_update(lab)
    until = timed(lab)
    acts = while_it_sleeps(lab, lambda: lab.tick(1000), lambda: lab.tick(700), lambda: lab.tick(101))
    assert "Started a sweep" in lab.timer.cli("timer", until).out
    assert (acts, sweeps_started(lab)) == ([], [("supervisor.yml", "main")])
    assert timed(lab) is None
    assert persons.merged


def test_a_turn_that_is_taken_starts_no_sweep(lab):
    first, _ = behind_an_update(lab)
    until = timed(lab)
    while_it_sleeps(lab, lambda: lab.owner.close(first))
    assert "moved on" in lab.timer.cli("timer", until).out
    assert sweeps_started(lab) == []


def test_an_outage_does_not_end_the_wait(lab):
    behind_an_update(lab)
    until = timed(lab)
    lab.tick(1801)
    lab.box.control("faults", kind="502_before", token="timer", query="pullRequests(first", times=None)
    assert lab.timer.cli("timer", until).code == 0
    assert len(sweeps_started(lab)) == 1


@pytest.mark.parametrize(
    "fault", [{"times": 20}, {"path": "/dispatches", "times": 2}], ids=["at its start", "at the turn's end"]
)
def test_it_starts_the_sweep_once_an_outage_is_over(lab, monkeypatch, fault):
    monkeypatch.setattr(timer, "LOOPBACK_POLL_SECONDS", 0)
    behind_an_update(lab)
    until = timed(lab)
    lab.tick(1801)
    lab.box.control("faults", kind="502_before", token="timer", **fault)
    assert lab.timer.cli("timer", until).code == 0
    assert len(sweeps_started(lab)) == 1


def test_it_gives_up_on_a_long_outage_and_says_so(lab, monkeypatch):
    monkeypatch.setattr(timer, "LOOPBACK_POLL_SECONDS", 0)
    behind_an_update(lab)
    until = timed(lab)
    lab.tick(1801)
    lab.box.control("faults", kind="502_before", token="timer", path="/dispatches", times=None)
    result = lab.timer.cli("timer", until)
    assert (result.code, "502" in result.err) == (1, True)
    assert sum(each["path"].endswith("/dispatches") for each in lab.box.control("requests")) == timer.OUTAGE_TRIES


@pytest.mark.parametrize(
    ("key", "is_running", "is_timed"),
    [
        ("", False, True),
        ("", True, False),
        ("timer: 2h", True, True),
        ("timer: 10m", False, False),
        ("timer: 0", False, False),
        ("timer: off", False, False),
    ],
)
def test_no_job_sleeps_for_longer_than_the_config_allows(lab, key, is_running, is_timed):
    lab.configure(QUEUE + key)
    first, _ = behind_an_update(lab)
    if is_running:
        lab.check(first, None)
    assert bool(timed(lab)) == is_timed


def test_a_turn_that_ends_during_the_sweep_still_gets_its_timer(lab, monkeypatch):
    behind_an_update(lab)
    until, lab.settled = timed(lab), False

    def slowly(session, *_):
        lab.tick(1801)
        session.reader().open()
        return ()

    monkeypatch.setattr("supervisor.cli.sweep.notify", slowly)
    assert timed(lab) == until


def test_a_dry_run_sets_no_timer(lab):
    behind_an_update(lab)
    assert timed(lab)
    assert timed(lab, "--dry-run") is None


@pytest.mark.parametrize("has_app", [False, True])
def test_agents_that_count_off_turns_by_themselves_cost_no_timer(lab, has_app):
    if has_app:
        as_app(lab)
    for _ in range(2):
        lab.ready_pull("agent")
    move_main(lab)
    assert bool(timed(lab)) == has_app


def test_a_button_that_waits_for_the_person_costs_no_timer(lab):
    pulls = lab.ready_pull(), lab.ready_pull()
    move_main(lab)
    for pull in pulls:
        lab.owner.comment(pull, "merge")
    assert timed(lab) is None
    press_update(lab.owner, pulls[0])
    assert timed(lab)


@pytest.mark.parametrize("value", ["30", "true"])
def test_a_timer_with_no_unit_is_an_error(lab, value):
    lab.configure(f"{QUEUE}timer: {value}\n")
    assert f'"{value}" is not a length of time' in lab.sweep(code=1).err


def test_it_stops_when_nobody_waits_any_more(lab):
    _, persons = behind_an_update(lab)
    until = timed(lab)
    lab.say(persons, "hold")
    lab.tick(1801)
    assert "moved on" in lab.timer.cli("timer", until).out
