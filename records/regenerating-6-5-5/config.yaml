command: bound
seed: 0
units: bits
given:
- let n = 4
- (S_{i,j} for j in 1..n if j != i) = f(S_{j,i} for j in 1..n if j != i) for i in
  1..n
- H(S_{i,j} for j in 1..n if j != i) <= alpha for i in 1..n
- H(S_{i,j}) <= beta for i, j in 1..n if i != j
- H(S_{i,j} for i, j in 1..n if i != j) >= 1
- n = 6
variables:
- S_12
- S_13
- S_14
- S_15
- S_16
- S_21
- S_23
- S_24
- S_25
- S_26
- S_31
- S_32
- S_34
- S_35
- S_36
- S_41
- S_42
- S_43
- S_45
- S_46
- S_51
- S_52
- S_53
- S_54
- S_56
- S_61
- S_62
- S_63
- S_64
- S_65
symmetry: []
expression: 4alpha + 6beta
maximize: false
tradeoff:
- alpha
- beta
rounds: 3631
time: null
wandb: auto
group: null
checkpoint_every: 60.0
devices: 1
tags: []
trainer: {}
