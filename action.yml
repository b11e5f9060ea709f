name: rbac-bot
description: Review the Kubernetes RBAC that a pull request changes
branding:
  icon: shield
  color: green

inputs:
  token:
    description: The job's token. It needs contents read, and pull-requests write to comment.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    # -I keeps the working folder off the import path, since the job may have checked out the pull request there.
    - name: Install rbac-bot
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/rbac-bot"
        "$RUNNER_TEMP/rbac-bot/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --requirement "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH"

    - name: Review
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/rbac-bot/bin/python" -I -m bot.github.action
