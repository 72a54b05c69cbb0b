# The paper's Figure 1: φ, its envelope, R_s and R_c.
command: bottleneck
hamming: [10, 0.08]
units: nats
