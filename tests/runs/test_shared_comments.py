"""One machine's steps share a comment, and admission stays safe between machines."""

import os
import shutil
from contextlib import contextmanager
from unittest import mock

import pytest
from msgspec.structs import replace

from supervisor.app import spending
from supervisor.app.shared_comments import SharedComments
from supervisor.github import writer
from supervisor.model.amounts import Amounts
from supervisor.model.records import Note, State, Step, Steps, Written
from supervisor.parsing.records import with_record
from supervisor.system.files import state_home
from tests.lab import record_of, text_of
from tests.scenarios.steps import Launcher


@pytest.fixture
def launcher(lab):
    return Launcher(lab)


@contextmanager
def on_another_machine(lab):
    with mock.patch.dict(os.environ, XDG_STATE_HOME=str(lab.directory / "other")):
        yield


def states(issue):
    return [[step["state"] for step in record_of(each)["steps"]] for each in issue.records("steps")]


def test_each_machine_and_each_account_has_a_comment_of_its_own(lab, bench, launcher):
    issue = bench.issue()
    launcher.run(issue, name="first")
    launcher.fail(issue, name="second")
    with on_another_machine(lab):
        launcher.start(issue)
    assert lab.owner.cli("run", "--issue", issue, "--gpus", 0, "--", "true").code == 0
    assert states(issue) == [["succeeded", "failed"], ["running"], ["succeeded"]]
    assert text_of(issue.records("steps")[0]) == (
        "Runs count 2 GPU hours, 2h.\n"
        "- Run `first` succeeded, and used 1 GPU hour, 1h.\n"
        "- Run `second` failed, and used 1 GPU hour, 1h. `oom`"
    )


def test_a_result_that_does_not_fit_moves_to_the_next_comment_and_counts_once(lab, bench, launcher):
    issue = bench.issue()
    held = [launcher.start(issue, 2) for _ in range(3)]
    lab.sweep()
    for each in held:
        launcher.finish(each, config={"notes": "x " * 12_000})
    launcher.run(issue)
    lab.sweep()
    assert states(issue) == [["succeeded"] * 2] * 2
    assert bench.listed(issue)["gpu_hours"] == pytest.approx(4)


def test_a_disk_that_was_restored_from_a_backup_takes_no_record_back(lab, bench, launcher):
    issue = bench.issue()
    launcher.run(issue)
    shutil.copytree(state_home(), lab.directory / "backup")
    launcher.run(issue)
    shutil.copytree(lab.directory / "backup", state_home(), dirs_exist_ok=True)
    launcher.run(issue)
    assert states(issue) == [["succeeded"] * 2, ["succeeded"]]


def test_a_run_is_settled_though_its_machine_has_lost_its_copy(lab, bench, launcher):
    issue = bench.issue()
    held = launcher.start(issue, 8)
    launcher.moves()
    launcher.finish(held, 2)
    assert bench.listed(issue)["gpu_hours"] == pytest.approx(2)


def test_an_approvers_correction_is_not_written_over(lab, bench, launcher):
    issue = bench.issue()
    record = launcher.run(issue, name="tpyo")
    lab.owner.edit_comment(record, record["body"].replace("tpyo", "typo"))
    launcher.run(issue)
    assert [step["name"] for step in bench.steps(issue)] == ["typo", "train"]


@pytest.mark.parametrize(("becomes", "is_admitted"), [(State.RUNNING, False), (State.REFUSED, True), (None, False)])
def test_a_reservation_with_a_later_time_is_waited_for(lab, bench, launcher, monkeypatch, becomes, is_admitted):
    """Its machine's clock may be ahead, and it may have read the issue before this one wrote."""
    issue = bench.issue()

    def rival(state):
        step = Step("rival", state, gpus=1, estimate=Amounts(6))
        return with_record("", Steps((step,), series="a", times={"rival": Written(9e9, 9e9)}))

    comment = lab.agent.comment(issue, rival(State.RESERVED))
    monkeypatch.setattr(spending, "MOST_LOOKS", 3)
    launcher.session.github.pause = lambda _: becomes and lab.agent.edit_comment(comment, rival(becomes))
    if is_admitted:
        assert launcher.start(issue, 6).step.state is State.RUNNING
    else:
        assert launcher.refused(issue, 6) == ["over_budget"]


def test_a_note_shares_its_comment_with_the_steps_that_follow(lab, bench, launcher):
    issue, session = bench.issue(), launcher.session
    seen = session.read(issue.number).threads[issue.number]
    comments = SharedComments(session, issue.number)
    note = Note("claim", {"beat": 1})
    comment = comments.begin("Taken.", note, seen)
    launcher.run(issue)
    comments.rewrite(comment, "Released.", replace(note, data={"beat": 2}), is_last=True)
    (shared,) = issue.records("steps")
    assert text_of(shared) == "Released.\n\nRun `train` succeeded, and used 1 GPU hour, 1h."
    assert record_of(shared)["note"]["data"] == {"beat": 2}


def test_a_note_that_is_taken_back_leaves_the_steps_in_its_comment(lab, bench, launcher):
    issue, session = bench.issue(), launcher.session
    comments = SharedComments(session, issue.number)
    comment = comments.begin("Taken.", Note("claim"), session.read(issue.number).threads[issue.number])
    launcher.run(issue)
    comments.take_back(comment)
    (shared,) = issue.records("steps")
    assert text_of(shared) == "Run `train` succeeded, and used 1 GPU hour, 1h."


def test_the_jobs_of_a_multirun_go_in_the_machines_comment_until_it_is_full(lab, bench, launcher):
    bench.run(issue := bench.issue())
    jobs = [Step(f"run:a.{n}", State.SUCCEEDED, name=f"{n}" * 15_000, gpu_hours=1) for n in range(5)]
    for some in (jobs[:2], jobs):
        spending.record(launcher.session, issue.number, some)
    assert [len(record_of(comment)["steps"]) for comment in issue.records("steps")] == [4, 2]
    assert bench.listed(issue)["gpu_hours"] == pytest.approx(5, abs=0.01)


def test_a_run_that_is_settled_after_its_comment_was_deleted_is_recorded_as_settled(lab, bench, launcher):
    issue, step = bench.issue(), Step("run:a", State.RUNNING, estimate=Amounts(1))
    seen = launcher.session.read(issue.number).threads[issue.number]
    SharedComments(launcher.session, issue.number).add(step, seen)
    (comment,) = issue.records("steps")
    writer.delete_comment(launcher.session.github, comment["id"])
    spending.record(launcher.session, issue.number, [replace(step, state=State.CANCELLED, gpu_hours=5)])
    assert states(issue) == [["cancelled"]]
