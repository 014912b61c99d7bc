name: Stands in for actions/cache/save
description: Copies a folder to the one in STORE
inputs:
  path: { description: One folder }
  key: { description: Its name in the cache }
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir -p "$STORE" && cp -R "${{ inputs.path }}" "$STORE/${{ inputs.key }}"
