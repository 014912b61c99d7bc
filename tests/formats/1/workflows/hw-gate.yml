# Builds and tests a pull request's pins, and sets the gate's commit status.
# The label `hw-gate`, a pair's `bump-NAME/` branch or a run by hand starts it; a fork's never does.
name: hw-gate

# `plan` and `publish` run the default branch's code only. `run` builds the pull request's, with no
# token that can write.
on: # zizmor: ignore[dangerous-triggers]
  pull_request_target:
    types: [opened, reopened, synchronize, labeled, unlabeled]
  workflow_dispatch:
    inputs:
      pr:
        description: The number of the pull request
        required: true
      bisect:
        description: Then find the upstream commit behind a failure or a slowdown
        type: boolean

permissions: {}

concurrency:
  group: hw-gate-${{ github.event.pull_request.number || inputs.pr }}

defaults:
  run:
    shell: bash

env:
  PR: ${{ github.event.pull_request.number || inputs.pr }}

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # the comment
      statuses: write
    outputs:
      run: ${{ steps.plan.outputs.run }}
      head: ${{ steps.plan.outputs.head }}
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: cargo install --locked --git https://github.com/1bit-MONSTER/onebit-pins --tag v0.1.0 onebit-pins
      - id: plan
        run: onebit-pins gate plan --pr "$PR" --publish --format github
        env:
          GITHUB_TOKEN: ${{ github.token }}

  run:
    needs: plan
    if: needs.plan.outputs.run == 'true'
    runs-on: self-hosted
    timeout-minutes: 360
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.head }}
          persist-credentials: false
      - run: cargo install --locked --git https://github.com/1bit-MONSTER/onebit-pins --tag v0.1.0 onebit-pins
      # The box names its own folders, in ONEBIT_PINS_MODELS and ONEBIT_PINS_PRIVATE.
      - run: onebit-pins gate run --shard "$SHARD" --out "$RUNNER_TEMP/receipt.json"
        env:
          SHARD: ${{ matrix.shard }}
      # The receipt alone: logs can hold a private build's output.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: receipt-${{ matrix.index }}
          path: ${{ runner.temp }}/receipt.json
          overwrite: true

  publish:
    needs: [plan, run]
    if: ${{ !cancelled() && needs.plan.outputs.run == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # the branch of receipts
      pull-requests: write # the comment
      statuses: write
    env:
      HEAD: ${{ needs.plan.outputs.head }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: cargo install --locked --git https://github.com/1bit-MONSTER/onebit-pins --tag v0.1.0 onebit-pins
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: receipt-*
          path: ${{ runner.temp }}/receipts
      - run: onebit-pins gate report "$RUNNER_TEMP/receipts" --publish --pr "$PR" --head "$HEAD"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # The verdict can now cite the receipt.
      - if: ${{ !cancelled() }}
        run: onebit-pins check --pr "$PR" --status pins
        env:
          GITHUB_TOKEN: ${{ github.token }}

  bisect:
    needs: [plan, publish] # the receipt says which cells failed
    if: ${{ !cancelled() && inputs.bisect && needs.plan.outputs.run == 'true' }}
    runs-on: self-hosted
    timeout-minutes: 360
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.head }}
          fetch-depth: 0
          persist-credentials: false
      - run: cargo install --locked --git https://github.com/1bit-MONSTER/onebit-pins --tag v0.1.0 onebit-pins
      # The report is in the step's summary. A run that times out goes on when it is started again.
      - run: onebit-pins gate bisect
