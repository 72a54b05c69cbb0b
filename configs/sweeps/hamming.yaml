# The paper's Figure 2: the length of the linear segment, by n and α.
command: bottleneck
units: nats
grid:
  hamming: [[3, 0.1], [3, 0.25], [3, 0.45], [10, 0.02], [10, 0.05], [10, 0.108], [50, 0.004], [50, 0.015]]
