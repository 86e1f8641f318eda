"""GitHub closes the issues that a merged PR names, and a merge by the workflow's token wakes no sweep for that."""


def merge_a_pull_that_closes(lab, issue):
    pull = lab.agent.pull(issue)
    lab.green(pull)
    lab.sweep()
    lab.say(pull, f"merge @{pull.head[:7]}")
    assert (pull.merged, issue.open) == (True, False)


def test_a_plan_shows_at_once_that_its_unsupervised_sub_issue_is_done(lab):
    plan = lab.owner.issue("plan", Goal="Tidy up")
    chore = lab.owner.issue("chore", parent=plan, body="Sweep the floor.")
    lab.publish(plan)
    merge_a_pull_that_closes(lab, chore)
    assert "All done" in plan.card


def test_a_task_is_freed_at_once_from_an_unsupervised_issue(lab):
    chore, task = lab.owner.issue("chore", body="Sweep the floor."), lab.owner.task()
    lab.owner.block(task, chore)
    lab.publish(task)
    assert f"#{chore.number}" in task.card
    merge_a_pull_that_closes(lab, chore)
    assert f"#{chore.number}" not in task.card
