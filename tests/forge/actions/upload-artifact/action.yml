name: Stands in for actions/upload-artifact
description: Copies a file to the folder in STORE
inputs:
  name: { description: The artifact's name }
  path: { description: One file }
runs:
  using: composite
  steps:
    - shell: bash
      run: install -D -t "$STORE/artifacts/${{ inputs.name }}" "${{ inputs.path }}"
