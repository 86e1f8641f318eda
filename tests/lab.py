"""A repository in the sandbox, and the people who act in it. The supervisor's commands reach it over HTTP."""

import io
import itertools
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

from supervisor.cli.main import run

BOT = "github-actions[bot]"
CONFIG = "approvers: [owner]\nagents: [agent]\nprotected: [eval/**]\nrequired_checks: [test]\n"
_OURS = ("GH_", "GITHUB_", "SUPERVISOR_", "MLFLOW_", "SLURM_", "CUDA_")
_names = itertools.count(1)


def body_of(**fields):
    return "\n\n".join(f"### {name}\n\n{value}" for name, value in fields.items() if value is not None)


def record_of(comment):
    """The JSON of a comment's record, or {}."""
    _, marker, rest = comment["body"].rpartition("<!-- supervisor:v1 ")
    return json.loads(rest.removesuffix(" -->")) if marker else {}


def text_of(comment):
    return comment["body"].partition("\n\n<!-- supervisor:")[0]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Thread:
    """An issue, read afresh on every look."""

    def __init__(self, lab, number):
        self.lab, self.number = lab, number

    def __str__(self):
        return str(self.number)

    def _get(self, path):
        return self.lab.box.call("owner", "GET", path)

    def _all(self, path):
        found = []
        for page in itertools.count(1):
            found += (items := self._get(f"{path}?per_page=100&page={page}"))
            if len(items) < 100:
                return found
        raise AssertionError

    @property
    def data(self):
        return self._get(f"issues/{self.number}")

    @property
    def open(self):
        return self.data["state"] == "open"

    @property
    def labels(self):
        return {label["name"] for label in self.data["labels"]}

    @property
    def needs_decision(self):
        return "needs-decision" in self.labels

    @property
    def comments(self):
        return self._all(f"issues/{self.number}/comments")

    def records(self, *kinds):
        """The comments that hold a record of one of these types."""
        return [comment for comment in self.comments if record_of(comment).get("type") in kinds]

    def _said(self, *kinds):
        return [text_of(comment) for comment in self.records(*kinds) if comment["user"]["type"] == "Bot"]

    @property
    def card(self):
        (card,) = self._said("card")
        return card

    @property
    def questions(self):
        """The supervisor's, answered or not, less those that it withdrew."""
        return [text for text in self._said("question") if text.startswith("Blocked:")]

    @property
    def decisions(self):
        return self._said("decision")

    @property
    def replies(self):
        return self._said("decision", "refusal")

    @property
    def last_reply(self):
        return self.replies[-1]

    @property
    def notices(self):
        return self._said("notice")

    def explain(self):
        result = self.lab.agent.cli("explain", self, "--json")
        assert result.code == 0, result.err
        return result.json

    @property
    def reasons(self):
        return [reason["code"] for reason in self.explain()["reasons"]]

    @property
    def published(self):
        return self.explain()["standing"] == "published"


class Pull(Thread):
    def __init__(self, lab, number, branch, task):
        super().__init__(lab, number)
        self.branch, self.task = branch, task

    @property
    def pull(self):
        return self._get(f"pulls/{self.number}")

    @property
    def head(self):
        return self.pull["head"]["sha"]

    @property
    def merged(self):
        return self.pull["merged"]

    @property
    def assignees(self):
        return [user["login"] for user in self.data["assignees"]]

    @property
    def status(self):
        statuses = self._get(f"commits/{self.head}/status")["statuses"]
        return next((status for status in statuses if status["context"] == "supervisor/gate"), None)

    @property
    def gate(self):
        return (self.status or {}).get("state")


class Person:
    """Each action is followed by two seconds on the sandbox's clock, since a tie in time grants nothing."""

    def __init__(self, lab, name):
        self.lab, self.name = lab, name

    def call(self, method, path, body=None):
        answer = self.lab.box.call(self.name, method, path, body)
        self.lab.tick()
        return answer

    @property
    def env(self):
        """For a command that runs as this account."""
        box = self.lab.box
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
        kept["XDG_STATE_HOME"] = str(self.lab.directory / "state")
        return kept | {"GITHUB_API_URL": box.api, "GITHUB_REPOSITORY": box.repo, "GH_TOKEN": box.tokens[self.name]}

    def cli(self, *args, **env):
        out, err = io.StringIO(), io.StringIO()
        with mock.patch.dict(os.environ, self.env | env, clear=True), redirect_stdout(out), redirect_stderr(err):
            code = run([str(arg) for arg in args])
        self.lab.tick()
        return Result(code, out.getvalue(), err.getvalue())

    def issue(self, kind, parent=None, labels=(), title=None, body=None, **fields):
        labels = [*([kind] if kind else []), *labels]
        issue = {"title": title or f"A {kind} issue", "body": body or body_of(**fields), "labels": labels}
        made = Thread(self.lab, self.call("POST", "issues", issue)["number"])
        if parent:
            self.attach(made, parent)
        return made

    def task(self, parent=None, labels=(), **fields):
        return self.issue("code", parent, labels, **{"Goal": "Fix it", "Scope": "src/**"} | fields)

    def attach(self, child, parent):
        self.call("POST", f"issues/{parent}/sub_issues", {"sub_issue_id": child.data["id"], "replace_parent": True})

    def detach(self, child, parent):
        self.call("DELETE", f"issues/{parent}/sub_issue", {"sub_issue_id": child.data["id"]})

    def block(self, issue, by):
        self.call("POST", f"issues/{issue}/dependencies/blocked_by", {"issue_id": by.data["id"]})

    def edit(self, thread, old, new):
        body = thread.data["body"]
        assert old in body
        self.call("PATCH", f"issues/{thread}", {"body": body.replace(old, new)})

    def close(self, thread, reason="completed"):
        self.call("PATCH", f"issues/{thread}", {"state": "closed", "state_reason": reason})

    def reopen(self, thread):
        self.call("PATCH", f"issues/{thread}", {"state": "open"})

    def label(self, thread, name):
        self.call("POST", f"issues/{thread}/labels", {"labels": [name]})

    def unlabel(self, thread, name):
        self.call("DELETE", f"issues/{thread}/labels/{name}")

    def comment(self, thread, body):
        return self.call("POST", f"issues/{thread}/comments", {"body": body})

    def edit_comment(self, comment, body):
        return self.call("PATCH", f"issues/comments/{comment['id']}", {"body": body})

    def delete_comment(self, comment):
        self.call("DELETE", f"issues/comments/{comment['id']}")

    def commit(self, branch, files, message="Work", **more):
        sha = self.lab.box.control("commit", login=self.name, branch=branch, files=files, message=message, **more)[
            "sha"
        ]
        self.lab.tick()
        return sha

    def push(self, pull, files=None, **more):
        return self.commit(pull.branch, files or {"src/a.py": f"x = {next(_names)}\n"}, **more)

    def pull(self, task=None, files=None, branch=None, message="Work", **fields):
        branch = branch or f"work-{next(_names)}"
        self.commit(branch, files or {f"src/{branch}.py": "x = 1\n"}, message)
        pull = {"title": "A change", "head": branch, "base": "main", "body": f"Closes #{task}" if task else ""}
        return Pull(self.lab, self.call("POST", "pulls", pull | fields)["number"], branch, task)

    def verdict(self, pull, word="pass", sha=None):
        return self.comment(pull, f"Verdict: {word} @ {sha or pull.head}")

    def review(self, pull, event="APPROVE", body="Seen"):
        return self.call("POST", f"pulls/{pull}/reviews", {"event": event, "body": body, "commit_id": pull.head})

    def status(self, pull, state="success", context="test", **more):
        return self.call("POST", f"statuses/{pull.head}", {"state": state, "context": context} | more)


class Lab:
    def __init__(self, box, directory):
        self.box, self.directory = box, directory
        self.pace = 2
        self.sweeper = "actions"
        self.setting_up = False  # what is written then is no part of the story
        self.settled = True  # whether each sweep is followed by another, which must write nothing
        self.owner, self.agent, self.reviewer, self.outsider, self.actions = (
            Person(self, name) for name in ("owner", "agent", "reviewer", "outsider", "actions")
        )

    def account(self, login, permission="write", **more):
        self.box.control("accounts", login=login, permission=permission, **more)
        return Person(self, more.get("name") or login.removesuffix("[bot]"))

    def tick(self, seconds=None):
        if seconds or self.pace:
            self.box.control("clock", advance=seconds or self.pace)

    def stop_time(self):
        """From here on, everything happens in the same second."""
        self.pace = 0
        self.box.control("clock", freeze=True)

    def configure(self, text):
        self.owner.commit("main", {".github/supervisor.yml": text})

    def require_gate(self, *also, strict=False):
        parameters = {"required_status_checks": [{"context": name} for name in ("supervisor/gate", *also)]}
        parameters["strict_required_status_checks_policy"] = strict
        self._add_rule("gate", "required_status_checks", parameters)

    def require_review(self, **more):
        flags = ("dismiss_stale_reviews_on_push", "require_code_owner_review", "require_last_push_approval")
        parameters = dict.fromkeys((*flags, "required_review_thread_resolution"), False)
        self._add_rule("reviews", "pull_request", parameters | {"required_approving_review_count": 1}, **more)

    def _add_rule(self, name, kind, parameters, **more):
        ruleset = {
            "name": name,
            "target": "branch",
            "enforcement": "active",
            "conditions": {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}},
            "rules": [{"type": kind, "parameters": parameters}],
        }
        self.owner.call("POST", "rulesets", ruleset | more)

    def usage(self):
        return self.box.control(f"usage?token={self.sweeper}")

    def sweep(self, *args, event=None, code=0, **env):
        if event is not None:
            path = self.directory / "event.json"
            path.write_text(json.dumps(event))
            env["GITHUB_EVENT_PATH"] = str(path)
        sweeper = Person(self, self.sweeper)
        result = sweeper.cli("sweep", *args, **env)
        assert result.code == code, result.out + result.err
        if self.settled and "--dry-run" not in args and code == 0:
            before = self.usage()["writes"]
            again = sweeper.cli("sweep", **env)
            assert (again.code, self.usage()["writes"]) == (0, before), again.out + again.err
        return result

    def say(self, thread, words, by=None):
        """The owner's word, swept. Returns the reply."""
        before = len(thread.replies)
        (by or self.owner).comment(thread, words)
        self.sweep()
        (reply,) = thread.replies[before:]
        return reply

    def publish(self, issue):
        assert self.say(issue, "publish").startswith("Decision: publish")
        return issue

    def check(self, pull, conclusion="success", name="test", **more):
        """A job of GitHub Actions on the PR's head."""
        state = {"status": "in_progress"} if conclusion is None else {"conclusion": conclusion}
        job = self.box.control("job", sha=pull.head, name=name, **state, **more)
        self.tick()
        return job

    def green(self, pull):
        self.check(pull)
        self.reviewer.verdict(pull)
        return pull

    def ready_pull(self, merge="human", files=None, **fields):
        """A merge-ready PR of a published task, which a sweep has seen."""
        task = self.owner.task(Merge=merge, **fields)
        self.owner.comment(task, "publish")
        pull = self.green(self.agent.pull(task, files))
        settled, self.settled, self.setting_up = self.settled, False, True
        self.sweep()
        self.settled, self.setting_up = settled, False
        return pull
