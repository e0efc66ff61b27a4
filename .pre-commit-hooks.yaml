- id: gbnc-fmt
  name: gbnc fmt
  description: Rewrite .gbn specs in the one canonical style.
  entry: gbnc fmt
  language: python
  files: \.gbn$
- id: gbnc-check
  name: gbnc check
  description: Report every error and warning in .gbn specs.
  entry: gbnc check
  language: python
  files: \.gbn$
