name: Stands in for actions/download-artifact
description: Copies every artifact from the folder in ARTIFACTS
inputs:
  path: { description: Gets a folder for each }
runs:
  using: composite
  steps:
    - shell: bash
      run: cp -RT "$ARTIFACTS" "${{ inputs.path }}"
