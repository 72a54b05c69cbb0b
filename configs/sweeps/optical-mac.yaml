# The paper's figure 4: the region of the optical intensity channel, with each estimator.
command: capacity
channel: optical
peak: [10, 3.162]
mean: [2, 0.6324]
units: nats
grid:
  estimator: [exact, narr, mine]
