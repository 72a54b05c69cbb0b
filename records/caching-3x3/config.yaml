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
- N = 3
variables:
- W_1
- W_2
- W_3
- X_111
- X_112
- X_113
- X_121
- X_122
- X_123
- X_131
- X_132
- X_133
- X_211
- X_212
- X_213
- X_221
- X_222
- X_223
- X_231
- X_232
- X_233
- X_311
- X_312
- X_313
- X_321
- X_322
- X_323
- X_331
- X_332
- X_333
- Z_1
- Z_2
- Z_3
symmetry: []
expression: (M) + (R)
maximize: false
tradeoff:
- M
- R
rounds: 4510
time: null
wandb: auto
group: null
checkpoint_every: 60.0
devices: 1
tags: []
trainer: {}
