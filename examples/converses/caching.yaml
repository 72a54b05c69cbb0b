# N files W and K users. User k has the cache Z_k. X_d is sent when each user k asks for file d[k].
let: {N: 2, K: 3}
given:
  - indep(W_1..W_N)
  - H(W_i) = 1 for i in 1..N
  - Z_k = f(W^N) for k in 1..K
  - X_d = f(W^N) for d in (1..N)^K
  - W_{d[k]} = f(Z_k, X_d) for d in (1..N)^K, k in 1..K
  - H(Z_k) <= M for k in 1..K
  - H(X_d) <= R for d in (1..N)^K
tradeoff: [M, R]
