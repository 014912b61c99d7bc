# Opens a pull request when %NAME% has a newer target. It is safe to run at any time.
name: bump-%NAME%

on:
%SCHEDULE%
  workflow_dispatch:

permissions: {}

concurrency:
  group: bump-%NAME%

jobs:
  bump:
%CONDITION%
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: %INSTALL%
%SYNC%
      # Not GITHUB_TOKEN: a pull request or label that it makes starts no workflow.
      - run: onebit-pins bump %NAME% --pr
        env:
          HRX_BUMP_TOKEN: ${{ secrets.HRX_BUMP_TOKEN }}
