# Judges every pull request, and sets the commit status `pins`.
name: pins

# The default branch's code does the judging. It reads the pull request as git objects, and never
# checks out or runs any of it.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [pins-trigger]
    types: [completed]
  workflow_dispatch:
    inputs:
      pr:
        description: The number of the pull request
        required: true

permissions: {}

concurrency:
  group: pins-${{ inputs.pr || github.event.workflow_run.head_sha }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # the comment
      statuses: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository]
        with:
          repository: ""
          source: .
      - run: onebit-pins check --pr "$PR" --status pins
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PR: ${{ inputs.pr || 'event' }}
# `onebit-pins init --workflows --update` refreshes this file until you edit it. edbcd1c874cd7c9e
