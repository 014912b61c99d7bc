# Opens a pull request when lib has a newer target. It is safe to run at any time.
name: bump-lib

on:
  schedule:
    - cron: "41 6 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: bump-lib

jobs:
  bump:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: cargo install --locked --git https://github.com/1bit-MONSTER/onebit-pins --tag v0.1.0 onebit-pins
      # Not GITHUB_TOKEN: a pull request or label that it makes starts no workflow.
      - run: onebit-pins bump lib --pr
        env:
          HRX_BUMP_TOKEN: ${{ secrets.HRX_BUMP_TOKEN }}
