"""The command as a shell and a terminal meet it."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import pytest

from supervisor.cli import main
from tests.wording.stories import published_plan

BIN = Path(sys.executable).parent


def on_terminal(env, *args, stdout=None):
    """What the terminal got, and what standard output got where that is a pipe."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([BIN / "supervisor", *args], env=env, stdout=stdout or theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(ours, 65536):
                shown += chunk
        piped = process.communicate(timeout=120)[0]
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode(errors="replace"), (piped or b"").decode()


@pytest.mark.slow
def test_progress_goes_to_the_terminal_and_never_into_a_pipe(lab):
    lab.agent.task()
    shown, piped = on_terminal(lab.actions.env | {"TERM": "xterm"}, "sweep", stdout=subprocess.PIPE)
    assert re.search(r"Sweeping lab/demo \(\d+ requests\)", shown)
    assert shown.endswith("\x1b[2K")  # the line is wiped
    assert "add label" not in shown
    assert piped.endswith("#1: add label needs-decision\n#1: assign to owner\n")
    assert "\x1b" not in piped


@pytest.mark.slow
def test_a_dumb_terminal_in_another_encoding_gets_plain_text(lab):
    published_plan(lab)
    shown, _ = on_terminal(lab.owner.env | {"TERM": "dumb", "PYTHONIOENCODING": "latin-1"}, "status")
    assert shown.startswith("#1 plan: Faster loading")
    assert shown.endswith("?????????? 0 of 2M tokens\r\n")


def test_help_lists_every_command_and_imports_none():
    script = "import sys; from supervisor.cli.main import run; run(['--help']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    modules = Path(main.__file__).parent.glob("*.py")
    commands = {path.stem.replace("_", "-") for path in modules if re.search(r"^def command\(", path.read_text(), re.M)}
    assert commands <= set(re.findall(r"^  ([a-z-]+)  +[A-Z]", done.stdout, re.M))
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert [name for name in done.stderr.split() if name.startswith("supervisor.cli.")] == ["supervisor.cli.main"]


def test_a_slip_gets_a_suggestion(capsys):
    assert main.run(["inbx"]) == 1
    assert "Did you mean 'inbox'?" in capsys.readouterr().err


def test_a_clone_that_is_not_installed_knows_its_version(monkeypatch, capsys):
    installed = metadata.version("gh-supervisor")
    monkeypatch.setattr(metadata.Distribution, "discover", lambda **_: iter(()))
    assert main.run(["--version"]) == 0
    assert capsys.readouterr().out == f"supervisor, version {installed}\n"
