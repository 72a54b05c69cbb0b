# The paper's Figure 1: φ, its envelope, and the linear segment up to R_c.
command: bottleneck
hamming: [3, 0.45]
rate: 0.3
units: nats
