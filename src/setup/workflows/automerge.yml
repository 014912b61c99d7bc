# Merges the bumps that have `automerge` in pins.toml, once they are READY and have passed the gate.
name: pins-automerge

# It runs the default branch's code only. The schedule is for checks that end later than ours.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [pins, hw-gate]
    types: [completed]
  schedule:
    - cron: "23 */4 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: pins-automerge

jobs:
  merge:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
%CHECKOUT%
%INSTALL%
%MERGING_APP%
      - run: onebit-pins automerge
%TOKEN%
