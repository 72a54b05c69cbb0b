# Theorem 5: on the linear segment, |X| + 1 symbols attain the curve.
command: bottleneck
hamming: [3, 0.45]
rate: 0.3
units: nats
