# Cuts a release of the default branch, and publishes it. If it dies, start it again.
# With an SSH private key in the secret ONEBIT_PINS_RELEASE_KEY, it signs SHA256SUMS.
name: pins-release

on:
%SCHEDULE%
  workflow_dispatch:
    inputs:
      tag:
        description: The release's tag%OR_DEFAULT%
        required: %REQUIRED%

permissions: {}

concurrency:
  group: pins-release

defaults:
  run:
    shell: bash

jobs:
  release:
    runs-on: %RUNNERS%
    timeout-minutes: %MINUTES%
    permissions:
      contents: write # the tag and the release
%STATUSES%
    steps:
%CHECKOUT%
          fetch-depth: 0 # the notes start at the previous release
%INSTALL%
%GATE%
      - name: onebit-pins release
        run: |
          folder=$(mktemp -d "$RUNNER_TEMP/release.XXXXXX")
          trap 'rm -rf "$folder"' EXIT
          options=(--out "$folder/files" --publish)
          [ -z "$TAG" ] || options+=("--tag=$TAG")
          if [ -n "$SIGNING_KEY" ]; then
            (umask 077 && printf '%s\n' "$SIGNING_KEY" | tr -d '\r' >"$folder/key")
            options+=(--key "$folder/key")
          fi
          unset SIGNING_KEY
          onebit-pins release "${options[@]}"
        env:
          GITHUB_TOKEN: ${{ %RELEASE_TOKEN% }}
          SIGNING_KEY: ${{ secrets.ONEBIT_PINS_RELEASE_KEY }}
          TAG: ${{ inputs.tag }}
%HUB_TOKEN%
