# Any two of three shares give the secret S, and any one says nothing about it. R is the dealer's key.
sources: {S: 3, R: 3}
messages:
  P1: {from: [S, R], size: 3}
  P2: {from: [S, R], size: 3}
  P3: {from: [S, R], size: 3}
receivers:
  - {sees: [P1, P2], decodes: S}
  - {sees: [P1, P3], decodes: S}
  - {sees: [P2, P3], decodes: S}
  - {sees: P1, hidden: S}
  - {sees: P2, hidden: S}
  - {sees: P3, hidden: S}
