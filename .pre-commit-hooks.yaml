# The checks that need no network. They always run, since pre-commit passes on no submodule's path.
- id: registry-check-pins
  name: the registry records the pins
  entry: scripts/hook registry check-pins
  language: script
  pass_filenames: false
  always_run: true
- id: registry-check-gaps
  name: the registry has no gaps
  entry: scripts/hook registry check-gaps
  language: script
  pass_filenames: false
  always_run: true
- id: headers-check
  name: files have the licence header
  entry: scripts/hook onebit-pins headers check
  language: script
  pass_filenames: false
  always_run: true
