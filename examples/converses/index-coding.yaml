# One broadcast M to n receivers on a cycle. Receiver i wants X_i, and has its two neighbours'.
let: {n: 5}
given:
  - indep(X^n)
  - H(X_i) = 1 for i in 1..n
  - M = f(X^n)
  - X_i = f(M, X_{i mod n + 1}, X_{(i - 2) mod n + 1}) for i in 1..n
minimize: H(M)
