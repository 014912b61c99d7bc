# Opens a pull request when there is a newer target. It is safe to run at any time.
name: bump-rocmfpx

on:
  schedule:
    - cron: "41 6 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: bump-rocmfpx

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
      - uses: ./ # zizmor: ignore[self-repository]
        with:
          repository: ""
          source: .
      - id: app
        if: vars.ONEBIT_PINS_APP_CLIENT_ID != ''
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.ONEBIT_PINS_APP_CLIENT_ID }}
          private-key: ${{ secrets.ONEBIT_PINS_APP_KEY }}
          repositories: ${{ vars.ONEBIT_PINS_APP_REPOSITORIES }}
          permission-contents: write
          permission-issues: write
          permission-pull-requests: write
          permission-statuses: read
      # Not GITHUB_TOKEN: a pull request or label that it makes starts no workflow.
      - run: onebit-pins bump rocmfpx --pr
        env:
          HRX_BUMP_TOKEN: ${{ steps.app.outputs.token || secrets.HRX_BUMP_TOKEN }}
          ONEBIT_PINS_SIGN: ${{ steps.app.outputs.token != '' }}
# `onebit-pins init --workflows --update` refreshes this file until you edit it. a1f08bdef1eb39ad
