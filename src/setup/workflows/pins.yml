# Judges every pull request, and sets the commit status `pins`. When the default branch moves, it
# takes back the statuses that are no longer true.
name: pins

# The default branch's code does the judging. It reads the pull request as git objects, and never
# checks out or runs any of it.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [pins-trigger]
    types: [completed]
  push:
    # A trigger can't ask for the default branch, so the job does.
    branches-ignore: ["bump-*/**", "gh-readonly-queue/**", "onebit-pins/**"]
  workflow_dispatch:
    inputs:
      pr:
        description: The number of the pull request
        required: true

permissions: {}

concurrency:
  group: pins-${{ inputs.pr || github.event.workflow_run.head_sha || github.ref }}

jobs:
  check:
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
%ISSUES%
      pull-requests: write # the comment
      statuses: write
    steps:
%CHECKOUT%
%INSTALL%
      # The gate has a status of its own, which waits for the hardware.
      - run: onebit-pins check --pr "$PR" --status pins --no-require-gate
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PR: ${{ inputs.pr || 'event' }}
%HUB_TOKEN%

  # Unlike the jobs that workflow_run starts, this one may save a build of the tool in the cache.
  recheck:
    if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
%ISSUES%
      pull-requests: write # the comments
      statuses: write
    steps:
%CHECKOUT%
%INSTALL%
      - run: onebit-pins recheck
        env:
          GITHUB_TOKEN: ${{ github.token }}
