"""The shipped workflow and action, under act."""

import shutil

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import rsa

from supervisor.scaffold import checkout
from supervisor.scaffold.workflows import WORKFLOW_PATH
from tests.integration.actions.act import Actions
from tests.scaffold.conftest import SIZE_LIMIT, SOURCE, push
from tests.scenarios.queueing import QUEUE
from tests.sweep.test_timer import behind_an_update, sweeps_started

CACHE_STAND_IN = """\
name: cache
description: Shows what the real one would be given.
inputs: {path: {description: x}, key: {description: x}}
runs:
  using: composite
  steps:
    - {shell: bash, run: 'echo "cached ${{ inputs.path }} as ${{ inputs.key }}."'}
"""


@pytest.fixture
def own(lab, project_copy, runner_home):
    """This repository's own workflow."""
    return Actions(lab, project_copy, runner_home)


@pytest.fixture
def pinned(lab, clone, project_copy, runner_home):
    """An adopter's workflow, in a workspace that holds a package of the same name."""
    checkout.write(clone / "supervisor/__init__.py", "raise SystemExit('the workspace was imported')")
    checkout.write(clone / "pip/__init__.py", "raise SystemExit('the workspace was imported')")
    assert lab.owner.cli("init", "--apply", "--source", SOURCE).code == 0
    push(clone)
    options = ("--local-repository", f"{SOURCE}={project_copy}", "--env", f"PYTHONPATH={clone}")
    return Actions(lab, clone, runner_home, *options)


def test_the_schedule_asks_for_publish(lab, own):
    task = lab.agent.task()
    own.run("schedule", schedule="23 */6 * * *")
    assert (len(task.questions), task.needs_decision) == (1, True)


def test_a_merge_comment_merges_and_talk_starts_no_job(lab, own):
    lab.require_gate()
    pull = lab.ready_pull()
    before = lab.usage()
    own.comment(lab.owner, pull, "I will read this tomorrow.")
    assert lab.usage() == before
    own.comment(lab.owner, pull, "merge")
    assert (pull.merged, pull.task.open) == (True, False)


def test_a_tampered_wheel_in_the_cache_is_replaced(own, runner_home):
    own.run("schedule")
    assert "Installed from cached wheels" in own.run("schedule")
    (wheel,) = (runner_home / ".cache/gh-supervisor/wheels").glob("click-*.whl")
    good = wheel.read_bytes()
    wheel.write_bytes(good + b"tampered")
    assert "Installed from downloaded wheels" in own.run("schedule")
    assert wheel.read_bytes() == good


def test_githubs_runners_go_through_the_cache_action(lab, project_copy, runner_home, tmp_path):
    """act is not a hosted runner, so the condition is turned round. A stand-in takes the place of actions/cache."""
    workspace = shutil.copytree(project_copy, tmp_path / "workspace")
    action = (workspace / "action.yml").read_text()
    (workspace / "action.yml").write_text(action.replace("== 'github-hosted'", "!= 'github-hosted'"))
    checkout.write(tmp_path / "cache/action.yml", CACHE_STAND_IN)
    used = (workspace / "supervisor/scaffold/action/cache/action.yml").read_text().partition("uses: ")[2].split()[0]
    log = Actions(lab, workspace, runner_home, "--local-repository", f"{used}={tmp_path / 'cache'}").run("schedule")
    key = log.partition("cached ~/.cache/gh-supervisor/wheels as gh-supervisor-")[2].partition(".")[0]
    assert len(key.rpartition("-")[2]) == 64, log


def test_install_only_leaves_the_command_on_the_path(lab, clone, pinned):
    task, workflow = lab.agent.task(), clone / WORKFLOW_PATH
    later = "        with: {command: install}\n      - run: supervisor explain --help\n"
    workflow.write_text(workflow.read_text() + later)
    assert "Usage: supervisor explain" in pinned.run("schedule")
    assert task.comments == []


def test_a_vendored_wheel_runs_only_while_its_hash_is_right(lab, clone, runner_home):
    checkout.write(clone / ".pre-commit-config.yaml", SIZE_LIMIT)
    assert lab.owner.cli("init", "--vendor").code == 0
    task, actions, workflow = lab.agent.task(), Actions(lab, clone, runner_home), clone / WORKFLOW_PATH
    workflow.write_text(workflow.read_text() + "      - run: supervisor --version\n")
    assert "supervisor, version" in actions.run("schedule")
    assert task.needs_decision
    archive = max(clone.glob(".github/actions/supervisor/gh_supervisor-*"))
    archive.write_bytes(archive.read_bytes() + b"more")
    assert "its hash is not the one in action.yml" in actions.run("schedule", succeed=False)


def test_moving_to_an_app_keeps_decisions_and_drops_trust_in_actions(lab, clone, pinned):
    pull = lab.ready_pull()
    key = rsa.generate_private_key(65537, 2048)
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo).decode()
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.TraditionalOpenSSL, pem.NoEncryption()).decode()
    lab.account("lab-supervisor[bot]", public_key=public)
    assert lab.owner.cli("init", "--apply", "--app", "lab-supervisor").code == 0
    push(clone)
    assert "app-key is empty" in pinned.run("schedule", succeed=False)

    forged = lab.agent.task()
    (decision,) = pull.task.records("decision")
    forgery = decision["body"].replace(f'"number":{pull.task}', f'"number":{forged}')
    lab.actions.comment(forged, forgery.replace(f'"target":{pull.task}', f'"target":{forged}'))
    pinned.options += ["--secret", f"SUPERVISOR_APP_KEY={private}"]
    log = pinned.run("push", ref="refs/heads/main")
    assert (pull.task.published, forged.published) == (True, False)
    assert private.splitlines()[1] not in log

    pinned.comment(lab.owner, pull, "merge")
    assert pull.pull["merged_by"]["login"] == "lab-supervisor[bot]"


def test_the_timer_starts_a_sweep_when_a_turn_runs_out(lab, clone, runner_home):
    assert lab.owner.cli("init", "--vendor").code == 0
    push(clone)
    lab.configure(QUEUE)
    _, persons = behind_an_update(lab)
    lab.sweep()
    lab.tick(1700)

    def passes(request, response):
        """The timer looks at the line with no other request between, as no sweep does."""
        looks[:] = [*looks, request] if "pullRequests(first" in (request.graphql or "") else []
        if len(looks) == 3:
            lab.tick(200)

    looks, actions = [], Actions(lab, clone, runner_home)
    lab.box.after.append(passes)
    assert "The turn has run out" in actions.run("schedule")
    assert (sweeps_started(lab), persons.merged) == ([("supervisor.yml", "main")], False)
    assert "The turn" not in actions.run("workflow_dispatch", ref="refs/heads/main")
    assert persons.merged
