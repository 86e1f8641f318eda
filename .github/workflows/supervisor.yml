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
    workflows: ["supervisor relay", "CI"]
    types: [completed]
  push:
    branches: ["main"]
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
      # The default branch's copy of the action.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: supervisor
      # `$/` would need no checkout, but Enterprise Server does not know it.
      - uses: ./ # zizmor: ignore[self-repository]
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
      || (github.event.sender.login != 'github-actions[bot]'
        && (github.event.issue.pull_request
          || contains(github.event.issue.labels.*.name, 'code')
          || contains(github.event.issue.labels.*.name, 'run')
          || contains(github.event.issue.labels.*.name, 'study')
          || contains(github.event.issue.labels.*.name, 'plan')
          || contains(github.event.issue.labels.*.name, 'needs-decision')
          || contains(github.event.issue.labels.*.name, 'main-is-red')
          || contains(github.event.comment.body, '<!-- supervisor:v1')
          || contains(github.event.changes.body.from, '<!-- supervisor:v1')
          || contains(format(' {0}', github.event.comment.body), ' hold')
          || contains(github.event.comment.body, fromJSON('"\nhold"'))
          || contains(github.event.comment.body, '/hold')
          || contains(github.event.comment.body, ',hold')
          || startsWith(github.event.comment.body, 'release')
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
                    && (contains(github.event.comment.body, 'publish')
                      || contains(github.event.comment.body, 'approve')
                      || contains(github.event.comment.body, 'merge')
                      || contains(github.event.comment.body, 'continue')
                      || contains(github.event.comment.body, 'conclude')
                      || contains(github.event.comment.body, 'option')
                      || contains(github.event.comment.body, 'answer')
                      || startsWith(github.event.comment.body, 'changes')
                      || contains(github.event.comment.body, 'changes:')
                      || contains(github.event.comment.body, 'hold')
                      || contains(github.event.comment.body, 'release')
                      || contains(github.event.comment.body, 'revert')
                      || contains(format(' {0}', github.event.comment.body), ' ack')
                      || contains(github.event.comment.body, fromJSON('"\nack"'))
                      || contains(github.event.comment.body, '/ack')
                      || contains(github.event.comment.body, ',ack')
                      || contains(github.event.comment.body, '发布')
                      || contains(github.event.comment.body, '發布')
                      || contains(github.event.comment.body, '發佈')
                      || contains(github.event.comment.body, '批准')
                      || contains(github.event.comment.body, '合并')
                      || contains(github.event.comment.body, '合併')
                      || contains(github.event.comment.body, '继续')
                      || contains(github.event.comment.body, '繼續')
                      || contains(github.event.comment.body, '结论')
                      || contains(github.event.comment.body, '結論')
                      || contains(github.event.comment.body, '结题')
                      || contains(github.event.comment.body, '結題')
                      || contains(github.event.comment.body, '暂停')
                      || contains(github.event.comment.body, '暫停')
                      || contains(github.event.comment.body, 'before merging')
                      || contains(github.event.comment.body, 'for merging')
                      || contains(github.event.comment.body, 'changes requested:')
                      || contains(github.event.comment.body, 'changes needed:')
                      || startsWith(github.event.comment.body, 'wait')
                      || startsWith(github.event.comment.body, 'please wait')
                      || startsWith(github.event.comment.body, 'stop')
                      || startsWith(github.event.comment.body, 'please stop')
                      || startsWith(github.event.comment.body, 'pause')
                      || startsWith(github.event.comment.body, 'please pause')
                      || startsWith(github.event.comment.body, '等等')
                      || startsWith(github.event.comment.body, '先等等')
                      || startsWith(github.event.comment.body, '等一下')
                      || startsWith(github.event.comment.body, '先等一下')
                      || startsWith(github.event.comment.body, '停')
                      || startsWith(github.event.comment.body, '先停')
                      || startsWith(github.event.comment.body, '暂停')
                      || startsWith(github.event.comment.body, '先暂停')
                      || startsWith(github.event.comment.body, '暫停')
                      || startsWith(github.event.comment.body, '先暫停')
                      || startsWith(github.event.comment.body, 'not yet')
                      || startsWith(github.event.comment.body, 'dnm')
                      || (contains(github.event.issue.labels.*.name, 'needs-decision')
                        && github.event.sender.type != 'Bot')
                      || (github.event.issue.pull_request
                        && (contains(github.event.comment.body, 'lgtm')
                          || contains(github.event.comment.body, 'looks good')
                          || contains(github.event.comment.body, 'go ahead')
                          || contains(github.event.comment.body, 'ship it')
                          || contains(github.event.comment.body, '👍')
                          || contains(github.event.comment.body, 'sgtm')
                          || contains(github.event.comment.body, 'sounds good')
                          || contains(github.event.comment.body, 'good to go')
                          || contains(github.event.comment.body, 'utack')
                          || contains(github.event.comment.body, '可以')
                          || startsWith(github.event.comment.body, 'yes')
                          || startsWith(github.event.comment.body, 'ok')
                          || startsWith(github.event.comment.body, '+1')
                          || (startsWith(github.event.comment.body, '@')
                            && (contains(github.event.comment.body, ' yes')
                              || contains(github.event.comment.body, ' ok')
                              || contains(github.event.comment.body, ' +1')))))
                      || contains(github.event.comment.body, 'verdict')))))))))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    # On the job, so that an event that is skipped cannot displace a sweep that is waiting.
    concurrency:
      group: supervisor
      cancel-in-progress: false
    outputs:
      turn-ends: ${{ steps.sweep.outputs.turn-ends }}
    permissions:
      contents: write # merges
      issues: write # cards, questions and labels
      pull-requests: write # replies and assignments
      statuses: write # supervisor/gate
      checks: read # required checks
      actions: read # the logs of failed jobs
    steps:
      # The default branch's copy of the action.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: supervisor
      # `$/` would need no checkout, but Enterprise Server does not know it.
      - uses: ./ # zizmor: ignore[self-repository]
        id: sweep
        env:
          SUPERVISOR_NOTIFY: ${{ secrets.SUPERVISOR_NOTIFY }}
