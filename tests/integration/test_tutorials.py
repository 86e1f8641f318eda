"""The tutorials, run from their own pages.

A page's first `sh` block opens the shell, and the others are typed into it. The `text` block after an `sh` block is
all that it prints, where `…` stands for any text.
"""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
MARK = "-- next block --\n"


def without_ids(text):
    return re.sub(r"\b[0-9a-f]{7,12}\b", "ID", text)


def as_shown(printed, shown):
    """What the page shows if the output fits it, and otherwise the output, so that a failure gives a diff."""
    pattern = ".*".join(re.escape(part) for part in without_ids(shown).split("…"))
    return shown if re.fullmatch(pattern, without_ids(printed), re.DOTALL) else printed


@pytest.mark.parametrize("page", ["first-task.md", "first-study.md"])
def test_a_tutorial_prints_what_its_page_shows(page):
    (opening, _), *blocks = BLOCK.findall((ROOT / "docs" / page).read_text())
    assert blocks
    typed = "set -e; exec 2>&1\n" + "".join(f"printf %s '{MARK}'\n{commands}" for commands, _ in blocks)
    done = subprocess.run(opening, shell=True, cwd=ROOT, input=typed, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for (commands, shown), printed in zip(blocks, done.stdout.split(MARK)[1:], strict=True):
        assert as_shown(printed, shown) == shown, commands


def test_the_tutorials_shell_runs_what_usually_leans_on_an_install():
    typed = """set -e
    supervisor --version
    supervisor init --vendor >&2
    supervisor doctor --json >report.json || test -s report.json
    supervisor hook install claude >&2
    hook=$(sed -n 's/ *"command": "\\(.*\\)",/\\1/p' .claude/settings.json | head -1)
    echo '{"hook_event_name": "Stop", "session_id": "s"}' | sh -c "$hook"
    """
    done = subprocess.run("scripts/tutorial", cwd=ROOT, input=typed, capture_output=True, text=True)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert done.stdout == f"supervisor, version {version}\n{{}}\n", done.stderr
    assert "Traceback" not in done.stderr
