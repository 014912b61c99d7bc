name: Stands in for actions/upload-artifact
description: Copies a file to the folder in ARTIFACTS
inputs:
  name: { description: The artifact's name }
  path: { description: One file }
runs:
  using: composite
  steps:
    - shell: bash
      run: install -D -t "$ARTIFACTS/${{ inputs.name }}" "${{ inputs.path }}"
