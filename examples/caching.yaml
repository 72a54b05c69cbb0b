# Two users and two files of two bits. Each cache Z holds half a file, before the demands are known.
# The server then broadcasts one file's worth, X, for the pair of demands.
sources: {A: 4, B: 4}
messages:
  Z1: {from: [A, B], size: 2}
  Z2: {from: [A, B], size: 2}
  X_AA: {from: [A, B], size: 4}
  X_AB: {from: [A, B], size: 4}
  X_BA: {from: [A, B], size: 4}
  X_BB: {from: [A, B], size: 4}
receivers:
  - {sees: [Z1, X_AA], decodes: A}
  - {sees: [Z2, X_AA], decodes: A}
  - {sees: [Z1, X_AB], decodes: A}
  - {sees: [Z2, X_AB], decodes: B}
  - {sees: [Z1, X_BA], decodes: B}
  - {sees: [Z2, X_BA], decodes: A}
  - {sees: [Z1, X_BB], decodes: B}
  - {sees: [Z2, X_BB], decodes: B}
