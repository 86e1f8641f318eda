"""What the story is played on: a sandbox, a working folder, and the real commands."""

import io
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from importlib import resources
from pathlib import Path
from typing import Any

import supervisor
from supervisor.demo.screen import Screen
from supervisor.model.errors import SupervisorError
from supervisor.model.records import Card, Note, Steps
from supervisor.parsing.fields import render_body
from supervisor.parsing.records import read_record
from supervisor.sandbox import Sandbox
from supervisor.scaffold.render import template
from supervisor.system import git

RunCommand = Callable[[Sequence[str]], int]
MERGE_SCRIPT = ".github/scripts/merge.py"
_KEPT = ("LANG", "LC_ALL", "LD_LIBRARY_PATH", "SYSTEMROOT", "TMPDIR")


class Stage:
    """`run_command` is the `supervisor` command itself, called in this process to save starting it each time."""

    def __init__(self, box: Sandbox, folder: Path, run_command: RunCommand, screen: Screen) -> None:
        self.box, self.folder, self.screen = box, folder, screen
        self.clone = folder / "clone"
        self._run_command = run_command
        self._seen: set[int] = set()
        self._write_launchers()
        script = template("merge.py.in", source=json.dumps("."))
        trainer = resources.files(__package__).joinpath("train.py").read_text("utf-8")
        box.control("commit", login="owner", branch="main", files={MERGE_SCRIPT: script, "train.py": trainer})
        cloned = git.run(".", "clone", "--quiet", box.git, str(self.clone), env=self.environment("agent"))
        if not cloned.ok:
            raise git.failure("clone", cloned)

    def _write_launchers(self) -> None:
        """`python` and `supervisor` must be this installation's, whatever is on the person's PATH."""
        (self.folder / "bin").mkdir()
        python = shlex.quote(sys.executable)
        for name, line in {"python": python, "supervisor": f"{python} -P -m supervisor"}.items():
            launcher = self.folder / "bin" / name
            launcher.write_text(f'#!/bin/sh\nexec {line} "$@"\n')
            launcher.chmod(0o755)

    def environment(self, who: str) -> dict[str, str]:
        """None of the person's own tokens or settings."""
        return {name: os.environ[name] for name in _KEPT if name in os.environ} | {
            "PATH": os.pathsep.join([str(self.folder / "bin"), *os.get_exec_path()]),
            # A clone that is run in place is not installed, and hooks and watchdogs start Python by themselves.
            "PYTHONPATH": str(Path(supervisor.__file__).parents[1]),
            "HOME": str(self.folder),
            "NO_PROXY": "*",
            "GITHUB_API_URL": self.box.api,
            "GITHUB_REPOSITORY": self.box.repo,
            "GH_TOKEN": self.box.tokens[who],
        }

    @contextmanager
    def _acting_as(self, who: str, more: dict[str, str]) -> Iterator[None]:
        before, during = dict(os.environ), self.environment(who) | more
        os.environ.clear()
        os.environ.update(during)
        try:
            with chdir(self.clone):
                yield
        finally:
            os.environ.clear()
            os.environ.update(before)

    def wait(self, seconds: float = 60) -> None:
        self.box.control("clock", advance=seconds)

    def execute(self, who: str, line: str, **env: str) -> tuple[int, str]:
        """Run a command line, and return its exit code and output."""
        argv = shlex.split(line)
        with self._acting_as(who, env):
            if argv[0] != "supervisor":
                done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
                return done.returncode, done.stdout
            output = io.TextIOWrapper(raw := io.BytesIO(), "utf-8", write_through=True)
            with redirect_stdout(output), redirect_stderr(output):
                return self._run_command(argv[1:]), raw.getvalue().decode()

    def command(self, who: str, line: str, expect: int = 0, **env: str) -> None:
        code, output = self.execute(who, line, **env)
        self.screen.command(who, line, output, code)
        self.expect(code == expect, f"`{line}` exits {expect}")
        self.wait()

    def sweep(self) -> None:
        """What the workflow does on GitHub. Shows the comments that are new, less cards and routine records."""
        code, output = self.execute("actions", "supervisor sweep")
        self.expect(code == 0, f"the sweep succeeds ({output.strip()})")
        self._show_new()
        self.wait()

    def comments(self) -> list[Any]:
        found: list[Any] = []
        while len(found) % 100 == 0 and (
            page := self.get(f"issues/comments?per_page=100&page={len(found) // 100 + 1}")
        ):
            found += page
        return found

    def _show_new(self) -> None:
        for comment in self.comments():
            if comment["id"] not in self._seen and not isinstance(read_record(comment["body"]), Card | Steps | Note):
                self.screen.comment(_number(comment), comment["user"]["login"], comment["body"])
            self._seen.add(comment["id"])

    def show_card(self, number: int) -> None:
        for comment in self.comments():
            if _number(comment) == number and isinstance(read_record(comment["body"]), Card):
                self.screen.comment(number, comment["user"]["login"], comment["body"], " (its card)")

    def get(self, path: str) -> Any:
        return self.box.call("owner", "GET", path)

    def act(self, who: str, method: str, path: str, body: Any) -> Any:
        answer = self.box.call(who, method, path, body)
        self.wait()
        return answer

    def open_issue(self, kind: str, title: str, parent: int | None = None, **fields: str) -> int:
        issue = self.act("agent", "POST", "issues", {"title": title, "body": render_body(fields), "labels": [kind]})
        if parent:
            self.act("agent", "POST", f"issues/{parent}/sub_issues", {"sub_issue_id": issue["id"]})
        self.screen.tell(f"agent opens #{issue['number']} ({kind}): {title}")
        return int(issue["number"])

    def reply(self, who: str, number: int, words: str) -> None:
        self.act(who, "POST", f"issues/{number}/comments", {"body": words})
        self.sweep()

    def expect(self, holds: object, claim: str) -> None:
        """The story tells only what has really happened."""
        if not holds:
            raise SupervisorError(f"The demo went off its script. It expected that {claim}.")


def _number(comment: Any) -> int:
    return int(comment["issue_url"].rpartition("/")[2])
