# Judges every pull request, and sets the commit status `pins`.
name: pins

# The default branch's code does the judging. It reads the pull request as git objects, and never
# checks out or runs any of it.
on: # zizmor: ignore[dangerous-triggers]
  pull_request_target:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled]

permissions: {}

concurrency:
  group: pins-${{ github.event.pull_request.number }}
  cancel-in-progress: true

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
      - run: cargo install --locked --git https://github.com/1bit-MONSTER/onebit-pins --tag v0.1.0 onebit-pins
      - run: onebit-pins check --pr "$PR" --status pins
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PR: ${{ github.event.pull_request.number }}
