"""A person's approval, objection and comments on lines, and how they reach an agent."""

from tests.lab import CONFIG
from tests.scenarios.steps import merges, refused

ONE_TAP = f"{CONFIG}approval_merges: true\n"
THREADS = """query { repository(owner: "lab", name: "demo") {
  pullRequest(number: %d) { reviewThreads(first: 9) { nodes { id } } } } }"""


def comment_on_a_line(person, pull):
    on_lines = [{"path": "src/a.py", "line": 1, "body": "Why 1?"}]
    person.call("POST", f"pulls/{pull}/reviews", {"event": "COMMENT", "body": "One thing", "comments": on_lines})


def resolve(lab, person, pull):
    found = lab.box.graphql(person.name, THREADS % pull.number)
    for thread in found.get("data", found)["repository"]["pullRequest"]["reviewThreads"]["nodes"]:
        change = f'resolveReviewThread(input: {{threadId: "{thread["id"]}"}})'
        lab.box.graphql(person.name, f"mutation {{ {change} {{ thread {{ isResolved }} }} }}")
    lab.tick()


def test_with_approval_merges_only_an_approvers_approval_merges(lab):
    lab.configure(ONE_TAP)
    pull = lab.ready_pull()
    lab.reviewer.review(pull)
    lab.sweep()
    assert (pull.merged, pull.replies) == (False, [])
    lab.owner.review(pull, body="")
    lab.sweep()
    assert pull.merged


def test_an_approval_from_before_the_key_was_set_does_not_merge(lab):
    pull = lab.ready_pull()
    lab.owner.review(pull)
    lab.sweep()
    assert (pull.merged, pull.replies) == (False, [])
    lab.configure(ONE_TAP)
    lab.sweep()
    assert (pull.merged, "say it again" in pull.last_reply) == (False, True)
    lab.owner.review(pull)
    lab.sweep()
    assert pull.merged


def test_an_approval_covers_one_commit_and_ends_when_it_is_dismissed(lab):
    lab.configure(ONE_TAP)
    pull = lab.ready_pull()
    lab.owner.review(pull)
    lab.agent.push(pull)
    lab.reviewer.verdict(pull)
    lab.sweep()
    assert "had not been shown" in pull.last_reply
    approval = lab.owner.review(pull)
    lab.sweep()
    lab.owner.call("PUT", f"pulls/{pull}/reviews/{approval['id']}/dismissals", {"message": "Too soon"})
    lab.green(pull)
    lab.sweep()
    assert (pull.merged, "void" in pull.notices[-1]) == (False, True)


def test_an_approval_that_says_hold_or_changes_does_not_merge(lab):
    lab.configure(ONE_TAP)
    for words in ("hold", "changes: rename it first"):
        pull = lab.ready_pull()
        lab.owner.review(pull, body=words)
        lab.sweep()
        assert (pull.merged, pull.gate) == (False, "pending")


def test_an_approval_that_puts_the_merge_off_gets_a_hint_and_one_that_says_ack_merges(lab):
    lab.configure(ONE_TAP)
    pull = lab.ready_pull()
    lab.owner.review(pull, body="Fine, but don't merge yet")
    lab.sweep()
    assert (pull.merged, "put the merge off" in pull.last_reply) == (False, True)
    lab.owner.review(pull, body="ACK")
    lab.sweep()
    assert pull.merged


def test_changes_stops_a_merge_at_once_and_the_fix_goes_back_to_its_author(lab):
    pull = lab.ready_pull(merge="agent")
    lab.owner.comment(pull.task, "changes: name the separator")
    refused(lab, pull, "changes_verdict")
    lab.sweep()
    refused(lab, pull, "changes_verdict")
    lab.agent.push(pull)
    lab.green(pull)
    lab.sweep()
    refused(lab, pull, "awaits_objector")
    lab.say(pull, "merge")
    assert pull.merged


def test_an_agents_summary_of_its_changes_is_no_objection(lab):
    pull = lab.ready_pull(merge="agent")
    lab.agent.comment(pull, "Changes:\n- renamed x")
    lab.sweep()
    assert pull.replies == []
    merges(lab, pull)


def test_a_comment_on_a_line_stops_the_agents_merge_until_an_approver_resolves_it(lab):
    pull = lab.ready_pull(merge="agent", files={"src/a.py": "x = 1\n"})
    comment_on_a_line(lab.owner, pull)
    lab.sweep()
    refused(lab, pull, "line_comments")
    assert f"#{pull}" in lab.owner.cli("inbox").out
    resolve(lab, lab.agent, pull)
    refused(lab, pull, "line_comments")
    lab.agent.close(pull)
    second = lab.green(lab.agent.pull(pull.task))
    refused(lab, second, "line_comments")
    resolve(lab, lab.owner, pull)
    merges(lab, second)


def test_only_an_approvers_comment_on_a_line_counts_and_their_merge_passes_it(lab):
    first, second = (lab.ready_pull(merge="agent", files={f"src/{name}.py": "x = 1\n"}) for name in "ab")
    comment_on_a_line(lab.reviewer, first)
    merges(lab, first)
    comment_on_a_line(lab.owner, second)
    lab.say(second, "merge")
    assert second.merged


def test_with_self_review_only_the_loops_verdict_counts_under_the_agents_login(lab):
    pull = lab.agent.pull(lab.publish(lab.owner.task(Merge="agent")))
    lab.check(pull)
    lab.agent.comment(pull, f"Verdict: pass @ {pull.head}\n\nA fresh review by claude.")
    refused(lab, pull, "no_verdict")
    lab.configure(f"{CONFIG}work: {{self_review: true}}\n")
    lab.agent.push(pull)
    lab.check(pull)
    lab.agent.verdict(pull)
    refused(lab, pull, "stale_verdict")
    lab.agent.comment(pull, f"Verdict: pass @ {pull.head}\n\nA fresh review by claude.")
    merges(lab, pull)


def test_a_hosted_agent_is_mentioned_once_for_each_head_and_not_on_hold(lab):
    lab.configure(f'{CONFIG}mentions: {{agent: "@helper"}}\n')
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    lab.check(pull, "failure")
    lab.sweep()
    lab.reviewer.verdict(pull, "changes")
    lab.sweep()
    assert [each.startswith("@helper Checks did not pass") for each in pull.notices] == [True]
    lab.agent.push(pull)
    lab.say(pull, "hold")
    lab.say(pull, "changes: name the separator")
    assert len(pull.notices) == 1
    lab.say(pull, "release")
    assert "`owner` asked for changes" in pull.notices[1]


def test_a_hosted_agent_is_mentioned_for_a_conflict(lab):
    lab.configure(f'{CONFIG}mentions: {{agent: "@helper"}}\n')
    pull = lab.ready_pull(files={"src/a.py": "1\n"})
    lab.owner.commit("main", {"src/a.py": "2\n"})
    lab.sweep()
    assert [each.startswith(f"@helper #{pull} has conflicts") for each in pull.notices] == [True]


def test_a_mention_is_repeated_with_a_users_token(lab):
    lab.configure(f'{CONFIG}mentions: {{agent: "@helper"}}\n')
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    lab.check(pull, "failure")
    lab.sweep(SUPERVISOR_MENTION_TOKEN=lab.box.tokens["reviewer"])
    assert [each["body"] for each in pull.comments if each["user"]["login"] == "reviewer"] == pull.notices
    lab.agent.push(pull)
    lab.check(pull, "failure")
    assert "SUPERVISOR_MENTION_TOKEN" in lab.sweep(code=1, SUPERVISOR_MENTION_TOKEN="expired").err
    lab.sweep(SUPERVISOR_MENTION_TOKEN="expired")


def test_the_card_offers_changes_and_the_views_quote_and_link_them(lab):
    pull = lab.ready_pull()
    lab.sweep()
    assert "`changes: <text>`" in pull.task.card
    url = lab.owner.comment(pull.task, "changes: name the separator")["html_url"]
    for _ in ("before a sweep", "after one"):
        for words in (("explain", pull), ("explain", pull.task), ("next",)):
            assert f"owner wrote: name the separator  {url}" in lab.agent.cli(*words).out
        lab.sweep()
    expected = [{"by": "owner", "url": url, "text": "name the separator"}]
    assert pull.explain()["objections"] == pull.task.explain()["objections"] == expected


def test_a_refusal_gives_the_very_reply_that_overrides(lab):
    pull = lab.ready_pull(files={"elsewhere.py": "x = 1\n"})
    lab.say(pull.task, "merge")
    words = f"merge #{pull} @{pull.head[:7]}"
    assert f"as in `{words}`," in pull.task.last_reply
    lab.say(pull.task, words)
    assert pull.merged


def test_an_approval_with_comments_on_lines_gets_a_hint(lab):
    lab.configure(ONE_TAP)
    pull = lab.ready_pull(files={"src/a.py": "x = 1\n"})
    on_lines = [{"path": "src/a.py", "line": 1, "body": "This must be 2"}]
    lab.owner.call("POST", f"pulls/{pull}/reviews", {"event": "APPROVE", "body": "", "comments": on_lines})
    lab.sweep()
    assert (pull.merged, "comments on lines" in pull.last_reply) == (False, True)
    lab.owner.review(pull, body="")
    lab.sweep()
    assert pull.merged


def test_a_hosted_agent_is_mentioned_once_when_its_question_is_answered(lab):
    lab.configure(f'{CONFIG}mentions: {{agent: "@helper"}}\n')
    pull = lab.agent.pull(lab.publish(lab.owner.task()))
    lab.agent.comment(pull.task, "Blocked: which?\nEvidence: none\nOptions: JSON; CSV\nRecommend: JSON")
    lab.sweep()
    assert pull.notices == []
    lab.say(pull.task, "2")
    lab.sweep()
    assert [each.startswith("@helper Your question") for each in pull.notices] == [True]


def test_an_answer_from_before_the_pr_is_not_passed_on(lab):
    lab.configure(f'{CONFIG}mentions: {{agent: "@helper"}}\n')
    task = lab.publish(lab.owner.task())
    lab.agent.comment(task, "Blocked: which?\nEvidence: none\nOptions: JSON; CSV\nRecommend: JSON")
    lab.sweep()
    lab.say(task, "2")
    lab.tick(60)
    pull = lab.agent.pull(task)
    lab.sweep()
    assert pull.notices == []
