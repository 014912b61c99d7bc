# Opens a pull request when there is a newer target. It is safe to run at any time.
name: %NAME%

on:
%SCHEDULE%
  workflow_dispatch:

permissions: {}

concurrency:
  group: %NAME%

jobs:
  bump:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
%CHECKOUT%
%INSTALL%
%APP%
      # Not GITHUB_TOKEN: a pull request or label that it makes starts no workflow.
%SYNC%
%BUMP%
