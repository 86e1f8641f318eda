"""Billed job-minutes, counted by putting events through the shipped workflows' triggers and `if` conditions.

    python scripts/benchmarks/minutes.py

Needs Node.js: the conditions are evaluated by GitHub's own library, which is installed into .tools/. A job that
starts counts as one minute. No saving from jobs that replace each other in the queue is counted, nor the
repository's own CI, nor the queue's timer, which a sweep starts and no event. Exits 1 if a case is over its target.
"""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from supervisor.model.config import ACTIONS_LOGIN, GATE_CONTEXT, WORKFLOWS_DIR
from supervisor.model.records import Card, State, Step, Steps
from supervisor.parsing.records import with_record
from supervisor.parsing.workflows.file import matches
from supervisor.scaffold import render
from supervisor.scaffold.render import App, Setup
from supervisor.scaffold.source import VENDORED
from supervisor.scaffold.workflows import Workflow

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / ".tools" / "expressions-0.3.61"
PLAIN = Setup(VENDORED, "main", ("CI",))
SEALED = Setup(VENDORED, "main", ("CI",), app=App("lab-supervisor", 7))
DAYS = 31


class Event(NamedTuple):
    name: str
    payload: dict[str, Any]

    @property
    def context(self) -> dict[str, Any]:
        return {"event_name": self.name, "event": self.payload, "ref": self.payload.get("ref", "refs/heads/main")}

    @property
    def sender(self) -> str:
        return str(self.payload.get("sender", {}).get("login", ""))


def event(name: str, by: str = "", action: str = "", **payload: Any) -> Event:
    return Event(name, {"action": action, "sender": {"login": by}, "repository": {"default_branch": "main"}, **payload})


def issue(*labels: str) -> dict[str, Any]:
    return {"number": 1, "labels": [{"name": label} for label in labels]}


TASK = issue("code")
PULL = {"number": 2, "labels": [], "pull_request": {"url": "pulls/2"}}


def comment(by: str, on: dict[str, Any], body: str, action: str = "created", author: str = "", **more: Any) -> Event:
    return event("issue_comment", by, action, issue=on, comment={"body": body, "user": {"login": author or by}}, **more)


def finished(workflow: str, trigger: str, branch: str = "task", by: str = "agent", **more: Any) -> Event:
    """A workflow ended. What follows from it starts workflows even when GITHUB_TOKEN caused it."""
    pulls = [] if branch == "main" else [{"number": 2}]
    run: dict[str, Any] = {"name": workflow, "event": trigger, "head_branch": branch, "pull_requests": pulls}
    merge = {"message": "A change (#2)", "committer": {"email": "noreply@github.com"}}
    run |= {"conclusion": "success", "run_attempt": 1, "head_commit": merge}
    return event("workflow_run", by, "completed", workflow_run=run | more)


def evaluate(questions: list[tuple[str, dict[str, Any]]]) -> list[bool]:
    if not (TOOLS / "node_modules" / "@actions" / "expressions").is_dir():
        package = f"@actions/expressions@{TOOLS.name.partition('-')[2]}"
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", TOOLS, package], check=True)
    answers = subprocess.check_output(["node", HERE / "conditions.mjs", TOOLS], input=json.dumps(questions), text=True)
    return list(json.loads(answers))


def shipped(setup: Setup) -> list[Workflow]:
    files = render.managed_files(setup)
    return [Workflow(path, text) for path, text in files.items() if path.startswith(WORKFLOWS_DIR)]


def triggers(workflow: Workflow, event: Event) -> bool:
    if event.name not in workflow.triggers or event.sender == ACTIONS_LOGIN:
        return False
    types = workflow.filter(event.name, "types")
    if types and event.payload["action"] not in types:
        return False
    if event.name == "workflow_run":
        return matches(workflow.filter(event.name, "workflows"), event.payload["workflow_run"]["name"])
    if event.name == "push":
        paths = workflow.filter("push", "paths") or ["**"]
        touched = any(matches(paths, path) for path in event.payload["paths"])
        return touched and workflow.runs_on_push_to(event.payload["branch"])
    return True


def jobs_started(setup: Setup, events: list[Event]) -> list[int]:
    """For each event, the jobs that it starts, directly or through the end of a workflow that it triggered."""
    workflows = shipped(setup)
    asked: list[tuple[int, str, Event]] = []
    waiting = list(enumerate(events))
    while waiting:
        origin, current = waiting.pop()
        for workflow in (workflow for workflow in workflows if triggers(workflow, current)):
            asked += [(origin, job.condition or "true", current) for job in workflow.jobs.values() if not job.needs]
            waiting.append((origin, finished(workflow.name, current.name, by=current.sender)))
    answers = evaluate([(text, {"github": e.context}) for _, text, e in asked])
    started = [origin for (origin, _, _), answer in zip(asked, answers, strict=True) if answer]
    return [started.count(origin) for origin in range(len(events))]


def _values(field: str, low: int, high: int) -> set[int]:
    """The values that one field of a cron line stands for."""
    values: set[int] = set()
    for part in field.split(","):
        span, _, step = part.partition("/")
        first, _, last = span.replace("*", f"{low}-{high}").partition("-")
        values.update(range(int(first), int(last or (high if step else first)) + 1, int(step or 1)))
    return values


def idle_month(setup: Setup) -> list[Event]:
    """Every firing of every schedule. Limits on days would only lower the count, and are not applied."""
    lines = [cron.split() for workflow in shipped(setup) for cron in workflow.crons]
    a_day = sum(len(_values(minute, 0, 59)) * len(_values(hour, 0, 23)) for minute, hour, *_ in lines)
    return [event("schedule")] * a_day * DAYS


def one_task(setup: Setup, *, agent_merges: bool = False, fixes: int = 0, queued: bool = False) -> list[Event]:
    """Every event from opening a task to its merge, the supervisor's own and the agent's records among them."""
    bot = f"{setup.app.slug}[bot]" if setup.app else ACTIONS_LOGIN
    card = with_record("Reply `publish` or `merge`.", Card())

    def turn() -> Iterable[Event]:
        for action, state in (("created", State.RESERVED), ("edited", State.RUNNING), ("edited", State.SUCCEEDED)):
            yield comment("agent", TASK, with_record("A turn", Steps((Step("t", state, turn=True),))), action)

    def head(action: str, verdict: str) -> Iterable[Event]:
        yield from turn()
        yield event("push", "agent", branch="task", paths=["src/a.py"])
        yield event("pull_request", "agent", action)
        yield event("status", bot, context=GATE_CONTEXT, state="pending")
        yield finished("CI", "pull_request")
        yield comment("reviewer", PULL, f"Verdict: {verdict} @ abc1234")
        yield comment(bot, TASK, card, "edited")

    merger = "agent" if agent_merges else bot
    updater = bot if setup.app else "agent"
    update = [
        event("push", updater, branch="task", paths=["src/b.py"]),
        event("pull_request", updater, "synchronize"),
        finished("CI", "pull_request", by=updater),
    ]
    return [
        event("issues", "agent", "opened", issue=TASK),
        event("issues", "agent", "labeled", issue=TASK, label={"name": "code"}),
        comment(bot, TASK, card),
        event("issues", bot, "labeled", issue=TASK, label={"name": "needs-decision"}),
        comment("owner", TASK, "publish"),
        comment(bot, TASK, "Decision: publish"),
        event("issues", bot, "unlabeled", issue=TASK, label={"name": "needs-decision"}),
        *head("opened", "changes" if fixes else "pass"),
        *(e for left in reversed(range(fixes)) for e in head("synchronize", "changes" if left else "pass")),
        *([] if agent_merges else [comment("owner", PULL, "merge"), comment(bot, PULL, "Decision: merge")]),
        *(update if queued else []),
        event("pull_request", merger, "closed"),
        event("push", merger, branch="main", paths=["src/a.py"]),
        *([] if merger == ACTIONS_LOGIN else [finished("CI", "push", "main", merger)]),
        event("issues", merger, "closed", issue=TASK),
    ]


CASES = (
    ("one task, merged by a reply", PLAIN, one_task(PLAIN), 10),
    ("the same, with one round of changes", PLAIN, one_task(PLAIN, fixes=1), 10),
    ("one task, merged by merge.py", PLAIN, one_task(PLAIN, agent_merges=True), 10),
    ("the same, with one round of changes", PLAIN, one_task(PLAIN, agent_merges=True, fixes=1), 10),
    ("one task at the sealed level, merged by a reply", SEALED, one_task(SEALED), 10),
    (
        "one task, updated and merged by merge.py",
        PLAIN,
        one_task(PLAIN, agent_merges=True, queued=True),
        10,
    ),
    ("one task, updated and merged by the App", SEALED, one_task(SEALED, queued=True), 10),
    (f"an idle month of {DAYS} days", PLAIN, idle_month(PLAIN), 130),
)


def main() -> int:
    print("| case | events | billed minutes | target |\n|---|---|---|---|")
    over = False
    for name, setup, events, target in CASES:
        minutes = sum(jobs_started(setup, events))
        over |= minutes > target
        print(f"| {name} | {len(events)} | {minutes} | {target} |")
    return int(over)


if __name__ == "__main__":
    sys.exit(main())
