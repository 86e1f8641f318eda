"""The parts of the confinement that need no bubblewrap. `tests/integration/confinement` has the rest."""

import json
import shutil
import tomllib

import pytest

from supervisor.agents.registry import AGENTS
from supervisor.model.errors import SupervisorError
from supervisor.model.work_config import WorkConfig
from supervisor.parsing.config import parse_config
from supervisor.work.confinement import mounts
from supervisor.work.confinement.mounts import View
from supervisor.work.confinement.sign_in import ModelAccess
from tests.work.shop import PASS, WRITE


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(folder := tmp_path / "home"))
    return folder


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(("config", "flags"), [("{confine: true}", ()), ("{}", ("--confine",))])
def test_without_the_tools_nothing_runs_and_doctor_says_why(shop, lab, config, flags):
    (folder := lab.directory / "only-git").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    shop.configure(config)
    task, agent = shop.task(), shop.script(WRITE)
    result = shop.work(task, agent, PASS, *flags, PATH=str(folder))
    assert result.code == 1
    assert "The confinement cannot start, so no agent was run" in result.out + result.err
    assert agent.prompts == task.records("note", "steps") == []
    (finding,) = [
        c for c in lab.owner.cli("doctor", "--json", PATH=str(folder)).json["checks"] if c["name"] == "confinement"
    ]
    assert (finding["status"], "cannot start on this machine" in finding["detail"]) == ("warning", True)


@pytest.mark.parametrize(
    "entry", ["domains: ['https://a.example/']", "domains: ['*']", "caches: [cache]", "variables: ['*']"]
)
def test_an_entry_of_the_wrong_form_is_refused_with_its_key(entry):
    with pytest.raises(SupervisorError, match=entry.partition(":")[0]):
        parse_config(f"work:\n  {entry}\n")


def test_programs_on_the_path_come_without_what_is_kept_beside_them(home, tmp_path):
    write(home / ".cargo/credentials.toml")
    write(home / ".local/share/keyrings/login")
    tool = write(home / ".local/pipx/venvs/tool/bin/tool")
    write(home / ".local/pipx/venvs/tool/lib/tool.py")
    for folder in (".cargo/bin", ".local/bin", "worktree/bin"):
        (home / folder).mkdir(parents=True)
    (home / ".local/bin/tool").symlink_to(tool)
    (home / "worktree/bin/planted").symlink_to(write(home / ".ssh/key"))
    path = f"{home}:{home}/.cargo/bin:{home}/.local/bin:{home}/worktree/bin:."
    seen = View(WorkConfig(), {"PATH": path}, home / "worktree", []).tools
    assert {str(each.relative_to(home)) for each in seen if each.is_relative_to(home) and each.is_dir()} == {
        *(".cargo/bin", ".local/bin", ".local/pipx/venvs/tool/bin", ".local/pipx/venvs/tool/lib")
    }
    assert home / ".ssh/key" not in seen


def test_a_link_in_a_system_folder_brings_the_program_that_it_leads_to(home, tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "SYSTEM", (*mounts.SYSTEM, tmp_path / "system"))
    (folder := tmp_path / "system/bin").mkdir(parents=True)
    write(tool := home / "tools/bin/tool").chmod(0o755)
    (folder / "tool").symlink_to(tool)
    (folder / "data").symlink_to(data := write(home / "data"))
    seen = View(WorkConfig(), {"PATH": str(folder)}, home / "worktree", []).tools
    assert (tool in seen, data in seen) == (True, False)


def test_a_cli_gets_its_own_settings_without_other_services_tokens(home, tmp_path):
    provider = {"base_url": "https://llm.example:8443/v1", "env_key": "LLM_KEY"}
    write(
        home / ".codex/config.toml",
        '[model_providers."a.b"]\nbase_url = "https://llm.example:8443/v1"\nenv_key = "LLM_KEY"\n'
        '[mcp_servers.tracker]\nenv = {TOKEN = "theirs"}\n',
    )
    access = ModelAccess(AGENTS["codex"], {"LLM_KEY": "1", "ANTHROPIC_API_KEY": "2", "GH_TOKEN": "3"})
    with access.lent_to(tmp_path):
        assert tomllib.loads((tmp_path / ".codex/config.toml").read_text()) == {"model_providers": {"a.b": provider}}
    assert access.variables == {"LLM_KEY": "1"}
    assert "llm.example:8443" in access.domains


@pytest.mark.parametrize(("left", "kept"), [('{"token": "new"}', "new"), ("{}", "old"), ("not JSON", "old")])
def test_only_a_renewed_login_is_taken_back(home, tmp_path, left, kept):
    login = write(home / ".codex/auth.json", '{"token": "old"}')
    with ModelAccess(AGENTS["codex"], {}).lent_to(tmp_path):
        write(tmp_path / ".codex/auth.json", left)
    assert json.loads(login.read_text()) == {"token": kept}
