"""Git prints the same for every user."""

import pytest

from supervisor.system.git import Worktree

SETTINGS = {
    "color.ui": "always",
    "color.diff": "always",
    "color.grep": "always",
    "grep.lineNumber": "true",
    "diff.noprefix": "true",
    "diff.context": "0",
    "i18n.logOutputEncoding": "UTF-16",
    "log.follow": "true",
}


@pytest.mark.parametrize("command", ["diff HEAD~", "grep b", "log --format=%s -- new"])
def test_the_users_config_does_not_change_what_git_prints(tmp_path, command):
    tree = Worktree(str(tmp_path), "", "", options=("-c", "user.name=a", "-c", "user.email=a@example.com"))
    tree.git("init", "--quiet")
    for name, text in (("old", "a\nb\nc\nd\n"), ("new", "a\nb\nc\nd\ne\n")):
        (tmp_path / "old").unlink(missing_ok=True)
        (tmp_path / name).write_text(text)
        tree.git("add", "--all")
        tree.git("commit", "--quiet", "-m", name)
    before = tree.git(*command.split())
    for key, value in SETTINGS.items():
        tree.git("config", key, value)
    assert tree.git(*command.split()) == before
