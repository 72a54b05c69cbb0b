# The butterfly network: both sinks want both bits, and the middle link carries only one.
sources: {A: 2, B: 2}
messages:
  a_side: {from: A, size: 2}
  a_up: {from: A, size: 2}
  b_side: {from: B, size: 2}
  b_up: {from: B, size: 2}
  middle: {from: [a_up, b_up], size: 2}
  left: {from: middle, size: 2}
  right: {from: middle, size: 2}
receivers:
  - {sees: [a_side, left], decodes: [A, B]}
  - {sees: [b_side, right], decodes: [A, B]}
