"""The issue and the question about a red default branch, and the PR that reverts a merge."""

from supervisor.model.outlook import Asking
from supervisor.model.records import Decision, Notice
from supervisor.model.snapshot import Pull, Repo
from supervisor.parsing.records import with_record
from supervisor.wording.escape import code, commit_text
from supervisor.wording.reasons import listing


def alarm_issue(repo: Repo, record: Notice) -> tuple[str, str]:
    """Title and body. They name no commit, because the question may move on to another."""
    text = (
        f"A check that PRs must pass is failing on {code(repo.default_branch)}. Agents' merges wait, and an approver's "
        "`merge` still lands a fix. This issue closes by itself once the check passes."
    )
    return f"{commit_text(repo.default_branch, 200)} is red", with_record(text, record)


def blocked(asking: Asking) -> str:
    branch, *checks, sha = asking.reasons[0].items
    opening = f"{code(branch)} is red, so agents' merges wait: {listing(map(code, checks))}"
    untested = listing(f"#{number}" for number in asking.seen)
    doubt = f". The cause may also be {untested}, merged before it with no result on {code(branch)}" * bool(untested)
    if asking.detail == "reverted":
        return f"{opening} still {'fail' if checks[1:] else 'fails'} after the revert of `{sha[:7]}`{doubt}"
    tasks = " and ".join(f"#{number}" for number in asking.subject.split())
    if asking.record.pull:
        origin = f"the merge of #{asking.record.pull}" + (f" for task {tasks}" if tasks else ", which had no task")
    else:
        origin = "which came with no PR"
    since = f"`{sha[:7]}`, {origin}" + ", or since earlier" * bool(asking.detail)
    return f"{opening} {'have' if checks[1:] else 'has'} failed since {since}{doubt}"


def undoing(asking: Asking) -> str:
    """The text of the option to revert."""
    if asking.detail == "reverted":
        return "find the cause, and undo it yourself"
    return f"`revert #{asking.record.pull}`" if asking.record.pull else "undo that commit yourself"


def revert_pull(pull: Pull, by: str) -> tuple[str, str]:
    """Title and body. Neither closes anything."""
    body = f"Reverts #{pull.number}, on the word of {code(by)}. The supervisor merges it once its checks pass."
    return f'Revert "{commit_text(pull.title, 200)}"', with_record(body, Notice("revert", reverts=pull.number))


def revert_headline(decision: Decision) -> str:
    grant = decision.merges[0]
    again = f", and #{decision.target} needs a new `publish`" * (decision.target != decision.reverts)
    head = f"`{grant.head[:7]}`" + (f" (carried over to `{grant.carried_to[:7]}`)" if grant.carried_to else "")
    return f"reverts #{decision.reverts}: #{grant.pull} merges at {head} once its checks pass{again}"
