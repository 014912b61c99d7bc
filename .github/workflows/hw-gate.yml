# Builds and tests a pull request's pins, and sets the gate's commit status.
# The label `hw-gate`, a pair's `bump-NAME/` branch, a merge queue or a run by hand starts it.
# A fork's pull request never does.
name: hw-gate

# `run` and `bisect` build the pull request's code, with no token that can write. The other jobs run
# the default branch's code only.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [pins-trigger]
    types: [completed]
  workflow_dispatch:
    inputs:
      pr:
        description: The number of the pull request
        required: true
      bisect:
        description: Then find the upstream commit behind a failure or a slowdown
        type: boolean

permissions: {}

defaults:
  run:
    shell: bash

env:
  BASE: ${{ github.event.repository.default_branch }}

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # the comment
      statuses: write
    outputs:
      pr: ${{ steps.plan.outputs.pr }}
      head: ${{ steps.plan.outputs.head }}
      state: ${{ steps.plan.outputs.state }}
      run: ${{ steps.plan.outputs.run }}
      bisect: ${{ steps.plan.outputs.bisect }}
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository]
        with:
          repository: ""
          source: .
      - id: plan
        run: onebit-pins gate plan --pr "$PR" --publish --shards 1 --format github
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PR: ${{ inputs.pr || 'event' }}

  run:
    needs: plan
    if: needs.plan.outputs.run == 'true'
    runs-on: ["ubuntu-latest"]
    timeout-minutes: 360
    # A job that is stuck holds up only the same job for the same commit, and no run by hand.
    concurrency:
      group: hw-gate-${{ needs.plan.outputs.head }}-${{ matrix.index }}-${{ inputs.pr && github.run_id }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      # Written out, because Gitea takes no matrix from another job. A plan may need fewer.
      matrix:
        index: [1]
    env:
      HEAD: ${{ needs.plan.outputs.head }}
      SHARD: ${{ matrix.index }}/${{ needs.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0 # speed is judged against the merge base
      - uses: ./ # zizmor: ignore[self-repository]
        with:
          repository: ""
          source: .
      - run: git checkout --quiet --force --no-recurse-submodules --detach "$HEAD"
      # The machine names its own folders, in ONEBIT_PINS_MODELS and ONEBIT_PINS_PRIVATE.
      - if: matrix.index <= needs.plan.outputs.shards
        run: onebit-pins gate run --isolated --base "origin/$BASE" --shard "$SHARD" --out "$RUNNER_TEMP/receipt.json"
      # The receipt alone: logs can contain a private build's output.
      - if: ${{ !cancelled() && matrix.index <= needs.plan.outputs.shards }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: receipt-${{ matrix.index }}
          path: ${{ runner.temp }}/receipt.json
          overwrite: true

  publish:
    needs: [plan, run]
    # However the run ended, since no other starts while the status says that this one is going on.
    if: ${{ always() && needs.plan.outputs.run == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # the branch of receipts
      pull-requests: write # the comment
      statuses: write
    outputs:
      state: ${{ steps.report.outputs.state }}
    env:
      HEAD: ${{ needs.plan.outputs.head }}
      PR: ${{ needs.plan.outputs.pr }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository]
        with:
          repository: ""
          source: .
      - run: mkdir -p "$RUNNER_TEMP/receipts"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # the report says which receipts are missing
        with:
          path: ${{ runner.temp }}/receipts
      - id: report
        run: onebit-pins gate report "$RUNNER_TEMP/receipts" --publish --pr "$PR" --head "$HEAD"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # The verdict can now cite the receipt.
      - if: ${{ !cancelled() }}
        run: onebit-pins check --pr "$PR" --status pins --no-require-gate
        env:
          GITHUB_TOKEN: ${{ github.token }}

  bisect:
    needs: [plan, publish] # the receipt says which cells failed
    if: >-
      ${{ !cancelled() && (inputs.bisect && needs.plan.outputs.run == 'true'
      || needs.plan.outputs.bisect == 'true' && (needs.publish.outputs.state == 'failure'
      || needs.publish.result == 'skipped' && needs.plan.outputs.state == 'failure')) }}
    runs-on: ["ubuntu-latest"]
    timeout-minutes: 360
    concurrency:
      group: hw-bisect-${{ needs.plan.outputs.head }}-${{ inputs.pr && github.run_id }}
    permissions:
      contents: read
    outputs:
      result: ${{ steps.bisect.outputs.result }}
    env:
      HEAD: ${{ needs.plan.outputs.head }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: ./ # zizmor: ignore[self-repository]
        with:
          repository: ""
          source: .
      - run: git checkout --quiet --force --no-recurse-submodules --detach "$HEAD"
      # The report is in the step's summary. A run that times out goes on when it is started again.
      - id: bisect
        run: onebit-pins gate bisect --base "origin/$BASE"
# `onebit-pins init --workflows --update` refreshes this file until you edit it. c6ee5987e5cf995e
