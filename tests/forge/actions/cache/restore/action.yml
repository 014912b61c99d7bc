name: Stands in for actions/cache/restore
description: Copies a folder from the one in STORE
inputs:
  path: { description: One folder }
  key: { description: Its name in the cache }
outputs:
  cache-hit:
    description: Whether it was there
    value: ${{ steps.copy.outputs.hit }}
runs:
  using: composite
  steps:
    - id: copy
      shell: bash
      run: |
        [ -d "$STORE/${{ inputs.key }}" ] || exit 0
        cp -RT "$STORE/${{ inputs.key }}" "${{ inputs.path }}"
        echo hit=true >> "$GITHUB_OUTPUT"
