# The secret S is known to any two neighbours on a path of four shares P, and to nobody else.
# The largest share is at least 3/2 times the secret.
given:
  - H(S) = 1
  - S = f(P_i, P_{i+1}) for i in 1..3
  - S _|_ P_1, P_3
  - S _|_ P_1, P_4
  - S _|_ P_2, P_4
  - H(P_i) <= share for i in 1..4
minimize: share
