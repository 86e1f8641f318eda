"""A quota or an outage spends no round and asks nobody, until its deadline."""

import http.server
import threading
import time

import pytest

from supervisor.agents.registry import AGENTS
from supervisor.agents.usage import ServiceFault
from supervisor.model.errors import Outage
from supervisor.system.git import remote_failure
from supervisor.system.process import Finished
from tests.work.shop import PASS, SUPERVISOR, WRITE, git, states, turns, until
from tests.work.test_dispatch import started, switch_on
from tests.work.test_limits import prints

PASSES, NEEDS_A_PERSON = ServiceFault(passes=True), ServiceFault(passes=False)
WEEK = 7 * 24 * 3600
FAILED = {"type": "result", "is_error": True, "result": "No."}


def quota(reset):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": reset}}
    return [limit, {"type": "assistant", "error": "rate_limit"}, FAILED | {"api_error_status": 429}]


def codex_error(cause):
    return [{"type": "event_msg", "payload": {"type": "task_complete", "error": {"codex_error_info": cause}}}]


@pytest.mark.parametrize(
    ("cli", "printed", "transcript", "fault"),
    [
        ("claude", quota(99), [], ServiceFault(passes=True, reset=99)),
        ("claude", [{"type": "assistant", "error": "billing_error"}, FAILED | {"api_error_status": 400}], [], PASSES),
        ("claude", [{"type": "assistant", "error": "authentication_failed"}, FAILED], [], NEEDS_A_PERSON),
        ("claude", [{"type": "assistant", "error": "unknown"}, FAILED | {"api_error_status": 400}], [], None),
        ("claude", [{"type": "system", "subtype": "api_retry", "error": "overloaded"}], [], PASSES),
        (
            "claude",
            [{"type": "system", "subtype": "api_retry", "error": "overloaded"}, {"type": "assistant"}],
            [],
            None,
        ),
        ("claude", [FAILED | {"result": "The rate limit test is overloaded"}], [], None),
        ("codex", [{"type": "turn.failed"}], codex_error("server_overloaded"), PASSES),
        ("codex", [{"type": "turn.failed"}], codex_error({"any": {"http_status_code": 401}}), NEEDS_A_PERSON),
        ("codex", [{"type": "turn.failed"}], codex_error("context_window_exceeded"), None),
        ("codex", [{"type": "thread.started"}, {"type": "error"}], [], PASSES),
        ("gemini", [{"session_id": "s", "error": {"code": 429}}], [], PASSES),
        ("gemini", [{"session_id": "s", "error": {"code": 400, "message": "quota"}}], [], None),
    ],
)
def test_each_clis_own_error_fields(cli, printed, transcript, fault):
    assert AGENTS[cli].fault_in(printed, transcript) == fault


@pytest.mark.slow
def test_refusals_spend_no_round_and_each_pause_is_longer(shop):
    shop.configure("{max_rounds: 2}")
    task, agent = shop.task(), shop.script("exit 75", "exit 75", WRITE)
    for _ in range(2):
        assert "Waiting for you: nothing" in shop.work(task, agent).out
    assert [step["retry_at"] - step["end"] for step in turns(task)] == pytest.approx([15, 60], abs=5)
    assert shop.work(task, agent).code == 0
    assert len(task.records("steps")) == 1


def test_an_outage_becomes_a_question_only_after_a_day(shop, lab):
    task = shop.task()
    shop.work(task, "exit 75")
    lab.tick(23 * 3600)
    shop.work(task, "exit 75")
    lab.sweep()
    assert (task.explain()["move"], task.explain()["questions"]) == ("agent", [])
    lab.tick(2 * 3600)
    lab.sweep()
    (question,) = task.explain()["questions"]
    assert "a quota or an outage" in question["blocked"]


@pytest.mark.slow
def test_a_reviewers_outage_repeats_only_the_review(shop):
    task, agent, reviewer = shop.task(), shop.script(WRITE), shop.script("exit 75", PASS)
    assert shop.work(task, agent, reviewer).code == 1
    assert task.explain()["move"] == "reviewer"
    assert shop.work(task, agent, reviewer).code == 0
    assert states(task) == ["implement succeeded", "review cancelled", "review succeeded"]


def test_words_about_a_quota_are_a_failure_like_any_other(shop):
    shop.configure("{max_rounds: 1}")
    task = shop.task()
    assert shop.work(task, "echo 'API Error: 429 usage limit reached, overloaded'; exit 1").code == 2
    assert states(task) == ["implement failed"]


def said(worker, words):
    return next(line for line in worker.stdout if words in line)


@pytest.mark.slow
def test_a_watching_worker_takes_a_task_again_once_it_is_answered(shop, lab):
    task = shop.task()
    agent = shop.script(f"{SUPERVISOR} ask {task} 'Which way?' --option this --option that", WRITE)
    with shop.start("--next", agent, PASS, "--watch") as worker:
        try:
            assert f"#{task}" in said(worker, "Watching for work. Waiting for you")
            lab.owner.comment(task, "option 1")
            lab.actions.cli("sweep")
            until(lambda: not task.open)
        finally:
            worker.terminate()


@pytest.mark.slow
def test_a_watching_worker_outlasts_github_a_broken_config_and_an_error_on_a_task(shop, lab):
    task = shop.task(Acceptance=None)
    with shop.start("--next", WRITE, PASS, "--watch") as worker:
        try:
            said(worker, "Watching for work")
            lab.box.control("faults", kind="502_before", token="agent", times=None)
            said(worker, "502")
            lab.box.control("faults", clear=True)
            shop.configure("{no_such_key: 1}")
            said(worker, "no_such_key")
            shop.configure("{checks: [own]}", own="checks: ['true']")
            until(lambda: not task.open)
        finally:
            worker.terminate()


@pytest.mark.slow
def test_a_watching_worker_sleeps_until_the_reset_and_takes_new_work(shop, lab):
    first = shop.task()
    agent = shop.script(f"{prints(*quota(time.time() + 3600))}; exit 1", 'mkdir -p src; echo "x = $n" > src/a.py')
    with shop.start("--next", agent, PASS, "--watch") as worker:
        try:
            said(worker, "Sleeping until")
            assert states(first) == ["implement cancelled"]
            lab.tick(3700)
            until(lambda: not first.open)
            second = lab.owner.task(Acceptance="true", Merge="agent")
            lab.owner.comment(second, "publish")
            lab.actions.cli("sweep")
            until(lambda: not second.open)
        finally:
            worker.terminate()
    assert len(agent.prompts) == 3


def test_a_watching_worker_ends_on_what_no_wait_mends(shop):
    shop.task()
    result = shop.work("--next", "exit 127", PASS, "--watch")
    assert result.code == 1
    assert "No agent could take the turn" in result.out


def test_on_actions_a_later_sweep_starts_the_task_again_once(shop, lab):
    switch_on(lab, 1)
    task = shop.task()
    shop.work(task, f"{prints(*quota(time.time() + 3 * 3600))}; exit 1")
    for hours, starts in ((1, 1), (3, 2), (1, 2)):
        lab.tick(hours * 3600)
        lab.sweep()
        assert started(lab) == [task.number] * starts


@pytest.mark.slow
def test_an_answer_ends_the_pause_of_a_weekly_quota(shop, lab):
    switch_on(lab, 1)
    task = shop.task()
    shop.work(task, f"{prints(*quota(time.time() + WEEK))}; exit 1")
    lab.tick(25 * 3600)
    lab.sweep()
    assert started(lab) == [task.number]
    lab.say(task, "option 1")
    lab.sweep()
    assert started(lab) == [task.number] * 2


@pytest.mark.slow
def test_an_answer_wakes_a_watching_worker_before_the_reset(shop, lab):
    task, agent = shop.task(), shop.script(f"{prints(*quota(time.time() + WEEK))}; exit 1", WRITE)
    with shop.start("--next", agent, PASS, "--watch") as worker:
        try:
            said(worker, "Sleeping until")
            lab.tick(25 * 3600)
            lab.actions.cli("sweep")
            lab.owner.comment(task, "option 1")
            lab.actions.cli("sweep")
            until(lambda: not task.open)
        finally:
            worker.terminate()


@pytest.mark.parametrize(
    ("said", "is_outage"),
    [
        ("fatal: unable to access 'https://github.example/a/b/': The requested URL returned error: 503", True),
        ("error: RPC failed; HTTP 502 curl 22 The requested URL returned error: 502", True),
        ("ssh: connect to host github.example port 22: Connection timed out", True),
        ("! [remote rejected] a -> b (Internal Server Error)", True),
        ("fatal: unable to access 'https://github.example/a/b/': The requested URL returned error: 403", False),
        ("error: RPC failed; HTTP 413 curl 22 The requested URL returned error: 413", False),
        ("! [remote rejected] a -> supervisor/task-503 (protected branch hook declined)", False),
    ],
)
def test_a_failure_of_git_is_an_outage_if_its_server_did_not_answer(said, is_outage):
    assert isinstance(remote_failure("push", Finished(128, errors=said)), Outage) is is_outage


@pytest.fixture
def down():
    """The address of a git server that answers 503."""

    class Down(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(503)

    with http.server.HTTPServer(("127.0.0.1", 0), Down) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/lab/demo.git"
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("key", ["url", "pushurl"])
def test_an_outage_of_gits_server_starts_the_task_again_after_ever_longer_pauses(shop, lab, down, key):
    switch_on(lab, 1)
    task = shop.task()
    git(shop.clone, "config", f"remote.origin.{key}", down)
    for tries, pause in enumerate((60, 240), 1):
        assert "Waiting for you: nothing" in shop.work(task, SUPERVISOR_SOLE_JOB=str(task)).out
        lab.tick(pause - 30)
        lab.sweep()
        assert len(started(lab)) == tries
        lab.tick(60)
        lab.sweep()
        assert len(started(lab)) == tries + 1
