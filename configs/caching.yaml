# Coding at a corner point of the LP bound, as the entropic paper proposes.
command: code
problem: ../examples/caching.yaml
