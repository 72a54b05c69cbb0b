# Exact repair of n storage nodes, of which any n - 1 hold a file of size 1. Node i stores at most
# alpha, and sends S_{i,j}, at most beta, towards the repair of node j.
let: {n: 4}
given:
  - (S_{i,j} for j in 1..n if j != i) = f(S_{j,i} for j in 1..n if j != i) for i in 1..n
  - H(S_{i,j} for j in 1..n if j != i) <= alpha for i in 1..n
  - H(S_{i,j}) <= beta for i, j in 1..n if i != j
  - H(S_{i,j} for i, j in 1..n if i != j) >= 1
minimize: 4alpha + 6beta
tradeoff: [alpha, beta]
