name: gh-supervisor
description: Answers commands and enforces the gates, budgets and guarded merges of coding and research agents.
branding:
  icon: shield
  color: gray-dark

inputs:
  command:
    description: Either `sweep`, or `install` to only put `supervisor` on the path for later steps.
    default: sweep
  token:
    description: Needs to write contents, issues, pull requests and statuses, and to read checks and actions.
    default: ${{ github.token }}
  app-id:
    description: For the sealed level, the id of the GitHub App to sign in as. `token` is then not used.
  app-key:
    description: That App's private key. Keep it in an environment that only the default branch can use.

outputs:
  turn-ends:
    description: When the turn of the first PR in the merge queue ends, if `supervisor timer` is to wait for that.
    value: ${{ steps.sweep.outputs.turn-ends }}

runs:
  using: composite
  steps:
    # A self-hosted runner keeps its downloads on disk, and may have no route to actions/cache. A runner fetches every
    # action named here before it reads any `if`, so the cache is reached through a local action, which loads on use.
    - name: Prepare the cache
      id: stage
      if: runner.environment == 'github-hosted'
      shell: bash
      run: |
        mkdir -p .supervisor-cache
        cp "$GITHUB_ACTION_PATH/supervisor/scaffold/action/cache/action.yml" .supervisor-cache/
        cat "$GITHUB_ACTION_PATH/requirements.lock" <(python3 --version) >.supervisor-cache/key
    - name: Restore the downloads
      if: steps.stage.outcome == 'success'
      continue-on-error: true
      uses: ./.supervisor-cache # zizmor: ignore[self-repository] it was just put in the workspace
    - name: Install
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
      # The folder that goes on the path is the action's own, and holds one command.
      run: | # zizmor: ignore[github-env]
        if [ "$COMMAND" != sweep ] && [ "$COMMAND" != install ]; then
          echo "::error::The input command must be sweep or install."
          exit 1
        fi
        bash "$GITHUB_ACTION_PATH/supervisor/scaffold/action/install.sh" "$RUNNER_TEMP/gh-supervisor"
        echo "$RUNNER_TEMP/gh-supervisor/command" >>"$GITHUB_PATH"
    - name: Sweep
      id: sweep
      if: inputs.command == 'sweep'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        SUPERVISOR_APP_ID: ${{ inputs.app-id }}
        SUPERVISOR_APP_KEY: ${{ inputs.app-key }}
      run: |
        if [ -n "$SUPERVISOR_APP_ID" ] && [ -z "$SUPERVISOR_APP_KEY" ]; then
          echo "::error::app-id is set but app-key is empty. Store the App's private key: gh secret set SUPERVISOR_APP_KEY --env supervisor < KEY.pem"
          exit 1
        fi
        "$RUNNER_TEMP/gh-supervisor/command/supervisor" sweep
