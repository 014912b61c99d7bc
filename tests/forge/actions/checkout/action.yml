name: Stands in for actions/checkout
description: Fetches the job's commit, or with a depth of 0 every branch
inputs:
  fetch-depth: { description: 0 or 1, default: "1" }
  persist-credentials: { description: None are kept }
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        git init -q
        git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        if [ "${{ inputs.fetch-depth }}" = 0 ]; then
          git fetch -q origin
        else
          git fetch -q --no-tags --depth=1 origin "+$GITHUB_SHA:refs/remotes/origin/$GITHUB_REF_NAME"
        fi
        git checkout -q -B "$GITHUB_REF_NAME" "$GITHUB_SHA"
