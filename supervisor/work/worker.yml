# Written by `supervisor preset install worker`, and yours to edit. The sweep starts it, once for each state of a task.
name: supervisor worker
# The sweep counts its workers by this title.
run-name: "Task #${{ inputs.task }} ${{ inputs.state }}"

on:
  workflow_dispatch:
    inputs:
      task:
        description: The number of a published task or run issue.
        required: true
      state:
        description: The sweep fills this in. Leave it empty.
        required: false
      runner:
        description: For a run issue, the label under `runs.runner` in the config. Leave it empty for a task.
        required: false

permissions: {}

jobs:
  work:
    name: work
    # On an agent's branch, the steps before the last could run that agent's code and reach the secrets.
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ${{ inputs.runner || vars.SUPERVISOR_WORKER_RUNNER || 'ubuntu-latest' }}
    # Five days is the most that a self-hosted runner allows.
    timeout-minutes: ${{ inputs.runner && 7200 || 360 }}
    concurrency:
      group: supervisor-worker-${{ inputs.task }}
      cancel-in-progress: false
    # The job's own token is the supervisor's, so it can only read. All writing is done as the agent.
    permissions:
      contents: read
    steps:
      - uses: %%{checkout}
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: %%{action}
        with:
          command: install
      - name: Install the confinement
        run: |
          if ! command -v bwrap || ! command -v tinyproxy; then
            sudo apt-get update --quiet
            sudo apt-get install --quiet --yes --no-install-recommends bubblewrap tinyproxy-bin
          fi
          # Ubuntu denies bubblewrap its namespaces. On a runner of your own, that setting is left to you.
          if [ "$RUNNER_ENVIRONMENT" = github-hosted ] && [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
            sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          fi
      # Add steps here for whatever the agents and the checks need.
      - name: Install the agents # zizmor: ignore[adhoc-packages] they are pinned, and no part of the project
        run: |
%%{agents}
      - name: Work
        env:
          TASK: ${{ inputs.task }}
          # A task's jobs share one claim comment. Remove this if `concurrency` lets two of them run at once.
          SUPERVISOR_SOLE_JOB: ${{ inputs.task }}
          RUNS: ${{ inputs.runner }}
          GH_TOKEN: ${{ secrets.SUPERVISOR_AGENT_TOKEN }}
          SUPERVISOR_REVIEWER_TOKEN: ${{ secrets.SUPERVISOR_REVIEWER_TOKEN }}
%%{keys}
        # After `exec`, no shell is left that holds the reviewer's token, and a cancellation reaches the loop.
        run: |
          if [ -z "$GH_TOKEN" ]; then
            echo "::error::Store the token of the agent's account: gh secret set SUPERVISOR_AGENT_TOKEN"
            exit 1
          fi
          exec supervisor work --confine --next "$TASK" ${RUNS:+--runs}

  # GitHub sends no `workflow_run` for a run that GITHUB_TOKEN started. The sweep knows this job by its name.
  wake:
    name: wake
    needs: work
    if: always() && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 5
    # A job of its own, so that no agent can reach this token.
    permissions:
      actions: write # starting the sweep
    steps:
      - name: Start a sweep, which hands out the next task
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          jq --null-input '{ref: env.GITHUB_REF_NAME}' |
            curl --silent --show-error --fail-with-body --retry 5 --retry-connrefused --data @- \
              --header "Authorization: Bearer $GH_TOKEN" --header "Content-Type: application/json" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/supervisor.yml/dispatches"
