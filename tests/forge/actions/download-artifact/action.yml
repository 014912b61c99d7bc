name: Stands in for actions/download-artifact
description: Copies every artifact from the folder in STORE
inputs:
  path: { description: Gets a folder for each }
runs:
  using: composite
  steps:
    - shell: bash
      run: cp -R "$STORE/artifacts" "${{ inputs.path }}"
