name: rbac-bot
description: Review the Kubernetes RBAC that a pull request changes
branding:
  icon: shield
  color: green

inputs:
  token:
    description: The job's token. It needs contents read, and pull-requests write to comment.
    default: ${{ github.token }}
  audit-log:
    description: The API server's audit logs of this job's test run, plain or gzip, one path on each line.
    default: ""
  release:
    description: The Helm release that the test run installed.
    default: release
  namespace:
    description: The namespace that it was installed in.
    default: default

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
        RBAC_BOT_AUDIT_LOG: ${{ inputs.audit-log }}
        RBAC_BOT_RELEASE: ${{ inputs.release }}
        RBAC_BOT_NAMESPACE: ${{ inputs.namespace }}
      run: |
        "$RUNNER_TEMP/rbac-bot/bin/python" -I -m bot.github.action
