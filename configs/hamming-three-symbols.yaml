# Theorem 3: on the linear segment, |X| symbols are not enough.
command: bottleneck
hamming: [3, 0.45]
rate: 0.3
symbols: 3
units: nats
