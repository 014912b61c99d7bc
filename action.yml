name: Install onebit-pins
description: Puts onebit-pins and registry on the PATH, from a release whose checksum is verified

inputs:
  repository:
    description: The address of the repository whose releases are used. If empty, `source` is built.
    default: https://github.com/1bit-MONSTER/onebit-pins
  version:
    description: A release's tag. Any other revision is built with cargo, once, and cached.
    default: v0.3.0
  sha256:
    description: The digest that the release's SHA256SUMS must have, to guard against a replaced release.
    default: ""
  source:
    description: A checkout to build where there is no release, in place of the repository.
    default: ""

runs:
  using: composite
  steps:
    - id: release
      shell: bash
      env:
        ONEBIT_PINS_REPOSITORY: ${{ inputs.repository }}
        ONEBIT_PINS_VERSION: ${{ inputs.version }}
        ONEBIT_PINS_SHA256: ${{ inputs.sha256 }}
        ONEBIT_PINS_SOURCE: ${{ inputs.source }}
      run: | # zizmor: ignore[github-env]
        echo "$RUNNER_TEMP/onebit-pins/bin" >> "$GITHUB_PATH"
        code=0
        sh "$GITHUB_ACTION_PATH/install.sh" --no-build "$RUNNER_TEMP/onebit-pins" || code=$?
        [ "$code" = 3 ] || exit "$code"
        # A build runs only on a system like the one that made it.
        key=$({
          echo "$ONEBIT_PINS_REPOSITORY $ONEBIT_PINS_VERSION $(uname -sm)"
          [ -z "$ONEBIT_PINS_SOURCE" ] || git -C "$ONEBIT_PINS_SOURCE" rev-parse 'HEAD^{tree}'
          [ ! -f /etc/os-release ] || cat /etc/os-release
        } | git hash-object --stdin)
        # A job that workflow_run starts can't save to GitHub's cache, and a self-hosted runner gets no
        # other kind. So the machine keeps a copy too.
        kept=${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}/onebit-pins-$key
        if [ -d "$kept" ]; then
          cp -R "$kept/." "$RUNNER_TEMP/onebit-pins"
          exit
        fi
        echo "key=onebit-pins-$key" >> "$GITHUB_OUTPUT"
        echo "kept=$kept" >> "$GITHUB_OUTPUT"
    - id: cache
      if: steps.release.outputs.key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/onebit-pins
        key: ${{ steps.release.outputs.key }}
    - if: steps.release.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        ONEBIT_PINS_REPOSITORY: ${{ inputs.repository }}
        ONEBIT_PINS_VERSION: ${{ inputs.version }}
        ONEBIT_PINS_SOURCE: ${{ inputs.source }}
        KEPT: ${{ steps.release.outputs.kept }}
      run: |
        sh "$GITHUB_ACTION_PATH/install.sh" "$RUNNER_TEMP/onebit-pins"
        # The copy gets its name only once it is whole.
        mkdir -p "$(dirname "$KEPT")" && copy=$(mktemp -d "$KEPT.XXXXXX") &&
          cp -R "$RUNNER_TEMP/onebit-pins/." "$copy" && mv "$copy" "$KEPT" ||
          echo "The build couldn't be kept on this machine."
    - if: steps.release.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/onebit-pins
        key: ${{ steps.release.outputs.key }}
