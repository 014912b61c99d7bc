# The checks that need no network. They always run, since pre-commit passes on no submodule's path.
- id: registry-check-pins
  name: the registry records the pins
  entry: registry check-pins
  language: rust
  pass_filenames: false
  always_run: true
- id: registry-check-gaps
  name: the registry has no gaps
  entry: registry check-gaps
  language: rust
  pass_filenames: false
  always_run: true
- id: headers-check
  name: files have the licence header
  entry: onebit-pins headers check
  language: rust
  pass_filenames: false
  always_run: true
