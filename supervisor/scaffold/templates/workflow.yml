# yamllint disable-file
# prettier-ignore
---
# Written by `supervisor init`, which upgrades it. It never runs a PR's code, and no event text reaches a shell.
name: supervisor

on: # zizmor: ignore[dangerous-triggers] nothing from the triggering run is checked out or downloaded
  issue_comment:
    types: [created, edited, deleted]
  issues:
    # No `opened`: an issue that is opened with a kind's label also fires `labeled`.
    types: [labeled, unlabeled, edited, closed, reopened, deleted, transferred]
  workflow_run:
    # The relay, and every workflow whose checks a merge waits for.
%%{workflows}
    types: [completed]
%%{outside_triggers}
  push:
%%{branches}
    paths: [.github/supervisor.yml, .github/workflows/supervisor.yml]
  schedule:
    # Catches what fires no event, such as a new sub-issue or dependency.
    - cron: "23 */6 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  # No event ends a turn in the merge queue. This job sleeps until then, beside the sweeps, so that it delays none.
  timer:
    name: timer
    needs: sweep
    if: ${{ !cancelled() && needs.sweep.outputs.turn-ends > 0 }}
    runs-on: ubuntu-latest
    timeout-minutes: 130
    concurrency:
      group: supervisor-timer
      cancel-in-progress: true
    permissions:
      actions: write # starting the sweep
      contents: read # the config
      pull-requests: read # the line
      statuses: read # each PR's turn
    steps:
%%{timer_steps}
        with:
          command: install
      - name: Start a sweep if the turn runs out
        env:
          GH_TOKEN: ${{ github.token }}
          UNTIL: ${{ needs.sweep.outputs.turn-ends }}
        run: supervisor timer "$UNTIL"

  sweep:
    name: sweep
    # A job costs a minute, and a skipped one nothing. In order: full sweeps, never from another branch's copy; a PR or
    # its checks changed; then, not by the supervisor itself and on a PR or an issue that may matter, a change to the
    # issue, or a comment that is deleted, tampered with, asks to wake the supervisor, or may hold a command, verdict
    # or question. Published work that lost its label is still gated, so a record, `hold` or `release` counts anywhere.
    # CI on the default branch counts when it fails, ran again, or tested a commit that no PR's merge has woken us for.
    if: >-
      github.event_name == 'schedule'
      || (contains(fromJSON('["workflow_dispatch", "push"]'), github.event_name)
        && github.ref == format('refs/heads/{0}', github.event.repository.default_branch))
      || (github.event_name == 'workflow_run'
        && (startsWith(github.event.workflow_run.event, 'pull_request')
          || startsWith(github.event.workflow_run.head_branch, 'refs/pull/')
          || github.event.workflow_run.event == 'merge_group'
          || (github.event.workflow_run.event == 'push'
            && github.event.workflow_run.head_branch == github.event.repository.default_branch
            && (contains(fromJSON('["failure", "timed_out"]'), github.event.workflow_run.conclusion)
              || github.event.workflow_run.run_attempt > 1
              || github.event.workflow_run.head_commit.committer.email != 'noreply@github.com'
              || !contains(github.event.workflow_run.head_commit.message, '#')))
          || (contains(fromJSON('["push", "dynamic"]'), github.event.workflow_run.event)
            && github.event.workflow_run.head_branch != github.event.repository.default_branch
            && github.event.workflow_run.pull_requests[0])))
%%{outside_conditions}
%%{worker_condition}
      || (github.event.sender.login != '%%{login}'
        && (github.event.issue.pull_request
          || contains(github.event.issue.labels.*.name, 'code')
          || contains(github.event.issue.labels.*.name, 'run')
          || contains(github.event.issue.labels.*.name, 'study')
          || contains(github.event.issue.labels.*.name, 'plan')
          || contains(github.event.issue.labels.*.name, 'needs-decision')
          || contains(github.event.issue.labels.*.name, 'main-is-red')
          || contains(github.event.comment.body, '<!-- supervisor:v1')
          || contains(github.event.changes.body.from, '<!-- supervisor:v1')
%%{words_anywhere}
          || (contains(fromJSON('["closed", "reopened"]'), github.event.action)
            && (github.event.issue.parent_issue_url || github.event.issue.issue_dependencies_summary.total_blocking))
          || contains(fromJSON('["code", "run", "study", "plan", "needs-decision"]'), github.event.label.name))
        && ((github.event_name == 'issues'
            && (github.event.action != 'edited' || github.event.changes.body)
            && (!github.event.label
              || contains(fromJSON('["code", "run", "study", "plan", "draft"]'), github.event.label.name)
              || github.event.label.name == 'needs-decision'))
          || (github.event_name == 'issue_comment'
            && (github.event.action == 'deleted'
              || (github.event.action == 'edited' && github.event.sender.login != github.event.comment.user.login)
              || contains(github.event.comment.body, '"wake":true')
              || (github.event.action == 'edited'
                && (contains(github.event.comment.body, 'verdict')
                  || contains(github.event.changes.body.from, 'verdict')))
              || (github.event.action == 'created'
                && (contains(github.event.comment.body, '"type":"ask"')
                  || contains(github.event.comment.body, '"type":"relay"')
                  || ((!contains(github.event.comment.body, '<!-- supervisor:v1')
                      || contains(github.event.comment.body, '> <!-- supervisor:v1'))
                    && (%%{words}
                      || contains(github.event.comment.body, 'verdict')))))))))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    # On the job, so that an event that is skipped cannot displace a sweep that is waiting.
    concurrency:
      group: supervisor
      cancel-in-progress: false
    outputs:
      turn-ends: ${{ steps.sweep.outputs.turn-ends }}
%%{access}
    steps:
%%{steps}
