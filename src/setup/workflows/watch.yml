# Keeps one issue up to date with what is new upstream of the pins that no schedule bumps.
name: pins-watch

on:
  schedule:
    - cron: "53 5 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: pins-watch

jobs:
  watch:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      issues: write # the one issue
    steps:
%CHECKOUT%
%INSTALL%
      - run: onebit-pins watch --issue
        env:
          GITHUB_TOKEN: ${{ github.token }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
