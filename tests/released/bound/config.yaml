command: bound
seed: 0
units: bits
given:
- let N = 2
- let K = 3
- indep(W_1..W_N)
- H(W_i) = 1 for i in 1..N
- Z_k = f(W^N) for k in 1..K
- X_d = f(W^N) for d in (1..N)^K
- W_{d[k]} = f(Z_k, X_d) for d in (1..N)^K, k in 1..K
- H(Z_k) <= M for k in 1..K
- H(X_d) <= R for d in (1..N)^K
- K = 2
variables:
- W_1
- W_2
- X_11
- X_12
- X_21
- X_22
- Z_1
- Z_2
symmetry: []
expression: (M) + (R)
maximize: false
tradeoff:
- M
- R
