"""What `init` says about the config that it guessed. With nothing to name, a note is empty."""

import textwrap
from collections.abc import Sequence

from supervisor.model.config import CONFIG_PATH
from supervisor.parsing.escape import plain


def _note(text: str, names: Sequence[str]) -> str:
    listed = textwrap.fill(", ".join(names), 100, break_long_words=False, break_on_hyphens=False)
    return f"{text}\n{textwrap.indent(plain(listed), '  ')}" if names else ""


def waits_for(files: Sequence[str], required: Sequence[str]) -> str:
    parts = (
        _note("A merge waits for every workflow that runs for its PR, and each must pass. Today these can run:", files),
        _note("These checks are required, because GitHub requires them or the last merged PRs passed them:", required),
    )
    return "\n".join(filter(None, parts)) or (
        f"No workflow runs for PRs. Until one does, or `required_checks` is set in {CONFIG_PATH}, only people merge."
    )


def skippable(entries: Sequence[str]) -> str:
    return _note(
        "An ordinary PR can skip these jobs, so they are under `skippable_checks`. If one runs, it must pass:", entries
    )


def switchable(entries: Sequence[str]) -> str:
    return _note(
        "A PR's author can turn these jobs off, such as with a label or a draft, so a PR that skips one needs a "
        "person's `merge`. To let an agent merge it, add them to `skippable_checks`:",
        entries,
    )


def disabled(files: Sequence[str]) -> str:
    return _note(
        "These workflows are disabled, so each PR will lack them and need a person's `merge`. "
        "Enable them, or add them to `optional_checks`:",
        files,
    )


def unreadable(error: str) -> str:
    return f"A workflow could not be read, so nothing was guessed from it: {plain(error)}"


def several_presets(presets: Sequence[str]) -> str:
    if len(presets) < 2:
        return ""
    return (
        f"The repository has files of {' and '.join(presets)} projects, and `work.checks` names only {presets[0]}. "
        f"To have `supervisor work` check each, write `checks: [{', '.join(presets)}]`."
    )


def needs_registry(preset: str) -> str:
    return (
        f"The {preset} checks of `supervisor work` download your dependencies, and the confinement lets nothing "
        "through yet. Before you use that command, list your package registry under `work.domains`."
    )


def agents(logins: Sequence[str]) -> str:
    return _note("These hosted agents opened PRs or pushed lately, so they are under `agents`:", logins)


def borrowed_logins(prefixes: Sequence[str]) -> str:
    return _note(
        "PRs from these agents' branches were opened in a person's name. Such a PR is gated only if it closes a task, "
        "or a listed agent pushed to it:",
        [f"{prefix}*" for prefix in prefixes],
    )
