# Opens pull requests for the pins and groups that have no workflow of their own. It is safe to run
# at any time.
name: bumps

on:
%SCHEDULE%
  workflow_dispatch:
    inputs:
      name:
        description: The pin or group to bump%OR_ALL%
        required: %REQUIRED%

permissions: {}

concurrency:
  group: bumps-${{ inputs.name }}

jobs:
  bump:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
%CHECKOUT%
%INSTALL%
%APP%
      # Not GITHUB_TOKEN: a pull request or label that it makes starts no workflow.
%SCHEDULED%
      - if: inputs.name
        run: onebit-pins bump --pr -- "$PIN"
%TOKEN%
          PIN: ${{ inputs.name }}
