# Starts the workflows that judge a pull request, or its place in a merge queue.
# A pull request can edit this file, so it does nothing else, and may do nothing.
name: pins-trigger

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled]
  merge_group:

permissions: {}

jobs:
  trigger:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: echo "The statuses on this commit have the verdict."
# `onebit-pins init --workflows --update` refreshes this file until you edit it. 3806b4918a4326d3
