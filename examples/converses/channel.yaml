# The converse for n uses of a memoryless channel of capacity C, with feedback.
let: {n: 12}
given:
  - X_i = f(M, Y^{i-1}) for i in 1..n
  - (M, X^{i-1}, Y^{i-1}) -> X_i -> Y_i for i in 1..n
  - I(X_i; Y_i) <= C for i in 1..n
claim: I(M; Y^n) <= n C
