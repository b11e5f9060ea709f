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
    # -I keeps the working folder off the import path, since the job may have checked out the pull request there.
    - id: runner
      name: Look for Python
      shell: sh
      run: |
        for name in python3.11 python3.12 python3.13 python3; do
          if "$name" -I -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "python=$(command -v "$name")" >>"$GITHUB_OUTPUT"
            break
          fi
        done

    - id: download
      if: ${{ !steps.runner.outputs.python }}
      uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
      with:
        python-version: "3.11"
        update-environment: false

    # A downloaded Python finds its shared library only through LD_LIBRARY_PATH, which is set for these steps alone.
    - name: Install rbac-bot
      shell: sh
      env:
        PYTHON: ${{ steps.runner.outputs.python || steps.download.outputs.python-path }}
        DOWNLOADED: ${{ steps.download.outputs.python-path }}
      run: |
        [ -z "$DOWNLOADED" ] || export LD_LIBRARY_PATH="${DOWNLOADED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I -m venv "$RUNNER_TEMP/rbac-bot"
        "$RUNNER_TEMP/rbac-bot/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --requirement "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH"

    - name: Review
      shell: sh
      env:
        DOWNLOADED: ${{ steps.download.outputs.python-path }}
        GITHUB_TOKEN: ${{ inputs.token }}
        RBAC_BOT_AUDIT_LOG: ${{ inputs.audit-log }}
        RBAC_BOT_RELEASE: ${{ inputs.release }}
        RBAC_BOT_NAMESPACE: ${{ inputs.namespace }}
      run: |
        [ -z "$DOWNLOADED" ] || export LD_LIBRARY_PATH="${DOWNLOADED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$RUNNER_TEMP/rbac-bot/bin/python" -I -m bot.github.action
