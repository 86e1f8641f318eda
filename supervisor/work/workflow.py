"""The text of the worker workflow."""

import json
import re
import string
import textwrap
from importlib import resources
from pathlib import Path

from supervisor.agents.registry import AGENTS
from supervisor.model.config import CONFIG_PATH
from supervisor.model.errors import SupervisorError
from supervisor.model.work_config import WORKER_FILE, WorkConfig
from supervisor.parsing.config import parse_config
from supervisor.work.agents import as_configs

WORKER_PATH = f".github/workflows/{WORKER_FILE}"
MANIFEST_PATH = ".github/supervisor-init.json"
CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"


class _WorkerTemplate(string.Template):
    delimiter = "%%"  # `$` is the workflow's own


def worker_workflow(uses: str, work: WorkConfig) -> str:
    """`uses` is where the supervisor's action is."""
    named = [each.use for each in as_configs((*(work.agents or list(AGENTS)[:1]), *work.reviewers)) if each.use]
    names = list(dict.fromkeys(named))
    installs = [f"command -v {name} || {AGENTS[name].install}" for name in names]
    keys = [f"{key}: ${{{{ secrets.{key} }}}}" for name in names for key in AGENTS[name].keys]
    return _WorkerTemplate(resources.files(__package__).joinpath("worker.yml").read_text("utf-8")).substitute(
        checkout=CHECKOUT,
        action=uses + " # zizmor: ignore[self-repository]" * uses.startswith("./"),
        agents=textwrap.indent("\n".join(installs) or 'echo "The agents are commands of this repository."', " " * 10),
        keys=textwrap.indent("\n".join(keys) or "# Add their keys, and list those under `work.variables`.", " " * 10),
    )


def worker_workflow_for(root: Path) -> str:
    """For a working copy in which `supervisor init` has run."""
    try:
        uses = json.loads((root / MANIFEST_PATH).read_text("utf-8-sig"))["source"]["uses"]
        if not re.fullmatch(r"[\w./@-]+", uses):
            raise ValueError(uses)
        config = (root / CONFIG_PATH).read_text("utf-8", "replace")
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SupervisorError(
            f"The worker needs {CONFIG_PATH}, and {MANIFEST_PATH} to say where the supervisor's action is. "
            "Run `supervisor init` first."
        ) from error
    return worker_workflow(uses, parse_config(config).work)
