"""What `supervisor doctor` can find, and how it says so."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from supervisor.model.config import CONFIG_PATH, GATE_CONTEXT
from supervisor.scaffold.doctor.findings import NEEDS, Diagnosis, Finding, Health, Level

_OK, _WARNING, _PROBLEM, _UNVERIFIED = Health
_INIT = "Run `supervisor init`, then commit and push."
_APPLY = "Run `supervisor init --apply` as an admin."
_AS_ADMIN = "Run doctor with an admin's token."
_AFTER_A_PR = "Run doctor again after a PR."
_EVERY_WORKFLOW = f"Set `every_workflow: true` in {CONFIG_PATH}"
_UNGATED = f"A PR that is not gated, such as a person's or Dependabot's, passes {GATE_CONTEXT} at once."
_STORE_KEY = "gh secret set SUPERVISOR_APP_KEY --env supervisor < KEY.pem"
_RUN_NOW = "Start it with `gh workflow run supervisor.yml`, and read its log."
SEAL = (
    'Create a GitHub App for the supervisor and run `supervisor init --app SLUG --apply` (see "Sealed" in the manual).'
)
OUT_OF_REACH = (
    "A fine-grained token sees only the repositories chosen for it, and none where its account is only a collaborator. "
    "A classic token with the `repo` scope has neither limit."
)
TOP = "There is no higher level."

# By `name.case`: the status, what was found, and what to do. `{}` stands for the names that were found.
_FINDINGS = {
    "config.ok": (_OK, f"{CONFIG_PATH} is on the default branch and can be read.", ""),
    "config.missing": (_PROBLEM, f"{CONFIG_PATH} is not on the default branch.", _INIT),
    "config.broken": (_PROBLEM, "{}", "Repair it: until then nothing is granted."),
    "token.ok": (_OK, "This token's account can write to the repository.", ""),
    "token.read": (_WARNING, "This token's account can only read.", "Use the token of an approver or an agent."),
    "token.unknown": (_UNVERIFIED, "GitHub does not say what this token may do.", ""),
    "token.fine_grained": (
        _WARNING,
        "This is a fine-grained token. GitHub gives those no Checks permission, so it sees "
        "Actions' jobs and commit statuses, but no other App's checks. Where its account is only a collaborator, "
        "it cannot write, and cannot see a private repository.",
        "Use a classic token with the `repo` scope, or an App's token. Leave `workflow` out of an agent's token.",
    ),
    "queries.ok": (_OK, "The sweep's queries gave this token every field of the latest issues and PRs.", ""),
    "queries.untried": (_UNVERIFIED, "The sweep's queries work, but no PR was there to read.", _AFTER_A_PR),
    "approvers.ok": (_OK, "{} can approve.", ""),
    "approvers.default": (_OK, "Everyone with write access can approve, except the agents.", ""),
    "approvers.strangers": (_WARNING, "No write access: {}.", "Check the spelling in `approvers`, or invite them."),
    "agents.ok": (_OK, "{} can neither approve nor administer the repository.", ""),
    "agents.hosted": (
        _OK,
        "{} can neither approve nor administer the repository. An agent that runs under your own login still can.",
        "Give any other agent an account of its own, and list it under `agents`.",
    ),
    "agents.none": (
        _WARNING,
        "No agent has an account of its own, so an agent's word looks like yours.",
        f"Give the agent its own account with write access, and list it under `agents` in {CONFIG_PATH}.",
    ),
    "agents.unlisted": (
        _WARNING,
        "These hosted agents opened PRs or pushed lately, and are not under `agents`: {}. "
        "Their PRs are gated only when they close a task.",
        f"List the hosted agents that doctor names under `agents` in {CONFIG_PATH}, each in quotes.",
    ),
    "agents.approver": (_WARNING, "Both an agent and an approver: {}.", "Take it out of `approvers`."),
    "agents.admin": (_WARNING, "An admin, and so free of the ruleset: {}.", "Lower its role to write."),
    "agents.strangers": (
        _WARNING,
        "No access to the repository: {}. If that is a misspelling, the real agent counts as a person.",
        "Check the spelling in `agents`, or invite the account. An App's login ends in `[bot]`.",
    ),
    "agents.supervisor": (
        _WARNING,
        "{} is also the supervisor's account, so that agent can write Decisions.",
        "Give the agent an account of its own.",
    ),
    "agents.hidden": (
        _UNVERIFIED,
        "This token cannot see whether this App exists, or may administer the repository: {}.",
        "Check the spelling in `agents`, and run doctor as an owner of the App.",
    ),
    "review.second": (
        _OK,
        "An agent's PR needs a pass from a second account: a person's, or that of SUPERVISOR_REVIEWER_TOKEN. "
        "With `work.self_review: true`, the loop's fresh reviewer would count without one.",
        "",
    ),
    "review.self": (
        _WARNING,
        "`work.self_review` is on, so the loop's reviewer counts under the agent's own login. That gives up proof of a "
        "second look: the agent can write the same comment, and so pass its own work. CI and Scope still hold.",
        "For that proof, turn it off, and set SUPERVISOR_REVIEWER_TOKEN to a second account's token.",
    ),
    "review.overruled": (
        _WARNING,
        "`work.self_review` has no effect, because `reviewers` leaves the agent's login out.",
        "Add that login to `reviewers`, or turn the key off.",
    ),
    "mentions.none": (
        _OK,
        "Red CI and objections are not passed on to {}. To have that done, give each its mention under `mentions`.",
        "",
    ),
    "workflow.ok": (_OK, "The supervisor and relay workflows are on the default branch.", ""),
    "workflow.missing": (_PROBLEM, "Missing from the default branch, or unreadable: {}.", _INIT),
    "permissions.ok": (_OK, "The workflow's token has all that a sweep needs.", ""),
    "permissions.lacking": (_PROBLEM, "The workflow's token lacks {}.", "Add that to the job's `permissions`."),
    "permissions.default": (_UNVERIFIED, "The workflow sets no `permissions`, so its token has the defaults.", _INIT),
    "permissions.app": (_UNVERIFIED, "Only the App itself can see what it is granted here. It needs {}.", ""),
    "triggers.ok": (_OK, "The supervisor wakes when a PR's workflows finish.", ""),
    "triggers.unwatched": (_WARNING, "A merge waits for the next scheduled sweep when it needs {}.", _INIT),
    "triggers.worker": (
        _WARNING,
        "The worker workflow does not wake the supervisor when it ends, so queued tasks wait for the next sweep.",
        "Run `supervisor preset install worker --force`.",
    ),
    "triggers.missing": (
        _PROBLEM,
        "The workflow does not run on {}, so replies and edits wait for the next scheduled sweep.",
        "Put that back under `on`, or delete the workflow and run `supervisor init`.",
    ),
    "labels.ok": (_OK, "All the labels exist.", ""),
    "labels.missing": (
        _PROBLEM,
        "Missing: {}. Issue forms drop a label that does not exist.",
        f"{_APPLY} If a workflow syncs your labels from a list, add these to that list.",
    ),
    "ruleset.ok": (_OK, f"GitHub requires {GATE_CONTEXT} on the default branch.", ""),
    "ruleset.unpinned": (_OK, f"GitHub requires {GATE_CONTEXT} on the default branch, but any writer can set it.", ""),
    "ruleset.foreign": (
        _PROBLEM,
        f"GitHub takes {GATE_CONTEXT} only from the App with id {{}}, not the supervisor. Merges wait for ever.",
        "In Settings > Rules, make the supervisor that check's source. `supervisor init --apply` does so for an App.",
    ),
    "ruleset.missing": (
        _WARNING,
        f"GitHub does not require {GATE_CONTEXT}, so any writer can merge past it.",
        f"Require {GATE_CONTEXT}: run `supervisor init --apply` as an admin. A private repository needs a paid plan.",
    ),
    "merge_queue.ok": (_OK, f"GitHub's merge queue is on, and each merge group gets {GATE_CONTEXT}.", ""),
    "merge_queue.by_hand": (
        _WARNING,
        "GitHub's merge queue is on. It runs no checks for what a workflow's token adds, so after your `merge` an "
        "agent has to add the PR, or you.",
        "With `supervisor init --app SLUG --apply` the supervisor adds it.",
    ),
    "merge_queue.unheard": (
        _PROBLEM,
        f"GitHub's merge queue is on, but a merge group does not wake the supervisor. Where {GATE_CONTEXT} is "
        "required, every queued PR waits until it is thrown out.",
        _INIT,
    ),
    "merge_queue.silent": (
        _PROBLEM,
        "GitHub's merge queue waits for checks that never run on a merge group: {}.",
        "Add `merge_group` under `on` in their workflows.",
    ),
    "merge_queue.untested": (
        _WARNING,
        "No CI runs on a merge group, so GitHub's merge queue lands PRs that were never tested together.",
        "Add `merge_group` under `on` in your CI's workflow.",
    ),
    "merge_method.forbidden": (
        _PROBLEM,
        "The repository does not allow the `merge_method`, so every merge is left to you. It allows: {}.",
        f"Set `merge_method` in {CONFIG_PATH} to one that it allows.",
    ),
    "paused.on": (_WARNING, "The repository is paused.", f"To go on, take `paused: true` out of {CONFIG_PATH}."),
    "bypass.ok": (_OK, "Nobody but admins can bypass the rule.", ""),
    "bypass.agent": (_WARNING, "An agent can bypass the rule, as {}.", "Take that off the ruleset's bypass list."),
    "bypass.no_agent": (_OK, "No agent is among those who can bypass the rule.", ""),
    "bypass.self": (_OK, "{} cannot bypass the rule.", ""),
    "bypass.others": (
        _UNVERIFIED,
        "The rule can be bypassed by {}, which may include an agent.",
        "Take that off the ruleset's bypass list, or run doctor with the agent's token.",
    ),
    "bypass.custom": (_UNVERIFIED, "A custom role may bypass branch protection: {}.", "Give it the write role."),
    "bypass.hidden": (_UNVERIFIED, "This token cannot see who may bypass the rule.", _AS_ADMIN),
    "checks.ok": (_OK, "Each required check reported on a recent PR: {}.", ""),
    "checks.none": (_OK, "No check is required.", ""),
    "checks.workflows": (_OK, "No check is required by name. Each that reports from outside Actions must pass.", ""),
    "checks.no_workflow": (
        _WARNING,
        "No workflow runs for PRs and `required_checks` is not set, so `Merge: agent` is off.",
        f"Add a workflow, or list the checks in {CONFIG_PATH}, or write `required_checks: []`.",
    ),
    "checks.unset": (
        _WARNING,
        "Neither `every_workflow` nor `required_checks` is set, so `Merge: agent` is off.",
        f"{_EVERY_WORKFLOW}, or list the checks there, or write `required_checks: []`.",
    ),
    "checks.silent": (
        _PROBLEM,
        "Required, but not reported on any recent PR: {}. Merges will wait for ever.",
        "Spell each as a PR's Checks tab does, or take it out of `required_checks` and the ruleset.",
    ),
    "checks.untried": (_UNVERIFIED, "No recent PR shows whether these report: {}.", _AFTER_A_PR),
    "coverage.ok": (_OK, "Every workflow that runs for a PR must pass, but for `optional_checks`.", ""),
    "coverage.named": (
        _OK,
        "The required checks cover each workflow that runs for PRs today. A new job would not count.",
        f"{_EVERY_WORKFLOW}.",
    ),
    "coverage.reported": (
        _OK,
        "Each check that has reported must pass. A workflow that is slow to start is not waited for.",
        f"{_EVERY_WORKFLOW}.",
    ),
    "coverage.left_out": (
        _WARNING,
        "These run for PRs and are not required, so a PR can merge while they are red: {}.",
        f"{_EVERY_WORKFLOW}, and name what may fail under `optional_checks`.",
    ),
    "coverage.disabled": (
        _WARNING,
        "These workflows are disabled, so each PR lacks them and needs a person's `merge`: {}.",
        "Enable them, or name them under `optional_checks`.",
    ),
    "coverage.unreadable": (
        _WARNING,
        "A merge cannot wait for a workflow that cannot be read: {}.",
        "Repair the file, or delete it.",
    ),
    "exceptions.ok": (_OK, "Each optional or skippable entry matches a workflow, a job or a check.", ""),
    "exceptions.none": (_OK, "No check is optional or skippable.", ""),
    "exceptions.stale": (
        _WARNING,
        "These optional or skippable entries match no workflow, job or recent check: {}.",
        "Write each as a file (`ci.yml`), a file and a job's id (`ci.yml/deploy`) or a check's name, or take it out.",
    ),
    "exceptions.unnamed": (
        _WARNING,
        "An ordinary PR can skip these jobs, and then needs a person's `merge`: {}.",
        "If a skip is as good as a pass, add the job to `skippable_checks`.",
    ),
    "exceptions.switchable": (
        _OK,
        "A PR's author can turn these jobs off, so a PR that skips one needs a person's `merge`: {}.",
        "",
    ),
    "ungated.checked": (
        _OK,
        f"{_UNGATED} An agent can merge one once GitHub's own rules are met. They require these checks: {{}}.",
        "",
    ),
    "ungated.open": (
        _OK,
        f"{_UNGATED} GitHub requires no other check, so an agent can merge one through the API even when it is red. "
        "`supervisor inbox` reports such a merge.",
        "To prevent that, also require your CI's checks or a review in Settings > Rules.",
    ),
    "queue.strict": (_OK, "A ruleset demands that every PR is up to date, and gated PRs are updated in turn.", ""),
    "queue.ok": (
        _OK,
        "Gated PRs merge in turn, each up to date. A push just before a merge can still let an untested tree land.",
        "To prevent that, run `supervisor init --apply --strict`. People must then keep their own PRs up to date too.",
    ),
    "queue.off": (
        _WARNING,
        "Two PRs that each pass, and break each other, can both merge.",
        f"Set `up_to_date: true` in {CONFIG_PATH}.",
    ),
    "schedule.ok": (_OK, "The last scheduled sweep began at {}.", ""),
    "schedule.absent": (_PROBLEM, "The workflow has no schedule, so a missed event is never caught up.", _INIT),
    "schedule.disabled": (_PROBLEM, "The workflow is off ({}).", "Run `gh workflow enable supervisor.yml`."),
    "schedule.stale": (_PROBLEM, "No scheduled sweep has run since {}.", f"Check Actions' billing. {_RUN_NOW}"),
    "schedule.failed": (_PROBLEM, "The last scheduled sweep failed: {}", _RUN_NOW),
    "schedule.new": (_UNVERIFIED, "No scheduled sweep has run yet.", "Run doctor again in six hours."),
    "deploys.ok": (_OK, "No other workflow runs on a push to the default branch.", ""),
    "deploys.app": (_OK, "The App's merges start `push` workflows.", ""),
    "deploys.silent": (
        _WARNING,
        "GitHub starts no `push` workflow for a merge by GITHUB_TOKEN, so after a `merge` reply these do not run: {}.",
        "If one deploys or releases, move to the sealed level, or press GitHub's merge button yourself.",
    ),
    "instructions.ok": (_OK, "The agents' instructions are on the default branch.", ""),
    "instructions.missing": (
        _WARNING,
        "The default branch lacks the supervisor's instructions in {}, so an agent in a fresh clone does not see them.",
        f"{_INIT} If git ignores the file, add it with `git add --force`.",
    ),
    "hooks.ok": (_OK, "The turn-end hook is installed for {}.", ""),
    "hooks.none": (_WARNING, "No agent host has the turn-end hook here.", "Run `supervisor hook install HOST`."),
    "hooks.elsewhere": (_UNVERIFIED, "Hooks live in a clone of it, and this is none.", "Run doctor in a clone."),
    "app.ok": (_OK, f"The workflow signs in as {{}}, and only it can set {GATE_CONTEXT}.", ""),
    "app.unused": (_PROBLEM, "The config names the App {}, but the workflow does not sign in as it.", _INIT),
    "app.unnamed": (_PROBLEM, "The workflow signs in as an App that the config does not name.", _INIT),
    "app.unpinned": (_WARNING, f"{GATE_CONTEXT} is not pinned to the App {{}}.", _APPLY),
    "app.indirect": (_UNVERIFIED, "The workflow takes the App's id from {}.", "Write the number itself as `app-id`."),
    "app.early": (_WARNING, "Records that Actions writes count until {}.", "Wait until then, or lower `app.since`."),
    "environment.ok": (_OK, "Only the default branch can use the environment `supervisor`.", ""),
    "environment.missing": (_PROBLEM, "There is no environment `supervisor` for the App's key.", _APPLY),
    "environment.open": (
        _WARNING,
        "The environment `supervisor` admits {}, not just the default branch.",
        "In Settings > Environments, select the default branch and no other.",
    ),
    "key.ok": (_OK, "The App's key is a secret of that environment, and of nothing wider.", ""),
    "key.unused": (
        _PROBLEM,
        "The workflow does not take the App's key from that environment.",
        "Give the job `environment: supervisor`, and the action `app-key: ${{ secrets.SUPERVISOR_APP_KEY }}`.",
    ),
    "key.missing": (_PROBLEM, "The environment does not hold the App's key.", f"Run `{_STORE_KEY}`."),
    "key.exposed": (
        _WARNING,
        "The App's key is {} secret, which a workflow on any branch can read.",
        f"Delete that secret, make a new key, and run `{_STORE_KEY}`.",
    ),
    "key.hidden": (_UNVERIFIED, "This token cannot see where the App's key is kept.", _AS_ADMIN),
}
_HOLDS = {
    Level.ADVISORY: "mistakes are caught, but nothing stops an agent that ignores the gates",
    Level.ENFORCED: "a listed agent cannot approve, and GitHub refuses a gated PR until its gate passes",
    Level.SEALED: "a listed agent cannot approve or skip a PR's gate, and forged statuses and records fail",
}
_LACKS = {
    "forbidden": "is forbidden to this token",
    "null": "came back null",
    "unknown": "is unknown to this server",
    "failed": "could not be read",
}
_OTHER_TOKEN = "Try a classic token with the `repo` scope, and read a sweep's log for the same error."
_COLORS = {_OK: "green", _WARNING: "yellow", _PROBLEM: "red", _UNVERIFIED: "cyan"}


def found(case: str, names: Iterable[str] = ()) -> Finding:
    status, detail, fix = _FINDINGS[case]
    return Finding(case.partition(".")[0], status, detail.format(", ".join(names)), fix)


def together(*findings: Finding | None) -> Finding | None:
    """Several cases of one finding as one, with the worst status."""
    given = [finding for finding in findings if finding]
    if not given:
        return None
    status = next(each for each in (_PROBLEM, _WARNING, _UNVERIFIED, _OK) if each in (f.status for f in given))
    fixes = " ".join(finding.fix for finding in given if finding.fix)
    return Finding(given[0].name, status, "\n".join(finding.detail for finding in given), fixes)


def gaps_found(gaps: Iterable[tuple[str, str, Sequence[int], str]], *, stops: bool) -> Finding:
    """Each gap is a field, what GitHub did instead of giving it, where, and what that costs."""
    said = []
    for field, lack, numbers, cost in gaps:
        where = f" on {', '.join(f'#{number}' for number in numbers)}" if numbers else ""
        said.append(f"`{field}` {_LACKS[lack]}{where}. {cost}")
    fix = "The workflow's token may see more or less than this one. To see what it gets, read a sweep's log."
    return Finding("queries", _PROBLEM if stops else _WARNING, "\n".join(said), _OTHER_TOKEN if stops else fix)


def unverified(name: str, why: object) -> Finding:
    return Finding(name, _UNVERIFIED, f"This could not be checked: {why}", _AS_ADMIN)


def _headline(diagnosis: Diagnosis) -> str:
    if diagnosis.workflow_missing:
        return f"{diagnosis.repo} is not supervised: its default branch has no working supervisor workflow."
    above = Level.ENFORCED if diagnosis.level is Level.ADVISORY else Level.SEALED
    unmet = [check for check in diagnosis.checks if check.name in NEEDS[above] and check.status is not _OK]
    if unmet and all(check.status is _UNVERIFIED for check in unmet):
        unseen = ", ".join(check.name for check in unmet)
        return f"{diagnosis.repo} is at least at the {diagnosis.level} level. Not verified for {above}: {unseen}."
    return f"{diagnosis.repo} is at the {diagnosis.level} level: {_HOLDS[diagnosis.level]}."


def report(diagnosis: Diagnosis, width: int) -> Iterator[tuple[str, str, str]]:
    """Lines, each as a first word, that word's colour, and the rest."""
    yield "", "reset", _headline(diagnosis) + "\n"
    wrapper = textwrap.TextWrapper(max(40, width - 24), break_long_words=False, break_on_hyphens=False)
    for finding in diagnosis.checks:
        texts = [*finding.detail.splitlines(), *([f"Fix: {finding.fix}"] if finding.fix else [])]
        lines = [line for text in texts for line in wrapper.wrap(text)]
        yield f"{finding.status:<11}", _COLORS[finding.status], f"{finding.name:<13}" + f"\n{'':24}".join(lines)
    yield "", "reset", f"\nNext step: {diagnosis.next_step}"
