"""What `supervisor init` says."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from supervisor.model.config import CONFIG_PATH, GATE_CONTEXT
from supervisor.wording.reasons import listing


class ChangeKind(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    MERGED = "merged"
    REMOVED = "removed"
    UNCHANGED = "unchanged"
    EDITED = "edited"  # by a person, and there is nothing new for it
    KEPT = "kept"  # a person's text stands in the way of a newer one
    OUTSIDE = "outside"

    @property
    def writes(self) -> bool:
        return self in (ChangeKind.CREATED, ChangeKind.UPDATED, ChangeKind.MERGED, ChangeKind.REMOVED)


class Change(Struct, frozen=True):
    path: str
    kind: ChangeKind
    old: str
    new: str


# What was done, and what a dry run says instead.
_VERBS = {
    ChangeKind.CREATED: ("created", "would create"),
    ChangeKind.UPDATED: ("updated", "would update"),
    ChangeKind.MERGED: ("updated", "would update"),
    ChangeKind.REMOVED: ("removed", "would remove"),
}
_REMARKS = {
    ChangeKind.MERGED: " (your edits are kept)",
    ChangeKind.EDITED: " (you edited it)",
    ChangeKind.KEPT: " (yours differs: apply its diff above by hand, or delete it and run init again)",
    ChangeKind.OUTSIDE: " (it links to a place outside the repository)",
}
_MOST_LISTED = 10


def diff(changes: Sequence[Change], *, new_files: bool) -> Iterator[str]:
    """The lines of a unified diff. The text of a file that is new is long and the same for all, so it is optional."""
    for change in changes:
        if change.kind is ChangeKind.CREATED and not new_files and change.path != CONFIG_PATH:
            continue
        if change.kind.writes or change.kind is ChangeKind.KEPT:
            old = "/dev/null" if change.kind is ChangeKind.CREATED else f"a/{change.path}"
            new = f"b/{change.path}" + (" (not applied)" if change.kind is ChangeKind.KEPT else "")
            yield from difflib.unified_diff(change.old.splitlines(), change.new.splitlines(), old, new, lineterm="")


def change_line(kind: ChangeKind, what: str, *, dry_run: bool) -> str:
    done, planned = _VERBS.get(kind, ("kept", "would keep"))
    return f"{planned:<14}{what}" if dry_run else f"{done:<9}{what}"


def summary(changes: Sequence[Change], vendor_dir: str, *, dry_run: bool = False) -> list[str]:
    """One line a file. An older vendored copy has hundreds, which are counted instead."""
    many = Counter(change.kind for change in changes if change.path.startswith(vendor_dir))
    lines = []
    for change in changes:
        counted = change.path.startswith(vendor_dir) and many[change.kind] > _MOST_LISTED
        if change.kind is not ChangeKind.UNCHANGED:
            what = f"{many[change.kind]} files in {vendor_dir}/" if counted else change.path
            line = change_line(change.kind, what + _REMARKS.get(change.kind, ""), dry_run=dry_run)
            lines.append(line.replace("edited it", "edited them") if counted else line)
    return list(dict.fromkeys(lines))


UP_TO_DATE = "Every file is up to date."
NOT_A_CHECKOUT = "This is not a git repository. Run `supervisor init` in a clone of the repository to supervise."
DRY_RUN = "This was a dry run: nothing was written."
VENDORING = (
    "This install comes from no commit on github.com, so the action is vendored. "
    "To pin a published one instead, run init with --source OWNER/REPO@COMMIT."
)
NO_RULESETS = "GitHub offers no rulesets on this repository's plan, so the gate is advisory: it catches mistakes."
QUEUE_FIRST = (
    f"{GATE_CONTEXT} is not required yet: GitHub's merge queue would wait for it on every merge group, and the default "
    "branch has no workflow that sets it there. Land these files, then run `supervisor init --apply` again."
)
RULESET_OFF = f"The ruleset `supervisor` exists but does not require {GATE_CONTEXT}. It was left as it is."
LICENCE_HEADER = "Your workflows all start with one licence comment, so init's YAML and Python files start with it too."
APP_ID_ALONE = "--app-id needs --app SLUG."


def without_github(error: Exception) -> str:
    return f"GitHub was not asked, so the guesses come from the files alone: {error}"


def movable_source(uses: str) -> str:
    return f"{uses} names a tag or branch, which can be moved. A full commit id is safer."


def copy_in_use(folder: str, workflows: Sequence[str]) -> str:
    return f"{folder}/ stays, because it is used in {', '.join(workflows)}. Change that, and run this again."


def broken_config(error: Exception) -> str:
    return f"Nothing is granted until the config is repaired: {error}"


def add_by_hand(path: str, keys: Sequence[str], entry: str) -> str:
    return f'{path} is not plain JSON of the usual shape, so it was left alone. Add "{entry}" to {".".join(keys)}.'


def ignored_by_git(paths: Sequence[str]) -> str:
    return f"git ignores {', '.join(paths)}. Commit with `git add --force`, or other clones will lack this."


def added_past_ignore(paths: Sequence[str]) -> str:
    return f"An ignore rule matches {', '.join(paths)}. init tells git to track what the supervisor needs anyway."


def packed_by_npm(names: Sequence[str]) -> str:
    return (
        f"package.json has no `files`, so `npm publish` may pack what init adds: {', '.join(names)}. "
        "Name these in .npmignore, and check with `npm pack --dry-run`."
    )


def hides_shared_templates(kinds: Sequence[str]) -> str:
    return (
        f"These are the repository's first {' and '.join(kinds)} templates, so GitHub stops offering any that its "
        "owner shares from a `.github` repository. To keep those, copy them here."
    )


def already_tasks(numbers: Sequence[int]) -> str:
    listed = listing((f"#{number}" for number in numbers), 20)
    return (
        f"These open issues have a kind's label and one of its fields, so the supervisor may comment on them: "
        f"{listed}. To prevent that, take the label off before you push."
    )


def not_a_slug(slug: str) -> str:
    return f"--app {slug} is not an App's slug. Give the last part of its address, as in github.com/apps/my-supervisor."


def unknown_app(slug: str) -> str:
    return f"The id of the App {slug} could not be looked up. Check the slug, or pass --app {slug} --app-id ID."


def another_app(slug: str, configured: str) -> str:
    return (
        f"{CONFIG_PATH} already names the App {configured}, whose Decisions would no longer count under {slug}. "
        "To switch anyway, change `app` there by hand."
    )


def cannot_add_app(error: Exception) -> str:
    return f"`app` cannot be added to the config: {error}"


def app_block(slug: str, since: str) -> str:
    # Formatters disagree about quotes, so they are left out unless YAML could take the slug for a number or a yes.
    name = slug if re.fullmatch(r"[a-z][a-z0-9_-]{5,}", slug) else f'"{slug}"'
    return (
        "# The supervisor signs in as this App. It trusts its own records, and those of Actions before `since`.\n"
        f"app:\n  slug: {name}\n  since: {since}\n"
    )


def labels_created(names: Sequence[str]) -> str:
    return f"created  labels {', '.join(names)}"


def ruleset_created(branch: str) -> str:
    return f"created  a ruleset: {branch} requires {GATE_CONTEXT}, and only admins can bypass that"


def ruleset_strict(branch: str) -> str:
    return f"updated  the ruleset: every PR must be up to date with {branch}, people's too"


STRICT_OFFER = (
    "A push just before a merge can still let an untested tree land. `supervisor init --apply --strict` has GitHub "
    "refuse that. People must then keep their own PRs up to date too."
)
NOTHING_TO_MAKE_STRICT = (
    f"--strict changed nothing: no ruleset of this repository's own requires {GATE_CONTEXT}. Turn on "
    '"Require branches to be up to date before merging" where the gate is required.'
)


def ruleset_pinned(slug: str) -> str:
    return f"updated  the ruleset: only the App {slug} can set {GATE_CONTEXT}"


def environment_limited(name: str, branch: str) -> str:
    return f"created  the environment {name}, which only {branch} can use"


def could_not_apply(what: str, error: Exception) -> str:
    return f"The {what} could not be set up: {error} Run `supervisor init --apply` again as an admin of the repository."


def next_steps(
    *, branch: str, changed: bool, applied: bool, agent_account: bool, secret: tuple[str, str] | None
) -> list[str]:
    steps = []
    if not applied:
        steps.append("Create the labels and the ruleset: supervisor init --apply")
    if secret:
        steps.append("Store the App's private key: gh secret set {} --env {} < KEY.pem".format(*secret))
    if not agent_account:
        steps.append(f"Give your agent its own account with write access, and list it under `agents` in {CONFIG_PATH}.")
    if changed:
        steps.append(f"Commit these files and push them to {branch}. As an admin you can, past the ruleset.")
    steps.append("Check the set-up: supervisor doctor")
    if changed and not secret:
        steps.append('Open an issue with the "Code task" form, and reply `publish` when the supervisor asks.')
    return ["Next:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))]
